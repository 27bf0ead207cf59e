"""Rows and columns of totals, which must not pass for states."""

from collections.abc import Mapping
from itertools import product
from typing import Any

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


def confirm_totals(sizes: Any, rows: Mapping[Any, int], columns: Mapping[Any, int]) -> set[Any]:
    """Of the labels that look like totals, those that the numbers show to be. One that is in doubt is refused.

    `sizes` is the table in floats, dense or sparse. `rows` and `columns` give each such label's place on that axis.
    """
    height, width = sizes.shape
    inner_rows, inner_columns = ~_marks(height, rows.values()), ~_marks(width, columns.values())
    paired = rows.keys() & columns.keys()
    lone_rows, lone_columns = ([k for label, k in axis.items() if label not in paired] for axis in (rows, columns))
    if paired and _is_whole(sizes, ~_marks(height, lone_rows), ~_marks(width, lone_columns)):
        return (rows.keys() | columns.keys()) - paired
    if _is_whole(sizes, inner_rows, inner_columns):
        return rows.keys() | columns.keys()
    totals = set()
    for label in {**rows, **columns}:
        pairs = []  # each of its lines, and the sums that it should hold
        if label in rows:
            pairs.append(_line_and_sums(sizes.T, rows[label], inner_columns, inner_rows))
        if label in columns:
            pairs.append(_line_and_sums(sizes, columns[label], inner_rows, inner_columns))
        if all(np.allclose(line, sums, rtol=TABLE_ROUNDING, atol=0) for line, sums in pairs):
            totals.add(label)
        elif label not in paired or _may_be_totals(label, pairs, sizes[rows[label], columns[label]]):
            raise InvalidChainError(
                f"It is ambiguous whether {quote(label)} is a state or holds totals, since they do not add up. Remove "
                "it or, if it is a state, give it another name, with a row and a column."
            )
    return totals


def _marks(count: int, positions: Any) -> Mask:
    return np.isin(np.arange(count), list(positions))


def _is_whole(sizes: Any, rows: Mask, columns: Mask) -> bool:
    """Whether this part of the table is a chain as it stands, or the transpose of one."""
    scale = abs(sizes).max()
    for sums in (sizes @ columns.astype(float))[rows], (sizes.T @ rows.astype(float))[columns]:
        is_generator = sizes.min() < 0 and bool((abs(sums) <= TABLE_ROUNDING * scale).all())
        if len(sums) and (is_generator or (sums.any() and are_laws(sums[sums != 0]))):
            return True
    return False


def _line_and_sums(sizes: Any, column: int, rows: Mask, columns: Mask) -> tuple[Floats, Floats]:
    chosen = _marks(len(columns), [column])
    return (sizes @ chosen.astype(float))[rows], (sizes @ columns.astype(float))[rows]


def _may_be_totals(label: Any, pairs: list[tuple[Floats, Floats]], corner: float) -> bool:
    """A pivot table's margins may be means, and totals may take in cases that the table leaves out."""
    return corner != 0 and (label == _PANDAS_MARGIN or any((line >= sums).all() for line, sums in pairs))
