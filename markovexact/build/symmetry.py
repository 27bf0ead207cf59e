"""A rule on states, turned into a rule on the orbits that a canonical form names.

That is sound only if all the states of an orbit have the same probability of a step into each orbit (Kemeny and
Snell's lumpability). A rule can be checked only state by state, so the check walks the whole chain, up to a limit.
"""

import random
import sys
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from markovexact import progress
from markovexact.arithmetic import field_for
from markovexact.arrays import Indices
from markovexact.errors import InvalidChainError
from markovexact.states import Orbits, States, require_hashable
from markovexact.text import in_brief, quote

#: The check stops once it has met this many states, or `_STATES_PER_ORBIT` times the orbits if that is more.
MOST_CHECKED = 100_000
_STATES_PER_ORBIT = 4
_LABEL_BYTES = 1000  # a larger label counts as several states, so that memory stays bounded too
_ROUNDING = 1e-12  # of a move's probability
_STAY_ROUNDING = 1e-9  # of a whole row, since staying is often written as what is left of it


@dataclass(frozen=True, eq=False)
class ListedOrbits(Orbits):
    """Orbits whose twins are stored one by one. `orbit_of` leads from each to its representative."""

    orbit_of: Mapping[Any, Any]

    @cached_property
    def _twins_of(self) -> dict[Any, list[Any]]:
        grouped: dict[Any, list[Any]] = {}
        for twin, orbit in self.orbit_of.items():
            grouped.setdefault(orbit, []).append(twin)
        return grouped

    def representative(self, state: Any) -> Any:
        try:
            return self.orbit_of.get(state, state)
        except TypeError:
            return state

    def twins(self, representatives: Sequence[Any]) -> tuple[Indices, list[Any]]:
        groups = [self._twins_of.get(state, []) for state in representatives]
        return np.repeat(np.arange(len(groups)), list(map(len, groups))), [twin for group in groups for twin in group]

    def agrees_with(self, other: Orbits) -> bool:
        if not isinstance(other, ListedOrbits):
            return False
        if self.assumed and other.assumed:  # each knows only the states that its own check met
            return all(other.orbit_of.get(twin, orbit) == orbit for twin, orbit in self.orbit_of.items())
        return self.orbit_of == other.orbit_of


