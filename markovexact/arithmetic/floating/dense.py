"""Blocked subtraction-free elimination (Grassmann, Taksar and Heyman), as matrix products.

A pivot is the sum of what leaves its state, never 1 minus what stays. Diagonal blocks are inverted outright: their
inverses are non-negative too, so every entry of every product keeps its relative accuracy.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from markovexact import progress
from markovexact.arithmetic.floating.promise import UNIT
from markovexact.arithmetic.protocol import Solved
from markovexact.arrays import Floats, Indices
from markovexact.results import Route

_WIDEST_BLOCK = 256  # wide enough for products to run at full speed
_LEAF = 64  # LAPACK factors this many states on one thread, so its threads and NumPy's never compete
_BY_STATE = 16  # where LAPACK fails, smaller blocks are eliminated state by state
_FEW = 4  # these are quicker state by state


class DenseFactor:
    """Block factors of the matrix A with the weights in `table`, which it overwrites, and these leaks."""

    method = "dense subtraction-free elimination"

    def __init__(self, table: Floats, leak: Floats) -> None:
        n = len(leak)
        self.pivots, self.depth, width = np.empty(n), 0.0, min(_LEAF * (1 + n // 800), _WIDEST_BLOCK)
        self._blocks = [(a, min(a + width, n)) for a in range(0, n, width)]
        # In the end the diagonal blocks hold inverses N, the upper ones N·W, and the lower ones W.
        for a, b in progress.track(self._blocks, "Eliminating states", len(self._blocks)):
            if a:
                table[a:, a:b] += table[a:, :a] @ table[:a, a:b]
                table[a:b, b:] += table[a:b, :a] @ table[:a, b:]
                leak[a:b] += table[a:b, :a] @ leak[:a]
            inverse, depth = _inverse(table[a:b, a:b], leak[a:b] + table[a:b, b:].sum(axis=1), self.pivots[a:b])
            self.depth += depth
            table[a:b, a:b], table[a:b, b:], leak[a:b] = inverse, inverse @ table[a:b, b:], inverse @ leak[a:b]
        self._table = table

    def solve(self, rhs: Floats) -> Floats:
        table, x = self._table, np.empty(rhs.shape)
        for a, b in self._blocks:
            x[a:b] = table[a:b, a:b] @ (rhs[a:b] + table[a:b, :a] @ x[:a])
        for a, b in self._blocks[-2::-1]:
            x[a:b] += table[a:b, b:] @ x[b:]
        return x

    def solve_transposed(self, rhs: Floats) -> Floats:
        table, x = self._table.T, rhs.copy()
        for a, b in self._blocks[1:]:
            x[a:b] += table[a:b, :a] @ x[:a]
        for a, b in self._blocks[::-1]:
            x[a:b] = table[a:b, a:b] @ (x[a:b] + table[a:b, b:] @ x[b:])
        return x

    def symmetrised(self) -> "SymmetricFactor":
        """For reversible rates, the factors of the symmetric matrix that is similar to A. It needs no π."""
        table = self._table.copy()
        for a, b in self._blocks:
            table[a:b, b:] = np.sqrt(table[a:b, b:]) * np.sqrt(table[b:, a:b] @ table[a:b, a:b]).T
            table[a:b, a:b] = np.sqrt(table[a:b, a:b]) * np.sqrt(table[a:b, a:b].T)
            table[b:, a:b] = table[a:b, b:].T
        return SymmetricFactor(table, self._blocks)


class SymmetricFactor:
    def __init__(self, table: Floats, blocks: list[tuple[int, int]]) -> None:
        self._table, self._blocks = table, blocks

    def solve(self, rhs: Floats) -> Floats:
        table, x = self._table, rhs.copy()
        for a, b in self._blocks:
            x[a:b] += table[a:b, :a] @ x[:a]
        for a, b in self._blocks[::-1]:
            x[a:b] = table[a:b, a:] @ x[a:]
        return x


def solve_at_once(weights: Floats, leak: Floats, rhs: Floats, transposed: bool) -> Solved | None:
    """The x with Ax = rhs, or xA = rhs, if the table is small and no number comes near the ends of the floats."""
    n = len(leak)
    if n > 2 * _LEAF:
        return None
    with np.errstate(all="ignore"):
        visits, depth = _inverse(weights, leak, np.empty(n))
        x = (visits.T if transposed else visits).dot(rhs)
    sizes = abs(x)
    for part in weights, leak, visits, abs(rhs):
        if not part.item(part.argmax()) < 1e20:
            return None
    if not sizes.item(sizes.argmin()) > 1e-200:  # so underflow moved x by under 1e-230
        return None
    return Solved(x, Route(DenseFactor.method, "the chain is small", UNIT * (16 + 2 * depth)))


def _inverse(weights: Floats, leak: Floats, pivots: Floats) -> tuple[Floats, float]:
    """A⁻¹ for these weights, whose diagonal is ignored, and how many roundings its pivots hold in all."""
    n = len(leak)
    if _FEW < n <= _LEAF and (factored := _factored(weights, leak)):
        return factored.inverse(pivots), factored.depth
    if n <= _BY_STATE:
        return _by_state(weights, leak, pivots), n
    h = n // 2
    inverse = np.empty((n, n))
    first, early = _inverse(weights[:h, :h], leak[:h] + weights[:h, h:].sum(axis=1), pivots[:h])
    onward, visits = first @ weights[:h, h:], weights[h:, :h] @ first
    second, late = _inverse(weights[h:, h:] + weights[h:, :h] @ onward, leak[h:] + visits @ leak[:h], pivots[h:])
    inverse[h:, h:], inverse[:h, h:], inverse[h:, :h] = second, onward @ second, second @ visits
    inverse[:h, :h] = first + onward @ inverse[h:, :h]
    return inverse, early + late


class _Factored(NamedTuple):
    """LAPACK's factors of the transpose of A, with one more state for the leak and each column times its `tilt`."""

    factors: Floats
    order: Indices
    tilt: Floats
    depth: float

    def inverse(self, pivots: Floats) -> Floats:
        """A⁻¹. It fills in `pivots`, and uses the factors up."""
        np.divide(self.factors.diagonal()[:-1], self.tilt, out=pivots)
        return lapack.dgetri(self.factors, self.order, overwrite_lu=True)[0].T[:-1, :-1] * self.tilt[:, None]


