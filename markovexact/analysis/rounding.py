"""Guards for formulas that divide by a result, or subtract two. An exact result has no error, and passes them all."""

import math
import sys
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from markovexact.arithmetic.protocol import SMALLEST, TOLERANCE, Field, Solved
from markovexact.arrays import Array, Mask
from markovexact.core import Core
from markovexact.errors import AccuracyError, ParameterError

_LARGEST_SQUARED = 1e140
UNIT_ROUNDOFF = 2.0**-53


def refuse_floats(cause: str) -> NoReturn:
    raise AccuracyError(f"{cause}. Exact arithmetic has no such limit: use chain.as_rational() (--exact).")


def require_divisible(field: Field, solved: Solved, quantity: str) -> None:
    """Raise `AccuracyError` if rounding may have spoiled one of these positive numbers."""
    if solved.route.error and field.floats(solved.value).min() < SMALLEST:
        refuse_floats(f"{quantity} divides by a probability that is too small for floats")


def overflowed(number: Any) -> bool:
    return isinstance(number, float) and not math.isfinite(number)


def require_below(numbers: Any, largest: float, quantity: str) -> None:
    """Raise `AccuracyError` if these are floats, and one is larger than this or has overflowed."""
    values = np.asarray(numbers)
    if values.dtype.kind == "f" and not np.abs(values).max(initial=0) <= largest:
        raise AccuracyError(f"{quantity} goes beyond {largest:.2g}, which is too large for floats. Scale it down.")


def require_finite(numbers: Any, quantity: str) -> None:
    """Raise `AccuracyError` if a result has overflowed."""
    require_below(numbers, sys.float_info.max, quantity)


def require_squarable(values: Array) -> None:
    """Raise `AccuracyError` unless floats can hold long sums of the squares of a function's values."""
    require_below(values, _LARGEST_SQUARED, "f, which this squares,")


def cancels(field: Field, plus: Array, minus: Array, error: float) -> Mask:
    """Where the difference of two results, each with this relative error, would miss the promised accuracy."""
    return ~field.differ(plus, minus, 2 * error / TOLERANCE) if error else np.zeros(np.shape(plus), bool)


def widened(solved: Solved, factor: float = 1, roundings: float = 32) -> Solved:
    """A result with the error of a formula that multiplies the solver's by `factor`, and rounds some more times."""
    route = solved.route
    if not route.error:
        return solved
    return Solved(solved.value, replace(route, error=factor * route.error + roundings * UNIT_ROUNDOFF))


def heavy_state(chain: Core) -> int:
    """The recurrent state of largest π, at which to pin a solve. With symbols, any recurrent state will do."""
    try:
        return int(chain.field.floats(chain.kernel.law.value).argmax())
    except ParameterError:
        return int(chain.structure.closed_classes[0][0])
