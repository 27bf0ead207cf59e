"""The observed paths in a table that is given to `fit`."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from markovexact.arithmetic.remedies import TABLE_ROUNDING
from markovexact.arrays import Array
from markovexact.errors import InvalidChainError
from markovexact.headings.axes import counts_up
from markovexact.headings.columns import MOST_COLUMNS, VALUES, Pair, find_pair, is_spell, refuse_panel
from markovexact.headings.direction import EARLIER, LATER, moment
from markovexact.headings.frames import flattened, is_default, is_labelled_matrix, sample_of, without_spacers
from markovexact.headings.missing import is_missing
from markovexact.headings.observations import LEAST_PANEL, has_panel_shape
from markovexact.headings.words import Role, place_in_series, role, words
from markovexact.text import listing, quote

_SAMPLE, _FEW = 300, 6  # rows, and columns
_MANY_IDS = 20
_ISO_DATE = re.compile(r"\d{4}-\d\d.*")
_IF_PATHS = "If each row is a path as it stands, pass table.to_numpy()."
_IF_MATRIX = "Give a matrix, or a list of transitions, to MarkovChain, with normalize=True if it holds counts."


def paths_in_frame(frame: Any) -> Array:
    """The cells of a DataFrame that hold states, with one path in each row."""
    frame = without_spacers(frame)
    if frame.empty or (is_default(frame.index) and is_default(frame.columns) and frame.shape[1] > 1):
        return frame.to_numpy()
    if _is_matrix(frame):
        raise InvalidChainError(f"The table's rows are labelled as its columns are. {_IF_MATRIX} {_IF_PATHS}")
    if _is_time(frame.columns):
        _require_waves(frame)
        return frame.to_numpy()
    if (by_column := _with_a_path_in_each_column(frame)) is not None:
        _require_in_order(by_column.index)
        return by_column.to_numpy().T
    if frame.shape[1] <= MOST_COLUMNS:
        flat = flattened(frame)
        pair = find_pair(flat.columns.tolist())
        if pair and not is_spell(flat.columns.tolist(), pair) and (steps := _observed_steps(flat, pair)) is not None:
            return steps
        refuse_panel(sample_of(flat, frame))
    frame = _without_subjects(frame)
    if frame.shape[1] == 1:
        require_one_path(frame.index)
        return frame.to_numpy().T
    if _is_time(frame.index):
        _refuse_column(frame.columns[-1])
    _require_waves(frame)
    return frame.to_numpy()


def require_one_path(index: Any) -> None:
    """A column of states is one path, unless its index says otherwise."""
    if index.nlevels > 1 or (role(index.name) is Role.SUBJECT and not index.is_unique):
        roles = list(map(role, index.names))
        subject = roles.index(Role.SUBJECT) if Role.SUBJECT in roles else 0
        if set(roles) != {Role.TIME} and index.get_level_values(subject).nunique() > 1:
            raise InvalidChainError(
                f"The table is in long form: its index {quote(index.names[subject] or subject)} tells several paths "
                f"apart. Use mx.fit(table.squeeze().sort_index(kind='stable').groupby(level={subject}).apply(list))."
            )
    _require_in_order(index)


def refuse_other_tables(rows: Sequence[Any]) -> None:
    """Rows without headings may still show by their shape that they are a matrix, or observations in long form."""
    sample = rows[:_SAMPLE]
    if len(sample) < 2 or len(set(map(len, sample))) > 1 or len(sample[0]) < 2:
        return
    if len(sample[0]) == len(rows) and all(map(_is_law, sample[:_FEW])) and any(x % 1 for row in sample for x in row):
        raise InvalidChainError(f"Each row sums to 1, so these are not paths. {_IF_MATRIX}")
    if len(sample) < LEAST_PANEL:
        return
    columns = [np.array([str(row[k]).removesuffix(".0") for row in sample]) for k in range(min(len(sample[0]), _FEW))]
    is_panel = any(_is_panel(*ends, states) for states in columns[2:] for ends in (columns[:2], columns[1::-1]))
    if is_panel or _holds_ids(columns[0], columns[1:]):
        raise InvalidChainError(
            "It is ambiguous whether the first column holds states. If each row is one observation in long form, make "
            "a pandas DataFrame called table with the headings id, time and state, and use "
            "mx.fit(table.pivot(index='id', columns='time', values='state')). If that column only numbers the rows, "
            "remove it. If the rows are paths as they stand, list the states with states=."
        )


def _holds_ids(column: Array, others: list[Array]) -> bool:
    distinct = len(np.unique(column))
    return 2 * len(np.unique(others)) <= distinct and (distinct >= _MANY_IDS or counts_up(column.tolist()))


def _is_law(row: Sequence[Any]) -> bool:
    return all(isinstance(x, Real) for x in row) and abs(sum(row) - 1) <= TABLE_ROUNDING


def _is_panel(subjects: Array, times: Array, states: Array) -> bool:
    """A few paths can have a panel's shape by chance, but they would not be sorted as a panel is."""
    if not all(map(str.isdecimal, times)):
        return False
    numbers, same = times.astype(float), subjects[1:] == subjects[:-1]
    by_subject = np.count_nonzero(~same) < len(set(subjects)) and (np.diff(numbers)[same] > 0).all()
    is_many = len(numbers) > 3 * len(set(states)) ** 2
    return (by_subject or (np.diff(numbers) >= 0).all() or is_many) and has_panel_shape(subjects, numbers, states)


