"""Excel workbooks."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any, BinaryIO

from markovexact.core import Core
from markovexact.errors import InvalidChainError, MarkovError, TooLargeError
from markovexact.formats.source import Contents, Source
from markovexact.formats.tables import read_rows
from markovexact.formats.tables.cells import Row, is_number, tidy_rows
from markovexact.formats.tables.sheet import is_matrix, label_texts, table_rows
from markovexact.text import listing, printable, quote

MOST_CELLS = 20_000_000
_NOTE_NUMBERS = 2  # a sheet of notes may hold this many, such as a year
_MOST_ROWS, _MOST_CHARACTERS = 2**20, 2**15 - 1  # Excel's limits


def read(source: Source) -> Contents:
    title, rows = only_sheet(source)
    try:
        return read_rows(rows, source, [title])
    except InvalidChainError as error:
        raise InvalidChainError(f"Sheet {quote(title)}: {error}") from None


def _count_numbers(rows: list[Row]) -> int:
    return sum(is_number(cell) for row in rows for cell in row.cells)


def only_sheet(source: Source) -> tuple[str, list[Row]]:
    """The title and the rows of the sheet that is named, or else of the one that is not just notes."""
    with _opened(source, False) as book, _opened(source, True) as results:
        titles = [sheet.title for sheet in book.worksheets]
        if source.sheet is not None and source.sheet not in titles:
            raise InvalidChainError(
                f"It has no sheet {quote(source.sheet)}. Use one of {listing(titles, len(titles))}."
            )
        chosen = titles if source.sheet is None else [source.sheet]
        tables = {title: tidy_rows(_texts(book[title], results[title], source.exact)) for title in chosen}
        counts = {title: _count_numbers(rows) for title, rows in tables.items()}
        fullest = max(counts, key=counts.__getitem__)
    filled = [title for title in tables if counts[title] > _NOTE_NUMBERS]
    if len(filled) > 1:
        raise InvalidChainError(
            f"It is ambiguous: the sheets {listing(filled, len(filled))} all hold numbers. "
            "Keep one, or name the chain's with sheet= (--sheet)."
        )
    return fullest, tables[fullest]


@contextmanager
def _opened(source: Source, results: bool) -> Iterator[Any]:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # they are about styles and extensions, which do not matter here
            yield openpyxl.load_workbook(source.archive(), read_only=True, data_only=results)
    except (MarkovError, FileNotFoundError, PermissionError):
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise
        raise InvalidChainError(f"It is not a sound .xlsx workbook: {quote(error)}. Save it again.") from None


def _texts(sheet: Any, results: Any, exact: bool) -> Iterator[tuple[int, list[str]]]:
    rows = _values(sheet)
    if any((isinstance(value, str) and value.startswith("=")) or _is_array(value) for row in rows for value in row):
        typed, rows = rows, _values(results)
        _require_results(typed, results)
    width = max(map(len, rows), default=0)
    _require_few(width * sum(map(bool, rows)))
    for line, row in enumerate(rows, 1):
        if row:
            yield line, [_text(value, exact) for value in row] + [""] * (width - len(row))


def _is_array(value: Any) -> bool:
    return hasattr(value, "ref")


def _values(sheet: Any) -> list[list[Any]]:
    sheet.reset_dimensions()  # the size that a sheet claims is often wrong
    rows, cells = [], 0
    for row in map(list, sheet.iter_rows(values_only=True)):
        cells += len(row) or MOST_CELLS // _MOST_ROWS
        _require_few(cells)
        while row and row[-1] is None:
            row.pop()
        rows.append(row)
    return rows


def _require_few(cells: int) -> None:
    if cells > MOST_CELLS:
        raise TooLargeError(f"A sheet spans more than {MOST_CELLS:,} cells. Delete the stray ones, or save it as CSV.")


def _require_results(typed: list[list[Any]], results: Any) -> None:
    for line, (formulas, cells) in enumerate(zip(typed, results.iter_rows(), strict=False), 1):
        for formula, cell in zip(formulas, cells, strict=False):
            if formula is not None and cell.value is None and cell.data_type == "n":
                raise InvalidChainError(
                    f"Line {line:,} holds the formula {quote(formula)}, but not its result. "
                    "Open the workbook in a spreadsheet and save it, so that results are stored."
                )


def _text(value: Any, exact: bool) -> str:
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if not exact or not 1e-4 < abs(value) < 1e4:
        return f"{value:.15g}" if exact or value.is_integer() else repr(value)
    # A spreadsheet shows 15 digits, which is how =1-0.9 is 0.1. A longer tail may be a fraction, such as =1/3.
    shown, simple = f"{value:.15g}", Fraction(value).limit_denominator(10_000)
    return str(simple) if len(shown) > 14 and f"{float(simple):.15g}" == shown else shown


def write(chain: Core, out: BinaryIO) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    if chain.kernel.rates.nnz + chain.n_states >= _MOST_ROWS:
        raise TooLargeError(f"A sheet holds {_MOST_ROWS:,} rows, which is too few for this chain. Write a .csv file.")
    rows = list(table_rows(chain, [printable(label) for label in label_texts(chain)]))
    if any(len(text) > _MOST_CHARACTERS for row in rows for text in row):
        raise TooLargeError(f"A cell holds {_MOST_CHARACTERS:,} characters, which is too few here. Write a .json file.")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("chain")

    def cell(text: str, is_label: bool) -> Any:
        written = WriteOnlyCell(sheet, f"'{text}" if text.startswith("'") and text[1:2] in "=+-@'" else text)
        # The type keeps a label from becoming a formula, and all 17 digits of a float from being rounded.
        written.data_type = "s" if is_label or not is_number(text) or "/" in text else "n"
        return written

    labels = 1 if is_matrix(chain) else 2
    for line, row in enumerate(rows):
        sheet.append([cell(text, line == 0 or k < labels) for k, text in enumerate(row)])
    book.save(out)
