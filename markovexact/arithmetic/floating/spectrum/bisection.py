"""Eigenvalues by counting negative pivots, which no clustering can slow down.

The shift enters as a negative leak, so a tiny eigenvalue keeps its relative accuracy.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csgraph

from markovexact import progress
from markovexact.arithmetic.floating.direct import jump_factor
from markovexact.arithmetic.floating.forest import Forest
from markovexact.arithmetic.floating.ordering import Plan
from markovexact.arithmetic.floating.promise import SMALLEST, UNIT, Missed, finite
from markovexact.arithmetic.rates import Rates
from markovexact.arrays import Floats
from markovexact.compiled import loop
from markovexact.structure import as_graph

_SHIFTS = 16  # tried at once along a path: they share the vector registers


def is_path(rates: Rates) -> bool:
    """For an irreducible class in detailed balance: whether it is a birth–death chain, in whatever order."""
    return rates.nnz == 2 * rates.n - 2 and np.diff(rates.indptr).max() <= 2


def path_eigenvalue(rates: Rates, index: int) -> tuple[float, float]:
    """The eigenvalue with `index` others below it, and its relative error."""
    order = csgraph.breadth_first_order(as_graph(rates.indptr, rates.indices), int(np.diff(rates.indptr).argmin()))[0]
    first, last = rates.indptr[order], rates.indptr[order + 1] - 1
    onward = rates.indices[last] == np.append(order[1:], -1)
    up, down = rates.weights[np.where(onward, last, first)], rates.weights[np.where(onward, first, last)]
    up[-1] = down[0] = 0
    leak, count = rates.leak[order], _count_on_path.sized(12 * _SHIFTS * rates.n)
    low, high = _bisect(
        lambda shifts: count(up, down, leak, shifts) > index, SMALLEST, 2.01 * rates.exits.max(), _SHIFTS, 1e-14
    )
    return (low + high) / 2, (high - low) / low + UNIT * (16 + min(2 * rates.n, 4000 * rates.n**0.5))


@loop
def _count_on_path(up: Any, down: Any, leak: Any, shifts: Any) -> Any:
    counts, share = np.zeros(len(shifts), np.int64), np.zeros(len(shifts))
    for i in range(len(up)):
        for k in range(len(shifts)):
            lost = leak[i] - shifts[k] + down[i] * share[k]
            pivot = up[i] + lost
            counts[k] += pivot <= 0
            share[k] = lost / (pivot if pivot != 0 else -1e-17 * up[i])
    return counts


def eliminated_eigenvalue(
    rates: Rates, plan: Plan | Forest | None, index: int, low: float, high: float
) -> tuple[float, float]:
    """The same by elimination, between `low` and `high`. Without detailed balance, only `index` 0 has a meaning."""
    depth = rates.n if plan is None else plan.depth

    def beyond(shifts: Floats) -> Any:
        pivots = jump_factor(rates, plan, shifts[0]).pivots
        negative = np.flatnonzero(pivots <= 0)
        if not np.isfinite(pivots[: negative[index] if len(negative) > index else None]).all():
            raise Missed("shifted elimination left the range of floats")
        return np.array([len(negative) > index])

    low, high = _bisect(beyond, max(low, SMALLEST), high, 1, 1e-11)
    is_stable = index == 0 or isinstance(plan, Forest)
    growth = 1 if is_stable else _pivot_growth(rates, plan, (low, high))
    return (low + high) / 2, (high - low) / low + UNIT * (100 * growth + 2 * depth)


def _pivot_growth(rates: Rates, plan: Plan | Forest | None, shifts: tuple[float, float]) -> float:
    """How much these shifts magnify rounding, where the states eliminated first share the eigenvalue that is sought.

    A pivot then almost vanishes, a later one becomes huge, and those after it lose as many digits. On a tree nothing
    fills in, so no such loss arises, and nor does it while all pivots are positive.
    """
    plain = jump_factor(rates, plan).pivots[:-1]
    ratios = np.abs([jump_factor(rates, plan, shift).pivots[:-1] / plain for shift in shifts])
    return max(1.0, finite(np.minimum(ratios.max(), 1 / ratios.min())))


def _bisect(beyond: Callable[[Floats], Any], low: float, high: float, count: int, width: float) -> tuple[float, float]:
    with progress.task("Bisecting") as advance:
        while high - low > width * low:
            shifts = np.geomspace(low, high, count + 2) if high > 2 * low else np.linspace(low, high, count + 2)
            first = int(np.append(beyond(shifts[1:-1].copy()), True).argmax())
            low, high = float(shifts[first]), float(shifts[first + 1])
            advance()
    if low <= SMALLEST:
        raise Missed(f"the gap is below {SMALLEST:g}, where floats end")
    return low, high
