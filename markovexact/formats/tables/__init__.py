"""Chains in tables, as a matrix or as from/to/probability rows, whatever kind of file holds the cells."""

from collections.abc import Sequence

from markovexact.errors import InvalidChainError
from markovexact.formats.source import Contents, Source
from markovexact.formats.tables import matrix, transitions
from markovexact.formats.tables.cells import Row


def read_rows(rows: list[Row], source: Source, titles: Sequence[str] = ()) -> Contents:
    """The chain in these rows, none of which is empty. `titles` are what else the file says about them."""
    if not rows:
        raise InvalidChainError("It is empty. Give a square matrix, or rows of from, to and probability.")
    layout = transitions.find_layout(rows, source, titles)
    return matrix.read(rows, source, titles) if layout is None else transitions.read(rows, layout, source)
