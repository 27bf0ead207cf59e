import math
from fractions import Fraction as F

import flint
import numpy as np
import pytest
from scipy import integrate, linalg, stats

import markovexact as mx
from tests.chains import birth_death, independent, queues
from tests.oracle import Oracle

Q = [[-3, 1, 2], [4, -4, 0], [0, 5, -5]]
VALUES = [5, -1, 2]


def test_long_run_quantities_agree_with_dense_algebra(arithmetic):
    chain, exact = arithmetic.chain(mx.ContinuousChain, Q), Oracle(Q, continuous=True)
    assert arithmetic.all_equal(chain.stationary_distribution(), exact.pi)
    assert arithmetic.all_equal(chain.poisson(VALUES), exact.poisson(VALUES))
    assert arithmetic.all_equal(chain.hitting_times(1), exact.hitting_times(1))
    assert arithmetic.equal(chain.asymptotic_variance(VALUES), exact.asymptotic_variance(VALUES))
    assert float(chain.spectral_gap()) == pytest.approx(exact.gaps[0])


def test_rates_with_an_empty_diagonal_are_the_same_chain():
    assert mx.ContinuousChain(np.maximum(Q, 0)).to_scipy().toarray().tolist() == Q


def test_jump_and_uniformized_chains(arithmetic):
    chain = arithmetic.chain(mx.ContinuousChain, Q, "abc")
    assert arithmetic.all_equal([chain.jump_chain().probability("a", y) for y in "abc"], [0, F(1, 3), F(2, 3)])
    assert arithmetic.all_equal([chain.uniformized().probability("a", y) for y in "abc"], [F(2, 5), F(1, 5), F(2, 5)])
    assert arithmetic.all_equal(chain.uniformized(7).stationary_distribution(), Oracle(Q, continuous=True).pi)
    with pytest.raises(mx.InvalidChainError, match="largest exit rate, 5"):
        chain.uniformized(4)


@pytest.mark.parametrize("time", [0, 0.01, 1.5, 400])
def test_the_law_at_a_time_is_the_matrix_exponential(time):
    with flint.ctx.workprec(200):  # SciPy's expm is itself off by over 1e-13 at a late time
        want = list(map(float, (flint.arb_mat(Q) * time).exp().tolist()[2]))
    assert list(mx.ContinuousChain(np.array(Q)).distribution(time, 2)) == pytest.approx(want, abs=1e-13)


def test_a_birth_process_is_poisson():
    law = mx.ContinuousChain(birth_death(3000, 2.0, 0.0)).distribution(500, 0)
    assert np.asarray(law)[800:1200] == pytest.approx(stats.poisson.pmf(range(800, 1200), 1000), rel=1e-10)


def test_a_stiff_chain_at_a_late_time():
    chain = mx.ContinuousChain(independent([[0, 1e-9], [0, 0]], [[0, 1e9], [1e9, 0]]))
    assert chain.distribution(1e9, 0)[0] == pytest.approx(math.exp(-1) / 2, rel=1e-11)


@pytest.mark.parametrize("time", [0.05, 3, 60])
def test_run_moments_are_integrals_of_the_autocovariance(time):
    chain = mx.ContinuousChain(np.array(Q))
    pi = np.array(Oracle(Q, continuous=True).pi, float)
    centred = VALUES - pi @ VALUES

    def covariance(lag):
        return pi * centred @ linalg.expm(lag * np.array(Q)) @ centred

    variance = 2 * integrate.quad(lambda lag: (time - lag) * covariance(lag), 0, min(time, 8))[0] / time**2
    mean = integrate.quad(lambda t: linalg.expm(t * np.array(Q))[1] @ centred, 0, min(time, 8))[0] / time + pi @ VALUES
    assert chain.average_moments(VALUES, time).variance == pytest.approx(variance, rel=1e-9)
    assert chain.average_moments(VALUES, time, start=1).mean == pytest.approx(mean, rel=1e-9)
    assert chain.autocovariance(VALUES, 0.05) == pytest.approx(covariance(0.05), rel=1e-12)


@pytest.mark.parametrize("start", [None, 0])
def test_simulation_confirms_a_queueing_network(start):
    rates, customers = queues(2, 5, 0.7)
    assert mx.ContinuousChain(rates).cross_check(customers, start=start, seed=3)


def test_a_path_holds_exponential_stays():
    path = mx.ContinuousChain(np.array(Q)).simulate(2000.0, start=0, seed=1)
    assert (path[0], path.times[0], path.duration) == (0, 0, 2000) and path.times[-1] < 2000
    assert stats.kstest(np.diff(path.times)[path.indices[:-1] == 1], "expon", (0, 1 / 4)).pvalue > 0.001


def test_an_absorbed_run_ends():
    chain = mx.ContinuousChain([[0, 1e3], [0, 0]])
    assert list(chain.simulate(1e9, start=0, seed=1)) == [0, 1]
    assert chain.simulate_averages([0, 1], 1e9, 5, start=0, seed=1) == pytest.approx(np.ones(5))


def test_what_has_no_meaning_in_continuous_time_is_absent():
    assert not any(hasattr(mx.ContinuousChain, name) for name in ("period", "absolute_spectral_gap", "probability"))


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.transpose(Q), "transpose"),
        ([[0.5, 0.5], [0.2, 0.8]], "MarkovChain"),
        ([[-1.0, 2], [1, -1]], "Row 0 sums to 1, not 0"),
        ([[0, -2.0], [1, 0]], "negative: -2"),
    ],
)
def test_a_bad_generator_is_named(matrix, message):
    with pytest.raises(mx.InvalidChainError, match=message):
        mx.ContinuousChain(matrix)