class OrbitRule:
    """`rule`, with every next state replaced by its canonical form."""

    def __init__(
        self, rule: Callable[[Any], Mapping[Any, Any]], canonical: Callable[[Any], Any], arithmetic: str | None
    ) -> None:
        self._rule, self._canonical, self._arithmetic = rule, canonical, arithmetic
        self._texts: dict[str, Any] = {}

    def __call__(self, state: Any) -> dict[Any, Any]:
        return self._moves(state, self.orbit)

    def orbit(self, state: Any) -> Any:
        """The canonical form of a state."""
        return require_hashable(self._canonical(state))

    def _moves(self, state: Any, orbit_of: Callable[[Any], Any]) -> dict[Any, Any]:
        merged: dict[Any, Any] = {}
        for target, value in self._rule(state).items():
            chance = self._summable(value)
            if chance != 0:
                orbit = orbit_of(target)
                merged[orbit] = merged[orbit] + chance if orbit in merged else chance
        return merged

    def _summable(self, value: Any) -> Any:
        if isinstance(value, int | float | Fraction | np.floating):
            return value
        if isinstance(value, str) and value in self._texts:
            return self._texts[value]
        field = field_for([value], self._arithmetic)
        number = field.export(field.number(value))
        if isinstance(value, str):
            self._texts[value] = number
        return number

    def confirmed_orbits(self, states: States, start: Any) -> ListedOrbits | None:
        """The orbits of these representatives, or None if each is alone in its own.

        Raises `InvalidChainError` if a state moves differently from its representative.
        """
        for state in states:
            if self.orbit(state) not in {state}:
                raise InvalidChainError(
                    f"canonical gives {quote(state)}, and turns that into {quote(self.orbit(state))}. "
                    "A canonical form must be its own canonical form."
                )
        search = _Search(states, self.orbit)
        search.meet(start)
        expected = {state: self._moves(state, search.meet) for state in states}
        checked = 0
        with progress.task("Checking the symmetry") as advance:
            while search.turns and (search.is_complete or checked < len(states)):  # each orbit gets a turn
                state, twin = search.next_twin()
                self._require_alike(state, twin, expected[state], self._moves(twin, search.meet))
                checked += 1
                advance()
        if not search.orbit_of:
            return None
        assumed = (
            f"The whole chain is too large to visit. The symmetry of the rule was checked on {checked + len(states):,} "
            f"states, that of functions and sets is checked on {len(search.orbit_of) + len(states):,}, and beyond "
            "those it is your assumption."
        )
        return ListedOrbits(search.orbit_of, assumed="" if search.is_complete else assumed)

    def _require_alike(self, state: Any, twin: Any, ours: dict[Any, Any], theirs: dict[Any, Any]) -> None:
        if ours == theirs:
            return
        orbits = list(ours | theirs)
        values = [moves.get(orbit, 0) for moves in (ours, theirs) for orbit in orbits]
        field = field_for(values, self._arithmetic)
        left, right = field.array(values).reshape(2, -1)
        differs = field.differ(left, right, _ROUNDING)
        if state in orbits:
            own = [orbits.index(state)]
            differs[own] = field.differ(left[own] + field.one, right[own] + field.one, _STAY_ROUNDING)
        if differs.any():
            orbit = orbits[differs.argmax()]
            raise InvalidChainError(
                f"canonical puts {quote(state)} and {quote(twin)} in one orbit, but they reach the orbit of "
                f"{quote(orbit)} with probabilities {in_brief(ours.get(orbit, 0))} and "
                f"{in_brief(theirs.get(orbit, 0))}. Use a symmetry of the rule."
            )


class _Search:
    """A walk over the whole chain. The orbits take turns, so a walk that is cut short has covered the small ones."""

    def __init__(self, states: States, canonical: Callable[[Any], Any]) -> None:
        self._canonical, self._representatives = canonical, {state: state for state in states}
        self._waiting: dict[Any, list[Any]] = {}
        self._random, self._room = random.Random(0), max(MOST_CHECKED, _STATES_PER_ORBIT * len(states))
        #: Whether there was room for every twin so far.
        self.is_complete = True
        #: The representative of each twin that was met.
        self.orbit_of: dict[Any, Any] = {}
        #: The orbits that have twins waiting.
        self.turns: deque[Any] = deque()

    def meet(self, state: Any) -> Any:
        """The representative of a state. A twin that is new waits for its orbit's turn."""
        if state in self.orbit_of:
            return self.orbit_of[state]
        if state in self._representatives:
            return state
        orbit = self._canonical(state)
        if orbit in self._representatives:  # a move to any other orbit is about to be refused
            self._keep(state, self._representatives[orbit])
        return orbit

    def _keep(self, twin: Any, orbit: Any) -> None:
        if self._room <= 0 and orbit in self._waiting:  # there is always room for an orbit's first twin
            self.is_complete = False
            return
        self._room -= 1 + sys.getsizeof(twin) // _LABEL_BYTES
        self.orbit_of[twin] = orbit
        waiting = self._waiting.setdefault(orbit, [])
        if not waiting:
            self.turns.append(orbit)
        waiting.append(twin)

    def next_twin(self) -> tuple[Any, Any]:
        """The orbit whose turn it is, and one of its waiting twins, drawn at random."""
        orbit = self.turns.popleft()
        waiting = self._waiting[orbit]
        drawn = self._random.randrange(len(waiting))
        waiting[drawn], waiting[-1] = waiting[-1], waiting[drawn]
        twin = waiting.pop()
        if waiting:
            self.turns.append(orbit)
        return orbit, twin
