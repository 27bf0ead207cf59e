"""Rows and columns of totals, which must not pass for states."""

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from markovexact.arithmetic.remedies import TABLE_ROUNDING
from markovexact.arrays import Floats, Mask
from markovexact.errors import InvalidChainError
from markovexact.states import States
from markovexact.text import quote

_NOUNS = "total", "totals", "sum", "sums"
_PHRASES = [*_NOUNS, "all", "overall", "subtotal", "σ", "∑"]
_PHRASES += map("".join, product(["row", "column", "col", "grand"], ["", " ", "_", "."], _NOUNS))
#: The labels of totals. They are few, so that the states of a large list can be searched for each.
TOTALS = frozenset(
    spell(phrase) + end
    for phrase in _PHRASES
    for spell in (str, str.upper, str.title, str.capitalize)
    for end in ("", ":")
) | {"rowSums", "colSums"}
_PANDAS_MARGIN = "All"
_MENTION = re.compile(r"(?<![a-z])(totals?|sum|check|overall|mean|average|avg)(?![a-z])", re.IGNORECASE)


def is_total(label: Any) -> bool:
    """Whether this is a usual name for totals. On several levels, pandas calls them ('All', '')."""
    if isinstance(label, tuple):
        return len(label) > 1 and is_total(label[0]) and all(part == "" for part in label[1:])
    return isinstance(label, str) and label in TOTALS


def named_as_totals(states: States) -> list[str]:
    if len(states) < len(TOTALS):
        return [label for label in states if isinstance(label, str) and label in TOTALS]
    return [label for label in sorted(TOTALS) if label in states]


def are_laws(sums: Any) -> bool:
    """Whether all these sums are about 1, or all about 100."""
    return any(all(abs(x - whole) <= TABLE_ROUNDING * whole for x in sums) for whole in (1, 100))


def confirm_totals(
    sizes: Any, rows: Mapping[Any, int], columns: Mapping[Any, int], may_be_rates: bool = True
) -> set[Any]:
    """Of the labels that look like totals, those that the numbers show to be. One that is in doubt is refused.

    `sizes` is the table in floats, dense or sparse. `rows` and `columns` give each such label's place on that axis.
    """
    height, width = sizes.shape
    inner_rows, inner_columns = ~_marks(height, rows.values()), ~_marks(width, columns.values())
    rest_is_chain = _is_chain(sizes, inner_rows, inner_columns)
    lone_rows = [k for label, k in rows.items() if label not in columns]
    lone_columns = [k for label, k in columns.items() if label not in rows]
    all_is_chain = _is_chain(sizes, ~_marks(height, lone_rows), ~_marks(width, lone_columns))
    totals = set()
    for label in {**rows, **columns}:
        lines = []
        if label in rows:
            lines.append(_line(sizes.T, rows[label], inner_columns, inner_rows))
        if label in columns:
            lines.append(_line(sizes, columns[label], inner_rows, inner_columns))
        if len(lines) == 1:  # without both a row and a column, it is no state. Formulas have no sums.
            verdict = True if rest_is_chain or lines[0].adds_up or not lines[0].sums.any() else None
        else:
            corner = sizes[rows[label], columns[label]]
            verdict = _holds_totals(label, lines, corner, rest_is_chain, all_is_chain, may_be_rates)
        if verdict is None:
            raise InvalidChainError(
                f"It is ambiguous whether {quote(label)} is a state or holds totals. Remove it or, if it is a state, "
                "give it another name, and steps from it as well as to it."
            )
        if verdict:
            totals.add(label)
    return totals


def mentions_total(label: Any) -> bool:
    """Whether a label is like 'Total 2001', which may hold totals, and like 'Total loss', which may not."""
    return isinstance(label, str) and _MENTION.search(label) is not None


def all_add_up(sizes: Floats, rows: Collection[int], columns: Collection[int]) -> bool:
    """Whether each of these rows and columns holds the sums of the others, and the rows are no laws with them."""
    inner_rows, inner_columns = ~_marks(len(sizes), rows), ~_marks(sizes.shape[1], columns)
    lines = [_line(sizes.T, row, inner_columns, inner_rows) for row in rows]
    lines += [_line(sizes, column, inner_rows, inner_columns) for column in columns]
    return not are_laws(sizes.sum(axis=1)) and all(line.adds_up and line.sums.any() for line in lines)


class _Line(NamedTuple):
    """A row or a column, and the sums that it would hold as totals."""

    values: Floats
    sums: Floats

    @property
    def adds_up(self) -> bool:
        return np.allclose(self.values, self.sums, rtol=TABLE_ROUNDING, atol=0)

    @property
    def exceeds(self) -> bool:
        """Totals may take in cases that the table leaves out."""
        return bool(self.sums.any() and (self.values >= self.sums).all())


def _line(sizes: Any, column: int, rows: Mask, columns: Mask) -> _Line:
    chosen = _marks(len(columns), [column])
    return _Line((sizes @ chosen.astype(float))[rows], (sizes @ columns.astype(float))[rows])


def _holds_totals(
    label: Any, lines: list[_Line], corner: float, rest_is_chain: bool, all_is_chain: bool, may_be_rates: bool
) -> bool | None:
    """Whether a label with a row and a column is no state, or None if that cannot be told."""
    filled = [line for line in lines if line.values.any()]
    if label == _PANDAS_MARGIN and corner == 0 and len(filled) == 1 and rest_is_chain and lines[0].values.any():
        return None if may_be_rates else True  # the margin of a crosstab whose rows were normalized
    if all_is_chain:
        return False
    is_grand_total = corner > 0 and bool(np.isclose(corner, lines[0].sums.sum(), rtol=TABLE_ROUNDING, atol=0))
    if not filled:
        return is_grand_total
    adding = sum(line.adds_up for line in filled)
    if adding and is_grand_total:
        return True
    if adding == 2 or (adding and len(filled) == 2 and rest_is_chain and corner):
        return True
    if adding and len(filled) == 1 and corner == 0:
        return None if may_be_rates else True
    may_be_means = label == _PANDAS_MARGIN and len(filled) == 2
    return None if corner > 0 and (may_be_means or all(line.exceeds for line in lines)) else False


def _marks(count: int, positions: Iterable[int]) -> Mask:
    return np.isin(np.arange(count), list(positions))


def _is_chain(sizes: Any, rows: Mask, columns: Mask) -> bool:
    """Whether this part of the table is a chain as it stands, or the transpose of one."""
    for sums in (sizes @ columns.astype(float))[rows], (sizes.T @ rows.astype(float))[columns]:
        is_generator = sizes.min() < 0 and bool((abs(sums) <= -TABLE_ROUNDING * sizes.min()).all())
        if len(sums) and (is_generator or (sums.any() and are_laws(sums[sums != 0]))):
            return True
    return False
