"""From a user's entries to a kernel, or to an error that names the row, the value and a remedy."""

from typing import Any, NamedTuple, NoReturn

import numpy as np

from markovexact.arithmetic.protocol import Field, Kernel
from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import Array, Indices
from markovexact.errors import InvalidChainError, ParameterError
from markovexact.states import States
from markovexact.text import in_brief, quote

ROUNDING = 1e-9
#: The most that a row of a printed table loses to rounding. A larger miss is missing mass.
TABLE_ROUNDING = 0.021
_TRANSPOSE_FILE = " For a file, pass transpose=True (--transpose)."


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


def discrete_kernel(entries: Entries, normalize: bool = False) -> tuple[Kernel, list[str]]:
    """The kernel of a transition matrix, and a note if `normalize` changed it."""
    field, notes = entries.field, []
    moves, diagonal = entries.matrix.split_diagonal(field.zero)
    _refuse_negative(entries, moves, diagonal)
    moves, diagonal, wrong = field.settle_rows(moves, diagonal, entries.rounding)
    if len(wrong):
        sums = moves.totals() + diagonal
        empty = wrong[sums[wrong] == field.zero]
        if len(empty):
            raise InvalidChainError(
                f"Row {quote(entries.states[empty[0]])} is all zero: that state has no outgoing transitions. "
                "Put 1 on its diagonal to make it absorbing, or give its probabilities."
            )
        if not normalize:
            _refuse_sum(entries, sums, wrong)
        notes.append(_normalized_note(entries, sums, wrong))
        moves, diagonal = moves.rows_over(sums), diagonal / sums
    return field.kernel(moves, diagonal), notes


def continuous_kernel(entries: Entries, normalize: bool = False) -> tuple[Kernel, list[str]]:
    """The kernel of a generator, or of rates with an empty diagonal."""
    field, notes = entries.field, []
    moves, diagonal = entries.matrix.split_diagonal(field.zero)
    _refuse_negative(entries, moves)
    kernel = field.kernel(moves, None)
    if (diagonal != field.zero).any():
        wrong = np.flatnonzero(field.differ(kernel.diagonal, diagonal, entries.rounding))
        if len(wrong) and not normalize:
            _refuse_generator(entries, kernel, diagonal, int(wrong[0]))
        if len(wrong):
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


def _misses(field: Field, sums: Array) -> Array:
    """How far each sum is from 1. One that depends on a symbol is infinitely far."""
    try:
        return np.abs(field.floats(sums - field.one))
    except ParameterError:
        return np.full(len(sums), np.inf)


def _refuse_sum(entries: Entries, sums: Array, wrong: Indices) -> NoReturn:
    field, matrix = entries.field, entries.matrix
    ones = field.zeros(matrix.n) + field.one
    misses = _misses(field, sums[wrong])
    row = wrong[0] if misses.max() <= TABLE_ROUNDING else wrong[np.argmax(misses > TABLE_ROUNDING)]
    columns = matrix.transposed_times(ones)
    column_miss = _misses(field, columns).max()
    if not field.differ(columns, ones, entries.rounding).any() or column_miss <= min(TABLE_ROUNDING, misses.max() / 10):
        remedy = "Every column sums to 1, so transpose the matrix: P[i, j] is the probability of a step from i to j."
        remedy += _TRANSPOSE_FILE
    elif misses.max() <= TABLE_ROUNDING:
        remedy = "That looks like rounding: normalize=True (--normalize) divides each row by its sum."
    else:
        remedy = (
            "That is more than rounding, so look for a missing or mistyped entry. "
            "If the rows are counts or weights, normalize=True (--normalize) divides each by its sum."
        )
    others = f" ({len(wrong):,} rows miss 1)" if len(wrong) > 1 else ""
    raise InvalidChainError(
        f"Row {quote(entries.states[row])} sums to {entries.show(sums[row])}, not 1{others}. {remedy}"
    )


def _normalized_note(entries: Entries, sums: Array, wrong: Indices) -> str:
    worst = wrong[np.argmax(_misses(entries.field, sums[wrong]))]
    return (
        f"normalize rescaled {len(wrong):,} of {len(sums):,} rows. "
        f"Row {quote(entries.states[worst])} changed most: it summed to {entries.show(sums[worst])}."
    )


def _refuse_generator(entries: Entries, kernel: Kernel, diagonal: Array, row: int) -> NoReturn:
    field = entries.field
    ones, total = field.zeros(kernel.n) + field.one, kernel.rates.exits + diagonal
    if not field.differ(kernel.rates.transposed_times(ones), -diagonal, entries.rounding).any():
        remedy = "Every column sums to 0, so transpose the matrix: Q[i, j] is the rate from i to j." + _TRANSPOSE_FILE
    elif not field.differ(total, ones, entries.rounding).any():
        remedy = "Every row sums to 1, as in a transition matrix: use MarkovChain."
    else:
        remedy = "Leave the whole diagonal empty, or pass normalize=True (--normalize) to have it worked out."
    raise InvalidChainError(f"Row {quote(entries.states[row])} sums to {entries.show(total[row])}, not 0. {remedy}")
