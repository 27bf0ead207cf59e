"""Turn what users pass as a function, a set of states, a start or a length into arrays and numbers."""

import math
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from markovexact.analysis.rounding import overflowed, require_squarable
from markovexact.analysis.symmetric import listed_positions, require_symmetric
from markovexact.arithmetic.differences import less_constant
from markovexact.arithmetic.protocol import Field
from markovexact.arrays import Array, Floats, Mask
from markovexact.core import Core, TransitionReward, TransitionRewardVector
from markovexact.errors import InvalidChainError, ReducibleChainError, TooLargeError, UndefinedError
from markovexact.limits import require_workspace
from markovexact.matrices import is_instance
from markovexact.results import StateVector
from markovexact.states import as_list
from markovexact.text import in_brief, listing, quote

#: Values in state order, a mapping, a function of the state, or the name of one of `chain.observables`.
Function: TypeAlias = str | Iterable[Any] | Callable[[Any], Any]
#: A list or set of labels, one label, or a predicate.
StateSet: TypeAlias = Any
#: A label, or a distribution as a mapping, a `StateVector` or an array.
Start: TypeAlias = Any

_MOST_STEPS = 1e300  # costs and times are reckoned in floats
_LONG_TIME = 1e8


def name_of(f: Function) -> str:
    """What to call a function in `explain` and in reports."""
    return repr(f) if isinstance(f, str) else getattr(f, "__name__", "f").replace("<lambda>", "f")


def function(chain: Core, f: Function, role: str = "f", *, up_to_constant: bool = False) -> Array:
    """The values of `f` in state order, in the chain's numbers. It must be a function of the state.

    A question that no added constant changes should ask for them `up_to_constant`, which keeps more of their digits.
    """
    if is_paid_on_transitions(chain, f):
        raise UndefinedError(
            f"{name_of(f)} is paid on transitions, and the chain keeps only its expected amount from each state. That "
            "gives mean, poisson, total_reward and discounted_reward; for the rest, use a reward on states."
        )
    return expected_values(chain, f, role, up_to_constant=up_to_constant)


def float_values(chain: Core, f: Function) -> Floats:
    """`function` in floats, for work that squares the values and adds them up."""
    values = chain.field.floats(function(chain, f))
    require_squarable(values)
    return values


def is_paid_on_transitions(chain: Core, f: Function) -> bool:
    if isinstance(f, str):
        return isinstance(chain.named_functions.get(f), TransitionReward)
    return isinstance(f, TransitionRewardVector)


def expected_values(chain: Core, f: Function, role: str = "f", *, up_to_constant: bool = False) -> Array:
    """`function`, for a question that is linear in `f`, so that a reward on transitions may give its expectation."""
    require_workspace(100 * chain.n_states, chain.n_states)
    values = raw_values(chain, f, role)
    try:
        numbers = chain.field.array(values)
    except InvalidChainError:
        for position, value in enumerate(values):
            try:
                chain.field.number(value)
            except InvalidChainError as error:
                raise InvalidChainError(f"{role} at state {quote(chain.states[position])}: {error}") from None
        raise
    return less_constant(chain.field, values, numbers) if up_to_constant else numbers


def raw_values(chain: Core, f: Function, role: str = "f", missing: Any = None) -> Any:
    """The values of `f` in state order, as the user gave them. A mapping may leave states at `missing`."""
    if isinstance(f, str):
        return _observable(chain, f)
    if isinstance(f, StateVector) and f.states == chain.states:
        return np.asarray(f)
    if isinstance(f, Mapping | StateVector) or _is_labelled_series(chain, f):
        return _from_mapping(chain, f, role, missing)
    if callable(f):
        return _evaluate(chain, f, role)
    if not np.iterable(f) or isinstance(f, set | frozenset):
        raise InvalidChainError(
            f"{role} is {quote(f)}. Give values in state order, a mapping, a function or an observable's name."
        )
    if hasattr(f, "filled") and np.ma.is_masked(f):
        raise InvalidChainError(f"{role} has masked values. Give a number for every state.")
    values = np.asarray(f) if hasattr(f, "__array__") else as_list(f, role)
    if isinstance(values, np.ndarray) and values.size == chain.n_states and max(values.shape, default=1) == values.size:
        return values.ravel()
    if isinstance(values, np.ndarray) and values.ndim != 1:
        raise InvalidChainError(
            f"{role} has shape {values.shape}. Give one value for each of {chain.n_states:,} states."
        )
    if len(values) != chain.n_states:
        raise InvalidChainError(
            f"{role} has {len(values):,} values, but the chain has {chain.n_states:,} states. "
            "Give one value for each state, in the order of chain.states."
        )
    return values


