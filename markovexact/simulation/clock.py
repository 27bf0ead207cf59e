"""The waits between the times in a log, and how far rounding may have moved each.

A log does not say how it was rounded: to decimals, to significant digits, to float32 or to the ticks of a clock. But
two times on one grid differ by whole steps of it, so every wait above 0 is an upper bound on the grid's spacing. The
bounds here need only that. One that is too large costs a test some power, and never raises a false alarm.
"""

from typing import NamedTuple

import numpy as np

from markovexact.arrays import Floats

#: With a fixed number of significant digits, the spacing of times grows in jumps of at most this factor.
_DECADE = 10
#: Ticks are often rounded again, as sixtieths of a second are to milliseconds. Waits that are closer than this share
#: of the shortest wait may be the same number of ticks.
_SECOND_ROUNDING = 0.25
#: So many waits are whole numbers of a false tick with a chance of at most 2⁻⁶⁴.
_ENOUGH_TO_SHOW_A_TICK = 64
#: Rounding gives at least one wait of 0 for every two of one tick, so it gives this many and no 0 once in 10⁷ times.
_ENOUGH_TO_EXPECT_A_TIE = 40
_OFF_TICK = 0.01  # of a tick: room for the rounding of floats
_MOST_TICKS = 1e9  # far beyond this, every float looks like a whole number


class Waits(NamedTuple):
    """Each true wait is within `error` of the one that was `logged`.

    If there is a `tick`, it is the very spacing of the grid for the first `ticked` waits.
    """

    logged: Floats
    error: Floats
    tick: float = 0.0
    ticked: int = 0


def exact_waits(times: Floats) -> Waits:
    """The waits between ascending times that were rounded only to floats."""
    return Waits(np.diff(times), np.spacing(np.maximum(np.abs(times[:-1]), np.abs(times[1:]))))


def logged_waits(times: Floats) -> Waits:
    """The waits between ascending times that may have been rounded in any way.

    >>> logged_waits(np.array([0.0, 0.5, 2.0, 2.0, 2.5, 4.0, 4.5])).error[:4]
    array([0.5, 0.5, 0.5, 0.5])
    """
    below_zero = int(times.searchsorted(0))
    spacing = np.concatenate([_spacing(-times[:below_zero][::-1])[::-1], _spacing(times[below_zero:])])
    waits = np.diff(times)
    # Where no wait gives a bound, a log is taken to show at least whole units, or the leading digit.
    spacing = np.where(np.isfinite(spacing), spacing, max(1.0, float(np.abs(times).max())))
    error = np.maximum(spacing[:-1], spacing[1:])
    tick = _tick(waits, error.min()) if len(waits) else 0.0
    if not tick and _shortest_is_no_tick(waits):
        return exact_waits(times)
    ticked = 0 if below_zero else int(np.cumprod(error < (1 + _OFF_TICK) * tick).sum())
    return Waits(waits, error, tick, ticked)


def _tick(waits: Floats, about: float) -> float:
    """The length near `about` of which all waits are whole multiples, or 0 if the waits show none."""
    waits = waits[(waits > 0) & (waits / _MOST_TICKS < about)]
    ticks = np.maximum(np.rint(waits / about), 1)
    if len(waits) < _ENOUGH_TO_SHOW_A_TICK:
        return 0.0
    tick = float(waits.sum() / ticks.sum())
    return tick if np.abs(waits / tick - ticks).max() < _OFF_TICK else 0.0


def _shortest_is_no_tick(waits: Floats) -> bool:
    """Whether many waits are about as short as the shortest and none is 0, as when a fast state has a fixed wait."""
    if len(waits) < _ENOUGH_TO_SHOW_A_TICK or not waits.min():
        return False
    return bool(np.count_nonzero(waits <= (1 + _SECOND_ROUNDING) * waits.min()) >= _ENOUGH_TO_EXPECT_A_TIE)


def _spacing(times: Floats) -> Floats:
    """A bound on the grid's spacing at each of some ascending times, of which none is below 0."""
    waits = np.diff(times, append=np.inf)
    shortest = _least_from_here(np.where(waits > 0, waits, np.inf))  # a grid never gets finer away from 0
    differences = np.abs(np.diff(waits, append=0.0))
    differences[differences <= _SECOND_ROUNDING * shortest] = np.inf
    spacing = np.minimum(shortest, _least_from_here(differences))
    # Nor does it get coarser much faster than the times grow, which gives a bound near the end too.
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.fmin(spacing, _DECADE * times * np.fmin.accumulate(spacing / times))


def _least_from_here(values: Floats) -> Floats:
    return np.minimum.accumulate(values[::-1])[::-1]
