"""The spectrum of a class in detailed balance. It is that of a symmetric matrix, so every eigenvalue is stable."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg

from markovexact import progress
from markovexact.arithmetic.floating import lanczos
from markovexact.arithmetic.floating.direct import Direct
from markovexact.arithmetic.floating.promise import FAR_SLACK, TOLERANCE, UNIT, Missed, relative
from markovexact.arithmetic.floating.spectrum import bisection, certified, inverse
from markovexact.arithmetic.floating.starts import random_starts
from markovexact.arithmetic.floating.system import Attempt, Irreducible
from markovexact.arithmetic.protocol import Solved
from markovexact.arithmetic.rates import Rates
from markovexact.arrays import Floats
from markovexact.compiled import one_blas_thread
from markovexact.limits import require_memory
from markovexact.results import Route

_SMALL = 500
MOST_DENSE = 6000
_MARGIN = TOLERANCE / 4  # how far beyond a Ritz value an eigenvalue may lie, relative to the answer


def lowest_attempts(part: Irreducible, holding: Floats | None) -> Iterator[Attempt]:
    """Ways to the lowest eigenvalue, apart from a closed class's 0."""
    index, long = int(part.closed), part.eliminates and part.shape[0] > 200
    if part.n <= _SMALL:
        yield partial(_lowest_dense, part)
    if bisection.is_path(part.rates):
        yield lambda: _routed(bisection.path_eigenvalue(part.rates, index), "bisection", "it is a birth–death chain")
        return
    if part.n > _SMALL and not long:
        yield partial(_lowest_lanczos, part)
    root = part.heavy_root(part.balance.law) if part.balance and part.closed else None
    system = part.killed if root is None else part.pinned(root)
    if not part.eliminates and part.closed:
        yield from inverse.slow_mode_attempts(part, real=True)
    yield from system.attempts(partial(_lowest_inverse, part, root), "inverse Lanczos on ", only_direct=True)
    if part.n > _SMALL and long and part.shape[0] < 3000:
        yield partial(_lowest_lanczos, part)
    if part.eliminates:
        yield partial(_lowest_bisected, part)
    yield partial(certified.gap, part, holding, False)


def _routed(found: tuple[Any, float], method: str, reason: str) -> Solved:
    return Solved(found[0], Route(method, reason, found[1]))


def _dense_spectrum(part: Irreducible) -> tuple[Any, float]:
    """All eigenvalues, ascending, and their absolute error."""
    require_memory(24 * part.n**2, f"The dense spectrum of {part.n:,} states", "Ask for the first k eigenvalues.")
    values = progress.aside("Eigenvalues", 3 * part.n**3, np.linalg.eigvalsh, part.symmetric.dense())
    return values, part.symmetric.rounding * (3 + part.n**0.5 / 4)


def _lowest_dense(part: Irreducible) -> Solved:
    values, error = _dense_spectrum(part)
    lowest = values[int(part.closed)]
    return _routed((lowest, relative(error, lowest)), "symmetric eigensolver", "the chain is small and reversible")


def _lowest_lanczos(part: Irreducible) -> Solved:
    return _routed(part.symmetric.lowest(), "Lanczos iteration", "the chain is reversible")


def _lowest_inverse(part: Irreducible, root: int | None, solver: Direct) -> tuple[float, float]:
    """A tiny gap is 1 over the top eigenvalue of the inverse, which elimination applies without loss."""
    null, largest = part.symmetric.null, 0.0

    def inverted(x: Floats) -> Floats:
        nonlocal largest
        image = (
            solver.solve_symmetric(x)
            if root is None
            else np.insert(solver.solve_symmetric(np.delete(x, root)), root, 0)
        )
        largest = max(largest, linalg.blas.dnrm2(image) / linalg.blas.dnrm2(x))
        return lanczos.deflate(image, null)

    value = lanczos.highest(lanczos.as_step(inverted), part.n, null, 120, lambda value: _MARGIN * value)
    law_error = part.balance.error if part.balance else 0
    return 1 / value, _MARGIN + (solver.accuracy + law_error) * largest / value


def _lowest_bisected(part: Irreducible) -> Solved:
    rates, matrix, plan = part.rates, part.symmetric, part.plan()
    low, high = 1e-4 * matrix.norm, 1.01 * matrix.norm
    # The symmetric form cannot overflow under a strong drift, but its leaks are differences: not for tiny gaps.
    moves = matrix.moves
    balanced = Rates(moves.indptr, moves.indices, moves.weights, rates.exits - moves.row_sums(moves.weights))
    value, error = bisection.eliminated_eigenvalue(balanced, plan, int(part.closed), low, high)
    if value < 1.001 * low:
        value, error = bisection.eliminated_eigenvalue(rates, plan, int(part.closed), 0, 1.01 * low)
    return _routed((value, error), "bisection on the signs of pivots", "the eigenvalues are clustered")


def against_negative_end(lowest: Solved, top: float, error: float, method: str) -> Solved:
    """The absolute gap, from the gap and from the highest eigenvalue of I − P, which is known to within `error`."""
    if 2 - top - error >= lowest.value:
        return lowest
    distance = max(2 - top, 0.0)
    relative_error = max(error / (distance + FAR_SLACK / TOLERANCE), lowest.route.error)
    return Solved(min(distance, lowest.value), Route(method, "a negative eigenvalue is the slowest", relative_error))


def negative_end_margin(top: float, gap: float) -> float:
    """How sharply the highest eigenvalue of I − P is needed: roughly, if it is far from setting the absolute gap."""
    return max(_MARGIN * (2 - top) + FAR_SLACK / 2, (2 - top - gap) / 2)


