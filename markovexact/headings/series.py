"""Headings that count or date their columns, such as wave 2, rating_2019 or Jan 2020."""

import re
from numbers import Real
from typing import Any, NamedTuple

from markovexact.headings.words import QUARTER, vocabulary, words

_LEAST_YEAR = 1000
_COUNTING_BACK = vocabulary("minus lag prev previous prior")
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_MONTH_AND_YEAR = re.compile(r"[A-Za-z]{3}-(\d\d)$")  # as spreadsheets show a month: Jan-20
_DAY_AND_MONTH = re.compile(r"(\d\d?)[/.-](\d\d?)[/.-](\d{4}|\d\d)")  # in either order


def _numbering(names: str) -> dict[str, int]:
    return {spelling: k for k, name in enumerate(names.split(), 1) for spelling in (name, name[:3], name[:4])}


_MONTH_NUMBERS, _WEEKDAY_NUMBERS = _numbering(_MONTHS), _numbering(_WEEKDAYS)


class Place(NamedTuple):
    """Headings of one series share their `stem`, and their `order` sorts them."""

    stem: tuple[str, ...]
    order: tuple[float, ...]

    @property
    def is_date(self) -> bool:
        return self.order[0] >= _LEAST_YEAR


def place_in_series(heading: Any) -> Place | None:
    """The place of a heading that has one number, or a date with its year in full."""
    if isinstance(heading, Real):
        return Place((), (float(heading),))
    found = words(heading)
    numbers = [int(word) for word in found if word.isdecimal()]
    stem = tuple(word for word in found if not word.isdecimal() and word not in ("plus", "minus"))
    years = [number for number in numbers if number >= _LEAST_YEAR]
    counts_back = not _COUNTING_BACK.isdisjoint(found) or str(heading).startswith("-")
    if len(years) == 1 and not counts_back:
        months = [_MONTH_NUMBERS[word] for word in stem if word in _MONTH_NUMBERS]
        finer = [number for number in numbers if number < _LEAST_YEAR]
        if len(finer) > 1 and numbers[0] != years[0]:  # 1/2/2020 may be in January or in February
            finer = []
        return Place(tuple(word for word in stem if word not in _MONTH_NUMBERS), (*years, *months, *finer))
    if len(numbers) != 1:
        return None
    return Place(stem, (-numbers[0] if counts_back else numbers[0],))


def places_in_one_series(first: Any, second: Any) -> tuple[Place, Place] | None:
    one, other = place_in_series(first), place_in_series(second)
    return (one, other) if one and other and one.stem == other.stem else None


def seem_to_go_back(first: Any, second: Any) -> bool | None:
    """Whether the second of two incomplete dates seems to be the earlier, or None if they are not such dates."""
    texts = str(first), str(second)
    one, other = map(_DAY_AND_MONTH.fullmatch, texts)
    if one and other:
        (a, b, year), (c, d, next_year) = map(int, one.groups()), map(int, other.groups())
        return (next_year, c, d) < (year, a, b) and (next_year, d, c) < (year, b, a)
    if any(place and place.is_date for place in map(place_in_series, texts)):
        return None
    for (start, end), length in (
        ([_named_number(text, _MONTH_NUMBERS) for text in texts], 12),
        ([_named_number(text, _WEEKDAY_NUMBERS) for text in texts], 7),
        ([int(found[1]) if (found := QUARTER.search(text)) else None for text in texts], 4),
    ):
        if start and end:
            one, other = map(_MONTH_AND_YEAR.search, texts)
            if one and other:
                return (other[1], end) < (one[1], start)
            return 0 < start - end <= length / 2  # from December to January is a step forward
    return None


def _named_number(text: str, numbers: dict[str, int]) -> int | None:
    return next((numbers[word] for word in words(text) if word in numbers), None)
