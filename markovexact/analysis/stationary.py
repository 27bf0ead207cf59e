"""The stationary law π, which solves πP = π, and expectations under it."""

from typing import Any

import numpy as np

from markovexact import progress
from markovexact.analysis.arguments import Function, expected_values, function, name_of, require_one_law
from markovexact.analysis.classes import require_known_structure
from markovexact.core import Core
from markovexact.limits import require_memory
from markovexact.results import StateVector


def stationary_distribution(chain: Core) -> StateVector:
    """The one stationary law π. Transient states have probability 0.

    >>> mx.models.reset_walk(0.5, 10).stationary_distribution()[0]
    0.333333333333
    """
    require_one_law(chain, "stationary_distribution")
    return chain.vector(chain.record("stationary_distribution", chain.kernel.law), "π")


def stationary_distributions(chain: Core) -> list[StateVector]:
    """One stationary law for each of `recurrent_classes`. Every stationary law is a mixture of these.

    >>> mx.MarkovChain([[1.0, 0], [0, 1.0]]).stationary_distributions()
    [StateVector({0: 1, 1: 0}), StateVector({0: 0, 1: 1})]
    """
    require_known_structure(chain, "stationary_distributions")
    closed = chain.structure.closed_classes
    if len(closed) == 1:
        return [stationary_distribution(chain)]
    require_memory(
        8 * len(closed) * chain.n_states,
        f"One law on {chain.n_states:,} states for each of {len(closed):,} closed classes",
        "Take one of recurrent_classes at a time, with censor.",
    )
    solved = [chain.kernel.stationary(members) for members in progress.track(closed, "Closed classes", len(closed))]
    chain.record("stationary_distributions", max(solved, key=lambda result: result.route.error))
    laws = np.zeros((len(closed), chain.n_states), chain.field.dtype)  # the system lends pages of zeros for nothing
    if laws.dtype == object:
        laws[:] = chain.field.export(chain.field.zero)
    for law, members, (on_class, _) in zip(laws, closed, solved, strict=True):
        law[members] = chain.field.export_array(on_class)
    return [StateVector(chain.states, law, "π") for law in laws]


def mean(chain: Core, f: Function) -> Any:
    """π(f), the long-run average of `f`.

    >>> mx.models.hard_core(2, 2).mean("occupied")
    1.142857142857
    """
    require_one_law(chain, "mean")
    return chain.field.export(chain.record(f"mean({name_of(f)})", chain.kernel.mean(expected_values(chain, f))))


def variance(chain: Core, f: Function) -> Any:
    """The variance of `f` under π.

    >>> mx.models.hard_core(2, 2).variance("occupied")
    0.408163265306
    """
    require_one_law(chain, "variance")
    values = function(chain, f, up_to_constant=True)
    return chain.field.export(chain.record(f"variance({name_of(f)})", chain.kernel.variance(values)))
