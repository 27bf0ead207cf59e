"""What `rng.random()` returns while a step is traced: a number that can be compared, but has no single value."""

import math
import operator
import sys
from bisect import bisect_left
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from markovexact.arrays import Array
from markovexact.samplers.tracing.authors import module_of
from markovexact.samplers.tracing.chances import is_symbolic
from markovexact.samplers.tracing.intervals import Interval, Steps
from markovexact.samplers.tracing.tape import Tape
from markovexact.samplers.tracing.ufuncs import (
    COMPARE_IT,
    UFUNCS,
    Unsettled,
    elementwise,
    is_array,
    kind_of,
    result_kind,
)

_TWO_DRAWS = (
    "This combines or compares two random numbers, which cannot be enumerated. Compare each with a fixed number; "
    "use rng.permutation for a random order, rng.choice with p= for a weighted pick, and np.searchsorted(cdf, us) "
    "for cdf.searchsorted(us)."
)
_NUMPY_SCALARS = {np.float64, np.int64}
_PLAIN = {float, int, Fraction, bool, *_NUMPY_SCALARS}
_ASCENDING: dict[Any, bool] = {np.less: True, np.less_equal: True, np.greater: False, np.greater_equal: False}
_SYMMETRIC: dict[Any, Any] = {np.add: operator.add, np.multiply: operator.mul}
_FLOOR = "floor"
_Rule = Callable[[Any, Any], Any]


def _arithmetic(operation: Callable[[Any, Any], Any], ufunc: np.ufunc, rule: _Rule, reflected: bool = False) -> _Rule:
    """An operator that gives the value of `rule`, in the type that the real numbers would give."""

    def method(draw: "UniformDraw", other: Any) -> Any:
        if type(other) not in _PLAIN and not draw._is_number(other):
            operands = (other, draw) if reflected else (draw, other)
            return ufunc(*operands) if is_array(other) else NotImplemented
        kinds = (type(other), draw.kind) if reflected else (draw.kind, type(other))
        kind, value = result_kind(operation, *kinds), rule(draw, other)
        if type(value) is UniformDraw:
            return value if value.kind is kind else value.typed(kind)
        return kind(value)

    return method


