"""The same process, watched another way: backwards in time, or only while it is in a set."""

import numpy as np

from markovexact.analysis.arguments import StateSet, subset
from markovexact.analysis.classes import is_reversible, require_known_structure
from markovexact.analysis.derived import Chain, for_other_steps
from markovexact.arithmetic.products import kernel_from
from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import Array, Indices, Mask
from markovexact.core import Core
from markovexact.errors import AccuracyError, InvalidChainError, UndefinedError
from markovexact.limits import require_memory
from markovexact.text import quote

_FLOAT_MARGIN = 1e-33  # times this, a float π that is too small to be accurate underflows to 0


def time_reversal(chain: Chain) -> Chain:
    """The stationary chain run backwards: its step from x to y has probability π(y)P(y, x) / π(x).

    >>> mx.MarkovChain([[0, 1.0, 0], [0, 0, 1.0], [1.0, 0, 0]]).reversed().probability(1, 0)
    1.0
    """
    require_known_structure(chain, "reversed")
    field, kernel = chain.field, chain.kernel
    for position in np.flatnonzero(~chain.structure.recurrent)[:1]:
        raise UndefinedError(
            f"State {quote(chain.states[position])} is transient, so π is 0 there and it has no reversed step. "
            "Keep the recurrent states first, with censor."
        )
    if is_reversible(chain):
        return chain
    law, back, exits = field.zeros(chain.n_states), kernel.rates.transposed, kernel.rates.exits
    for members in chain.structure.closed_classes:
        law[members] = kernel.stationary(members).value
    for position in np.flatnonzero(law * field.number(_FLOAT_MARGIN) == field.zero)[:1]:
        raise AccuracyError(
            f"π is too small for floats at state {quote(chain.states[position])}, and reversing divides by it. "
            "Use chain.as_rational()."
        )
    flows = law[back.indices] / back.per_entry(law) * back.weights
    weights = flows / back.per_entry(back.row_sums(flows)) * back.per_entry(exits)
    moves = Sparse(back.indptr, back.indices, weights).where(weights != field.zero)
    return chain.from_kernel(field.kernel(moves, kernel.holding), chain.states, *for_other_steps(chain.named_functions))


def censor(chain: Chain, states: StateSet) -> Chain:
    """The chain seen only while it is in `states`. Its π is the old one, conditioned on that set.

    Parameters
    ----------
    states : set of states, in any form

    Returns
    -------
    MarkovChain or ContinuousChain
        It holds orbits if this chain does, and has the same observables, less any rewards on transitions.

    Raises
    ------
    UndefinedError
        If the chain can leave the set for good.

    Examples
    --------
    >>> mx.models.reset_walk(0.5, 5).censor([0, 2]).probability(0, 2)
    0.25
    """
    kept = subset(chain, states)
    if not kept.any():
        raise InvalidChainError("No state is kept. Give at least one state to watch.")
    field, members, matrix = chain.field, np.flatnonzero(kept), chain.kernel.matrix()
    direct = matrix.where(matrix.per_entry(kept) & kept[matrix.indices])
    rows, columns, weights = (
        np.concatenate(parts)
        for parts in zip((direct.sources, direct.indices, direct.weights), _detours(chain, kept), strict=True)
    )
    watched = Sparse.from_triples(len(members), members.searchsorted(rows), members.searchsorted(columns), weights)
    kernel = kernel_from(field, watched, continuous=chain.kernel.is_continuous)
    observables = {name: values[members] for name, values in chain.named_functions.items()}
    return chain.from_kernel(kernel, chain.states.among(members), *for_other_steps(observables))


def _detours(chain: Core, kept: Mask) -> tuple[Indices, Indices, Array]:
    """The weight of leaving the set from one state and first coming back at another."""
    field, rates = chain.field, chain.kernel.rates
    away = chain.structure.reached_from(kept) & ~kept
    for position in np.flatnonzero(away & ~chain.structure.reaching(kept))[:1]:
        raise UndefinedError(
            f"The chain can leave the set for good: it never comes back from {quote(chain.states[position])}. "
            "Keep a state of each closed class that the set leads to."
        )
    inside = np.flatnonzero(away)
    if not len(inside):
        return inside, inside, field.zeros(0)
    leaving = rates.where(rates.per_entry(kept) & away[rates.indices])
    entering = rates.where(rates.per_entry(away) & kept[rates.indices])
    exits, (doors, door) = np.unique(leaving.sources), np.unique(entering.indices, return_inverse=True)
    job = f"Following returns to {len(doors):,} states from {len(inside):,} others"
    require_memory(60 * len(doors) * (len(inside) + len(exits)), job, "Keep a set with a smaller boundary.")
    last_steps = field.zeros((len(inside), len(doors)))
    last_steps[inside.searchsorted(entering.sources), door] = entering.weights
    arrival = chain.record("censor", chain.kernel.killed(inside, last_steps))
    weights = field.zeros((len(exits), len(doors)))
    for row, (targets, chances) in enumerate(map(leaving.row, exits)):
        weights[row] = chances @ arrival[inside.searchsorted(targets)]
    return np.repeat(exits, len(doors)), np.tile(doors, len(exits)), weights.ravel()
