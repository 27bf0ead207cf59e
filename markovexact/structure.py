"""What the graph of possible moves decides alone: classes, periods and reachability."""

import math
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csgraph, csr_array

from markovexact.arrays import Floats, Indices, Mask, offsets
from markovexact.limits import require_workspace

#: Up to this many states, a few products of tables settle a graph sooner than SciPy can set up.
SMALL_GRAPH = 64
_MOST_FLOODS = 12


def as_graph(indptr: Indices, indices: Indices) -> Any:
    """The pattern as SciPy's graph routines take it. They ignore the values, so one shared 1.0 serves for all."""
    n = len(indptr) - 1
    require_workspace(16 * len(indices) + 80 * n, n)  # for its transpose, and a search
    return csr_array((np.broadcast_to(1.0, len(indices)), indices, indptr), shape=(n, n))


def levels(graph: Any, root: int) -> Indices:
    """The fewest moves from `root` to each state, or −1 where there is no way."""
    order, parents = csgraph.breadth_first_order(graph, root)
    depth = np.full(graph.shape[0], -1)
    depth[order] = 1
    depth[root] = 0
    ancestors = np.where(parents < 0, root, parents)
    while ancestors[order[-1]] != root:  # pointer doubling; the last state found is a deepest one
        depth += depth[ancestors]
        ancestors = ancestors[ancestors]
    return depth


class Structure:
    """The classes of a directed graph without self-loops, in compressed rows. `holds` marks the self-loops."""

    def __init__(self, indptr: Indices, indices: Indices, holds: Mask, *, connected: bool = False) -> None:
        self.indptr, self.indices, self.holds = indptr, indices, holds
        self.n = len(holds)
        self._connected = connected or len(indices) == self.n * (self.n - 1)

    @cached_property
    def graph(self) -> Any:
        return as_graph(self.indptr, self.indices)

    @cached_property
    def class_of(self) -> Indices:
        """The number of each state's communicating class. Classes are numbered in the order of their first states."""
        return np.zeros(self.n, np.int32) if self._connected else self._class_of()

    def _class_of(self) -> Indices:
        count, labels = csgraph.connected_components(self.graph, connection="strong")
        if count == 1:
            return labels
        first = np.empty(count, np.intp)
        first[labels[::-1]] = np.arange(self.n)[::-1]
        return np.argsort(np.argsort(first))[labels]

    @cached_property
    def n_classes(self) -> int:
        return 1 if self._connected else int(self.class_of.max()) + 1

    @cached_property
    def classes(self) -> list[Indices]:
        if self.n_classes == 1:
            return [np.arange(self.n)]
        return self._grouped(np.arange(self.n))

    @cached_property
    def recurrent(self) -> Mask:
        """Whether each state lies in a closed class."""
        return np.ones(self.n, bool) if self.n_classes == 1 else self._recurrent()

    def _recurrent(self) -> Mask:
        closed = np.ones(self.n_classes, bool)
        origins = np.repeat(self.class_of, np.diff(self.indptr))
        closed[origins[origins != self.class_of[self.indices]]] = False
        return closed[self.class_of]

    @cached_property
    def closed_classes(self) -> list[Indices]:
        return self.classes if self.n_classes == 1 else self._grouped(np.flatnonzero(self.recurrent))

    def _grouped(self, members: Indices) -> list[Indices]:
        classes = self.class_of[members]
        members, ends = members[classes.argsort(kind="stable")], np.bincount(classes).cumsum().tolist()
        return [members[begin:end] for begin, end in pairwise([0, *ends]) if begin < end]

    @cached_property
    def periods(self) -> list[int]:
        """The period of each closed class."""
        if self.n_classes == 1 and np.count_nonzero(self.holds):
            return [1]
        periods = np.zeros(self.n_classes, np.int64)
        periods[self.class_of[self.holds]] = 1
        roots = np.array([members[0] for members in self.closed_classes])
        if not periods[self.class_of[roots]].all():
            depth = levels(self._with_source(self.graph, roots), self.n)
            sources = np.repeat(np.arange(self.n), np.diff(self.indptr))
            slack = depth[sources] + 1 - depth[self.indices]
            np.gcd.at(periods, self.class_of[sources[slack != 0]], slack[slack != 0])
        return list(periods[self.class_of[roots]].tolist())

    @property
    def period(self) -> int:
        return math.lcm(*self.periods)

    def reaching(self, target: Mask, through: Mask | None = None) -> Mask:
        """The states with a path to `target` whose other states all lie in `through`. The target counts."""
        if through is None and self._connected:
            return np.full(self.n, np.count_nonzero(target) > 0)
        return self._reaching(target, through)

    def _reaching(self, target: Mask, through: Mask | None) -> Mask:
        graph = self.graph
        if through is not None and not (through | target).all():
            graph = graph.copy()
            graph.data *= np.repeat(through, np.diff(self.indptr))
            graph.eliminate_zeros()
        return self._spread(graph.T.tocsr(), target)

    def reached_from(self, origin: Mask) -> Mask:
        """The states that some path from `origin` visits. The origin counts."""
        return self._spread(self.graph, origin)

    def _spread(self, graph: Any, seeds: Mask) -> Mask:
        graph = self._with_source(graph, np.flatnonzero(seeds))
        found = np.zeros(self.n + 1, bool)
        found[csgraph.breadth_first_order(graph, self.n, return_predecessors=False)] = True
        return found[:-1]

    @staticmethod
    def _with_source(graph: Any, seeds: Indices) -> Any:
        """The graph with one more state, which leads to each seed."""
        indptr = np.append(graph.indptr, graph.indptr[-1] + len(seeds)).astype(graph.indptr.dtype)
        return as_graph(indptr, np.concatenate([graph.indices, seeds.astype(graph.indices.dtype)]))


