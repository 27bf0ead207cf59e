"""Match the labels of a matrix's rows with those of its columns, where the two are spelled differently."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from numbers import Real
from typing import Any, NamedTuple

from markovexact.headings.direction import Direction, between, is_plain, moment
from markovexact.headings.totals import is_total
from markovexact.headings.words import words

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_DECIMAL = re.compile(r"[+-]?\d{1,15}(\.\d*)?")
_MARKS = " _:.=-–>→()[]"
_BOUNDARY = re.compile(r"(?<=[\W_])(?=[^\W_])|(?<=[^\W_])(?=[\W_])|(?<=[a-z])(?=[A-Z])|(?<=[^\W\d_])(?=\d)")
_MOST_BOUNDARIES = 4  # at each end of a label


class Stripped(NamedTuple):
    """Labels, without the prefix or suffix that they share."""

    labels: list[Any]
    affix: str = ""


class Match(NamedTuple):
    """The labels of both axes, and the row that belongs to each column that has one."""

    rows: Stripped
    columns: Stripped
    row_of: dict[int, int]


def is_integer(label: str) -> bool:
    """Whether a label is written as a plain integer, as 7 is and 007 is not."""
    return _INTEGER.fullmatch(label) is not None


def match(rows: Sequence[Any], columns: Sequence[Any]) -> Match:
    """The reading that gives most columns a row, and of those the one that changes the labels least."""
    best = Match(Stripped(list(rows)), Stripped(list(columns)), _pairs(rows, columns))
    if len(best.row_of) == min(len(rows), len(columns)):
        return best
    for left, above in product(_strippings(rows), _strippings(columns)):
        if left.affix and above.affix and between(left.affix, above.affix) is Direction.UNSAID:
            continue  # a1, a2 and b1, b2 are four states
        row_of = _pairs(left.labels, above.labels)
        is_uniform = _is_uniform(rows, left, row_of.values()) and _is_uniform(columns, above, row_of)
        if len(row_of) > len(best.row_of) and is_uniform:
            best = Match(left, above, row_of)
    return best


def without_direction(labels: Sequence[Any]) -> Stripped:
    """The labels of a table's only labelled axis, without a 'from' or a 'next' that they all share."""
    for stripped in _strippings(labels):
        found = words(stripped.affix)
        if (is_plain(found) or found == ["current"]) and _is_on_all(labels, stripped, range(len(labels))):
            return stripped
    return Stripped(list(labels))


def _is_uniform(labels: Sequence[Any], stripped: Stripped, matched: Any) -> bool:
    """An affix that says nothing of direction is believed only if every state has it."""
    return not stripped.affix or moment(words(stripped.affix)) is not None or _is_on_all(labels, stripped, matched)


def _is_on_all(labels: Sequence[Any], stripped: Stripped, positions: Any) -> bool:
    return all(labels[k] != stripped.labels[k] or is_total(labels[k]) for k in positions)


def _strippings(labels: Sequence[Any]) -> Iterator[Stripped]:
    """The labels as they are, and then without each affix that several of them share, shortest first."""
    yield Stripped(list(labels))
    texts = [label for label in labels if isinstance(label, str) and not _DECIMAL.fullmatch(label)]
    for prefix, suffix in sorted({affix for text in texts[:2] for affix in _affixes(text)}, key=_by_length):
        pattern = re.compile(f"{re.escape(prefix)}(.+){re.escape(suffix)}", re.IGNORECASE)
        cores = {text: found[1] for text in texts if (found := pattern.fullmatch(text))}
        if len(cores) >= min(2, len(labels)) and words(prefix + suffix):
            yield Stripped([cores.get(label, label) for label in labels], f"{prefix} {suffix}".strip(_MARKS))


def _by_length(affixes: tuple[str, str]) -> tuple[int, tuple[str, str]]:
    return len("".join(affixes)), affixes


def _affixes(text: str) -> Iterator[tuple[str, str]]:
    """The prefixes and suffixes that leave some whole words of the text."""
    cuts = [found.start() for found in _BOUNDARY.finditer(text)]
    starts = [cut for cut in cuts if text[cut].isalnum()]
    starts += [found.end() for found in re.finditer(r"[ _](?=[^\w ])", text)]  # as in 'to -1' or 'from <5'
    ends = [cut for cut in cuts if text[cut] in _MARKS]
    ends += [found.start() for found in re.finditer(r"(?<=[^\w ])[ _]", text)]
    for start in [0, *sorted(starts)[:_MOST_BOUNDARIES]]:
        for end in [len(text), *sorted(ends)[-_MOST_BOUNDARIES:]]:
            if 0 < end - start < len(text):
                yield text[:start], text[end:]


def _pairs(rows: Sequence[Any], columns: Sequence[Any]) -> dict[int, int]:
    """The row of each column: that with the same label or, failing that, the only one that is spelled much alike."""
    if list(rows) == list(columns) or _are_r_names(rows, columns):
        return {k: k for k in range(min(len(rows), len(columns)))}
    row_of: dict[int, int] = {}
    for key in (lambda label: label, _as_read, _caseless, _dotted):
        if len(row_of) == min(len(rows), len(columns)):
            break
        free_rows, free_columns = _by_key(rows, key, set(row_of.values())), _by_key(columns, key, set(row_of))
        for spelling in free_rows.keys() & free_columns.keys():
            row, column = free_rows[spelling], free_columns[spelling]
            if key is not _dotted or _is_name(rows[row]) or _is_name(columns[column]):  # A+ is not A-
                row_of[column] = row
    return row_of


def _by_key(labels: Sequence[Any], key: Callable[[Any], Any], taken: set[int]) -> dict[Any, int]:
    keys = {k: key(label) for k, label in enumerate(labels) if k not in taken}
    times = Counter(keys.values())
    return {spelling: k for k, spelling in keys.items() if times[spelling] == 1}


def _as_read(label: Any) -> Any:
    """pandas parses the numbers in an index, and leaves those in a header as text."""
    if isinstance(label, Real) and not isinstance(label, bool):
        return label
    text = str(label).strip()
    return float(text) if _DECIMAL.fullmatch(text) else text


def _caseless(label: Any) -> str:
    return str(label).strip().casefold()


def _r_name(label: Any) -> str:
    """A label as R's make.names spells it in a header."""
    text = str(label).strip()
    return re.sub(r"[^\w.]", ".", text if re.match(r"[^\W\d_]|\.(?!\d)", text) else f"X{text}")


def _dotted(label: Any) -> str:
    return _r_name(label).replace("_", ".").casefold()


def _is_name(label: Any) -> bool:
    return _r_name(label) == label


def _are_r_names(rows: Sequence[Any], columns: Sequence[Any]) -> bool:
    """R numbers the names that its spelling makes equal: A+ and A- become A. and A..1. Only their order tells which."""
    seen: Counter[str] = Counter()
    for name, column in zip(map(_r_name, rows), columns, strict=False):
        if column != (f"{name}.{seen[name]}" if seen[name] else name):
            return False
        seen[name] += 1
    return seen.total() > len(seen)
