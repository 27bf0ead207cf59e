"""The stand-ins for NumPy's `Generator` and `RandomState`. Each draw has the type and shape of the real one."""

import math
import operator
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from markovexact.arrays import objects
from markovexact.samplers.tracing.chances import is_symbolic
from markovexact.samplers.tracing.draws import Draws
from markovexact.samplers.tracing.generator import NUMPYS, WITH_RANDINT, StandIn, refusing_the_rest
from markovexact.samplers.tracing.tape import Tape
from markovexact.samplers.tracing.ufuncs import UniformDraws, packed
from markovexact.samplers.tracing.uniform import UniformDraw

_SUM_ROUNDING = math.sqrt(np.finfo(float).eps)  # what NumPy allows the probabilities of `choice`
_NEW, _LEGACY = frozenset({"numpy"}), frozenset({"legacy"})


def _each(draw: Callable[..., Any], size: Any, dtype: Any, *parameters: Any) -> Any:
    """An array of draws, with the parameters broadcast as NumPy does."""
    shape = np.broadcast_shapes(*map(np.shape, parameters)) if size is None else np.empty(size, bool).shape
    columns = [np.broadcast_to(parameter, shape).ravel().tolist() for parameter in parameters]
    values = objects(draw(*(column[k] for column in columns)) for k in range(math.prod(shape)))
    return (values if dtype is object else values.astype(dtype)).reshape(shape)


def _each_or_one(draw: Callable[..., Any], size: Any, dtype: Any, *parameters: Any) -> Any:
    """As `_each`, but scalar parameters with no size give one of Python's own numbers."""
    if size is None and not any(hasattr(parameter, "__len__") for parameter in parameters):
        return draw(*(x.item() if isinstance(x, np.generic) else x for x in parameters))
    drawn = _each(draw, size, dtype, *parameters)
    return drawn.item() if size is None and drawn.ndim == 0 else drawn


