"""The time at which a set is first reached: its variance, and its law."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from markovexact import progress
from markovexact.analysis.arguments import Start, StateSet, run_length, start_law, whole_number
from markovexact.analysis.hitting import solve_on, sure_to_reach, target_set
from markovexact.analysis.rounding import cancels, refuse_floats
from markovexact.analysis.variance import timed
from markovexact.arithmetic import evolution
from markovexact.arithmetic.protocol import SMALLEST, TOLERANCE, Solved
from markovexact.arrays import Array, Mask
from markovexact.core import Core
from markovexact.errors import TooLargeError
from markovexact.limits import require_memory
from markovexact.results import StateVector

_ROUNDING = 4e-16  # of a difference of two floats, relative to them
_VARIANCE_FLOOR = 1e-12  # of the squared mean
_MOST_SECONDS = 3600


def goal_of(chain: Core, until: StateSet) -> Mask:
    """The states at which to stop, of which there are none without `until`."""
    return np.zeros(chain.n_states, bool) if until is None else target_set(chain, until)


def stopped_at(chain: Core, goal: Mask) -> Core:
    """The chain with the states of `goal` made absorbing."""
    if not goal.any():
        return chain
    rates, holding = chain.kernel.rates, chain.kernel.holding
    stays = None if holding is None else np.where(goal, chain.field.indicator(goal), holding)
    return Core.from_kernel(chain.field.kernel(rates.only_rows(~goal), stays), chain.states)


def hitting_time_variances(chain: Core, target: StateSet) -> StateVector:
    """The variance of the time to reach `target` from each state, and `math.inf` where it may never be reached.

    Where the time is nearly certain, floats are accurate to 1e-12 of its squared mean.

    >>> mx.MarkovChain([[0.75, 0.25], [0, 1.0]]).hitting_time_variances(1)[0]
    12.0
    """
    field, goal = chain.field, target_set(chain, target)
    sure = sure_to_reach(chain, goal)
    inside = sure & ~goal
    mean, first = solve_on(chain, inside, field.indicator(inside))
    square, route = solve_on(
        chain, inside, 2 * mean if chain.kernel.is_continuous else 2 * mean - field.indicator(inside)
    )
    variance, route = square - mean * mean, route.plus(first)
    if route.error:
        error_bound = 2 * route.error * square
        if (cancels(field, square, mean * mean, route.error) & inside).any():
            variance, error_bound = _from_increments(chain, inside, mean, variance, route.error)
        scale = variance + _VARIANCE_FLOOR / TOLERANCE * mean * mean
        route = replace(route, error=float(np.max(error_bound[inside] / np.maximum(scale[inside], SMALLEST))))
        if not route.error <= TOLERANCE:
            refuse_floats("The variance of this hitting time is too small beside its mean for floats")
    variances = field.export_array(chain.record("hitting_time_variances", Solved(variance, route)))
    variances[~sure] = math.inf
    return StateVector(chain.states, variances, "hitting time variance")


def _from_increments(chain: Core, inside: Mask, mean: Array, by_moments: Array, error: float) -> tuple[Array, Array]:
    """The variance as the total of squared surprises, wherever that rounds less than the moments do, and its error."""
    rates, holding = chain.kernel.rates, chain.kernel.holding
    surprises = mean[rates.indices] - rates.per_entry(mean) + (holding is not None)
    spread = rates.row_sums(rates.weights * surprises**2) + (0 if holding is None else holding)
    noise = rates.row_sums(rates.weights * (_ROUNDING * (mean[rates.indices] + rates.per_entry(mean))) ** 2)
    variance, noise = solve_on(chain, inside, np.column_stack([spread, noise])).value.T
    noise = noise + (error * mean) ** 2
    by_increments = 2 * np.sqrt(variance) * np.sqrt(noise) + noise + error * variance
    of_moments = 2 * error * (mean * mean + variance)
    variance = np.where(by_increments < of_moments, variance, np.maximum(by_moments, 0))
    return variance, np.minimum(by_increments, of_moments)


def hitting_within(chain: Core, target: StateSet, n: Any) -> StateVector:
    """The probability, from each state, of reaching `target` in at most `n` steps, or by time `n`.

    >>> mx.MarkovChain([[0.5, 0.5], [1.0, 0]]).hitting_within(1, 3)[0]
    0.875
    """
    goal, length = target_set(chain, target), run_length(chain, n)
    stopped, arrived = timed(stopped_at(chain, goal), chain.field.indicator(goal))
    chances = stopped.kernel.advance(arrived, length, backward=True)
    return stopped.vector(stopped.field.probabilities(chances), "hitting probability")


def hitting_time_distribution(chain: Core, target: StateSet, n: int, start: Start = None) -> Array:
    """The probabilities that `target` is first reached at step 0, 1, …, `n`. What is left over comes later, or never.

    >>> mx.MarkovChain([[0.5, 0.5], [1.0, 0]]).hitting_time_distribution(1, 3, start=0)
    array([0.   , 0.5  , 0.25 , 0.125])
    """
    field, goal, steps = chain.field, np.flatnonzero(target_set(chain, target)), whole_number(n, "n")
    if evolution.seconds(chain.kernel, steps)[0] > _MOST_SECONDS:
        raise TooLargeError(f"Following {steps:.3g} steps would take hours. Use hitting_within for a few values of n.")
    require_memory(8 * steps, f"A law on {steps:,} times", "Use hitting_within for a few values of n.")
    law, chances = start_law(chain, start).copy(), field.zeros(steps + 1)
    for step in progress.track(range(steps + 1), "Stepping", steps):
        chances[step], law[goal] = law[goal].sum(), field.zero
        law = chain.kernel.push(law)
    return field.export_array(field.probabilities(chances))
