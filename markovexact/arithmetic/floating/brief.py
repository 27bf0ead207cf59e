"""A brief try at iteration on a chain of middle size, with SciPy alone.

Where every state is a few moves from every other, it ends before elimination would, and before Numba could load.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from markovexact.arithmetic.floating.iterative import Iterative
from markovexact.arithmetic.floating.promise import UNDERFLOW, UNIT, Bounded, Missed
from markovexact.arithmetic.rates import Rates, Sparse
from markovexact.arrays import Floats, noise
from markovexact.compiled import one_blas_thread

_ALL_STEPS = 400  # for one right-hand side


class Brief(Iterative):
    method = "BiCGSTAB with a proved error bound"

    def __init__(self, rates: Rates) -> None:
        self.rates, self.most_steps, self._residuals = rates, _ALL_STEPS // 3, _LongResiduals(rates)

    @staticmethod
    def _together(*jobs: Callable[[], Any]) -> list[Any]:
        return [job() for job in jobs]  # they hold the GIL

    def solve(self, rhs: Floats, slack: Floats | None = None, *, transposed: bool = False) -> Bounded:
        self._steps_left = _ALL_STEPS
        with one_blas_thread(self.rates.n):
            return super().solve(rhs, slack, transposed=transposed)

    def _sweeps(self, scale: Floats, transposed: bool) -> Any:
        return _Scaled(self.rates.transposed if transposed else self.rates, self.rates.exits, scale, self._count)

    def _count(self, _: Floats) -> None:
        self._steps_left -= 1
        if self._steps_left < 0:
            raise Missed("a brief iteration did not settle")


class _Scaled:
    """What `Sweeps` is, without the sweeps."""

    def __init__(self, moves: Sparse, exits: Floats, scale: Floats, count: Callable[[Floats], None]) -> None:
        weights = moves.weights / moves.per_entry(exits) * (scale[moves.indices] / moves.per_entry(scale))
        self.n, self._count = moves.n, count
        self._matrix = Sparse(moves.indptr, moves.indices, -weights).with_diagonal(np.ones(moves.n), 0.0).scipy

    def apply(self, y: Floats) -> Floats:
        return self._matrix @ y

    def solve(
        self, rhs: Floats, reduction: float, most_steps: int, most_growth: float, advance: Callable[[], None], seed: int
    ) -> tuple[Floats, float]:
        from scipy.sparse.linalg import bicgstab

        if not (size := np.abs(rhs).max()):
            return np.zeros(self.n), 0.0
        # The first residual must meet every state, or the method breaks down.
        start, unit = np.roll(noise(self.n), seed), rhs / size
        y, _ = bicgstab(self._matrix, unit, start, rtol=0, atol=reduction, maxiter=most_steps, callback=self._count)
        return y * size, np.abs(unit - self.apply(y)).max() if np.abs(y).max() < most_growth else 1.0


class _LongResiduals:
    """What `Residuals` gives, from long doubles. Where those are plain doubles, the bounds are only wider."""

    def __init__(self, rates: Rates) -> None:
        self._moves = csr_array((rates.weights.astype(np.longdouble), rates.indices, rates.indptr), (rates.n, rates.n))
        self._exits = self._moves @ np.ones(rates.n) + rates.leak
        terms = 4 + np.diff(rates.indptr) + np.bincount(rates.indices, minlength=rates.n)
        self._rates, self._rounding = rates, terms * float(np.finfo(np.longdouble).eps)

    def __call__(self, b: Floats, x: Floats, x_low: Any = 0.0, transposed: bool = False) -> Bounded:
        rates, whole = self._rates, x.astype(np.longdouble) + x_low
        value = (b - self._exits * whole + (self._moves.T if transposed else self._moves) @ whole).astype(float)
        size = np.abs(b) + rates.exits * np.abs(x) + (rates.transposed if transposed else rates).times(np.abs(x))
        return Bounded(value, UNIT * np.abs(value) + self._rounding * size + UNDERFLOW)
