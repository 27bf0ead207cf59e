"""Gibbs samplers: redraw one coordinate at a time from its law given the others."""

from functools import partial, reduce
from typing import Any

import numpy as np

from markovexact import progress
from markovexact.analysis.arguments import choice, flag
from markovexact.arithmetic.products import kernel_from, product, weighted_sum
from markovexact.arithmetic.rates import Sparse
from markovexact.arithmetic.weights import Target, field_of, listed
from markovexact.arrays import offsets, ranges
from markovexact.chain import MarkovChain
from markovexact.errors import InvalidChainError
from markovexact.limits import refusing, require_memory
from markovexact.samplers.finish import chain_for, in_range
from markovexact.text import quote

SCANS = "random", "systematic", "reversible"


@refusing
def gibbs(weights: Any, scan: str = "random", *, log: bool = False) -> MarkovChain:
    """The Gibbs sampler for `weights`, which maps tuples to unnormalised weights. A tuple left out has weight 0.

    With `scan="random"` a step redraws one coordinate, chosen uniformly. With "systematic" it redraws each in turn,
    and with "reversible" it goes to the last and back to the first. With `log=True` the weights are logarithms.

    >>> sampler = mx.samplers.gibbs({(0, 0): 2.0, (0, 1): 1.0, (1, 0): 1.0}, scan="systematic")
    >>> sampler.stationary_distribution()[0, 0], sampler.is_reversible
    (0.5, False)
    """
    choice(scan, "scan", SCANS)
    log = flag(log, "log")
    states, values = listed(weights)
    for state in states:
        if not isinstance(state, tuple) or not state or len(state) != len(states[0]):
            raise InvalidChainError(
                f"The state {quote(state)} does not fit. Gibbs sampling needs tuples of one length, such as (0, 1)."
            )
    field, size = field_of(values, log), len(states[0])
    target = Target.read(states, values, field, log)
    updates = [_update(target, site) for site in progress.track(range(size), "Finding the conditionals", size)]
    chances = np.concatenate([u.weights[target.support[u.indices]] for u in updates])
    if scan == "random":
        return chain_for(target, weighted_sum(updates, [field.one / size] * size), chances)
    sweep = updates if scan == "systematic" else updates + updates[-2::-1]  # the last redrawn twice is as once
    if target.support.all() and in_range(chances) and (kept := field.factored([kernel_from(field, u) for u in sweep])):
        return MarkovChain.from_kernel(kept, target.states)
    return chain_for(target, reduce(partial(product, field), sweep), chances)


def _update(target: Target, site: int) -> Sparse:
    """The step that redraws one coordinate. Where the other coordinates have weight 0, it draws uniformly."""
    field, n = target.field, len(target.states)
    seen: dict[Any, int] = {}
    fibre = np.array([seen.setdefault(x[:site] + x[site + 1 :], len(seen)) for x in target.states])
    sizes, members = np.bincount(fibre), np.argsort(fibre, kind="stable")
    require_memory(60 * float(sizes @ sizes), f"The conditionals of coordinate {site}", "Give it fewer values.")
    weights, starts = target.within(np.arange(n), fibre), offsets(sizes)[:-1]
    weights[np.bincount(fibre, target.support)[fibre] == 0] = field.one
    chances = weights / np.add.reduceat(weights[members], starts)[fibre]
    columns = members[ranges(starts[fibre], sizes[fibre])].astype(np.int32)
    return Sparse(offsets(sizes[fibre]), columns, chances[columns])
