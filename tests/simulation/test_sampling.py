import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import markovexact as mx
from markovexact import compiled
from markovexact.simulation import walk


@given(st.integers(1, 12), st.integers(0, 2**32), st.sampled_from([0, 1, 20]))
def test_an_alias_table_holds_exactly_the_rows(n, seed, orders):
    rng = np.random.default_rng(seed)
    weights = 10.0 ** (-orders * rng.random((n, n))) * (rng.random((n, n)) < 0.7) + np.eye(n)[rng.permutation(n)]
    chain = mx.MarkovChain(weights / weights.sum(axis=1, keepdims=True))
    starts, cuts, targets = walk.alias_table(chain.kernel)
    rebuilt = np.zeros((n, n))
    for state in range(n):
        for cell in range(starts[state], starts[state + 1]):
            share = np.clip(cuts[cell, 0], 0, 1)
            np.add.at(
                rebuilt[state], targets[cell, 2:], np.array([share, 1 - share]) / (starts[state + 1] - starts[state])
            )
    assert rebuilt == pytest.approx(chain.to_scipy().toarray(), abs=1e-14)
    assert not rebuilt[weights == 0].any()


@pytest.mark.parametrize("first_row", [[0.1, 0.6, 0.3], [0.95, 0.03, 0.02]])
def test_a_path_has_the_chains_transitions(first_row):
    matrix = np.array([first_row, [0.5, 0, 0.5], [0.02, 0.08, 0.9]])
    path = mx.MarkovChain(matrix, "abc").simulate(200_000, start="b", seed=1)
    counts = np.zeros((3, 3))
    np.add.at(counts, (path.indices[:-1], path.indices[1:]), 1)
    assert (len(path), path[0], counts[1, 1]) == (200_000, "b", 0)
    assert list(path[:50]) == ["abc"[k] for k in path.indices[:50]] == np.asarray(path)[:50].tolist()
    assert (
        stats.chisquare(counts[matrix > 0], (matrix * counts.sum(axis=1)[:, None])[matrix > 0], ddof=2).pvalue > 0.001
    )


@pytest.mark.parametrize("kind", [mx.MarkovChain, mx.ContinuousChain])
def test_one_seed_gives_one_result_compiled_or_not_on_any_threads(monkeypatch, kind):
    chain, results = kind([[0, 0.5, 0.5], [0.9, 0, 0.1], [0.3, 0.7, 0]]), []
    for threads, threshold in (1, np.inf), (1, 0), (3, 0):
        monkeypatch.setenv("NUMBA_NUM_THREADS", str(threads))
        monkeypatch.setattr(compiled, "_WORTH_LOADING", threshold)
        monkeypatch.setattr(compiled, "_WORTH_COMPILING", threshold)
        results.append(
            (chain.simulate_averages([0, 1, 5], 300, 700, seed=4).tolist(), list(chain.simulate(99, seed=4)))
        )
    assert results[0] == results[1] == results[2]
    assert list(chain.simulate(99, seed=np.random.default_rng(4))) == results[0][1] != list(chain.simulate(99, seed=5))


@pytest.mark.parametrize("start", [None, 3, {0: 0.5, -2: 0.5}])
def test_run_averages_have_the_exact_moments(start):
    chain = mx.models.reset_walk(0.6, 4)
    averages = chain.simulate_averages("position", 7, 40_000, start, seed=2)
    mean, variance = chain.average_moments("position", 7, start)
    assert abs(averages.mean() - mean) < 3.5 * (variance / 40_000) ** 0.5
    assert averages.var() == pytest.approx(variance, rel=0.04)


def test_a_long_path_ends_in_its_absorbing_state():
    path = mx.MarkovChain([[0.9, 0.1], [0, 1.0]]).simulate(5000, start=0, seed=1)
    assert (path[0], path[-1], np.count_nonzero(np.diff(path.indices))) == (0, 1, 1)


def test_an_exact_chain_simulates_like_its_floats():
    exact = mx.models.hard_core(2, 2, p="1/2")
    assert exact.simulate(50, seed=1) == exact.as_float().simulate(50, seed=1)


def test_bad_requests_are_named():
    chain = mx.MarkovChain([[1.0, 0], [0, 1.0]])
    with pytest.raises(mx.ReducibleChainError, match="Give a start"):
        chain.simulate(5)
    with pytest.raises(mx.InvalidChainError, match="seed is -1"):
        chain.simulate(5, 0, seed=-1)
    with pytest.raises(mx.TooLargeError, match="simulate_averages"):
        chain.simulate(10**14, 0)
