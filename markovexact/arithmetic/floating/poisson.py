"""The Poisson equation and σ² from a solver of the pinned chain.

The right-hand side has both signs, so it can cancel. The solver bounds what was lost, and refinement in twice the
working precision wins it back.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from markovexact.arithmetic.floating.direct import Solver
from markovexact.arithmetic.floating.promise import TOLERANCE, UNIT, VARIANCE_FLOOR, Bounded, finite, inner_products
from markovexact.arithmetic.floating.residual import two_sum
from markovexact.arithmetic.rates import Rates
from markovexact.arrays import Floats, inserted, omitted
from markovexact.limits import require_workspace

if TYPE_CHECKING:
    from markovexact.arithmetic.floating.kernel import FloatKernel

_MOST_REFINEMENTS = 4


def _refinements(kernel: "FloatKernel", solver: Solver, root: int, f: Floats) -> Iterator[Bounded]:
    """Ever better solutions that are 0 at `root`."""
    law, law_error = kernel.law.value, kernel.law.route.error
    require_workspace(160 * kernel.n, kernel.n)
    high, low = np.zeros(kernel.n), np.zeros(kernel.n)
    mean, mean_low = f[root] + law @ (f - f[root]), 0.0
    residual = f - mean
    noise = UNIT * np.abs(residual)
    for _ in range(_MOST_REFINEMENTS):
        shift = law @ residual
        slack = noise + law @ (noise + (law_error + UNIT) * np.abs(residual)) + kernel.underflow(residual)
        found = solver.solve(omitted(residual - shift, root), omitted(slack, root))
        step, error = inserted(found.value, root, 0), inserted(found.error, root, 0)
        solution = high + step
        yield Bounded(solution, error + UNIT * np.abs(solution))
        high, carry = two_sum(high, step)
        (high, low), mean_low = two_sum(high, low + carry), mean_low + shift
        centred, centred_low = two_sum(f, -mean)
        centred, centred_low = two_sum(centred, centred_low - mean_low)
        residual, noise = kernel.residuals(centred, high, low, centred_low + kernel.row_excess * centred)
        noise += 4 * UNIT * abs(mean_low)


def solve_poisson(kernel: "FloatKernel", solver: Solver, root: int, f: Floats) -> tuple[Floats, float]:
    """ĥ, and its error relative to its largest entry."""
    law, best = kernel.law.value, (f, np.inf)
    for pinned, error in _refinements(kernel, solver, root, f):
        solution = pinned - (law * pinned).sum()
        centring = law @ error + (kernel.law.route.error + 8 * UNIT) * (law @ np.abs(solution))
        relative = finite((error.max() + centring) / np.abs(solution).max())
        if relative < best[1]:
            best = solution, relative
        if not TOLERANCE / 10 < relative < np.inf:
            break
    return best


def solve_covariance(kernel: "FloatKernel", solver: Solver, root: int, fs: Sequence[Floats]) -> tuple[Floats, float]:
    """The asymptotic covariances, and their error in the terms of the promise."""
    law, accuracy = kernel.law.value, kernel.law.route.error + 8 * UNIT
    centred = np.array([kernel.centre(f) for f in fs])
    weighted = centred * law
    plain, sizes, best = inner_products(weighted, centred), np.abs(weighted), (np.zeros((len(fs), len(fs))), np.inf)
    for refined in zip(*(_refinements(kernel, solver, root, f) for f in fs), strict=True):
        solutions, errors = (np.array(part) for part in zip(*refined, strict=True))
        covariance = kernel.covariance_from(inner_products(weighted, solutions), plain)
        doubt = sizes @ (errors + accuracy * np.abs(solutions)).T
        error = covariance_error(kernel, covariance, doubt + doubt.T + accuracy * np.abs(plain), plain)
        if error > TOLERANCE / 10:
            squares = kernel.sum_of_squares(solutions)
            # σ is a seminorm of ĥ, and at most the norm of its error can be wrong with it.
            spread = np.sqrt(np.diag(squares))
            blur = np.sqrt(errors**2 @ (law * (1 if kernel.holding is not None else 4 * kernel.rates.exits)))
            doubt = np.outer(blur, spread + blur / 2) + accuracy * np.outer(spread, spread)
            if (other := covariance_error(kernel, squares, doubt + doubt.T, plain)) < error:
                covariance, error = squares, other
        if error < best[1]:
            best = covariance, error
        if not TOLERANCE / 10 < error < np.inf:
            break
    return best


def sum_of_squares(kernel: "FloatKernel", rates: Rates, solutions: Floats) -> Floats:
    """The martingale form E[(ĥ(X₁) − Pĥ(X₀))²], which does not cancel where σ² is almost 0."""
    law = kernel.law.value
    surprises = solutions.T[rates.indices] - rates.per_entry(solutions.T)
    squares = np.zeros((len(solutions), len(solutions)))
    if kernel.holding is not None:
        drift = rates.row_sums(rates.weights[:, None] * surprises)
        surprises -= rates.per_entry(drift)
        squares += (drift.T * (law * kernel.holding)) @ drift
    return squares + (surprises.T * (rates.per_entry(law) * rates.weights)) @ surprises


def covariance_error(kernel: "FloatKernel", covariance: Floats, doubt: Floats, plain: Floats) -> float:
    """Errors of up to `doubt`, relative to σ², or to the floor that holds where σ² is almost 0."""
    floor = 0 if kernel.is_continuous else plain.diagonal() * (VARIANCE_FLOOR / TOLERANCE)
    scale = np.sqrt(np.maximum(np.maximum(covariance.diagonal(), floor), 1e-290))
    return finite((doubt / scale / scale[:, None]).max()) if np.isfinite(covariance).all() else np.inf
