"""Randomness that does not come from `rng`: other generators, the system's entropy, and the clock."""

import _random
import datetime
import gc
import os
import pickle
import random
import sys
import time
from collections.abc import Callable, Iterable
from types import BuiltinFunctionType, FrameType, ModuleType
from typing import Any

import numpy as np

from markovexact.samplers.tracing.authors import module_of
from markovexact.samplers.tracing.tape import Tape

FOREIGN = (
    "This draws from a global random generator, or from one of the sampler's own, so its branches cannot be followed. "
    "Draw from the rng that step is given: rng.random() for np.random.rand() or random.random()."
)
IN_NUMBA = (
    "This draws from Numba's own random generator, so its branches cannot be followed. Make that draw in Python, from "
    "the rng that step is given, and hand the compiled function the outcome, such as rng.random() < p."
)
_CLOCK = "This reads the clock, so a step may depend on when it is run. Take it out of step, and draw only from rng."

CLOCKS = frozenset({
    "time", "time_ns", "perf_counter", "perf_counter_ns", "monotonic", "monotonic_ns", "process_time",
    "process_time_ns", "thread_time", "thread_time_ns", "clock_gettime", "clock_gettime_ns", "localtime", "gmtime",
    "ctime", "asctime", "strftime", "now", "utcnow", "today", "times",
})  # fmt: skip
#: Code that mentions one of these may read the clock or seed a new generator, so all its branches are watched.
SUSPECTS = CLOCKS | {
    "urandom", "getrandom", "secrets", "randbelow", "randbits", "token_bytes", "token_hex", "token_urlsafe", "uuid",
    "uuid1", "uuid4", "Random", "SystemRandom", "default_rng", "RandomState", "SeedSequence", "PCG64", "PCG64DXSM",
    "MT19937", "Philox", "SFC64", "default_timer",
}  # fmt: skip
DEVICES = frozenset({"/dev/urandom", "/dev/random"})
_DRAWS_IN_C = "rand", "random", "drand48", "lrand48", "arc4random"
_KEEPERS_OF_TIME = time, datetime, datetime.datetime, datetime.date


class Generators:
    """The global generators, Numba's, and those given."""

    def __init__(self, held: Iterable[Any]) -> None:
        self._held = list(held)
        self._last = self._read()

    def _read(self) -> tuple[bytes, Any]:
        states = [random.getstate(), np.random.get_state(legacy=False), *map(_state_of, self._held)]
        return pickle.dumps(states), _numba_states()

    def moved(self) -> str | None:
        """If any of them has drawn since the last look, the cause of a refusal."""
        (before, numba_before), self._last = self._last, self._read()
        return FOREIGN if before != self._last[0] else IN_NUMBA if numba_before != self._last[1] else None


def is_generator(value: Any) -> bool:
    kinds = np.random.Generator, np.random.BitGenerator, np.random.RandomState, np.random.SeedSequence, random.Random
    return issubclass(type(value), kinds)


def _state_of(generator: Any) -> Any:
    """The raw state, read past any method that a subclass has replaced."""
    kind = type(generator)
    if issubclass(kind, np.random.Generator):
        generator = np.random.Generator.bit_generator.__get__(generator)
        kind = type(generator)
    if issubclass(kind, np.random.BitGenerator):
        return generator.state, getattr(generator.seed_seq, "n_children_spawned", 0)
    if issubclass(kind, np.random.SeedSequence):
        return generator.n_children_spawned
    if issubclass(kind, np.random.RandomState):
        return np.random.RandomState.get_state(generator, legacy=False)
    return _random.Random.getstate(generator)


def _numba_states() -> Any:
    """Numba keeps two generators for each thread, which serve `random` and `np.random` in all compiled code."""
    helpers = sys.modules.get("numba._helperlib")
    if helpers is None:
        return None
    return [helpers.rnd_get_state(at) for at in (helpers.rnd_get_py_state_ptr(), helpers.rnd_get_np_state_ptr())]


def is_source(value: Any) -> bool:
    """Whether this gives the time or the system's entropy."""
    if is_keeper_of_time(value) or value is os.urandom:
        return True
    if type(value).__module__ == "ctypes":
        return callable(value) and getattr(value, "__name__", None) in _DRAWS_IN_C
    return issubclass(type(value), random.SystemRandom) or is_clock(value)


def is_keeper_of_time(value: Any) -> bool:
    return any(value is keeper for keeper in _KEEPERS_OF_TIME)


def is_clock(function: Any) -> bool:
    if type(function) is not BuiltinFunctionType or function.__name__ not in CLOCKS:
        return False
    return is_keeper_of_time(function.__self__) or function is os.times


class Lookout:
    """Refuses a run that reads the clock or seeds a generator afresh, which leave no state to look at.

    It sees each call of a function written in C before it is made, through Python's hook for profilers.
    """

    def __init__(self, tape: Tape) -> None:
        self._tape = tape
        self._seeded: list[random.Random] = []

    def run(self, step: Callable[[Any, Any], Any], state: Any, rng: Any) -> Any:
        self._seeded.clear()
        collects = gc.isenabled()
        try:
            gc.disable()  # a collection runs other people's code, which may well read the clock
            return self._run_with_hook(step, state, rng)
        finally:
            if collects:
                gc.enable()

    def _run_with_hook(self, step: Callable[[Any, Any], Any], state: Any, rng: Any) -> Any:
        profiler: Any = sys.getprofile()
        debugger = sys.gettrace()
        try:
            sys.setprofile(self._on_event)
            return step(state, rng)
        finally:
            sys.setprofile(profiler if callable(profiler) else None)
            if hasattr(profiler, "enable"):  # cProfile
                profiler.enable()
            if sys.gettrace() is not debugger:
                sys.settrace(debugger)

    def cause_of_refusal(self, frame: FrameType, function: Any) -> str | None:
        owner = function.__self__
        if issubclass(type(owner), random.Random):
            if function.__name__ == "seed" and frame.f_locals.get("a") is not None:
                self._seeded.append(owner)
            return None if owner in self._seeded else FOREIGN
        if type(owner) is ModuleType and function.__name__ in ("urandom", "getrandom"):
            return FOREIGN
        if is_clock(function) and (self._tape.authors.is_users(module_of(frame)) or module_of(frame) == "uuid"):
            return _CLOCK
        return None

    def _on_event(self, frame: FrameType, event: str, function: Any) -> None:
        if event != "c_call" or frame.f_globals.get("__package__") == __package__:
            return
        if cause := self.cause_of_refusal(frame, function):
            # Python drops a hook that raises, and a bare `except:` would then go on unwatched. So it is set again.
            sys.settrace(lambda *event: None)
            frame.f_trace = lambda *event: sys.setprofile(self._on_event)
            self._tape.refuse(cause)
