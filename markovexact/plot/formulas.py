"""Closed forms against their parameter."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import cycle, pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from markovexact.arithmetic import field_named
from markovexact.arrays import Floats
from markovexact.errors import InvalidChainError
from markovexact.limits import refusing
from markovexact.plot import canvas
from markovexact.text import listing, quote
from markovexact.typeset import inline

_POINTS = 240


@refusing
def closed_form(formulas: Any, between: Sequence[float] = (0, 1), *, ax: Axes | None = None) -> Axes:
    """A SymPy expression in one symbol, or a mapping of names to several, on the open interval `between`.

    Formulas are evaluated exactly, since one of high degree loses every digit in floats. A curve that grows without
    bound gets a logarithmic scale if it is positive, and is otherwise cut off.

    >>> import sympy
    >>> chain = mx.models.hard_core(2, 2, p=sympy.Symbol("p"))
    >>> mx.plot.closed_form({"σ²": chain.asymptotic_variance("occupied")}).get_xlabel()
    'p'
    """
    import sympy

    named = dict(formulas.items()) if isinstance(formulas, Mapping) else {"value": formulas}
    for name, value in named.items():
        if not isinstance(value, sympy.Expr | int | float | Fraction):
            raise InvalidChainError(f"{name} is {quote(value)}. Give a SymPy expression, as a symbolic chain returns.")
    names, curves = inline.labels(list(named), 60), [sympy.S.One * value for value in named.values()]
    symbols = sorted(set().union(*(curve.free_symbols for curve in curves)), key=str)
    if len(symbols) != 1:
        found = f"the symbols {listing(symbols, len(symbols))}. Fix all but one with subs" if symbols else "no symbol"
        raise InvalidChainError(f"A curve needs one symbol, but the formula has {found}.")
    low, high = _ends(between)
    x = np.linspace(low, high, _POINTS + 1)[1:-1]
    heights = np.array([_evaluate(curve, symbols[0], x) for curve in curves])

    ax = canvas.axes(ax)
    styled = zip(names, heights, cycle(canvas.COLOURS))
    lines = [ax.plot(x, y, color=colour, linewidth=2, label=name)[0] for name, y, colour in styled]
    _tame(ax, heights[np.isfinite(heights)])
    ax.set_xlim(low, high)
    ax.grid(color=canvas.FAINT, linewidth=0.6)
    canvas.label_axes(ax, inline.number(symbols[0]), names[0] if len(lines) == 1 else "")
    if len(lines) > 1:
        canvas.legend(ax, lines)
    return ax


def _ends(between: Any) -> tuple[float, float]:
    with suppress(TypeError, ValueError):  # it is no pair, or an end is no finite number
        low, high = map(field_named("float").number, between)
        if 0 < high - low < np.inf and not isinstance(between, str):
            return low, high
    raise InvalidChainError(f"between is {quote(between)}. Give the two ends of an interval, such as (0, 1).")


def valid_interval(chain: Any) -> tuple[float, float] | None:
    """The part of (0, 1) on which a chain with one symbol has no negative entry, if that is an interval."""
    kernel = chain.kernel
    entries = set(chain.field.export_array((kernel.rates if kernel.is_continuous else kernel.matrix()).weights))
    symbols = set().union(*(entry.free_symbols for entry in entries))
    if len(symbols) != 1:
        return None
    x, symbol = np.linspace(0, 1, 101), symbols.pop()
    valid = np.flatnonzero(~np.any([_evaluate(entry, symbol, x) < 0 for entry in entries], axis=0))
    return (x[valid[0]], x[valid[-1]]) if len(valid) > 1 and np.ptp(valid) < len(valid) else None


def _evaluate(curve: Any, symbol: Any, points: Floats) -> Floats:
    """The values at the points, with gaps at poles and where the formula is not real."""
    import flint
    import sympy

    halves = [half.as_poly(symbol) for half in curve.as_numer_denom()]
    if not all(half is not None and (half.domain.is_ZZ or half.domain.is_QQ) for half in halves):
        values = [curve.evalf(subs={symbol: sympy.Rational(x)}) for x in points]
        return np.array([float(value) if value.is_real else np.nan for value in values])
    exact = [flint.fmpq(*x.as_integer_ratio()) for x in points.tolist()]
    polynomials = (flint.fmpq_poly([flint.fmpq(c.p, c.q) for c in half.all_coeffs()[::-1]]) for half in halves)
    above, below = (list(map(polynomial, exact)) for polynomial in polynomials)
    crossed = [False] + [(a > 0) != (b > 0) for a, b in pairwise(below)]
    return np.array(
        [np.nan if b == 0 or pole else float(a / b) for a, b, pole in zip(above, below, crossed, strict=True)]
    )


def _tame(ax: Axes, heights: Floats) -> None:
    """Keep a pole from flattening the rest of the curve."""
    if not len(heights):
        return
    low, high = np.percentile(heights, [8, 92])
    if np.ptp(heights) <= 5 * (high - low) or low == high:
        return
    if heights.min() > 0 and heights.max() > 30 * heights.min():
        canvas.log_scale(ax.yaxis)
    else:
        ax.set_ylim(max(low - (high - low), heights.min() - (high - low) / 20), min(2 * high - low, heights.max()))
