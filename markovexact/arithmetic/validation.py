"""From a user's entries to a kernel, or to an error that names the row, the value and a remedy."""

from typing import Any, NamedTuple, NoReturn

import numpy as np

from markovexact.arithmetic import remedies
from markovexact.arithmetic.protocol import Field, Kernel
from markovexact.arithmetic.rates import Sparse
from markovexact.arithmetic.remedies import TABLE_ROUNDING, Stated, Sums
from markovexact.arrays import Array, Floats, Indices
from markovexact.errors import InvalidChainError, ParameterError
from markovexact.states import States
from markovexact.text import in_brief, quote

ROUNDING = 1e-9


class Entries(NamedTuple):
    """A matrix in some field, diagonal included, not yet checked. Its rows may miss their sum by `rounding`."""

    field: Field
    matrix: Sparse
    states: States
    rounding: float = ROUNDING

    def show(self, number: Any) -> str:
        exported = self.field.export(number)
        return f"{exported:.12g}" if isinstance(exported, float) else in_brief(exported)

    def name(self, entry: int) -> str:
        row = int(self.matrix.indptr.searchsorted(entry, side="right")) - 1
        return f"({quote(self.states[row])}, {quote(self.states[int(self.matrix.indices[entry])])})"


class TableEntries(Entries):
    """Entries that a user gave as a table, with what its headings say. Other entries were computed, as by a rule."""

    stated = Stated()
    #: The sums of the whole table, if these entries are only one MPI rank's part of it.
    whole: Sums | None = None


def with_headings(entries: Entries, stated: Stated) -> TableEntries:
    table = TableEntries(*entries)
    table.stated = stated
    return table


def _stated(entries: Entries) -> Stated:
    return getattr(entries, "stated", TableEntries.stated)


def discrete_kernel(entries: Entries, normalize: bool = False) -> tuple[Kernel, list[str]]:
    """The kernel of a transition matrix, and notes on how it was read and on what `normalize` changed."""
    field, notes = entries.field, list(_stated(entries).notes)
    moves, diagonal = entries.matrix.split_diagonal(field.zero)
    _refuse_negative(entries, moves, diagonal)
    moves, diagonal, wrong = field.settle_rows(moves, diagonal, entries.rounding)
    if len(wrong):
        sums = moves.totals() + diagonal
        _require_rescalable(entries, sums, diagonal, wrong, normalize)
        notes.append(_normalized_note(entries, sums, wrong))
        moves, diagonal = moves.rows_over(sums), diagonal / sums
    return field.kernel(moves, diagonal), notes


def continuous_kernel(entries: Entries, normalize: bool = False) -> tuple[Kernel, list[str]]:
    """The kernel of a generator, or of rates with an empty diagonal."""
    field, notes = entries.field, list(_stated(entries).notes)
    _refuse_doubts(_stated(entries))
    moves, diagonal = entries.matrix.split_diagonal(field.zero)
    _refuse_negative(entries, moves)
    kernel = field.kernel(moves, None)
    if (diagonal != field.zero).any():
        wrong = np.flatnonzero(field.differ(kernel.diagonal, diagonal, entries.rounding))
        if len(wrong):
            _require_replaceable(entries, kernel.rates.exits + diagonal, diagonal, int(wrong[0]), normalize)
            notes.append(f"normalize replaced the diagonal of {len(wrong):,} of {kernel.n:,} rows.")
    return kernel, notes


def _refuse_negative(entries: Entries, moves: Sparse, diagonal: Array | None = None) -> None:
    field, matrix = entries.field, entries.matrix
    if len(field.negative(moves.stored)):
        entries = entries._replace(matrix=moves)
        entry = int(field.negative(moves.weights)[0])
        raise InvalidChainError(
            f"Entry {entries.name(entry)} is negative: {entries.show(moves.weights[entry])}. "
            "Probabilities and rates are at least 0; if this is estimation noise, set it to 0."
        )
    if diagonal is None or not len(rows := field.negative(diagonal)):
        return
    # 1 − Σ in floats can come out a few ulps below 0. That is rounding, and the diagonal is what remains.
    rows = rows[field.differ(diagonal[rows] + field.one, field.zeros(len(rows)) + field.one, 1e-15)]
    if len(rows):
        state, value = quote(entries.states[rows[0]]), entries.show(diagonal[rows[0]])
        generator = not field.differ(matrix.totals() - diagonal, -diagonal).any()
        remedy = (
            "The rows sum to 0, as a generator's do: use ContinuousChain (--continuous)."
            if generator
            else ("Probabilities are at least 0; check that the rest of the row does not exceed 1.")
        )
        raise InvalidChainError(f"Entry ({state}, {state}) is negative: {value}. {remedy}")


def _refuse_doubts(stated: Stated) -> None:
    if doubt := stated.doubt or stated.doubt_of_direction:
        raise InvalidChainError(doubt)


