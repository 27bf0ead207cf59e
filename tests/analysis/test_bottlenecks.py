"""Conductance against brute force, and Cheeger's bounds against the gap."""

import math
from fractions import Fraction
from itertools import combinations

import networkx as nx
import numpy as np
import pytest

import markovexact as mx


@pytest.mark.parametrize("seed", range(3))
def test_least_conductance_by_brute_force(arithmetic, seed):
    counts = np.random.default_rng(seed).integers(1, 9, (5, 5)) ** 3
    rows = [[Fraction(x, sum(row)) for x in row] for row in counts.tolist()]
    law, chain = mx.MarkovChain(rows).stationary_distribution(), arithmetic.chain(mx.MarkovChain, rows)
    ratios = {
        inside: sum(law[x] * rows[x][y] for x in inside for y in range(5) if y not in inside) / mass
        for size in range(1, 5)
        for inside in combinations(range(5), size)
        if (mass := sum(law[x] for x in inside)) <= Fraction(1, 2)
    }
    found = chain.cheeger()
    assert arithmetic.all_equal([found.lower, found.upper], [min(ratios.values())] * 2)
    assert tuple(found.bottleneck) == min(ratios, key=ratios.get)
    assert arithmetic.equal(chain.conductance(found.bottleneck), min(ratios.values()))
    assert found.gap_lower <= chain.as_float().spectral_gap() < found.gap_upper == math.inf


@pytest.mark.parametrize("bridge", [1.0, 1e-25])
@pytest.mark.parametrize("size", [6, 15])
def test_barbell(size, bridge):
    graph = nx.barbell_graph(size, 0)
    graph[size - 1][size]["weight"] = bridge
    chain = mx.from_networkx(graph)
    found = chain.cheeger()
    assert found.upper == pytest.approx(bridge / (size * (size - 1) + bridge), rel=1e-9, abs=0)
    assert sorted(found.bottleneck) in (list(range(size)), list(range(size, 2 * size)))
    assert found.upper / 2 < found.lower <= found.upper
    assert found.gap_lower <= chain.spectral_gap() <= found.gap_upper * (1 + 1e-9)


@pytest.mark.parametrize("n", [8, 24])
def test_a_driven_ring_in_continuous_time(n):
    chain = mx.ContinuousChain({x: {(x + 1) % n: 50} for x in range(n)})
    found = chain.cheeger()
    assert found.lower <= found.upper == Fraction(100, n)
    assert found.gap_lower <= chain.spectral_gap()
    assert "Bottleneck" in repr(found)


def test_undefined():
    chain = mx.MarkovChain([[0.5, 0.5], [0, 1]])
    with pytest.raises(mx.UndefinedError, match="no mass"):
        chain.conductance([0])
    with pytest.raises(mx.UndefinedError, match="recurrent"):
        chain.cheeger()


def test_the_flow_out_of_a_rare_set_may_underflow():
    chain = mx.ContinuousChain([[0, 1e-150, 0], [1, 0, 1e-190], [1e-160, 0, 0]])
    assert chain.conductance([2]) == pytest.approx(1e-160, rel=1e-9, abs=0)
    with pytest.raises(mx.AccuracyError, match="return time"):
        chain.return_times()
