"""Which of two headings names the state that is left, and which the state that is entered."""

import re
from enum import Enum, auto
from itertools import product
from typing import Any

from markovexact.errors import InvalidChainError
from markovexact.headings.series import places_in_one_series, seem_to_go_back
from markovexact.headings.words import TIME_WORDS, vocabulary, words
from markovexact.text import quote


class Direction(Enum):
    """Whether steps go from the first of two things to the second."""

    FORWARD = auto()
    BACKWARD = auto()
    #: A word points that way, but may be part of a name, as in 'End use'.
    PERHAPS_BACKWARD = auto()
    UNSAID = auto()


EARLIER, PRESENT, LATER = -1, 0, 1
_MOMENTS = {
    **dict.fromkeys(
        vocabulary(
            "from source src origin orig start starting begin beginning initial previous prev prior before old last "
            "lag lagged minus yesterday pre former departure baseline original opening bop bom past earlier"
        ),
        EARLIER,
    ),
    **dict.fromkeys(vocabulary("current curr cur now present today this"), PRESENT),
    **dict.fromkeys(
        vocabulary(
            "to into target tgt dst dest destination end ending final next after new lead plus prime tomorrow then "
            "post later following subsequent future successor arrival closing eop eom fwd followup"
        ),
        LATER,
    ),
}
#: These mean a direction whatever stands beside them.
_PLAIN = vocabulary("from to next previous prev plus minus tomorrow yesterday destination dest dst")
#: pandas shifts a column either way.
_SHIFTED = vocabulary("shift shifted")
_GENERIC = vocabulary("state states node id")
_TWO_NAMES = re.compile(r"\\+|/|→|-+>|\bvs\b|\bby\b")
_FROM_AXIS_TO_AXIS = re.compile(r"\bfrom (?:the )?(row|col)[a-z]*(?: \w+)? to (?:the )?(?:row|col)")
_AXIS_IS = re.compile(r"\b(row|col)(?:umn)?s? (?:(?:are|is|gives?|shows?|holds?|the) )*(\w+)")
#: The indices of P[i, j].
POSITIONS = (["i"], ["j"]), (["row"], ["col"]), (["row"], ["column"])
#: Words that suggest a direction only as a pair.
_OPPOSITES = frozenset(
    tuple(pair.split("/"))
    for pair in vocabulary(
        "first/second first/last initial/last baseline/last entry/exit admission/discharge parent/child father/son "
        "mother/daughter sender/receiver pickup/dropoff now/then von/nach"
    )
)


def moment(found: list[str]) -> int | None:
    """When, relative to a step, a heading with these words holds the state."""
    telling = [word for word in found if word not in _GENERIC]
    if "from" in telling and "to" in telling:
        return None
    inner = {"from", "to", "into"}.difference(telling[:1], telling[-1:])  # as in 'loan to value'
    moments = {_MOMENTS[word] for word in telling if word in _MOMENTS and word not in inner}
    if len(moments) > 1:
        moments.discard(PRESENT)
    return moments.pop() if len(moments) == 1 else None


def is_plain(found: list[str]) -> bool:
    """Whether these words can only mean a direction."""
    return not _PLAIN.isdisjoint(found)


def contrast(first: Any, second: Any) -> tuple[list[str], list[str]]:
    """The words that each heading has and the other lacks."""
    ones, others = words(first), words(second)
    return [word for word in ones if word not in others], [word for word in others if word not in ones]


def only_moments(found: list[str]) -> bool:
    """Whether these words say when, and nothing else."""
    return all(word in _MOMENTS or word in _GENERIC or word.isdecimal() for word in found)


def between(first: Any, second: Any) -> Direction:
    """The direction that two headings give. Either may be empty."""
    ones, others = contrast(first, second)
    if moment(ones) is None and moment(others) is None and (goes_back := seem_to_go_back(first, second)) is not None:
        return Direction.PERHAPS_BACKWARD if goes_back else Direction.UNSAID
    if (numbered := _by_numbers(first, second)) is not None:
        return numbered
    if differ_by_bare_one(first, second):
        return _by_bare_one(first, second)
    if (others, ones) in POSITIONS or (not words(first) and moment(others) == PRESENT):
        return Direction.BACKWARD
    direction = _by_order(moment(ones) or PRESENT, moment(others) or PRESENT)
    if is_plain(ones + others):
        return direction
    if not _OPPOSITES.isdisjoint(product(ones, others)):
        return Direction.UNSAID
    if not _OPPOSITES.isdisjoint(product(others, ones)) or not _SHIFTED.isdisjoint(ones + others):
        return Direction.PERHAPS_BACKWARD
    if only_moments(ones + others):
        return direction
    return Direction.PERHAPS_BACKWARD if direction is Direction.BACKWARD else Direction.UNSAID


def differ_by_bare_one(first: Any, second: Any) -> bool:
    """Whether two headings are like t and t1."""
    return "t" in words(first) and "t" in words(second) and sorted(contrast(first, second)) == [[], ["1"]]


def _by_order(first: Any, second: Any) -> Direction:
    if first == second:
        return Direction.UNSAID
    return Direction.FORWARD if first < second else Direction.BACKWARD


def _by_numbers(first: Any, second: Any) -> Direction | None:
    if (places := places_in_one_series(first, second)) is None:
        return None
    one, other = places
    is_dated = one.is_date or not TIME_WORDS.isdisjoint(one.stem)
    direction = _by_order(one.order, other.order)
    return direction if is_dated or direction is Direction.BACKWARD else Direction.UNSAID  # Var1, Var2 only count


def _by_bare_one(first: Any, second: Any) -> Direction:
    """t1 follows t. But t_1 often stands for t − 1, and R writes t.1 for either."""
    numbered = first if "1" in words(first) else second
    if "t1" not in str(numbered).casefold():
        raise InvalidChainError(
            f"It is ambiguous whether {quote(numbered)} means t+1 or t-1. Call the states that are left 'from', "
            "and those that are entered 'to'."
        )
    return Direction.FORWARD if numbered is second else Direction.BACKWARD


def of_corner(corner: Any) -> Direction:
    """From rows to columns, by a matrix's corner. It names the rows, or the rows and then the columns."""
    text = "" if corner is None else str(corner).strip()
    if "↓" in text:
        return between(_beside_arrow(text, "↓"), _beside_arrow(text, "→"))
    parts = _TWO_NAMES.split(text)
    if len(parts) == 2:
        return between(*parts) if parts[1].strip() else between("", parts[0])
    moments = [_MOMENTS[word] for word in words(text) if word in _MOMENTS and word != "lead"]  # as in sales
    if not moments:
        return Direction.UNSAID
    if len(set(moments)) > 1:  # 'To From' is how a cell with a diagonal line reads
        return Direction.PERHAPS_BACKWARD if moments[0] > moments[-1] else Direction.UNSAID
    return between(text, "")


def _beside_arrow(text: str, arrow: str) -> str:
    found = re.search(f"{arrow}([^↓→]*)" if text[0] in "↓→" else f"([^↓→]*){arrow}", text)
    return found[1] if found else ""


def of_title(title: str) -> Direction:
    """From rows to columns, by a title such as 'Columns: current state; rows: next state'."""
    text = " ".join(words(title))
    if found := _FROM_AXIS_TO_AXIS.search(text):
        return Direction.FORWARD if found[1] == "row" else Direction.BACKWARD
    names = dict(_AXIS_IS.findall(text))
    return between(names.get("row"), names.get("col"))
