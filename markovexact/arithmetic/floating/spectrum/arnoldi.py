"""Leading eigenvalues of a large operator that is not symmetric, found from both sides to learn their condition."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import blas

from markovexact import progress
from markovexact.arithmetic.floating.promise import TOLERANCE, UNIT, Missed
from markovexact.arithmetic.floating.spectrum.edge import Pairs, Product, image, searches
from markovexact.arithmetic.floating.starts import random_starts
from markovexact.arrays import Array, Floats
from markovexact.compiled import one_blas_thread
from markovexact.limits import require_memory

METHOD = "Arnoldi iteration from both sides"


def leading_rates(
    forward: Product, backward: Product, root: Floats, shift: float, count: int, by_modulus: bool, cost: float
) -> tuple[Array, Callable[[int], float]]:
    """At least the first `count` eigenvalues λ of A, with repeats, and a function that gives the error of each.

    `forward` applies I − A / shift, and `backward` its transpose, at a `cost` in entries. `root` is their common unit
    eigenvector for λ = 0, which is left out, or is all zero.
    """
    n, drop = len(root), 1 if by_modulus else 2
    require_memory(8 * n * (14 * count + 160), f"{count} eigenvalues of {n:,} states", "Ask for fewer.")

    def deflated(product: Product) -> Product:
        def apply(x: Array) -> Array:
            advance()
            return blas.daxpy(root, product(x), a=-drop * blas.ddot(root, x))

        return apply

    starts = random_starts(forward, n)
    with progress.task("Arnoldi iteration") as advance, one_blas_thread(n):
        for search in searches(n, by_modulus, cost):
            # Two more than a list needs, so that those which tie at its end can be put in order.
            if not (right := search.leading(deflated(forward), starts, count + 2 * (count > 1))):
                continue
            # For a repeated eigenvalue, this start leads to the left eigenvector that belongs to the right one.
            start = (right.vectors.real + right.vectors.imag).sum(axis=1) + next(starts) / n
            if left := search.patient.run(deflated(backward), start, len(right.values)):
                errors = shift * _errors(deflated(forward), right, left[0])
                if np.isfinite(errors[np.argsort(-search.rank(right.values))[:count]]).all():
                    return shift * (1 - right.values), errors.item
    raise Missed("Arnoldi iteration stalled on clustered or defective eigenvalues")


def _errors(forward: Product, right: Pairs, left: Pairs) -> Floats:
    """Each residual over the overlap of the two eigenvectors. It is infinite where the left one was not found."""
    mirrored, lefts = np.append(left.values, left.values.conj()), np.hstack([left.vectors, left.vectors.conj()])
    overlaps = np.abs(right.vectors.T @ lefts) * (np.abs(right.values[:, None] - mirrored) < TOLERANCE)
    images = np.column_stack([image(forward, x) for x in right.vectors.T])
    return (np.linalg.norm(images - right.values * right.vectors, axis=0) + 4 * UNIT) / overlaps.max(axis=1)
