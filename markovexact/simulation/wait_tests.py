"""The tests of a continuous-time path's holding times.

Each wait, times the exit rate of its state, is exponential with mean 1. These scaled waits are independent of each
other and of the whole sequence of states. So they may be grouped by any jump, earlier or later, and by earlier waits,
and every group must still follow that law.
"""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from itertools import product
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import Floats, Indices
from markovexact.results import Comparison
from markovexact.simulation.bets import against_exponential, against_long_pairs, cells_of, worst_cut
from markovexact.simulation.clock import Waits
from markovexact.simulation.evidence import p_value
from markovexact.states import States
from markovexact.text import quote

_QUARTILES = -np.log([3 / 4, 1 / 2, 1 / 4])
_QUARTERS = "very short", "short", "long", "very long"
_LAGS = {1: "just after", 2: "two after", 3: "three after"}
_STRETCHES = 64, 1024  # waits in a row
_FEW = 64  # so many waits have a poor bound on their rounding even in an exact log
_MOST_LABEL_WORK = 1_000_000  # distinct jumps, times the parts of a label
_COARSE = 0.25  # of a mean wait: rounding this large hides most of a wait's law
_DITHER_SEED = 0x9E3779B97F4A7C15  # fixed, so that a verdict can be repeated, and unlikely to be the simulator's


class Grouping(NamedTuple):
    """A group for each wait from the `first` on, and the words for the group that holds a given wait."""

    groups: Indices
    words: Callable[[int], str]
    first: int = 0


