"""State labels, and the way from a label to its position."""

import copy
import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from numbers import Real
from typing import Any, Self

import numpy as np

from markovexact.arrays import Array, Indices, objects
from markovexact.errors import InvalidChainError, UnknownStateError
from markovexact.limits import require_memory
from markovexact.text import listing, quote

_BATCH = 65_536
_ITEM_BYTES = 50  # of a small object and its place in a list


@dataclass(frozen=True, kw_only=True, eq=False)
class Orbits(ABC):
    """The states of a whole chain, grouped by a symmetry. One represents each orbit, and the others are its twins."""

    #: Whether the whole chain is known to be irreducible, aperiodic and reversible, if its orbits all communicate.
    reversibly_ergodic: bool = False
    #: If not every twin is known, the note that says so.
    assumed: str = ""

    @abstractmethod
    def representative(self, state: Any) -> Any:
        """The representative of a twin. Anything else is returned as it is."""

    @abstractmethod
    def twins(self, representatives: Sequence[Any]) -> tuple[Indices, list[Any]]:
        """For all twins of these representatives: which of them each belongs to, and its label."""

    @abstractmethod
    def agrees_with(self, other: "Orbits") -> bool:
        """Whether both group the states alike, given that they have the same representatives."""


class States(Sequence[Any]):
    """The labels of a chain's states, in order. It equals any sequence of the same labels."""

    #: None, unless each label stands for a whole orbit of a symmetry.
    orbits: Orbits | None = None

    @abstractmethod
    def find(self, state: Any) -> int | None:
        """The position of a label, if it is one."""

    @abstractmethod
    def take(self, positions: Indices) -> list[Any]:
        """The labels at these positions."""

    def index(self, state: Any) -> int:  # type: ignore[override]
        position = self.find(state)
        if position is not None:
            return position
        if self.orbits is not None and (representative := self.orbits.representative(state)) in self:
            raise UnknownStateError(
                f"This chain holds {quote(state)} only as part of the orbit of {quote(representative)}. Use that label."
            )
        raise UnknownStateError(f"{quote(state)} is not a state. Use one of {listing(self, len(self))}.")

    def for_other_moves(self) -> Self:
        """The same labels and orbits, for a chain that moves differently, so that nothing is known of its whole."""
        if self.orbits is None:
            return self
        states = copy.copy(self)
        states.orbits = replace(self.orbits, reversibly_ergodic=False)
        return states

    def among(self, positions: Indices) -> "States":
        """Some of the labels, for a chain on those alone. They still stand for their orbits."""
        states = ListedStates(self.take(positions))
        states.orbits = self.orbits
        return states.for_other_moves()

    def positions(self, states: Iterable[Any]) -> Indices:
        """The positions of these labels."""
        return np.fromiter(map(self.index, as_list(states, "The list of states")), np.intp)

    def __getitem__(self, position: Any) -> Any:
        chosen = range(len(self))[position]
        if isinstance(chosen, range):
            return self.take(np.arange(chosen.start, chosen.stop, chosen.step))
        return self.take(np.array([chosen]))[0]

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, len(self), _BATCH):
            yield from self[start : start + _BATCH]

    def __contains__(self, state: Any) -> bool:
        return self.find(state) is not None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence) or isinstance(other, str):
            return NotImplemented
        return self is other or (len(self) == len(other) and all(a == b for a, b in zip(self, other, strict=True)))

    def __repr__(self) -> str:
        return f"[{listing(self, len(self), 12)}]"


class ListedStates(States):
    """Labels that are stored one by one."""

    def __init__(self, labels: Iterable[Any]) -> None:
        self._labels = objects(labels)
        try:
            distinct = len(self._positions)
        except TypeError:
            for label in self._labels:
                require_hashable(label)
            raise
        if distinct < len(self):
            label, times = Counter(self._labels).most_common(1)[0]
            raise InvalidChainError(
                f"The label {quote(label)} is a duplicate: it appears {times} times. Give each state its own label."
            )

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return dict(zip(self._labels.tolist(), range(len(self._labels)), strict=True))

    def __len__(self) -> int:
        return len(self._labels)

    def find(self, state: Any) -> int | None:
        try:
            return self._positions.get(state)
        except TypeError:
            return None

    def take(self, positions: Indices) -> list[Any]:
        return list(self._labels[positions].tolist())

    def positions(self, states: Iterable[Any]) -> Indices:
        states = as_list(states, "The list of states")
        try:
            return np.fromiter(map(self._positions.__getitem__, states), np.intp, len(states))
        except (KeyError, TypeError):
            return super().positions(states)  # which names the stray


