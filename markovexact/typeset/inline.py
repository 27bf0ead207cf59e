"""Numbers, formulas and labels as one line of Unicode, such as 4p(1 − p)². Figures and HTML are made from these."""

import math
from collections.abc import Sequence
from fractions import Fraction
from numbers import Integral, Number
from typing import Any

import numpy as np

from markovexact.text import abridge, decimal, in_brief, in_full, is_formula, printable

SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
TOO_LONG = "(long formula)"
_RAISE = str.maketrans("0123456789-", SUPERSCRIPTS)
_LONGEST_SPELLED_TUPLE = 4


def superscript(exponent: Any) -> str:
    return str(exponent).translate(_RAISE)


def as_fraction(value: Any) -> Fraction | None:
    """The value, if it is an exact rational number of any kind."""
    if is_formula(value):
        return Fraction(int(value.p), int(value.q)) if value.is_Rational else None
    return Fraction(int(value)) if isinstance(value, Integral) else value if isinstance(value, Fraction) else None


def number(value: Any, digits: int = 6, width: int = 60) -> str:
    """A float to `digits` digits, and an exact value in full if it fits in `width` characters.

    A longer fraction is rounded, and a longer formula is only named.

    >>> from fractions import Fraction
    >>> number(-1.5e-7), number(0.99999, digits=3), number(Fraction(2**70, 3**44), width=12)
    ('−1.5×10⁻⁷', '0.99999', '≈1.19885')
    """
    if isinstance(value, tuple):
        return f"({', '.join(number(part, digits, width) for part in value)})"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, complex | np.complexfloating):
        sign = "−" if value.imag < 0 else "+"
        return number(value.real, digits) + (f" {sign} {number(abs(value.imag), digits)}i" if value.imag else "")
    if isinstance(value, float | np.floating):
        return _rounded(float(value), digits)
    if (fraction := as_fraction(value)) is not None:
        whole = in_full(fraction).replace("-", "−")
        return whole if len(whole) <= width else "≈" + _scientific(decimal(fraction), digits)
    if is_formula(value):
        from markovexact.typeset.formulas import formula

        written = printable(formula(value))
        return written if len(written) <= width else TOO_LONG
    return printable(in_brief(value, width))


def _rounded(value: float, digits: int) -> str:
    if not math.isfinite(value):
        return str(value).replace("inf", "∞").replace("-", "−")
    while 1 - abs(value) > 1e-12 and abs(float(f"{value:.{digits}g}")) == 1:  # almost sure must not read as sure
        digits += 1
    return _scientific(repr(value + 0.0), digits)


def _scientific(text: str, digits: int) -> str:
    """A decimal literal, which may lie beyond the range of floats, rounded and with its exponent raised."""
    mantissa, _, exponent = text.partition("e")
    mantissa, _, carry = format(float(mantissa), f".{digits - 1}e" if exponent else f".{digits}g").partition("e")
    mantissa = mantissa.rstrip("0").rstrip(".") if "." in mantissa else mantissa
    power = int(exponent or 0) + int(carry or 0)
    return mantissa.replace("-", "−") + (f"×10{superscript(power)}" if power else "")


def labels(states: Sequence[Any], width: int | None = None) -> list[str]:
    """Each state as it was typed, but for long tuples of digits, which are run together.

    Past `width` characters, a number is rounded, and any other label loses its middle.

    >>> labels(["a_b", (0, 1, 0, 0, 0, 0, 1)]), labels([1, "1"])
    (['a_b', '0100001'], ['1', "'1'"])
    """
    shown = list(map(_label, states))
    shown = list(map(printable, shown if len(set(shown)) == len(shown) else map(repr, states)))
    if width is None:
        return shown
    return [text if len(text) <= width else _shortened(x, text, width) for x, text in zip(states, shown, strict=True)]


def _shortened(state: Any, text: str, width: int) -> str:
    return number(state, width=width) if isinstance(state, Number) or is_formula(state) else abridge(text, width)


def _label(state: Any) -> str:
    if not isinstance(state, tuple):
        return str(state)
    parts = tuple(part.item() if isinstance(part, np.generic) else part for part in state)
    if len(parts) > _LONGEST_SPELLED_TUPLE and all(type(part) is int and 0 <= part <= 9 for part in parts):
        return "".join(map(str, parts))
    return str(parts if type(state) is tuple else state)
