"""A random walk reflected at 0, with a heavy-tailed step (Jones, Example 3), cut off at `size`.

The step W is −1 with probability 1 − p, and Pr(W ≥ k) = p · k^(−tail) for k ≥ 1. It has the moments below `tail`,
and its mean is p · ζ(tail) − (1 − p). If that is negative, V = (x + 1)ᵐ with 2 ≤ m < `tail` has polynomial drift
with τ = (m − 1) / m. No V has geometric drift on the countable chain.
"""

from typing import Any

import numpy as np

from markovexact.analysis.arguments import whole_number
from markovexact.arithmetic import field_for, field_named
from markovexact.arithmetic.differences import complement
from markovexact.chain import MarkovChain
from markovexact.errors import InvalidChainError
from markovexact.limits import refusing
from markovexact.models.parts import at_least, dense_on_a_line, probability, require_room

_MOST_TAIL = 50


@refusing
def reflected_walk(size: int, p: Any = 0.25, tail: Any = 4) -> MarkovChain:
    """The walk X ← min(max(X + W, 0), size). The observable "position" is the state.

    A `tail` that is not a whole number gives floats.

    >>> walk = mx.models.reflected_walk(200)
    >>> walk.drift(lambda x: (x + 1) ** 3, lambda x: x <= 5, tau="2/3").holds
    True
    """
    size = whole_number(size, "size", 1)
    require_room(size + 1, size + 1, "A reflected walk")
    power = at_least(field_named("float"), tail, "tail", 0, strictly=True)
    if power > _MOST_TAIL:
        raise InvalidChainError(f"tail is {power:g}, which is no heavy tail. Give at most {_MOST_TAIL}.")
    field = field_for([p]) if power.is_integer() else field_named("float")
    rise = probability(field, p, "p")
    beyond = rise / field.array(np.arange(1, size + 2)) ** (int(power) if power.is_integer() else power)
    matrix, states = field.zeros((size + 1, size + 1)), np.arange(size + 1)
    for x in range(size):
        matrix[x, x + 1 : size] = beyond[: size - x - 1] - beyond[1 : size - x]
        matrix[x, size] = beyond[size - x - 1]
    matrix[size, size] = rise
    matrix[states, np.maximum(states - 1, 0)] = complement(field, rise)
    return dense_on_a_line(field, matrix, "position")
