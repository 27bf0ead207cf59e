"""The kernel in exact fractions."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import flint
import numpy as np

from markovexact.arithmetic import evolution
from markovexact.arithmetic.exact.field import distinct, each
from markovexact.arithmetic.exact.kernel import ExactKernel
from markovexact.arithmetic.protocol import Kernel, Solved
from markovexact.arithmetic.rates import Rates, Sparse
from markovexact.arithmetic.rational import gaps, solving
from markovexact.arithmetic.rational.integers import denominator_of
from markovexact.arithmetic.rational.spectrum import Spectrum
from markovexact.arrays import Array

_SETTLING_STEPS = 40


class RationalKernel(ExactKernel):
    sparse_cost = 5e-7
    dense_cost = 2e-7
    unlumped = solving.TINY

    def solve(self, rates: Rates, rhs: Array, transposed: bool) -> Solved:
        return solving.solve(self.field, rates, rhs, transposed)

    def heavy_state(self, rates: Rates, weights: Array | None = None) -> int:
        # Pinned at a light state, the system is ill-conditioned, and floats cannot help to solve it.
        if weights is not None:
            return int(
                np.argmax([x.numerator.bit_length() - x.denominator.bit_length() if x else -np.inf for x in weights])
            )
        if rates.n <= solving.SMALL:
            return 0
        shares = self.field.floats(rates.weights / rates.per_entry(rates.exits))
        jumps, visits = Sparse(rates.indptr, rates.indices, shares), np.ones(rates.n)
        for _ in range(_SETTLING_STEPS):
            visits = (visits + jumps.transposed_times(visits)) / 2
        return int(visits.argmax())

    # Products, in integers: a fraction is then reduced once for each state, and not twice for each move.

    @cached_property
    def _whole(self) -> tuple[Kernel, Any]:
        """A multiple of the kernel whose weights are integers, and the factor."""
        scale = flint.fmpq(denominator_of(distinct(self.rates.weights)[0]))
        moves = Sparse(self.rates.indptr, self.rates.indices, each(scale.__mul__, self.rates.weights))
        return _IntegerKernel(self.field, moves, None if self.holding is None else self.holding * scale), scale

    def _in_integers(self, product: Callable[[Kernel, Array], Array], vector: Array, steps: int = 1) -> Array:
        (whole, scale), below = self._whole, flint.fmpq(denominator_of(vector))
        return product(whole, vector * below) / (below if scale == 1 else below * scale**steps)

    def apply(self, f: Array) -> Array:
        return self._in_integers(Kernel.apply, f)

    def push(self, measure: Array) -> Array:
        return self._in_integers(Kernel.push, measure)

    def advance_in_reach(self, vector: Array, length: int, backward: bool) -> Array:
        return self._in_integers(lambda whole, x: evolution.advance(whole, x, length, backward), vector, length)

    # The spectrum.

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum(self)

    def gap(self, *, absolute: bool, exact: bool) -> Solved:
        if not exact:
            return gaps.float_gap(self, self.spectrum, absolute)
        from markovexact.arithmetic.rational import algebraic

        return algebraic.gap(self.spectrum, absolute)

    def eigenvalues(self, count: int, *, exact: bool) -> Solved:
        if not exact:
            return gaps.float_eigenvalues(self, self.spectrum, count)
        from markovexact.arithmetic.rational import algebraic

        return algebraic.eigenvalues(self.spectrum, count)

    def characteristic_polynomial(self, variable: Any) -> Solved:
        from markovexact.arithmetic.rational import algebraic

        return algebraic.characteristic_polynomial(self.spectrum, variable)


class _IntegerKernel(RationalKernel):
    apply, push = Kernel.apply, Kernel.push
