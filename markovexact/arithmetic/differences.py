"""Differences of a user's numbers, taken before they are rounded.

The nearest float to 1 − 10⁻¹² keeps only four digits of the 10⁻¹², which is what a discount or a probability near 1
is about. So an exact argument is subtracted exactly, and only the difference becomes a float.
"""

from fractions import Fraction
from typing import Any, Self

import numpy as np

from markovexact.arithmetic.literals import as_fraction
from markovexact.arithmetic.protocol import Field
from markovexact.arrays import Array

_CLOSE = 1e-4  # the difference of two floats this close has lost four of its digits


class Rounded(float):
    """The nearest float to an exact number, which it remembers."""

    exact: Any

    def __new__(cls, nearest: float, exact: Any = None) -> Self:
        rounded = super().__new__(cls, nearest)
        rounded.exact = exact
        return rounded


def is_float(value: Any) -> bool:
    """Whether a user's number is a float, which holds nothing that rounding could lose."""
    return isinstance(value, float | np.float32 | np.float16) and not isinstance(value, Rounded)


def unrounded(value: Any) -> Any:
    """A valid number with all its digits: a `Fraction`, or a SymPy expression if it is irrational."""
    if isinstance(value, Rounded):
        return value.exact
    if is_float(value):
        return Fraction(float(value))
    return value if hasattr(value, "evalf") and not value.is_Number else as_fraction(value)


def parameter(field: Field, value: Any) -> Any:
    """`field.number(value)`, from which `difference` can still subtract exactly."""
    number = field.number(value)
    return Rounded(number, unrounded(value)) if isinstance(number, float) and not is_float(value) else number


def difference(field: Field, first: Any, second: Any) -> Any:
    """`first` − `second`, as a number of the field."""
    plain = field.number(first) - field.number(second)
    if not isinstance(plain, float) or abs(plain) > abs(field.number(first)) / 2:  # nothing cancels
        return plain
    return field.number(unrounded(first) - unrounded(second))


def complement(field: Field, value: Any) -> Any:
    """1 − `value`, as a number of the field."""
    return field.one - field.number(value) if is_float(value) else difference(field, 1, value)


def differences_from(field: Field, value: Any, numbers: Array) -> Array:
    """`value` less each of the field's `numbers`. Beside an exact value, a float stands for its shortest decimal."""
    number = field.number(value)
    results = number - numbers
    if isinstance(number, float) and not is_float(value):
        close = np.abs(results) < _CLOSE * abs(number)
        distinct, which = np.unique(numbers[close], return_inverse=True)
        results[close] = np.array([difference(field, value, as_fraction(x)) for x in distinct])[which]
    return results


def less_constant(field: Field, values: Any, numbers: Array) -> Array:
    """The field's `numbers` for a user's `values`, less a constant if one would drown their differences."""
    first = numbers[0]
    if not isinstance(first, float) or not abs(numbers[-1] / 2 - first / 2) < _CLOSE * abs(first):
        return numbers
    if getattr(values, "dtype", None) == np.float64 or np.abs(numbers / 2 - first / 2).max() > _CLOSE * abs(first):
        return numbers
    given = values.tolist() if isinstance(values, np.ndarray) else values
    shifted = {value: difference(field, value, given[0]) for value in set(given)}
    return np.array([shifted[value] for value in given])
