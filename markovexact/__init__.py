"""Exact analysis of finite Markov chains: stationary laws, Poisson equations, spectral gaps and CLT variances."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from markovexact import startup  # noqa: F401 (it must come before NumPy and SciPy)

# isort: split
from markovexact import models, samplers
from markovexact.analysis.composition import mixture
from markovexact.analysis.ergodicity.joint import maximal_coupling
from markovexact.analysis.state_matrix import StateMatrix
from markovexact.build.enclosure import truncation_bounds
from markovexact.build.fitting import fit
from markovexact.build.graphs import from_networkx
from markovexact.build.growth import grow_truncation
from markovexact.build.rules import from_rule, truncate
from markovexact.chain import ContinuousChain, MarkovChain
from markovexact.errors import (
    AccuracyError,
    InvalidChainError,
    MarkovError,
    ParameterError,
    ReducibleChainError,
    TooLargeError,
    UndefinedError,
    UnknownStateError,
)
from markovexact.limits import refusing
from markovexact.progress import show_progress
from markovexact.results import StateVector, Verdict

if TYPE_CHECKING:
    from markovexact import distributed, plot
    from markovexact.formats import read, write
    from markovexact.samplers.comparison import compare
    from markovexact.samplers.tracing import from_sampler

# These take a while to load, so that waits until they are first used.
_LAZY = {
    "compare": "samplers.comparison",
    "distributed": "distributed",
    "from_sampler": "samplers.tracing",
    "plot": "plot",
    "read": "formats",
    "write": "formats",
}


@refusing
def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'markovexact' has no attribute {name!r}")
    module = import_module(f"markovexact.{_LAZY[name]}")
    return module if name == _LAZY[name] else getattr(module, name)


def __dir__() -> list[str]:
    return __all__


__all__ = [
    "AccuracyError",
    "ContinuousChain",
    "InvalidChainError",
    "MarkovChain",
    "MarkovError",
    "ParameterError",
    "ReducibleChainError",
    "StateMatrix",
    "StateVector",
    "TooLargeError",
    "UndefinedError",
    "UnknownStateError",
    "Verdict",
    "compare",
    "distributed",
    "fit",
    "from_networkx",
    "from_rule",
    "from_sampler",
    "grow_truncation",
    "maximal_coupling",
    "mixture",
    "models",
    "plot",
    "read",
    "samplers",
    "show_progress",
    "truncate",
    "truncation_bounds",
    "write",
]