def _factored(weights: Floats, leak: Floats) -> _Factored | None:
    """Plain LU subtracts only in its pivots. If each is still the sum of what leaves its state, nothing was lost."""
    n = len(leak)
    tilt, onward, in_order = _tilt(n)
    rows = np.zeros((n + 1, n + 1))
    rows[:n, :n], rows[:n, n] = weights, leak
    diagonal = rows.ravel()[:: n + 2]
    diagonal[:n], diagonal[n] = 0, 1
    np.negative(np.add.reduce(rows, axis=1), out=diagonal)
    rows *= -tilt
    factors, order, _ = lapack.dgetrf(rows.T, overwrite_a=True)
    slip = blas.dasum(np.add.reduce(factors.T * onward, axis=1) + 1, n) / UNIT
    return _Factored(factors, order, tilt[:n], n + slip) if slip <= 16 + 6 * n and order.tobytes() == in_order else None


@lru_cache(32)
def _tilt(n: int) -> tuple[Floats, Floats, bytes]:
    """Falling weights, which keep LAPACK from swapping rows when a state has just one move.

    Then come the ratios that turn its multipliers back into shares of each pivot, and the order without swaps.
    """
    tilt = 1 - np.arange(n + 1) * 2.0**-30
    return tilt, np.triu(tilt[:, None] / tilt, 1), np.arange(n + 1, dtype=np.int32).tobytes()


def _by_state(weights: Floats, leak: Floats, pivots: Floats) -> Floats:
    n = len(leak)
    work = np.eye(2 * n + 1, n, -n - 1)  # transposed, so that the part still in use is contiguous
    work[:n], work[n] = weights.T, leak
    for k in range(n):
        rest = work[k + 1 : n + k + 2]
        pivots[k] = pivot = rest[: n - k, k].sum()
        row = rest[:, k] / pivot
        rest += row[:, None] * work[k]
        rest[:, k] = row
    return work[n + 1 :].T
