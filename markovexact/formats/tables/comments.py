"""The comments at the top of a text. np.savetxt writes its header as the last of them."""

import re
from collections.abc import Iterable
from itertools import takewhile

from markovexact.formats.tables.cells import Row, is_number, is_value, tidy
from markovexact.headings.columns import VALUES
from markovexact.headings.spellings import is_integer
from markovexact.headings.words import role, vocabulary, words

_MARK = re.compile(r"\s*(#+|%+|//)\s*")
_NUMBERED_LABELS = re.compile(r"(#\w+[,;|\s]+)+#\w+\s*")  # as in #1,#2,#3
_PROSE = vocabulary(
    "matrix table data chain markov model transition transitions probabilities generator rates counts example "
    "created exported generated saved version the of for and by with per"
)


def leading_comments(lines: Iterable[str]) -> list[str]:
    """The lines up to the first that is neither empty nor a comment, without their marks."""
    return [_MARK.sub("", line, count=1).strip() for line in takewhile(_is_comment, lines)]


def _is_comment(line: str) -> bool:
    """A label may start with # too, but then a value ends the line."""
    mark = _MARK.match(line)
    if mark is None:
        return not line.strip()
    if _NUMBERED_LABELS.fullmatch(line):
        return False
    has_separators = re.search(r"[,;|\t]", line) is not None
    parts = re.split(r"[,;|\t]+" if has_separators else " +", line[mark.end() :].strip())
    cells = list(map(tidy, parts))
    is_sentence_or_labels = all(map(is_integer, cells)) or not has_separators
    return not is_value(cells[-1]) or len(cells) == 1 or (mark[0][-1].isspace() and is_sentence_or_labels)


def header_in(comment: str, body: list[Row], separator: str) -> list[str] | None:
    """The headings in a comment, if it has one for each column of a table that has no other header."""
    if not body or not any(map(is_value, body[0].cells)):
        return None
    width = len(body[0].cells)
    for mark in "\t;,| ":
        cells = [tidy(cell).strip('"') for cell in comment.split(None if mark == " " else mark)]
        is_sentence = mark == " " and separator != " "
        if len(set(cells)) == len(cells) == width > 1 and _are_headings(cells, body, is_sentence):
            return cells
    return None


def _are_headings(cells: list[str], body: list[Row], is_sentence: bool) -> bool:
    if any(map(is_number, cells)):
        may_be_a_row = len(body) > len(cells) or (len(body) == len(cells) - 1 and is_number(cells[0]))
        return all(is_integer(cell) for cell in cells if is_number(cell)) and not may_be_a_row
    if len(cells) > 2 and role(cells[-1]) in VALUES and _PROSE.isdisjoint(words(" ".join(cells[:-1]))):
        return True
    if any(":" in cell or "=" in cell or not _PROSE.isdisjoint(words(cell)) for cell in cells):
        return False
    return not (is_sentence and cells[0].istitle() and cells[-1].islower())
