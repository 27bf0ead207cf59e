"""Places for the objects of libraries whose contents only the library can read and write."""

import copy
import gc
import pickle
from contextvars import ContextVar
from decimal import Decimal
from fractions import Fraction
from functools import partial
from types import CodeType, FrameType
from typing import Any

import numpy as np

from markovexact.samplers.tracing.authors import package_of
from markovexact.samplers.tracing.places import Opaque, Undo

#: Types whose values never change, and hold nothing that does.
CONSTANTS = frozenset({
    int, float, complex, bool, str, bytes, range, type(None), Fraction, Decimal, CodeType, FrameType, np.ufunc,
    *np.sctypeDict.values(),
} - {np.object_})  # fmt: skip


def is_flat_tuple(value: Any) -> bool:
    return type(value) is tuple and CONSTANTS.issuperset(map(type, value))


def table_place(table: Any, name: str) -> Opaque:
    """One of pandas' tables. Its insides change even when it is only read, so only its labels and values count."""

    def summary(table: Any) -> Any:
        cells = table.to_numpy()
        values = [repr(x) for x in cells.flat if type(x) in CONSTANTS] if cells.dtype == object else cells.tobytes()
        return values, list(map(id, table.axes))  # an index never changes, but another may take its place

    return Opaque(table, name, summary, lambda table: partial(table.__init__, table.copy()))


def buffer_place(buffer: Any, name: str) -> Opaque:
    """A `bytearray`, an `array.array` or a `memoryview`."""

    def save(buffer: Any) -> Undo:
        if isinstance(buffer, memoryview):
            return partial(np.copyto, np.asarray(buffer), np.array(buffer))
        return partial(buffer.__setitem__, slice(None), copy.copy(buffer))

    return Opaque(buffer, name, bytes, save)


def context_place(variable: ContextVar[Any], name: str) -> Opaque:
    return Opaque(variable, name, lambda held: repr(held.get(None)), lambda held: partial(held.set, held.get(None)))


def cache_place(function: Any, name: str) -> Opaque:
    """An `lru_cache`. It counts as changed when it gains an entry that may need watching."""

    def summary(function: Any) -> int:
        return sum(type(x) not in CONSTANTS and not is_flat_tuple(x) for x in inside_cache(function))

    return Opaque(function, name, summary, lambda function: function.cache_clear)


def inside_cache(function: Any) -> list[Any]:
    """The function inside an `lru_cache`, and its arguments and results."""
    parts = gc.get_referents(function)
    return [x for part in parts for x in ([*part, *part.values()] if type(part) is dict else [part])]


def compiled_place(value: Any, name: str) -> Opaque:
    """An instance of a class compiled by Numba, or one of its typed lists and dicts."""
    return Opaque(value, name, lambda value: pickle.dumps(_plain(value)), _save_compiled)


def _compiled_parts(value: Any) -> dict[Any, Any] | None:
    fields = getattr(getattr(value, "_numba_type_", None), "struct", None)
    if fields is not None:
        return {field: getattr(value, field) for field in fields}
    if package_of(type(value).__module__) != "numba" or not hasattr(value, "__len__"):
        return None
    return dict(value.items() if hasattr(value, "items") else enumerate(value))


def _plain(value: Any) -> Any:
    parts = _compiled_parts(value)
    return value if parts is None else list(map(_plain, parts.values()))


def _save_compiled(value: Any) -> Undo:
    if isinstance(value, np.ndarray):
        return partial(np.copyto, value, value.copy())
    parts = _compiled_parts(value)
    if parts is None:
        return lambda: None
    inner = list(map(_save_compiled, parts.values()))

    def undo() -> None:
        if hasattr(value._numba_type_, "struct"):
            for field, part in parts.items():
                setattr(value, field, part)
        elif hasattr(value, "items"):
            value.clear()
            value.update(parts)
        else:
            value.clear()
            value.extend(list(parts.values()))
        for undo_part in inner:
            undo_part()

    return undo
