"""Paths and run averages. All randomness comes from NumPy's generators, in an order that threads cannot change."""

from numbers import Integral
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from markovexact import progress
from markovexact.analysis.arguments import Function, Start, float_values, run_length, start_law, whole_number
from markovexact.analysis.derived import in_floats
from markovexact.arithmetic.evolution import expected_steps
from markovexact.arithmetic.protocol import Kernel
from markovexact.arrays import Floats, Indices
from markovexact.compiled import in_parallel
from markovexact.core import Core
from markovexact.errors import InvalidChainError, TooLargeError
from markovexact.limits import require_memory
from markovexact.simulation.path import Path
from markovexact.simulation.walk import AliasTable, add_stays, add_steps, alias_table, fill_stays, walk_path
from markovexact.text import quote

#: An integer or a NumPy `Generator`. `None` takes fresh entropy.
Seed: TypeAlias = int | np.random.Generator | None

_CHUNK = 2**16  # random numbers drawn at a time: they stay in cache
_ROUND = 2**24  # steps between looks at Ctrl-C
_MOST_STEPS = 1e13
_TABLES: WeakKeyDictionary[Kernel, dict[bool, AliasTable]] = WeakKeyDictionary()


def generator(seed: Seed) -> np.random.Generator:
    if not (seed is None or isinstance(seed, np.random.Generator) or (isinstance(seed, Integral) and seed >= 0)):
        raise InvalidChainError(f"seed is {quote(seed)}. Give an integer of at least 0, or a NumPy Generator.")
    return np.random.default_rng(seed)


def simulate(chain: Core, n: Any, start: Start = None, seed: Seed = None) -> Path:
    """A path X₀ … Xₙ₋₁ from `start`, or from π. In continuous time, the states visited up to time `n`.

    >>> mx.MarkovChain({"tick": {"tock": 1.0}, "tock": {"tick": 1.0}}).simulate(3, start="tick")
    Path(['tick', 'tock', 'tick'])
    """
    length, rng = run_length(chain, n), generator(seed)
    kernel, stride = chain.kernel.in_floats().unrolled()
    first = _draw_starts(chain, start, 1, rng)
    if kernel.is_continuous:
        require_memory(16 * _fewest_steps(kernel, length), "This path", "simulate_averages stores no path.")
        return Path(chain.states, *_timed_path(kernel, first, length, rng), length)
    require_memory(8 * length, f"A path of {length:,} states", "simulate_averages stores no path.")
    path = np.empty(length, np.int64)
    path[:1] = first
    if length > _CHUNK // 64 and kernel.holding is not None and kernel.holding.mean() > 0.5:
        _fill_by_jumps(kernel, path, rng)
        return Path(chain.states, path)
    with progress.task("Simulating", length) as advance:
        for begin in range(1, length, _CHUNK):
            part = path[begin : begin + _CHUNK]
            steps = part if stride == 1 else np.empty(stride * len(part), np.int64)
            _extend(kernel, path[begin - 1], steps, rng, stride * length)
            if stride > 1:
                part[:] = steps[stride - 1 :: stride]
            advance(_CHUNK)
    return Path(chain.states, path)


def _fewest_steps(kernel: Kernel, length: Any) -> float:
    """In continuous time, a run jumps at least as often as its slowest state is left."""
    return float(length) * (float(kernel.rates.exits.min()) if kernel.is_continuous else 1)


def _table(kernel: Kernel, jumps: bool = False) -> AliasTable:
    tables = _TABLES.setdefault(kernel, {})
    if jumps not in tables:
        tables[jumps] = alias_table(kernel, jumps)
    return tables[jumps]


