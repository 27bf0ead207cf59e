"""Names for the kinds of array that the package passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

#: Numbers of a chain's own arithmetic: float64, or objects when it is exact.
Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
#: Positions of states or of transitions.
Indices: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]


def frozen(array: Array) -> Array:
    """The same array, made read-only, so that results can be shared without copies."""
    array.setflags(write=False)
    return array


def objects(values: Any) -> Array:
    """A one-dimensional object array, even when the values are themselves tuples."""
    return np.fromiter(values, dtype=object)


def offsets(counts: Indices) -> Indices:
    """Where each row starts in compressed storage, given the rows' lengths."""
    starts = np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=starts[1:])
    return starts.astype(np.int32) if starts[-1] + len(counts) < 2**31 else starts


def ranges(starts: Indices, counts: Indices) -> Indices:
    """The runs start, start + 1, … of each length, end to end."""
    ends = offsets(counts)
    return np.repeat(starts - ends[:-1], counts) + np.arange(ends[-1])


def omitted(vector: Array, position: int) -> Array:
    """`np.delete`, which takes longer to read its arguments than a small chain takes to solve."""
    return np.concatenate([vector[:position], vector[position + 1 :]])


def inserted(vector: Array, position: int, value: Any) -> Array:
    """The same for `np.insert`."""
    return np.concatenate([vector[:position], [value], vector[position:]], dtype=vector.dtype)


_NOISE = frozen(np.random.default_rng(0).random(1024) - 0.5)


def noise(n: int) -> Floats:
    """The same n numbers each time, scattered over (−1/2, 1/2). Seeding a generator takes longer than a small job."""
    return _NOISE[:n] if n <= len(_NOISE) else np.random.default_rng(0).random(n) - 0.5


def unsigned(indices: Indices) -> Indices:
    """An unsigned view of 32-bit positions, which spares compiled loops their test for negative indices."""
    return indices.view(np.uint32) if indices.dtype == np.int32 else indices
