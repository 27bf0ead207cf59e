"""Stand-ins for what a step keeps between calls, which show whether its result can depend on that.

An `Unknown` is any value at all. Whatever is computed from it is unknown too. It may be stored or printed. If the step
branches on it, both ways are tried, and any other use ends the trace.
"""

import copy
import dis
import math
import sys
from collections import Counter, deque
from collections.abc import Callable
from types import FrameType, SimpleNamespace
from typing import Any, NoReturn

import numpy as np

from markovexact.samplers.tracing.authors import Line
from markovexact.samplers.tracing.tape import Tape

_MOST_GUESSES = 12  # in one run, each of which doubles the runs
_METHODS = {name for kind in (list, deque, set, Counter, float, np.ndarray) for name in dir(kind)} | {
    "write", "writelines", "writerow", "writerows", "flush", "isoformat", "strftime", "timestamp", "total_seconds",
}  # fmt: skip
_WRITERS = np.copyto, np.put, np.place, np.putmask, np.put_along_axis, np.fill_diagonal
_ARITHMETIC = "add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift", "and", "or", "xor"
_OPERATORS = [
    *(f"__{side}{name}__" for name in _ARITHMETIC for side in ("", "r", "i")),
    *(f"__{name}__" for name in ("lt", "le", "gt", "ge", "eq", "ne", "neg", "pos", "abs", "invert", "round")),
    *(f"__{name}__" for name in ("floor", "ceil", "trunc", "getitem", "setitem", "delitem", "contains", "copy")),
]
_USES = "__call__", "__iter__", "__next__", "__len__", "__array__", "__hash__"


def depends_on(name: str) -> str:
    return (
        f"step depends on {name}, which changes between calls, so it may do something else when it is replayed from "
        "the same state with the same draws. Draw each random number from rng when it is needed, and put anything "
        "else that step must remember in the state, or hold it fixed. If it is only reported or saved, turn that off "
        "while you trace."
    )


class Guesses:
    """The answers that one run gives where the step branches on an unknown. `turn` walks through all of them."""

    def __init__(self, tape: Tape) -> None:
        self.tape, self.at = tape, 0
        self.answers: list[bool] = []
        #: The name of the unknown that was last branched on, and where.
        self.latest: tuple[str, Line | None] | None = None

    def guess(self, name: str) -> bool:
        self.latest = name, self.tape.authors.line(sys._getframe())
        if self.at == len(self.answers):
            if self.at == _MOST_GUESSES:
                self.tape.refuse(depends_on(name))
            self.answers.append(False)
        self.at += 1
        return self.answers[self.at - 1]

    def turn(self) -> bool:
        """Prepare the next run with other answers, if there are any."""
        del self.answers[self.at :]
        self.at = 0
        while self.answers and self.answers[-1]:
            self.answers.pop()
        if self.answers:
            self.answers[-1] = True
        return bool(self.answers)


class Unknown:
    """Any value at all, which came from the variable `name`."""

    _guesses: Guesses
    _name: str

    def __init__(self, guesses: Guesses, name: str) -> None:
        vars(self).update(_guesses=guesses, _name=name)

    def _derived(self, *arguments: Any, **options: Any) -> Any:
        if options.get("out") is not None:
            self._used()
        return Unknown(self._guesses, self._name)

    def _used(self, *arguments: Any, **options: Any) -> NoReturn:
        self._guesses.tape.refuse(depends_on(self._name))

    def __bool__(self) -> bool:
        return self._guesses.guess(self._name)

    def __index__(self) -> int:
        if not _is_formatting(sys._getframe(1)):
            self._used()
        return 0

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self._derived(), self._derived()

    def __deepcopy__(self, memo: Any) -> Any:
        return self._derived()

    def __reduce__(self) -> tuple[Any, ...]:
        return object, ()  # it may be saved, and what is loaded is of no use

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return _Method(self._guesses, self._name) if name in _METHODS else self._derived()

    def __setattr__(self, name: str, value: Any) -> None:
        self._used()  # the real object may have another name too

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        written = inputs[:1] if method == "at" else options.get("out", ())
        return self._derived() if all(isinstance(target, Unknown) for target in written) else self._used()

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function in _WRITERS and not isinstance(arguments[0], Unknown):
            self._used()
        return self._derived(**options)

    def __format__(self, specification: str) -> str:
        return repr(self)

    def __repr__(self) -> str:
        return f"<{self._name}>"


class _Method(Unknown):
    """A method of a container or a number, which changes nothing but its own object."""

    __call__ = Unknown._derived


class Ticks(Unknown):
    """An `itertools.count` or a clock: each use gives an unknown number, and has no other effect."""

    __call__ = __next__ = Unknown._derived


