"""When a long run has forgotten its start, so that the rest of it need not be followed.

A step cannot increase the largest entry of a function, nor the total size of a measure. So once the distance of either
from its limit is negligible in that norm, it stays so. What is negligible depends on the answer that is wanted, which
may be far smaller than the function: the callers say.

Continuous time is uniformised, and a number of steps becomes a time by which that many are all but sure to be taken.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from markovexact import progress
from markovexact.arithmetic import evolution
from markovexact.arrays import Floats
from markovexact.errors import AccuracyError

if TYPE_CHECKING:
    from markovexact.arithmetic.floating.kernel import FloatKernel

STRIDE = 16  # steps between two looks at the distance
#: A distance that is negligible whatever the answer, since floats end soon after.
VANISHING = 1e-300
_LONG_SECONDS, _MOST_SECONDS = 0.5, 600
_LONG_STEPS = 2000  # π costs less than this many
_CLOCK = 1.125  # times the largest exit rate, so that the uniformised chain has no period


class Mixing:
    """Follows distances from the limit on a chain that has one, for up to `most_steps`."""

    def __init__(self, kernel: FloatKernel, most_steps: int) -> None:
        self.law, self._most_steps, self._is_continuous = kernel.law.value, most_steps, kernel.is_continuous
        #: The steps in a unit of time.
        self.rate = _CLOCK * evolution.expected_steps(kernel, 1) if kernel.is_continuous else 1.0
        self.stepper = kernel.uniformised(self.rate) if kernel.is_continuous else kernel

    @staticmethod
    def if_worthwhile(kernel: FloatKernel, length: Any) -> Mixing | None:
        """None unless a run of this length is costly to follow, and the chain has a limit that floats can find."""
        stepping, doubling = evolution.seconds(kernel, length)
        if min(stepping, doubling) < min(_LONG_SECONDS, evolution.step_seconds(kernel) * _LONG_STEPS):
            return None
        return Mixing._within(kernel, length, min(doubling, _MOST_SECONDS))

    @staticmethod
    def briefly(kernel: FloatKernel, length: Any) -> Mixing | None:
        """The same for a run that is cheap to follow, but too long for that to be accurate."""
        return Mixing._within(kernel, length, _LONG_SECONDS)

    @staticmethod
    def _within(kernel: FloatKernel, length: Any, seconds: float) -> Mixing | None:
        if len(kernel.structure.closed_classes) > 1 or kernel.structure.period > 1:
            return None
        most_steps = min(evolution.expected_steps(kernel, length) / 4, seconds / evolution.step_seconds(kernel))
        try:
            return Mixing(kernel, int(most_steps))
        except AccuracyError:
            return None

    def deviations(self, deviation: Floats, *, backward: bool) -> Iterator[tuple[int, Floats]]:
        """The steps k = 0, 1, …, each with Pᵏf for a function of mean 0, or with μPᵏ for a measure of mass 0."""
        for steps in progress.track(range(self._most_steps + 1), "Waiting for the run to mix"):
            if steps % STRIDE == 0:  # take off the mean or the mass that rounding has given it
                deviation = deviation - (self.law @ deviation if backward else self.law * deviation.sum())
            yield steps, deviation
            deviation = self.stepper.apply(deviation) if backward else self.stepper.push(deviation)

    def time_until(self, deviation: Floats, negligible: float, *, backward: bool) -> Any:
        """A time from which the deviation is below `negligible`, or `math.inf` if none was found."""
        norm, negligible = np.inf if backward else 1, max(negligible, VANISHING)
        for steps, later in self.deviations(deviation, backward=backward):
            if steps % STRIDE == 0 and np.linalg.norm(later, norm) <= negligible:
                return self.time_for(steps, float(np.linalg.norm(deviation, norm)), negligible)
        return math.inf

    def time_for(self, steps: int, size: float, negligible: float) -> Any:
        """A time by which `steps` are taken, but for a chance that makes a deviation of this `size` negligible.

        A Poisson count falls t below its mean m with a chance of at most exp(−t² / 2m).
        """
        if not self._is_continuous:
            return steps
        odds = math.log(max(size, negligible)) - math.log(negligible) + 1
        return (steps + odds + math.sqrt(odds * odds + 2 * odds * steps)) / self.rate
