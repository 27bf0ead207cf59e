"""Rates from drift and minorization, by Hairer and Mattingly's form of Harris's theorem, for m steps at a time.

Let U = V − min V. Suppose PᵐU ≤ λU + K, and Pᵐ(x, ·) ≥ εQ wherever U < R. Give two different states the distance
2 + βU(x) + βU(y). If U(x) + U(y) ≥ R, the drift shrinks its mean by (2 + β(λR + 2K)) / (2 + βR) in m steps. If not,
both are in the small set, where coupling shrinks it by max(1 − ε + βK, λ). With ᾱ the largest of these, and
π(U) ≤ K / (1 − λ), the total variation after n steps from μ is at most ᾱ^⌊n/m⌋ · (1 + β(μ(U) + π(U)) / 2).
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from markovexact.analysis.arguments import Function, require_one_law, require_whole, run_length
from markovexact.analysis.ergodicity import following
from markovexact.analysis.ergodicity.drift import drift_values
from markovexact.analysis.ergodicity.ladder import Ladder
from markovexact.analysis.rounding import require_finite
from markovexact.arithmetic.protocol import Kernel
from markovexact.arrays import Floats
from markovexact.core import Core
from markovexact.errors import UndefinedError
from markovexact.tables import Table, Tabular
from markovexact.text import in_brief, listing

_JOB, _REMEDY = "A search over level sets and steps", "Call drift and minorization for a set that you choose."
_AIM = 0.01  # bounds are ranked by the time at which they reach this distance
_MARGIN = 1e-11  # constants are moved this far, relatively, to the safe side of their rounding
_FALLS = np.concatenate([np.geomspace(1e-6, 0.1, 16), np.linspace(0.15, 0.95, 17), [0.99, 0.999, 1]])  # of 1 − λ
_MOST_RUNGS = 200
_LEAST_LOG = -700  # a bound must not underflow to 0


class Geometric(NamedTuple):
    """The bound `constant` · exp(−`decay` · ⌊n / `steps`⌋)."""

    constant: float
    decay: float
    steps: Any

    def at(self, lengths: list[Any]) -> Floats:
        rounds = np.array([float(min(length // self.steps, 1e300)) for length in lengths])
        logs = math.log(self.constant) - np.where(rounds > 0, self.decay, 0) * rounds if self.constant else -math.inf
        return np.exp(np.clip(logs + np.zeros(len(rounds)), _LEAST_LOG, 0))

    @property
    def time(self) -> float:
        """When the bound reaches the aim."""
        rounds = math.log(max(self.constant / _AIM, 2)) / self.decay if self.decay > 0 else math.inf
        return float(self.steps) * max(1.0, float(np.ceil(rounds)))


def decay_of(gain: float) -> float:
    """−log(1 − gain), a little understated."""
    return -math.log1p(-min(gain, 1) * (1 - _MARGIN)) if gain > 0 else 0.0


class Contraction(NamedTuple):
    """The constants of the theorem, for the `size` states of least V."""

    bound: Geometric
    size: int
    epsilon: float
    fall: float  # 1 − λ
    excess: float  # K
    beta: float


def contraction(laws: Floats, steps: Any, *, values: Floats, start: Floats | None, proper: bool) -> Contraction:
    """The best constants for the m-step `laws`. With `proper`, the set of all states is left out."""
    heights = values - values.min()
    order = np.argsort(heights, kind="stable")
    sizes = np.flatnonzero(np.diff(heights[order]) > 0) + 1
    epsilons = np.minimum.accumulate(laws[:, order], axis=1).sum(axis=0)
    if not proper or not len(sizes):
        return Contraction(Geometric(1, decay_of(epsilons[-1]), steps), len(order), epsilons[-1], 1, heights.max(), 0)
    ahead, falls = heights @ laws * (1 + _MARGIN), _FALLS[:, None]
    excess = np.maximum((ahead - (1 - falls) * heights).max(axis=1, keepdims=True), _MARGIN * heights[order[sizes[0]]])
    epsilon, level = epsilons[sizes - 1] * (1 - _MARGIN), heights[order[sizes]]
    share = excess / level  # K / R; below, β is in units of 1 / R, so that nothing overflows
    with np.errstate(all="ignore"):
        # The β at which coupling and drift give the same factor. Any β > 0 gives a true bound.
        lean = falls - epsilon
        root = np.sqrt(lean * lean + 8 * epsilon * share)
        beta = np.where(lean > 0, 4 * epsilon / (lean + root), (root - lean) / (2 * share))
        gains = np.minimum(np.minimum(epsilon - beta * share, beta * (falls - 2 * share) / (2 + beta)), falls)
        constants = 1 + beta / level * ((heights.max() if start is None else start @ heights) + excess / falls) / 2
        times = np.where(gains > 0, np.log(constants / _AIM) / -np.log1p(-np.minimum(gains, 1 - _MARGIN)), np.inf)
    i, j = np.unravel_index(np.argmin(np.nan_to_num(times, nan=np.inf, posinf=np.inf)), times.shape)
    bound = Geometric(constants[i, j], decay_of(gains[i, j]), steps) if times[i, j] < np.inf else Geometric(1, 0, steps)
    return Contraction(bound, int(sizes[j]), epsilons[sizes[j] - 1], _FALLS[i], excess[i, 0], beta[i, j] / level[j])


class Powers:
    """The m-step laws that a search tries: for the given `steps`, or for 1, 2, 4, …"""

    def __init__(self, kernel: Kernel, steps: Any) -> None:
        following.require_dense(kernel, _JOB, _REMEDY, products=100)
        self.ladder, self.steps = Ladder(kernel), steps
        self._given = None if steps is None else following.laws_after(kernel, steps, _JOB, _REMEDY)

    def __iter__(self) -> Iterator[tuple[Any, Floats]]:
        if self._given is not None:
            yield self.steps, self._given
            return
        for rung in range(_MOST_RUNGS):
            if self.ladder.building_seconds(rung) > following.MOST_SECONDS:
                return
            laws = self.ladder.power(rung)
            yield self.ladder.length(rung), laws
            if np.ptp(laws, axis=1).sum() < 1e-9:  # nothing is left to forget
                return


Found = TypeVar("Found")


def ranked(powers: Powers, attempt: Callable[[Floats, Any], Found], bound: Callable[[Found], Geometric]) -> list[Found]:
    """The attempts, led by the one whose bound reaches the aim first. None can do so in fewer steps than its own m."""
    found: list[Found] = []
    for steps, laws in powers:
        if found and steps >= min(bound(each).time for each in found):
            break
        found.append(attempt(laws, steps))
    return sorted(found, key=lambda each: bound(each).time)


def contractions(powers: Powers, values: Floats, start: Floats | None) -> list[Contraction]:
    """The ranked constants on proper level sets, or failing that on all states, where the bound is Doeblin's."""
    for proper in (True, False):
        found = ranked(powers, partial(contraction, values=values, start=start, proper=proper), lambda c: c.bound)
        if found[0].bound.decay > 0:
            break
    return found


