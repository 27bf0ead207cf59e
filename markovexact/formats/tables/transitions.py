"""Tables with a row for each transition: from, to, and a probability or a rate."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from markovexact.arithmetic.protocol import Field
from markovexact.arithmetic.remedies import Stated
from markovexact.arithmetic.validation import Entries, sizes_of
from markovexact.arrays import Array, Indices
from markovexact.errors import InvalidChainError
from markovexact.formats.bare import interpret, sums_to
from markovexact.formats.source import Contents, Source
from markovexact.formats.tables.cells import (
    MOST_TITLE_ROWS,
    Row,
    as_labels,
    is_number,
    is_value,
    read_values,
    total,
)
from markovexact.headings import steps
from markovexact.headings.axes import counts_up, repeats_labels
from markovexact.headings.columns import MOST_COLUMNS, VALUES, Sample, columns_by_shape, find_columns
from markovexact.headings.spellings import is_integer
from markovexact.headings.steps import Ends, Other
from markovexact.headings.totals import are_laws, is_total
from markovexact.headings.words import role, says_rates
from markovexact.matrices import without_diagonal
from markovexact.text import listing, quote

#: The layout is judged by this many rows, in a small file as in one that is read in bulk.
SAMPLE = 100


class Layout(NamedTuple):
    """The first row of data, the columns of from, to and the value, and the header with what it says."""

    first: int
    columns: tuple[int, int, int]
    names: Sequence[str] = ()
    stated: Stated = Stated()

    @property
    def width(self) -> int:
        """How many cells a row may fill."""
        return max(len(self.names), max(self.columns) + 1)


def find_layout(rows: list[Row], source: Source, titles: Sequence[str] = ()) -> Layout | None:
    """The layout, if the table lists transitions."""
    rows = rows[:SAMPLE]
    worded = [k for k, row in enumerate(rows[:MOST_TITLE_ROWS]) if _may_be_header(row)]
    if any(_heads_a_matrix(rows[k], rows[k + 1 :]) for k in worded if not any(map(is_value, rows[k].cells))):
        return None
    headed = (_by_header(rows[k], k, rows[k + 1 :]) for k in worded)
    layout = next(filter(None, headed), None) or _by_shape(rows, source)
    if layout is None or layout.stated.kind not in ("unknown", "weight"):
        return layout
    above = [*titles, *(" ".join(row.filled) for row in rows[: layout.first])]
    if title := next(filter(says_rates, above), None):
        return layout._replace(stated=layout.stated._replace(kind="rate", heading=quote(title)))
    return layout


def _may_be_header(row: Row) -> bool:
    """A header holds no values, but for years beside a known heading and the 0 that pandas calls counts."""
    values = [cell for cell in row.cells[: MOST_COLUMNS + 1] if is_number(cell)]
    if not 1 < len(row.filled) <= MOST_COLUMNS or not all(map(is_integer, values)):
        return False
    return values in ([], ["0"]) or (role(row.filled[-1]) in VALUES and values == row.filled[:-1])


def _by_header(header: Row, k: int, rows: list[Row]) -> Layout | None:
    body = [row for row in rows if len(row.filled) > 1]
    if _is_title(header, body) or _is_data(header, body):
        return None
    names = header.cells
    if len(names) == 2 and body and all(len(row.cells) == 3 for row in body):
        names = [*names, ""]

    @cache
    def column(position: int) -> list[str]:
        return [row.cell(position) for row in body if row.cell(position)] if body else ["0"]

    is_square = len(body) == len(header.filled) and all(is_value(cell) for row in body for cell in row.filled)
    found = find_columns(Sample(names, column, is_value, is_square))
    return found and Layout(k + 1, (found.origin, found.target, found.value), names, found.stated)


def _is_title(row: Row, body: list[Row]) -> bool:
    """Whether a row is narrower than the table below it, or has a header below it."""
    if len(body) > 1 and len(row.filled) == 2 and not any(map(is_value, body[0].cells)):
        return all(map(is_value, body[1].filled[1:]))
    return bool(body) and len(body[0].filled) > max(len(row.cells), 3) + 1


def _is_data(row: Row, body: list[Row]) -> bool:
    """Whether the first words of a row come again below it, as states do and headings do not."""
    if row.filled[-1].casefold() in ("probability", "rate", "count", "weight"):
        return False
    below = {cell for other in body if other.cells != row.cells for cell in other.cells}
    return sum(cell in below for cell in row.filled if not is_number(cell)) >= min(2, len(row.filled) - 1)


def _by_shape(rows: list[Row], source: Source) -> Layout | None:
    """Without known headings: three columns, of which the first two share their labels."""
    first = next((k for k, row in enumerate(rows) if len(row.filled) > 1 and is_value(row.filled[-1])), None)
    if first is None or any(_heads_a_matrix(rows[k], rows[k + 1 :]) for k in {max(first - 1, 0), first}):
        return None
    first = _start_of_data(rows, first)
    names = rows[first - 1].cells if first and len(rows[first - 1].filled) > 2 else []
    if names[:1] == [""] and len(names) == 4 and counts_up([row.cells[0] for row in rows[first:]]):
        rows = [Row(line, ["", *cells[1:]]) for line, cells in rows]
    body = [row.filled for row in rows[first:] if len(row.filled) > 1]
    columns = tuple(column for column, cell in enumerate(rows[first].cells) if cell)
    if len(columns) != 3 or 2 * sum(len(cells) == 3 for cells in body) <= len(body):
        return None
    origins, targets = ({cells[end] for cells in body} for end in (0, 1))
    if origins.isdisjoint(targets) and len(origins) == len(body) <= 4:
        return None
    if any(is_number(label) and not label.lstrip("-").isdecimal() for label in targets):
        return None
    if len(body) <= 4 and any(map(is_number, targets)) and not _is_small_list(body, bool(names), source):
        return None
    found = columns_by_shape([Row(0, names).cell(k) for k in range(columns[2] + 1)], columns)
    return Layout(first, found[:3], stated=found.stated)


def _start_of_data(rows: list[Row], first: int) -> int:
    """The first row with a number may be pandas' header 0, 1, 2, or come after rows whose values are symbols."""
    if rows[first].filled == ["0", "1", "2"] and rows[first + 1 :] and not is_value(rows[first + 1].filled[-2:][0]):
        return first + 1
    while first and len(rows[first - 1].filled) == 3 and _is_data(rows[first - 1], rows[first:]):
        first -= 1
    return first


