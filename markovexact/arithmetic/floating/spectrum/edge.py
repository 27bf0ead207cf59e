"""The eigenvalues at the edge of a large operator's spectrum, by modulus or by real part, with none passed over.

A small residual shows that a value is an eigenvalue, not that it is the first. Arnoldi's method settles on an isolated
eigenvalue before a crowded one beyond it, sees a repeat once, and over many restarts can damp the leader for good. So
runs are kept short, each on a higher power of the operator, and what one finds is confirmed by a search of the rest.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import orth

from markovexact.arrays import Array, Floats

Product = Callable[[Array], Array]

_FEW_RESTARTS = 8
_POWERS = 7, 37, 181, 907  # primes, so that eigenvalues a simple angle apart stay apart
_FINEST = 1e-14  # residual
_SAME = 1e-13  # eigenvalues this close are one, repeated


class Pairs(NamedTuple):
    """Eigenvalues, with their vectors as columns."""

    values: Array
    vectors: Array


class Search(NamedTuple):
    """One way to look for eigenvalues μ, all of which lie in the unit disc."""

    by_modulus: bool
    power: int
    spare: int
    restarts: int

    @property
    def patient(self) -> "Search":
        return self._replace(restarts=max(self.restarts, 3 * _FEW_RESTARTS))

    def rank(self, values: Array) -> Floats:
        return np.abs(values) if self.by_modulus else values.real

    def run(
        self, product: Product, start: Floats, wanted: int, residual: float = _FINEST
    ) -> tuple[Pairs, float] | None:
        """The leading pairs if they settle, and about the highest rank that any eigenvalue can have."""
        from scipy.sparse.linalg import ArpackError, LinearOperator, eigs

        n, unit, lazy = len(start), 1.0, self.power > 1 and not self.by_modulus

        def raised(x: Floats, steps: int = self.power) -> Floats:
            for _ in range(steps):  # a lazy step ranks by |1 + μ|, which bounds the real part
                x = product(x) + x if lazy else product(x)
                x *= unit
            return x

        if self.power > 1:  # ARPACK takes a tiny eigenvalue to have converged, so bring the largest near 1
            growths = np.empty(2 * self.power)
            for k in range(len(growths)):
                start = raised(start, 1)
                growths[k] = np.linalg.norm(start)
                start /= growths[k]
            if not np.isfinite(start).all():
                return None
            unit = float(np.exp(-np.log(growths[self.power :]).mean()))
        wanted, which = min(wanted, n - 2), "LM" if self.by_modulus or lazy else "LR"
        options = {"ncv": min(max(3 * wanted, 30), n), "tol": residual * self.power, "maxiter": self.restarts}
        try:
            values, vectors = eigs(
                LinearOperator((n, n), raised, dtype=float), wanted, which=which, v0=start, **options
            )
        except ArpackError:
            return None
        if self.power == 1:
            return Pairs(values, vectors), self.rank(values).max() + 10 * residual
        reach = np.abs(values).max() ** (1 / self.power) / unit * (1 + 10 * residual) - lazy
        images = np.column_stack([image(product, x) for x in vectors.T])
        return Pairs(np.einsum("ik,ik->k", vectors.conj(), images), vectors), reach

    def leading(self, product: Product, starts: Iterator[Floats], count: int) -> Pairs | None:
        """At least the first `count` pairs, with repeats, if they can be found and confirmed."""
        if not (first := self.run(product, next(starts), count + self.spare)):
            return None
        (values, vectors), _ = first
        if any(
            np.linalg.norm(image(product, x) - value * x) > 1e-8 for value, x in zip(values, vectors.T, strict=True)
        ):
            return None  # the power merged or drowned some
        rest = _Rest(product, first[0], self.by_modulus)
        for _ in range(count + 16):
            ranks = np.sort(self.rank(rest.found.values))
            bar = ranks[-count] if len(ranks) >= count else -np.inf
            if not (more := self._challenge(rest, next(starts), bar)):
                return None
            (values, vectors), reach = more
            if reach <= bar + 2 * _SAME:
                return rest.found
            if not rest.take(values[0], vectors[:, 0]) and self.rank(values[0]) > bar - 1e-6 * (1 - bar):
                return None
        return None

    def _challenge(self, rest: Product, start: Floats, bar: float) -> tuple[Pairs, float] | None:
        """The leader of the rest, only as sharply as it takes to show that it ranks below `bar`."""
        patient, residual = self.patient, min(1e-3, 0.02 / self.power)
        while (found := patient.run(rest, start, 1, residual)) and found[1] > bar + 2 * _SAME and residual > _FINEST:
            lead = bar - (found[1] - 10 * residual)
            residual = max(min(lead / 30, residual / 4), _FINEST)
        return found


def searches(n: int, by_modulus: bool, cost: float) -> Iterator[Search]:
    """The searches worth trying, for products of this `cost` in entries."""
    step = cost + 20 * n  # a product, and keeping the basis orthogonal
    most_restarts = int(min(max(2e8 / step, 30), 400))
    yield Search(by_modulus, 1, 0, _FEW_RESTARTS)
    for power in _POWERS:
        if _FEW_RESTARTS * power * cost <= 4 * most_restarts * step:
            yield Search(by_modulus, power, 1, _FEW_RESTARTS)
    # Powers suit a ring of eigenvalues far better than a long run does. What is left is a slow chain, with no ring.
    yield Search(by_modulus, 1, 3, most_restarts)


def image(product: Product, x: Array) -> Array:
    """The product with a complex vector."""
    return product(x.real.copy()) + 1j * product(x.imag.copy())


class _Rest:
    """The operator, with the eigenvalues that have been taken moved to where they rank last."""

    def __init__(self, product: Product, pairs: Pairs, by_modulus: bool) -> None:
        self._product, self._by_modulus, n = product, by_modulus, len(pairs.vectors)
        self._known = Pairs(
            np.append(pairs.values, pairs.values.conj()), np.hstack([pairs.vectors, pairs.vectors.conj()])
        )
        self._taken, self._basis = list[int](), np.empty((0, n))
        for value, vector in zip(pairs.values, pairs.vectors.T, strict=True):
            self.take(value, vector)

    @property
    def found(self) -> Pairs:
        return Pairs(self._known.values[self._taken], self._known.vectors[:, self._taken])

    def take(self, value: complex, vector: Array) -> bool:
        """Move an eigenvalue and its conjugate out of the way. Only a known one, or its repeat, counts as found."""
        before, twins = (
            len(self._basis),
            [int(np.abs(self._known.values - z).argmin()) for z in (value, np.conj(value))],
        )
        self._basis = orth(np.vstack([self._basis, vector.real, vector.imag]).T, 1e-8).T.copy()
        is_known = bool(abs(self._known.values[twins[0]] - value) <= 10 * _SAME)
        self._taken += twins[: (len(self._basis) - before) * is_known]
        return is_known

    def __call__(self, x: Floats) -> Floats:
        moved = self._product(x)
        return moved - (self._basis @ (moved if self._by_modulus else moved + x)) @ self._basis
