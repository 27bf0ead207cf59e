"""The pictures show the right numbers, and keep Matplotlib's conventions."""

import io
import math
import warnings

import matplotlib
import numpy as np
import pytest
import sympy
from matplotlib import pyplot
from scipy.stats import binom

import markovexact as mx

A, B = 0.2, 0.3  # the second eigenvalue is 1/2, π is (0.6, 0.4), and σ² of [0, 1] is 0.72
TWO = mx.MarkovChain([[1 - A, A], [B, 1 - B]])
p = sympy.Symbol("p")
CALLS = {
    "autocorrelation": (TWO, [0, 1]), "closed_form": (p**2,), "diagram": (TWO,), "distance": (TWO,),
    "drift": (TWO, [1, 2], 0), "lattice": (mx.models.hard_core(2, 2),), "matrix": (TWO,), "mixing": (TWO,),
    "running_averages": (TWO, [0, 1]), "scaled_average": (TWO, [0, 1], 10), "spectrum": (TWO,), "stationary": (TWO,),
}  # fmt: skip


def line(ax, label):
    return next(line for line in ax.lines if line.get_label().startswith(label)).get_xydata().T


@pytest.mark.parametrize("name", mx.plot.__all__)
def test_conventions(name, monkeypatch):
    monkeypatch.setattr(pyplot, "show", pytest.fail)
    figure, (ax, other) = pyplot.subplots(2)
    settings = matplotlib.rcParams.copy()
    assert getattr(mx.plot, name)(*CALLS[name], ax=ax) is ax
    figure.canvas.draw()
    assert ax.has_data() and not other.has_data() and len(pyplot.get_fignums()) == 1
    assert matplotlib.rcParams == settings


@pytest.mark.parametrize("draw", [mx.plot.diagram, mx.plot.matrix, mx.plot.stationary])
def test_labels_appear_as_typed(draw):
    ax = draw(mx.MarkovChain([[0, 1, 0], [0, 0, 1], [1, 0, 0]], ["<b>", "$a_b$", r"$\nonsense{$"]))
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg := io.StringIO(), format="svg")
    assert all(f">{text}</text>" in svg.getvalue() for text in ["&lt;b&gt;", "$a_b$", r"$\nonsense{$"])


@pytest.mark.browser  # it needs the fonts that the browser tests install
@pytest.mark.parametrize("draw", [mx.plot.diagram, mx.plot.matrix, mx.plot.stationary])
def test_a_raster_figure_falls_back_to_an_installed_font(draw):
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        draw(mx.MarkovChain([[0, 1], [1, 0]], ["日本語", "한국어"])).figure.savefig(io.BytesIO())


def test_the_matrix(arithmetic):
    ax = mx.plot.matrix(arithmetic.chain(mx.MarkovChain, [["1/4", "3/4"], [1, 0]]))
    assert ax.collections[0].get_array().filled(0).tolist() == [[0.25, 0.75], [1, 0]]
    written = {tuple(text.get_position()): text.get_text() for text in ax.texts}
    assert len(written) == 3 and written[1, 0] == ("0.75" if arithmetic.name == "float" else "3/4")


def test_a_large_matrix_is_shown_in_blocks():
    chain = mx.MarkovChain(np.random.default_rng(0).random((320, 320)), normalize=True)
    blocks = chain.to_scipy().toarray().reshape(160, 2, 160, 2).sum(axis=3).mean(axis=1)
    assert np.allclose(mx.plot.matrix(chain).collections[0].get_array().filled(0), blocks)


def test_the_stationary_law():
    assert [bar.get_height() for bar in mx.plot.stationary(TWO).patches] == pytest.approx([0.6, 0.4])
    split = mx.MarkovChain([[1, 0, 0, 0], ["1/2", 0, "1/2", 0], [0, 0, 0, 1], [0, 0, 1, 0]])
    assert [text.get_text() for text in mx.plot.stationary(split).texts] == ["1", "0", "1/2", "1/2"]
    lattice = mx.models.hard_core(4, 4, p=0.75)
    heights, ranks, _ = mx.plot.stationary(lattice).patches[0].get_data()
    assert np.allclose(heights, np.sort(lattice.stationary_distribution())[-ranks[:-1].astype(int)], atol=0)


def test_the_spectrum():
    points = mx.plot.spectrum(mx.MarkovChain(np.roll(np.eye(5), 1, axis=1))).collections[0].get_offsets()
    assert np.allclose((points @ [1, 1j]) ** 5, 1) and len(points) == 5
    assert len(mx.plot.spectrum(mx.models.hard_core(4, 4)).collections[0].get_offsets()) == 6


def test_a_lattice_marks_the_occupied_sites():
    sites = mx.plot.lattice(mx.models.hard_core(2, 3), (0, 0, 1, 1, 0, 0)).collections[1]
    assert sites.get_offsets()[sites.get_facecolor()[:, 0] < 1].tolist() == [[2, 0], [0, 1]]


