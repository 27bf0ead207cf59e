"""Double-precision floats as a field."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from markovexact import progress
from markovexact.arithmetic.floating.factored import factored
from markovexact.arithmetic.floating.kernel import FloatKernel
from markovexact.arithmetic.literals import as_fraction
from markovexact.arithmetic.protocol import Field, Kernel
from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import Array, Floats, Indices
from markovexact.errors import InvalidChainError
from markovexact.text import in_brief, quote

_SUM_ROUNDING = 1e-15  # a row this close to 1 is kept as given, so that a matrix survives a round trip
_PLAIN = {float, int, bool, np.float64, np.int64, np.bool_}


class FloatField(Field):
    name = "float"
    dtype = np.float64

    def __reduce__(self) -> str:
        return "FIELD"

    def number(self, value: Any) -> float:
        if isinstance(value, float | np.floating) and math.isfinite(value):
            return float(value)
        if getattr(value, "free_symbols", None):
            raise InvalidChainError(
                f"{quote(value)} holds a symbol, but the chain is in floats. "
                "Build it with arithmetic='symbolic', or put a number in the symbol's place."
            )
        exact = as_fraction(value.evalf(20) if hasattr(value, "evalf") and not value.is_Rational else value)
        if exact and not 2.3e-308 < abs(exact) < 1.79e308:
            raise InvalidChainError(f"{in_brief(exact)} is outside the range of floats. Use arithmetic='rational'.")
        return float(exact)

    def array(self, values: Any) -> Floats:
        numeric = isinstance(values, np.ndarray) and values.dtype.kind in "biuf" and values.itemsize <= 8
        if numeric or set(map(type, values)) <= _PLAIN - {int}:
            numbers = np.asarray(values, np.float64)
            if np.count_nonzero(np.isfinite(numbers)) == numbers.size:
                return numbers
        elif set(map(type, values)) <= _PLAIN and all(abs(value) < 1e308 for value in values):
            return np.asarray(values, np.float64)
        return np.fromiter(map(self.number, values), np.float64)

    def export(self, number: Any) -> float:
        return float(number)

    def export_array(self, numbers: Array) -> Floats:
        return numbers

    def zeros(self, shape: int | tuple[int, ...]) -> Floats:
        return np.zeros(shape)

    def indicator(self, mask: Array) -> Floats:
        return mask.astype(np.float64)

    def floats(self, numbers: Array) -> Floats:
        return numbers

    def signs(self, numbers: Array) -> Indices:
        return np.sign(numbers).astype(np.int8)

    def negative(self, numbers: Array) -> Indices:
        return (numbers < 0).ravel().nonzero()[0]

    def probabilities(self, numbers: Array) -> Floats:
        return np.minimum(np.maximum(numbers, 0), 1)

    def matmul(self, left: Array, right: Array) -> Floats:
        return progress.aside("Multiplying matrices", 2 * len(left) * right.size, np.matmul, left, right)

    def differ(self, left: Array, right: Array, rounding: float = 1e-9) -> Array:
        return np.abs(left - right) > rounding * np.maximum(np.abs(left), np.abs(right))

    def settle_rows(self, moves: Sparse, diagonal: Array, rounding: float) -> tuple[Sparse, Array, Indices]:
        with np.errstate(over="ignore"):
            exits, diagonal = moves.totals(), np.maximum(diagonal, 0)
        miss = np.abs(exits + diagonal - 1)
        inexact, (wrong,) = miss > _SUM_ROUNDING, (miss > rounding).nonzero()
        if len(wrong) or not np.count_nonzero(inexact):
            return moves, diagonal, wrong
        absorbs = inexact & (diagonal > 0) & (exits < 1)
        sums = np.where(inexact & ~absorbs, exits + diagonal, 1)
        moves = moves.rows_over(sums) if (sums != 1).any() else moves
        return moves, np.where(absorbs, 1 - exits, diagonal / sums), wrong

    def factored(self, factors: Sequence[Kernel]) -> Kernel | None:
        return factored(self, factors)

    def kernel(self, moves: Sparse, holding: Array | None) -> Kernel:
        return FloatKernel(self, moves, holding)


FIELD = FloatField()
