"""Blocked subtraction-free elimination (Grassmann, Taksar and Heyman), as matrix products.

A pivot is the sum of what leaves its state, never 1 minus what stays. Diagonal blocks are inverted outright: their
inverses are non-negative too, so every entry of every product keeps its relative accuracy.
"""

from functools import cache

import numpy as np
from scipy.linalg import blas, lapack

from markovexact import progress
from markovexact.arithmetic.floating.promise import UNIT
from markovexact.arithmetic.protocol import Solved
from markovexact.arrays import Floats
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
    if len(leak) > 2 * _LEAF:
        return None
    with np.errstate(all="ignore"):
        inverse, depth = _inverse(weights, leak, np.empty(len(leak)))
        x = (inverse.T if transposed else inverse).dot(rhs)
    # Underflow on the way then moves x by less than 1e-230.
    tame = all(part.item(part.argmax()) < 1e20 for part in (weights, leak, inverse, abs(rhs)))
    if not tame or np.count_nonzero(abs(x) > 1e-200) < x.size:
        return None
    return Solved(x, Route(DenseFactor.method, "the chain is small", UNIT * (16 + 2 * depth)))


def _inverse(weights: Floats, leak: Floats, pivots: Floats) -> tuple[Floats, float]:
    """A⁻¹ for these weights, whose diagonal is ignored, and how many roundings its pivots hold in all."""
    n = len(leak)
    if _FEW < n <= _LEAF and (found := _by_lapack(weights, leak, pivots)):
        return found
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


def _by_lapack(weights: Floats, leak: Floats, pivots: Floats) -> tuple[Floats, float] | None:
    """Plain LU subtracts only in its pivots. If each is still the sum of what leaves its state, nothing was lost."""
    n = len(leak)
    tilt, untilt, onward, in_order = _tilt(n)
    rows = np.zeros((n + 1, n + 1))  # the leak is a move to one more state
    rows[:n, :n], rows[:n, n] = weights, leak
    diagonal = rows.ravel()[:: n + 2]
    diagonal[:] = 0
    diagonal[:] = -np.add.reduce(rows, axis=1)
    diagonal[n] = -1
    rows *= tilt
    factors, order, _ = lapack.dgetrf(rows.T, overwrite_a=True)
    slip = blas.dasum(np.add.reduce(factors.T * onward, axis=1) + untilt, n) / UNIT
    if not slip <= 16 + 6 * n or order.tobytes() != in_order:
        return None
    np.multiply(factors.diagonal()[:n], untilt[:n], out=pivots)
    return lapack.dgetri(factors, order, overwrite_lu=True)[0].T[:n, :n] * -tilt[:n, None], n + slip


@cache
def _tilt(n: int) -> tuple[Floats, Floats, Floats, bytes]:
    """Falling weights, with A's sign, which keep LAPACK from swapping rows when a state has just one move."""
    tilt = 1 - np.arange(n + 1) * 2.0**-30
    return -tilt, 1 / tilt, np.triu(np.ones((n + 1, 1)) / tilt, 1), np.arange(n + 1, dtype=np.int32).tobytes()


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
