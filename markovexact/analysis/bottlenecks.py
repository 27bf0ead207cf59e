"""Conductance, and what Cheeger's inequalities make of it.

Φ is the least of flow(S → not S) / π(S) over the sets with π(S) ≤ 1/2. It is the same for a chain and for the average
of the chain and its reversal, whose gap γ has Φ² / 2 ≤ γ ≤ 2Φ. In continuous time, Φ² is divided by the largest exit
rate. No eigenvalue of the chain itself has a real part nearer to 1 than γ, so the lower bound holds for every chain.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from markovexact.analysis.arguments import StateSet, require_one_law, require_whole, subset
from markovexact.analysis.classes import is_reversible
from markovexact.analysis.derived import in_floats
from markovexact.analysis.rounding import refuse_floats, require_divisible, widened
from markovexact.analysis.watching import time_reversal
from markovexact.arithmetic.protocol import SMALLEST, TOLERANCE, Kernel, Solved
from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import Array, Floats, Mask
from markovexact.core import Core
from markovexact.errors import UndefinedError
from markovexact.tables import Table, Tabular
from markovexact.text import listing

#: Up to this many states, every set is tried.
MOST_ENUMERATED = 16
_SWEEP_STEPS, _SWEPT_CUTS = 12, 8


def conductance(chain: Core, states: StateSet) -> Any:
    """The probability under π of leaving the set in one step, given that the chain is in it, or the rate of leaving.

    >>> mx.MarkovChain([[0.9, 0.1], [0.5, 0.5]]).conductance([0])
    0.1
    """
    require_one_law(chain, "conductance")
    inside, (law, route) = subset(chain, states), chain.kernel.law
    if not (inside & chain.structure.recurrent).any():
        raise UndefinedError("π gives the set no mass, so it has no conductance. Include a recurrent state.")
    mass = law[inside].sum(keepdims=True)
    require_divisible(chain.field, Solved(mass, route), "The conductance of this set")
    solved = widened(Solved(_conductance(chain.kernel, inside), route), 2)
    return chain.field.export(chain.record("conductance", solved))


def _conductance(kernel: Kernel, inside: Mask) -> Any:
    """π is conditioned on the set first: the flow out of a rare set may underflow where its conductance does not."""
    law, leaving = kernel.law.value[inside], kernel.rates.times(kernel.field.indicator(~inside))[inside]
    value = (law / law.sum() * leaving).sum()
    if error := kernel.law.route.error:
        unknown = SMALLEST / law.sum() * error * leaving[(law < SMALLEST) & kernel.structure.recurrent[inside]].sum()
        if unknown > error * max(value, SMALLEST):
            refuse_floats("The chain leaves this set from states whose π is too small for floats")
    return value


@dataclass(frozen=True, repr=False)
class Cheeger(Tabular):
    """Φ lies between `lower` and `upper`, which are equal when it is exact. `bottleneck` has the conductance `upper`.

    The spectral gap lies between `gap_lower` and `gap_upper`. Only a reversible chain has a finite `gap_upper`.
    """

    lower: Any
    upper: Any
    bottleneck: list[Any]
    gap_lower: Any
    gap_upper: Any

    def table(self) -> Table:
        rows = [["conductance", self.lower, self.upper], ["spectral gap", self.gap_lower, self.gap_upper]]
        note = f"Bottleneck: {listing(self.bottleneck, len(self.bottleneck))}."
        return Table("Cheeger's bounds", ["", "at least", "at most"], rows, [note])


def cheeger(chain: Core) -> Cheeger:
    """The chain's conductance Φ, its bottleneck, and the bounds Φ² / 2 ≤ gap ≤ 2Φ.

    Φ is exact up to 16 recurrent states. Beyond that it is bracketed, by a sweep along a slow function and by the gap.

    >>> found = mx.MarkovChain([[0.9, 0.1], [0.5, 0.5]]).cheeger()
    >>> found.upper, found.bottleneck, found.gap_lower
    (0.5, [1], 0.125)
    """
    require_whole(chain, "cheeger")
    require_one_law(chain, "cheeger")
    if chain.structure.n_classes > 1 or chain.n_states == 1:
        raise UndefinedError("Cheeger's bounds need at least two states, all recurrent. Keep those with censor.")
    field, kernel, export = chain.field, chain.kernel, chain.field.export
    law, small = chain.record("cheeger", widened(kernel.law, 2)), chain.n_states <= MOST_ENUMERATED
    symmetric = None if small else _symmetrised(chain)
    cuts = _best_cuts(chain) if symmetric is None else _swept_cuts(symmetric)
    sides = [cut if len(field.negative(law[cut].sum(keepdims=True) - law[~cut].sum())) else ~cut for cut in cuts]
    ratios = np.array([_conductance(kernel, side) for side in sides], field.dtype)
    best = int(np.argmax(-ratios == field.largest(-ratios)))
    upper = export(ratios[best])
    lower = (
        upper
        if symmetric is None
        else min(upper, symmetric.gap(absolute=False, exact=False).value / 2 * (1 - TOLERANCE))
    )
    fastest = export(field.largest(kernel.rates.exits)) if kernel.is_continuous else 1
    bottleneck = chain.states.take(np.flatnonzero(sides[best]))
    return Cheeger(
        lower, upper, bottleneck, lower * lower / (2 * fastest), 2 * upper if is_reversible(chain) else math.inf
    )


def _best_cuts(chain: Core) -> Array:
    """Among all sets, those that floats cannot tell from the best."""
    kernel, n = chain.kernel.in_floats(), chain.n_states
    require_divisible(kernel.field, kernel.law, "Conductance")
    law, cuts = kernel.law.value, (np.arange(1, 2 ** (n - 1))[:, None] >> np.arange(n)) % 2 == 1
    lighter = np.minimum(cuts @ law, ~cuts @ law)
    ratios = ((cuts * law / lighter[:, None]) @ kernel.rates.dense() * ~cuts).sum(axis=1)
    slack = 0 if chain.kernel.law.route.error else TOLERANCE
    return cuts[ratios <= ratios.min() * (1 + slack)][: None if slack else 1]


def _symmetrised(chain: Core) -> Kernel:
    """In floats, the average of the chain and its reversal."""
    floats = in_floats(chain)
    backward = time_reversal(floats)
    if backward is floats:
        return floats.kernel
    mean = (floats.kernel.rates.scipy + backward.kernel.rates.scipy) / 2
    mean.sort_indices()
    return floats.field.kernel(Sparse(mean.indptr, mean.indices, mean.data), floats.kernel.holding)


def _swept_cuts(kernel: Kernel) -> list[Mask]:
    """The likeliest bottlenecks among the level sets of a slow function, which inverse iteration finds."""
    slow = np.random.default_rng(0).standard_normal(kernel.n)
    for _ in range(_SWEEP_STEPS):
        slow = kernel.poisson(slow / np.abs(slow).max()).value
    order = np.argsort(slow)
    rank, law, rates = np.argsort(order), kernel.law.value, kernel.rates
    below, above = np.cumsum(law[order])[:-1], np.cumsum(law[order][::-1])[-2::-1]
    # A level's flow is the sum of what its states send up less what they send down, taken from the lighter end.
    net = law * rates.row_sums(rates.weights * np.sign(rank[rates.indices] - rates.per_entry(rank)))
    flows = np.where(below < above, np.cumsum(net[order])[:-1], -np.cumsum(net[order][::-1])[-2::-1])
    lighter: Floats = np.minimum(below, above)
    usable = np.flatnonzero(lighter > SMALLEST)
    if not len(usable):
        require_divisible(kernel.field, kernel.law, "Conductance")
    return [rank <= level for level in usable[np.argsort(flows[usable] / lighter[usable])[:_SWEPT_CUTS]]]