@dataclass(frozen=True, repr=False)
class LevelSet(Tabular):
    """The `states` with V ≤ `level`, where m = `steps` steps minorize with `epsilon`, and PᵐV ≤ `lam` · V + `b`.

    From any state, the total variation after n steps is then at most `constant` · `rate` ^ ⌊n / m⌋.
    """

    level: Any
    states: list[Any]
    steps: Any
    epsilon: float
    lam: float
    b: float
    rate: float
    constant: float

    def table(self) -> Table:
        rows = [
            ["set", f"V ≤ {in_brief(self.level)}: {listing(self.states, len(self.states))}"],
            *zip(("steps", "ε", "λ", "b"), (self.steps, self.epsilon, self.lam, self.b), strict=True),
            ["rate", self.rate],
            ["constant", self.constant],
        ]
        return Table("Best level set", ["quantity", "value"], rows)


def best_level_set(chain: Core, V: Function, steps: Any = None) -> LevelSet:
    """The set {V ≤ level} on which drift and minorization together prove the quickest convergence.

    A larger set makes the drift easier and ε smaller. Every level is tried, for `steps` or else for 1, 2, 4, … steps.
    The set of all states, which needs no drift, is the last resort. The constants are floats.

    >>> best = mx.models.reset_walk(0.25, 10).best_level_set(lambda x: 2 ** abs(x), steps=2)
    >>> best.epsilon, best.rate < 1
    (0.1875, True)
    """
    require_whole(chain, "best_level_set")
    require_one_law(chain, "best_level_set")
    require_aperiodic(chain)
    exact = drift_values(chain, V)
    require_finite(chain.field.floats(exact), "V")
    values = chain.field.floats(exact)
    best = contractions(Powers(chain.kernel.in_floats(), read_steps(chain, steps)), values, None)[0]
    if best.bound.decay == 0:
        raise UndefinedError(
            f"With steps={in_brief(best.bound.steps)}, no level set of V is both small and large enough for its "
            "drift. Use more steps, or leave steps out to have them chosen."
        )
    order = np.argsort(values, kind="stable")[: best.size]
    level, states = chain.field.export(exact[order[-1]]), chain.states.take(np.sort(order))
    b, rate = float(best.excess + best.fall * values.min()), math.exp(-best.bound.decay)
    lam, constant = float(1 - best.fall), float(best.bound.constant)
    return LevelSet(level, states, best.bound.steps, min(float(best.epsilon), 1.0), lam, b, rate, constant)


def read_steps(chain: Core, steps: Any) -> Any:
    return None if steps is None else run_length(chain, steps, "steps", positive=True)


def require_aperiodic(chain: Core) -> None:
    if chain.structure.period > 1:
        raise UndefinedError(
            f"The chain is periodic, with period {chain.structure.period}, so it never forgets its start and no "
            "bound on the distance tends to 0. Use chain.lazy(), which has the same π and is aperiodic."
        )
