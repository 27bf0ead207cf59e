"""Finite runs in floats: shortcuts for long runs on large chains, and the control of rounding."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from markovexact import progress
from markovexact.arithmetic import evolution
from markovexact.arithmetic.floating.promise import UNIT, first_accurate
from markovexact.arithmetic.protocol import Solved
from markovexact.arrays import Floats
from markovexact.errors import AccuracyError
from markovexact.results import Moments

if TYPE_CHECKING:
    from markovexact.arithmetic.floating.kernel import FloatKernel

_LONG_SECONDS, _MOST_SECONDS = 0.5, 600
_LONG_STEPS = 2000  # π costs less than this many
_SHORT_HOP = 16  # steps; choosing a method would cost more than taking them


def _mixed_after(kernel: FloatKernel, vector: Floats, length: Any, backward: bool) -> tuple[Any, Floats] | None:
    """When a run is long and costly: a time by which `vector` has reached its limit, and that limit."""
    stepping, doubling = evolution.seconds(kernel, length)
    if min(stepping, doubling) < min(_LONG_SECONDS, evolution.step_seconds(kernel) * _LONG_STEPS):
        return None
    structure = kernel.structure
    if len(structure.closed_classes) > 1 or structure.period > 1:
        return None
    try:
        law = kernel.law.value
    except AccuracyError:
        return None
    limit = np.full(kernel.n, law @ vector) if backward else law * vector.sum()
    rest, norm = vector - limit, np.inf if backward else 1  # norms that a step cannot increase
    size, now = np.linalg.norm(rest, norm), 0
    stride: Any = 64 / evolution.expected_steps(kernel, 1) if kernel.is_continuous else 64
    while now < length / 4 and evolution.seconds(kernel, now)[0] < min(doubling, _MOST_SECONDS):
        rest, now = evolution.advance(kernel, rest, stride, backward), now + stride
        rest -= law @ rest if backward else law * rest.sum()
        if np.linalg.norm(rest, norm) <= 1e-15 * size:
            return now, limit
    return None


def advance(kernel: FloatKernel, vector: Floats, length: Any, backward: bool) -> Floats:
    if length <= _SHORT_HOP and not kernel.is_continuous:
        for _ in range(length):
            vector = kernel.apply(vector) if backward else kernel.push(vector)
        return vector
    if vector.ndim == 1 and (mixed := _mixed_after(kernel, vector, length, backward)):
        return mixed[1]
    advanced = evolution.advance(kernel, vector, length, backward)
    if backward or length == 0 or vector.min() < 0:
        return advanced
    return advanced * (vector.sum(axis=0) / np.maximum(advanced.sum(axis=0), 1e-300))  # rounding leaks mass


def _about_the_mean(kernel: FloatKernel, f: Floats, length: Any, start: Floats) -> Moments:
    """About its own mean, the second moment is the variance, and nothing large is subtracted."""
    constant = f[0] if np.abs(f).min() > np.ptp(f) else 0
    f = f - constant
    centre, usual = evolution.sum_moments(kernel, f, length, start, order=1).mean / length, f[start.argmax()]
    if abs(centre - usual) < 1e-9 * abs(usual):  # the run hardly ever sees another value, so make this one exactly 0
        centre = usual
    total, second = evolution.sum_moments(kernel, f - centre, length, start, order=2)
    return Moments(constant + (centre + total / length), (second - total * total) / length / length)


def _from_autocovariances(kernel: FloatKernel, f: Floats, length: int) -> Moments:
    """A stationary run needs only one product a step."""
    ahead = kernel.centre(f)
    weighted = kernel.law.value * ahead
    total = length * weighted.dot(ahead)
    for lag in progress.track(range(1, length), "Stepping", length):
        ahead = kernel.apply(ahead)
        total += 2 * (length - lag) * np.einsum("i,i", weighted, ahead)
    return Moments(kernel.mean(f).value, total / length / length)


def moments(kernel: FloatKernel, f: Floats, length: Any, start: Floats | None) -> Solved:
    stepping, doubling = evolution.seconds(kernel, length)
    if start is None and min(stepping, doubling) > 0.02 and (fast := kernel.reversible_route()):
        with suppress(AccuracyError):
            variance, route = first_accurate("a run's variance", [partial(fast.run_variance, f, length)])
            return Solved(Moments(kernel.mean(f).value, variance), route)
    if (mixed := _mixed_after(kernel, f, length, True)) and 2 * mixed[0] < length:
        # Once the chain has mixed, each further step adds π(f) to the sum's mean and σ² to its variance.
        with suppress(AccuracyError):
            share, limit = 2 * mixed[0] / length, kernel.asymptotic_covariance([f]).value[0, 0]
            (mean, variance), route = moments(kernel, f, 2 * mixed[0], start)
            mean = share * mean + (1 - share) * kernel.mean(f).value
            return Solved(Moments(mean, share * share * variance + (1 - share) * limit / length), route)
    with np.errstate(over="ignore", invalid="ignore"):
        if start is None and not kernel.is_continuous and stepping < min(doubling, _MOST_SECONDS):
            mean, variance = _from_autocovariances(kernel, f, length)
        else:
            mean, variance = _about_the_mean(kernel, f, length, kernel.law.value if start is None else start)
    if not np.isfinite(variance):
        raise AccuracyError("The squares of this run's sums are beyond the range of floats. Scale f down.")
    roundings = 100 * kernel.n**0.5 if doubling < stepping else 10 + evolution.expected_steps(kernel, length)
    return Solved(Moments(mean, max(variance, 0.0)), replace(evolution.MOMENT_ROUTE, error=UNIT * roundings))
