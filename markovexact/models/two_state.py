"""The smallest chain, on which every quantity has a closed form."""

from typing import Any

import numpy as np

from markovexact.arithmetic.differences import complement
from markovexact.chain import MarkovChain
from markovexact.limits import refusing
from markovexact.models.parts import chances, on_a_line


@refusing
def two_state(p: Any, q: Any) -> MarkovChain:
    """From 0 step to 1 with probability `p`, and back with probability `q`. The observable "position" is the state.

    >>> mx.models.two_state("1/10", "2/5").mean("position")
    Fraction(1, 5)
    """
    field, forth, back = chances(p=p, q=q)
    up, down = np.array([[forth, field.zero], [field.zero, back]], field.dtype)
    holding = np.array([complement(field, forth), complement(field, back)], field.dtype)
    return on_a_line(field, up, down, holding, "position")
