"""The chain itself, and the properties that its graph decides."""

from typing import Any

import numpy as np

from markovexact.analysis.arguments import require_whole
from markovexact.core import Core
from markovexact.results import Explanation


def probability(chain: Core, x: Any, y: Any) -> Any:
    """The probability of a step from `x` to `y`.

    Parameters
    ----------
    x, y : labels

    Returns
    -------
    number

    Raises
    ------
    UnknownStateError
        If `x` or `y` is not a state.
    UndefinedError
        If the chain holds only orbits.

    Examples
    --------
    >>> mx.models.reset_walk(0.25, 3).probability(1, 2)
    0.25
    """
    require_whole(chain, "probability", "Use distribution(1, x) for the steps into each orbit")
    return _entry(chain, x, y)


def rate(chain: Core, x: Any, y: Any) -> Any:
    """The entry Q[x, y] of the generator.

    >>> mx.ContinuousChain([[0, 2.0], [3.0, 0]]).rate(1, 1)
    -3.0
    """
    require_whole(chain, "rate")
    return _entry(chain, x, y)


def _entry(chain: Core, x: Any, y: Any) -> Any:
    i, j = chain.index(x), chain.index(y)
    if chain.kernel.unrolled()[1] > 1:
        return chain.field.export(chain.kernel.push(chain.field.indicator(np.arange(chain.n_states) == i))[j])
    targets, weights = chain.kernel.rates.row(i)
    found = chain.kernel.diagonal[i : i + 1] if i == j else weights[targets == j]
    return chain.field.export(found[0] if len(found) else chain.field.zero)


def to_scipy(chain: Core) -> Any:
    """P, or in continuous time Q, as a new SciPy sparse array of floats.

    >>> mx.models.hard_core(2, 2).to_scipy().shape
    (7, 7)
    """
    return chain.kernel.in_floats().matrix().scipy


def require_known_structure(chain: Core, question: str) -> None:
    """Raise `UndefinedError` on a chain of orbits, unless its model vouches for the structure of the whole chain.

    Orbits can hide closed classes, a period and a current: those of a walk that drifts round a ring show none.
    """
    if not _is_vouched_for(chain):
        require_whole(chain, question)


def _is_vouched_for(chain: Core) -> bool:
    orbits = chain.states.orbits
    return orbits is not None and orbits.reversibly_ergodic and chain.structure.n_classes == 1


def _of_whole(chain: Core, name: str, holds: bool) -> bool:
    """A property that passes from a chain to its orbits. If they lack it, so does the whole chain."""
    if holds:
        require_known_structure(chain, name)
    return holds


def is_irreducible(chain: Core) -> bool:
    """Whether every state can reach every other."""
    return _of_whole(chain, "is_irreducible", chain.structure.n_classes == 1)


def period(chain: Core) -> int:
    """The least common multiple of the periods of the closed classes."""
    require_known_structure(chain, "period")
    return chain.structure.period


def is_aperiodic(chain: Core) -> bool:
    """Whether every closed class has period 1."""
    return _of_whole(chain, "is_aperiodic", chain.structure.period == 1)


def is_reversible(chain: Core) -> bool:
    """Whether detailed balance, π(x)P(x, y) = π(y)P(y, x), holds on every closed class.

    Floats may miss it by rounding: a relative 1e-12 around a cycle.
    """
    if _is_vouched_for(chain):
        return True
    closed = chain.structure.closed_classes
    balanced = all(len(members) <= 2 or chain.kernel.is_balanced(members) for members in closed)
    return _of_whole(chain, "is_reversible", balanced)


def communicating_classes(chain: Core) -> list[list[Any]]:
    """The sets of states that can all reach each other, in the order of their first states."""
    require_known_structure(chain, "communicating_classes")
    return [chain.states.take(members) for members in chain.structure.classes]


def recurrent_classes(chain: Core) -> list[list[Any]]:
    """The closed communicating classes, in the order of their first states."""
    require_known_structure(chain, "recurrent_classes")
    return [chain.states.take(members) for members in chain.structure.closed_classes]


def transient_states(chain: Core) -> list[Any]:
    """The states that the chain leaves for good, sooner or later."""
    return chain.states.take(np.flatnonzero(~chain.structure.recurrent))


def absorbing_states(chain: Core) -> list[Any]:
    """The states that the chain never leaves."""
    absorbing = [chain.states[members[0]] for members in chain.structure.closed_classes if len(members) == 1]
    if absorbing:  # an orbit that is never left may have moves within it
        require_whole(chain, "absorbing_states")
    return absorbing


def explain(chain: Core) -> Explanation:
    """For each result so far: the method, why it was chosen, and its error estimate.

    >>> chain = mx.models.reset_walk(0.5, 3)
    >>> pi = chain.stationary_distribution()
    >>> chain.explain()["stationary_distribution"].method
    'dense subtraction-free elimination'
    """
    notes, orbits = list(chain.notes), chain.states.orbits
    if orbits is not None:
        notes.append(
            f"Each state stands for its whole orbit, and π is the orbit's probability. {orbits.assumed}".strip()
        )
    return Explanation(dict(chain.routes), [*notes, *chain.kernel.notes(chain.states)])
