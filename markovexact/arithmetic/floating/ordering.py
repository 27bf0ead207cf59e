"""The order of a sparse elimination, and the fill that it will cause."""

from typing import Any, NamedTuple

import numpy as np

from markovexact import progress
from markovexact.arithmetic.floating.dissection import dissect
from markovexact.arithmetic.floating.forest import Forest, find_forest
from markovexact.arithmetic.floating.minimum_degree import minimum_degree
from markovexact.arithmetic.floating.promise import Overfull
from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import Indices, offsets, unsigned
from markovexact.compiled import Loop, loop
from markovexact.limits import require_workspace

_WIDEST_BLOCK = 96
_SMALLEST_MESH = 20_000  # below this, minimum degree orders a mesh as well as dissection does


class Plan(NamedTuple):
    """States in elimination order, cut into blocks. A block's border is the later states that it will touch."""

    order: Indices
    position: Indices
    block_starts: Indices
    block_of: Indices
    border_starts: Indices
    borders: Indices
    #: The most states that are eliminated one after the other, each depending on the last.
    depth: int

    @property
    def entries(self) -> int:
        """How many numbers the factors hold."""
        sizes = np.diff(self.block_starts)
        return int(sizes @ (sizes + 2.0 * np.diff(self.border_starts)))


def plan_elimination(moves: Sparse, most_flops: float) -> Plan | Forest:
    """Raises `Overfull` as soon as the elimination is seen to need more than `most_flops`."""
    require_workspace(60 * moves.n + 40 * moves.nnz * (moves.nnz >= 2 * moves.n), moves.n)
    if forest := find_forest(moves):
        return forest
    n, work = moves.n, 40 * (moves.n + moves.nnz)
    indptr, neighbours = _undirected(moves)
    order, opens = np.empty(n, np.int32), np.zeros(n, np.bool_)
    graph = indptr, neighbours, order, opens, _WIDEST_BLOCK, most_flops
    meshlike = n >= _SMALLEST_MESH and moves.nnz > 2.2 * n and _ordered(dissect, work, graph)
    if not meshlike and _ordered(minimum_degree, work, graph) > most_flops:
        raise Overfull("sparse elimination would fill in too much")
    position = np.empty(n, np.int32)
    position[order] = np.arange(n, dtype=np.int32)
    starts, block_of = np.append(np.flatnonzero(opens), n).astype(np.int32), np.cumsum(opens, dtype=np.int32) - 1
    border_starts, borders, depth = _find_borders.sized(work)(indptr, neighbours, order, position, starts, block_of)
    return Plan(order, position, starts, block_of, border_starts, borders, depth)


def _ordered(method: Loop, work: float, graph: tuple[Any, ...]) -> Any:
    return progress.aside("Ordering the states", 200 * work, method.sized(work), *graph)


def _undirected(moves: Sparse) -> tuple[Indices, Indices]:
    pattern = Sparse(moves.indptr, moves.indices, np.ones(moves.nnz, bool)).scipy
    both = pattern + pattern.T
    return offsets(np.diff(both.indptr)), unsigned(both.indices.astype(np.int32, copy=False))


@loop
def _find_borders(indptr: Any, neighbours: Any, order: Any, position: Any, starts: Any, block_of: Any) -> Any:
    """A border is the block's own later neighbours, and what its children's borders pass on."""
    blocks = len(starts) - 1
    border_starts, borders = np.zeros(blocks + 1, np.int64), np.empty(len(neighbours) + len(order), np.int32)
    first_child, sibling = np.full(blocks, -1, np.int32), np.empty(blocks, np.int32)
    seen, depth, used = np.full(len(order), -1, np.int32), np.zeros(blocks, np.int32), 0
    for block in range(blocks):
        if used + len(order) > len(borders):
            borders = np.concatenate((borders, np.empty(len(borders), np.int32)))
        begin, end = used, starts[block + 1]
        for k in range(starts[block], end):
            for entry in range(indptr[order[k]], indptr[order[k] + 1]):
                later = position[neighbours[entry]]
                if later >= end and seen[later] != block:
                    seen[later], borders[used] = block, later
                    used += 1
        child = first_child[block]
        while child >= 0:
            depth[block] = max(depth[block], depth[child])
            for at in range(border_starts[child], border_starts[child + 1]):
                later = borders[at]
                if later >= end and seen[later] != block:
                    seen[later], borders[used] = block, later
                    used += 1
            child = sibling[child]
        depth[block] += end - starts[block]
        border_starts[block + 1] = used
        if used - begin > 1:
            borders[begin:used].sort()
        if used > begin:
            parent = block_of[borders[begin]]
            sibling[block], first_child[parent] = first_child[parent], block
    return border_starts, borders[:used].copy(), int(depth.max())
