"""A pandas DataFrame or Series that should hold a chain, as a matrix or as a list of transitions."""

from functools import cache, partial
from numbers import Integral, Number
from typing import Any, NamedTuple

import numpy as np

from markovexact.arithmetic.remedies import AS_OBSERVATIONS, Stated
from markovexact.arrays import Array, Floats, Indices
from markovexact.errors import InvalidChainError
from markovexact.headings.axes import Axis, Grid, arrange, counts_up, repeats_labels
from markovexact.headings.columns import MOST_COLUMNS, Columns, Sample, columns_by_shape, find_columns
from markovexact.headings.direction import moment
from markovexact.headings.missing import DOUBTFUL_TEXTS, is_missing, refuse_missing
from markovexact.headings.spellings import is_integer
from markovexact.headings.steps import Ends, Other
from markovexact.headings.totals import is_total
from markovexact.headings.words import Role, role, words
from markovexact.states import ListedStates, RangeStates, States
from markovexact.text import quote

_SAMPLE = 1000  # rows


class Matrix(NamedTuple):
    """Values, whose rows are the states that are left."""

    values: Array
    states: States
    stated: Stated


class Steps(NamedTuple):
    """The rows of a list of transitions."""

    ends: Ends
    values: Array
    stated: Stated
    others: list[Other]


def read_frame(frame: Any) -> Matrix | Steps:
    """What a DataFrame holds. A Series is a list of transitions, with from and to in its index."""
    if frame.ndim == 1:
        if frame.index.nlevels == 1:
            raise InvalidChainError(f"A Series is not a matrix. {AS_OBSERVATIONS}")
        frame = frame.to_frame("value" if frame.name is None else frame.name)
    if is_default(frame.index) and is_default(frame.columns) and frame.shape[0] == frame.shape[1]:
        return Matrix(frame.to_numpy(), RangeStates(range(len(frame))), Stated())
    if (plain := _plain_matrix(frame)) is not None:
        return plain
    frame = without_spacers(frame)
    frame = frame if frame.empty else _without_empty_rows(frame)
    if frame.empty:
        raise InvalidChainError(f"The table is empty: its shape is {frame.shape}. A chain needs at least one state.")
    frame, titles = _without_outer_levels(frame)
    frame = _with_labels_as_index(frame)
    if frame.shape[1] <= MOST_COLUMNS and not is_labelled_matrix(frame):
        flat = flattened(frame)
        if columns := find_columns(sample_of(flat, frame)._replace(may_be_matrix=flat is frame and _is_square(frame))):
            return _steps(flat, columns)
        if flat.shape[1] == 3 and list(_texts(flat[:_SAMPLE])) == [0, 1] and is_default(flat.index):
            return _steps(flat, columns_by_shape(flat.columns.tolist(), (0, 1, 2)))
    return _matrix(_with_text_as_index(frame), titles)


def _plain_matrix(frame: Any) -> Matrix | None:
    """Most frames are a square of numbers with the same labels on both axes, which have nothing more to say."""
    if frame.empty or any(frame.index.names) or any(frame.columns.names) or not frame.index.equals(frame.columns):
        return None
    labels, values = frame.index.tolist(), frame.to_numpy()
    if any(is_missing(label) or is_total(label) or label in DOUBTFUL_TEXTS for label in labels):
        return None
    is_filled = values.dtype.kind in "biuf" and not np.isnan(values.min())
    return Matrix(values, ListedStates(as_integers(labels)), Stated()) if is_filled else None


def is_default(index: Any) -> bool:
    """Whether pandas made this index, for a table that has none."""
    return type(index).__name__ == "RangeIndex" and (index.start, index.step, index.name) == (0, 1, None)


def is_labelled_matrix(frame: Any) -> bool:
    return not is_default(frame.index) and repeats_labels(_labels(frame.columns), _labels(frame.index[:_SAMPLE]))


def _labels(index: Any) -> list[Any]:
    return [label for label in index.tolist() if not is_missing(label)]


def flattened(frame: Any) -> Any:
    """The table with its index among its columns, if the index has names or several levels."""
    if frame.columns.nlevels > 1 or (frame.index.nlevels == 1 and frame.index.name is None):
        return frame
    return frame.set_axis(frame.columns.astype(object), axis=1).reset_index(allow_duplicates=True)