def _fill_by_jumps(kernel: Kernel, path: Indices, rng: np.random.Generator) -> None:
    """A chain that mostly stays put is quicker to follow from jump to jump, with a geometric stay between."""
    with np.errstate(divide="ignore"):
        patience = 1 / np.abs(np.log1p(-np.minimum(kernel.rates.exits, 1)))
    done, state, table = 0, path[0], _table(kernel, True)
    with progress.task("Simulating", len(path)) as advance:
        while done < len(path):
            visited = np.full(min(len(path) - done, _CHUNK // 4) + 1, state)
            walk_path.sized(2 * len(path))(np.uint32(state), rng.random(len(visited) - 1), visited[1:], *table)
            stays = rng.standard_exponential(len(visited) - 1) * patience[visited[:-1]]
            before, state, done = done, visited[-1], fill_stays.sized(2 * len(path))(visited, stays, path, done)
            advance(done - before)


def _draw_starts(chain: Core, start: Start, count: int, rng: np.random.Generator) -> Indices:
    if start is not None and start in chain.states:
        return np.full(count, chain.index(start), np.uint32)
    if start is None:  # π in floats is enough to draw from, and far quicker than an exact one
        chain = in_floats(chain)
    return rng.choice(chain.n_states, count, p=chain.field.floats(start_law(chain, start))).astype(np.uint32)


def _extend(kernel: Kernel, state: int, path: Indices, rng: np.random.Generator, steps: float) -> None:
    walk_path.sized(5 * steps)(np.uint32(state), rng.random(len(path)), path, *_table(kernel))


def _timed_path(kernel: Kernel, first: Indices, duration: float, rng: np.random.Generator) -> tuple[Indices, Floats]:
    states, times, size = [first.astype(np.int64)], [np.zeros(1)], 64
    with progress.task("Simulating", duration) as advance:
        while times[-1][-1] < duration:
            require_memory(32 * size * len(states), "This path", "simulate_averages stores no path.")
            visited = np.full(size + 1, states[-1][-1])
            _extend(kernel, visited[0], visited[1:], rng, size)
            with np.errstate(divide="ignore", over="ignore"):
                elapsed = np.cumsum(rng.standard_exponential(size) / kernel.rates.exits[visited[:-1]])
            states.append(visited[1:])
            times.append(times[-1][-1] + elapsed)
            advance(min(elapsed[-1], duration))
            size = min(4 * size, _CHUNK)
    entered = np.concatenate(times)
    kept = max(1, int(entered.searchsorted(duration)))
    return np.concatenate(states)[:kept], entered[:kept]


def simulate_averages(chain: Core, f: Function, n: Any, runs: int, start: Start = None, seed: Seed = None) -> Floats:
    """The averages of `f` over `runs` independent runs of length `n`. No path is stored.

    >>> mx.MarkovChain([[0, 1.0], [1.0, 0]]).simulate_averages([0, 1], n=4, runs=3, seed=1)
    array([0.5, 0.5, 0.5])
    """
    values, rng = float_values(chain, f), generator(seed)
    length, runs = run_length(chain, n, positive=True), whole_number(runs, "runs", 1)
    require_memory(40 * runs, f"{runs:,} runs", "Ask for fewer.")
    kernel, stride = chain.kernel.in_floats().unrolled()
    values, length = np.pad(values * stride, (0, kernel.n - len(values))), length * stride
    steps = expected_steps(kernel, length) * runs
    if _fewest_steps(kernel, length) * runs > _MOST_STEPS:
        raise TooLargeError(
            f"{steps:.3g} steps would take many hours to simulate. average_moments needs no simulation."
        )
    starts = _draw_starts(chain, start, runs, rng)
    width = min(max(runs // 4, 8), 256)
    seeds = np.random.SeedSequence(rng.integers(2**63, size=2).tolist()).spawn(-(-runs // width))
    groups = [
        _Runs(kernel, values, starts[begin : begin + width], length, np.random.default_rng(entropy), steps)
        for begin, entropy in zip(range(0, runs, width), seeds, strict=True)
    ]
    with progress.task("Simulating", runs) as advance:
        while unfinished := [group for group in groups if group.left.any()]:
            in_parallel(lambda group: advance(group.advance()), unfinished)
    return np.concatenate([group.averages for group in groups])


class _Runs:
    """Runs that advance side by side, on one stream of random numbers."""

    def __init__(
        self, kernel: Kernel, f: Floats, states: Indices, length: Any, rng: np.random.Generator, all_steps: float
    ) -> None:
        self.kernel, self.f, self.states, self.length, self.rng = kernel, f, states, length, rng
        self.table, self.averages, self.left = _table(kernel), np.zeros(len(states)), np.full(len(states), length)
        inner = add_stays if kernel.is_continuous else add_steps
        # Uncompiled, NumPy advances all the lanes at once, for about the price of 40 plain steps.
        self.loop = inner.sized(
            min(all_steps, 1e9) * (40 / len(states) + 0.05) * len(states) / max(len(states), 256) / 4
        )
        self.lanes = [slice(None)] if self.loop is inner else np.arange(len(states), dtype=np.uint32)

    def advance(self) -> float:
        """Go on for a while, and return how many runs' worth was done."""
        width, before = len(self.states), self.left.sum(dtype=float)
        for _ in range(_ROUND // _CHUNK):
            if not self.left.any():
                break
            sums = np.zeros(width)
            steps = int(min(_CHUNK // width, expected_steps(self.kernel, self.left.max()) + self.kernel.is_continuous))
            arguments = self.lanes, self.states, sums, self.f, self.rng.random((steps, width))
            if self.kernel.is_continuous:
                waits = self.rng.standard_exponential((steps, width))
                self.loop(*arguments, self.left, waits, self.kernel.rates.exits, *self.table)
            else:
                self.loop(*arguments, *self.table)
                self.left -= steps
            self.averages += sums / self.length
        return float((before - self.left.sum(dtype=float)) / self.length)