def absolute_attempts(part: Irreducible, lowest: Solved) -> Iterator[Attempt]:
    """Ways to the absolute gap, given the gap: it is that, or the distance of the lowest eigenvalue of P from −1."""
    compared = partial(against_negative_end, lowest)
    margin = partial(negative_end_margin, gap=lowest.value)

    def dense() -> Solved:
        values, error = _dense_spectrum(part)
        return compared(values[-1], error, "symmetric eigensolver")

    def on_path() -> Solved:
        top, error = bisection.path_eigenvalue(part.rates, part.n - 1)
        return compared(top, min(error * top, 4e-14), "bisection")

    def iterated() -> Solved:
        top = lanczos.highest(part.symmetric.step, part.n, None, part.symmetric.most_steps, margin)
        return compared(top, margin(top) + part.symmetric.rounding, "Lanczos iteration")

    def inverted() -> Solved:
        from scipy.sparse import diags_array
        from scipy.sparse.linalg import splu

        shift = 2 + 1e-12
        shifted = (diags_array(shift - part.rates.exits) + part.symmetric.moves.scipy).tocsc()
        factor = progress.aside("Factoring", 1e5 * part.n, splu, shifted)

        def inverse_margin(value: float) -> float:
            return margin(shift - 1 / value) * value * value  # a move by this shifts the eigenvalue by less than that

        top = shift - 1 / lanczos.highest(lanczos.as_step(factor.solve), part.n, None, 500, inverse_margin)
        return compared(top, margin(top) + part.symmetric.rounding, "inverse Lanczos")

    if part.symmetric.norm <= 2 - lowest.value:  # Gershgorin: lazy enough
        yield lambda: lowest
    elif part.n <= _SMALL:
        yield dense
    elif bisection.is_path(part.rates):
        yield on_path
    else:
        yield iterated
        yield from [inverted] * part.eliminates + [dense] * (part.n <= MOST_DENSE)


def spectrum_attempts(part: Irreducible, holding: Floats | None, count: int) -> Iterator[Attempt]:
    """Ways to at least the `count` leading eigenvalues."""

    def judged(values: Floats, error: float, method: str) -> Solved:
        values = np.sort(values)
        if part.closed:
            values[0] = 0
        size = values[int(part.closed)] if holding is None and count > part.closed else 1
        return _routed((values, relative(error, size)), method, "the chain is reversible")

    def on_path() -> Solved:
        ends = {*range(count), *(range(part.n - count, part.n) if holding is not None else ())} - {
            0 if part.closed else -1
        }
        found = [bisection.path_eigenvalue(part.rates, index) for index in sorted(ends)]
        values = np.array([0.0] * part.closed + [value for value, _ in found])
        return _routed((values, max([UNIT] + [error for _, error in found])), "bisection", "it is a birth–death chain")

    def restarted() -> Solved:
        with one_blas_thread(part.n):
            residual = 1e-14 if holding is None else 1e-11  # a rate is judged by its own size, which may be small
            error = 20 * part.symmetric.rounding + 11 * residual * (holding is not None)
            values, route = judged(_leading(part, count, holding is not None, residual), error, "restarted Lanczos")
        return Solved(values, replace(route, error=route.error + _MARGIN))

    path, few = bisection.is_path(part.rates), part.n > _SMALL and count * (20 if part.n > 2000 else 100) < part.n
    if few and not path:
        yield restarted
    if not few or (not path and part.n <= MOST_DENSE):
        yield lambda: judged(*_dense_spectrum(part), "symmetric eigensolver")
    if path:
        yield on_path
    yield partial(certified.spectrum, part, holding)


def _leading(part: Irreducible, count: int, by_modulus: bool, residual: float) -> Floats:
    """ARPACK can miss a repeat or a close neighbour, so it runs again on the rest, until that holds nothing ahead."""
    from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

    matrix, shift = part.symmetric, 1 if by_modulus else part.symmetric.norm
    found, basis = np.empty(0), np.empty((part.n, 0))
    require_memory(50 * part.n * (count + 10), f"{count} eigenvalues of {part.n:,} states", "Ask for fewer.")

    def rest(x: Floats) -> Floats:
        image = shift * x - matrix @ np.ascontiguousarray(x)
        return image - basis @ (basis.T @ image)

    starts = random_starts(rest, part.n)
    while True:
        try:
            values, vectors = eigsh(
                LinearOperator((part.n, part.n), rest, dtype=float), count if not len(found) else 1,
                v0=rest(next(starts)), ncv=max(2 * count + 1, 20), tol=residual, maxiter=600,
            )  # fmt: skip
        except ArpackError:
            raise Missed("restarted Lanczos stalled on clustered eigenvalues") from None
        found, basis = np.append(found, values), np.column_stack([basis, vectors])
        last = np.sort(np.abs(found))[-count]
        bar = last + _MARGIN * (1 if by_modulus else shift - last) + matrix.rounding
        if _lies_within(rest, part.n, bar, matrix.most_steps):
            return shift - found


def _lies_within(product: Callable[[Floats], Floats], n: int, bar: float, most_steps: int) -> bool:
    """Whether all the eigenvalues of a symmetric operator lie between −`bar` and `bar`."""
    for run in lanczos.from_random_start(lanczos.as_step(product), n, None, most_steps):
        if max(run.ritz_value(top=True), -run.ritz_value(top=False)) >= bar:
            return False
        if run.rules_out(bar, n) and run.rules_out(-bar, n):
            return True
    raise Missed("Lanczos iteration stalled on clustered eigenvalues")
