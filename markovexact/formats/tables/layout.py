"""Find the numbers of a matrix among a table's titles, headings and notes."""

from collections.abc import Sequence
from typing import NamedTuple

from markovexact.arithmetic.remedies import AS_OBSERVATIONS
from markovexact.errors import InvalidChainError
from markovexact.formats.tables.cells import (
    BLANKS,
    MOST_TITLE_ROWS,
    Row,
    is_formula,
    is_number,
    is_value,
    total,
)
from markovexact.headings.axes import counts_up, not_understood, repeats_labels
from markovexact.headings.direction import moment, only_moments
from markovexact.headings.series import places_in_one_series
from markovexact.headings.spellings import is_integer
from markovexact.headings.totals import are_laws
from markovexact.headings.words import Role, role, words

_SAMPLE = 20  # rows
_MOST_NAME_WORDS = 4  # more are a title, and not the name of the columns


class Headed(NamedTuple):
    """The rows of numbers, with the `names` above their columns and the `labels` beside them, where there are any."""

    names: list[str] | None
    labels: list[str] | None
    body: list[Row]
    #: What the labels and the names stand for, such as from and to.
    name_of_rows: str | None = None
    name_of_columns: str | None = None
    titles: Sequence[str] = ()


def find_matrix(rows: list[Row]) -> Headed:
    """An empty column is padding, unless it takes one that nothing leads to for the rows to be a square of laws."""
    table = _find(without_empty_columns(rows))
    if table.names is None and not _is_square(table.body):
        n, last = len(table.body), _used_columns(rows)[-1]
        for width in (width for width in (n, n + 1) if width > last):
            wider = _find([Row(line, cells[:width]) for line, cells in rows])
            if _is_square(wider.body) and are_laws([total(row.cells) for row in wider.body[:_SAMPLE]]):
                _refuse_labels_or_row(wider.body, len(table.body[0].cells))
                return wider
    return table


def _refuse_labels_or_row(body: list[Row], filled_columns: int) -> None:
    """Labels such as 10, 20, 30, 40 above a square also sum to 100, like one more row of percentages."""
    first = body[0].filled
    if len(set(first)) == filled_columns == len(body) - 1 > 1 and all(map(is_integer, first)) and "0" not in first:
        raise InvalidChainError(
            f"Line {body[0].line} is ambiguous: it may hold the states' labels, or a row whose last value is left "
            "out. Write 0 in the empty cells, or remove the separators that end the lines."
        )


def _is_square(body: list[Row]) -> bool:
    return all(len(row.cells) == len(body) for row in body)


def _find(rows: list[Row]) -> Headed:
    table = _labelled(rows)
    if table is None or counts_up(table.labels or []):
        table = _labelled_in_second_column(rows) or table
    if table:
        return table
    first = next((k for k, row in enumerate(rows) if any(map(is_value, row.cells))), None)
    if first is None:
        raise InvalidChainError(
            f"It holds no numbers. Give a square matrix, or rows of from, to and probability. {AS_OBSERVATIONS}"
        )
    body = _without_footer(rows[first:], set())
    if first and _is_header(rows[first - 1], body):
        return _under(rows[: first - 1], _with_labels(rows[first - 1].cells, body))
    table = _with_labels(body[0].cells, body[1:]) if _is_numeric_header(body) else _with_labels(None, body)
    return _under(rows[:first], table)


def _labelled(rows: list[Row]) -> Headed | None:
    """The matrix, if a header repeats the labels that start the rows below it."""
    for k, header in enumerate(rows[:MOST_TITLE_ROWS]):
        if names := _names_of_rows(header, rows[k + 1 : k + _SAMPLE]):
            body = _without_footer(rows[k + 1 :], set(names))
            beside, above = header.cells[0] if names == header.cells[1:] else "", ""
            if len(body) > 1 and body[0].filled == body[0].cells[:1] and not repeats_labels(names, body[0].filled):
                beside, above, body = body[0].cells[0], beside, body[1:]  # pandas gives the rows' name a line
            if len(body) > 1 or k == 0:  # two rows of a larger table can pass for a labelled 1×1
                labels = [row.cells[0] for row in body]
                return _under(rows[:k], Headed(names, labels, _without_column(body, 0), beside or None, above or None))
    return None


