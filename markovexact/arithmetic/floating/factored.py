"""A product of kernels that would fill in, kept as its factors.

Unrolled, it is an ordinary sparse chain on pairs (next factor, state), in which one step of the product takes one step
for each factor. Solves and simulations run on that chain, with the usual error bounds. Its first layer is the answer.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from markovexact import progress
from markovexact.arithmetic.floating.kernel import FloatKernel, refuse_exact
from markovexact.arithmetic.floating.promise import SMALLEST, UNIT, finite, first_accurate, removable_constant
from markovexact.arithmetic.floating.spectrum import arnoldi, leading
from markovexact.arithmetic.floating.spectrum.judging import best_of, scores
from markovexact.arithmetic.products import multiplied
from markovexact.arithmetic.protocol import Field, Kernel, Solved
from markovexact.arithmetic.rates import Rates, Sparse
from markovexact.arrays import Array, Floats, Indices, offsets
from markovexact.errors import TooLargeError
from markovexact.limits import fits
from markovexact.results import Route
from markovexact.structure import ErgodicStructure, Structure

_ALWAYS_MULTIPLIED = 4_000_000  # entries
_FILL = 10  # how many times larger than its factors a product must be to stay unmultiplied
_MOST_UNROLLED = 100_000_000
_MISMATCH = 1e-12  # of opposite flows, as for a chain with stored entries
_PROBES, _FIRST_BLOCKS = 16, 8  # states whose flows are compared at once, and how many such blocks are always tried
_MOST_SECONDS = 600
_REASON = "the product of the factors would fill in"


def factored(field: Field, factors: Sequence[Kernel]) -> Kernel | None:
    """A kernel that keeps the factors apart, if that pays and their product is irreducible and aperiodic."""
    n, size = factors[0].n, sum(factor.size for factor in factors)
    if n * n <= _ALWAYS_MULTIPLIED or size > _MOST_UNROLLED or not fits(200 * size):
        return None
    kernel = FactoredKernel(field, [inner for factor in factors for inner in getattr(factor, "factors", [factor])])
    probes = np.zeros((n, 8))
    probes[np.random.default_rng(0).integers(n, size=8), np.arange(8)] = 1
    if np.count_nonzero(kernel.push(probes)) / 8 * n <= max(_ALWAYS_MULTIPLIED, _FILL * size):
        return None
    return kernel if kernel.is_ergodic else None


def _worst_mismatches(factor: Kernel, law: Floats) -> Floats:
    """For each state, the largest relative difference between a flow out of it under `law` and the flow back."""
    moves = factor.rates
    out = moves.per_entry(law) * moves.weights
    back = law[moves.indices] * moves.at(moves.indices.copy(), moves.sources.copy(), 0.0)
    worst = np.zeros(moves.n)
    np.maximum.at(worst, moves.sources, np.abs(out - back) / np.maximum(np.maximum(out, back), SMALLEST))
    return worst


class FactoredKernel(FloatKernel):
    """One step of each of `factors`, in turn. Whatever needs the entries multiplies them out after all."""

    is_continuous = False

    def __init__(self, field: Field, factors: Sequence[Kernel]) -> None:
        self.field, self.n, self.factors = field, factors[0].n, tuple(factors)
        self._gaps = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.field, self.factors)

    @cached_property
    def size(self) -> int:
        return sum(factor.size for factor in self.factors)

    @cached_property
    def _multiplied(self) -> Kernel:
        if not fits(40 * self.n**2):
            raise TooLargeError(
                f"This needs every entry of a product of {len(self.factors)} kernels on {self.n:,} states, which would "
                "not fit in memory. π, means, the Poisson solution, σ², gaps, hitting times and simulation do not."
            )
        return multiplied(self.field, self.factors)

    @property
    def rates(self) -> Rates:  # type: ignore[override]
        return self._multiplied.rates

    @property
    def holding(self) -> Array | None:  # type: ignore[override]
        return self._multiplied.holding

    def apply(self, f: Array) -> Array:
        return reduce(lambda g, factor: factor.apply(g), reversed(self.factors), f)

    def push(self, measure: Array) -> Array:
        return reduce(lambda law, factor: factor.push(law), self.factors, measure)

    def change(self, f: Array) -> Array:
        total = np.zeros(f.shape)
        for factor in reversed(self.factors):
            total = factor.change(f) + factor.apply(total)
        return total

    @cached_property
    def _layers(self) -> FloatKernel:
        count, n = len(self.factors), self.n
        matrices = {factor: factor.matrix() for factor in set(self.factors)}
        steps = [matrices[factor] for factor in self.factors]
        indptr = offsets(np.concatenate([np.diff(step.indptr) for step in steps]))
        indices = np.concatenate([step.indices + (k + 1) % count * n for k, step in enumerate(steps)])
        moves = Sparse(indptr, indices.astype(np.int32), np.concatenate([step.weights for step in steps]))
        return FloatKernel(self.field, moves, np.zeros(count * n))

    def unrolled(self) -> tuple[Kernel, int]:
        return self._layers, len(self.factors)

    @property
    def is_ergodic(self) -> bool:
        structure = self._layers.structure
        return bool(structure.recurrent[: self.n].all()) and structure.periods == [len(self.factors)]

    @cached_property
    def structure(self) -> Structure:
        return ErgodicStructure(self.n, lambda: self._multiplied.structure)

    def _first_layer(self, solved: Solved, read: Callable[[Any], Any]) -> Solved:
        return Solved(read(solved.value), replace(solved.route, method=f"{solved.route.method}, factor by factor"))

    def _padded(self, f: Floats) -> Floats:
        return np.concatenate([f, np.zeros((self._layers.n - self.n, *f.shape[1:]))])

    def stationary(self, members: Indices) -> Solved:
        return self._first_layer(self._layers.law, lambda law: law[: self.n] / law[: self.n].sum())

    def is_balanced(self, members: Indices) -> bool:
        return self._is_balanced

    @cached_property
    def _is_balanced(self) -> bool:
        """Each flow is held against its own reverse: a sum of flows would hide a circulation of rare moves."""
        is_palindrome = self.factors == self.factors[::-1]
        distinct, everything = list(dict.fromkeys(self.factors)), np.arange(self.n)
        if len(distinct) == 1 and distinct[0].is_balanced(everything):
            return True
        law, allowed = self.law.value, _MISMATCH + 4 * self.law.route.error
        if law.min() < SMALLEST:
            return self._multiplied.is_balanced(everything)
        mismatches = np.max([_worst_mismatches(factor, law) for factor in distinct], axis=0)
        if is_palindrome and mismatches.max() <= allowed:
            return True
        # The product's flows most likely differ where a factor's do, so those states come first.
        blocks = np.array_split(np.argsort(-mismatches, kind="stable"), max(1, self.n // _PROBES))
        seconds = 2 * self.n * self.size * self.sparse_cost
        for number, block in enumerate(progress.track(blocks, "Comparing flows", len(blocks))):
            if number == _FIRST_BLOCKS and seconds > _MOST_SECONDS:
                raise TooLargeError(
                    f"This product on {self.n:,} states shows no breach of detailed balance at the likeliest places, "
                    f"and checking all would take about {seconds / 60:.0f} minutes. Ask about its factors instead."
                )
            units = (everything[:, None] == block).astype(float)
            out, back = self.push(units) * law[block], self.apply(units) * law[:, None]
            if not np.allclose(out, back, rtol=allowed, atol=SMALLEST):
                return False
        return True

    def reversible_route(self) -> None:
        return None

    def killed(self, inside: Indices, rhs: Array, *, transposed: bool = False) -> Solved:
        members = np.concatenate([inside, np.arange(self.n, self._layers.n)])
        solved = self._layers.killed(members, self._padded(rhs), transposed=transposed)
        return self._first_layer(solved, lambda x: x[: len(inside)])

    def poisson(self, f: Array) -> Solved:
        # A slow mode would magnify the rounding of f − π(f), so only a constant that comes off exactly is taken off.
        layers, route = self._layers.poisson(self._padded(f - removable_constant(f)))
        solution = self.centre(layers[: self.n])
        growth = 2 * np.abs(layers).max() / np.abs(solution).max() if solution.any() else 1
        solved = self._first_layer(Solved(solution, replace(route, error=growth * route.error)), lambda h: h)
        return first_accurate("the Poisson solution", [lambda: solved, lambda: self._multiplied.poisson(f)])

    def asymptotic_covariance(self, fs: Sequence[Array]) -> Solved:
        solved = self._layers.asymptotic_covariance([self._padded(self.centre(f)) for f in fs])
        return self._first_layer(solved, lambda covariance: covariance * len(self.factors))

    def _leading(self, count: int, by_modulus: bool) -> tuple[Array, Callable[[int], float]]:
        root = np.sqrt(np.maximum(self.law.value, SMALLEST))
        products = (lambda x: root * self.apply(x / root)), (lambda x: self.push(x * root) / root)
        rates, error_of = arnoldi.leading_rates(*products, root, 1, count, by_modulus, self.size)
        return rates, lambda k: error_of(k) * len(self.factors) ** 0.5

    def gap(self, *, absolute: bool, exact: bool) -> Solved:
        def iterated() -> Solved:
            value, error = best_of(*self._leading(1, absolute), absolute)
            return Solved(value, Route(f"{arnoldi.METHOD}, factor by factor", _REASON, error))

        refuse_exact(exact)
        if absolute not in self._gaps:
            routes = [iterated, lambda: self._multiplied.gap(absolute=absolute, exact=False)]
            self._gaps[absolute] = first_accurate("the gap", routes)
        return self._gaps[absolute]

    def eigenvalues(self, count: int, *, exact: bool) -> Solved:
        def iterated() -> Solved:
            rates, error_of = self._leading(max(count - 1, 1), True)
            error = max([UNIT, *map(error_of, np.argsort(scores(rates, True))[: count - 1])])
            route = Route(f"{arnoldi.METHOD}, factor by factor", _REASON, finite(error))
            return Solved(leading(np.append(1 - rates, 1), count, False), route)

        refuse_exact(exact)
        routes = [iterated] * (20 * count < self.n) + [lambda: self._multiplied.eigenvalues(count, exact=False)]
        return first_accurate("the eigenvalues", routes)
