"""Read one number exactly, whatever type a user holds it in."""

import re
from decimal import Decimal
from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np

from markovexact.errors import InvalidChainError
from markovexact.text import quote

MOST_EXPONENT = 100_000

UNSIGNED_DECIMAL = r"(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,9})?"

_DECIMAL = re.compile(rf"[+-]?{UNSIGNED_DECIMAL}")


def as_fraction(value: Any) -> Fraction:
    """An integer, a fraction, text such as "1/3" or "0.25", or a float, which is read as its shortest decimal."""
    if isinstance(value, Rational) and not isinstance(value, np.timedelta64):  # NumPy counts that as an integer
        return Fraction(int(value.numerator), int(value.denominator))
    if isinstance(value, np.bool_):
        return Fraction(int(value))
    if getattr(value, "is_Float", False) is True:  # SymPy prints a double with 15 digits, which loses some
        value = float(value) if type(value)(float(value)) == value else str(value)
    if isinstance(value, str | float | np.floating | Decimal):
        above, slash, below = str(value).partition("/")
        numerator, denominator = _decimal(above, value), _decimal(below, value) if slash else 1
        if denominator == 0:
            raise InvalidChainError(f"{quote(value)} divides by zero. Give a finite number.")
        return numerator / denominator
    raise InvalidChainError(f"{quote(value)} is not a real number. Give an integer, a float or a fraction.")


def _decimal(text: str, whole: Any) -> Fraction:
    if not _DECIMAL.fullmatch(text.strip()):
        shown = "NaN" if text.lower() == "nan" else quote(whole)
        raise InvalidChainError(
            f"{shown} is not a finite number. Give an integer, a decimal or a fraction such as 1/3."
        )
    decimal = Decimal(text)
    if abs(decimal.adjusted()) > MOST_EXPONENT:
        raise InvalidChainError(f"{quote(whole)} is out of range: exponents end at ±{MOST_EXPONENT:,}.")
    return Fraction(decimal)
