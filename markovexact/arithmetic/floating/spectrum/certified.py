"""The last resort for a spectrum: take the floats as fractions, and isolate the roots of the exact polynomial."""

from fractions import Fraction
from typing import Any

import numpy as np

from markovexact.arithmetic.floating.promise import SMALLEST, UNIT, Missed
from markovexact.arithmetic.floating.system import Irreducible
from markovexact.arithmetic.protocol import Solved
from markovexact.arithmetic.roots import least_score, roots_of
from markovexact.arrays import Floats
from markovexact.results import Route

_MOST_WORK = 1.5e11  # n⁴ times the bits of an entry: about half a minute
_ROUTE = Route("certified roots of the exact characteristic polynomial", "floats fell short", 16 * UNIT)


def gap(part: Irreducible, holding: Floats | None, absolute: bool) -> Solved:
    value = least_score(_polynomial(part, holding), absolute)
    if value < SMALLEST and not absolute:
        raise Missed(f"the gap is below {SMALLEST:g}, where floats end")
    return Solved(value, _ROUTE)


def spectrum(part: Irreducible, holding: Floats | None) -> Solved:
    return Solved(np.array([0.0] * part.closed + roots_of(_polynomial(part, holding))), _ROUTE)


def _polynomial(part: Irreducible, holding: Floats | None) -> Any:
    """The characteristic polynomial of A, without a closed class's root 0."""
    import flint

    n, too_large = part.n, Missed(f"{part.n:,} states are too many for an exact polynomial")
    if n**4 * 4 > _MOST_WORK:
        raise too_large
    table = np.column_stack([part.rates.dense(), part.rates.leak])
    if holding is not None:
        np.fill_diagonal(table, holding)
    rows = _intended(table, holding is not None)
    if n**4 * max(x.denominator.bit_length() for row in rows for x in row) > _MOST_WORK:
        raise too_large
    for i, row in enumerate(rows):
        row[i] -= sum(row)
    entries = [flint.fmpq(-x.numerator, x.denominator) for row in rows for x in row[:n]]
    polynomial = flint.fmpq_mat(n, n, entries).charpoly()
    return polynomial.right_shift(1) if part.closed else polynomial


def _intended(table: Floats, stochastic: bool) -> list[list[Fraction]]:
    """A defective eigenvalue moves by a root of any rounding, so read the floats as what they stand for.

    That is simple fractions if those fit every entry. Otherwise it is the floats themselves, and the largest entry of
    each row takes up the row's rounding.
    """
    simple = {x: Fraction(x).limit_denominator(10**6) for x in np.unique(table).tolist()}
    if all(float(fraction) == x for x, fraction in simple.items()):
        rows = [[simple[x] for x in row] for row in table.tolist()]
        if not stochastic or all(sum(row) == 1 for row in rows):
            return rows
    rows = [list(map(Fraction, row)) for row in table.tolist()]
    for row, largest in zip(rows, table.argmax(axis=1), strict=True):
        row[largest] += (1 - sum(row)) * stochastic
    return rows
