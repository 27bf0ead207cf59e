"""The Wright–Fisher model of genetic drift: each generation is a binomial sample from the last."""

import math
from typing import Any

import numpy as np

from markovexact.analysis.arguments import whole_number
from markovexact.analysis.rounding import require_below
from markovexact.arithmetic.differences import complement, difference
from markovexact.arithmetic.protocol import Field
from markovexact.arrays import Array
from markovexact.chain import MarkovChain
from markovexact.limits import refusing
from markovexact.models.parts import Default, at_least, dense_on_a_line, field_of, probability, require_room

_NONE = Default(0)
_MOST_FITNESS = 1e280


@refusing
def wright_fisher(size: int, mutation: Any = _NONE, selection: Any = _NONE) -> MarkovChain:
    """The observable "copies" of an allele among `size` genes. Without mutation, 0 and `size` are absorbing.

    A parent with the allele is 1 + `selection` times as likely to be chosen. Its copy then turns into the other
    allele, whichever it had, with probability `mutation`. `mutation=0` gives fractions.

    >>> mx.models.wright_fisher(20).hitting_probabilities(20)[5]
    0.250000000000
    """
    size = whole_number(size, "size", 1)
    require_room(size + 1, size + 1, "A Wright–Fisher model")
    field = field_of(mutation, selection)
    flip, fitness = (
        probability(field, mutation, "mutation"),
        difference(field, at_least(field, selection, "selection", -1, strictly=True), -1),
    )
    require_below(fitness, _MOST_FITNESS, "selection")
    copies = field.array(np.arange(size + 1))
    ours, theirs, keep = copies * fitness, copies[::-1], complement(field, flip)
    hit, miss = ((a * keep + b * flip) / (ours + theirs) for a, b in ((ours, theirs), (theirs, ours)))
    return dense_on_a_line(field, _binomials(field, hit[:, None], miss[:, None], size), "copies")


def _binomials(field: Field, hit: Array, miss: Array, size: int) -> Array:
    counts = np.arange(size + 1)
    if field.dtype is object:
        ways, powers = field.array([math.comb(size, k) for k in range(size + 1)]), counts.astype(object)
        return ways * hit**powers * miss ** powers[::-1]
    from scipy.stats import binom

    # From the rarer outcome, whose probability is known to full relative precision.
    chances = np.where(hit <= miss, binom.pmf(counts, size, hit), binom.pmf(counts[::-1], size, miss))
    chances /= chances.sum(axis=1, keepdims=True)  # or a tiny diagonal would have to take up the row's rounding
    return np.where(chances < np.finfo(float).tiny, 0, chances)
