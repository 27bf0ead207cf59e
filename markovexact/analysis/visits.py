"""Expected visits, and the matrices made of them.

With G the visits before one state is reached, the deviation matrix is (I − 1π) G (I − 1π). If that state has the
largest π, no entry of G exceeds four times the largest of the result, so little cancels.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from markovexact.analysis.arguments import Start, StateSet, require_one_law, require_whole, start_law
from markovexact.analysis.hitting import solve_on
from markovexact.analysis.passage import passage_matrix
from markovexact.analysis.rounding import cancels, heavy_state, widened
from markovexact.analysis.state_matrix import StateMatrix, require_square_table
from markovexact.analysis.stopping import goal_of, stopped_at
from markovexact.arithmetic.protocol import Solved
from markovexact.core import Core
from markovexact.errors import ReducibleChainError, UndefinedError
from markovexact.results import StateVector
from markovexact.states import ListedStates


def expected_visits(chain: Core, start: Start, until: StateSet = None) -> StateVector:
    """The mean number of visits to each state from `start`, the one at time 0 included, before `until` is reached.

    It is `math.inf` at the recurrent states that can be reached. In continuous time it is the time spent there.

    >>> mx.MarkovChain([[0.5, 0.5, 0], [0, 0.75, 0.25], [0, 0, 1.0]]).expected_visits(0)
    StateVector({0: 2, 1: 4, 2: inf})
    """
    law = start_law(chain, start)
    goal = goal_of(chain, until)
    structure = stopped_at(chain, goal).structure
    reached = structure.reached_from(law != chain.field.zero) & ~goal
    solved = solve_on(chain, reached & ~structure.recurrent, law, transposed=True)
    visits = chain.field.export_array(chain.record("expected_visits", solved))
    visits[reached & structure.recurrent] = math.inf
    return StateVector(chain.states, visits, "visits")


def visit_matrix(chain: Core) -> StateMatrix:
    """The mean visits from each transient state to each: N = (I − Q)⁻¹, an absorbing chain's fundamental matrix.

    >>> mx.MarkovChain([[0.5, 0.5, 0], [0, 0.75, 0.25], [0, 0, 1.0]]).visit_matrix()[0, 1]
    4.0
    """
    require_whole(chain, "visit_matrix", "Use expected_visits for the visits to each orbit")
    transient = np.flatnonzero(~chain.structure.recurrent)
    if not len(transient):
        raise UndefinedError("No state is transient, so all visits are endless. Use expected_visits with until.")
    require_square_table(len(transient), 6, "Use expected_visits for one start.")
    solved = chain.kernel.killed(transient, chain.field.indicator(np.eye(len(transient), dtype=bool)))
    visits = chain.field.export_array(chain.record("visit_matrix", solved))
    return StateMatrix(ListedStates(chain.states.take(transient)), visits, "visits")


def _pinned_visits(chain: Core) -> Solved:
    require_square_table(chain.n_states, 8, "Use poisson for one function, or hitting_times for one target.")
    others = np.arange(chain.n_states) != heavy_state(chain)
    return solve_on(chain, others, chain.field.indicator(np.diag(others)))


def _deviation(chain: Core) -> Solved:
    law, (visits, route) = chain.kernel.law.value, _pinned_visits(chain)
    centred = visits - np.multiply.outer(visits.sum(axis=1), law)
    return widened(Solved(centred - law @ centred, route.plus(chain.kernel.law.route)), 8, chain.n_states)


def deviation_matrix(chain: Core) -> StateMatrix:
    """D = Σ (Pⁿ − 1π), the visits in excess of the long-run share. `poisson(f)` is Df.

    In continuous time the sum is an integral. Floats are accurate relative to the largest entry.

    >>> mx.MarkovChain([[0.75, 0.25], [0.25, 0.75]]).deviation_matrix()[0, 1]
    -1.0
    """
    require_whole(chain, "deviation_matrix")
    require_one_law(chain, "deviation_matrix")
    deviation = chain.record("deviation_matrix", _deviation(chain))
    return StateMatrix(chain.states, chain.field.export_array(deviation), "deviation matrix")


def fundamental_matrix(chain: Core) -> StateMatrix:
    """Z = (I − P + 1π)⁻¹ = D + 1π, of an irreducible chain. For an absorbing chain, see `visit_matrix`.

    >>> mx.MarkovChain([[0.75, 0.25], [0.25, 0.75]]).fundamental_matrix()[0, 0]
    1.5
    """
    require_whole(chain, "fundamental_matrix")
    _require_irreducible(chain, "fundamental_matrix", "For an absorbing chain's N = (I − Q)⁻¹, use visit_matrix")
    fundamental = chain.record("fundamental_matrix", _deviation(chain)) + chain.kernel.law.value
    return StateMatrix(chain.states, chain.field.export_array(fundamental), "fundamental matrix")


def kemeny_constant(chain: Core) -> Any:
    """The mean time to reach a state drawn from π, which is the same from every start: the trace of D.

    The time to reach the start itself counts as 0. Counting its return time instead adds 1.

    >>> mx.MarkovChain([[0.75, 0.25], [0.25, 0.75]]).kemeny_constant()
    2.0
    """
    require_whole(chain, "kemeny_constant")
    _require_irreducible(chain, "kemeny_constant", "Keep one closed class first, with censor")
    law, (visits, route) = chain.kernel.law.value, _pinned_visits(chain)
    there_and_back, back = visits.diagonal().sum(keepdims=True), (law * visits.sum(axis=1)).sum(keepdims=True)
    constant, route = (there_and_back - back)[0], route.plus(chain.kernel.law.route)
    if cancels(chain.field, there_and_back, back, route.error).any():
        times, route = passage_matrix(chain)
        constant, route = times[0] @ law, route.plus(chain.kernel.law.route)
    elif route.error:
        route = replace(route, error=2 * route.error * float(there_and_back[0] / constant))
    return chain.field.export(chain.record("kemeny_constant", widened(Solved(constant, route))))


def _require_irreducible(chain: Core, question: str, remedy: str) -> None:
    if chain.structure.n_classes > 1:
        raise ReducibleChainError(
            f"{question} needs an irreducible chain, but this one has {chain.structure.n_classes:,} communicating "
            f"classes. {remedy}."
        )
