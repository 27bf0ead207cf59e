"""How fast a chain forgets its start: the distance to π with its bounds, mixing coefficients, and drift."""

from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from markovexact.analysis.arguments import Function, Start, StateSet, function, require_one_law, run_length, subset
from markovexact.arithmetic.evolution import seconds
from markovexact.arrays import Floats
from markovexact.display.order import are_numbers, shown_order
from markovexact.errors import TooLargeError
from markovexact.limits import refusing
from markovexact.plot import canvas
from markovexact.plot.canvas import BLUE, FAINT, GREEN, INK, ORANGE, PURPLE
from markovexact.typeset import inline

_RELAXATION_TIMES = 6
_MOST_DEFAULT_SECONDS = 3
_FLOOR = 1e-12  # distances may be off by 1e-13, so nothing smaller is worth drawing
_MOST_MARKERS = 61
_MOST_POINTS = 4000
# Each coefficient's method, the most states on which a whole curve of it is quick, and its look.
_COEFFICIENTS = {
    "φ": ("phi_mixing", 2000, ORANGE, "s"),
    "ρ": ("rho_mixing", np.inf, GREEN, "^"),
    "β": ("beta_mixing", 2000, PURPLE, "D"),
    "α": ("alpha_mixing", 500, BLUE, "o"),
}
_BOUNDS = {"doeblin": ("Doeblin", ORANGE, "--"), "spectral": ("spectral", GREEN, "-."), "drift": ("drift", PURPLE, ":")}


@refusing
def distance(
    chain: Any, n: Any = None, start: Start = None, *, V: Function | None = None, ax: Axes | None = None
) -> Axes:
    """The total variation distance to π up to time `n`, from `start` or the worst state, under its bounds.

    The bounds are those of `convergence_bounds`, which also takes `V`. A periodic chain has none.

    >>> ax = mx.plot.distance(mx.models.reset_walk(0.5, 5), 12)
    >>> [text.get_text() for text in ax.get_legend().texts]
    ['true distance', 'Doeblin bound', 'spectral bound', 'drift bound']
    """
    chain = canvas.in_floats(chain)
    times = _times(chain, n, 60)
    if chain.structure.period > 1:
        truth, bounds = chain.tv_distance(times, start), {}
    else:
        found = chain.convergence_bounds(times, start, V)
        truth, bounds = found.distance, found.bounds
    ax = canvas.axes(ax)
    ax.plot(times, truth, color=BLUE, linewidth=2.2, label="true distance", zorder=3)
    for key, bound in bounds.items():
        name, colour, dashes = _BOUNDS[key]
        ax.plot(times, bound, color=colour, linestyle=dashes, linewidth=1.6, label=f"{name} bound")
    _decay_axes(ax, chain, times, truth)
    origin = "worst start" if start is None else "given start"
    return canvas.label_axes(ax, canvas.time_label(chain), f"distance to π, {origin}", key=2)


@refusing
def mixing(chain: Any, n: Any = None, *, ax: Axes | None = None) -> Axes:
    """The mixing coefficients α, β, ρ and φ up to lag `n`. Where α is only bounded, it is a band.

    α is drawn up to 500 states, and β and φ up to 2,000. The legend names any that are left out.

    >>> ax = mx.plot.mixing(mx.models.hard_core(2, 2), 10)
    >>> [text.get_text() for text in ax.get_legend().texts]
    ['φ', 'ρ', 'β', 'α']
    """
    chain = canvas.in_floats(chain)
    times, ax, drawn = _times(chain, n, 20)[1:], canvas.axes(ax), [np.ones(1)]
    for name, (method, most, colour, marker) in _COEFFICIENTS.items():
        values = None
        with suppress(TooLargeError):
            values = getattr(chain, method)(times) if chain.n_states <= most else None
        if values is None:
            ax.plot([], [], "x", color=canvas.GREY, markersize=4, label=f"{name}: too large")
            continue
        if name == "α":
            values, upper = np.array([(found.lower, found.upper) for found in values]).T
            ax.fill_between(times, values, upper, color=colour, alpha=0.15, linewidth=0)
        ax.plot(times, values, color=colour, marker=marker, markersize=3.5, linewidth=1.5, label=name)
        drawn.append(values)
    _decay_axes(ax, chain, times, np.concatenate(drawn))
    return canvas.label_axes(ax, "lag", "mixing coefficient", key=4 if len(drawn) > len(_COEFFICIENTS) else 2)


