"""Time one cell of the sweep: our way, each package's, and the bare library calls."""

import multiprocessing
import os
import resource
import signal
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Number
from typing import NamedTuple

import numpy as np

import markovexact as mx

# Seconds of repeats. A quick rival gets more: in a new process, BLAS's threads take a while to settle.
_BUDGET, _SETTLING = 0.08, 0.25
_MOST_BYTES = 12e9


@dataclass
class Cell:
    ours: Callable
    packages: dict[str, Callable] = field(default_factory=dict)
    #: The NumPy, SciPy, pandas or FLINT calls that bound the job.
    bare: Callable | None = None


@dataclass
class Timing:
    """`package` and `bare` are their times over ours. One that was stopped unfinished counts as taking that long."""

    seconds: float
    peer: str = ""
    package: float | None = None
    bare: float | None = None

    @property
    def met(self):
        """Twice as quick as the fastest package, or within 1.5 times the bare calls."""
        return (self.package or 0) >= 2 or (self.bare or 0) >= 1 / 1.5


def runs(work, settling=_BUDGET):
    """The best time so far, and the result, after each run. A first run only warms up, unless it takes seconds."""
    best, spent = np.inf, 0
    for count in range(1, 301):
        began = time.perf_counter()
        result = work()
        took = time.perf_counter() - began
        best, spent = min(best, took), spent + took * (count > 1 or took > 4)
        yield best, result
        if spent > (settling if took < 0.02 else _BUDGET) and (count > 2 or took > 0.2):
            return


def numbers_of(result):
    """The result as numbers, if it is of a kind that two libraries would give alike."""
    if isinstance(result, Number | np.bool_ | np.ndarray | mx.StateVector | mx.StateMatrix):
        return np.asarray(result)
    return None


def differs(ours, theirs):
    if ours is None or theirs is None or ours.shape != theirs.shape or ours.dtype == object:
        return False
    return not np.abs(ours * 1.0 - theirs).max() <= 1e-6 * np.abs(ours).max() + 1e-12


def time_apart(work, ours, patience):
    """The best time in a process of its own, or None if it fails or is wrong in the sixth digit."""
    reading, writing = multiprocessing.Pipe(duplex=False)

    def run():
        resource.setrlimit(resource.RLIMIT_DATA, (int(_MOST_BYTES),) * 2)
        for stream in 1, 2:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        for count, (best, result) in enumerate(runs(work, _SETTLING)):
            if count == 0 and (result is None or differs(ours, numbers_of(result))):
                return
            writing.send(best)
        writing.send(best)

    child = multiprocessing.get_context("fork").Process(target=run)
    child.start()
    writing.close()
    best = None
    try:
        while reading.poll(patience):
            best = reading.recv()
        best = best or patience
    except EOFError:
        pass
    child.kill()
    child.join()
    return best


def time_here(work, ours, patience):
    """The same in this process, for work that is sure to end."""
    try:
        *_, (best, result) = runs(work)
    except Exception:
        return None
    return None if result is None or differs(ours, numbers_of(result)) else best


def measure(cell, rival_time=time_apart):
    for seconds, result in runs(cell.ours):  # noqa: B007
        pass
    ours, patience = numbers_of(result), 0.6 + 2.2 * seconds
    times = {name: found for name, work in cell.packages.items() if (found := rival_time(work, ours, patience))}
    peer = min(times, key=times.get, default="")
    bare = cell.bare and rival_time(cell.bare, ours, patience)
    return Timing(seconds, peer, times[peer] / seconds if peer else None, bare and bare / seconds)


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int
    #: The longest time for which Ctrl-C would have gone unheard.
    deaf_seconds: float


def cost(cell):
    seconds, heard = min(best for best, _ in runs(cell.ours)), [time.perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: heard.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    tracemalloc.start()
    try:
        cell.ours()
        return Cost(seconds, tracemalloc.get_traced_memory()[1], np.diff([*heard, time.perf_counter()]).max())
    finally:
        tracemalloc.stop()
        signal.setitimer(signal.ITIMER_REAL, 0)