def _heads_a_matrix(header: Row, body: list[Row]) -> bool:
    """Whether a row repeats the labels that start the rows below it, each of which comes once."""
    names, labels = list(filter(None, header.cells[1:])), [row.cells[0] for row in body if len(row.filled) > 1]
    if len(header.filled) == len(labels) and not any(map(is_number, header.filled)):
        names = header.filled  # with no corner
    if len(names) < 2 or len(labels) < 2 or is_number(header.cells[0]) or len(set(labels)) < len(labels):
        return False
    if any(map(is_number, names)):
        return sorted(names) == sorted(labels)
    return repeats_labels(names, labels)


def _is_small_list(body: list[list[str]], headed: bool, source: Source) -> bool:
    """A few rows of three numbers could be a matrix too. The sums decide, unless the options allow any sums."""
    sums: dict[str, float] = defaultdict(float)
    for cells in body:
        sums[cells[0]] += total(cells[2:])
    pairs = {(cells[0], cells[1]) for cells in body}
    if len(pairs) < len(body) or any(target not in sums for _, target in pairs):
        return False
    has_empty_diagonal = len(body) == 3 and all(cells[k : k + 1] == ["0"] for k, cells in enumerate(body))
    if has_empty_diagonal or are_laws([total(cells) for cells in body[-3:]]):
        return False
    is_labelled_matrix = len(body) == 2 and are_laws([total(cells[1:]) for cells in body])
    if are_laws(list(sums.values())) and not (source.normalize or source.continuous or is_labelled_matrix):
        return True
    if headed:
        return False
    raise InvalidChainError(
        "It is ambiguous: three columns of numbers may be a matrix, or from, to and a value. "
        "Add a header, either the states' names or from,to,probability."
    )


def read(rows: list[Row], layout: Layout, source: Source) -> Contents:
    body = rows[layout.first :]
    while body and _is_footer(body[-1], layout):
        body.pop()
    if not body:
        raise InvalidChainError("It has a header, but no transitions. Add a row for each.")
    origins, targets, cells = ([row.cell(column) for row in body] for column in layout.columns)
    origins, targets = _filled_down(origins, targets), _filled_down(targets, origins)
    for row, origin, target in zip(body, origins, targets, strict=True):
        if row.cells == layout.names:
            raise InvalidChainError(f"Line {row.line:,} repeats the header. If several tables are stacked, keep one.")
        if not origin or not target or len(row.cells) <= layout.columns[2] or any(row.cells[layout.width :]):
            raise InvalidChainError(
                f"Line {row.line:,} is {quote(row.cells)}, which does not fit the columns from, to and a value. "
                "Fill each in, and put quotes around any that holds the separator. Remove a row whose state is missing."
            )
    has_no_sums = layout.stated.kind == "rate" or source.continuous or source.normalize  # that would show a loss
    if "" in cells and has_no_sums:
        raise InvalidChainError(f"Line {body[cells.index('')].line:,} has no value. Give one, even if it is 0.")
    values = read_values(cells, source, lambda k: f"Line {body[k].line:,}")
    others = other_columns(layout, lambda column: [row.cell(column) for row in body])
    return values.confirm(assemble(numbered(origins, targets), values.field, values.numbers, layout, others, source))


