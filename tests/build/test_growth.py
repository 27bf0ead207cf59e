from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

import markovexact as mx


def queue(load):
    return lambda x: {x + 1: load / (1 + load), max(x - 1, 0): 1 / (1 + load)}


def reset_walk(x):
    return {1: 0.5, -1: 0.5} if x == 0 else {x + (1 if x > 0 else -1): 0.5, 0: 0.5}


@pytest.mark.parametrize("load", [0.5, 0.95, Fraction(1, 3)])
def test_the_queue_settles_at_its_mean(load):
    found = mx.grow_truncation(queue(load), 0, lambda chain: chain.mean(lambda x: x))
    assert found.estimate == pytest.approx(load / (1 - load), rel=1e-9) and type(found.estimate) is type(load)
    assert [stage.n_states for stage in found.stages[:3]] == [16, 32, 64] and found.stages[-1].flow < 1e-9
    assert "estimate" in repr(found) and "truncation" in str(found.chain.explain())


def test_the_reset_walk_settles_at_its_variance_and_at_a_mean_of_zero():
    found = mx.grow_truncation(reset_walk, 0, lambda chain: chain.asymptotic_variance(lambda x: x))
    assert found.estimate == pytest.approx(52 / 3, rel=1e-9)
    assert abs(mx.grow_truncation(reset_walk, 0, lambda chain: chain.mean(lambda x: x)).estimate) < 1e-13


def test_a_value_that_stands_still_is_not_trusted_while_the_flow_is_large():
    found = mx.grow_truncation(queue(0.97), 0, lambda chain: chain.mean(lambda x: x >= 100))
    assert found.estimate == pytest.approx(0.97**100)


def test_a_finite_rule_is_taken_whole():
    found = mx.grow_truncation(lambda x: {(x + 1) % 40: 1}, 0, lambda chain: chain.mean(lambda x: x))
    assert found.is_whole and found.estimate == Fraction(39, 2) and "nothing was cut off" in repr(found)


def test_a_chain_with_no_stationary_law_does_not_settle():
    with pytest.raises(mx.TooLargeError, match="not settled"):
        mx.grow_truncation(queue(1.0), 0, lambda chain: chain.mean(lambda x: x == 0), max_states=3000)
    with pytest.raises(mx.InvalidChainError, match="one number"):
        mx.grow_truncation(queue(0.5), 0, lambda chain: chain.stationary_distribution())
    with pytest.raises(mx.InvalidChainError, match="tolerance"):
        mx.grow_truncation(queue(0.5), 0, len, tolerance=0)


def ruin(up):
    return lambda x: {0: 1} if x == 0 else {x + 1: up, x - 1: 1 - up}


def chance_of_ruin(chain):
    return chain.hitting_probabilities(0)[1]


def time_to_ruin(chain):
    return chain.hitting_times(0)[1]


@pytest.mark.parametrize("rule", [ruin(Fraction(2, 3)), ruin(2 / 3), queue(2.0)])
def test_a_walk_that_escapes_is_refused_with_both_values(rule):
    with pytest.raises(mx.TooLargeError, match=r"it is 1 if .* come back, and 0\.5 if they never do"):
        mx.grow_truncation(rule, 1, chance_of_ruin, max_states=10_000)


@settings(max_examples=12)
@given(st.integers(1, 19), st.sampled_from([1e-2, 1e-9]))
def test_ruin_is_right_or_refused(twentieths, tolerance):
    up = twentieths / 20
    truths = {chance_of_ruin: min(1, (1 - up) / up), time_to_ruin: 1 / (1 - 2 * up) if up < 0.5 else float("inf")}
    for quantity, truth in truths.items():
        try:
            found = mx.grow_truncation(ruin(up), 1, quantity, tolerance=tolerance, max_states=1024)
        except mx.TooLargeError:
            assert up >= 0.5
        else:
            assert found.estimate == pytest.approx(truth, rel=tolerance)


@pytest.mark.parametrize("half", [0.5, Fraction(1, 2)])
def test_a_fair_walk_is_bracketed_to_a_loose_tolerance(half):
    found = mx.grow_truncation(ruin(half), 1, chance_of_ruin, tolerance=0.001)
    assert found.estimate == 1 and type(found.estimate) is type(half)


def trap_or_queue(x):
    return {"start": {"trap": 0.5, 0: 0.5}, "trap": {"trap": 1.0}}.get(x) or queue(0.5)(x)


