"""The chain of the blocks of a lumpable partition."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from markovexact.analysis.arguments import raw_values
from markovexact.analysis.derived import Chain
from markovexact.analysis.symmetric import listed_positions
from markovexact.arithmetic.lumping import Mismatch, Partition
from markovexact.core import Core
from markovexact.errors import InvalidChainError
from markovexact.limits import require_workspace
from markovexact.states import States, as_list, as_states
from markovexact.text import in_brief, quote

_GROUPS = list, set, frozenset, range, np.ndarray


def lump(chain: Chain, partition: Any) -> Chain:
    """The chain that records only which block of `partition` this one is in.

    `partition` is a list of blocks of states, which become the states 0, 1, …; a mapping from new labels to lists of
    states; or each state's new label, in any form that `f` takes. All states of a block must have the same total
    weight into each other block. Observables that are constant on the blocks are kept.

    >>> mx.models.reset_walk(0.5, 2).lump(abs).stationary_distribution()
    StateVector({2: 0.3333333333, 1: 0.3333333333, 0: 0.3333333333})
    """
    require_workspace(300 * chain.n_states, chain.n_states)
    blocks, labels = _read_partition(chain, partition)
    kernel, first = chain.kernel, blocks.first
    if mismatch := blocks.mismatch(chain.field, kernel.rates):
        raise InvalidChainError(_not_lumpable(chain, blocks, labels, mismatch))
    holding = None
    if kernel.holding is not None:
        within = kernel.rates.where(kernel.rates.per_entry(blocks.block) == blocks.block[kernel.rates.indices])
        holding = (kernel.holding + within.row_sums(within.weights))[first]
    kept = {name: f[first] for name, f in chain.named_functions.items() if np.array_equal(f, f[first[blocks.block]])}
    return chain.from_kernel(chain.field.kernel(blocks.quotient(kernel.rates), holding), labels, kept, chain.notes)


def _read_partition(chain: Core, partition: Any) -> tuple[Partition, States]:
    if isinstance(partition, Mapping) and all(isinstance(group, _GROUPS) for group in partition.values()):
        return _from_groups(chain, partition)
    if not (isinstance(partition, Collection) or callable(partition)) and np.iterable(partition):
        partition = as_list(partition, "partition")
    listed = isinstance(partition, list | tuple | set | frozenset | np.ndarray) and np.iterable(partition)
    if listed and _are_groups(chain, partition):
        return _from_groups(chain, dict(enumerate(partition)))
    values = raw_values(chain, partition, "partition")
    numbers: dict[Any, int] = {}
    try:
        block = [
            numbers.setdefault(x, len(numbers)) for x in (values.tolist() if hasattr(values, "tolist") else values)
        ]
    except TypeError as error:
        raise InvalidChainError(f"partition gives a label that cannot be a state ({error}). Use a tuple.") from None
    return Partition.by(np.array(block)), as_states(list(numbers), len(numbers))


def _are_groups(chain: Core, items: Any) -> bool:
    """Tuples are blocks too, unless there is one for each state, when they are labels."""
    kinds = _GROUPS if len(items) == chain.n_states else (*_GROUPS, tuple)
    return all(isinstance(item, kinds) for item in items)


def _from_groups(chain: Core, groups: Mapping[Any, Any]) -> tuple[Partition, States]:
    block, labels = np.full(chain.n_states, -1), list(groups)
    for number, (label, group) in enumerate(groups.items()):
        members = listed_positions(chain.states, group)
        if not len(members):
            raise InvalidChainError(f"Block {quote(label)} of the partition is empty. Leave it out.")
        for position in members[block[members] >= 0][:1]:
            raise InvalidChainError(
                f"State {quote(chain.states[position])} is in both block {quote(labels[block[position]])} and "
                f"block {quote(label)}. Put each state in one block."
            )
        block[members] = number
    for position in np.flatnonzero(block < 0)[:1]:
        raise InvalidChainError(f"State {quote(chain.states[position])} is in no block. Put each state in one block.")
    return Partition.by(block), as_states(labels, len(labels))


def _not_lumpable(chain: Core, blocks: Partition, labels: States, mismatch: Mismatch) -> str:
    one, other = (quote(chain.states[position]) for position in mismatch.states)
    weights = " and ".join(in_brief(chain.field.export(weight)) for weight in mismatch.weights)
    return (
        f"The partition is not lumpable: states {one} and {other} share block "
        f"{quote(labels[blocks.block[mismatch.states[0]]])}, but move into block {quote(labels[mismatch.block])} with "
        f"{'rates' if chain.kernel.is_continuous else 'probabilities'} {weights}. Put them in different blocks."
    )