class UniformDraw(Unsettled):
    """g(u), for a monotone g. All the numbers made from one u share `cell`, which holds its interval.

    `kind` is the type that the real number would have. The comparisons of NumPy's floats give NumPy's booleans, which
    `~` and `+` treat differently from Python's.
    """

    __slots__ = ("cell", "steps")

    def __init__(self, tape: Tape, cell: list[Interval], steps: Steps = (), kind: Any = float) -> None:
        self.tape, self.cell, self.steps, self.kind = tape, cell, steps, kind

    # Comparisons. Equality has probability 0, so < and <= are alike.

    def _below(self, bound: Any) -> bool:
        interval, key = self.cell[0], (self.steps, bound)
        fork = interval.forks.get(key)
        if fork is None:
            fork = interval.forks[key] = interval.below(self.tape, self.steps, bound)
        answer, self.cell[0] = self.tape.pick(fork) if fork.depth else fork.values[0]
        return answer

    def _compare(self, other: Any, below: bool) -> Any:
        if other is self:  # NumPy's binary search asks this
            return self._truth(False, other)
        if type(other) not in _PLAIN and not self._is_number(other):
            return (np.less if below else np.greater)(self, other) if is_array(other) else NotImplemented
        return self._truth(self._below(other) is below if other == other else False, other)

    def _truth(self, answer: bool, other: Any) -> Any:
        if result_kind(operator.lt, self.kind, kind_of(other)) is bool:
            return answer
        return np.True_ if answer else np.False_

    def __lt__(self, other: Any) -> Any:
        if type(other) is float and other == other and self.kind is float:
            return self._below(other)
        return self._compare(other, True)

    def __gt__(self, other: Any) -> Any:
        return self._compare(other, False)

    def __le__(self, other: Any) -> Any:
        return self._truth(True, other) if other is self else self.__lt__(other)

    def __ge__(self, other: Any) -> Any:
        return self._truth(True, other) if other is self else self.__gt__(other)

    def __eq__(self, other: Any) -> Any:
        if is_array(other):
            return np.equal(self, other)
        shared = isinstance(other, UniformDraw) and other.cell is self.cell
        if shared and other.steps != self.steps:
            self.tape.refuse(_TWO_DRAWS)
        return self._truth(shared, other) if isinstance(other, Real | np.bool_) else NotImplemented

    def __ne__(self, other: Any) -> Any:
        equal = self.__eq__(other)
        return equal if equal is NotImplemented else equal ^ True

    def __bool__(self) -> bool:
        return True

    def _is_number(self, other: Any) -> bool:
        if isinstance(other, UniformDraw):
            self.tape.refuse(_TWO_DRAWS)
        return isinstance(other, float | np.number | np.bool_ | Real | Decimal) or is_symbolic(other)

    # Monotone arithmetic with a number.

    def _then(self, name: str, constant: Any = None) -> "UniformDraw":
        return UniformDraw(self.tape, self.cell, (*self.steps, (name, constant)), self.kind)

    def _plus(self, other: Any) -> Any:
        return self._then("add", other) if _is_finite(other) else other

    def _minus(self, other: Any) -> Any:
        return self._then("subtract", other) if _is_finite(other) else -other

    def _times(self, other: Any) -> Any:
        if other != 0 and _is_finite(other):
            return self._then("multiply", other)
        return other * (-1.0 if self._is_negative() else 1.0)

    def _over(self, other: Any) -> Any:
        return self._then("divide", other) if other != 0 and _is_finite(other) else self._times(self.kind(1) / other)

    def _to_the(self, exponent: Any) -> Any:
        if exponent == 0:
            return 1.0
        if not _is_finite(exponent) or (self._is_negative() and exponent % 1):
            self.tape.refuse(f"This power of a random number is not a real number. {COMPARE_IT}")
        power = abs(self)._then("power", exponent)
        return -power if self._is_negative() and exponent % 2 else power

    def _as_exponent(self, base: Any) -> Any:
        if not base > 0:
            self.tape.refuse(f"A random exponent needs a positive base. {COMPARE_IT}")
        return 1.0 if base == 1 else self._times(math.log(base))._then("exp")

    def _quotient(self, other: Any) -> Any:
        return math.floor(self._over(other))

    def _remainder(self, other: Any) -> Any:
        return self._minus(self._quotient(other) * (other.item() if isinstance(other, np.generic) else other))

    __add__ = _arithmetic(operator.add, np.add, _plus)
    __radd__ = _arithmetic(operator.add, np.add, _plus, reflected=True)
    __sub__ = _arithmetic(operator.sub, np.subtract, _minus)
    __rsub__ = _arithmetic(operator.sub, np.subtract, lambda u, other: (-u)._plus(other), reflected=True)
    __mul__ = _arithmetic(operator.mul, np.multiply, _times)
    __rmul__ = _arithmetic(operator.mul, np.multiply, _times, reflected=True)
    __truediv__ = _arithmetic(operator.truediv, np.divide, _over)
    __rtruediv__ = _arithmetic(operator.truediv, np.divide, lambda u, top: u._to_the(-1)._times(top), reflected=True)
    __pow__ = _arithmetic(operator.pow, np.power, _to_the)
    __rpow__ = _arithmetic(operator.pow, np.power, _as_exponent, reflected=True)
    __floordiv__ = _arithmetic(operator.floordiv, np.floor_divide, _quotient)
    __mod__ = _arithmetic(operator.mod, np.remainder, _remainder)

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __neg__(self) -> "UniformDraw":
        return self._then("multiply", -1)

    def __pos__(self) -> "UniformDraw":
        return self

    def __abs__(self) -> "UniformDraw":
        return -self if self._is_negative() else self

    def _is_negative(self) -> bool:
        return bool(self.steps) and self._below(0)

    def log(self) -> Any:
        return np.log(self.kind(-1)) if self._is_negative() else self._curved("log")

    def exp(self) -> "UniformDraw":
        return self._curved("exp")

    def _curved(self, name: str) -> "UniformDraw":
        kind = np.float64 if self.kind is float else self.kind
        return UniformDraw(self.tape, self.cell, (*self.steps, (name, None)), kind)

    # Rounding.

    def __floor__(self) -> int:
        interval, key = self.cell[0], (self.steps, _FLOOR)
        fork = interval.forks.get(key)
        if fork is None:
            fork = interval.forks[key] = interval.floor(self.tape, self.steps)
        whole, self.cell[0] = self.tape.pick(fork)
        return whole

    def __ceil__(self) -> int:
        return self.__floor__() + 1

    def __int__(self) -> int:
        whole = self.__floor__()
        return whole + (whole < 0)

    __trunc__ = __int__

    def __round__(self, digits: int | None = None) -> Any:
        scale = Fraction(10) ** (digits or 0)
        whole = math.floor(self._times(scale)._plus(Fraction(1, 2)))
        return whole if digits is None else self.kind(float(whole / scale))

    # NumPy.

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if not options and method == "__call__":  # the usual cases, made quick
            if ufunc is np.log:
                return self.log()
            other: Any = inputs[inputs[0] is self] if len(inputs) == 2 else None
            if ufunc in _ASCENDING and (type(other) in _NUMPY_SCALARS or _is_table(other)):
                below = _ASCENDING[ufunc] is (inputs[0] is self)
                return self._compare_each(other, below) if other.ndim else self._compare(other, below)
            if ufunc in _SYMMETRIC and type(other) in _NUMPY_SCALARS:
                return _SYMMETRIC[ufunc](self, other)
        return elementwise(self.tape, ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function is np.searchsorted and len(arguments) == 2 and _is_table(arguments[0]) and "sorter" not in options:
            return np.intp(self._rank(arguments[0]))
        return np.ndarray.__array_function__(np.empty(0), function, (np.ndarray,), arguments, options)

    def _rank(self, ascending: Array) -> int:
        """How many of these numbers lie below the draw."""
        return bisect_left(range(len(ascending)), True, key=lambda k: not self._compare(ascending.item(k), False))

    def _compare_each(self, bounds: Array, below: bool) -> Array:
        ascending = np.sort(bounds)
        rank = self._rank(ascending)
        passed = bounds <= ascending[rank - 1] if rank else np.zeros(len(bounds), bool)
        return ~passed & (bounds == bounds) if below else passed

    def typed(self, kind: type) -> "UniformDraw":
        return UniformDraw(self.tape, self.cell, self.steps, kind)

    def astype(self, dtype: Any) -> Any:
        kind = np.dtype(dtype).type
        return self.typed(kind) if issubclass(kind, np.floating) else kind(np.array(self).astype(dtype))

    # What needs a value.

    def __float__(self) -> NoReturn:
        self.tape.refuse(
            "This needs the value of a uniform draw, as float(u), math.log(u) and an array of floats do, and a "
            f"continuous value cannot be enumerated. Write np.log(u) for math.log(u). {COMPARE_IT}"
        )

    def __hash__(self) -> NoReturn:
        self.tape.refuse(f"A uniform draw is used as a key or a state, and it is continuous. {COMPARE_IT}")

    def __getattr__(self, name: str) -> Any:
        if name in UFUNCS:  # NumPy calls methods on the entries of a plain array of objects
            return lambda *others: getattr(np, name)(self, *others)
        if not name.startswith("_") and hasattr(float, name):
            self.__float__()
        raise AttributeError(f"A {type(self).__name__} has no attribute {name!r}")

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """The user's `isinstance(u, float)` holds, as in a real run. A library would go on to ask its value."""
        asked_by_user = self.tape.authors.is_users(module_of(sys._getframe(1)))
        return self.kind if asked_by_user else UniformDraw

    def _sympy_(self) -> NoReturn:
        import sympy

        raise sympy.SympifyError(self)  # so that an expression leaves the comparison to us

    def __deepcopy__(self, memo: Any) -> "UniformDraw":
        return self

    def __format__(self, specification: str) -> str:
        return repr(self)

    def __repr__(self) -> str:
        return PLACEHOLDER


#: What a draw prints as, so that logging does not stop a trace.
PLACEHOLDER = "<uniform draw>"
Real.register(UniformDraw)


def _is_finite(number: Any) -> bool:
    return not isinstance(number, float | np.floating) or math.isfinite(number)


def _is_table(value: Any) -> bool:
    return type(value) is np.ndarray and value.ndim == 1 and value.dtype.kind in "if"
