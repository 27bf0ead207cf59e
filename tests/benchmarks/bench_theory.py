"""Distances and mixing times, against the few lines of NumPy or SciPy that one would write."""

import numpy as np

import markovexact as mx
from tests.benchmarks.harness import Job
from tests.benchmarks.sweep.bare import mixing_time


def parts(chain):
    return chain.to_scipy(), np.asarray(chain.stationary_distribution())


def worst_start_mixing_time(toy):
    side = 2 if toy else 4
    P, pi = parts(mx.models.hard_core(side, side))
    return Job(
        f"worst-start mixing time, {side}×{side} lattice",
        lambda: mx.models.hard_core(side, side).mixing_time(),
        {"NumPy repeated squaring": lambda: mixing_time(P.toarray(), pi)},
        "2x",
        lambda ours, theirs: ours == theirs,
    )


def distance_curve(toy):
    side, steps = (2, 20) if toy else (5, 500)
    chain = mx.models.hard_core(side, side)
    P, pi = parts(chain)

    def by_products():
        law, curve = (np.arange(len(pi)) == 0) * 1.0, []
        for _ in range(steps):
            curve.append(np.abs(law - pi).sum() / 2)
            law = law @ P
        return curve

    return Job(
        f"distance curve of {steps} steps from one start, {side}×{side} lattice",
        lambda: chain.tv_distance(range(steps), start=chain.states[0]),
        {"a SciPy product a step": by_products},
        "1x",
        np.allclose,
    )


JOBS = [worst_start_mixing_time, distance_curve]
