"""Solves by elimination, with a bound on each entry's error."""

from functools import cached_property
from typing import Protocol

import numpy as np

from markovexact.arithmetic.floating.dense import DenseFactor, SymmetricFactor
from markovexact.arithmetic.floating.forest import Forest, ForestFactor
from markovexact.arithmetic.floating.ordering import Plan
from markovexact.arithmetic.floating.promise import UNDERFLOW, UNIT, Bounded, Missed
from markovexact.arithmetic.floating.residual import Residuals
from markovexact.arithmetic.floating.supernodal import SparseFactor
from markovexact.arithmetic.full import Full
from markovexact.arithmetic.rates import Rates, by_row
from markovexact.arrays import Floats
from markovexact.limits import SMALLER_CHAIN, require_memory, require_workspace

_REFINE_FROM = 2e-11


class Solver(Protocol):
    """Solves with the matrix A of some `Rates`, and bounds its own error."""

    @property
    def method(self) -> str: ...

    def solve(self, rhs: Floats, slack: Floats | None = None, *, transposed: bool = False) -> Bounded:
        """The x with Ax = rhs, or xA = rhs. The bound holds for any right-hand side within `slack` of `rhs`.

        Without `slack`, `rhs` has no negative entry, and x is wanted entry by entry. Raises `Missed` if it fails.
        """


def jump_factor(
    rates: Rates, plan: Plan | Forest | None, shift: float = 0
) -> DenseFactor | SparseFactor | ForestFactor:
    """Factors of A − shift · I with each row divided by its exits, so that all rows have the same scale."""
    leak = (rates.leak - shift) / rates.exits
    if isinstance(plan, Forest):
        return ForestFactor(rates, leak, plan)
    if plan is not None:
        return SparseFactor(rates.rows_over(rates.exits).leaking(leak), plan)
    require_memory(12 * rates.n**2, f"Dense elimination of {rates.n:,} states", SMALLER_CHAIN)
    moves = rates.rows_over(rates.exits)
    return DenseFactor(moves.table if isinstance(moves, Full) else moves.dense(), leak)


class Direct:
    """A `Solver` that eliminates states: in the order of `plan`, or densely without one."""

    def __init__(self, rates: Rates, plan: Plan | Forest | None = None) -> None:
        require_workspace(120 * rates.n, rates.n)
        self.rates, self.factor = rates, jump_factor(rates, plan)
        self.method = self.factor.method
        self.accuracy = UNIT * (16 + 2 * self.factor.depth)
        #: The expected number of jumps before the chain is killed. Losses to underflow grow by this much.
        self.lifetime = self.factor.solve(np.ones(rates.n))
        if not np.isfinite(self.lifetime).all():
            raise Missed(f"{self.method} left the range of floats")

    def _apply(self, rhs: Floats, transposed: bool) -> Floats:
        if transposed:
            return (self.factor.solve_transposed(rhs).T / self.rates.exits).T
        return self.factor.solve((rhs.T / self.rates.exits).T)

    def solve(self, rhs: Floats, slack: Floats | None = None, *, transposed: bool = False) -> Bounded:
        x = self._apply(rhs, transposed)
        if slack is not None:
            error = self._apply(self._rounding(rhs, x) + slack, transposed)
        elif self.accuracy > _REFINE_FROM and rhs.ndim == 1:
            x, error = self._sharpened(rhs, x, transposed)
        else:
            error = self.accuracy * x
        if transposed:
            flow = np.abs(x).T @ self.rates.exits + self.rates.n
            return Bounded(x, error + np.multiply.outer(UNDERFLOW * self.lifetime.max() / self.rates.exits, flow))
        return Bounded(x, error + np.multiply.outer(UNDERFLOW * self.lifetime, 1 + np.abs(x).max(axis=0)))

    @cached_property
    def _residuals(self) -> Residuals:
        return Residuals(self.rates)

    def _rounding(self, rhs: Floats, x: Floats) -> Floats:
        """A change of `rhs` that covers the rounding: by the depth of the elimination, or locally if that is less."""
        by_depth = self.accuracy * np.abs(rhs)
        if not isinstance(self.factor, ForestFactor) or self.accuracy < _REFINE_FROM:
            return by_depth
        local = self.factor.backward_error * (np.abs(x) * self.rates.exits + np.abs(rhs))
        return local if local.sum() < by_depth.sum() else by_depth

    def _sharpened(self, rhs: Floats, x: Floats, transposed: bool) -> tuple[Floats, Floats]:
        """Along a path of a million states, roundings can all lean one way. One precise residual undoes that."""
        if isinstance(self.factor, ForestFactor):
            error = self._apply(self.factor.backward_error * (x * self.rates.exits + rhs), transposed)
            error = np.minimum(error, self.accuracy * x)
            if Bounded(x, error).entrywise() < 5 * _REFINE_FROM:
                return x, error
        residual, noise = self._residuals(rhs, x, transposed=transposed)
        error = self._apply(self.accuracy * np.abs(residual) + noise, transposed) + UNIT * x
        better = error < self.accuracy * x
        return np.where(better, x + self._apply(residual, transposed), x), np.where(better, error, self.accuracy * x)

    @cached_property
    def _symmetric(self) -> SymmetricFactor | SparseFactor | ForestFactor:
        return self.factor.symmetrised()

    def solve_symmetric(self, rhs: Floats) -> Floats:
        """For reversible rates, solve with the symmetric matrix that is similar to A."""
        scale = 1 / np.sqrt(self.rates.exits)
        return by_row(scale, self._symmetric.solve(by_row(scale, rhs)))
