"""Detailed balance: π from ratios along a spanning tree, confirmed on every other pair of moves.

Weights can span more than the range of floats, so each is a mantissa and an exponent.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from markovexact.arithmetic.floating.promise import UNIT
from markovexact.arithmetic.floating.symmetric import SymmetricMatrix
from markovexact.arithmetic.rates import Rates, entry_of
from markovexact.arrays import Floats, unsigned
from markovexact.compiled import in_parallel, inlined, loop, row_ranges
from markovexact.limits import require_workspace

_MISMATCH = 1e-12  # rates such as exp(−700) carry rounding of 1e-13
_PREVIEW = 12
_LARGE = 300_000  # moves


class Balance(NamedTuple):
    """What detailed balance gives for an irreducible set of states."""

    law: Floats
    #: The matrix with entries √(w[i, j] · w[j, i]), which has the same spectrum. In a closed class √π, with twice the
    #: range of π, is its null vector.
    symmetric: SymmetricMatrix
    #: The relative error of π's entries.
    error: float
    #: The most moves from the first state to another.
    depth: int


def find_balance(rates: Rates) -> Balance | None:
    """The balance of `rates`, or None if they are not connected and reversible."""
    if rates.nnz > 5000 and _weigh(rates.restrict(np.arange(min(_PREVIEW, rates.n)))) is None:
        return None  # most chains that are not reversible show it at once, and Numba need not load
    require_workspace(80 * rates.n, rates.n)
    weighed = _weigh(rates)
    if weighed is None or not weighed[0].all():
        return None
    mantissa, exponent, symmetric, error, depth = weighed
    exponent = np.maximum(exponent - exponent.max(), -4400).astype(np.int32)
    mantissa /= np.ldexp(mantissa, exponent).sum()
    root = np.ldexp(np.sqrt(mantissa * (1 + (exponent & 1))), exponent >> 1)
    matrix = SymmetricMatrix(rates.exits, rates.indptr, rates.indices, symmetric, None if rates.leak.any() else root)
    return Balance(np.ldexp(mantissa, exponent), matrix, error, depth)


def _weigh(rates: Rates) -> tuple[Any, ...] | None:
    n, graph = rates.n, (rates.indptr, unsigned(rates.indices), rates.weights)
    mantissa, exponent = np.zeros(n), np.zeros(n, np.int64)
    depth, reach = _grow_tree.sized(rates.nnz + 8 * n)(*graph, rates.exits, mantissa, exponent)
    if depth < 0:
        return None
    with np.errstate(under="ignore"):
        weight = np.ldexp(mantissa, np.maximum(exponent - exponent.max(), -4400).astype(np.int32))
    allowed, hints, confirm = _MISMATCH + 4 * UNIT * depth, rates.indptr[:-1].copy(), _confirm.sized(2 * rates.nnz)

    def confirmed(symmetric: Floats) -> Floats:
        arguments = *graph, hints, weight, mantissa, exponent, symmetric, allowed
        return np.array(in_parallel(lambda rows: confirm(*rows, *arguments), row_ranges(rates.indptr)))

    # Often one weight serves for the whole symmetric matrix, and then no memory is spent on it.
    found = confirmed(symmetric := np.full(1, _first_mean(rates))) if rates.nnz > _LARGE else np.full((1, 3), np.nan)
    if np.isnan(found).any():
        require_workspace(10 * rates.nnz + 60 * n, n)
        found = confirmed(symmetric := np.empty(rates.nnz))
    worst, total = float(found[:, 0].max()), float(found[:, 1].sum())
    if worst > allowed or 2 * found[:, 2].sum() != rates.nnz:
        return None
    # π is a sum over spanning trees, each with one move out of each state, so `total` bounds the error. On a large
    # chain that is far too cautious: mismatches add up only over the distance that the chain covers before it mixes.
    return mantissa, exponent, symmetric, 2 * min(total, worst * reach) + 2 * UNIT * (depth + 2), depth


def _first_mean(rates: Rates) -> float:
    ends = np.array([rates.indptr.searchsorted(0, "right") - 1, rates.indices[0]])
    return math.sqrt(rates.at(ends, ends[::-1], 0.0).prod())


@loop
def _grow_tree(indptr: Any, indices: Any, weights: Any, exits: Any, mantissa: Any, exponent: Any) -> tuple[int, float]:
    """Weigh the states breadth first. Returns the depth, or −1, and the longest branch in expected jumps."""
    n = len(mantissa)
    queue, reach, level = np.zeros(n, np.uint32), np.zeros(n), np.zeros(n, np.int32)
    mantissa[0], found = 0.5, 1
    # States often come in an order in which each has an earlier neighbour, and then no search is needed.
    while found < n and indptr[found] < indptr[found + 1] and indices[indptr[found]] < found:
        i, back = indices[indptr[found]], indptr[found]
        entry = entry_of(indptr, indices, i, found)
        if entry < 0:
            return -1, 0.0
        _hang(i, found, weights[entry], weights[back], exits, mantissa, exponent, reach, level)
        found += 1
    if found < n:
        mantissa[1:], found = 0, 1
    for head in range(n):
        if found == n or head == found:
            break
        i = queue[head]
        for entry in range(indptr[i], indptr[i + 1]):
            j = indices[entry]
            if mantissa[j] == 0:
                back = entry_of(indptr, indices, j, i)
                if back < 0:
                    return -1, 0.0
                _hang(i, j, weights[entry], weights[back], exits, mantissa, exponent, reach, level)
                queue[found], found = j, found + 1
    return int(level.max()), reach.max()


@inlined
def _hang(
    i: Any, j: Any, out: float, back: float, exits: Any, mantissa: Any, exponent: Any, reach: Any, level: Any
) -> None:
    ratio, shift = _ratio(out, back)
    mantissa[j], carry = math.frexp(mantissa[i] * ratio)
    exponent[j], level[j] = exponent[i] + shift + carry, level[i] + 1
    reach[j] = reach[i] + min(exits[i] / out, exits[j] / back)


@inlined
def _ratio(above: float, below: float) -> tuple[float, int]:
    ratio = above / below
    if 1e-300 < ratio < 1e300:
        return ratio, 0
    (high, high_shift), (low, low_shift) = math.frexp(above), math.frexp(below)
    return high / low, high_shift - low_shift


@loop
def _confirm(
    first: int, last: int, indptr: Any, indices: Any, weights: Any, hints: Any,
    weight: Any, mantissa: Any, exponent: Any, symmetric: Any, allowed: float,
) -> tuple[float, float, float]:  # fmt: skip
    """The worst relative mismatch of opposite flows, its sum over the states, and the number of pairs of moves.

    It fills in `symmetric`. If that is one number, which proves not to be the same for all pairs, it returns NaN.
    """
    worst, total, pairs, uniform = 0.0, 0.0, 0, len(symmetric) < len(weights)
    for i in range(first, last):
        worst_here = 0.0
        for entry in range(indptr[i + 1] - 1, indptr[i] - 1, -1):
            j = indices[entry]
            if j < i:
                break
            # Columns ascend, so the way back is most often the entry after the last one used. Any hint is safe.
            back = np.int64(hints[j])
            if back == indptr[j + 1] or indices[back] != i:
                back = entry_of(indptr, indices, j, i)
                if back < 0:
                    return np.inf, np.inf, 0.0
            hints[j], pairs = back + 1, pairs + 1
            there, home = weight[i] * weights[entry], weight[j] * weights[back]
            product = weights[entry] * weights[back]
            if min(there, home, weight[i], weight[j]) > 1e-290 and 1e-290 < product < 1e290:
                mismatch, mean = abs(there - home) / home, math.sqrt(product)
            else:
                ratio, shift = _ratio(weights[entry], weights[back])
                ratio, carry = math.frexp(ratio * mantissa[i] / mantissa[j] if mantissa[j] else 1.0)
                shift = max(-9, min(shift + carry + exponent[i] - exponent[j], 9)) if mantissa[j] else 1
                mismatch = abs(ratio * 2.0**shift - 1)
                mean = math.sqrt(weights[entry]) * math.sqrt(weights[back])
            if not uniform:
                symmetric[entry] = symmetric[back] = mean
            elif mean != symmetric[0]:
                return np.nan, np.nan, 0.0
            worst_here = max(worst_here, mismatch)
        worst, total = max(worst, worst_here), total + 2 * worst_here
        if worst > allowed:
            break
    return worst, total, float(pairs)
