"""Everything that a step can reach beside its arguments: globals, closures, attributes, and what those hold."""

import array
import dis
import gc
import io
import logging
import sys
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from functools import cache
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
)
from typing import Any

from markovexact.samplers.tracing.authors import REPORTERS, Authors, package_of
from markovexact.samplers.tracing.foreign import DEVICES, SUSPECTS, is_generator, is_source
from markovexact.samplers.tracing.generator import StandIn
from markovexact.samplers.tracing.opaque import (
    CONSTANTS,
    buffer_place,
    cache_place,
    compiled_place,
    context_place,
    inside_cache,
    is_flat_tuple,
    table_place,
)
from markovexact.samplers.tracing.places import Attributes, Items, Place, Variables, place_of
from markovexact.samplers.tracing.ufuncs import UniformDraws, Unsettled

METHODS = MethodType, BuiltinFunctionType, MethodWrapperType
_CACHED = type(cache(len))
#: Objects of these packages have insides that change, but not their values.
_SEALED = REPORTERS | {
    "markovexact", "pandas", "sympy", "mpmath", "matplotlib", "llvmlite", "typing", "re", "_abc", "pathlib",
}  # fmt: skip
#: Ways from a library's module to the whole process.
_NOT_FOLLOWED = frozenset({"modules", "stdout", "stderr", "__builtins__", "__dict__", "__loader__", "__spec__"})


class Reach:
    """A picture of all that, as it is now.

    `sources` are the things that change with every use and cannot be watched: iterators, files and clocks.
    `outlets` are those that are only written to: other files, loggers, progress bars and pauses.
    Both give names by id. `compiled` holds Numba's functions, and `caches` those of `lru_cache`.
    `names` holds each name that the user's code mentions. `assigned` holds those that it assigns to.
    """

    def __init__(self, step: Any, authors: Authors) -> None:
        self.root = Items([step], "step")
        self.places: list[Place] = [self.root]
        self.generators: list[Any] = []
        self.compiled: list[Any] = []
        self.caches: list[Any] = []
        self.sources: dict[int, str] = {}
        self.outlets: dict[int, str] = {}
        #: By id, the parts of each object that cannot be changed itself, such as a tuple.
        self.parts: dict[int, list[Any]] = {}
        self.names: set[str] = set()
        self.assigned: set[str] = set()
        self.authors = authors
        self.modules = len(sys.modules)
        self._seen: dict[int, Any] = {}
        self._waiting: deque[tuple[Any, str]] = deque([(step, "step")])
        self._namespaces: dict[int, tuple[dict[str, Any], set[str]]] = {}
        self._imported: list[dict[str, Any]] = []
        while self._waiting:
            while self._waiting:
                self._visit(*self._waiting.popleft())
            for variables in self._imported:
                self._mention(variables, self.names)
        self.globals = [Variables(variables, "", names) for variables, names in self._namespaces.values()]
        self.places += self.globals

    @property
    def is_suspect(self) -> bool:
        """Whether the step may read the clock, or seed a new generator."""
        return not SUSPECTS.isdisjoint(self.names)

    def _visit(self, value: Any, name: str) -> None:
        # `isinstance` would run the object's own `__class__`.
        kind = type(value)
        if kind in CONSTANTS or id(value) in self._seen:
            return
        self._seen[id(value)] = value
        module = kind.__module__ if isinstance(kind.__module__, str) else "builtins"
        package = "" if self.authors.is_users(module) else package_of(module)
        if kind is tuple or kind is frozenset:
            self._hold(value, value, name)
        elif kind is list or kind is dict or kind is set:
            self._watch(place_of(value, name))
        elif package == "pandas" and kind.__name__ in ("DataFrame", "Series"):
            self.places.append(table_place(value, name))
            self._follow(value.to_numpy().ravel() if value.to_numpy().dtype == object else (), name)
        elif _is_outlet(value):
            self.outlets[id(value)] = name
        elif package in _SEALED or is_ours(value):
            return
        elif is_source(value) or _is_consumed(value):
            self.sources[id(value)] = name
            self.names.add(getattr(value, "__name__", name))
        elif is_generator(value):
            self.generators.append(value)
        elif issubclass(kind, ModuleType):
            self._imported.append(vars(value))
        elif kind is FunctionType:
            self._visit_function(value)
        elif issubclass(kind, type):
            self._visit_class(value)
        elif issubclass(kind, METHODS):
            self.names.add(getattr(value, "__name__", name))
            owner = None if issubclass(type(value.__self__), ModuleType) else value.__self__
            self._hold(value, [owner, getattr(value, "__func__", None)], name)
        elif kind is _CACHED:  # its table must not be written to, but a step could change the results in it
            self.places.append(cache_place(value, name))
            self.caches.append(value)
            self._follow(inside_cache(value), name)
        elif package == "numba":
            self._visit_compiled(value, name)
        elif not issubclass(kind, threading.Thread):
            self._visit_object(value, name)

    def _visit_function(self, function: FunctionType) -> None:
        self.names.add(function.__name__)
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            if id(cell) not in self._seen:
                self._seen[id(cell)] = cell
                self._watch(Attributes(cell, name, ["cell_contents"]))
        if not self.authors.is_users(function.__globals__.get("__name__")):
            return
        self._watch(Variables(vars(function), function.__name__))
        self._watch(Attributes(function, f"a default of {function.__name__}", ["__defaults__", "__kwdefaults__"]))
        names = set(_names(function.__code__))
        self.names |= names
        self.assigned.update(_assigned(function.__code__) if function.__name__ != "__init__" else ())
        self._mention(function.__globals__, names)
        package = function.__globals__.get("__package__")
        for module in {*names, package, *(f"{package}.{name}" for name in names)}:  # it may import them as it runs
            if module in sys.modules and self.authors.is_users(module):
                self._waiting.append((sys.modules[module], module))

    def _visit_class(self, kind: type) -> None:
        self.names.add(kind.__name__)
        if self.authors.is_users(kind.__module__):
            self._watch(Attributes(kind, kind.__name__))
            special = [value for name, value in vars(kind).items() if name.startswith("__") and callable(value)]
            self._follow([*special, *kind.__bases__], kind.__name__)

    def _visit_compiled(self, value: Any, name: str) -> None:
        """An object of Numba's: a function, an instance of a compiled class, or a typed container."""
        if hasattr(value, "_numba_type_") and not hasattr(value, "py_func"):
            if hasattr(value._numba_type_, "struct") or hasattr(value, "__len__"):
                self.places.append(compiled_place(value, name))
        else:
            self.compiled.append(value)
            self._follow([getattr(value, "py_func", None), getattr(value, "__wrapped__", None)], name)

    def _visit_object(self, value: Any, name: str) -> None:
        kind = type(value)
        self._waiting.append((kind, name))
        contents = place_of(value, name)
        if issubclass(kind, bytearray | array.array | memoryview):
            contents = buffer_place(value, name)
        elif kind is ContextVar:
            contents = context_place(value, name)
            self._follow([value.get(None)], name)
        self._watch(contents)
        attributes = None
        if kind.__dictoffset__ or issubclass(kind, threading.local):
            attributes = value.__dict__
            self._watch(Variables(attributes, name))
        slots = [
            slot
            for base in kind.__mro__
            if "__slots__" in vars(base)
            for slot, member in vars(base).items()
            if type(member) is MemberDescriptorType
        ]
        if slots:
            self._watch(Attributes(value, name, slots))
        elif contents is None and not issubclass(kind, threading.local):
            # What an object written in C holds, such as the arguments of a `partial`, only the collector can tell.
            parts = [part for part in gc.get_referents(value) if part is not attributes and not _is_namespace(part)]
            self._hold(value, parts, name)

    def _mention(self, variables: dict[str, Any], names: set[str]) -> None:
        """Follow these names in a module."""
        _, followed = self._namespaces.setdefault(id(variables), (variables, set()))
        for name in sorted(names - followed - _NOT_FOLLOWED):
            followed.add(name)
            self._waiting.append((variables.get(name), name))

    def _watch(self, place: Place | None) -> None:
        if place is None:
            return
        self.places.append(place)
        if isinstance(place, Variables):
            self._waiting.extend((value, place.name_of(key)) for key, value in place.entries())
        elif isinstance(place.first, list | set | dict):
            self._follow(place.first, place.name)
            self._follow(place.first.values() if isinstance(place.first, dict) else (), place.name)

    def _hold(self, value: Any, parts: Iterable[Any], name: str) -> None:
        if not CONSTANTS.issuperset(map(type, parts)):
            self.parts[id(value)] = list(parts)
            self._follow(parts, name)

    def _follow(self, values: Iterable[Any], name: str) -> None:
        if not CONSTANTS.issuperset(map(type, values)):
            self._waiting.extend((value, name) for value in values if not is_flat_tuple(value))


