"""Products and weighted sums of sparse transition matrices, diagonal included, in any field."""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from markovexact import progress
from markovexact.arithmetic.full import Full, best_form
from markovexact.arithmetic.protocol import Field, Kernel
from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import ranges
from markovexact.errors import TooLargeError
from markovexact.limits import fits, require_memory, require_workspace

_DENSE_SPEEDUP = 20  # a dense product does about this many terms in the time of one sparse term
_REMEDY = "Compose fewer steps or fewer states."
_MOST_BITS = 2**21  # of one exact entry; past this, each squaring takes minutes


def product(field: Field, first: Sparse, second: Sparse) -> Sparse:
    """A step of `first`, then one of `second`. Rows are rescaled, or each squaring would double their rounding."""
    if isinstance(first, Full) and isinstance(second, Full):
        require_memory(32 * first.n**2, _job(first.n), _REMEDY)
        result: Sparse = Full(field.matmul(first.table, second.table))
        return result.rows_over(result.totals())
    n, counts = first.n, np.diff(second.indptr)[first.indices]
    terms, exact = int(counts.sum(dtype=np.int64)), field.dtype is object
    size = 100 + _require_short(field, first, second) / 4 if exact else 30
    if _DENSE_SPEEDUP * terms > n**3 and fits(3 * size * n * n):
        table = field.matmul(first.dense(field.zero), second.dense(field.zero))
        result = Sparse.from_dense(table) if exact else best_form(table)
    else:
        entries = terms if exact else min(terms, n * n)
        require_memory(size * entries, _job(n), _REMEDY)
        if exact:
            taken = ranges(second.indptr[first.indices], counts)
            weights = np.repeat(first.weights, counts) * second.weights[taken]
            result = Sparse.from_triples(n, np.repeat(first.sources, counts), second.indices[taken], weights)
        else:
            result = progress.aside("Multiplying", 2000 * terms, lambda: Sparse.from_scipy(first.scipy @ second.scipy))
    return result if exact else result.rows_over(result.totals())


def _job(n: int) -> str:
    return f"A product of chains on {n:,} states"


def in_turn(field: Field, steps: Sequence[Kernel]) -> Kernel:
    """One step of each kernel in turn. They are kept as factors if their product would fill in."""
    return field.factored(steps) or multiplied(field, steps)


def multiplied(field: Field, steps: Sequence[Kernel]) -> Kernel:
    """The same, with every entry worked out."""
    matrices = progress.track((step.matrix() for step in reversed(steps)), "Multiplying", len(steps))
    return kernel_from(field, reduce(lambda rest, first: product(field, first, rest), matrices))


def _require_short(field: Any, *factors: Sparse) -> int:
    """Roughly the bits of an entry of the product, judged from a few entries of each factor."""
    bits = sum(int(max(map(field.bits, factor.weights[:: 1 + factor.nnz // 16]))) for factor in factors)
    if bits > _MOST_BITS:
        raise TooLargeError(f"The exact entries would have {bits // 3:,} digits each. Use chain.as_float().")
    return bits


def weighted_sum(matrices: Sequence[Sparse], weights: Sequence[Any]) -> Sparse:
    """The sum of each matrix times its weight."""
    require_workspace(36 * sum(matrix.stored.size for matrix in matrices), matrices[0].n)
    scaled = [matrix.like(matrix.stored * weight) for matrix, weight in zip(matrices, weights, strict=True)]
    if all(isinstance(matrix, Full) for matrix in scaled):
        return Full(reduce(add, (matrix.stored for matrix in scaled)))
    if scaled[0].stored.dtype != object:
        return Sparse.from_scipy(reduce(add, (matrix.scipy for matrix in scaled)))
    rows, columns = np.concatenate([m.sources for m in matrices]), np.concatenate([m.indices for m in matrices])
    return Sparse.from_triples(matrices[0].n, rows, columns, np.concatenate([m.weights for m in scaled]))


def kernel_from(field: Field, matrix: Sparse, *, continuous: bool = False) -> Kernel:
    """The kernel of a matrix that is known to be valid. In continuous time its diagonal is ignored."""
    moves, holding = matrix.split_diagonal(field.zero)
    return field.kernel(moves, None if continuous else holding)
