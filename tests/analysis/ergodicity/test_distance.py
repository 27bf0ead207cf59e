import math
from fractions import Fraction
from itertools import count, product

import numpy as np
import pytest
import scipy.linalg
import sympy
from hypothesis import given
from hypothesis import strategies as st

import markovexact as mx
from markovexact.analysis.ergodicity import following, ladder, referee
from tests.analysis.ergodicity import brute


def flip(p):
    return mx.MarkovChain([[1 - p, p], [p, 1 - p]])


def flip_time(p, eps):
    """The first n with (1 − 2p)ⁿ / 2 ≤ eps."""
    import mpmath

    with mpmath.workdps(900):
        p, eps = (mpmath.mpf(x.numerator) / x.denominator for x in (p, eps))
        return int(mpmath.ceil(mpmath.log(2 * eps) / mpmath.log1p(-2 * p)))


@given(brute.matrices(ergodic=False), st.lists(st.integers(0, 40), min_size=1, max_size=4))
def test_distances_match_matrix_powers(P, lengths):
    exact, floats = brute.both(P)
    pi = brute.law(P)
    want = [brute.distances(P, n, pi) for n in lengths]
    for start, pick in ((None, max), (len(P) - 1, lambda each: each[-1])):
        assert list(exact.tv_distance(lengths, start)) == list(map(pick, want))
        assert all(map(brute.close, floats.tv_distance(lengths, start), map(pick, want)))


def test_distance_in_every_arithmetic(arithmetic):
    chain = arithmetic.chain(mx.MarkovChain, [["9/10", "1/10"], ["2/5", "3/5"]])
    assert arithmetic.equal(chain.tv_distance(3), Fraction(1, 10))
    assert arithmetic.equal(chain.tv_distance(np.int64(3), start=["1/2", "1/2"]), Fraction(3, 80))
    assert arithmetic.equal(chain.tv_between(2, 0, 1), Fraction(1, 4))
    assert arithmetic.equal(chain.dobrushin_coefficient(), Fraction(1, 2))
    assert chain.mixing_time("1/10") == 3
    assert len(chain.tv_distance([])) == 0


@given(brute.matrices(ergodic=False), st.sampled_from(["1/2", "1/4", "1/100"]))
def test_mixing_time_is_the_first_crossing(P, eps):
    exact, floats = brute.both(P)
    pi, level = brute.law(P), Fraction(eps)
    for start, pick in ((None, max), (len(P) - 1, lambda each: each[-1])):
        n = exact.mixing_time(eps, start)
        assert pick(brute.distances(P, n, pi)) <= level
        assert n == 0 or pick(brute.distances(P, n - 1, pi)) > level
        if min(abs(pick(brute.distances(P, k, pi)) - level) for k in {n, max(n - 1, 0)}) > 1e-13:
            assert floats.mixing_time(float(level), start) == n


@pytest.mark.parametrize("digits", [3, 7, 12, 30, 280])
@pytest.mark.parametrize("eps", ["1/4", "1e-30"])
def test_slow_chains_mix_at_the_exact_step(digits, eps):
    p = Fraction(1, 10**digits)
    want = flip_time(p, Fraction(eps))
    assert flip(p).mixing_time(eps) == want
    assert flip(float(p)).mixing_time(float(Fraction(eps)), start=0) == want


def test_a_chain_too_slow_for_floats():
    p = Fraction(1, 10**400)
    assert flip(p).mixing_time() == flip_time(p, Fraction(1, 4))


def test_ties_count_as_mixed():
    for p in (0.25, Fraction(1, 4)):
        assert [flip(p).mixing_time(eps) for eps in (1, 0.5, 0.25, 0.125, 2**-20)] == [0, 0, 1, 2, 19]
    assert flip(Fraction(1, 3)).mixing_time(Fraction(1, 18)) == 2
    assert flip(Fraction(1, 3)).mixing_time(Fraction(1, 18) - Fraction(1, 10**60)) == 3


def test_a_plateau_at_eps_is_resolved_or_refused(monkeypatch):
    leak = Fraction(1, 10**40)
    well = np.array([[Fraction(2, 3), Fraction(1, 3)], [Fraction(1, 3), Fraction(2, 3)]])
    P = np.kron([[1 - leak, leak], [leak, 1 - leak]], well)
    exact, floats = brute.both(P)
    level = Fraction(1, 2) - Fraction(1, 10**14)
    assert exact.mixing_time(level) == flip_time(leak, level)
    monkeypatch.setattr(referee, "MOST_STATES", 0)
    with pytest.raises(mx.AccuracyError, match="too close"):
        floats.mixing_time(0.5)
    assert floats.mixing_time() == pytest.approx(flip_time(leak, Fraction(1, 4)), rel=1e-9)
    assert flip(Fraction(1, 3)).mixing_time(Fraction(1, 18)) == flip(0.25).mixing_time(0.125) == 2


def test_periodic_chains():
    cycle = mx.MarkovChain([[0, 1.0, 0], [0.5, 0, 0.5], [0, 1.0, 0]])
    assert list(cycle.tv_distance([1, 10**12])) == pytest.approx([0.5, 0.5])
    for start in (None, 0):
        with pytest.raises(mx.UndefinedError, match=r"period 2.*lazy"):
            cycle.mixing_time(start=start)
    assert cycle.mixing_time(0.01, start=[0.5, 0.5, 0]) == 1
    assert cycle.mixing_time(0.6) == 1
    assert cycle.dobrushin_coefficient(5) == 1


