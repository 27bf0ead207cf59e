"""Estimates from observed paths."""

import math
import pickle
from collections import Counter
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import markovexact as mx


@pytest.mark.parametrize(
    "paths",
    [
        [[2, 2, 5, 2], [5, 5, 2]],
        [np.array([2, 2, 5, 2]), [], pd.Series([5, 5, 2], index=[7, 8, 9])],
        [2, 2, 5, 2, None, 5, 5, 2],
        np.array([2, 2, 5, 2, np.nan, 5, 5, 2]),
        pd.DataFrame([[2, 2, 5, 2], [5, 5, 2, None]]),
        pd.Series([2, 2, 5, 2, 5, 5, 2]).groupby(list("aaaabbb")).apply(list),
    ],
)
def test_no_step_is_counted_between_paths(paths):
    chain = mx.fit(paths, arithmetic="rational")
    assert [(type(x), x) for x in chain.states] == [(int, 2), (int, 5)]
    assert np.asarray(chain.counts).tolist() == [[1, 1], [2, 1]]
    assert chain.probability(5, 2) == Fraction(2, 3)
    assert chain.standard_errors[5, 2] == pytest.approx(math.sqrt(2 / 27))


def test_errors_and_intervals_match_the_spread_of_estimates():
    truth = mx.MarkovChain([[0.8, 0.2], [0.4, 0.6]], [(0, "a"), (1, "b")])
    fits = [mx.fit(truth.simulate(600, seed=seed), truth.states) for seed in range(200)]
    pair = tuple(truth.states)
    spread = np.std([fit.probability(*pair) for fit in fits])
    assert np.mean([fit.standard_errors[pair] for fit in fits]) == pytest.approx(spread, rel=0.15)
    covered = [lower[pair] <= 0.2 <= upper[pair] for lower, upper in (fit.intervals(0.8) for fit in fits)]
    assert 0.7 < np.mean(covered) < 0.9


def test_states_that_were_never_left():
    path = list("aabaacd")
    with pytest.raises(mx.InvalidChainError, match=r"'d'.*never left"):
        mx.fit(path)
    absorbed = mx.fit(path, never_left="absorb")
    assert (absorbed.absorbing_states, absorbed.standard_errors["d", "d"]) == (["d"], math.inf)
    assert [end["d", "a"] for end in absorbed.intervals()] == [0, 1]
    dropped = mx.fit(path, never_left="drop")
    assert (dropped.states, dropped.probability("a", "b")) == (["a", "b"], 1 / 3)
    assert "'c', 'd'" in dropped.notes[1]
    smoothed = mx.fit(path, pseudocount="1/2", arithmetic="rational")
    assert (smoothed.probability("d", "a"), smoothed.probability("a", "a")) == (Fraction(1, 4), Fraction(5, 12))
    assert "Never left" in mx.fit("aabbb").notes[1]


def test_a_fitted_chain_is_a_chain():
    chain = mx.fit("aababbba")
    assert pickle.loads(pickle.dumps(chain)).counts["b", "b"] == 2
    assert type(chain.lazy()) is type(chain.with_observables(f=[0, 1])) is mx.MarkovChain


@pytest.mark.parametrize(
    ("paths", "options", "message"),
    [
        ([], {}, "No step"),
        ([["a"], ["b"]], {}, "No step"),
        (3, {}, "not a path"),
        ([[[0], [1]]], {}, "hashable"),
        ("abab", {"states": "a"}, "'b' is not a state"),
        ("abab", {"states": "abc"}, "'c'"),
        ("abab", {"pseudocount": -1}, "pseudocount"),
        ("abab", {"pseudocount": 1e308}, "pseudocount"),
        ("abc", {"never_left": "drop"}, "absorb"),
    ],
)
def test_bad_input(paths, options, message):
    with pytest.raises(mx.InvalidChainError, match=message):
        mx.fit(paths, **options)


@pytest.mark.parametrize("labels", [[0, 3, 4, 9], [-2, 0, 1, 5], range(0, 600, 3), [5, 10**12]])
def test_an_array_of_integers_is_counted_as_its_pairs_are(labels):
    path = np.random.default_rng(0).choice(labels, 2000)
    chain, pairs = mx.fit(path, never_left="absorb"), Counter(pairwise(path.tolist()))
    assert chain.states == sorted(set(path.tolist()))
    assert np.asarray(chain.counts).tolist() == [[pairs[x, y] for y in chain.states] for x in chain.states]
