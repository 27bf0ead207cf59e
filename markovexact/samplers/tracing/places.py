"""The places outside a step's arguments in which something can be kept from one call to the next."""

import operator
import zlib
from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np

#: The key of a change to a container as a whole, and the value of a name that is not defined.
WHOLE, ABSENT = object(), object()

Undo = Callable[[], Any]

_LARGEST_COPY = 2**24  # bytes; a larger array is watched through its checksum
_BY_VALUE = int, float, complex, str, bytes, np.number


class Place:
    """One object that can change. `read` gives a shallow copy of what it holds, and `first` is the earliest."""

    #: Whether the object is only a container, so that a stand-in can take its place.
    is_container = True

    def __init__(self, holder: Any, name: str) -> None:
        self.holder, self.name = holder, name
        self.first = self.last = self.read()

    def read(self) -> Any:
        raise NotImplementedError

    def changes(self, before: Any, after: Any) -> list[Hashable]:
        """The keys at which two readings differ."""
        return [] if before == after else [WHOLE]

    def entries(self) -> Iterable[tuple[Hashable, Any]]:
        """The values that `put` can replace, with their keys, as they were at first."""
        return ()

    def put(self, key: Any, value: Any) -> None:
        raise NotImplementedError

    def restore(self, key: Any) -> None:
        """Bring back what was there at first, where that can be done."""

    def back_up(self) -> None:
        """Make `restore` work even where the readings are only summaries."""

    def size(self) -> int:
        """The work of one reading, in entries."""
        return len(self.last)

    def name_of(self, key: Hashable) -> str:
        return self.name


class Entries(Place):
    """A dict."""

    def read(self) -> dict[Any, Any]:
        return dict(dict.items(self.holder))

    def changes(self, before: Any, after: Any) -> list[Hashable]:
        if _identical(before, after) and _identical(before.values(), after.values()):
            return []
        return [key for key in before | after if not _same(before.get(key, ABSENT), after.get(key, ABSENT))]

    def entries(self) -> Iterable[tuple[Hashable, Any]]:
        return self.first.items()

    def put(self, key: Any, value: Any) -> None:
        if value is ABSENT:
            self.holder.pop(key, None)
        else:
            self.holder[key] = value

    def restore(self, key: Any) -> None:
        self.put(key, self.first.get(key, ABSENT))


class Variables(Entries):
    """The `__dict__` of an object. Of a module's, only the `names` that the step's code mentions."""

    is_container = False

    def __init__(self, holder: Any, name: str, names: Collection[str] | None = None) -> None:
        self.names = names
        super().__init__(holder, name)

    def read(self) -> dict[Any, Any]:
        if self.names is None:
            return dict(self.holder)
        return {name: self.holder[name] for name in self.names if name in self.holder}

    def name_of(self, key: Hashable) -> str:
        return str(key)


class Attributes(Variables):
    """What only `setattr` can change: the attributes of a class, slots, default arguments, and a closure's cell."""

    def read(self) -> dict[Any, Any]:
        if self.names is None:
            return {name: value for name, value in vars(self.holder).items() if not name.startswith("__")}
        found = {}
        for name in self.names:
            with suppress(AttributeError, ValueError):  # an empty slot or cell
                found[name] = object.__getattribute__(self.holder, name)
        return found

    def put(self, key: Any, value: Any) -> None:
        owner: Any = type if self.names is None else object  # past the guard of a frozen class
        if value is not ABSENT:
            owner.__setattr__(self.holder, key, value)
        elif key in self.read():
            owner.__delattr__(self.holder, key)

    def name_of(self, key: Hashable) -> str:
        return self.name if key in ("cell_contents", "__defaults__", "__kwdefaults__") else str(key)


class Items(Place):
    """A list, a deque, or an array of objects."""

    def read(self) -> list[Any]:
        return list(self._items())

    def _items(self) -> Any:
        return self.holder.flat if isinstance(self.holder, np.ndarray) else self.holder

    def changes(self, before: Any, after: Any) -> list[Hashable]:
        if len(before) != len(after):
            return [WHOLE]
        if _identical(before, after):
            return []
        return [k for k in range(len(before)) if not _same(before[k], after[k])]

    def entries(self) -> Iterable[tuple[Hashable, Any]]:
        return enumerate(self.first)

    def put(self, key: Any, value: Any) -> None:
        if key < len(self._items()):
            self._items()[key] = value

    def restore(self, key: Any) -> None:
        if key is WHOLE or len(self._items()) != len(self.first):
            self.holder.clear()
            self.holder.extend(self.first)
        elif key < len(self.first):
            self.put(key, self.first[key])


class Members(Place):
    """A set."""

    def read(self) -> set[Any]:
        return set(self.holder)

    def restore(self, key: Any) -> None:
        self.holder.clear()
        self.holder.update(self.first)


class Numbers(Place):
    """An array."""

    _backup: bytes | None = None

    def read(self) -> bytes | int:
        array = np.asarray(self.holder)
        return array.tobytes() if array.nbytes <= _LARGEST_COPY else zlib.crc32(array.ravel("K").view(np.uint8).data)

    def back_up(self) -> None:
        if not isinstance(self.first, bytes):
            self._backup = np.asarray(self.holder).tobytes()

    def restore(self, key: Any) -> None:
        contents = self.first if isinstance(self.first, bytes) else self._backup
        if contents is not None:
            array = np.asarray(self.holder)
            array[...] = np.frombuffer(contents, array.dtype).reshape(array.shape)

    def size(self) -> int:
        return self.holder.nbytes // 64


class Opaque(Place):
    """Something that is read through a `summary`. `save` gives a function that puts its present contents back."""

    def __init__(self, holder: Any, name: str, summary: Callable[[Any], Any], save: Callable[[Any], Undo]) -> None:
        self._summary, self._save = summary, save
        self._undo: Undo | None = None
        super().__init__(holder, name)

    def read(self) -> Any:
        return self._summary(self.holder)

    def back_up(self) -> None:
        self._undo = self._save(self.holder)

    def restore(self, key: Any) -> None:
        if self._undo is not None:
            self._undo()

    def size(self) -> int:
        return 1000


def place_of(value: Any, name: str) -> Place | None:
    """The place for the contents of one of Python's or NumPy's changeable containers."""
    kind = type(value)
    if issubclass(kind, dict):
        return Entries(value, name)
    if issubclass(kind, list | deque):
        return Items(value, name)
    if issubclass(kind, set):
        return Members(value, name)
    if issubclass(kind, np.ndarray) and value.flags.writeable:
        return Items(value, name) if value.dtype == object else Numbers(value, name)
    return None


def _identical(before: Any, after: Any) -> bool:
    return len(before) == len(after) and all(map(operator.is_, before, after))


def _same(before: Any, after: Any) -> bool:
    return before is after or (type(before) is type(after) and issubclass(type(before), _BY_VALUE) and before == after)
