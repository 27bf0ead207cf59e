"""The words of one heading, and what they say that its column holds."""

import re
from enum import Enum, auto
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

#: These tell one value from another, as in rate_low.
_VARIANTS = vocabulary("model scenario group unit units version")
_BOUNDS = vocabulary("lower upper low high lo hi min max error")
#: The first of these that has a word of the heading gives its role.
_ROLES = (
    (Role.UNKNOWN, _VARIANTS | {"ratio"}),
    (Role.REMARK, _BOUNDS | vocabulary("se sd std stderr ci lcl ucl variance")),
    (Role.MEASURE, vocabulary("log ln logit odds cumulative cum")),
    (
        Role.PROBABILITY,
        vocabulary("probability probabilities prob probs proba pr chance likelihood proportion prop share fraction"),
    ),
    (Role.RATE, vocabulary("rate rates intensity intensities hazard")),
    (Role.PROBABILITY, vocabulary("percent percentage pct % pij")),
    (Role.COUNT, vocabulary("count counts cnt freq frequency transitions events")),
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

#: Q1 is a quarter or a quintile, and has nothing to do with the generator Q.
QUARTER = re.compile(r"(?<![a-z])q([1-5])(?!\d)", re.IGNORECASE)
_STATA_LAG, _STATA_LEAD = re.compile(r"^L\.(?=[a-z]{2})"), re.compile(r"^F\.(?=[a-z]{2})")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_JOINED = re.compile(
    r"\b(from|to|next|prev|previous|current|source|target|start|end|state|transition|row|col|user|patient|subject|"
    r"person|customer)(state|node|id|from|to|probability|prob|rate|total|sum)\b"
)
_PLUS = re.compile(r"\b([tnk]) ?(?:\+ ?|p)(?=\d)")
_MINUS = re.compile(r"\b([tnk]) ?(?:[-−] ?|m)(?=\d)")
_AGO, _AHEAD = re.compile(r"(?<!\d)(\d+) ?[a-z]+ ago\b"), re.compile(r"(?<!\d)(\d+) ?[a-z]+ ahead\b")
_WORD = re.compile(r"[^\W\d_]+|\d{1,18}|%")
_RATES = re.compile(
    r"^(rates?|intensity|intensities|hazards?|generator|q)$|^rates of\b"
    r"|\b(transition|jump|hazard|infinitesimal) (rate|intensit|generator)"
    r"|\b(failure|repair|annual|yearly|monthly|daily|hourly) rates\b"
    r"|\b(rates?|intensity|generator|q) (matrix|table|per|1)\b"
)


def words(heading: Any) -> list[str]:
    """The words and numbers of a heading, in lower case. The sign in t+1 or t-1 becomes a word, and so does a prime."""
    text = "" if heading is None else str(heading)
    text = _STATA_LAG.sub("lag ", _STATA_LEAD.sub("lead ", text))
    text = _CAMEL_CASE.sub(" ", text).casefold().replace("_", " ")
    text = _AGO.sub(r" lag \1", _AHEAD.sub(r" lead \1", text))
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
    if letter and listed in (None, Role.STATE, Role.TIME, Role.COUNT) and not QUARTER.match(str(heading)):
        return letter
    if listed is None or (listed in (Role.TIME, Role.COUNT) and "per" in found):
        return Role.UNKNOWN
    return listed


def without_qualifiers(heading: Any) -> Any:
    """The heading of a list's only value. With no other beside it, rate_per_min is a rate and not a minimum."""
    kept = [word for word in words(heading) if word not in _BOUNDS | _VARIANTS]
    return heading if kept == words(heading) else " ".join(kept)


def says_rates(title: Any) -> bool:
    """Whether a matrix with this title or corner holds rates. 'Interest rate' only says what its states are."""
    found = words(QUARTER.sub("", str(title)))
    return _RATES.search(" ".join(found)) is not None and not any(word.startswith("prob") for word in found)
