"""The usual estimates of σ² from one path, beside the exact value."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from markovexact.analysis.arguments import Function, float_values, whole_number
from markovexact.analysis.variance import asymptotic_variance
from markovexact.arrays import Floats
from markovexact.core import Core
from markovexact.errors import InvalidChainError
from markovexact.simulation.observed import positions_along
from markovexact.tables import Table, Tabular


@dataclass(frozen=True, repr=False)
class VarianceEstimates(Tabular):
    """σ² from the chain, and two estimates of it from a path of `n` states."""

    exact: Any
    batch_means: float
    initial_sequence: float
    n: int
    batches: int

    def table(self) -> Table:
        rows = [
            ("exact", self.exact),
            (f"batch means, {self.batches:,} batches", self.batch_means),
            ("initial monotone sequence", self.initial_sequence),
        ]
        return Table(f"σ² from a path of {self.n:,} states", ("method", "σ²"), rows)


def variance_estimates(chain: Core, f: Function, path: Any, *, batches: int | None = None) -> VarianceEstimates:
    """Estimate σ² from `path` by batch means, with about √n batches, and by Geyer's initial monotone sequence.

    The second assumes a reversible chain.

    >>> chain = mx.models.hard_core(2, 2)
    >>> found = chain.variance_estimates("occupied", chain.simulate(100_000, seed=1))
    >>> found.exact, round(found.batch_means), round(found.initial_sequence)
    (2.017492711370, 2, 2)
    """
    series = float_values(chain, f)[positions_along(chain.states, path)]
    count = math.isqrt(len(series)) if batches is None else whole_number(batches, "batches", 2)
    if not 2 <= count <= len(series):
        raise InvalidChainError(
            f"A path of {len(series):,} states is too short to cut into batches. Give a longer one."
        )
    series = series - series[0]
    series -= series.mean()
    size = len(series) // count
    means = series[: count * size].reshape(count, size).mean(axis=1)
    exact = asymptotic_variance(chain, f)
    return VarianceEstimates(exact, size * float(means.var(ddof=1)), _initial_sequence(series), len(series), count)


def _initial_sequence(centred: Floats) -> float:
    """Sums of neighbouring autocovariances are positive and falling, so they are used only as far as they are."""
    from scipy.fft import irfft, next_fast_len, rfft

    n, padded = len(centred), next_fast_len(2 * len(centred), real=True)
    covariances = irfft(np.abs(rfft(centred, padded)) ** 2, padded)[: n - n % 2] / n
    pairs = np.maximum(np.minimum.accumulate(covariances[::2] + covariances[1::2]), 0)
    return max(float(2 * pairs.sum() - covariances[0]), 0.0)
