"""NumPy's functions on uniform draws, and arrays of them."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from markovexact.arrays import Array, objects
from markovexact.samplers.tracing.tape import Tape

COMPARE_IT = "Only compare it, as in u < p or np.log(u) < log_ratio, or round it, as in int(u * n)."


class Unsettled:
    """What this file needs of a `UniformDraw`."""

    __slots__ = ("kind", "tape")
    tape: Tape
    kind: Any

    def typed(self, kind: type) -> Any:
        """The same number, as another type of float."""
        raise NotImplementedError

    def item(self) -> Any:
        return self.typed(float)


class UniformDraws(np.ndarray):
    """An array that holds draws. Whatever is computed from it has the type that the real result would have."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        draw = next((x for x in np.asarray(self).flat if isinstance(x, Unsettled)), None)
        if draw is not None and method == "__call__":
            return elementwise(draw.tape, ufunc, method, inputs, options)
        plain = [packed(np.asarray(x), np.ndarray) if isinstance(x, UniformDraws) else x for x in inputs]
        if "out" in options:
            options["out"] = tuple(map(np.asarray, options["out"]))
        return getattr(ufunc, method)(*plain, **options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function in (np.searchsorted, np.digitize) and any(argument is self for argument in arguments):
            # One at a time, or NumPy would compare each draw with the one before.
            found = [function(*(x if a is self else a for a in arguments), **options) for x in self.flat]
            return np.array(found, np.intp).reshape(self.shape)[()]
        return super().__array_function__(function, types, arguments, options)

    def astype(self, dtype: Any, **options: Any) -> Any:  # type: ignore[override]
        if np.dtype(dtype).kind == "f":
            return packed(objects(x.astype(dtype) for x in np.asarray(self).flat).reshape(self.shape))
        return self.copy() if np.dtype(dtype).kind == "O" else np.asarray(self).astype(dtype)

    def tolist(self) -> Any:
        return np.asarray(np.frompyfunc(_as_python, 1, 1)(np.asarray(self))).tolist()

    def item(self, *position: Any) -> Any:
        return _as_python(np.asarray(self).item(*position))


def _as_python(number: Any) -> Any:
    return number.item() if isinstance(number, Unsettled | np.generic) else number


def packed(entries: Array, kind: type = UniformDraws) -> Array:
    """An array of objects as one of plain numbers or, if it holds draws, as `kind`."""
    if any(isinstance(x, Unsettled) for x in entries.flat):
        return entries.view(kind)
    return np.array(entries.tolist())


def is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray | list | tuple)


UFUNCS: dict[str, Callable[..., Any]] = {
    "less": operator.lt, "less_equal": operator.le, "greater": operator.gt, "greater_equal": operator.ge,
    "equal": operator.eq, "not_equal": operator.ne,
    "add": operator.add, "subtract": operator.sub, "multiply": operator.mul, "divide": operator.truediv,
    "power": operator.pow, "floor_divide": operator.floordiv, "remainder": operator.mod,
    "negative": operator.neg, "positive": operator.pos, "absolute": abs, "fabs": abs,
    "minimum": lambda a, b: b if b != b or b < a else a, "maximum": lambda a, b: b if b != b or b > a else a,
    "clip": lambda x, low, high: min(max(x, low), high),
    "log": lambda x: x.log(), "log1p": lambda x: (x + 1).log(),
    "log2": lambda x: x.log() / math.log(2), "log10": lambda x: x.log() / math.log(10),
    "exp": lambda x: x.exp(), "expm1": lambda x: x.exp() - 1,
    "sqrt": lambda x: x**0.5, "square": lambda x: x**2, "reciprocal": lambda x: x**-1,
    "logit": lambda x: -(x**-1 - 1).log(),
    "floor": lambda x: float(math.floor(x)), "ceil": lambda x: float(math.ceil(x)), "trunc": lambda x: float(int(x)),
    "rint": lambda x: float(round(x)), "sign": lambda x: -1.0 if x < 0 else 1.0,
    "isnan": lambda x: False, "isinf": lambda x: False, "isfinite": lambda x: True,
}  # fmt: skip


def kind_of(number: Any) -> Any:
    """The type that a number has in a real run."""
    return number.kind if isinstance(number, Unsettled) else type(number)


@cache
def result_kind(operation: Callable[..., Any], *kinds: Any) -> Any:
    """The type of what real numbers of these types give. A symbol, which no real run has, counts as a float."""
    with np.errstate(all="ignore"):
        return type(operation(*(kind(1) if issubclass(kind, int | Fraction | np.generic) else 1.0 for kind in kinds)))


def _as_objects(operand: Any) -> Array:
    """An operand as an array of objects that keep their types, where NumPy would make Python's numbers of them."""
    entries = np.asarray(operand)
    if entries.dtype == object or type(operand) in (int, float, bool):
        return entries
    return objects(entries.flat).reshape(entries.shape)


def elementwise(tape: Tape, ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Apply a ufunc to each entry, as the real numbers would have it."""
    rule, (out,) = UFUNCS.get(ufunc.__name__), options.pop("out", (None,))
    if rule is None or method != "__call__" or options:
        tape.refuse(f"{ufunc.__name__} of a uniform draw cannot be followed here. {COMPARE_IT}")

    def entry(*operands: Any) -> Any:
        if not any(isinstance(x, Unsettled) for x in operands):
            return ufunc(*operands)
        result = rule(*map(_as_python, operands))
        kind = result_kind(ufunc, *map(kind_of, operands))
        return result.typed(kind) if isinstance(result, Unsettled) else kind(result)

    if out is None and not any(is_array(x) and getattr(x, "ndim", 1) for x in inputs):
        return entry(*(x[()] if isinstance(x, np.ndarray) else x for x in inputs))
    result = packed(np.asarray(np.frompyfunc(entry, len(inputs), 1)(*map(_as_objects, inputs))))
    if out is not None:
        out[...] = result
    return result if out is None else out
