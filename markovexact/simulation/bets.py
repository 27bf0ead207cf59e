"""Evidence that some numbers are not independent draws from the exponential law of mean 1.

A bet is the likelihood ratio of another law to that one, constant on each of some bins. Its product over the draws
is a martingale with mean 1. So is the average of that over all bets, and so is the product of such averages over
groups, if a draw's group is settled before the draw. By Ville's inequality, the chance that it ever reaches 1/p is at
most p, so the draws may end anywhere. A draw that is known only to an interval pays the least that it could.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from markovexact.arrays import Floats, Indices

_TAIL = 2.0 ** np.arange(-14, -5)
#: The share of the law below each edge of a bin. Bins are narrower in both tails.
_SHARES = np.concatenate([_TAIL, np.arange(1, 32) / 32, 1 - _TAIL[::-1]])
_EDGES = -np.log1p(-_SHARES)
_BINS = len(_EDGES) + 1
_NO_BET = _BINS  # a cell that ends before it begins
#: Some bets are only on whether a draw is below one of these quantiles.
_CUTS = np.array([1 / 256, 1 / 32, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 7 / 8, 31 / 32, 255 / 256])
#: In standard deviations. The weakest suits an error that takes a million draws to see.
_STRENGTHS = 2.0 ** np.arange(-7, 3)
#: The share of the groups that may be at fault, from all of them down to one in a very large chain.
_FAULTY_SHARES = 8.0 ** -np.arange(6)
_GROUPS_AT_ONCE = 4096


class Suspect(NamedTuple):
    """The evidence from all groups, and the group that gave most."""

    log_evidence: float
    group: int


class Excess(NamedTuple):
    """How many draws should be below `cut`, and how many are."""

    cut: float
    expected: float
    observed: int


def cells_of(low: Floats, high: Floats) -> Indices:
    """For draws that lie in these intervals, the first and the last bin that each may be in, as one code.

    Nothing is bet on a draw that is NaN.
    """
    return np.where(np.isnan(low), _NO_BET, _EDGES.searchsorted(low) * _BINS + _EDGES.searchsorted(high))


def against_exponential(cells: Indices, groups: Indices) -> Suspect:
    """Bet on each group apart, so that errors in opposite directions add up and do not cancel."""
    counts = _histograms(cells, groups)
    present = np.flatnonzero(np.diff(counts.indptr))
    parts = np.array_split(present, -(-len(present) // _GROUPS_AT_ONCE))
    by_group = np.concatenate([_log_mean_exp(counts[part] @ _least_winnings()) for part in parts])
    with np.errstate(divide="ignore"):
        totals = [np.logaddexp(np.log1p(-share), np.log(share) + by_group).sum() for share in _FAULTY_SHARES]
    return Suspect(float(_log_mean_exp(np.array([totals]))[0]), int(present[by_group.argmax()]))


def against_long_pairs(sums: Floats) -> float:
    """The log evidence that these numbers are too large, if each should be at most a sum of two draws."""
    tilts = 2.0 ** -np.arange(1, 9)
    return float(_log_mean_exp(np.array([tilts * sums.sum() + 2 * len(sums) * np.log1p(-tilts)]))[0])


def worst_cut(draws: Floats) -> Excess:
    """The quantile at which the draws differ most from the law, to show what is wrong."""
    draws = draws[~np.isnan(draws)]
    cuts, expected = -np.log1p(-_CUTS), len(draws) * _CUTS
    observed = np.array([np.count_nonzero(draws < cut) for cut in cuts])
    worst = np.argmax((observed - expected) ** 2 / (expected * (1 - _CUTS) + 1))
    return Excess(float(cuts[worst]), float(expected[worst]), int(observed[worst]))


def _histograms(cells: Indices, groups: Indices) -> csr_array:
    """How many draws of each group are in each cell."""
    shape = int(groups.max()) + 1, _BINS * _BINS
    if shape[0] * shape[1] > 4 * len(cells):
        return csr_array((np.ones(len(cells)), (groups, cells)), shape)
    codes = groups.astype(np.intp) * shape[1] + cells  # a full table needs no sorting
    return csr_array(np.bincount(codes, minlength=shape[0] * shape[1]).reshape(shape))


def _log_mean_exp(rows: Floats) -> Floats:
    largest = rows.max(axis=1)
    return largest + np.log(np.exp(rows - largest[:, None]).mean(axis=1))


@cache
def _least_winnings() -> Floats:
    """For each cell and each bet, the least log likelihood ratio over the cell's bins."""
    bets = _bets()
    least = np.zeros((_BINS, _BINS, bets.shape[1]))
    for first in range(_BINS):
        least[first, first:] = np.minimum.accumulate(bets[first:])
    return least.reshape(_BINS * _BINS, -1)


def _bets() -> Floats:
    """For each bin and each bet, the log likelihood ratio. Each bet tilts the law along one shape."""
    borders = np.concatenate([[0], _SHARES, [1]])
    chances, middles = np.diff(borders), (borders[:-1] + borders[1:]) / 2
    draws = -np.log1p(-middles)
    other_mean, gamma_law = draws, np.log(draws) - draws
    waves = [np.cos(k * np.pi * middles) for k in range(1, 5)]
    shapes = np.array([other_mean, gamma_law, *waves, *(middles < cut for cut in _CUTS)])
    shapes -= (shapes @ chances)[:, None]
    shapes /= np.sqrt(shapes**2 @ chances)[:, None]
    tilts = np.concatenate([sign * strength * shapes for sign in (1, -1) for strength in _STRENGTHS])
    return (tilts - np.log(np.exp(tilts) @ chances)[:, None]).T
