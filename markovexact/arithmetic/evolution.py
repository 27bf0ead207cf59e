"""Laws and moments after a finite run: by steps on short runs, by repeated doubling on long ones.

Continuous time is uniformised: the chain takes a Poisson number of steps of I + Q / rate, at uniformly spread
times. Its weights are irrational, so it needs floats.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from markovexact import progress
from markovexact.arithmetic.rates import by_row
from markovexact.arrays import Array, Floats
from markovexact.errors import TooLargeError
from markovexact.limits import fits
from markovexact.results import Moments, Route

if TYPE_CHECKING:
    from markovexact.arithmetic.protocol import Kernel

MOMENT_ROUTE = Route("moment recursion along the run", "it needs only products")

_CALL_SECONDS = 5e-6  # NumPy's overhead for one product
_MOST_SECONDS = 3600
_MOST_STEPS = 2e6  # the roundings of more steps could add up to 1e-9
_SERIES_TERMS = 40  # of the Poisson series for a span in which about one step is expected
# How far the Poisson series is followed, as the log of the odds against more steps. A probability is wanted only down
# to a fixed size, but a mean may come from states that few runs reach.
_LIKELY_ODDS, _ALL_ODDS = 50, 700
_NEGLIGIBLE = 1e-25  # what the rest of the series may add to a moment, relative to it


class _Span(NamedTuple):
    """A stretch of a run, with S the sum of f along it. With a row for each start, two spans can be joined."""

    law: Array  # of the state after it
    first: Any  # E[S; the state after it]
    second: Any  # E[S²]


def expected_steps(kernel: Kernel, length: Any) -> float:
    """How many steps a run of this length takes, once uniformised."""
    return float(min(length, 1e300)) * (_clock_rate(kernel) if kernel.is_continuous else 1)


def step_seconds(kernel: Kernel) -> float:
    return _CALL_SECONDS + kernel.size * kernel.sparse_cost


def seconds(kernel: Kernel, length: Any) -> tuple[float, float]:
    """The rough time to cover `length` by steps, and by doubling."""
    steps, n = expected_steps(kernel, length), kernel.n
    step, product = step_seconds(kernel), _CALL_SECONDS + n**3 * kernel.dense_cost
    doubling = 2 * math.log2(steps + 2) * product + (_SERIES_TERMS * n * step if kernel.is_continuous else step * n)
    return steps * step if steps < _MOST_STEPS else math.inf, doubling if fits(80 * n * n) else math.inf


def _doubles(kernel: Kernel, length: Any) -> bool:
    stepping, doubling = seconds(kernel, length)
    if min(stepping, doubling) > _MOST_SECONDS:
        raise TooLargeError(
            f"A run of {expected_steps(kernel, length):.3g} steps on {kernel.n:,} states is too long to follow. "
            "Ask about a shorter run, or use the stationary law and the asymptotic variance."
        )
    return doubling < stepping


def advance(kernel: Kernel, vector: Array, length: Any, backward: bool) -> Array:
    """The law μPⁿ, or with `backward` the function Pⁿf."""
    if length == 0:
        return vector
    if _doubles(kernel, length):
        matrix = transition_matrix(kernel, length)
        return (matrix if backward else matrix.T) @ vector
    stepper, weights = _uniformised(kernel, length, _LIKELY_ODDS) if kernel.is_continuous else (kernel, None)
    step = stepper.apply if backward else stepper.push
    if weights is None:
        for _ in progress.track(range(length), "Stepping", length):
            vector = step(vector)
        return vector
    total = weights[0] * vector
    for weight in progress.track(weights[1:], "Stepping", len(weights)):
        vector = step(vector)
        total += weight * vector
    return total


def transition_matrix(kernel: Kernel, length: Any) -> Array:
    """Pⁿ or exp(tQ), dense."""
    return _doubled(kernel, kernel.field.zeros(kernel.n), length, order=0).law if length else _identity(kernel)


def sum_moments(kernel: Kernel, f: Array, length: Any, start: Array, order: int) -> Moments:
    """E[S] and, if `order` is 2, E[S²], for the sum or the integral S of f along a run."""
    if _doubles(kernel, length):
        span = _doubled(kernel, f, length, order)
        return Moments(start @ span.first.sum(axis=1), start @ span.second)
    span = _stepped(kernel, f, length, start, order)
    return Moments(span.first.sum(), span.second)


def _identity(kernel: Kernel) -> Array:
    return kernel.field.indicator(np.eye(kernel.n, dtype=bool))


def _doubled(kernel: Kernel, f: Array, length: Any, order: int) -> _Span:
    if kernel.is_continuous:
        count = 2 ** max(0, math.ceil(math.log2(length) + math.log2(_clock_rate(kernel))))
        law, first, second = _stepped(kernel, f, length / count, _identity(kernel), order)
        unit = _Span(law.T, first.T, second)
    else:
        count, matrix = length, kernel.dense()
        unit = _Span(matrix, by_row(f, matrix), f * f)
    span = unit
    for bit in progress.track(f"{count:b}"[1:], "Doubling the run", count.bit_length()):
        span = _joined(kernel, span, span, order)
        if bit == "1":
            span = _joined(kernel, span, unit, order)
    return span


def _joined(kernel: Kernel, early: _Span, late: _Span, order: int) -> _Span:
    law, times = kernel.compose(early.law, late.law), kernel.field.matmul
    if order == 0:
        return early._replace(law=law)
    second = early.second + 2 * (early.first @ late.first.sum(axis=1)) + early.law @ late.second
    return _Span(law, times(early.first, late.law) + times(early.law, late.first), second)


def _visits(kernel: Kernel, f: Array, law: Array, order: int) -> Iterator[tuple[_Span, Any]]:
    """For k = 0, 1, …: the span of X₀ … Xₖ, which ends at Xₖ, and the expected sum of f² along it."""
    first, second, squares, f_squared = law * kernel.field.zero, kernel.field.zero, kernel.field.zero, f * f
    while True:
        if order == 2:
            square = f_squared @ law
            second, squares = second + 2 * (f @ first) + square, squares + square
        if order:
            first = first + by_row(f, law)
        yield _Span(law, first, second), squares
        law = kernel.push(law)
        if order == 2 or (order and law.ndim == 2):  # a mean alone does not need to know where the run ends
            first = kernel.push(first)


def _stepped(kernel: Kernel, f: Array, length: Any, start: Array, order: int) -> _Span:
    if not kernel.is_continuous:
        visits = _visits(kernel, f, start, order)
        for _ in progress.track(range(length - 1), "Stepping", length):
            next(visits)
        return next(visits)[0]
    stepper, weights = _uniformised(kernel, length, _ALL_ODDS if order else _LIKELY_ODDS)
    law, first, second = np.zeros(start.shape), np.zeros(start.shape), np.zeros(start.shape[1:])
    chances_left, largest_sum = weights[::-1].cumsum()[::-1], length * np.abs(f).max()
    visits = _visits(stepper, f, start, order)
    for k, weight in enumerate(progress.track(weights, "Stepping", len(weights))):
        if order and chances_left[k] < _NEGLIGIBLE:
            so_far = second if order == 2 else np.abs(first.sum(axis=0))
            if chances_left[k] * largest_sum**order <= _NEGLIGIBLE * np.min(so_far):
                break
        span, squares = next(visits)
        # k steps cut the time into k + 1 stays, with Dirichlet moments.
        law += weight * span.law
        first += weight * length / (k + 1) * span.first
        second += weight * length / (k + 1) * length / (k + 2) * (span.second + squares)
    return _Span(law, first, second)


def _clock_rate(kernel: Kernel) -> float:
    return float(kernel.rates.exits.max()) or 1.0


def _uniformised(kernel: Kernel, time: float, odds: float) -> tuple[Kernel, Floats]:
    """The discrete kernel, and the Poisson law of its number of steps, built outwards from the mode.

    A count exceeds its mean m by t with a chance of at most exp(−t² / 2(m + t/3)), so exp(−`odds`) is left out.
    """
    rate = _clock_rate(kernel)
    mean = rate * time
    mode, last = int(mean), int(mean + math.sqrt(2 * odds * mean) + 2 * odds / 3) + 2
    below, above = np.cumprod(np.arange(mode, 0, -1) / mean), np.cumprod(mean / np.arange(mode + 1, last))
    weights = np.concatenate([below[::-1], [1.0], above])
    return kernel.uniformised(rate), np.trim_zeros(weights / weights.sum(), "b")