def _labelled_in_second_column(rows: list[Row]) -> Headed | None:
    """The same, where row numbers, or a word such as From, stand before the labels."""
    first = {row.line: row.cells[0] for row in rows}
    sample = _labelled(_after_first_column(rows[: MOST_TITLE_ROWS + _SAMPLE]))
    if sample is None or sample.labels is None or len(sample.body) < 2:
        return None
    before = [first[row.line] for row in sample.body if first[row.line]]
    is_one_name = len(before) == 1  # which may be a year
    if not before or not (is_one_name or counts_up(before) or not any(map(is_value, before))):
        return None
    table = _labelled(_after_first_column(rows)) or sample
    above = [row for row in rows if row.line < table.body[0].line]
    if len(set(before)) > 1 and len(set(sample.labels)) < len(sample.labels):
        raise InvalidChainError(not_understood(above[-1].cells[0] or before[0]))
    if len(set(before)) == 1:
        table = table._replace(name_of_rows=before[0] if _is_name(before[0]) else table.name_of_rows)
    return _under(_after_first_column(above[:-1]), table)._replace(titles=[" ".join(row.filled) for row in above[:-1]])


def _after_first_column(rows: list[Row]) -> list[Row]:
    return [row for row in _without_column(rows, 0) if any(row.cells)]


def _under(rows: list[Row], table: Headed) -> Headed:
    """The table with the titles above it. The last of them may be a name that spans the columns."""
    table = table._replace(titles=[" ".join(row.filled) for row in rows])
    if not rows or table.names is None or table.name_of_columns:
        return table
    spanning = set(filter(None, rows[-1].cells[1:])) or {rows[-1].cells[0]}
    name, is_indented = spanning.pop(), not rows[-1].cells[0]
    if spanning or not (_is_pair(table.name_of_rows, name) or (is_indented and _is_name(name))):
        return table
    return table._replace(name_of_columns=name)


def _is_pair(beside: str | None, above: str) -> bool:
    """Whether both say when a state was held, as 'previous' and 'current' or two years do."""
    if places_in_one_series(beside, above):
        return True
    return len(words(above)) <= _MOST_NAME_WORDS and None not in (moment(words(beside)), moment(words(above)))


def _is_name(text: str) -> bool:
    found = words(text)
    is_telling = only_moments(found) or role(text) is Role.STATE or found[0] in ("from", "to")
    return is_telling and len(found) <= _MOST_NAME_WORDS and not any(map(str.isdecimal, found[1:2]))


def _is_header(row: Row, body: list[Row]) -> bool:
    """Whether words above the numbers name their columns. A title with a comma in it is set off by an empty line."""
    return len(row.filled) > 1 and (row.line + 1 == body[0].line or len(row.filled) >= len(body))


def _used_columns(rows: list[Row]) -> list[int]:
    """The columns that hold more than titles and notes."""
    rows = [row for row in rows if len(row.filled) > 1 or is_value(row.filled[0])] or rows
    return sorted({column for row in rows for column, cell in enumerate(row.cells) if cell})


def without_empty_columns(rows: list[Row]) -> list[Row]:
    used = _used_columns(rows)
    narrowed = (Row(line, [cells[k] for k in used[: len(cells)] if k < len(cells)]) for line, cells in rows)
    return [row for row in narrowed if any(row.cells)]


def _without_column(body: list[Row], column: int) -> list[Row]:
    return [Row(line, cells[:column] + cells[column + 1 :]) for line, cells in body]


def _without_footer(body: list[Row], names: set[str]) -> list[Row]:
    end = len(body)
    while end > 1 and not any(map(is_value, body[end - 1].cells)) and body[end - 1].cells[0] not in names:
        end -= 1
    return body[:end]


