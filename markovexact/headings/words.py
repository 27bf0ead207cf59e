"""The words of one heading, and what they say that its column holds."""

import re
from enum import Enum, auto
from numbers import Real
from typing import Any


class Role(Enum):
    PROBABILITY = auto()
    RATE = auto()
    COUNT = auto()
    WEIGHT = auto()
    #: A number that belongs to a step, but does not say how likely the step is.
    MEASURE = auto()
    #: Who was observed, when, and in which state.
    SUBJECT = auto()
    TIME = auto()
    STATE = auto()
    ROW_NUMBER = auto()
    REMARK = auto()
    UNKNOWN = auto()


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


TIME_WORDS = vocabulary(
    "t time times timestamp timestep timepoint ts date datetime year years yr quarter qtr month months week weeks day "
    "days hour hours minute minutes period wave step visit round age cycle epoch tick iteration iter occasion when"
)
_STATE_WORDS = vocabulary("state states status rating grade stage class category regime condition phase outcome")
_SUBJECT_WORDS = vocabulary(
    "subject subj patient pt ptnum person individual participant respondent customer client user account loan obligor "
    "firm company household hh student employee animal case session visitor entity who pid uid "
    "run chain path trajectory walker replicate"
)
_IDENTIFIERS = vocabulary("id ids identifier key uuid")
_NUMBERING = vocabulary("number no nr num name code")
_ROW_NUMBERS = re.compile(r"|unnamed \d+|index|idx|(row|line) ?(names?|numbers?|no|id)?|no|nr|x")

#: The first of these that has a word of the heading gives its role.
_ROLES = (
    (Role.UNKNOWN, vocabulary("model scenario group unit units version")),
    (Role.REMARK, vocabulary("se sd std stderr error ci lower upper lcl ucl low high lo hi min max variance")),
    (Role.MEASURE, vocabulary("log ln logit odds cumulative cum ratio")),
    (
        Role.PROBABILITY,
        vocabulary("probability probabilities prob probs proba pr chance likelihood proportion prop share fraction"),
    ),
    (Role.RATE, vocabulary("rate rates intensity intensities hazard")),
    (Role.PROBABILITY, vocabulary("percent percentage pct % pij")),
    (Role.COUNT, vocabulary("count counts cnt freq frequency transitions")),
    (Role.STATE, _STATE_WORDS),
    (Role.TIME, TIME_WORDS),
    (Role.COUNT, vocabulary("number num size obs observations observed total")),
    (Role.WEIGHT, vocabulary("weight weights value values amount")),
    (Role.MEASURE, vocabulary("cost reward duration distance length price utility sojourn mttf mtbf mttr")),
    (
        Role.REMARK,
        vocabulary(
            "remark remarks note notes comment comments description desc label name event reaction cause meaning "
            "reference ref source citation"
        ),
    ),
)
_LETTERS = {
    "p": Role.PROBABILITY,
    "q": Role.RATE,
    "qij": Role.RATE,
    "lambda": Role.RATE,
    "λ": Role.RATE,
    "n": Role.COUNT,
}

_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_JOINED = re.compile(
    r"\b(from|to|next|prev|previous|current|source|target|start|end|state|transition|row|col|user|patient|subject|"
    r"person|customer)(state|node|id|from|to|probability|prob|rate|total|sum)\b"
)
_PLUS = re.compile(r"\b([tnk]) ?(?:\+ ?|p)(?=\d)")
_MINUS = re.compile(r"\b([tnk]) ?(?:[-−] ?|m)(?=\d)")
_WORD = re.compile(r"[^\W\d_]+|\d{1,18}|%")
_RATES = re.compile(
    r"^(rates?|intensity|intensities|generator|q)$|\b(transition|jump|hazard|infinitesimal) (rate|intensit|generator)"
    r"|\b(rates?|intensity|generator|q) (matrix|table|per|1)\b"
)


def words(heading: Any) -> list[str]:
    """The words and numbers of a heading, in lower case. The sign in t+1 or t-1 becomes a word, and so does a prime."""
    text = _CAMEL_CASE.sub(" ", "" if heading is None else str(heading)).casefold().replace("_", " ")
    text = _MINUS.sub(r"\1 minus ", _PLUS.sub(r"\1 plus ", _JOINED.sub(r"\1 \2", text)))
    return _WORD.findall(re.sub(r"(?<=\b\w)['′]$", " prime", text))


def role(heading: Any) -> Role:
    """What a column with this heading holds."""
    found = words(heading)
    if _ROW_NUMBERS.fullmatch(" ".join(found)):
        return Role.ROW_NUMBER
    named = [word for word in found if word not in _NUMBERING]
    is_identifier = found[-1] in _IDENTIFIERS or found[0] in _IDENTIFIERS
    if (is_identifier and (_STATE_WORDS | TIME_WORDS).isdisjoint(found)) or (named and set(named) <= _SUBJECT_WORDS):
        return Role.SUBJECT
    if found[0] == "per" and found[-1] in TIME_WORDS:
        return Role.RATE
    listed = next((role for role, known in _ROLES if not known.isdisjoint(found)), None)
    letter = _LETTERS.get(found[-1] if found[0] == "transition" else found[0])
    if letter and listed in (None, Role.STATE, Role.TIME, Role.COUNT):
        return letter
    return Role.UNKNOWN if listed is None or (listed is Role.TIME and "per" in found) else listed


def says_rates(title: Any) -> bool:
    """Whether a matrix with this title or corner holds rates. 'Interest rate' only says what its states are."""
    found = words(title)
    return _RATES.search(" ".join(found)) is not None and not any(word.startswith("prob") for word in found)


def place_in_series(heading: Any) -> tuple[tuple[str, ...], float] | None:
    """The other words and the number of a heading such as wave 2, rating_2019 or t-1."""
    if isinstance(heading, Real):
        return (), float(heading)
    found = words(heading)
    numbers = [word for word in found if word.isdecimal()]
    if len(numbers) != 1:
        return None
    counts_back = "minus" in found or "lag" in found or str(heading).startswith("-")
    stem = tuple(word for word in found if word not in (numbers[0], "plus", "minus"))
    return stem, -int(numbers[0]) if counts_back else int(numbers[0])
