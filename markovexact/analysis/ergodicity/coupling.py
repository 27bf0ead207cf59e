"""Couplings: of two laws, and of two copies of a chain, which move together once they have met."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from markovexact import progress
from markovexact.analysis.arguments import Start, choice, require_whole, start_law
from markovexact.analysis.ergodicity import following
from markovexact.analysis.ergodicity.order import lesser
from markovexact.analysis.hitting import solve_on, sure_to_reach
from markovexact.arithmetic.products import kernel_from
from markovexact.arithmetic.protocol import Field, Kernel
from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import Array, Indices
from markovexact.core import Core
from markovexact.limits import require_memory
from markovexact.states import RangeStates
from markovexact.tables import Table, Tabular

_REMEDY = "tv_between is the tail of the best coupling's time, and needs no pairs."
_SHOWN = (0, 1, 2, 4, 8, 16)
Moves = tuple[Indices, Indices, Array]


def overlap(field: Field, first: Array, second: Array) -> tuple[Array, Array, Array]:
    """The part that two laws share, and what is left of each."""
    shared = lesser(field, first, second)
    return shared, first - shared, second - shared


class CouplingTime(Tabular):
    """The law of T, the first step at which the two copies are in the same state."""

    def __init__(self, pairs: Core, start: Array) -> None:
        self._pairs, self._start = pairs, start
        self._met = np.arange(pairs.n_states) == pairs.n_states - 1

    def tail(self, n: Any) -> Any:
        """Pr(T > n), which is at least the distance between the two copies' laws. A sequence gives an array."""
        lengths = following.lengths_of(self._pairs, n)
        return following.shaped(n, self._totals(lengths, self._pairs.field.indicator(~self._met)))

    def probability(self, n: Any) -> Any:
        """Pr(T = n). A sequence gives an array."""
        lengths, field = following.lengths_of(self._pairs, n), self._pairs.field
        meeting = self._pairs.kernel.rates.times(field.indicator(self._met))
        chances = self._totals([max(length - 1, 0) for length in lengths], meeting)
        chances[[length == 0 for length in lengths]] = field.export(self._start[-1])
        return following.shaped(n, chances)

    def _totals(self, lengths: list[int], values: Array) -> Array:
        field, path = self._pairs.field, following.follow(self._pairs.kernel, self._start[:, None], lengths)
        found = {length: values @ law[:, 0] for length, law in path}
        return field.export_array(field.probabilities(np.array([found[length] for length in lengths], field.dtype)))

    @cached_property
    def mean(self) -> Any:
        """E T, or `math.inf` if the copies may never meet."""
        pairs, field = self._pairs, self._pairs.field
        reached = pairs.structure.reached_from(self._start != field.zero)
        if not sure_to_reach(pairs, self._met)[reached].all():
            return math.inf
        return field.export(self._start @ solve_on(pairs, reached & ~self._met, field.indicator(reached)).value)

    def table(self) -> Table:
        return Table("Coupling time T", ["n", "Pr(T > n)"], list(zip(_SHOWN, self.tail(_SHOWN), strict=True)))


def coupling_time(chain: Core, first: Start, second: Start = None, *, coupling: str = "maximal") -> CouplingTime:
    """The exact law of the time at which two copies meet: `.tail(n)`, `.probability(n)` and `.mean`.

    The second copy starts from π unless it is given a start. With `coupling="maximal"` the starts, and then each
    step, agree as often as their two laws allow, and what is left of the laws is drawn independently. With
    "independent" the copies ignore each other until they meet.

    >>> time = mx.MarkovChain([["9/10", "1/10"], ["2/5", "3/5"]]).coupling_time(0, 1)
    >>> time.tail(3), time.mean
    (Fraction(1, 8), Fraction(2, 1))
    """
    require_whole(chain, "coupling_time")
    choice(coupling, "coupling", ["maximal", "independent"])
    field, n, maximal = chain.field, chain.n_states, coupling == "maximal"
    moves = (chain.kernel.rates.nnz + n) ** 2 / 2
    job = f"The chain of the {n * (n - 1) // 2:,} pairs of states"
    require_memory(100 * moves, job, _REMEDY)
    following.require_time(100 * moves * chain.kernel.sparse_cost, job, _REMEDY)
    laws = start_law(chain, first), start_law(chain, second)
    start, support = field.zeros(_met(n) + 1), np.flatnonzero(laws[1] != field.zero)
    other = Sparse(np.array([0, len(support)]), support, laws[1][support])
    _, targets, chances = _coupled(field, laws[0], other, maximal)
    np.add.at(start, targets, chances)
    return CouplingTime(Core.from_kernel(_pair_kernel(chain.kernel, maximal), RangeStates(range(len(start)))), start)


def _met(n: int) -> int:
    """The position of the one state that stands for having met. The unordered pairs come before it."""
    return n * (n - 1) // 2


def _pair(n: int, x: Indices, y: Indices) -> Indices:
    low, high = np.minimum(x, y).astype(np.int64), np.maximum(x, y).astype(np.int64)
    return np.where(low == high, _met(n), high * (high - 1) // 2 + low)


def _pair_kernel(kernel: Kernel, maximal: bool) -> Kernel:
    """Both couplings treat the copies alike, so the order within a pair plays no part."""
    field, n, matrix = kernel.field, kernel.n, kernel.matrix()

    def parts() -> Iterator[Moves]:
        for x in progress.track(range(1, n), "Coupling each pair", n):
            columns, weights = matrix.row(x)
            law, end = field.zeros(n), matrix.indptr[x]
            law[columns] = weights
            earlier = Sparse(matrix.indptr[: x + 1], matrix.indices[:end], matrix.weights[:end])
            rows, targets, chances = _coupled(field, law, earlier, maximal)
            yield _met(x) + rows, targets, chances
        yield np.array([_met(n)]), np.array([_met(n)]), field.zeros(1) + field.one

    sources, targets, chances = map(np.concatenate, zip(*parts(), strict=True))
    return kernel_from(field, Sparse.from_triples(_met(n) + 1, sources, targets, chances))


def _coupled(field: Field, law: Array, others: Sparse, maximal: bool) -> Moves:
    """`law` coupled with each row of `others`: that row's number, the pair that results, and its probability."""
    n, support, rows = len(law), np.flatnonzero(law != field.zero), others.sources
    left, right = np.tile(law[support], (others.n, 1)), others.weights
    agreed = field.zeros(others.n)
    if maximal:
        shared, rest, right = overlap(field, law[others.indices], right)
        both = law[others.indices] != field.zero
        left[rows[both], support.searchsorted(others.indices[both])] = rest[both]
        agreed, apart = others.row_sums(shared), others.row_sums(right)
        left /= np.where(apart == field.zero, field.one, apart)[:, None]
    chances = np.concatenate([agreed, (right[:, None] * left[rows]).ravel()])
    targets = np.concatenate([np.full(others.n, _met(n)), _pair(n, others.indices[:, None], support).ravel()])
    kept = chances != field.zero
    return np.concatenate([np.arange(others.n), rows.repeat(len(support))])[kept], targets[kept], chances[kept]
