"""Derivatives, against SymPy's derivative of the closed form."""

from fractions import Fraction

import numpy as np
import pytest
import sympy

import markovexact as mx
from tests.chains import independent, ring

RATES = [[0, 2, 1, 0], [0, 0, 3, 1], [1, 0, 0, 4], [5, 1, 0, 0]]
T = sympy.Symbol("t")


def slopes(rows, direction):
    moved = [
        [sympy.Rational(x) + T * direction.get((i, j), 0) for j, x in enumerate(row)] for i, row in enumerate(rows)
    ]
    moves = sympy.Matrix(moved)
    generator = moves - sympy.diag(*(sum(moves.row(i)) for i in range(len(rows))))
    weights = [generator.minor_submatrix(i, i).det(method="berkowitz") for i in range(len(rows))]
    return [Fraction(str((weight / sum(weights)).diff(T).subs(T, 0))) for weight in weights]


@pytest.mark.parametrize("direction", [{(0, 1): 1}, {(1, 0): 1}, {(2, 3): 2, (2, 0): -1, (3, 1): 3}])
def test_transitions(arithmetic, direction):
    chain, expected = arithmetic.chain(mx.ContinuousChain, RATES), slopes(RATES, direction)
    wrt = direction if len(direction) > 1 else next(iter(direction))
    assert arithmetic.all_equal(chain.stationary_derivative(wrt), expected)
    assert arithmetic.equal(chain.mean_derivative([3, 1, 4, 1], wrt), np.dot(expected, [3, 1, 4, 1]))


def test_a_step_grows_at_the_expense_of_staying(arithmetic):
    chain = arithmetic.chain(mx.MarkovChain, [["9/10", "1/10"], ["1/2", "1/2"]], ["dry", "wet"])
    assert arithmetic.equal(chain.stationary_derivative(("dry", "wet"))["wet"], Fraction(25, 18))


@pytest.mark.parametrize("pair", [(0, 1), (1, 2), (3, 4), (4, 3), (2, 3), (4, 2)])
def test_two_deep_wells(pair):
    e = Fraction(1, 10**15)
    rows = [[0, 1, 0, 0, 0], [2, 0, e * e, 0, 0], [0, 3 * e, 0, 1, 0], [0, 0, e, 0, e], [0, 0, 0, 1, 0]]
    expected = np.array(slopes(rows, {pair: 1}), float)
    found = mx.ContinuousChain(rows, arithmetic="float").stationary_derivative(pair)
    np.testing.assert_allclose(found, expected, rtol=1e-8, atol=0)


def test_a_parameter():
    p = sympy.Symbol("p", positive=True)
    chain = mx.models.hard_core(1, 1, p=p)
    assert chain.mean_derivative("occupied", "p") == 1
    assert chain.stationary_derivative(p).values() == [-1, 1]


@pytest.mark.parametrize(("wrt", "message"), [("p", "not a symbol"), ((0, 0), "Staying"), ((0, 1, 2), "not a trans")])
def test_bad_directions(wrt, message):
    with pytest.raises(mx.InvalidChainError, match=message):
        mx.ContinuousChain(RATES).stationary_derivative(wrt)


def test_a_derivative_in_many_moves_of_a_large_chain():
    """Beside a wide chain, a switch that turns on at the rate a and off at b is on for a share a / (a + b)."""
    moves = independent([[0, 0.01], [0.03, 0]], *[ring(3, 0.1)] * 7)
    half = moves.shape[0] // 2
    wrt = {(x, x + half): 1 for x in range(half)}
    assert mx.ContinuousChain(moves).mean_derivative(np.arange(2 * half) >= half, wrt) == pytest.approx(
        0.03 / 0.04**2, rel=1e-9
    )


def test_a_derivative_at_a_state_whose_probability_underflows():
    rates = [[0, 1e-200, 0, 1e-100], [1, 0, 1e-200, 0], [1, 0, 0, 0], [1e-200, 0, 0, 0]]
    slope = mx.ContinuousChain(rates).stationary_derivative({(2, 3): 1e250})[0]
    exact = mx.ContinuousChain(rates).as_rational().stationary_derivative({(2, 3): 10**250})[0]
    assert slope == pytest.approx(float(exact), rel=1e-9, abs=0) and slope < 0