def _evaluate(chain: Core, f: Callable[[Any], Any], role: str) -> list[Any]:
    values = list(map(f, chain.states))
    if chain.states.orbits is not None:
        require_symmetric(chain.states, f, values, role)
    return values


def require_callable(**functions: Any) -> None:
    """Raise `InvalidChainError` unless each of these named arguments is a function."""
    for role, given in functions.items():
        if not callable(given):
            raise InvalidChainError(f"{role} is {quote(given)}. Give a function of the state.")


def require_whole(chain: Core, question: str, remedy: str = "") -> None:
    """Raise `UndefinedError` if the chain holds only orbits, whose answer need not be the whole chain's."""
    if chain.states.orbits is not None:
        raise UndefinedError(
            f"{question} needs the whole chain, but this one holds only the orbits of a symmetry, for which the "
            f"answer can be another. {remedy + ', or build' if remedy else 'Build'} it without the symmetry."
        )


def _is_labelled_series(chain: Core, f: Any) -> bool:
    """A Series is read by label, unless it has only its default index and that does not name the states."""
    if not is_instance(f, "pandas", "Series"):
        return False
    return not is_instance(f.index, "pandas", "RangeIndex") or all(label in chain.states for label in f.index)


def _observable(chain: Core, name: str) -> Array:
    known = chain.named_functions
    if name not in known:
        has = f"Its observables are {listing(known, len(known))}" if known else "It has none"
        raise InvalidChainError(
            f"The chain has no observable {quote(name)}. {has}; you can also give values, a mapping or a function."
        )
    return np.asarray(known[name])


def _from_mapping(chain: Core, mapping: Any, role: str, missing: Any) -> list[Any]:
    def value_at(state: Any) -> Any:
        try:
            return mapping[state]  # a defaultdict or a Counter has a value for every state
        except KeyError:
            raise InvalidChainError(
                f"{role} has no value for state {quote(state)}. Give one for every state."
            ) from None

    orbits = chain.states.orbits
    if orbits is not None and missing is None and (len(mapping) > chain.n_states or hasattr(mapping, "__missing__")):
        chain.states.positions(orbits.representative(state) for state, _ in mapping.items())  # which names a stray
        return _evaluate(chain, value_at, role)  # it has values for twins too, and they must agree
    values = [missing] * chain.n_states
    for state, value in mapping.items():
        values[chain.index(state)] = value
    if missing is None and len(mapping) < chain.n_states:
        return [value_at(state) if value is None else value for state, value in zip(chain.states, values, strict=True)]
    return values


def subset(chain: Core, states: StateSet) -> Mask:
    """Which states are in the set. Something that is itself a label means that one state."""
    mask = np.zeros(chain.n_states, bool)
    if states in chain.states:
        mask[listed_positions(chain.states, [states])] = True
    elif callable(states):
        mask[:] = _evaluate(chain, lambda state: truth(states(state), "The set"), "The set")
    elif is_paid_on_transitions(chain, states):
        raise UndefinedError(f"{name_of(states)} is paid on transitions, so it is no set of states. List the states.")
    elif _is_indicator(chain, states):
        missing = False if chain.states.orbits is None else None  # on orbits, a state left out could be a twin
        mask[:] = np.asarray(raw_values(chain, states, "The set", missing)) != 0
    elif isinstance(states, str) or not np.iterable(states) or _is_mistyped_label(chain, states):
        chain.index(states)
    else:
        labels = states.tolist() if isinstance(states, np.ndarray) else as_list(states, "The set")
        if len(labels) == chain.n_states and _are_flags(labels) and not _are_flags(chain.states[:1]):
            mask[:] = labels  # True and False would otherwise pass for the labels 1 and 0
        else:
            mask[listed_positions(chain.states, labels)] = True
    return mask


def _is_indicator(chain: Core, states: StateSet) -> bool:
    """Whether a set is given by a value for each state, which is 0 or False outside it."""
    if isinstance(states, str):
        return states in chain.named_functions
    if isinstance(states, StateVector):
        return np.ndim(states) == 1
    if isinstance(states, Mapping):
        return bool(states) and _are_flags(list(states.values()))
    return is_instance(states, "pandas", "Series") and states.dtype == bool and not _are_flags(chain.states[:1])


def _are_flags(values: Sequence[Any]) -> bool:
    return all(isinstance(value, bool | np.bool_) for value in values)


def _is_mistyped_label(chain: Core, states: Any) -> bool:
    return (
        isinstance(states, tuple)
        and bool(states)
        and isinstance(chain.states[0], tuple)
        and (states[0] not in chain.states)
    )