def sizes_of(field: Field, numbers: Array) -> Floats:
    """The numbers as floats. One that depends on a symbol, or is too large, is infinite."""
    try:
        return field.floats(numbers)
    except (ParameterError, OverflowError):
        if len(numbers) == 1:
            return np.array([np.inf])
        return np.concatenate([sizes_of(field, number) for number in numbers[:, None]])


def _outline(entries: Entries, sums: Array, diagonal: Array) -> Sums:
    if isinstance(entries, TableEntries) and entries.whole is not None:
        return entries.whole
    field, matrix = entries.field, entries.matrix
    with np.errstate(over="ignore", invalid="ignore"):
        columns = matrix.transposed_times(field.zeros(matrix.n) + field.one)
    return Sums(sizes_of(field, sums), sizes_of(field, columns), sizes_of(field, diagonal))


def _require_rescalable(entries: Entries, sums: Array, diagonal: Array, wrong: Indices, normalize: bool) -> None:
    """Refuse rows that miss 1, unless `normalize` is asked for and gives the chain that the table stands for."""
    stated, outline = _stated(entries), _outline(entries, sums, diagonal)
    misses = np.abs(outline.rows[wrong] - 1)
    if normalize and misses.max() <= ROUNDING:
        return

    def refuse(remedy: str) -> NoReturn:
        row = wrong[np.argmax(misses > TABLE_ROUNDING)]
        others = f" ({len(wrong):,} rows miss 1)" if len(wrong) > 1 else ""
        raise InvalidChainError(
            f"Row {quote(entries.states[row])} sums to {entries.show(sums[row])}, not 1{others}. {remedy}"
        )

    if not isinstance(entries, TableEntries):
        _refuse_empty_row(entries, sums, wrong)
        refuse(remedies.for_rule(outline.rows))
    if stated.kind == "rate" and misses.max() > TABLE_ROUNDING:
        refuse(f"The heading {stated.heading} says that these are rates: use ContinuousChain. If not, rename it.")
    weights = sizes_of(entries.field, entries.matrix.weights)
    whole_numbers = bool((np.isfinite(weights) & (weights == weights.round())).all())
    if remedy := remedies.for_transposed(outline, whole_numbers, stated):
        refuse(remedy)
    if misses.max() > TABLE_ROUNDING:
        _refuse_doubts(stated)
        _refuse_totals(entries, outline)
    _refuse_empty_row(entries, sums, wrong)
    if not normalize:
        refuse(remedies.for_table(outline, whole_numbers, stated))


def _refuse_empty_row(entries: Entries, sums: Array, wrong: Indices) -> None:
    empty = wrong[sums[wrong] == entries.field.zero]
    if len(empty):
        rates = f" If the values are rates, {remedies.AS_RATES}." if isinstance(entries, TableEntries) else ""
        raise InvalidChainError(
            f"Row {quote(entries.states[empty[0]])} is all zero: that state has no outgoing transitions. "
            f"Put 1 on its diagonal to make it absorbing, or give its probabilities.{rates}"
        )


def _refuse_totals(entries: Entries, outline: Sums) -> None:
    """Totals with no name, or one that is not known for them, would pass for a state with half of π."""
    field, matrix, largest = entries.field, entries.matrix, int(outline.diagonal.argmax())
    if not np.isclose(4 * outline.diagonal[largest], outline.rows.sum(), rtol=TABLE_ROUNDING, atol=0):
        return
    unit = field.indicator(np.arange(matrix.n) == largest)
    row, column = sizes_of(field, matrix.transposed_times(unit)), sizes_of(field, matrix.times(unit))
    if remedies.are_totals(outline, row, column):
        label = quote(entries.states[largest])
        raise InvalidChainError(
            f"It is ambiguous whether {label} is a state: its row and its column hold the totals of the others. "
            "Remove them or, if it is a state, divide each row by its sum yourself."
        )


def _normalized_note(entries: Entries, sums: Array, wrong: Indices) -> str:
    worst = wrong[np.argmax(np.abs(sizes_of(entries.field, sums[wrong] - entries.field.one)))]
    return (
        f"normalize rescaled {len(wrong):,} of {len(sums):,} rows. "
        f"Row {quote(entries.states[worst])} changed most: it summed to {entries.show(sums[worst])}."
    )


def _require_replaceable(entries: Entries, sums: Array, diagonal: Array, row: int, normalize: bool) -> None:
    """Refuse a wrong diagonal, unless `normalize` is asked for and the rates can stay as they are."""
    outline = _outline(entries, sums, diagonal)
    remedy = remedies.for_transposed_generator(outline, _stated(entries))
    _refuse_totals(entries, outline)
    if remedy or not normalize:
        raise InvalidChainError(
            f"Row {quote(entries.states[row])} sums to {entries.show(sums[row])}, not 0. "
            f"{remedy or remedies.for_generator(outline)}"
        )
