"""Quantities with logarithms: the probability of a path, the entropy rate and the entropy production, in nats."""

import math
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from markovexact.analysis.arguments import flag, require_one_law, require_whole
from markovexact.analysis.classes import is_reversible, require_known_structure
from markovexact.analysis.rounding import refuse_floats, widened
from markovexact.arithmetic.protocol import SMALLEST, TOLERANCE, Field, Solved
from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import Array, Floats
from markovexact.core import Core
from markovexact.errors import AccuracyError, InvalidChainError, ParameterError
from markovexact.limits import require_workspace

_PRODUCTION_FLOOR = 1e-12  # of the flow between states


def path_probability(chain: Core, path: Iterable[Any], *, log: bool = False) -> Any:
    """The probability of the steps of `path`, given its first state. `log=True` gives its logarithm.

    >>> mx.MarkovChain([[0.75, 0.25], [0.5, 0.5]], ["dry", "wet"]).path_probability(["dry", "wet", "wet"])
    0.125
    """
    require_whole(chain, "path_probability")
    field, matrix, log = chain.field, chain.kernel.matrix(), flag(log, "log")
    same = getattr(path, "states", None) is chain.states and hasattr(path, "indices")
    visited = path.indices if same else chain.states.positions(path)  # type: ignore[attr-defined]
    if not len(visited):
        raise InvalidChainError("The path is empty. Give at least one state.")
    require_workspace(40 * len(visited), chain.n_states)
    steps, counts = np.unique(visited[:-1] * np.int64(matrix.n) + visited[1:], return_counts=True)
    entries = matrix.find(*np.divmod(steps, matrix.n))
    if (entries < 0).any():
        return -math.inf if log else field.export(field.zero)
    chances = matrix.weights[entries]
    if log:
        return _sum_of_logs(field, field.array(counts), chances, _complements(field, matrix)[entries], exact=False)
    probability = field.export(
        math.prod((p**k for p, k in zip(chances, counts.tolist(), strict=True)), start=field.one)
    )
    if isinstance(probability, float) and probability < SMALLEST:
        raise AccuracyError("The path's probability is too small for floats. Pass log=True for its logarithm.")
    return probability


def entropy_rate(chain: Core, *, exact: bool = False) -> Any:
    """−Σ π(x) P(x, y) log P(x, y): the uncertainty of one step, in nats.

    It is a float unless it depends on a symbol. `exact=True` gives a SymPy expression.

    >>> mx.MarkovChain([[0.5, 0.5], [0.5, 0.5]]).entropy_rate()
    0.693147180560
    """
    require_whole(chain, "entropy_rate")
    require_one_law(chain, "entropy_rate")
    exact = flag(exact, "exact")
    matrix, law = chain.kernel.matrix(), chain.record("entropy_rate", widened(chain.kernel.law))
    matrix.reserve(64)
    flows = matrix.per_entry(law) * matrix.weights
    return _sum_of_logs(chain.field, -flows, matrix.weights, _complements(chain.field, matrix), exact)


def _complements(field: Field, matrix: Sparse) -> Array:
    """1 − P(x, y) for each entry. Where that is small, it is the sum of the rest of the row, and nothing cancels."""
    try:
        large = field.floats(matrix.weights) > 0.75
    except ParameterError:
        return field.one - matrix.weights
    complements = field.one - matrix.weights
    if large.any():
        rest = matrix.row_sums(np.where(large, field.zeros(1), matrix.weights))
        complements[large] = matrix.per_entry(rest)[large]
    return complements


def entropy_production(chain: Core, *, exact: bool = False) -> Any:
    """½ Σ (F(x, y) − F(y, x)) log(F(x, y) / F(y, x)) for the flows F(x, y) = π(x)P(x, y), in nats.

    It is 0 just when the chain is reversible, and `math.inf` if a move has no reverse. It is a float unless it depends
    on a symbol, and `exact=True` gives a SymPy expression. Near 0, floats are accurate to 1e-12 of the total flow.

    >>> mx.MarkovChain([[0, 0.8, 0.2], [0.2, 0, 0.8], [0.8, 0.2, 0]]).entropy_production()
    0.831776616672
    """
    require_known_structure(chain, "entropy_production")
    require_one_law(chain, "entropy_production")
    exact = flag(exact, "exact")
    field, (members,) = chain.field, chain.structure.closed_classes
    rates = chain.kernel.rates.restrict(members)
    back = rates.find(rates.indices, rates.sources)
    if (back < 0).any():
        return math.inf
    if is_reversible(chain):
        return field.spectral_constant(0, exact)
    law, route = widened(chain.kernel.law, roundings=4)
    flows, is_first = rates.per_entry(law[members]) * rates.weights, rates.sources < rates.indices
    forth, reverse = flows[is_first], flows[back[is_first]]
    if not route.error:
        production = _sum_of_logs(field, forth - reverse, forth / reverse, (reverse - forth) / reverse, exact)
        return chain.record("entropy_production", Solved(production, route))
    _refuse_exact(exact)
    production, error = _production(forth, reverse, route.error)
    return chain.record("entropy_production", Solved(production, replace(route, error=error)))


def _production(forth: Floats, back: Floats, flow_error: float) -> tuple[float, float]:
    """The entropy production, and its error."""
    felt = np.maximum(forth, back) > SMALLEST
    forth, back = forth[felt], back[felt]
    if not felt.any() or min(forth.min(), back.min()) == 0:
        refuse_floats("A flow between two states is too small for floats")
    logs, flow = np.abs(np.log(forth / back)), forth + back
    production = float((np.abs(forth - back) * logs).sum())
    error = 2 * flow_error * float(flow @ logs) / (production + _PRODUCTION_FLOOR / TOLERANCE * flow.sum())
    if not (error <= TOLERANCE and production < math.inf):
        refuse_floats("The chain is too nearly reversible for floats to give its entropy production")
    return production, error + flow_error


def _refuse_exact(exact: bool) -> None:
    if exact:
        raise AccuracyError("A float chain has no exact entropy. Use chain.as_rational() first.")


def _sum_of_logs(field: Field, weights: Array, arguments: Array, complements: Array, exact: bool) -> Any:
    """Σ weight · log(argument), given 1 − argument as well."""
    if isinstance(field.export(field.one), float):
        _refuse_exact(exact)
    if not exact:
        try:
            return float((field.floats(weights) * _logs(field, arguments, complements)).sum()) + 0.0
        except ParameterError:
            pass
    import sympy

    grouped: dict[Any, Any] = {}
    for weight, argument in zip(weights, arguments, strict=True):
        grouped[argument] = grouped.get(argument, field.zero) + weight
    return sympy.Add(*(field.export(weight) * sympy.log(field.export(x)) for x, weight in grouped.items()))


def _logs(field: Field, arguments: Array, complements: Array) -> Floats:
    values, gaps = field.floats(arguments), field.floats(complements)
    near, logs = np.abs(gaps) < 0.25, np.log(np.maximum(values, 5e-324))
    logs[near] = np.log1p(-gaps[near])
    for k in np.flatnonzero(values < SMALLEST):  # an exact number may lie below all floats
        tiny = Fraction(field.export(arguments[k]))
        logs[k] = math.log(tiny.numerator) - math.log(tiny.denominator)
    return logs
