"""The label of a state that someone else's code holds as a list, an array or another changeable thing."""

from collections import deque
from collections.abc import Hashable, Mapping
from copy import deepcopy
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

import numpy as np

from markovexact.errors import InvalidChainError
from markovexact.text import quote

_PLAIN = {int, str, bool}


def label_of(state: Any) -> Hashable:
    """Lists and arrays become tuples, row by row; sets become frozen, and dicts tuples of their items."""
    if isinstance(state, np.ndarray | np.generic):
        state = state.tolist()
    if type(state) in _PLAIN:
        return state
    if isinstance(state, tuple | list | deque | bytearray):
        parts = state if set(map(type, state)) <= _PLAIN else map(label_of, state)
        return state._make(parts) if hasattr(state, "_make") else tuple(parts)
    if isinstance(state, set | frozenset):
        return frozenset(map(label_of, state))
    if isinstance(state, Mapping):
        return label_of(list(state.items()))
    by_identity = type(state).__eq__ is object.__eq__ and not isinstance(state, Enum | None)
    if is_dataclass(state) and (by_identity or not isinstance(state, Hashable)):
        return label_of([getattr(state, field.name) for field in fields(state)])
    if by_identity or not _equals_itself(state):
        raise InvalidChainError(
            f"The state holds {quote(state)}, which cannot be compared by value. "
            "Use numbers, strings, tuples, lists, arrays or dataclasses."
        )
    return deepcopy(state)


def _equals_itself(state: Any) -> bool:
    """Whether it can serve as a key. NaN cannot, nor pd.NA, nor a frozen dataclass that holds a list."""
    try:
        hash(state)
        return bool(state == state)
    except TypeError:
        return False


def quick_label(state: Any) -> Any:
    """Something equal to `label_of(state)` for the usual kinds of state. For the others, it cannot be hashed."""
    kind = type(state)
    if kind is np.ndarray:
        state = state.tolist()
        kind = type(state)
    if kind is not list:
        return state
    return tuple(map(tuple, state)) if state and type(state[0]) is list is type(state[-1]) else tuple(state)
