"""Small chains that are hard for floats, each with a function that is hard to average."""

from typing import NamedTuple

import numpy as np

from tests.chains import birth_death, independent


class Core(NamedTuple):
    """Off-diagonal weights, on any scale, and a function of the state."""

    weights: np.ndarray
    f: np.ndarray


def _ring(rng, n, density):
    """Random weights on a random graph that a cycle makes irreducible."""
    weights = rng.random((n, n)) * (rng.random((n, n)) < density)
    weights[np.arange(n), (np.arange(n) + 1) % n] += 0.1 + rng.random(n)
    return weights


def _reversible(rng, n, orders):
    weights = _ring(rng, n, 0.3) * 10.0 ** (-orders * rng.random((n, n)))
    return (weights + weights.T) * 10.0 ** (-orders * rng.random((n, 1)))


def _decomposable(rng, n):
    weights = _reversible(rng, n, 1) if rng.random() < 0.5 else _ring(rng, n, 0.7)
    block = np.sort(rng.integers(3, size=n))
    return weights * np.where(block[:, None] == block, 1, 10.0 ** -rng.uniform(3, 40))


def _nearly_periodic(rng, n):
    period = rng.integers(2, 5)
    phase = np.arange(n) % period
    cyclic = (phase[:, None] + 1) % period == phase
    return rng.random((n, n)) * cyclic + _ring(rng, n, 0.2) * 10.0 ** -rng.uniform(2, 20)


def _reducible(rng, n):
    weights, closed = _ring(rng, n, 0.4) * 10.0 ** (-rng.choice([1, 30]) * rng.random((n, n))), rng.integers(1, n)
    weights[closed:, :closed] = 0
    weights[-1, closed] += 0.5
    return weights


def _birth_death(rng, n):
    up, down = 10.0 ** (-rng.choice([1, 8, 60]) * rng.random((2, n - 1)))
    return np.diag(up, 1) + np.diag(down, -1)


def _with_any_function(weigh):
    """Chains of 3 to 10 states, with an f that may carry a huge constant."""

    def core(rng):
        n = int(rng.integers(3, 11))
        weights = weigh(rng, n)
        np.fill_diagonal(weights, 0)
        f = [rng.normal(size=n), np.eye(n)[rng.integers(n)], rng.integers(3, size=n) * 1.0][rng.integers(3)]
        return Core(weights, f + rng.choice([0, 1e12]))

    return core


def _switch(rng, rate):
    return [[0, rate], [rate * rng.uniform(0.5, 2), 0]]


def _faint_slow_part(rng):
    """f is mostly a quick coin, and a little a slow regime."""
    weights = independent(_switch(rng, 10.0 ** -rng.uniform(1.5, 14)), _switch(rng, 1)).toarray()
    return Core(weights, np.tile([-1.0, 1], 2) + 10.0 ** -rng.uniform(1, 8) * np.repeat([-1, 1], 2))


def _slow_spread(rng):
    """A slow regime sets the size of a quick coin. So f forgets at once, and f² does not."""
    weights = independent(_switch(rng, 10.0 ** -rng.uniform(1.5, 6)), [[0, 1], [1, 0]]).toarray()
    return Core(weights, np.kron([1, rng.uniform(2, 100)], [-1, 1]))


def _rare_tail(rng):
    """A short queue in a slow regime. f lives on its tail, or is huge there."""
    size, load = 6, 10.0 ** -rng.uniform(2, 10)
    queues = [birth_death(size, load * busy, 1).toarray() for busy in (1, 1.3)]
    weights = np.kron(_switch(rng, 10.0 ** -rng.uniform(1.5, 5)), np.eye(size))
    weights[:size, :size], weights[size:, size:] = queues
    tail = np.arange(size) == size - 1 if rng.random() < 0.5 else load ** (-0.45 * np.arange(size))
    return Core(weights, np.kron([1.0, 2], tail))


def _spread_over(orders):
    return lambda rng, n: _ring(rng, n, 0.4) * 10.0 ** (-orders * rng.random((n, n)))


def _nearly_reversible(rng, n):
    return _reversible(rng, n, 3) * (1 + 10.0 ** -rng.uniform(6, 16) * rng.random((n, n)))


CORES = {
    "plain": _with_any_function(lambda rng, n: _ring(rng, n, rng.random())),
    "300 orders of magnitude": _with_any_function(_spread_over(300)),
    "20 orders of magnitude": _with_any_function(_spread_over(20)),
    "reversible": _with_any_function(lambda rng, n: _reversible(rng, n, rng.choice([1, 3, 10, 140]))),
    "nearly reversible": _with_any_function(_nearly_reversible),
    "nearly decomposable": _with_any_function(_decomposable),
    "nearly periodic": _with_any_function(_nearly_periodic),
    "reducible": _with_any_function(_reducible),
    "birth-death": _with_any_function(_birth_death),
    "faint slow part": _faint_slow_part,
    "slow spread": _slow_spread,
    "rare tail": _rare_tail,
}
