"""The matrix, the stationary law and the spectrum."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm, Normalize
from matplotlib.patches import Circle
from matplotlib.ticker import NullFormatter

from markovexact.arrays import Floats, Indices
from markovexact.compiled import stretches
from markovexact.display.order import are_numbers, shown_order
from markovexact.errors import ParameterError
from markovexact.limits import refusing
from markovexact.plot import canvas
from markovexact.plot.canvas import BLUE, FAINT, GREY, INK, ORANGE
from markovexact.plot.lettering import ScaledText, extent
from markovexact.typeset import inline

_SHADES = LinearSegmentedColormap.from_list("markovexact", ["#dceaf7", "#6fa8d6", BLUE, "#0b2f57"])
_MOST_ANNOTATED = 13
_MOST_PIXELS = 160
_MOST_BARS = 101
_MOST_POINTS = 2000
_WHOLE_SPECTRUM = 500
_LEADING = 6
_WIDE_RANGE = 300  # values that span more than this factor are drawn on a logarithmic scale


@refusing
def matrix(chain: Any, *, ax: Axes | None = None) -> Axes:
    """P, or the rates of Q, as a shaded grid with the entries written in where they fit. Zeros are white.

    Above 160 states, a cell shows the mean probability or rate of a move from one block of states into another.

    >>> mx.plot.matrix(mx.models.hard_core(2, 2)).get_ylabel()
    'from state'
    """
    canvas.require_chain(chain)
    ax, n = canvas.axes(ax, (6.6, 6) if 8 < chain.n_states <= _MOST_ANNOTATED else (5, 4.5)), chain.n_states
    order = shown_order(chain.states)
    places = np.argsort(order)
    try:
        shades, name = _block_means(chain, places), canvas.entry_name(chain)
    except ParameterError:  # symbols have no size, so only the pattern is shaded
        shades, name = _block_means(chain, places, pattern=True), ""
    present = shades[shades > 0] if shades.any() else np.ones(1)
    wide = present.max() > _WIDE_RANGE * present.min()
    norm = LogNorm(present.min(), present.max()) if wide else Normalize(0, present.max() * (1 if name else 8))
    edges = np.linspace(-0.5, n - 0.5, len(shades) + 1)
    grid = ax.pcolormesh(edges, edges, np.ma.masked_equal(shades, 0), cmap=_SHADES, norm=norm, rasterized=n > 30)
    grid.set(edgecolor="white" if n <= 30 else "none", linewidth=1)
    ax.set_ylim(n - 0.5, -0.5)
    ax.spines[:].set(visible=True, color=GREY)
    if not (n <= _MOST_ANNOTATED and _write_entries(ax, chain, places, shades, norm)) and name:
        bar = ax.figure.colorbar(grid, cax=ax.inset_axes((1.04, 0, 0.04, 1)))
        bar.set_label(name + " between blocks" * (n > _MOST_PIXELS))
        bar.ax.tick_params(labelsize=canvas.SMALL)
        if wide:
            bar.ax.yaxis.set(major_formatter=canvas.power_text, minor_formatter=NullFormatter())
    across, down = canvas.state_ticks(ax.xaxis, chain, order), canvas.state_ticks(ax.yaxis, chain, order)
    return canvas.label_axes(ax, f"to {across}", f"from {down}")


def _block_means(chain: Any, places: Indices, pattern: bool = False) -> Floats:
    kernel, n, size = chain.kernel, chain.n_states, min(chain.n_states, _MOST_PIXELS)
    weigh = (lambda weights: (weights != chain.field.zero) * 1.0) if pattern else chain.field.floats
    block, rates, sums = places * size // n, kernel.rates, np.zeros((size, size))
    for rows in stretches(range(n)):
        ends = rates.indptr[rows.start : rows.stop + 1]
        entries = slice(ends[0], ends[-1])
        cells = np.repeat(block[rows], np.diff(ends)) * size + block[rates.indices[entries]]
        sums += np.bincount(cells, weigh(rates.weights[entries]), size * size).reshape(size, size)
    if kernel.holding is not None:
        sums += np.diag(np.bincount(block, weigh(kernel.holding)))
    return np.asarray(sums / np.bincount(block)[:, None])


def _write_entries(ax: Axes, chain: Any, places: Indices, shades: Floats, norm: Normalize) -> bool:
    """Write each entry in its cell, if the text can be large enough to read."""
    entries, cell = chain.kernel.matrix(), 0.8 * canvas.points(ax).min() / chain.n_states
    digits, width = (3, 12) if chain.n_states <= 8 else (2, 7)
    width = 24 if chain.arithmetic == "symbolic" else width
    texts = [inline.number(chain.field.export(weight), digits, width) for weight in entries.weights]
    size = min([11.0, *(0.8 * cell / extent(text, 1)[0] for text in texts), cell / 2])
    if size < 5.5 and chain.arithmetic != "symbolic":
        return False
    for i, j, text in zip(places[entries.sources], places[entries.indices], texts, strict=True):
        dark = shades[i, j] > 0 and norm(shades[i, j]) > 0.45
        ax.add_artist(ScaledText((j, i), text, size / cell, color="white" if dark else INK))
    return True


@refusing
def stationary(chain: Any, *, ax: Axes | None = None) -> Axes:
    """π as bars, with exact values where they fit. Several closed classes each get their own law and colour.

    Above 101 states it is a curve, on a logarithmic scale if need be. States that are not numbers are then ranked.

    >>> len(mx.plot.stationary(mx.models.hard_core(2, 2)).patches)
    7
    """
    floats = canvas.in_floats(chain)
    ax, n, closed = canvas.axes(ax), chain.n_states, chain.structure.closed_classes
    order = shown_order(chain.states)
    heights = _laws(floats)[order]
    name = "π" if len(closed) == 1 else "π within each closed class"
    if n > _MOST_BARS:
        return canvas.label_axes(ax, _curve(ax, chain, order, heights), name)
    ax.bar(range(n), heights, 0.72, color=np.array(canvas.class_colours(chain))[order])
    ax.set_xlim(-0.6, n - 0.4)
    if n <= _MOST_ANNOTATED:
        texts = [inline.number(value, digits=3, width=11) for value in chain.field.export_array(_laws(chain)[order])]
        if any(text.startswith("≈") or text == inline.TOO_LONG for text in texts):
            texts = [inline.number(height, digits=3) for height in heights]
        upright = max(extent(text, 8)[0] for text in texts) > 0.9 * canvas.points(ax)[0] / n
        ax.bar_label(ax.containers[-1], texts, padding=3, fontsize=8, rotation=90 * upright, color=INK)  # type: ignore[arg-type]
        ax.margins(y=0.35 if upright else 0.12)
    return canvas.label_axes(ax, canvas.state_ticks(ax.xaxis, chain, order), name)


def _laws(chain: Any) -> Any:
    """Each closed class's own law, in one vector."""
    closed = chain.structure.closed_classes
    if len(closed) == 1:
        return chain.kernel.law.value
    laws = chain.field.zeros(chain.n_states)
    for members in closed:
        laws[members] = chain.kernel.stationary(members).value
    return laws


