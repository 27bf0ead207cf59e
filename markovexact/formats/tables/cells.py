"""The cells of a table: which are values and which are labels, and what they stand for."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from markovexact.arithmetic.protocol import Field
from markovexact.arrays import Array
from markovexact.errors import InvalidChainError
from markovexact.formats.source import Contents, Source
from markovexact.formats.values import NUMBER, Locate, parse_values, roughly
from markovexact.headings.spellings import is_integer
from markovexact.states import ListedStates, RangeStates, States
from markovexact.text import quote

#: A header is looked for in this many rows.
MOST_TITLE_ROWS = 50
#: A spreadsheet runs a cell that starts with one of these. An apostrophe before it keeps it text.
ACTIVE = tuple("=+-@\t\r'")
#: Printed tables show 0 as nothing, or as a dash.
BLANKS = frozenset(["", "-", "–", "—", "."])

_MISSING = frozenset(["na", "n/a", "nan", "null", "none", "true", "false", "missing"])
#: The label 1 is saved as 1.0 from a column with a gap, and with 18 decimals by np.savetxt. But 1.000 may be 1000.
_WHOLE_FLOAT = re.compile(r"-?(0|[1-9]\d{0,14})\.(00?|0{4,})|-?\d\.\d{9}0{9}e\+0\d")
_FORMULA = re.compile(r"[-(]\s*[^\W\d]|[\d(][\d./( ]*+[-+*/][\d\W]*+[^\W\d]")  # as 1-p or -mu start
_RULE = re.compile(r"[-:=]{3,}|\+?-{3,}(\+-{3,})+\+?")  # as Markdown and databases draw them
_THOUSANDS_SPACE = re.compile(r"(?<=\d)[\xa0\u202f](?=\d{3})")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


def tidy(cell: str) -> str:
    """The cell without spaces around it, no-break spaces or a guarding apostrophe, and with its accents composed."""
    cell = cell.strip()
    if cell.startswith("'") and cell[1:].startswith(ACTIVE):
        cell = cell[1:]
    if _WHOLE_FLOAT.fullmatch(cell) and float(cell).is_integer():
        return str(int(float(cell)))
    if cell.isascii():
        return cell
    return unicodedata.normalize("NFC", _THOUSANDS_SPACE.sub("", cell).replace("\xa0", " "))


def tidy_rows(rows: Iterable[tuple[int, Iterable[str]]]) -> list[Row]:
    """The numbered rows that are neither empty nor comments."""
    tidied = (Row(line, list(map(tidy, cells))) for line, cells in rows)
    return [row for row in tidied if any(row.cells) and not _is_comment(row)]


def _is_comment(row: Row) -> bool:
    """A comment or a ruled line. A label may start with # too, but then numbers follow it."""
    is_rule = all(_RULE.fullmatch(cell) for cell in row.filled)
    return is_rule or (row.cells[0].startswith("# ") and not is_number(row.filled[-1]))


def _plain(cell: str) -> str:
    return cell.replace(",", ".").replace("−", "-")


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(_plain(cell)) is not None


def is_formula(cell: str) -> bool:
    return _FORMULA.match(cell) is not None and not is_number(cell)


def is_value(cell: str) -> bool:
    return is_number(cell) or is_formula(cell)


def size(cell: str) -> float:
    """Roughly the value of a cell, or 0 if it is not a number."""
    return roughly(_plain(cell))


def total(cells: Iterable[str]) -> float:
    return sum(map(size, cells))


def as_labels(texts: Sequence[Any]) -> States:
    """Integers if all the labels are written as plain integers, and otherwise the text."""
    if not all(map(is_integer, texts)):
        return ListedStates(texts)
    numbers = list(map(int, texts))
    counting = range(numbers[0], numbers[0] + len(numbers))
    return RangeStates(counting) if numbers == list(counting) else ListedStates(numbers)


class Values(NamedTuple):
    field: Field
    numbers: Array
    #: Where the first cell that is not a number stands, if symbols were not asked for.
    doubt: str

    def confirm(self, contents: Contents) -> Contents:
        """Words are taken for symbols only in rates, or if the rows then sum to 1. Otherwise they are slips."""
        field, matrix = contents.entries.field, contents.entries.matrix
        if self.doubt and not contents.continuous and (matrix.row_sums(matrix.weights) != field.one).any():
            raise not_a_number(self.doubt, " Formulas are read if every row sums to 1.")
        return contents


def not_a_number(place: str, more: str = "") -> InvalidChainError:
    return InvalidChainError(f"{place} is not a number. Write a plain decimal, a fraction or a percentage.{more}")


def read_values(cells: list[str], source: Source, locate: Locate) -> Values:
    """The values of cells that may have decimal commas, or formulas."""
    distinct = dict.fromkeys(cells)
    _refuse_thousands(distinct, cells, locate)
    spelled = {cell: "0" if cell in BLANKS else _plain(cell) for cell in distinct}
    words = [cell for cell, text in spelled.items() if not NUMBER.fullmatch(text)]
    missing = [word for word in words if word.casefold() in _MISSING]
    first = next(iter(missing or words), None)
    place = "" if first is None else f"{locate(cells.index(first))}: {quote(first)}"
    if missing:
        raise not_a_number(place, " If there is no such step, write 0.")
    spelled.update((word, word) for word in words)
    try:
        field, numbers = parse_values(list(map(spelled.__getitem__, cells)), source.arithmetic, locate, {})
    except InvalidChainError:
        if words and not is_formula(words[0]):
            raise not_a_number(place) from None
        raise
    # A date such as 1-2 is arithmetic too, so it is doubted like a symbol.
    if words and field.name != "symbolic":
        raise not_a_number(place)
    return Values(field, numbers, "" if source.arithmetic == "symbolic" else place)


def _refuse_thousands(distinct: Iterable[str], cells: list[str], locate: Locate) -> None:
    """1,234 is a decimal only beside others such as 0,5. Beside those, 1.234 is in doubt instead."""
    commas = [cell for cell in distinct if "," in cell and is_number(cell)]
    doubtful = commas
    if not all(map(_MAYBE_THOUSANDS.fullmatch, commas)):
        doubtful = [cell for cell in distinct if "." in cell and _MAYBE_THOUSANDS.fullmatch(cell)]
    if doubtful:
        cell = doubtful[0]
        raise InvalidChainError(
            f"{locate(cells.index(cell))}: {quote(cell)} is ambiguous, since its mark may part decimals or thousands. "
            "Write every number with a decimal point and no thousands separator."
        )
