"""The choice of a method for a linear system in fractions."""

from contextlib import suppress
from itertools import chain

import flint

from markovexact.arithmetic.exact import budget
from markovexact.arithmetic.exact.field import ExactField, each
from markovexact.arithmetic.exact.systems import Cleared, Scaled, eliminated, solve_job, thin_work
from markovexact.arithmetic.floating.promise import Missed
from markovexact.arithmetic.protocol import Solved
from markovexact.arithmetic.rates import Rates
from markovexact.arithmetic.rational.integers import denominator_of, parts
from markovexact.arithmetic.rational.lifting import NARROW_BITS, FloatDigits, PrimeDigits, solution_bits, width
from markovexact.arrays import Array, objects
from markovexact.compiled import one_blas_thread
from markovexact.errors import TooLargeError
from markovexact.results import Route

#: Up to this many states, setting up the floats costs more than FLINT's whole solve.
SMALL = 60
#: Up to this many, with short fractions, so does any other preparation.
TINY, _SHORT_BITS = 20, 200
_BY_FLINT = Route("FLINT's dense solver", "the system is small")
_CONFIRMED = ", confirmed by an exact residual"


def solve(field: ExactField, rates: Rates, rhs: Array, transposed: bool) -> Solved:
    """The `Scaled` x with Ax = rhs, or xA = rhs."""
    if rates.n <= TINY and max(map(field.bits, chain(rates.weights, rates.leak, rhs.flat))) <= _SHORT_BITS:
        table = rates.dense(field.zero)
        table.ravel()[:: rates.n + 1] = -rates.exits
        x = flint.fmpq_mat((table.T if transposed else table).tolist()).solve(-flint.fmpq_mat(rhs.tolist()))
        return Solved(Scaled(objects(x.entries()).reshape(rhs.shape), field.one), _BY_FLINT)
    with suppress(TooLargeError):
        return eliminated(field, rates, rhs, transposed, "it creates few new moves", thin_work(rates))
    scale = denominator_of(rhs)
    system = Cleared(rates, each(lambda x: (x * scale).numerator, rhs), transposed, parts)
    (above, below), route = _solve_in_integers(system)
    return Solved(Scaled(objects(map(flint.fmpq, above.flat)).reshape(rhs.shape), flint.fmpq(below * scale)), route)


def _solve_in_integers(system: Cleared) -> Solved:
    n, size, entry_bits = system.n, system.rhs.size, width(system.rates.exits)
    bits = solution_bits(system)
    budget.require_reach(solve_job(n), size * budget.fraction_seconds(bits), bits, 8 * size)
    flint_seconds = (
        5e-10 * n**3 + 6e-11 * n * size * bits * (1 + entry_bits / 50) + size * budget.fraction_seconds(bits)
    )
    if (n <= SMALL or entry_bits > NARROW_BITS) and flint_seconds < budget.UNBROKEN_SECONDS:
        return Solved(_by_flint(system), _BY_FLINT)
    try:
        with one_blas_thread(n * n):
            solution = FloatDigits(system).solution()
        return Solved(solution, Route(FloatDigits.method + _CONFIRMED, "the system is large and well-conditioned"))
    except Missed as reason:
        route = Route(PrimeDigits.method + _CONFIRMED, f"the system is large and {reason}")
        return Solved(PrimeDigits(system).solution(), route)


def _by_flint(system: Cleared) -> Scaled | None:
    matrix, rhs = flint.fmpz_mat(system.matrix.dense(0).tolist()), flint.fmpz_mat(system.rhs.tolist())
    above, below = matrix.solve(rhs).numer_denom()
    return system.confirmed(Scaled(objects(above.entries()).reshape(system.rhs.shape), below))
