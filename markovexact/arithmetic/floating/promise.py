"""The accuracy promise as numbers, and the way in which routes take turns to meet it."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from markovexact.arithmetic.protocol import SMALLEST, TOLERANCE, Solved
from markovexact.arrays import Floats
from markovexact.errors import AccuracyError, TooLargeError
from markovexact.limits import WorkspaceError

#: σ² is promised to a relative TOLERANCE, or to this much of var(f).
VARIANCE_FLOOR = 1e-12
#: What an absolute gap may lose when an eigenvalue far from +1 sets it.
FAR_SLACK = 1e-13
UNIT = 2.0**-53
#: What one row of a product can lose to gradual underflow.
UNDERFLOW = 1e-321

USE_FRACTIONS = "Exact arithmetic has no such limit: use chain.as_rational() (--exact)."


class Missed(Exception):
    """A route cannot meet the promise here. The message says why, as a clause."""


class Overfull(Missed):
    """Elimination would add too many moves."""


class Bounded(NamedTuple):
    """Values, and a bound on the error of each."""

    value: Floats
    error: Floats

    def entrywise(self) -> float:
        """The largest error of an entry, relative to that entry."""
        return finite(np.max(self.error / np.maximum(np.abs(self.value), SMALLEST), initial=UNIT))


def finite(error: Any) -> float:
    """An error estimate, with NaN read as unbounded."""
    return float(error) if error >= 0 else np.inf


def relative(error: Any, size: Any) -> float:
    """An error over the size of its result. A result that is not positive has no right digit."""
    return finite(error / size) if size > 0 else np.inf


def inner_products(left: Floats, right: Floats) -> Floats:
    """Each row of `left` with each row of `right`.

    NumPy adds in pairs, which rounds about as much as a few additions do. BLAS adds in turn, and on the many equal
    terms of a symmetric chain its roundings all lean one way.
    """
    return np.array([(right * row).sum(axis=1) for row in left])


def removable_constant(f: Floats) -> float:
    """A value of f if all the others are within a factor of 2 of it, and otherwise 0. Taking it off rounds nothing."""
    return float(f[0]) if np.abs(f).min() > np.ptp(f) else 0.0


def first_accurate(quantity: str, routes: Iterable[Callable[[], Solved]], remedy: str = USE_FRACTIONS) -> Solved:
    """The result of the first route whose error estimate meets the promise."""
    misses: list[str] = []
    too_large = None  # if the best route does not fit, that is the cause, whatever becomes of the others
    with np.errstate(all="ignore"):  # overflow and NaN show up in the error estimates
        for route in routes:
            try:
                solved = route()
            except WorkspaceError:
                raise
            except (Missed, AccuracyError, TooLargeError, np.linalg.LinAlgError) as reason:
                if not misses and isinstance(reason, TooLargeError):
                    too_large = reason
                misses.append(str(reason).rstrip("."))
                continue
            except (ZeroDivisionError, OverflowError):  # Python's floats raise where NumPy's give inf
                misses.append("a step left the range of floats")
                continue
            if solved.route.error <= TOLERANCE:
                return solved._replace(route=solved.route.after(misses))
            misses.append(f"{solved.route.method} left an error of up to {solved.route.error:.0e}")
    raise too_large or AccuracyError(
        f"In floats, {quantity} of this chain cannot be found to a relative {TOLERANCE:g}: "
        f"{'; '.join(dict.fromkeys(misses))}. {remedy}"
    )