class TableStructure(Structure):
    """The same, for the graph whose moves are the positive entries of a table."""

    def __init__(self, table: Floats, holds: Mask) -> None:
        self.holds, self.n, self._table = holds, len(holds), table
        if self.n <= SMALL_GRAPH:
            self._reach = _closure(table)
            self._connected = np.count_nonzero(self._reach) == self.n**2
        else:
            floods = (self._flood(moves, np.arange(self.n) == 0) for moves in (table, table.T))
            self._connected = all(found is not None and found.all() for found in floods)

    @cached_property
    def indptr(self) -> Indices:  # type: ignore[override]
        return offsets(np.count_nonzero(self._table, axis=1))

    @cached_property
    def indices(self) -> Indices:  # type: ignore[override]
        require_workspace(6 * self.n**2, self.n)
        return np.broadcast_to(np.arange(self.n, dtype=np.int32), self._table.shape)[self._table > 0]

    def _class_of(self) -> Indices:
        if self.n > SMALL_GRAPH:
            return super()._class_of()
        first = (self._reach & self._reach.T).argmax(axis=1)
        return (first == np.arange(self.n)).cumsum()[first] - 1

    def _recurrent(self) -> Mask:
        return super()._recurrent() if self.n > SMALL_GRAPH else np.all(self._reach <= self._reach.T, axis=1)

    def _reaching(self, target: Mask, through: Mask | None) -> Mask:
        if self.n <= SMALL_GRAPH:
            return (self._reach if through is None else _closure(self._table * through[:, None])).dot(target)
        found = self._flood(self._table, target, through)
        return super()._reaching(target, through) if found is None else found

    def reached_from(self, origin: Mask) -> Mask:
        found = origin.dot(self._reach) if self.n <= SMALL_GRAPH else self._flood(self._table.T, origin)
        return super().reached_from(origin) if found is None else found

    @staticmethod
    def _flood(moves: Floats, found: Mask, through: Mask | None = None) -> Mask | None:
        """The states that lead to `found`, unless the paths are so long that a search is quicker."""
        for _ in range(_MOST_FLOODS):
            fresh = (moves.dot(found * 1.0) > 0) & (~found if through is None else through & ~found)
            found = found | fresh
            if not fresh.any() or found.all():
                return found
        return None


def _closure(table: Floats) -> Mask:
    """Whether there is a path, perhaps of no moves, from each state to each."""
    paths = np.sign(table, order="C")
    paths.ravel()[:: len(table) + 1] = 1
    for _ in range((len(table) - 2).bit_length()):
        paths = paths.dot(paths)
    return paths > 0


class ErgodicStructure(Structure):
    """A chain that is known to be irreducible and aperiodic. Its graph is `found` only if a question needs it."""

    def __init__(self, n: int, found: Callable[[], Structure]) -> None:
        self.n, self._found, self._connected = n, found, True
        self.periods = [1]

    def __getattr__(self, name: str) -> Any:
        if name not in ("indptr", "indices", "holds"):
            raise AttributeError(name)
        return getattr(self._found(), name)
