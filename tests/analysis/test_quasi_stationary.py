"""The quasi-stationary law, against closed forms and high-precision eigenvectors."""

import mpmath
import numpy as np
import pytest

import markovexact as mx


def killed_walk(n, up):
    rows = {x: {x + 1 if x < n else 0: up} for x in range(1, n + 1)}
    for x in rows:
        rows[x][x - 1] = rows[x].get(x - 1, 0) + 1 - up
    return mx.MarkovChain({0: {0: 1.0}} | rows)


@pytest.mark.parametrize(("n", "up"), [(2, 0.5), (60, 0.5), (150, 0.1)])
def test_periodic_walk_between_two_traps(n, up):
    found, x = killed_walk(n, up).quasi_stationary(), np.arange(1, n + 1)
    shape = (up / (1 - up)) ** (x / 2) * np.sin(np.pi * x / (n + 1))
    np.testing.assert_allclose(np.asarray(found.distribution)[1:], shape / shape.sum(), rtol=1e-9)
    assert found.exit_rate == pytest.approx(1 - 2 * np.sqrt(up * (1 - up)) * np.cos(np.pi / (n + 1)), rel=1e-9)


def test_stiff_rates_without_detailed_balance():
    rates = np.array([[0, 1, 1e-9, 0, 0], [2, 0, 0, 1e-14, 0], [0, 1e-7, 0, 3, 0], [1e-3, 0, 1e-6, 0, 1e-8], [0] * 5])
    with mpmath.workdps(80):
        A = -mpmath.matrix(rates[:4, :4].tolist())
        for i in range(4):
            A[i, i] = mpmath.fsum(rates[i].tolist())
        row = mpmath.ones(1, 4) * (A**-1) ** 64
        law = [float(x / sum(row)) for x in row]
    found = mx.ContinuousChain(rates).quasi_stationary()
    np.testing.assert_allclose(found.distribution, [*law, 0], rtol=1e-10)
    assert found.exit_rate == pytest.approx(law[3] * 1e-8, rel=1e-10, abs=0)


def test_lifetime_from_the_law_is_geometric(arithmetic):
    chain = arithmetic.chain(mx.MarkovChain, [["1/2", "1/4", "1/4"], ["1/8", "1/4", "5/8"], ["1/2", 0, "1/2"]])
    found = chain.quasi_stationary(within=[0, 1])
    law = chain.as_float().hitting_time_distribution(2, 4, found.distribution)
    np.testing.assert_allclose(law[1:], found.exit_rate * (1 - found.exit_rate) ** np.arange(4), rtol=1e-12)
    assert "Exit rate" in repr(found)


def test_twin_wells_that_floats_cannot_weigh_are_refused():
    with pytest.raises(mx.AccuracyError, match="barely communicate"):
        mx.ContinuousChain([[0, 1e-22, 1.0], [4e-22, 0, 1.0], [0, 0, 0]]).quasi_stationary()


def test_sets_without_one_such_law():
    with pytest.raises(mx.ReducibleChainError, match="within"):
        mx.MarkovChain([[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]]).quasi_stationary()
    with pytest.raises(mx.UndefinedError, match="no transient"):
        mx.models.hard_core(2, 2).quasi_stationary()
    with pytest.raises(mx.UndefinedError, match="never leaves"):
        mx.models.hard_core(2, 2).quasi_stationary(lambda x: True)


@pytest.mark.parametrize(("coupling", "method"), [(0.3, "power iteration"), (1e-4, "Noda")])
def test_plain_steps_answer_only_where_they_settle(coupling, method):
    inner = np.array([[0.5, coupling], [coupling, 0.5 - 3 * coupling / 2]])
    chain = mx.MarkovChain(np.block([[inner, 1 - inner.sum(axis=1, keepdims=True)], [np.array([0, 0, 1])]]))
    assert np.asarray(chain.quasi_stationary().distribution) == pytest.approx([2 / 3, 1 / 3, 0], rel=1e-10)
    assert chain.explain()["quasi_stationary"].method.startswith(method)
