"""A Gibbs sampler for a smooth density, on a grid that grows both finer and wider with its number of points.

The grid is centred on the mode. Its spacing is √(2π / points) standard deviations of the normal approximation there,
which balances the error of the spacing against that of the cut-off tails.
"""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np

from markovexact.analysis.arguments import choice, whole_number
from markovexact.analysis.rounding import require_below
from markovexact.arithmetic import field_named
from markovexact.arrays import Floats
from markovexact.chain import MarkovChain
from markovexact.errors import InvalidChainError
from markovexact.models.parts import require_room
from markovexact.samplers.conditional import SCANS, gibbs
from markovexact.states import as_list
from markovexact.text import quote

_LARGEST = 1e100  # of the data, which are squared and multiplied
_STEP = 1e-3  # of the differences that give the curvature


def discretised_gibbs(
    log_density: Callable[[Floats], Any], guess: Mapping[str, float], positive: int, points: int, scan: str
) -> MarkovChain:
    """The sampler for a density of the coordinates that `guess` names, which become the observables.

    The last `positive` coordinates are above 0, and their grids are even in the logarithm. `log_density` takes one
    row for each coordinate. A state is a tuple of grid positions.
    """
    points, size = whole_number(points, "points", 2), len(guess)
    choice(scan, "scan", SCANS)
    require_room(points**size, points * size if scan == "random" else points**size // 2, "A grid")
    logged = slice(size - positive, size)

    def values_at(u: Floats) -> Floats:
        values = u.copy()
        values[logged] = np.exp(u[logged])
        return values

    def log_weight(u: Floats) -> Any:
        return log_density(values_at(u)) + u[logged].sum(axis=0)

    first = np.array(list(guess.values()), float)
    first[logged] = np.log(first[logged])
    mode, spread = _normal_approximation(log_weight, first)
    cells = list(product(range(points), repeat=size))
    offsets = (np.array(cells) - (points - 1) / 2) * math.sqrt(2 * math.pi / points)
    grid = (mode + spread * offsets).T
    sampler = gibbs(dict(zip(cells, log_weight(grid).tolist(), strict=True)), scan, log=True)
    note = f"This is a discretisation, with {points} points for each coordinate. Its answers change with that number."
    return MarkovChain.from_kernel(
        sampler.kernel, sampler.states, dict(zip(guess, values_at(grid), strict=True)), [*sampler.notes, note]
    )


def _normal_approximation(log_weight: Callable[[Floats], Any], first: Floats) -> tuple[Floats, Floats]:
    """The mode, and the standard deviations that the curvature there gives."""
    from scipy.optimize import minimize

    with np.errstate(over="ignore", invalid="ignore"):
        mode = minimize(lambda u: -log_weight(u), first, method="BFGS", jac="3-point", tol=1e-9).x
    steps = _STEP * np.eye(len(mode))
    corners = [(a, b, a * b) for a in (1, -1) for b in (1, -1)]
    curvature = [
        [-sum(sign * log_weight(mode + a * u + b * v) for a, b, sign in corners) for v in steps] for u in steps
    ]
    if not np.linalg.eigvalsh(np.nan_to_num(curvature)).min() > 0:
        raise InvalidChainError("The posterior has no clear mode to centre a grid on. Rescale the data to be nearer 1.")
    return mode, 2 * _STEP * np.sqrt(np.diag(np.linalg.inv(curvature)))


def measurements(values: Any, name: str, least: float = -math.inf) -> Floats:
    """A list of finite numbers, none of them below `least`."""
    with suppress(InvalidChainError):
        numbers = field_named("float").array(as_list(values, name))
        if not isinstance(values, str) and len(numbers) and numbers.min() >= least:
            require_below(numbers, _LARGEST, name)
            return numbers
    bound = f" of at least {least:g}" if least > -math.inf else ""
    raise InvalidChainError(f"{name} is {quote(values)}. Give a list of numbers{bound}.")
