"""The last resort for a linear solve: the same elimination in ball arithmetic, at rising precision.

A ball has no limit on its exponent, and carries a proved bound on its own error.
"""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from markovexact.arithmetic.elimination import Elimination
from markovexact.arithmetic.floating.promise import SMALLEST, TOLERANCE, UNIT, VARIANCE_FLOOR, Missed
from markovexact.arithmetic.protocol import Factor, Field, Kernel, Solved
from markovexact.arithmetic.rates import Rates, Sparse
from markovexact.arithmetic.roots import precision
from markovexact.arrays import Array, Floats, Indices, objects
from markovexact.limits import SMALLER_CHAIN, available_memory, require_memory
from markovexact.results import Route

_MOST_WORK = 3e7
_MOST_MOVES = 5_000_000
_PRECISIONS = 128, 512, 2048, 8192


class _BallField(Field):
    name = "ball"

    def number(self, value: Any) -> Any:
        import flint

        return flint.arb(float(value))

    def export(self, number: Any) -> float:
        return float(number)

    def floats(self, numbers: Array) -> Floats:
        return np.array([float(x) for x in np.ravel(numbers)]).reshape(np.shape(numbers))

    def signs(self, numbers: Array) -> Indices:
        return np.sign(self.floats(numbers))

    def kernel(self, moves: Sparse, holding: Array | None) -> Kernel:
        return _BallKernel(self, moves, holding)


class _BallFactor:
    """Balls would widen at every pivot, though the true error does not. So the factors are plain long floats, and
    their error, which is small entry by entry, widens the right-hand side instead.
    """

    def __init__(self, rates: Rates) -> None:
        import flint

        midpoints = np.vectorize(lambda ball: flint.arf((ball + _FIELD.zero).mid().man_exp()), "O")
        most_work = _MOST_WORK if rates.n < 100 else min(_MOST_WORK, available_memory() / (200 + flint.ctx.prec / 4))
        self._factor = Elimination(rates.converted(midpoints), most_work)
        self._widen = flint.arb(1, (64 * (rates.n + rates.nnz), -flint.ctx.prec))

    def solve(self, rhs: Array) -> Array:
        return self._factor.solve(rhs * self._widen)

    def solve_transposed(self, rhs: Array) -> Array:
        return self._factor.solve_transposed(rhs * self._widen)


class _BallKernel(Kernel):
    def factor(self, rates: Rates) -> tuple[Factor, Route]:
        return _BallFactor(rates), Route("", "")

    def _unneeded(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError("Balls serve linear solves only.")

    in_floats = gap = eigenvalues = _unneeded


_FIELD = _BallField()


def _as_balls(values: Floats) -> Array:
    if values.size > _MOST_MOVES:
        raise Missed("the chain is too large for ball arithmetic")
    require_memory(1500 * values.size, "Ball arithmetic", SMALLER_CHAIN)
    return objects(map(_FIELD.number, values.ravel().tolist())).reshape(values.shape)


def _ball_kernel(rates: Rates, holding: Floats | None) -> Kernel:
    weights = _as_balls(rates.weights)
    if holding is not None:  # a row with no diagonal to take up its rounding is rescaled
        sums = rates.row_sums(weights)
        sums[holding != 0] = _FIELD.one
        weights = weights / rates.per_entry(sums)
    return _FIELD.kernel(Sparse(rates.indptr, rates.indices, weights), None if holding is None else _as_balls(holding))


def _converged(compute: Callable[[], tuple[Array, Callable[[Floats], Any]]]) -> Solved:
    """`compute` gives balls, and a function from their floats to the sizes that their errors are measured by."""
    for bits in _PRECISIONS:
        with precision(bits):
            found, sizes = compute()
            values, radii = (
                _FIELD.floats(found),
                _FIELD.floats(np.vectorize(lambda x: x.rad(), "O")(found + _FIELD.zero)),
            )
        error = np.max(radii / np.maximum(sizes(values), SMALLEST))
        if np.isinf(values).any() and np.all([x.rel_accuracy_bits() > 10 for x in found[np.isinf(values)]]):
            raise Missed("the answer is beyond 1e308, where floats end")
        if error < TOLERANCE / 1e4:
            return Solved(
                values, Route(f"elimination in {bits}-bit ball arithmetic", "floats fell short", error + UNIT)
            )
    raise Missed(f"{_PRECISIONS[-1]} bits were not enough")


def stationary(rates: Rates) -> Solved:
    return _converged(lambda: (_ball_kernel(rates, None).stationary(np.arange(rates.n)).value, np.abs))


def log_stationary(rates: Rates) -> Floats:
    with precision(_PRECISIONS[0]):
        law = _ball_kernel(rates, None).stationary(np.arange(rates.n)).value
        return np.array([float(entry.log()) for entry in law])


def killed(rates: Rates, rhs: Floats, transposed: bool) -> Solved:
    def compute() -> tuple[Array, Any]:
        factor = _BallFactor(rates.converted(_as_balls))
        return (factor.solve_transposed if transposed else factor.solve)(_as_balls(rhs)), np.abs

    return _converged(compute)


def mean(kernel: Kernel, f: Floats, centred_square: bool) -> Solved:
    """π(f) or var(f), for an f so large at rare states that the underflow of π matters."""

    def compute() -> tuple[Array, Any]:
        balls, values = _ball_kernel(kernel.rates, kernel.holding), _as_balls(f)
        size = 0 if centred_square else float(balls.mean(np.abs(values)).value)
        return objects([(balls.variance if centred_square else balls.mean)(values).value]), lambda x: np.abs(x) + size

    value, route = _converged(compute)
    return Solved(value[0], route)


def poisson(kernel: Kernel, f: Floats) -> Solved:
    def compute() -> tuple[Array, Any]:
        return _ball_kernel(kernel.rates, kernel.holding).poisson(_as_balls(f)).value, lambda h: np.abs(h).max()

    return _converged(compute)


def covariance(kernel: Kernel, fs: Sequence[Floats]) -> Solved:
    def compute() -> tuple[Array, Any]:
        balls, functions = _ball_kernel(kernel.rates, kernel.holding), [_as_balls(f) for f in fs]
        floor = (
            np.array([float(balls.variance(f).value) for f in functions]) * VARIANCE_FLOOR * (not balls.is_continuous)
        )

        def sizes(matrix: Floats) -> Floats:
            scale = np.sqrt(np.maximum(np.diag(matrix), floor))
            return np.outer(scale, scale)

        return balls.asymptotic_covariance(functions).value, sizes

    return _converged(compute)
