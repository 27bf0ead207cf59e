"""A discretisation of the Gibbs sampler for a one-way random effects model (Jones, section 5.3).

The observations of group i are normal about θᵢ with precision λₑ, and the θᵢ are normal about μ with precision λ_θ.
The prior of μ is standard normal, and that of each precision is Gamma(2, 2).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from markovexact.arrays import Floats
from markovexact.chain import MarkovChain
from markovexact.errors import InvalidChainError
from markovexact.limits import refusing
from markovexact.models.discretisation import discretised_gibbs, measurements
from markovexact.states import as_list
from markovexact.text import quote

_SHAPE, _RATE = 2, 2
_GROUPS = (-1.5, -0.5, -1.0), (0.0, 1.0, 0.5), (1.0, 2.5, 1.0)


@refusing
def hierarchical_gibbs(
    points: int = 3, scan: str = "systematic", groups: Sequence[Sequence[float]] = _GROUPS
) -> MarkovChain:
    """The sampler on a grid of `points` values for each of μ, θ₁, θ₂, …, λ_θ and λₑ, which it redraws in that order.

    `groups` lists the observations of each group; the default ones are made up. The observables are "mu", "theta1",
    "theta2", …, "lambda_theta" and "lambda_e". The result is in floats.

    >>> mx.models.hierarchical_gibbs(2).n_states
    64
    """
    data = [measurements(group, "A group") for group in as_list(groups, "groups")]
    if not data:
        raise InvalidChainError(f"groups is {quote(groups)}. Give a list of observations for each group.")
    sizes, means = np.array(list(map(len, data))), np.array(list(map(np.mean, data)))
    within = sum(len(group) * group.var() for group in data)

    def log_density(values: Floats) -> Any:
        mu, thetas, between, noise = values[0], values[1:-2], values[-2], values[-1]
        spread, misfit = ((thetas - mu) ** 2).sum(axis=0), (thetas.T - means) ** 2 @ sizes + within
        return _precision(between, len(data), spread) + _precision(noise, sizes.sum(), misfit) - mu * mu / 2

    guess = {"mu": 0.0, **{f"theta{k + 1}": mean for k, mean in enumerate(means)}, "lambda_theta": 1.0, "lambda_e": 1.0}
    return discretised_gibbs(log_density, guess, 2, points, scan)


def _precision(value: Any, count: int, squares: Any) -> Any:
    """The log-density of a precision's prior, and of `count` normal terms with this sum of squares."""
    return (_SHAPE - 1 + count / 2) * np.log(value) - (_RATE + squares / 2) * value