@pytest.mark.parametrize("dense_bytes", [0, 2**32])
def test_blocks_and_powers_agree_with_stepping(monkeypatch, dense_bytes):
    monkeypatch.setattr(ladder, "_MOST_BYTES", dense_bytes)
    monkeypatch.setattr(following, "_BLOCK_ENTRIES", 8000)
    chain = mx.models.hard_core(3, 3, p=0.7)
    P, pi = chain.to_scipy().toarray(), np.asarray(chain.stationary_distribution())
    want = next(n for n in count() if brute.distances(P, n, pi).max() <= 0.25)
    assert chain.mixing_time() == want
    assert chain.tv_distance([2, 1, 2]) == pytest.approx([brute.distances(P, n, pi).max() for n in (2, 1, 2)])


def test_a_curve_costs_one_product_a_step(monkeypatch):
    chain, calls = mx.models.hard_core(3, 3), []
    push = chain.kernel.push
    monkeypatch.setattr(chain.kernel, "push", lambda law: calls.append(law.shape) or push(law))
    chain.tv_distance(range(101), start=chain.states[0])
    assert calls == [(63,)] * 100


def test_all_pairs_of_a_large_chain_are_refused_or_settled_at_once():
    chain = mx.models.reset_walk(0.5, 500_000)
    for ask in (chain.mixing_time, lambda: chain.tv_distance(100)):
        with pytest.raises(mx.TooLargeError, match="Give a start"):
            ask()
    assert chain.dobrushin_coefficient() == 1


def test_continuous_time_against_the_matrix_exponential():
    Q = np.array([[-3.0, 1, 2], [0, -0.01, 0.01], [5, 1, -6]])
    chain = mx.ContinuousChain(Q)
    pi = np.asarray(chain.stationary_distribution())

    def each(t):
        return abs(scipy.linalg.expm(Q * t) - pi).sum(axis=1) / 2

    assert chain.tv_distance([0.3, 2.5]) == pytest.approx([each(0.3).max(), each(2.5).max()], rel=1e-11)
    assert each(chain.mixing_time(0.1)).max() == pytest.approx(0.1, rel=1e-10)
    assert each(chain.mixing_time(1e-4, start=2))[2] == pytest.approx(1e-4, rel=1e-9)
    assert chain.mixing_time(start=1) == 0


@pytest.mark.parametrize(("rate", "eps"), list(product([1e-12, 3, 1e9], [0.4999, 0.25, 1e-40])))
def test_continuous_mixing_time_at_any_scale(rate, eps):
    chain = mx.ContinuousChain([[0, rate], [rate, 0]])
    assert chain.mixing_time(eps) == pytest.approx(-math.log(2 * eps) / (2 * rate), rel=1e-9)


@given(brute.matrices(most=7, ergodic=False), st.integers(0, 4))
def test_pairs_match_matrix_powers(P, steps):
    exact, floats = brute.both(P)
    rows = brute.power(P, steps)
    want = max(abs(a - b).sum() for a, b in product(rows, rows)) * Fraction(1, 2)
    assert exact.dobrushin_coefficient(steps) == want
    assert brute.close(floats.dobrushin_coefficient(steps), want)
    assert exact.tv_between(steps, 0, 1) == abs(rows[0] - rows[1]).sum() * Fraction(1, 2)


@pytest.mark.parametrize("eps", [0, -1, 1.5, "much", None, math.nan])
def test_bad_eps(eps):
    with pytest.raises(mx.InvalidChainError, match="eps"):
        flip(0.1).mixing_time(eps)


def test_bad_arguments():
    for n in (-1, 2.5, "3", None, [1, -1]):
        with pytest.raises(mx.InvalidChainError):
            flip(0.1).tv_distance(n)
    with pytest.raises(mx.ReducibleChainError):
        mx.MarkovChain(np.eye(2)).mixing_time()


def test_symbols_give_formulas_that_hold_for_every_value():
    theta = sympy.Symbol("theta")

    def answers(chain):
        distances = chain.tv_distance(2), chain.tv_distance(3, 1), chain.beta_mixing(1), chain.dobrushin_coefficient(2)
        return [*distances, chain.minorization(steps=2).epsilon, chain.poisson_bound(lambda x: 1 + abs(x))]

    formulas = answers(mx.models.reset_walk(theta, 2))
    for value in (Fraction(1, 5), Fraction(6, 7)):
        assert [formula.subs(theta, value) for formula in formulas] == answers(mx.models.reset_walk(value, 2))
    with pytest.raises(mx.ParameterError):
        mx.models.reset_walk(theta, 2).mixing_time()


def test_symmetric_squaring_keeps_a_metastable_chain_accurate(monkeypatch):
    chain = mx.models.birth_death(20, lambda x: 0.001 if x < 10 else 0.5, lambda x: 0.5 if x <= 10 else 0.002)
    want = chain.as_rational().mixing_time()
    monkeypatch.setattr(ladder, "_SYMMETRIC_STATES", 0)
    monkeypatch.setattr(referee, "MOST_STATES", 0)
    assert want > 10**20 and chain.mixing_time() == pytest.approx(want, rel=1e-9)


def test_the_farthest_pair_of_a_dense_chain():
    P = np.random.default_rng(3).dirichlet(np.ones(150), 150)
    farthest = max(np.abs(P - row).sum(axis=1).max() for row in P) / 2
    assert mx.MarkovChain(P).dobrushin_coefficient() == pytest.approx(farthest, rel=1e-13)
