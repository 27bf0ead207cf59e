"""A discretisation of the pump-failure Gibbs sampler (Jones, section 5.2).

Pump i fails a Poisson number of times, with mean yᵢ · timeᵢ. The rates yᵢ are Gamma(2, x), and x is Gamma(1, 1). Given
the rest, x is Gamma(2n + 1, 1 + Σ yᵢ), and yᵢ is Gamma(2 + failuresᵢ, timeᵢ + x).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from markovexact.arrays import Floats
from markovexact.chain import MarkovChain
from markovexact.errors import InvalidChainError
from markovexact.limits import refusing
from markovexact.models.discretisation import discretised_gibbs, measurements

_SHAPE = 2


@refusing
def pump_gibbs(
    points: int = 6, scan: str = "systematic", failures: Sequence[int] = (5, 1), times: Sequence[float] = (4.0, 2.0)
) -> MarkovChain:
    """The sampler on a grid of `points` values for each of x, y₁, y₂, …, which it redraws in that order.

    The observables are "x", "y1", "y2", … The default data are made up, and small. The result is in floats.

    >>> round(mx.models.pump_gibbs(8).mean("x"), 2)
    1.71
    """
    counts, spans = measurements(failures, "failures", 0), measurements(times, "times", 1e-100)
    if len(counts) != len(spans):
        raise InvalidChainError(f"There are {len(counts)} failure counts and {len(spans)} times. Give one each a pump.")

    def log_density(values: Floats) -> Any:
        x, rates = values[0], values[1:]
        return (
            _SHAPE * len(counts) * np.log(x)
            - x * (1 + rates.sum(axis=0))
            + (_SHAPE - 1 + counts) @ np.log(rates)
            - spans @ rates
        )

    guess = {"x": 1.0} | {f"y{k + 1}": rate for k, rate in enumerate((counts + _SHAPE) / (spans + 1))}
    return discretised_gibbs(log_density, guess, len(guess), points, scan)
