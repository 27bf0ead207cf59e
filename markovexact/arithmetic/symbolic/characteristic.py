"""The resolvent and the characteristic polynomial of a symbolic chain, and the roots of its factors."""

import math
from collections.abc import Iterator
from typing import Any

import flint
import numpy as np
import sympy

from markovexact.arithmetic.elimination import Elimination
from markovexact.arithmetic.exact import budget
from markovexact.arithmetic.exact.kernel import ExactKernel
from markovexact.arithmetic.exact.reconstruction import centred
from markovexact.arithmetic.exact.systems import common_multiple, is_thin
from markovexact.arithmetic.rates import Rates
from markovexact.arithmetic.rational.spectrum import characteristic, characteristic_seconds
from markovexact.arithmetic.symbolic.formula import Formula, in_one_ring
from markovexact.arithmetic.symbolic.ring import Ring
from markovexact.arithmetic.symbolic.solving import require_elimination
from markovexact.arithmetic.symbolic.translation import expression_of, formula_of
from markovexact.arrays import Indices, objects
from markovexact.errors import ParameterError

#: The variable of characteristic polynomials and resolvents.
Z = sympy.Dummy("z")
MOST_SOLVED_DEGREE = 4


def resolvent(kernel: ExactKernel, members: Indices) -> Elimination:
    """Factors of zI − P, or of zI − Q, on some states."""
    rates, job = kernel.rates.restrict(members), _job(members)
    rates = rates.leaking(rates.leak + _shift(kernel))
    if not is_thin(rates):
        require_elimination(job, rates)
    return Elimination(rates, watch=kernel.field.watch(job))


def _job(members: Indices) -> str:
    return f"The characteristic polynomial of {len(members):,} states"


def _shift(kernel: ExactKernel) -> Formula:
    """What zI − P, or zI − Q, adds to the diagonal of A."""
    return formula_of(Z if kernel.is_continuous else Z - 1)


def determinant(kernel: ExactKernel, members: Indices) -> Formula:
    """A multiple of det(zI − P), or of det(zI − Q), on a class."""
    rates = kernel.rates.restrict(members)
    ring, formulas = in_one_ring(np.concatenate([rates.weights, rates.leak]))
    if len(ring.roots) != 1 or is_thin(rates):
        return np.prod(resolvent(kernel, members).pivots)
    # Kronecker's trick: with a large power of 2 for the variable, the digits of an integer are a polynomial's terms.
    scale = common_multiple((x.below for x in formulas), ring.one)
    entries = objects(x.above * (scale / x.below) for x in formulas)
    norm = max(sum(map(abs, x.coeffs())) for x in entries) * int(np.diff(rates.indptr).max() + 1)
    width = int(rates.n * math.log2(int(1 + 2 * norm))) + 2
    bits = rates.n * width * (1 + max(int(x.total_degree()) for x in entries))
    budget.require_reach(_job(members), characteristic_seconds(rates.n, bits))
    numbers = objects(flint.fmpq(x(1 << width)) for x in entries)
    packed = characteristic(Rates(rates.indptr, rates.indices, numbers[: rates.nnz], numbers[rates.nnz :]))
    root, total = -_shift(kernel) * Formula(ring, scale, ring.one), Formula.constant(0)
    for coefficient in reversed(packed.coeffs()):
        terms = {(k,): digit for k, digit in enumerate(_digits(coefficient, width)) if digit}
        total = total * root + Formula(ring, ring.context.from_dict(terms), ring.one)
    return total


def _digits(number: Any, width: int) -> Iterator[Any]:
    while number:
        yield (digit := centred(number, flint.fmpz(1) << width))
        number = (number - digit) >> width


def factors_in_z(ring: Ring, polynomial: Any) -> Iterator[tuple[Formula, int]]:
    """The irreducible factors that hold z, with their multiplicities."""
    factors = ((Formula(ring, factor, ring.one), int(repeats)) for factor, repeats in polynomial.factor()[1])
    return ((factor, repeats) for factor, repeats in factors if Z in factor.symbols)


def roots_in_z(factor: Formula) -> list[Any]:
    """The roots of an irreducible factor, in closed form. Raises `ParameterError` if they have none."""
    ring, k = factor.ring, factor.ring.variables.index(Z)
    degree, constant = int(factor.above.degrees()[k]), factor.above.subs({k: 0})
    if degree == 1:
        return [expression_of(Formula.quotient(ring, -constant, factor.above.derivative(k)))]
    if sum(map(bool, factor.above.degrees())) == 1:
        return list(sympy.Poly(ring.expression(factor.above).xreplace({Z: sympy.Symbol("x")})).all_roots())
    if (
        degree <= MOST_SOLVED_DEGREE
    ):  # the formulas for general cubics and quartics fail at some values, so they are not used
        found = sympy.roots(ring.expression(factor.above), Z, cubics=False, quartics=False, multiple=True)
        if len(found) == degree:
            return list(found)
    raise no_closed_form(degree)


def no_closed_form(degree: int) -> ParameterError:
    return ParameterError(
        f"The eigenvalues have no simple closed form: the characteristic polynomial has a factor of degree {degree} or "
        "more. They depend on the values of the symbols, so put in numbers first, with subs(…) or as_float()."
    )
