"""Small gaps from the large eigenvalues 1/λ of the chain's inverse, which a solver applies without loss.

The eigenvalue nearest to 0 need not have the least real part. But every eigenvalue lies in a known region, which
bounds how far from 0 a rival can be, and the search covers that radius.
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
from markovexact.arithmetic.floating.system import Attempt, Irreducible
from markovexact.arrays import Array, Floats
from markovexact.limits import SMALLER_CHAIN, require_memory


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
            rates, lambda k: condition(inverse, found[k], 1 + blur) / abs(found[k]) * abs(rates[k]), absolute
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

        radius = (lambda score: 1.01 * score) if real else (lambda score: 1.01 * _radius(part, score / holding))
        most_steps = min(200 if part.eliminates else 40, part.n)
        # Ritz values of a far from normal matrix can settle on what is no eigenvalue, but not twice on the same.
        runs = [_arnoldi(apply, part.n, most_steps, seed, radius, absolute) for seed in (0, 1)]
        first, second = (run.score for run in runs)
        error = max(run.error for run in runs) + abs(first - second) / first
        if error > TOLERANCE:
            # A long cycle turns far faster than it decays, and rounding in |λ| drowns Re λ. The eigenvector keeps it.
            rates = [complex(_decay(part, run.vector), run.rate.imag) for run in runs]
            sharp, again = scores(np.array(rates), absolute)
            if abs(sharp - first) <= error * first:
                shrink = max(run.error * run.score / abs(run.rate) for run in runs) * rates[0].real
                return float(sharp), relative(2 * shrink + 10 * abs(sharp - again), sharp)
        return first, error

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


def _arnoldi(
    apply: Callable[[Floats], tuple[Floats, float]], n: int, most_steps: int, seed: int,
    radius: Callable[[float], float], absolute: bool,
) -> _Mode:  # fmt: skip
    require_memory(8 * n * (most_steps + 1), f"Arnoldi iteration on {n:,} states", SMALLER_CHAIN)
    basis, table = np.empty((most_steps + 1, n)), np.zeros((most_steps + 1, most_steps))
    start = apply(np.random.default_rng(seed).random(n) - 0.5)[0]
    basis[0], blur = start / linalg.blas.dnrm2(start), np.zeros(most_steps)
    for k in progress.track(range(1, most_steps + 1), "Arnoldi iteration"):
        image, blur[k - 1] = apply(basis[k - 1])
        for _ in range(2):
            parts = basis[:k] @ image
            image -= parts @ basis[:k]
            table[:k, k - 1] += parts
        table[k, k - 1] = linalg.blas.dnrm2(image)
        if not np.isfinite(table[:, k - 1]).all():
            raise Missed("the gap is below the range of floats")
        if (k < 20 or k % 5 == 0) and (found := _settled(table[: k + 1, :k], blur[:k], radius, absolute)):
            return found._replace(vector=found.vector.real @ basis[:k] + 1j * (found.vector.imag @ basis[:k]))
        basis[k] = image / table[k, k - 1]
    raise Missed("too many eigenvalues lie near the slowest for inverse Arnoldi")


def _settled(table: Floats, blur: Floats, radius: Callable[[float], float], absolute: bool) -> _Mode | None:
    """The gap, once every Ritz value within the radius has converged and several lie beyond it."""
    unit = np.abs(table).max()
    found, left, right = linalg.eig(table[:-1] / unit, left=True)
    rates: Array = 1 / (found * unit)
    residuals = np.abs(table[-1, -1] * right[-1] * rates)
    converged = residuals < TOLERANCE / 10
    nearest = np.abs(found).argmax()
    score = float(scores(rates[nearest], absolute))
    if not (converged[nearest] and score > 0):
        return None
    near = np.abs(rates) <= radius(score)
    covered = np.count_nonzero(~near) >= 3 + np.count_nonzero(near) // 2 or table[-1, -1] < 1e-14 * unit
    if not covered or (residuals[near] > 1e-6).any():
        return None
    if not converged[near][scores(rates[near], absolute).argmin()]:
        return None
    conditions = 1 / np.abs(np.einsum("ik,ik->k", left.conj(), right))
    errors = conditions * np.abs(rates) * (residuals + (blur @ np.abs(right) + 8 * UNIT * unit) * np.abs(rates))
    best = np.flatnonzero(near)[scores(rates[near], absolute).argmin()]
    return _Mode(*best_of(rates[near], lambda k: finite(errors[near][k]), absolute), rates[best], right[:, best])
