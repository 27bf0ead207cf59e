"""Every line of a derivation is a true equation."""

import math
from fractions import Fraction

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import markovexact as mx
from markovexact.typeset.equations import Name


def meanings(matrix, f, continuous):
    """The value of each name, from SymPy's own linear algebra."""
    n, f = matrix.rows, sympy.Matrix(f)
    A, ones = -matrix if continuous else sympy.eye(n) - matrix, sympy.ones(n, 1)
    (law,) = A.T.nullspace(simplify=True)
    law = law / sum(law)
    centred = f - ones * law.dot(f)
    solution = (A + ones * law.T).solve(centred)
    pinned = solution - ones * solution[next(k for k in range(n) if law[k] != 0)]
    green, plain = (law.dot(centred.multiply_elementwise(g)) for g in (solution, centred))
    vectors = {"π": law, "f̄": centred, "h": pinned, "ĥ": solution}
    numbers = {"π(f)": law.dot(f), "π(h)": law.dot(pinned), "π(f̄ĥ)": green, "π(f̄²)": plain}
    numbers["σ²"] = 2 * green - (0 if continuous else plain)
    at_states = {Name(name, str(k)): vector[k] for name, vector in vectors.items() for k in range(n)}
    return at_states | {Name(name): value for name, value in numbers.items()}


def assert_true(chain, f):
    entry = chain.rate if isinstance(chain, mx.ContinuousChain) else chain.probability
    known = meanings(sympy.Matrix(chain.n_states, chain.n_states, entry), f, isinstance(chain, mx.ContinuousChain))
    steps = chain.derivation(f).steps
    assert len(steps) == 8
    for equation in (equation for step in steps for equation in step.equations):
        first, *rest = (
            sum(c * math.prod(known.get(x, x) for x in factors) for c, factors in side) for side in equation
        )
        assert rest and all(sympy.cancel(first - other) == 0 for other in rest), equation


@given(st.lists(st.integers(0, 3), min_size=9, max_size=9), st.lists(st.integers(-3, 3), min_size=3, max_size=3))
def test_on_random_chains(weights, f):
    rows = [[weights[3 * i + j] + (j == 2) for j in range(3)] for i in range(3)]
    assert_true(mx.MarkovChain([[sympy.Rational(w, sum(row)) for w in row] for row in rows]), f)
    assert_true(mx.ContinuousChain([[w * (i != j) for j, w in enumerate(row)] for i, row in enumerate(rows)]), f)


def test_on_a_symbolic_chain():
    a, b = sympy.symbols("a b")
    assert_true(mx.MarkovChain([[1 - a, a], [b, 1 - b]]), [0, 1])


def test_the_three_forms_end_in_the_known_variance():
    working = mx.models.hard_core(2, 2, p=Fraction(1, 2)).derivation("occupied")
    assert str(working).endswith("= 692/343") and "ĥ((0, 0, 0, 0)) = −144/49" in str(working)
    assert r"\frac{692}{343}" in working.to_latex() and "692/343" in working._repr_html_()


def test_labels_stay_text():
    working = mx.MarkovChain([[0, 1], [1, 0]], ["<b>", "$a_b"]).derivation()
    assert "π(<b>) = π($a_b)" in str(working) and "<b>" not in working._repr_html_()
    assert r"\text{\$a\_b}" in working.to_latex() and len(working.steps) == 3


def test_refusals():
    with pytest.raises(mx.TooLargeError, match="63 states"):
        mx.models.hard_core(3, 3).derivation()
    with pytest.raises(mx.ReducibleChainError):
        mx.MarkovChain([[1, 0], [0, 1]]).derivation()
