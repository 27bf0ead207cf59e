"""What the models share: reading parameters, refusing what cannot fit, and making a chain from valid moves."""

import math
from typing import Any

import numpy as np

from markovexact.arithmetic import field_for
from markovexact.arithmetic.differences import complement, difference, parameter
from markovexact.arithmetic.protocol import Field, Kernel
from markovexact.arithmetic.rates import Sparse
from markovexact.arithmetic.validation import Entries, discrete_kernel
from markovexact.arrays import Array, Indices
from markovexact.chain import MarkovChain
from markovexact.errors import InvalidChainError
from markovexact.limits import require_memory
from markovexact.states import RangeStates
from markovexact.text import in_brief

_MOST_DIGITS = 280


class Default(float):
    """A parameter's default value, which leaves the arithmetic to the parameters that were given."""


def field_of(*values: Any) -> Field:
    """The field that follows from the parameters that were given, or floats if none was."""
    return field_for([value for value in values if not isinstance(value, Default)] or [0.0])


def number_of(field: Field, value: Any, name: str) -> Any:
    """A parameter, as a number of the field."""
    try:
        return parameter(field, value)
    except InvalidChainError as error:
        raise InvalidChainError(f"{name}: {error}") from None


def probability(field: Field, value: Any, name: str) -> Any:
    """A parameter that lies in [0, 1], as a number of the field."""
    number = number_of(field, value, name)
    if isinstance(number, float) and 0 < number < 1:  # the usual case, which a model may ask about for every state
        return number
    if len(field.negative(np.array([number, complement(field, number)], field.dtype))):
        raise InvalidChainError(f"{name} is {in_brief(value)}. Give a probability, between 0 and 1.")
    return number


def kernel_of(field: Field, moves: Sparse, holding: Array) -> Kernel:
    """The kernel with these off-diagonal moves, of which some may have weight 0."""
    return field.kernel(moves.where(moves.weights != field.zero), holding)


def chances(**values: Any) -> tuple[Any, ...]:
    """The field that follows from some named probabilities, and then each of them in it."""
    field = field_for(values.values())
    return field, *(probability(field, value, name) for name, value in values.items())


def at_least(field: Field, value: Any, name: str, bound: int, *, strictly: bool = False) -> Any:
    """A parameter that is at least `bound`, or above it, as a number of the field."""
    number = number_of(field, value, name)
    excess = difference(field, number, bound)
    if len(field.negative(np.array([excess], field.dtype))) or (strictly and excess == field.zero):
        raise InvalidChainError(
            f"{name} is {in_brief(value)}. Give a number {'above' if strictly else 'of at least'} {bound}."
        )
    return number


def require_room(states: float, moves_each: float, model: str) -> None:
    """Refuse a model that would not fit, before any of it is built."""
    states = min(states, 1e100)
    require_memory(
        states * (100 + 60 * min(moves_each, 1e100)), f"{model} with {states:.3g} states", "Make it smaller."
    )


def on_a_line(field: Field, up: Array, down: Array, holding: Array, name: str) -> MarkovChain:
    """The chain on 0, 1, … that moves by one or stays, with these chances. The observable `name` is the state."""
    n = len(up)
    here = np.arange(n, dtype=np.int32)
    columns, weights = np.column_stack([here - 1, here + 1]).ravel(), np.column_stack([down, up]).ravel()
    moves = Sparse(np.arange(0, 2 * n + 1, 2, dtype=np.int32), columns, weights)
    return MarkovChain.from_kernel(kernel_of(field, moves, holding), RangeStates(range(n)), {name: np.arange(n)})


def dense_on_a_line(field: Field, matrix: Array, name: str) -> MarkovChain:
    """The chain on 0, 1, … with this matrix. The observable `name` is the state."""
    states = RangeStates(range(len(matrix)))
    kernel, _ = discrete_kernel(Entries(field, Sparse.from_dense(matrix), states))
    return MarkovChain.from_kernel(kernel, states, {name: np.arange(len(matrix))})


def powers_of(field: Field, base: Any, exponents: Indices, name: str) -> Array:
    """The powers of a positive parameter, which must leave floats room for their ratios."""
    if field.dtype is object:
        return np.full(1, base, object) ** exponents.astype(object)
    if abs(math.log10(base)) * exponents.max() > _MOST_DIGITS:
        raise InvalidChainError(
            f"{name}={base:g} to the power {exponents.max():,} is too extreme for floats. "
            f"Use a smaller size, or give {name} as a fraction."
        )
    return np.power(base, exponents.astype(float))
