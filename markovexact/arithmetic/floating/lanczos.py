"""The Lanczos iteration for a symmetric operator, without reorthogonalisation.

The lowest Ritz value lies above the lowest eigenvalue, and the highest below the highest. The iteration ends once no
eigenvalue can be more than a given margin beyond it, by the argument in `starts`. In floats, Lanczos behaves as it
would in exact arithmetic if each eigenvalue were a cluster as wide as the rounding (Greenbaum, 1989), so the argument
still holds, and callers add that width to the error.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, eigvalsh_tridiagonal

from markovexact import progress
from markovexact.arithmetic.floating.promise import TOLERANCE, UNIT, Missed
from markovexact.arithmetic.floating.starts import random_starts, revealing_growth
from markovexact.arrays import Floats
from markovexact.compiled import one_blas_thread
from markovexact.limits import require_workspace

#: Overwrites its third argument with A · first − second · third.
Step = Callable[[Floats, float, Floats], None]

_MOST_GROWTH = 1e4  # of rounding along the null vector, whose square is what reaches the eigenvalues
_BETWEEN_LOOKS = 4  # steps on the matrix itself, which are cheap beside a look at the Ritz values


class Tridiagonal(NamedTuple):
    """The operator on the Krylov space so far. `beside` has one more entry: the weight of the next vector."""

    diagonal: list[float]
    beside: list[float]
    #: Whether the space is invariant, so that there is nothing more to find.
    is_complete: bool

    def ritz_value(self, *, top: bool) -> float:
        """The lowest eigenvalue, or the highest."""
        which, unit = len(self.diagonal) - 1 if top else 0, max(map(abs, self.diagonal)) or 1.0
        scaled = np.divide(self.diagonal, unit), np.divide(self.beside[:-1], unit)
        return unit * float(eigvalsh_tridiagonal(*scaled, select="i", select_range=(which, which), tol=1e-300)[0])

    def rules_out(self, point: float, n: int) -> bool:
        """Whether no eigenvalue lies beyond `point`, which is outside the Ritz values, given a random start."""
        if self.is_complete:
            return True
        enough = revealing_growth(n) ** 2
        previous, current, squares, last_beta = 0.0, 1.0, 1.0, 0.0
        for alpha, beta in zip(self.diagonal, self.beside, strict=True):
            previous, current = current, ((point - alpha) * current - last_beta * previous) / beta
            squares, last_beta = squares + current * current, beta
            if squares >= enough:
                return True
        return False


def as_step(product: Callable[[Floats], Floats]) -> Step:
    """The `Step` of a plain product."""

    def step(x: Floats, beta: float, out: Floats) -> None:
        out[:] = product(x) - beta * out

    return step


def product_with(step: Step, x: Floats) -> Floats:
    """The plain product of a `Step`."""
    image = np.zeros(len(x))
    step(x, 0.0, image)
    return image


def deflate(x: Floats, null: Floats | None) -> Floats:
    """Remove the part of `x` along the unit vector `null`, in place."""
    return x if null is None else blas.daxpy(null, x, a=-blas.ddot(null, x))


def tridiagonals(
    step: Step, start: Floats, null: Floats | None, most_steps: int, every: int = 1, lazy: bool = False
) -> Iterator[Tridiagonal]:
    """The matrix so far, after about `every` steps.

    A `lazy` run, which must be on the matrix that `null` belongs to, rescales and deflates only when it has to.
    """
    require_workspace(40 * len(start), len(start))
    with one_blas_thread(len(start)), progress.task("Lanczos iteration") as advance:
        current, previous = deflate(start.copy(), null), np.zeros(len(start))
        current /= blas.dnrm2(current)
        alphas: list[float] = []
        betas, size, last_size, growth, last_growth = [0.0], 1.0, 1.0, 0.0, 0.0
        for k in range(1, most_steps + 1):
            step(current, betas[-1] * size / last_size, previous)
            alphas.append(blas.ddot(current, previous) / size**2)
            blas.daxpy(current, previous, a=-alphas[-1])
            if clean := lazy and 1e-20 < (length := _length(previous)) < 1e20:
                growth, last_growth = (abs(alphas[-1]) * (growth + 1) + betas[-1] * last_growth) * size / length, growth
                clean = growth < _MOST_GROWTH
            if not clean:
                length, growth, last_growth = _length(deflate(previous, null)), 0, 0  # last, or `null` grows back
                deflate(current, null if lazy else None)
            betas.append(length / size)
            if not np.isfinite(betas[-1]):
                raise Missed("Lanczos iteration left the range of floats")
            is_complete = betas[-1] <= 100 * UNIT * max(map(abs, alphas[-2:]))
            if is_complete or k % (every + k // 50) == 0:  # a look costs in proportion to the steps so far
                yield Tridiagonal(alphas, betas[1:], is_complete)
            if is_complete:
                return
            current, previous = previous if clean else blas.dscal(1 / length, previous), current
            size, last_size = length if clean else 1.0, size
            advance()


def _length(x: Floats) -> float:
    square = blas.ddot(x, x)
    return square**0.5 if 1e-290 < square < 1e290 else blas.dnrm2(x)


def from_random_start(
    step: Step, n: int, null: Floats | None, most_steps: int, lazy: bool = False
) -> Iterator[Tridiagonal]:
    """A run that can rule eigenvalues out.

    The start is plain noise. For the chain, that is noise over √π, so a slow state of tiny mass is not missed.
    """
    start = next(random_starts(lambda x: product_with(step, x), n))
    return tridiagonals(step, start, null, most_steps, _BETWEEN_LOOKS if lazy else 1, lazy)


def highest(step: Step, n: int, null: Floats | None, most_steps: int, margin: Callable[[float], float]) -> float:
    """The highest eigenvalue apart from `null`'s. The true one is at most `margin(value)` above the value."""
    for run in from_random_start(step, n, null, most_steps):
        value = run.ritz_value(top=True)
        if run.rules_out(value + margin(value), n):
            return value
    raise Missed("Lanczos iteration stalled on clustered eigenvalues")


def lowest(step: Step, n: int, null: Floats | None, most_steps: int, rounding: float) -> tuple[float, float]:
    """The lowest eigenvalue of a positive operator apart from its `null` vector's, and the relative error."""
    error = 0.99 * TOLERANCE
    for run in from_random_start(step, n, null, most_steps, lazy=True):
        value = run.ritz_value(top=False)
        # Any closer, it takes many copies of the Ritz value to rule a rival out, and each widens their cluster.
        if rounding > TOLERANCE / 10 * value:
            raise Missed("the gap is too small for Lanczos iteration")
        if run.rules_out(value * (1 - error) + rounding, n):
            return value, error
    raise Missed("Lanczos iteration stalled on clustered eigenvalues")
