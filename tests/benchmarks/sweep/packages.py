"""How QuantEcon, deeptime, PyDTMC and Storm do each job that they offer, from the bare matrix."""

from functools import cache

import numpy as np
import pydtmc
import quantecon
import stormpy
from deeptime.markov.msm import MarkovStateModel
from deeptime.markov.tools import analysis
from scipy import sparse

from tests.benchmarks.sweep.cases import STEPS, case


def econ(c):
    return quantecon.MarkovChain(c.matrix)


def econ_laws(c):
    return quantecon.MarkovChain(c.matrix if c.shape == "classes" else c.array).stationary_distributions


def dtmc(c):
    return pydtmc.MarkovChain(c.array)


@cache
def question(text):
    return stormpy.parse_properties_without_context(text)[0]


def storm(c, text, **labels):
    """Storm's answer for each state, at its default precision of 1e-6."""
    P = sparse.csr_array(c.P)
    builder = stormpy.SparseMatrixBuilder(rows=c.n, columns=c.n, entries=P.nnz, force_dimensions=True)
    builder.add_next_values(np.repeat(np.arange(c.n), np.diff(P.indptr)).tolist(), P.indices.tolist(), P.data.tolist())
    labeling = stormpy.storage.StateLabeling(c.n)
    for label, states in (labels | {"init": [0]}).items():
        labeling.add_label(label)
        labeling.set_states(label, stormpy.BitVector(c.n, states))
    rewards = {"r": stormpy.SparseRewardModel(optional_state_reward_vector=c.f.tolist())}
    model = stormpy.storage.SparseDtmc(stormpy.SparseModelComponents(builder.build(), labeling, rewards))
    return np.array(stormpy.model_checking(model, question(text)).get_values())


def compile_loops():
    """QuantEcon's, here and now, so that the processes forked to time it need not."""
    for shape, size in ("lattice", "tiny"), ("classes", "tiny"), ("classes", "medium"):
        econ_laws(c := case(shape, size))
        for runs in None, 2:
            econ(c).simulate_indices(5, 1, runs, 1)
    quantecon.markov.estimate_mc(c.path)