def _is_matrix(frame: Any) -> bool:
    rows, columns = frame.index, frame.columns
    if is_default(rows) or is_default(columns) or Role.SUBJECT in (role(rows.name), role(columns.name)):
        return False
    if rows.name is not None and columns.name is not None and _is_time(rows) == _is_time(columns):
        return is_labelled_matrix(frame)
    return len(rows) == len(columns) > 1 and set(map(str, rows)) == set(map(str, columns))


def _is_time(index: Any) -> bool:
    is_dated = type(index).__name__ in ("DatetimeIndex", "PeriodIndex", "TimedeltaIndex")
    return is_dated or (index.nlevels == 1 and role(index.name) is Role.TIME)


def _with_a_path_in_each_column(frame: Any) -> Any:
    """The table, indexed by time, if its paths run down: its columns are subjects, or its index holds times."""
    if role(frame.columns.name) is Role.SUBJECT:
        return frame
    spare = [name for name in frame.columns if role(name) is Role.TIME or str(name).startswith("Unnamed: ")]
    names = [name for name in frame.columns if name not in spare]
    if len(spare) < 2 <= len(names) and _are_numbered(names) and role(re.sub(r"\d", "", str(names[0]))) is Role.SUBJECT:
        return frame.set_index(spare[0]) if spare else frame
    if not _is_time(frame.index) or spare or not frame.index.is_unique:
        return None
    is_one_kind = frame.shape[1] == 1 or frame.columns.name is not None or _are_numbered(names)
    has_roles = any(role(name) is not Role.UNKNOWN for name in names) or find_pair(names[:MOST_COLUMNS])
    return frame if is_one_kind or not (has_roles or _stray_columns(frame)) else None


def _are_numbered(names: Sequence[Any]) -> bool:
    places = list(map(place_in_series, names))
    return None not in places and len({place[0] for place in places if place}) == 1


def _require_in_order(index: Any) -> None:
    if _is_time(index) and index.dtype.kind != "O" and not index.dropna().is_monotonic_increasing:
        raise InvalidChainError(
            "The times in the index do not ascend. For one path, put it in order with sort_index(). "
            "For several, give a list of them."
        )


def _observed_steps(frame: Any, pair: Pair) -> Array | None:
    """The two columns of a table with a step in each row, unless other columns hold more of the path."""
    if pair.stated.doubt_of_direction:
        raise InvalidChainError(pair.stated.doubt_of_direction)
    others = [name for k, name in enumerate(frame.columns) if k not in pair[:2]]
    for name in others:
        if role(name) in VALUES:
            raise InvalidChainError(f"The column {quote(name)} gives each step's weight. {_IF_MATRIX}")
    unknown = [
        name
        for name in others
        if role(name) not in (Role.SUBJECT, Role.TIME, Role.ROW_NUMBER, Role.REMARK, Role.MEASURE)
    ]
    if unknown and "from" in words(frame.columns[pair.origin]):
        _refuse_column(unknown[0])
    numbered = place_in_series(frame.columns[pair.origin]) is not None
    if unknown or (numbered and any(role(name) is Role.TIME and not place_in_series(name) for name in others)):
        return None
    return frame.iloc[:, list(pair[:2])].to_numpy()


