"""The rows of a list of transitions, as a matrix: without totals, and with what the other columns leave in doubt."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from markovexact.arithmetic.protocol import Field
from markovexact.arithmetic.rates import Sparse
from markovexact.arithmetic.remedies import Stated
from markovexact.arithmetic.validation import Entries, TableEntries, sizes_of, with_headings
from markovexact.arrays import Array, Indices, Mask
from markovexact.errors import InvalidChainError
from markovexact.headings.axes import not_understood
from markovexact.headings.direction import is_plain
from markovexact.headings.missing import MISSING_TEXTS, doubt_about_missing, refuse_missing
from markovexact.headings.observations import has_panel_shape
from markovexact.headings.totals import confirm_totals, named_as_totals
from markovexact.headings.words import Role, role, words
from markovexact.states import ListedStates, RangeStates, States
from markovexact.text import listing, quote

#: The time over which the events of a rate were counted.
_EXPOSURE = re.compile(r"exposure|at risk|(person|patient) (year|month|day|time)")


class Ends(NamedTuple):
    """The states, and the positions at which each transition starts and ends."""

    states: States
    rows: Indices
    columns: Indices


class Other(NamedTuple):
    """A column besides from, to and the value. Equal cells have equal codes, which are made on demand."""

    name: Any
    codes: Callable[[], Indices]


def assemble(ends: Ends, field: Field, numbers: Array, stated: Stated, others: Sequence[Other] = ()) -> TableEntries:
    """The matrix with these transitions. Repeated pairs add up."""
    is_named = not isinstance(ends.states, RangeStates)
    if is_named:
        refuse_missing(text for text in MISSING_TEXTS if text in ends.states)
    kept: Mask | slice = slice(None)
    if is_named and (totals := _totals(ends, field, numbers, stated)):
        ends, kept = _without(ends, totals)
        numbers, note = numbers[kept], f"Left out as totals: {listing(sorted(totals), len(totals))}."
        stated = stated._replace(notes=(*stated.notes, note))
    matrix = Sparse.from_triples(len(ends.states), ends.rows, ends.columns, numbers)
    repeats = len(numbers) - matrix.nnz
    doubts = [_doubt_about(other, kept, ends, stated, repeats > 0) for other in others]
    if is_named:
        doubts.append(_doubt_about_missing(ends, stated))
    if stated.kind == "unknown":
        doubts.append(_doubt_about_values(ends, field, numbers, stated, repeats > 0))
    if repeats and stated.kind == "probability":
        doubts.append(
            "Some pairs of states come more than once, and the probabilities do not add up to 1. "
            "If the list holds several models, keep the rows of one."
        )
    if repeats:
        note = f"{repeats:,} of the rows repeat an earlier pair of states. Their values were added up."
        stated = stated._replace(notes=(*stated.notes, note))
    return with_headings(Entries(field, matrix, ends.states), stated._replace(doubt=next(filter(None, doubts), "")))


def _totals(ends: Ends, field: Field, numbers: Array, stated: Stated) -> set[str]:
    states, n = ends.states, len(ends.states)
    found = {label: states.index(label) for label in named_as_totals(states)}
    if not found:
        return set()
    sizes = csr_array((np.nan_to_num(sizes_of(field, numbers), posinf=0), (ends.rows, ends.columns)), shape=(n, n))
    return confirm_totals(sizes, found, found, may_be_rates=stated.kind not in ("count", "probability"))


def _without(ends: Ends, labels: set[str]) -> tuple[Ends, Mask]:
    stays = np.array([label not in labels for label in ends.states])
    kept, positions = stays[ends.rows] & stays[ends.columns], stays.cumsum() - 1
    states = ListedStates(ends.states.take(np.flatnonzero(stays)))
    if not kept.any():
        raise InvalidChainError("It holds only totals. Add a row for each transition.")
    return Ends(states, positions[ends.rows[kept]], positions[ends.columns[kept]]), kept


def _doubt_about(other: Other, kept: Mask | slice, ends: Ends, stated: Stated, has_repeats: bool) -> str:
    """A column could change the chain if it tells repeated pairs apart, or if it varies and its meaning is unknown."""
    meaning = role(other.name)
    is_exposure = _EXPOSURE.search(" ".join(words(other.name))) is not None
    is_sample_size = stated.kind == "rate" and (meaning is Role.COUNT or is_exposure)
    is_harmless = meaning in (Role.REMARK, Role.ROW_NUMBER, Role.MEASURE) or is_plain(words(other.name))
    if (is_harmless or is_sample_size) and not has_repeats:
        return ""
    codes = other.codes()[kept]
    distinct = len(np.unique(codes))
    is_key = meaning is Role.ROW_NUMBER or words(other.name) == ["id"] or (meaning is Role.SUBJECT and not has_repeats)
    if distinct == 1 or (is_key and distinct == len(codes)):
        return ""
    if meaning in (Role.COUNT, Role.WEIGHT) and not has_repeats:
        return (
            f"It is ambiguous whether {stated.heading} or {quote(other.name)} gives the chain, since the first does "
            "not sum to 1 for each state. Keep one of them."
        )
    if not has_repeats:
        return not_understood(other.name)
    return (
        f"Some pairs of states come more than once, and the column {quote(other.name)} may tell them apart. If it "
        "names several models or periods, keep the rows of one. To add the values up, remove that column."
    )


def _doubt_about_missing(ends: Ends, stated: Stated) -> str:
    """Among rates, NA may be a state if it is left as well as entered."""
    doubt = doubt_about_missing(ends.states)
    if doubt and stated.kind == "rate" and len(np.unique(ends.rows)) == len(ends.states):
        return ""
    return doubt


def _doubt_about_values(ends: Ends, field: Field, numbers: Array, stated: Stated, has_repeats: bool) -> str:
    """Under a heading that is not understood, whole numbers may be observations."""
    if has_repeats and stated.heading:
        return (
            f"The column {stated.heading} is not understood, and some pairs of states come more than once. If its "
            "values add up, call it count or rate. If each row is an observed step, give from and to to mx.fit."
        )
    sizes = sizes_of(field, numbers)
    if stated.direction or (sizes != abs(sizes.round())).any():
        return ""
    labels = ends.states.take(np.arange(len(ends.states)))
    times = np.array([int(x) if str(x).isdecimal() and len(str(x)) < 16 else np.nan for x in labels])[ends.columns]
    if not has_panel_shape(ends.rows, times, sizes):
        return ""
    return (
        "It is ambiguous: the columns may be from, to and a count, or a subject, a time and an observed state. Head "
        "them from,to,count. For observations, put them in a pandas DataFrame called table, with the columns id, time "
        "and state, and estimate a chain with mx.fit(table.pivot(index='id', columns='time', values='state'))."
    )
