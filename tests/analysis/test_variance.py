"""π, the Poisson equation, σ² and finite runs, in every arithmetic."""

from fractions import Fraction
from fractions import Fraction as F
from itertools import pairwise, product
from math import prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import markovexact as mx
from tests.chains import independent, ring, with_diagonal
from tests.oracle import Oracle

CHAINS = {
    "ordinary": [["1/2", "1/3", "1/6"], ["1/10", "4/5", "1/10"], ["3/4", 0, "1/4"]],
    "periodic": [[0, "1/4", "3/4"], [1, 0, 0], [1, 0, 0]],
    "transient": [["1/2", "1/4", "1/4"], [0, "1/4", "3/4"], [0, "2/3", "1/3"]],
    "absorbing": [["1/2", "1/2", 0], ["1/4", "1/4", "1/2"], [0, 0, 1]],
}
VALUES = [5, -1, 2]


@pytest.fixture(params=CHAINS)
def rows(request):
    return [[F(x) for x in row] for row in CHAINS[request.param]]


def test_long_run_quantities_agree_with_dense_algebra(arithmetic, rows):
    chain, exact = arithmetic.chain(mx.MarkovChain, rows), Oracle(rows)
    assert arithmetic.all_equal(chain.stationary_distribution(), exact.pi)
    assert arithmetic.all_equal(chain.poisson(VALUES), exact.poisson(VALUES))
    for name in "mean", "variance", "asymptotic_variance":
        assert arithmetic.equal(getattr(chain, name)(VALUES), getattr(exact, name)(VALUES))


def test_the_covariance_matrix_is_the_polarised_variance(arithmetic, rows):
    other, sigma = [0, 1, 7], Oracle(rows).asymptotic_variance
    cross = (sigma(np.add(VALUES, other).tolist()) - sigma(VALUES) - sigma(other)) / 2
    matrix = arithmetic.chain(mx.MarkovChain, rows).asymptotic_covariance([VALUES, other])
    assert arithmetic.all_equal(matrix.ravel().tolist(), [sigma(VALUES), cross, cross, sigma(other)])


@pytest.mark.parametrize("start", [None, 0, {0: F(1, 4), 2: F(3, 4)}])
@pytest.mark.parametrize("n", [1, 2, 6])
def test_run_moments_agree_with_listing_every_path(arithmetic, rows, n, start):
    law = dict(enumerate(Oracle(rows).pi)) if start is None else start or {0: 1}
    paths = {p: law.get(p[0], 0) * prod(rows[a][b] for a, b in pairwise(p)) for p in product(range(3), repeat=n)}
    first, second = (sum(w * F(sum(VALUES[x] for x in p), n) ** k for p, w in paths.items()) for k in (1, 2))
    moments = arithmetic.chain(mx.MarkovChain, rows).average_moments(VALUES, n, start)
    assert arithmetic.all_equal(moments, [first, second - first**2])


def test_autocovariances_agree_with_matrix_powers(arithmetic, rows):
    exact, lags = Oracle(rows), [3, 0, 40, 1]
    centred = np.array(exact.centred(VALUES))
    want = [exact.mean(centred * (np.linalg.matrix_power(np.array(rows), lag) @ centred)) for lag in lags]
    chain = arithmetic.chain(mx.MarkovChain, rows)
    assert arithmetic.all_equal(chain.autocovariance(VALUES, lags).tolist(), want)
    assert arithmetic.equal(chain.autocovariance(VALUES, 3), want[0])


def two_state_run_variance(a, b, n):
    rate, decayed = a + b, -np.expm1(n * np.log1p(-(a + b)))
    return a * b / rate**2 * ((2 - rate) / rate / n - 2 * (1 - rate) * decayed / (rate * n) ** 2)


@given(st.floats(-17, -1), st.floats(0.5, 3))
def test_very_long_runs_of_very_slow_chains(log_rate, log_relaxations):
    rate = 10**log_rate
    n, chain = int(10**log_relaxations / rate), mx.MarkovChain([[1 - rate, rate], [2 * rate, 1 - 2 * rate]])
    moments = chain.average_moments([1e9, 1e9 + 1], n)
    assert moments.variance == pytest.approx(two_state_run_variance(rate, 2 * rate, n), rel=1e-11, abs=0)
    assert chain.distribution(n, 0)[1] == pytest.approx(-np.expm1(n * np.log1p(-3 * rate)) / 3, rel=1e-11)


