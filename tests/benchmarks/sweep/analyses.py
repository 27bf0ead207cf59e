"""Every analysis in floats. Each contender starts from the bare matrix, so building the chain is part of the job."""

from functools import partial

import numpy as np

import markovexact as mx
from tests.benchmarks.sweep import bare
from tests.benchmarks.sweep.cases import SHAPES, STEPS, case
from tests.benchmarks.sweep.measure import Cell

ONE_LAW, MANY = SHAPES[:-1], ("classes",)
#: These mix in a number of steps that one can follow.
MIXING = "lattice", "random", "dense"


def lyapunov(m, c):
    return 1 + np.asarray(m.hitting_times(0))


def thirds(c):
    return np.arange(0, c.n, 3)


# name: (ours, given the chain and the case; the bare calls; the shapes)
ANALYSES = {
    "stationary_distribution": (lambda m, c: m.stationary_distribution(), bare.law, ONE_LAW),
    "stationary_distributions": (lambda m, c: m.stationary_distributions(), None, MANY),
    "mean": (lambda m, c: m.mean(c.f), lambda c: bare.law(c) @ c.f, ONE_LAW),
    "variance": (lambda m, c: m.variance(c.f), bare.variance, ONE_LAW),
    "poisson": (lambda m, c: m.poisson(c.f), bare.poisson, ONE_LAW),
    "asymptotic_variance": (lambda m, c: m.asymptotic_variance(c.f), bare.asymptotic_variance, ONE_LAW),
    "asymptotic_covariance": (lambda m, c: m.asymptotic_covariance([c.f, c.f**2]), None, ONE_LAW),
    "autocorrelation_time": (
        lambda m, c: m.autocorrelation_time(c.f), lambda c: bare.asymptotic_variance(c) / bare.variance(c), ONE_LAW,
    ),
    "autocovariance": (
        lambda m, c: m.autocovariance(c.f, range(STEPS)), lambda c: bare.autocovariance(c, STEPS), ONE_LAW,
    ),
    "average_moments": (
        lambda m, c: m.average_moments(c.f, STEPS).variance, lambda c: bare.average_variance(c, STEPS), ONE_LAW,
    ),
    "required_length": (lambda m, c: m.required_length(c.f, 0.01), None, MIXING),
    "sum_distribution": (lambda m, c: m.sum_distribution(c.f, 20, 1), lambda c: bare.sum_law(c, 20), SHAPES),
    "spectral_gap": (lambda m, c: m.spectral_gap(), bare.gap, ONE_LAW),
    "absolute_spectral_gap": (lambda m, c: m.absolute_spectral_gap(), lambda c: 1 - bare.moduli(c, 2)[1], ONE_LAW),
    "eigenvalues": (lambda m, c: np.abs(m.eigenvalues(4)), lambda c: bare.moduli(c, 4), ONE_LAW),
    "conductance": (lambda m, c: m.conductance(thirds(c)), bare.conductance, ONE_LAW),
    "cheeger": (lambda m, c: m.cheeger(), None, ONE_LAW),
    "is_irreducible": (lambda m, c: m.is_irreducible, lambda c: bare.components(c)[0] == 1, SHAPES),
    "period": (lambda m, c: m.period, None, SHAPES),
    "cyclic_classes": (lambda m, c: m.cyclic_classes(), None, ONE_LAW),
    "is_reversible": (lambda m, c: m.is_reversible, bare.is_reversible, ONE_LAW),
    "communicating_classes": (lambda m, c: m.communicating_classes, bare.classes, SHAPES),
    "recurrent_classes": (lambda m, c: m.recurrent_classes, bare.closed_classes, SHAPES),
    "transient_states": (lambda m, c: m.transient_states, None, MANY),
    "absorbing_states": (lambda m, c: m.absorbing_states, None, MANY),
    "hitting_times": (lambda m, c: m.hitting_times(c.ends), bare.hitting_times, SHAPES),
    "hitting_probabilities": (
        lambda m, c: m.hitting_probabilities(c.n - 1, [s for s in c.ends if s < c.n - 1]), bare.committor, SHAPES,
    ),
    "absorption_probabilities": (lambda m, c: m.absorption_probabilities(), bare.absorption, MANY),
    "hitting_time_variances": (lambda m, c: m.hitting_time_variances(c.ends), bare.hitting_time_variances, SHAPES),
    "hitting_within": (lambda m, c: m.hitting_within(c.ends, STEPS), lambda c: bare.hitting_within(c, STEPS), SHAPES),
    "hitting_time_distribution": (
        lambda m, c: m.hitting_time_distribution(c.ends, STEPS, 1), lambda c: bare.hitting_time_law(c, STEPS), SHAPES,
    ),
    "return_times": (lambda m, c: m.return_times(), lambda c: 1 / bare.law(c), ONE_LAW),
    "total_reward": (lambda m, c: m.total_reward(c.f, c.ends), lambda c: bare.until(c, c.ends, c.f), SHAPES),
    "discounted_reward": (
        lambda m, c: m.discounted_reward(c.f, 0.9), lambda c: bare.solve(c, bare.minus(0.9 * c.P), c.f), SHAPES,
    ),
    "expected_visits": (lambda m, c: m.expected_visits(1, c.ends), bare.visits, SHAPES),
    "quasi_stationary": (lambda m, c: m.quasi_stationary().exit_rate, bare.quasi_stationary, MANY),
    "distribution": (lambda m, c: m.distribution(STEPS, 1), lambda c: bare.pushed(c, bare.unit(c.n, 1), STEPS), SHAPES),
    "tv_distance from a start": (
        lambda m, c: m.tv_distance(range(STEPS), 1), lambda c: bare.distance_curve(c, STEPS), ONE_LAW,
    ),
    "tv_between": (lambda m, c: m.tv_between(range(STEPS), 1, 0), lambda c: bare.distance_curve(c, STEPS, 0), SHAPES),
    "mixing_time from a start": (lambda m, c: m.mixing_time(start=1), None, MIXING),
    "entropy_rate": (lambda m, c: m.entropy_rate(), bare.entropy_rate, ONE_LAW),
    "entropy_production": (lambda m, c: m.entropy_production(), None, ONE_LAW),
    "path_probability": (
        lambda m, c: m.path_probability(c.path, log=True), lambda c: np.log(c.P[c.path[:-1], c.path[1:]]).sum(), SHAPES,
    ),
    "drift": (lambda m, c: m.drift(1 + c.f, thirds(c)), None, ONE_LAW),
    "drift_function": (lambda m, c: m.drift_function([0]), None, ONE_LAW),
    "minorization": (lambda m, c: m.minorization().epsilon, lambda c: c.P.min(axis=0).sum(), SHAPES),
    "lazy": (lambda m, c: m.lazy(), lambda c: c.P + bare.minus(c.P) / 2, SHAPES),
    "a @ b": (lambda m, c: m @ m, lambda c: c.P @ c.P, SHAPES),
    "power": (lambda m, c: m.power(3), lambda c: c.P @ c.P @ c.P, SHAPES),
    "mixture": (lambda m, c: mx.mixture([m, m], [0.25, 0.75]), lambda c: 0.25 * c.P + 0.75 * c.P, SHAPES),
    "reversed": (lambda m, c: m.reversed(), bare.time_reversal, ONE_LAW),
    "censor": (lambda m, c: m.censor(range(min(c.n // 2, 20))), bare.censored, ONE_LAW),
    "lump": (lambda m, c: m.lump(np.arange(c.n)), None, SHAPES),
    "to_scipy": (lambda m, c: m.to_scipy(), None, SHAPES),
    "simulate": (lambda m, c: m.simulate(c.steps, 1, seed=1), None, SHAPES),
    "simulate_averages": (lambda m, c: m.simulate_averages(c.f, c.steps // 100, 100, 1, seed=1), None, SHAPES),
    "cross_check": (lambda m, c: m.cross_check(c.f, seed=1), None, MIXING),
    "check_path": (lambda m, c: m.check_path(c.path), None, ONE_LAW),
    "check_averages": (lambda m, c: m.check_averages(c.f, np.linspace(0.9, 1.1, 100), STEPS), None, ONE_LAW),
    "check_target": (lambda m, c: m.check_target(c.law), None, ONE_LAW),
    "martingale_decomposition": (lambda m, c: m.martingale_decomposition(c.f, c.path), None, ONE_LAW),
    "variance_estimates": (lambda m, c: m.variance_estimates(c.f, c.path), None, ONE_LAW),
    "compare": (lambda m, c: mx.compare({"plain": m, "lazy": m.lazy()}, c.f), None, MIXING),
}  # fmt: skip

#: These hold a number for each pair of states, so they skip the large sparse chains.
SQUARE = {
    "passage_times": (lambda m, c: m.passage_times(), bare.passage_times, ONE_LAW),
    "fundamental_matrix": (lambda m, c: m.fundamental_matrix(), bare.fundamental, ONE_LAW),
    "deviation_matrix": (lambda m, c: m.deviation_matrix(), lambda c: bare.fundamental(c) - bare.law(c), ONE_LAW),
    "kemeny_constant": (lambda m, c: m.kemeny_constant(), lambda c: np.trace(bare.fundamental(c)) - 1, ONE_LAW),
    "visit_matrix": (
        lambda m, c: m.visit_matrix(), lambda c: np.linalg.inv(bare.minus(c.array[: c.n // 2, : c.n // 2])), MANY,
    ),
    "all eigenvalues": (
        lambda m, c: np.abs(m.eigenvalues()), lambda c: -np.sort(-np.abs(np.linalg.eigvals(c.array))), SHAPES,
    ),
    "tv_distance": (lambda m, c: m.tv_distance(8), lambda c: bare.distances(c, 8).max(), ONE_LAW),
    "mixing_time": (lambda m, c: m.mixing_time(), lambda c: bare.mixing_time(c.array, bare.law(c)), ONE_LAW),
    "dobrushin_coefficient": (lambda m, c: m.dobrushin_coefficient(), bare.dobrushin, SHAPES),
    "alpha_mixing": (lambda m, c: m.alpha_mixing(8), None, ONE_LAW),
    "beta_mixing": (lambda m, c: m.beta_mixing(8), lambda c: bare.law(c) @ bare.distances(c, 8), ONE_LAW),
    "phi_mixing": (lambda m, c: m.phi_mixing(8), lambda c: bare.distances(c, 8).max(), ONE_LAW),
    "rho_mixing": (lambda m, c: m.rho_mixing(2), lambda c: bare.rho(c, 2), ONE_LAW),
    "convergence_bounds": (lambda m, c: m.convergence_bounds(20, 1), None, MIXING),
    "best_level_set": (lambda m, c: m.best_level_set(lyapunov(m, c)), None, MIXING),
    "forgetting": (lambda m, c: m.forgetting(lyapunov(m, c)), None, MIXING),
    "poisson_bound": (lambda m, c: m.poisson_bound(lyapunov(m, c)), None, MIXING),
    "clt_conditions": (lambda m, c: m.clt_conditions(c.f), None, MIXING),
    "coupling_time": (lambda m, c: m.coupling_time(0, 1), None, ()),
    "to_networkx": (lambda m, c: m.to_networkx(), None, SHAPES),
    "to_pandas": (lambda m, c: m.to_pandas(), None, SHAPES),
}  # fmt: skip


def from_matrix(ask, c):
    return ask(mx.MarkovChain(c.P), c)


def cells(size):
    for name, (ask, calls, shapes) in (ANALYSES | SQUARE).items():
        for shape in shapes or SHAPES[:-1] * (size == "tiny"):
            if name in ANALYSES or size in ("tiny", "medium") or (shape, size) == ("dense", "large"):
                yield name, shape, partial(cell, name, ask, calls, shape, size)


def cell(name, ask, calls, shape, size):
    from tests.benchmarks.sweep import packages  # the table above serves tests too, which have no peers

    c = case(shape, size)
    peers = {package: partial(ways[name], c) for package, ways in packages.WAYS.items() if name in ways}
    return Cell(partial(from_matrix, ask, c), peers, calls and partial(calls, c))
