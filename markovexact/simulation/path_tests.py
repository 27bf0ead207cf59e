"""The statistical tests of a path whose steps are all possible. Each line of the verdict is one test.

Which tests there are depends on the chain alone. The path only chooses among them, and the p-values pay for that.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from markovexact.analysis.variance import solve_poisson
from markovexact.arithmetic.evolution import seconds, sum_moments
from markovexact.arrays import Array, Floats, Indices
from markovexact.core import Core
from markovexact.errors import AccuracyError, TooLargeError
from markovexact.results import Comparison, Verdict
from markovexact.simulation.evidence import tilted_p_value
from markovexact.simulation.tally import Counts, Finding, Tally
from markovexact.simulation.wait_tests import WaitTests
from markovexact.states import States
from markovexact.text import quote

_MOST_COORDINATE_WORK = 20_000_000  # steps tried, times coordinates
_FEW_SURPRISES = 200  # with fewer, odds that are off by half would pass
_FEW_DRAWS = 50
_MUCH_UNSEEN = 0.25
_QUICK_SECONDS = 0.1


class PathTests:
    """`views` holds the counts of steps against visits and then, for a timed path, against the time in each state.

    Times tell more than visits do, but only visits are safe from a coarse clock, so steps are tested against both.
    """

    def __init__(
        self, chain: Core, tally: Tally, views: Sequence[Counts], functions: Mapping[str, Floats],
        waits: WaitTests | None = None,
    ) -> None:  # fmt: skip
        counts = views[-1]
        self.chain, self.tally, self.functions, self.waits = chain, tally, functions, waits
        self.views, self.counts = [view for view in views if view.steps.nnz], counts
        #: Whether the path shows how long it spends in each state.
        self.whole = counts.timed or not chain.kernel.is_continuous
        self.time_in = counts.exposure + (not counts.timed) * (np.arange(chain.n_states) == tally.last)
        self.length = float(self.time_in.sum())
        self.law: Floats | None = None
        self.doubts: list[str] = []
        if self.whole and len(chain.structure.closed_classes) == 1:
            with suppress(AccuracyError, TooLargeError):
                self.law = chain.kernel.law.value

    def verdict(self, level: float) -> Verdict:
        lines: list[Any] = []
        if self.views:
            lines += [self._worst_step(), self._worst_kind(), Comparison("χ² of all steps", *self.counts.all_rows())]
            if self.whole and self.length:
                lines += [self._average(name, values) for name, values in self.functions.items()]
        if self.waits is not None:
            lines += self.waits.lines()
        # The averages share one part of the level, and so do the waits.
        parts = 3 + (self.whole and bool(self.functions)) + self.counts.timed
        p_value = min(1.0, parts * min((line.p_value for line in lines), default=1.0))
        doubts = [*self._thin_coverage(), *self.doubts] if p_value >= level else []
        notes = [f"The path is too short to tell: {doubt}." for doubt in doubts]
        notes += ["The path has no times, so only its jumps were tested."] * (not self.whole)
        notes += self.waits.notes() if self.waits is not None else []
        summary = f"a path of {self.tally.length:,} states, against the chain's exact transitions"
        details = {"n": self.tally.length, "level": level, "too_short": bool(doubts)}
        return Verdict(p_value >= level, summary, p_value, tuple(lines), tuple(notes), details)

    def _worst_step(self) -> Comparison:
        found = [(counts, *counts.each_step()) for counts in reversed(self.views)]
        counts, worst, finding = max(found, key=lambda triple: triple[2].log_evidence)
        x, y = self.chain.states.take(np.array([counts.sources[worst], counts.targets[worst]]))
        return self._line(f"steps from {quote(x)} to {quote(y)}", finding, self.tally.steps.nnz)

    def _worst_kind(self) -> Comparison:
        """Steps of one kind, pooled over all states, show an error that is too small to see in any one row."""
        found = [
            (kind, counts.total(marks.astype(float)))
            for counts in reversed(self.views)
            for kind, marks in self._kinds(counts)
        ]
        kind, finding = max(found, key=lambda pair: pair[1].log_evidence)
        return self._line(f"steps that {kind}", finding, 3 + 2 * len(self.functions) + _width(self.chain.states))

    def _line(self, quantity: str, finding: Finding, tests: int) -> Comparison:
        p_value = tilted_p_value(finding.log_evidence, tests * (2 if self.counts.timed else 1))
        return Comparison(quantity, float(finding.expected), int(finding.observed), p_value)

    def _kinds(self, counts: Counts) -> Iterator[tuple[str, Array]]:
        states, x, y = self.chain.states, counts.sources, counts.targets
        yield "move", x != y
        for name, values in self.functions.items():
            rises = values[y] - values[x]
            yield from ((f"raise {name}", rises > 0), (f"lower {name}", rises < 0))
        if not _width(states):
            yield from (("go to a later state", y > x), ("go to an earlier state", y < x))
        elif len(x) * _width(states) <= _MOST_COORDINATE_WORK:
            for k, column in enumerate(_coordinates(states, np.union1d(x, y))):
                yield f"change coordinate {k}", column[x] != column[y]

    def _average(self, name: str, values: Floats) -> Comparison:
        """Σ f̄ is a martingale plus ĥ at the two ends of the path, so the martingale is what is tested.

        Any function would give a valid test. Without ĥ, f itself serves.
        """
        counts, centre, unit = self.counts, values[self.tally.first], np.ptp(values) or 1.0
        potential = values
        if self.law is not None:
            with suppress(AccuracyError, TooLargeError):
                potential = solve_poisson(self.chain, values).value
                self._note_few_draws(name, (values - centre) / unit, potential / unit, self.law)
        rises = (potential[counts.targets] - potential[counts.sources]) / self._typical_rise(potential)
        p_value = tilted_p_value(counts.total(rises).log_evidence, len(self.functions))
        quantity, *averages = self._averages((values - centre) / unit)
        expected, observed = (float(centre + unit * average) for average in averages)
        return Comparison(f"{quantity} {name}", expected, observed, p_value)

    def _typical_rise(self, potential: Floats) -> float:
        """The root mean square of the change in a move, which sets the scale of the tilts."""
        rates = self.chain.kernel.rates
        flows = rates.weights if self.law is None else rates.per_entry(self.law) * rates.weights
        rises = (potential[rates.indices] - rates.per_entry(potential)) / (np.ptp(potential) or 1.0)
        return math.sqrt(flows @ rises**2 / (flows.sum() or 1.0)) * float(np.ptp(potential)) or 1.0

    def _averages(self, values: Floats) -> tuple[str, Any, Any]:
        """The mean of a run like this one, or what stands in for it where that is slow to find, and what was seen."""
        kernel, length = self.chain.kernel, self.length if self.counts.timed else self.tally.length
        observed = self.time_in @ values / length
        if min(seconds(kernel, length)) < _QUICK_SECONDS:
            start = kernel.field.indicator(np.arange(kernel.n) == self.tally.first)
            return "average of", sum_moments(kernel, values, length, start, order=1).mean / length, observed
        if self.law is not None:
            return "long-run average of", self.law @ values, observed
        return "last value of", self.counts.exposure @ kernel.change(values), values[self.tally.last]

    def _note_few_draws(self, name: str, values: Floats, solution: Floats, law: Floats) -> None:
        centred = values - law @ values
        variance = law @ centred**2
        limit = 2 * (law * centred) @ solution - (not self.counts.timed) * variance
        if self.length * variance < _FEW_DRAWS * limit:
            self.doubts.append(f"it is worth about {self.length * variance / limit:.2g} independent draws of {name}")

    def _thin_coverage(self) -> Iterator[str]:
        counts, steps = self.counts, self.tally.steps
        surprises = float(counts.expected.sum() if counts.timed else counts.expected @ (1 - counts.steps.weights))
        if surprises < _FEW_SURPRISES and (steps.nnz > steps.n or counts.timed or self.tally.length < 2):
            yield f"only about {surprises:.0f} of its steps were left to chance, so even large errors could pass"
        if self.law is not None and (unseen := self.law @ (self.time_in == 0)) > _MUCH_UNSEEN:
            yield f"it never visits states that hold {unseen:.0%} of π, so their steps are untested"


def _width(states: States) -> int:
    """How many coordinates a state has, row by row if it is a grid."""
    return len(_flat(states[0]))


def _flat(state: Any) -> tuple[Any, ...]:
    if not isinstance(state, tuple):
        return ()
    return sum(state, ()) if state and all(isinstance(part, tuple) for part in state) else state


def _coordinates(states: States, positions: Indices) -> Iterator[Indices]:
    """For each coordinate, a code for its value in each of these states."""
    labels = list(map(_flat, states.take(positions)))
    for k in range(_width(states)):
        codes: dict[Any, int] = {}
        column = np.zeros(len(states), np.intp)
        column[positions] = [codes.setdefault(label[k : k + 1], len(codes)) for label in labels]
        yield column
