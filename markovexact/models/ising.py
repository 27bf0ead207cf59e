"""The Ising model under Glauber dynamics: a random site redraws its spin, given its neighbours.

π(s) is proportional to exp(β · Σ sᵢsⱼ over neighbours + h · Σ sᵢ).
"""

from typing import Any

import numpy as np

from markovexact import progress
from markovexact.analysis.arguments import flag, whole_number
from markovexact.arithmetic import field_for, field_named
from markovexact.arithmetic.protocol import Field
from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import Array, Indices
from markovexact.chain import MarkovChain
from markovexact.errors import InvalidChainError
from markovexact.limits import refusing, require_memory
from markovexact.models.hard_core import lattice_edges, neighbour_masks
from markovexact.models.parts import kernel_of, number_of
from markovexact.states import BitStates
from markovexact.text import quote

_NEIGHBOURS = 4
_MOST_EXPONENT = 650  # a smaller probability than exp(−650) is close to underflow


@refusing
def ising(rows: int, cols: int, beta: Any, h: Any = 0, *, periodic: bool = False) -> MarkovChain:
    """The Ising model on a lattice, at inverse temperature `beta` and in the external field `h`.

    A state is a flat tuple of −1 and 1, row by row. The observables are "magnetization", Σ sᵢ, and "energy",
    −Σ sᵢsⱼ. Floats and integers give floats. A fraction or a SymPy expression gives formulas in exp(β) and exp(h),
    or fractions if those are rational, as for β = log(2).

    >>> mx.models.ising(1, 2, beta=0.5).mean("energy")
    -0.462117157260
    """
    shape = whole_number(rows, "rows", 1), whole_number(cols, "cols", 1)
    sites = shape[0] * shape[1]
    job = f"An Ising model with 2^{quote(sites)} states"
    require_memory(2.0 ** min(sites, 900) * (100 + 16 * min(sites, 900)), job, "Use a smaller lattice.")
    field, odds = _odds_of_staying(beta, h)
    flips, stays = field.one / (field.one + odds) / sites, odds / (field.one + odds) / sites
    codes, masks = np.arange(2**sites), neighbour_masks(sites, lattice_edges(*shape, flag(periodic, "periodic")))
    ups, holding, agreement = _count(codes), field.zeros(len(codes)), np.zeros(len(codes), np.int64)
    indices, weights = np.empty((len(codes), sites), np.int32), np.empty((len(codes), sites), field.dtype)
    for bit, mask in enumerate(progress.track(masks, "Building the lattice", sites)):
        up = codes >> bit & 1
        pull = (2 * up - 1) * (2 * _count(codes & mask) - mask.bit_count())
        # A row holds its flips down, highest bit first, and then its flips up, lowest bit first: columns ascend.
        place = np.where(up, _count(codes >> (bit + 1)), ups + bit - _count(codes & ((1 << bit) - 1)))
        indices[codes, place], weights[codes, place] = codes ^ (1 << bit), flips[up, pull + _NEIGHBOURS]
        holding += stays[up, pull + _NEIGHBOURS]
        agreement += pull
    moves = Sparse(np.arange(0, indices.size + 1, sites, dtype=np.int32), indices.ravel(), weights.ravel())
    states = BitStates(codes.astype(np.uint32), shape, (-1, 1))
    observables = {"magnetization": 2 * ups - sites, "energy": -agreement // 2}
    return MarkovChain.from_kernel(kernel_of(field, moves, holding), states, observables)


def _count(codes: Indices) -> Indices:
    return np.bitwise_count(codes).astype(np.int64)


def _odds_of_staying(beta: Any, h: Any) -> tuple[Field, Array]:
    """exp(2βa + 2hs), with a row for each spin s and a column for each sum a of its products with its neighbours."""
    spins, pulls = np.array([[-1], [1]]), np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1)
    given = {"beta": beta, "h": h}
    if field_for(given.values()).name == "float" or all(
        isinstance(value, int | np.integer) for value in given.values()
    ):
        field = field_named("float")
        coupling, bias = (number_of(field, value, name) for name, value in given.items())
        if 2 * (_NEIGHBOURS * abs(coupling) + abs(bias)) > _MOST_EXPONENT:
            raise InvalidChainError(
                f"With beta={coupling:g} and h={bias:g}, some flips are too rare for floats. Use smaller values."
            )
        return field, np.exp(2 * (coupling * pulls + bias * spins))
    import sympy

    formulas = field_named("symbolic")
    coupling, bias = (formulas.export(number_of(formulas, value, name)) for name, value in given.items())
    odds = [sympy.exp(2 * coupling * a) * sympy.exp(2 * bias * s) for s in (-1, 1) for a in pulls.tolist()]
    field = field_for(odds)
    return field, field.array(odds).reshape(2, -1)
