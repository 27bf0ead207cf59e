"""Chains found by exploring a rule: `rule(state) -> {next_state: probability}`."""

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from markovexact import progress
from markovexact.analysis.arguments import choice, require_callable, truth, whole_number
from markovexact.arithmetic.rates import Sparse
from markovexact.arithmetic.validation import Entries
from markovexact.build.symmetry import OrbitRule
from markovexact.chain import MarkovChain
from markovexact.errors import InvalidChainError, TooLargeError
from markovexact.limits import refusing, require_memory
from markovexact.matrices import from_triples
from markovexact.states import ListedStates, require_hashable
from markovexact.text import quote

Rule: TypeAlias = Callable[[Any], Mapping[Any, Any]]

MAX_STATES = 1_000_000
_LOOK_EVERY = 2048  # states between looks at the memory
_MOST_LABEL_SIZE = 2**12  # labels that keep growing make exploring quadratic


@refusing
def from_rule(
    rule: Rule,
    start: Any,
    *,
    canonical: Callable[[Any], Any] | None = None,
    max_states: int = MAX_STATES,
    arithmetic: str | None = None,
) -> MarkovChain:
    """The chain on the states that `rule` reaches from `start`, in the order in which they are found.

    Parameters
    ----------
    rule : callable
        Takes a state, and returns `{next state: probability}`.
    start : hashable
        The first state.
    canonical : callable, optional
        Maps each state to one representative of its orbit under a symmetry of the rule. Only those are then states:
        means and σ² of symmetric functions stay right, but the gap is out of reach. The symmetry is checked on
        every state of a whole chain of up to 100,000, and on a part of every orbit of a larger one.
    max_states : int
        The most states to explore.
    arithmetic : {"float", "rational", "symbolic"}, optional
        By default it follows the probabilities.

    Returns
    -------
    MarkovChain

    Raises
    ------
    InvalidChainError
        If the rule gives no distribution for some state, or `canonical` joins states that move differently.
    TooLargeError
        If the rule reaches more than `max_states` states.

    Examples
    --------
    >>> clock = mx.from_rule(lambda hour: {hour: 0.5, (hour + 1) % 12: 0.5}, start=0)
    >>> clock.n_states
    12
    """
    if canonical is None:
        return MarkovChain(explore(rule, start, None, max_states, arithmetic).entries)
    require_callable(rule=rule, canonical=canonical)
    merged = OrbitRule(partial(moves_from, rule), canonical, arithmetic)
    entries = explore(merged, merged.orbit(require_hashable(start)), None, max_states, arithmetic).entries
    entries.states.orbits = merged.confirmed_orbits(entries.states, start)
    return MarkovChain(entries)


@refusing
def truncate(
    rule: Rule,
    start: Any,
    keep: Callable[[Any], bool],
    *,
    boundary: str = "stay",
    max_states: int = MAX_STATES,
    arithmetic: str | None = None,
) -> MarkovChain:
    """The part of a countable chain where `keep(state)` holds.

    A move out of it stays put (`boundary="stay"`) or goes to `start` (`"reset"`). The observable "boundary" is the
    probability of such a move from each state, so `mean("boundary")` is the flow across the boundary.

    >>> queue = mx.truncate(lambda x: {x + 1: 0.25, max(x - 1, 0): 0.75}, 0, lambda x: x <= 40)
    >>> queue.mean(lambda x: x)
    0.500000000000
    """
    require_boundary(boundary)
    return explore(rule, start, keep, max_states, arithmetic).closed(boundary)


def require_boundary(boundary: Any) -> None:
    choice(boundary, "boundary", ["stay", "reset"])


