"""The constants whose existence Douc and Le Corff prove. Their total variation is the L¹ distance, twice ours."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from markovexact.analysis.arguments import Function, function, require_one_law, require_whole, whole_number
from markovexact.analysis.ergodicity import following
from markovexact.analysis.ergodicity.correlation import slowest_decay
from markovexact.analysis.ergodicity.distance import farthest_pair, require_pairs
from markovexact.analysis.ergodicity.drift import drift_floats, drift_values, likeliest
from markovexact.analysis.ergodicity.harris import require_aperiodic
from markovexact.analysis.ergodicity.order import absolute, greatest
from markovexact.analysis.hitting import solve_on
from markovexact.analysis.variance import solve_poisson
from markovexact.arithmetic.protocol import Kernel
from markovexact.arrays import Array, Floats
from markovexact.core import Core
from markovexact.errors import AccuracyError, UndefinedError
from markovexact.tables import Table, Tabular

_JOB, _REMEDY = "Comparing all pairs of states at many times", "convergence_bounds needs no pairs."
_SLACK = 1e-13  # what a distance may be off by
_FORGOTTEN = 1e-10  # a later distance would be mostly slack
_GROWTH = 16  # after this many rounds, only some are looked at: each is later than the last by one part in this many
_MOST_ROUNDS = 10**14
_MOST_STEPS = 2**900


@dataclass(frozen=True, repr=False)
class Forgetting(Tabular):
    """For all x, x′ and n, with k = ⌊n / `steps`⌋: ‖Pⁿ(x, ·) − Pⁿ(x′, ·)‖₁ ≤ `rho`ᵏ · (V(x) + V(x′)).

    No ϱ below `lower` would do. For every start μ it follows that ‖μPⁿ − π‖₁ ≤ `alpha` · `rho`ᵏ · μ(V).
    """

    rho: float
    lower: float
    alpha: float
    steps: int

    def table(self) -> Table:
        rows = [["ϱ", self.rho], ["least possible ϱ is at least", self.lower], ["α", self.alpha], ["steps", self.steps]]
        return Table("Forgetting the start", ["quantity", "value"], rows)


def forgetting(chain: Core, V: Function, steps: int | None = None) -> Forgetting:
    """A `.rho` below 1 with ‖Pⁿ(x, ·) − Pⁿ(x′, ·)‖₁ ≤ ϱⁿ(V(x) + V(x′)) for all states and all n, close to the least.

    There is none if two states with V = 1 share no destination. The theorem then holds for m `steps` at a time, and
    by default m is the first of 1, 2, 4, … that works. The constants are floats.

    >>> round(mx.MarkovChain([[0.9, 0.1], [0.4, 0.6]]).forgetting([1, 1]).rho, 4)
    0.5
    """
    require_whole(chain, "forgetting")
    require_one_law(chain, "forgetting")
    require_aperiodic(chain)
    values, kernel = drift_floats(chain, V), chain.kernel.in_floats()
    following.require_dense(kernel, _JOB, _REMEDY, products=200)
    require_pairs(kernel, _JOB, _REMEDY, times=100)
    m = 1 if steps is None else whole_number(steps, "steps", 1)
    laws = following.laws_after(kernel, m, _JOB, _REMEDY)
    while farthest_pair(kernel.field, laws, values) > 1 - 10 * _SLACK:
        if steps is not None or m > _MOST_STEPS:
            raise UndefinedError(
                f"After {m:.3g} steps, two states with V = 1 still share next to nothing, so no ϱ is below 1. "
                "Use more steps, or a larger V."
            )
        m, laws = 2 * m, kernel.compose(laws.T, laws.T).T
    lower, rho = _rate(kernel, laws, values)
    lower = max(lower, math.exp(-m * slowest_decay(kernel)) if kernel.n > 1 else 0)
    return Forgetting(rho, min(lower, rho), 1 + float(kernel.law.value @ values), m)


def _rate(kernel: Kernel, step: Floats, values: Floats) -> tuple[float, float]:
    """Bounds on the supremum of a(k)^(1/k), where a(k) is the largest weighted distance after k rounds of `step`.

    a never grows, which covers the rounds that are skipped. Beyond round k, a(k + j) ≤ a(j) · δ(k), where δ is
    Dobrushin's coefficient, either plain or in the norm that V weighs.
    """
    field, ones, limit = kernel.field, np.ones(kernel.n), kernel.law.value
    lower, head, best = 0.0, 0.0, 1.0
    rounds, stride, moved = 1, 1, following.without_mass(step, limit)
    while rounds < _MOST_ROUNDS:
        if rounds >= 2 * _GROWTH * stride:
            stride, step = 2 * stride, kernel.compose(step.T, step.T).T
        distance = farthest_pair(field, moved, values)
        lower = max(lower, max(distance - _SLACK, 0) ** (1 / rounds))
        head = max(head, (distance + _SLACK) ** (1 / (rounds + stride - 1)))
        if rounds & (rounds - 1) == 0 or distance < _FORGOTTEN:
            plain, weighted = farthest_pair(field, moved, ones), farthest_pair(field, values[:, None] * moved, values)
            tail = min(plain + _SLACK, weighted + _SLACK * values.max()) ** (1 / rounds)
            best = min(best, max(head, tail))
            if tail <= head or plain < _FORGOTTEN:
                break
        rounds, moved = rounds + stride, following.without_mass(step @ moved, limit)
    if best >= 1:
        raise AccuracyError("This chain forgets so slowly that ϱ rounds to 1. Use more steps.")
    return lower, math.nextafter(best, 1)


def poisson_bound(chain: Core, V: Function, f: Function | None = None) -> Any:
    """The least γ with |ĥ| ≤ γV, for the Poisson solution ĥ of `f`, or with no `f` of every function with |f| ≤ V.

    >>> mx.models.hard_core(2, 2, p="1/2").poisson_bound(lambda x: 1 + sum(x), "occupied")
    Fraction(144, 49)
    """
    require_one_law(chain, "poisson_bound")
    field, values = chain.field, drift_values(chain, V)
    if f is not None:
        return field.export(greatest(field, absolute(field, solve_poisson(chain, function(chain, f)).value) / values))
    require_whole(chain, "γ for every function", "Give an f")
    following.require_dense(chain.kernel, "γ for every function", "Give an f.", products=10)
    return field.export(greatest(field, absolute(field, _deviation_matrix(chain)) @ values / values))


def _deviation_matrix(chain: Core) -> Array:
    """The matrix that takes f to ĥ."""
    law, states = chain.kernel.law.value, np.arange(chain.n_states)
    others = states != likeliest(chain)
    visits = solve_on(chain, others, following.units(chain.kernel, states)).value
    pinned = visits - visits.sum(axis=1)[:, None] * law
    return pinned - law @ pinned
