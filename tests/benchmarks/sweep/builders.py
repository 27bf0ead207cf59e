"""Every way to a chain but a file: matrices, rules, graphs, data, samplers and models."""

from functools import cache, partial
from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pydtmc
import quantecon
from deeptime.markov import TransitionCountEstimator
from deeptime.markov.msm import MarkovStateModel
from scipy import sparse

import markovexact as mx
from tests.benchmarks.sweep.cases import SHAPES, SIZES, case
from tests.benchmarks.sweep.measure import Cell


@cache
def rows_of(c):
    P = sparse.csr_array(c.P)
    ends = P.indptr.tolist()
    targets, chances = P.indices.tolist(), P.data.tolist()
    return {
        i: dict(zip(targets[ends[i] : ends[i + 1]], chances[ends[i] : ends[i + 1]], strict=True)) for i in range(c.n)
    }


def explored(rule, start):
    """The search that one would write by hand."""
    states, position, rows, columns, chances = [start], {start: 0}, [], [], []
    for row, state in enumerate(states):
        for target, chance in rule(state).items():
            if target not in position:
                position[target] = len(states)
                states.append(target)
            rows.append(row)
            columns.append(position[target])
            chances.append(chance)
    return sparse.csr_array((chances, (rows, columns)))


def normalised(weights):
    return sparse.diags_array(1 / weights.sum(axis=1)) @ weights


def matrix(c, form=lambda c: c.matrix):
    P = form(c)
    packages = {"QuantEcon": partial(quantecon.MarkovChain, P), "deeptime": partial(MarkovStateModel, P)}
    return Cell(partial(mx.MarkovChain, P), packages | {"PyDTMC": lambda: pydtmc.MarkovChain(c.array)})


def frame(c):
    table = pd.DataFrame(c.array)
    return Cell(partial(mx.MarkovChain, table), {"PyDTMC": partial(pydtmc.MarkovChain, table)})


def mapping(c):
    rows = rows_of(c)
    return Cell(partial(mx.MarkovChain, rows), {}, partial(explored, rows.get, 0))


def rates(c):
    moves = sparse.csr_array(c.P) - sparse.diags_array(c.P.diagonal())
    return Cell(partial(mx.ContinuousChain, moves))


def rule(c):
    return Cell(partial(mx.from_rule, rows_of(c).get, 0), {}, partial(explored, rows_of(c).get, 0))


def truncation(c):
    return Cell(
        partial(mx.truncate, rows_of(c).get, 0, lambda x: x < c.n - 1), {}, partial(explored, rows_of(c).get, 0)
    )


def graph(c):
    edges = nx.from_scipy_sparse_array(sparse.csr_array(c.P), create_using=nx.DiGraph)
    return Cell(partial(mx.from_networkx, edges), {}, lambda: normalised(nx.to_scipy_sparse_array(edges)))


def fitted(c):
    path, counter = c.path, TransitionCountEstimator(1, "sliding", sparse=c.n > 3000)
    packages = {
        "deeptime": lambda: normalised(counter.fit_fetch(path).count_matrix + sparse.eye_array(path.max() + 1)),
        "QuantEcon": lambda: quantecon.markov.estimate_mc(path) if c.n < 3000 else None,
    }
    ours = partial(mx.fit, path, never_left="absorb")
    return Cell(ours, packages, lambda: normalised(sparse.csr_array((np.ones(len(path) - 1), (path[:-1], path[1:])))))


def metropolis(c):
    weights, proposal = 1 + c.f, mx.MarkovChain(c.P)

    def by_hand():
        flows = sparse.csr_array(c.P).multiply(weights[:, None]).tocsr()
        moves = flows.minimum(flows.T).multiply(1 / weights[:, None])
        return moves + sparse.diags_array(1 - moves.sum(axis=1))

    return Cell(partial(mx.samplers.metropolis, weights, proposal), {}, by_hand)


SHAPED = {
    "MarkovChain of a matrix": matrix, "MarkovChain of a mapping": mapping, "ContinuousChain": rates,
    "from_rule": rule, "truncate": truncation, "from_networkx": graph, "fit": fitted, "metropolis": metropolis,
}  # fmt: skip
DENSE = {"MarkovChain of lists": partial(matrix, form=lambda c: c.P.tolist()), "MarkovChain of a DataFrame": frame}


def queue(x):
    return {x + 1: 0.25, max(x - 1, 0): 0.75}


def sampled(n):
    def step(x, rng):
        return min(x + 1, n - 1) if rng.random() < 0.25 else max(x - 1, 0)

    return mx.from_sampler(step, 0)


def sized(size):
    """The builders that take a size, not a matrix, each with about as many entries as the other cases."""
    n, dense, (rows, cols) = SIZES[size]
    bits, models, side = n.bit_length() - 1, mx.models, int(n**0.5)
    weights = {state: 1.0 + sum(state) for state in product((0, 1), repeat=bits)}
    return {
        "gibbs": lambda: mx.samplers.gibbs(weights),
        "independence": lambda: mx.samplers.independence(1.0 + np.arange(dense), np.full(dense, 1 / dense)),
        "from_sampler": lambda: sampled(n),
        "grow_truncation": lambda: mx.grow_truncation(queue, 0, lambda chain: chain.mean(lambda x: x)),
        "truncation_bounds": lambda: mx.truncation_bounds(
            queue, 0, lambda x: x < n, lambda x: x, lambda x: 2 * x * x, 2
        ),
        "birth_death": lambda: models.birth_death(n, 0.3, 0.4),
        "card_shuffle": lambda: models.card_shuffle({"tiny": 3, "medium": 6}.get(size, 8), "top-to-random"),
        "ehrenfest": lambda: models.ehrenfest(n),
        "gamblers_ruin": lambda: models.gamblers_ruin(n),
        "graph_walk": lambda: models.graph_walk("hypercube", bits),
        "grid_metropolis": lambda: models.grid_metropolis(side // 2, 0.999, 2),
        "hard_core": lambda: models.hard_core(rows, cols),
        "hierarchical_gibbs": lambda: models.hierarchical_gibbs({"tiny": 2, "medium": 3}.get(size, 4), "random"),
        "independence_sampler": lambda: models.independence_sampler(dense, 0.9, 0.95),
        "ising": lambda: models.ising(1, bits, 0.3),
        "point_process": lambda: models.point_process(4, max(1, bits - 4) * (1 + (n > 1000))),
        "pump_gibbs": lambda: models.pump_gibbs(round(n ** (1 / 4)), "random"),
        "reflected_walk": lambda: models.reflected_walk(dense),
        "reset_walk": lambda: models.reset_walk(0.5, n // 2),
        "two_state": lambda: models.two_state(0.1, 0.4),
        "wright_fisher": lambda: models.wright_fisher(min(dense, 120)),
    }


def model(name, build, size):
    n = SIZES[size][0]
    ways = {
        "gamblers_ruin": lambda: pydtmc.MarkovChain.gamblers_ruin(n + 1, 0.5),
        "birth_death": lambda: pydtmc.MarkovChain.birth_death([0.3] * n + [0], [0] + [0.4] * n),
    }
    return Cell(build, {"PyDTMC": ways[name]} if name in ways and n < 3000 else {})


def cells(size):
    for builders, shapes in (SHAPED, SHAPES), (DENSE, ["dense"]):
        for (name, build), shape in product(builders.items(), shapes):
            yield name, shape, lambda build=build, shape=shape: build(case(shape, size))
    for name, build in sized(size).items():
        yield name, "own", partial(model, name, build, size)
