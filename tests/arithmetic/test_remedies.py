"""Each refusal of a row's sum advises what leads to the right chain, and `normalize` hides no fault."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import sparse

import markovexact as mx

P = np.array([[0.9, 0.1], [0.6, 0.4]])


def refusal(call, *arguments, **options):
    with pytest.raises(mx.InvalidChainError) as caught:
        call(*arguments, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    "rows", [P * 0.999, P * 100, [[72, 8], [30, 20]], np.array([[72, 8], [30, 20]]) / 130, P * 2.5]
)
def test_normalize_is_advised_where_it_gives_the_chain(rows):
    assert "normalize=True" in refusal(mx.MarkovChain, rows)
    assert mx.MarkovChain(rows, normalize=True).as_float().to_scipy().toarray() == pytest.approx(P)


@pytest.mark.parametrize(
    "rows", [[[0.9, 0.01], [0.6, 0.4]], [[0.85, 0.1], [0.5, 0.3]], [[0.9, 1.0], [0.6, 0.4]], [[87.2, 6.5], [4.1, 85.3]]]
)
def test_lost_or_mistyped_entries_are_not_to_be_rescaled(rows):
    message = refusal(mx.MarkovChain, rows)
    assert "mistyped" in message
    assert "normalize" not in message


@pytest.mark.parametrize("last", [[0, 0, 0], [0.1, 0.1, 0.9]])
def test_one_faulty_column_does_not_hide_a_transposed_matrix(last):
    rows = np.array([[0.5, 0.3, 0.2], [0.2, 0.7, 0.1], last])
    assert "Transpose it" in refusal(mx.MarkovChain, rows.T, normalize=True)


def test_a_star_is_not_taken_for_a_transposed_matrix():
    star = np.zeros((5, 5))
    star[0, 1:], star[1:, 0] = 1, 2
    assert mx.MarkovChain(star, normalize=True).probability(0, 1) == 0.25


def test_rates_are_sent_to_continuous_time():
    rates = [[0, 0.2], [0.3, 0]]
    message = refusal(mx.MarkovChain, rates)
    assert "ContinuousChain" in message
    assert "normalize" not in message
    assert mx.ContinuousChain(rates).stationary_distribution()[0] == pytest.approx(0.6)
    listed = pd.DataFrame({"from": [0, 1], "to": [1, 0], "rate": [2, 3]})
    assert "ContinuousChain" in refusal(mx.MarkovChain, listed, normalize=True)
    assert mx.ContinuousChain(listed).stationary_distribution()[0] == pytest.approx(0.6)


@pytest.mark.parametrize("form", [list, np.array, pd.Series])
def test_observations_are_sent_to_fit(form):
    path = form([1, 1, 2, 1, 2])
    assert "mx.fit" in refusal(mx.MarkovChain, path)
    assert mx.fit(path).probability(1, 2) == 2 / 3


@pytest.mark.parametrize("build", [mx.from_rule, lambda rule, start: mx.truncate(rule, start, lambda x: x < 9)])
def test_a_rule_that_lost_probability_is_told_to_add_its_moves_up(build):
    def moves(x):
        return [(max(x - 1, 0), 0.5), (x, 0.25), (min(x + 1, 1), 0.25)]

    def added(x):
        return {y: sum(p for z, p in moves(x) if z == y) for y, _ in moves(x)}

    message = refusal(build, lambda x: dict(moves(x)), 0)
    assert "add those up" in message
    assert "normalize" not in message
    assert build(added, 0).stationary_distribution()[0] == pytest.approx(2 / 3)


def as_mapping(matrix):
    return {i: dict(enumerate(row)) for i, row in enumerate(matrix.tolist())}


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, pd.DataFrame, as_mapping, lambda m: (100 * m).tolist()])
@pytest.mark.parametrize("matrix", [P, np.array([[0.99, 0.01], [0.02, 0.98]]), np.array([[0.666, 0.333], [0.1, 0.9]])])
def test_normalize_does_not_hide_a_transposed_matrix(form, matrix):
    assert "transpose" in refusal(mx.MarkovChain, form(matrix.T), normalize=True)
    assert mx.MarkovChain(form(matrix), normalize=True).probability(1, 0) == pytest.approx(matrix[1, 0])


@settings(max_examples=50, derandomize=True, deadline=None)
@given(
    st.integers(2, 4).flatmap(
        lambda n: st.lists(st.lists(st.integers(0, 9), min_size=n, max_size=n), min_size=n, max_size=n)
    )
)
def test_a_transposed_matrix_is_refused_unless_it_is_a_chain_too(counts):
    assume(all(map(sum, counts)))
    columns = list(zip(*([Fraction(x, sum(row)) for x in row] for row in counts), strict=True))
    assume(any(sum(column) != 1 for column in columns))
    assert "transpose" in refusal(mx.MarkovChain, columns, normalize=True)


def test_transposed_formulas_and_generators():
    p = sympy.Symbol("p")
    assert "transpose" in refusal(mx.MarkovChain, [[1 - p, 1], [p, 0]], normalize=True)
    assert "transpose" in refusal(mx.ContinuousChain, [[-0.333, 2], [0.334, -2]], normalize=True)
    rounded = [[-0.333, 0.334], [2, -2]]
    assert "normalize=True" in refusal(mx.ContinuousChain, rounded)
    assert mx.ContinuousChain(rounded, normalize=True).rate(0, 1) == 0.334
    assert "normalize" not in refusal(mx.ContinuousChain, [[-3, 1], [2, -2]])


def test_a_crosstab_divided_by_the_wrong_totals_is_not_to_be_transposed():
    now, then = pd.Series([0, 0, 0, 1], name="from"), pd.Series([0, 1, 1, 0], name="to")
    message = refusal(mx.MarkovChain, pd.crosstab(now, then, normalize="columns"), normalize=True)
    assert "give the counts" in message
    assert "transpose" not in message
    assert mx.MarkovChain(pd.crosstab(now, then), normalize=True).probability(0, 1) == pytest.approx(2 / 3)
