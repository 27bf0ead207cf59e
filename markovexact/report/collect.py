"""Everything that `analyze` reports. A quantity that is undefined or out of reach says so, and the rest go on."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from markovexact.analysis.arguments import function
from markovexact.errors import InvalidChainError, MarkovError, ParameterError
from markovexact.results import StateVector, Verdict
from markovexact.simulation.sampling import generator

#: Above this many states, vectors are listed only on request.
MOST_LISTED = 1000
_DEFAULT_INDICATORS = 3
_LEVEL = 0.001


class Request(NamedTuple):
    """What to report. With no `functions`, the chain's observables serve, or else its likeliest states."""

    name: str
    functions: Mapping[str, Any]
    target: Any = None
    start: Any = None
    seed: int | None = None
    check: bool = True
    all_states: bool = False


class Unavailable(NamedTuple):
    """Stands in for a result, and says why there is none."""

    reason: str


@dataclass(frozen=True)
class Report:
    """`results`, and each entry of `observables`, are keyed by the names of the chain's methods."""

    chain: Any
    request: Request
    results: dict[str, Any]
    observables: dict[str, dict[str, Any]]

    @property
    def passed(self) -> bool:
        checks = [results.get("cross_check") for results in self.observables.values()]
        return all(check.passed for check in checks if isinstance(check, Verdict))


def attempt(compute: Callable[[], Any]) -> Any:
    """The result, or why it is `Unavailable`."""
    try:
        return compute()
    except InvalidChainError:
        raise
    except MarkovError as error:
        return Unavailable(str(error))


def collect(chain: Any, request: Request) -> Report:
    seed = secrets.randbelow(10**6) if request.seed is None else request.seed
    rng, discrete = generator(seed), not chain.kernel.is_continuous
    listed = request.all_states or chain.n_states <= MOST_LISTED
    names = ["n_states", "arithmetic", "is_irreducible", "is_reversible"] + ["period"] * discrete
    results = {name: attempt(partial(getattr, chain, name)) for name in names}
    names = ["spectral_gap"] + ["absolute_spectral_gap"] * discrete + ["stationary_distribution"]
    if len(chain.structure.closed_classes) > 1 and listed and chain.states.orbits is None:
        results["recurrent_classes"] = chain.recurrent_classes
        names += ["stationary_distributions", "absorption_probabilities"]
    results |= {name: attempt(getattr(chain, name)) for name in names}
    if request.target is not None:
        for name in "hitting_probabilities", "hitting_times":
            results[name] = attempt(partial(getattr(chain, name), request.target))

    functions = request.functions or {name: name for name in chain.named_functions}
    functions = functions or _indicators(chain, results["stationary_distribution"])
    functions = {
        name: f if isinstance(f, str) else chain.vector(function(chain, f), name) for name, f in functions.items()
    }
    names = ["mean", "variance", "asymptotic_variance", "autocorrelation_time"] + ["poisson"] * listed
    observables = {}
    for label, f in functions.items():
        observables[label] = {name: attempt(partial(getattr(chain, name), f)) for name in names}
        if request.check:
            check = partial(chain.cross_check, f, start=request.start, seed=rng, level=_LEVEL / len(functions))
            observables[label]["cross_check"] = attempt(check)
    return Report(chain, request._replace(functions=functions, seed=seed), results, observables)


def likeliest(chain: Any, law: Any, count: int) -> list[int]:
    """The positions of the `count` states of largest π. Where π depends on a symbol, the first recurrent ones."""
    try:
        weights = chain.field.floats(chain.kernel.law.value) if isinstance(law, StateVector) else None
    except ParameterError:
        weights = chain.structure.recurrent.astype(float)
    if weights is None:
        return []
    order = np.argsort(-weights.astype(np.float32), kind="stable")[:count]  # rounding must not break ties
    return list(order[weights[order] > 0].tolist())


def _indicators(chain: Any, law: Any) -> dict[str, Any]:
    positions = np.arange(chain.n_states)
    return {f"in {chain.states[k]}": (positions == k).astype(int) for k in likeliest(chain, law, _DEFAULT_INDICATORS)}
