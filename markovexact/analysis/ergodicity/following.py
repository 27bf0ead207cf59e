"""Follow many laws at once through a list of times: in blocks by sparse steps, or all together by dense powers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from markovexact import progress
from markovexact.analysis.arguments import run_length
from markovexact.arithmetic import evolution
from markovexact.arithmetic.protocol import Kernel
from markovexact.arrays import Array, Indices
from markovexact.core import Core
from markovexact.errors import InvalidChainError, TooLargeError
from markovexact.limits import require_memory
from markovexact.states import as_list
from markovexact.text import quote

#: Work that is known to take longer is refused before it starts.
MOST_SECONDS = 600
GIVE_A_START = "Give a start: the distance from one start costs one sparse product a step."
_BLOCK_ENTRIES = 2**22
_CALL_SECONDS = 1e-5
_SHORT_HOP = 16  # steps; choosing a method would cost more than taking them


def lengths_of(chain: Core, n: Any) -> list[Any]:
    """One number of steps or time, or a sequence of them, as a list."""
    if isinstance(n, str):
        raise InvalidChainError(f"n is {quote(n)}. Give a number, or a sequence of numbers.")
    return [run_length(chain, length) for length in (as_list(n, "n") if is_sequence(n) else [np.asarray(n).item()])]


def is_sequence(n: Any) -> bool:
    return isinstance(n, Iterable) and getattr(n, "ndim", 1) > 0


def shaped(n: Any, values: Array) -> Any:
    """The values for a sequence `n`, or the one value for a number."""
    return values if is_sequence(n) else values.item(0)


def stepping_seconds(kernel: Kernel, length: Any, columns: int) -> float:
    """The rough time to carry this many laws through `length` by sparse products."""
    steps = evolution.expected_steps(kernel, length)
    if kernel.is_continuous and length:
        steps += 10 * steps**0.5 + 40  # the tail of the Poisson series
    return steps * (_CALL_SECONDS + columns * kernel.size * kernel.sparse_cost)


def doubling_seconds(kernel: Kernel, length: Any) -> float:
    """The rough time to form the dense matrix for `length`. It is infinite if that would not fit."""
    return evolution.seconds(kernel, length)[1]


def require_time(seconds: float, job: str, remedy: str) -> None:
    if seconds > MOST_SECONDS:
        raise TooLargeError(f"{job} would take about {min(seconds, 1e300) / 60:.3g} minutes. {remedy}")


def require_dense(kernel: Kernel, job: str, remedy: str, products: float = 1) -> None:
    """Refuse a job that holds a few full matrices and multiplies them, unless it fits."""
    job = f"{job} on {kernel.n:,} states"
    require_memory(64 * kernel.n**2, job, remedy)
    require_time(products * kernel.n**3 * kernel.dense_cost, job, remedy)


def units(kernel: Kernel, positions: Indices) -> Array:
    """A column for each of these states, with 1 there and 0 elsewhere."""
    return kernel.field.indicator(np.arange(kernel.n)[:, None] == positions)


def blocks(kernel: Kernel, positions: Indices) -> list[Indices]:
    """The positions in groups whose columns take a bounded amount of memory."""
    width = max(1, _BLOCK_ENTRIES // kernel.size)
    if kernel.field.dtype is not object:  # wide enough for a table to be read less often than it is used
        width = max(width, min(kernel.size // kernel.n // 2, 256))
    return [positions[k : k + width] for k in range(0, len(positions), width)]


def groups(kernel: Kernel, starts: Indices, lengths: Sequence[Any], job: str, remedy: str) -> Iterator[Indices]:
    """The starts in the groups that are quickest to `follow`. Refuses at once if none is quick enough."""
    times = sorted({0, *lengths})
    hops = {later - earlier for earlier, later in pairwise(times)}
    stepping = stepping_seconds(kernel, times[-1], len(starts))
    doubling = sum(doubling_seconds(kernel, hop) for hop in hops)
    doubling += len(times) * len(starts) * kernel.n**2 * kernel.dense_cost
    reading = len(times) * len(starts) * kernel.n * kernel.sparse_cost
    require_time(min(stepping, doubling) + reading, f"{job}, over {len(starts):,} starts,", remedy)
    chosen = [starts] if doubling < stepping else blocks(kernel, starts)
    return progress.track(chosen, "Following every start", len(chosen))


def follow(
    kernel: Kernel, columns: Array, lengths: Sequence[Any], *, backward: bool = False, limit: Array | None = None
) -> Iterator[tuple[Any, Array]]:
    """Each distinct length in ascending order, with the columns by then: measures, or with `backward` functions.

    Columns that sum to 0 should come with π as `limit`. The mass that rounding gives them is then taken off, so that
    they shrink as the true ones do.
    """
    now, last_hop, carry = 0, None, _carrier(kernel, 0, columns.shape[1], backward)
    times = sorted(set(lengths))
    for length in progress.track(times, "Stepping", len(times)):
        if length - now != last_hop:
            last_hop, carry = length - now, _carrier(kernel, length - now, columns.shape[1], backward)
        columns, now = carry(columns), length
        if limit is not None and columns.dtype != object:
            columns = without_mass(columns, limit)
        yield length, columns


def without_mass(columns: Array, limit: Array) -> Array:
    """The columns less the multiples of `limit` that make them sum to 0."""
    return columns - limit[:, None] * np.add.reduce(columns)


def _carrier(kernel: Kernel, hop: Any, width: int, backward: bool) -> Callable[[Array], Array]:
    stepping = stepping_seconds(kernel, hop, width)
    # An exact kernel prices its own long runs, because its numbers grow.
    if width > 1 and kernel.field.dtype is not object and hop and doubling_seconds(kernel, hop) < stepping:
        matrix = evolution.transition_matrix(kernel, hop)
        return lambda columns: kernel.field.matmul(matrix if backward else matrix.T, columns)

    def carry(columns: Array) -> Array:
        moved = columns[:, 0] if width == 1 else columns
        if kernel.is_continuous or hop > _SHORT_HOP:
            moved = kernel.advance(moved, hop, backward=backward)
        else:
            for _ in range(hop):
                moved = kernel.apply(moved) if backward else kernel.push(moved)
        return moved.reshape(columns.shape)

    return carry


def laws_after(kernel: Kernel, length: Any, job: str, remedy: str) -> Array:
    """The law after `length` from every state, as columns."""
    require_dense(kernel, job, remedy)
    states = np.arange(kernel.n)
    parts = groups(kernel, states, [length], job, remedy)
    return np.hstack([laws for part in parts for _, laws in follow(kernel, units(kernel, part), [length])])
