import random
import sys
from collections import Counter
from fractions import Fraction
from itertools import product

import networkx as nx
import numpy as np
import pytest
from scipy import stats

import markovexact as mx

TABLE = [
    (2, 2, 7, 8 / 7, 692 / 343, 1 / 4 - 2**0.5 / 8),
    (3, 3, 63, 2.412698412698, 5502698427700 / 343273106547, 0.02353745289916),
    (4, 4, 1234, 4.064829821718, 37.58462777497, 0.01075377991338),
    (5, 5, 55_447, 6.208433278626, 102.5768466417, 0.006052877152369),
    (5, 6, 454_385, 7.384301858556, 140.2756195585, 0.00482088221902),
]


@pytest.mark.parametrize(("rows", "cols", "states", "mean", "sigma", "gap"), TABLE)
def test_reference_values(rows, cols, states, mean, sigma, gap):
    chain = mx.models.hard_core(rows, cols)
    found = chain.n_states, chain.mean("occupied"), chain.asymptotic_variance("occupied"), chain.spectral_gap()
    assert found == pytest.approx((states, mean, sigma, gap), rel=1e-11)


@pytest.mark.parametrize(
    ("arguments", "graph"),
    [
        ({"rows": 2, "cols": 3}, nx.grid_2d_graph(2, 3)),
        ({"rows": 3, "cols": 3, "periodic": True}, nx.grid_2d_graph(3, 3, periodic=True)),
        ({"rows": 1, "cols": 5, "periodic": True}, nx.cycle_graph(5)),
        ({"rows": 2, "cols": 2, "periodic": True}, nx.grid_2d_graph(2, 2)),
        ({"rows": nx.petersen_graph()}, nx.petersen_graph()),
    ],
)
@pytest.mark.parametrize("p", ["3/10", "0", "1"])
def test_the_kernel_follows_the_rule(arithmetic, arguments, graph, p):
    chain, p = mx.models.hard_core(**arguments, p=arithmetic.number(p)), Fraction(p)
    graph = nx.convert_node_labels_to_integers(graph)
    states = [x for x in product((0, 1), repeat=len(graph)) if not any(x[a] and x[b] for a, b in graph.edges)]
    assert chain.states == states
    assert list(chain.observables["occupied"]) == list(map(sum, states))
    want = np.zeros((len(states), len(states)))
    for (i, x), site in product(enumerate(states), graph):
        fill = p * (not any(x[other] for other in graph[site]))
        for value, chance in (1, fill), (0, 1 - fill):
            if chance:
                want[i, states.index((*x[:site], value, *x[site + 1 :]))] += chance / len(graph)
    assert chain.to_scipy().toarray() == pytest.approx(want, abs=1e-15)


def test_a_graph_with_more_sites_than_a_machine_word():
    chain = mx.models.hard_core(nx.complete_graph(80), p=0.2)
    assert chain.n_states == 81
    assert chain.stationary_distribution()[(0,) * 80] == pytest.approx(1 / (1 + 80 * 0.25))


def test_a_simulator_written_from_the_rule_agrees():
    rows, cols, p, n, rng = 2, 3, 0.6, 150, random.Random(1)

    def run():
        white, total = set(), 0
        for _ in range(n):
            total += len(white)
            r, c = rng.randrange(rows), rng.randrange(cols)
            if rng.random() <= p and not white & {(r + 1, c), (r - 1, c), (r, c + 1), (r, c - 1)}:
                white.add((r, c))
            else:
                white.discard((r, c))
        return total / n, tuple(int(site in white) for site in product(range(rows), range(cols)))

    averages, ends = zip(*(run() for _ in range(3000)), strict=True)
    chain, empty = mx.models.hard_core(rows, cols, p), (0,) * 6
    mean, variance = chain.average_moments("occupied", n, start=empty)
    assert abs(np.mean(averages) - mean) < 3.5 * (variance / 3000) ** 0.5
    assert np.var(averages) == pytest.approx(variance, rel=0.1)
    seen, law = Counter(ends), np.asarray(chain.distribution(n, empty))
    assert stats.chisquare([seen[x] for x in chain.states], 3000 * law).pvalue > 0.001


@pytest.mark.parametrize("arguments", [(12, 12), (1, 400), (10**6, 10**6), (nx.empty_graph(500),)])
def test_a_lattice_too_large_for_memory_is_refused(arguments):
    with pytest.raises(mx.TooLargeError, match="GB of memory"):
        mx.models.hard_core(*arguments)


@pytest.mark.parametrize(("arguments", "message"), [((0, 2), "rows is 0"), ((2,), "cols"), ((2, 2, 1.5), "p is 1.5")])
def test_bad_parameters_are_named(arguments, message):
    with pytest.raises(mx.InvalidChainError, match=message):
        mx.models.hard_core(*arguments)


def test_a_lattice_built_in_many_stretches_is_the_same(monkeypatch):
    whole = mx.models.hard_core(3, 4, p=0.3).to_scipy()
    module = sys.modules["markovexact.models.hard_core"]
    monkeypatch.setattr(module, "stretches", lambda rows: [slice(k, min(k + 7, rows.stop)) for k in rows[::7]])
    assert (mx.models.hard_core(3, 4, p=0.3).to_scipy() != whole).nnz == 0
