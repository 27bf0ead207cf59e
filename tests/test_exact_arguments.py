"""An exact argument near 1 keeps its digits on a chain in floats. The oracle is the same question in fractions."""

import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import sympy
from scipy.special import erf, erfc

import markovexact as mx

NINES = "0.999999999999"
NEAR, REST = Fraction(NINES), Fraction(1, 10**12)
FORMS = [NEAR, NINES, Decimal(NINES), sympy.Rational(NINES), sympy.Float(NINES, 40)]
COIN = mx.MarkovChain([[0.5, 0.5], [0.5, 0.5]])


def close(want):
    return pytest.approx(np.asarray(want, float), rel=1e-10, abs=0)


def assert_same_matrix(chain, exact):
    assert (chain.arithmetic, exact.arithmetic) == ("float", "rational")
    assert chain.to_scipy().toarray() == close(exact.to_sympy().tolist())


@pytest.mark.parametrize("near", FORMS)
def test_discounts_and_stays(near):
    assert COIN.discounted_reward([1, 1], near)[0] == close(10**12)
    assert COIN.lazy(near).spectral_gap() == close(REST)
    assert mx.mixture([mx.MarkovChain(np.eye(2)), COIN], [near, REST]).spectral_gap() == close(REST)
    symbolic = mx.models.two_state(sympy.Symbol("p"), sympy.Symbol("q"))
    assert symbolic.subs(p=near, q=0.5).probability(0, 0) == close(REST)
    assert mx.models.two_state(near, near).as_float().probability(0, 0) == close(REST)
    assert mx.ContinuousChain([[0, 0.999999999998], [0.5, 0]]).uniformized(near).probability(0, 0) == close(REST / NEAR)


def test_an_irrational_discount_and_one_that_rounds_to_1():
    assert COIN.discounted_reward([1, 1], 1 - sympy.exp(-30))[0] == close(math.exp(30))
    assert COIN.discounted_reward([1, 1], 1 - Fraction(1, 10**40))[0] == close(1e40)
    for beyond in lambda x: COIN.lazy(x), lambda x: mx.models.two_state(x, 0.5):
        with pytest.raises(mx.InvalidChainError, match="between 0 and 1"):
            beyond(1 + Fraction(1, 10**40))


@pytest.mark.parametrize("rate", ["0.1", "0.3"])
def test_a_uniformisation_rate_that_is_the_decimal_of_an_exit_rate(rate):
    assert mx.ContinuousChain([[0, float(rate)], [float(rate), 0]]).uniformized(rate).period == 2


MODELS = {
    "two_state": lambda p: mx.models.two_state(p, p),
    "ehrenfest": lambda p: mx.models.ehrenfest(3, p),
    "gamblers_ruin": lambda p: mx.models.gamblers_ruin(3, p),
    "card_shuffle": lambda p: mx.models.card_shuffle(3, stay=p),
    "graph_walk": lambda p: mx.models.graph_walk("path", 3, p),
    "reset_walk": lambda p: mx.models.reset_walk(p, 2),
    "reflected_walk": lambda p: mx.models.reflected_walk(3, p),
    "birth_death": lambda p: mx.models.birth_death(2, p, REST / 4),
    "wright_fisher": lambda p: mx.models.wright_fisher(3, p),
    "hard_core": lambda p: mx.models.hard_core(2, 2, p),
    "systematic": lambda p: mx.models.hard_core(2, 2, p, scan="systematic"),
    "orbits": lambda p: mx.models.hard_core(2, 3, p, orbits=True),
    "one site": lambda p: mx.models.hard_core(1, 1, p, orbits=True),
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("text", [NINES, "1e-20"])
def test_a_models_parameter(name, text):
    assert_same_matrix(MODELS[name](sympy.Float(text, 40)), MODELS[name](Fraction(text)))


def test_an_exact_parameter_beside_a_float():
    half = Fraction(1, 2)
    assert_same_matrix(mx.models.two_state(NEAR, 0.5), mx.models.two_state(NEAR, half))
    assert_same_matrix(mx.models.wright_fisher(3, 0.0, -NEAR), mx.models.wright_fisher(3, 0, -NEAR))
    assert_same_matrix(mx.models.birth_death(2, half - REST, 0.5), mx.models.birth_death(2, half - REST, half))
    assert_same_matrix(mx.models.birth_death(2, "2/3", 1 / 3), mx.models.birth_death(2, "2/3", "1/3"))
    assert mx.models.reflected_walk(3, NEAR, 2.5).probability(1, 0) == close(REST)


@pytest.mark.parametrize("confidence", [*FORMS, 1 - Fraction(1, 10**40), 1e-20, 1e-6])
def test_a_confidence_near_either_end(confidence):
    chain, precision = mx.ContinuousChain([[0, 1.0], [1.0, 0]]), 1e-6 * float(confidence)
    z = precision * math.sqrt(chain.required_length([0, 2], precision, confidence))  # σ² is 1
    exact = Fraction(str(confidence))
    assert [erf(z / math.sqrt(2)), erfc(z / math.sqrt(2))] == close([exact, 1 - exact])


def test_a_distance_near_1():
    rare = Fraction(1, 2**50)
    chain = mx.MarkovChain([[1 - rare, rare], [0, 1]]).as_float()
    assert chain.mixing_time(NINES) == math.ceil(REST / rare)


def test_a_drifts_exponent_near_1():
    walk = mx.models.reset_walk(0.25, 3)
    assert walk.drift(lambda x: 2 ** abs(x), 0, NEAR).order == close(10**12 - 1)
    assert walk.drift(lambda x: 2 ** abs(x), 0, 1 - Fraction(1, 10**40)).order == close(1e40)


@pytest.mark.parametrize("f", [[10**17, 10**17 + 1], np.array([2**62, 2**62 + 1]), ["1e9", "1000000000.001"]])
def test_a_large_constant_in_an_exact_function(f):
    step = Fraction(str(f[1])) - Fraction(str(f[0]))
    assert [COIN.variance(f), COIN.asymptotic_variance(f), COIN.autocovariance(f, 0)] == close([step**2 / 4] * 3)
    assert [COIN.poisson(f)[1], COIN.mean_derivative(f, (0, 1))] == close([step / 2] * 2)
    for chain in COIN, COIN.as_rational():
        assert chain.required_length(f, step / 100) == chain.required_length([0, 1], 0.01)


@pytest.mark.parametrize("constant", [10**17, -Fraction(10**13, 3)])
def test_a_large_constant_in_exact_logarithms(constant):
    logarithms = {(0,): constant, (1,): constant + 1, (2,): -math.inf}
    law = [1 / (1 + math.e), math.e / (1 + math.e), 0]
    sampler = mx.samplers.independence(logarithms, ["1/3"] * 3, log=True)
    assert list(sampler.stationary_distribution()) == close(law)
    assert mx.MarkovChain([law] * 3, list(logarithms)).check_target(logarithms, log=True)
