"""Random walks on graphs."""

from fractions import Fraction

import networkx as nx
import pytest

import markovexact as mx


def test_the_law_is_proportional_to_strength():
    graph = nx.karate_club_graph()
    law, strength = mx.from_networkx(graph).stationary_distribution(), dict(graph.degree(weight="weight"))
    assert law == {x: Fraction(weight, sum(strength.values())) for x, weight in strength.items()}
    assert mx.from_networkx(graph, weight=None).probability(0, 1) == 1 / 16


def test_loops_parallel_edges_and_missing_weights():
    graph = nx.MultiGraph([("a", "a", {"w": 3}), ("a", "b", {"w": 2}), ("b", "a")])
    assert mx.from_networkx(graph, "w").probability("a", "b") == Fraction(1, 2)
    assert mx.from_networkx(graph, "w", continuous=True).rate("a", "a") == -3


@pytest.mark.parametrize(
    ("graph", "weight", "message"),
    [
        (nx.DiGraph([(0, 1)]), "weight", "leaves 1"),
        (nx.Graph([(0, 1, {"weight": -1})]), "weight", "negative"),
        (nx.path_graph(2), "lenght", "No edge has"),
        (nx.Graph(), "weight", "empty"),
        ([[1]], "weight", "not a NetworkX"),
    ],
)
def test_refusals(graph, weight, message):
    with pytest.raises(mx.InvalidChainError, match=message):
        mx.from_networkx(graph, weight)


def test_weights_under_another_name_are_not_ignored():
    graph = nx.DiGraph([(0, 1, {"rate": 2}), (1, 0, {"rate": 3})])
    with pytest.raises(mx.InvalidChainError, match="weight='rate'"):
        mx.from_networkx(graph)
    with pytest.raises(mx.InvalidChainError, match="continuous=True"):
        mx.from_networkx(graph, "rate")
    assert mx.from_networkx(graph, "rate", continuous=True).rate(1, 0) == 3
    assert mx.from_networkx(graph, None).probability(0, 1) == 1
