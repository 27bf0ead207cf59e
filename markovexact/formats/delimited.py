"""CSV, TSV, and text in columns."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from markovexact.arithmetic import field_named
from markovexact.arithmetic.full import best_form
from markovexact.arithmetic.remedies import TABLE_ROUNDING
from markovexact.arithmetic.validation import Entries
from markovexact.arrays import Array, objects
from markovexact.core import Core
from markovexact.errors import InvalidChainError
from markovexact.formats import bulk
from markovexact.formats.bare import interpret
from markovexact.formats.source import Contents, Source
from markovexact.formats.tables import read_rows, transitions
from markovexact.formats.tables.cells import ACTIVE, Row, as_labels, is_number, is_value, tidy, tidy_rows
from markovexact.formats.tables.comments import header_in, leading_comments
from markovexact.formats.tables.layout import Headed
from markovexact.formats.tables.matrix import grid_of
from markovexact.formats.tables.sheet import label_texts, table_rows
from markovexact.formats.values import NUMBER
from markovexact.headings.axes import arrange, counts_up
from markovexact.headings.spellings import is_integer
from markovexact.headings.steps import Ends
from markovexact.headings.totals import is_total
from markovexact.states import ListedStates, RangeStates, States

_SEPARATORS = "\t;,|"
_SAMPLE_LINES, _SAMPLE_WIDTH, _SAMPLE_COMMENTS = 100, 400, 50
_DECIMAL_COMMA = re.compile(r"\b0,\d")


class Text(NamedTuple):
    """The rows of a text, the comments above them, and what parts their cells."""

    rows: list[Row]
    comments: list[str]
    separator: str


def read(source: Source) -> Contents:
    if not source.exact and bulk.suits(len(source.data)) and (contents := _read_in_bulk(source)):
        return contents
    source.reserve(60)
    rows, comments, _ = rows_of(source.text)
    return read_rows(rows, source, comments)


def rows_of(text: str) -> Text:
    """The rows of a text, split at the separator that makes most of its cells numbers."""
    above = leading_comments(io.StringIO(text))
    lines = [line for line in islice(io.StringIO(text), len(above), len(above) + _SAMPLE_LINES) if line.strip()]
    separator, comments = _separator(lines), list(filter(None, above))
    rows = tidy_rows(_split("\n" * len(above) + "".join(text.split("\n", len(above))[len(above) :]), separator))
    if comments and (header := header_in(comments[-1], rows, separator)):
        return Text([Row(rows[0].line - 1, header), *rows], comments[:-1], separator)
    if _lacks_corner(rows, lines, separator):
        rows[0] = Row(rows[0].line, ["", *rows[0].cells])
    return Text(rows, comments, separator)


def _lacks_corner(rows: list[Row], lines: list[str], separator: str) -> bool:
    """R's write.table and pandas' to_string leave out the heading of the row numbers."""
    body = rows[1:_SAMPLE_LINES]
    if len(body) < 2 or any(len(row.cells) != len(rows[0].cells) + 1 for row in body) or len(rows[0].cells) < 3:
        return False
    is_sure = separator != "," or lines[1].startswith('"')  # a decimal comma makes a row longer too
    return is_sure and not is_number(rows[0].cells[0]) and counts_up([row.cells[0] for row in body])


def _separator(lines: list[str]) -> str:
    def score(separator: str) -> tuple[int, int]:
        parted = (line[:_SAMPLE_WIDTH] for line in lines if separator in line or separator == " ")
        rows = [cells for line in parted for _, cells in _split(line, separator) if len(cells) > 1]
        return sum(is_value(tidy(cell)) for cells in rows for cell in cells), len(rows)

    scores = {separator: score(separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best][0] or not score(" ")[0] else " "


def _split(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines: Any = io.StringIO(text)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, cells
    except csv.Error as error:
        raise InvalidChainError(f"Line {reader.line_num:,}: {error}. Look for a quote that is not closed.") from None


class _Sample(NamedTuple):
    """The first rows of a large file, where each starts, and how pandas should read the rest."""

    text: Text
    starts: dict[int, int]
    dialect: dict[str, Any]


def _read_in_bulk(source: Source) -> Contents | None:
    source.reserve(8)
    lines = list(islice(source.lines(), transitions.SAMPLE + _SAMPLE_COMMENTS))
    if len(lines) <= _SAMPLE_LINES or any(line.text.count('"') % 2 for line in lines):
        return None
    is_wide = max(map(lines[-1].text.count, _SEPARATORS + " ")) >= _SAMPLE_LINES
    end = lines[len(leading_comments(line.text for line in lines[:_SAMPLE_COMMENTS])) + 3] if is_wide else lines[-1]
    head = source.head(end.start).text
    text = rows_of(head)
    commas = text.separator != "," and any(_DECIMAL_COMMA.search(line.text) for line in lines)
    dialect = {"sep": text.separator, "decimal": "," if commas else ".", "skipinitialspace": True}
    sample = _Sample(text, {line.number: line.start for line in lines}, dialect)
    if is_wide:
        return _matrix_in_bulk(source, sample) if len(text.rows) > 1 else None
    return _transitions_in_bulk(source, sample) if len(text.rows) >= transitions.SAMPLE else None


def _transitions_in_bulk(source: Source, sample: _Sample) -> Contents | None:
    rows = sample.text.rows
    layout = transitions.find_layout(rows, source, sample.text.comments)
    if layout is None or layout.first >= len(rows):
        return None
    first = rows[layout.first]
    words = [k for k, cell in enumerate(first.cells) if k not in layout.columns and not is_number(cell)]
    labels = [*layout.columns[:2], *words]
    columns = bulk.read_columns(source.data, sample.starts[first.line], labels, **sample.dialect)
    if columns is None or len(columns) != layout.width:
        return None
    origins, targets, values = (columns[k] for k in layout.columns)
    ends = (_numbered_texts if origins.dtype == object else _numbered_integers)(origins, targets)
    others = transitions.other_columns(layout, lambda k: _tidied(columns[k]))
    numbers = values.astype(float, copy=False)
    return ends and transitions.assemble(ends, field_named("float"), numbers, layout, others, source)


def _tidied(column: Array) -> Array:
    import pandas as pd

    if column.dtype != object:
        return column
    codes, distinct = pd.factorize(column)
    return pd.factorize(objects(map(tidy, distinct)))[0][codes]


def _numbered_integers(origins: Array, targets: Array) -> Ends | None:
    import pandas as pd

    low, high = int(min(origins.min(), targets.min())), int(max(origins.max(), targets.max()))
    if high - low < len(origins):
        rows, columns = (origins - low, targets - low) if low else (origins, targets)
        if np.bincount(rows, minlength=high - low + 1).all():
            return Ends(RangeStates(range(low, high + 1)), rows, columns)
    codes, labels = pd.factorize(np.concatenate([origins, targets]), sort=True)
    return Ends(ListedStates(labels.tolist()), codes[: len(origins)], codes[len(origins) :])


def _numbered_texts(origins: Array, targets: Array) -> Ends | None:
    import pandas as pd

    starts = np.flatnonzero(np.append(True, origins[1:] != origins[:-1]))  # a state's rows tend to come together
    codes, distinct = pd.factorize(np.concatenate([origins[starts], targets]))
    labels = list(map(tidy, distinct))
    if "" in labels:
        return None
    if labels == distinct.tolist() and not all(is_integer(label) or is_total(label) for label in labels):
        states: States = ListedStates(labels)
    else:
        states, positions, _ = transitions.numbered(labels, [])
        codes = positions[codes]
    rows = np.repeat(codes[: len(starts)], np.diff(starts, append=len(origins)))
    return Ends(states, rows, codes[len(starts) :])


def _matrix_in_bulk(source: Source, sample: _Sample) -> Contents | None:
    """A square of probabilities, with no labels, with a header, or with a header and labels in the same order."""
    (top, names), (below, second) = sample.text.rows[:2]
    labelled = not (is_number(names[0]) or is_number(second[0])) or not names[0]
    columns = bulk.read_columns(source.data, sample.starts[below], [0] if labelled else [], **sample.dialect)
    if columns is None or len(columns) != len(names):
        return None
    table, labels = Headed(None, None, [], titles=sample.text.comments), [tidy(str(x)) for x in columns[0].tolist()]
    if len(labels) == len(names) - 1 and (labelled or labels == names[1:]):
        table, block = table._replace(names=names[1:], labels=labels, name_of_rows=names[0] or None), columns[1:]
    elif labelled:
        return None
    elif len(labels) == len(names) and all(is_integer(name) or not is_number(name) for name in names):
        table, block = table._replace(names=names), columns
    elif first := bulk.read_columns(source.data[: sample.starts[below]], sample.starts.get(top, 0), **sample.dialect):
        block = [np.append(head, column) for head, column in zip(first, columns, strict=False)]
    else:
        return None
    values = np.array(block, float).T
    # Only sums show that no row of totals, and no header of numbers, was taken for a state.
    if len(values) != len(block) or np.abs(values.sum(axis=1) - 1).max() > TABLE_ROUNDING:
        return None
    beside, above, stated = arrange(grid_of(table, len(values), len(values), lambda: values))
    if beside != above or len(above) < len(values) or stated.transposed:
        return None
    return interpret(Entries(field_named("float"), best_form(values), as_labels(list(above.values()))), source, stated)


def write_csv(chain: Core, out: BinaryIO) -> None:
    _write(chain, out, ",")


def write_tsv(chain: Core, out: BinaryIO) -> None:
    _write(chain, out, "\t")


def _write(chain: Core, out: BinaryIO, separator: str) -> None:
    labels = list(map(_guarded, label_texts(chain)))
    rows: Any = table_rows(chain, labels)
    if chain.arithmetic == "symbolic":
        known = set(labels)
        rows = ([cell if cell in known else _guarded(cell) for cell in row] for row in rows)
    encoding = "utf-8" if all(map(str.isascii, labels)) else "utf-8-sig"  # Excel needs the mark to see UTF-8
    text = io.TextIOWrapper(out, encoding, errors="backslashreplace", newline="")
    csv.writer(text, delimiter=separator).writerows(rows)
    text.detach()


def _guarded(text: str) -> str:
    active = text.startswith(ACTIVE) or text.lstrip().startswith(ACTIVE)
    return f"'{text.strip()}" if active and not NUMBER.fullmatch(text) else text
