"""A walk that moves away from 0 or falls back to it (Jones, Example 2), cut off at ±size."""

from typing import Any

import numpy as np

from markovexact.analysis.arguments import whole_number
from markovexact.arithmetic import field_for
from markovexact.arithmetic.differences import complement
from markovexact.arithmetic.protocol import Field, Kernel
from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import Array
from markovexact.build.rules import require_boundary
from markovexact.chain import MarkovChain
from markovexact.limits import refusing, require_memory
from markovexact.models.parts import kernel_of, probability
from markovexact.states import RangeStates


@refusing
def reset_walk(theta: Any, size: int, *, boundary: str = "stay") -> MarkovChain:
    """From 0 step to ±1; from elsewhere step outwards with probability `theta`, or else return to 0.

    The states are −size … size, and the observable "position" is the state. A step beyond the ends stays put
    (`boundary="stay"`) or goes to 0 (`"reset"`).

    >>> mx.models.reset_walk(0.5, 60).asymptotic_variance("position")
    17.333333333333
    """
    require_boundary(boundary)
    size = whole_number(size, "size", 1)
    n = 2 * size + 1
    require_memory(150 * n, f"A walk on {n:,} states", "Use a smaller size.")
    field = field_for([theta])
    kernel = walk_kernel(field, probability(field, theta, "theta"), size, boundary, range(n))
    return MarkovChain.from_kernel(kernel, *walk_labels(size))


def walk_labels(size: int) -> tuple[RangeStates, dict[str, Array]]:
    """The states and the observables."""
    return RangeStates(range(-size, size + 1)), {"position": np.arange(-size, size + 1)}


def walk_kernel(field: Field, outward: Any, size: int, boundary: str, rows: range) -> Kernel:
    """The walk's kernel, with the moves out of `rows` alone."""
    n, here = 2 * size + 1, np.arange(rows.start, rows.stop, dtype=np.int32)
    first, left, right, last = here.searchsorted([1, size, size + 1, n - 1])
    columns = np.full((len(here), 2), size, np.int32)
    weights = np.full((len(here), 2), complement(field, outward), field.dtype)
    columns[:left, 0], columns[right:, 1] = here[:left] - 1, here[right:] + 1
    weights[:left, 0] = weights[right:, 1] = outward
    columns[left:right], weights[left:right] = (size - 1, size + 1), field.one / 2
    weights[:first, 0] = weights[last:, 1] = field.zero
    holding = field.zeros(n)
    if boundary == "stay":
        holding[[0, -1]] = outward
    else:
        weights[:first, 1] = weights[last:, 0] = field.one
    indptr = 2 * np.arange(-rows.start, n + 1 - rows.start, dtype=np.int32).clip(0, len(rows))
    return kernel_of(field, Sparse(indptr, columns.ravel(), weights.ravel()), holding)
