"""Short, safe text for labels and numbers, as messages and tables show them."""

import math
import unicodedata
from collections.abc import Iterable
from fractions import Fraction
from itertools import islice
from typing import Any

import numpy as np

_PRINTABLE_BITS = 10_000  # below Python's limit of 4,300 digits for str(int)
LONGEST_FORMULA = 2000  # characters


def abridge(text: str, width: int = 60) -> str:
    """The text, with its middle cut out if it is longer than `width`. Numbers and formulas need `in_brief`."""
    if len(text) <= width:
        return text
    half = (width - 1) // 2
    return f"{text[:half]}…{text[-half:]}"


def printable(text: str) -> str:
    """The text with control characters spelled out, so that a terminal shows them and does not obey them."""
    return text if text.isprintable() else "".join(repr(c)[1:-1] if _is_control(c) else c for c in text)


def _is_control(character: str) -> bool:
    reorders = "\u202a" <= character <= "\u202e" or "\u2066" <= character <= "\u2069"
    return reorders or unicodedata.category(character) in ("Cc", "Cs", "Cn", "Zl", "Zp")


def quote(state: Any) -> str:
    """A label as a message shows it."""
    state = state.item() if isinstance(state, np.generic) else state
    if isinstance(state, int | Fraction) and max(abs(state.numerator), state.denominator) >= 10**50:
        return in_brief(state, 50)
    return in_brief(state) if is_formula(state) else abridge(repr(state), 120)


def is_formula(value: Any) -> bool:
    """Whether this is a SymPy expression. Asking does not import SymPy."""
    return hasattr(value, "free_symbols") and hasattr(value, "is_Rational")


def listing(items: Iterable[Any], count: int, most: int = 6) -> str:
    """The first few of `count` labels, and how many are left out."""
    shown = ", ".join(map(quote, islice(items, most)))
    return shown if count <= most else f"{shown}, … ({count:,} in all)"


def digits(integer: int) -> str:
    """Every digit of an integer, however long."""
    if integer.bit_length() < _PRINTABLE_BITS:
        return str(integer)
    import flint

    return str(flint.fmpz(integer).str())


def in_full(value: Any) -> str:
    """A result with nothing left out."""
    if isinstance(value, int | Fraction):
        return digits(value.numerator) + (f"/{digits(value.denominator)}" if value.denominator != 1 else "")
    return str(value)


def in_brief(value: Any, width: int = 60) -> str:
    """A result in about `width` characters, but for a formula, which may take `LONGEST_FORMULA`.

    Without its middle, a number or a formula would read as another. So what is too long is rounded, or only named.

    >>> in_brief(Fraction(1, 3**200))
    '≈ 3.76486195e-96 (a fraction of 96 digits)'
    """
    if isinstance(value, tuple):
        return f"({', '.join(in_brief(part, width) for part in value)})"
    if isinstance(value, float | complex | np.inexact):
        return f"{value:.10g}"
    if is_formula(value) and value.is_Rational:
        value = Fraction(int(value.p), int(value.q))
    whole = in_full(value)
    if is_formula(value):
        return whole if len(whole) <= LONGEST_FORMULA else f"(a formula of {len(whole):,} characters)"
    if len(whole) <= width or not isinstance(value, int | Fraction):
        return abridge(whole, width)
    kind, length = "a fraction" if "/" in whole else "an integer", max(map(len, whole.lstrip("-").split("/")))
    return f"≈ {decimal(Fraction(value))} ({kind} of {length:,} digits)"


def decimal(value: Fraction) -> str:
    """Ten significant digits of a fraction, which may lie beyond the range of floats."""
    exponent = int((value.numerator.bit_length() - value.denominator.bit_length()) * math.log10(2))
    if abs(exponent) < 290:
        return f"{float(value):.10g}"
    mantissa, rest = f"{float(value / Fraction(10) ** exponent):.9e}".split("e")
    return f"{mantissa.rstrip('0').rstrip('.')}e{exponent + int(rest):+d}"