class Explored:
    """The `entries` among the kept states, and each one's total probability of leaving them."""

    def __init__(
        self, labels: list[Any], counts: list[int], columns: list[int], values: list[Any], arithmetic: Any
    ) -> None:
        n = len(labels)
        targets = np.array(columns, np.intp)
        rows = np.repeat(np.arange(n), counts)
        # Moves out go to one extra state, so that they are read, and checked, like the others.
        states = ListedStates([*labels, _OUTSIDE])
        field, whole, _, rounding = from_triples(states, rows, np.where(targets < 0, n, targets), values, arithmetic)
        self.outflow = field.zeros(n)
        leaves = whole.indices == n
        self.outflow[whole.sources[leaves]] = whole.weights[leaves]
        for row in field.negative(self.outflow)[:1]:
            raise InvalidChainError(f"The rule gives a move out of {quote(labels[row])} a negative probability.")
        inner = whole.where(~leaves)
        self.entries = Entries(
            field, Sparse(inner.indptr[:-1], inner.indices, inner.weights), ListedStates(labels), rounding
        )
        self._whole = Entries(field, whole, states, rounding)

    def closed(self, boundary: str) -> MarkovChain:
        """The chain in which a move out stays put, or goes to the first state."""
        entries, out = self.entries, self.outflow
        matrix, leaving = entries.matrix, np.flatnonzero(out != entries.field.zero)
        rows = np.concatenate([matrix.sources, leaving])
        columns = np.concatenate([matrix.indices, leaving if boundary == "stay" else np.zeros_like(leaving)])
        closed = Sparse.from_triples(matrix.n, rows, columns, np.concatenate([matrix.weights, out[leaving]]))
        chain = MarkovChain(entries._replace(matrix=closed))
        note = f"This is a truncation: {len(leaving):,} states have moves out, and mean('boundary') is their flow."
        observables = {"boundary": entries.field.export_array(out)}
        return chain.from_kernel(chain.kernel, chain.states, observables, [note] if len(leaving) else [])

    def absorbed(self) -> MarkovChain:
        """The chain with one more state, last, in which every move out ends."""
        whole, n = self._whole.matrix, len(self.outflow)
        indptr = np.append(whole.indptr[:-1], whole.nnz + 1).astype(whole.indptr.dtype)
        looped = Sparse(indptr, np.append(whole.indices, np.int32(n)), np.append(whole.weights, self.entries.field.one))
        return MarkovChain(self._whole._replace(matrix=looped))


class _Outside:
    def __repr__(self) -> str:
        return "a state that is not kept"


_OUTSIDE = _Outside()


def explore(
    rule: Rule, start: Any, keep: Callable[[Any], bool] | None, max_states: int, arithmetic: str | None
) -> Explored:
    """Follow `rule` from `start`, breadth first, through the states that `keep` accepts."""
    max_states = whole_number(max_states, "max_states", 1)
    require_callable(rule=rule)
    labels, positions = [require_hashable(start)], {start: 0}
    if keep is not None:
        require_callable(keep=keep)
        if not truth(keep(start), "keep"):
            raise InvalidChainError(f"keep rejects the start {quote(start)}. Start from a state that is kept.")
    counts: list[int] = []
    columns: list[int] = []
    values: list[Any] = []
    with progress.task("Exploring states") as advance:
        for state in labels:
            before = len(values)
            for target, value in moves_from(rule, state).items():
                position = positions.get(target)
                if position is None:
                    if _is_zero(value):
                        continue
                    position = positions[target] = len(labels) if keep is None or truth(keep(target), "keep") else -1
                    if position >= 0:
                        labels.append(target)
                columns.append(position)
                values.append(value)
            counts.append(len(values) - before)
            if len(labels) > max_states or len(counts) % _LOOK_EVERY == 0:
                _require_room(labels, len(values), max_states)
                advance(_LOOK_EVERY)
    return Explored(labels, counts, columns, values, arithmetic)


def _is_zero(value: Any) -> bool:
    """What is no number at all is not 0. It is refused later, with the other entries."""
    try:
        return bool(value == 0 or value == "0")
    except (TypeError, ValueError, ArithmeticError):
        return False


def moves_from(rule: Rule, state: Any) -> Mapping[Any, Any]:
    moves = rule(state)
    if not hasattr(moves, "items"):
        raise InvalidChainError(
            f"The rule returned {quote(moves)} for {quote(state)}. Return {{next state: probability}}."
        )
    return moves


def _require_room(labels: list[Hashable], moves: int, max_states: int) -> None:
    last: Any = labels[-1]
    remedy = "If the chain is infinite, cut it off with mx.truncate and a keep that bounds it"
    if len(labels) > max_states:
        raise TooLargeError(
            f"The rule reaches more than max_states={max_states:,} states, among them {quote(last)}. "
            f"{remedy}; if it is only large, raise max_states."
        )
    if _size(last) > _MOST_LABEL_SIZE + 2 * _size(labels[0]):
        raise TooLargeError(f"The rule's states keep growing: one has {_size(last):,} parts or bits. {remedy}.")
    require_memory(120 * moves, f"Going on past {len(labels):,} states", f"{remedy}.")


def _size(label: Any) -> int:
    """Roughly how much there is to a label: its parts, and the bits of its exact numbers."""
    size, waiting = 0, [label]
    while waiting and size < 2**24:
        part = waiting.pop()
        size += 1
        if isinstance(part, tuple | frozenset):
            waiting.extend(part)
        elif isinstance(part, str | bytes):
            size += len(part)
        elif isinstance(getattr(part, "numerator", None), int):
            size += (part.numerator.bit_length() + part.denominator.bit_length()) // 8
    return size
