"""Numbers, text and tables as LaTeX that needs only amsmath.

Mathematical signs and lone Greek letters become commands, which any engine takes. Words in other scripts are left
as typed, for XeLaTeX or LuaLaTeX and a font that has them.
"""

import re
import unicodedata
from typing import TYPE_CHECKING, Any

import numpy as np

from markovexact.text import digits, is_formula, printable
from markovexact.typeset import inline

if TYPE_CHECKING:
    from markovexact.tables import Table

_ESCAPES = {character: "\\" + character for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}", "'": r"\textquotesingle{}",
    '"': r'\texttt{"}', "[": "{[}", "*": "{*}", "…": r"\dots{}",
}  # fmt: skip
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
_SIGNS = {
    "f̄": r"\bar f", "ĥ": r"\hat h", "−": "-", "·": r"\cdot", "×": r"\times", "≈": r"\approx", "≤": r"\le", "≥": r"\ge",
    "≠": r"\ne", "±": r"\pm", "∞": r"\infty", "√": r"\surd", "→": r"\to", "↔": r"\leftrightarrow", "∈": r"\in",
    "∉": r"\notin", "∝": r"\propto", "⋮": r"\vdots", "‖": r"\|", "ϱ": r"\varrho", "∑": r"\sum", "′": "'",
}  # fmt: skip
_RAISED, _LOWERED = inline.SUPERSCRIPTS + "ⁿᵐᵏ⁺", "₀₁₂₃₄₅₆₇₈₉ₙₖₘₓ₋₊"
# A Greek letter or an ĥ inside a word of its own script is text.
_MATHEMATICS = rf"(?<![Ά-ώ])[{_GREEK}](?![Ά-ώ])|[{_RAISED}]+|[{_LOWERED}]+|{'|'.join(_SIGNS)}"


def mathematics(signs: str) -> str:
    r"""The package's own Unicode notation, for use in math mode.

    >>> print(mathematics("σ² = 2π(f̄ĥ)"))
    \sigma {}^{2}  = 2\pi (\bar f \hat h )
    """
    return re.sub(f"[{_GREEK}]|{_MATHEMATICS}", lambda match: _command(match[0]) + " ", signs)


def _command(sign: str) -> str:
    if sign in _SIGNS:
        return _SIGNS[sign]
    if sign in _GREEK:
        name = unicodedata.name(sign).split()[-1].replace("LAMDA", "LAMBDA")
        return "\\" + (name.title() if sign.isupper() else name.lower().replace("epsilon", "varepsilon"))
    script = unicodedata.normalize("NFKC", sign).replace("−", "-")
    return f"{{}}{'^' if sign[0] in _RAISED else '_'}{{{script}}}"


def text(words: str) -> str:
    r"""Text that prints as it was typed.

    >>> print(text("$5 for a_b ≤ π"))
    \$5 for a\_b \ensuremath{\le} \ensuremath{\pi}
    """
    escaped = re.sub(r"-(?=-)|,(?=,)", r"\g<0>{}", printable(words).translate(str.maketrans(_ESCAPES)))
    return re.sub(_MATHEMATICS, lambda match: rf"\ensuremath{{{_command(match[0])}}}", escaped)


def number(value: Any) -> str:
    """A number in any arithmetic, for use in math mode. Exact values are written in full."""
    if isinstance(value, tuple):
        return rf"\left({', '.join(map(number, value))}\right)"
    if isinstance(value, float | complex | np.inexact):
        return mathematics(inline.number(value, digits=10)).strip()
    if not isinstance(value, bool) and (fraction := inline.as_fraction(value)) is not None:
        above, below = digits(abs(fraction.numerator)), digits(fraction.denominator)
        return "-" * (fraction < 0) + (above if below == "1" else rf"\frac{{{above}}}{{{below}}}")
    if not is_formula(value):
        return rf"\text{{{text(inline.number(value))}}}"
    import sympy

    odd = {x: rf"\text{{{text(str(x))}}}" for x in value.free_symbols if not re.fullmatch(r"[A-Za-z]\w*", str(x), re.A)}
    return str(sympy.latex(value, symbol_names=odd))


def table(table: "Table") -> str:
    """The title, a `tabular` and the notes, as paragraphs."""
    paragraphs = [rf"\noindent\textbf{{{text(table.title)}}}"] if table.title else []
    if table.rows:
        paragraphs.append(_tabular(table))
    return "\n\n".join([*paragraphs, *(rf"\noindent {text(note)}" for note in table.notes)])


def _tabular(table: "Table") -> str:
    def line(row: Any) -> str:
        cells = (text(cell) if isinstance(cell, str) else f"${number(cell)}$" for cell in row)
        return "  " + " & ".join(cells) + r" \\[3pt]"

    def alignment(k: int) -> str:
        cells = [row[k] for row in table.rows if k < len(row)]
        if not all(isinstance(cell, str) for cell in cells):
            return "r"
        return r"p{0.33\linewidth}" if any(len(cell) > 40 for cell in cells) else "l"

    columns = "".join(map(alignment, range(max(map(len, [table.headers, *table.rows])))))
    head = [line(table.headers), r"  \hline\noalign{\smallskip}"] if table.headers else []
    return "\n".join([rf"\begin{{tabular}}{{{columns}}}", *head, *map(line, table.rows), r"\end{tabular}"])
