"""From computed eigenvalues of a matrix that is not symmetric to a gap and its error."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from markovexact import progress
from markovexact.arithmetic.floating.promise import FAR_SLACK, TOLERANCE, UNIT, Missed, finite, relative
from markovexact.arrays import Array, Floats, noise

_MOST_RIVALS = 4
_ENTRY_ROUNDING = 6 * UNIT
_REPEATED = 1e-6  # eigenvalues this close, relative to the matrix, may be one
_QUICK = 600  # states whose eigenvalues take a fraction of a second
_REAL, _COMPLEX = (lapack.dgetrf, lapack.dgetrs, blas.dnrm2), (lapack.zgetrf, lapack.zgetrs, blas.dznrm2)


def scores(rates: Any, absolute: bool) -> Any:
    """The gap that each eigenvalue λ of A would set: Re λ, or 1 − |1 − λ| in a form that keeps a tiny one."""
    if not absolute:
        return rates.real
    return np.where(
        np.abs(rates) < 0.1, (2 * rates.real - np.abs(rates) ** 2) / (1 + np.abs(1 - rates)), 1 - np.abs(1 - rates)
    )


def best_of(rates: Array, error_of: Callable[[int], float], absolute: bool) -> tuple[float, float]:
    """The least score and its relative error. Close rivals count too, since one might be first in truth."""
    score = scores(rates, absolute)
    best, error, seen = float(score.min()), 0.0, list[complex]()
    for k in score.argsort():
        if len(seen) == _MOST_RIVALS or score[k] > best + 1e-3 * abs(best):
            break
        if rates[k].imag < 0 and rates[k].conjugate() in rates:
            continue
        if all(abs(rates[k] - other) > 1e-13 * abs(other) for other in seen):
            seen.append(rates[k])
            slack = FAR_SLACK / TOLERANCE if absolute and abs(rates[k]) > 1e-3 else 0
            error = max(error, relative(max(error_of(k) - (score[k] - best), 0), max(best, 0) + slack))
    return max(best, 0.0), max(error, UNIT) if seen else np.inf


def condition(matrix: Floats, values: Array, value: complex, scale: float) -> float:
    """The likely error of one of the computed `values`: the backward error over the overlap of its two eigenvectors.

    The entries of `matrix` are taken to carry rounding relative to `scale`, or to its norm if that is larger.
    """
    sizes = np.abs(matrix)
    norm = max(scale, sizes.sum(axis=0).max() ** 0.5 * (sizes.sum(axis=1).max() / len(matrix)) ** 0.5)
    residual, overlap = _nearest_singularity(matrix / norm, value / norm)
    backward = residual + _ENTRY_ROUNDING
    error = finite(backward / overlap)
    if np.count_nonzero(np.abs(values - value) <= _REPEATED * norm) == 1:
        return norm * error
    # A repeated eigenvalue has many eigenvectors, and a sound pair of them can hide a Jordan block. So find a distance
    # at which the shifted matrix is further from singular than the backward error: no eigenvalue can move that far.
    for _ in range(3):
        error *= 2
        if not error < 1:
            break
        distance, _ = _nearest_singularity(matrix / norm, value / norm - error)
        if distance >= backward:
            return norm * error
        error *= backward / max(distance, UNIT * UNIT)
    return np.inf


def _nearest_singularity(matrix: Floats, shift: complex) -> tuple[float, Any]:
    """By inverse iteration, the least singular value of the shifted matrix, and the overlap of its singular vectors."""
    n = len(matrix)
    factor, solve, length = _COMPLEX if shift.imag else _REAL
    shifted = np.array(matrix, complex if shift.imag else float, order="F")
    shifted.T.ravel()[:: n + 1] -= shift if shift.imag else shift.real
    lu, pivots, _ = progress.aside("Judging an eigenvalue", 3 * n**3, factor, shifted)
    diagonal = lu.T.ravel()[:: n + 1]
    diagonal[np.abs(diagonal) < UNIT] = UNIT

    def iterate(x: Array, side: int) -> Array:
        x = solve(lu, pivots, x, trans=side)[0]
        return x / length(x)

    left = iterate(noise(n), 2)
    right = iterate(left, 0)
    left = iterate(right, 2)
    return length(np.einsum("ij,j", shifted, right)), abs(np.vdot(left, right))


def dense_eigenvalues(matrix: Floats) -> Array:
    """All eigenvalues. SciPy's LAPACK shares its threads with `condition`, but only NumPy's can be waited for."""
    n = len(matrix)
    if n > _QUICK:
        return progress.aside("Eigenvalues", 30 * n**3, np.linalg.eigvals, matrix)
    if not np.isfinite(matrix).all():
        raise Missed("the matrix left the range of floats")
    real, imaginary, _, _, failed = lapack.dgeev(matrix, False, False, 70 * n)
    if failed:
        raise Missed("the eigensolver did not converge")
    return real + 1j * imaginary if imaginary.any() else real


def with_conditions(matrix: Floats) -> tuple[Array, Floats]:
    """All eigenvalues, and the condition of each: the length of its left eigenvector, if the right one's is 1."""
    values, vectors = progress.aside("Eigenvectors", 50 * len(matrix) ** 3, np.linalg.eig, matrix)
    # A complex pair stands side by side, so the real and imaginary parts of one vector serve for both.
    real = np.where(values.imag < 0, vectors.imag, vectors.real)
    try:
        left = progress.aside("Eigenvectors", 3 * len(matrix) ** 3, np.linalg.inv, real)
    except np.linalg.LinAlgError:
        raise Missed("the matrix is defective") from None
    squares, partner = np.einsum("ij,ij->i", left, left), np.arange(len(matrix)) + np.sign(values.imag).astype(int)
    return values, np.where(values.imag == 0, np.sqrt(squares), np.sqrt(squares + squares[partner]) / 2)
