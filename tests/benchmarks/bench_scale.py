"""Both ends of the scale: chains of seven states, and lattices of millions. Then other analyses beside their peers."""

import resource
import time
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

import markovexact as mx
from tests.benchmarks.bench_floats import agree, scipy_main_job
from tests.benchmarks.harness import Job
from tests.chains import independent, queues, ring, with_diagonal


def seven_states(toy):
    matrix, calls = mx.models.hard_core(2, 2).to_scipy().toarray(), range(10 if toy else 1000)

    def quantecon():
        from quantecon import MarkovChain

        return [MarkovChain(matrix).stationary_distributions[0] for _ in calls]

    def ours():
        return [mx.MarkovChain(matrix).stationary_distribution() for _ in calls]

    return Job("construction and π on 7 states, 1,000 times", ours, {"QuantEcon": quantecon}, "1x", agree)


def sparse_hitting(toy):
    rates, _ = queues(3, 3 if toy else 30, 0.7)
    minus = (sparse.diags_array(rates.sum(axis=1)) - rates).tocsc()[1:, 1:]
    peers = {"`spsolve`": lambda: np.append(0, linalg.spsolve(minus, np.ones(minus.shape[0])))}
    name = f"hitting times of 3 queues, {rates.shape[0]:,} states"
    return Job(name, lambda: mx.ContinuousChain(rates).hitting_times(0), peers, "2x", agree)


def sparse_gap(toy):
    matrix = with_diagonal(independent(*(ring(3, 0.03 + 0.005 * k) for k in range(3 if toy else 10))))
    peers = {"`eigs`": lambda: 1 - np.sort(linalg.eigs(matrix, 3, which="LR", return_eigenvectors=False).real)[-2]}
    name = f"gap of a sparse chain that is not reversible, {matrix.shape[0]:,} states"
    return Job(name, lambda: mx.MarkovChain(matrix).spectral_gap(), peers, "2x", agree)


def full_sweep(toy):
    build = partial(mx.models.hard_core, *((3, 3) if toy else (5, 5)), scan="systematic")
    return Job(
        "σ² of a systematic sweep, 5×5 lattice", lambda: build().asymptotic_variance("occupied"), target="seconds"
    )


def six_by_six(toy):
    build = partial(mx.models.hard_core, *((3, 3) if toy else (6, 6)))  # it is a vectorised NumPy build

    def ours():
        chain = build()
        return chain.asymptotic_variance("occupied"), chain.spectral_gap()

    def scipy():
        chain = build()
        return scipy_main_job(chain.to_scipy(), np.asarray(chain.observables["occupied"], float))

    return Job("build, π, σ² and gap, 6×6 lattice", ours, {"SciPy": scipy}, "10x", agree, patience=300)


def six_by_seven(toy):
    build = partial(mx.models.hard_core, *((3, 3) if toy else (6, 7)), orbits=True)
    return Job("σ² of the 6×7 lattice, on its orbits", lambda: build().asymptotic_variance("occupied"), target="600 s")


JOBS = [seven_states, sparse_hitting, sparse_gap, full_sweep, six_by_six, six_by_seven]

if __name__ == "__main__":  # the peak memory of the two largest jobs; the smaller goes first
    for job in six_by_six(False), six_by_seven(False):
        began, result = time.perf_counter(), job.ours()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        print(job.name, result, f"{time.perf_counter() - began:.0f} s, {peak:.2f} GB", flush=True)
