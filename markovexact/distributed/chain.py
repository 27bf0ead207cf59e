"""A chain on the PETSc kernel, and the way to make one from each rank's rows."""

from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

import numpy as np
from scipy import sparse

from markovexact.analysis import classes, spectrum, stationary, variance
from markovexact.arithmetic.protocol import Kernel
from markovexact.arithmetic.remedies import Sums
from markovexact.arithmetic.validation import TableEntries, continuous_kernel, discrete_kernel
from markovexact.arrays import Array
from markovexact.chain import ContinuousChain, MarkovChain
from markovexact.core import Core
from markovexact.distributed.block import Block
from markovexact.distributed.kernel import PetscKernel
from markovexact.distributed.ranks import UnsupportedError, agreed, each, joined, require_room, world
from markovexact.errors import InvalidChainError
from markovexact.matrices import read_matrix
from markovexact.states import States

_BYTES_PER_STATE, _BYTES_PER_MOVE = 350, 80  # at the peak, which comes in a linear solve


class DistributedChain(Core):
    """A float chain whose rows are shared among MPI ranks. Call each method on all ranks, in the same order.

    Its methods are those of `MarkovChain`. The ones that are not listed here raise `UnsupportedError`.
    """

    is_irreducible = property(classes.is_irreducible)
    is_reversible = property(classes.is_reversible)
    recurrent_classes = property(classes.recurrent_classes)
    transient_states = property(classes.transient_states)
    explain = classes.explain

    stationary_distribution = stationary.stationary_distribution
    stationary_distributions = stationary.stationary_distributions
    mean = stationary.mean
    poisson = variance.poisson
    asymptotic_variance = variance.asymptotic_variance
    asymptotic_covariance = variance.asymptotic_covariance
    autocorrelation_time = variance.autocorrelation_time
    spectral_gap = spectrum.spectral_gap
    variance = stationary.variance  # last, since it shares its module's name

    def __repr__(self) -> str:
        return f"DistributedChain: {self.n_states:,} states, float, shared among {world().size} ranks"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self._plain_class(), name):
            raise AttributeError(f"A DistributedChain has no attribute {name!r}")

        def refuse(*arguments: Any, **options: Any) -> NoReturn:
            raise UnsupportedError.of(name)

        return refuse if callable(getattr(self._plain_class(), name)) else refuse()

    def _plain_class(self) -> type:
        return ContinuousChain if self.kernel.is_continuous else MarkovChain


class _Discrete(DistributedChain):
    period = property(classes.period)
    is_aperiodic = property(classes.is_aperiodic)
    absolute_spectral_gap = spectrum.absolute_spectral_gap


def require_chain_room(states: float, own_moves: float) -> None:
    """Raise `TooLargeError` on all ranks, unless each has room to analyse its part of a chain."""
    require_room(_BYTES_PER_STATE * states + _BYTES_PER_MOVE * own_moves, f"A chain on {states:.3g} or more states")


def shared_chain(
    part: Kernel, rows: range, states: States, observables: Mapping[str, Array] | None = None, notes: Iterable[str] = ()
) -> DistributedChain:
    """The chain of the ranks' kernels, each of which has the moves out of its own `rows` alone."""
    rates, own = part.rates, slice(rows.start, rows.stop)
    block = Block(rates, own)
    kernel = PetscKernel(part.field, block, None if part.holding is None else joined(part.holding[own]))
    return (DistributedChain if part.is_continuous else _Discrete).from_kernel(kernel, states, observables, notes)


def from_rows(
    rows: Any, states: Iterable[Any] | None = None, *, continuous: bool = False, normalize: bool = False
) -> DistributedChain:
    """The chain whose matrix is the ranks' `rows`, stacked in the order of the ranks.

    `rows` is a SciPy sparse matrix or an array, with one column for each state. Any split will do; `own_rows` gives
    an even one. `states` has all the labels. With `continuous=True` the rows are those of a generator, or rates.

    >>> P = np.array([[0.9, 0.1], [0.5, 0.5]])  # doctest: +SKIP
    >>> mx.distributed.from_rows(P[mx.distributed.own_rows(2)]).mean([0, 1])  # doctest: +SKIP
    0.166666666667
    """
    with agreed():
        rows = _as_csr(rows)
    heights, widths = each(rows.shape).T
    n, first = int(heights.sum()), int(heights[: world().rank].sum())
    if (widths != n).any():
        raise InvalidChainError(
            f"The ranks gave {n:,} rows in all, with {' or '.join(f'{width:,}' for width in np.unique(widths))} "
            "columns. Give each rank only its own rows, with one column for each state."
        )
    own = range(first, first + rows.shape[0])
    require_chain_room(n, rows.nnz)
    whole = _sums_over_ranks(rows, first)
    with agreed():
        # The other ranks' states stand still here, so the usual checks apply, and name the right rows.
        still = [
            sparse.eye_array(count, n, k=start, dtype=rows.dtype, format="csr") * (not continuous)
            for start, count in ((0, first), (own.stop, n - own.stop))
        ]
        entries = TableEntries(*read_matrix(sparse.vstack([still[0], rows, still[1]], format="csr"), states, "float"))
        entries.whole = whole
        part, notes = (continuous_kernel if continuous else discrete_kernel)(entries, normalize)
    notes = [f"On rank {rank}, {note}" for rank, found in enumerate(world().allgather(notes)) for note in found]
    return shared_chain(part, own, entries.states, notes=notes)


def _sums_over_ranks(rows: Any, first: int) -> Sums:
    """One rank's rows cannot show that it is the columns that sum to 1."""
    rows = rows.astype(float, copy=False)
    with np.errstate(over="ignore", invalid="ignore"):
        return Sums(joined(rows.sum(axis=1)), world().allreduce(rows.sum(axis=0)), joined(rows.diagonal(first)))


def _as_csr(rows: Any) -> Any:
    try:
        matrix = sparse.csr_array(rows)
        matrix.check_format()
    except (TypeError, ValueError) as error:
        raise InvalidChainError(f"The rows are not a matrix of numbers ({error}). Give a SciPy or NumPy one.") from None
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InvalidChainError(f"The rows are {matrix.dtype} of shape {matrix.shape}. Give a matrix of real numbers.")
    return matrix
