"""One label can stand for states of several types, on which a step may act differently.

A walk that starts from 0 and adds NumPy's integers comes back as np.int64(0), for which `~(x > 0)` means "not".
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from numbers import Number
from typing import Any

import numpy as np

from markovexact.errors import InvalidChainError
from markovexact.samplers.tracing.copies import copier
from markovexact.samplers.tracing.foreign import is_generator

_SCALARS = frozenset({int, bool, float, str, np.int64, np.bool_, np.float64})
_FEW_FORMS = 8  # a list of n integers of two types has 2ⁿ forms, and then only some can be tried
_MOST_WAITING = 256


class Forms:
    """The form in which each state was first met, and the others that are waiting to be tried."""

    def __init__(self) -> None:
        self._first: dict[int, Hashable] = {}
        self._forms: dict[Hashable, Hashable] = {}
        self._met: set[tuple[Hashable, Hashable]] = set()
        self._waiting: list[tuple[Hashable, Callable[[], Any]]] = []

    def meet(self, label: Hashable, state: Any) -> None:
        """`label` is the one object that stands for this state."""
        first = self._first.get(id(label))
        if first is not None and len(self._waiting) >= _MOST_WAITING and not self.are_few:
            return
        form = form_of(state)
        if first is None:
            self._first[id(label)] = self._forms.setdefault(form, form)  # one copy of each form saves memory
        elif form != first and (label, form) not in self._met:
            self._met.add((label, self._forms.setdefault(form, form)))
            self._waiting.append((label, copier(state)))

    @property
    def are_few(self) -> bool:
        return len(self._forms) <= _FEW_FORMS

    def others(self) -> Iterator[tuple[Hashable, Callable[[], Any]]]:
        """Labels, each with a source of copies in another form. The latest come first: a long run has those."""
        while self._waiting:
            yield self._waiting.pop()


def form_of(state: Any) -> Any:
    """The types in a state, which its label leaves out: 1, True and np.int8(1) are one label, but not one number."""
    kind = type(state)
    if kind is list or kind is tuple:
        kinds = tuple(map(type, state))
        return kind, (kinds if _SCALARS.issuperset(kinds) else tuple(map(form_of, state)))
    if kind in _SCALARS:
        return kind
    if isinstance(state, np.ndarray):
        return kind, state.dtype
    if isinstance(state, tuple | list | deque):
        return kind, form_of(tuple(state))
    if isinstance(state, set | frozenset):
        return kind, frozenset(map(form_of, state))
    if isinstance(state, Mapping):
        return kind, form_of(tuple(state.values()))
    if isinstance(state, Number | Enum):
        return kind
    # An object's `==` may pass over some of its attributes, so here their values count too.
    names = [field.name for field in fields(state)] if is_dataclass(state) else []
    values = [getattr(state, name, None) for name in dict.fromkeys([*names, *getattr(state, "__dict__", ())])]
    if any(is_generator(value) or isinstance(value, Iterator) for value in values):
        raise InvalidChainError(
            "The state holds a random generator or an iterator, whose draws cannot be followed. Take it out of the "
            "state, and draw from the rng that step is given."
        )
    return kind, form_of(values), tuple(value for value in values if type(value) in _SCALARS)
