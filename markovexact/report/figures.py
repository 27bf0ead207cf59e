"""The figures of the HTML report, as inline SVG with real text, each with a sentence on what it shows."""

import io
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from markovexact import plot
from markovexact.errors import MarkovError
from markovexact.plot.canvas import styled_axes
from markovexact.plot.formulas import valid_interval
from markovexact.report.collect import Report, Unavailable
from markovexact.report.sections import QUANTITIES
from markovexact.typeset.inline import labels

_SIZE = 4.6, 3.5  # inches: a phone shows this at about its natural size
_LARGEST = 15  # inches
_MOST_STARTS = 300
_MOST_STATES_SOLVED = 200_000  # above this, a figure that needs further solves would take longer than the results


class Picture(NamedTuple):
    """With no `svg`, the caption says why. `width` is the natural width, in points."""

    title: str
    caption: str
    svg: str = ""
    width: float = 0


def of_chain(report: Report) -> Iterator[Picture]:
    chain = report.chain
    arrows = "Each arrow is a possible move. Each closed class has its own colour, and transient states are dashed."
    yield _picture("State diagram", arrows, partial(plot.diagram, chain))
    shading = "Shaded moves are possible." if chain.arithmetic == "symbolic" else "Darker is larger, and white is 0."
    rows = f"A row shows where the chain goes from one state. {shading}"
    yield _picture("Matrix", rows, partial(plot.matrix, chain), (6.4, 5.8) if 8 < chain.n_states <= 13 else (4.6, 4.2))
    if chain.arithmetic == "symbolic":
        return
    several = len(chain.structure.closed_classes) > 1
    if several or _has(report.results, "stationary_distribution"):
        shares = QUANTITIES["stationary_distribution"].meaning + " Each closed class sums to 1." * several
        yield _picture("Stationary law", shares, partial(plot.stationary, chain))
    if len(getattr(chain.states, "shape", ())) == 2 and _has(report.results, "stationary_distribution"):
        sites = "Every state with its probability or, if there are many, independent draws from π."
        yield _picture("Configurations", sites, partial(plot.lattice, chain, seed=report.request.seed))
    if _has(report.results, "spectral_gap") and chain.n_states > 1:
        modes = "Each eigenvalue is a pattern that fades. The narrower the shaded gap, the longer the slowest lasts."
        yield _solved(chain, "Spectrum", modes, partial(plot.spectrum, chain))
    if _has(report.results, "stationary_distribution") and chain.n_states > 1:
        start = _start(report)
        origin = "the worst state" if start is None else f"state {labels([start], 40)[0]}"
        far = f"How far the law of the chain still is from π, starting from {origin}, and what theory guarantees."
        yield _solved(chain, "Distance to π", far, partial(plot.distance, chain, start=start))


def _start(report: Report) -> Any:
    """The start that was asked for; else the worst, if all can be tried; else the first state."""
    chain, start = report.chain, report.request.start
    return chain.states[0] if start is None and chain.n_states > _MOST_STARTS else start


def of_observable(report: Report, name: str) -> Iterator[Picture]:
    results, seed = report.observables[name], report.request.seed
    if not _has(results, "asymptotic_variance", "autocorrelation_time"):
        return
    if report.chain.arithmetic == "symbolic":
        yield from _closed_forms(report.chain, results)
        return
    chain, f = report.chain, report.request.functions[name]
    band = "Simulated runs close in on the mean. Late in a run, about 19 in 20 lie in the band that σ² predicts."
    draw = partial(plot.running_averages, chain, f, start=report.request.start, seed=seed)
    yield _solved(chain, "Running averages", band, draw)
    memory = "How much of a value is remembered after a given lag: the truth, and what one simulated path suggests."
    yield _solved(chain, "Autocorrelation", memory, partial(plot.autocorrelation, chain, f, seed=seed))


def _closed_forms(chain: Any, results: Mapping[str, Any]) -> Iterator[Picture]:
    for key, label, title in ("mean", "mean", "Mean"), ("asymptotic_variance", "σ²", "Asymptotic variance"):
        if len(results[key].free_symbols) == 1 and (between := valid_interval(chain)):
            words = "The closed form above, as its parameter varies."
            yield _picture(title, words, partial(plot.closed_form, {label: results[key]}, between))


def _has(results: Mapping[str, Any], *names: str) -> bool:
    return not any(isinstance(results[name], Unavailable) for name in names)


def _solved(chain: Any, title: str, caption: str, draw: Callable[..., Axes]) -> Picture:
    if chain.n_states > _MOST_STATES_SOLVED:
        return Picture(title, f"Left out above {_MOST_STATES_SOLVED:,} states, to save time. mx.plot draws it.")
    return _picture(title, caption, draw)


def _picture(title: str, caption: str, draw: Callable[..., Axes], size: tuple[float, float] = _SIZE) -> Picture:
    figure, svg = Figure(size), io.StringIO()
    settings = {"svg.fonttype": "none", "svg.hashsalt": "markovexact", "font.sans-serif": ["DejaVu Sans", "Verdana"]}
    with style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently")  # the reader's browser has the fonts
        try:
            ax = draw(ax=styled_axes(figure))
        except MarkovError as error:
            return Picture(title, f"Not drawn. {error}")
        if not ax.axison:
            _fit_drawing(figure, ax)
        if figure.get_size_inches().max() > _LARGEST:
            return Picture(title, "Left out, because it is too large to read on a page. mx.plot draws it.")
        unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(svg, format="svg", dpi=200, bbox_inches="tight", pad_inches=0.06, metadata=unsigned)
    return Picture(title, caption, *_inline(svg.getvalue()))


def _fit_drawing(figure: Figure, ax: Axes) -> None:
    """Give a diagram, whose units are points, its natural size, and a lattice its proportions."""
    span = np.abs(ax.viewLim.size)
    figure.set_layout_engine("none")
    figure.set_size_inches(tuple(span * max(1 / 72, min(_SIZE / span).item() * 0.9)))
    ax.set_position((0, 0, 1, 1))


def _inline(document: str) -> tuple[str, float]:
    """The drawing as an element of a page, which needs no prolog or namespaces, and its width."""
    opening = re.search(r'<svg [^>]*viewBox="0 0 ([\d.]+) ([\d.]+)"[^>]*>', document)
    assert opening is not None
    body = re.sub(r'<g id="[^"]*"', "<g", document[opening.end() :])  # every figure would repeat these ids
    return f'<svg viewBox="0 0 {opening[1]} {opening[2]}">{body}', float(opening[1])