def two_queues(x):
    return {1: 0.5, -1: 0.5} if x == 0 else {(y + 1) * x // abs(x): p for y, p in queue(0.5)(abs(x) - 1).items()}


def slow_leak(x):
    return {0: {0: 1.0}, 1: {0: 1 - 1e-13, 2: 1e-13}}.get(x, {x + 1: 1.0})


@pytest.mark.parametrize(
    ("rule", "start", "quantity", "tolerance"),
    [
        (queue(1.0), 0, lambda chain: chain.mean(lambda x: x % 2), 0.01),
        (queue(2.0), 0, lambda chain: chain.mean(lambda x: x > 0), 0.01),
        (trap_or_queue, "start", lambda chain: chain.hitting_probabilities("trap")["start"], 1e-9),
        (two_queues, 0, lambda chain: chain.mean(lambda x: x > 0), 1e-9),
        (slow_leak, 1, time_to_ruin, 1e-9),
    ],
)
def test_values_that_agree_only_because_paths_are_sent_back_are_refused(rule, start, quantity, tolerance):
    with pytest.raises(mx.TooLargeError, match="not settled"):
        mx.grow_truncation(rule, start, quantity, tolerance=tolerance, max_states=1024)


def test_a_chain_that_drifts_away_has_quantities_that_the_boundary_does_not_touch():
    assert mx.grow_truncation(queue(2.0), 0, lambda chain: chain.hitting_times(100)[0]).estimate == pytest.approx(297)

    def still_below_80(chain):
        return sum(p for x, p in chain.distribution(100, start=0).items() if x < 80)

    found = mx.grow_truncation(lambda x: {x: 0.25, x + 1: 0.75}, 0, still_below_80)
    assert found.estimate == pytest.approx(binom.cdf(79, 100, 0.75))


def test_a_start_that_is_left_for_good_is_not_visited_again():
    def rule(x):
        return {0: 1.0} if x == -1 else queue(0.25)(x)

    assert mx.grow_truncation(rule, -1, lambda chain: chain.mean(lambda x: x)).estimate == pytest.approx(1 / 3)
    assert mx.grow_truncation(rule, -1, lambda chain: chain.hitting_probabilities(-1)[0]).estimate == 0


def test_a_chain_that_turns_back_late_is_followed_until_it_does():
    def crowded(x):
        return {0: 1} if x == 0 else {x + 1: 200 / (200 + x), x - 1: x / (200 + x)}

    assert mx.grow_truncation(crowded, 1, chance_of_ruin).estimate == 1


def test_a_rare_event_is_not_taken_for_an_impossible_one():
    found = mx.grow_truncation(queue(0.5), 0, lambda chain: chain.mean(lambda x: x >= 100))
    assert found.estimate == pytest.approx(0.5**100, rel=1e-9, abs=0)


def test_exact_steps_may_be_too_rare_for_floats():
    def rule(x):
        return {x + 1: Fraction(1, 2 ** (x * x + 1)), 0: 1 - Fraction(1, 2 ** (x * x + 1))}

    weights = [2.0 ** -sum(y * y + 1 for y in range(x)) for x in range(8)]
    found = mx.grow_truncation(rule, 0, lambda chain: chain.mean(lambda x: x == 0))
    assert float(found.estimate) == pytest.approx(1 / sum(weights))


@pytest.mark.parametrize("rule", [queue(0.5), lambda x: {1 - x: 1}])
def test_nan_is_no_estimate(rule):
    with pytest.raises(mx.InvalidChainError, match="NaN"):
        mx.grow_truncation(rule, 0, lambda _: float("nan"), max_states=1000)


def test_nan_on_a_small_truncation_is_outgrown():
    def mean_of_the_tail(chain):
        tail = chain.mean(lambda x: x >= 40)
        return chain.mean(lambda x: x * (x >= 40)) / tail if tail else float("nan")

    assert mx.grow_truncation(queue(0.5), 0, mean_of_the_tail).estimate == pytest.approx(41, rel=1e-9)


def test_an_exact_chain_that_fills_its_truncations_is_given_up_early(monkeypatch):
    monkeypatch.setattr("markovexact.build.growth._LEAST_EXACT_REACH", 256)
    with pytest.raises(mx.TooLargeError, match="on 256 states, with"):
        mx.grow_truncation(queue(Fraction(2)), 1, lambda chain: chain.hitting_times(0)[1], max_states=8192)