def test_distance_and_mixing():
    ax = mx.plot.distance(TWO, 8, start=1)
    n, truth = line(ax, "true")
    assert np.allclose(truth, 0.6 * 0.5**n) and n.tolist() == list(range(9))
    assert all((line(ax, name)[1] >= truth - 1e-12).all() for name in ("Doeblin", "spectral", "drift"))
    assert len(mx.plot.distance(mx.MarkovChain([[0, 1], [1, 0]])).lines) == 1
    ax = mx.plot.mixing(TWO, 6)
    for name, constant in ("α", 0.24), ("β", 0.48), ("φ", 0.6), ("ρ", 1):
        assert np.allclose(line(ax, name)[1], constant * 0.5 ** np.arange(1, 7))


def test_drift():
    ax = mx.plot.drift(mx.models.reset_walk(0.25, 2), lambda x: 2 ** abs(x), 0)
    assert np.allclose(line(ax, "PV − V")[1], [-2.25, -0.25, 1, -0.25, -2.25])
    assert np.allclose(line(ax, "ceiling")[1], [-0.5, -0.25, 1, -0.25, -0.5])


def test_autocorrelation():
    ax = mx.plot.autocorrelation(TWO, [0, 1], 2, path=[0, 1] * 5)
    assert np.allclose(line(ax, "exact")[1], [1, 0.5, 0.25]) and np.allclose(line(ax, "one path")[1], [1, -0.9, 0.8])
    ax = mx.plot.autocorrelation(mx.ContinuousChain([[0, A], [B, 0]]), [0, 1], seed=1)
    lag, exact = line(ax, "exact")
    assert np.allclose(exact, np.exp(-lag / 2)) and np.abs(line(ax, "one path")[1] - exact).max() < 0.1


@pytest.mark.parametrize(("chain", "limit"), [(TWO, 0.72), (mx.ContinuousChain([[0, A], [B, 0]]), 0.96)])
def test_the_band_holds_its_share_of_the_runs(chain, limit):
    ax = mx.plot.running_averages(chain, [0, 1], n=400, runs=200, seed=1, confidence=0.8)
    corners = ax.collections[0].get_paths()[0].vertices
    reach = 1.2815515655 * math.sqrt(limit / 400)
    assert corners[corners[:, 0] == 400, 1].max() == pytest.approx(0.4 + reach)
    assert 0.7 < np.mean([abs(run.get_ydata()[-1] - 0.4) < reach for run in ax.lines[:200]]) < 0.9


def test_the_scaled_average_of_independent_draws_is_binomial():
    ax = mx.plot.scaled_average(mx.MarkovChain([[0.5, 0.5], [0.5, 0.5]]), [0, 1], 16)
    density, edges, _ = ax.patches[0].get_data()
    heads = np.round((edges[1:] + edges[:-1]) / 2 * 4 + 8)
    assert np.allclose(density * np.diff(edges), binom.pmf(heads, 16, 0.5))
    x, normal = line(ax, "normal")
    assert np.allclose(normal, np.exp(-2 * x * x) / math.sqrt(math.pi / 2))


def test_a_closed_form_is_evaluated_without_cancellation():
    x, y = mx.plot.closed_form(sympy.expand((1 - p) ** 100) / (p + 1)).lines[0].get_xydata().T
    assert np.allclose(y, (1 - x) ** 100 / (x + 1), rtol=1e-10, atol=0)
    ax = mx.plot.closed_form({"_root $1$": sympy.sqrt(p), "pole": 1 / (7 * p - 1)}, (-1, 1))
    assert [text.get_text() for text in ax.get_legend().texts] == ["_root $1$", "pole"]
    assert np.isnan(ax.lines[0].get_ydata()[0]) and np.isnan(ax.lines[1].get_ydata()).sum() == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mx.plot.matrix([[1]]), "not a chain"),
        (lambda: mx.plot.matrix(TWO, ax="left"), "Axes"),
        (lambda: mx.plot.lattice(TWO), "not a configuration"),
        (lambda: mx.plot.closed_form("p**2"), "SymPy expression"),
        (lambda: mx.plot.closed_form(p * sympy.Symbol("q")), "one symbol"),
        (lambda: mx.plot.closed_form(p, (1, 0)), "between"),
        (lambda: mx.plot.spectrum(mx.models.reset_walk(p, 1)), "subs"),
        (lambda: mx.plot.autocorrelation(TWO, [1, 1]), "constant"),
        (lambda: mx.plot.autocorrelation(TWO, [0, 1], 5, path=[0, 1]), "too short"),
        (lambda: mx.plot.running_averages(TWO, [0, 1], confidence=95), "confidence"),
    ],
)
def test_bad_input_is_named_and_leaves_no_figure(call, message):
    with pytest.raises(mx.MarkovError, match=message):
        call()
    assert not pyplot.get_fignums()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *(("closed_form", {"between": ends}) for ends in ([[1, 2], [3]], "01", (0, None), (-1e308, 1e308), (1, 0))),
        ("lattice", {"shape": np.ones((3, 3))}), ("lattice", {"shape": range(10**30)}),
        ("lattice", {"states": np.array(1)}), ("lattice", {"states": range(10**30)}),
        ("running_averages", {"runs": 10**18}), ("running_averages", {"confidence": 1}),
    ],
)  # fmt: skip
def test_bad_options_are_refused(name, options):
    with pytest.raises(mx.MarkovError):
        getattr(mx.plot, name)(*CALLS[name], **options)
