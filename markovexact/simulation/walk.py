"""Alias tables, and the inner loops that walk them."""

from typing import Any, NamedTuple

import numpy as np

from markovexact.arithmetic.protocol import Kernel
from markovexact.arrays import Floats, Indices, offsets, unsigned
from markovexact.compiled import in_parallel, inlined, loop, row_ranges

#: A step picks one of its row's cells at random, then the cell's `below` or `above` state by comparing with `cut`.
CELL = np.dtype([("cut", np.float64), ("below", np.uint32), ("above", np.uint32)])


class AliasTable(NamedTuple):
    starts: Indices
    cuts: Floats
    targets: Indices  # a view of the same cells, so that a step touches one cache line


def alias_table(kernel: Kernel, jumps: bool = False) -> AliasTable:
    """The table for the steps of a float kernel or, with `jumps` and in continuous time, for its jumps."""
    rates = kernel.rates
    rates.reserve(32)
    holding = (np.diff(rates.indptr) == 0).astype(float) if jumps or kernel.holding is None else kernel.holding
    starts = offsets(np.diff(rates.indptr) + (holding > 0))
    cells = np.empty(starts[-1], CELL)
    table = AliasTable(unsigned(starts), cells.view(np.float64).reshape(-1, 2), cells.view(np.uint32).reshape(-1, 4))
    fill = _fill.sized(4 * len(cells))
    in_parallel(
        lambda rows: fill(*rows, rates.indptr, rates.indices, rates.weights, holding, starts, *table[1:]),
        row_ranges(rates.indptr),
    )
    return table


@loop
def _fill(
    first: int, last: int, indptr: Any, indices: Any, weights: Any, holding: Any, starts: Any, cuts: Any, targets: Any
) -> None:
    for state in range(first, last):
        begin, end = starts[state], starts[state + 1]
        total = holding[state]
        cuts[end - 1, 0], targets[end - 1, 2] = total, state
        for entry in range(indptr[state], indptr[state + 1]):
            cell = begin + entry - indptr[state]
            cuts[cell, 0], targets[cell, 2] = weights[entry], indices[entry]
            total += weights[entry]
        for cell in range(begin, end):
            cuts[cell, 0] = cuts[cell, 0] / total * (end - begin)
            targets[cell, 3] = targets[cell, 2]
        # One cursor finds cells that are short and another cells with some to spare, which top them up.
        scan, short, spare = begin, begin, begin
        while scan < end:
            if cuts[short, 0] < 1:
                while spare < end and cuts[spare, 0] < 1:
                    spare += 1
                if spare == end:
                    break
                targets[short, 3] = targets[spare, 2]
                cuts[spare, 0] -= 1 - cuts[short, 0]
                if cuts[spare, 0] < 1 and spare < scan:
                    short = spare
                    continue
            scan += 1
            short = scan


@inlined
def _step(state: Any, uniform: Any, starts: Any, cuts: Any, targets: Any) -> Any:
    """The next state. It takes scalars when compiled, and whole arrays of runs when not."""
    begin = starts[state]
    spot = uniform * np.int64(starts[state + np.uint32(1)] - begin)
    slot = np.int64(spot)
    cell = np.uint64(begin + slot)
    return targets[cell, np.uint64(2 + (spot - slot >= cuts[cell, 0]))]


@loop
def walk_path(state: Any, uniforms: Floats, path: Indices, starts: Any, cuts: Any, targets: Any) -> None:
    """Write the states that follow `state` into `path`."""
    for t in range(len(path)):
        state = _step(state, uniforms[t], starts, cuts, targets)
        path[t] = state


@loop
def fill_stays(visited: Any, stays: Any, path: Any, done: int) -> int:
    """Write each visited state into `path` once, and once more for each whole step of its stay."""
    for k in range(len(stays)):
        if done >= len(path):
            break
        end = done + 1 + int(stays[k]) if stays[k] < len(path) - done else len(path)
        if done + 8 <= len(path):  # a fixed stretch, which the next state overwrites, saves a mispredicted branch
            for t in range(8):
                path[np.uint64(done + t)] = visited[k]
            done += 8
        for t in range(done, end):
            path[t] = visited[k]
        done = end
    return done


@loop
def add_steps(lanes: Any, states: Any, sums: Any, f: Any, uniforms: Any, starts: Any, cuts: Any, targets: Any) -> None:
    """Advance several runs side by side, which hides the wait for memory, and add up f along each."""
    for t in range(len(uniforms)):
        for lane in lanes:
            sums[lane] += f[states[lane]]
            states[lane] = _step(states[lane], uniforms[t, lane], starts, cuts, targets)


@loop
def add_stays(
    lanes: Any, states: Any, sums: Any, f: Any, uniforms: Any,
    left: Any, waits: Any, exits: Any, starts: Any, cuts: Any, targets: Any,
) -> None:  # fmt: skip
    """`add_steps` in continuous time: integrate f until each run's time `left` is used up."""
    for t in range(len(uniforms)):
        for lane in lanes:
            stay = np.fmin(waits[t, lane] / exits[states[lane]], left[lane])
            sums[lane] += f[states[lane]] * stay
            left[lane] -= stay
            states[lane] = _step(states[lane], uniforms[t, lane], starts, cuts, targets)
