"""Slow modes that an iteration could pass over, and runs that only seem to have mixed. Each has a closed form."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import markovexact as mx
from markovexact.arithmetic.floating import lanczos
from markovexact.arithmetic.floating.starts import random_starts
from tests.chains import birth_death, independent, ring, with_diagonal
from tests.oracle import Oracle


def exactly(want):
    return pytest.approx(want, rel=1e-9, abs=0)


def method(chain):
    return list(chain.explain().values())[-1].method


def coins(*rates):
    return [[[0, rate], [rate, 0]] for rate in rates]


def shuffled(moves, seed):
    order = np.random.default_rng(seed).permutation(moves.shape[0])
    return sparse.csr_array(moves)[order][:, order]


QUICK = coins(*np.linspace(0.03, 0.05, 8))


def test_lanczos_tells_two_close_modes_apart_in_any_order():
    moves = independent(*coins(0.01, 0.01 * (1 + 3e-9)), *QUICK)
    for seed in range(100):
        chain = mx.MarkovChain(with_diagonal(shuffled(moves, seed)))
        assert chain.spectral_gap() == exactly(0.02)
    assert method(chain) == "Lanczos iteration"


def test_lanczos_goes_on_while_a_faint_mode_could_hide():
    """The slowest mode has a thousandth of its usual share of the start, and the residual is tiny before it shows."""
    values = np.append([0.01, 0.01 * (1 + 1e-8)], np.linspace(0.05, 1, 998))
    start = np.append(1e-3, np.ones(999))
    for run in lanczos.tridiagonals(lanczos.as_step(lambda x: values * x), start, None, 1000):
        if run.rules_out(run.ritz_value(top=False) * (1 - 1e-9), 1000):
            break
    assert run.ritz_value(top=False) == exactly(0.01)


def test_a_start_depends_on_the_operator_and_on_nothing_else():
    first, again, other = (next(random_starts(product, 50)) for product in (np.cumsum, np.cumsum, np.flip))
    assert np.array_equal(first, again) and abs(np.corrcoef(first, other)[0, 1]) < 0.5


def test_a_negative_mode_on_two_states_sets_the_absolute_gap_wherever_they_are():
    """Two hubs swap with probability 0.99, and every other state leads to both."""
    m = 1000
    hubs, out, back = [[0, 0.99], [0.99, 0]], np.full((2, m), 0.01 / m), np.full((m, 2), 0.25)
    moves = sparse.block_array([[sparse.csr_array(hubs), sparse.csr_array(out)], [sparse.csr_array(back), None]])
    matrix = moves + sparse.diags_array(np.append([0, 0], np.full(m, 0.5)))
    for seed in range(40):
        assert mx.MarkovChain(shuffled(matrix, seed)).absolute_spectral_gap() == exactly(0.01)


@pytest.mark.parametrize(("sides", "ratio"), [(300, 1.05), (3000, 1.5)])
def test_inverse_arnoldi_finds_a_rotating_mode_behind_nearer_ones(sides, ratio):
    size, rng = 2100, np.random.default_rng(0)
    gap = 2 * np.sin(np.pi / size) ** 2
    back = np.append(ratio * gap, np.sqrt(2 * ratio * gap) * 1.3 * 10 ** rng.uniform(0, 0.5, sides - 1))
    doors = sparse.csr_array((np.ones(sides), (np.arange(sides), rng.integers(size, size=sides))), (sides, size))
    moves = sparse.block_array([[ring(size, 1.0), 1e-25 * doors.T], [sparse.diags_array(back) @ doors, None]])
    chain = mx.ContinuousChain(shuffled(moves, 1))
    assert chain.spectral_gap() == exactly(gap)
    assert method(chain).startswith("inverse Arnoldi")


def test_a_simple_eigenvalue_does_not_vouch_for_a_jordan_block_beside_it():
    matrix = np.zeros((7, 7))
    matrix[range(7), [3, 5, 4, 1, 2, 2, 3]] = 1
    matrix[[3, 3, 4, 5, 5], [2, 6, 5, 0, 1]] = 2.8e-14, 5e-35, 2.8e-32, 4e-33, 2e-26
    matrix[3, 1] -= 2.8e-14
    assert mx.MarkovChain(matrix).spectral_gap() == exactly(Oracle(matrix).gaps[0])


@pytest.mark.parametrize("kind", [mx.MarkovChain, mx.ContinuousChain])
def test_the_spread_of_a_run_follows_a_slow_regime_that_its_mean_forgets(kind):
    """f is a quick coin times the regime's scale."""
    slow, n = 1e-4, 10_000
    if kind is mx.MarkovChain:
        clock = with_diagonal(ring(100, 0.5)).toarray()
        matrix = np.kron(np.kron([[1 - slow, slow], [slow, 1 - slow]], np.full((2, 2), 0.5)), clock)
        want = (50.5 - 49.5 * (1 - 2 * slow) ** np.arange(1, n)).sum() / n**2
    else:
        matrix = independent(*coins(slow, 0.5), *QUICK)
        want = kind(independent(*coins(slow, 0.5))).average_moments([-1, 1, -10, 10], n, 0).variance  # by doubling
    f = np.repeat([-1.0, 1, -10, 10], matrix.shape[0] // 4)
    assert kind(sparse.csr_array(matrix)).average_moments(f, n, start=0).variance == exactly(want)


def test_a_run_has_not_mixed_while_a_rare_event_is_still_changing():
    size, slow, n = 200, 1e-5, 20_000
    calm, busy, switch = birth_death(size, 0.1, 0.5), birth_death(size, 0.12, 0.5), slow * sparse.eye_array(size)
    matrix, f = with_diagonal(sparse.block_array([[calm, switch], [switch, busy]])), np.tile(np.arange(size) >= 30, 2)
    law, total, step = np.eye(2 * size)[0], 0.0, matrix.T.tocsr()
    for _ in range(n):
        law, total = step @ law, total + law @ f
    assert mx.MarkovChain(matrix).average_moments(f, n, start=0).mean == exactly(total / n)


def test_an_autocovariance_lasts_though_f_is_huge_on_rare_states():
    size, slow, lag = 60, 1e-4, 5000
    chain = mx.MarkovChain(with_diagonal(independent(*coins(slow), birth_death(size, 0.02, 0.5), ring(20, 0.1))))
    g, law = 3.0 ** np.arange(size), 0.96 * 0.04 ** np.arange(size)
    want = (law @ g) ** 2 / 4 * (1 - 2 * slow) ** lag
    assert chain.autocovariance(np.repeat(np.kron([1, 2], g), 20), lag) == exactly(want)


def two_state_run_variance(rate, n):
    """Of the average of ±1 along a stationary run of a chain that flips with this probability."""
    lags = np.arange(1, n)
    return (n + 2 * (n - lags) @ np.exp(lags * np.log1p(-2 * rate))) / n**2


@pytest.mark.parametrize(("beside", "slow", "faint"), [(QUICK, 2e-5, 1e-5), ([ring(3, 0.05)] * 6, 1e-45, 1e-17)])
def test_a_faint_slow_part_of_f_counts_as_far_as_the_run_sees_it(beside, slow, faint):
    chain, n = mx.MarkovChain(with_diagonal(independent(*coins(slow, 0.2), *beside))), 200_000
    quick = np.array([-1.0, 1, -1, 1]) if faint > 1e-10 else np.array([0.0, 1, 0, 1])
    f = np.repeat(quick + faint * np.array([-1, -1, 1, 1]), chain.n_states // 4)
    want = quick.var() * two_state_run_variance(0.2, n) + faint**2 * two_state_run_variance(slow, n)
    assert chain.average_moments(f, n).variance == exactly(want)


@pytest.mark.parametrize("kind", [mx.MarkovChain, mx.ContinuousChain])
@pytest.mark.parametrize("start", [0, None])
def test_a_long_run_of_a_large_chain_is_finished_once_it_has_mixed(kind, start):
    moves = independent([[0, 0.05], [0.15, 0]], *[ring(3, 0.1)] * 7)
    chain, n = kind(with_diagonal(moves) if kind is mx.MarkovChain else moves), 10**9
    small = kind([[0.95, 0.05], [0.15, 0.85]] if kind is mx.MarkovChain else [[0, 0.05], [0.15, 0]])
    found = chain.average_moments(np.arange(chain.n_states) >= chain.n_states // 2, n, start)
    assert found == pytest.approx(small.average_moments([0, 1], n, start), rel=1e-12, abs=0)
    assert "mixed" in method(chain)


@pytest.mark.parametrize("n", [10**30, 10**40, 10**60, 10**200])
def test_an_astronomical_run_has_the_asymptotic_variance(n):
    matrix, f = [[0.9, 0.1, 0], [0.2, 0.3, 0.5], [0.6, 0.1, 0.3]], [0.1, 0.7, 3.3]
    assert mx.MarkovChain(matrix).average_moments(f, n, 0).variance * n == exactly(
        float(Oracle(matrix).asymptotic_variance(f))
    )


@pytest.mark.parametrize("size", [70, 3000])
def test_a_mean_over_a_short_time_comes_from_many_jumps(size):
    """A Poisson process spends the time Σ Pr(N > k), over k ≥ 60, at or above 60."""
    chances = np.exp(-1) * np.cumprod(1 / np.arange(1.0, 120))  # of 1, 2, … jumps
    want = chances[60:] @ np.arange(1, 60)
    found = mx.ContinuousChain(birth_death(size, 1.0, 0)).average_moments(np.arange(size) >= 60, 1.0, 0)
    assert found.mean == exactly(want)


def test_a_product_is_not_reversible_if_only_its_rare_moves_circulate():
    rare = 1e-14
    thinned = mx.MarkovChain(with_diagonal(independent(ring(3, rare), *coins(*[0.05] * 10)))).power(8)
    assert not thinned.is_reversible
    assert thinned.reversed().hitting_times(range(1024, 2048))[0] == exactly(2 / (8 * rare))


def test_a_product_of_reversible_steps_is_reversible_if_they_commute_or_read_the_same_backwards():
    def step(up, rest):
        return mx.MarkovChain(with_diagonal(independent(birth_death(3, up, up), *coins(*[rest] * 10)))).power(8)

    a, b, c = step([0.2, 0.1], 0.05), step([0.1, 0.2], 0.05), step([0.1, 0.05], 0.03)
    products = [a, a @ b @ a, a @ c, a @ b]
    assert all(hasattr(product.kernel, "factors") for product in products)
    assert [product.is_reversible for product in products] == [True, True, True, False]


@settings(max_examples=15)
@given(apart=st.floats(-8.5, -3), seed=st.integers(0, 2**32))
def test_the_slower_of_two_modes_is_found_however_near_the_other_is(apart, seed):
    moves = independent(*coins(0.001, 0.001 * (1 + 10**apart)), *QUICK)
    assert mx.ContinuousChain(shuffled(moves, seed)).spectral_gap() == exactly(0.002)
