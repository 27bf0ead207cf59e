"""Krylov methods on the symmetric form of a reversible chain: Lanczos and conjugate gradients."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import blas, eigh_tridiagonal

from markovexact import progress
from markovexact.arithmetic.floating.promise import TOLERANCE, UNIT, Missed
from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import Floats, Indices, noise, unsigned
from markovexact.compiled import in_parallel, loop, one_blas_thread, row_ranges
from markovexact.limits import require_workspace

#: Overwrites its third argument with A · first − second · third.
Step = Callable[[Floats, float, Floats], None]

_COMPILED_FROM = 300_000  # entries; below this SciPy's product is quick enough, and Numba need not load
_CODES = 256
_LONG = 20_000  # states; below this, a look at the Ritz values costs several steps
_MOST_GROWTH = 1e4  # of rounding along the null vector, whose square is what reaches the eigenvalues
#: A Ritz value is within its residual of an eigenvalue. The squared residual would stop sooner, but it cannot tell
#: one eigenvalue from two close ones.
RESIDUAL = TOLERANCE / 4


class SymmetricMatrix:
    """diag(exits) − moves, for symmetric moves, which may share one weight. `null` is its unit null vector, if any."""

    def __init__(self, exits: Floats, indptr: Indices, indices: Indices, weights: Floats, null: Floats | None) -> None:
        self.exits, self.null, self.n = exits, null, len(exits)
        self.norm = 2 * float(exits.max())
        self.rounding = 4 * UNIT * self.norm
        self.most_steps = int(min(max(6e10 / (len(indices) + 1), 1000), 20_000))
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
        for value, residual in lanczos(self.step, self.n, self.null, self.most_steps, top=False, lazy=True):
            if self.rounding > TOLERANCE / 2 * value:
                return Missed("the gap is too small for Lanczos iteration")
            if residual <= max(RESIDUAL * value, self.rounding):
                return value, (residual + self.rounding) / value
        return Missed("Lanczos iteration stalled on clustered eigenvalues")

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
        out = np.zeros(self.n)
        self.step(x, 0.0, out)
        return out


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


def deflate(x: Floats, null: Floats | None) -> Floats:
    """Remove the part of `x` along the unit vector `null`, in place."""
    return x if null is None else blas.daxpy(null, x, a=-blas.ddot(null, x))


def tridiagonals(
    step: Step, start: Floats, null: Floats | None, most_steps: int, every: int = 1, lazy: bool = False
) -> Iterator[tuple[list[float], list[float], bool]]:
    """Lanczos: now and then, the diagonal so far, the entries beside it and one more, and whether that is all.

    A `lazy` run, which must be on the matrix that `null` belongs to, rescales and deflates only when it has to.
    """
    require_workspace(40 * len(start), len(start))
    with one_blas_thread(len(start)), progress.task("Lanczos iteration") as advance:
        current, previous = deflate(start.copy(), null), np.zeros(len(start))
        current /= blas.dnrm2(current)
        alphas: list[float] = []
        betas, size, last_size, growth, last_growth = [0.0], 1.0, 1.0, 0.0, 0.0
        for k in range(1, most_steps + 1):
            step(current, betas[-1] * size / last_size, previous)
            alphas.append(blas.ddot(current, previous) / size**2)
            blas.daxpy(current, previous, a=-alphas[-1])
            if clean := lazy and 1e-20 < (length := _length(previous)) < 1e20:
                growth, last_growth = (abs(alphas[-1]) * (growth + 1) + betas[-1] * last_growth) * size / length, growth
                clean = growth < _MOST_GROWTH
            if not clean:
                length, growth, last_growth = _length(deflate(previous, null)), 0, 0  # last, or `null` grows back
                deflate(current, null if lazy else None)
            betas.append(length / size)
            if not np.isfinite(betas[-1]):
                raise Missed("Lanczos iteration left the range of floats")
            ended = betas[-1] <= 100 * UNIT * max(map(abs, alphas[-2:]))
            if ended or k % (every + k // 30) == 0:
                yield alphas, betas[1:], ended
            if ended:
                return
            current, previous = previous if clean else blas.dscal(1 / length, previous), current
            size, last_size = length if clean else 1.0, size
            advance()


def _length(x: Floats) -> float:
    square = blas.ddot(x, x)
    return square**0.5 if 1e-290 < square < 1e290 else blas.dnrm2(x)


def lanczos(
    step: Step, n: int, null: Floats | None, most_steps: int, top: bool, lazy: bool = False
) -> Iterator[tuple[float, float]]:
    """Ever better values for the lowest or the `top` eigenvalue apart from `null`'s, each with its residual.

    The start is plain noise. For the chain, that is noise over √π, so a slow state of tiny mass is not missed.
    """
    for diagonal, beside, _ in tridiagonals(step, noise(n), null, most_steps, 5 if lazy and n < _LONG else 1, lazy):
        which, unit = len(diagonal) - 1 if top else 0, max(map(abs, diagonal))
        scaled = np.divide(diagonal, unit), np.divide(beside[:-1], unit)
        values, vectors = eigh_tridiagonal(*scaled, select="i", select_range=(which, which), tol=1e-300)
        yield unit * float(values[0]), abs(beside[-1] * float(vectors[-1, 0]))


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
