"""What is shown never reads as another answer: formulas keep their middles, and numbers stand in order."""

import re
from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import markovexact as mx
from markovexact.text import in_brief, quote
from markovexact.typeset import html, inline

p = sympy.Symbol("p")


def axes():
    return Figure().add_subplot()


def urn(balls):
    """Its states are found from the middle outwards."""
    return mx.from_rule(lambda x: {x - 1: Fraction(x, balls), x + 1: Fraction(balls - x, balls)}, balls // 2)


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def test_a_formula_is_printed_whole():
    law = mx.models.gamblers_ruin(4, "1/2").distribution(sympy.Symbol("n"), start=2)
    for shown in repr(law), str(law.table()):
        assert all(str(value) in shown for value in law)
    assert "…" not in law._repr_html_() + law.to_latex()


def test_a_formula_that_cannot_fit_is_only_named():
    long = sympy.Add(*(k * p**k for k in range(1, 400)))
    assert in_brief(long) == quote(long) == html.number(long) == f"(a formula of {len(str(long)):,} characters)"
    assert inline.number(long) == inline.labels([long], 20)[0] == "(long formula)"


@given(st.integers(-(10**90), 10**90), st.integers(1, 10**90), st.booleans())
def test_a_fraction_is_whole_or_rounded(above, below, in_sympy):
    value = Fraction(above, below)
    shown = in_brief(sympy.Rational(value) if in_sympy else value)
    assert shown == str(value) or float(shown.split()[1]) == pytest.approx(float(value), rel=1e-9, abs=0)
    assert "…" not in quote(value) + html.number(value) + inline.labels([value], 24)[0]


def test_figures_cut_no_formula():
    entry = sympy.Add(*(p**k / (k + 7) for k in range(1, 12)))
    chain = mx.MarkovChain([[1 - entry, entry], [1, 0]])
    for draw in mx.plot.diagram, mx.plot.matrix:
        shown = [text.get_text() for text in draw(chain, ax=axes()).texts]
        assert "(long formula)" in shown and "…" not in "".join(shown)


def test_bars_and_curves_stand_in_numeric_order():
    ax = mx.plot.stationary(urn(4), ax=axes())
    assert ticks(ax.xaxis) == list("01234")
    assert [16 * bar.get_height() for bar in ax.patches] == pytest.approx([1, 4, 6, 4, 1])
    assert [text.get_text() for text in ax.texts] == ["1/16", "1/4", "3/8", "1/4", "1/16"]
    ax = mx.plot.stationary(urn(200).as_float(), ax=axes())
    assert ticks(ax.xaxis) == ["0", "50", "100", "150", "200"] and ax.patches[0].get_data().values.argmax() == 100


@pytest.mark.parametrize(
    "labels", [range(9), range(0, 400, 2), [Fraction(k, 3) for k in range(9)], np.arange(9) / 4 - 1]
)
def test_a_shuffled_chain_is_drawn_as_the_ordered_one(labels):
    labels, rng = list(labels), np.random.default_rng(0)
    P = rng.dirichlet(np.ones(len(labels)), len(labels))
    order = rng.permutation(len(labels))
    chains = mx.MarkovChain(P, labels), mx.MarkovChain(P[np.ix_(order, order)], [labels[k] for k in order])
    first, second = (mx.plot.matrix(chain, ax=axes()) for chain in chains)
    assert np.allclose(first.collections[0].get_array(), second.collections[0].get_array())
    assert {(t.get_position(), t.get_text()) for t in first.texts} == {
        (t.get_position(), t.get_text()) for t in second.texts
    }
    first, second = (mx.plot.drift(chain, lambda x: 2 + x, labels[0], ax=axes()) for chain in chains)
    assert np.allclose(first.lines[1].get_ydata(), second.lines[1].get_ydata())
    assert ticks(first.xaxis) == ticks(second.xaxis)


def test_a_diagram_reads_from_left_to_right():
    nodes = mx.plot.diagram(urn(4), ax=axes()).texts[:5]
    assert [node.get_text() for node in sorted(nodes, key=lambda node: node.get_position()[0])] == list("01234")


@pytest.mark.parametrize(("balls", "first"), [(4, 0), (21, 5)])
def test_a_report_lists_numbers_in_order(cli, tmp_path, balls, first):
    mx.write(urn(balls), tmp_path / "urn.json")
    out = cli("analyze", tmp_path / "urn.json", "--no-check")[1]
    listed = re.findall(r"^  (\d+) ", out.partition("By state")[2].partition("\n\n")[0], re.MULTILINE)
    assert list(map(int, listed)) == list(range(first, balls - first + 1))


def test_a_derivation_lists_numbers_in_order():
    assert "π(0) = 1/4\n    π(1) = 1/2\n    π(2) = 1/4" in repr(urn(2).derivation(lambda x: x))
