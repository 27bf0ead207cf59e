"""Drift conditions: PV − V ≤ −d·V^τ + b·1_C for a function V ≥ 1. In continuous time, QV takes the place of PV − V."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from markovexact.analysis.arguments import Function, StateSet, function, require_one_law, require_whole, subset
from markovexact.analysis.ergodicity.order import below, position_of_largest
from markovexact.analysis.hitting import solve_on, sure_to_reach
from markovexact.analysis.rounding import require_below, require_finite
from markovexact.arithmetic import field_for
from markovexact.arithmetic.literals import as_fraction
from markovexact.arithmetic.protocol import Field, Kernel
from markovexact.arrays import Array, Floats, Mask, objects
from markovexact.core import Core
from markovexact.errors import AccuracyError, InvalidChainError, ParameterError, UndefinedError
from markovexact.results import StateVector
from markovexact.tables import Table, Tabular
from markovexact.text import in_brief, quote

_NET_ROUNDING = 1e-15  # a rise and a fall of V this close are equal, as far as floats can tell
_MOST_ROOT = 64
_LARGEST_V = 1e305  # sums of a few values must not overflow
_BULK = 0.75


@dataclass(frozen=True, repr=False)
class Drift(Tabular):
    """The largest `d`, and the smallest `b` for it, with `change` = PV − V ≤ −d·V^τ + b·1_C = `bound`.

    The condition `holds` if d > 0. `worst_state` is the state outside C that limits d. When C is every state, any d
    would do: it is then 1, and `worst_state` is the state that sets b.
    """

    holds: bool
    d: Any
    b: Any
    tau: Any
    worst_state: Any
    change: StateVector
    bound: StateVector
    is_continuous: bool
    #: 1 − τ, which a float `tau` near 1 would not give.
    _shortfall: Any

    def __bool__(self) -> bool:
        return self.holds

    @property
    def lam(self) -> Any:
        """The λ of the form PV ≤ λV + b, with the same b."""
        if self._shortfall != 0 or self.is_continuous:
            raise UndefinedError("Only a geometric drift (tau=1) in discrete time has the form PV ≤ λV + b. Use d.")
        return 1 - self.d

    @property
    def order(self) -> Any:
        """The order τ / (1 − τ) of polynomial convergence that the condition gives. It is infinite for τ = 1."""
        if not self.holds:
            raise UndefinedError(f"The drift fails at {quote(self.worst_state)}, so it gives no rate. Enlarge the set.")
        return math.inf if self._shortfall == 0 else self.tau / self._shortfall

    def table(self) -> Table:
        rows, geometric = [["d", self.d], ["b", self.b]], self._shortfall == 0
        if not geometric or not self.is_continuous:
            rows.append(["λ", self.lam] if geometric else ["τ", self.tau])
        rows.append(["worst state", quote(self.worst_state)])
        failure = (
            f"V does not fall on average at {quote(self.worst_state)}: it changes by "
            f"{in_brief(self.change[self.worst_state])}. Add such states to the set, or change V."
        )
        title = f"{'Geometric' if geometric else 'Polynomial'} drift {'holds' if self.holds else 'FAILS'}"
        return Table(title, ["quantity", "value"], rows, [] if self.holds else [failure])


def drift(chain: Core, V: Function, small_set: StateSet, tau: Any = 1) -> Drift:
    """Check PV − V ≤ −d·V^τ + b·1_C, with C the small set. `tau=1` is geometric drift, and 0 ≤ τ < 1 polynomial.

    The result has `.holds`, the largest `.d`, the smallest `.b` for that d, and `.lam` for the form PV ≤ λV + b.
    On an exact chain they are exact if V^τ is, and floats otherwise.

    >>> found = mx.models.reset_walk("1/4", 10).drift(lambda x: 2 ** abs(x), small_set=0)
    >>> found.holds, found.d, found.b
    (True, Fraction(1, 8), Fraction(9, 8))
    """
    return drift_of(chain, drift_values(chain, V), subset(chain, small_set), exponent(tau))


def drift_of(chain: Core, values: Array, inside: Mask, tau: Fraction) -> Drift:
    """`drift`, for arguments that are already read."""
    field, scale = raised(chain.field, values, tau)
    change = net_change(chain.kernel, values)
    change = change if field is chain.field else field.array(chain.field.export_array(change))
    d, b, outside, members = field.one, field.zero, np.flatnonzero(~inside), np.flatnonzero(inside)
    if len(outside):
        worst = outside[position_of_largest(field, change[outside] / scale[outside])]
        d = field.zero - change[worst] / scale[worst]
    with np.errstate(over="ignore"):
        fall = d * scale
    require_finite(fall, "d·V^τ")
    if len(members):
        needs = change[members] + fall[members]
        b = field.largest(np.append(needs, b))
        worst = worst if len(outside) else members[position_of_largest(field, needs)]
    holds = bool(field.signs(np.array([d], field.dtype))[0] > 0)
    sides = {"PV − V": change, "bound": b * field.indicator(inside) - fall}
    change_vector, bound = (StateVector(chain.states, field.export_array(side), name) for name, side in sides.items())
    shown_tau = field.export(field.number(tau))
    return Drift(
        holds,
        field.export(d),
        field.export(b),
        shown_tau,
        chain.states[worst],
        change_vector,
        bound,
        chain.kernel.is_continuous,
        field.export(field.number(1 - tau)),
    )


def net_change(kernel: Kernel, values: Array) -> Array:
    """PV − V, or QV. What is only rounding becomes 0, so that it cannot pass for a drift."""
    if values.dtype == object:
        return kernel.change(values)
    rates, wide = kernel.rates, values.astype(np.longdouble)  # rises and falls nearly cancel where a drift is slight
    rates.reserve(100)
    there, here = wide[rates.indices], rates.per_entry(wide)
    change, gross = (rates.row_sums(rates.weights * terms).astype(float) for terms in (there - here, there + here))
    return np.where(np.abs(change) > _NET_ROUNDING * gross, change, 0.0)


def drift_values(chain: Core, V: Function) -> Array:
    """The values of V, which must be at least 1."""
    field, values = chain.field, function(chain, V, "V")
    require_below(values, _LARGEST_V, "V")
    low = field.negative(values - field.one)
    for position in low[field.differ(values[low], field.zeros(len(low)) + field.one, 1e-12)][:1]:
        raise InvalidChainError(
            f"V is {in_brief(field.export(values[position]))} at state {quote(chain.states[position])}. "
            "A drift function is at least 1 everywhere: add a constant to it, or scale it up."
        )
    return values


def drift_floats(chain: Core, V: Function) -> Floats:
    """`drift_values` in floats."""
    values = chain.field.floats(drift_values(chain, V))
    require_below(values, _LARGEST_V, "V")
    return values


def exponent(tau: Any) -> Fraction:
    try:
        if 0 <= (value := as_fraction(tau)) <= 1:
            return value
    except InvalidChainError:
        pass
    raise InvalidChainError(f"tau is {quote(tau)}. Give 1 for geometric drift, or 0 ≤ tau < 1 for polynomial drift.")


def raised(field: Field, values: Array, power: Fraction) -> tuple[Field, Array]:
    """The values to a power, and the field that holds the results: floats, if some root is irrational."""
    if power.denominator == 1 or values.dtype != object:
        return field, values ** (int(power) if power.denominator == 1 else float(power))
    powers = objects(_power(value, power) for value in field.export_array(values))
    target = field_for(powers)
    target = target if target.dtype != object else field
    return target, target.array(powers)


def _power(value: Any, power: Fraction) -> Any:
    if not isinstance(value, Fraction):
        return value**power
    import flint

    if power.denominator <= _MOST_ROOT:
        root = Fraction(*(int(flint.fmpz(part).root(power.denominator)) for part in value.as_integer_ratio()))
        if root**power.denominator == value:
            return root**power.numerator
    return float(flint.arb(flint.fmpq(*value.as_integer_ratio())) ** float(power))


def drift_function(chain: Core, small_set: StateSet = None) -> StateVector:
    """A V for a chain that has none: 1 plus the mean time to return to the set, and 1 on it.

    Outside the set PV − V = −1, so the drift holds for every τ. The default set is the likeliest states, which
    hold three quarters of π between them.

    >>> chain = mx.models.reset_walk("1/2", 5)
    >>> chain.drift(chain.drift_function(0), 0).d
    Fraction(1, 3)
    """
    inside = bulk(chain) if small_set is None else subset(chain, small_set)
    values = return_values(chain, inside)
    if not below(chain.field, net_change(chain.kernel, values)[~inside], chain.field.zero).all():
        raise AccuracyError(
            f"Return times reach {values.max():.3g} steps, so rounding them to floats loses their drift of 1 a step. "
            "Use chain.as_rational(), or a set that meets every slow region."
        )
    return chain.vector(values, "V")


def likeliest(chain: Core) -> int:
    """The position of the largest π or, if floats cannot tell, of some recurrent state."""
    try:
        return int(chain.kernel.in_floats().law.value.argmax())
    except (ParameterError, AccuracyError):
        return int(chain.structure.closed_classes[0][0])


def bulk(chain: Core) -> Mask:
    """The likeliest states, up to a share of π. Harris's theorem needs a small set with more than half of it."""
    require_whole(chain, "A drift function with no small set", "Give a small set")
    require_one_law(chain, "A drift function with no small set")
    law = chain.kernel.in_floats().law.value
    rough = law.astype(np.float32)  # so that the order of the states breaks a tie, and rounding does not
    order, inside = np.argsort(-rough, kind="stable"), np.zeros(chain.n_states, bool)
    inside[order[: max(1, min(np.cumsum(law[order]).searchsorted(_BULK) + 1, chain.n_states - 1))]] = True
    return inside


def return_values(chain: Core, inside: Mask) -> Array:
    for position in np.flatnonzero(~sure_to_reach(chain, inside))[:1]:
        raise UndefinedError(
            f"From {quote(chain.states[position])} the chain may never reach the set, so no V drifts towards it. "
            "Give a set that meets every closed class."
        )
    return solve_on(chain, ~inside, chain.field.indicator(~inside)).value + chain.field.one
