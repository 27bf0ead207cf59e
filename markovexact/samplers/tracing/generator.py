"""What the three stand-ins for `rng` share. Each derives from its real class, and draws from the tape."""

import math
import random
from collections.abc import Callable
from typing import Any, ClassVar, NoReturn, TypeVar

import numpy as np

from markovexact.errors import InvalidChainError, MarkovError, TooLargeError
from markovexact.samplers.tracing.draws import Draws
from markovexact.samplers.tracing.tape import Tape

#: The libraries, by the names that `generator=` takes, and some sets of them.
REAL: dict[str, type] = {"random": random.Random, "numpy": np.random.Generator, "legacy": np.random.RandomState}
ALL = frozenset(REAL)
NUMPYS = frozenset({"numpy", "legacy"})
WITH_RANDINT = frozenset({"legacy", "random"})

_UNBOUNDED = "geometric", "poisson", "negative_binomial", "logseries", "zipf", "tomaxint"
_RAW = "bit_generator", "spawn", "seed", "getstate", "setstate", "get_state", "set_state", "bytes", "randbytes"
_Kind = TypeVar("_Kind", bound=type)


class StandIn:
    """It keeps what the calls so far say about the other libraries.

    `possible` holds those that accept all the calls, and `alike` those that would also have answered them in the same
    way. `inspected` says that the step asked what kind of generator it has, so it may make other calls of another.
    """

    library: ClassVar[str]
    title: ClassVar[str]

    def __init__(self, tape: Tape, draws: Draws) -> None:
        self._tape, self._draws = tape, draws
        self.possible = self.alike = ALL
        self.inspected = False

    def _only_in(self, libraries: frozenset[str]) -> None:
        if not self.possible <= libraries:
            self.possible &= libraries
            self.alike &= libraries

    def _swap_at_random(self, x: Any) -> None:
        """The shuffle of Fisher and Yates. Where `x[i]` is a view, it loses items just as the real one does."""
        self._tape.require_few(math.factorial(min(len(x), 30)))
        for i in reversed(range(1, len(x))):
            j = self._draws.among(i, -1, -1)
            x[i], x[j] = x[j], x[i]

    def __reduce__(self) -> NoReturn:
        self._tape.refuse("A copy of rng would repeat its draws, which cannot be enumerated. Use rng itself.")

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        self.inspected = True  # `isinstance` comes here when it is about to say no
        return type(self)


def refusing_the_rest(real: type) -> Callable[[_Kind], _Kind]:
    """Any method that a stand-in leaves alone would draw real numbers, and so would those of later releases."""

    def complete(kind: _Kind) -> _Kind:
        written = {name for base in kind.__mro__ if issubclass(base, StandIn) for name in vars(base)}
        for name in set(dir(real)) - written:
            if name[0].islower():
                setattr(kind, name, _refused(name))
        for name in {name for other in REAL.values() for name in dir(other)} - set(dir(kind)):
            if name[0].islower():
                setattr(kind, name, _missing(name))
        return kind

    return complete


def _missing(name: str) -> property:
    """A method of another library's. To ask for it and go on is to inspect the generator."""

    def miss(rng: StandIn) -> NoReturn:
        rng.inspected = True
        raise AttributeError(f"{rng.title} has no attribute {name!r}", name=name, obj=rng)

    return property(miss)


def _refused(name: str) -> Any:
    kind: type[MarkovError] = InvalidChainError
    if name in _UNBOUNDED:
        cause = f"rng.{name} has no bound, so it has too many branches. Draw from a table with rng.choice(n, p=…)."
        kind = TooLargeError
    elif name in _RAW:
        cause = (
            f"rng.{name} reaches the generator's raw state, which cannot be enumerated. Draw from rng itself, in "
            "Python: in place of each function compiled by Numba that is given rng, call its py_func."
        )
    elif name in ("permuted", "multivariate_hypergeometric"):
        cause = f"rng.{name} cannot be followed. Write it with rng.permutation or rng.choice."
    else:
        cause = (
            f"rng.{name} is a continuous draw, which cannot be enumerated. Draw from finitely many values with "
            "rng.choice, or compare a uniform draw, as in -np.log(rng.random()) > x."
        )

    def refuse(rng: StandIn, *arguments: Any, **options: Any) -> NoReturn:
        rng.alike = frozenset({rng.library})
        rng._tape.refuse(cause, kind)

    return property(refuse) if name == "bit_generator" else refuse
