"""The Ehrenfest urn: diffusion between two halves of a box. π is binomial."""

from typing import Any

import numpy as np

from markovexact.analysis.arguments import whole_number
from markovexact.arithmetic.differences import complement
from markovexact.chain import MarkovChain
from markovexact.limits import refusing
from markovexact.models.parts import chances, on_a_line, require_room


@refusing
def ehrenfest(balls: int, stay: Any = 0.0) -> MarkovChain:
    """Move a random ball to the other urn, or with probability `stay` do nothing. With no staying the period is 2.

    The state, and the observable "left", is the number of balls in the left urn. `stay=0` gives fractions.

    >>> mx.models.ehrenfest(10, stay=0.5).spectral_gap()
    0.100000000000
    """
    balls = whole_number(balls, "balls", 1)
    require_room(balls + 1, 2, "An Ehrenfest urn")
    field, idle = chances(stay=stay)
    down = field.array(np.arange(balls + 1)) * complement(field, idle) / balls
    return on_a_line(field, down[::-1], down, field.zeros(balls + 1) + idle, "left")
