"""Minorization: Pᵐ(x, ·) ≥ εQ for every x in a set C. The largest ε is the sum over y of the least Pᵐ(x, y)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from markovexact.analysis.arguments import StateSet, require_whole, run_length, subset
from markovexact.analysis.ergodicity import following
from markovexact.analysis.ergodicity.order import least
from markovexact.analysis.variance import timed
from markovexact.arithmetic.protocol import Field, Kernel
from markovexact.arrays import Array, Indices
from markovexact.core import Core
from markovexact.errors import InvalidChainError
from markovexact.results import StateVector
from markovexact.tables import Table, Tabular

_JOB, _REMEDY = "The minorization", "Use a smaller set or fewer steps."
_SAMPLED = 8


@dataclass(frozen=True, repr=False)
class Minorization(Tabular):
    """Pᵐ(x, ·) ≥ `epsilon` · `measure` on a set of `size` states, with m = `steps`.

    When `epsilon` is 0 any measure will do, and `measure` is the law from the set's first state.
    """

    epsilon: Any
    measure: StateVector
    steps: Any
    size: int

    def table(self) -> Table:
        rows = [["ε", self.epsilon], ["steps", self.steps], ["states in the set", self.size]]
        notes = ["No state is reached from every state of the set. Try more steps."] if self.epsilon == 0 else []
        return Table("Minorization", ["quantity", "value"], rows, notes)


def minorization(chain: Core, small_set: StateSet = None, steps: Any = 1) -> Minorization:
    """The largest `.epsilon`, and its `.measure` Q, with Pᵐ(x, ·) ≥ εQ for all x in the set, where m is `steps`.

    The default set is every state. In continuous time `steps` is an elapsed time.

    >>> mx.models.reset_walk("1/3", 10).minorization(steps=2).epsilon
    Fraction(2, 9)
    """
    require_whole(chain, "minorization")
    length = run_length(chain, steps, "steps", positive=True)
    members = np.arange(chain.n_states) if small_set is None else np.flatnonzero(subset(chain, small_set))
    if not len(members):
        raise InvalidChainError("The small set is empty: no state matches it. Give at least one state.")
    (chain,) = timed(chain)
    field, floor = chain.field, common_part(chain.kernel, members, length)
    epsilon = floor.sum()
    measure = next(_laws(chain.kernel, members[:1], length))[:, 0] if epsilon == field.zero else floor / epsilon
    epsilon = field.probabilities(np.array([epsilon], field.dtype))[0]
    return Minorization(field.export(epsilon), chain.vector(measure, "Q"), length, len(members))


def common_part(kernel: Kernel, members: Indices, length: Any) -> Array:
    """For each y, the least probability of being at y after `length`, over the starts in `members`."""
    field = kernel.field
    floor, shared = field.zeros(kernel.n), np.arange(kernel.n)
    if len(members) > _SAMPLED and following.stepping_seconds(kernel, length, _SAMPLED) < 10:
        # A few starts often rule out most destinations, and those left can be followed backwards.
        sample = members[np.linspace(0, len(members) - 1, _SAMPLED).astype(int)]
        shared = np.flatnonzero((np.hstack(list(_laws(kernel, sample, length))) != field.zero).all(axis=1))
    if len(shared) < len(members):
        parts = [_least_of_rows(field, part[members].T) for part in _laws(kernel, shared, length, backward=True)]
        floor[shared] = np.concatenate([field.zeros(0), *parts])
        return floor
    running = None
    for laws in _laws(kernel, members, length):
        running = _least_of_rows(field, laws[shared] if running is None else np.column_stack([running, laws[shared]]))
    floor[shared] = running
    return floor


def _laws(kernel: Kernel, states: Indices, length: Any, *, backward: bool = False) -> Iterator[Array]:
    for part in following.groups(kernel, states, [length], _JOB, _REMEDY):
        ((_, laws),) = following.follow(kernel, following.units(kernel, part), [length], backward=backward)
        yield laws


def _least_of_rows(field: Field, chances: Array) -> Array:
    """A 0 is the least of any probabilities, even of some that a symbol leaves unordered."""
    if chances.dtype != object:
        return chances.min(axis=1)
    floor = field.zeros(len(chances))
    for row in np.flatnonzero((chances != field.zero).all(axis=1)):
        floor[row] = least(field, chances[row])
    return floor
