"""Configurations of a lattice model."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection

from markovexact.analysis.arguments import whole_number
from markovexact.arrays import Floats, Indices
from markovexact.errors import InvalidChainError, TooLargeError
from markovexact.limits import refusing
from markovexact.plot import canvas
from markovexact.plot.lettering import ScaledText, extent
from markovexact.simulation.sampling import Seed, generator
from markovexact.states import as_list
from markovexact.text import quote
from markovexact.typeset import inline

_MOST_DEFAULT = 24
_DRAWS = 12
_MOST_SHOWN = 200
_GAP = 1.1  # between configurations, in lattice spacings


@refusing
def lattice(
    chain: Any, states: Any = None, *, shape: Sequence[int] | None = None, seed: Seed = None, ax: Axes | None = None
) -> Axes:
    """One state or a list of states, each as a grid of sites. The least value is an empty site.

    By default it shows every state with its π if there are at most 24, and otherwise 12 draws from π. A model knows
    its lattice; for your own flat tuples give `shape=(rows, cols)`.

    >>> ax = mx.plot.lattice(mx.models.hard_core(2, 2), [(1, 0, 0, 1), (0, 1, 0, 0)])
    >>> ax.axison
    False
    """
    canvas.require_chain(chain)
    positions, captions = _chosen(chain, states, seed)
    grids = _grids(chain.states.take(positions), getattr(chain.states, "shape", None) if shape is None else shape)
    rows, cols = grids.shape[1:]
    size = 0.42 * max(1, cols / 3)
    cell = np.array([cols + _GAP, rows + _GAP + 1.2 * size * bool(captions)])
    cell[0] = max([cell[0], *(extent(text, size)[0] + 0.6 for text in captions)])
    across = math.ceil(len(grids) / max(1, round(math.sqrt(len(grids) * cell[0] / cell[1] / 1.6))))
    corners = np.stack(np.divmod(np.arange(len(grids)), across)[::-1], axis=1) * cell
    low = (np.array([cols, rows]) - 1 - [cell[0], rows + _GAP]) / 2
    span = corners.max(axis=0) + cell
    ax = canvas.axes(ax, span * min(0.4, 5.6 / span.max()) + 0.1)
    _draw(ax, grids, corners)
    for corner, text in zip(corners, captions, strict=False):
        where = corner + np.array([(cols - 1) / 2, rows - 0.45 + size])
        ax.add_artist(ScaledText(where, text, size, color=canvas.INK))
    ax.set(xlim=(low[0], low[0] + span[0]), ylim=(low[1] + span[1], low[1]), aspect=1)
    ax.set_axis_off()
    return ax


def _chosen(chain: Any, states: Any, seed: Seed) -> tuple[Indices, list[str]]:
    if states is not None:
        is_one = states in chain.states or not np.iterable(states) or isinstance(states, tuple | str)
        listed = [states] if is_one else as_list(states, "states")
        if len(listed) > _MOST_SHOWN:
            raise TooLargeError(f"{len(listed):,} configurations are too many to see. Give at most {_MOST_SHOWN}.")
        whole_number(len(listed), "The number of states", 1)
        return chain.states.positions(listed), []
    if chain.n_states > _MOST_DEFAULT:
        law = np.asarray(canvas.in_floats(chain).stationary_distribution())
        return generator(seed).choice(chain.n_states, _DRAWS, p=law), []
    shares = chain.stationary_distribution() if len(chain.structure.closed_classes) == 1 else []
    return np.arange(chain.n_states), [inline.number(value, digits=3, width=24) for value in shares]


def _grids(states: list[Any], shape: Any) -> Floats:
    try:
        grids = np.array(states, float)
        grids = grids.reshape(len(states), *(grids.shape[1:] if shape is None else shape))
    except (TypeError, ValueError, OverflowError):
        grids = np.empty(0)
    if grids.ndim not in (2, 3):
        of_shape = "" if shape is None else f" of shape {quote(shape)}"
        raise InvalidChainError(
            f"The state {quote(states[0])} is not a configuration{of_shape}. "
            "States must be tuples of numbers, one for each site; diagram draws any small chain."
        )
    return grids if grids.ndim == 3 else grids[:, None, :]


def _draw(ax: Axes, grids: Floats, corners: Floats) -> None:
    rows, cols = grids.shape[1:]
    bonds = [[(0, r), (cols - 1, r)] for r in range(rows)] + [[(c, 0), (c, rows - 1)] for c in range(cols)]
    lines = (corners[:, None, None] + np.array(bonds)).reshape(-1, 2, 2)
    ax.add_collection(LineCollection(list(lines), colors="#c3cad2", linewidths=1, zorder=1))
    sites = (corners[:, None] + np.indices((rows, cols))[::-1].reshape(2, -1).T).reshape(-1, 2)
    levels = np.unique(np.append(grids, min(grids.min(), 0)), return_inverse=True)[1][:-1]
    levels = np.where(grids.ravel() > 0, np.maximum(levels, 1), levels)
    faces = np.where(levels == 0, "white", np.array(canvas.COLOURS)[(levels - 1) % len(canvas.COLOURS)])
    widths, edges = np.where(levels == 0, 0.34, 0.68), np.where(levels == 0, canvas.GREY, faces)
    discs = EllipseCollection(widths, widths, 0, units="xy", offsets=sites, offset_transform=ax.transData)
    discs.set(facecolor=faces, edgecolor=edges, linewidth=0.8, zorder=2)
    ax.add_collection(discs)
