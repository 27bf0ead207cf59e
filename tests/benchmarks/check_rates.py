"""Measure the false alarms and the power of the statistical checks, and print the tables of docs/checks.md.

Run `python -m tests.benchmarks.check_rates [alarms|power|wait_alarms|wait_power] [trials]`. Every trial is seeded.
"""

import sys

import numpy as np

import markovexact as mx
from tests.simulation import gillespie

LEVEL = 0.001
LOOSE_LEVEL = 0.05  # at which a few hundred trials can show an excess
RUNS = 100
LATTICE = mx.models.hard_core(3, 3)
RAMP = {x: x + 1.0 for x in range(10)}


def neighbours(x):
    near = [y for y in (x - 1, x + 1) if y in RAMP]
    return dict.fromkeys(near, 1 / len(near))


def without_hastings(x):
    moves = {y: chance * min(1, RAMP[y] / RAMP[x]) for y, chance in neighbours(x).items()}
    return moves | {x: max(1 - sum(moves.values()), 0.0)}


def biased_sites(favour):
    """The right target, but the first site is picked `favour` times as often as each other."""

    def row(x):
        moves = {
            y: LATTICE.probability(x, y) for k in range(9) if (y := (*x[:k], 1 - x[k], *x[k + 1 :])) in LATTICE.states
        }
        moves = {y: chance * 9 * (favour if y[0] != x[0] else 1) / (8 + favour) for y, chance in moves.items()}
        return moves | {x: 1 - sum(moves.values())}

    return mx.MarkovChain({x: row(x) for x in LATTICE.states})


def p_values(chain, simulator, f, n, start, trials, levels):
    """The rates at which check_path fails on n states, and check_averages on 100 runs of that length."""
    path, averages = [], []
    for seed in range(trials):
        rng = np.random.default_rng([n, seed])
        path.append(chain.check_path(simulator.simulate(n, start, rng), f).p_value)
        averages.append(chain.check_averages(f, simulator.simulate_averages(f, n, RUNS, start, rng), n, start).p_value)
    return " | ".join(f"{np.mean(np.less(found, level)):.1%}" for found in (path, averages) for level in levels)


def alarms(trials):
    rare = mx.MarkovChain([[0.9999, 0.0001], [0.1, 0.9]])
    slow = mx.MarkovChain([[0.5, 0.5, 0, 0], [0.5, 0.499, 0.001, 0], [0, 0.001, 0.499, 0.5], [0, 0, 0.5, 0.5]])
    periodic = mx.MarkovChain([[0, 0.3, 0, 0.7], [0.5, 0, 0.5, 0], [0, 0.9, 0, 0.1], [0.2, 0, 0.8, 0]])
    cases = [
        ("3×3 lattice, from π", LATTICE, sum, 1000, None),
        ("3×3 lattice, from its fullest state", LATTICE, sum, 10, (1, 0, 1, 0, 1, 0, 1, 0, 1)),
        ("a state with π = 0.001", rare, [0, 1], 200, 0),
        ("two wells, crossed once in 2,000 steps", slow, [0, 0, 1, 1], 300, 0),
        ("period 2", periodic, [0, 1, 2, 3], 101, 0),
        ("reset walk, θ = 0.9, size 40", mx.models.reset_walk(0.9, 40), abs, 50, 40),
    ]
    for name, chain, f, n, start in cases:
        print(f"| {name} | {n:,} | {p_values(chain, chain, f, n, start, trials, (LEVEL, LOOSE_LEVEL))} |", flush=True)


def power(trials):
    walk, empty = mx.samplers.metropolis(RAMP, neighbours), (0,) * 9
    cases = [
        ("p = 0.52 for 0.5, 3×3 lattice", LATTICE, mx.models.hard_core(3, 3, 0.52), sum, empty),
        ("no Hastings term, 10 states", walk, mx.from_rule(without_hastings, 0), float, 0),
        ("one site picked 1.2 times as often, 3×3 lattice", LATTICE, biased_sites(1.2), sum, empty),
    ]
    for name, chain, simulator, f, start in cases:
        for n in (1000, 10_000, 100_000):
            path = [chain.check_path(simulator.simulate(n, start, seed), f) for seed in range(trials)]
            runs = (simulator.simulate_averages(f, n // RUNS, RUNS, start, seed) for seed in range(trials))
            averages = [chain.check_averages(f, found, n // RUNS, start) for found in runs]
            rates = " | ".join(f"{1 - np.mean(list(map(bool, found))):.0%}" for found in (path, averages))
            print(f"| {name} | {n:,} | {rates} |", flush=True)


def wait_alarms(trials):
    cases = [
        ("3 states", gillespie.THREE, 5, "not rounded"),
        ("3 states", gillespie.THREE, 1000, "not rounded"),
        ("3 states", gillespie.THREE, 1000, "2 decimals"),
        ("3 states", gillespie.THREE, 1000, "whole units, rounded down"),
        ("rates from 0.01 to 500", gillespie.STIFF, 1000, "3 significant digits"),
        ("each state seen once", gillespie.POISSON, 1000, "sixtieths, then 3 decimals"),
    ]
    for name, chain, n, rounding in cases:
        runs = (gillespie.run(chain, n, gillespie.exponential, seed) for seed in range(trials))
        found = [chain.check_path(path, times=gillespie.ROUNDINGS[rounding](times)).p_value for path, times in runs]
        rates = " | ".join(f"{np.mean(np.less(found, level)):.1%}" for level in (LEVEL, LOOSE_LEVEL))
        print(f"| {name} | {n:,} | {rounding} | {rates} |", flush=True)


def wait_power(trials):
    for name, (chain, law) in gillespie.WRONG_WAITS.items():
        rates = []
        for n, decimals in (100, 15), (300, 15), (1000, 15), (1000, 2):
            runs = (gillespie.run(chain, n, law, seed) for seed in range(trials))
            rates.append(np.mean([not chain.check_path(path, times=times.round(decimals)) for path, times in runs]))
        print(f"| {name} | {' | '.join(f'{rate:.0%}' for rate in rates)} |", flush=True)


if __name__ == "__main__":
    for table, default in ((alarms, 1000), (power, 200), (wait_alarms, 400), (wait_power, 100)):
        if sys.argv[1:2] in ([], [table.__name__]):
            table(int(sys.argv[2]) if len(sys.argv) > 2 else default)
