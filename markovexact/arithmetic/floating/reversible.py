"""σ², the Poisson equation and finite runs on a large reversible chain, by conjugate gradients.

The gap turns a residual into a bound on the error, so it is found first.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg import eigh_tridiagonal

from markovexact.arithmetic.floating.balance import Balance
from markovexact.arithmetic.floating.lanczos import Tridiagonal, deflate, tridiagonals
from markovexact.arithmetic.floating.poisson import covariance_error
from markovexact.arithmetic.floating.promise import TOLERANCE, UNIT, VARIANCE_FLOOR, Missed, finite, inner_products
from markovexact.arithmetic.floating.symmetric import conjugate_gradients
from markovexact.arithmetic.protocol import Solved
from markovexact.arrays import Floats
from markovexact.results import Route

if TYPE_CHECKING:
    from markovexact.arithmetic.floating.kernel import FloatKernel

_REASON = "the chain is reversible, and too wide to eliminate"


class Reversible:
    """The fast route for a kernel that is irreducible and reversible."""

    def __init__(self, kernel: "FloatKernel", balance: Balance) -> None:
        assert balance.symmetric.null is not None
        self.kernel, self.matrix, self.root = kernel, balance.symmetric, balance.symmetric.null
        self._law_error = balance.error + kernel.law.route.error

    def _gap_and_steps(self) -> tuple[float, int]:
        gap, _ = self.matrix.lowest()
        return gap, 50 + int(25 * math.sqrt(self.matrix.norm / gap))

    def covariance(self, fs: Sequence[Floats]) -> Solved:
        gap, most_steps = self._gap_and_steps()
        kernel, matrix = self.kernel, self.matrix
        sides = np.array([kernel.centre(f) * self.root for f in fs])
        plain, solutions = inner_products(sides, sides), np.zeros(sides.shape)
        for k, side in enumerate(sides):
            solutions[k] = self._solve_for_variance(side, plain[k, k], gap, most_steps)
        residuals = np.array([deflate(side - matrix @ x, self.root) for side, x in zip(sides, solutions, strict=True)])
        # With the residual term, what is left of the error is quadratic in the residuals.
        green = inner_products(sides, solutions) + np.einsum("ai,bi->ab", solutions, residuals)
        covariance = kernel.covariance_from(green, plain)
        left, reach, size = (np.sqrt(np.einsum("ai,ai->a", part, part)) for part in (residuals, solutions, sides))
        doubt = 2 * np.outer(left, left) / gap + 8 * UNIT * (
            matrix.norm * np.outer(reach, reach) + np.outer(size, size)
        )
        error = covariance_error(kernel, covariance, doubt, plain) + self._law_error
        return Solved(covariance, Route("conjugate gradients", _REASON, error))

    def _solve_for_variance(self, side: Floats, variance: float, gap: float, most_steps: int) -> Floats:
        """π(f̄ĥ) is within |residual|² / gap of its limit, so it converges twice as fast as ĥ does."""
        for x, _, square in conjugate_gradients(self.matrix, side, most_steps):
            if square <= TOLERANCE * variance:
                green = np.einsum("i,i", side, x)
                sigma = 2 * green - (0 if self.kernel.is_continuous else variance)
                if 100 * square / gap <= max(TOLERANCE * sigma, VARIANCE_FLOOR * green):
                    break
        return x

    def poisson(self, f: Floats) -> Solved:
        if self.root.min() < 1e-150:
            raise Missed("π spans too many orders of magnitude for conjugate gradients")
        gap, most_steps = self._gap_and_steps()
        # ‖Pᵗ(x, ·) − π‖₁ ≤ min(2, e^(−gap·t) / √π(x)). Its integral bounds how much a residual can grow.
        growth = 2 * (1 + max(0, -math.log(2 * self.root.min()))) / gap
        side, total = self.kernel.centre(f) * self.root, np.zeros(self.kernel.n)
        rest, error = side, np.inf
        for _ in range(3):  # restart from the true residual, for the sake of the rare states
            for k, (x, residual, _) in enumerate(conjugate_gradients(self.matrix, rest, most_steps)):
                if k % 8 == 7 and self._error(deflate(total + x, self.root), residual, growth) < TOLERANCE / 20:
                    break
            total = deflate(total + x, self.root)  # steps past convergence can add a huge constant
            rest = deflate(side - self.matrix @ total, self.root)
            error = self._error(total, rest, growth) + 4 * UNIT * self.matrix.norm * growth
            if error < TOLERANCE / 3:
                break
        solution = total / self.root
        error += self._law_error
        return Solved(solution - self.kernel.law.value @ solution, Route("conjugate gradients", _REASON, error))

    def _error(self, x: Floats, residual: Floats, growth: float) -> float:
        return finite(growth * np.abs(residual / self.root).max() / np.abs(x / self.root).max())

    def run_variance(self, f: Floats, length: float) -> Solved:
        """The variance of a stationary run's average, as a Gauss quadrature over the spectrum.

        A rule can seem settled for long before it finds a faint mode at an end of the spectrum. The Gauss–Radau rules
        put at that end all the weight that could be there (Golub and Meurant, 1994), so their distance is the error.
        """
        side = self.kernel.centre(f) * self.root
        plain, (gap, most_steps) = float((side * side).sum()), self._gap_and_steps()
        if plain == 0:
            return Solved(0.0, Route("none", "f is constant"))
        continuous = self.kernel.is_continuous
        floor = 0 if continuous else VARIANCE_FLOOR / TOLERANCE / length
        ends = 0.99 * gap, self.matrix.norm + self.matrix.rounding

        def quadrature(diagonal: list[float], beside: list[float]) -> float:
            nodes, vectors = eigh_tridiagonal(diagonal, beside)
            return float(vectors[0] ** 2 @ _run_weight(nodes, length, continuous))

        value, error = 0.0, np.inf
        for run in tridiagonals(self.matrix.step, side, self.root, most_steps, every=10):
            value = quadrature(run.diagonal, run.beside[:-1])
            others = [] if run.is_complete else [quadrature(_radau_diagonal(run, end), run.beside) for end in ends]
            error = 2 * sum(abs(other - value) for other in others) / max(value, floor)
            if error < TOLERANCE / 10:
                break
        # Rounding moves each node, which matters most at the ends: by the gap, and where the variance cancels.
        cancelled = 0 if continuous else min(length, 1 / max(value * length, floor * length))
        error += (
            2 * self.matrix.rounding * (1 / gap + cancelled) + self._law_error + UNIT * (100 + 8 * self.kernel.n**0.5)
        )
        return Solved(plain * value, Route("Lanczos quadrature", _REASON, finite(error)))


def _radau_diagonal(run: Tridiagonal, node: float) -> list[float]:
    """The diagonal with one more entry, chosen so that `node` is an eigenvalue."""
    pivot = run.diagonal[0] - node
    for alpha, beta in zip(run.diagonal[1:], run.beside, strict=False):
        pivot = alpha - node - beta * beta / pivot
    return [*run.diagonal, node + run.beside[-1] ** 2 / pivot]


def _run_weight(rates: Floats, length: float, continuous: bool) -> Floats:
    """The variance of a run's average for a unit eigenfunction that decays at each of these rates."""
    if continuous:
        x = rates * length
        return np.where(x < 1e-3, 1 - x / 3 + x * x / 12 - x**3 / 60, 2 * (x + np.expm1(-x)) / (x * x))
    # Σ (n − k)λᵏ by doubling: the closed form cancels when n is below the relaxation time.
    base = np.maximum(1 - rates, -1)
    power, total, ramp, count = base, np.ones(len(rates)), np.ones(len(rates)), 1
    for bit in f"{int(length):b}"[1:]:
        ramp, total, count = ramp * (1 + power) + count * total, total * (1 + power), 2 * count
        power = power * power
        if bit == "1":
            total, power, count = total + power, power * base, count + 1
            ramp = ramp + total
    return np.maximum(2 * ramp - length, 0) / length / length
