"""Eigenpairs by SLEPc's Krylov–Schur method, each with its true residual."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from markovexact import progress
from markovexact.arithmetic.floating.promise import Missed
from markovexact.arithmetic.floating.starts import random_starts
from markovexact.arrays import Array, Floats
from markovexact.distributed.block import Block, destroying
from markovexact.distributed.linear import NO_FACTORS, use_mumps
from markovexact.distributed.ranks import each, petsc, require_room, slepc, world

#: The smallest residual worth asking for, on a matrix of norm about 1.
FINEST = 2e-15
_LANCZOS_BASIS, _ARNOLDI_BASIS = 20, 64
_MOST_PRODUCTS = 10_000
_BELOW_ZERO = -1e-13


class Pair(NamedTuple):
    """An eigenvalue, this rank's part of its unit eigenvector, and the length of the residual."""

    value: Any
    vector: Array
    residual: float


class Search(NamedTuple):
    """Which eigenvalues to find: `order` is a name in SLEPc's `EPS.Which`."""

    order: str
    wanted: int
    symmetric: bool
    #: The residual to stop at, relative to the eigenvalue. With 0 it is `FINEST`.
    tolerance: float = 0
    transposed: bool = False


class _Lifted:
    """M + lift · vvᵀ, or its transpose, as a matrix for PETSc."""

    def __init__(
        self, times: Callable[[Any, Any], None], vector: Any, lift: float, advance: Callable[[], None]
    ) -> None:
        self._times, self._vector, self._lift, self._advance = times, vector, lift, advance

    def mult(self, _: Any, x: Any, y: Any) -> None:
        self._times(x, y)
        y.axpy(self._lift * self._vector.dot(x), self._vector)
        self._advance()


def outermost(block: Block, matrix: Any, known: Floats, lift: float, search: Search) -> list[Pair]:
    """Eigenpairs at an edge of the spectrum, after the eigenvalue of the unit vector `known` is raised by `lift`.

    To find that eigenvalue and drop it would not do: iteration cannot tell it from a second one that is almost equal.
    """
    times = matrix.multTranspose if search.transposed else matrix.mult
    with progress.task("Krylov–Schur iteration") as advance, destroying(block.vector(known)) as vector:
        lifted = petsc().Mat().createPython(matrix.sizes, _Lifted(times, vector, lift, advance), comm=world())
        with destroying(lifted), destroying(_solver(block, lifted, search)) as solver:
            return _solved(solver, search.wanted)


def nearest_zero(block: Block, matrix: Any, null: Floats, count: int) -> list[Pair]:
    """The lowest eigenpairs of a symmetric matrix, apart from its null vector, by inverse iteration."""
    solver = _solver(block, matrix, Search("TARGET_MAGNITUDE", count, symmetric=True, tolerance=10 * FINEST))
    with destroying(solver), destroying(block.vector(null)) as vector, progress.task("Inverse iteration"):
        solver.setTarget(_BELOW_ZERO)
        solver.setDeflationSpace(vector)
        solver.setTolerances(max_it=30)
        solver.getST().setType("sinvert")
        solver.getST().getKSP().setOperators(matrix)
        use_mumps(solver.getST().getKSP(), block)
        try:
            solver.setUp()
        except (petsc().Error, SystemError):  # slepc4py can wrap the first in the second
            raise Missed(NO_FACTORS) from None
        return _solved(solver, count)


def _solver(block: Block, matrix: Any, search: Search) -> Any:
    basis = min(_LANCZOS_BASIS if search.symmetric else _ARNOLDI_BASIS, block.n)
    require_room(8 * (basis + 4 * search.wanted) * block.n / world().size, "The eigenvalue solver")
    kinds = slepc().EPS
    solver = kinds().create(world())
    solver.setOperators(matrix)
    solver.setProblemType(kinds.ProblemType.HEP if search.symmetric else kinds.ProblemType.NHEP)
    solver.setWhichEigenpairs(getattr(kinds.Which, search.order))
    solver.setDimensions(min(search.wanted, block.n), basis)
    solver.setConvergenceTest(kinds.Conv.REL if search.tolerance else kinds.Conv.ABS)
    solver.setTolerances(search.tolerance or FINEST, 2 * _MOST_PRODUCTS // basis)
    with destroying(block.vector(next(random_starts(partial(block.product, matrix), block.n)))) as start:
        solver.setInitialSpace(start)
    return solver


def _solved(solver: Any, count: int) -> list[Pair]:
    solver.solve()
    if solver.getConvergedReason() < 0:
        raise Missed("Krylov–Schur iteration stalled on clustered eigenvalues")
    pairs, matrix = [], solver.getOperators()[0]
    with destroying(matrix), destroying(matrix.createVecRight()) as real, destroying(real.duplicate()) as imaginary:
        for k in range(min(solver.getConverged(), count + 1)):  # one more, for the other half of a complex pair
            value = solver.getEigenpair(k, real, imaginary)
            vector = real.array_r + 1j * imaginary.array_r if value.imag else real.array_r.copy()
            pairs.append(Pair(value, vector, solver.computeError(k, slepc().EPS.ErrorType.ABSOLUTE)))
    return pairs


def overlap(left: Pair, right: Pair) -> float:
    """|yᵀx|, the reciprocal of an eigenvalue's condition number."""
    return float(abs(each(left.vector @ right.vector).sum()))
