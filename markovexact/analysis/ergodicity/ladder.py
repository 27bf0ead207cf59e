"""The search for the time at which a distance falls to a level, in floats: gallop ahead, then bisect."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from markovexact import progress
from markovexact.analysis.ergodicity import following
from markovexact.analysis.ergodicity.order import variation
from markovexact.arithmetic import evolution
from markovexact.arithmetic.protocol import Kernel
from markovexact.arrays import Floats
from markovexact.errors import AccuracyError, TooLargeError
from markovexact.limits import fits

_MOST_RUNGS = 900  # beyond this, paths whose probability underflows would count
_MOST_BYTES = 2**32  # of dense powers
_SYMMETRIC_STATES = 200
_NEGLIGIBLE = 1e-300
_NARROW_COLUMNS = 8  # a product with a few columns waits on memory, as if it had this many more


class Ladder:
    """A float kernel's powers for 1, 2, 4, … units of time. Each is built only once it pays for itself."""

    def __init__(self, kernel: Kernel, jumps_per_unit: float = 1) -> None:
        self.kernel = kernel
        self.unit = jumps_per_unit / evolution.expected_steps(kernel, 1) if kernel.is_continuous else 1
        self._powers: list[Floats] = []
        self._product_seconds = 1e-5 + kernel.n**3 * kernel.dense_cost
        #: The rough time spent on carrying laws so far.
        self.seconds = 0.0

    def length(self, rung: int) -> float:
        return self.unit * 2**rung

    def power(self, rung: int) -> Floats:
        """The law after `length(rung)` from every state, as columns."""
        kernel, powers = self.kernel, self._powers
        if rung > _MOST_RUNGS:
            raise AccuracyError("This chain mixes too slowly for floats. Use chain.as_rational().")
        if not powers:
            powers.append(np.ascontiguousarray(evolution.transition_matrix(kernel, self.unit).T))
        while len(powers) <= rung:
            last, length = powers[-1], self.length(len(powers) - 1)
            if following.stepping_seconds(kernel, length, kernel.n) < self._product_seconds:
                powers.append(self._stepped(last, length))
            else:
                powers.append(self._squared(last))
        return powers[rung]

    def _squared(self, laws: Floats) -> Floats:
        if self._roots is None:
            return self.kernel.compose(laws.T, laws.T).T
        symmetric = laws * self._roots
        symmetric /= self._roots[:, None]
        square = self.kernel.field.matmul(symmetric, symmetric.T)  # BLAS then works out only one triangle
        square *= self._roots[:, None]
        square /= square.sum(axis=0)
        return square

    @cached_property
    def _roots(self) -> Floats | None:
        """√π, if scaling by it makes the powers symmetric and they are large enough for that to pay."""
        kernel = self.kernel
        if kernel.n < _SYMMETRIC_STATES or kernel.law.value.min() < 1e-100 or kernel.law.route.error > 1e-12:
            return None
        return np.sqrt(kernel.law.value) if kernel.is_balanced(np.arange(kernel.n)) else None

    def building_seconds(self, rung: int) -> float:
        """The time that the powers up to this one would still take."""
        missing, size = max(0, rung + 1 - len(self._powers)), 8 * self.kernel.n**2
        if missing and not ((rung + 4) * size <= _MOST_BYTES and fits((missing + 3) * size)):
            return math.inf
        return missing * self._product_seconds

    def is_dense(self, rung: int, width: int) -> bool:
        """Whether the power beats sparse steps, counting those that have been spent for want of it."""
        stepping, using = self._costs(rung, width)
        return using < stepping and self.building_seconds(rung) < stepping + self.seconds

    def _costs(self, rung: int, width: int) -> tuple[float, float]:
        using = self._product_seconds * (width + _NARROW_COLUMNS) / (self.kernel.n + _NARROW_COLUMNS)
        return following.stepping_seconds(self.kernel, self.length(rung), width), using

    def reach(self, width: int) -> float:
        """The most units that this many starts can be followed through before it takes too long."""
        rungs = [k for k in range(_MOST_RUNGS + 1) if self.building_seconds(k + 1) <= following.MOST_SECONDS]
        return max(following.MOST_SECONDS / self._costs(0, width)[0], 2 ** max(rungs, default=0))

    def carry(self, deviations: Floats, rung: int) -> Floats:
        """The differences from π, after `length(rung)`."""
        stepping, using = self._costs(rung, deviations.shape[1])
        if self.is_dense(rung, deviations.shape[1]):
            moved, self.seconds = self.power(rung) @ deviations, self.seconds + using
        else:
            moved, self.seconds = self._stepped(deviations, self.length(rung)), self.seconds + stepping
        return following.without_mass(moved, self.kernel.law.value)

    @cached_property
    def _step(self) -> Any:
        return self.kernel.matrix().scipy.T.tocsr()

    def _stepped(self, columns: Floats, length: float) -> Floats:
        if self.kernel.is_continuous:
            return evolution.advance(self.kernel, columns, length, False)
        for _ in range(int(length)):
            columns = self._step @ columns
        return columns