def sample_of(flat: Any, given: Any) -> Sample:
    """A look at a table, which is the `given` one flattened."""

    @cache
    def column(k: int) -> list[Any]:
        cells = flat.iloc[:_SAMPLE, k]
        return cells.tolist() if cells.notna().any() else []

    return Sample(flat.columns.tolist(), column, _is_number, code="table" if flat is given else "table.reset_index()")


def as_integers(labels: list[Any]) -> list[Any]:
    """Integers for whole floats, if all the floats are whole. A column with a gap holds 1 as 1.0."""
    floats = [label for label in labels if isinstance(label, float)]
    if floats and all(map(float.is_integer, floats)):
        return [int(label) if isinstance(label, float) else label for label in labels]
    return labels


def _is_number(cell: Any) -> bool:
    """Whether a cell may be a probability. Text is if it starts as a number does, and so is any formula."""
    if isinstance(cell, str):
        return cell.lstrip("+-. ")[:1].isdecimal()
    return isinstance(cell, Number) or hasattr(cell, "free_symbols")


def _is_square(frame: Any) -> bool:
    return frame.shape[0] == frame.shape[1] and not _texts(frame) and not _is_unnamed(frame.columns[0])


def _texts(frame: Any) -> dict[int, set[Any]]:
    """The different cells of each column that holds something, but no number."""
    columns = (k for k, dtype in enumerate(frame.dtypes) if dtype.kind not in "biufc")
    cells = {k: frame.iloc[:, k].dropna().tolist() for k in columns}
    return {k: set(map(str, found)) for k, found in cells.items() if found and not any(map(_is_number, found))}


def _is_unnamed(name: Any) -> bool:
    return isinstance(name, str) and name.startswith("Unnamed: ")


def without_spacers(frame: Any) -> Any:
    """The table without the empty columns that pandas reads from a spreadsheet's gaps."""
    spacers = {k for k, name in enumerate(frame.columns) if _is_unnamed(name) and frame.iloc[:, k].isna().all()}
    return frame.iloc[:, [k for k in range(frame.shape[1]) if k not in spacers]] if spacers else frame


def _without_empty_rows(frame: Any) -> Any:
    """An empty row is a spacer too, unless it has a label."""
    if frame.index.nlevels > 1 or not frame.iloc[:, 0].hasnans:
        return frame
    empty = frame.isna().all(axis=1).to_numpy() & (is_default(frame.index) or frame.index.isna())
    return frame[~empty].reset_index(drop=True) if is_default(frame.index) else frame[~empty]


def _without_outer_levels(frame: Any) -> tuple[Any, list[str]]:
    """A level with one label for all the columns, as pivot_table adds, is a title."""
    titles = []
    while frame.columns.nlevels > frame.index.nlevels and frame.columns.get_level_values(0).nunique() == 1:
        titles.append(str(frame.columns[0][0]))
        frame = frame.droplevel(0, axis=1)
    return frame, titles


def _with_labels_as_index(frame: Any) -> Any:
    """The table without a column of row numbers, and indexed by its first column if that repeats the header."""
    names = _labels(frame.columns)
    is_numbered = role(frame.index.name) is Role.ROW_NUMBER and counts_up(frame.index)
    if not is_numbered or len(names) < max(2, frame.shape[1]) or not isinstance(names[0], str) or _is_number(names[0]):
        return frame
    for k in (1, 0) if role(names[0]) is Role.ROW_NUMBER and counts_up(frame.iloc[:, 0].tolist()) else (0,):
        labels = frame.iloc[:, k]
        is_spare = len(names) > len(frame) + k or isinstance(labels.iloc[-1], str)
        if is_spare and labels.is_unique and not labels.hasnans and repeats_labels(names[k + 1 :], labels.tolist()):
            return _indexed_by(frame, k)
    return frame


