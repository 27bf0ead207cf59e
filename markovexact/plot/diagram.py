"""The state diagram."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch, Patch, Polygon

from markovexact.arrays import Floats, Indices
from markovexact.display.order import shown_order
from markovexact.errors import ParameterError, TooLargeError
from markovexact.limits import refusing
from markovexact.plot import canvas
from markovexact.plot.canvas import GREY, INK
from markovexact.plot.lettering import ScaledText, extent, wrapped
from markovexact.plot.placement import place
from markovexact.plot.routing import ROUNDING, Routes, route
from markovexact.states import BitStates
from markovexact.typeset import inline

_MOST_STATES = 40
_MOST_ARROWS = 250
_MOST_LABELLED = 80
_NODE_TEXT, _ARROW_TEXT = 11, 9.5  # points
_ARROW = "#52606d"


@refusing
def diagram(chain: Any, *, ax: Axes | None = None) -> Axes:
    """States, and an arrow with its exact probability or rate for each move, for up to 40 states and 250 moves.

    Each closed class has its own colour, and transient states are dashed. Where the labels cannot all be read, they
    are left out, and the width of an arrow shows its size.

    >>> ax = mx.plot.diagram(mx.MarkovChain([["9/10", "1/10"], [1, 0]], ["dry", "wet"]))
    >>> [text.get_text() for text in ax.texts]
    ['dry', 'wet', '9/10', '1/10', '1']
    """
    canvas.require_chain(chain)
    pairs, weights = _moves(chain)
    names = _names(chain)
    halves = np.array([extent(name, _NODE_TEXT) for name in names]) / 2 + (7, 5)
    halves = np.maximum(halves, ROUNDING)
    texts = [inline.number(chain.field.export(weight), digits=3, width=40) for weight in weights]
    order = shown_order(chain.states)
    places = np.argsort(order)
    centres, routes, sizes = _arrange(places[pairs], halves[order], texts)
    centres = centres[places]
    labelled = bool(sizes.any())

    corners = [centres - halves, centres + halves, routes.curves.reshape(-1, 2)]
    corners += [routes.labels - sizes / 2, routes.labels + sizes / 2] * labelled
    low, high = np.concatenate(corners).min(axis=0) - 8, np.concatenate(corners).max(axis=0) + 8
    key = _key(chain, labelled or not texts)
    inches = np.maximum((high - low) / 72 + (0.1, 0.1 + 0.22 * -(-len(key) // 3)), (1.5 * min(len(key), 3) + 0.6, 0))
    ax = canvas.axes(ax, inches * (1.25 if inches.max() < 4 else 1))
    _draw_nodes(ax, chain, names, centres, halves)
    for curve, width in zip(routes.curves, _widths(chain, weights, labelled), strict=True):
        _draw_arrow(ax, curve, width)
    backing = {"facecolor": "white", "edgecolor": "none", "boxstyle": "round,pad=0.18,rounding_size=0.4"}
    for position, text in zip(routes.labels, texts * labelled, strict=False):
        ax.add_artist(ScaledText(position, text, _ARROW_TEXT, color=INK, bbox=backing))
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect=1)
    ax.set_axis_off()
    if key:
        canvas.legend(ax, key, columns=3)
    return ax


def _moves(chain: Any) -> tuple[Indices, Any]:
    kernel = chain.kernel
    if chain.n_states > _MOST_STATES or kernel.rates.nnz > _MOST_ARROWS:
        raise TooLargeError(
            f"A diagram of {chain.n_states:,} states and {kernel.rates.nnz:,} moves would be unreadable; the limits "
            f"are {_MOST_STATES} and {_MOST_ARROWS}. Use plot.matrix, or draw a smaller chain from lump or censor."
        )
    moves = kernel.rates if kernel.is_continuous else kernel.matrix()
    return np.stack([moves.sources, moves.indices], axis=1), moves.weights


def _names(chain: Any) -> list[str]:
    """The labels, or for a small lattice the configurations themselves."""
    states = chain.states
    if isinstance(states, BitStates) and len(states.shape) == 2 and states.sites <= 12:
        sites = np.where(np.array(list(states)) == states.values[1], "●", "○").reshape(-1, *states.shape)
        return ["\n".join(map("".join, grid)) for grid in sites]
    return [wrapped(label, 16) for label in inline.labels(states, 64)]


def _arrange(pairs: Indices, halves: Floats, texts: list[str]) -> tuple[Floats, Routes, Floats]:
    """The nodes' centres, the routes and the labels' sizes, in the tightest layout where no label is in the way."""
    if 0 < len(texts) <= _MOST_LABELLED:
        sizes = np.array([extent(text, _ARROW_TEXT) for text in texts]) + np.array([3, 1])
        centres = place(pairs, halves, 42 + sizes[pairs[:, 0] != pairs[:, 1], 0].max(initial=0))
        for stretch in 1, 1.15, 1.3, 1.5, 1.75, 2.1:
            routes = route(stretch * centres, halves, pairs, sizes)
            if not routes.clashes:
                return stretch * centres, routes, sizes
    centres, sizes = place(pairs, halves, 55), np.zeros((len(pairs), 2))
    return centres, route(centres, halves, pairs, sizes), sizes


def _widths(chain: Any, weights: Any, labelled: bool) -> Floats:
    try:
        sizes = chain.field.floats(weights)
    except ParameterError:
        return np.ones(len(weights))
    relative = sizes / sizes.max(initial=1e-300)
    return np.asarray(0.8 + 0.7 * relative if labelled else 0.25 + 2 * relative)


def _look(colour: str) -> dict[str, Any]:
    if colour == GREY:
        return {"facecolor": "#f7f8fa", "edgecolor": GREY, "linestyle": (0, (3, 1.5)), "linewidth": 1.2}
    return {"facecolor": tuple(0.86 + 0.14 * np.array(to_rgb(colour))), "edgecolor": colour, "linewidth": 1.5}


def _draw_nodes(ax: Axes, chain: Any, names: list[str], centres: Floats, halves: Floats) -> None:
    for name, centre, half, colour in zip(names, centres, halves, canvas.class_colours(chain), strict=True):
        shape = f"round,pad=0,rounding_size={ROUNDING}"
        ax.add_patch(
            FancyBboxPatch(tuple(centre - half), 2 * half[0], 2 * half[1], boxstyle=shape, zorder=3, **_look(colour))
        )
        ax.add_artist(ScaledText(centre, name, _NODE_TEXT, color=INK))


def _draw_arrow(ax: Axes, curve: Floats, width: float) -> None:
    length, tip = 5.5 + 1.3 * width, curve[-1]
    shaft = curve[: np.flatnonzero(np.hypot(*(curve - tip).T) > length).max(initial=0) + 1]
    back = (shaft[-1] - tip) * length / np.hypot(*(shaft[-1] - tip))
    side = 0.36 * back[::-1] * (-1, 1)
    ax.add_line(Line2D(*np.vstack([shaft, tip + 0.7 * back]).T, color=_ARROW, linewidth=width, solid_capstyle="butt"))
    ax.add_patch(Polygon([tip, tip + back + side, tip + 0.8 * back, tip + back - side], color=_ARROW, linewidth=0))


def _key(chain: Any, labelled: bool) -> list[Any]:
    """The legend's entries, if there is anything to explain."""
    structure, key = chain.structure, list[Any]()
    if structure.n_classes > 1:
        closed = zip(structure.closed_classes, structure.periods, canvas.COLOURS, strict=False)
        for members, period, colour in closed:
            kind = "absorbing" if len(members) == 1 else "closed class" + f", period {period}" * (period > 1)
            key.append(Patch(label=kind, **_look(colour)))
        key += [Patch(label="transient", **_look(GREY))] * (not structure.recurrent.all())
    if not labelled and chain.arithmetic != "symbolic":
        key.append(Line2D([], [], color=_ARROW, linewidth=2, label=f"width shows {canvas.entry_name(chain)}"))
    return key