def _names_of_rows(header: Row, body: list[Row]) -> list[str] | None:
    """The names of the columns, if this row repeats the labels that start the rows below it."""
    leads = [row.cells[0].casefold() for row in body if len(row.filled) > 1]
    if not leads:
        return None
    corner, names = header.cells[0], header.cells[1:]
    is_short = len(header.filled if not is_number(corner) else header.cells) == len(body[0].cells) - 1
    if is_short and corner.casefold() in leads and corner not in names:
        names = header.filled  # R and pandas print no corner
    elif is_value(corner) or (corner and any(map(is_formula, names)) and any(corner in row.cells[1:] for row in body)):
        return None
    known = {name.casefold() for name in names if name}
    repeats = 2 * sum(lead in known for lead in leads) > len(leads)
    if not repeats and not any(map(is_value, known)):  # in another spelling
        repeats = repeats_labels([name for name in names if name], [row.cells[0] for row in body if row.filled[1:]])
    if not repeats:
        return None
    if not all(map(is_number, known)):
        return names
    if len(names) < 2 and not is_integer(names[0]):
        return None
    if len(known) < len(names) or len(set(leads)) < len(leads) or are_laws([total(r.cells) for r in [header, *body]]):
        return None
    if not corner and _may_be_unlabelled(names, body):
        raise InvalidChainError(
            f"Line {header.line} is ambiguous: it may hold the states' labels, or a row with an empty diagonal. "
            "Write 0 on the diagonal, or a word such as 'state' in the corner."
        )
    return names


def _may_be_unlabelled(names: list[str], body: list[Row]) -> bool:
    """Whether the whole table could be symmetric weights with an empty diagonal."""
    if any(row.cell(k) for k, row in enumerate(body, 1)) or are_laws([total(row.cells[1:]) for row in body]):
        return False
    return names[: len(body)] == [row.cells[0] for row in body]


def _is_numeric_header(body: list[Row]) -> bool:
    cells, rest = body[0].cells, body[1:]
    if not rest or len(cells) < 2 or len(set(cells)) < len(cells) or "" in cells:
        return False
    has_fractions = any(is_formula(cell) or (is_number(cell) and not is_integer(cell)) for cell in cells)
    if has_fractions and len(rest) != len(cells):
        return False
    below_are_laws = are_laws([total(row.cells) for row in rest])
    if len(rest) == len(cells):
        is_law = all(map(is_number, cells)) and are_laws([total(cells), total(rest[0].cells)])
        return counts_up(cells) or (below_are_laws and not is_law)
    return counts_up(cells) and len(cells) > 2 and below_are_laws


def _with_labels(names: list[str] | None, body: list[Row]) -> Headed:
    column = _label_column(names, body)
    if column is None:
        return Headed(names, None, body)
    corner = None
    if names is not None and len(names) == len(body[0].cells):
        corner, names = names[column] or None, names[:column] + names[column + 1 :]
    return Headed(names, [row.cell(column) for row in body], _without_column(body, column), corner)


def _label_column(names: list[str] | None, body: list[Row]) -> int | None:
    width, leads = len(body[0].cells), [row.cells[0] for row in body]
    if all(lead not in BLANKS or lead == "-" for lead in leads) and not any(map(is_number, leads)):
        has_formulas = any(is_formula(cell) for row in body for cell in row.cells[1:])
        return 0 if width > len(body) or not (has_formulas or "-" in leads) else None
    if names and len(names) == width != len(body) and (not names[0] or role(names[0]) is Role.SUBJECT):
        return 0
    if width != len(body) + 1:
        return None
    if names is not None and {row.cells[-1] for row in body} == set(names[:-1]):
        return width - 1
    rest_are_laws = are_laws([total(row.cells[1:]) for row in body]) and all(map(is_integer, leads))
    whole_are_laws = are_laws([total(row.cells) for row in body])
    return 0 if rest_are_laws or (counts_up(leads) and not whole_are_laws) else None
