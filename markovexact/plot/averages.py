"""The central limit theorem in pictures: autocorrelation, running averages, and the law of the scaled average."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from markovexact.analysis.arguments import Function, Start, function, run_length, whole_number
from markovexact.analysis.precision import normal_quantile
from markovexact.arrays import Floats
from markovexact.errors import InvalidChainError, UndefinedError
from markovexact.limits import refusing, require_memory
from markovexact.plot import canvas
from markovexact.plot.canvas import BLUE, FAINT, GREY, INK, ORANGE
from markovexact.simulation.path import Path
from markovexact.simulation.sampling import Seed, generator
from markovexact.typeset import inline

_MOST_DEFAULT_STEPS = 100_000
_MOST_DEFAULT_LAG = 1000
_POINTS = 300
_BYTES_PER_CURVE = 25_000


@refusing
def autocorrelation(
    chain: Any, f: Function, lag: Any = None, *, path: Any = None, seed: Seed = None, ax: Axes | None = None
) -> Axes:
    """The exact autocorrelation of `f` up to `lag`, against that of `path` or of a simulated path.

    >>> ax = mx.plot.autocorrelation(mx.models.hard_core(2, 2), "occupied", 20, seed=1)
    >>> ax.lines[0].get_ydata()[:2]
    array([1.  , 0.65])
    """
    chain, name = canvas.in_floats(chain), canvas.caption(f)
    values, step = function(chain, f), canvas.step_time(chain)
    memory = _memory(chain, values)
    usual = canvas.round_length(chain, min(max(3 * memory, 10 * step), _MOST_DEFAULT_LAG * step))
    last = usual if lag is None else run_length(chain, lag, "lag", positive=True)
    spacing = last / 40 if chain.kernel.is_continuous else 1
    lags = np.arange(0, round(last / spacing) + 1, max(1, round(last / spacing) // 40))
    if path is None:
        path = chain.simulate(max(_usual_length(chain, 1000 * memory), 20 * last), seed=seed)
    series = values[_positions(chain, path, spacing)]
    if len(series) <= lags[-1]:
        raise InvalidChainError(f"The path is too short for a lag of {last:,}. Give a longer path or a smaller lag.")
    exact, ax = chain.autocovariance(values, (lags * spacing).tolist()), canvas.axes(ax)
    ax.plot(lags * spacing, exact / exact[0], color=BLUE, linewidth=2, label="exact")
    if (series != series[0]).any():  # a path that never moved has no autocorrelation
        series = series - series.mean()
        sample = np.array([series[: len(series) - k] @ series[k:] for k in lags]) / (series @ series)
        length = path.duration if chain.kernel.is_continuous else len(series)
        ax.plot(lags * spacing, sample, "o", color=ORANGE, markersize=3.5, label=f"one path of length {length:,.7g}")
    ax.axhline(0, color=FAINT, linewidth=1, zorder=0)
    canvas.time_ticks(ax, chain)
    return canvas.label_axes(ax, "lag", f"{name}: autocorrelation".removeprefix("f: "), key=2)


def _positions(chain: Any, path: Any, spacing: float) -> Any:
    """The path's states by position, read at even times if time is continuous."""
    own = isinstance(path, Path) and path.states == chain.states
    if not chain.kernel.is_continuous:
        return path.indices if own else chain.states.positions(path)
    if not own or path.times is None:
        raise InvalidChainError("In continuous time a path needs its times. Give one from this chain's simulate.")
    return path.indices[path.times.searchsorted(np.arange(0, path.duration, spacing), "right") - 1]


