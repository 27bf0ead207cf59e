"""The simple random walk on a well-known graph. For a graph of your own, use `from_networkx`."""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from markovexact.analysis.arguments import choice, whole_number
from markovexact.analysis.composition import lazy
from markovexact.build.graphs import from_networkx
from markovexact.chain import MarkovChain
from markovexact.limits import refusing
from markovexact.models.parts import chances, require_room
from markovexact.structure import levels


class _Family(NamedTuple):
    build: Callable[[Any, int], Any]  # from the NetworkX module and the size
    least: int
    edges: Callable[[int], float]


def _hypercube(nx: Any, dimensions: int) -> Any:
    """NetworkX's own, which it takes ten times as long to build."""
    corners, graph = list(product((0, 1), repeat=dimensions)), nx.Graph()
    graph.add_nodes_from(corners)
    for bit in range(dimensions):
        graph.add_edges_from((corner, corners[k | 1 << bit]) for k, corner in enumerate(corners) if not k >> bit & 1)
    return graph


_GRAPHS = {
    "cycle": _Family(lambda nx, n: nx.cycle_graph(n), 3, lambda n: n),
    "path": _Family(lambda nx, n: nx.path_graph(n), 2, lambda n: n),
    "complete": _Family(lambda nx, n: nx.complete_graph(n), 2, lambda n: n * n // 2),
    "star": _Family(lambda nx, n: nx.star_graph(n), 1, lambda n: n),
    "grid": _Family(lambda nx, n: nx.grid_2d_graph(n, n), 2, lambda n: 2 * n * n),
    "torus": _Family(lambda nx, n: nx.grid_2d_graph(n, n, periodic=True), 3, lambda n: 2 * n * n),
    "hypercube": _Family(_hypercube, 2, lambda n: n * 2 ** min(n - 1, 300)),
    "barbell": _Family(lambda nx, n: nx.barbell_graph(n, 0), 2, lambda n: n * n),
}


@refusing
def graph_walk(graph: str, size: int, stay: Any = 0.0) -> MarkovChain:
    """Step to a random neighbour, or with probability `stay` do nothing. `stay=0` gives fractions.

    `size` counts the nodes of a "cycle", "path" or "complete" graph, the leaves of a "star", the side of a "grid" or
    "torus", the dimensions of a "hypercube", or the nodes in each bell of a "barbell". The observable "distance" is
    the number of edges from the first node.

    >>> mx.models.graph_walk("cycle", 10).hitting_times(0)[5]
    25.000000000000
    """
    import networkx as nx

    choice(graph, "graph", _GRAPHS)
    family = _GRAPHS[graph]
    size, (field, _) = whole_number(size, "size", family.least), chances(stay=stay)
    require_room(family.edges(size), 15, f"A {graph} graph, as large as a chain")
    walk = from_networkx(family.build(nx, size), arithmetic=field.name)
    distance = levels(walk.structure.graph, 0).astype(np.int64)
    return MarkovChain.from_kernel(lazy(walk, stay).kernel, walk.states, {"distance": distance})