def start_law(chain: Core, start: Start) -> Array:
    """The law of the first state. `None` means π."""
    field = chain.field
    require_workspace(60 * chain.n_states, chain.n_states)
    if start is None:
        require_one_law(chain, "Starting from π", "Give a start")
        return chain.kernel.law.value
    label_like = isinstance(start, str) or (isinstance(start, tuple) and isinstance(chain.states[0], tuple))
    if start in chain.states or label_like or not np.iterable(start):
        return field.indicator(np.arange(chain.n_states) == chain.index(start))
    values = raw_values(chain, start, "start", missing=0)
    law = function(chain, values, "start")
    for position in field.negative(law)[:1]:
        raise InvalidChainError(
            f"start gives state {quote(chain.states[position])} the probability "
            f"{in_brief(field.export(law[position]))}. Probabilities are at least 0."
        )
    total, is_one = total_of(field, law, 1e-6 if getattr(values, "dtype", None) == np.float32 else 1e-9)
    if not is_one:
        raise InvalidChainError(
            f"start sums to {in_brief(field.export(total))}, not 1. Give a distribution, or one state's label."
        )
    return law / total


def total_of(field: Field, chances: Array, rounding: float = 1e-9) -> tuple[Any, bool]:
    """The sum of some numbers that should be a distribution, and whether it is 1 but for `rounding`."""
    with np.errstate(over="ignore", invalid="ignore"):
        total = chances.sum(keepdims=True)
    is_one = not overflowed(total[0]) and not field.differ(total, field.zeros(1) + field.one, rounding).any()
    return total[0], is_one


def whole_number(value: Any, role: str, least: int = 0) -> int:
    """A count. A float such as 1e6 will do."""
    if not _is_finite_from(value, least) or isinstance(value, bool) or value % 1 != 0:
        raise InvalidChainError(f"{role} is {quote(value)}. Give a whole number, at least {least}.")
    count = int(value)
    if count > _MOST_STEPS:
        raise TooLargeError(f"{role} is {quote(value)}, which is out of all reach. Give a smaller number.")
    return count


def _is_finite_from(value: Any, least: int) -> bool:
    return isinstance(value, Real) and not value < least and value < math.inf


def run_length(chain: Core, value: Any, role: str = "n", *, positive: bool = False) -> Any:
    """A number of steps or, in continuous time, an elapsed time."""
    if not chain.kernel.is_continuous:
        return whole_number(value, role, int(positive))
    time = _as_time(value) if _is_finite_from(value, 0) else math.nan
    if not time >= (sys.float_info.min if positive else 0):
        raise InvalidChainError(f"{role} is {quote(value)}. Give a time {'above' if positive else 'of at least'} 0.")
    # Finding the fastest rate takes a pass over the chain, so only a time that could matter pays for it.
    if time > _LONG_TIME and time * float(chain.kernel.in_floats().rates.exits.max(initial=1)) > _MOST_STEPS:
        raise TooLargeError(f"{role} is {quote(value)}, by which the jumps are beyond counting. Give a shorter time.")
    return time


def _as_time(value: Any) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf


def flag(value: Any, role: str) -> bool:
    """An option that is on or off."""
    if value is not None and not isinstance(value, int | np.integer | np.bool_):
        raise InvalidChainError(f"{role} is {quote(value)}. Give True or False.")
    return bool(value)


def choice(value: Any, role: str, options: Collection[str]) -> None:
    """Raise `InvalidChainError` unless the value is one of these words."""
    if not isinstance(value, str) or value not in options:
        *others, last = map(repr, options)
        raise InvalidChainError(f"{role} is {quote(value)}. Use {', '.join(others)} or {last}.")


def truth(answer: Any, role: str) -> bool:
    """What a user's predicate answered, as True or False."""
    try:
        return bool(answer)
    except (TypeError, ValueError):
        raise InvalidChainError(f"{role} answers {quote(answer)} for a state. Return True or False.") from None


def require_one_law(chain: Core, question: str, remedy: str = "") -> None:
    """Raise `ReducibleChainError` unless the chain has one closed class."""
    closed = chain.structure.closed_classes
    if len(closed) > 1:
        named = ["{" + listing(chain.states.take(members[:4]), len(members), 4) + "}" for members in closed[:5]]
        raise ReducibleChainError(
            f"{question} needs one stationary law, but the chain has {len(closed):,} closed classes: "
            f"{', '.join(named)}{', …' if len(closed) > 5 else ''}. "
            f"{remedy + ', or see' if remedy else 'See'} stationary_distributions(), which gives one law for each."
        )