class _NumpyStandIn(StandIn):
    """What the two have in common. `_real` checks unusual arguments, and shows the type of the result."""

    _own: frozenset[str]
    _real: Any

    def _uniforms(self, size: Any, kind: type = np.float64) -> Any:
        self._only_in(NUMPYS)
        return _each(lambda: UniformDraw(self._tape, [self._draws.unit], (), kind), size, object).view(UniformDraws)

    def uniform(self, low: Any = 0, high: Any = 1, size: Any = None) -> Any:
        self.alike &= NUMPYS
        drawn = _each_or_one(self._between, size, object, low, high)
        if not isinstance(drawn, np.ndarray):
            return drawn
        self._only_in(NUMPYS)
        typed = (x.typed(np.float64) if type(x) is UniformDraw else np.float64(x) for x in drawn.flat)
        return packed(objects(typed).reshape(drawn.shape))

    def _between(self, low: Any, high: Any) -> Any:
        u = UniformDraw(self._tape, [self._draws.unit])
        if low == 0 and high == 1:
            return u
        if not is_symbolic(high - low) and not 0 <= high - low < math.inf:
            self.alike &= self._own
            self._real.uniform(low, high)
        return u * (high - low) + low

    def _whole_numbers(self, model: Any, low: Any, high: Any, endpoint: bool) -> Any:
        """Draws between two ends, of the same type as the real draw `model`."""
        if high is None:
            low, high = 0, low

        def one(first: Any, last: Any, kind: type = int) -> Any:
            return self._draws.among(int(first), int(last) + endpoint, 1, kind)

        if isinstance(model, np.ndarray):
            return _each(one, model.shape, model.dtype, low, high)
        return one(low, high, type(model))

    def _choice(self, a: Any, size: Any, replace: bool, p: Any, axis: int = 0) -> Any:
        plain = size is None and p is None
        if plain and type(a) is range and a:
            self.alike &= NUMPYS
            return np.int64(a[self._draws.among(0, len(a))])
        items = np.asarray(a)
        if items.ndim == 0 or not plain:
            self._only_in(NUMPYS)
        elif items is not a or items.dtype.names:
            self.alike &= NUMPYS
        if items.ndim > 1:
            self.alike &= self._own
            self._real.choice(items)
        elif plain and items.ndim == 1 and len(items):
            return items[self._draws.among(0, len(items))]
        if items.ndim == 0 and not hasattr(items.item(), "__index__"):
            raise ValueError(f"a must be a sequence or an integer, not {type(a)}")
        n = operator.index(items.item()) if items.ndim == 0 else items.shape[axis]
        weights = None if p is None else _probabilities(p, n)
        count = 1 if size is None else int(np.prod(size))
        if replace or count == 1:
            self._tape.require_few(n ** min(count, 99) if weights is None else 0)
            positions = [self._draws.weighted(weights) if weights else self._draws.among(0, n) for _ in range(count)]
        else:
            positions = self._draws.distinct(n, count, weights)
        chosen = positions[0] if size is None else np.array(positions, np.int64).reshape(size)
        if items.ndim == 0:
            return chosen
        if size is not None and np.ndim(chosen) == 0 and items.ndim == 1:  # size=() asks for an array with no axes
            return items[positions].reshape(())
        return items.take(chosen, axis)

    def _shuffle(self, x: Any, axis: int = 0) -> None:
        if type(x) is not list and (type(x) is not np.ndarray or x.ndim != 1 or x.dtype.names):
            self.alike &= NUMPYS
        if isinstance(x, np.ndarray):
            x[...] = x.take(self._draws.distinct(x.shape[axis], x.shape[axis]), axis)
        elif axis:
            raise NotImplementedError("Axis argument is only supported on ndarray objects")
        else:
            self._swap_at_random(x)

    def _permutation(self, x: Any, axis: int = 0) -> Any:
        self._only_in(NUMPYS)
        if isinstance(x, int | np.integer):
            self.alike &= NUMPYS if type(x) is int else self._own
            items = np.arange(x) if type(x) is int else np.sort(self._real.permutation(x))
        else:
            items = np.array(x)
        self._shuffle(items, axis)
        return items

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        self._only_in(NUMPYS)
        return _each_or_one(lambda trials, chance: self._draws.binomial(int(trials), chance), size, np.int64, n, p)

    def multinomial(self, n: Any, pvals: Any, size: Any = None) -> Any:
        self._only_in(NUMPYS)
        if size is not None or np.ndim(n) or np.ndim(pvals) != 1:
            self._tape.refuse("Only one multinomial draw at a time can be followed. Write a loop over them.")
        chances = np.asarray(pvals).tolist()
        counts: list[int] = []
        rest = 1 - sum(chances[:-1])  # NumPy gives the last outcome whatever is left
        if not all(0 <= chance <= 1 for chance in chances) or rest < -1e-12:
            raise ValueError("pvals must be at least 0, and sum to at most 1")
        chances[-1] = chances[-1] if abs(rest - chances[-1]) < 1e-12 else max(rest, 0)
        for k, chance in enumerate(chances):
            counts.append(self._draws.binomial(int(n) - sum(counts), chance and chance / sum(chances[k:])))
        return np.array(counts, np.int64)

    def hypergeometric(self, ngood: Any, nbad: Any, nsample: Any, size: Any = None) -> Any:
        def one(good: int, bad: int, count: int) -> int:
            if count == 0:  # which only Generator accepts
                self.alike &= self._own
            self._real.hypergeometric(good, bad, count)
            good, bad, count = int(good), int(bad), int(count)
            self._tape.require_few(count + 1)
            return self._draws.weighted([math.comb(good, k) * math.comb(bad, count - k) for k in range(count + 1)])

        self._only_in(NUMPYS)
        return _each_or_one(one, size, np.int64, ngood, nbad, nsample)


def _probabilities(p: Any, n: int) -> list[Any]:
    weights = (
        np.asarray(p).tolist() if hasattr(p, "dtype") else [x.item() if isinstance(x, np.generic) else x for x in p]
    )
    if len(weights) != n:
        raise ValueError("a and p must have the same size")
    coarse = isinstance(p, np.ndarray) and p.dtype.kind == "f"
    allowed = max(_SUM_ROUNDING, math.sqrt(np.finfo(p.dtype).eps)) if coarse else _SUM_ROUNDING
    miss: Any = sum(weights) - 1
    if miss.simplify() != 0 if is_symbolic(miss) else not abs(miss) <= allowed:
        raise ValueError(f"Probabilities do not sum to 1: their sum is {miss + 1}")
    return weights


