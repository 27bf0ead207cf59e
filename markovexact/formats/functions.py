"""Functions of the state in files: a column or a row of values, columns beside labels, JSON, or a NumPy array."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from markovexact.arrays import Array
from markovexact.core import Core
from markovexact.errors import InvalidChainError
from markovexact.formats import documents, npz, workbook
from markovexact.formats.delimited import rows_of
from markovexact.formats.source import Source
from markovexact.formats.tables.cells import Row, is_number, is_value, not_a_number, read_values, tidy, tidy_rows
from markovexact.formats.tables.layout import without_empty_columns
from markovexact.headings.axes import counts_up
from markovexact.headings.totals import is_total
from markovexact.headings.words import Role, role
from markovexact.text import listing, quote

#: The position of the state that a text names, if it names one.
Finder = Callable[[str], int | None]
_PAIR = re.compile(r"\s*(\([^()]*\)|[^,;=:]+)\s*[=:]([^,;]*)[,;]?")


def typed_function(chain: Core, text: str, source: Source, find: Finder) -> Array:
    """Values on one line: in state order, as 0,1,4, or by state, as dry=0,wet=1."""
    text = text.strip().strip("[]{}")
    if "=" in text or ":" in text:
        rows = [Row(k, [state.strip(" '\""), tidy(value)]) for k, (state, value) in enumerate(_PAIR.findall(text), 1)]
        order = _order(chain, rows, 0, [find(row.cells[0]) for row in rows])
        return _column(rows, 1, source, "Value")[order]
    values = text.split(";" if ";" in text else "," if "," in text else None)
    if len(values) != chain.n_states:
        raise InvalidChainError(
            f"It has {len(values):,} values, but the chain has {chain.n_states:,} states. Give one for each."
        )
    return _column([Row(k, [tidy(value)]) for k, value in enumerate(values, 1)], 0, source, "Value")


def read_functions(chain: Core, source: Source, find: Finder) -> dict[str, Array]:
    """The functions in a file, in state order. One without a heading takes the file's name."""
    suffix = source.path.suffix.lower()
    if suffix == ".npy":
        return {source.path.stem: npz.load_array(source)}
    if suffix == ".xlsx":
        rows = workbook.only_sheet(source)[1]
    else:
        rows = _json_rows(source.text) if suffix == ".json" else _text_rows(source.text)
    return _functions_in(chain, rows, source, find)


def _text_rows(text: str) -> list[Row]:
    """If some lines hold one number alone, the commas in the others are decimal commas."""
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if all(is_number(line) for _, line in lines[1:]) and any("," not in line for _, line in lines[1:]):
        return tidy_rows((number, [line]) for number, line in lines)
    return rows_of(text).rows


def _json_rows(text: str) -> list[Row]:
    document = documents.parse(text, parse_float=str, parse_int=str)
    if not isinstance(document, dict | list):
        raise InvalidChainError("Its JSON is neither an array of values nor an object from states to values.")
    return documents.as_rows(document.items() if isinstance(document, dict) else ([value] for value in document))


def _functions_in(chain: Core, rows: list[Row], source: Source, find: Finder) -> dict[str, Array]:
    """The functions in the rows of a table."""
    header, body = _split(without_empty_columns(rows), chain.n_states, find)
    if len(body) < min(3, chain.n_states) and len(body[-1].cells) >= chain.n_states:  # the states run across
        across = [row.cells[-chain.n_states :] if header else row.cells for row in [*header, *body]]
        header, body = [], [Row(body[-1].line, list(cells)) for cells in zip(*across, strict=False)]
    width = max(len(row.cells) for row in body)
    roles = [role(header[0].cell(k)) if header else Role.UNKNOWN for k in range(width)]
    key, order = _label_column(chain, body, roles, find)
    columns = [k for k in range(width) if k != key and any(is_value(row.cell(k)) for row in body)]
    may_be_index = bool(header) and key != 0 and (key is None or roles[0] is Role.ROW_NUMBER)
    if may_be_index and len(columns) > 1 and counts_up([row.cell(0) for row in body]):
        columns = columns[1:]  # the index that pandas or R adds
    names = [header[0].cell(k) if header and not is_number(header[0].cell(k)) else "" for k in columns]
    if not columns or (len(columns) > 1 and len(set(names) - {""}) < len(columns)):
        raise InvalidChainError(
            "It is ambiguous which column holds the values. Keep one, beside the states' labels if you like, "
            "or give each a heading."
        )
    return {name or source.path.stem: _column(body, k, source)[order] for name, k in zip(names, columns, strict=True)}


