"""The float kernel: each solve of the seam, as a list of routes that take turns until one meets the promise."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from markovexact.arithmetic.floating import balls, correlation, runs, spectrum
from markovexact.arithmetic.floating.dense import solve_at_once
from markovexact.arithmetic.floating.direct import Solver
from markovexact.arithmetic.floating.poisson import solve_covariance, solve_poisson, sum_of_squares
from markovexact.arithmetic.floating.promise import SMALLEST, UNIT, Bounded, finite, first_accurate
from markovexact.arithmetic.floating.residual import Residuals
from markovexact.arithmetic.floating.reversible import Reversible
from markovexact.arithmetic.floating.system import Attempt, Irreducible, System
from markovexact.arithmetic.full import SPARSE_COST, Full, tabled
from markovexact.arithmetic.protocol import Field, Kernel, Solved
from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import Array, Floats, Indices
from markovexact.errors import AccuracyError
from markovexact.limits import require_workspace
from markovexact.results import Route

_SMALL, _LARGE = 50_000, 400_000  # moves
_CONSTANT = Route("none", "f is constant")


class FloatKernel(Kernel):
    sparse_cost = 1.5e-9
    dense_cost = 6e-11

    def __init__(self, field: Field, moves: Sparse, holding: Array | None) -> None:
        super().__init__(field, moves, holding)
        self.rates = tabled(self.rates)
        self._parts: dict[int, Irreducible] = {}
        self._gaps: dict[bool, Solved] = {}
        self._transient_system: tuple[int, System] | None = None

    def in_floats(self) -> Kernel:
        return self

    @cached_property
    def size(self) -> int:
        return self.n + (self.n**2 // SPARSE_COST if isinstance(self.rates, Full) else self.rates.nnz)

    @cached_property
    def _step(self) -> Sparse | None:
        """On a small chain, a product is mostly the cost of its calls, so the diagonal is worth storing."""
        return self.matrix() if self.size < _SMALL else None

    def apply(self, f: Array) -> Array:
        return self._step.times(f) if self._step else super().apply(f)

    def push(self, measure: Array) -> Array:
        return self._step.transposed_times(measure) if self._step else super().push(measure)

    def compose(self, first: Array, second: Array) -> Floats:
        product = self.field.matmul(first, second)
        return product / product.sum(axis=1, keepdims=True)  # or each squaring would double the rounding

    # Classes.

    @cached_property
    def _whole(self) -> Irreducible:
        return Irreducible(self.rates)

    def _known_connected(self) -> bool:
        return not isinstance(self.rates, Full) and self.rates.nnz > _LARGE and self._whole.balance is not None

    def part(self, members: Indices) -> Irreducible:
        """A communicating class. A large one is kept, with its factors."""
        if len(members) == self.n:
            return self._whole
        part = self._parts.get(members[0]) or Irreducible(tabled(self.rates.restrict(members)))
        if 8 * len(members) > self.n:
            self._parts[members[0]] = part
        return part

    def is_balanced(self, members: Indices) -> bool:
        return self.part(members).balance is not None

    def stationary(self, members: Indices) -> Solved:
        return super().stationary(members) if len(members) == 1 else self.part(members).law

    # Linear solves.

    def killed(self, inside: Indices, rhs: Array, *, transposed: bool = False) -> Solved:
        rates = tabled(self.rates.restrict(inside))
        require_workspace(64 * rhs.size, self.n)
        if isinstance(rates, Full) and (solved := solve_at_once(rates.table, rates.leak, rhs, transposed)):
            return solved
        if rhs.min() < 0:  # the error is then relative to the solution for |rhs|
            both = np.stack([np.maximum(rhs, 0), np.maximum(-rhs, 0)], axis=-1)
            parts, route = self.killed(inside, both.reshape(len(rhs), -1), transposed=transposed)
            parts = parts.reshape(both.shape)
            return Solved(parts[..., 0] - parts[..., 1], route)

        def use(solver: Solver) -> tuple[Floats, float]:
            solution: Bounded = solver.solve(rhs, transposed=transposed)
            return solution.value, solution.entrywise() + 16 * UNIT  # the leaks and `rhs` are rounded sums

        def attempts() -> Iterator[Attempt]:
            yield from System(rates).attempts(use, few=rhs.size <= 2 * len(rhs))
            yield partial(balls.killed, rates, rhs, transposed)

        return first_accurate("this first-passage quantity", attempts())

    def refined(self, inside: Indices, rhs: Array, x: Array) -> tuple[Array, Floats]:
        residual, noise = Residuals(self.rates.restrict(inside))(rhs, x, transposed=True)
        step, route = self.killed(inside, residual, transposed=True)
        error = self.killed(inside, route.error * np.abs(residual) + noise, transposed=True).value
        return x + step, error + UNIT * np.abs(x)

    def pinned(self) -> tuple[int, System]:
        """A state of large π, and all the other states, killed there."""
        if self.structure.n_classes == 1:
            root = self._whole.heavy_root(self.law.value)
            return root, self._whole.pinned(root)
        if self._transient_system is None:
            root = int(self.law.value.argmax())
            self._transient_system = root, System(self.rates.without(root))
        return self._transient_system

    @cached_property
    def residuals(self) -> Residuals:
        return Residuals(self.rates)

    @cached_property
    def row_excess(self) -> Floats:
        """By how much each row with no diagonal exceeds 1. The chain is defined with such rows rescaled."""
        if self.holding is None:
            return np.zeros(self.n)
        return np.where(self.holding == 0, (self.rates.exits - 1) + self.residuals.exits_low, 0)

    # Expectations.

    @cached_property
    def _faint(self) -> Indices:
        """The recurrent states whose π is too small to be known well."""
        return ((self.law.value < SMALLEST) & self.structure.recurrent).nonzero()[0]

    def underflow(self, f: Floats) -> float:
        """The most that those states can add to the error of π(f)."""
        return float((np.abs(f[self._faint]) * (SMALLEST * self.law.route.error)).sum()) if len(self._faint) else 0

    def _expect(self, f: Floats) -> Solved:
        law, route = self.law
        terms = law * f
        value, size = terms.sum(), np.abs(terms).sum()
        error = route.error + 4 * UNIT + finite(self.underflow(f) / max(size, SMALLEST)) + finite(0 * size)
        return Solved(value, Route(route.method, route.reason, error))

    def _recurrent_part(self, f: Floats) -> Floats:
        """f, with its values at transient states, which may be huge, put out of the way."""
        return f if self.structure.n_classes == 1 else np.where(self.structure.recurrent, f, f[self.law.value.argmax()])

    def mean(self, f: Array) -> Solved:
        if _is_constant(f):
            return Solved(f[0], _CONSTANT)
        return first_accurate("the mean", [partial(self._expect, f), partial(balls.mean, self, f, False)])

    def centre(self, f: Array) -> Floats:
        law = self.law.value
        shifted = f - f[law.argmax()]  # exact for a huge constant in f
        shifted -= (law * shifted).sum()
        return shifted - (law * shifted).sum()

    def variance(self, f: Array) -> Solved:
        f = self._recurrent_part(f)
        routes: list[Attempt] = [lambda: self._expect(self.centre(f) ** 2), partial(balls.mean, self, f, True)]
        return first_accurate("the variance", routes)

    def ratio(self, above: Any, below: Any) -> Any:
        if below < SMALLEST:
            raise AccuracyError("var(f) is too small for floats. Scale f up, or use chain.as_rational().")
        return above / below

    # The Poisson equation.

    def reversible_route(self) -> Reversible | None:
        """Conjugate gradients, if the chain is reversible and they are expected to beat elimination."""
        whole = self._whole
        if self.structure.n_classes > 1 or self.n <= 300 or whole.balance is None:
            return None
        return Reversible(self, whole.balance) if not whole.eliminates or whole.shape[0] < 40 else None

    def poisson(self, f: Array) -> Solved:
        if _is_constant(f):
            return Solved(np.zeros(self.n), _CONSTANT)

        def attempts() -> Iterator[Attempt]:
            if fast := self.reversible_route():
                yield partial(fast.poisson, f)
            root, system = self.pinned()
            yield from system.attempts(lambda solver: solve_poisson(self, solver, root, f), few=True)
            yield partial(balls.poisson, self, f)

        return first_accurate("the Poisson solution", attempts())

    def asymptotic_covariance(self, fs: Sequence[Array]) -> Solved:
        if self.structure.n_classes > 1:
            (members,) = self.structure.closed_classes
            return self._closed_kernel.asymptotic_covariance([f[members] for f in fs])
        covariance, varying = np.zeros((len(fs), len(fs))), [k for k, f in enumerate(fs) if not _is_constant(f)]
        if not varying:
            return Solved(covariance, _CONSTANT)
        fs = [fs[k] for k in varying]

        def attempts() -> Iterator[Attempt]:
            if not len(self._faint) or all(
                self.underflow(f * f) <= UNIT * max(self._expect(f * f).value, SMALLEST) for f in map(self.centre, fs)
            ):
                if fast := self.reversible_route():
                    yield partial(fast.covariance, fs)
                root, system = self.pinned()
                yield from system.attempts(lambda solver: solve_covariance(self, solver, root, fs), few=len(fs) == 1)
            yield partial(balls.covariance, self, fs)

        covariance[np.array(varying)[:, None], varying], route = first_accurate("σ²", attempts())
        covariance.ravel()[:: len(covariance) + 1] = np.maximum(covariance.diagonal(), 0)
        return Solved(covariance, route)

    def sum_of_squares(self, solutions: Floats) -> Floats:
        return sum_of_squares(self, self.rates, solutions)

    @cached_property
    def _closed_kernel(self) -> "FloatKernel":
        """The closed class on its own. Transient states have no part in σ²."""
        (members,) = self.structure.closed_classes
        part = self.part(members)
        kernel = FloatKernel(self.field, part.rates, None if self.holding is None else self.holding[members])
        kernel.__dict__["_whole"] = part
        return kernel

    # Finite runs.

    def advance(self, vector: Array, length: Any, *, backward: bool = False) -> Array:
        return runs.advance(self, vector, length, backward)

    def run_moments(self, f: Array, length: Any, start: Array | None) -> Solved:
        return runs.moments(self, self._recurrent_part(f) if start is None else f, length, start)

    def maximal_correlation(self, length: Any) -> float:
        return correlation.maximal_correlation(self, length)

    # The spectrum.

    def gap(self, *, absolute: bool, exact: bool) -> Solved:
        refuse_exact(exact)
        if absolute not in self._gaps:
            self._gaps[absolute] = spectrum.absolute_gap(self) if absolute else spectrum.gap(self)
        return self._gaps[absolute]

    def eigenvalues(self, count: int, *, exact: bool) -> Solved:
        refuse_exact(exact)
        return spectrum.eigenvalues(self, count)


def _is_constant(f: Floats) -> bool:
    return not np.count_nonzero(f != f[0])


def refuse_exact(exact: bool) -> None:
    if exact:
        raise AccuracyError("A float chain has no exact spectrum. Use chain.as_rational() first.")