def _curve(ax: Axes, chain: Any, order: Indices, heights: Floats) -> str:
    ordered = are_numbers(chain.states)
    heights = heights if ordered else -np.sort(-heights)
    edges = np.unique(np.linspace(0, len(heights), _MOST_POINTS + 1).astype(int))
    edges = edges if ordered else np.unique(np.geomspace(1, len(heights) + 1, _MOST_POINTS).round().astype(int)) - 1
    peaks = np.maximum.reduceat(heights, edges[:-1])
    ax.stairs(peaks, edges + (-0.5 if ordered else 1), fill=True, facecolor=BLUE + "30", edgecolor=BLUE, linewidth=1.4)
    least = peaks[peaks > 0].min()
    if peaks.max() > (_WIDE_RANGE if ordered else 10) * least:
        canvas.log_scale(ax.yaxis)
        ax.set_ylim(max(least / 3, peaks.max() * 1e-16), peaks.max() * 2)
    else:
        ax.yaxis.set_major_formatter(canvas.power_text)
        ax.set_ylim(0, 1.2 * peaks.max())
    if ordered:
        return canvas.state_ticks(ax.xaxis, chain, order)
    canvas.log_scale(ax.xaxis)
    ax.margins(x=0)
    return f"rank among the {chain.n_states:,} states, likeliest first"


@refusing
def spectrum(chain: Any, k: int | None = None, *, ax: Axes | None = None) -> Axes:
    """The eigenvalues in the complex plane, and the gap. Above 500 states the default is the leading 6, by rank.

    >>> mx.plot.spectrum(mx.models.hard_core(2, 2)).get_xlabel()
    'real part'
    """
    chain = canvas.in_floats(chain)
    values = chain.eigenvalues(_LEADING if k is None and chain.n_states > _WHOLE_SPECTRUM else k)
    ax, top, gap = canvas.axes(ax), 0 if chain.kernel.is_continuous else 1, chain.spectral_gap()
    whole = len(values) == chain.n_states
    name = "eigenvalues" if whole else f"leading {len(values):,} of {chain.n_states:,}"
    band: dict[str, Any] = {"color": ORANGE, "alpha": 0.2, "linewidth": 0, "label": f"gap {inline.number(gap, 3)}"}
    dots: dict[str, Any] = {"s": 34 if len(values) < 60 else 12, "color": BLUE, "edgecolor": "white", "linewidth": 0.5}
    if not whole and not np.iscomplexobj(values):
        ax.scatter(np.arange(len(values)) + 1, values, label=name, zorder=3, **dots)
        ax.axhspan(top - gap, top, **band)
        canvas.whole_ticks(ax.xaxis)
        ax.ticklabel_format(axis="y", useOffset=False)
        canvas.label_axes(ax, "rank", "eigenvalue")
    else:
        ax.scatter(values.real, values.imag, label=name, zorder=3, **dots)
        span = ax.axvspan(top - gap, top, **band)
        ax.axhline(0, color=FAINT, linewidth=1, zorder=0)
        ax.axvline(0, color=FAINT, linewidth=1, zorder=0)
        if top:
            span.set_clip_path(ax.add_patch(Circle((0, 0), 1, fill=False, edgecolor=GREY, linewidth=0.8)))
            ax.update_datalim([(-1.05, -1.05), (1.05, 1.05)])
            ax.autoscale_view()
            ax.set_aspect(1, adjustable="datalim")
        canvas.label_axes(ax, "real part", "imaginary part")
    canvas.legend(ax)
    return ax
