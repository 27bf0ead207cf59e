"""A step may change its state in place, so each run gets a copy."""

from collections.abc import Callable
from copy import deepcopy
from enum import Enum
from functools import partial
from numbers import Number
from typing import Any

import numpy as np


def copier(state: Any) -> Callable[[], Any]:
    """A quick way to fresh copies of a state, as it is now."""
    if _is_immutable(state):
        return lambda: state
    if type(state) is np.ndarray and state.dtype != object:
        return state.__copy__().__copy__  # unlike `copy`, it keeps the order in memory, on which `ravel` depends
    if type(state) is list and _is_immutable(tuple(state)):
        return state.copy().copy
    if type(state) in (list, tuple) and len(set(map(id, state))) == len(state):  # shared rows must stay shared
        parts, kind = list(map(copier, state)), type(state)
        return lambda: kind([part() for part in parts])
    return partial(deepcopy, deepcopy(state))


def _is_immutable(state: Any) -> bool:
    if isinstance(state, tuple | frozenset):
        return set(map(type, state)) <= {int, str, bool, np.int64} or all(map(_is_immutable, state))
    return isinstance(state, int | str | bytes | Enum | np.bool_ | Number | None)
