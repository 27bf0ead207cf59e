"""Numbers and tables as HTML that needs no script, font or style sheet.

A fraction is stacked by inline styles and keeps a hidden slash, so it still reads 1/3 when it is copied, or when a
notebook that is not trusted strips the styles.
"""

import re
from html import escape
from typing import TYPE_CHECKING, Any

from markovexact.text import LONGEST_FORMULA, abridge, decimal, in_brief, is_formula, printable
from markovexact.typeset import inline

if TYPE_CHECKING:
    from markovexact.tables import Table

_LONGEST_FRACTION = 80
_LOWER = str.maketrans(inline.SUPERSCRIPTS, "0123456789−")
_STACK = "display:inline-block;vertical-align:middle;text-align:center;line-height:1.25;margin:0 .1em"
_HIDDEN = '<span style="font-size:0">{}</span>'


def text(words: str) -> str:
    return escape(printable(words))


def number(value: Any) -> str:
    """A number in any arithmetic. Fractions are stacked and powers raised."""
    if isinstance(value, tuple):
        return f"({', '.join(map(number, value))})"
    if (fraction := inline.as_fraction(value)) is not None:
        whole = inline.number(fraction, width=_LONGEST_FRACTION)
        if whole.startswith("≈"):
            return text(in_brief(fraction))
        above, _, below = whole.removeprefix("−").partition("/")
        stacked = "−" * (fraction < 0) + _stacked(above, below)
        return (
            f'<span title="{whole} ≈ {decimal(fraction)}" style="white-space:nowrap">{stacked}</span>'
            if below
            else whole
        )
    if not is_formula(value):
        return _raised(inline.number(value, digits=10))
    import sympy

    from markovexact.typeset.formulas import formula, with_natural_signs

    above, below = (printable(formula(half)) for half in sympy.fraction(with_natural_signs(value)))
    if max(len(above), len(below)) > LONGEST_FORMULA:
        return text(in_brief(value))
    written = _raised(above) if below == "1" else _stacked(above, below)
    return f'<span class="formula" style="font-family:Georgia,serif">{written}</span>'


def _raised(line: str) -> str:
    """Powers as `sup`, behind a hidden caret so that p² is not copied as p2."""
    caret = _HIDDEN.format("^")
    return re.sub(f"[{inline.SUPERSCRIPTS}]+", lambda run: f"<sup>{caret}{run[0].translate(_LOWER)}</sup>", text(line))


def _stacked(above: str, below: str) -> str:
    def half(line: str, style: str) -> str:
        opening, closing = ("", "") if re.fullmatch(r"−?(\d+|\w)", line) else map(_HIDDEN.format, "()")
        ending = closing + _HIDDEN.format("/") * (not style)
        return f'<span style="display:block;padding:0 .15em;{style}">{opening}{_raised(line)}{ending}</span>'

    return f'<span class="fraction" style="{_STACK}">{half(above, "")}{half(below, "border-top:1px solid")}</span>'


def block(*parts: str) -> str:
    """A box that scrolls if it is too wide. Its classes stop Jupyter's MathJax from reading `$` in labels."""
    return f'<div class="markovexact tex2jax_ignore mathjax_ignore" style="overflow-x:auto">{"".join(parts)}</div>'


def table(table: "Table") -> str:
    """The title, the rows with their first cells as headings, and the notes."""
    numeric = {k for row in table.rows for k, value in enumerate(row) if not isinstance(value, str)}

    def cell(value: Any, k: int, tag: str) -> str:
        content = text(value) if isinstance(value, str) else number(value)
        # With its column's name, a style sheet can stack the cells of a row on a narrow screen.
        column = (
            f' data-column="{text(abridge(str(table.headers[k])))}"' if tag == "td" and k < len(table.headers) else ""
        )
        return f'<{tag}{column} style="text-align:{"right" if k and k in numeric else "left"}">{content}</{tag}>'

    def line(row: Any, tag: str) -> str:
        return f"<tr>{''.join(cell(value, k, tag if k else 'th') for k, value in enumerate(row))}</tr>"

    head = f"<thead>{line(table.headers, 'th')}</thead>" if table.headers else ""
    body = "".join(line(row, "td") for row in table.rows)
    return block(
        f"<p><strong>{text(table.title)}</strong></p>" if table.title else "",
        f"<table>{head}<tbody>{body}</tbody></table>" if body else "",
        *(f'<p class="note">{text(note)}</p>' for note in table.notes),
    )
