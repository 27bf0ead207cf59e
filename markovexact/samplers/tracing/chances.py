"""The probabilities of a fork, in the kind of number that the user's code holds."""

import math
from collections.abc import Hashable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from numbers import Rational
from typing import Any

from markovexact.matrices import is_instance
from markovexact.samplers.tracing.tape import Fork
from markovexact.text import in_brief, quote

#: Two ways to the same probability, in floats, agree to this relative error.
SAME_CHANCE = 1e-12


def is_symbolic(number: Any) -> bool:
    return is_instance(number, "sympy", "Expr") and not (number.is_Rational or number.is_Float)


def is_rounded(number: Any) -> bool:
    """Whether a number is a float of some kind."""
    return not isinstance(number, Rational | Decimal) and not is_symbolic(number)


def exactly(number: Any) -> Any:
    """A finite number as a fraction, with a float read as its shortest decimal. An expression stays as it is."""
    if isinstance(number, Rational):
        return Fraction(int(number.numerator), int(number.denominator))
    if is_symbolic(number):
        return number
    return Fraction(number if isinstance(number, Decimal) else Decimal(repr(float(number))))


def weighted_fork(values: Sequence[Any], weights: Sequence[Any], rounded: bool, depth: float = 1) -> Fork:
    """The fork with probabilities in proportion to `weights`: floats if `rounded`, and otherwise exact."""
    if any(map(is_symbolic, weights)):
        total = sum(map(exactly, weights))
        shares, whole = [exactly(weight) / total for weight in weights], 1
    elif rounded:
        total = sum(weights) if any(isinstance(weight, Fraction) for weight in weights) else math.fsum(weights)
        shares, whole = [float(weight / total) for weight in weights], 1
    else:
        exact = list(map(exactly, weights))
        scale = math.lcm(*(weight.denominator for weight in exact))
        shares = [weight.numerator * (scale // weight.denominator) for weight in exact]
        whole = sum(shares)
    possible = [k for k, share in enumerate(shares) if share != 0]
    return Fork([values[k] for k in possible], [shares[k] for k in possible], whole, depth * (len(possible) > 1))


def binomial_weights(n: int, p: Any) -> list[Any]:
    """Weights in proportion to the binomial law, built outwards from the mode so that floats keep their range."""
    if is_symbolic(p):
        return [math.comb(n, k) * p**k * (1 - p) ** (n - k) for k in range(n + 1)]
    mode = min(int((n + 1) * p), n)
    weights = [p * 0] * (n + 1)
    weights[mode] += 1
    for k in range(mode, n):
        weights[k + 1] = weights[k] * (n - k) * p / ((k + 1) * (1 - p))
    for k in range(mode, 0, -1):
        weights[k - 1] = weights[k] * k * (1 - p) / ((n - k + 1) * p)
    return weights


def probability(share: Any, whole: int) -> Any:
    return Fraction(share, whole) if type(share) is int else share / whole


def is_same_law(ours: Mapping[Hashable, Any], theirs: Mapping[Hashable, Any]) -> bool:
    """Whether two rows are equal, up to the rounding of floats."""
    return ours.keys() == theirs.keys() and all(_is_same(ours[state], theirs[state]) for state in ours)


def _is_same(ours: Any, theirs: Any) -> bool:
    if is_symbolic(ours) or is_symbolic(theirs):
        return bool((ours - theirs).simplify() == 0)
    return math.isclose(ours, theirs, rel_tol=SAME_CHANCE) if is_rounded(ours) or is_rounded(theirs) else ours == theirs


def in_words(law: Mapping[Hashable, Any]) -> str:
    shown = [f"{quote(state)}: {in_brief(chance)}" for state, chance in islice(law.items(), 6)]
    return "{" + ", ".join(shown + ["..."] * (len(law) > len(shown))) + "}"