def _times(chain: Any, n: Any, most: int) -> list[Any]:
    """Evenly spaced times from 0 to `n`, which is by default several relaxation times."""
    require_one_law(chain, "A picture of convergence")
    if n is None:
        settles = not chain.kernel.is_continuous and chain.structure.period == 1
        n = _RELAXATION_TIMES / (chain.absolute_spectral_gap() if settles else chain.spectral_gap())
        n = min(n if chain.kernel.is_continuous else max(n, 10), 1e15)
        while min(seconds(chain.kernel, n)) > _MOST_DEFAULT_SECONDS and n > 20 * canvas.step_time(chain):
            n /= 2
        n = canvas.round_length(chain, n)
    last = run_length(chain, n, positive=True)
    if chain.kernel.is_continuous:
        return list(np.linspace(0, last, most + 1).tolist())
    return [*range(0, last, -(-last // most)), last]


def _decay_axes(ax: Axes, chain: Any, times: list[Any], values: Floats) -> None:
    least = values[values > _FLOOR].min(initial=1)
    if least < 0.05:
        canvas.log_scale(ax.yaxis)
        ax.set_ylim(least / 2, 1.5)
    else:
        ax.set_ylim(-0.02, 1.05)
    ax.set_xlim(0, 1.02 * times[-1])
    ax.grid(axis="y", color=FAINT, linewidth=0.6)
    canvas.time_ticks(ax, chain)


@refusing
def drift(chain: Any, V: Function, small_set: StateSet, tau: Any = 1, *, ax: Axes | None = None) -> Axes:
    """V, its expected change PV − V, and the ceiling −d·V^τ + b·1_C that `chain.drift` finds. C is shaded.

    Above 30 states that are not numbers, the states are ranked by V.

    >>> ax = mx.plot.drift(mx.models.reset_walk(0.25, 5), lambda x: 2 ** abs(x), small_set=0)
    >>> ax.get_legend().texts[2].get_text()
    'ceiling: d = 0.125, b = 1.125'
    """
    floats = canvas.in_floats(chain)
    found, n = floats.drift(V, small_set, tau), chain.n_states
    values, inside = function(floats, V, "V"), subset(chain, small_set)
    change, ceiling = np.asarray(found.change, float), np.asarray(found.bound, float)
    ranked = n > canvas.MOST_TICK_LABELS and not are_numbers(chain.states)
    order = np.lexsort((change, ~inside, values)) if ranked else shown_order(chain.states)
    # Of the states that share a pixel, the one nearest its ceiling stands for all.
    parts = np.array_split(np.arange(n), min(n, _MOST_POINTS))
    x = np.array([part[(change - ceiling)[order[part]].argmax()] for part in parts])
    shown, dots = order[x], 4.5 if n <= _MOST_MARKERS else 1.5

    ax = canvas.axes(ax)
    ax.plot(x, values[shown], color=BLUE, linewidth=1.6, marker="o", markersize=dots, label="V")
    name = "QV" if chain.kernel.is_continuous else "PV − V"
    ax.plot(x, change[shown], "o", color=INK, markersize=dots, label=name, zorder=3)
    constants = f"d = {inline.number(found.d, 4)}, b = {inline.number(found.b, 4)}"
    label = f"ceiling: {constants}" if found.holds else f"no drift: {constants}"
    ax.plot(x, ceiling[shown], color=ORANGE, linewidth=1.6, drawstyle="steps-mid", label=label)
    ends = np.flatnonzero(np.diff(np.concatenate([[False], inside[shown], [False]])))
    borders = np.concatenate([[-0.5], (x[1:] + x[:-1]) / 2, [n - 0.5]])[ends].reshape(-1, 2)
    spans, upright = [(left, right - left) for left, right in borders], ax.get_xaxis_transform()
    ax.broken_barh(spans, (0, 1), transform=upright, color=GREEN, alpha=0.18, linewidth=0.8, label="small set")
    ax.axhline(0, color=canvas.GREY, linewidth=0.6, zorder=0)
    if values.max() > 100 * values.min():
        ax.set_yscale("symlog", linthresh=1)
        ax.yaxis.get_major_locator().set_params(numticks=9)  # type: ignore[call-arg]
        ax.yaxis.set_major_formatter(canvas.power_text)
    if ranked:
        canvas.whole_ticks(ax.xaxis)
    across = "states, ranked by V" if ranked else canvas.state_ticks(ax.xaxis, chain, order)
    return canvas.label_axes(ax, across, "", key=2)
