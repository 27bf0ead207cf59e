"""Gaps with their errors, from SLEPc's eigenpairs. As in the default engine, λ is an eigenvalue of I − P or −Q."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from markovexact.arithmetic.floating import lanczos
from markovexact.arithmetic.floating.promise import SMALLEST, UNIT, finite, relative
from markovexact.arithmetic.floating.spectrum.judging import best_of, scores
from markovexact.arithmetic.floating.spectrum.real import against_negative_end, negative_end_margin
from markovexact.arithmetic.floating.system import Attempt
from markovexact.arithmetic.protocol import Solved
from markovexact.arrays import Floats
from markovexact.distributed.block import Block, destroying
from markovexact.distributed.eigen import Search, nearest_zero, outermost, overlap
from markovexact.distributed.ranks import each, joined
from markovexact.distributed.skeleton import Balance
from markovexact.results import Route

# Matrices are in units of the largest exit, so their eigenvalues lie within 1 of 1.
_ROUNDING = 12 * UNIT
_PAST_THE_SPECTRUM = 2.25
_RIVALS = 4
_MOST_STEPS = 20_000
_LANCZOS = "Lanczos iteration on PETSc's products"
_REVERSIBLE = "the chain is reversible"


@contextmanager
def _in_units(block: Block, weigh: Callable[[Any], Floats]) -> Iterator[tuple[Any, float]]:
    """The matrix of the exits and of the weights that `weigh` gives, over the largest exit; and that exit."""
    unit = float(block.exits.max())
    with destroying(block.matrix(block.exits, weigh)) as matrix:
        matrix.scale(1 / unit)
        yield matrix, unit


def _symmetric(block: Block) -> Floats:
    return np.sqrt(block.flipped().weights) * np.sqrt(block.weights)


def reversible_attempts(block: Block, balance: Balance) -> list[Attempt]:
    return [partial(_by_lanczos, block, balance), partial(_by_inversion, block, balance)]


def _by_lanczos(block: Block, balance: Balance) -> Solved:
    with _in_units(block, _symmetric) as (matrix, unit):
        step = lanczos.as_step(partial(block.product, matrix))
        value, error = lanczos.lowest(step, block.n, balance.root, _MOST_STEPS, _ROUNDING)
    return Solved(unit * value, Route(_LANCZOS, _REVERSIBLE, error))


def _by_inversion(block: Block, balance: Balance) -> Solved:
    """A gap near rounding level, from the Dirichlet form of the eigenvectors, which is a sum of squares.

    On the first k vectors, its error is their squared residual over the distance to the next eigenvalue.
    """
    with _in_units(block, _symmetric) as (matrix, unit):
        pairs = nearest_zero(block, matrix, balance.root, min(_RIVALS + 1, block.n - 1))
    there, home = np.sqrt(block.weights / unit), np.sqrt(block.flipped().weights / unit)
    slopes = np.array([there * block.per_entry(x) - home * x[block.indices] for x in (joined(p.vector) for p in pairs)])
    form = each(slopes @ slopes.T / 2).sum(axis=0)
    residuals = np.array([pair.residual for pair in pairs]) + _ROUNDING
    floors = [*(np.diag(form) - residuals)[1:], np.inf if len(pairs) == block.n - 1 else 0]
    candidates = []
    for k, floor in enumerate(floors, 1):
        low, high = np.linalg.eigvalsh(form[:k, :k])[[0, -1]]
        doubt = relative(residuals[:k] @ residuals[:k], floor - high) + _ROUNDING * (high + abs(low) ** 0.5)
        candidates.append((relative(doubt + balance.error**2, low), unit * float(low)))
    error, gap = min(candidates)
    return Solved(gap, Route("inverse iteration in SLEPc, with MUMPS", _REVERSIBLE, error))


def reversible_absolute(block: Block, lowest: Solved) -> Solved:
    """The gap, unless the eigenvalue nearest −1 is nearer."""
    if 2 - 2 * block.exits.max() >= lowest.value + _ROUNDING:  # Gershgorin
        return lowest
    margin = partial(negative_end_margin, gap=lowest.value)
    with destroying(block.matrix(block.exits, _symmetric)) as matrix:
        top = lanczos.highest(lanczos.as_step(partial(block.product, matrix)), block.n, None, _MOST_STEPS, margin)
    return against_negative_end(lowest, top, margin(top) + _ROUNDING, _LANCZOS)


def general_attempts(block: Block, law: Floats | None, absolute: bool) -> Iterator[Attempt]:
    """For a closed class with this `law`, or with none for transient states. A drift is nearer normal in L²(π)."""
    if law is not None and law.min() > SMALLEST:
        yield partial(_by_arnoldi, block, np.sqrt(law), absolute)
    if law is None or law.min() < law.max() / 2:
        yield partial(_by_arnoldi, block, np.ones(block.n), absolute)


def _by_arnoldi(block: Block, scale: Floats, absolute: bool) -> Solved:
    """Separate runs find the right and the left eigenvectors. They must agree, and their overlap gives the error."""
    null = np.zeros(block.n) if block.leak.any() else scale / np.linalg.norm(scale)
    with _in_units(block, lambda moves: moves.per_entry(scale) / scale[moves.indices] * moves.weights) as (
        matrix,
        unit,
    ):
        origin, rounding = (1.0, _ROUNDING / unit) if absolute else (0.0, _ROUNDING)
        matrix.shift(-origin / unit)
        search = Search("LARGEST_MAGNITUDE" if absolute else "SMALLEST_REAL", _RIVALS, symmetric=False)
        lift = 1 / unit if absolute else _PAST_THE_SPECTRUM
        rights, lefts = (outermost(block, matrix, null, lift, search._replace(transposed=t)) for t in (False, True))
    rates, again = (origin + unit * np.array([pair.value for pair in pairs], complex) for pairs in (rights, lefts))
    errors = []
    for rate, right in zip(rates, rights, strict=True):
        left = lefts[int(np.abs(again - rate).argmin())]
        errors.append(unit * relative(right.residual + left.residual + rounding, overlap(left, right)))
    disagreement = abs(scores(again, absolute).min() - scores(rates, absolute).min())
    gap, error = best_of(rates, lambda k: finite(errors[k] + disagreement), absolute)
    return Solved(gap, Route("two-sided Arnoldi iteration in SLEPc", "the chain is not reversible", error))