@refusing_the_rest(np.random.Generator)
class TracingGenerator(_NumpyStandIn, np.random.Generator):
    library, title, _own = "numpy", "numpy.random.Generator", _NEW

    def __init__(self, tape: Tape, draws: Draws) -> None:
        np.random.Generator.__init__(self, np.random.PCG64(0))
        StandIn.__init__(self, tape, draws)
        self._real = np.random.default_rng(0)

    def random(self, size: Any = None, dtype: Any = np.float64, out: Any = None) -> Any:
        if out is not None:
            self._only_in(_NEW)
            self._tape.refuse("An array of floats cannot hold draws that have no value. Write u = rng.random(size).")
        if dtype is not np.float64:
            self._only_in(_NEW)
            dtype = self._real.random(1, dtype).dtype.type
        return UniformDraw(self._tape, [self._draws.unit]) if size is None else self._uniforms(size, dtype)

    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: Any = np.int64, endpoint: bool = False
    ) -> Any:
        self.possible = self.alike = _NEW
        first, last = (0, low) if high is None else (low, high)
        if size is None and dtype is np.int64 and type(first) is type(last) is int:
            return self._draws.among(first, last + endpoint, 1, dtype)
        return self._whole_numbers(self._real.integers(low, high, size, dtype, endpoint), low, high, endpoint)

    def choice(
        self, a: Any, size: Any = None, replace: bool = True, p: Any = None, axis: int = 0, shuffle: bool = True
    ) -> Any:
        if axis or not shuffle:
            self._only_in(_NEW)
        if not (shuffle or replace) and p is None and size is not None and np.prod(size) > 1:
            self._tape.refuse("With shuffle=False, NumPy does not say in what order the sample comes. Leave it out.")
        return self._choice(a, size, replace, p, axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        if axis:
            self._only_in(_NEW)
        self._shuffle(x, axis)

    def permutation(self, x: Any, axis: int = 0) -> Any:
        if axis:
            self._only_in(_NEW)
        return self._permutation(x, axis)


@refusing_the_rest(np.random.RandomState)
class TracingRandomState(_NumpyStandIn, np.random.RandomState):
    library, title, _own = "legacy", "numpy.random.RandomState", _LEGACY

    def __init__(self, tape: Tape, draws: Draws) -> None:
        np.random.RandomState.__init__(self, np.random.PCG64(0))
        StandIn.__init__(self, tape, draws)
        self._real = np.random.RandomState(np.random.PCG64(0))

    @property
    def _bit_generator(self) -> NoReturn:  # type: ignore[override]
        raise TypeError("A Generator made from a RandomState cannot be followed. Pass generator='numpy'.")

    def random(self, size: Any = None) -> Any:
        return UniformDraw(self._tape, [self._draws.unit]) if size is None else self._uniforms(size)

    def random_sample(self, size: Any = None) -> Any:
        self._only_in(_LEGACY)
        return self.random(size)

    def rand(self, *shape: int) -> Any:
        return self.random_sample(shape or None)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        plain = size is None and dtype is int
        self.alike = _LEGACY
        self.possible &= WITH_RANDINT if plain and high is not None else _LEGACY
        first, last = (0, low) if high is None else (low, high)
        if plain and type(first) is type(last) is int:
            return self._draws.among(first, last)
        return self._whole_numbers(self._real.randint(low, high, size, dtype), low, high, False)

    def random_integers(self, low: Any, high: Any = None, size: Any = None) -> Any:
        self._only_in(_LEGACY)
        first, last = (1, low) if high is None else (low, high)
        return self.randint(first, int(last) + 1, size, "l")

    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        return self._choice(a, size, replace, p)

    def shuffle(self, x: Any) -> None:
        self._shuffle(x)

    def permutation(self, x: Any) -> Any:
        return self._permutation(x)
