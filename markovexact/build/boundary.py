"""The two fates of a path that leaves a truncation: it comes back at once, or it never does.

Sending such paths back gives the right limit if the countable chain is positive recurrent, or is absorbed in a finite
mean time. A truncation shows that by two numbers that fall to 0 as it grows: its `far_share` and its `escape`.
"""

from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import Floats, Mask
from markovexact.build.rules import Explored
from markovexact.chain import ContinuousChain, MarkovChain

_REMOTE = 1e18  # beyond any state that a truncation reaches
_RAREST = 1e-300


class Truncation:
    """Some states of a countable chain, nearest first. In `reset`, a move out goes to the first of them."""

    def __init__(self, found: Explored) -> None:
        self._found, self.reset = found, found.closed("reset")
        self._leaving = np.flatnonzero(found.outflow != found.entries.field.zero)
        self.is_whole = not len(self._leaving)

    @cached_property
    def floats(self) -> MarkovChain:
        return _in_floats(self.reset)

    @cached_property
    def _absorbed(self) -> MarkovChain:
        return _in_floats(self._found.absorbed())

    @cached_property
    def _shares(self) -> Floats:
        """The long-run share of time in each state, if a path that ends in a closed class starts again."""
        chain = self.floats
        if not chain.is_irreducible:
            ends = np.flatnonzero(chain.structure.recurrent)
            again = sparse.csr_array((np.ones(len(ends)), (ends, np.zeros_like(ends))), (chain.n_states,) * 2)
            return np.asarray(ContinuousChain(chain.kernel.rates.scipy + again).stationary_distribution())
        return np.asarray(chain.stationary_distribution())

    @cached_property
    def _home(self) -> Mask:
        """The closed classes of the countable chain that were found, or else the likeliest state."""
        if not self.floats.is_irreducible:
            return self.floats.structure.recurrent
        return np.arange(self.reset.n_states) == self._shares.argmax()

    @property
    def flow(self) -> float:
        """The long-run probability that a step tries to leave."""
        return float(self._shares @ self.reset.field.floats(self._found.outflow)) if self.floats.is_irreducible else 0.0

    @property
    def far_share(self) -> float:
        """The share of time in the further half of the states."""
        return float(self._shares[self.reset.n_states // 2 :].sum())

    @cached_property
    def escape(self) -> float:
        """The probability of leaving before coming home."""
        if self._home[0]:
            return 0.0
        states = self._absorbed.states
        chances = self._absorbed.hitting_probabilities(states[-1], avoid=states.take(np.flatnonzero(self._home)))
        return float(chances[states[0]])

    def returning(self) -> MarkovChain:
        """The chain in which a move out comes back: to the start, or home if home never leads to the start."""
        entries, leaving = self._found.entries, self._leaving
        home = int(self._home.argmax())
        if home == 0 or not self.floats.is_irreducible:
            return self.reset
        if self._absorbed.structure.reaching(np.arange(self._absorbed.n_states) == 0)[home]:
            return self.reset
        rows = np.concatenate([entries.matrix.sources, leaving])
        columns = np.concatenate([entries.matrix.indices, np.full_like(leaving, home)])
        weights = np.concatenate([entries.matrix.weights, self._found.outflow[leaving]])
        chain = MarkovChain(entries._replace(matrix=Sparse.from_triples(entries.matrix.n, rows, columns, weights)))
        return chain.from_kernel(chain.kernel, chain.states, self.reset.named_functions, self.reset.notes)

    def losing(self) -> list[MarkovChain]:
        """Float chains in which a move out ends in a remote state: one far above all others, and one far below.

        Each holds both of those states, so it has no single π, just as a chain that drifts away has none.
        """
        matrix, kept = sparse.block_diag([self._absorbed.to_scipy(), [[1.0]]], "csr"), list(self.reset.states)
        ends = [_remote(kept[-1], place) for place in (_REMOTE, -_REMOTE)]
        if ends[0] == ends[1] or any(end in self.reset.states for end in ends):
            ends = ["beyond the truncation", "also beyond the truncation"]
        return [MarkovChain(matrix, kept + pair) for pair in (ends, ends[::-1])]


def _in_floats(chain: MarkovChain) -> MarkovChain:
    """The chain in floats, in which a step that is too rare for them is still possible."""
    if chain.arithmetic == "float":
        return chain
    steps = chain.kernel.matrix()
    chances = np.maximum(chain.field.floats(steps.weights), _RAREST)
    floats = MarkovChain(sparse.csr_array((chances, steps.indices, steps.indptr), (steps.n, steps.n)))
    observables = {name: values.astype(float) for name, values in chain.named_functions.items()}
    return floats.from_kernel(floats.kernel, chain.states, observables)


def _remote(label: Any, place: float) -> Any:
    """A label of the same form, so that the user's functions take it, with every number at `place`."""
    if isinstance(label, tuple):
        parts = [_remote(part, place) for part in label]
        return label._make(parts) if hasattr(label, "_make") else tuple(parts)
    return place if isinstance(label, Real) else label
