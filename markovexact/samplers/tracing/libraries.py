"""Trace a step under each library that its `rng` could come from, and give the chain only if they agree."""

import inspect
import math
import re
from collections.abc import Hashable
from typing import Any, NoReturn, get_args

import numpy as np

from markovexact.build.rules import from_rule
from markovexact.chain import MarkovChain
from markovexact.errors import InvalidChainError, MarkovError, TooLargeError
from markovexact.samplers.tracing.authors import call
from markovexact.samplers.tracing.chances import SAME_CHANCE, in_words, is_same_law
from markovexact.samplers.tracing.generator import ALL, REAL, StandIn
from markovexact.samplers.tracing.memory import Memory
from markovexact.samplers.tracing.numpy_generators import TracingGenerator, TracingRandomState
from markovexact.samplers.tracing.python_generator import TracingRandom
from markovexact.samplers.tracing.tracer import Tracer
from markovexact.samplers.tracing.watch import Watch
from markovexact.text import abridge, quote

#: In the order of preference. Python's comes first, since it leaves the user's own items in the labels.
STAND_INS: dict[str, type[StandIn]] = {
    "random": TracingRandom,
    "numpy": TracingGenerator,
    "legacy": TracingRandomState,
}
_FIRST_STATES = 2000  # that every library gets before any goes on, since the wrong one may never come to an end


def annotated_libraries(parameter: inspect.Parameter | None) -> list[str]:
    """The libraries that the annotation of `rng` allows. If it names none, that is all of them."""
    annotation = parameter and parameter.annotation
    kinds = [kind for kind in (annotation, *get_args(annotation)) if isinstance(kind, type)]
    words = re.findall(r"\w+", annotation) if isinstance(annotation, str) else []
    named = [
        library
        for library, real in REAL.items()
        if real.__name__ in words or any(issubclass(kind, real) for kind in kinds)
    ]
    return named or list(STAND_INS)


class _Paused(BaseException):
    """A reading has traced as many states as it may for now."""


class Reading:
    """The step as one library would run it. In the end it has a `chain` or an `error`."""

    def __init__(self, tracer: Tracer, origin: Watch, max_states: int, arithmetic: str | None) -> None:
        self.tracer, self.rng, self.library = tracer, tracer.rng, tracer.rng.library
        self.chain: MarkovChain | None = None
        self.error: Exception | None = None
        #: The first rows, which need not be traced again after a pause.
        self.rows: dict[Hashable, dict[Hashable, Any]] = {}
        self._origin, self._max_states, self._arithmetic = origin, max_states, arithmetic
        self._memory = Memory(tracer, origin)

    def trace(self, most_states: float) -> None:
        """Go on until the end, or pause after this many states."""
        tracer, memory, traced = self.tracer, self._memory, 0

        def row(state: Hashable) -> dict[Hashable, Any]:
            nonlocal traced
            traced += 1
            if traced > most_states:
                raise _Paused
            if traced > _FIRST_STATES:
                return tracer.row(state)
            if state not in self.rows:
                self.rows[state] = tracer.row(state)
            return self.rows[state]

        def explore() -> MarkovChain:
            memory.attend(self._origin)
            try:
                chain = from_rule(row, tracer.start, max_states=self._max_states, arithmetic=self._arithmetic)
                self._origin.look()  # before the replays can undo anything
                tracer.confirm(watch=not self._origin.reach.is_suspect)  # or else memory watches every branch
            except Exception as error:
                if not _is_misfit(error, self.rng):
                    memory.explain(error)
                raise
            memory.require_none()
            return MarkovChain.from_kernel(chain.kernel, chain.states, notes=tracer.tape.notes)

        try:
            self.chain = call(explore)
        except _Paused:
            pass
        except Exception as error:
            self.error = error
        finally:
            memory.release()

    def stands_for(self, other: "Reading") -> bool:
        """Whether to trace the other would only repeat this."""
        if not self.can_run or other.library not in self.rng.alike or self.rng.inspected:
            return False
        is_inspected = self.tracer.inspects(type(other.rng))
        self._memory.release()
        return not is_inspected

    @property
    def is_over(self) -> bool:
        return self.chain is not None or self.error is not None

    @property
    def is_misfit(self) -> bool:
        return _is_misfit(self.error, self.rng)

    @property
    def can_run(self) -> bool:
        """Whether the step may be written for this library, even if it could not be traced.

        A crash usually says that it is not. But `x[rng.randint(0, len(x))]` is both right for `RandomState` and the
        commonest mistake with `random.Random`, and to assume the first would hide the second.
        """
        if self.error is None or isinstance(self.error, MarkovError | Warning):
            return True
        is_off_by_one = isinstance(self.rng, TracingRandom) and self.rng.drew_upper_end
        return is_off_by_one and not isinstance(self.error, TypeError | AttributeError)


def _is_misfit(error: Exception | None, rng: StandIn) -> bool:
    """Whether the step made a call that this library does not have."""
    if isinstance(error, AttributeError):
        return error.obj is rng
    return isinstance(error, TypeError) and str(error).startswith(f"{type(rng).__name__}.")


