"""Float matrices that are small or mostly filled, held as plain tables.

They stand in for `Sparse` and `Rates`. Products and cuts use the table, and compressed rows are made only for work that
asks for them.
"""

from functools import cached_property
from typing import Any

import numpy as np

from markovexact.arithmetic.rates import Rates, Sparse
from markovexact.arrays import Array, Floats, Indices, Mask, omitted
from markovexact.structure import SMALL_GRAPH, Structure, TableStructure

SPARSE_COST = 5  # an entry of a sparse product takes as long as this many of a table


def suits_a_table(n: int, entries: float) -> bool:
    return n <= SMALL_GRAPH or SPARSE_COST * entries >= n * n


def best_form(table: Array) -> Sparse:
    """A matrix of NumPy's numbers, in the form that is quicker to work with. It may share memory with the table."""
    n, sample = len(table), table[:: 1 + len(table) // 50]
    is_full = n <= SMALL_GRAPH or suits_a_table(n, np.count_nonzero(sample != 0) * n / len(sample))
    return Full(table) if is_full else Sparse.from_dense(table)


def tabled(rates: Rates) -> Rates:
    """The same float rates, as a table if that suits them."""
    if isinstance(rates, Full) or not suits_a_table(rates.n, rates.nnz):
        return rates
    return FullRates(rates.dense(), rates.leak)


class Full(Sparse):
    def __init__(self, table: Floats) -> None:
        self.table, self.n = table, len(table)

    @cached_property
    def _compressed(self) -> Sparse:
        return Sparse.from_dense(self.table)

    @cached_property
    def indptr(self) -> Indices:  # type: ignore[override]
        return self._compressed.indptr

    @cached_property
    def indices(self) -> Indices:  # type: ignore[override]
        return self._compressed.indices

    @cached_property
    def weights(self) -> Array:  # type: ignore[override]
        return self._compressed.weights

    @cached_property
    def nnz(self) -> int:
        return int(np.count_nonzero(self.table != 0))

    @property
    def stored(self) -> Floats:
        return self.table

    def like(self, stored: Array) -> Sparse:
        return Full(stored)

    def leaking(self, leak: Array) -> Rates:
        return FullRates(self.table, leak)

    def totals(self) -> Floats:
        return np.add.reduce(self.table, axis=1)

    def rows_over(self, divisors: Array) -> Sparse:
        self.reserve(8)
        return Full(self.table / (divisors + (divisors == 0))[:, None])

    def split_diagonal(self, zero: Any) -> tuple[Sparse, Array]:
        self.reserve(10)
        table = self.table.copy()
        table.ravel()[:: self.n + 1] = 0
        return Full(table), self.table.diagonal().copy()

    def with_diagonal(self, diagonal: Array, zero: Any) -> Sparse:
        self.reserve(16)
        table = self.table.copy()
        table.ravel()[:: self.n + 1] = diagonal
        return Full(table)

    def only_rows(self, kept: Mask) -> Sparse:
        self.reserve(8)
        return Full(self.table * kept[:, None])

    def bordered(self, column: Array, zero: Any) -> Sparse:
        self.reserve(8)
        table = np.zeros((self.n + 1, self.n + 1))
        table[:-1, :-1], table[:-1, -1] = self.table, column
        return Full(table)

    def structure(self, holds: Mask, *, connected: bool = False) -> Structure:
        return TableStructure(self.table, holds)

    def at(self, rows: Indices, columns: Indices, zero: Any) -> Array:
        return self.table[rows, columns]

    @cached_property
    def transposed(self) -> Sparse:
        return Full(self.table.T)

    def times(self, x: Array) -> Floats:
        return self.table.dot(x)

    def transposed_times(self, x: Array) -> Floats:
        return self.table.T.dot(x)

    def dense(self, zero: Any = 0.0) -> Floats:
        self.reserve(16)
        return self.table.copy()


class FullRates(Full, Rates):
    def __init__(self, table: Floats, leak: Floats) -> None:
        self.table, self.n, self.leak = table, len(table), leak

    def restrict(self, members: Indices) -> Rates:
        if len(members) == self.n:
            return self
        outside = np.ones(self.n)
        outside[members] = 0
        if members[-1] - members[0] < len(members):  # a stretch, which needs no copy
            stretch = slice(members[0], members[-1] + 1)
            rows, inner = self.table[stretch], self.table[stretch, stretch]
        else:
            self.reserve(16)
            rows = self.table.take(members, axis=0)
            inner = rows.take(members, axis=1)
        return FullRates(inner, self.leak[members] + rows.dot(outside))

    def without(self, root: int) -> Rates:
        self.reserve(8)
        table, rest = self.table, np.empty((self.n - 1, self.n - 1))
        rest[:root, :root], rest[:root, root:] = table[:root, :root], table[:root, root + 1 :]
        rest[root:, :root], rest[root:, root:] = table[root + 1 :, :root], table[root + 1 :, root + 1 :]
        return FullRates(rest, omitted(self.leak + table[:, root], root))

    def out_of(self, root: int) -> Floats:
        return omitted(self.table[root], root)
