"""The observed paths in a table that is given to `fit`."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, starmap
from typing import Any, NoReturn

from markovexact.arrays import Array
from markovexact.errors import InvalidChainError
from markovexact.headings.axes import counts_up
from markovexact.headings.columns import MOST_COLUMNS, VALUES, Pair, find_pair, is_spell, refuse_panel
from markovexact.headings.direction import EARLIER, LATER, Direction, between, moment
from markovexact.headings.frames import flattened, is_default, is_labelled_matrix, sample_of, without_spacers
from markovexact.headings.missing import is_missing
from markovexact.headings.observations import IF_MATRIX
from markovexact.headings.series import place_in_series, seem_to_go_back
from markovexact.headings.words import Role, role, words
from markovexact.text import listing, quote

_SAMPLE = 300  # rows
_IF_PATHS = "If each row is a path as it stands, pass table.to_numpy()."
_BESIDE_STEPS = Role.SUBJECT, Role.TIME, Role.ROW_NUMBER, Role.REMARK, Role.MEASURE


def paths_in_frame(frame: Any) -> Array:
    """The cells of a DataFrame that hold states, with one path in each row."""
    frame = without_spacers(frame)
    if frame.empty or (is_default(frame.index) and is_default(frame.columns) and frame.shape[1] > 1):
        return frame.to_numpy()
    if _is_matrix(frame):
        raise InvalidChainError(f"The table's rows are labelled as its columns are. {IF_MATRIX} {_IF_PATHS}")
    if _is_time(frame.columns):
        frame = _without_subjects(frame)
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


def _is_matrix(frame: Any) -> bool:
    rows, columns = frame.index, frame.columns
    if is_default(rows) or is_default(columns) or Role.SUBJECT in (role(rows.name), role(columns.name)):
        return False
    if _is_time(rows) != _is_time(columns) and between(rows.name, columns.name) is Direction.UNSAID:
        return False
    if rows.name is not None and columns.name is not None:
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
    return None not in places and len({place.stem for place in places if place}) == 1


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
            raise InvalidChainError(f"The column {quote(name)} gives each step's weight. {IF_MATRIX}")
    unknown = [name for name in others if role(name) not in _BESIDE_STEPS]
    if unknown and "from" in words(frame.columns[pair.origin]):
        _refuse_column(unknown[0])
    numbered = place_in_series(frame.columns[pair.origin]) is not None
    if unknown or (numbered and any(role(name) is Role.TIME and not place_in_series(name) for name in others)):
        return None
    return frame.iloc[:, list(pair[:2])].to_numpy()


def _without_subjects(frame: Any) -> Any:
    """The table without its row numbers, and without the column that says whose path each row is."""
    if frame.shape[1] == 1:
        return frame
    names = frame.columns.tolist()
    subjects = [k for k, name in enumerate(names) if role(name) is Role.SUBJECT and not place_in_series(name)]
    numbers = [k for k, name in enumerate(names) if role(name) is Role.ROW_NUMBER and _numbers_rows(frame.iloc[:, k])]
    kept = [k for k in range(len(names)) if k not in subjects + numbers]
    repeating = [names[k] for k in subjects if not frame.iloc[:, k].is_unique]
    if repeating and len(subjects) == len(repeating) and not (len(kept) > 1 and _are_numbered(frame.columns[kept])):
        state = repr(names[kept[0]]) if len(kept) == 1 else "column"
        raise InvalidChainError(
            f"The table is in long form, since {quote(repeating[0])} repeats. With its rows in the order of time, "
            f"group the column of states with mx.fit(table.groupby({repeating[0]!r})[{state}].apply(list))."
        )
    return frame.iloc[:, kept] if kept else frame


def _numbers_rows(column: Any) -> bool:
    return column.is_unique and (len(column) > 2 or counts_up(column.tolist()))


def _require_waves(frame: Any) -> None:
    """Every column must hold the state at one time, and the times must ascend."""
    names = frame.columns.tolist()
    _require_in_order(frame.columns)
    if any(starmap(seem_to_go_back, pairwise(names))):
        _refuse_order(names)
    stems = Counter(place.stem for place in map(place_in_series, names) if place)
    if max(stems.values(), default=0) > 1:
        _require_series(frame, stems.most_common(1)[0][0])
    elif frame.columns.name is None and not _is_time(frame.columns):
        _require_alike(frame)


def _require_series(frame: Any, stem: tuple[str, ...]) -> None:
    """Beside numbered columns there may stand a baseline, an end, or times in another unit."""
    names = frame.columns.tolist()
    places = list(map(place_in_series, names))
    series = {k: place.order for k, place in enumerate(places) if place and place.stem == stem}
    cells = _cells(frame) if len(series) < len(names) else [set() for _ in names]
    states = set().union(*(cells[k] for k in series))
    ends = {0: EARLIER, len(names) - 1: LATER}
    for k, name in enumerate(names):
        is_end = (k in ends and moment(words(name)) == ends[k]) or tuple(words(name)) == stem
        if k not in series and not is_end and (places[k] is None or states.isdisjoint(cells[k])):
            _refuse_column(name)
    if len(series) == len(names) - places.count(None):
        _require_ascending(names, list(series.values()))


def _require_alike(frame: Any) -> None:
    """Columns that are not numbered must show by their cells that they hold the same thing."""
    names = frame.columns.tolist()
    for name in names:
        if role(name) in VALUES and len(str(name)) > 1:
            raise InvalidChainError(f"The column {quote(name)} gives weights, and not states. {IF_MATRIX}")
    if strays := _stray_columns(frame):
        _refuse_column(names[strays[0]])
    _require_ascending(names, [when for name in names if (when := moment(words(name))) is not None])


def _require_ascending(names: Sequence[Any], times: Sequence[Any]) -> None:
    if any(later < earlier for earlier, later in pairwise(times)):
        _refuse_order(names)


def _refuse_order(names: Sequence[Any]) -> NoReturn:
    raise InvalidChainError(
        f"The columns {listing(names, len(names))} are not in the order of time. Put them in order. {_IF_PATHS}"
    )


def _cells(frame: Any) -> list[set[str]]:
    """What the first rows of each column hold."""
    columns = frame.iloc[:_SAMPLE].to_numpy().T
    return [{str(cell).removesuffix(".0") for cell in column if not is_missing(cell)} for column in columns]


def _stray_columns(frame: Any) -> list[int]:
    """The columns that vary, but share no cell with another, and those that tell every row apart as an id does."""
    seen, height = _cells(frame), min(len(frame), _SAMPLE)
    times = Counter(label for labels in seen for label in labels)
    strays = []
    for k, labels in enumerate(seen):
        shared = sum(times[label] > 1 for label in labels)
        if len(labels) > 1 and (shared == 0 or len(labels) == height > 2 * shared):
            strays.append(k)
    return strays


def _refuse_column(name: Any) -> NoReturn:
    raise InvalidChainError(
        f"The column {quote(name)} is not understood: it may not hold the state at a time, as the others do. "
        f"Remove it. {_IF_PATHS}"
    )
