"""The immutable chain that every analysis takes: labels, a kernel, observables, and a bounded cache."""

import threading
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from markovexact.arithmetic.protocol import Field, Kernel, Solved
from markovexact.arrays import Array, frozen
from markovexact.results import Route, StateVector
from markovexact.states import States
from markovexact.structure import Structure

_CACHED_RESULTS = 16
_EXPLAINED_RESULTS = 200


class TransitionReward(np.ndarray):
    """An observable that is paid on transitions, held as its expected amount in a step, or a unit of time, by state.

    That settles means and totals. It is no function of the state, so its variances are not those of these values.
    """


class TransitionRewardVector(StateVector):
    """A `TransitionReward` as users get it, so that it is still known for one when it comes back as `f`."""


class Core:
    """The data of a chain. `kernel`, `field`, `structure` and the methods here are for writing analyses."""

    kernel: Kernel
    #: The labels, in order.
    states: States
    #: Values of each named function, in the numbers that users see or as integers, so they suit any arithmetic.
    named_functions: Mapping[str, Array]
    #: What was done to the input, such as rescaled rows. `explain` shows them.
    notes: tuple[str, ...]
    routes: dict[str, Route]
    _results: dict[Hashable, Solved]
    _lock: threading.Lock

    @classmethod
    def from_kernel(
        cls, kernel: Kernel, states: States, observables: Mapping[str, Array] | None = None, notes: Iterable[str] = ()
    ) -> Self:
        """A chain from parts that are known to be valid."""
        chain = cls.__new__(cls)
        chain.__setstate__((kernel, states, dict(observables or {}), tuple(notes)))
        return chain

    def __getstate__(self) -> tuple[Any, ...]:
        return self.kernel, self.states, dict(self.named_functions), self.notes

    def __setstate__(self, parts: tuple[Any, ...]) -> None:
        kernel, states, observables, notes = parts
        functions = MappingProxyType({name: frozen(values) for name, values in observables.items()})
        self.__dict__.update(kernel=kernel, states=states, named_functions=functions, notes=notes)
        self.__dict__.update(routes={}, _results={}, _lock=threading.Lock())

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"A chain is immutable, so {name!r} cannot be set. Build a new chain.")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    @property
    def field(self) -> Field:
        return self.kernel.field

    @property
    def structure(self) -> Structure:
        return self.kernel.structure

    @property
    def n_states(self) -> int:
        """The number of states."""
        return self.kernel.n

    @property
    def arithmetic(self) -> str:
        """The kind of number: "float", "rational" or "symbolic"."""
        return self.field.name

    @property
    def observables(self) -> Mapping[str, StateVector]:
        """The named functions of the state. Any `f` may be one of these names."""
        vectors = {}
        for name, values in self.named_functions.items():
            kind = TransitionRewardVector if isinstance(values, TransitionReward) else StateVector
            vectors[name] = kind(self.states, np.asarray(values), name)
        return MappingProxyType(vectors)

    def index(self, state: Any) -> int:
        """The position of a state."""
        return self.states.index(state)

    def vector(self, numbers: Array, name: str) -> StateVector:
        """A vector of the field's numbers, as users get it."""
        return StateVector(self.states, self.field.export_array(numbers), name)

    def record(self, name: str, solved: Solved) -> Any:
        """Note a result's route for `explain`, and return its value."""
        self._keep(self.routes, name, solved.route, _EXPLAINED_RESULTS)
        return solved.value

    def cached(self, key: Hashable, solve: Callable[[], Solved]) -> Solved:
        """The result of `solve`, which is kept for a while under `key`."""
        solved = self._results.get(key) or solve()
        self._keep(self._results, key, solved, _CACHED_RESULTS)
        return solved

    def _keep(self, store: dict[Any, Any], key: Hashable, value: Any, most: int) -> None:
        with self._lock:
            store.pop(key, None)
            store[key] = value
            if len(store) > most:
                del store[next(iter(store))]


def transition_rewards(observables: Mapping[str, Array]) -> list[str]:
    """The names of the observables that are paid on transitions."""
    return [name for name, values in observables.items() if isinstance(values, TransitionReward)]


def with_transition_rewards(observables: Mapping[str, Array], names: Collection[str]) -> dict[str, Array]:
    """The observables, with those of these names marked as paid on transitions."""
    return {name: values.view(TransitionReward) if name in names else values for name, values in observables.items()}


def fingerprint(numbers: Array) -> Hashable:
    """A cache key for a vector, by value."""
    return tuple(numbers.tolist()) if numbers.dtype == object else np.ascontiguousarray(numbers).tobytes()
