"""Random-walk Metropolis (Jones, section 5.6), for a Gaussian target on a grid.

The target's tails are lighter than exponential, so V ∝ π^(−1/2) has geometric drift.
"""

from itertools import product
from typing import Any

import numpy as np

from markovexact.analysis.arguments import whole_number
from markovexact.arithmetic import field_for
from markovexact.chain import MarkovChain
from markovexact.limits import refusing
from markovexact.models.parts import at_least, powers_of, require_room
from markovexact.samplers.hastings import metropolis


@refusing
def grid_metropolis(size: int, ratio: Any = 0.9, dimensions: int = 1, step: int = 1) -> MarkovChain:
    """Sample π(x) ∝ ratio^(|x|²) on the integer points whose coordinates all lie in −size … size.

    The proposal is uniform on the other points within `step` in each coordinate. A state is a tuple of coordinates.
    The observables are "position", the first coordinate, and "square", |x|².

    >>> sampler = mx.models.grid_metropolis(20)
    >>> V = [pi**-0.5 for pi in sampler.stationary_distribution()]
    >>> sampler.drift(V, lambda x: abs(x[0]) <= 3).holds
    True
    """
    size, step = whole_number(size, "size", 1), whole_number(step, "step", 1)
    dimensions = whole_number(dimensions, "dimensions", 1)
    points, offers = ((2 * reach + 1) ** min(dimensions, 300) for reach in (size, step))
    require_room(points, 5 * offers, "A grid")
    field, grid = field_for([ratio]), list(product(range(-size, size + 1), repeat=dimensions))
    moves = [move for move in product(range(-step, step + 1), repeat=dimensions) if any(move)]
    coordinates, share = np.array(grid), field.export(field.one / len(moves))
    squares = (coordinates**2).sum(axis=1)
    weights = powers_of(field, at_least(field, ratio, "ratio", 0, strictly=True), squares, "ratio")
    sampler = metropolis(
        dict(zip(grid, field.export_array(weights).tolist(), strict=True)),
        lambda x: {tuple(a + b for a, b in zip(x, move, strict=True)): share for move in moves},
    )
    return MarkovChain.from_kernel(sampler.kernel, sampler.states, {"position": coordinates[:, 0], "square": squares})
