"""What all the pictures share: axes, colours, legends and ticks. Nothing here changes Matplotlib's settings."""

import re
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from matplotlib.transforms import ScaledTranslation

from markovexact.arithmetic.evolution import expected_steps
from markovexact.arrays import Floats, Indices
from markovexact.core import Core
from markovexact.display.order import are_numbers
from markovexact.errors import InvalidChainError
from markovexact.plot.lettering import as_typed, extent
from markovexact.text import abridge, printable, quote
from markovexact.typeset import inline

#: These stay distinct under the common kinds of colour blindness.
COLOURS = BLUE, ORANGE, GREEN, PURPLE, GOLD, SKY = "#1f65a8", "#d9622b", "#16917a", "#9b59a5", "#c9980e", "#56a9dc"
INK, GREY, FAINT = "#1f2933", "#7b8794", "#e4e7eb"
SIZE = 5.4, 3.7  # inches
SMALL = 9  # points
MOST_TICK_LABELS = 30


def axes(ax: Axes | None, size: Sequence[float] = SIZE) -> Axes:
    """The user's axes, or new ones in a new figure of `size` inches."""
    if ax is None:
        from matplotlib import pyplot

        return styled_axes(pyplot.figure(figsize=(size[0], size[1])))
    if not isinstance(ax, Axes):
        raise InvalidChainError(f"ax is {quote(ax)}. Give one Matplotlib Axes, or leave it out.")
    return ax


def styled_axes(figure: Figure) -> Axes:
    figure.set_layout_engine("constrained")
    ax = figure.add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(which="both", color=GREY, labelsize=SMALL)
    return ax


def points(ax: Axes) -> Floats:
    """The width and the height of the axes, in points."""
    return np.asarray(ax.bbox.size) * 72 / ax.figure.dpi


def class_colours(chain: Core) -> list[str]:
    """A colour for each state: that of its closed class, or grey if it is transient."""
    colours = np.full(chain.n_states, GREY)
    for members, colour in zip(chain.structure.closed_classes, cycle(COLOURS)):
        colours[members] = colour
    return list(colours.tolist())


def require_chain(chain: Any) -> None:
    if not isinstance(chain, Core):
        raise InvalidChainError(f"{quote(chain)} is not a chain. Build one with MarkovChain or ContinuousChain.")


def in_floats(chain: Any) -> Any:
    """The chain in floats, which are all that a picture can show."""
    require_chain(chain)
    return chain if chain.arithmetic == "float" else chain.as_float()


def caption(f: Any) -> str:
    """What to call a function on an axis."""
    return printable(abridge(f if isinstance(f, str) else getattr(f, "__name__", "f").replace("<lambda>", "f"), 20))


def entry_name(chain: Core) -> str:
    return "rate" if chain.kernel.is_continuous else "probability"


def step_time(chain: Core) -> float:
    """The time that one step, or the quickest jump, takes."""
    return 1 / expected_steps(chain.kernel, 1)


def round_length(chain: Core, length: float) -> Any:
    """A length of run with one significant digit."""
    rounded = float(f"{length:.1g}")
    return rounded if chain.kernel.is_continuous else int(rounded)


def time_label(chain: Core) -> str:
    return "time" if chain.kernel.is_continuous else "steps"


def label_axes(ax: Axes, x: str, y: str, *, key: int = 0) -> Axes:
    """Name the axes, and add a legend of `key` columns, if any."""
    ax.set_xlabel(x, **as_typed(x))
    ax.set_ylabel(y, **as_typed(y))
    if key:
        legend(ax, columns=key)
    return ax


def legend(ax: Axes, handles: Sequence[Any] | None = None, columns: int = 2) -> None:
    """A legend under the axes and their labels, where it hides nothing and leaves room for a title."""
    handles = ax.get_legend_handles_labels()[0] if handles is None else handles
    labels = ax.xaxis.get_tightbbox() if ax.axison else None
    drop = ScaledTranslation(0, -(labels.height / ax.figure.dpi + 0.14) if labels else 0, ax.figure.dpi_scale_trans)
    box = ax.legend(
        handles, [" "] * len(handles), loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=ax.transAxes + drop,
        ncols=columns, frameon=False, fontsize=SMALL, borderaxespad=0.3, borderpad=0, columnspacing=1.2,
        handlelength=1.6,
    )  # fmt: skip
    for text, handle in zip(box.get_texts(), handles, strict=True):  # Matplotlib would drop a label such as "_a"
        text.set(text=handle.get_label(), **as_typed(str(handle.get_label())))


def log_scale(axis: Axis) -> None:
    """A logarithmic axis whose ticks are plain text."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    axis.set_major_locator(LogLocator(numticks=8))
    axis.set_major_formatter(power_text)
    axis.set_minor_formatter(NullFormatter())


def power_text(value: float, _position: float) -> str:
    return re.sub("^(−?)1×", r"\1", inline.number(value, 3))


def whole_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axis.set_major_formatter(
        FuncFormatter(lambda value, _: f"{value:,.0f}".replace("-", "−") if value < 1e7 else power_text(value, 0))
    )


def state_ticks(axis: Axis, chain: Core, order: Indices) -> str:
    """Mark the states, which stand in `order` along an axis, by label where they fit, and return what the marks are."""
    if chain.n_states > MOST_TICK_LABELS and not are_numbers(chain.states):
        whole_ticks(axis)
        return "position in chain.states"
    count = chain.n_states if chain.n_states <= MOST_TICK_LABELS else 5
    positions = np.linspace(0, chain.n_states - 1, count).round().astype(int)
    shown = inline.labels(chain.states.take(order[positions]), 24)
    across = axis.axis_name == "x"  # type: ignore[attr-defined]
    room = 0.8 * points(axis.axes)[0 if across else 1] / len(shown)
    upright = across and max(extent(label, SMALL)[0] for label in shown) > room
    size = min(SMALL, room) if upright or not across else SMALL
    axis.set_ticks(positions, shown, rotation=90 * upright, fontsize=size, **as_typed(*shown))
    return "state"


def time_ticks(ax: Axes, chain: Core) -> None:
    if not chain.kernel.is_continuous:
        whole_ticks(ax.xaxis)
