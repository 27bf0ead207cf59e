"""The observed paths in a table that is given to `fit`."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from markovexact.arrays import Array
from markovexact.errors import InvalidChainError
from markovexact.headings.axes import counts_up
from markovexact.headings.columns import MOST_COLUMNS, VALUES, Pair, find_pair, is_spell, refuse_panel
from markovexact.headings.direction import EARLIER, LATER, moment
from markovexact.headings.frames import flattened, is_default, is_labelled_matrix, sample_of, without_spacers
from markovexact.headings.missing import is_missing
from markovexact.headings.observations import has_panel_shape
from markovexact.headings.words import Role, place_in_series, role, words
from markovexact.text import listing, quote

_SAMPLE = 1000  # rows
_IF_PATHS = "If each row is a path as it stands, pass table.to_numpy()."
_IS_A_CHAIN = "Give it to MarkovChain, with normalize=True if it holds counts."


def paths_in_frame(frame: Any) -> Array:
    """The cells of a DataFrame that hold states, with one path in each row."""
    frame = without_spacers(frame)
    if frame.empty or (is_default(frame.index) and is_default(frame.columns) and frame.shape[1] > 1):
        return frame.to_numpy()
    if frame.shape[0] > 1 and is_labelled_matrix(frame) and not _is_time(frame.columns):
        raise InvalidChainError(f"The table's rows are labelled as its columns are, so it is a matrix. {_IS_A_CHAIN}")
    names_waves = _is_time(frame.columns)
    if frame.shape[1] <= MOST_COLUMNS and not names_waves:
        flat = flattened(frame)
        names = flat.columns.tolist()
        pair = find_pair(names)
        if pair is not None and not is_spell(names, pair) and (steps := _observed_steps(flat, pair)) is not None:
            return steps
        if not (_runs_down(frame) and _is_one_kind(frame)):
            refuse_panel(sample_of(flat))
    if _runs_down(frame) and not names_waves:
        _require_in_order(frame.index)
        frame = _without_subjects(frame)
        if not _is_one_kind(frame):
            _refuse_column(frame.columns[-1])
        return frame.to_numpy().T
    frame = _without_subjects(frame)
    if frame.shape[1] == 1:
        return frame.to_numpy().T
    _require_waves(frame)
    return frame.to_numpy()


def require_one_path(series: Any) -> None:
    """A Series of states is one path, unless its index says otherwise."""
    index = series.index
    if index.nlevels > 1 or (role(index.name) is Role.SUBJECT and not index.is_unique):
        roles = list(map(role, index.names))
        subject = roles.index(Role.SUBJECT) if Role.SUBJECT in roles else 0
        if set(roles) != {Role.TIME} and index.get_level_values(subject).nunique() > 1:
            raise InvalidChainError(
                f"The Series is in long form: its index {quote(index.names[subject] or subject)} tells several paths "
                f"apart. Use mx.fit(series.sort_index(kind='stable').groupby(level={subject}).apply(list))."
            )
    _require_in_order(index)


def refuse_other_tables(paths: Sequence[Any]) -> None:
    """Rows of numbers without headings may still show that they are a matrix, or a panel in long form."""
    sample = paths[:_SAMPLE]
    widths = set(map(len, sample))
    if len(sample) < 2 or widths not in ({3}, {len(paths)}) or isinstance(sample[0], range):
        return
    try:
        table = np.array([np.asarray(path)[:_SAMPLE] for path in sample])
    except ValueError:  # the labels are tuples of several lengths
        return
    if table.ndim != 2:
        return
    if table.dtype.kind == "f" and (table % 1 > 0).any() and np.allclose(table.sum(axis=1), 1, atol=0.01):
        raise InvalidChainError(f"Each row sums to 1, so this is a transition matrix, and not paths. {_IS_A_CHAIN}")
    if widths == {3} and _is_sorted_panel(table):
        raise InvalidChainError(
            "It is ambiguous: each row may be a path of three states, or one observation in long form, as id, time, "
            "state. For observations, make table = pd.DataFrame(rows, columns=['id', 'time', 'state']), and use "
            "mx.fit(table.pivot(index='id', columns='time', values='state')). For paths, list the states with states=."
        )


def _is_sorted_panel(table: Array) -> bool:
    texts = table.astype(str)
    for subjects, times in (texts[:, 0], texts[:, 1]), (texts[:, 1], texts[:, 0]):
        if all(time.removesuffix(".0").isdecimal() for time in times):
            numbers = times.astype(float)
            is_grouped = np.count_nonzero(subjects[1:] != subjects[:-1]) < len(set(subjects))
            in_order = is_grouped and bool((np.diff(numbers)[subjects[1:] == subjects[:-1]] > 0).all())
            is_large = len(numbers) > 3 * len(set(texts[:, 2])) ** 2  # paths would repeat their first two states
            if (in_order or is_large or (np.diff(numbers) >= 0).all()) and has_panel_shape(
                subjects, numbers, texts[:, 2]
            ):
                return True
    return False


def _is_time(index: Any) -> bool:
    is_dated = type(index).__name__ in ("DatetimeIndex", "PeriodIndex", "TimedeltaIndex")
    return is_dated or (index.nlevels == 1 and role(index.name) is Role.TIME)


def _runs_down(frame: Any) -> bool:
    return _is_time(frame.index) or role(frame.columns.name) is Role.SUBJECT


def _is_one_kind(frame: Any) -> bool:
    """Whether the columns are paths of one chain, and not different things that were observed together."""
    if frame.shape[1] == 1 or frame.columns.name is not None:
        return True
    return _are_numbered(frame.columns) or not (_stray_columns(frame) or Role.SUBJECT in map(role, frame.columns))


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
            raise InvalidChainError(f"The column {quote(name)} gives each step's weight. {_IS_A_CHAIN}")
    unknown = [name for name in others if role(name) not in (Role.SUBJECT, Role.TIME, Role.ROW_NUMBER, Role.REMARK)]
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
    places = list(map(place_in_series, names))
    stem, times = Counter(place[0] for place in places if place).most_common(1)[0] if any(places) else ((), 0)
    if times < 2 or (_is_time(frame.columns) and times < len(names)):
        strays = [] if frame.columns.name is not None or _is_time(frame.columns) else _stray_columns(frame)
        for name in (name for name in names if role(name) in VALUES and len(str(name)) > 1):
            raise InvalidChainError(f"The column {quote(name)} gives weights, and not states. {_IS_A_CHAIN}")
        if strays:
            _refuse_column(names[strays[0]])
        moments = [when for name in names if (when := moment(words(name))) is not None]
        _require_ascending(names, moments)
        return
    ends = {0: EARLIER, len(names) - 1: LATER}  # a first column called baseline belongs to the series
    for k, (name, place) in enumerate(zip(names, places, strict=True)):
        is_end = k in ends and moment(words(name)) == ends[k]
        if (place is None or place[0] != stem) and not is_end and tuple(words(name)) != stem:
            _refuse_column(name)
    _require_ascending(names, [place[1] for place in places if place and place[0] == stem])


def _require_ascending(names: Sequence[Any], times: Sequence[float]) -> None:
    if any(later < earlier for earlier, later in pairwise(times)):
        raise InvalidChainError(
            f"The columns {listing(names, len(names))} are not in the order of time. Put them in order. {_IF_PATHS}"
        )


def _stray_columns(frame: Any) -> list[int]:
    """The columns that vary, but hold mostly what no other column does."""
    seen = [{x for x in map(_hashed, column) if not is_missing(x)} for column in frame[:_SAMPLE].to_numpy().T]
    times = Counter(label for labels in seen for label in labels)
    own = [sum(times[label] == 1 for label in labels) for labels in seen]
    is_identifier = [
        len(labels) == min(len(frame), _SAMPLE) > 2 * max(len(labels) - n, 1)
        for labels, n in zip(seen, own, strict=True)
    ]
    return [k for k, labels in enumerate(seen) if len(labels) > 1 and (own[k] == len(labels) or is_identifier[k])]


def _hashed(cell: Any) -> Any:
    return str(cell) if isinstance(cell, list | dict | set | np.ndarray) else cell


def _refuse_column(name: Any) -> None:
    raise InvalidChainError(
        f"The column {quote(name)} is not understood: it may not hold the state at a time, as the others do. "
        f"Remove it. {_IF_PATHS}"
    )
