"""Hold each float route, forced in turn, against exact arithmetic on generated chains.

`python -m tests.arithmetic.floating.campaign [SEEDS]` prints the table of docs/accuracy.md.
"""

import re
import sys
from collections import Counter
from contextlib import ExitStack, contextmanager
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

import markovexact as mx
from markovexact.arithmetic.floating import choice, kernel, promise, spectrum, system
from markovexact.arithmetic.floating.reversible import Reversible
from markovexact.arithmetic.floating.spectrum import general, real
from tests.oracle import Oracle, all_close, close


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


FAMILIES = {
    "plain": lambda rng, n: _ring(rng, n, rng.random()),
    "300 orders of magnitude": lambda rng, n: _ring(rng, n, 0.4) * 10.0 ** (-300 * rng.random((n, n))),
    "20 orders of magnitude": lambda rng, n: _ring(rng, n, 0.4) * 10.0 ** (-20 * rng.random((n, n))),
    "reversible": lambda rng, n: _reversible(rng, n, rng.choice([1, 3, 10, 140])),
    "nearly reversible": lambda rng, n: _reversible(rng, n, 3) * (1 + 10.0 ** -rng.uniform(6, 16) * rng.random((n, n))),
    "nearly decomposable": _decomposable,
    "nearly periodic": _nearly_periodic,
    "reducible": _reducible,
    "birth-death": _birth_death,
}


class Case(NamedTuple):
    matrix: np.ndarray
    continuous: bool
    labels: list
    f: np.ndarray


def generate(family, seed):
    """A relabelled chain, in discrete or continuous time, and an f that may carry a huge constant."""
    rng = np.random.default_rng([seed, list(FAMILIES).index(family)])
    n = int(rng.integers(3, 11))
    order = rng.permutation(n)
    weights = FAMILIES[family](rng, n)[np.ix_(order, order)]
    np.fill_diagonal(weights, 0)
    continuous, sums = rng.random() < 0.25, weights.sum(axis=1)
    if not continuous and family == "nearly periodic":
        weights /= sums[:, None]
    elif not continuous:
        weights /= 1.001 * sums.max() * rng.choice([1, 2.5])
        np.fill_diagonal(weights, 1 - weights.sum(axis=1))
    f = [rng.normal(size=n), np.eye(n)[rng.integers(n)], rng.integers(3, size=n) * 1.0][rng.integers(3)]
    return Case(weights, continuous, [f"s{k}" for k in order], f + rng.choice([0, 1e12]))


def questions(case):
    """For each quantity: how to ask the package, and a judge of its answer."""
    exact, f, first, second = Oracle(case.matrix, case.continuous), case.f, *case.labels[:2]

    def poisson(got):
        want = exact.poisson(f)
        return all_close(got, want, 0, max(map(abs, want)) / 10**9)

    def sigma(got):
        return got >= 0 and close(
            got, exact.asymptotic_variance(f), floor=exact.variance(f) / 10**12 * (not case.continuous)
        )

    def absolute_gap(got):
        gap, absolute = exact.gaps
        return close(got, absolute, floor=1e-13 * (absolute < gap / 100))

    asked = {
        "pi": (lambda c: c.stationary_distribution(), lambda got: all_close(got, exact.pi)),
        "mean": (lambda c: c.mean(f), lambda got: close(got, exact.mean(f), 0, exact.mean(abs(f)) / 10**9)),
        "variance": (lambda c: c.variance(f), lambda got: close(got, exact.variance(f))),
        "poisson": (lambda c: c.poisson(f), poisson),
        "sigma": (lambda c: c.asymptotic_variance(f), sigma),
        "times": (lambda c: c.hitting_times(first), lambda got: all_close(got, exact.hitting_times(0))),
        "chances": (
            lambda c: c.hitting_probabilities(first, avoid=second),
            lambda got: all_close(got, exact.hitting_probabilities(0, 1)),
        ),
        "gap": (lambda c: c.spectral_gap(), lambda got: close(got, exact.gaps[0])),
        "absolute": (lambda c: c.absolute_spectral_gap(), absolute_gap),
    }
    return {name: pair for name, pair in asked.items() if not (case.continuous and name == "absolute")}


class Forced(NamedTuple):
    """The quantities to ask for, the methods that may answer, the linear solver, and whether chains pass as large."""

    quantities: str
    methods: str = ""
    solver: str | None = None
    large: bool = False


