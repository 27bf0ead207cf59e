"""Estimate a chain from observed sequences, by maximum likelihood."""

import sys
from collections.abc import Iterable, Sized
from numbers import Integral
from typing import Any

import numpy as np

from markovexact.analysis.arguments import choice
from markovexact.analysis.precision import normal_quantile
from markovexact.analysis.state_matrix import StateMatrix, require_square_table
from markovexact.arithmetic import field_named
from markovexact.arithmetic.rates import Sparse
from markovexact.arithmetic.validation import Entries
from markovexact.arrays import offsets
from markovexact.build.observed import GAP, Observed, read_paths
from markovexact.chain import MarkovChain
from markovexact.errors import InvalidChainError
from markovexact.limits import refusing
from markovexact.states import ListedStates, States, as_list, as_states
from markovexact.structure import Structure
from markovexact.text import listing, quote


class FittedChain(MarkovChain):
    """A `MarkovChain` from `fit`, which also knows the steps that it was estimated from."""

    _counts: Sparse

    @classmethod
    def from_kernel(cls, *parts: Any, **options: Any) -> Any:
        return MarkovChain.from_kernel(*parts, **options)  # a chain made from this one was not itself observed

    def __reduce__(self) -> tuple[Any, ...]:
        return _fitted, (self.__getstate__(), self._counts)

    @property
    def counts(self) -> StateMatrix:
        """How often each step was seen."""
        require_square_table(self.n_states, 1, "Count the steps with pandas instead.")
        return StateMatrix(self.states, self._counts.dense(), "observed steps")

    @property
    def standard_errors(self) -> StateMatrix:
        """√(p(1 − p) / n) for each probability, with n the steps seen from its state, and `math.inf` if none was.

        This is the large-sample formula. It gives 0 for a step that was never seen: use `intervals` for small counts.
        """
        counts, seen = self._observed()
        chances = self.kernel.in_floats().dense()
        errors = np.sqrt(chances * (1 - chances) / np.maximum(seen, 1))
        return StateMatrix(self.states, np.where(seen > 0, errors, np.full(counts.shape, np.inf)), "standard error")

    def intervals(self, confidence: float = 0.95) -> tuple[StateMatrix, StateMatrix]:
        """The lower and the upper ends of Wilson's interval for each probability, from the counts alone."""
        (counts, seen), z = self._observed(), normal_quantile(confidence)
        half = z * np.sqrt(counts * (seen - counts) / np.maximum(seen, 1) + z * z / 4)
        lower, upper = (np.clip((counts + z * z / 2 + side * half) / (seen + z * z), 0, 1) for side in (-1, 1))
        lower[counts == 0], upper[counts == seen] = 0, 1
        return StateMatrix(self.states, lower, "lower end"), StateMatrix(self.states, upper, "upper end")

    def _observed(self) -> tuple[Any, Any]:
        require_square_table(self.n_states, 6, "Work from to_scipy and the counts.")
        counts = np.asarray(self.counts, float)
        return counts, counts.sum(axis=1, keepdims=True)


def _fitted(parts: tuple[Any, ...], counts: Sparse) -> FittedChain:
    chain = FittedChain.__new__(FittedChain)
    chain.__setstate__(parts)
    chain.__dict__["_counts"] = counts
    return chain


@refusing
def fit(
    paths: Iterable[Any],
    states: Iterable[Any] | None = None,
    *,
    never_left: str | None = None,
    pseudocount: Any = 0,
    arithmetic: str = "float",
) -> FittedChain:
    """The chain whose probabilities are the observed frequencies of steps, with `counts` and `standard_errors`.

    Parameters
    ----------
    paths : sequence, array or DataFrame
        One sequence of states, a list of such lists or arrays, or a table with a path in each row. A tuple is a
        label, not a path. A DataFrame is read by its headings: ids and row numbers are left out, from and to give
        steps, and with times as its index each column is a path. A missing value, such as None, NaN or a masked
        cell, is a gap, across which no step is counted.
    states : iterable, optional
        The states, in order. By default they ascend if they are integers, and otherwise come as they first appear.
    never_left : {"absorb", "drop"}, optional
        What becomes of a state from which no step was seen: it stays put for good, or it goes, with the steps that
        lead only to it.
    pseudocount : number
        Added to every count.
    arithmetic : {"float", "rational", "symbolic"}

    Returns
    -------
    FittedChain

    Raises
    ------
    InvalidChainError
        If a state was never left and neither option settles that, or if a table does not hold paths. For one in long
        form, with an id, a time and a state in each row, the message gives the call that reshapes it.

    Examples
    --------
    >>> chain = mx.fit(["dry", "dry", "wet", "dry", "dry", "dry"])
    >>> chain.probability("dry", "wet"), chain.standard_errors["dry", "wet"]
    (0.25, 0.216506350946)
    """
    if never_left is not None:
        choice(never_left, "never_left", ["absorb", "drop"])
    field = field_named(arithmetic)
    prior = field.array([pseudocount])
    if len(field.negative(prior)):
        raise InvalidChainError(f"pseudocount is {quote(pseudocount)}. Give a number of at least 0.")
    given = None if states is None else _listed(states)
    observed = read_paths(paths, given)
    labels, counts = _count(observed, given)
    notes = [f"Estimated from {counts.weights.sum():,} observed steps.", *observed.notes]
    if never_left == "drop":
        labels, counts = _without_dead_ends(labels, counts, notes)
    if prior[0] != field.zero:
        require_square_table(counts.n, 6, "Leave pseudocount at 0.")
        if field.name == "float" and prior[0] > sys.float_info.max / (2 * counts.n):
            raise InvalidChainError(f"pseudocount is {quote(pseudocount)}, too large to add up. Give a smaller one.")
        weights = Sparse.from_dense(field.array(counts.dense().ravel()).reshape(counts.n, -1) + prior[0])
    else:
        closed = _with_absorption(labels, counts, never_left == "absorb", notes)
        weights = Sparse(closed.indptr, closed.indices, field.array(closed.weights))
    chances = weights.weights / weights.per_entry(weights.row_sums(weights.weights))
    kernel = MarkovChain(Entries(field, Sparse(weights.indptr, weights.indices, chances), labels)).kernel
    return _fitted((kernel, labels, {}, tuple(notes)), counts)


