"""Chains made from another: with more observables, in floats, and in discrete time from continuous time."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from markovexact.analysis.arguments import Function, expected_values, is_paid_on_transitions
from markovexact.arithmetic import field_named
from markovexact.arithmetic.differences import differences_from
from markovexact.arithmetic.protocol import Kernel
from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import Array
from markovexact.core import Core, transition_rewards, with_transition_rewards
from markovexact.errors import InvalidChainError
from markovexact.text import in_brief, listing

Chain = TypeVar("Chain", bound=Core)


def with_observables(chain: Chain, /, **functions: Function) -> Chain:
    """The same chain, with more named functions.

    >>> mx.models.reset_walk(0.5, 20).with_observables(home=lambda x: x == 0).mean("home")
    0.333333333333
    """
    added = {name: chain.field.export_array(expected_values(chain, f, name)).copy() for name, f in functions.items()}
    added = with_transition_rewards(added, [name for name, f in functions.items() if is_paid_on_transitions(chain, f)])
    return chain.from_kernel(chain.kernel, chain.states, {**chain.named_functions, **added}, chain.notes)


def as_float(chain: Chain) -> Chain:
    """The same chain in floats.

    >>> mx.models.hard_core(2, 2).as_float().arithmetic
    'float'
    """
    kernel, floats = chain.kernel.in_floats(), field_named("float")
    observables = {name: floats.array(values) for name, values in chain.named_functions.items()}
    return with_other_numbers(chain, kernel, observables)


def with_other_numbers(chain: Chain, kernel: Kernel, observables: Mapping[str, Array]) -> Chain:
    """The chain with its kernel and its observables converted, and all else as it was."""
    marked = with_transition_rewards(observables, transition_rewards(chain.named_functions))
    return chain.from_kernel(kernel, chain.states, marked, chain.notes)


def for_other_steps(observables: Mapping[str, Array]) -> tuple[dict[str, Array], list[str]]:
    """The observables and the notes of a derived chain. It lacks the steps on which transition rewards are paid."""
    lost = transition_rewards(observables)
    kept = {name: values for name, values in observables.items() if name not in lost}
    note = f"The transition rewards {listing(lost, len(lost))} were left out, since this chain takes other steps."
    return kept, [note] if lost else []


def in_floats(chain: Core) -> Core:
    """The chain's transitions in floats. A float chain is itself, with the results that it has cached."""
    kernel = chain.kernel.in_floats()
    return chain if kernel is chain.kernel else Core.from_kernel(kernel, chain.states)


def jump_kernel(chain: Core) -> Kernel:
    """The steps of a continuous-time chain. A state that is never left gets a self-loop."""
    rates = chain.kernel.rates
    moves = Sparse(rates.indptr, rates.indices, rates.weights / rates.per_entry(rates.exits))
    return chain.field.kernel(moves, chain.field.indicator(np.diff(rates.indptr) == 0))


def uniformised_kernel(chain: Core, rate: Any) -> Kernel:
    """I + Q / rate. The default rate is the largest exit rate."""
    field, exits = chain.field, chain.kernel.rates.exits
    if rate is None:
        largest = field.largest(exits)
        return chain.kernel.uniformised(field.one if largest == field.zero else largest)
    clock = field.number(rate)
    spare = differences_from(field, rate, exits)
    if clock == field.zero or len(field.negative(spare)):
        raise InvalidChainError(
            f"The rate {in_brief(rate)} is too low. It must be positive, and at least the largest exit rate, "
            f"{in_brief(field.export(field.largest(exits)))}."
        )
    rates = chain.kernel.rates
    return field.kernel(rates.like(rates.stored / clock), spare / clock)
