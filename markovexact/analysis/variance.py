"""The Poisson equation, and the variance of averages along the chain.

With f̄ = f − π(f), the Poisson solution ĥ has ĥ − Pĥ = f̄ and π(ĥ) = 0. Then n · var(average) tends to
σ² = 2π(f̄ĥ) − π(f̄²). In continuous time −Qĥ = f̄ and σ² = 2π(f̄ĥ).
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from markovexact.analysis.arguments import (
    Function,
    Start,
    expected_values,
    function,
    is_paid_on_transitions,
    name_of,
    raw_values,
    require_one_law,
    run_length,
    start_law,
)
from markovexact.analysis.derived import in_floats
from markovexact.analysis.rounding import require_finite
from markovexact.arithmetic.differences import less_constant
from markovexact.arithmetic.protocol import Solved
from markovexact.arrays import Array
from markovexact.core import Core, fingerprint
from markovexact.errors import InvalidChainError, UndefinedError
from markovexact.results import Moments, StateVector
from markovexact.states import as_list


def poisson(chain: Core, f: Function) -> StateVector:
    """The solution ĥ of the Poisson equation ĥ − Pĥ = f − π(f) that has π-mean 0.

    >>> mx.models.hard_core(2, 2).poisson("occupied")[0, 0, 0, 0]
    -2.938775510204
    """
    require_one_law(chain, "poisson")
    solved = solve_poisson(chain, expected_values(chain, f, up_to_constant=True))
    return chain.vector(chain.record(f"poisson({name_of(f)})", solved), "ĥ")


def solve_poisson(chain: Core, values: Array) -> Solved:
    """`poisson` in the chain's own numbers."""
    return chain.cached(("poisson", fingerprint(values)), lambda: chain.kernel.poisson(values))


def asymptotic_variance(chain: Core, f: Function) -> Any:
    """σ², the variance in the central limit theorem: the limit of n · var(average of `f` over n states).

    >>> mx.models.hard_core(2, 2).asymptotic_variance("occupied")
    2.017492711370
    """
    require_one_law(chain, "asymptotic_variance")
    solved = solve_covariance(chain, [function(chain, f, up_to_constant=True)])
    return chain.field.export(chain.record(f"asymptotic_variance({name_of(f)})", solved)[0, 0])


def solve_covariance(chain: Core, functions: list[Array]) -> Solved:
    """`asymptotic_covariance` in the chain's own numbers."""
    key = ("covariance", *map(fingerprint, functions))
    return chain.cached(key, lambda: chain.kernel.asymptotic_covariance(functions))


def asymptotic_covariance(chain: Core, fs: Iterable[Function]) -> Array:
    """The matrix form of σ², for the joint limit of the averages of several functions.

    >>> mx.models.hard_core(2, 2).asymptotic_covariance(["occupied", lambda x: x[0]])[0, 1].item()
    0.504373177843
    """
    require_one_law(chain, "asymptotic_covariance")
    given = as_list(fs, "fs") if np.iterable(fs) and not isinstance(fs, str) else []
    functions = [function(chain, f, up_to_constant=True) for f in given]
    if not functions:
        raise InvalidChainError("asymptotic_covariance needs a list of functions. For one, use asymptotic_variance.")
    return chain.field.export_array(chain.record("asymptotic_covariance", solve_covariance(chain, functions))).copy()


def autocorrelation_time(chain: Core, f: Function) -> Any:
    """σ² / var(f): how many steps are worth one independent draw.

    >>> mx.models.hard_core(2, 2).autocorrelation_time("occupied")
    4.942857142857
    """
    require_one_law(chain, "autocorrelation_time")
    values = function(chain, f, up_to_constant=True)
    recurrent = values[chain.structure.recurrent]
    if np.all(recurrent == recurrent[0]):
        raise UndefinedError("f is constant under π, so it has no autocorrelation time. Use an f that varies.")
    (covariance, route), (variance, known) = solve_covariance(chain, [values]), chain.kernel.variance(values)
    solved = Solved(chain.kernel.ratio(covariance[0, 0], variance), route.plus(known))
    return chain.field.export(chain.record(f"autocorrelation_time({name_of(f)})", solved))


def autocovariance(chain: Core, f: Function, lags: Any) -> Any:
    """cov(f(X₀), f(Xₖ)) under π: a number for one lag k, an array for a sequence of them.

    >>> mx.MarkovChain([[0.75, 0.25], [0.25, 0.75]]).autocovariance([-1, 1], range(3))
    array([1.  , 0.5 , 0.25])
    """
    require_one_law(chain, "autocovariance")
    if not np.iterable(lags):
        return autocovariance(chain, f, [lags]).item(0)
    chain, values, _ = _timed_function(chain, f)
    lengths = [run_length(chain, lag, "A lag") for lag in as_list(lags, "lags")]
    with np.errstate(over="ignore", invalid="ignore"):
        covariances = _autocovariances(chain, values, lengths)
    require_finite(covariances, "The autocovariance of f")
    return chain.field.export_array(covariances)


def _autocovariances(chain: Core, values: Array, lengths: list[Any]) -> Array:
    kernel = chain.kernel
    centred = kernel.centre(np.where(chain.structure.recurrent, values, chain.field.zero))
    weighted, ahead, now = kernel.law.value * centred, centred, 0
    covariances = chain.field.zeros(len(lengths))
    for k in sorted(range(len(lengths)), key=lengths.__getitem__):
        ahead, now = kernel.advance(ahead, lengths[k] - now, backward=True), lengths[k]
        covariances[k] = (weighted * ahead).sum()
    return covariances


def average_moments(chain: Core, f: Function, n: Any, start: Start = None) -> Moments:
    """The exact `.mean` and `.variance` of the average of `f` over X₀ … Xₙ₋₁, from `start` or from π.

    >>> mx.MarkovChain([[0.5, 0.5], [0.5, 0.5]]).average_moments([0, 1], 2, start=0)
    Moments(mean=0.25, variance=0.0625)
    """
    length = run_length(chain, n, positive=True)
    if start is None:
        require_one_law(chain, "Starting from π", "Give a start")
    law = None if start is None else timed(chain, start_law(chain, start))[1]
    runner, values, constant = _timed_function(chain, f)
    mean, variance = chain.record(f"average_moments({name_of(f)})", runner.kernel.run_moments(values, length, law))
    return Moments(runner.field.export(constant + mean), runner.field.export(variance))


def _timed_function(chain: Core, f: Function) -> tuple[Core, Array, Any]:
    """As `timed`, with f as its values less a constant that would drown them in floats, and that constant."""
    given = f if is_paid_on_transitions(chain, f) else raw_values(chain, f)  # `function` refuses the first kind
    runner, numbers = timed(chain, function(chain, given))
    values = less_constant(runner.field, given, numbers)
    return runner, values, numbers[0] - values[0]


def timed(chain: Core, *vectors: Array) -> tuple[Any, ...]:
    """The chain and some vectors, in floats if time is continuous, since exp(tQ) is not rational."""
    if not chain.kernel.is_continuous:
        return chain, *vectors
    rounded = list(map(chain.field.floats, vectors))
    for values in rounded:
        require_finite(values, "f")
    return in_floats(chain), *rounded