def _with_text_as_index(frame: Any) -> Any:
    """The table indexed by its first column, if that holds words or is headed as labels are."""
    if not is_default(frame.index) or frame.columns.nlevels > 1 or frame.shape[1] in (1, len(frame)):
        return frame
    name = frame.columns[0]
    is_corner = role(name) in (Role.ROW_NUMBER, Role.SUBJECT) or moment(words(name)) is not None
    is_labels = 0 in _texts(frame.iloc[:, :1]) or (is_corner and frame.iloc[:, 0].dtype.kind != "f")
    return _indexed_by(frame, 0) if is_labels else frame


def _indexed_by(frame: Any, column: int) -> Any:
    name = frame.columns[column]
    labelled = frame.iloc[:, column + 1 :].set_axis(frame.iloc[:, column].tolist())
    return labelled.rename_axis([None if role(name) is Role.ROW_NUMBER else name])


def _axis(index: Any) -> Axis:
    names = [name for name in index.names if name is not None]
    return Axis(as_integers(index.tolist()), names[0] if names else None, is_default(index))


def _matrix(frame: Any, titles: list[str]) -> Matrix:
    if frame.index.nlevels > frame.columns.nlevels and not is_labelled_matrix(frame):
        outer = frame.index.get_level_values(0)
        if outer.nunique() > 1:
            raise InvalidChainError(
                f"The level {quote(outer.name or 0)} of the index may tell several tables apart. "
                f"Keep one, as with table.loc[{quote(outer[0])}], or label the rows and the columns alike."
            )
        frame = frame.droplevel(0)
    beside, above = _axis(frame.index), _axis(frame.columns)
    rows, columns, stated = arrange(Grid(beside, above, cache(partial(_sizes, frame)), _texts(frame), titles))
    if (len(rows), len(columns)) != frame.shape:
        frame = frame.iloc[list(rows), list(columns)]
    values, empty = frame.to_numpy(), frame.isna().to_numpy()
    origins, targets = list(rows.values()), list(columns.values())
    if empty.any() and None in (beside.name, above.name):
        row, column = np.unravel_index(empty.argmax(), empty.shape)
        raise InvalidChainError(
            f"Entry ({quote(origins[row])}, {quote(targets[column])}) is missing: it is NaN or None. "
            "If there is no such step, use table.fillna(0)."
        )
    if empty.any():  # a table that pandas has counted names both axes, and leaves a pair that it did not see empty
        values = np.where(empty, 0, values)
    if stated.transposed:
        values, origins, targets = values.T, targets, origins
    if targets != origins:
        ordered = np.zeros((len(origins), len(origins)), values.dtype)
        ordered[:, ListedStates(origins).positions(targets)] = values
        values = ordered
    if unnamed := list(filter(_is_unnamed, origins)):
        raise InvalidChainError(f"The column {quote(unnamed[0])} has no name. Remove it, or make it the index.")
    # An affix, or a total among them, is all that made such labels text.
    is_changed = not (set(origins) == set(beside.labels) or set(origins) == set(above.labels))
    are_integers = is_changed and all(is_integer(str(x)) for x in origins)
    return Matrix(values, ListedStates(map(int, origins) if are_integers else origins), stated)


def _sizes(frame: Any) -> Floats:
    def size(cell: Any) -> float:
        try:
            return float(cell)
        except (TypeError, ValueError, OverflowError):
            return 0.0

    values = frame.to_numpy()
    sizes = values.astype(float) if values.dtype.kind in "biuf" else np.vectorize(size, otypes=[float])(values)
    return np.nan_to_num(sizes, posinf=0, neginf=0)


def _steps(frame: Any, columns: Columns) -> Steps:
    import pandas as pd

    both = pd.concat([frame.iloc[:, k].astype(object) for k in columns[:2]], ignore_index=True)
    refuse_missing(both[both.isna()][:1])
    codes, found = pd.factorize(both)
    labels = as_integers(found.tolist())
    states = ListedStates(sorted(labels) if all(isinstance(label, Integral) for label in labels) else labels)
    positions = states.positions(labels)[codes]
    ends = Ends(states, positions[: len(frame)], positions[len(frame) :])
    others = [Other(name, partial(_codes, frame, k)) for k, name in enumerate(frame.columns) if k not in columns[:3]]
    return Steps(ends, frame.iloc[:, columns.value].to_numpy(), columns.stated, others)


def _codes(frame: Any, column: int) -> Indices:
    return frame.iloc[:, column].astype(str).factorize()[0]
