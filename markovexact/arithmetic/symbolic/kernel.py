"""The kernel in formulas."""

from functools import cached_property
from typing import Any

import numpy as np

from markovexact.arithmetic.exact.field import distinct, each
from markovexact.arithmetic.exact.kernel import ExactKernel
from markovexact.arithmetic.protocol import Solved
from markovexact.arithmetic.rates import Rates, Sparse
from markovexact.arithmetic.rational.field import FIELD as FRACTIONS
from markovexact.arithmetic.rational.kernel import RationalKernel
from markovexact.arithmetic.symbolic import solving, spectrum, transient
from markovexact.arithmetic.symbolic.formula import Formula
from markovexact.arrays import Array
from markovexact.states import States
from markovexact.text import in_brief

_SHOWN_CONDITIONS = 6


class SymbolicKernel(ExactKernel):
    sparse_cost = 2e-5
    dense_cost = 2e-5

    def solve(self, rates: Rates, rhs: Array, transposed: bool) -> Solved:
        return solving.solve(self.field, rates, rhs, transposed)

    @cached_property
    def weights(self) -> list[Formula]:
        """The different weights of moves, and then those on the diagonal. All of them are taken to be positive."""
        sides = [self.rates.weights] if self.holding is None else [self.rates.weights, self.holding]
        in_order = (side[np.sort(np.unique(distinct(side)[1], return_index=True)[1])] for side in sides)
        return [x for x in dict.fromkeys(self.field.number(x) for side in in_order for x in side) if x]

    @cached_property
    def has_symbols(self) -> bool:
        return any(x.symbols for x in distinct(self.rates.weights)[0])

    def notes(self, states: States) -> list[str]:
        if not self.has_symbols:
            return []
        conditions: dict[str, None] = {}
        for weight in self.weights:
            if weight.possible_signs() != {1}:
                conditions[f"{in_brief(self.field.export(weight).as_content_primitive()[1])} > 0"] = None
            if len(conditions) > _SHOWN_CONDITIONS:
                break
        shown = [*list(conditions)[:_SHOWN_CONDITIONS], *["…"][: len(conditions) > _SHOWN_CONDITIONS]]
        where = f": {', '.join(shown)}" if shown else ", which the assumptions on the symbols ensure"
        return [f"Formulas hold where every transition stays positive{where}."]

    def closed_law(self, start: Array, time: Any) -> Array:
        return transient.closed_law(self, start, time)

    # The spectrum.

    @cached_property
    def _is_rational(self) -> bool:
        return all(x.is_rational for x in distinct(self.rates.weights)[0])

    @cached_property
    def _in_numbers(self) -> RationalKernel:
        # A perturbation moves a defective eigenvalue by as much as its n-th root.
        weights = each(lambda x: x.nearby_fraction(64 * (2 + min(self.n, 30))), self.rates.weights)
        moves = Sparse(self.rates.indptr, self.rates.indices, weights)
        return RationalKernel(
            FRACTIONS, moves, None if self.holding is None else FRACTIONS.one - moves.row_sums(weights)
        )

    def _is_numeric(self, exact: bool) -> bool:
        return self._is_rational or not (exact or self.has_symbols)

    def gap(self, *, absolute: bool, exact: bool) -> Solved:
        if self._is_numeric(exact):
            return self._in_numbers.gap(absolute=absolute, exact=exact)
        return self._spectrum.gap(absolute, exact)

    def eigenvalues(self, count: int, *, exact: bool) -> Solved:
        if self._is_numeric(exact):
            return self._in_numbers.eigenvalues(count, exact=exact)
        return self._spectrum.eigenvalues(count)

    def characteristic_polynomial(self, variable: Any) -> Solved:
        return (self._in_numbers if self._is_rational else self._spectrum).characteristic_polynomial(variable)

    @cached_property
    def _spectrum(self) -> spectrum.Spectrum:
        return spectrum.Spectrum(self)