def is_ours(value: Any) -> bool:
    """Whether this is a stand-in for a generator or for one of its draws."""
    return issubclass(type(value), StandIn | Unsettled | UniformDraws)


def _is_namespace(value: Any) -> bool:
    return type(value) is dict and "__spec__" in value


def _is_outlet(value: Any) -> bool:
    kind = type(value)
    if issubclass(kind, io.IOBase):
        return value.closed or not value.readable()
    if value is logging or value is time.sleep:
        return True
    is_progress_bar = package_of(kind.__module__) == "tqdm"
    return issubclass(kind, logging.Logger | logging.LoggerAdapter) or is_progress_bar


def _is_consumed(value: Any) -> bool:
    """Whether this is an iterator written in C, a generator, or a file that can be read."""
    kind = type(value)
    if issubclass(kind, io.IOBase):
        return True
    following = getattr(kind, "__next__", None)
    return (following is not None and type(following) is not FunctionType) or kind.__name__ == "SimpleQueue"


def _names(code: CodeType) -> Iterator[str]:
    """The names that code mentions, also in strings, since those serve `getattr` and `globals()`."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
        elif isinstance(constant, str) and (constant.isidentifier() or constant in DEVICES):
            yield constant


def _assigned(code: CodeType) -> Iterator[str]:
    """The globals, attributes and variables of enclosing functions that code assigns to."""
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("STORE_GLOBAL", "STORE_ATTR", "STORE_DEREF", "DELETE_GLOBAL", "DELETE_ATTR"):
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _assigned(instruction.argval)