class WaitTests:
    """Wait k is spent in `visited[k]`, and ends with the jump to `visited[k + 1]`."""

    def __init__(self, states: States, rates: Sparse, visited: Indices, waits: Waits) -> None:
        self.states, self.rates, self.visited = states, rates, visited
        self.exits = rates.row_sums(rates.weights)[visited[:-1]]
        self.logged, self.error = waits.logged[: len(self.exits)], waits.error[: len(self.exits)]
        self.scaled, slack = self.exits * self.logged, self.exits * self.error
        #: Each way to read the waits: a value for each, and the cell that it lies in.
        self.readings = [(self.scaled, cells_of(self.scaled - slack, self.scaled + slack))]
        if waits.ticked:
            unrounded = _after_first_tick(self.logged, self.exits, waits.tick, waits.ticked)
            self.readings.append((unrounded, cells_of(unrounded, unrounded)))
        self.jumps = rates.find(visited[:-1], visited[1:])

    def lines(self) -> list[Comparison]:
        """The worst finding of each family of tests. Together, their p-values need one share of the level."""
        families = [self._by_state(), self._by_jump("before", 0), self._by_jump("after", 1), self._by_earlier_waits()]
        tests = len(families) + 1
        found = [*(self._worst(family, tests) for family in families), self._pairs(tests)]
        return [line for line in found if line is not None]

    def notes(self) -> Iterator[str]:
        coarse = np.count_nonzero(self.exits * self.error > _COARSE)
        if coarse > _FEW + len(self.error) / 10:
            yield (
                f"For {coarse:,} waits, the times may be rounded to over a quarter of the mean wait, which weakens "
                "the tests. If they are rounded, log more digits."
            )

    def _worst(self, family: Iterator[Grouping], families: int) -> Comparison | None:
        tests, best = 0, None
        for grouping, (draws, cells) in product(family, self.readings):
            tests += 1
            if len(grouping.groups):
                suspect = against_exponential(cells[grouping.first :], grouping.groups)
                if best is None or suspect.log_evidence > best[0].log_evidence:
                    best = suspect, grouping, draws
        if best is None:
            return None
        suspect, grouping, draws = best
        members = grouping.first + np.flatnonzero(grouping.groups == suspect.group)
        cut, expected, observed = worst_cut(draws[members])
        which = "waits" if draws is self.scaled else "waits past their first tick"
        quantity = f"{which} under {cut:.2g} times their mean, {grouping.words(int(members[0]))}"
        return Comparison(quantity, expected, observed, p_value(suspect.log_evidence, families * tests))

    def _pairs(self, tests: int) -> Comparison | None:
        """A clock that is much coarser than the waits must mostly stand still, so it cannot excuse a tick at each jump.

        One wait may owe its whole length to rounding, but two in a row share one error.
        """
        count = len(self.logged) // 2
        logged, error, exits = (part[: 2 * count].reshape(count, 2) for part in (self.logged, self.error, self.exits))
        least = exits.min(axis=1) * np.maximum(logged.sum(axis=1) - error.max(axis=1), 0)
        found = p_value(against_long_pairs(least), tests)
        quantity = "total of the waits, each over its mean"
        return Comparison(quantity, float(len(self.scaled)), float(self.scaled.sum()), found) if found < 1 else None

    def _state(self, k: int) -> str:
        return quote(self.states[self.visited[k]])

    def _by_state(self) -> Iterator[Grouping]:
        yield Grouping(np.zeros_like(self.jumps), lambda _: "in all states")
        yield Grouping(self.visited[:-1], lambda k: f"in {self._state(k)}")

    def _by_jump(self, when: str, lag: int) -> Iterator[Grouping]:
        """Jumps are also pooled, by their effect and by their chance, for chains whose states seldom come again."""

        def grouping(groups: Indices, which: str) -> Grouping:
            def words(k: int) -> str:
                return f"{when} {which} from {self._state(k - lag)} to {self._state(k - lag + 1)}"

            return Grouping(groups[: len(groups) - lag], words, lag)

        chances = self.rates.weights[self.jumps] / self.exits
        yield grouping(self.jumps, "the jump")
        yield grouping(self._effects, "jumps like the one")
        yield grouping((4 * chances).astype(np.intp), "jumps about as likely as the one")

    @cached_property
    def _effects(self) -> Indices:
        """A code for what each jump does to the label, which in a network of reactions tells the reaction.

        Reading labels is slow, so jumps that first appear late in a long path all share the code 0.
        """
        _, firsts, which = np.unique(self.jumps, return_index=True, return_inverse=True)
        label = self.states[0]
        read = np.argsort(firsts)[: _MOST_LABEL_WORK // (1 + len(label) if isinstance(label, tuple) else 4)]
        sources, targets = self.visited[firsts[read]], self.visited[firsts[read] + 1]
        places = self.jumps[firsts[read]] - self.rates.indptr[sources]
        codes: dict[Hashable, int] = {}
        effects = np.zeros(len(firsts), np.intp)
        changes = map(_change, self.states.take(sources), self.states.take(targets), places.tolist())
        effects[read] = [codes.setdefault(change, len(codes) + 1) for change in changes]
        return effects[which]

    def _by_earlier_waits(self) -> Iterator[Grouping]:
        quarters, states = _QUARTILES.searchsorted(self.scaled), self.visited[:-1]

        def by_lag(lag: int) -> Grouping:
            return Grouping(quarters[:-lag], lambda k: f"{_LAGS[lag]} a {_QUARTERS[quarters[k - lag]]} wait", lag)

        def by_stretch(length: int) -> Grouping:
            return Grouping(np.arange(len(states)) // length, lambda k: f"among the {length:,} from position {k:,}")

        yield from map(by_lag, _LAGS)
        yield Grouping(
            len(_QUARTERS) * self.jumps[:-1].astype(np.int64) + quarters[:-1],
            lambda k: f"in {self._state(k)} after a {_QUARTERS[quarters[k - 1]]} wait in {self._state(k - 1)}",
            first=1,
        )
        by_state = np.argsort(states, kind="stable")
        again = states[by_state[1:]] == states[by_state[:-1]]
        last_time = np.full(len(states), len(_QUARTERS))
        last_time[by_state[1:][again]] = quarters[by_state[:-1][again]]
        histories = [*(f"after a {quarter} wait at the last visit" for quarter in _QUARTERS), "at a first visit"]
        yield Grouping(last_time, lambda k: histories[last_time[k]])
        yield from map(by_stretch, _STRETCHES)


def _after_first_tick(logged: Floats, exits: Floats, tick: float, ticked: int) -> Floats:
    """Scaled waits that follow the exponential law exactly, from the first `ticked` of a clock that shows ticks.

    The law has no memory, so what is left of a wait after its first tick is again exponential. The clock shows the
    whole ticks of that, and the rest of a tick is drawn here. A wait that passes no tick gives NaN.
    """
    ticks, per_tick = np.rint(logged / tick), exits * tick
    rest = -np.log1p(np.random.default_rng(_DITHER_SEED).random(len(logged)) * np.expm1(-per_tick))
    return np.where((ticks > 0) & (np.arange(len(logged)) < ticked), (ticks - 1) * per_tick + rest, np.nan)


def _change(before: Any, after: Any, otherwise: Hashable) -> Any:
    """The difference of two numbers, or of two tuples part by part."""
    if isinstance(before, tuple) and isinstance(after, tuple):
        return tuple(_change(x, y, x != y) for x, y in zip(before, after, strict=False))
    if isinstance(before, Real) and isinstance(after, Real):
        return after - before
    return otherwise
