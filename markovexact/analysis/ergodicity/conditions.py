"""Which of the conditions in Jones's Theorems 1 and 9, each enough for a central limit theorem, a chain meets."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from markovexact.analysis.arguments import Function, StateSet, choice, function, require_whole, subset
from markovexact.analysis.classes import is_reversible
from markovexact.analysis.ergodicity.drift import (
    Drift,
    bulk,
    drift_function,
    drift_of,
    drift_values,
    exponent,
    net_change,
    return_values,
)
from markovexact.analysis.ergodicity.order import absolute, below, position_of_largest
from markovexact.analysis.rounding import require_squarable
from markovexact.analysis.variance import solve_covariance
from markovexact.arrays import Array, Mask
from markovexact.core import Core
from markovexact.errors import InvalidChainError
from markovexact.tables import Table, Tabular
from markovexact.text import in_brief, quote

_FINITE = (
    "These verdicts are about this finite chain, on which every moment is finite and ergodicity is always uniform. "
    "A truncation proves nothing about the countable chain's tail, where any of them may fail."
)
_STATEMENTS = {
    "ergodic": "Harris ergodic, as both theorems assume",
    "1.1": "geometric drift, and f² ≤ V",
    "1.2": "polynomial drift, and |f| ≤ V^(τ+η−1)",
    "9.1": "polynomially ergodic of order m > 1, f bounded",
    "9.2": "polynomially ergodic, π|f|^(2+δ) finite, mδ > 2 + δ",
    "9.3": "geometrically ergodic, π|f|^(2+δ) finite",
    "9.4": "geometrically ergodic, π(f² log⁺|f|) finite",
    "9.5": "geometrically ergodic, reversible, π(f²) finite",
    "9.6": "uniformly ergodic, π(f²) finite",
    "positive": "σ² > 0, so that the limit is not degenerate",
}
Finding = tuple[bool, str]


class Condition(NamedTuple):
    statement: str
    holds: bool
    evidence: str

    def __bool__(self) -> bool:
        return self.holds


@dataclass(frozen=True, repr=False)
class CltConditions(Tabular):
    """`conditions["9.5"]` is condition 5 of Theorem 9. The other keys are "ergodic" and "positive"."""

    conditions: dict[str, Condition]

    def __getitem__(self, name: str) -> Condition:
        choice(name, "The condition", self.conditions)
        return self.conditions[name]

    def table(self) -> Table:
        rows = [[name, "yes" if holds else "no", what, why] for name, (what, holds, why) in self.conditions.items()]
        return Table("Conditions for a central limit theorem", ["condition", "holds", "what", "why"], rows, [_FINITE])


def clt_conditions(
    chain: Core, f: Function, V: Function | None = None, small_set: StateSet = None, tau: Any = Fraction(1, 2)
) -> CltConditions:
    """Which conditions of Jones's Theorems 1 and 9 hold for `f`, each with its evidence.

    Theorem 1 depends on `V`, which is by default `drift_function(small_set)`, scaled to suit f. The default small set
    is the least level set of V outside which V falls. `tau` is the exponent of the polynomial drift.

    >>> found = mx.models.reset_walk(0.25, 20).clt_conditions("position", V=lambda x: 2.5 ** abs(x))
    >>> found["1.1"].holds, found["9.5"].holds
    (True, False)
    """
    require_whole(chain, "clt_conditions")
    values, power = function(chain, f), exponent(tau)
    require_squarable(values)
    if power == 1:
        raise InvalidChainError("tau is 1, and here it is the exponent of the polynomial drift. Give 0 ≤ tau < 1.")
    heights = None if V is None else drift_values(chain, V)
    closed, period = len(chain.structure.closed_classes), chain.structure.period
    ergodic = closed == 1 and period == 1
    findings = dict.fromkeys(_STATEMENTS, (False, "the chain is not Harris ergodic"))
    findings["ergodic"] = ergodic, f"{closed:,} closed class{'es' * (closed > 1)}, period {period}"
    if ergodic:
        findings |= _theorem_1(chain, values, heights, small_set, power) | _theorem_9(chain, values)
    if closed == 1:
        findings["positive"] = _has_variance(chain, values)
    return CltConditions({name: Condition(_STATEMENTS[name], *finding) for name, finding in findings.items()})


def _theorem_1(chain: Core, f: Array, V: Array | None, small_set: StateSet, tau: Fraction) -> dict[str, Finding]:
    field = chain.field
    if V is None:
        scale = field.largest(np.append(f * f, field.one)) ** (math.ceil(1 / (2 * tau)) if 0.05 <= tau < 0.5 else 1)
        times = return_values(chain, bulk(chain)) if small_set is None else drift_function(chain, small_set)
        V = function(chain, times) * scale
    inside = _least_level_set(chain, V) if small_set is None else subset(chain, small_set)
    geometric, polynomial = (drift_of(chain, V, inside, power) for power in (Fraction(1), tau))
    size = f"{inside.sum():,} of {chain.n_states:,} states"
    return {
        "1.1": _with_drift(geometric, size, _squares_fit(chain, f, V)),
        "1.2": _with_drift(polynomial, size, _powers_fit(chain, f, V, tau)),
    }


def _least_level_set(chain: Core, V: Array) -> Mask:
    field = chain.field
    return ~below(field, -V, -field.largest(V[~below(field, net_change(chain.kernel, V), field.zero)]))


def _with_drift(found: Drift, size: str, fit: Finding) -> Finding:
    if not found.holds:
        return False, f"the drift fails at {quote(found.worst_state)}"
    return fit[0], f"d = {in_brief(found.d, 20)}, b = {in_brief(found.b, 20)}, C has {size}; {fit[1]}"


def _squares_fit(chain: Core, f: Array, V: Array) -> Finding:
    field, ratios = chain.field, f * f / V
    worst = position_of_largest(field, ratios)
    top, one = ratios[worst : worst + 1], field.zeros(1) + field.one
    if below(field, top, one)[0] or not field.differ(top, one, 1e-14)[0]:
        return True, "f² ≤ V"
    factor = in_brief(field.export(top[0]), 20)
    return False, f"f² is {factor} times V at {quote(chain.states[worst])}, so that multiple of V would do"


def _powers_fit(chain: Core, f: Array, V: Array, tau: Fraction) -> Finding:
    sizes, heights = chain.field.floats(absolute(chain.field, f)), chain.field.floats(V)
    large = np.flatnonzero(sizes > 1)
    with np.errstate(divide="ignore"):
        needs = np.log(sizes[large]) / np.log(np.maximum(heights[large], 1))
    if needs.max(initial=0) <= tau * (1 + 1e-14):
        return True, f"τ = {float(tau):.6g}, and the least η is {needs.max(initial=0) + 1 - tau:.6g}"
    return False, f"|f| exceeds V^τ at {quote(chain.states[large[needs.argmax()]])}, so no η ≤ 1 will do"


def _theorem_9(chain: Core, f: Array) -> dict[str, Finding]:
    square = f"π(f²) = {in_brief(chain.field.export(chain.kernel.mean(f * f).value), 20)}"
    reversible = is_reversible(chain)
    return dict.fromkeys(
        ["9.1", "9.2", "9.3", "9.4"], (True, "uniformly ergodic, and f takes finitely many values")
    ) | {
        "9.5": (reversible, square if reversible else "detailed balance fails"),
        "9.6": (True, f"finite and aperiodic, so some power of P minorizes all states; {square}"),
    }


def _has_variance(chain: Core, f: Array) -> Finding:
    field, limit = chain.field, solve_covariance(chain, [f]).value[0]
    spread = field.zeros(1) + chain.kernel.variance(f).value
    # In floats, a σ² under 1e-12 of var(f) cannot be told from 0.
    return bool(field.differ(limit + spread, spread, 1e-12)[0]), f"σ² = {in_brief(field.export(limit[0]), 20)}"
