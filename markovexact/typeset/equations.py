"""Equations that mix notation, users' labels and numbers, as text, HTML and LaTeX."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from markovexact.text import is_formula
from markovexact.typeset import html, inline, latex

_WHOLE = 10**6  # no width at which to cut a number short
_LATEX_LINE = 70  # characters of plain text that fill a line


class Name(NamedTuple):
    """A symbol in the package's notation, such as π, or its value at a state, such as π(dry)."""

    symbol: str
    state: str | None = None


class Term(NamedTuple):
    """A number times further numbers and names."""

    coefficient: Any
    factors: Sequence[Any] = ()


#: Sums that are equal to each other.
Equation = Sequence[Sequence[Term]]


class _Notation(NamedTuple):
    signs: Callable[[str], str]
    label: Callable[[str], str]
    number: Callable[[Any], str]
    brackets: str


_TEXT = _Notation(str, str, lambda value: inline.number(value, width=_WHOLE), "({})")
_HTML = _Notation(html.text, html.text, html.number, "({})")
_LATEX = _Notation(latex.mathematics, lambda label: rf"\text{{{latex.text(label)}}}", latex.number, r"\left({}\right)")


def as_text(equation: Equation) -> str:
    """The equation on one line.

    >>> as_text([[Term(1, [Name("π", "a")])], [Term(-2, [Name("π", "b")]), Term(-3, [-1])]])
    'π(a) = −2·π(b) − 3·(−1)'
    """
    return " ".join(_pieces(equation, _TEXT))


def as_html(equation: Equation) -> str:
    """Lines break between terms."""
    return " ".join(f'<span style="display:inline-block">{piece}</span>' for piece in _pieces(equation, _HTML))


def as_latex(equation: Equation) -> str:
    """Rows for `align*`, aligned at the first equals sign and broken between terms."""
    first, written, used = len(equation[0]), [], 0
    for k, (piece, plain) in enumerate(zip(_pieces(equation, _LATEX), _pieces(equation, _TEXT), strict=True)):
        if k > first and used + len(plain) > _LATEX_LINE:
            written.append(r"\\ &" if plain.startswith("=") else r"\\ &\quad{}")
            used = 0
        written.append("&" * (k == first) + piece)
        used += len(plain)
    return " ".join(" ".join(written).split())


def _pieces(equation: Equation, notation: _Notation) -> Iterable[str]:
    """Each term, after the sign that joins it to the one before."""
    for side, terms in enumerate(equation):
        for k, (coefficient, factors) in enumerate(terms or [Term(0)]):
            is_sum = bool(factors) and getattr(coefficient, "is_Add", False)  # write −(1 − p)·x, not (p − 1)·x
            negative = _is_negative(coefficient.as_coeff_Add()[0] if is_sum else coefficient)
            joint = ("− " if negative else "+ ") if k else "= " * (side > 0) + "−" * negative
            size = -coefficient if negative else coefficient
            parts = [size] * (size != 1 or not factors) + list(factors)
            alone = len(terms) == 1 and not factors and not negative
            written = (_factor(part, notation, alone) for part in parts)
            yield notation.signs(joint) + notation.signs("·").join(written)


def _is_negative(value: Any) -> bool:
    """Whether it is written with a minus sign in front. A sum keeps its own signs, in brackets."""
    return bool((value.as_coeff_Mul()[0] if is_formula(value) else value) < 0)


def _factor(part: Any, notation: _Notation, alone: bool) -> str:
    if isinstance(part, Name):
        return notation.signs(part.symbol) + ("" if part.state is None else f"({notation.label(part.state)})")
    loose = _is_negative(part) or getattr(part, "is_Add", False)
    if notation is _TEXT and is_formula(part):  # on one line, a/b·c would be unclear
        loose = loose or (not part.is_Rational and "/" in notation.number(part))
    return notation.brackets.format(notation.number(part)) if loose and not alone else notation.number(part)
