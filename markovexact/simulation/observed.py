"""Read a path from someone else's simulator, a block at a time, as positions in a chain's states."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from markovexact.arrays import Array, Indices
from markovexact.errors import InvalidChainError, UnknownStateError
from markovexact.limits import require_memory
from markovexact.simulation.labels import label_of, quick_label
from markovexact.simulation.path import Path
from markovexact.states import BitStates, RangeStates, States
from markovexact.text import listing, quote

_BLOCK = 2**18
_MANY_STATES = 10_000  # too many to look up one by one in each block
_LISTED_BLOCK = 2**14  # an iterator's items may each be large


class StrayError(UnknownStateError):
    """The path holds something that is not a state."""

    def __init__(self, states: States, position: int, label: Any) -> None:
        super().__init__(
            f"{quote(label)}, at position {position:,} of the path, is not a state. "
            f"The states are {listing(states, len(states))}."
        )
        self.position, self.label = position, label


def blocks(states: States, path: Any) -> Iterator[Indices]:
    """The positions along a path. At a label that is not a state, it yields what came before, and then raises."""
    if isinstance(path, Path) and path.states == states:
        yield from (path.indices[begin : begin + _BLOCK] for begin in range(0, len(path), _BLOCK))
        return
    if not isinstance(path, Iterable) or isinstance(path, set | frozenset | dict) or getattr(path, "ndim", 1) == 0:
        raise InvalidChainError(f"path is {quote(path)}. Give the states in order, as a list, an array or an iterator.")
    done, finder = 0, _Finder(states)
    for items in _pieces(path):
        found = finder.in_array(items) if isinstance(items, np.ndarray) else finder.in_list(items)
        good = len(found) if found.min() >= 0 else int(np.argmax(found < 0))
        if good:
            yield found[:good]
        if good < len(found):
            raise StrayError(states, done + good, finder.label(items[good]))
        done += good


def positions_along(states: States, path: Any) -> Indices:
    """The whole of a path, which must not be empty."""
    found = []
    for block in blocks(states, path):
        found.append(block)
        require_memory(80 * len(found) * len(found[0]), "Holding this path", "Use a part of it.")
    if not found:
        raise InvalidChainError("The path is empty. Give at least one state.")
    return np.concatenate(found)


def _pieces(path: Any) -> Iterator[Any]:
    if hasattr(path, "__array__") and not isinstance(path, Path):
        array = np.asarray(path)
        for begin in range(0, len(array), _BLOCK):
            yield array[begin : begin + _BLOCK]
        return
    # A generator may yield one array again and again, changed in place, so each item is read as it comes.
    items = iter(path) if isinstance(path, list | tuple | str | Path) else map(_frozen, path)
    while piece := list(islice(items, _LISTED_BLOCK)):
        yield piece


def _frozen(state: Any) -> Any:
    return state if type(state) in (int, str, tuple) else _Finder.label(state)


class _Finder(dict[Any, int]):
    """The position of each label so far, or −1."""

    def __init__(self, states: States) -> None:
        self.states = states

    @staticmethod
    def label(state: Any) -> Any:
        try:
            return label_of(state)
        except InvalidChainError:
            return state

    def __missing__(self, state: Any) -> int:
        found, label = self.states.find(state), state
        while found is None and isinstance(label, tuple) and label:  # a grid for a flat state, or a column of numbers
            nested = all(isinstance(part, tuple) for part in label)
            if not nested and len(label) > 1:
                break
            label = sum(label, ()) if nested else label[0]
            found = self.states.find(label)
        self[state] = -1 if found is None else found
        return self[state]

    def in_list(self, items: list[Any]) -> Indices:
        for read in (items, map(quick_label, items)):
            try:
                return np.fromiter(map(self.__getitem__, read), np.intp, len(items))
            except TypeError:  # not hashable
                continue
        return np.array([self[label_of(item)] for item in items])

    def in_array(self, items: Array) -> Indices:
        states, rows = self.states, _as_integers(items)
        if rows is None:
            return self.in_list(items.tolist())
        numeric = items.dtype.kind != "U"
        if numeric and isinstance(states, RangeStates) and states.labels.step == 1 and rows.shape[1] == 1:
            found = rows[:, 0].astype(np.int64) - states.labels.start
            return np.where((found >= 0) & (found < len(states)), found, -1)
        least, radix = int(rows.min()), int(rows.max()) - int(rows.min()) + 1
        if radix ** rows.shape[1] >= 2**62:
            return self.in_list(items.tolist())
        powers = radix ** np.arange(rows.shape[1])[::-1]
        codes = np.einsum("ij,j->i", rows, powers) - least * powers.sum()
        bits = numeric and (least, radix) == (0, 2) and len(states) > _MANY_STATES
        if bits and isinstance(states, BitStates) and (states.sites, states.values) == (rows.shape[1], (0, 1)):
            found = states.codes.searchsorted(codes.astype(states.codes.dtype))
            return np.where(states.codes.take(found, mode="clip") == codes, found, -1)
        examples, which = _distinct(codes)
        return self.in_list(items[examples].tolist())[which]


def _as_integers(items: Array) -> Array | None:
    """A row of integers for each item, if it has one that tells it from the others."""
    rows = np.ascontiguousarray(items).reshape(len(items), -1)
    if items.dtype.kind == "U":
        return rows.view(np.uint32)
    if items.dtype.kind not in "biuf" or not rows.size:
        return None
    if np.can_cast(items.dtype, np.int64):
        return rows
    with np.errstate(invalid="ignore"):
        whole = rows.astype(np.int64)
    return whole if np.array_equal(whole, rows) else None


def _distinct(codes: Indices) -> tuple[Indices, Indices]:
    """Where an example of each distinct code is, and which example each code matches."""
    if codes.max() > 8 * _BLOCK:
        distinct = np.unique(codes)
        codes = distinct.searchsorted(codes)
    place = np.full(codes.max() + 1, -1)
    place[codes] = np.arange(len(codes))
    return place[place >= 0], (np.cumsum(place >= 0) - 1)[codes]
