"""Put unknowns wherever a step could find what is volatile."""

import itertools
import math
import time
from collections import Counter
from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any

import numpy as np

from markovexact.samplers.tracing.foreign import is_clock, is_keeper_of_time
from markovexact.samplers.tracing.places import WHOLE, Numbers, Opaque
from markovexact.samplers.tracing.reach import METHODS, Reach
from markovexact.samplers.tracing.unknown import (
    MATH,
    Float,
    Guesses,
    Sink,
    Stale,
    Ticks,
    Unknown,
    length,
    passing_unknowns,
    uncompiled_for_unknowns,
)
from markovexact.samplers.tracing.watch import Slot

#: The id of a place's holder and a key in it. Unlike a `Slot`, it is the same in every picture of a step's reach.
Key = tuple[int, Hashable]

#: These stand in for built-in functions in the user's modules. A guessed branch has nothing true to print.
_BUILT_IN = {
    "len": length,
    "float": Float,
    "print": lambda *values, **options: None,
    **{function.__name__: passing_unknowns(function) for function in (sum, min, max, sorted, any, all)},
}


def key_of(slot: Slot) -> Key:
    return id(slot[0].holder), slot[1]


class Substitution:
    """A container with more than `most_slots` volatile slots, or one that grows, is replaced as a whole.

    `keys` are the slots that `install` writes, and `replaced` names by id the objects that the step no longer sees.
    """

    def __init__(self, reach: Reach, volatile: Mapping[Key, str], most_slots: int) -> None:
        self.reach = reach
        self.replaced = dict(reach.sources)
        self._containers: set[int] = set()
        self._unknown: list[Slot] = []
        self._choose_unknowns(volatile, most_slots)
        self.names = " or ".join(list(dict.fromkeys([*volatile.values(), *self.replaced.values()]))[:6])
        #: By id, versions of modules and functions that take unknowns too.
        self._tolerant: dict[int, Any] = {}
        if self.names:  # or else the runs are ordinary ones
            self.replaced |= reach.outlets
            self._tolerant[id(math)] = MATH
        if any(isinstance(place, Numbers) and id(place.holder) in self._containers for place in reach.places):
            self._tolerant |= {id(f): uncompiled_for_unknowns(f) for f in reach.compiled if hasattr(f, "py_func")}
        self._leads: dict[int, bool] = {}
        #: The entries through which the step gets at what is replaced.
        self._ways = [
            (place, key, value)
            for place in reach.places
            if id(place.holder) not in self._containers or not place.is_container
            for key, value in place.entries()
            if self._leads_to_replaced(value) and (id(place.holder), key) not in volatile
        ]
        self._built_in = [
            (place, name)
            for place in reach.globals
            if self.names and reach.authors.is_users(place.holder.get("__name__"))
            for name in _BUILT_IN
            if name in (place.names or ()) and name not in place.holder
        ]
        self.keys = set(map(key_of, [*self._unknown, *self._built_in, *(way[:2] for way in self._ways)]))

    @property
    def step(self) -> Any:
        """The step, or its stand-in where it holds something that is replaced, as a `partial` may."""
        return self.reach.root.holder[0]

    def _choose_unknowns(self, volatile: Mapping[Key, str], most_slots: int) -> None:
        counts = Counter(holder for holder, _ in volatile)
        for place in self.reach.places:
            holder = id(place.holder)
            if holder not in counts:
                continue
            is_many = counts[holder] > most_slots or isinstance(place.holder, np.ndarray)
            if place.is_container and ((holder, WHOLE) in volatile or is_many):
                self.replaced[holder] = place.name
                if not isinstance(place, Opaque):
                    self._containers.add(holder)
            else:
                self._unknown += [(place, key) for key, _ in place.entries() if (holder, key) in volatile]

    def install(self, guesses: Guesses) -> None:
        """Fresh unknowns for one run."""
        made: dict[int, Any] = {}
        for place, key in self._unknown:
            place.put(key, Unknown(guesses, place.name_of(key)))
        for place, key, value in self._ways:
            place.put(key, self._stand_in(value, guesses, made))
        for place, key in self._built_in:
            place.put(key, _BUILT_IN[str(key)])

    def _leads_to_replaced(self, value: Any) -> bool:
        """Whether this is replaced, or is something such as a tuple or a bound method that holds what is."""
        if id(value) in self.replaced or id(value) in self._tolerant:
            return True
        if id(value) not in self.reach.parts:
            return False
        if id(value) not in self._leads:
            self._leads[id(value)] = False  # in case it holds itself
            self._leads[id(value)] = any(map(self._leads_to_replaced, self.reach.parts[id(value)]))
        return self._leads[id(value)]

    def _stand_in(self, value: Any, guesses: Guesses, made: dict[int, Any]) -> Any:
        if not self._leads_to_replaced(value):
            return value
        if id(value) in self._tolerant:
            return self._tolerant[id(value)]
        if id(value) not in made:
            is_replaced = id(value) in self.replaced
            made[id(value)] = self._unknown_for(value, guesses) if is_replaced else self._rebuilt(value, guesses, made)
        return made[id(value)]

    def _unknown_for(self, value: Any, guesses: Guesses) -> Any:
        name = self.replaced[id(value)]
        if id(value) in self._containers:
            return Stale(guesses, name, value, partial(self._put_known, value))
        if id(value) in self.reach.outlets:
            return Sink(guesses, name)
        if is_keeper_of_time(value):
            return _WithoutClocks(value, guesses)
        if is_clock(value):
            return Ticks(guesses, "the clock")
        return (Ticks if type(value) is itertools.count else Unknown)(guesses, name)

    def _rebuilt(self, value: Any, guesses: Guesses, made: dict[int, Any]) -> Any:
        inner = partial(self._stand_in, guesses=guesses, made=made)
        if isinstance(value, tuple):
            return tuple.__new__(type(value), map(inner, value))
        if type(value) is partial:
            return partial(inner(value.func), *inner(value.args), **{k: inner(v) for k, v in value.keywords.items()})
        if isinstance(value, METHODS):
            return lambda *arguments, **options: getattr(inner(value.__self__), value.__name__)(*arguments, **options)
        return Unknown(guesses, self.names)

    def _put_known(self, original: Any, contents: Any) -> None:
        for place, key, value in self._ways:
            if value is original:
                place.put(key, contents)


class _WithoutClocks:
    """The module `time` or `datetime`, or a class of dates, whose clocks give unknowns."""

    def __init__(self, keeper: Any, guesses: Guesses) -> None:
        self._keeper, self._guesses = keeper, guesses

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._keeper, name)
        if is_keeper_of_time(value):
            return _WithoutClocks(value, self._guesses)
        if value is time.sleep:
            return Sink(self._guesses, name)
        return Ticks(self._guesses, "the clock") if is_clock(value) else value

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._keeper(*arguments, **options)

    def __instancecheck__(self, instance: Any) -> bool:
        return isinstance(instance, self._keeper)
