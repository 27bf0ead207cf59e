"""CSV, TSV, and text in columns."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from markovexact.arithmetic import field_named
from markovexact.arithmetic.full import best_form
from markovexact.arithmetic.validation import TABLE_ROUNDING, Entries
from markovexact.arrays import Array
from markovexact.core import Core
from markovexact.errors import InvalidChainError
from markovexact.formats import bulk
from markovexact.formats.bare import interpret
from markovexact.formats.source import Contents, Line, Source
from markovexact.formats.tables import read_rows, transitions
from markovexact.formats.tables.cells import ACTIVE, Row, as_labels, is_integer, is_number, is_value, tidy, tidy_rows
from markovexact.formats.tables.sheet import label_texts, table_rows
from markovexact.formats.values import NUMBER
from markovexact.states import ListedStates, RangeStates, States

_SEPARATORS = "\t;,|"
_SAMPLE_LINES, _SAMPLE_WIDTH = 100, 400
_DECIMAL_COMMA = re.compile(r"\b0,\d")


def read(source: Source) -> Contents:
    if not source.exact and bulk.suits(len(source.data)) and (contents := _read_in_bulk(source)):
        return contents
    source.reserve(60)
    return read_rows(rows_of(source.text), source)


def rows_of(text: str) -> list[Row]:
    """The rows of a text, split at the separator that makes most of its cells numbers."""
    separator = _separator([line for line in islice(io.StringIO(text), _SAMPLE_LINES) if line.strip()])
    return tidy_rows(_split(text, separator))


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
    """The first lines of a large file, their cells, and how pandas should read the rest."""

    lines: list[Line]
    cells: list[list[str]]
    dialect: dict[str, Any]


def _read_in_bulk(source: Source) -> Contents | None:
    source.reserve(8)
    lines = list(islice(source.lines(), _SAMPLE_LINES + 1))
    if len(lines) <= _SAMPLE_LINES or any(line.text.count('"') % 2 for line in lines):
        return None
    texts = [source.data[line.start : end.start].decode().rstrip("\r\n") for line, end in pairwise(lines)]
    separator = _separator(texts)
    commas = separator != "," and any(_DECIMAL_COMMA.search(text) for text in texts)
    dialect = {"sep": separator, "decimal": "," if commas else ".", "skipinitialspace": True}
    is_wide = texts[-1].count(separator) >= _SAMPLE_LINES
    cells = [list(map(tidy, next(_split(text, separator))[1])) for text in texts[: 2 if is_wide else None]]
    return (_matrix_in_bulk if is_wide else _transitions_in_bulk)(source, _Sample(lines, cells, dialect))


def _transitions_in_bulk(source: Source, sample: _Sample) -> Contents | None:
    rows = tidy_rows(enumerate(sample.cells))
    layout = transitions.find_layout(rows, source) if rows else None
    if layout is None or layout.first >= len(rows):
        return None
    first = rows[layout.first]
    words = [k for k, cell in enumerate(first.cells) if k not in layout.columns and not is_number(cell)]
    labels = [*layout.columns[:2], *words]
    columns = bulk.read_columns(source.data, sample.lines[first.line].start, labels, **sample.dialect)
    if columns is None or not max(layout.columns) < len(columns) <= transitions.width_of(rows, layout):
        return None
    origins, targets, values = (columns[k] for k in layout.columns)
    ends = (_numbered_texts if origins.dtype == object else _numbered_integers)(origins, targets)
    return ends and transitions.assemble(ends, field_named("float"), values.astype(float, copy=False), layout, source)


def _numbered_integers(origins: Array, targets: Array) -> transitions.Ends | None:
    import pandas as pd

    low, high = int(min(origins.min(), targets.min())), int(max(origins.max(), targets.max()))
    if high - low < len(origins):
        rows, columns = (origins - low, targets - low) if low else (origins, targets)
        if np.bincount(rows, minlength=high - low + 1).all():
            return transitions.Ends(RangeStates(range(low, high + 1)), rows, columns)
    codes, labels = pd.factorize(np.concatenate([origins, targets]), sort=True)
    return transitions.Ends(ListedStates(labels.tolist()), codes[: len(origins)], codes[len(origins) :])


def _numbered_texts(origins: Array, targets: Array) -> transitions.Ends | None:
    import pandas as pd

    starts = np.flatnonzero(np.append(True, origins[1:] != origins[:-1]))  # a state's rows tend to come together
    codes, distinct = pd.factorize(np.concatenate([origins[starts], targets]))
    labels = list(map(tidy, distinct))
    if "" in labels:
        return None
    if labels == distinct.tolist() and not all(map(is_integer, labels)):
        states: States = ListedStates(labels)
    else:
        states, positions, _ = transitions.numbered(labels, [])
        codes = positions[codes]
    rows = np.repeat(codes[: len(starts)], np.diff(starts, append=len(origins)))
    return transitions.Ends(states, rows, codes[len(starts) :])


def _matrix_in_bulk(source: Source, sample: _Sample) -> Contents | None:
    """A matrix with no labels, with a header, or with a header and labels in the same order."""
    (names, second), (top, below, *_) = sample.cells, sample.lines
    labelled = not (is_number(names[0]) or is_number(second[0])) or not names[0]
    columns = bulk.read_columns(source.data, below.start, [0] if labelled else [], **sample.dialect)
    if columns is None or len(columns) != len(names):
        return None
    if [tidy(str(label)) for label in columns[0].tolist()] == names[1:]:
        states, block = as_labels(names[1:]), np.array(columns[1:]).T
    elif labelled:
        return None
    elif len(columns[0]) == len(names) and all(is_integer(name) or not is_number(name) for name in names):
        states, block = as_labels(names), np.array(columns).T
    elif first := bulk.read_columns(source.data[: below.start], top.start, **sample.dialect):
        states, block = RangeStates(range(len(names))), np.vstack([np.concatenate(first), np.array(columns).T])
    else:
        return None
    if block.shape != (len(states), len(states)):
        return None
    entries = Entries(field_named("float"), best_form(block.astype(float, copy=False)), states)
    # Only sums show that no row of totals, and no header of numbers, was taken for a state.
    return interpret(entries, source) if np.abs(block.sum(axis=1) - 1).max() <= TABLE_ROUNDING else None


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
