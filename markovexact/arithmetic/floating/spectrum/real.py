"""The spectrum of a class in detailed balance. It is that of a symmetric matrix, so every eigenvalue is stable."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg

from markovexact import progress
from markovexact.arithmetic.floating.direct import Direct
from markovexact.arithmetic.floating.promise import FAR_SLACK, TOLERANCE, UNIT, Missed, relative
from markovexact.arithmetic.floating.spectrum import bisection, certified, inverse
from markovexact.arithmetic.floating.symmetric import RESIDUAL, deflate, lanczos
from markovexact.arithmetic.floating.system import Attempt, Irreducible
from markovexact.arithmetic.protocol import Solved
from markovexact.arithmetic.rates import Rates
from markovexact.arrays import Floats
from markovexact.compiled import one_blas_thread
from markovexact.limits import require_memory
from markovexact.results import Route

_SMALL = 500
MOST_DENSE = 6000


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
    return values, part.symmetric.rounding * (1 + part.n**0.5 / 4)


def _lowest_dense(part: Irreducible) -> Solved:
    values, error = _dense_spectrum(part)
    lowest = values[int(part.closed)]
    return _routed((lowest, relative(error, lowest)), "symmetric eigensolver", "the chain is small and reversible")


def _lowest_lanczos(part: Irreducible) -> Solved:
    return _routed(part.symmetric.lowest(), "Lanczos iteration", "the chain is reversible")


def _lowest_inverse(part: Irreducible, root: int | None, solver: Direct) -> tuple[float, float]:
    """A tiny gap is 1 over the top eigenvalue of the inverse, which elimination applies without loss."""
    null, largest = part.symmetric.null, 0.0

    def step(x: Floats, beta: float, out: Floats) -> None:
        nonlocal largest
        image = (
            solver.solve_symmetric(x)
            if root is None
            else np.insert(solver.solve_symmetric(np.delete(x, root)), root, 0)
        )
        largest = max(largest, linalg.blas.dnrm2(image))
        out[:] = deflate(image, null) - beta * out

    for value, residual in lanczos(step, part.n, null, 80, top=True):
        if residual <= RESIDUAL * value:
            law_error = part.balance.error if part.balance else 0
            return 1 / value, (residual + (solver.accuracy + law_error) * largest) / value
    raise Missed("inverse Lanczos stalled on clustered eigenvalues")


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


def absolute_attempts(part: Irreducible, lowest: Solved) -> Iterator[Attempt]:
    """Ways to the absolute gap, given the gap: it is that, or the distance of the lowest eigenvalue of P from −1."""

    def compared(top: float, error: float, method: str) -> Solved:
        if 2 - top - error >= lowest.value:
            return lowest
        margin = max(2 - top, 0.0)
        route = Route(method, "a negative eigenvalue is the slowest", error / (margin + FAR_SLACK / TOLERANCE))
        return Solved(min(margin, lowest.value), replace(route, error=max(route.error, lowest.route.error)))

    def dense() -> Solved:
        values, error = _dense_spectrum(part)
        return compared(values[-1], error, "symmetric eigensolver")

    def on_path() -> Solved:
        top, error = bisection.path_eigenvalue(part.rates, part.n - 1)
        return compared(top, min(error * top, 4e-14), "bisection")

    def iterated(step: Any, to_top: Any, most_steps: int) -> Solved:
        for value, residual in lanczos(step, part.n, None, most_steps, top=True):
            top = to_top(value)
            error = abs(to_top(value + residual) - top) + part.symmetric.rounding
            if error < max(RESIDUAL * (2 - top) + FAR_SLACK / 4, 1e-4 * (2 - top - lowest.value)):
                return compared(top, error, "Lanczos iteration")
        raise Missed("Lanczos iteration stalled near the eigenvalue −1")

    def inverted() -> Solved:
        from scipy.sparse import diags_array
        from scipy.sparse.linalg import splu

        shift = 2 + 1e-12
        shifted = (diags_array(shift - part.rates.exits) + part.symmetric.moves.scipy).tocsc()
        factor = progress.aside("Factoring", 1e5 * part.n, splu, shifted)

        def step(x: Floats, beta: float, out: Floats) -> None:
            out[:] = factor.solve(x) - beta * out

        return iterated(step, lambda value: shift - 1 / value, 500)

    if part.symmetric.norm <= 2 - lowest.value:  # Gershgorin: lazy enough
        yield lambda: lowest
    elif part.n <= _SMALL:
        yield dense
    elif bisection.is_path(part.rates):
        yield on_path
    else:
        yield partial(iterated, part.symmetric.step, float, part.symmetric.most_steps)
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
            return judged(_leading(part, count, holding is not None, residual), error, "restarted Lanczos")

    path, few = bisection.is_path(part.rates), part.n > _SMALL and count * (20 if part.n > 2000 else 100) < part.n
    if few and not path:
        yield restarted
    if not few or (not path and part.n <= MOST_DENSE):
        yield lambda: judged(*_dense_spectrum(part), "symmetric eigensolver")
    if path:
        yield on_path
    yield partial(certified.spectrum, part, holding)


def _leading(part: Irreducible, count: int, by_modulus: bool, residual: float) -> Floats:
    """Lanczos can miss a repeat, so it runs again without what it has found, until nothing new leads."""
    from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh

    matrix, shift = part.symmetric, 1 if by_modulus else part.symmetric.norm
    found, basis, rng = np.empty(0), np.empty((part.n, 0)), np.random.default_rng(0)
    require_memory(50 * part.n * (count + 10), f"{count} eigenvalues of {part.n:,} states", "Ask for fewer.")

    def apply(x: Floats) -> Floats:
        image = shift * x - matrix @ np.ascontiguousarray(x)
        return image - basis @ (basis.T @ image)

    while True:
        try:
            values, vectors = eigsh(
                LinearOperator((part.n, part.n), apply, dtype=float), count if not len(found) else 1,
                v0=apply(rng.random(part.n) - 0.5), ncv=max(2 * count + 1, 20), tol=residual, maxiter=600,
            )  # fmt: skip
        except ArpackError:
            raise Missed("restarted Lanczos stalled on clustered eigenvalues") from None
        if len(found) and abs(values[0]) <= np.sort(np.abs(found))[-count] + 10 * residual * shift:
            return shift - found
        found, basis = np.append(found, values), np.column_stack([basis, vectors])
