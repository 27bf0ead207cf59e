"""Mean times from each state to each other, and back to itself.

All pairs follow from one inverse, but by differences. Where those cancel, each half of the states is solved as a chain
of its own that is watched only there, and whose visits last as long as the detours took. That step only adds.
"""

import math
from dataclasses import replace

import numpy as np

from markovexact import progress
from markovexact.analysis.arguments import require_whole
from markovexact.analysis.hitting import hitting_times
from markovexact.analysis.rounding import cancels, refuse_floats, require_divisible
from markovexact.analysis.state_matrix import StateMatrix, require_square_table
from markovexact.arithmetic.protocol import Kernel, Solved
from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import Array
from markovexact.core import Core
from markovexact.results import Route, StateVector


def return_times(chain: Core) -> StateVector:
    """The mean time between two visits to each state, 1 / π(x), and `math.inf` at a transient state.

    In continuous time it runs from one arrival to the next, so it is infinite at an absorbing state too.

    >>> mx.MarkovChain([[0.75, 0.25], [0.75, 0.25]]).return_times()[1]
    4.0
    """
    require_whole(chain, "return_times")
    field, kernel = chain.field, chain.kernel
    frequency = field.zeros(chain.n_states)
    for members in chain.structure.closed_classes:
        solved = kernel.stationary(members)
        require_divisible(field, solved, "A return time")
        frequency[members] = chain.record("return_times", solved)
    leaving = kernel.rates.exits if kernel.is_continuous else field.one
    never = (frequency == field.zero) | (leaving == field.zero)
    frequency = frequency * leaving
    if not never.all():
        require_divisible(field, Solved(frequency[~never], solved.route), "A return time")
    times = field.export_array(field.one / (frequency + field.indicator(never)))
    times[never] = math.inf
    return StateVector(chain.states, times, "return time")


def passage_times(chain: Core) -> StateMatrix:
    """`m[x, y]` is the mean time from x to y: 0 if they are the same, and `math.inf` if y may never be reached.

    >>> mx.MarkovChain([[0.9, 0.1], [0.5, 0.5]], ["dry", "wet"]).passage_times()["dry", "wet"]
    10.0
    """
    require_whole(chain, "passage_times", "Use hitting_times for a symmetric target")
    require_square_table(chain.n_states, 10, "Use hitting_times for one target.")
    if chain.structure.n_classes == 1:
        times = chain.field.export_array(chain.record("passage_times", passage_matrix(chain)))
    else:
        targets = progress.track(chain.states, "Passage times", chain.n_states)
        times = np.column_stack([hitting_times(chain, [target]) for target in targets])
    return StateMatrix(chain.states, times, "mean passage time")


def passage_matrix(chain: Core) -> Solved:
    """`passage_times` of an irreducible chain, in its own numbers."""
    with np.errstate(all="ignore"):
        times, route = _between(chain.kernel, chain.field.zeros(chain.n_states) + chain.field.one)
    if route.error and not np.isfinite(times).all():
        refuse_floats("A passage time is beyond 1e308, where floats end")
    return Solved(times, route)


def _between(kernel: Kernel, durations: Array) -> Solved:
    """The passage times if each unit of time in a state costs its `durations`."""
    field, n = kernel.field, kernel.n
    if n == 1:
        return Solved(field.zeros((1, 1)), Route("none", "there is one state"))
    if kernel.structure.n_classes > 1:
        refuse_floats("A passage is too unlikely for floats")
    visits = field.zeros((n, n))
    visits[1:, 1:], route = kernel.killed(np.arange(1, n), field.indicator(np.eye(n - 1, dtype=bool)))
    weights = np.insert(kernel.rates.out_of(0) @ visits[1:, 1:], 0, field.one)  # π, up to a factor
    cycles, to_first = (weights @ durations) / weights, visits @ durations
    plus, minus = to_first[:, None] + cycles * visits.diagonal(), to_first + cycles * visits
    lost = cancels(field, plus, minus, 2 * route.error)
    np.fill_diagonal(lost, False)
    if lost.any():
        return _by_halves(kernel, durations)
    times = plus - minus
    np.fill_diagonal(times, field.zero)
    return Solved(times, replace(route, error=_amplified(route.error, plus, times)))


def _amplified(error: float, plus: Array, difference: Array) -> float:
    return error and 4 * error * float(np.max(plus / difference, where=difference > 0, initial=1))


def _by_halves(kernel: Kernel, durations: Array) -> Solved:
    field, n, errors = kernel.field, kernel.n, []
    moves = kernel.rates.dense(field.zero)
    times, positions = field.zeros((n, n)), np.arange(n)
    for seen, rest in ((slice(n // 2), slice(n // 2, n)), (slice(n // 2, n), slice(n // 2))):
        solved, outer = kernel.killed(positions[rest], np.column_stack([durations[rest], moves[rest, seen]]))
        away, arrival = solved[:, 0], solved[:, 1:]
        watched = moves[seen, seen] + field.matmul(moves[seen, rest], arrival)
        np.fill_diagonal(watched, field.zero)
        inner = field.kernel(Sparse.from_dense(watched), None)
        times[seen, seen], route = _between(inner, durations[seen] + moves[seen, rest] @ away)
        times[rest, seen] = away[:, None] + field.matmul(arrival, times[seen, seen])
        errors.append(route.error + outer.error)
    return Solved(times, Route("elimination, half of the states at a time", "differences would cancel", max(errors)))
