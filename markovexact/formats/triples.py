"""Lines of whole numbers and a value, as Matrix Market and the model checkers write them."""

import csv
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from markovexact.arithmetic import field_named
from markovexact.arithmetic.protocol import Field
from markovexact.arithmetic.rates import Sparse
from markovexact.arithmetic.validation import Entries
from markovexact.arrays import Array, Indices
from markovexact.errors import InvalidChainError
from markovexact.formats import bulk
from markovexact.formats.source import Line, Source
from markovexact.formats.values import as_texts, parse_values, whole
from markovexact.limits import require_memory
from markovexact.states import RangeStates
from markovexact.text import quote

_BATCH = 2**16


class Listed(NamedTuple):
    """Values, and a column for each of their positions."""

    positions: list[Indices]
    field: Field
    values: Array

    def require_within(self, n: int, first: int = 0) -> None:
        for column in self.positions:
            if len(column) and not first <= column.min() <= column.max() < n + first:
                stray = column.min() if column.min() < first else column.max()
                raise InvalidChainError(
                    f"It names state {stray:,}, but its {n:,} states are numbered {first} to {n + first - 1:,}. "
                    "Correct that number, or the size in the header."
                )

    def entries(self, n: int) -> Entries:
        self.require_within(n)
        rows, columns = self.positions
        return Entries(self.field, Sparse.from_triples(n, rows, columns, self.values), RangeStates(range(n)))


def parse_lines(lines: Iterable[Line], positions: int, arithmetic: str | None, *, actions: bool = False) -> Listed:
    """Lines of this many whole numbers and a value. With `actions`, a name may follow."""
    places: list[int] = []
    texts, numbers = [], []
    for number, text, _ in lines:
        fields = text.split()
        if len(fields) != positions + 1 and not (actions and len(fields) == positions + 2 and _is_name(fields[-1])):
            raise InvalidChainError(
                f"Line {number:,} is {quote(text)}, but it should have {positions + 1} fields. Correct it."
            )
        places += [whole(field, f"Line {number:,}") for field in fields[:positions]]
        texts.append(fields[positions])
        numbers.append(number)
        if len(numbers) % _BATCH == 0:
            require_memory(200 * len(numbers), "Reading it line by line", "Save it as .npz, or use floats.")
    field, values = parse_values(texts, arithmetic, lambda k: f"Line {numbers[k]:,}")
    return Listed(list(np.array(places, np.int64).reshape(len(texts), positions).T), field, values)


def _is_name(text: str) -> bool:
    return not text[0].isdigit()


def parse_in_bulk(source: Source, first: Line, positions: int, *, actions: bool = False) -> Listed | None:
    """The same for the rest of a large file of floats, if it is regular."""
    if source.exact or not bulk.suits(len(source.data)):
        return None
    source.reserve(4)
    used = {"usecols": range(positions + 1)} if actions else {}
    columns = bulk.read_columns(source.data, first.start, sep=r"\s+", quoting=csv.QUOTE_NONE, **used)
    if columns is None or len(columns) != positions + 1 or any(c.dtype.kind != "i" for c in columns[:positions]):
        return None
    return Listed(columns[:positions], field_named("float"), columns[positions].astype(float, copy=False))


def written_lines(template: str, *columns: Array) -> Iterable[str]:
    """Many lines at a time, each the template filled from the columns. The last column holds the values."""
    for start in range(0, len(columns[0]), _BATCH):
        *places, values = (column[start : start + _BATCH] for column in columns)
        yield "".join(map(template.format, *(place.tolist() for place in places), as_texts(values)))
