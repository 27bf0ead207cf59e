"""JSON: the package's own, or a chain as people and other tools write one."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any

from markovexact.errors import InvalidChainError
from markovexact.formats import native
from markovexact.formats.source import Contents, Source
from markovexact.formats.tables import read_rows, transitions
from markovexact.formats.tables.cells import Row, tidy_rows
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
    if isinstance(document, dict) and document and all(isinstance(row, dict) for row in document.values()):
        listed = [[x, y, value] for x, row in document.items() for y, value in (row or {x: "0"}).items()]
        return transitions.read(as_rows([["from", "to", "value"], *listed]), transitions.Layout(1, (0, 1, 2)), source)
    if isinstance(document, list) and document and all(isinstance(row, dict) for row in document):
        keys = list(document[0])
        return read_rows(as_rows([keys, *([row.get(key) for key in keys] for row in document)]), source)
    if isinstance(document, list) and all(isinstance(row, list) for row in document):
        return read_rows(as_rows(document), source)
    match (
        sorted(document.items(), key=lambda item: item[0].casefold() != "states") if isinstance(document, dict) else []
    ):
        case [(key, list(labels)), (_, list(rows))] if key.casefold() == "states" and _is_matrix(rows, len(labels)):
            return read_rows(
                as_rows([["state", *labels], *([x, *row] for x, row in zip(labels, rows, strict=True))]), source
            )
    raise InvalidChainError(
        "Its JSON is not a chain. Give a file from mx.write, an array of rows, {from: {to: probability}}, "
        '{"states": labels, "matrix": rows}, '
        "or an array of objects with the keys from, to and probability."
    )


def _is_matrix(rows: list[Any], n: int) -> bool:
    return len(rows) == n and all(isinstance(row, list) for row in rows)


def as_rows(table: Iterable[Iterable[Any]]) -> list[Row]:
    """JSON values as the cells of a table."""
    return tidy_rows(enumerate(([x if isinstance(x, str) else json.dumps(x) for x in row] for row in table), 1))
