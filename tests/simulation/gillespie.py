"""Simulators in continuous time, right and wrong, and the ways in which logs round their times."""

import numpy as np

import markovexact as mx

THREE = mx.ContinuousChain(np.array([[0, 1.0, 3.0], [2.0, 0, 0.5], [1.0, 1.0, 0]]))
EVEN = mx.ContinuousChain(1.0 - np.eye(3))
STIFF = mx.ContinuousChain(np.array([[0, 1.0, 0.5], [500.0, 0, 500.0], [0.02, 0.01, 0]]))
POISSON = mx.ContinuousChain({x: {x + 1: 1.0} if x < 2000 else {} for x in range(2001)})


def jumps(chain, n, rng):
    """The positions of n + 1 states from the first, and the exit rates of the first n."""
    visited = chain.jump_chain().simulate(n + 1, start=chain.states[0], seed=rng).indices
    return visited, -chain.to_scipy().diagonal()[visited[:-1]]


def run(chain, n, law, seed):
    """A path of n jumps and its times. `law(rng, visited)` gives each wait, in units of its right mean."""
    rng = np.random.default_rng(seed)
    visited, exits = jumps(chain, n, rng)
    return chain.states.take(visited), np.append(0, np.cumsum(law(rng, visited) / exits))


def exponential(rng, visited):
    return rng.standard_exponential(len(visited) - 1)


def half_of_the_law(rng, upper):
    """Exponential draws, from above the median where `upper` holds and from below it elsewhere."""
    return -np.log1p(-(rng.random(len(upper)) + upper) / 2)


def correlated(rng, visited, share=0.3):
    """Each wait repeats the one before with some chance."""
    fresh = np.arange(len(visited) - 1) * (rng.random(len(visited) - 1) > share)
    return exponential(rng, visited)[np.maximum.accumulate(fresh)]


def antithetic(rng, visited):
    u = rng.random(len(visited))
    return -np.log(np.column_stack([u, 1 - u]).ravel()[: len(visited) - 1])


def turns_up(visited):
    """On `EVEN` this is a fair coin, which no single state's visits can tell."""
    return (visited[1:] - visited[:-1]) % 3 == 1


#: Every one of these has the right mean in every state.
WRONG_WAITS = {
    "fixed": (THREE, lambda rng, x: np.ones(len(x) - 1)),
    "uniform": (THREE, lambda rng, x: rng.uniform(0, 2, len(x) - 1)),
    "gamma, shape 2": (THREE, lambda rng, x: rng.gamma(2, 1 / 2, len(x) - 1)),
    "gamma, shape 0.7": (THREE, lambda rng, x: rng.gamma(0.7, 1 / 0.7, len(x) - 1)),
    "lognormal, right variance": (THREE, lambda rng, x: rng.lognormal(-np.log(2) / 2, np.log(2) ** 0.5, len(x) - 1)),
    "gamma, shape 2, in one state": (
        THREE, lambda rng, x: np.where(x[:-1] == 1, rng.gamma(2, 1 / 2, len(x) - 1), exponential(rng, x)),
    ),
    "tied to the next jump": (EVEN, lambda rng, x: half_of_the_law(rng, turns_up(x))),
    "tied to the last jump": (EVEN, lambda rng, x: half_of_the_law(rng, np.roll(turns_up(x), 1))),
    "3 in 10 repeat the last wait": (THREE, correlated),
    "antithetic pairs": (THREE, antithetic),
}  # fmt: skip

ROUNDINGS = {
    "not rounded": lambda t: t,
    "2 decimals": lambda t: t.round(2),
    "whole units, rounded down": np.floor,
    "3 significant digits": lambda t: np.array([float(f"{x:.3g}") for x in t]),
    "float32, late start": lambda t: (t + 1e6).astype(np.float32),
    "sixtieths, then 3 decimals": lambda t: (np.ceil(t * 60) / 60).round(3),
    "tenths of an epoch, less the start": lambda t: (t + 1.7e9).round(1) - 1.7e9,
    "each wait rounded up to tenths": lambda t: np.append(0, np.cumsum(np.ceil(10 * np.diff(t)) / 10)),
    "2 digits, through 0": lambda t: np.array([float(f"{x:.2g}") for x in t - t[-1] / 2]),
}