def _split(rows: list[Row], n: int, find: Finder) -> tuple[list[Row], list[Row]]:
    """The header, if there is one, and the rows of values."""
    first = next((k for k, row in enumerate(rows) if any(map(is_value, row.cells))), None)
    if first is None:
        raise InvalidChainError("It holds no numbers. Give one value for each state.")
    if len(rows) - first == n + 1 and not rows[first].cells[0] and rows[first].filled == ["0"]:
        first += 1  # pandas calls a Series without a name 0
    if len(rows) - first >= min(3, n - 1):  # the states run down
        while (
            first
            and len(rows[first - 1].cells) > 1
            and len(rows) - first < n
            and find(rows[first - 1].cells[0]) is not None
        ):
            first -= 1  # a state whose value is not a number
        if len(rows) > first + 1 and is_total(rows[-1].cells[0]) and find(rows[-1].cells[0]) is None:
            rows = rows[:-1]
    headed = first > 0 and len(rows[first - 1].cells) == len(rows[first].cells)
    return rows[first - 1 : first] if headed else [], rows[first:]


def _label_column(chain: Core, body: list[Row], roles: list[Role], find: Finder) -> tuple[int | None, Any]:
    """The column that names the states, if one does, and the row of each state."""
    n, width = chain.n_states, len(roles)
    named = [k for k in range(width) if roles[k] is Role.STATE]
    worded = [k for k in range(width) if not any(is_number(row.cell(k)) for row in body)]
    for k in [*named, *worded, 0] if width > 1 else []:
        positions = [find(row.cell(k)) for row in body]
        only_counts = None in positions and counts_up([row.cell(k) for row in body])
        if 2 * positions.count(None) < len(positions) and not only_counts:
            return k, _order(chain, body, k, positions)
    if width > 1 and 0 in worded:
        _order(chain, body, 0, [find(row.cell(0)) for row in body])
    if len(body) != n:
        raise InvalidChainError(
            f"It has {len(body):,} values from line {body[0].line:,} on, but the chain has {n:,} states. "
            "Give a number for each state, in their order."
        )
    return None, slice(None)


def _order(chain: Core, body: list[Row], column: int, positions: list[int | None]) -> Any:
    rows = np.full(chain.n_states, -1)
    for k, (row, position) in enumerate(zip(body, positions, strict=True)):
        if position is None or rows[position] >= 0:
            fault = "is not a state" if position is None else "is a duplicate"
            raise InvalidChainError(f"{quote(row.cell(column))} {fault}. The states are {chain.states!r}.")
        rows[position] = k
    if len(absent := np.flatnonzero(rows < 0)):
        raise InvalidChainError(
            f"It has no value for {listing(chain.states.take(absent[:6]), len(absent))}. Give one for every state."
        )
    return rows


def _column(body: list[Row], column: int, source: Source, unit: str = "Line") -> Array:
    cells = [row.cell(column) for row in body]
    if "" in cells:
        raise InvalidChainError(f"{unit} {body[cells.index('')].line:,} has no number. Give one, even if it is 0.")
    field, numbers, doubt = read_values(cells, source, lambda k: f"{unit} {body[k].line:,}")
    if doubt:
        raise not_a_number(doubt)
    return field.export_array(numbers)
