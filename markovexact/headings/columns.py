"""The header of a list of transitions: which columns hold from, to and the value."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any, NamedTuple, NoReturn

from markovexact.arithmetic.remedies import Stated
from markovexact.errors import InvalidChainError
from markovexact.headings.direction import (
    POSITIONS,
    Direction,
    between,
    contrast,
    differ_by_bare_one,
    is_plain,
    moment,
    only_moments,
)
from markovexact.headings.observations import Panel, find_panel, long_form
from markovexact.headings.series import places_in_one_series
from markovexact.headings.words import Role, role, vocabulary, without_qualifiers, words
from markovexact.text import listing, quote

#: A wider table is not searched for a pair of columns.
MOST_COLUMNS = 60
VALUES = Role.PROBABILITY, Role.RATE, Role.COUNT, Role.WEIGHT
_KINDS: dict[Role, Any] = {
    Role.PROBABILITY: "probability",
    Role.RATE: "rate",
    Role.COUNT: "count",
    Role.WEIGHT: "weight",
}
#: from_name only spells out from_id.
_SPELLED_OUT = vocabulary("name label description desc")
#: start_date and end_date bound a stay in a state.
_CLOCK = vocabulary("time date timestamp datetime")
#: How surely two headings name the ends of a step: not at all; as Var1 and Var2 do; as origin_city and destination_town
#: do; as grade and next_grade do, which differ in nothing else; or by the very words from and to.
_NO_PAIR, _NUMBERED, _LIKELY, _ALIKE, _LITERAL = range(5)


class Sample(NamedTuple):
    """The headings of a table, and a look at its first rows."""

    names: Sequence[Any]
    #: Gives the first cells of a column that are not empty.
    column: Callable[[int], Sequence[Any]]
    is_number: Callable[[Any], bool]
    #: Whether the cells are a square of numbers, so that the headings may be the names of states.
    may_be_matrix: bool = False
    #: Python for a DataFrame with these columns, which advice can build on.
    code: str = "table"

    def is_numeric(self, column: int) -> bool:
        return all(map(self.is_number, self.column(column)))


class Pair(NamedTuple):
    """The columns of the state that is left and of the state that is entered."""

    origin: int
    target: int
    certainty: int
    stated: Stated


class Columns(NamedTuple):
    origin: int
    target: int
    value: int
    stated: Stated = Stated()


def find_columns(sample: Sample) -> Columns | None:
    """The columns of a list of transitions, if the headings describe one. Observations are refused."""
    names = sample.names
    if len(names) > MOST_COLUMNS:
        return None
    pair = find_pair(names)
    if pair is None or (pair.certainty < _LITERAL and is_spell(names, pair)):
        refuse_panel(sample)
        pair = _pair_beside_value(sample)
    if pair is None:
        return None
    others = [k for k in range(len(names)) if k not in pair[:2] and len(sample.column(k))]
    roles = {k: role(without_qualifiers(names[k]) if len(others) == 1 else names[k]) for k in others}
    value = _named_value(names, roles)
    if value is None:
        is_two_states = pair.certainty == _NUMBERED and len(sample.column(pair.origin)) <= 2
        if (sample.may_be_matrix and pair.certainty < _LITERAL) or is_two_states or not _holds_labels(sample, pair):
            return None
        value = _unnamed_value(sample, pair, others)
    kind, heading = _KINDS.get(roles[value], "unknown"), _worded(names[value])
    return Columns(pair.origin, pair.target, value, pair.stated._replace(kind=kind, heading=heading))


def columns_by_shape(names: Sequence[Any], columns: Sequence[int]) -> Columns:
    """From, to and the value in three columns that only their cells show to be those. A heading may still turn them."""
    pair, heading = _directed(names, columns[0], columns[1], _NO_PAIR), names[columns[2]]
    if role(heading) is Role.MEASURE:
        raise InvalidChainError(f"The column {quote(heading)} holds no probability, rate or count. Add one that does.")
    return Columns(pair.origin, pair.target, columns[2], pair.stated._replace(heading=_worded(heading)))


def _worded(heading: Any) -> str:
    """The heading in quotes, unless it is empty or a number, such as the 0 that pandas calls counts."""
    return "" if all(map(str.isdecimal, words(heading))) else quote(heading)


def refuse_panel(sample: Sample) -> None:
    panel = find_panel(sample.names, sample.may_be_matrix)
    starts_with_subject = list(map(role, sample.names)) == [Role.SUBJECT, Role.UNKNOWN, Role.UNKNOWN]
    if panel is None and starts_with_subject and not sample.may_be_matrix:
        subjects = sample.column(0)
        panel = Panel(0, 1, 2) if len(set(subjects)) < len(subjects) else None
    if panel is not None:
        raise InvalidChainError(long_form(sample.names, panel, sample.column, sample.code))


def find_pair(names: Sequence[Any]) -> Pair | None:
    """The two columns that most surely hold the ends of a step."""
    filled = [k for k, name in enumerate(names) if words(name)]
    scores = {(a, b): _certainty(names[a], names[b]) for a, b in combinations(filled, 2)}
    best = max(scores.values(), default=_NO_PAIR)
    pairs = [pair for pair, score in scores.items() if score == best]
    if best == _NO_PAIR:
        return None
    if len(pairs) > 1 and best > _NUMBERED:
        pairs = [pair for pair in pairs if all(_SPELLED_OUT.isdisjoint(words(names[k])) for k in pair)] or pairs
    if len(pairs) > 1:
        if best > _NUMBERED and any(role(name) in VALUES for name in names):
            _refuse_columns(names, [k for pair in pairs for k in pair])
        return None
    return _directed(names, *pairs[0], best)


def _certainty(first: Any, second: Any) -> int:
    ones, others = contrast(first, second)
    roles = {role(first), role(second)}
    places = places_in_one_series(first, second)
    if places and places[0] != places[1]:
        return _NUMBERED if roles.isdisjoint(VALUES) else _NO_PAIR
    if (ones, others) in POSITIONS or (others, ones) in POSITIONS:
        return _NUMBERED
    if differ_by_bare_one(first, second):
        return _ALIKE
    early, late = moment(ones), moment(others)
    if early == late or Role.MEASURE in roles or not _CLOCK.isdisjoint(words(first) + words(second)):
        return _NO_PAIR
    is_alike, are_labels = only_moments(ones + others), roles.isdisjoint(VALUES)
    if early is not None and late is not None:
        if not (is_alike or are_labels):
            return _NO_PAIR
        if {"from", "to"} <= {*ones, *others}:
            return _LITERAL
        return _ALIKE if is_alike else _LIKELY
    plain, bare, telling = (first, ones, others) if early is None else (second, others, ones)
    if is_alike and not bare:  # grade and next_grade
        return _ALIKE
    if are_labels and role(plain) is Role.STATE and (is_plain(telling) or "target" in telling):
        return _LIKELY
    return _NO_PAIR


def _directed(names: Sequence[Any], first: int, second: int, certainty: int) -> Pair:
    clue = f"the headings {quote(names[first])} and {quote(names[second])}"
    direction = between(names[first], names[second])
    if direction is Direction.PERHAPS_BACKWARD:
        doubt = f"It is ambiguous which way the steps go between {clue}. Call them 'from' and 'to'."
        return Pair(first, second, certainty, Stated(doubt_of_direction=doubt))
    if direction is Direction.BACKWARD:
        first, second = second, first
    return Pair(first, second, certainty, Stated(direction="" if direction is Direction.UNSAID else clue))


def is_spell(names: Sequence[Any], pair: Pair) -> bool:
    """Whether start and end are the times between which a subject was in the state of another column."""
    roles = [role(name) for k, name in enumerate(names) if k not in pair[:2]]
    return Role.STATE in roles and role(names[pair.origin]) is not Role.STATE and set(roles).isdisjoint(VALUES)


def _pair_beside_value(sample: Sample) -> Pair | None:
    """Two columns with other headings, if they share labels and the third is headed as the value."""
    names = sample.names
    values = [k for k, name in enumerate(names) if role(name) in VALUES]
    ends = [k for k, name in enumerate(names) if k not in values and words(name) and (k or not _numbers_rows(sample))]
    if len(values) != 1 or sample.may_be_matrix or not sample.is_numeric(values[0]):
        return None
    is_spelled_out = len(words(names[values[0]])[0]) > 1  # p may be a state
    if len(ends) == 1 and is_spelled_out and words(names[ends[0]]) in (["from"], ["to"]):
        absent = "to" if "from" in words(names[ends[0]]) else "from"
        raise InvalidChainError(f"The header names no column {absent}. Add it.")
    if len(ends) != 2 or set(sample.column(ends[0])).isdisjoint(sample.column(ends[1])):
        return None
    pair = _directed(names, ends[0], ends[1], _NUMBERED)
    return pair if _holds_labels(sample, pair) else None


def _numbers_rows(sample: Sample) -> bool:
    return role(sample.names[0]) is Role.ROW_NUMBER and len(sample.names) > 3


def _holds_labels(sample: Sample, pair: Pair) -> bool:
    """Decimals in both columns are states only if they recur as states do."""
    origins, targets = (set(sample.column(k)) for k in pair[:2])
    decimals = [
        x for x in origins | targets if sample.is_number(x) and not str(x).removesuffix(".0").lstrip("-").isdecimal()
    ]
    return not decimals or 2 * len(origins & targets) > len(targets)


def _named_value(names: Sequence[Any], roles: dict[int, Role]) -> int | None:
    """The column of probabilities or rates or, failing those, of counts or weights."""
    for wanted in (Role.PROBABILITY, Role.RATE), (Role.COUNT, Role.WEIGHT):
        found = [k for k in roles if roles[k] in wanted]
        if len(found) > 1:
            _refuse_columns(names, found)
        if found:
            return found[0]
    return None


def _unnamed_value(sample: Sample, pair: Pair, others: Sequence[int]) -> int:
    """The one column that can hold the values, although its heading does not say so."""
    names = sample.names
    roles = {k: role(names[k]) for k in others}
    found = [k for k in others if roles[k] is Role.UNKNOWN or (roles[k] is Role.ROW_NUMBER and k > min(pair[:2]))]
    if len(found) > 1:
        found = [k for k in found if sample.is_numeric(k)]
    if not found or Role.SUBJECT in roles.values():
        raise InvalidChainError(_no_value(sample, pair, roles))
    if len(found) > 1:
        _refuse_columns(names, found)
    return found[0]


def _no_value(sample: Sample, pair: Pair, roles: dict[int, Role]) -> str:
    names = sample.names
    extra = [names[k] for k in roles if roles[k] in (Role.MEASURE, Role.TIME)]
    none_of_those = f" ({listing(extra, len(extra))} is none of those)" if extra else ""
    # groupby(...).count() leaves its counts under the name of the column that it counted.
    counted = [names[k] for k in roles if roles[k] in (Role.SUBJECT, Role.TIME) and sample.is_numeric(k)]
    if_counted = f" If {quote(counted[0])} holds how often each step was seen, call it count." if counted else ""
    ends = [names[pair.origin], names[pair.target]]
    return (
        f"The header names from and to, but no probability, rate or count{none_of_those}. Add that column.{if_counted} "
        "If each row is an observed step, put the table in a pandas DataFrame called table, and estimate a chain "
        f"with mx.fit({sample.code}[{ends!r}])."
    )


def _refuse_columns(names: Sequence[Any], columns: Sequence[int]) -> NoReturn:
    shown = [names[k] for k in sorted(set(columns))]
    raise InvalidChainError(
        f"The columns {listing(shown, len(shown))} are ambiguous. Keep one each for from, to and the value."
    )