class RangeStates(States):
    """Evenly spaced integers."""

    def __init__(self, labels: range) -> None:
        self.labels = labels

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[int]:
        return iter(self.labels)

    def find(self, state: Any) -> int | None:
        number: Any = state
        if not isinstance(state, int) and not (isinstance(state, Real) and abs(number) < 2**63 and number % 1 == 0):
            return None
        label = int(number)
        return self.labels.index(label) if label in self.labels else None

    def take(self, positions: Indices) -> list[Any]:
        if self.labels.step == 1 and abs(self.labels.start) < 2**62:
            return (positions + np.int64(self.labels.start)).tolist()
        return list(map(self.labels.__getitem__, positions.tolist()))

    def positions(self, states: Iterable[Any]) -> Indices:
        states = as_list(states, "The list of states") if isinstance(states, range) else states
        if isinstance(states, list) and len(states) > 20 and set(map(type, states)) == {int}:
            states = np.array(states)
        if isinstance(states, np.ndarray) and states.ndim == 1 and states.dtype.kind == "i" and len(states):
            labels = self.labels
            if labels.step == 1 and int(states.min()) in labels and int(states.max()) in labels:
                return states - np.intp(labels.start)
        return super().positions(states)

    def __eq__(self, other: object) -> bool:
        return self.labels == other.labels if isinstance(other, RangeStates) else super().__eq__(other)


class BitStates(States):
    """Tuples of two values, made on demand from sorted integer codes. The first site is the highest bit."""

    def __init__(self, codes: Array, shape: tuple[int, ...], values: tuple[int, int] = (0, 1)) -> None:
        self.codes, self.shape, self.values = codes, shape, values
        self.sites = int(np.prod(shape))

    def __len__(self) -> int:
        return len(self.codes)

    def find(self, state: Any) -> int | None:
        if not isinstance(state, tuple) or len(state) != self.sites:
            return None
        code = 0
        for value in state:
            if not isinstance(value, Hashable) or value not in self.values:
                return None
            code = 2 * code + self.values.index(value)
        position = int(self.codes.searchsorted(np.array(code, self.codes.dtype)))
        return position if position < len(self) and self.codes[position] == code else None

    def take(self, positions: Indices) -> list[Any]:
        shifts = np.arange(self.sites)[::-1].astype(self.codes.dtype)
        bits = (self.codes[positions][:, None] >> shifts) & 1
        return list(map(tuple, np.where(bits == 1, self.values[1], self.values[0]).tolist()))


def as_list(items: Any, role: str) -> list[Any]:
    """A user's list, array or generator as a list. One that is endless is refused before the memory is full."""
    if not np.iterable(items):
        raise InvalidChainError(f"{role} is {quote(items)}. Give a list.")
    if isinstance(items, Sized) and not isinstance(items, range):
        return list(items)
    remedy, iterator = "Give a shorter list.", iter(items)
    if isinstance(items, range):
        require_memory(_ITEM_BYTES * min((items.stop - items.start) // items.step, 10**100), role, remedy)
    listed = list(islice(iterator, _BATCH))
    while more := list(islice(iterator, len(listed))):
        listed += more
        require_memory(_ITEM_BYTES * len(listed), role, remedy)
    return listed


def require_hashable(label: Any) -> Any:
    """The label, if it can be a state. Raises `InvalidChainError` otherwise."""
    try:
        hash(label)
    except TypeError:
        raise InvalidChainError(
            f"The label {quote(label)} is not hashable. Use a number, a string or a tuple of those."
        ) from None
    return label


def as_states(labels: Iterable[Any] | None, count: int) -> States:
    """The labels that a user gave for `count` states, or 0 … count − 1."""
    if labels is None:
        return RangeStates(range(count))
    if not np.iterable(labels) or isinstance(labels, set | frozenset):
        raise InvalidChainError(f"The states must come in order, but they are {quote(labels)}. Give a list of labels.")
    if isinstance(labels, np.ndarray):
        labels = map(tuple, labels.tolist()) if labels.ndim == 2 else labels.tolist()
    if isinstance(labels, range) and labels[sys.maxsize - 1 :]:
        raise InvalidChainError(f"{quote(labels)} is too long for {count:,} states. Give one label for each row.")
    if isinstance(labels, States):
        states = labels.for_other_moves()
    else:
        states = RangeStates(labels) if isinstance(labels, range) else ListedStates(as_list(labels, "states"))
    if len(states) != count:
        raise InvalidChainError(f"There are {len(states):,} labels for {count:,} states. Give one label for each row.")
    return states
