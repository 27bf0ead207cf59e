import math
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
import sympy

import markovexact as mx
from markovexact import models

p, q = sympy.symbols("p q", positive=True)


def test_two_state():
    chain = models.two_state(p, q)
    assert sympy.simplify(chain.asymptotic_variance("position") - p * q * (2 - p - q) / (p + q) ** 3) == 0
    assert models.two_state(1.0, 1.0).period == 2


def test_birth_death():
    chain = models.birth_death(3, ["1/2", "1/4", "1/8"], lambda x: Fraction(x, 4))
    assert list(chain.stationary_distribution()) == [Fraction(w, 25) for w in (6, 12, 6, 1)]
    assert models.birth_death(2, {1: 0.25, 0: 0.5}, 0.1).probability(0, 1) == 0.5
    assert models.birth_death(2, p, q).probability(1, 1) == 1 - p - q
    assert models.birth_death(2, 0.3, 0.7).probability(1, 1) == 0


def test_gamblers_ruin():
    chain, odds = models.gamblers_ruin(7, Fraction(2, 5)), Fraction(3, 2)
    assert list(chain.hitting_probabilities(7)) == [(odds**k - 1) / (odds**7 - 1) for k in range(8)]
    assert chain.absorbing_states == [0, 7]


def test_ehrenfest():
    chain = models.ehrenfest(6, stay=0)
    assert list(chain.stationary_distribution()) == [Fraction(math.comb(6, k), 64) for k in range(7)]
    assert {models.ehrenfest(balls).period for balls in range(1, 60)} == {2}
    assert models.ehrenfest(6, 0.5).eigenvalues() == pytest.approx([1 - k / 6 for k in range(7)])


def test_wright_fisher():
    assert models.wright_fisher(8).eigenvalues()[2] == pytest.approx(1 - 1 / 8)
    assert models.wright_fisher(700, mutation=0.001).spectral_gap() == pytest.approx(0.002)
    assert [models.wright_fisher(3, *given).arithmetic for given in ([], ["1/10"])] == ["float", "rational"]
    exact, floats = models.wright_fisher(5, "1/10", "1/2"), models.wright_fisher(5, 0.1, 0.5)
    chance = Fraction(3, 11) * Fraction(9, 10) + Fraction(8, 11) * Fraction(1, 10)
    assert exact.probability(1, 2) == 10 * chance**2 * (1 - chance) ** 3
    assert floats.to_scipy().toarray() == pytest.approx(exact.to_scipy().toarray(), rel=1e-13)
    assert sympy.expand(models.wright_fisher(2, p, 0).probability(0, 1) - 2 * p * (1 - p)) == 0


@pytest.mark.parametrize(
    ("graph", "size", "states", "gap"),
    [
        ("cycle", 7, 7, 1 - math.cos(2 * math.pi / 7)),
        ("path", 5, 5, 1 - math.cos(math.pi / 4)),
        ("complete", 5, 5, 5 / 4),
        ("star", 4, 5, 1),
        ("grid", 2, 4, 1),
        ("torus", 4, 16, 1 / 2),
        ("hypercube", 4, 16, 1 / 2),
        ("barbell", 2, 4, 1 / 2),
    ],
)
def test_graph_walk(graph, size, states, gap):
    chain = models.graph_walk(graph, size, stay="1/2")
    assert (chain.n_states, chain.arithmetic) == (states, "rational") and chain.spectral_gap() == pytest.approx(gap / 2)
    assert models.graph_walk("hypercube", 4).mean("distance") == pytest.approx(2)


def test_riffles_follow_bayer_and_diaconis():
    chain = models.card_shuffle(4, stay=0)
    for deck, chance in chain.distribution(3, (0, 1, 2, 3)).items():
        rising = 1 + sum(a > b for a, b in pairwise(map(deck.index, range(4))))
        assert chance == Fraction(math.comb(8 + 4 - rising, 4), 8**4)


@pytest.mark.parametrize(("method", "gap"), [("riffle", 1 / 2), ("top-to-random", 2 / 4), ("transposition", 2 / 4)])
def test_shuffles_are_uniform_in_the_end(method, gap):
    chain = models.card_shuffle(4, method, stay=0)
    assert set(chain.stationary_distribution()) == {Fraction(1, 24)} and chain.mean("fixed") == 1
    assert chain.spectral_gap() == pytest.approx(gap)


@pytest.mark.parametrize("periodic", [False, True])
def test_ising_against_its_rule(periodic):
    chain = models.ising(2, 3, 0.4, -0.2, periodic=periodic)
    edges = [(0, 1), (1, 2), (3, 4), (4, 5), (0, 3), (1, 4), (2, 5), *[(0, 2), (3, 5)] * periodic]
    energy = {s: -sum(s[a] * s[b] for a, b in edges) for s in chain.states}
    weights = {s: math.exp(-0.4 * energy[s] - 0.2 * sum(s)) for s in chain.states}
    assert chain.to_scipy().toarray() == pytest.approx(mx.samplers.gibbs(weights).to_scipy().toarray())
    assert chain.observables["energy"] == energy and list(chain.observables["magnetization"]) == list(map(sum, energy))
    assert chain.to_scipy().has_sorted_indices and np.all(np.diff(chain.kernel.rates.indices.reshape(64, 6)) > 0)


def test_ising_in_each_arithmetic():
    assert sympy.simplify((models.ising(1, 2, p).mean("energy") + sympy.tanh(p)).rewrite(sympy.exp)) == 0
    assert models.ising(1, 2, sympy.log(2)).mean("energy") == Fraction(-3, 5)
    assert models.ising(1, 2, 1).mean("energy") == pytest.approx(-math.tanh(1))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: models.two_state(1.5, 0.1), "p is 1.5"),
        (lambda: models.birth_death(3, 0.6, 0.6), "At state 1"),
        (lambda: models.birth_death(3, [0.1] * 4, 0.1), "birth has 4 values"),
        (lambda: models.gamblers_ruin(0), "goal is 0"),
        (lambda: models.wright_fisher(5, selection=-1), "above -1"),
        (lambda: models.graph_walk("wheel", 5), "Use 'cycle'"),
        (lambda: models.card_shuffle(3, "overhand"), "Use 'riffle'"),
        (lambda: models.ising(2, 2, 1000.0), "too rare"),
        (lambda: models.card_shuffle(52), "memory"),
        (lambda: models.ising(10**5, 10**5, 0.1), "memory"),
        (lambda: models.graph_walk("hypercube", 10**9), "memory"),
        (lambda: models.ehrenfest(10**299), "memory"),
    ],
)
def test_bad_parameters(build, message):
    with pytest.raises(mx.MarkovError, match=message):
        build()
