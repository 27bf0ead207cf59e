"""The total variation distance after n steps: to π, between two starts, and between the two farthest states."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from markovexact.analysis.arguments import Start, require_one_law, require_whole, run_length, start_law
from markovexact.analysis.ergodicity import following
from markovexact.analysis.ergodicity.order import absolute, below, greatest, position_of_largest, variation
from markovexact.analysis.variance import timed
from markovexact.arithmetic.protocol import Field, Kernel
from markovexact.arrays import Array
from markovexact.compiled import in_parallel
from markovexact.core import Core
from markovexact.errors import ParameterError

_LEADS = 24  # rows compared with all others at a time
_TWO_STARTS = "Use tv_between for two starts that you choose."


def tv_distance(chain: Core, n: Any, start: Start = None) -> Any:
    """The total variation distance between the law of Xₙ and π, from `start` or from the worst state.

    It is the largest difference over sets, so it is at most 1. A sequence `n` gives an array.

    >>> mx.MarkovChain([[0.75, 0.25], [0.25, 0.75]]).tv_distance(range(3))
    array([0.5  , 0.25 , 0.125])
    """
    require_whole(chain, "tv_distance")
    require_one_law(chain, "tv_distance")
    return following.shaped(n, distances(chain, following.lengths_of(chain, n), start))


def distances(chain: Core, lengths: Sequence[Any], start: Start) -> Array:
    """`tv_distance` for a list of lengths."""
    if start is None:
        (chain,) = timed(chain)
        return over_starts(chain.kernel, lengths, "The worst start's distance", following.GIVE_A_START)
    chain, law = timed(chain, start_law(chain, start))
    limit = chain.kernel.law.value
    return _curve(chain.kernel, law - limit, lengths, limit)


def over_starts(kernel: Kernel, lengths: Sequence[Any], job: str, remedy: str, weights: Array | None = None) -> Array:
    """For each length, the largest distance to π over all starts, or with `weights` the weighted sum."""
    field = kernel.field
    reduce: Callable[[Array], Any] = partial(greatest, field) if weights is None else np.sum
    found: dict[Any, list[Any]] = {length: [] for length in lengths}
    for part in following.groups(kernel, np.arange(kernel.n), lengths, job, remedy):
        limit = kernel.law.value
        deviations = following.units(kernel, part) - limit[:, None]
        for length, moved in following.follow(kernel, deviations, lengths, limit=limit):
            each = variation(field, moved)
            found[length].append(reduce(each if weights is None else each * weights[part]))
    values = [reduce(np.array(found[length], field.dtype)) for length in lengths]
    return field.export_array(field.probabilities(np.array(values, field.dtype)))


def _curve(kernel: Kernel, difference: Array, lengths: Sequence[Any], limit: Array | None) -> Array:
    field, path = kernel.field, following.follow(kernel, difference[:, None], lengths, limit=limit)
    found = {length: np.add.reduce(absolute(field, moved[:, 0])) for length, moved in path}
    return field.export_array(field.probabilities(np.array([found[length] for length in lengths], field.dtype) / 2))


def tv_between(chain: Core, n: Any, first: Start, second: Start) -> Any:
    """The total variation distance between the laws of Xₙ from two starts. A sequence `n` gives an array.

    >>> mx.models.reset_walk(0.25, 5).tv_between(2, 1, -1)
    0.0625
    """
    require_whole(chain, "tv_between")
    lengths = following.lengths_of(chain, n)
    chain, difference = timed(chain, start_law(chain, first) - start_law(chain, second))
    return following.shaped(n, _curve(chain.kernel, difference, lengths, None))


def dobrushin_coefficient(chain: Core, steps: Any = 1) -> Any:
    """The largest `tv_between` two states after `steps`. Those steps shrink any distance by at least this factor.

    >>> mx.MarkovChain([[0.9, 0.1], [0.4, 0.6]]).dobrushin_coefficient()
    0.500000000000
    """
    require_whole(chain, "dobrushin_coefficient")
    length = run_length(chain, steps, "steps")
    (chain,) = timed(chain)
    field = chain.field
    if len(chain.structure.closed_classes) > 1 or chain.structure.period > 1 or _has_strangers(chain.kernel, length):
        return field.export(field.one)
    job = "Comparing all pairs of states"
    require_pairs(chain.kernel, job, _TWO_STARTS)
    laws = following.laws_after(chain.kernel, length, job, _TWO_STARTS)
    try:
        farthest = farthest_pair(field, laws, field.zeros(chain.n_states) + field.one)
    except ParameterError:  # no pair can be ruled out
        farthest = greatest(field, variation(field, np.column_stack([a - b for a, b in combinations(laws.T, 2)])))
    return field.export(field.probabilities(np.array([farthest], field.dtype))[0])


def _has_strangers(kernel: Kernel, length: Any) -> bool:
    """Whether the first or the last state is known to share no destination with some other state."""
    if kernel.is_continuous or following.stepping_seconds(kernel, length, 2) > 1:
        return False
    graph, holds = kernel.structure.graph, kernel.structure.holds[:, None]
    reached = np.arange(kernel.n)[:, None] == [0, kernel.n - 1]
    for moves in (graph.T, graph):
        for _ in range(length):
            reached = (moves @ reached.astype(float) > 0) | (holds & reached)
            if reached.all():
                break
    return not reached.all()


def require_pairs(kernel: Kernel, job: str, remedy: str, times: int = 1) -> None:
    following.require_time(times * kernel.n**3 / 2 * kernel.sparse_cost, f"{job} ({kernel.n:,} of them)", remedy)


def farthest_pair(field: Field, columns: Array, weights: Array) -> Any:
    """The largest ‖x − y‖₁ / (weight of x + weight of y) over pairs of columns."""
    rows, best = np.ascontiguousarray(columns.T), field.zero
    radii = absolute(field, rows - rows.sum(axis=0) / len(rows)).sum(axis=1)
    while len(rows) > 1:
        # By the triangle inequality, only a pair whose radii about the centre are large can do better.
        with np.errstate(over="ignore"):  # a weight that large rules its state out
            slack = radii - best * weights
        lead = position_of_largest(field, slack)
        hopeful = below(field, -slack, slack[lead])
        hopeful[lead] = False
        if not hopeful.any():
            break
        leads = [lead] if rows.dtype == object or not best else np.argsort(-slack, kind="stable")[:_LEADS]
        ratios = _distances(field, rows[leads], rows[hopeful]) / np.add.outer(weights[leads], weights[hopeful])
        best, hopeful[leads] = field.largest(np.append(ratios, best)), False
        rows, radii, weights = rows[hopeful], radii[hopeful], weights[hopeful]
    return best


def _distances(field: Field, first: Array, second: Array) -> Array:
    """‖x − y‖₁ for each row x of `first` and each row y of `second`."""
    if first.dtype == object or len(first) * second.size < 100_000:
        return absolute(field, first[:, None] - second).sum(axis=2)
    from scipy.spatial.distance import cdist

    return np.vstack(in_parallel(lambda half: cdist(half, second, "cityblock"), np.array_split(first, 2)))
