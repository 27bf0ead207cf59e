"""Could this path have come from the chain?"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from markovexact import progress
from markovexact.analysis.arguments import Function, float_values, name_of, require_whole
from markovexact.analysis.derived import in_floats
from markovexact.arithmetic import field_named
from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import Floats
from markovexact.core import Core
from markovexact.errors import InvalidChainError
from markovexact.limits import require_memory
from markovexact.results import Verdict
from markovexact.simulation.clock import Waits, exact_waits, logged_waits
from markovexact.simulation.evidence import require_level
from markovexact.simulation.labels import label_of
from markovexact.simulation.observed import StrayError, blocks, positions_along
from markovexact.simulation.path import Path
from markovexact.simulation.path_tests import PathTests
from markovexact.simulation.tally import Counts, Jump, Tally
from markovexact.simulation.wait_tests import WaitTests
from markovexact.states import States, as_list
from markovexact.text import listing, quote

MOST_OBSERVABLES = 4
_BYTES_PER_WAIT = 160
_LATEST_TIME = 1e100  # so that sums of squares stay within floats


def check_path(
    chain: Core, path: Any, f: Function | None = None, *, level: float = 0.001, times: Any = None
) -> Verdict:
    """Test a path from another simulator: a list, an array with a row for each state, or any iterator of states.

    An impossible step fails at once, with its position. Otherwise the counts of steps are tested, one by one and
    together, and so is the average of `f`. With times, so is the law of the waits, and their independence from the
    jumps and from each other. A right simulator fails with probability at most `level`, from any start, at any length,
    and however its times were rounded.

    Parameters
    ----------
    path
        The states in order.
    f
        A function of the state whose average is tested. The default is the chain's first four observables.
    level
        The false-alarm rate.
    times
        In continuous time, the moment at which each state was entered. The last state may be given once more, with
        the moment at which the run ended. Without times, only the jumps are tested.

    Returns
    -------
    Verdict
        It is truthy if the path passed.

    Raises
    ------
    InvalidChainError
        If the path is empty or does not begin with a state, or the times do not ascend with one for each state.

    Examples
    --------
    >>> chain = mx.models.reset_walk(0.5, 5)
    >>> chain.check_path(chain.simulate(10_000, seed=1)).passed
    True
    >>> chain.check_path([0, 1, 2, 1])
    FAILED: the step from 2 to 1, at positions 2 and 3 of the path, is impossible (p = 0)
      From 2 the chain can go to 0, 3.
    """
    require_whole(chain, "check_path")
    require_level(level)
    functions = _functions(chain, f)
    kernel = chain.kernel
    steps = kernel.rates if kernel.is_continuous else kernel.matrix()  # exact, so that no rare step counts as 0
    own_times = isinstance(path, Path) and times is None and path.times is not None
    if (own_times or times is not None) and not kernel.is_continuous:
        raise InvalidChainError("The path has times, but the chain runs in discrete time. Give only its states.")
    clock = exact_waits(np.append(path.times, path.duration)) if own_times else None
    if times is not None:
        path = [label_of(state) for state in path] if isinstance(path, Iterator) else path
        with suppress(StrayError):  # counting reports it, or an impossible step before it
            path, clock = _timed(chain.states, path, times)
    tally = Tally(steps)
    if (failure := _count(chain.states, tally, path)) is not None:
        return failure
    floats = in_floats(chain)
    steps = Sparse(steps.indptr, steps.indices, chain.field.floats(steps.weights))
    views = [Counts(_chances(steps) if kernel.is_continuous else steps, tally.counts, tally.departures.astype(float))]
    if clock is None:
        return PathTests(floats, tally, views, functions).verdict(level)
    visited = positions_along(chain.states, path)
    require_memory(_BYTES_PER_WAIT * len(visited), f"Testing {len(visited):,} waits", "Use a part of the path.")
    stays = visited[: len(clock.logged)]
    exposure, slack = (np.bincount(stays, part, chain.n_states).astype(float) for part in (clock.logged, clock.error))
    views.append(Counts(steps, tally.counts, exposure, slack))
    return PathTests(floats, tally, views, functions, WaitTests(chain.states, steps, visited, clock)).verdict(level)


def _chances(rates: Sparse) -> Sparse:
    return Sparse(rates.indptr, rates.indices, rates.weights / rates.per_entry(rates.row_sums(rates.weights)))


def _functions(chain: Core, f: Function | None) -> dict[str, Floats]:
    if f is not None:
        return {name_of(f): float_values(chain, f)}
    named = list(chain.named_functions.items())[:MOST_OBSERVABLES]
    return {name_of(name): field_named("float").array(values) for name, values in named}


def _count(states: States, tally: Tally, path: Any) -> Verdict | None:
    """Count the whole path, or return the verdict on its first impossible step."""
    try:
        with progress.task(
            "Reading the path",
            len(path) if isinstance(path, list | tuple | Path) or getattr(path, "shape", None) else None,
        ) as advance:
            for block in blocks(states, path):
                if jump := tally.add(block):
                    return _impossible(states, tally.steps, jump)
                advance(len(block))
    except StrayError as stray:
        if stray.position == 0:  # more likely a path in another form than a wrong simulator
            raise
        summary = f"{quote(stray.label)}, at position {stray.position} of the path, is not a state of the chain"
        return Verdict(
            False, summary, 0.0, details={"position": stray.position, "step": (states[tally.last], stray.label)}
        )
    if not tally.length:
        raise InvalidChainError("The path is empty. Give at least one state.")
    return None


def _impossible(states: States, steps: Sparse, jump: Jump) -> Verdict:
    x, y, at = states[jump.source], states[jump.target], jump.position
    ways, _ = steps.row(jump.source)
    summary = f"the step from {quote(x)} to {quote(y)}, at positions {at - 1} and {at} of the path, is impossible"
    note = f"From {quote(x)} the chain can go to {listing(states.take(ways[:6]), len(ways)) or 'no other state'}."
    return Verdict(False, summary, 0.0, notes=(note,), details={"position": at, "step": (x, y)})


def _timed(states: States, path: Any, times: Any) -> tuple[Path, Waits]:
    """The path, and the wait in each state that it leaves. A last state that is given twice has a wait too."""
    if getattr(getattr(times, "dtype", None), "kind", None) in ("m", "M"):
        raise InvalidChainError("times are dates or durations. Give them as numbers, in the unit of time of the rates.")
    visited = positions_along(states, path)
    entered = field_named("float").array(
        times if isinstance(times, np.ndarray) and times.ndim == 1 else as_list(times, "times")
    )
    if np.any(np.abs(entered) > _LATEST_TIME):
        raise InvalidChainError(f"times go beyond ±{_LATEST_TIME:g}. Measure them, and the rates, in larger units.")
    if entered.shape != visited.shape or np.any(np.diff(entered) < 0):
        raise InvalidChainError(
            f"times must ascend, with one for each of the path's {len(visited):,} states: the moment of entering it."
        )
    marks_the_end = len(visited) > 1 and visited[-1] == visited[-2]
    return Path(states, visited[:-1] if marks_the_end else visited), logged_waits(entered)
