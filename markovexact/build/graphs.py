"""Random walks on NetworkX graphs."""

from itertools import chain
from typing import Any

import numpy as np

from markovexact.analysis.arguments import flag
from markovexact.arithmetic.validation import Entries
from markovexact.chain import ContinuousChain, MarkovChain
from markovexact.errors import InvalidChainError
from markovexact.headings.columns import VALUES
from markovexact.headings.words import Role, role
from markovexact.limits import refusing
from markovexact.matrices import from_triples, is_instance, with_weights, without_diagonal
from markovexact.states import ListedStates, require_hashable
from markovexact.text import listing, quote


@refusing
def from_networkx(
    graph: Any, weight: str | None = "weight", *, arithmetic: str | None = None, continuous: bool | None = None
) -> Any:
    """The random walk that follows each edge out of a node with a probability proportional to its `weight`.

    Parameters
    ----------
    graph : networkx.Graph
        Of any kind. Parallel edges add up, and a self-loop counts once.
    weight : str or None
        The edges' attribute to use. An edge without it weighs 1, and with None every edge does.
    arithmetic : {"float", "rational", "symbolic"}, optional
        By default it follows the weights, and a graph without any gives floats.
    continuous : bool, optional
        Whether the weights are rates. By default they are only in a graph that a `ContinuousChain` made.

    Returns
    -------
    MarkovChain or ContinuousChain

    Raises
    ------
    InvalidChainError
        If a weight is negative, if no edge leaves a node of a walk, or if an attribute called probability, count or
        rate leaves in doubt what the weights are.

    Examples
    --------
    >>> import networkx as nx
    >>> mx.from_networkx(nx.star_graph(3)).stationary_distribution()[0]
    0.5
    """
    if not is_instance(graph, "networkx", "Graph"):
        raise InvalidChainError(f"{quote(graph)} is not a NetworkX graph. For a matrix, use MarkovChain.")
    if len(graph) == 0:
        raise InvalidChainError("The graph is empty. A chain needs at least one state.")
    entries = _weights(graph, weight, arithmetic)
    for entry in entries.field.negative(entries.matrix.weights)[:1]:
        raise InvalidChainError(
            f"Edge {entries.name(entry)} has the negative weight {entries.show(entries.matrix.weights[entry])}. "
            "Weights are at least 0; weight=None ignores them."
        )
    continuous = graph.graph.get("continuous") if continuous is None else flag(continuous, "continuous")
    if continuous is None and role(weight) is Role.RATE:
        raise InvalidChainError(
            f"It is ambiguous: {quote(weight)} says that the weights are rates. Pass continuous=True for the chain "
            "with those rates, or continuous=False for the walk that follows its jumps."
        )
    if continuous:
        return ContinuousChain(without_diagonal(entries))
    return MarkovChain(_walk(entries))


def _weights(graph: Any, weight: str | None, arithmetic: str | None) -> Entries:
    states, adjacent = ListedStates(graph), dict(graph.adjacency())  # an undirected edge is listed from both ends
    rows = np.repeat(states.positions(adjacent), list(map(len, adjacent.values())))
    columns = states.positions(chain.from_iterable(adjacent.values()))
    edges = [data for neighbours in adjacent.values() for data in neighbours.values()]
    if graph.is_multigraph():
        rows, columns = (end.repeat(list(map(len, edges))) for end in (rows, columns))
        edges = [data for parallel in edges for data in parallel.values()]
    weighted = require_hashable(weight) is not None and any(weight in data for data in edges)
    if edges and not weighted and weight not in (None, "weight"):
        raise InvalidChainError(f"No edge has the attribute {quote(weight)}. Name one that they have, or pass None.")
    if not weighted and weight is not None:
        name = min((name for name in set().union(*edges) if role(name) in VALUES), key=str, default=None)
        if name is not None:
            raise InvalidChainError(
                f"No edge has a 'weight', but some have {quote(name)}. "
                f"Pass weight={quote(name)} to use that, or weight=None to give every edge the weight 1."
            )
    values = [data.get(weight, 1) for data in edges] if weighted else np.ones(len(edges))
    return from_triples(states, rows, columns, values, arithmetic)


def _walk(entries: Entries) -> Entries:
    matrix = entries.matrix
    totals = matrix.totals()
    stuck = np.flatnonzero(totals == entries.field.zero)
    if len(stuck):
        raise InvalidChainError(
            f"No edge of positive weight leaves {listing(entries.states.take(stuck[:6]), len(stuck))}, so the walk has "
            "no outgoing step there. Add a self-loop to make such a node absorbing, or remove the node."
        )
    return with_weights(entries, matrix.weights / matrix.per_entry(totals))
