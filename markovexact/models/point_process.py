"""Geyer's birth–death sampler (Jones, section 5.5), for a Strauss process on a row of cells of total length 1.

Against a Poisson process of rate 1, a pattern has the density activityⁿ · interactionˢ, where n counts its points
and s its pairs in the same or in adjacent cells. A new point multiplies that by at most M = activity, so V = Aⁿ has
geometric drift for every A above both M and 1.
"""

import math
from collections import Counter
from functools import cache
from typing import Any

import numpy as np

from markovexact.analysis.arguments import whole_number
from markovexact.analysis.ergodicity.order import least
from markovexact.build.rules import from_rule
from markovexact.chain import MarkovChain
from markovexact.limits import refusing
from markovexact.models.parts import Default, at_least, field_of, probability, require_room

Pattern = tuple[int, ...]
_ACTIVITY, _INTERACTION = Default(2), Default(0.5)


@refusing
def point_process(cells: int, most: int, activity: Any = _ACTIVITY, interaction: Any = _INTERACTION) -> MarkovChain:
    """Propose a birth in a random cell, or the death of a random point, with equal chances; then accept or reject.

    A state is the tuple of the counts in the cells, and holds at `most` so many points. The observable "points" is
    their number. `interaction=1` gives a Poisson process, and 0 a hard core.

    >>> mx.models.point_process(2, 30, activity=2.0, interaction=1).mean("points")
    2.000000000000
    """
    cells, most = whole_number(cells, "cells", 1), whole_number(most, "most", 1)
    count = math.comb(cells + most, min(cells, most, 200))
    require_room(count, 5 * cells, "A point process")
    field = field_of(activity, interaction)
    gain, repulsion = (
        at_least(field, activity, "activity", 0, strictly=True),
        probability(field, interaction, "interaction"),
    )

    @cache
    def outcomes(n: int, close: int, ways: int, birth: bool) -> tuple[Any, Any]:
        """The chances that a move is made and that it is refused. The larger pattern has n points."""
        denser, sparser = gain * repulsion**close, field.number(n)
        forth, back = (sparser, denser) if birth else (denser, sparser)
        proposed = field.one * ways / (2 * (cells if birth else n))
        accepted = field.zero if n > most else least(field, np.array([forth, back], field.dtype))
        if forth == field.zero:
            return field.export(proposed), 0
        return field.export(proposed * accepted / forth), field.export(proposed * (forth - accepted) / forth)

    def rule(x: Pattern) -> dict[Pattern, Any]:
        n, moves = sum(x), Counter[Pattern]({x: 0 if any(x) else field.export(field.one / 2)})
        for cell, here in enumerate(x):
            close = sum(x[max(cell - 1, 0) : cell + 2])
            for change in (1, -1) if here else (1,):
                made, refused = outcomes(n + 1, close, 1, True) if change > 0 else outcomes(n, close - 1, here, False)
                moves[*x[:cell], here + change, *x[cell + 1 :]] += made
                moves[x] += refused
        return moves

    sampler = from_rule(rule, (0,) * cells, max_states=count, arithmetic=field.name)
    return MarkovChain.from_kernel(sampler.kernel, sampler.states, {"points": np.array(list(map(sum, sampler.states)))})
