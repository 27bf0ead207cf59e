"""First passage: the chance of reaching a set, and the time that it takes.

The graph settles every 0, 1 and ∞. What is left is a solve with the chain killed outside the undecided states.
"""

import math
from typing import Any

import numpy as np

from markovexact.analysis.arguments import StateSet, subset
from markovexact.analysis.classes import require_known_structure
from markovexact.arithmetic.protocol import Solved
from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import Array, Mask
from markovexact.core import Core
from markovexact.errors import InvalidChainError
from markovexact.limits import require_memory
from markovexact.results import Route, StateVector
from markovexact.text import quote

_BY_GRAPH = Route("the graph alone", "no state's answer is left open by it")


def hitting_times(chain: Core, target: StateSet) -> StateVector:
    """The mean time to reach `target` from each state: 0 on it, and `math.inf` where it may never be reached.

    >>> mx.MarkovChain([[0.5, 0.5, 0], [0, 0.75, 0.25], [0, 0, 1.0]]).hitting_times(1)
    StateVector({0: 2, 1: 0, 2: inf})
    """
    goal = target_set(chain, target)
    sure = sure_to_reach(chain, goal)
    solved = solve_on(chain, sure & ~goal, chain.field.indicator(sure))
    times = chain.field.export_array(chain.record("hitting_times", solved))
    times[~sure] = math.inf
    return StateVector(chain.states, times, "hitting time")


def hitting_probabilities(chain: Core, target: StateSet, avoid: StateSet = ()) -> StateVector:
    """The probability, from each state, of reaching `target` before `avoid`.

    >>> mx.models.reset_walk(0.5, 3).hitting_probabilities(3, avoid=0)[1]
    0.25
    """
    goal = target_set(chain, target)
    barred = np.zeros_like(goal) if isinstance(avoid, tuple) and not avoid else subset(chain, avoid)
    for position in np.flatnonzero(goal & barred)[:1]:
        raise InvalidChainError(f"State {quote(chain.states[position])} is in both target and avoid. Drop it from one.")
    possible = chain.structure.reaching(goal, ~barred if barred.any() else None)
    sure = ~chain.structure.reaching(~possible, ~goal) if not possible.all() else possible
    ones = chain.field.indicator(sure)
    chances = chain.record("hitting_probabilities", solve_on(chain, possible & ~sure, chain.kernel.rates.times(ones)))
    return chain.vector(chain.field.probabilities(chances + ones), "hitting probability")


def absorption_probabilities(chain: Core) -> StateVector:
    """For each state, a tuple with the probability of ending in each of `recurrent_classes`.

    `np.asarray` of the result is the matrix with a row for each state and a column for each class.

    >>> mx.MarkovChain([[1.0, 0, 0], [0.125, 0.5, 0.375], [0, 0, 1.0]]).absorption_probabilities()[1]
    (0.25, 0.75)
    """
    require_known_structure(chain, "absorption_probabilities")
    closed, field = chain.structure.closed_classes, chain.field
    require_memory(
        40 * chain.n_states * len(closed),
        f"A table of {chain.n_states:,} states by {len(closed):,} closed classes",
        "Use hitting_probabilities for the classes that matter.",
    )
    ends = field.zeros((chain.n_states, len(closed)))
    for column, members in enumerate(closed):
        ends[members if len(closed) > 1 else slice(None), column] = field.one
    transient = ~chain.structure.recurrent if len(closed) > 1 else np.zeros(chain.n_states, bool)
    solved = solve_on(chain, transient, _into_classes(chain))
    return chain.vector(field.probabilities(ends + chain.record("absorption_probabilities", solved)), "absorption")


def _into_classes(chain: Core) -> Array:
    """The weight of the moves from each state into each closed class."""
    structure = chain.structure
    moves: Sparse = chain.kernel.rates.where(structure.recurrent[chain.kernel.rates.indices])
    column_of = np.zeros(structure.n_classes, np.intp)
    column_of[[structure.class_of[members[0]] for members in structure.closed_classes]] = np.arange(
        len(structure.closed_classes)
    )
    weights = chain.field.zeros((chain.n_states, len(structure.closed_classes)))
    np.add.at(weights, (moves.sources, column_of[structure.class_of[moves.indices]]), moves.weights)
    return weights


def target_set(chain: Core, target: StateSet) -> Mask:
    """The states of a target, of which there must be at least one."""
    goal = subset(chain, target)
    if not goal.any():
        raise InvalidChainError("The target is empty: no state matches it. Give at least one state.")
    return goal


def sure_to_reach(chain: Core, goal: Mask) -> Mask:
    """The states from which `goal` is reached with probability 1."""
    lost = ~chain.structure.reaching(goal)
    return ~chain.structure.reaching(lost, ~goal) if lost.any() else ~lost


def solve_on(chain: Core, inside: Mask, rhs: Any, *, transposed: bool = False) -> Solved:
    """The expected total of `rhs` until the chain leaves `inside`, which it must be sure to do. It is 0 outside."""
    total, route = chain.field.zeros(rhs.shape), _BY_GRAPH
    if inside.any():
        total[inside], route = chain.kernel.killed(np.flatnonzero(inside), rhs[inside], transposed=transposed)
    return Solved(total, route)
