"""The gambler's ruin: a walk that stops at either end."""

from typing import Any

from markovexact.analysis.arguments import whole_number
from markovexact.arithmetic.differences import complement
from markovexact.chain import MarkovChain
from markovexact.limits import refusing
from markovexact.models.parts import chances, on_a_line, require_room


@refusing
def gamblers_ruin(goal: int, p: Any = 0.5) -> MarkovChain:
    """Win 1 with probability `p`, or else lose 1, until the observable "fortune" is 0 or `goal`.

    >>> mx.models.gamblers_ruin(10).hitting_times([0, 10])[3]
    21.000000000000
    """
    goal = whole_number(goal, "goal", 1)
    require_room(goal + 1, 2, "A gambler's ruin")
    field, win = chances(p=p)
    up, down, holding = field.zeros((3, goal + 1))
    up[1:-1], down[1:-1], holding[[0, -1]] = win, complement(field, win), field.one
    return on_a_line(field, up, down, holding, "fortune")
