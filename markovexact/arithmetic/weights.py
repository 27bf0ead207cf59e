"""A target law, as unnormalised weights or as their logarithms."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from markovexact.arithmetic import field_for, field_named
from markovexact.arithmetic.differences import difference, is_float
from markovexact.arithmetic.protocol import Field
from markovexact.arrays import Array, Floats, Indices, Mask
from markovexact.errors import InvalidChainError
from markovexact.states import States, as_list, as_states
from markovexact.text import in_brief, quote

#: Rounding a logarithm beyond this changes its weight by over 1e-13.
_LARGE_LOGARITHM = 1e3
#: A float probability below this may be lost to underflow.
NEGLIGIBLE = 1e-290


def listed(weights: Any, role: str = "weights") -> tuple[States, Any]:
    """The states and the values of a mapping. A plain sequence is over the states 0 … n − 1."""
    values: Any
    if hasattr(weights, "items"):
        labels, values = [state for state, _ in weights.items()], [value for _, value in weights.items()]
    elif isinstance(weights, Iterable) and not isinstance(weights, str | set) and getattr(weights, "ndim", 1) == 1:
        labels, values = None, weights if isinstance(weights, np.ndarray) else as_list(weights, role)
    else:
        raise InvalidChainError(f"{role} is {quote(weights)}. Give a mapping from each state to a number.")
    if not len(values):
        raise InvalidChainError(f"{role} is empty. Give at least one state.")
    return as_states(labels, len(values)), values


def _is_minus_infinity(value: Any) -> bool:
    return str(value) in ("-inf", "-oo", "-Infinity") if not isinstance(value, int | float) else value == -np.inf


def field_of(values: Any, log: bool) -> Field:
    """The arithmetic that weights call for. The exponential of a plain number is a float."""
    field = field_for(values if not log else [value for value in values if not _is_minus_infinity(value)])
    return field_named("float") if log and field.name == "rational" else field


def _less_largest(field: Field, values: Any, logarithms: Floats) -> Floats:
    """Only the differences of logarithms count, so those of large exact ones are taken before they are rounded."""
    top = int(logarithms.argmax())
    if not _LARGE_LOGARITHM < abs(logarithms[top]) < np.inf or all(map(is_float, values)):
        return logarithms
    return np.array([-np.inf if _is_minus_infinity(x) else difference(field, x, values[top]) for x in values])


@dataclass(frozen=True)
class Target:
    """`values` are weights in `field` or, if `log`, floats that are their logarithms."""

    states: States
    field: Field
    values: Array
    log: bool

    @staticmethod
    def read(states: States, values: Any, field: Field, log: bool) -> "Target":
        """A user's weights, checked."""
        if log and field.dtype is object:
            import sympy

            values, log = [sympy.exp(value) for value in values], False
        try:
            numbers = field.array(values)
        except InvalidChainError:
            numbers = field.zeros(len(values))
            for position, value in enumerate(values):
                try:
                    numbers[position] = value if log and _is_minus_infinity(value) else field.number(value)
                except InvalidChainError as error:
                    raise InvalidChainError(f"The weight of state {quote(states[position])}: {error}") from None
        for position in [] if log else field.negative(numbers)[:1]:
            raise InvalidChainError(
                f"State {quote(states[position])} has the weight {in_brief(field.export(numbers[position]))}. "
                "Weights are at least 0; if these are their logarithms, pass log=True."
            )
        target = Target(states, field, _less_largest(field, values, numbers) if log else numbers, log)
        if not target.support.any():
            raise InvalidChainError("Every weight is 0. Give some state a positive weight, or logarithms and log=True.")
        return target

    @property
    def support(self) -> Mask:
        return self.values != (-np.inf if self.log else self.field.zero)

    def within(self, positions: Indices, groups: Indices) -> Array:
        """The weights at `positions`, each group on a scale of its own, so that floats keep their range."""
        values = self.values[positions]
        if values.dtype == object:
            return values
        top: Floats = np.full(groups.max(initial=0) + 1, -np.inf)
        np.maximum.at(top, groups, values)
        return self._beside(values, top[groups])

    def _beside(self, values: Floats, top: Floats) -> Floats:
        with np.errstate(over="ignore"):
            if self.log:
                return np.exp(values - np.maximum(top, -np.finfo(float).max))
            return values / np.maximum(top, 5e-324)

    def pairs(self, first: Indices, second: Indices) -> list[Array]:
        """The weights of some pairs of states, each pair on a scale of its own."""
        ends = [self.values[first], self.values[second]]
        if self.values.dtype == object:
            return ends
        top = np.maximum(*ends)
        return [self._beside(values, top) for values in ends]

    def law(self) -> Array:
        """The normalised weights."""
        weights = self.within(np.arange(len(self.values)), np.zeros(len(self.values), np.intp))
        return weights / weights.sum()
