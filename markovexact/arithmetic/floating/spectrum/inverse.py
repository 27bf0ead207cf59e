"""Small gaps from the large eigenvalues 1/λ of the chain's inverse, which a solver applies without loss.

The eigenvalue nearest to 0 need not have the least real part. But every eigenvalue lies in a known region, which
bounds how far from 0 a rival can be. Arnoldi's iteration ends once its polynomial is so large on all that part of the
region that a rival would have shown itself, by the argument in `starts`.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg

from markovexact import progress
from markovexact.arithmetic.floating.direct import Direct, Solver
from markovexact.arithmetic.floating.promise import FAR_SLACK, TOLERANCE, UNIT, Missed, finite, relative
from markovexact.arithmetic.floating.spectrum.judging import best_of, condition, dense_eigenvalues, scores
from markovexact.arithmetic.floating.starts import random_starts, revealing_growth
from markovexact.arithmetic.floating.system import Attempt, Irreducible
from markovexact.arrays import Array, Floats
from markovexact.limits import SMALLER_CHAIN, require_memory

_MARGIN = TOLERANCE / 4  # by which a rival may be ahead, relative to the gap
_SAMPLES = 200  # points on each piece of a region's edge


def _radius(part: Irreducible, real_part: float) -> float:
    """No eigenvalue with a smaller real part is further from 0: by Gershgorin, and by Dmitriev and Dynkin."""
    return min(math.sqrt(2 * part.rates.exits.max()) * math.sqrt(real_part), real_part / math.sin(math.pi / part.n))


def dense_attempts(
    part: Irreducible, absolute: bool, far_gap: Callable[[float], tuple[float, float]]
) -> Iterator[Attempt]:
    """`far_gap(r)` gives the absolute gap of the eigenvalues beyond r, which the inverse cannot see well."""
    law = part.law.value
    root = part.heavy_root(law)

    def use(solver: Direct) -> tuple[float, float]:
        times = solver.solve(np.eye(part.n - 1)).value
        size = float(times.sum(axis=1).max())
        if not size < np.inf:
            raise Missed("the gap is below the range of floats")
        inverse = (times - np.outer(times.sum(axis=1), np.delete(law, root))) / size
        found = dense_eigenvalues(inverse).astype(complex)
        found = found[np.abs(found) >= np.abs(found).max() * math.sin(math.pi / part.n) / 4]
        rates, blur = 1 / (found * size), (solver.accuracy + part.law.route.error) / UNIT / 16
        value, error = best_of(
            rates, lambda k: condition(inverse, found, found[k], 1 + blur) / abs(found[k]) * abs(rates[k]), absolute
        )
        if absolute:
            far, doubt = far_gap(math.sin(math.pi / part.n))
            if far - doubt < value:
                value, error = max(min(far, value), 0), max(error, doubt / (max(far, 0) + FAR_SLACK / TOLERANCE))
        return value, error

    return part.pinned(root).attempts(use, "dense eigensolver on the inverse from ", only_direct=True)


def slow_mode_attempts(
    part: Irreducible, real: bool = False, absolute: bool = False, holding: float = 1
) -> Iterator[Attempt]:
    """Arnoldi on the inverse, for a large closed class. `holding` is the least diagonal entry, for the absolute gap."""
    law = part.law.value
    root = part.heavy_root(law)

    def use(solver: Solver) -> tuple[float, float]:
        def apply(x: Floats) -> tuple[Floats, float]:
            centred = x - law @ x
            slack = np.full(part.n - 1, (part.law.route.error + UNIT) * (law @ np.abs(x)))
            image, error = solver.solve(np.delete(centred, root), slack)
            image = np.insert(image, root, 0)
            return image - law @ image, linalg.blas.dnrm2(error)

        region = _Region(lambda score: 1.01 * _radius(part, score / holding), real, absolute)
        most_steps = min(250 if part.eliminates else 60, part.n)
        # Ritz values of a far from normal matrix can settle on what is no eigenvalue, but not twice on the same.
        starts = random_starts(part.rates.times, part.n)
        runs = [_arnoldi(apply, next(starts), most_steps, region) for _ in range(2)]
        first, second = (run.score for run in runs)
        error = max(run.error for run in runs) + abs(first - second) / first
        if error + _MARGIN > TOLERANCE:
            # A long cycle turns far faster than it decays, and rounding in |λ| drowns Re λ. The eigenvector keeps it.
            rates = [complex(_decay(part, run.vector), run.rate.imag) for run in runs]
            sharp, again = scores(np.array(rates), absolute)
            if abs(sharp - first) <= error * first:
                shrink = max(run.error * run.score / abs(run.rate) for run in runs) * rates[0].real
                return float(sharp), relative(2 * shrink + 10 * abs(sharp - again), sharp) + _MARGIN
        return first, error + _MARGIN

    return part.pinned(root).attempts(use, "inverse Arnoldi on ")


def _decay(part: Irreducible, vector: Array) -> float:
    """Re λ for an eigenvector, as a ratio of sums of squares: its Dirichlet form over its variance."""
    rates, law = part.rates, part.law.value
    steps = np.abs(vector[rates.indices] - rates.per_entry(vector)) ** 2
    return float(law @ rates.row_sums(rates.weights * steps) / (2 * law @ np.abs(vector) ** 2))


class _Mode(NamedTuple):
    score: float
    error: float
    rate: complex
    vector: Array


class _Region(NamedTuple):
    """Where the eigenvalues that would set a smaller gap can lie: within `radius(gap)` of 0, on the axis if `real`."""

    radius: Callable[[float], float]
    real: bool
    absolute: bool

    def edge(self, score: float, rates: Array) -> Array:
        """Points on the upper half of the edge of the part below `score`, with the nearest to each of `rates`."""
        if self.real:
            return np.array([score], complex)
        radius = self.radius(score)
        heights = np.concatenate([np.geomspace(score / 100, radius, _SAMPLES), np.abs(rates.imag), [0]])
        heights = heights[heights <= radius]
        level = score + 1j * heights
        if self.absolute:  # the circle |1 − λ| = 1 − score
            angles = np.concatenate([heights, np.abs(np.angle(1 - rates)), np.linspace(0, np.pi, _SAMPLES)])
            level = score + (1 - score) * (2 * np.sin(angles / 2) ** 2 + 1j * np.sin(angles))
        arc = radius * 1j * np.exp(-1j * np.append(0, np.geomspace(1e-3 * score / radius, np.pi / 2, _SAMPLES)))
        arc = arc[scores(arc, self.absolute) <= score]
        return np.concatenate([level[np.abs(level) <= radius], arc, 1j * heights[heights > 0]])


def _arnoldi(apply: Callable[[Floats], tuple[Floats, float]], noise: Floats, most_steps: int, region: _Region) -> _Mode:
    n = len(noise)
    require_memory(8 * n * (most_steps + 1), f"Arnoldi iteration on {n:,} states", SMALLER_CHAIN)
    basis, table = np.empty((most_steps + 1, n)), np.zeros((most_steps + 1, most_steps))
    start = apply(noise / linalg.blas.dnrm2(noise))[0]
    first_growth = linalg.blas.dnrm2(start)
    basis[0], blur = start / first_growth, np.zeros(most_steps)
    for k in progress.track(range(1, most_steps + 1), "Arnoldi iteration"):
        image, blur[k - 1] = apply(basis[k - 1])
        for _ in range(2):
            parts = basis[:k] @ image
            image -= parts @ basis[:k]
            table[:k, k - 1] += parts
        table[k, k - 1] = linalg.blas.dnrm2(image)
        if not np.isfinite(table[:, k - 1]).all():
            raise Missed("the gap is below the range of floats")
        if (k < 20 or k % 5 == 0) and (found := _settled(table[: k + 1, :k], blur[:k], first_growth, n, region)):
            return found._replace(vector=found.vector.real @ basis[:k] + 1j * (found.vector.imag @ basis[:k]))
        basis[k] = image / table[k, k - 1]
    raise Missed("too many eigenvalues lie near the slowest for inverse Arnoldi")


def _settled(table: Floats, blur: Floats, first_growth: float, n: int, region: _Region) -> _Mode | None:
    """The gap, once the slowest Ritz value has converged and no eigenvalue can be ahead of it."""
    unit = np.abs(table).max()
    found, left, right = linalg.eig(table[:-1] / unit, left=True)
    rates: Array = 1 / (found * unit)
    residuals = np.abs(table[-1, -1] * right[-1] * rates)
    nearest_score = float(scores(rates[np.abs(found).argmax()], region.absolute))
    if not nearest_score > 0:
        return None
    near = np.flatnonzero(np.abs(rates) <= region.radius(nearest_score))
    if not len(near):
        return None
    best = near[scores(rates[near], region.absolute).argmin()]
    score = float(scores(rates[best], region.absolute))
    if not (residuals[best] < TOLERANCE / 10 and score > 0):
        return None
    # The polynomial's roots, 0 and the Ritz values, lie outside the region. So it is least on the edge.
    points = 1 / (region.edge(score * (1 - _MARGIN), rates[near]) * unit)
    log_sizes = np.log(np.abs(points[:, None] - np.append(found, 0))).sum(axis=1)
    log_growth = log_sizes.min() - np.log(np.append(table.diagonal(-1), first_growth) / unit).sum()
    is_complete = len(found) >= n - 1
    if not (is_complete or log_growth >= math.log(revealing_growth(n))):
        return None
    conditions = 1 / np.abs(np.einsum("ik,ik->k", left.conj(), right))
    errors = conditions * np.abs(rates) * (residuals + (blur @ np.abs(right) + 8 * UNIT * unit) * np.abs(rates))
    value, error = best_of(rates[near], lambda k: finite(errors[near[k]]), region.absolute)
    return _Mode(value, error, rates[best], right[:, best])
