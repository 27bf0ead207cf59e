from fractions import Fraction

import numpy as np
import pytest
import scipy.linalg
import sympy
from hypothesis import given
from hypothesis import strategies as st

import markovexact as mx
from markovexact.analysis.ergodicity import cut_norm
from tests.analysis.ergodicity import brute


def correlation_of(joint, pi):
    joint, root = joint[np.ix_(pi > 0, pi > 0)].astype(float), np.sqrt(pi[pi > 0].astype(float))
    return [*np.linalg.svd(joint / np.outer(root, root), compute_uv=False), 0][1]


def test_the_small_lattice(arithmetic):
    chain = mx.models.hard_core(2, 2, p="1/2")
    chain = arithmetic.chain(mx.MarkovChain, [[chain.probability(x, y) for y in chain.states] for x in chain.states])
    alpha = chain.alpha_mixing(1)
    got = [alpha.lower, alpha.upper, chain.beta_mixing(1), chain.phi_mixing(1)]
    assert arithmetic.all_equal(got, [Fraction(41, 196), Fraction(41, 196), Fraction(4, 7), Fraction(17, 28)])
    assert chain.mixing_time() == 12
    assert chain.rho_mixing(3) == pytest.approx((0.75 + 2**0.5 / 8) ** 3)


@given(brute.matrices(ergodic=False), st.integers(0, 5))
def test_definitions_and_inequalities(P, n):
    pi, sets = brute.law(P), brute.subsets(len(P))
    joint, each = pi[:, None] * brute.power(P, n), brute.distances(P, n, pi)
    dependence = joint - np.outer(pi, pi)
    alpha, beta, phi = abs(sets @ dependence @ sets.T).max(), pi @ each, each[pi > 0].max()
    exact, floats = brute.both(P)
    found, rho = exact.alpha_mixing(n), floats.rho_mixing(n)
    assert (found.lower, found.upper, exact.beta_mixing(n), exact.phi_mixing(n)) == (alpha, alpha, beta, phi)
    assert dependence[np.ix_(found.past, found.future)].sum() == alpha
    got = floats.alpha_mixing(n).upper, floats.beta_mixing(n), floats.phi_mixing(n), rho
    assert all(map(brute.close, got, (alpha, beta, phi, correlation_of(joint, pi))))
    assert 4 * alpha - 1e-12 <= rho <= 2 * phi**0.5 + 1e-12 and 2 * alpha <= beta <= phi


@given(brute.matrices(least=4, most=9), st.integers(1, 6))
def test_alpha_bounds_enclose_the_truth(P, n):
    exact, floats = brute.both(P)
    truth = exact.alpha_mixing(n).lower
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cut_norm, "MOST_STATES", 0)
        found, rough = exact.alpha_mixing(n), floats.alpha_mixing(n)
    assert truth / 2 <= found.lower <= truth <= found.upper <= Fraction(1, 4)
    assert rough.lower - 1e-13 <= truth <= rough.upper


def test_alpha_is_exact_on_twenty_states():
    # With Pⁿ = sⁿI + (1 − sⁿ)Π, α is sⁿ times the largest π(A)(1 − π(A)): a partition problem.
    weights = [3**k % 101 + 1000 * (k == 0) for k in range(20)]
    total, sums = sum(weights), {0}
    for weight in weights:
        sums |= {part + weight for part in sums}
    P = [[Fraction(w, 2 * total) + Fraction(i == j, 2) for j, w in enumerate(weights)] for i in range(20)]
    found = mx.MarkovChain(P).alpha_mixing(2)
    assert found.lower == found.upper == max(Fraction(part * (total - part), 4 * total**2) for part in sums)


@pytest.mark.parametrize("build", [lambda: mx.models.hard_core(3, 4), lambda: mx.models.reset_walk(0.6, 150)])
def test_rho_on_larger_chains(build):
    chain = build()
    P, pi = chain.to_scipy().toarray(), np.asarray(chain.stationary_distribution())
    want = correlation_of(pi[:, None] * brute.power(P, 3), pi)
    assert chain.rho_mixing([0, 3]) == pytest.approx([1, want], rel=1e-10)
    assert chain.kernel.maximal_correlation(3) == pytest.approx(want, rel=1e-10)
    alpha = chain.alpha_mixing(3)
    assert 0 < alpha.lower < alpha.upper <= want / 4 + 1e-9


def test_rho_as_an_algebraic_number():
    chain = mx.MarkovChain([["1/2", "1/2", 0], [0, "1/3", "2/3"], [1, 0, 0]])
    assert float(chain.rho_mixing(2, exact=True)) == pytest.approx(chain.rho_mixing(2))
    assert sympy.simplify(mx.models.hard_core(2, 2, p="1/2").rho_mixing(1, exact=True) - (6 + sympy.sqrt(2)) / 8) == 0


def test_continuous_time():
    Q = np.array([[-3.0, 1, 2], [0, -1, 1], [5, 1, -6]])
    chain = mx.ContinuousChain(Q)
    pi, P = np.asarray(chain.stationary_distribution()), scipy.linalg.expm(0.7 * Q)
    each = brute.distances(P, 1, pi)
    assert [chain.beta_mixing(0.7), chain.phi_mixing(0.7)] == pytest.approx([pi @ each, each.max()])
    assert chain.rho_mixing(0.7) == pytest.approx(correlation_of(pi[:, None] * P, pi))
    assert chain.alpha_mixing(0.7).lower == pytest.approx((pi * each).max())
