"""Finite runs in floats: shortcuts for long runs on large chains, and the control of rounding."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from markovexact import progress
from markovexact.arithmetic import evolution
from markovexact.arithmetic.floating.mixing import STRIDE, VANISHING, Mixing
from markovexact.arithmetic.floating.promise import (
    TOLERANCE,
    UNIT,
    VARIANCE_FLOOR,
    Missed,
    finite,
    first_accurate,
    removable_constant,
)
from markovexact.arithmetic.floating.starts import random_starts
from markovexact.arithmetic.protocol import Kernel, Solved
from markovexact.arrays import Floats
from markovexact.errors import AccuracyError
from markovexact.results import Moments, Route

if TYPE_CHECKING:
    from markovexact.arithmetic.floating.kernel import FloatKernel
    from markovexact.arithmetic.floating.reversible import Reversible

_SHORT_HOP = 16  # steps; choosing a method would cost more than taking them
_WORTH_QUADRATURE, _MOST_SECONDS = 0.02, 600  # seconds
_PROBES = 3
_MIXED = 1e-15  # the distance from a limit that counts as none, relative to the answer
_TAIL_ERROR = 1e-10  # of a variance, from the terms that `_after_mixing` leaves out
_FLOOR = VARIANCE_FLOOR / TOLERANCE  # of var(f): the least variance per step that errors are relative to
_CANCELLED = 500 * UNIT / _FLOOR  # the error there, where a run's second moment rose and fell again


def advance(kernel: FloatKernel, vector: Floats, length: Any, backward: bool) -> Floats:
    """The law μPⁿ, or with `backward` the function Pⁿf."""
    if length <= _SHORT_HOP and not kernel.is_continuous:
        for _ in range(length):
            vector = kernel.apply(vector) if backward else kernel.push(vector)
        return vector
    if vector.ndim == 1 and (mixing := Mixing.if_worthwhile(kernel, length)):
        law = mixing.law
        limit = np.full(kernel.n, law @ vector) if backward else law * vector.sum()
        size = law @ np.abs(vector) if backward else np.abs(vector).sum()  # f may be huge on rare states
        if mixing.time_until(vector - limit, _MIXED * size, backward=backward) <= length:
            return limit
    advanced = evolution.advance(kernel, vector, length, backward)
    if backward or length == 0 or vector.min() < 0:
        return advanced
    return advanced * (vector.sum(axis=0) / np.maximum(advanced.sum(axis=0), 1e-300))  # rounding leaks mass


def moments(kernel: FloatKernel, f: Floats, length: Any, start: Floats | None) -> Solved:
    """The mean and the variance of the average of f along a run from the law `start`, or from π."""
    stepping, doubling = evolution.seconds(kernel, length)
    shortcuts = [partial(_after_mixing, kernel, f, length, start, Mixing.if_worthwhile)]
    if start is None and min(stepping, doubling) > _WORTH_QUADRATURE and (fast := kernel.reversible_route()):
        shortcuts.insert(0, partial(_by_quadrature, fast, f, length))
    if start is None and not kernel.is_continuous and stepping < min(doubling, _MOST_SECONDS):
        shortcuts.append(partial(_from_autocovariances, kernel, f, length))
    for shortcut in shortcuts:  # one at a time, since a shortcut that does not apply is no news for `explain`
        with suppress(AccuracyError):
            return first_accurate("a run's variance", [shortcut])
    routes = [partial(_by_recursion, kernel, f, length, start)]
    if doubling < stepping:  # which loses the variance of a run of some 1e30 steps
        routes.append(partial(_after_mixing, kernel, f, length, start, Mixing.briefly))
    return first_accurate("a run's variance", routes)


def _by_quadrature(fast: Reversible, f: Floats, length: Any) -> Solved:
    _require_known_weights(fast.kernel, fast.kernel.centre(f))
    variance, route = fast.run_variance(f, length)
    return _with_stationary_mean(fast.kernel, f, variance, route)


def _with_stationary_mean(kernel: FloatKernel, f: Floats, variance: float, route: Route) -> Solved:
    mean = kernel.mean(f)
    return Solved(Moments(mean.value, max(variance, 0.0)), replace(route, error=max(route.error, mean.route.error)))


def _require_known_weights(kernel: FloatKernel, centred: Floats) -> None:
    if not kernel.underflow(centred * centred) <= UNIT * (kernel.law.value @ (centred * centred)):
        raise Missed("f varies mostly on states whose π is too small for floats")


def _step_rounding(kernel: Kernel) -> float:
    """The relative error that one step can add. A row may miss 1 by a little, always in the same way."""
    bias = 0 if kernel.is_continuous else np.abs(kernel.apply(np.ones(kernel.n)) - 1).max()
    return (3 if kernel.is_continuous else 2) * UNIT + float(bias)


def _by_recursion(kernel: FloatKernel, f: Floats, length: Any, start: Floats | None) -> Solved:
    """About its own mean, the second moment is the variance, and nothing large is subtracted."""
    law, law_error = (kernel.law.value, kernel.law.route.error) if start is None else (start, 0.0)
    if start is None:
        _require_known_weights(kernel, kernel.centre(f))
    constant = removable_constant(f)
    f = f - constant
    centre, usual = evolution.sum_moments(kernel, f, length, law, order=1).mean / length, f[law.argmax()]
    if abs(centre - usual) < 1e-9 * abs(usual):  # the run hardly ever sees another value, so make this one exactly 0
        centre = usual
    total, second = evolution.sum_moments(kernel, f - centre, length, law, order=2)
    variance = max((second - total * total) / length / length, 0.0)
    if not np.isfinite(second):
        raise Missed("the squares of the run's sums are beyond the range of floats, so scale f down")
    stepping, doubling = evolution.seconds(kernel, length)
    if stepping <= doubling:
        error = _step_rounding(kernel) * (1000 + evolution.expected_steps(kernel, length))
    else:
        error = _doubling_error(kernel, f - centre, length, law, Moments(total / length, variance))
    found = Moments(constant + (centre + total / length), variance)
    return Solved(found, replace(evolution.MOMENT_ROUTE, error=error + law_error + _CANCELLED))


def _doubling_error(kernel: FloatKernel, centred: Floats, length: Any, law: Floats, found: Moments) -> float:
    """Rounding acts as a small change of f, which moves the standard deviation by at most that change's own.

    That is at most the size of the change, against a deviation that falls as 1/√n. On a very long run it matters only
    if the change can fall on a mode that is as slow as the run, which a few random changes show.
    """
    steps = evolution.expected_steps(kernel, length)
    rounding, worst = 100 * UNIT * (kernel.n**0.5 + math.log2(steps + 2)), 4 * UNIT * math.sqrt(steps / _FLOOR)
    if worst <= TOLERANCE / 10:
        return rounding + worst

    def deviation(change: Floats) -> float:
        mean = evolution.sum_moments(kernel, change, length, law, order=1).mean / length
        total, second = evolution.sum_moments(kernel, change - mean, length, law, order=2)
        return math.sqrt(max(second - total * total, 0)) / length

    changes = islice(random_starts(kernel.apply, kernel.n), _PROBES)
    moved = 16 * UNIT * max(deviation(centred * change) for change in changes)
    spread = evolution.sum_moments(kernel, centred * centred, length, law, order=1).mean / length
    variance = max(found.variance, _FLOOR * spread / steps, VANISHING)
    return rounding + finite(moved / math.sqrt(variance) + rounding * found.mean**2 / variance)


def _variance_per_step(kernel: FloatKernel, centred: Floats, summed: Floats, lags: int) -> tuple[float, float]:
    """π(f̄ · `summed`), which adds up autocovariances, and the relative error that their cancellation leaves."""
    terms = kernel.law.value * centred * summed
    value, floor = float(terms.sum()), _FLOOR * float(kernel.law.value @ centred**2)
    rounding = kernel.law.route.error + 8 * UNIT * math.sqrt(lags + 1)
    return value, finite(rounding * np.abs(terms).sum() / max(value, floor, VANISHING))


def _from_autocovariances(kernel: FloatKernel, f: Floats, length: int) -> Solved:
    """A stationary run needs only one product a step."""
    ahead = centred = kernel.centre(f)
    _require_known_weights(kernel, centred)
    summed = centred.copy()
    for lag in progress.track(range(1, length), "Stepping", length):
        ahead = kernel.apply(ahead)
        summed += 2 * (length - lag) / length * ahead
    value, error = _variance_per_step(kernel, centred, summed, length)
    route = Route("a sum of autocovariances", "the run is stationary", error + _step_rounding(kernel) * length)
    return _with_stationary_mean(kernel, f, value / length, route)


def _after_mixing(
    kernel: FloatKernel,
    f: Floats,
    length: Any,
    start: Floats | None,
    search: Callable[[FloatKernel, Any], Mixing | None],
) -> Solved:
    """Follow the run until its moments grow in a straight line, and carry that line on.

    The variance of a sum adds up the covariances of f(Xᵢ) and f(Xⱼ), for i ≤ j. Those of a late j are the stationary
    ones if, for each i, either the law of Xᵢ has reached π, or f has lost its memory over the lag j − i. It takes both:
    f may forget at once while its spread follows a slow mode. The slope is the sum of the autocovariances that the run
    has seen. It is not σ², which also counts faint modes that are far slower than the run is long.
    """
    if not (mixing := search(kernel, length)):
        raise Missed("the run is short, or has no limit")
    centred = kernel.centre(f)
    _require_known_weights(kernel, centred)
    lags, followed, summed = _memory(mixing, centred, length)
    if start is not None:
        # A later step gets the wrong variance by at most this distance times the largest f̄ and the largest sum.
        size = float(np.abs(centred).max()) or 1.0
        negligible = _TAIL_ERROR * _FLOOR / 20 * (mixing.law @ (centred / size) ** 2) / (lags + 1)
        followed += mixing.time_until(start - mixing.law, negligible, backward=False)
    if not 0 < followed < length / 2:
        raise Missed("the run does not mix in time")
    # Continuous time has no term of lag 0 to count once.
    slope, error = _variance_per_step(kernel, centred, 2 * summed - (0 if kernel.is_continuous else centred), lags)
    is_stationary_sum = start is None and not kernel.is_continuous
    early = (
        _from_autocovariances(kernel, f, followed) if is_stationary_sum else _by_recursion(kernel, f, followed, start)
    )
    share, limit = followed / length, kernel.mean(f)
    mean = share * early.value.mean + (1 - share) * limit.value
    variance = share * share * early.value.variance + (1 - share) * max(slope, 0) / mixing.rate / length
    error += _step_rounding(mixing.stepper) * lags + _TAIL_ERROR + max(early.route.error, limit.route.error)
    return Solved(Moments(mean, variance), Route("following the run until it has mixed", "the run is long", error))


def _memory(mixing: Mixing, centred: Floats, length: Any) -> tuple[int, Any, Floats]:
    """The steps and the time after which Pᵏf̄ no longer matters, and the sum of Pᵏf̄ until then.

    What is left changes the sum of n values by at most n times its largest entry, and is held against the standard
    deviation of that sum, σ√n.
    """
    weighted, summed = mixing.law * centred, np.zeros(len(centred))
    variance, spread = float(weighted @ centred), math.sqrt(min(length, 1e300)) * math.sqrt(mixing.rate)
    for steps, ahead in mixing.deviations(centred, backward=True):
        summed += ahead
        if steps and steps % STRIDE == 0:
            sigma = math.sqrt(max(2 * float(weighted @ summed) - variance, _FLOOR * variance))
            negligible = max(_TAIL_ERROR / 100 * sigma / (spread + steps), VANISHING)
            if np.abs(ahead).max() <= negligible:
                return steps, mixing.time_for(steps, float(np.abs(centred).max()), negligible), summed
    raise Missed("f does not lose its memory in time")
