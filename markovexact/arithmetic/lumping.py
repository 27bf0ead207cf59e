"""Partitions of the states whose blocks form a chain of their own.

A partition is lumpable if all states of a block have the same total weight into each other block. Then A maps vectors
that are constant on the blocks to such vectors, and so a solve with such a right-hand side needs one row for each.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from markovexact import progress
from markovexact.arithmetic.protocol import Field
from markovexact.arithmetic.rates import Rates, Sparse
from markovexact.arrays import Array, Indices, offsets
from markovexact.structure import as_graph, levels

#: Two residues multiply within 64 bits.
PRIME = 2**31 - 1
_MOST_ROUNDS = 300


class Mismatch(NamedTuple):
    """Two states of one block, and their different total weights into another."""

    states: tuple[int, int]
    block: int
    weights: tuple[Any, Any]


@dataclass(frozen=True, eq=False)
class Partition:
    """The `block` of each state, and the `first` state of each block. Blocks are numbered from 0, with no gaps."""

    block: Indices
    first: Indices

    @staticmethod
    def by(keys: Indices) -> "Partition":
        """One block for each distinct integer, in ascending order."""
        _, first, block = np.unique(keys, return_index=True, return_inverse=True)
        return Partition(block, first)

    def __len__(self) -> int:
        return len(self.first)

    @cached_property
    def is_discrete(self) -> bool:
        return len(self) == len(self.block)

    def split(self, residues: Indices) -> "Partition":
        """Each block cut into parts whose states share a residue."""
        return Partition.by(self.block * PRIME + residues)

    def totals(self, values: Array) -> Array:
        """The sum of the rows of `values` over each block."""
        starts = offsets(np.bincount(self.block))[:-1]
        return np.add.reduceat(values[np.argsort(self.block, kind="stable")], starts)

    def _leaving(self, moves: Sparse) -> Sparse:
        return moves.where(moves.per_entry(self.block) != self.block[moves.indices])

    def mismatch(self, field: Field, moves: Sparse) -> Mismatch | None:
        """A witness that the partition is not lumpable, if there is one."""
        moves = self._leaving(moves)
        sums = Sparse.from_triples(moves.n, moves.sources, self.block[moves.indices], moves.weights)
        model, lengths = self.first[self.block], np.diff(sums.indptr)
        wrong = np.flatnonzero(lengths != lengths[model])
        if not len(wrong):
            twin = np.arange(sums.nnz) + sums.per_entry(sums.indptr[model] - sums.indptr[:-1])
            wrong = sums.sources[(sums.indices != sums.indices[twin]) | field.differ(sums.weights, sums.weights[twin])]
        if not len(wrong):
            return None
        states = int(model[wrong[0]]), int(wrong[0])
        rows = field.zeros((2, len(self)))
        for row, state in zip(rows, states, strict=True):
            row[sums.row(state)[0]] = sums.row(state)[1]
        block = int(np.argmax(field.differ(*rows)))
        return Mismatch(states, block, tuple(rows[:, block]))

    def merged(self, rates: Rates) -> Rates:
        """The sum of all moves from one block to another, and of each block's leaks."""
        return self._between(rates, self.totals(rates.leak))

    def quotient(self, rates: Rates) -> Rates:
        """The chain of the blocks, for a lumpable partition."""
        leads = self.first[self.block] == np.arange(rates.n)
        return self._between(rates.where(rates.per_entry(leads)), rates.leak[self.first])

    def _between(self, moves: Sparse, leak: Array) -> Rates:
        moves = self._leaving(moves)
        summed = Sparse.from_triples(len(self), moves.per_entry(self.block), self.block[moves.indices], moves.weights)
        return Rates(summed.indptr, summed.indices, summed.weights, leak)


class Apart(Partition):
    """Each state in a block of its own, in order."""

    def __init__(self, n: int) -> None:
        super().__init__(np.arange(n), np.arange(n))

    def totals(self, values: Array) -> Array:
        return values

    def merged(self, rates: Rates) -> Rates:
        return rates

    def quotient(self, rates: Rates) -> Rates:
        return rates


def coarsest(moves: Sparse, start: Partition) -> Partition:
    """The coarsest lumpable refinement of `start`, given the weights' residues modulo `PRIME`.

    Residues can agree by chance, so the result needs a check by `mismatch`.
    """
    rng = np.random.default_rng(0)
    blocks = start if start.is_discrete else start.split(_distances(moves, start) + 1)
    for _ in progress.track(range(_MOST_ROUNDS), "Looking for symmetry"):
        if blocks.is_discrete:
            break
        # A f is constant on the blocks for every such f if it is for a random one.
        f = rng.integers(PRIME, size=len(blocks))[blocks.block]
        finer = blocks.split(moves.row_sums(moves.weights * (f[moves.indices] - moves.per_entry(f)) % PRIME) % PRIME)
        if len(finer) == len(blocks):
            break
        blocks = finer
    return blocks


def _distances(moves: Sparse, blocks: Partition) -> Indices:
    """The fewest moves into the smallest block. Lumping keeps them, and on a long path they save many rounds."""
    goal = np.flatnonzero(blocks.block == np.bincount(blocks.block).argmin())
    back = moves.transposed
    indptr = np.append(back.indptr, back.nnz + len(goal)).astype(back.indptr.dtype)
    return levels(as_graph(indptr, np.concatenate([back.indices, goal.astype(np.int32)])), moves.n)[:-1]
