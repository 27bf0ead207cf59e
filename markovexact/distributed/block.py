"""One rank's rows of a chain's moves, and the way from them to PETSc's matrices and vectors."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from markovexact.arithmetic.floating.promise import Bounded
from markovexact.arithmetic.floating.residual import Residuals
from markovexact.arithmetic.rates import Rates, Sparse
from markovexact.arrays import Array, Floats, Indices
from markovexact.distributed.ranks import joined, petsc, world


class Block(Rates):
    """`Rates` on all states, in which only the rows `own` have their moves. `leak` and `exits` are whole."""

    def __init__(self, rates: Rates, own: slice) -> None:
        super().__init__(rates.indptr, rates.indices, rates.weights, rates.leak)
        self.own = own

    def shared(self, vector: Array) -> Array:
        """The whole of a vector that each rank has right on its own rows."""
        return joined(vector[self.own])

    @cached_property
    def exits(self) -> Floats:
        return self.shared(self.totals()) + self.leak

    @cached_property
    def transposed(self) -> Sparse:
        return self.flipped()

    def flipped(self) -> Sparse:
        """This rank's rows of the transpose, made afresh."""
        with destroying(self._assembled(self._own_part(self, self.weights))) as matrix:
            indptr, indices, weights = matrix.transpose().getValuesCSR()
        return Sparse(np.pad(indptr, (self.own.start, self.n - self.own.stop), "edge"), indices, weights)

    def restrict(self, members: Indices) -> "Block":
        if len(members) == self.n:
            return self
        part, own = super().restrict(members), slice(*members.searchsorted([self.own.start, self.own.stop]).tolist())
        return Block(part.leaking(joined(part.leak[own])), own)

    def without(self, root: int) -> "Block":
        return self.restrict(np.delete(np.arange(self.n), root))

    def out_of(self, root: int) -> Floats:
        row = super().out_of(root)
        return world().allreduce(row)  # all but one rank add zeros

    def matrix(self, diagonal: Floats, weigh: Callable[[Any], Floats], transposed: bool = False) -> Any:
        """PETSc's matrix with this diagonal, less the moves with the weights that `weigh` gives them."""
        petsc().garbage_cleanup(world())  # the matrices before this one
        moves, own = self.transposed if transposed else self, self.own
        rows = self._own_part(moves, weigh(moves))
        rows = sparse.diags_array(diagonal[own], offsets=own.start, shape=rows.shape, format="csr") - rows
        return self._assembled(rows)

    def _own_part(self, moves: Sparse, weights: Floats) -> Any:
        starts = moves.indptr[self.own.start : self.own.stop + 1]
        return sparse.csr_array((weights, moves.indices, starts), shape=(len(starts) - 1, self.n))

    def _assembled(self, rows: Any) -> Any:
        index, layout = petsc().IntType, (rows.shape[0], self.n)
        csr = rows.indptr.astype(index, copy=False), rows.indices.astype(index, copy=False), rows.data
        return petsc().Mat().createAIJ((layout, layout), csr=csr, comm=world())

    def vector(self, whole: Floats) -> Any:
        """PETSc's vector with these entries."""
        part = whole[self.own].copy()
        return petsc().Vec().createWithArray(part, (len(part), self.n), comm=world())

    def product(self, matrix: Any, x: Floats) -> Floats:
        """The whole product of one of PETSc's matrices with a whole vector."""
        with destroying(self.vector(x)) as given, destroying(given.duplicate()) as image:
            matrix.mult(given, image)
            return joined(image.array_r)


@contextmanager
def destroying(thing: Any) -> Iterator[Any]:
    """Free a PETSc object at once. Left to Python, a parallel one lingers until all ranks next clean up."""
    try:
        yield thing
    finally:
        thing.destroy()


class SharedResiduals(Residuals):
    """Each rank finds the residuals of its own rows."""

    rates: Block

    def __call__(self, b: Floats, x: Floats, x_low: Any = None, b_low: Any = None, transposed: bool = False) -> Bounded:
        return Bounded(*map(self.rates.shared, super().__call__(b, x, x_low, b_low, transposed)))

    @cached_property
    def exits_low(self) -> Floats:
        return self.rates.shared(Residuals(self.rates).exits_low)
