"""On a chain of orbits, a function or a set must treat all the states of an orbit alike.

A state that is not the representative of its orbit is a twin of that representative.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from markovexact import progress
from markovexact.arithmetic import field_named
from markovexact.arrays import Indices
from markovexact.errors import InvalidChainError
from markovexact.states import States, as_list
from markovexact.text import quote

_BATCH = 256  # orbits, each of which may hold thousands of states
_LAST_BITS = 2e-15  # of a float, which any order of summation may change
_ROUNDING = 1e-12  # of a longer computation
_CANCELLED = 0.01  # a value below this share of the usual one may be the difference of usual ones


def require_symmetric(states: States, f: Callable[[Any], Any], values: Sequence[Any], role: str) -> None:
    """Raise `InvalidChainError` unless `f`, which has these `values` at the representatives, has them at every twin."""
    scales = cache(lambda: _scales(values))
    for position, twin in _twins(states, np.arange(len(states))):
        ours, theirs = values[position], f(twin)
        equal = ours == theirs
        if equal is not True and equal is not np.True_ and not _are_alike(ours, theirs, *scales()):
            raise InvalidChainError(
                f"{role} tells {quote(states[position])} from {quote(twin)}, but this chain holds them as one orbit. "
                "Use a symmetric function, or build the whole chain."
            )


def listed_positions(states: States, labels: Iterable[Any]) -> Indices:
    """The positions of a list of states. On a chain of orbits, it must hold each of its orbits in full."""
    if states.orbits is None:
        return states.positions(labels)
    labels = as_list(labels, "The set")
    positions = np.unique(states.positions(map(states.orbits.representative, labels)))
    listed = set(labels)
    for position, twin in _twins(states, positions):
        if twin not in listed or states[position] not in listed:
            raise InvalidChainError(
                f"The set holds only part of the orbit of {quote(states[position])} and {quote(twin)}. For the whole "
                "orbit, give a predicate or list all its states; for a part of it, build the whole chain."
            )
    return positions


def _twins(states: States, positions: Indices) -> Iterator[tuple[int, Any]]:
    """Each twin of the states at `positions`, with the position of its representative."""
    if states.orbits is None:
        return
    for begin in progress.track(range(0, len(positions), _BATCH), "Checking the symmetry", len(positions) / _BATCH):
        batch = positions[begin : begin + _BATCH]
        owners, twins = states.orbits.twins(states.take(batch))
        yield from zip(batch[owners].tolist(), twins, strict=True)


def _scales(values: Sequence[Any]) -> tuple[float, float]:
    """The usual size of a function's values, and their range."""
    numbers = np.array([number for number in map(_as_float, values) if math.isfinite(number)] or [0.0])
    return float(np.median(np.abs(numbers) / 2)) * 2, float(numbers.max()) - float(numbers.min())


def _as_float(value: Any) -> float:
    try:
        return float(field_named("float").number(value))
    except InvalidChainError:
        return math.nan


def _are_alike(ours: Any, theirs: Any, usual: float, spread: float) -> bool:
    """Whether two values differ only in their form, or by rounding.

    Rounding is judged by the function's own values, so that neither a small factor nor a large constant hides a
    difference.
    """
    if isinstance(ours, float | np.floating) or isinstance(theirs, float | np.floating):
        ours, theirs = _as_float(ours), _as_float(theirs)
        if math.isnan(ours):
            return True  # it is no number, which is a better reason to refuse it
        scale = min(max(abs(ours), _CANCELLED * usual), spread)
        return bool(abs(ours - theirs) <= max(_LAST_BITS * abs(ours), _ROUNDING * scale))
    if hasattr(ours, "free_symbols") or hasattr(theirs, "free_symbols"):
        formulas = field_named("symbolic")
        return bool(formulas.number(ours) == formulas.number(theirs))
    return False
