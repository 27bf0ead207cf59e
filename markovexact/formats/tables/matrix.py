"""Tables that hold a square matrix, whose rows are matched to its columns by their labels."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NoReturn

import numpy as np

from markovexact.arithmetic.rates import Sparse
from markovexact.arithmetic.validation import Entries
from markovexact.arrays import Floats
from markovexact.errors import InvalidChainError
from markovexact.formats.bare import interpret
from markovexact.formats.source import Contents, Source
from markovexact.formats.tables.cells import BLANKS, Row, as_labels, is_value, read_values, size
from markovexact.formats.tables.layout import Headed, find_matrix
from markovexact.headings.axes import Axis, Grid, arrange, not_square
from markovexact.headings.direction import Direction, of_title
from markovexact.headings.totals import is_total
from markovexact.text import quote

_IF_MISSING = "Give it one or, if it holds totals or counts missing values, remove it."


def read(rows: list[Row], source: Source, titles: Sequence[str] = ()) -> Contents:
    table = _without_unnamed_remarks(find_matrix(rows))
    body, texts = table.body, _texts(table)
    _require_labels(table)
    width = _width(table, texts)
    notes = (" ".join(row.filled) for row in rows if row.line > body[-1].line)
    titles = [*titles, *table.titles, *(note for note in notes if of_title(note) is not Direction.UNSAID)]
    grid = grid_of(table._replace(titles=titles), len(body), width, partial(_sizes, body, width))
    beside, above, stated = arrange(grid._replace(texts=texts))
    labels = list(dict.fromkeys([*above.values(), *beside.values()]))
    states, position = as_labels(labels), {label: k for k, label in enumerate(labels)}
    present = [(i, j) for i in beside for j, cell in enumerate(body[i].cells) if cell not in BLANKS and j in above]

    def locate(k: int) -> str:
        row, column = present[k]
        return f"Line {body[row].line:,}, column {quote(states[position[above[column]]])}"

    values = read_values([body[i].cells[j] for i, j in present], source, locate)
    ends = np.array([(position[beside[i]], position[above[j]]) for i, j in present], np.intp).reshape(-1, 2).T
    origins, targets = ends[::-1] if stated.transposed else ends
    matrix = Sparse.from_triples(len(states), origins, targets, values.numbers)
    return values.confirm(interpret(Entries(values.field, matrix, states), source, stated))


def grid_of(table: Headed, height: int, width: int, sizes: Callable[[], Floats]) -> Grid:
    """The table's labels. Where it has none, they count from 0."""
    rows = Axis(table.labels or list(map(str, range(height))), table.name_of_rows, table.labels is None)
    columns = Axis(table.names or list(map(str, range(width))), table.name_of_columns, table.names is None)
    return Grid(rows, columns, cache(sizes), titles=table.titles, lacks_labels=rows.is_default or columns.is_default)


def _sizes(body: list[Row], width: int) -> Floats:
    return np.array([[size(row.cell(k)) for k in range(width)] for row in body]).reshape(len(body), width)


def _has_values(body: list[Row], column: int) -> bool:
    return any(is_value(row.cell(column)) for row in body)


def _without_unnamed_remarks(table: Headed) -> Headed:
    names, body = table.names or [], table.body
    spare = {k for k, name in enumerate(names) if not name and not _has_values(body, k)}
    if not spare:
        return table
    kept = [Row(line, [cell for k, cell in enumerate(cells) if k not in spare]) for line, cells in body]
    return table._replace(names=[name for k, name in enumerate(names) if k not in spare], body=kept)


def _texts(table: Headed) -> dict[int, set[str]]:
    """The different cells of each column that holds words, but no value."""
    if table.names is None or len(table.names) <= len(table.body) - sum(map(is_total, table.labels or ())):
        return {}
    columns = (k for k in range(len(table.names)) if not _has_values(table.body, k))
    cells = {k: {row.cell(k) for row in table.body} - BLANKS for k in columns}
    return {k: found for k, found in cells.items() if found}


def _width(table: Headed, texts: dict[int, set[str]]) -> int:
    """The number of columns. A row may end before the remarks and the totals."""
    width = least = len(table.names) if table.names else max(len(row.cells) for row in table.body)
    while table.names and least > 1 and (least - 1 in texts or is_total(table.names[least - 1])):
        least -= 1
    for row in table.body:
        if not max(least, min(width, len(table.body) - 1)) <= len(row.cells) <= width:
            raise InvalidChainError(
                f"Line {row.line:,} has {len(row.cells):,} values, but the matrix has {width:,} columns. Give one for "
                "each state. Numbers with decimal commas need semicolons between them."
            )
    if not width:
        raise InvalidChainError("It has labels, but no values. Give one column for each state.")
    return width


def _require_labels(table: Headed) -> None:
    first_line: dict[str, int] = {}
    for k, (label, row) in enumerate(zip(table.labels or (), table.body, strict=False)):
        if not label:
            raise InvalidChainError(f"Line {row.line:,} has no label. {_IF_MISSING}")
        if first_line.setdefault(label, row.line) != row.line:
            _refuse_repeat(label, first_line[label], row.line, table.body[:k], table.labels or [])
    if table.names is not None and "" in table.names:
        raise InvalidChainError(f"Column {table.names.index('') + 1} of the matrix has no name. {_IF_MISSING}")


def _refuse_repeat(label: str, first: int, again: int, above: list[Row], labels: list[str]) -> NoReturn:
    faults, width = "", len(above[-1].cells)
    if 1 < len(above) < width:
        faults = f" In the rows above it: {not_square(_sizes(above, width), labels[: len(above)])}"
    raise InvalidChainError(
        f"The label {quote(label)} is a duplicate: it starts line {first:,} and line {again:,}. "
        f"If the file holds more than one table, keep one.{faults}"
    )
