"""ρ(n): the norm of Pⁿ on the functions of π-mean 0 in L²(π), for an irreducible kernel."""

import math
from typing import Any

import numpy as np

from markovexact import progress
from markovexact.analysis.ergodicity import following
from markovexact.arithmetic import evolution
from markovexact.arithmetic.products import kernel_from
from markovexact.arithmetic.protocol import Kernel
from markovexact.arithmetic.rates import Sparse, by_row
from markovexact.arrays import Floats
from markovexact.errors import AccuracyError

_DENSE_STATES = 200
_REMEDY = "A reversible chain needs only its gap; for this one, use a smaller n or autocovariance."


def closed_kernel(kernel: Kernel) -> Kernel:
    """The one closed class on its own."""
    (members,) = kernel.structure.closed_classes
    if len(members) == kernel.n:
        return kernel
    rates, holding = kernel.rates.restrict(members), None if kernel.holding is None else kernel.holding[members]
    return kernel.field.kernel(Sparse(rates.indptr, rates.indices, rates.weights), holding)


def largest(kernel: Kernel, length: Any) -> float:
    """ρ, in floats."""
    if kernel.n == 1:
        return 0.0
    if length == 0 or kernel.structure.period > 1:
        return 1.0
    kernel = kernel.in_floats()
    faint = kernel.law.value.min() < 1e-290
    if (faint or kernel.n > _DENSE_STATES) and kernel.is_balanced(np.arange(kernel.n)):
        return math.exp(-slowest_decay(kernel) * length)
    if faint:
        raise AccuracyError("ρ weighs states by π, and some π is below the range of floats. Use a smaller truncation.")
    iterating = 200 * following.stepping_seconds(kernel, length, 1)
    dense = following.doubling_seconds(kernel, length) + 10 * kernel.n**3 * kernel.dense_cost
    following.require_time(min(iterating, dense), f"ρ on {kernel.n:,} states", _REMEDY)
    if kernel.n > _DENSE_STATES and iterating < dense:
        try:
            return kernel.maximal_correlation(length)
        except AccuracyError:
            if dense > following.MOST_SECONDS:
                raise
    return of_matrix(evolution.transition_matrix(kernel, length), kernel.law.value)


def of_matrix(matrix: Floats, law: Floats) -> float:
    """ρ for one step of a dense transition matrix."""
    root = np.sqrt(law)
    centred = by_row(root, matrix) / root - np.outer(root, root)
    if not (size := float(np.abs(centred).max())):
        return 0.0
    centred /= size
    # This is a third of the work of an SVD.
    squares = progress.aside("Singular values", 4 * len(law) ** 3, lambda: np.linalg.eigvalsh(centred @ centred.T))
    return min(size * math.sqrt(squares[-1]), 1.0)


def slowest_decay(kernel: Kernel) -> float:
    """−log of the second largest modulus of an eigenvalue, for a unit of time."""
    gap = kernel.gap(absolute=not kernel.is_continuous, exact=False).value
    return gap if kernel.is_continuous else -math.log1p(-gap) if gap < 1 else math.inf


def exactly(kernel: Kernel, length: Any) -> Any:
    """ρ² is the second eigenvalue of Pⁿ followed by its time reversal."""
    field, law = kernel.field, kernel.law.value
    one = field.spectral_constant(1, exact=True)
    if kernel.n == 1:
        return one - one
    forward = following.laws_after(kernel, length, "ρ", _REMEDY).T
    both = field.matmul(forward, (by_row(law, forward) / law).T)
    squared = kernel_from(field, Sparse.from_dense(both))
    if len(squared.structure.closed_classes) > 1:
        return one
    return (one - squared.gap(absolute=False, exact=True).value) ** (one / 2)
