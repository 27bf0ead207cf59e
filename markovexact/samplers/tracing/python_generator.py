"""The stand-in for `random.Random`. Where it can, it runs the standard library's own code on the tape's draws."""

import math
import operator
import random
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from markovexact.samplers.tracing.chances import is_symbolic
from markovexact.samplers.tracing.draws import Draws
from markovexact.samplers.tracing.generator import WITH_RANDINT, StandIn, refusing_the_rest
from markovexact.samplers.tracing.tape import Tape
from markovexact.samplers.tracing.uniform import UniformDraw

_Real = random.Random
_OWN = frozenset({"random"})


@refusing_the_rest(_Real)
class TracingRandom(StandIn, _Real):
    """`drew_upper_end` says that `randint` was called, whose upper end `RandomState` would have left out."""

    library, title = "random", "random.Random"

    def __new__(cls, tape: Tape, draws: Draws) -> "TracingRandom":
        return _Real.__new__(cls)

    def __init__(self, tape: Tape, draws: Draws) -> None:
        StandIn.__init__(self, tape, draws)
        super(_Real, self).seed(0)
        self.drew_upper_end = False

    def _randbelow(self, n: int) -> int:
        return self._draws.among(0, n)

    def random(self) -> Any:
        return UniformDraw(self._tape, [self._draws.unit])

    def uniform(self, a: Any, b: Any) -> Any:
        self.alike &= _OWN
        return self.random() if type(a) is type(b) is int and (a, b) == (0, 1) else a + (b - a) * self.random()

    def randrange(self, start: Any, stop: Any = None, step: Any = 1) -> int:
        self.possible = self.alike = _OWN
        if stop is None and type(start) is int and step == 1:
            return self._draws.among(0, start)
        return _Real.randrange(self, start, stop, step)

    def randint(self, a: Any, b: Any) -> int:
        self.possible &= WITH_RANDINT
        self.alike, self.drew_upper_end = _OWN, True
        if type(a) is type(b) is int:
            return self._draws.among(a, b + 1)
        possible, drawn = self.possible, _Real.randint(self, a, b)
        self.possible = possible  # its call of randrange is not the step's
        return drawn

    def getrandbits(self, k: int, /) -> int:
        return self.randrange(1 << operator.index(k))

    def binomialvariate(self, n: int = 1, p: Any = 0.5) -> int:
        self._only_in(_OWN)
        return self._draws.binomial(n, p)

    def choice(self, seq: Any) -> Any:
        if not _is_vector(seq):
            self.alike &= _OWN
        if len(seq) == 0:
            raise IndexError("Cannot choose from an empty sequence")
        return seq[self._draws.among(0, len(seq))]

    def shuffle(self, x: Any) -> None:
        if type(x) is not list and not _is_vector(x):
            self.alike &= _OWN
        self._swap_at_random(x)

    def choices(self, population: Any, weights: Any = None, *, cum_weights: Any = None, k: int = 1) -> list[Any]:
        self._only_in(_OWN)
        if weights is None and cum_weights is None:
            return [population[self._draws.among(0, len(population))] for _ in range(k)]
        if weights is None:
            chances = [high - low for low, high in pairwise([0, *cum_weights])] if _add_plainly(cum_weights) else []
        else:
            weights = list(weights)
            chances = weights if cum_weights is None else []
        if len(chances) == len(population) and _add_plainly(chances):
            return [population[self._draws.weighted(chances)] for _ in range(k)]
        return _Real.choices(self, population, weights, cum_weights=cum_weights, k=k)

    def sample(self, population: Any, k: int, *, counts: Any = None) -> list[Any]:
        self._only_in(_OWN)
        if counts is not None or not isinstance(population, Sequence):
            return _Real.sample(self, population, k, counts=counts)  # which raises, or comes back without counts
        return [population[position] for position in self._draws.distinct(len(population), k)]


def _is_vector(items: Any) -> bool:
    """Whether this is an array whose items are plain scalars, which all three libraries treat alike."""
    return type(items) is np.ndarray and items.ndim == 1 and items.dtype.names is None


def _add_plainly(weights: Any) -> bool:
    """Whether these are ordinary weights. Sums of NumPy's booleans saturate, and those of its small integers wrap."""
    return all(
        is_symbolic(weight) or (0 <= weight < math.inf and getattr(weight, "itemsize", 8) == 8) for weight in weights
    )
