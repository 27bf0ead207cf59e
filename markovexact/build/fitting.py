"""Estimate a chain from observed sequences, by maximum likelihood."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from markovexact.analysis.state_matrix import StateMatrix, require_square_table
from markovexact.arithmetic import field_named
from markovexact.arithmetic.rates import Sparse
from markovexact.arithmetic.validation import Entries
from markovexact.arrays import Indices, objects, offsets
from markovexact.chain import MarkovChain
from markovexact.errors import InvalidChainError
from markovexact.matrices import is_instance
from markovexact.simulation.path import Path
from markovexact.states import ListedStates, States, as_states
from markovexact.structure import Structure
from markovexact.text import listing, quote

_GAP = -1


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
        from scipy.special import ndtri

        if not 0 < confidence < 1:
            raise InvalidChainError(f"confidence is {quote(confidence)}. Give a number between 0 and 1, such as 0.95.")
        (counts, seen), z = self._observed(), ndtri((1 + confidence) / 2)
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


def fit(
    paths: Iterable[Any],
    states: Iterable[Any] | None = None,
    *,
    never_left: str | None = None,
    pseudocount: Any = 0,
    arithmetic: str = "float",
) -> FittedChain:
    """The chain whose probabilities are the observed frequencies of steps, with `counts` and `standard_errors`.

    `paths` is one sequence of states, a list of such lists or arrays, or a table with a path in each row. A tuple is
    a label, not a path. None and NaN are gaps, across which no step is counted. States come in the order of `states`,
    else ascending if they are integers, else as they first appear.

    The data say nothing about a state from which no step was seen, so that is an error, unless `never_left` is
    "absorb" (it stays put for good) or "drop" (it goes, with the steps that lead only to it), or a `pseudocount` is
    added to every count.

    >>> chain = mx.fit(["dry", "dry", "wet", "dry", "dry", "dry"])
    >>> chain.probability("dry", "wet"), chain.standard_errors["dry", "wet"]
    (0.25, 0.216506350946)
    """
    if never_left not in (None, "absorb", "drop"):
        raise InvalidChainError(f"never_left is {quote(never_left)}. Use 'absorb' or 'drop'.")
    field = field_named(arithmetic)
    prior = field.array([pseudocount])
    if len(field.negative(prior)):
        raise InvalidChainError(f"pseudocount is {quote(pseudocount)}. Give a number of at least 0.")
    labels, counts = _count(paths, states)
    notes = [f"Estimated from {counts.weights.sum():,} observed steps."]
    if never_left == "drop":
        labels, counts = _without_dead_ends(labels, counts, notes)
    if prior[0] != field.zero:
        require_square_table(counts.n, 6, "Leave pseudocount at 0.")
        weights = Sparse.from_dense(field.array(counts.dense().ravel()).reshape(counts.n, -1) + prior[0])
    else:
        closed = _with_absorption(labels, counts, never_left == "absorb", notes)
        weights = Sparse(closed.indptr, closed.indices, field.array(closed.weights))
    chances = weights.weights / weights.per_entry(weights.row_sums(weights.weights))
    kernel = MarkovChain(Entries(field, Sparse(weights.indptr, weights.indices, chances), labels)).kernel
    return _fitted((kernel, labels, {}, tuple(notes)), counts)


def _count(paths: Any, states: Iterable[Any] | None) -> tuple[States, Sparse]:
    sequences = _sequences(paths)
    codes, seen = _encoded(sequences)
    if states is None:
        are_integers = all(issubclass(kind, Integral) for kind in set(map(type, seen)))
        labels: States = ListedStates(sorted(seen) if are_integers else seen)
    else:
        given = states if isinstance(states, States | set | frozenset) else list(states)
        labels = as_states(given, len(given))
    visited = np.append(labels.positions(seen), _GAP).astype(np.int32)[codes]
    counted = (visited[:-1] != _GAP) & (visited[1:] != _GAP)
    ends = np.cumsum([len(sequence) for sequence in sequences]) - 1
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


def _sequences(paths: Any) -> list[Any]:
    paths = paths.to_numpy() if is_instance(paths, "pandas", "DataFrame") else paths
    if not isinstance(paths, Iterable) or isinstance(paths, Mapping | set | frozenset):
        raise InvalidChainError(f"{quote(paths)} is not a path. Give a list of states, or a list of such lists.")
    if isinstance(paths, np.ndarray) and paths.ndim > 2:
        raise InvalidChainError(f"The paths have shape {paths.shape}. Give one path in each row, with hashable states.")
    paths = paths if isinstance(paths, Path | np.ndarray | list) else list(paths)
    first = paths[0] if len(paths) else None
    several = isinstance(first, list | np.ndarray | Path | range) or is_instance(first, "pandas", "Series")
    sequences = list(paths) if several else [paths]
    for sequence in sequences:
        if not hasattr(sequence, "__len__"):
            raise InvalidChainError(
                f"{quote(sequence)} is not a path, as the first item is. Give a list for each path."
            )
        if isinstance(sequence, Path) and sequence.times is not None:
            raise InvalidChainError("This path is in continuous time. To fit its jump chain, pass list(path).")
    return sequences


def _encoded(sequences: list[Any]) -> tuple[Indices, list[Any]]:
    """All the paths end to end, as positions among the labels that occur, or −1 at a gap."""
    import pandas as pd

    if all(isinstance(path, Path) and path.states is sequences[0].states for path in sequences):
        codes, seen = pd.factorize(np.concatenate([path.indices for path in sequences]))
        return codes, sequences[0].states.take(seen)
    if all(isinstance(path, np.ndarray) and path.ndim == 1 and path.dtype.kind in "iuf" for path in sequences):
        joined = np.concatenate(sequences)
        if joined.dtype.kind == "i" and len(joined) and 0 <= joined.min() <= joined.max() < 4 * len(joined):
            present = np.bincount(joined) > 0
            return (present.cumsum() - 1)[joined], present.nonzero()[0].tolist()
    else:
        joined = np.concatenate([objects(path) for path in sequences])
    try:
        codes, seen = pd.factorize(joined)
    except TypeError as error:
        raise InvalidChainError(f"A state is not hashable: {error}. Use numbers, text or tuples of those.") from None
    labels = [label.item() if isinstance(label, np.generic) else label for label in seen.tolist()]
    if all(isinstance(label, float) and label.is_integer() for label in labels):  # as a column with gaps holds them
        labels = list(map(int, labels))
    return codes, labels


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