def agreed_chain(readings: list[Reading]) -> MarkovChain:
    """The chain that the step has under every library that can run it."""
    readings = _trace_all(readings)
    running = [reading for reading in readings if reading.can_run]
    if not any(reading.rng.inspected for reading in running):  # then each makes the calls that the others make
        possible = ALL.intersection(*(reading.rng.possible for reading in running))
        running = [reading for reading in running if reading.rng.alike & possible] or running
    first = next((reading for reading in running if reading.chain is not None), None)
    if first is None or first.chain is None:
        _raise_failure(readings, running)
    for other in running:
        if other.chain is None or not _is_same_chain(first.chain, other.chain):
            _ask(first, other, running)
    return first.chain


def _trace_all(readings: list[Reading]) -> list[Reading]:
    """Trace the readings, less those that would only repeat another."""
    if len(readings) > 1:
        needed = _trace_each(readings, _FIRST_STATES)
        if any(reading.is_over and reading.can_run and not isinstance(reading.error, Warning) for reading in needed):
            return needed
    return _trace_each(readings, math.inf)


def _trace_each(readings: list[Reading], most_states: float) -> list[Reading]:
    """A reading also pauses when it has far outgrown a finished chain, with which it can no longer agree."""
    needed: list[Reading] = []
    for reading in readings:
        if any(other.stands_for(reading) for other in needed):
            continue
        sizes = [other.chain.n_states for other in needed if other.chain is not None]
        if not reading.is_over:
            reading.trace(min([most_states, *(10 * size + _FIRST_STATES for size in sizes)]))
        needed.append(reading)
        if most_states == math.inf and isinstance(reading.error, TooLargeError):
            break
    return needed


def _is_same_chain(ours: MarkovChain, theirs: MarkovChain) -> bool:
    """Up to the order of the states, and the rounding of floats."""
    if ours is theirs:
        return True
    if set(ours.states) != set(theirs.states):
        return False
    if ours.arithmetic != theirs.arithmetic and "symbolic" not in (ours.arithmetic, theirs.arithmetic):
        ours, theirs = ours.as_float(), theirs.as_float()
    moves, weights = _moves(ours, np.arange(ours.n_states))
    their_moves, their_weights = _moves(theirs, ours.states.positions(theirs.states))
    if not np.array_equal(moves, their_moves):
        return False
    if ours.arithmetic == theirs.arithmetic == "float":
        return np.allclose(weights, their_weights, rtol=SAME_CHANCE, atol=0)
    return np.array_equal(weights, their_weights)


def _moves(chain: MarkovChain, positions: Any) -> tuple[Any, Any]:
    """A code for each move between two states, in ascending order, and its probability."""
    rates = chain.kernel.rates
    codes = positions[rates.sources].astype(np.int64) * chain.n_states + positions[rates.indices]
    order = np.argsort(codes)
    return codes[order], chain.kernel.field.export_array(rates.weights[order])


def _raise_failure(readings: list[Reading], running: list[Reading]) -> NoReturn:
    """No library gave a chain. The error that counts is that of the one that the step suits best."""
    failed = [reading for reading in running if reading.error] or [reading for reading in readings if reading.error]
    best = max(failed, key=lambda reading: (not reading.is_misfit, reading.tracer.runs, reading.tracer.tape.at))
    assert best.error is not None
    if best.is_misfit:
        causes = " ".join(f"With {reading.rng.title}, {_outcome(reading)}." for reading in failed)
        raise InvalidChainError(f"step makes a call that its rng does not have. {causes}") from best.error
    if any(not reading.is_over for reading in running):
        best.error.add_note(f"This is with {best.rng.title}. If rng is something else, pass {_options(running)}.")
    raise best.error


def _ask(first: Reading, other: Reading, running: list[Reading]) -> NoReturn:
    shared = (state for state in first.rows if state in other.rows)
    differing = [state for state in shared if not is_same_law(first.rows[state], other.rows[state])]
    if differing:
        state = differing[0]
        outcomes = [f"it goes from {quote(state)} to {in_words(reading.rows[state])}" for reading in (first, other)]
    else:
        outcomes = [_outcome(first), _outcome(other)]
    readings = " ".join(f"With {r.rng.title}, {outcome}." for r, outcome in zip((first, other), outcomes, strict=True))
    raise InvalidChainError(
        f"What step does depends on which library its rng comes from, and the code does not show which. {readings} "
        f"Pass {_options(running)}."
    ) from other.error


def _outcome(reading: Reading) -> str:
    if reading.chain is not None:
        return f"it has a chain of {reading.chain.n_states:,} states"
    if reading.error is None:
        return f"it reaches more than {len(reading.rows):,} states"
    if isinstance(reading.error, MarkovError):
        return f"it cannot be traced ({reading.error})"
    said = str(reading.error).removeprefix(f"{type(reading.rng).__name__}.")
    return f"it raises {type(reading.error).__name__} ({abridge(said, 120)})"


def _options(running: list[Reading]) -> str:
    libraries = {library for reading in running for library in (reading.library, *reading.rng.alike)}
    return " or ".join(f"generator={name!r} for {kind.title}" for name, kind in STAND_INS.items() if name in libraries)
