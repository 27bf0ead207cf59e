"""The spectrum of a class without detailed balance.

An eigensolver can be wrong in the first digit here, so each eigenvalue that matters is judged by its own condition.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from markovexact.arithmetic.floating.promise import UNIT, finite
from markovexact.arithmetic.floating.spectrum import arnoldi, certified, inverse
from markovexact.arithmetic.floating.spectrum.judging import (
    best_of,
    condition,
    dense_eigenvalues,
    scores,
    with_conditions,
)
from markovexact.arithmetic.floating.system import Attempt, Irreducible
from markovexact.arithmetic.full import Full
from markovexact.arithmetic.protocol import Solved
from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import Array, Floats, omitted
from markovexact.limits import require_memory
from markovexact.results import Route

_DENSE_FIRST, _MOST_DENSE = 2000, 5000
_REASON = "the chain is not reversible"


def gap_attempts(part: Irreducible, holding: Floats | None, absolute: bool) -> Iterator[Attempt]:
    """Ways to the gap, or the absolute gap, of a closed class."""
    if part.n > _DENSE_FIRST:
        iterative = [partial(gap_by_arnoldi, part, absolute)]
        lazy = 1.0 if holding is None or not absolute else float(holding.min())
        inverted = inverse.slow_mode_attempts(part, absolute=absolute, holding=lazy) if lazy else iter(())
        for group in (inverted, iterative) if part.eliminates and part.shape[0] > 200 else (iterative, inverted):
            yield from group
    if part.n <= _MOST_DENSE:
        # The norm of L²(π) tames a drift, and the plain norm suits rare states. The first needs π.
        for weighted in (False, True) if part.n < 300 else (True, False):
            yield partial(_dense_gap, part, absolute, weighted)
        yield from inverse.dense_attempts(part, absolute, partial(_far_gap, part))
    yield partial(certified.gap, part, holding, absolute)


def _quotient(part: Irreducible, weighted: bool) -> Floats:
    """A on functions modulo constants, which drops exactly the eigenvalue 0. `weighted` uses the norm of L²(π)."""
    require_memory(64 * part.n**2, f"The dense spectrum of {part.n:,} states", "Ask for the first k eigenvalues.")
    matrix = -part.rates.dense()
    np.fill_diagonal(matrix, part.rates.exits)
    if not part.closed:
        return matrix
    if not weighted:
        root = int(part.rates.exits.argmin())
        return _without(matrix - matrix[root], root)
    half = part.log_law / 2
    root, rates = int(half.argmax()), part.rates
    matrix[rates.sources, rates.indices] = -_reweighted(part)
    return _without(matrix - np.outer(np.exp(half - half[root]), matrix[root]), root)


def _without(matrix: Floats, root: int) -> Floats:
    return omitted(omitted(matrix, root).T, root).T


def _reweighted(part: Irreducible) -> Floats:
    """The weights w[i, j] · √(π(i) / π(j)), by which A acts on L²(π) as a plain matrix does on plain vectors."""
    rates, half = part.rates, part.log_law / 2
    return rates.weights * np.exp(rates.per_entry(half) - half[rates.indices])


def _solved(part: Irreducible, weighted: bool) -> tuple[Floats, Array]:
    matrix = _quotient(part, weighted)
    if weighted not in part.spectra:
        part.spectra[weighted] = dense_eigenvalues(matrix)
    return matrix, part.spectra[weighted]


def _dense_gap(part: Irreducible, absolute: bool, weighted: bool) -> Solved:
    matrix, rates = _solved(part, weighted)
    found = best_of(rates, lambda k: condition(matrix, rates, rates[k], part.rates.exits.max()), absolute)
    return Solved(found[0], Route("dense eigensolver, checked by the eigenvalue's condition", _REASON, found[1]))


def _far_gap(part: Irreducible, beyond: float) -> tuple[float, float]:
    """The absolute gap of the eigenvalues with |λ| > `beyond`, and its absolute error."""
    matrix, rates = _solved(part, False)
    rates = rates[np.abs(rates) > beyond]
    if not len(rates):
        return np.inf, 0
    nearest = rates[scores(rates, True).argmin()]
    return float(scores(nearest, True)), condition(matrix, rates, nearest, 1)


def _arnoldi(part: Irreducible, count: int, by_modulus: bool) -> tuple[Array, Any]:
    rates, shift = part.rates, 1 if by_modulus else float(part.rates.exits.max())
    root = np.exp(part.log_law / 2) if part.closed else np.zeros(part.n)
    moves = Sparse(rates.indptr, rates.indices, (_reweighted(part) if part.closed else rates.weights) / shift)
    step = moves.with_diagonal(1 - rates.exits / shift, 0.0)
    step = Full(step.dense()) if isinstance(rates, Full) else step
    return arnoldi.leading_rates(step.times, step.transposed_times, root, shift, count, by_modulus, step.nnz)


def gap_by_arnoldi(part: Irreducible, absolute: bool) -> Solved:
    value, error = best_of(*_arnoldi(part, 1, absolute), absolute)
    return Solved(value, Route(arnoldi.METHOD, f"{_REASON}, and large", error))


def spectrum_attempts(part: Irreducible, holding: Floats | None, count: int) -> Iterator[Attempt]:
    """Ways to at least the `count` leading eigenvalues."""
    wanted = count - part.closed

    def judged(rates: Array, errors: Any, method: str) -> Solved:
        first = np.argsort(scores(rates, holding is not None))[:wanted]
        sizes = np.abs(rates) if holding is None else np.ones(len(rates))
        error = max([UNIT] + [finite(errors(k) / sizes[k]) for k in first])
        return Solved(np.concatenate([[0.0] * part.closed, rates[first]]), Route(method, _REASON, error))

    def dense(weighted: bool) -> Solved:
        scale, method = part.rates.exits.max(), "dense eigensolver, checked by each eigenvalue's condition"
        if wanted <= 8:
            matrix, rates = _solved(part, weighted)
            return judged(rates, lambda k: condition(matrix, rates, rates.item(k), scale), method)
        rates, conditions = with_conditions(matrix := _quotient(part, weighted))
        return judged(rates, (conditions * 4 * UNIT * (np.abs(matrix).sum(axis=1).max() + scale)).item, method)

    def iterated() -> Solved:
        rates, errors = _arnoldi(part, wanted, holding is not None)
        return judged(rates, errors, arnoldi.METHOD)

    if wanted == 0:
        yield lambda: judged(np.empty(0), None, "the graph alone")
    if part.n > _DENSE_FIRST and 20 * count < part.n and (wanted <= 1 or part.n > _MOST_DENSE):
        yield iterated
    if part.n <= _MOST_DENSE or 20 * count >= part.n:
        yield from (partial(dense, weighted) for weighted in (False, True)[: 1 + part.closed])
    yield partial(certified.spectrum, part, holding)