def _filled_down(labels: list[str], others: list[str]) -> list[str]:
    """Pivot tables and pandas write a label only once, at the head of its rows. Any other gap is left as it is."""
    heads = list(filter(None, labels))
    if "" not in labels or not labels[0] or len(set(heads)) < len(heads) or "" not in labels[: labels.index(heads[-1])]:
        return labels
    filled = labels[:1]
    for label in labels[1:]:
        filled.append(label or filled[-1])
    return filled if len(set(zip(filled, others, strict=True))) == len(filled) else labels


def other_columns(layout: Layout, cells: Callable[[int], Sequence[str] | Array]) -> list[Other]:
    def codes(column: int) -> Indices:
        return np.unique(cells(column), return_inverse=True)[1]

    return [Other(name, partial(codes, k)) for k, name in enumerate(layout.names) if k not in layout.columns]


def _is_footer(row: Row, layout: Layout) -> bool:
    origin, target, value = map(row.cell, layout.columns)
    is_sum = not (origin and target) and any(map(is_total, row.filled[:2]))
    return is_sum or (len(row.filled) == 1 and not is_number(row.filled[0]) and not (target or value))


def numbered(origins: Sequence[str], targets: Sequence[str]) -> Ends:
    """States come in the order of their rows or, if they are integers, ascending."""
    texts = list(dict.fromkeys([*origins, *targets]))
    if all(is_integer(text) or is_total(text) for text in texts):
        texts.sort(key=lambda text: (is_total(text), 0 if is_total(text) else int(text)))
    position = {text: k for k, text in enumerate(texts)}
    rows, columns = (np.fromiter(map(position.__getitem__, end), np.int32, len(end)) for end in (origins, targets))
    return Ends(as_labels(texts), rows, columns)


def assemble(
    ends: Ends, field: Field, numbers: Array, layout: Layout, others: Sequence[Other], source: Source
) -> Contents:
    """The chain with these transitions."""
    stated = layout.stated._replace(kind="rate") if source.continuous and not layout.stated.heading else layout.stated
    table = steps.assemble(ends, field, numbers, stated, others)
    entries = Entries(*table)
    if len(table.states) < len(ends.states):  # without the totals, the labels may all be integers
        entries = entries._replace(states=as_labels(table.states))
    if table.stated.kind == "rate" and source.continuous is None:
        _refuse_probabilities(entries, table.stated)
        _refuse_misspelling(entries)
        source = replace(source, continuous=True)
    contents = interpret(entries, source, table.stated)
    matrix = contents.entries.matrix
    if contents.continuous and field.name != "symbolic" and not len(field.negative(matrix.weights)):
        return contents._replace(entries=without_diagonal(contents.entries))
    if not contents.continuous:
        _require_rows(contents.entries, table.stated)
    return contents


def _require_rows(entries: Entries, stated: Stated) -> None:
    absent = np.flatnonzero(np.diff(entries.matrix.indptr) == 0)
    if len(absent) and not are_laws(sizes_of(entries.field, entries.matrix.transposed.totals())):
        remedy = "Check the spelling. For an absorbing state, add a step to itself with probability 1."
        if stated.kind not in ("probability", "count"):
            remedy += " If the values are rates, pass continuous=True (--continuous)."
        states = listing(entries.states.take(absent[:6]), len(absent))
        raise InvalidChainError(f"A row is missing: no transition starts from {states}. {stated.doubt or remedy}")


def _refuse_probabilities(entries: Entries, stated: Stated) -> None:
    matrix = entries.matrix
    if (sums_to(entries, 1) or sums_to(entries, 100)) and matrix.weights[matrix.indices == matrix.sources].any():
        raise InvalidChainError(
            f"It is ambiguous: {stated.heading} says rate, but the values include self-loops and sum as probabilities "
            "do. Pass continuous=False (--discrete) or continuous=True (--continuous)."
        )


def _refuse_misspelling(entries: Entries) -> None:
    """Rates have no sum to check, so a label that is used once, and all but equals another, would pass for a state."""
    matrix, states = entries.matrix, entries.states
    once = np.flatnonzero(np.diff(matrix.indptr) + np.bincount(matrix.indices, minlength=matrix.n) == 1)
    if not len(once) or not isinstance(states[0], str):
        return
    keys = [unicodedata.normalize("NFKC", label).casefold().rstrip(".").lstrip("# ") for label in states]
    spellings = Counter(keys)
    if shared := [keys[k] for k in once if spellings[keys[k]] > 1]:
        alike = [label for label, key in zip(states, keys, strict=True) if key == shared[0]]
        raise InvalidChainError(
            f"It is ambiguous whether {listing(alike, len(alike))} are one state. Spell them alike or, "
            "if they differ, pass continuous=True (--continuous)."
        )
