"""Tables of observed states, which must pass neither for a chain nor, row by row, for paths."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from markovexact.arithmetic.remedies import TABLE_ROUNDING
from markovexact.arrays import Array
from markovexact.errors import InvalidChainError
from markovexact.headings.axes import counts_up
from markovexact.headings.series import place_in_series
from markovexact.headings.words import Role, role

#: Fewer rows can have a panel's shape by chance.
_LEAST_PANEL = 6
_SAMPLE, _FEW = 300, 6  # rows, and columns
#: Paths may each start in a state of their own, but hardly this many that are then not seen again.
_MANY_IDS = 20
IF_MATRIX = "Give a matrix, or a list of transitions, to MarkovChain, with normalize=True if it holds counts."


class Panel(NamedTuple):
    """The columns of a table in long form, which has one observation in each row. One path needs no subject."""

    subject: int | None
    time: int | None
    state: int


def find_panel(names: Sequence[Any], may_be_matrix: bool = False) -> Panel | None:
    """The panel that these headings describe, if they do. Numbered headings, such as year1 and year2, do not."""
    places = [place_in_series(name) for name in names]
    stems = Counter(place.stem for place in places if place)
    roles = {k: role(name) for k, name in enumerate(names) if not (place := places[k]) or stems[place.stem] == 1}
    subject, time, state = (
        next((k for k in roles if roles[k] is wanted), None) for wanted in (Role.SUBJECT, Role.TIME, Role.STATE)
    )
    others = [k for k in roles if k not in (subject, time, state) and (k or roles[k] is not Role.ROW_NUMBER)]
    several_states = list(roles.values()).count(Role.STATE) > 1
    if state is not None and (subject, time) != (None, None) and (time is not None or not several_states):
        if subject is None and others:
            subject = others[0]
        elif time is None and len(others) == 1:
            time = others[0]
        return Panel(subject, time, state)
    if may_be_matrix or len(roles) < len(names):
        return None
    if time is not None and others and (subject is not None or len(others) <= 2):
        return Panel(others[0] if subject is None and len(others) == 2 else subject, time, others[-1])
    if state is not None and len(others) == 2 and not several_states:
        return Panel(others[0], others[1], state)
    return None


def has_panel_shape(subjects: Array, times: Array, states: Array) -> bool:
    """Whether each subject has a run of evenly spaced times, and a few states keep coming back."""
    if len(times) < _LEAST_PANEL or times.dtype.kind not in "iuf":
        return False
    order = np.lexsort((times, subjects))
    same = subjects[order][1:] == subjects[order][:-1]
    gaps = np.diff(times[order])[same]
    if same.all() or 2 * len(gaps) < len(times) or not (gaps > 0).all():
        return False
    mostly_even = 4 * int(np.count_nonzero(gaps == gaps.min())) >= 3 * len(gaps)
    return mostly_even and 1 < len(np.unique(states)) <= len(times) / 3


def long_form(names: Sequence[Any], panel: Panel, column: Callable[[int], Sequence[Any]], table: str) -> str:
    """The refusal of a panel, with the call that fits a chain to it. `table` is how that call names the panel."""
    subject, time, state = (None if k is None else repr(names[k]) for k in panel)
    ordered = table if time is None else f"{table}.sort_values({time})"
    if panel.subject is None:
        paths = f"{ordered}[{state}]"
    elif panel.time is not None and _share_their_times(column(panel.subject), column(panel.time)):
        paths = f"{table}.pivot(index={subject}, columns={time}, values={state})"  # a missed time becomes a gap
    else:
        paths = f"{ordered}.groupby({subject})[{state}].apply(list)"
    sortable = ""
    if panel.time is not None and any(isinstance(x, str) and not x.isdecimal() for x in column(panel.time)):
        sortable = f" First make sure that {time} holds numbers or dates, since text does not sort as time does."
    return (
        f"The table is in long form, with one observation of {state} in each row. With it in a pandas DataFrame "
        f"called table, estimate a chain with mx.fit({paths}).{sortable}"
    )


def _share_their_times(subjects: Sequence[Any], times: Sequence[Any]) -> bool:
    """Whether the subjects are observed in common waves, and not each at times of its own."""
    waves = {time: k for k, time in enumerate(sorted(set(times), key=lambda time: (len(str(time)), str(time))))}
    seen = sorted((str(subject), waves[time]) for subject, time in zip(subjects, times, strict=False))
    gaps = [later - earlier for (one, earlier), (other, later) in pairwise(seen) if one == other]
    return 0 not in gaps and 2 * gaps.count(1) > len(gaps) and len(waves) < len(times)


def refuse_other_tables(rows: Sequence[Any]) -> None:
    """Rows without headings may still show by their shape that they are a matrix, or observations in long form."""
    sample = rows[:_SAMPLE]
    if len(sample) < 2 or len(set(map(len, sample))) > 1 or len(sample[0]) < 2:
        return
    if len(sample[0]) == len(rows) and all(map(_is_law, sample[:_FEW])) and any(x % 1 for row in sample for x in row):
        raise InvalidChainError(f"Each row sums to 1, so these are not paths. {IF_MATRIX}")
    if len(sample) < _LEAST_PANEL:
        return
    columns = [np.array([str(row[k]).removesuffix(".0") for row in sample]) for k in range(min(len(sample[0]), _FEW))]
    first, second, *rest = columns
    is_panel = any(_is_panel(first, second, states) or _is_panel(second, first, states) for states in rest)
    if is_panel or _holds_ids(first, columns[1:]):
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