class Sink(Unknown):
    """A file, a logger or a progress bar, whose methods do nothing."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __call__(self, *arguments: Any, **options: Any) -> "Sink":
        return self


class Stale(Unknown):
    """A container with unknown contents. A work array or list becomes known as the step overwrites or clears it.

    `on_known` is then given the real container that takes its place.
    """

    def __init__(self, guesses: Guesses, name: str, original: Any, on_known: Callable[[Any], None]) -> None:
        super().__init__(guesses, name)
        vars(self).update(_original=original, _on_known=on_known, _contents=None, _written=None, _known=False)

    def _become(self, contents: Any) -> None:
        vars(self).update(_contents=contents, _known=True)
        self._on_known(contents)

    def _clear(self) -> None:
        contents = copy.copy(self._original)
        contents.clear()
        self._become(contents)

    def __getattr__(self, name: str) -> Any:
        if self._known:
            return getattr(self._contents, name)
        if isinstance(self._original, np.ndarray):
            if name in ("shape", "size", "ndim", "dtype"):
                return getattr(self._original, name)
            if name == "fill":
                return lambda value: self.__setitem__(..., value)
        elif name == "clear":
            return self._clear
        if name not in _METHODS and not name.startswith("_"):
            self._used()  # a method of the user's own could do anything
        return super().__getattr__(name)

    def __len__(self) -> int:
        if self._known or isinstance(self._original, np.ndarray):
            return len(self._contents if self._known else self._original)
        return self._used()

    def __bool__(self) -> bool:
        return bool(self._contents) if self._known else super().__bool__()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self._contents, dtype, copy=copy) if self._known else self._used()

    def __getitem__(self, key: Any) -> Any:
        if self._known or (self._written is not None and not _holds_unknown(key) and self._written[key].all()):
            return self._contents[key]
        return self._derived()

    def __setitem__(self, key: Any, value: Any) -> None:
        if self._known:
            self._contents[key] = value
        elif not isinstance(self._original, np.ndarray):
            if _is_everything(key):
                self._clear()
                self._contents[:] = value
        elif _holds_unknown(key):
            vars(self)["_written"] = None
        elif not _holds_unknown(value):
            if self._written is None:
                vars(self).update(_contents=np.empty_like(self._original), _written=np.zeros(self.shape, bool))
            self._contents[key], self._written[key] = value, True
            if self._written.all():
                self._become(self._contents)
        elif self._written is not None:
            self._written[key] = False

    def __delitem__(self, key: Any) -> None:
        if self._known:
            del self._contents[key]
        elif _is_everything(key):
            self._clear()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        inputs = tuple(map(_as_known, inputs))
        if "out" in options:
            options["out"] = tuple(map(_as_known, options["out"]))
        if _holds_unknown(inputs) or "where" in options:
            vars(self)["_written"] = None
            return super().__array_ufunc__(ufunc, method, *inputs, **options)
        return self._into(getattr(ufunc, method), inputs, options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function is np.copyto and arguments[0] is self and len(arguments) == 2 and not options:
            return self.__setitem__(..., _as_known(arguments[1]))
        arguments, options = _as_known(arguments), {name: _as_known(value) for name, value in options.items()}
        if _holds_unknown(arguments) or "where" in options:
            return super().__array_function__(function, types, arguments, options)
        return self._into(function, arguments, options)

    def _into(self, function: Any, arguments: Any, options: dict[str, Any]) -> Any:
        """Call a function of NumPy's on known arguments. If this array is its `out`, all of it becomes known."""
        out = options.get("out")
        if out is self or (type(out) is tuple and len(out) == 1 and out[0] is self):
            contents = function(*arguments, **{**options, "out": np.empty_like(self._original)})
            self._become(contents)
            return contents
        return self._used() if _holds_unknown(tuple(options.values())) else function(*arguments, **options)


def _delegated(name: str) -> Callable[..., Any]:
    def method(self: Stale, *arguments: Any) -> Any:
        if self._known:
            return getattr(self._contents, name)(*map(_as_known, arguments))
        vars(self)["_written"] = None  # the operator may work in place
        return getattr(Unknown, name)(self, *arguments)

    return method


for _name in _USES:
    setattr(Unknown, _name, Unknown._used)
for _name in _OPERATORS:
    setattr(Unknown, _name, Unknown._derived)
for _name in {*_OPERATORS, "__iter__"} - vars(Stale).keys():
    setattr(Stale, _name, _delegated(_name))


def length(container: Any) -> Any:
    """`len`, which may be unknown. The built-in one has to give an integer."""
    is_sized = isinstance(container, Stale) and (container._known or isinstance(container._original, np.ndarray))
    return container._derived() if isinstance(container, Unknown) and not is_sized else len(container)


def passing_unknowns(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function such as `sum`, which gives an unknown where its first argument is one."""

    def passing(first: Any, /, *others: Any, **options: Any) -> Any:
        if isinstance(first, Stale) and first._known:
            return function(first._contents, *others, **options)
        return first._derived() if isinstance(first, Unknown) else function(first, *others, **options)

    return passing


#: The module `math`, for unknowns too.
MATH = SimpleNamespace(**{name: passing_unknowns(x) if callable(x) else x for name, x in vars(math).items()})


def uncompiled_for_unknowns(function: Any) -> Callable[..., Any]:
    """A function compiled by Numba, which runs as Python where it is given an unknown."""

    def either(*arguments: Any, **options: Any) -> Any:
        chosen = function.py_func if _holds_unknown((*arguments, *options.values())) else function
        return chosen(*arguments, **options)

    either.py_func = function.py_func  # type: ignore[attr-defined]
    return either


class _LikeFloat(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, float)


class Float(metaclass=_LikeFloat):
    """`float`, which lets an unknown through, as in `float(accepted) / calls`."""

    dtype = np.dtype(float)  # which NumPy reads where this is given as a type

    def __new__(cls, value: Any = 0.0) -> Any:
        return value._derived() if isinstance(value, Unknown) else float(value)


def _as_known(value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(map(_as_known, value))
    return value._contents if isinstance(value, Stale) and value._known else value


def _holds_unknown(value: Any) -> bool:
    return any(map(_holds_unknown, value)) if type(value) in (tuple, list) else isinstance(value, Unknown)


def _is_everything(key: Any) -> bool:
    return type(key) is slice and key.start is key.stop is key.step is None


def _is_formatting(frame: FrameType) -> bool:
    """Whether the frame is at a `%`. An unknown takes over that operator from numbers, so this one formats text."""
    return any(step.offset == frame.f_lasti and step.argrepr == "%" for step in dis.get_instructions(frame.f_code))
