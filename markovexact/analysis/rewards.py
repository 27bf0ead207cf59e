"""Expected totals of a reward that is earned at each step, or at a rate in continuous time.

With rewards of both signs, floats are accurate relative to the total of their absolute values.
"""

import math
from typing import Any

import numpy as np

from markovexact.analysis.arguments import Function, StateSet, expected_values, name_of
from markovexact.analysis.hitting import solve_on
from markovexact.analysis.stopping import goal_of, stopped_at
from markovexact.arithmetic.differences import complement
from markovexact.arithmetic.protocol import Field, Solved
from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import Array, Mask
from markovexact.core import Core
from markovexact.errors import InvalidChainError, UndefinedError
from markovexact.results import StateVector
from markovexact.text import in_brief, quote


def total_reward(chain: Core, f: Function, until: StateSet = None) -> StateVector:
    """The mean total of `f` from each state, over the states visited before `until` is reached, or for ever.

    It is infinite where the chain may be caught in a closed class that keeps paying.

    >>> mx.MarkovChain([[0.75, 0.25], [0, 1.0]]).total_reward([3, 0])
    StateVector({0: 12, 1: 0})
    """
    field = chain.field
    goal = goal_of(chain, until)
    rewards, structure = np.where(goal, field.zeros(1), expected_values(chain, f)), stopped_at(chain, goal).structure
    gains, losses = (structure.reaching(side) for side in _endless(chain, rewards, structure.recurrent))
    for position in np.flatnonzero(gains & losses)[:1]:
        raise UndefinedError(
            f"From {quote(chain.states[position])} both gains and losses go on for ever, so they have no total. "
            "Give until, or use mean or discounted_reward."
        )
    solved = solve_on(chain, ~structure.recurrent & ~gains & ~losses, rewards)
    totals = field.export_array(chain.record(f"total_reward({name_of(f)})", solved))
    totals[gains], totals[losses] = math.inf, -math.inf
    return StateVector(chain.states, totals, "total reward")


def _endless(chain: Core, rewards: Array, recurrent: Mask) -> tuple[Mask, Mask]:
    signs = np.zeros(chain.n_states, np.int8)
    signs[recurrent] = chain.field.signs(rewards[recurrent])
    return signs > 0, signs < 0


def discounted_reward(chain: Core, f: Function, discount: Any) -> StateVector:
    """The mean of Σ discountᵏ f(Xₖ) from each state, for a factor 0 ≤ `discount` < 1.

    In continuous time `discount` is a rate above 0, and the sum is the integral of exp(−discount · t) f(Xₜ).

    Parameters
    ----------
    f : function of the state in any form, or the name of a reward on transitions
    discount : number
        Give a factor that is very near 1 as a fraction or as text, which is taken from 1 before it is rounded.

    Returns
    -------
    StateVector

    Raises
    ------
    InvalidChainError
        If `discount` is out of its range.

    Examples
    --------
    >>> mx.MarkovChain([[0.5, 0.5], [0.5, 0.5]]).discounted_reward([1, 0], 0.5)
    StateVector({0: 1.5, 1: 0.5})
    """
    field, rates = chain.field, chain.kernel.rates
    rewards, given = expected_values(chain, f), field.number(discount)
    survival, death = (field.one, given) if chain.kernel.is_continuous else (given, complement(field, discount))
    if death == field.zero or len(field.negative(np.array([survival, death], field.dtype))):
        allowed = "a rate above 0" if chain.kernel.is_continuous else "a factor of at least 0 and below 1"
        raise InvalidChainError(f"discount is {in_brief(discount)}. Give {allowed}; total_reward has no discount.")
    moves = rates.like(rates.stored * survival)
    with np.errstate(over="ignore"):  # a true overflow shows in the solver's error estimate
        solved = solve_leaking(field, moves, field.zeros(chain.n_states) + death, rewards)
    return chain.vector(chain.record(f"discounted_reward({name_of(f)})", solved), "discounted reward")


def solve_leaking(field: Field, moves: Sparse, leak: Array, rhs: Array, *, transposed: bool = False) -> Solved:
    """`Kernel.killed` for these moves, with each state's `leak` as a move to one more state."""
    return field.kernel(moves.bordered(leak, field.zero), None).killed(np.arange(moves.n), rhs, transposed=transposed)
