"""The symmetric form of a reversible chain, and conjugate gradients on it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import blas

from markovexact import progress
from markovexact.arithmetic.floating import lanczos
from markovexact.arithmetic.floating.lanczos import deflate
from markovexact.arithmetic.floating.promise import UNIT, Missed
from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import Floats, Indices, unsigned
from markovexact.compiled import in_parallel, loop, one_blas_thread, row_ranges
from markovexact.limits import require_workspace

_COMPILED_FROM = 300_000  # entries; below this SciPy's product is quick enough, and Numba need not load
_CODES = 256


class SymmetricMatrix:
    """diag(exits) − moves, for symmetric moves, which may share one weight. `null` is its unit null vector, if any."""

    def __init__(self, exits: Floats, indptr: Indices, indices: Indices, weights: Floats, null: Floats | None) -> None:
        self.exits, self.null, self.n = exits, null, len(exits)
        self.norm = 2 * float(exits.max())
        self.rounding = 4 * UNIT * self.norm
        self.most_steps = int(min(max(1e11 / (len(indices) + 1), 2000), 40_000))
        self._indptr, self._indices, self._ranges = indptr, indices, row_ranges(indptr)
        self._weights, self._codes = weights, None
        if len(weights) >= _COMPILED_FROM:
            # Most samplers have few distinct weights. One byte for each, not eight, more than halves the memory read.
            codes, table = np.empty(len(weights), np.uint8), np.zeros(_CODES)
            if _encode.compiled(weights, codes, table):
                self._weights, self._codes = table, codes

    @cached_property
    def moves(self) -> Sparse:
        weights = self._weights if self._codes is None else self._weights[self._codes]
        return Sparse(self._indptr, self._indices, np.broadcast_to(weights, len(self._indices)).copy())

    def lowest(self) -> tuple[float, float]:
        """The lowest eigenvalue apart from the null vector's, and its relative error, by Lanczos."""
        if isinstance(self._lowest, Missed):
            raise self._lowest
        return self._lowest

    @cached_property
    def _lowest(self) -> tuple[float, float] | Missed:
        try:
            return lanczos.lowest(self.step, self.n, self.null, self.most_steps, self.rounding)
        except Missed as reason:
            return reason.with_traceback(None)

    def dense(self) -> Floats:
        matrix = -self.moves.dense()
        np.fill_diagonal(matrix, self.exits)
        return matrix

    def step(self, x: Floats, beta: float, out: Floats) -> None:
        if len(self._indices) < _COMPILED_FROM:
            out[:] = self.exits * x - self.moves.times(x) - beta * out
            return
        graph = unsigned(self._indptr), unsigned(self._indices), self._weights, self._codes, self.exits
        in_parallel(lambda rows: _product.compiled(*rows, *graph, x, beta, out), self._ranges)

    def __matmul__(self, x: Floats) -> Floats:
        return lanczos.product_with(self.step, x)


@loop
def _encode(weights: Any, codes: Any, table: Any) -> bool:
    bits, known, count = weights.view(np.uint64), np.zeros(16 * _CODES, np.uint8), 1
    for entry in range(len(weights)):
        slot = (bits[entry] * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(52)
        while known[slot] and table[known[slot]] != weights[entry]:
            slot = (slot + np.uint64(1)) & np.uint64(len(known) - 1)
        if not known[slot]:
            if count == _CODES:
                return False
            known[slot], table[count] = count, weights[entry]
            count += 1
        codes[entry] = known[slot]
    return True


@loop
def _product(
    first: int, last: int, indptr: Any, indices: Any, weights: Any, codes: Any,
    exits: Any, x: Any, beta: float, out: Any,
) -> None:  # fmt: skip
    for i in range(np.uint64(first), np.uint64(last)):
        total, begin, end = 0.0, np.uint64(indptr[i]), np.uint64(indptr[i + np.uint64(1)])
        if len(weights) == 1:
            for entry in range(begin, end):
                total += x[indices[entry]]
            total *= weights[0]
        else:
            for entry in range(begin, end):
                total += weights[entry if codes is None else codes[entry]] * x[indices[entry]]
        out[i] = exits[i] * x[i] - total - beta * out[i]


def conjugate_gradients(
    matrix: SymmetricMatrix, rhs: Floats, most_steps: int
) -> Iterator[tuple[Floats, Floats, float]]:
    """Ever better solutions, each with its residual and that residual's squared length. The arrays are reused."""
    require_workspace(80 * matrix.n, matrix.n)
    with one_blas_thread(matrix.n), progress.task("Conjugate gradients") as advance:
        x, image, residual = np.zeros(matrix.n), np.zeros(matrix.n), deflate(rhs.copy(), matrix.null)
        direction, square = residual.copy(), blas.ddot(residual, residual)
        for k in range(most_steps):
            yield x, residual, square
            if not square > 0:
                return
            matrix.step(direction, 0.0, image)
            length = square / blas.ddot(direction, image)
            blas.daxpy(direction, x, a=length)
            deflate(blas.daxpy(image, residual, a=-length), None if k % 4 else matrix.null)
            before, square = square, blas.ddot(residual, residual)
            blas.daxpy(residual, blas.dscal(square / before, direction))
            advance()
