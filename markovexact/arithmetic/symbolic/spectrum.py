"""Eigenvalues in closed form, from the factors of the characteristic polynomial."""

from collections import Counter
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy

from markovexact.arithmetic.exact.reconstruction import modular_matrix
from markovexact.arithmetic.lumping import PRIME
from markovexact.arithmetic.protocol import Solved
from markovexact.arithmetic.rates import Rates
from markovexact.arithmetic.symbolic.characteristic import (
    MOST_SOLVED_DEGREE,
    Z,
    determinant,
    factors_in_z,
    no_closed_form,
    roots_in_z,
)
from markovexact.arithmetic.symbolic.formula import Formula, in_one_ring
from markovexact.arithmetic.symbolic.region import sample_points
from markovexact.arithmetic.symbolic.translation import expression_of, formula_of
from markovexact.arrays import objects
from markovexact.errors import ParameterError
from markovexact.results import Route
from markovexact.text import in_brief

if TYPE_CHECKING:
    from markovexact.arithmetic.symbolic.kernel import SymbolicKernel

_ROUTE = Route("factors of the characteristic polynomial", "the chain is symbolic")
_MOST_SCREENED = 1500
_MOST_COMPARED = 40
_DIGITS = 60


class Spectrum:
    def __init__(self, kernel: "SymbolicKernel") -> None:
        self._kernel, self._unit = kernel, sympy.Integer(not kernel.is_continuous)

    @cached_property
    def _factors(self) -> Counter[Formula]:
        found: Counter[Formula] = Counter()
        for members in self._kernel.structure.classes:
            polynomial = determinant(self._kernel, members)
            found.update(dict(factors_in_z(polynomial.ring, polynomial.above)))
        return found

    def characteristic_polynomial(self, variable: Any) -> Solved:
        powers = []
        for factor, repeats in self._factors.items():
            k = factor.ring.variables.index(Z)
            leading = factor.above // factor.ring.context.gen(k) ** factor.above.degrees()[k]
            powers.append(expression_of(Formula.quotient(factor.ring, factor.above, leading)) ** repeats)
        return Solved(sympy.Mul(*powers).xreplace({Z: variable}), _ROUTE)

    def _screen(self) -> None:
        """A large factor shows at once modulo a prime, with numbers in the place of the symbols."""
        kernel = self._kernel
        members = max(kernel.structure.classes, key=len)
        if 20 < len(members) <= _MOST_SCREENED:
            matrix = kernel.matrix()
            block = Rates(matrix.indptr, matrix.indices, kernel.field.residues(matrix.weights), np.zeros(kernel.n, int))
            block = block.restrict(members)
            factors = modular_matrix(block, block.weights.tolist(), PRIME).charpoly().factor()[1]
            if (degree := max(factor.degree() for factor, _ in factors)) > MOST_SOLVED_DEGREE:
                raise no_closed_form(degree)

    @cached_property
    def _values(self) -> Counter[Any]:
        """The eigenvalues with their multiplicities."""
        self._screen()
        found: Counter[Any] = Counter()
        for factor, repeats in self._factors.items():
            found.update(roots_in_z(factor) * repeats)
        return found

    def _samples(self, absolute: bool) -> list[dict[Any, Any]]:
        """The eigenvalues at one point of each stretch of valid parameters within which no two of them cross.

        It is empty unless there is one symbol and every eigenvalue is real.
        """
        values, weights = self._values, self._kernel.weights
        ring, formulas = in_one_ring([*self._factors, *weights])
        factors, z = [x.above for x in formulas[: len(self._factors)]], ring.variables.index(Z)
        if len(ring.roots) != 2 or len(values) > _MOST_COMPARED:
            return []
        variable = ring.variables[1 - z]
        if not (variable.is_Symbol or (isinstance(variable, sympy.exp) and variable.exp.is_Symbol)):
            return []
        if absolute:
            mirror = [-x if k == z else x for k, x in enumerate(ring.context.gens())]
            factors += [x.compose(*mirror) for x in factors]
        cuts = [a.resultant(b, z) for a, b in combinations(factors, 2)] + [
            x.resultant(x.derivative(z), z) for x in factors
        ]
        positive = bool(variable.is_nonnegative) or not variable.is_Symbol
        samples = []
        for x in sample_points(formulas[len(self._factors) :], 1 - z, cuts, positive):
            point = sympy.Rational(int(x.p), int(x.q))
            place = {variable: point} if variable.is_Symbol else {variable.exp: sympy.log(point)}
            if not variable.is_Symbol and variable.exp.is_nonnegative and point < 1:
                continue
            samples.append({value: value.xreplace(place).evalf(_DIGITS) for value in values})
        return samples if all(x.is_real for sample in samples for x in sample.values()) else []

    def eigenvalues(self, count: int) -> Solved:
        others = list((self._values - Counter([self._unit])).elements())
        size = sympy.Id if self._kernel.is_continuous else abs
        orders = [sorted(others, key=lambda x: (-size(at[x]), -at[x])) for at in self._samples(size is abs)]
        known = {tuple(order[: count - 1]) for order in orders}
        if len(known) != 1 and count not in (1, len(others) + 1) and len(set(others)) > 1:
            raise ParameterError(
                f"Which {count} eigenvalues lead depends on the values of the symbols. "
                "Ask for all of them, or put in numbers first, with subs(…)."
            )
        return Solved(objects([self._unit, *(orders[0] if orders else others)][:count]), _ROUTE)

    def gap(self, absolute: bool, exact: bool) -> Solved:
        others = [value for value in self._values if value != self._unit]
        if samples := self._samples(absolute):
            reaches = [reach for sample in samples for reach in _farthest(others, sample, absolute)]
        else:
            reaches = [reach for value in others for reach in self._reaches(value, absolute)]
        gaps = [tidy(self._unit - reach) for reach in dict.fromkeys(reaches)]
        least = sympy.Min(*gaps, evaluate=len(gaps) <= _MOST_COMPARED // 4) if len(gaps) > 1 else gaps[0]
        if isinstance(least, sympy.Min) and not exact:
            raise ParameterError(
                f"Which eigenvalue sets the gap depends on the symbols' values: it is {in_brief(least)}. "
                "exact=True returns that formula; or put in numbers first, with subs(…)."
            )
        return Solved(least, _ROUTE)

    def _reaches(self, value: Any, absolute: bool) -> list[Any]:
        """Formulas whose maximum is an eigenvalue's real part, or its modulus."""
        if is_plain(value) or (
            self._kernel.structure.n_classes == 1 and self._kernel.is_balanced(np.arange(self._kernel.n))
        ):
            return [value, -value] if absolute else [value]
        return [(sympy.Abs if absolute else sympy.re)(value, evaluate=bool(value.is_number))]


def _farthest(values: list[Any], sample: dict[Any, Any], absolute: bool) -> list[Any]:
    """Those of the values, or of their moduli, that are largest at a sample point, or too close to that to tell."""
    reaches = {value: sample[value] for value in values} | {-value: -sample[value] for value in values if absolute}
    top = max(reaches.values())
    return [reach for reach, x in reaches.items() if top - x <= abs(top) / 10 ** (_DIGITS - 10)]


def is_plain(value: Any) -> bool:
    """Whether a value is real for want of any root, imaginary unit or function of one."""
    radicals = (power for power in value.atoms(sympy.Pow) if not power.exp.is_Integer and not power.base.is_positive)
    return not any(True for _ in radicals) and not value.has(sympy.I, sympy.CRootOf, sympy.re, sympy.Abs)


def tidy(value: Any) -> Any:
    """The value factored, if it is plain."""
    return expression_of(formula_of(value)) if is_plain(value) else value
