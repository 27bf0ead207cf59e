"""The transition counts of a path, and the tests that compare them with the chain's."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import Floats, Indices
from markovexact.simulation.evidence import against_rows, nearest_tilt, tilts_from


class Jump(NamedTuple):
    """A step of a path: the position of the state that it leads to, and the positions of its ends among the states."""

    position: int
    source: int
    target: int


class Finding(NamedTuple):
    expected: float
    observed: float
    log_evidence: float


class Tally:
    """How often each possible step was taken."""

    def __init__(self, steps: Sparse) -> None:
        self.steps = steps
        self._numbers = csr_array((np.arange(1, steps.nnz + 1), steps.indices, steps.indptr), (steps.n, steps.n))
        self.counts = np.zeros(steps.nnz, np.int64)
        self.length, self.first, self.last = 0, -1, -1

    def add(self, block: Indices) -> Jump | None:
        """Count the next stretch of the path, or return its first impossible step."""
        walked = np.append(self.last, block) if self.length else block
        self.first = self.first if self.length else int(block[0])
        taken = self._numbers[walked[:-1], walked[1:]] if len(walked) > 1 else np.ones(0, int)
        if not taken.all():
            k = int(np.argmin(taken))
            return Jump(max(self.length, 1) + k, int(walked[k]), int(walked[k + 1]))
        np.add.at(self.counts, taken - 1, 1)
        self.length, self.last = self.length + len(block), int(block[-1])
        return None

    @cached_property
    def departures(self) -> Indices:
        return self.steps.row_sums(self.counts)


class Counts:
    """The rows that a path has tried, with the `exposure` of each: its visits or, for a timed path, the time there.

    A timed path has a `slack`: how far rounding may have moved each exposure. The tests assume the worst of it.
    """

    def __init__(self, steps: Sparse, counts: Indices, exposure: Floats, slack: Floats | None = None) -> None:
        self.exposure, self.timed = exposure, slack is not None
        self.slack = np.zeros_like(exposure) if slack is None else slack
        tried = steps.per_entry(exposure + self.slack > 0) | (counts > 0)
        self.steps, self.counts = steps.where(tried), counts[tried]
        self.sources, self.targets = self.steps.sources, self.steps.indices
        self.expected = exposure[self.sources] * self.steps.weights

    def _cumulant(self, excess: Floats) -> Floats:
        """log E e^(λg) for one unit of exposure, from E (e^(λg) − 1)."""
        return excess if self.timed else np.log1p(np.maximum(excess, 1e-12 - 1))

    def each_step(self) -> tuple[int, Finding]:
        """The step whose own count is least plausible."""
        exposure, weights = self.exposure[self.sources], self.steps.weights
        tilts = self._tilts(self.counts, self.expected, exposure)
        cumulants = self._cumulant(weights * np.expm1(tilts))
        evidence = tilts * self.counts - exposure * cumulants - self.slack[self.sources] * np.abs(cumulants)
        worst = int(np.argmax(evidence))
        return worst, Finding(self.expected[worst], self.counts[worst], evidence[worst])

    def _tilts(self, seen: Any, expected: Any, exposure: Any) -> Any:
        """About the log odds ratio of what was seen."""
        ratio = np.log(seen + 0.05) - np.log(expected + 1e-300)
        if not self.timed:
            ratio -= np.log(exposure - seen + 0.05) - np.log(np.maximum(exposure - expected, 1e-300))
        return nearest_tilt(ratio)

    def total(self, g: Floats) -> Finding:
        """The sum of g over the steps taken, against what was to be expected from the states that they left."""
        steps, weights = self.steps, self.steps.weights
        centred = g if self.timed else g - steps.per_entry(steps.row_sums(weights * g))  # this only spares rounding
        seen = float(self.counts @ centred)
        gap, spread = seen - float(self.expected @ centred), float(self.expected @ centred**2)
        best = 0.0
        # The normal law's tilt is too large when rare steps carry the sum, so go down from it while that helps.
        for tilt in tilts_from(gap / spread) if gap * gap > 4 * spread > 0 else ():
            with np.errstate(over="ignore", invalid="ignore"):
                cumulants = self._cumulant(steps.row_sums(weights * np.expm1(tilt * centred)))
                evidence = tilt * seen - float(self.exposure @ cumulants + self.slack @ np.abs(cumulants))
            if best > max(evidence, 0):
                break
            best = max(best, evidence)
        return Finding(float(self.expected @ g), float(self.counts @ g), best)

    def all_rows(self) -> tuple[float, float, float]:
        """The expectation and the value of Pearson's χ² over the common steps, and a p-value for all steps."""
        steps = self.steps
        totals, chances = steps.row_sums(self.counts), steps.weights / steps.per_entry(steps.row_sums(steps.weights))
        expected = totals[self.sources] * chances
        used = expected >= 5
        pearson = float(((self.counts[used] - expected[used]) ** 2 / expected[used]).sum())
        return float((1 - chances[used]).sum()), pearson, against_rows(self.counts, chances, totals)
