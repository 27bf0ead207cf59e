"""What PRISM's and Storm's files have in common: deadlocks, labels and rewards."""

from collections.abc import Iterable
from typing import NoReturn

import numpy as np

from markovexact.arithmetic.rates import Sparse
from markovexact.arithmetic.validation import Entries
from markovexact.arrays import Array, Indices
from markovexact.core import Core, TransitionReward, transition_rewards
from markovexact.errors import InvalidChainError
from markovexact.formats.source import Contents
from markovexact.formats.triples import Listed
from markovexact.limits import require_memory
from markovexact.matrices import without_diagonal
from markovexact.text import listing, quote

_OTHER_MODELS = {
    "mdp": "a Markov decision process (MDP)",
    "pomdp": "a partially observable Markov decision process (POMDP)",
    "ma": "a Markov automaton, which is a decision process",
    "markovautomaton": "a Markov automaton, which is a decision process",
    "lts": "a labelled transition system (LTS), which is a decision process",
    "idtmc": "an interval model (IDTMC)",
    "imdp": "an interval Markov decision process (IMDP)",
    "interval": "an interval model",
}
#: Our own comment before rewards that are paid on transitions, but written as their expected amounts from each state.
EXPECTED_REWARDS = "Expected amounts of transition rewards"


def refuse_model(kind: str, evidence: str = "") -> NoReturn:
    name = _OTHER_MODELS.get(kind.lower().replace(" ", ""), f"a model of type {quote(kind)}")
    remedy = "Fix one value in each interval" if "interval" in name else "Resolve its choices with a strategy"
    raise InvalidChainError(f"It holds {name}, not a Markov chain{evidence}. {remedy}, and export the DTMC or CTMC.")


def is_continuous(kind: str) -> bool:
    if kind.lower() not in ("dtmc", "ctmc"):
        refuse_model(kind)
    return kind.lower() == "ctmc"


class Model:
    """Transitions as a model checker lists them, to which labels and rewards are added."""

    def __init__(self, transitions: Listed, entries: Entries, continuous: bool) -> None:
        #: The file's lines, of which several may lead from one state to one target. `entries` has their sums.
        self.transitions = transitions
        self.entries, self.continuous, self.n = entries, continuous, entries.matrix.n
        self.notes: list[str] = []
        self._labels: dict[str, Array] = {}
        self._rewards: dict[str, Array] = {}
        self._on_transitions: set[str] = set()

    def require_room(self, more_rewards: int = 1) -> None:
        count = len(self._labels) + 8 * (len(self._rewards) + more_rewards)
        require_memory(count * self.n, "Its labels and rewards", "Export fewer of them.")

    def add_label(self, name: str, states: Indices | list[int]) -> None:
        if name not in self._labels:
            self.require_room()
            self._labels[name] = np.zeros(self.n, np.int8)
        self._labels[name][states] = 1

    def add_reward(self, name: str, values: Array) -> None:
        self.require_room()
        self._rewards[name] = self._rewards[name] + values if name in self._rewards else values

    def add_transition_reward(self, name: str, paid: Array) -> None:
        """A reward with an amount for each line of `transitions`.

        If all steps from a state pay alike, it is a function of the state. In continuous time it never is, since it
        comes in lumps, at random times.
        """
        field, origins, weights = self.entries.field, self.transitions.positions[0], self.transitions.values
        possible = weights != field.zero
        origins, weights, paid = origins[possible], weights[possible], paid[possible]
        by_state = field.zeros(self.n)
        if not self.continuous:
            by_state[origins] = paid
        if (paid != by_state[origins]).any():
            self.mark_as_expected([name])
            by_state, totals = field.zeros(self.n), field.zeros(self.n)
            np.add.at(by_state, origins, weights * paid)
            if not self.continuous:  # a row that misses 1 is going to be rescaled
                np.add.at(totals, origins, weights)
                by_state /= np.where(totals == field.zero, field.one, totals)
        self.add_reward(name, by_state)

    def mark_as_expected(self, names: Iterable[str]) -> None:
        """These rewards are paid on transitions, and their values are the expected amounts from each state."""
        self._on_transitions.update(names)

    def contents(self) -> Contents:
        observables, notes = dict(self._labels), list(self.notes)
        for name, values in self._rewards.items():
            key = name
            while key in observables or (key != name and key in self._rewards):
                key += "_reward"
            exported = self.entries.field.export_array(values)
            observables[key] = exported.view(TransitionReward) if name in self._on_transitions else exported
        if names := transition_rewards(observables):
            notes.append(f"Of the transition rewards {listing(names, len(names))}, only means and totals are known.")
        if self.continuous:
            return Contents(without_diagonal(self.entries), True, observables, notes)
        entries, stuck = with_deadlocks_fixed(self.entries)
        if len(stuck):
            notes.append(f"States without transitions were made absorbing: {listing(stuck.tolist(), len(stuck))}.")
        return Contents(entries, False, observables, notes, rounded=True)


def with_deadlocks_fixed(entries: Entries) -> tuple[Entries, Indices]:
    """The entries with a self-loop on each state that has no transition, as both tools add, and those states."""
    matrix, field = entries.matrix, entries.field
    stuck = np.flatnonzero(np.diff(matrix.indptr) == 0)
    if len(stuck):
        weights = np.append(matrix.weights, field.zeros(len(stuck)) + field.one)
        rows, columns = np.append(matrix.sources, stuck), np.append(matrix.indices, stuck)
        entries = entries._replace(matrix=Sparse.from_triples(matrix.n, rows, columns, weights))
    return entries, stuck


def transitions_of(chain: Core) -> Sparse:
    """The transitions to write. Both tools expect one from every state, so a dead end gets a self-loop."""
    if not chain.kernel.is_continuous:
        return chain.kernel.matrix()
    return with_deadlocks_fixed(Entries(chain.field, chain.kernel.rates, chain.states))[0].matrix
