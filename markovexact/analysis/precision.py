"""How long a run must be."""

import math
from contextlib import suppress
from statistics import NormalDist
from typing import Any

import numpy as np

from markovexact.analysis.arguments import Function, Start, function, require_one_law, start_law
from markovexact.analysis.derived import in_floats
from markovexact.analysis.rounding import require_finite
from markovexact.analysis.variance import asymptotic_variance, average_moments
from markovexact.arithmetic import field_named
from markovexact.arithmetic.differences import complement, less_constant
from markovexact.core import Core
from markovexact.errors import AccuracyError, InvalidChainError, TooLargeError
from markovexact.text import quote

_CLOSE_ENOUGH = 1e-4  # the relative accuracy of the search
_BIAS_ROUNDING = 1e-13  # of the size of f
_VAST = 2**40  # the search gallops past this length, or it could take a thousand doublings
_LINEAR = 1e-5  # a confidence below this is proportional to its z, to ten digits


def required_length(chain: Core, f: Function, precision: Any, confidence: Any = 0.95, start: Start = None) -> Any:
    """The run length at which the average of `f` is within `precision` of π(f), with probability about `confidence`.

    It is the central limit theorem's z²σ² / precision². If the exact mean squared error of that run from `start` is
    still above (precision / z)², the run is made longer until it is not.

    Parameters
    ----------
    f : function of the state, in any form
    precision : number
        The largest error to allow, above 0.
    confidence : number
        A probability between 0 and 1. Give one that is very near 1 as a fraction or as text.
    start : label or distribution, optional
        By default the run starts from π.

    Returns
    -------
    int or float
        A number of steps or, in continuous time, an elapsed time.

    Raises
    ------
    ReducibleChainError
        If the chain has several closed classes.
    TooLargeError
        If the run would be longer than 1e300.

    Examples
    --------
    >>> mx.models.hard_core(2, 2).required_length("occupied", precision=0.01)
    77502
    """
    require_one_law(chain, "required_length")
    largest_error = _positive(precision, f"precision is {quote(precision)}. Give the largest error to allow, above 0.")
    allowed = largest_error / normal_quantile(confidence)
    law = None if start is None else chain.field.floats(start_law(chain, start))
    given = function(chain, f, up_to_constant=True)
    values = chain.field.floats(given)
    require_finite(values, "f")
    values, chain = less_constant(field_named("float"), chain.field.export_array(given), values), in_floats(chain)
    with np.errstate(over="ignore", invalid="ignore"):
        centred = chain.kernel.centre(values)
    require_finite(centred, "The range of f")
    length = asymptotic_variance(chain, centred) / allowed / allowed if allowed else math.inf
    if not length <= 1e300:
        raise TooLargeError(f"A precision of {largest_error:.3g} needs more than 1e300 steps. Ask for less.")
    if law is not None and allowed < _BIAS_ROUNDING * (chain.kernel.law.value @ np.abs(centred)):
        raise AccuracyError(
            f"Floats cannot tell a start's bias to {largest_error:.3g}. Ask for less, or give no start."
        )
    rounded: Any = float if chain.kernel.is_continuous else math.ceil

    def suffices(n: Any) -> bool:
        bias, variance = average_moments(chain, centred, n, law)
        bias = 0 if law is None else bias  # from π, it is only rounding
        return bool(bias * bias + variance <= allowed * allowed * (1 + _CLOSE_ENOUGH))

    short = long = rounded(length) or rounded(1)
    while not suffices(long):
        short, long = long, long * (2 if long < _VAST else _VAST)
    while (middle := rounded((short + long) / 2)) < long * (1 - _CLOSE_ENOUGH):
        short, long = (short, middle) if suffices(middle) else (middle, long)
    return long


def _positive(value: Any, refusal: str) -> float:
    with suppress(InvalidChainError):
        number = float(field_named("float").number(value))
        if number > 0:
            return number
    raise InvalidChainError(refusal)


def normal_quantile(confidence: Any) -> float:
    """The z for which a standard normal lies between −z and z with this probability."""
    refusal = f"confidence is {quote(confidence)}. Give a probability such as 0.95."
    inside = _positive(confidence, refusal)
    outside = _positive(complement(field_named("float"), confidence), refusal)
    return inside * math.sqrt(math.pi / 2) if inside < _LINEAR else -NormalDist().inv_cdf(outside / 2)