WAYS = {
    "QuantEcon": {
        "stationary_distribution": lambda c: econ_laws(c)[0],
        "stationary_distributions": econ_laws,
        "mean": lambda c: econ_laws(c)[0] @ c.f,
        "is_irreducible": lambda c: econ(c).is_irreducible,
        "period": lambda c: econ(c).period,
        "cyclic_classes": lambda c: econ(c).cyclic_classes,
        "communicating_classes": lambda c: econ(c).communication_classes,
        "recurrent_classes": lambda c: econ(c).recurrent_classes,
        "simulate": lambda c: econ(c).simulate_indices(c.steps, 1, None, 1)[:0],
        "simulate_averages": lambda c: c.f[econ(c).simulate_indices(c.steps // 100, 1, 100, 1)].mean(axis=1)[:0],
    },
    "deeptime": {
        "stationary_distribution": lambda c: analysis.stationary_distribution(c.matrix),
        "mean": lambda c: analysis.expectation(c.matrix, c.f),
        "spectral_gap": lambda c: 1 - np.sort(analysis.eigenvalues(c.array).real)[-2],
        "absolute_spectral_gap": lambda c: 1 - abs(analysis.eigenvalues(c.matrix, 2)[1]),
        "eigenvalues": lambda c: np.abs(analysis.eigenvalues(c.matrix, 4)),
        "all eigenvalues": lambda c: np.abs(analysis.eigenvalues(c.array)),
        "is_irreducible": lambda c: analysis.is_connected(c.matrix),
        "is_reversible": lambda c: analysis.is_reversible(c.matrix),
        "hitting_times": lambda c: analysis.mfpt(c.matrix, c.ends),
        "hitting_probabilities": lambda c: analysis.committor(c.matrix, [s for s in c.ends if s < c.n - 1], [c.n - 1]),
        "autocovariance": lambda c: analysis.correlation(
            c.matrix, c.f - analysis.expectation(c.matrix, c.f), times=range(STEPS)
        ),
        "distribution": lambda c: MarkovStateModel(c.matrix).propagate(np.arange(c.n) == 1, STEPS),
        "simulate": lambda c: MarkovStateModel(c.array).simulate(c.steps, 1, seed=1)[:0],
    },
    "PyDTMC": {
        "stationary_distribution": lambda c: dtmc(c).pi[0],
        "stationary_distributions": lambda c: dtmc(c).pi,
        "spectral_gap": lambda c: dtmc(c).ordinary_spectral_gap[0],
        "absolute_spectral_gap": lambda c: dtmc(c).absolute_spectral_gap,
        "conductance": lambda c: dtmc(c).conductance(np.flatnonzero(c.f == 0).tolist()),
        "is_irreducible": lambda c: dtmc(c).is_irreducible,
        "period": lambda c: dtmc(c).period,
        "cyclic_classes": lambda c: dtmc(c).cyclic_classes,
        "is_reversible": lambda c: dtmc(c).is_reversible,
        "communicating_classes": lambda c: dtmc(c).communicating_classes,
        "recurrent_classes": lambda c: dtmc(c).recurrent_classes,
        "transient_states": lambda c: dtmc(c).transient_states,
        "absorbing_states": lambda c: dtmc(c).absorbing_states,
        "hitting_times": lambda c: dtmc(c).hitting_times("mean", c.ends),
        "hitting_time_variances": lambda c: dtmc(c).hitting_times("variance", c.ends),
        "hitting_probabilities": lambda c: dtmc(c).committor_probabilities(
            "forward", [s for s in c.ends if s < c.n - 1], [c.n - 1]
        ),
        "hitting_time_distribution": lambda c: dtmc(c).first_passage_probabilities(STEPS, 1, c.ends),
        "return_times": lambda c: dtmc(c).recurrence_times("mean"),
        "passage_times": lambda c: dtmc(c).first_passage_times_to("mean"),
        "fundamental_matrix": lambda c: dtmc(c).fundamental_matrix,
        "deviation_matrix": lambda c: dtmc(c).deviation_matrix,
        "kemeny_constant": lambda c: dtmc(c).kemeny_constant,
        "visit_matrix": lambda c: dtmc(c).mean_number_visits(),
        "quasi_stationary": lambda c: dtmc(c).quasi_stationary_distribution,
        "distribution": lambda c: dtmc(c).propagate(STEPS, 1),
        "mixing_time": lambda c: dtmc(c).mixing_time(0.25, 10**7),
        "mixing_time from a start": lambda c: dtmc(c).mixing_time_from(np.eye(c.n)[1], 1, 0.25, 10**7),
        "dobrushin_coefficient": lambda c: dtmc(c).dobrushin_coefficient,
        "minorization": lambda c: dtmc(c).doeblin_coefficient,
        "entropy_rate": lambda c: dtmc(c).entropy_rate,
        "entropy_production": lambda c: dtmc(c).entropy_production_rate,
        "lazy": lambda c: dtmc(c).to_lazy_chain(),
        "power": lambda c: dtmc(c).to_nth_order(3),
        "mixture": lambda c: (chain := dtmc(c)).merge_with(chain, 0.75),
        "reversed": lambda c: dtmc(c).time_reversal(),
        "censor": lambda c: dtmc(c).censor(list(range(min(c.n // 2, 20)))),
        "simulate": lambda c: dtmc(c).simulate(c.steps, 1, output_indices=True, seed=1)[:0],
        "to_networkx": lambda c: dtmc(c).to_graph(),
    },
    "Storm": {
        "mean": lambda c: storm(c, "R=? [LRA]")[0],
        "hitting_times": lambda c: storm(c, 'T=? [F "end"]', end=c.ends),
        "hitting_probabilities": lambda c: storm(c, 'P=? [!"end" U "goal"]', end=c.ends, goal=[c.n - 1]),
        "hitting_within": lambda c: storm(c, f'P=? [F<={STEPS} "end"]', end=c.ends),
        "total_reward": lambda c: storm(c, 'R=? [F "end"]', end=c.ends),
    },
}