def _without_subjects(frame: Any) -> Any:
    """The table without its row numbers, and without the column that says whose path each row is."""

    def is_label(k: int, name: Any) -> bool:
        if frame.columns.name is not None or (place_in_series(name) and role(name) is not Role.ROW_NUMBER):
            return False
        if role(name) is Role.SUBJECT and frame.shape[1] == 2 and not frame.iloc[:, k].is_unique:
            raise InvalidChainError(
                f"The table is in long form. With its rows in the order of time, use "
                f"mx.fit(table.groupby({name!r})[{frame.columns[1 - k]!r}].apply(list))."
            )
        return role(name) is Role.SUBJECT or (role(name) is Role.ROW_NUMBER and _numbers_rows(frame.iloc[:, k]))

    named = [(k, name) for k, name in enumerate(frame.columns) if isinstance(name, str)]
    labels = {k for k, name in named if frame.shape[1] > 1 and is_label(k, name)}
    return frame.iloc[:, [k for k in range(frame.shape[1]) if k not in labels]] if labels else frame


def _numbers_rows(column: Any) -> bool:
    return column.is_unique and (len(column) > 2 or counts_up(column.tolist()))


def _require_waves(frame: Any) -> None:
    """Every column must hold the state at one time, and the times must ascend."""
    names = frame.columns.tolist()
    _require_in_order(frame.columns)
    if all(isinstance(name, str) and _ISO_DATE.fullmatch(name) for name in names):
        return _require_ascending(names, names)
    places = list(map(place_in_series, names))
    stems = Counter(place[0] for place in places if place).most_common(1)
    if not stems or stems[0][1] < 2:
        return None if frame.columns.name is not None or _is_time(frame.columns) else _require_alike(frame)
    stem = stems[0][0]
    ends = {0: EARLIER, len(names) - 1: LATER}  # a first column called baseline belongs to the series
    for k, (name, place) in enumerate(zip(names, places, strict=True)):
        is_end = k in ends and moment(words(name)) == ends[k]
        if (place is None or place[0] != stem) and not is_end and tuple(words(name)) != stem:
            return _require_alike(frame) if place else _refuse_column(name)
    return _require_ascending(names, [place[1] for place in places if place and place[0] == stem])


def _require_alike(frame: Any) -> None:
    """Columns that are not numbered must show by their cells that they hold the same thing."""
    names = frame.columns.tolist()
    for name in names:
        if role(name) in VALUES and len(str(name)) > 1:
            raise InvalidChainError(f"The column {quote(name)} gives weights, and not states. {_IF_MATRIX}")
    for column in _stray_columns(frame):
        _refuse_column(names[column])
    _require_ascending(names, [when for name in names if (when := moment(words(name))) is not None])


def _require_ascending(names: Sequence[Any], times: Sequence[Any]) -> None:
    if any(later < earlier for earlier, later in pairwise(times)):
        raise InvalidChainError(
            f"The columns {listing(names, len(names))} are not in the order of time. Put them in order. {_IF_PATHS}"
        )


def _stray_columns(frame: Any) -> list[int]:
    """The columns that vary, but share no cell with another, and those that tell every row apart as an id does."""
    cells = frame.iloc[:_SAMPLE].to_numpy()
    seen = [{str(cell).removesuffix(".0") for cell in column if not is_missing(cell)} for column in cells.T]
    times = Counter(label for labels in seen for label in labels)
    strays = []
    for k, labels in enumerate(seen):
        shared = sum(times[label] > 1 for label in labels)
        if len(labels) > 1 and (shared == 0 or len(labels) == len(cells) > 2 * shared):
            strays.append(k)
    return strays


def _refuse_column(name: Any) -> NoReturn:
    raise InvalidChainError(
        f"The column {quote(name)} is not understood: it may not hold the state at a time, as the others do. "
        f"Remove it. {_IF_PATHS}"
    )
