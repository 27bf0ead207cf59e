"""What a matrix stands for, where its format does not say: probabilities, percentages or rates."""

from decimal import Decimal

import numpy as np

from markovexact.arithmetic.remedies import TABLE_ROUNDING, Stated
from markovexact.arithmetic.validation import Entries
from markovexact.arrays import Array
from markovexact.errors import InvalidChainError, ParameterError
from markovexact.formats.source import Contents, Source
from markovexact.matrices import with_weights


def interpret(entries: Entries, source: Source, stated: Stated | None = None) -> Contents:
    """The chain of a matrix, as the options and the headings say, or else as its rows show."""
    stated = stated or Stated()
    if source.transpose and not stated.transposed:
        entries, stated = _transposed(entries, stated)
    if source.continuous:
        return Contents(entries, True, stated=stated)
    if source.continuous is None and stated.kind != "probability" and _is_generator(entries):
        return Contents(
            entries, True, notes=["The diagonal is negative, so this was read as a generator."], stated=stated
        )
    if stated.kind == "rate":
        if source.continuous is None and _are_rates(entries, stated):
            note = f"The heading {stated.heading} says that the values are rates."
            return Contents(entries, True, notes=[note], stated=stated)
        stated = stated._replace(kind="unknown")
    if sums_to(entries, 100):
        note = "The rows sum to 100, so they were read as percentages."
        return Contents(_from_percent(entries), False, notes=[note], stated=stated)
    return Contents(entries, False, stated=stated)


def _transposed(entries: Entries, stated: Stated) -> tuple[Entries, Stated]:
    if stated.direction:
        raise InvalidChainError(
            f"Which way the steps go is already given by {stated.direction}. "
            "Leave out transpose=True (--transpose) or, if that direction is wrong, correct it in the file."
        )
    stated = stated._replace(direction="transpose=True (--transpose)", doubt_of_direction="")
    return entries._replace(matrix=entries.matrix.transposed), stated


def _are_rates(entries: Entries, stated: Stated) -> bool:
    """Tables of credit ratings call their probabilities rates. A diagonal that completes each row to 1 shows them."""
    field, matrix = entries.field, entries.matrix
    diagonal = matrix.weights[matrix.indices == matrix.sources]
    if (diagonal == field.zero).all() or len(field.negative(diagonal)):
        return True
    if sums_to(entries, 1) or sums_to(entries, 100):
        return False
    raise InvalidChainError(
        f"It is ambiguous: {stated.heading} says rate, but the diagonal is positive, as that of probabilities or "
        "counts is. For rates, leave the diagonal empty. Otherwise pass continuous=False (--discrete)."
    )


def sums_to(entries: Entries, total: int) -> bool:
    """Whether the typical row has this sum, up to a table's rounding."""
    with np.errstate(over="ignore", invalid="ignore"):
        sums = entries.matrix.row_sums(entries.matrix.weights)
        try:
            misses = np.abs(entries.field.floats(sums) - total)
        except (ParameterError, OverflowError):
            return False
    return bool(2 * np.count_nonzero(misses <= TABLE_ROUNDING * total) >= len(sums))


def _is_generator(entries: Entries) -> bool:
    """Whether the diagonal is not empty, and balances the rest of each row, or of each column."""
    field, matrix = entries.field, entries.matrix
    if field.name != "symbolic" and not len(field.negative(matrix.weights)):
        return False
    loops = matrix.indices == matrix.sources
    ones = field.zeros(matrix.n) + field.one
    diagonal, moves = matrix.where(loops).times(ones), matrix.where(~loops)
    if not (diagonal != field.zero).any():
        return False
    return any(_balances(entries, total, diagonal) for total in (moves.times(ones), moves.transposed_times(ones)))


def _balances(entries: Entries, total: Array, diagonal: Array) -> bool:
    field = entries.field
    if field.name == "symbolic":
        return not field.differ(total, -diagonal).any()
    return bool(np.all(abs(total + diagonal) * 10 <= abs(diagonal)))


def _from_percent(entries: Entries) -> Entries:
    weights = entries.matrix.weights
    if weights.dtype == object:
        return with_weights(entries, weights / 100)
    distinct, which = np.unique(weights, return_inverse=True)  # 33.3 / 100 is not the float 0.333
    return with_weights(entries, np.array([float(Decimal(repr(x)).scaleb(-2)) for x in distinct.tolist()])[which])