class Position(NamedTuple):
    """The differences from π after some units of time, for the starts that are still far from it."""

    units: int
    deviations: Floats
    distance: float


class Search:
    """Finds when distances fall to given levels, none of which is below `floor`. It gives up after `reach` units."""

    def __init__(self, ladder: Ladder, floor: float, reach: float = math.inf) -> None:
        self.ladder, self.floor, self.reach = ladder, floor, reach

    def position(self, units: int, deviations: Floats) -> Position:
        """A distance never grows, so a start that has reached the floor is dropped for good."""
        distances = variation(self.ladder.kernel.field, deviations)
        far = distances > self.floor
        return Position(units, deviations if far.all() else deviations[:, far], distances.max(initial=0))

    def climb(self, level: float) -> Position:
        """Every start, by squaring for as long as the farthest one is sure to stay above `level`."""
        ladder, limit = self.ladder, self.ladder.kernel.law.value
        field, rung = ladder.kernel.field, 0
        probe = following.without_mass(following.units(ladder.kernel, np.argsort(limit)[:2]), limit)
        if variation(field, ladder.power(0) @ probe).max() <= level:
            return self.position(0, following.without_mass(np.eye(len(limit)), limit))
        while True:
            power = ladder.power(rung)
            probe = power @ following.without_mass(power[:, np.argsort(limit)[:2]], limit)
            if variation(field, probe).max() <= level:
                reached = self.position(2**rung, power - (power @ limit)[:, None])
                if reached.deviations.shape[1] < len(limit) / 2 or self._farthest_next(reached, power) <= level:
                    return reached
            rung += 1

    def _farthest_next(self, reached: Position, power: Floats) -> float:
        field = self.ladder.kernel.field
        farthest = reached.deviations[:, [variation(field, reached.deviations).argmax()]]
        return float(variation(field, power @ farthest)[0])

    def last_above(self, here: Position, level: float) -> tuple[Position, Position]:
        """The last position with a distance above `level`, as that of `here` is, and the one a unit later."""
        with progress.task("Searching for the mixing time") as advance:
            while True:
                self._require_reach(here)
                rung = self._stride(here)
                ahead = self._after(here, rung)
                advance()
                if ahead.distance <= level:
                    break
                here = ahead
        for lower in reversed(range(rung)):
            middle = self._after(here, lower)
            here, ahead = (middle, ahead) if middle.distance > level else (here, middle)
        return here, ahead

    def _require_reach(self, here: Position) -> None:
        ladder = self.ladder
        if here.units > self.reach or ladder.seconds > 3 * following.MOST_SECONDS:
            raise TooLargeError(
                f"The distance is still {here.distance:.3g} at n = {here.units * ladder.unit:.3g}, and with "
                f"{ladder.kernel.n:,} states it would take too long to go on. "
                + (following.GIVE_A_START if here.units > self.reach else "Use spectral_gap, or lump the chain first.")
            )

    def _stride(self, here: Position) -> int:
        """The longest dense stride that adds half the time. Sparse steps take shorter ones, so as to waste few."""
        rung, width = max(0, here.units.bit_length() - 2), here.deviations.shape[1]
        return next((k for k in range(rung, -1, -1) if self.ladder.is_dense(k, width)), max(0, rung - 2))

    def _after(self, here: Position, rung: int) -> Position:
        return self.position(here.units + 2**rung, self.ladder.carry(here.deviations, rung))

    def crossings(self, here: Position, levels: tuple[float, float]) -> Iterator[float]:
        """The first time at which the distance is at most each of two falling levels."""
        ahead = here
        for level in levels:
            if ahead.distance > level:
                here, ahead = self.last_above(ahead, level)
            yield ahead.units if here is ahead or not self.ladder.kernel.is_continuous else self._inside(here, level)

    def _inside(self, here: Position, level: float) -> float:
        """The moment of the crossing, within the unit of continuous time that follows `here`."""
        from scipy.optimize import brentq

        kernel, unit = self.ladder.kernel, self.ladder.unit

        def excess(time: float) -> float:
            return float(variation(kernel.field, evolution.advance(kernel, here.deviations, time, False)).max()) - level

        inside = unit if excess(unit) >= 0 else brentq(excess, 0, unit, xtol=_NEGLIGIBLE, rtol=1e-13)
        return float(here.units * unit + inside)
