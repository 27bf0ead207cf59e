"""How π and means respond to a change in the transitions.

Moving weight from staying at x to the step from x to y adds the source π(x)(δ_y − δ_x) to the balance equations. With z
the visits that this source causes before a pinned state is reached, dπ = z − π Σz, whichever state that is.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from markovexact.analysis.arguments import Function, function, require_one_law, require_whole
from markovexact.analysis.conversion import as_rational, symbols
from markovexact.analysis.hitting import solve_on
from markovexact.analysis.rounding import UNIT_ROUNDOFF, heavy_state, refuse_floats, require_finite
from markovexact.analysis.stationary import mean, stationary_distribution
from markovexact.arithmetic.protocol import SMALLEST, TOLERANCE, Solved
from markovexact.arrays import Array, objects
from markovexact.core import Core
from markovexact.errors import AccuracyError, InvalidChainError
from markovexact.results import Route, StateVector
from markovexact.text import listing, quote

#: A transition (x, y), a mapping from transitions to the speeds at which they grow, or a symbol or its name.
Direction = Any
_MOST_IN_FRACTIONS = 200  # states
_ROUNDING = 4 * UNIT_ROUNDOFF  # of the source, which is added up in long doubles where there are any


def stationary_derivative(chain: Core, wrt: Direction) -> StateVector:
    """The derivative of π with respect to a symbol, or to the probability or rate of a transition `(x, y)`.

    A transition grows at the expense of staying at x. A mapping such as `{(x, y): 1, (x, z): -1}` moves several at
    once, which also gives the derivative in a parameter of a chain without symbols.

    >>> mx.MarkovChain([[0.75, 0.25], [0.25, 0.75]]).stationary_derivative((0, 1))
    StateVector({0: -1, 1: 1})
    """
    require_one_law(chain, "stationary_derivative")
    if not isinstance(wrt, tuple | Mapping):
        symbol = _symbol(chain, wrt)
        slopes = [_slope(chain, value, symbol) for value in stationary_distribution(chain)]
        return StateVector(chain.states, objects(slopes), "dπ")
    return chain.vector(chain.record("stationary_derivative", _response(chain, _changes(chain, wrt))), "dπ")


def mean_derivative(chain: Core, f: Function, wrt: Direction) -> Any:
    """The derivative of `mean(f)`, with `wrt` as in `stationary_derivative`.

    >>> mx.MarkovChain([["1 - p", "p"], ["1/2", "1/2"]], arithmetic="symbolic").mean_derivative([0, 1], "p")
    2/(2*p + 1)**2
    """
    require_one_law(chain, "mean_derivative")
    if not isinstance(wrt, tuple | Mapping):
        return _slope(chain, mean(chain, f), _symbol(chain, wrt))
    response = chain.record("mean_derivative", _response(chain, _changes(chain, wrt)))
    values = function(chain, f, up_to_constant=True)
    with np.errstate(over="ignore", invalid="ignore"):
        slope = (response * chain.kernel.centre(values)).sum()
    require_finite(slope, "The derivative of the mean of f")
    return chain.field.export(slope)


def _symbol(chain: Core, wrt: Any) -> Any:
    known = symbols(chain)
    for symbol in known:
        if isinstance(wrt, str | type(symbol)) and wrt in (symbol, symbol.name):
            return symbol
    has = f"Its symbols are {listing(known, len(known))}" if known else "It has none"
    raise InvalidChainError(
        f"{quote(wrt)} is not a symbol of the chain. {has}; you can also give a transition (x, y), "
        "or a mapping from transitions to their derivatives."
    )


def _slope(chain: Core, formula: Any, symbol: Any) -> Any:
    return chain.field.export(chain.field.number(formula.diff(symbol)))


def _changes(chain: Core, wrt: Any) -> list[tuple[int, int, Any]]:
    require_whole(chain, "A derivative in single transitions", "Use a symbol")
    changes = []
    for pair, speed in wrt.items() if isinstance(wrt, Mapping) else [(wrt, 1)]:
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise InvalidChainError(f"{quote(pair)} is not a transition. Give a pair of states (x, y).")
        x, y = map(chain.index, pair)
        if x != y:
            changes.append((x, y, speed))
    if not changes:
        raise InvalidChainError("Staying put is what the other transitions leave over. Give a pair of two states.")
    return changes


def _response(chain: Core, changes: list[tuple[int, int, Any]]) -> Solved:
    solved = None
    with np.errstate(over="ignore", invalid="ignore"), suppress(AccuracyError):
        solved = next((found for found in _attempts(chain, changes) if found.route.error <= TOLERANCE), None)
    if solved is None:
        if chain.n_states > _MOST_IN_FRACTIONS:
            refuse_floats("In floats, this derivative is out of range, or the difference of two nearly equal numbers")
        exact = as_rational(chain)
        # Each entry is read as its shortest decimal, and π is a ratio of products of n entries.
        route = Route("fractions", "floats would cancel", _ROUNDING * (4 + chain.n_states))
        solved = Solved(exact.field.floats(_response(exact, changes).value), route)
    require_finite(solved.value, "The derivative of π")
    return solved


def _attempts(chain: Core, changes: list[tuple[int, int, Any]]) -> Iterator[Solved]:
    """dπ, pinned at the heaviest state and then at the change. Its error is relative to |dπ(x)| + π(x)‖dπ‖."""
    heaviest, changed = heavy_state(chain), changes[0][0]
    yield _pinned(chain, heaviest, changes)
    yield _refined(chain, heaviest, changes)
    if changed != heaviest and chain.structure.recurrent[changed]:
        yield _pinned(chain, changed, changes)


def _pinned(chain: Core, root: int, changes: list[tuple[int, int, Any]]) -> Solved:
    (law, known), others = chain.kernel.law, np.arange(chain.n_states) != root
    visits, route = solve_on(chain, others, _source(chain, law, changes), transposed=True)
    response, error = visits - law * visits.sum(), route.error + known.error
    if error:
        error = _relative(error * _gross_visits(chain, others, changes), response, law)
    return Solved(response, replace(route, error=error))


def _refined(chain: Core, root: int, changes: list[tuple[int, int, Any]]) -> Solved:
    """The visits that the source adds and takes away can each be n times their difference, so get every digit."""
    kernel, others = chain.kernel, np.arange(chain.n_states) != root
    inside, law = np.flatnonzero(others), kernel.law.value.copy()
    law[others], law_error = kernel.refined(inside, law[root] * kernel.rates.out_of(root), law[others])
    source = _source(chain, law, changes)
    visits, route = solve_on(chain, others, source, transposed=True)
    error_bound = _gross_visits(chain, others, changes) * (
        _ROUNDING + np.max(law_error / np.maximum(law[others], SMALLEST))
    )
    visits[others], visits_error = kernel.refined(inside, source[others], visits[others])
    error_bound[others] += visits_error
    response = visits - law * (visits.sum() / law.sum())
    error = _relative(error_bound, response, law) + kernel.law.route.error
    return Solved(response, Route(f"{route.method}, refined", route.reason, error))


def _source(chain: Core, law: Array, changes: list[tuple[int, int, Any]]) -> Array:
    """π times the change in the generator."""
    sources, targets, speeds = map(list, zip(*changes, strict=True))
    flows = law[sources] * chain.field.array(speeds)
    total = chain.field.zeros(chain.n_states).astype(np.result_type(flows, np.longdouble))
    np.add.at(total, targets, flows)
    np.subtract.at(total, sources, flows)
    return total.astype(flows.dtype)


def _gross_visits(chain: Core, others: Array, changes: list[tuple[int, int, Any]]) -> Array:
    """The visits that the source would cause if none of it cancelled. A π that underflows is known only that well."""
    law, sizes = np.maximum(chain.kernel.law.value, SMALLEST) * chain.structure.recurrent, np.zeros(chain.n_states)
    for x, y, speed in changes:
        size = law[x] * abs(chain.field.number(speed))
        sizes[x] += size
        sizes[y] += size
    return solve_on(chain, others, sizes, transposed=True).value


def _relative(error_bound: Array, response: Array, law: Array) -> float:
    """The error of dπ in the terms of the promise, from that of the visits."""
    law = np.maximum(law, SMALLEST)
    scale = np.abs(response) + law * np.abs(response).sum()
    return float(np.max((error_bound + law * error_bound.sum()) / np.maximum(scale, SMALLEST))) + _ROUNDING
