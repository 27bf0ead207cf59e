"""check_path on the holding times of a continuous-time chain."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import markovexact as mx
from markovexact.simulation import bets, clock, wait_tests
from tests.simulation import gillespie
from tests.simulation.gillespie import POISSON, ROUNDINGS, STIFF, THREE, WRONG_WAITS, exponential, run


@pytest.mark.parametrize("name", WRONG_WAITS)
@pytest.mark.parametrize("decimals", [3, 15])
def test_wrong_waits_of_the_right_mean_fail(name, decimals):
    chain, law = WRONG_WAITS[name]
    path, times = run(chain, 2000, law, seed=1)
    verdict = chain.check_path(path, times=times.round(decimals))
    assert not verdict and min(verdict.comparisons, key=lambda line: line.p_value).quantity.startswith("waits")


def test_a_metronome_is_no_poisson_process():
    assert not POISSON.check_path(range(100), times=range(100))
    assert not POISSON.check_path(range(1000), times=np.zeros(1000))


@pytest.mark.parametrize("rate", [2.0, 30.0, 1e6])
def test_a_tick_at_every_jump_is_not_taken_for_rounding(rate):
    chain = mx.ContinuousChain([[0, rate], [rate, 0]])
    path, times = run(chain, 400, exponential, seed=1)
    assert not chain.check_path(path, times=range(401)) and chain.check_path(path, times=np.ceil(times))


def test_a_fixed_wait_in_the_fastest_state_is_not_taken_for_the_clock():
    path, times = run(STIFF, 300, lambda rng, x: np.where(x[:-1] == 1, 1, exponential(rng, x)), seed=1)
    assert not STIFF.check_path(path, times=times)


def test_the_verdict_names_the_state_or_the_jump():
    for name, words in ("gamma, shape 2, in one state", "mean, in 1:"), ("tied to the last jump", "after"):
        chain, law = WRONG_WAITS[name]
        path, times = run(chain, 3000, law, seed=2)
        assert words in min(chain.check_path(path, times=times).comparisons, key=lambda x: x.p_value).quantity + ":"


def test_faults_in_opposite_directions_add_up_over_many_states():
    rng = np.random.default_rng(0)
    ring = mx.ContinuousChain({x: {(x + 1) % 200: 1.0, (x + 2) % 200: 1.0} for x in range(200)})
    flips = rng.random(200) < 0.5
    path, times = run(
        ring, 3000, lambda rng, x: gillespie.half_of_the_law(rng, (np.diff(x) % 2 == 1) ^ flips[x[:-1]]), 0
    )
    assert not ring.check_path(path, times=times)


def test_one_draw_for_both_is_found_where_no_state_comes_twice():
    chain = mx.ContinuousChain({x: {x + 1: 1.0, x + 3: 1.0} if x < 1500 else {} for x in range(1503)})
    draws = np.random.default_rng(0).random(400)
    path = np.append(0, np.cumsum(np.where(draws < 0.5, 1, 3)))
    assert not chain.check_path(path, times=np.append(0, np.cumsum(-np.log(draws) / 2)))
    assert chain.check_path(path, times=np.append(0, np.cumsum(-np.log(draws[::-1]) / 2)))


@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_a_right_simulator_passes_however_its_times_are_rounded(rounding):
    for chain, n in (THREE, 0), (THREE, 3), (THREE, 5000), (STIFF, 3000), (POISSON, 2000):
        path, times = run(chain, n, exponential, seed=n)
        assert chain.check_path(path, lambda x: x, times=ROUNDINGS[rounding](times), level=0.2)


def test_a_coarse_clock_still_shows_wrong_rates_and_wrong_jumps():
    path, times = run(THREE, 10_000, exponential, seed=3)
    assert "log more digits" in repr(THREE.check_path(path, times=times.round()))
    assert not THREE.check_path(path, times=(times / 1.3).round())
    biased = mx.ContinuousChain(np.array([[0, 1.4, 2.6], [2.0, 0, 0.5], [1.0, 1.0, 0]]))
    assert biased.check_path(path, times=times.round()).comparisons[0].p_value < 1e-6


def test_runs_that_are_cut_at_a_fixed_time_keep_the_level():
    found = []
    for seed in range(100):
        path = THREE.simulate(2, start=0, seed=seed)
        found += [THREE.check_path(path).p_value, THREE.check_path(list(path), times=path.times).p_value]
    assert np.mean(np.less(found, 0.1)) <= 0.1


def test_a_last_state_that_is_given_again_marks_the_end():
    path, times = run(THREE, 500, exponential, seed=4)
    assert THREE.check_path([*path, path[-1]], times=[*times, times[-1] + 0.1])
    assert not THREE.check_path([*path, path[-1]], times=[*times, times[-1] + 1000])
    assert THREE.check_path(iter([0, 0, 1]), times=iter([0, 1, 2])).details["position"] == 1
    assert THREE.check_path([0, 1, 7], times=[0, 1, 2]).details["position"] == 2


@pytest.mark.parametrize("times", [[0, 1], [0, 2, 1], 3, [0, 1, np.nan], [0, 1, 1e308], [[0, 1, 2]]])
def test_bad_times(times):
    with pytest.raises(mx.InvalidChainError):
        THREE.check_path([0, 1, 2], times=times)


def test_every_bet_is_fair():
    chances = np.diff(stats.expon.cdf([0, *bets._EDGES, np.inf]))
    assert chances @ np.exp(bets._bets()) == pytest.approx(1, rel=1e-12)


@given(st.integers(0, 10**6), st.sampled_from([0.01, 1, 100]), st.sampled_from(list(ROUNDINGS)))
def test_each_true_wait_is_within_the_bound(seed, scale, rounding):
    times = np.cumsum(np.random.default_rng(seed).exponential(scale, 300))
    waits = clock.logged_waits(ROUNDINGS[rounding](times).astype(float))
    room = 1.1 if "then" in rounding else 1 + 1e-5  # a second rounding adds its own small error
    assert np.all(np.abs(waits.logged - np.diff(times)) <= room * waits.error)


@pytest.mark.parametrize("rounding", ["2 decimals", "whole units, rounded down", "each wait rounded up to tenths"])
def test_what_follows_the_first_tick_is_exponential(rounding):
    path, times = run(THREE, 50_000, exponential, seed=5)
    waits, exits = clock.logged_waits(ROUNDINGS[rounding](times)), np.array([4, 2.5, 2])[path[:-1]]
    draws = wait_tests._after_first_tick(waits.logged, exits, waits.tick, waits.ticked)
    assert stats.kstest(draws[~np.isnan(draws)], "expon").pvalue > 0.01 and waits.ticked > 49_000


def test_a_clock_that_drifts_fails():
    path, times = run(THREE, 5000, lambda rng, x: exponential(rng, x) * np.linspace(0.75, 1.25, len(x) - 1), seed=1)
    assert not THREE.check_path(path, times=times)


@pytest.mark.parametrize("kind", ["timedelta64[s]", "timedelta64[ns]", "datetime64[ns]"])
def test_durations_are_not_read_in_their_own_unit(kind):
    times = np.array([0, 1, 2], kind)
    with pytest.raises(mx.InvalidChainError, match="unit of time of the rates"):
        THREE.check_path([0, 1, 0], times=times)
    with pytest.raises(mx.InvalidChainError):
        THREE.check_path([0, 1, 0], times=list(times))
