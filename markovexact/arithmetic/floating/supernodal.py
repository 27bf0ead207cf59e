"""Sparse subtraction-free elimination, block by block, in the order of a `Plan`.

A block of k states with a border of m stores three row-major panels in a row: k×k moves within it, m×k moves from
the border into it, and m×k moves from it to the border, transposed. Eliminating it turns the first into its inverse N,
multiplies the others by N, and adds the new moves among its border to the later blocks that own them.
"""

import copy
from itertools import pairwise
from typing import Any, Self

import numpy as np

from markovexact import progress
from markovexact.arithmetic.floating.ordering import Plan
from markovexact.arithmetic.rates import Rates
from markovexact.arrays import Floats, unsigned
from markovexact.compiled import inlined, loop, summing_loop
from markovexact.limits import SMALLER_CHAIN, require_memory

_FLOPS_AT_A_TIME = 5e9  # between looks at Ctrl-C
_STRIP = 64
_BLAS_FROM = 500  # multiplications; below this a call costs more than it saves


class SparseFactor:
    """Factors of the matrix A of some `Rates`."""

    method = "sparse subtraction-free elimination"

    def __init__(self, rates: Rates, plan: Plan) -> None:
        self.plan, self.depth = plan, plan.depth
        k, m = np.diff(plan.block_starts).astype(np.int64), np.diff(plan.border_starts)
        panels = np.concatenate([[0], np.cumsum(k * (k + 2 * m))])
        require_memory(8 * panels[-1], f"Sparse elimination of {rates.n:,} states", SMALLER_CHAIN)
        flops = np.cumsum(2.0 * k * (k + m) ** 2)
        self._layout = plan.block_starts, plan.border_starts, unsigned(plan.borders), panels
        self._values, self.pivots, leak = np.zeros(panels[-1]), np.empty(rates.n), rates.leak[plan.order]
        moves = rates.indptr, rates.indices, rates.weights
        _place.sized(10 * rates.nnz)(*moves, plan.position, plan.block_of, *self._layout, self._values)
        scratch, rows = np.empty(2 * m.max() * (_STRIP + k.max())), np.empty(m.max() + 1, np.int64)
        cuts = [0, *flops.searchsorted(np.arange(_FLOPS_AT_A_TIME, flops[-1], _FLOPS_AT_A_TIME)).tolist(), len(k)]
        eliminate = _eliminate.sized(flops[-1] + 50 * rates.n)
        for first, last in progress.track(pairwise(cuts), "Eliminating states", len(cuts) - 1):
            eliminate(first, last, plan.block_of, *self._layout, self._values, leak, self.pivots, scratch, rows)

    def solve(self, rhs: Floats, transposed: bool = False) -> Floats:
        if rhs.ndim == 2:
            return np.column_stack([self.solve(column, transposed) for column in rhs.T])
        x = rhs[self.plan.order]
        _substitute.sized(len(self._values) + 10 * len(x))(*self._layout, self._values, x, transposed)
        return x[self.plan.position]

    def solve_transposed(self, rhs: Floats) -> Floats:
        return self.solve(rhs, True)

    def symmetrised(self) -> Self:
        """For reversible rates, the factors of the symmetric matrix that is similar to A. It needs no π."""
        twin = copy.copy(self)
        twin._values = np.sqrt(self._values)
        _multiply_mirrors.sized(len(twin._values))(*self._layout, twin._values)
        return twin


@inlined
def _widest(starts: Any) -> int:
    """Read from the plan: a constant of another file would go stale in Numba's cache."""
    return int((starts[1:] - starts[:-1]).max())


@inlined
def _seek(borders: Any, low: int, high: int, state: int) -> int:
    """Where `state` stands in a sorted stretch of `borders`. Most often it is the first."""
    while borders[low] != state:
        middle = (low + high) >> 1
        if borders[middle] <= state:
            low = middle
        else:
            high = middle
    return low


@inlined
def _scatter(values: Any, to: int, columns: Any, low: int, high: int, source: Any, at: int, stride: int) -> None:
    for c in range(low, high):
        values[np.uint64(to + columns[np.uint64(c)])] += source[np.uint64(at + (c - low) * stride)]


@loop
def _place(
    indptr: Any, indices: Any, weights: Any, position: Any, block_of: Any,
    starts: Any, border_starts: Any, borders: Any, panels: Any, values: Any,
) -> None:  # fmt: skip
    for state in range(len(position)):
        for entry in range(indptr[state], indptr[state + 1]):
            i, j = position[state], position[indices[entry]]
            block = block_of[min(i, j)]
            a, k = starts[block], starts[block + 1] - starts[block]
            if max(i, j) < a + k:
                row, column = i - a, j - a
            else:
                edge, end = border_starts[block], border_starts[block + 1]
                row, column = k + _seek(borders, edge, end, max(i, j)) - edge, min(i, j) - a
                if i < j:
                    row += end - edge
            values[panels[block] + np.int64(row) * k + column] = weights[entry]


@inlined
def _product(left: Any, at: int, rows: int, right: Any, to: int, columns: int, k: int, out: Any, base: int) -> None:
    """out = left · rightᵀ, for row-major matrices of width k that start at these offsets."""
    if rows * columns * k >= _BLAS_FROM:
        np.dot(
            left[at : at + rows * k].reshape(rows, k),
            right[to : to + columns * k].reshape(columns, k).T,
            out[base : base + rows * columns].reshape(rows, columns),
        )
    else:
        for r in range(rows):
            for c in range(columns):
                total = 0.0
                for p in range(k):
                    total += left[np.uint64(at + r * k + p)] * right[np.uint64(to + c * k + p)]
                out[base + r * columns + c] = total


