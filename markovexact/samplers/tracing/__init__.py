"""The exact kernel of a user's own `step(state, rng)`, found by replaying it along every branch of its draws."""

import inspect
import threading
from collections.abc import Callable
from typing import Any, Literal

from markovexact.analysis.arguments import whole_number
from markovexact.arithmetic import field_named
from markovexact.build.rules import MAX_STATES
from markovexact.chain import MarkovChain
from markovexact.errors import InvalidChainError
from markovexact.limits import refusing
from markovexact.samplers.tracing.authors import Authors
from markovexact.samplers.tracing.libraries import STAND_INS, Reading, agreed_chain, annotated_libraries
from markovexact.samplers.tracing.reach import Reach
from markovexact.samplers.tracing.tape import Tape
from markovexact.samplers.tracing.tracer import Tracer
from markovexact.samplers.tracing.watch import Watch
from markovexact.text import quote

#: A trace may put stand-ins among a step's variables for a while, which another trace must not meet.
_ONE_AT_A_TIME = threading.RLock()


@refusing
def from_sampler(
    step: Callable[[Any, Any], Any],
    start: Any,
    *,
    arithmetic: str | None = None,
    max_states: int = MAX_STATES,
    max_branches: int = 1_000_000,
    generator: Literal["numpy", "legacy", "random"] | None = None,
) -> MarkovChain:
    """The exact chain of `step(state, rng) -> state`, on the states that it reaches from `start`.

    Parameters
    ----------
    step : callable
        One step of a sampler, which takes all its randomness from `rng`. A uniform draw may be compared, rounded, and
        put through monotone arithmetic such as `np.log`. The state may be changed in place. The step may keep
        counters, logs and caches, if its result does not depend on them.
    start : object
        The first state. Lists and arrays get tuples as labels.
    arithmetic : {"float", "rational", "symbolic"}, optional
        By default, floats in the probabilities give a float chain, and integers and fractions a rational one.
    max_states : int
        The most states to explore.
    max_branches : int
        The most branches of one step from one state.
    generator : {"numpy", "legacy", "random"}, optional
        What `rng` is: NumPy's `Generator`, its `RandomState`, or `random.Random`. It is needed only where the chain
        depends on that, and neither the step's calls nor the annotation of `rng` show it.

    Returns
    -------
    MarkovChain

    Raises
    ------
    InvalidChainError
        If the step has a draw that cannot be enumerated, depends on anything beside its state and `rng`, or needs
        `generator`. An exception of the step's own comes through, with a note of the state and the draws.
    TooLargeError
        If there are too many states or branches.

    Examples
    --------
    >>> def step(x, rng):
    ...     y = (x + rng.choice([-1, 1])) % 3
    ...     return y if rng.random() < (y + 1) / (x + 1) else x
    >>> mx.from_sampler(step, start=0).stationary_distribution()[2]
    0.500000000000
    >>> mx.from_sampler(lambda x, rng: rng.randint(0, 2), start=0, generator="legacy").states
    [0, 1]
    """
    parameter = _rng_parameter(step)
    if generator is not None and not (isinstance(generator, str) and generator in STAND_INS):
        raise InvalidChainError(
            f"generator is {quote(generator)}. Use 'numpy' for a Generator, 'legacy' for a RandomState or 'random' for "
            "a random.Random, or leave it out."
        )
    exact = arithmetic is not None and field_named(arithmetic).name != "float"
    max_states = whole_number(max_states, "max_states", 1)
    max_branches = whole_number(max_branches, "max_branches", 1)
    libraries = annotated_libraries(parameter) if generator is None else [generator]
    authors = Authors(step)
    with _ONE_AT_A_TIME:
        origin = Watch(Reach(step, authors))
        tracers = [
            Tracer(step, start, Tape(max_branches, exact, authors), STAND_INS[name], origin.reach.generators)
            for name in libraries
        ]
        return agreed_chain([Reading(tracer, origin, max_states, arithmetic) for tracer in tracers])


def _rng_parameter(step: Any) -> inspect.Parameter | None:
    """The parameter that gets `rng`, if the step has a signature that can be read."""
    try:
        signature = inspect.signature(step, follow_wrapped=False)
        signature.bind("state", "rng")
        parameters = list(inspect.signature(step).parameters.values())
    except TypeError:
        raise InvalidChainError(
            f"step is {quote(step)}. Give a function step(state, rng) that draws from rng and returns the next state."
        ) from None
    except ValueError:
        return None
    return parameters[1] if len(parameters) > 1 else None