@pytest.mark.parametrize("backward", [0.05, 0.02])
@pytest.mark.parametrize("n", [30, 3000, 10**12])
def test_long_runs_of_a_large_chain(n, backward):
    chain = mx.MarkovChain(with_diagonal(independent(*[ring(3, 0.05, backward)] * 7, [[0, 0.1], [0.2, 0]])))
    f = np.tile([0, 1], 3**7)
    assert chain.average_moments(f, n) == pytest.approx((1 / 3, two_state_run_variance(0.1, 0.2, n)), rel=1e-10, abs=0)
    assert chain.average_moments(f, n, start=0).mean == pytest.approx((1 - (1 - 0.7**n) / 0.3 / n) / 3, rel=1e-11)
    assert np.asarray(chain.distribution(n, 0)) @ f == pytest.approx((1 - 0.7**n) / 3, rel=1e-11)


def test_autocorrelation_time(arithmetic):
    chain = arithmetic.chain(mx.MarkovChain, [["3/4", "1/4"], ["1/4", "3/4"]])
    assert arithmetic.equal(chain.autocorrelation_time([0, 1]), 3)
    with pytest.raises(mx.UndefinedError, match="constant"):
        chain.autocorrelation_time([2, 2])


def test_a_single_state(arithmetic):
    chain = arithmetic.chain(mx.MarkovChain, [[1]])
    assert arithmetic.all_equal([chain.mean([3]), chain.asymptotic_variance([3]), *chain.poisson([3])], [3, 0, 0])
    assert chain.spectral_gap() == chain.absolute_spectral_gap() == 1


@pytest.mark.parametrize("name", ["mean", "variance", "poisson", "asymptotic_variance", "autocorrelation_time"])
def test_several_closed_classes_are_named(arithmetic, name):
    chain = arithmetic.chain(mx.MarkovChain, [[0, 1, 0, 0], [1, 0, 0, 0], ["1/2", 0, 0, "1/2"], [0, 0, 0, 1]], "abcd")
    with pytest.raises(mx.ReducibleChainError, match=r"\{'a', 'b'\}, \{'d'\}.*stationary_distributions"):
        getattr(chain, name)([1, 2, 3, 4])
    first, second = chain.stationary_distributions()
    assert arithmetic.all_equal([*first, *second], [F(1, 2), F(1, 2), 0, 0, 0, 0, 0, 1])
    assert arithmetic.all_equal(chain.average_moments([0, 0, 0, 1], 2, start="c"), [F(1, 4), F(1, 16)])
    assert chain.spectral_gap() == chain.absolute_spectral_gap() == 0


@pytest.mark.parametrize(
    ("n", "start", "message"),
    [(0, None, "n is 0"), (2.5, None, "n is 2.5"), (3, "z", "'z' is not a state"), (3, [0.5, 0.4], "sums to 0.9"),
     (3, [1.5, -0.5], "-0.5")],
)  # fmt: skip
def test_a_bad_run_is_named(n, start, message):
    with pytest.raises(mx.InvalidChainError, match=message):
        mx.MarkovChain([[0.5, 0.5], [0.5, 0.5]]).average_moments([0, 1], n, start)


@pytest.mark.parametrize("f", [[1, 0], [0, 1]])
def test_a_run_that_almost_never_meets_the_rare_state(f):
    moments = mx.MarkovChain([[0.5, 0.5], [1e-40, 1.0]]).average_moments(f, 1000)
    assert moments == pytest.approx((f[1] + 2e-40, two_state_run_variance(0.5, 1e-40, 1000)), rel=1e-11, abs=0)


@pytest.mark.parametrize("number", [float, Fraction])
def test_a_huge_exact_constant_does_not_drown_a_finite_run(number):
    f, half = [10**17, 10**17 + 1], number(0.5)
    assert mx.MarkovChain([[half, half], [half, half]]).average_moments(f, 4).variance == pytest.approx(1 / 16)
    flips = mx.ContinuousChain([[0, half], [half, 0]])
    assert flips.average_moments(f, 1, 0).mean == pytest.approx(1e17)
    assert flips.average_moments(f, 1).variance == pytest.approx(np.exp(-1) / 2)
    assert flips.autocovariance(f, 1) == pytest.approx(np.exp(-1) / 4)