@inlined
def _invert(values: Any, at: int, k: int, away: Any, pivots: Any, a: int) -> None:
    """Gauss–Jordan in place. `away` is each state's weight out of the block."""
    for p in range(k):
        row = at + p * k
        pivot = away[p]
        for c in range(p + 1, k):
            pivot += values[row + c]
        pivots[a + p], values[row + p] = pivot, 1.0
        away[p] /= pivot
        for c in range(k):
            values[row + c] /= pivot
        for r in range(k):
            if r != p:
                share, values[at + r * k + p] = values[at + r * k + p], 0.0
                away[r] += share * away[p]
                for c in range(k):
                    values[np.uint64(at + r * k + c)] += share * values[np.uint64(row + c)]


@loop
def _eliminate(
    first: int, last: int, block_of: Any, starts: Any, border_starts: Any, borders: Any, panels: Any,
    values: Any, leak: Any, pivots: Any, scratch: Any, rows: Any,
) -> None:  # fmt: skip
    widest = _widest(starts)
    away, mirror, half = np.empty(widest), np.empty(widest * widest), len(scratch) // 2
    for block in range(first, last):
        a, edge = starts[block], border_starts[block]
        k, m = np.int64(starts[block + 1] - a), border_starts[block + 1] - edge
        inner = panels[block]
        inward, outward = inner + k * k, inner + k * (k + m)
        for p in range(k):
            away[p] = leak[a + p]
        for r in range(m):
            for p in range(k):
                away[p] += values[outward + r * k + p]
        _invert(values, inner, k, away, pivots, a)
        for p in range(k):
            for c in range(k):
                mirror[p * k + c] = values[inner + c * k + p]
        _product(values, inward, m, mirror, 0, k, k, scratch, 0)
        for r in range(m):
            for p in range(k):
                values[inward + r * k + p] = scratch[r * k + p]
                leak[borders[edge + r]] += scratch[r * k + p] * leak[a + p]

        # The new moves, a strip of the border at a time. Each run of the strip belongs to one later block.
        low = strip = strip_end = 0
        while low < m and m > 1:
            if low == strip_end:
                strip, strip_end = low, min(low + _STRIP, m)
                while strip_end < m and block_of[borders[edge + strip_end]] == block_of[borders[edge + strip_end - 1]]:
                    strip_end += 1
                span = strip_end - strip
                _product(values, inward + low * k, m - low, values, outward + low * k, span, k, scratch, 0)
                _product(
                    values, outward + strip_end * k, m - strip_end, values, inward + low * k, span, k, scratch, half
                )
            owner = block_of[borders[edge + low]]
            base, width = starts[owner], np.int64(starts[owner + 1] - starts[owner])
            high, span = low, strip_end - strip
            while high < m and borders[edge + high] < base + width:
                rows[high] = borders[edge + high] - base
                high += 1
            at, end = border_starts[owner], border_starts[owner + 1]
            across = (end - at) * width
            for r in range(low, m):
                if r >= high:
                    at = _seek(borders, at, end, borders[edge + r])
                    rows[r] = width + at - border_starts[owner]
                    at += 1
                to = panels[owner] + rows[r] * width
                _scatter(values, to, rows, low, high, scratch, (r - strip) * span + low - strip, 1)
                if r >= strip_end:
                    _scatter(
                        values, to + across, rows, low, high, scratch, half + (r - strip_end) * span + low - strip, 1
                    )
                elif r >= high:
                    _scatter(values, to + across, rows, low, high, scratch, (low - strip) * span + r - strip, span)
            low = high

        _product(values, outward, m, values, inner, k, k, scratch, 0)
        for p in range(m * k):
            values[outward + p] = scratch[p]


@summing_loop
def _substitute(starts: Any, border_starts: Any, borders: Any, panels: Any, values: Any, x: Any, flip: bool) -> None:
    own = np.empty(_widest(starts))
    for block in range(len(starts) - 1):
        a, edge = starts[block], border_starts[block]
        k, m = np.int64(starts[block + 1] - a), border_starts[block + 1] - edge
        panel = panels[block] + k * (k + m if flip else k)
        for p in range(k):
            own[p] = x[a + p]
        for r in range(m):
            total = 0.0
            for p in range(k):
                total += values[np.uint64(panel + r * k + p)] * own[p]
            x[borders[edge + r]] += total
        down, along = (1, k) if flip else (k, 1)
        for r in range(k):
            total = 0.0
            for p in range(k):
                total += values[np.uint64(panels[block] + r * down + p * along)] * own[p]
            x[a + r] = total
    for block in range(len(starts) - 2, -1, -1):
        a, edge = starts[block], border_starts[block]
        k, m = np.int64(starts[block + 1] - a), border_starts[block + 1] - edge
        panel = panels[block] + k * (k if flip else k + m)
        for r in range(m):
            later = x[borders[edge + r]]
            for p in range(k):
                x[np.uint64(a + p)] += values[np.uint64(panel + r * k + p)] * later


@loop
def _multiply_mirrors(starts: Any, border_starts: Any, borders: Any, panels: Any, values: Any) -> None:
    for block in range(len(starts) - 1):
        k, m = np.int64(starts[block + 1] - starts[block]), border_starts[block + 1] - border_starts[block]
        inner = panels[block]
        for r in range(k):
            for c in range(r + 1):
                here, there = inner + r * k + c, inner + c * k + r
                values[here] = values[there] = values[here] * values[there]
        for here in range(inner + k * k, inner + k * (k + m)):
            values[here] = values[here + k * m] = values[here] * values[here + k * m]
