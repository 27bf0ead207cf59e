"""JSON: the package's own, or a chain as people and other tools write one."""

import json
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

from markovexact.arithmetic.remedies import Stated
from markovexact.errors import InvalidChainError
from markovexact.formats import native
from markovexact.formats.source import Contents, Source
from markovexact.formats.tables import read_rows, transitions
from markovexact.formats.tables.cells import Row, tidy_rows
from markovexact.headings.axes import repeats_labels
from markovexact.headings.spellings import is_integer
from markovexact.headings.words import Role, role
from markovexact.limits import require_memory
from markovexact.text import quote


def parse(text: str, **options: Any) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_unique, **options)
    except InvalidChainError:
        raise
    except RecursionError:
        raise InvalidChainError("Its JSON is nested too deep. Save the chain again.") from None
    except ValueError as error:
        raise InvalidChainError(f"It is not valid JSON: {error}. Correct that, or save it again.") from None


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InvalidChainError(f"The key {quote(key)} is a duplicate. Keep one.")
    return members


def read(source: Source) -> Contents:
    source.reserve(10)
    document = parse(source.text)
    if isinstance(document, dict) and document.get("format") == native.FORMAT:
        return native.read(document, source)
    document = parse(source.text, parse_float=str, parse_int=str)  # so that decimals stay exact
    match document:
        case {"schema": {"fields": list()}, "data": list(records)}:  # pandas' orient="table"
            document = records
        case {"columns": list(names), "data": list(rows), **rest} if _holds(rows, list):  # orient="split"
            return read_rows(as_rows(_labelled("", names, rest.get("index"), rows)), source)
    if isinstance(document, list) and _holds(document, dict):
        return read_rows(as_rows(_from_records(document)), source)
    if isinstance(document, list) and all(isinstance(row, list) for row in document):
        return read_rows(as_rows(document), source)
    if isinstance(document, dict) and _holds(document.values(), dict):
        return _from_mapping(document, source)
    if isinstance(document, dict) and _holds(document.values(), list):
        return _from_lists(document, source)
    raise _not_a_chain()


def _not_a_chain() -> InvalidChainError:
    return InvalidChainError(
        "Its JSON is not a chain. Give a file from mx.write, an array of rows, {from: {to: probability}}, "
        '{"states": labels, "matrix": rows}, '
        "or an array of objects with the keys from, to and probability."
    )


def _holds(items: Collection[Any], kind: type) -> bool:
    return len(items) > 0 and all(isinstance(item, kind) for item in items)


def _labelled(corner: str, names: list[Any], labels: Any, rows: list[list[Any]]) -> list[list[Any]]:
    if labels is None:
        return [names, *rows]
    if not isinstance(labels, list) or len(labels) != len(rows):
        raise _not_a_chain()
    return [[corner, *names], *([label, *row] for label, row in zip(labels, rows, strict=True))]


def _from_records(records: Collection[dict[str, Any]]) -> list[list[Any]]:
    keys = list(dict.fromkeys(key for record in records for key in record))
    require_memory(100 * len(keys) * len(records), "Its table", "Give every object the same keys.")
    return [keys, *([record.get(key, "") for key in keys] for record in records)]


def _from_lists(document: dict[str, list[Any]], source: Source) -> Contents:
    """The states and a matrix, or the columns of a list of transitions."""
    match sorted(document.items(), key=lambda item: item[0].casefold() != "states"):
        case [(key, labels), (name, rows)] if key.casefold() == "states" and _holds(rows, list):
            return read_rows(as_rows(_labelled("state", labels, labels, rows)), source, [name])
    if len(set(map(len, document.values()))) == 1:
        rows = as_rows([document, *zip(*document.values(), strict=True)])
        if rows and (layout := transitions.find_layout(rows, source)) and layout.names:
            return transitions.read(rows, layout, source)
    raise _not_a_chain()


def _from_mapping(document: dict[str, dict[str, Any]], source: Source) -> Contents:
    """{from: {to: value}}, unless the keys are headings. pandas saves any table so, by columns or by rows."""
    outer, inner = list(document), list(dict.fromkeys(key for row in document.values() for key in row))
    if set(outer).isdisjoint(inner) and all(len(row) == len(inner) > 0 for row in document.values()):
        names, *cells = _from_records(document.values())
        by_rows = _labelled("", names, outer, cells)
        if repeats_labels(inner, outer):
            return read_rows(as_rows(by_rows), source)
        for labels, table in (outer, by_rows), (inner, zip(*by_rows, strict=True)):
            if all(map(is_integer, labels)) and any(role(key) is not Role.UNKNOWN for key in outer + inner):
                return read_rows(as_rows(table), source)
    listed = [[x, y, value] for x, row in document.items() for y, value in (row or {x: "0"}).items()]
    return transitions.read(as_rows(listed), transitions.Layout(0, (0, 1, 2), stated=Stated(kind="weight")), source)


def as_rows(table: Iterable[Iterable[Any]]) -> list[Row]:
    """JSON values as the cells of a table."""
    return tidy_rows(enumerate(([x if isinstance(x, str) else json.dumps(x) for x in row] for row in table), 1))
