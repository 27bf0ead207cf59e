"""Sparse matrices over any arithmetic, and the off-diagonal form in which chains are stored."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csc_array, csr_array

from markovexact.arrays import Array, Indices, Mask, offsets, omitted, ranges
from markovexact.compiled import inlined, loop
from markovexact.limits import require_workspace
from markovexact.structure import SMALL_GRAPH, Structure, TableStructure

_FEW = 3000  # entries; NumPy handles them sooner than SciPy can set up


class Sparse:
    """A square matrix in compressed rows, with ascending columns and no repeats. Unlike SciPy's, it holds objects."""

    def __init__(self, indptr: Indices, indices: Indices, weights: Array) -> None:
        self.indptr, self.indices, self.weights, self.n = indptr, indices, weights, len(indptr) - 1

    @staticmethod
    def from_triples(n: int, rows: Indices, columns: Indices, weights: Array) -> "Sparse":
        """The matrix with these entries, in any order. Repeats add up."""
        require_workspace(40 * len(weights) + 16 * n, n)
        if weights.dtype != object and len(weights) > _FEW:
            return Sparse.from_scipy(csr_array((weights, (rows, columns)), shape=(n, n)))
        keys = np.asarray(rows, np.int64) * n + columns
        order = keys.argsort(kind="stable")
        keys, weights = keys[order], weights[order]
        if np.count_nonzero(keys[1:] == keys[:-1]):
            keys, starts = np.unique(keys, return_index=True)
            with np.errstate(over="ignore"):
                weights = np.add.reduceat(weights, starts)
        return Sparse(offsets(np.bincount(keys // n, minlength=n)), (keys % n).astype(np.int32), weights)

    @staticmethod
    def from_scipy(rows: Any) -> "Sparse":
        """SciPy's compressed rows, which are put in order in place."""
        rows.sum_duplicates()
        return Sparse(offsets(rows.indptr[1:] - rows.indptr[:-1]), rows.indices.astype(np.int32, copy=False), rows.data)

    @staticmethod
    def from_dense(matrix: Array) -> "Sparse":
        """The non-zero entries. They may share memory with the matrix."""
        require_workspace(20 * matrix.size, len(matrix))
        n, present = len(matrix), matrix != 0
        columns = np.arange(n, dtype=np.int32)[None].repeat(n, axis=0).ravel()
        if present.all():
            return Sparse(offsets(np.full(n, n)), columns, matrix.ravel())
        return Sparse(offsets(present.sum(axis=1)), columns[present.ravel()], matrix[present])

    @property
    def nnz(self) -> int:
        return len(self.indices)

    @property
    def stored(self) -> Array:
        """The numbers that are held, for work that treats them all alike and keeps 0 as 0."""
        return self.weights

    def reserve(self, bytes_each: int) -> None:
        """Raise `TooLargeError` unless this much more fits for each number held, and a few vectors too."""
        require_workspace(bytes_each * self.stored.size + 32 * self.n, self.n)

    def like(self, stored: Array) -> "Sparse":
        """The same positions, with other numbers."""
        return Sparse(self.indptr, self.indices, stored)

    def leaking(self, leak: Array) -> "Rates":
        """These moves, which must leave the diagonal empty, as `Rates`."""
        return Rates(self.indptr, self.indices, self.weights, leak)

    def totals(self) -> Array:
        """The sum of each row."""
        return self.row_sums(self.weights)

    def rows_over(self, divisors: Array) -> "Sparse":
        """Each row divided by its own number."""
        return self.like(self.weights / self.per_entry(divisors))

    def split_diagonal(self, zero: Any) -> tuple["Sparse", Array]:
        """The non-zero entries off the diagonal, and the diagonal. Neither shares memory with this matrix."""
        self.reserve(16)
        if self.weights.dtype != object and _split.pays(self.nnz / 40):
            parts = np.zeros_like(self.indptr), np.empty(self.nnz, np.int32), np.empty(self.nnz), np.zeros(self.n)
            kept = _split.compiled(self.indptr, self.indices, self.weights, *parts)
            return Sparse(parts[0], parts[1][:kept], parts[2][:kept]), parts[3]
        moving = self.indices != self.sources
        (loops,) = (~moving).nonzero()
        diagonal = np.full(self.n, zero, self.weights.dtype)
        diagonal[self.indices[loops]] = self.weights[loops]
        moving &= self.weights != zero
        if (moves := self.where(moving)) is self:
            moves = Sparse(self.indptr.copy(), self.indices.copy(), self.weights.copy())
        return moves, diagonal

    def with_diagonal(self, diagonal: Array, zero: Any) -> "Sparse":
        """A new matrix, with the empty diagonal filled in."""
        self.reserve(20)
        looped = diagonal != zero
        indptr, (loops,) = offsets(self.indptr[1:] - self.indptr[:-1] + looped), looped.nonzero()
        places = (indptr[:-1] + self.row_sums((self.indices < self.sources).astype(np.int32)))[loops]
        moving = np.ones(indptr[-1], bool)
        moving[places] = False
        indices, weights = np.empty(len(moving), np.int32), np.empty(len(moving), self.weights.dtype)
        indices[moving], weights[moving] = self.indices, self.weights
        indices[places], weights[places] = loops, diagonal[loops]
        return Sparse(indptr, indices, weights)

    def only_rows(self, kept: Mask) -> "Sparse":
        """The matrix with the other rows emptied."""
        return self.where(self.per_entry(kept))

    def bordered(self, column: Array, zero: Any) -> "Sparse":
        """The matrix with this one more column, and an empty row."""
        self.reserve(20)
        indptr = offsets(np.append(self.indptr[1:] - self.indptr[:-1] + 1, 0))
        ends = self.indptr[1:]
        wider = Sparse(indptr, np.insert(self.indices, ends, self.n), np.insert(self.weights, ends, column))
        return wider.where(wider.weights != zero)

    def structure(self, holds: Mask, *, connected: bool = False) -> Structure:
        """The classes of the graph of these moves."""
        if self.n <= SMALL_GRAPH:
            return TableStructure(self.like(np.ones(self.nnz)).dense(), holds)
        return Structure(self.indptr, self.indices, holds, connected=connected)

    @property
    def sources(self) -> Indices:
        """The row of each entry."""
        return self.per_entry(np.arange(self.n, dtype=np.int32))

    def per_entry(self, per_row: Array) -> Array:
        """Each row's value, repeated for each of its entries."""
        # What is made from the result usually takes as much again, twice over.
        require_workspace(3 * per_row.nbytes / max(len(per_row), 1) * self.nnz, self.n)
        return per_row.repeat(self.indptr[1:] - self.indptr[:-1], axis=0)

    def row(self, i: int) -> tuple[Indices, Array]:
        """The columns and the weights of one row."""
        entries = slice(self.indptr[i], self.indptr[i + 1])
        return self.indices[entries], self.weights[entries]

    def find(self, rows: Indices, columns: Indices) -> Indices:
        """Where each of these entries is stored, or −1 if it is not."""
        require_workspace(20 * self.nnz + 40 * len(rows), self.n)
        stored, wanted = self.sources.astype(np.int64) * self.n + self.indices, rows.astype(np.int64) * self.n + columns
        found = stored.searchsorted(wanted)
        return np.where(np.append(stored, -1)[found] == wanted, found, -1)

    def at(self, rows: Indices, columns: Indices, zero: Any) -> Array:
        """The entries at these places, with `zero` where there is none."""
        if self.weights.dtype != object and len(rows):
            return self.scipy[rows, columns]
        return np.append(self.weights, zero)[self.find(rows, columns)]

    def row_sums(self, per_entry: Array) -> Array:
        """The sum over each row of values given for each entry."""
        starts = self.indptr[:-1]
        filled = starts < self.indptr[1:]
        if np.count_nonzero(filled) == self.n:
            return np.add.reduceat(per_entry, starts)
        sums = np.zeros((self.n, *per_entry.shape[1:]), per_entry.dtype)
        sums[filled] = np.add.reduceat(per_entry, starts[filled])
        return sums

    def where(self, kept: Mask) -> "Sparse":
        """The matrix with only the marked entries."""
        self.reserve(16)
        (dropped,) = (~kept).nonzero()
        if not len(dropped):
            return self
        if self.nnz > 8 * self.n:
            indptr = self.indptr - dropped.searchsorted(self.indptr).astype(self.indptr.dtype)
        else:
            indptr = offsets(kept)[self.indptr]
        if 300 * len(dropped) > self.nnz:
            return Sparse(indptr, self.indices[kept], self.weights[kept])
        # Few go, so copying the stretches between them is quicker than reading the mask.
        stretches = list(map(slice, [0, *(dropped + 1).tolist()], [*dropped.tolist(), self.nnz]))
        return Sparse(indptr, *(np.concatenate([data[s] for s in stretches]) for data in (self.indices, self.weights)))

    @cached_property
    def scipy(self) -> Any:
        """The same matrix for SciPy, sharing memory. Floats only."""
        return csr_array((self.weights, self.indices, self.indptr), shape=(self.n, self.n))

    @cached_property
    def _by_columns(self) -> Any:
        return csc_array((self.weights, self.indices, self.indptr), shape=(self.n, self.n))

    @cached_property
    def transposed(self) -> "Sparse":
        self.reserve(12)
        if self.weights.dtype == object:
            return Sparse.from_triples(self.n, self.indices, self.sources, self.weights)
        flipped = self._by_columns.tocsr()
        return Sparse(flipped.indptr, flipped.indices, flipped.data)

    def times(self, x: Array) -> Array:
        """The product with a vector, or with each column of a matrix."""
        if self.weights.dtype != object:
            return self.scipy @ x
        return self.row_sums(by_row(self.weights, x[self.indices]))

    def transposed_times(self, x: Array) -> Array:
        return self.transposed.times(x) if self.weights.dtype == object else self._by_columns @ x

    def dense(self, zero: Any = 0.0) -> Array:
        require_workspace(16 * self.n**2, self.n)
        if self.weights.dtype != object and self.nnz > _FEW:
            return self.scipy.toarray()
        matrix = np.full((self.n, self.n), zero, self.weights.dtype)
        matrix[self.sources, self.indices] = self.weights
        return matrix


class Rates(Sparse):
    """The positive weights of moves between distinct states, and each state's `leak` to anywhere else.

    They stand for the matrix A = diag(exits) − weights, which is I − P or −Q, killed by the leak. No subtraction
    goes into its diagonal, and discrete and continuous time look alike.
    """

    def __init__(self, indptr: Indices, indices: Indices, weights: Array, leak: Array) -> None:
        super().__init__(indptr, indices, weights)
        self.leak = leak

    @cached_property
    def exits(self) -> Array:
        """The total weight out of each state."""
        return self.totals() + self.leak

    def restrict(self, members: Indices) -> "Rates":
        """The moves among `members`, which ascend. Moves to other states become leaks."""
        if len(members) == self.n:
            return self
        require_workspace((32 * self.nnz / self.n + 40) * len(members), self.n)
        rows: Sparse = self
        if 2 * len(members) < self.n:  # touch only their rows, so that many small classes cost no more than one
            counts = self.indptr[members + 1] - self.indptr[members]
            entries = ranges(self.indptr[members], counts)
            rows = Sparse(offsets(counts), self.indices[entries], self.weights[entries])
            columns = members.searchsorted(rows.indices).astype(np.int32)
            columns[members.take(columns, mode="clip") != rows.indices] = -1
        else:
            position = np.full(self.n, -1, np.int32)
            position[members] = np.arange(len(members))
            rows = self.only_rows(position >= 0)
            rows = Sparse(np.append(rows.indptr[members], rows.indptr[-1:]), rows.indices, rows.weights)
            columns = position[rows.indices]
        lost = np.flatnonzero(columns < 0)
        leak = self.leak[members]
        np.add.at(leak, rows.indptr.searchsorted(lost, side="right") - 1, rows.weights[lost])
        inner = Sparse(rows.indptr, columns, rows.weights).where(columns >= 0)
        return Rates(inner.indptr, inner.indices, inner.weights, leak)

    def without(self, root: int) -> "Rates":
        """The other states, killed on reaching `root`."""
        kept = self.indices != root
        (into,) = (~kept).nonzero()
        leak = self.leak.copy()
        leak[self.sources[into] if 8 * len(into) > self.nnz else self.indptr.searchsorted(into, "right") - 1] += (
            self.weights[into]
        )
        kept[self.indptr[root] : self.indptr[root + 1]] = False
        rest = self.where(kept)
        indices = rest.indices.copy() if rest is self else rest.indices
        indices -= indices > root
        return Rates(omitted(rest.indptr, root), indices, rest.weights, omitted(leak, root))

    def out_of(self, root: int) -> Array:
        """The weights of the moves from `root` to each of the other states."""
        row = np.zeros(self.n, self.weights.dtype)
        columns, weights = self.row(root)
        row[columns] = weights
        return omitted(row, root)

    def converted(self, convert: Any) -> "Rates":
        """The same moves, with `convert` applied to the arrays of weights and of leaks."""
        return Rates(self.indptr, self.indices, convert(self.weights), convert(self.leak))


def by_row(scale: Array, x: Array) -> Array:
    """Each row of a vector or matrix times its own scale."""
    return scale * x if x.ndim == 1 else scale[:, None] * x


@loop
def _split(indptr: Any, indices: Any, weights: Any, starts: Any, columns: Any, moves: Any, diagonal: Any) -> int:
    kept = np.uint64(0)
    for i in range(len(diagonal)):
        for entry in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            j, weight = indices[entry], weights[entry]
            columns[kept], moves[kept] = j, weight
            kept += np.uint64((j != i) & (weight != 0))
            diagonal[i] = weight if j == i else diagonal[i]
        starts[i + 1] = kept
    return int(kept)


@inlined
def entry_of(indptr: Any, indices: Any, i: Any, j: Any) -> Any:
    """Where the move from i to j is stored, or −1."""
    low, high = np.int64(indptr[i]), np.int64(indptr[i + 1])
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if indices[middle] <= j else (low, middle)
    return low if low < high and indices[low] == j else -1
