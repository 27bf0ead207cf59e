"""Solves by iteration, for chains that would fill in, with a proof of each entry's error.

A⁻¹ has no negative entry. So if Az ≥ |b − Ax| for some z, then z bounds the error of x, however x was found. A rough
second solve finds such a z. Where the chain is metastable none can be found, and the solver says so.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from markovexact import progress
from markovexact.arithmetic.floating.direct import Solver
from markovexact.arithmetic.floating.promise import SMALLEST, UNIT, Bounded, Missed
from markovexact.arithmetic.floating.residual import Residuals, two_sum
from markovexact.arithmetic.floating.sweeps import Sweeps, relaxed_pivots
from markovexact.arithmetic.rates import Rates
from markovexact.arrays import Floats, Mask
from markovexact.compiled import together
from markovexact.limits import require_workspace
from markovexact.structure import Structure

_GOAL = 2e-11
_LONGEST_LIFE = 1e10  # jumps; beyond this, rounding hides the chain's slow mode from the iteration
_FLOOR = SMALLEST * 1e-12
_DEEPEST_REDUCTION = 1e-10


class Metastable(Missed):
    """The chain lingers too long somewhere for the iteration to be trusted."""


def by_column(solver: Solver, rhs: Floats, transposed: bool, run: Callable[..., list[Any]] = together) -> Bounded:
    """Solve for each column of `rhs`."""

    def solve(column: Floats) -> Bounded:
        advance()
        return solver.solve(column.copy(), transposed=transposed)

    with progress.task("Solving for each column", rhs.shape[1]) as advance:
        columns = [solve(rhs[:, 0]), *run(*(partial(solve, column) for column in rhs.T[1:]))]  # the first fills caches
    return Bounded(*map(np.column_stack, zip(*columns, strict=True)))


class Iterative:
    """A `Solver` that iterates, for at most `most_steps` at a time."""

    method = "BiCGSTAB with Gauss–Seidel sweeps and a proved error bound"
    _together = staticmethod(together)

    def __init__(self, rates: Rates, most_steps: int) -> None:
        self.rates, self.most_steps = rates, most_steps
        self._residuals: Callable[..., Bounded] = Residuals(rates)
        self._pivots = relaxed_pivots(rates)

    def solve(self, rhs: Floats, slack: Floats | None = None, *, transposed: bool = False) -> Bounded:
        if rhs.ndim == 2:
            return by_column(self, rhs, transposed, self._together)
        require_workspace(28 * self.rates.nnz + 350 * len(rhs), len(rhs))
        with progress.task("Iterating") as advance:
            return self._entrywise(rhs, transposed, advance) if slack is None else self._uniform(rhs, slack, advance)

    def _sweeps(self, scale: Floats, transposed: bool) -> Sweeps:
        return Sweeps(self.rates.transposed if transposed else self.rates, self.rates.exits, self._pivots, scale)

    def _iterate(
        self, sweeps: Sweeps, rhs: Floats, reduction: float, advance: Callable[[], None]
    ) -> tuple[Floats, float]:
        for seed in range(2):  # BiCGSTAB can break down by bad luck
            y, reached = sweeps.solve(rhs, reduction, self.most_steps, _LONGEST_LIFE, advance, seed)
            if reached <= max(reduction, 1e-3):
                return y, reached
        raise Metastable("the chain is metastable, or too slow for iteration")

    def _envelope(self, sweeps: Sweeps, advance: Callable[[], None]) -> Floats:
        """A z with Az ≥ 1, in the units of `sweeps`."""
        z, shortfall = np.zeros(sweeps.n), np.ones(sweeps.n)
        for _ in range(4):
            z += self._iterate(sweeps, shortfall, 0.4 / np.abs(shortfall).max(), advance)[0]
            shortfall = 1 - sweeps.apply(z)
            if shortfall.max() < 0.9 and z.max() < _LONGEST_LIFE:
                return z / (0.99 - shortfall.max())
        raise Metastable("the iteration's error could not be bounded")

    @cached_property
    def _plain(self) -> tuple[Sweeps, Floats]:
        sweeps = self._sweeps(np.ones(self.rates.n), False)
        return sweeps, self._envelope(sweeps, lambda: None)

    def _uniform(self, rhs: Floats, slack: Floats, advance: Callable[[], None]) -> Bounded:
        """A solve of any sign, with errors that are small beside the largest entry."""
        (sweeps, lifetime), exits = self._plain, self.rates.exits
        x, low, residual, reduction = np.zeros(len(rhs)), np.zeros(len(rhs)), rhs, _DEEPEST_REDUCTION
        for _ in range(3):
            x, low = _add(x, low, self._iterate(sweeps, residual / exits, reduction, advance)[0])
            residual, noise = self._residuals(rhs, x, low)
            unsolved = np.max((np.abs(residual) + noise) / exits)
            if unsolved * lifetime.max() <= _GOAL / 10 * np.abs(x).max():
                break
            reduction = max(_GOAL / 40 * np.abs(x).max() / (unsolved * lifetime.max()), _DEEPEST_REDUCTION)
        return Bounded(x, (unsolved + np.max(slack / exits)) * lifetime + UNIT * np.abs(x))

    def _entrywise(self, rhs: Floats, transposed: bool, advance: Callable[[], None]) -> Bounded:
        exits, low = self.rates.exits, np.zeros(self.rates.n)
        if not rhs.any():
            return Bounded(low, low)
        x = self._magnitudes(rhs, transposed, advance)
        scale = np.maximum(x, _FLOOR)
        sweeps, envelope = self._sweeps(scale, transposed), None
        for _ in range(5):
            residual, noise = self._residuals(rhs, x, low, transposed=transposed)
            size = np.max((np.abs(residual) + noise) / (exits * scale))
            if envelope is not None:
                solution = Bounded(np.maximum(x, 0), size * envelope * scale + UNIT * np.abs(x))
                if solution.entrywise() < _GOAL:
                    return solution
            reduction = max(_GOAL / 4 / size / (1e4 if envelope is None else envelope.max()), _DEEPEST_REDUCTION)
            polish = partial(self._iterate, sweeps, residual / (exits * scale), reduction, advance)
            if envelope is None:
                (step, _), envelope = self._together(polish, partial(self._envelope, sweeps, advance))
            else:
                step, _ = polish()
            x, low = _add(x, low, step * scale)
        raise Metastable("the iteration did not settle")

    def _support(self, rhs: Floats, transposed: bool) -> Mask:
        """Where the solution is above 0."""
        graph = Structure(self.rates.indptr, self.rates.indices, rhs > 0)
        return graph.reached_from(rhs > 0) if transposed else graph.reaching(rhs > 0)

    def _magnitudes(self, rhs: Floats, transposed: bool, advance: Callable[[], None]) -> Floats:
        """The solution, with a few right digits in every entry.

        Iteration is stable only in units that lie above the solution. So the units start flat, and each round lowers
        them by as many orders of magnitude as it has resolved.
        """
        exits, x = self.rates.exits, np.zeros(self.rates.n)
        scale = rhs.sum() / exits if transposed else np.full(len(x), np.max(rhs / exits))
        residual, support = rhs, None
        for _ in range(120):
            relative = residual / (exits * scale)
            size = np.abs(relative).max()
            step, reached = self._iterate(self._sweeps(scale, transposed), relative, _DEEPEST_REDUCTION, advance)
            x += step * scale
            blur = 30 * max(reached * max(size, np.abs(step).max()), 1e-14) * scale
            unresolved = (x < 30 * blur) & (blur > _FLOOR)
            if support is None and (x[unresolved] == 0).any():
                support = self._support(rhs, transposed)
            if not (unresolved if support is None else unresolved & support).any():
                return np.maximum(x, 0)
            scale = np.maximum(x, 0) + np.maximum(blur, _FLOOR)
            residual = self._residuals(rhs, x, transposed=transposed).value
        raise Metastable("the iteration did not settle")


def _add(high: Floats, low: Floats, step: Floats) -> tuple[Floats, Floats]:
    high, carry = two_sum(high, step)
    return two_sum(high, low + carry)
