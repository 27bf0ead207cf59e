"""The last digits of a gap that floats have found roughly, by inverse iteration on the exact chain in long numbers."""

import decimal
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from markovexact.arithmetic.elimination import Elimination
from markovexact.arithmetic.exact.field import each
from markovexact.arithmetic.floating.promise import FAR_SLACK, TOLERANCE, UNIT
from markovexact.arithmetic.floating.spectrum.judging import scores
from markovexact.arithmetic.protocol import Kernel, Solved
from markovexact.arithmetic.rates import Rates
from markovexact.arithmetic.roots import score
from markovexact.arrays import objects
from markovexact.errors import TooLargeError

#: An error estimate this small is worth only a little more work.
NEARLY = 1e-12
_MOST_WORK = 4e7  # operations on decimals; complex numbers are some fifty times slower
_MOST_DENSE = 2500
_MOST_ITERATIONS = 12


def polished(kernel: Kernel, rough: Solved, absolute: bool) -> Solved | None:
    """The gap to the last digit, if elimination is affordable and one eigenvalue stands out."""
    gap, route = rough
    floats = kernel.in_floats()
    digits = 60 + int(max(0, math.log10(floats.rates.exits.max()) - math.log10(max(gap, 1e-300))))
    work = _MOST_WORK / (20 if route.error <= NEARLY else 1)
    with decimal.localcontext(decimal.Context(digits, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)):
        for number, guess, share in _guesses(floats, gap, absolute, digits):
            try:
                root = _nearest_root(kernel.rates, number, guess, number(gap) / 10**18, work * share)
            except TooLargeError:
                return None
            if root is not None and abs(float(score(root, absolute)) - gap) <= TOLERANCE * gap + FAR_SLACK * absolute:
                method = f"{route.method}, then inverse iteration in {digits} digits"
                return Solved(float(score(root, absolute)), replace(route, method=method, error=UNIT))
    return None


def _guesses(floats: Kernel, gap: float, absolute: bool, digits: int) -> Iterator[tuple[Any, Any, float]]:
    """Where the eigenvalue of A may lie, each place with a type of number and the share of work that it can afford."""
    yield decimal.Decimal, decimal.Decimal(gap), 1
    if absolute:
        yield decimal.Decimal, 2 - decimal.Decimal(gap), 1
    if floats.n <= _MOST_DENSE:
        import mpmath

        context = mpmath.MPContext()
        context.dps = digits
        roots = np.linalg.eigvals(np.diag(floats.rates.exits) - floats.rates.dense())
        yield context.mpf, context.mpc(complex(roots[np.abs(scores(roots, absolute) - gap).argmin()])), 1 / 50


def _nearest_root(rates: Rates, number: Callable[[Any], Any], guess: Any, tolerance: Any, most_work: float) -> Any:
    """The eigenvalue of A next to `guess`, or None if none stands out."""
    long = rates.converted(lambda xs: each(lambda x: number(int(x.numerator)) / int(x.denominator), xs))
    shift, last = guess + tolerance, None  # the guess itself may be exact, and so singular
    x = objects(map(number, np.random.default_rng(0).random(rates.n) - 0.5))
    with suppress(ArithmeticError):
        factor = Elimination(long.leaking(long.leak - shift), most_work)
        for _ in range(_MOST_ITERATIONS):
            image = factor.solve(x)
            peak = np.abs(image).argmax()
            distance = x[peak] / image[peak]
            parallel = np.abs(x - image * distance).max() <= abs(x[peak]) / 1000
            if parallel and last is not None and abs(distance - last) <= tolerance:
                return shift + distance
            x, last = image, distance
    return None