SOLVES, GAPS = "pi mean variance poisson sigma times chances", "gap absolute"
ROUTES = {
    "default": Forced(f"{SOLVES} {GAPS}"),
    "dense elimination": Forced(SOLVES, "^dense sub", "dense"),
    "sparse elimination": Forced(SOLVES, "^sparse sub", "sparse"),
    "iteration": Forced(SOLVES, "^BiCGSTAB", "iterative"),
    "brief iteration": Forced(SOLVES, "^BiCGSTAB", "brief"),
    "spanning tree, conjugate gradients": Forced("pi mean variance poisson sigma", "tree|^conjugate", large=True),
    "ball arithmetic": Forced("pi poisson sigma times chances", "ball"),
    "dense eigensolvers": Forced(GAPS, "^symmetric eig|^dense eigensolver,"),
    "dense eigensolver on the inverse": Forced(GAPS, "on the inverse"),
    "Lanczos": Forced(GAPS, "^Lanczos", large=True),
    "inverse Lanczos": Forced("gap", "^inverse Lanczos", "sparse"),
    "Arnoldi": Forced(GAPS, "^Arnoldi", large=True),
    "inverse Arnoldi": Forced(GAPS, "^inverse Arnoldi", "sparse", large=True),
    "bisection": Forced("gap", "^bisection", "sparse"),
    "certified roots": Forced(GAPS, "^certified"),
}


@contextmanager
def forcing(route):
    """Let only the route's methods answer. A gap may get π in any way, and σ² its gap."""
    spectral = route.quantities.startswith("gap")

    def first_accurate(quantity, attempts):
        def filtered(attempt):
            solved = attempt()
            if ("gap" in quantity) == spectral and not re.search(route.methods, solved.route.method):
                raise promise.Missed("another route is forced")
            return solved

        return promise.first_accurate(quantity, (lambda a=a: filtered(a) for a in attempts))

    def reversible(self):
        whole = self._whole
        return Reversible(self, whole.symmetric) if self.structure.n_classes == 1 and whole.balance else None

    changes = [(module, "first_accurate", first_accurate) for module in (kernel, system, spectrum)]
    if route.methods and not spectral:
        changes += [(module, "solve_at_once", lambda *system: None) for module in (kernel, system)]
    if route.solver:
        budget = 200 if route.solver == "iterative" else 1e12
        changes.append((choice, "choose", lambda *shape: [choice.Choice(route.solver, "it is forced", budget)]))
    if route.large:
        changes += [
            (real, "_SMALL", 0),
            (general, "_DENSE_FIRST", 0),
            (kernel.FloatKernel, "reversible_route", reversible),
        ]
    with ExitStack() as stack:
        for change in changes:
            stack.enter_context(patch.object(*change))
        yield


def outcomes(case, routes):
    """(route, quantity, outcome) for each question on each route. A right answer from the graph alone is no test."""
    asked = questions(case)
    for name in routes:
        with forcing(ROUTES[name]):
            chain = (mx.ContinuousChain if case.continuous else mx.MarkovChain)(case.matrix, case.labels)
            for quantity in [q for q in ROUTES[name].quantities.split() if q in asked]:
                ask, judge = asked[quantity]
                try:
                    answer = ask(chain)
                except mx.AccuracyError:
                    yield name, quantity, "refused"
                else:
                    right = judge(answer)
                    if not right or re.search(ROUTES[name].methods, list(chain.explain().values())[-1].method):
                        yield name, quantity, "right" if right else "wrong"


def main(seeds):
    counts = Counter()
    for family in FAMILIES:
        for seed in seeds:
            for name, quantity, outcome in outcomes(generate(family, seed), ROUTES):
                counts[name, outcome] += 1
                if outcome == "wrong" or (outcome == "refused" and name == "default"):
                    print(f"{outcome}: {quantity} by {name}, on {family!r} with seed {seed}", file=sys.stderr)
    print("| route | right | refused | wrong |\n|---|---|---|---|")
    for name in ROUTES:
        print(
            f"| {name} | "
            + " | ".join(f"{counts[name, outcome]:,}" for outcome in ("right", "refused", "wrong"))
            + " |"
        )


if __name__ == "__main__":
    main(range(*map(int, sys.argv[1:] or [200])))
