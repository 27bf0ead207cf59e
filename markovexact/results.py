"""What analyses return."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from markovexact.arrays import Array, frozen
from markovexact.states import States
from markovexact.tables import Table, Tabular
from markovexact.text import in_brief, quote
from markovexact.typeset.inline import labels

_SHOWN = 20
_NOTHING_YET = "Nothing has been computed yet."


class StateVector(Tabular):
    """One value for each state: `v[state]`, `np.asarray(v)`, `v.to_dict()`, `v.to_pandas()`.

    As with a pandas Series, iteration gives the values and `in` asks about states.

    >>> pi = mx.MarkovChain([[0.75, 0.25], [0.75, 0.25]], ["dry", "wet"]).stationary_distribution()
    >>> pi["wet"], pi.to_dict()
    (0.25, {'dry': 0.75, 'wet': 0.25})
    """

    def __init__(self, states: States, values: Array, name: str = "value") -> None:
        self.states, self.name = states, name
        self.__name__ = name  # as a function of the state, it goes by this in `explain` and on axes
        self._values = frozen(values)

    def __getitem__(self, state: Any) -> Any:
        position = self.states.index(state)
        return self._plain(slice(position, position + 1))[0]

    def _plain(self, positions: slice) -> list[Any]:
        values = self._values[positions].tolist()
        return list(map(tuple, values) if self._values.ndim == 2 else values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._values, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return len(self._values)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.values())

    def __reversed__(self) -> Iterator[Any]:
        return reversed(self.values())

    def __contains__(self, state: Any) -> bool:
        return state in self.states

    def __eq__(self, other: object) -> bool:
        if isinstance(other, StateVector | Mapping):
            return self.to_dict() == dict(other.items())
        return self.values() == list(other) if isinstance(other, Sequence) else NotImplemented

    def keys(self) -> States:
        return self.states

    def values(self) -> list[Any]:
        return self._plain(slice(None))

    def items(self) -> Iterator[tuple[Any, Any]]:
        return zip(self.states, self.values(), strict=True)

    def to_dict(self) -> dict[Any, Any]:
        """The values, keyed by state."""
        return dict(self.items())

    def to_pandas(self) -> Any:
        """A Series indexed by state, or a DataFrame if each state has several values."""
        import pandas as pd

        values, index = self._values.copy(), pd.Index(list(self.states), tupleize_cols=False)
        return pd.DataFrame(values, index) if values.ndim == 2 else pd.Series(values, index, name=self.name)

    def table(self, most: int = _SHOWN) -> Table:
        """The first `most` states and their values."""
        rows = list(zip(labels(self.states[:most]), self._plain(slice(most)), strict=True))
        notes = [f"The first {len(rows):,} of {len(self):,} states."] if len(rows) < len(self) else []
        return Table("", ("state", self.name), rows, notes)

    def __repr__(self) -> str:
        head = zip(self.states[:_SHOWN], self._plain(slice(_SHOWN)), strict=True)
        shown = ", ".join(f"{quote(state)}: {in_brief(value)}" for state, value in head)
        return f"StateVector({{{shown}{f', … ({len(self):,} states)' if len(self) > _SHOWN else ''}}})"


class Moments(NamedTuple):
    """The mean and the variance of a random quantity."""

    mean: Any
    variance: Any


@dataclass(frozen=True)
class Route:
    """How a result was found. `error` is an estimate in the terms of the accuracy promise, and 0 when exact."""

    method: str
    reason: str
    error: float = 0.0

    def after(self, misses: Sequence[str]) -> "Route":
        """The same route, taken because others failed for these reasons."""
        return replace(self, reason=" and ".join(dict.fromkeys(misses))) if misses else self

    def plus(self, other: "Route") -> "Route":
        """The same route, for a result that also bears the error of another."""
        return replace(self, error=self.error + other.error)

    @property
    def accuracy(self) -> str:
        return f"estimated error {self.error:.1e}" if self.error else "exact"

    def __str__(self) -> str:
        return f"{self.method}, because {self.reason}; {self.accuracy}"


class Explanation(dict[str, Route], Tabular):
    """The route of each result so far, by name. Print it to read it."""

    def __init__(self, routes: Mapping[str, Route], notes: Sequence[str] = ()) -> None:
        super().__init__(routes)
        self.notes = tuple(notes)

    def table(self) -> Table:
        rows = [(name, f"{route.method}, because {route.reason}", route.accuracy) for name, route in self.items()]
        return Table("" if rows else _NOTHING_YET, ("result", "method", "accuracy"), rows, self.notes)

    def __repr__(self) -> str:
        lines = [f"{name}: {route}" for name, route in self.items()] or [_NOTHING_YET]
        return "\n".join([*lines, *self.notes])


class Comparison(NamedTuple):
    """One line of a verdict: what was expected, and what was seen."""

    quantity: str
    expected: Any
    observed: Any
    p_value: float | None = None


@dataclass(frozen=True, repr=False)
class Verdict(Tabular):
    """The outcome of a check. It is truthy when the check passed, and its `repr` says what was compared."""

    passed: bool
    summary: str
    p_value: float | None = None
    comparisons: tuple[Comparison, ...] = ()
    notes: tuple[str, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self.passed

    @property
    def _headline(self) -> str:
        return f"{'passed' if self.passed else 'FAILED'}: {self.summary}{_p_text(self.p_value)}"

    def table(self) -> Table:
        columns = 3 + any(line.p_value is not None for line in self.comparisons)
        rows = [(*line[:3], "" if line.p_value is None else float(f"{line.p_value:.3g}")) for line in self.comparisons]
        headers = "", "exact", "observed", "p-value"
        return Table(self._headline, headers[:columns], [row[:columns] for row in rows], self.notes)

    def __repr__(self) -> str:
        lines = [self._headline]
        for quantity, expected, observed, p_value in self.comparisons:
            lines.append(f"  {quantity}: exact {in_brief(expected)}, observed {in_brief(observed)}{_p_text(p_value)}")
        return "\n".join([*lines, *(f"  {note}" for note in self.notes)])


def _p_text(p_value: float | None) -> str:
    return "" if p_value is None else f" (p = {p_value:.3g})"