def _listed(states: Iterable[Any]) -> States:
    if not isinstance(states, States | set | frozenset):
        states = as_list(states, "states")
    return as_states(states, len(states) if isinstance(states, Sized) else 0)


def _count(observed: Observed, labels: States | None) -> tuple[States, Sparse]:
    seen = observed.labels
    if labels is None:
        are_integers = all(issubclass(kind, Integral) for kind in set(map(type, seen)))
        labels = ListedStates(sorted(seen) if are_integers else seen)
    visited = np.append(labels.positions(seen), GAP).astype(np.int32)[observed.codes]
    counted = (visited[:-1] != GAP) & (visited[1:] != GAP)
    ends = np.cumsum(observed.lengths) - 1
    counted[ends[(ends >= 0) & (ends < len(counted))]] = False
    if not counted.any():
        raise InvalidChainError("No step was observed. Give at least one path of two states or more.")
    n = len(labels)
    steps = visited[:-1] * (np.int32 if n * n < 2**31 else np.int64)(n) + visited[1:]
    steps = steps if counted.all() else steps[counted]
    if n * n <= 4 * len(steps):
        return labels, Sparse.from_dense(np.bincount(steps, minlength=n * n).reshape(n, n))
    steps, counts = np.unique(steps, return_counts=True)
    return labels, Sparse(offsets(np.bincount(steps // n, minlength=n)), (steps % n).astype(np.int32), counts)


def _without_dead_ends(labels: States, counts: Sparse, notes: list[str]) -> tuple[States, Sparse]:
    """Only the states from which the observed steps can go on for ever."""
    moves, loops = counts.where(counts.indices != counts.sources), counts.scipy.diagonal() > 0
    structure = Structure(moves.indptr, moves.indices, loops)
    kept = structure.reaching(loops | (np.bincount(structure.class_of)[structure.class_of] > 1))
    if not kept.any():
        raise InvalidChainError("No state was seen twice, so none would be left. Use never_left='absorb'.")
    if kept.all():
        return labels, counts
    members, dropped = np.flatnonzero(kept), np.flatnonzero(~kept)
    notes.append(f"Dropped as dead ends, with the steps into them: {listing(labels.take(dropped[:6]), len(dropped))}.")
    inner = counts.scipy[members][:, members].tocoo()
    return ListedStates(labels.take(members)), Sparse.from_triples(len(members), inner.row, inner.col, inner.data)


def _with_absorption(labels: States, counts: Sparse, absorb: bool, notes: list[str]) -> Sparse:
    unseen = np.diff(counts.indptr) == 0
    stuck, staying = np.flatnonzero(unseen), np.flatnonzero(counts.row_sums(counts.weights) == counts.scipy.diagonal())
    if len(stuck) and not absorb:
        raise InvalidChainError(
            f"No step was seen from {listing(labels.take(stuck[:6]), len(stuck))}: a state that was never left has no "
            "estimate. Pass never_left='absorb' if such states are final, never_left='drop' if the paths were only cut "
            "short there, or a pseudocount."
        )
    if len(staying):
        notes.append(f"Never left, and so absorbing: {listing(labels.take(staying[:6]), len(staying))}.")
    places = counts.indptr[stuck]
    indptr = offsets(np.diff(counts.indptr) + unseen)
    return Sparse(indptr, np.insert(counts.indices, places, stuck), np.insert(counts.weights, places, 1))
