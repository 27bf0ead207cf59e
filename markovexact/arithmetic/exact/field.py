"""What a field of exact numbers adds to the seam: residues for lumping, and sizes for pricing work."""

from abc import abstractmethod
from collections.abc import Callable
from fractions import Fraction
from typing import Any, ClassVar

import numpy as np

from markovexact.arithmetic.elimination import Watch
from markovexact.arithmetic.exact.budget import fraction_seconds, require_reach
from markovexact.arithmetic.protocol import Field
from markovexact.arrays import Array, Indices, objects

_FEW = 16  # numbers; looking for repeats among them would take longer than it saves


def distinct(numbers: Array) -> tuple[Array, Indices]:
    """The different objects in an array, and which of them each entry is. Models and lumping repeat a few."""
    flat = numbers.ravel()
    if len(flat) <= _FEW:
        return flat, np.arange(len(flat)).reshape(numbers.shape)
    _, first, which = np.unique(np.fromiter(map(id, flat), np.uint64, flat.size), True, True)
    return flat[first], which.reshape(numbers.shape)


def each(function: Callable[[Any], Any], numbers: Array, dtype: Any = object) -> Array:
    """The function of every entry, called once for each object."""
    values, which = distinct(numbers)
    return np.fromiter(map(function, values), dtype, len(values))[which]


class ExactField(Field):
    #: The time of one operation on small numbers.
    least_seconds: ClassVar[float]
    #: The time of one term of a matrix product, as a share of one operation.
    product_share: ClassVar[float]

    def __reduce__(self) -> str:
        return "FIELD"

    @abstractmethod
    def residues(self, numbers: Array) -> Indices:
        """The images modulo `lumping.PRIME`. Sums that are equal have equal sums of residues."""

    @abstractmethod
    def bits(self, number: Any) -> float:
        """Roughly how much room a number takes."""

    @abstractmethod
    def bits_after(self, weights: Array, steps: int) -> float:
        """The room that a probability may take after some steps with these weights."""

    def seconds(self, number: Any) -> float:
        """The rough time of one operation on numbers like this."""
        return self.least_seconds + fraction_seconds(self.bits(number))

    def watch(self, job: str) -> Watch:
        """Refuses `job` as soon as the operations left, on numbers as large as the latest, are too many."""

        def check(latest: Any, operations: float) -> None:
            row = latest if isinstance(latest, np.ndarray) else (latest,)
            largest = max(row, key=self.bits)
            if self.bits(largest) > 500 or operations > 1e6:
                count = operations * len(row)
                require_reach(job, count * self.seconds(largest), self.bits(largest), min(count, 1e4))

        return check

    def array(self, values: Any) -> Array:
        if isinstance(values, np.ndarray) and values.dtype != object:
            return super().array(values)
        known: dict[Any, Any] = {}

        def shared(value: Any) -> Any:  # equal inputs become one object, which `distinct` profits from
            kind = type(value)
            key = value.as_integer_ratio() if kind in (int, Fraction) else value if kind is str else None
            if key is None:
                return self.number(value)
            if key not in known:
                known[key] = self.number(value)
            return known[key]

        return objects(map(shared, values))

    def export_array(self, numbers: Array) -> Array:
        return each(self.export, numbers)

    def require_product(self, left: Array, right: Array) -> None:
        """Raise `TooLargeError` if the product of two dense matrices is out of reach."""
        sample = [x for side in (left, right) for x in side.ravel()[:: 1 + side.size // 997]]
        largest, entries = max(sample, key=self.bits, default=self.zero), len(left) * right[:1].size
        seconds = entries * self.seconds(largest) * (1 + len(right) * self.product_share)
        require_reach(f"A product of matrices with {len(left):,} rows", seconds, 2 * self.bits(largest), 3 * entries)
