"""From computed eigenvalues of a matrix that is not symmetric to a gap and its error."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from markovexact.arithmetic.floating.promise import FAR_SLACK, TOLERANCE, UNIT, Missed, finite, relative
from markovexact.arrays import Array, Floats, noise

_MOST_RIVALS = 4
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


def condition(matrix: Floats, value: complex, scale: float) -> float:
    """The likely error of a computed eigenvalue: the backward error over the overlap of its two eigenvectors.

    The entries of `matrix` are taken to carry rounding relative to `scale`, or to its norm if that is larger.
    """
    n, sizes = len(matrix), np.abs(matrix)
    norm = max(scale, sizes.sum(axis=0).max() ** 0.5 * (sizes.sum(axis=1).max() / n) ** 0.5)
    factor, solve, length = _COMPLEX if value.imag else _REAL
    shifted = np.array(matrix / norm, complex if value.imag else float, order="F")
    shifted.T.ravel()[:: n + 1] -= (value if value.imag else value.real) / norm
    lu, pivots, _ = factor(shifted)
    diagonal = lu.T.ravel()[:: n + 1]
    diagonal[np.abs(diagonal) < UNIT] = UNIT

    def iterate(x: Array, side: int) -> Array:
        x = solve(lu, pivots, x, trans=side)[0]
        return x / length(x)

    left = iterate(noise(n), 2)
    right = iterate(left, 0)
    left = iterate(right, 2)
    backward = length(np.einsum("ij,j", shifted, right)) + 4 * UNIT
    return finite(norm * backward / abs(np.vdot(left, right)))


def dense_eigenvalues(matrix: Floats, conditions: bool = False) -> tuple[Array, Floats]:
    """All eigenvalues and, if asked, the condition of each.

    It is SciPy's LAPACK, as in `condition`: taking turns with NumPy's would leave two sets of threads spinning.
    """
    if not np.isfinite(matrix).all():
        raise Missed("the matrix left the range of floats")
    work = int(lapack.dgeev_lwork(len(matrix), False, conditions)[0])
    real, imaginary, _, vectors, failed = lapack.dgeev(matrix, False, conditions, work)
    if failed:
        raise Missed("the eigensolver did not converge")
    values = real + 1j * imaginary if imaginary.any() else real
    if not conditions:
        return values, np.empty(0)
    *_, left, failed = lapack.dgesv(vectors, np.eye(len(matrix), order="F"), overwrite_b=True)
    if failed:
        raise Missed("the matrix is defective")
    # A complex pair's vectors are stored as their real and imaginary parts.
    squares, partner = np.einsum("ij,ij->i", left, left), np.arange(len(matrix)) + np.sign(imaginary).astype(int)
    return values, np.where(imaginary == 0, np.sqrt(squares), np.sqrt(squares + squares[partner]) / 2)