@refusing
def running_averages(
    chain: Any, f: Function, n: Any = None, runs: int = 20, start: Start = None, seed: Seed = None, *,
    confidence: float = 0.95, ax: Axes | None = None,
) -> Axes:  # fmt: skip
    """The running averages of `f` along simulated runs, inside the band π(f) ± zσ/√n with the exact σ.

    >>> ax = mx.plot.running_averages(mx.models.hard_core(2, 2), "occupied", n=500, runs=5, seed=1)
    >>> ax.get_ylabel()
    'occupied: running average'
    """
    z = normal_quantile(confidence)
    chain, name, rng = canvas.in_floats(chain), canvas.caption(f), generator(seed)
    values, runs = function(chain, f), whole_number(runs, "runs", 1)
    require_memory(_BYTES_PER_CURVE * runs, "Drawing so many runs", "Ask for fewer.")
    mean, limit = chain.mean(values), chain.asymptotic_variance(values)
    usual = _usual_length(chain, 200 * limit / chain.variance(values) if limit else 0)
    length = usual if n is None else run_length(chain, n, positive=True)
    times = length * np.linspace(0, 1, _POINTS + 1)[1:] ** 1.5
    times = times if chain.kernel.is_continuous else np.unique(np.ceil(times).astype(int))
    paths = (chain.simulate(length, start, rng) for _ in range(runs))
    errors = np.array([_sums(values - mean, path, times) / times for path in paths])
    reach = z * np.sqrt(limit / times)

    ax = canvas.axes(ax)
    lines = ax.plot(times, mean + errors.T, color=BLUE, linewidth=0.7, alpha=min(0.9, 2.2 / math.sqrt(runs)))
    lines[0].set_label(f"{runs:,} run{'s' * (runs > 1)}")
    ax.axhline(mean, color=INK, linewidth=1, linestyle="--", label=f"mean {inline.number(mean, 4)}")
    band = f"{100 * math.erf(z / math.sqrt(2)):g}% CLT band"
    ax.fill_between(times, mean - reach, mean + reach, facecolor=to_rgba(ORANGE, 0.16), edgecolor=ORANGE, label=band)
    height = max(4.5 * reach[-1], 1.1 * np.abs(errors[:, times >= length / 5]).max())
    if height > 1e-12 * abs(mean):
        ax.set_ylim(mean - height, mean + height)
    ax.set_xlim(0, length)
    canvas.time_ticks(ax, chain)
    return canvas.label_axes(ax, canvas.time_label(chain), f"{name}: running average".removeprefix("f: "), key=3)


def _sums(values: Floats, path: Path, times: Floats) -> Floats:
    """The sums, or integrals, of the values along the path up to each of `times`."""
    entered = np.arange(len(path) + 1) if path.times is None else np.append(path.times, path.duration or 0)
    return np.interp(times, entered, np.append(0, np.cumsum(values[path.indices] * np.diff(entered))))


@refusing
def scaled_average(chain: Any, f: Function, n: int, start: Start = None, *, ax: Axes | None = None) -> Axes:
    """The exact law of √n · (average of `f` − π(f)), as a histogram, against its limit N(0, σ²).

    The values of `f` must lie on a lattice, as for `sum_distribution`. Nothing is simulated.

    >>> ax = mx.plot.scaled_average(mx.models.hard_core(2, 2), "occupied", 50)
    >>> ax.get_ylabel()
    'density'
    """
    floats = canvas.in_floats(chain)
    if chain.kernel.is_continuous:
        raise UndefinedError("In continuous time the average has no lattice law. Use running_averages, or uniformized.")
    n = run_length(chain, n, positive=True)
    mean, limit, law = floats.mean(f), floats.asymptotic_variance(f), floats.sum_distribution(f, n, start)
    sums, masses = np.array(sorted(law.items()), float).T
    points = (sums - n * mean) / math.sqrt(n)
    spacing = np.diff(points).min() if len(points) > 1 else 1 / math.sqrt(n)
    seen = points[masses > 1e-4 * masses.max()]
    reach = 1.05 * max(np.abs(seen).max() + spacing, 3.5 * math.sqrt(limit))
    width = spacing * math.ceil(reach / spacing / _POINTS)  # a whole number of atoms to each bar
    first, last = np.floor((np.array([-reach, reach]) - points[0]) / width)
    edges = points[0] - spacing / 2 + width * np.arange(first, last + 2)

    ax = canvas.axes(ax)
    density = np.histogram(points, edges, weights=masses)[0] / width
    ax.stairs(
        density,
        edges,
        fill=True,
        facecolor=to_rgba(BLUE, 0.3),
        edgecolor=BLUE,
        linewidth=0.8,
        label=f"exact law, n = {n:,}",
    )
    if limit > 1e-12 * floats.variance(f):
        x = np.linspace(-reach, reach, _POINTS)
        normal = np.exp(-x * x / (2 * limit)) / math.sqrt(2 * math.pi * limit)
        ax.plot(x, normal, color=ORANGE, linewidth=2, label=f"normal, σ² = {inline.number(limit, 4)}")
    else:
        ax.axvline(0, color=GREY, label="the limit, σ² = 0")
    ax.set_xlim(-reach, reach)
    return canvas.label_axes(ax, f"√n · (average of {canvas.caption(f)} − mean)", "density", key=2)


def _memory(chain: Any, values: Floats) -> float:
    return float(max(chain.autocorrelation_time(values), canvas.step_time(chain)))


def _usual_length(chain: Any, wanted: float) -> Any:
    step = canvas.step_time(chain)
    return canvas.round_length(chain, min(max(wanted, 1000 * step), _MOST_DEFAULT_STEPS * step))
