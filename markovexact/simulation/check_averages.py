"""Compare run averages with their exact finite-run mean and variance."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from markovexact.analysis.arguments import Function, Start, float_values, name_of, run_length, start_law
from markovexact.analysis.derived import in_floats
from markovexact.analysis.stationary import variance
from markovexact.analysis.variance import asymptotic_variance, average_moments
from markovexact.arithmetic import field_named
from markovexact.arrays import Floats
from markovexact.core import Core
from markovexact.errors import AccuracyError, InvalidChainError, ReducibleChainError, TooLargeError
from markovexact.results import Comparison, Verdict
from markovexact.simulation.evidence import against_mean, against_variance, require_level
from markovexact.simulation.moments import kurtosis
from markovexact.states import as_list
from markovexact.text import quote

_FEW_RUNS = 20


def check_averages(
    chain: Core, f: Function, averages: Any, n: Any, start: Start = None, *, level: float = 0.001
) -> Verdict:
    """Test the averages of `f` over independent runs of length `n` from another simulator.

    The runs began at `start`, or from π. Their mean and their variance are compared with the exact values for such a
    run, so no burn-in is needed. A right simulator fails with probability at most `level`.

    >>> chain = mx.models.hard_core(2, 2)
    >>> wrong = mx.models.hard_core(2, 2, p=0.55).simulate_averages("occupied", n=100, runs=500, seed=1)
    >>> chain.check_averages("occupied", wrong, n=100).passed
    False
    """
    require_level(level)
    runs, length = Runs.of(chain, f, start), run_length(chain, n, positive=True)
    seen = _read(averages)
    slack = (1e-6 if getattr(averages, "dtype", None) == np.float32 else 1e-14) * float(np.abs(seen).max())
    seen = seen - runs.centre
    summary = f"{len(seen):,} averages of {name_of(f)} over n = {length:,.10g}, against exact values"
    low, high = runs.values.min(), runs.values.max()
    margin = slack + 1e-9 * max(-low, high, abs(runs.centre))
    for run in np.flatnonzero((seen < low - margin) | (seen > high + margin))[:1]:
        note = (
            f"The average at position {run} is {seen[run] + runs.centre:.10g}, which is impossible: "
            f"f lies between {low + runs.centre:.10g} and {high + runs.centre:.10g}."
        )
        return Verdict(False, summary, 0.0, notes=(note,), details={"position": int(run)})
    verdict = replace(runs.judge(seen, length, level, slack), summary=summary)
    if verdict.passed and runs.limit and length < runs.correlation_time:
        time = runs.correlation_time
        note = f"The runs are too short to tell about the long run: the autocorrelation time is {time:.3g}."
        return replace(verdict, notes=(*verdict.notes, note), details={**verdict.details, "too_short": True})
    return verdict


def _read(averages: Any) -> Floats:
    if isinstance(averages, str) or not np.iterable(averages) or getattr(averages, "ndim", 1) != 1:
        raise InvalidChainError(f"averages is {quote(averages)}. Give a list with one average for each run.")
    try:
        seen = field_named("float").array(
            averages if isinstance(averages, np.ndarray) else as_list(averages, "The list")
        )
    except InvalidChainError as error:
        raise InvalidChainError(f"averages: {error}") from None
    if not len(seen):
        raise InvalidChainError("averages is empty. Give one average for each run.")
    return seen


@dataclass(frozen=True)
class Runs:
    """Runs of a chain in floats. `values` are those of f less `centre`: a huge constant would drown their sums."""

    chain: Core
    values: Floats
    centre: float
    start: Floats | None

    @staticmethod
    def of(chain: Core, f: Function, start: Start) -> "Runs":
        values = float_values(chain, f)
        law = None if start is None else chain.field.floats(start_law(chain, start))
        chain = in_floats(chain)
        centre = float(values[start_law(chain, law).argmax()])
        return Runs(chain, values - centre, centre, law)

    @cached_property
    def limit(self) -> float | None:
        """σ², if it can be had."""
        with suppress(AccuracyError, ReducibleChainError, TooLargeError):
            return float(asymptotic_variance(self.chain, self.values))
        return None

    @cached_property
    def correlation_time(self) -> float:
        return self.limit / variance(self.chain, self.values) if self.limit else 0.0

    def judge(self, averages: Floats, length: Any, level: float, slack: float = 0) -> Verdict:
        """Two tests of centred averages, each at half of `level`. `slack` is the rounding that they came with."""
        exact, runs = average_moments(self.chain, self.values, length, self.start), len(averages)
        deviations, spread = averages - exact.mean, math.sqrt(exact.variance)
        slack += 1e-9 * max(float(np.abs(averages).max()), abs(exact.mean)) + 1e-13 * float(np.abs(self.values).max())
        tails = 1.0
        if spread > 100 * slack:
            tails = kurtosis(self.chain, self.values, length, self.start, exact)
            scores = deviations / spread
            p_mean = against_mean(scores - np.clip(scores.mean(), -slack / spread, slack / spread))
            p_variance = against_variance(scores**2, tails)
        else:  # every run has the same average, up to rounding; this is Chebyshev's inequality
            beyond = max(float(np.abs(deviations).max()) - 100 * slack, 0)
            p_mean = p_variance = min(1.0, runs * (spread / beyond) ** 2) if beyond else 1.0
        p_value, observed = min(1.0, 2 * min(p_mean, p_variance)), float((deviations**2).mean())
        notes = _doubts(runs, tails) if p_value >= level and spread > 100 * slack else []
        mean, seen = exact.mean + self.centre, float(averages.mean()) + self.centre
        comparisons = (
            Comparison("mean of the average", mean, seen, p_mean),
            Comparison("n · variance of the average", length * exact.variance, length * observed, p_variance),
        )
        details = {
            "n": length, "runs": runs, "level": level, "asymptotic_variance": self.limit, "too_short": bool(notes),
            "exact_mean": mean, "simulated_mean": seen,
            "exact_variance": exact.variance, "simulated_variance": observed,
        }  # fmt: skip
        beside = [] if self.limit is None else [f"σ², the limit of n · variance: {self.limit:.10g}"]
        return Verdict(p_value >= level, "", p_value, comparisons, (*beside, *notes), details)


def _doubts(runs: int, tails: float) -> list[str]:
    if runs < _FEW_RUNS:
        return [f"The sample is too short to tell: with so few runs ({runs}), even large errors could pass."]
    if tails > max(runs / 10, 6):
        return [
            "The runs are too short to tell much: rare ones may carry most of the variance. Use more or longer runs."
        ]
    return []
