"""Linear solves by PETSc, inside the default engine's proof of each entry's error."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from markovexact.arithmetic.floating.iterative import Iterative
from markovexact.arithmetic.floating.promise import Missed
from markovexact.arithmetic.floating.system import Attempt
from markovexact.arithmetic.protocol import Solved
from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import Floats, Mask
from markovexact.distributed.block import Block, SharedResiduals, destroying
from markovexact.distributed.ranks import each, joined, petsc, ranks_here, world
from markovexact.limits import available_memory
from markovexact.results import Route

NO_FACTORS = "the LU factors are singular in floats, or too large"
_MOST_STEPS = 1000
_LEAST_FACTOR_BYTES, _FACTOR_BYTES_PER_MOVE = 5e8, 400


class PetscSystem:
    """A block, all of whose states can reach a leak."""

    def __init__(self, block: Block) -> None:
        self.block = block

    def attempts(self, use: Callable[[Any], tuple[Any, float]], few: bool = True) -> list[Attempt]:
        """By iteration, then by factors. `use` takes the solver, and returns a value and its error."""

        def attempt(direct: bool) -> Solved:
            solver = _Solver(self.block, direct)
            value, error = use(solver)
            return Solved(value, Route(solver.method, "the rows are shared among ranks", error))

        return [partial(attempt, False), partial(attempt, True)]


class _Solver(Iterative):
    rates: Block

    def __init__(self, block: Block, direct: bool) -> None:
        self.rates, self.most_steps, self._residuals, self.direct = block, _MOST_STEPS, SharedResiduals(block), direct
        self.method = f"{'MUMPS LU' if direct else 'Krylov iteration'} in PETSc, with a proved error bound"

    def _sweeps(self, scale: Floats, transposed: bool) -> Any:
        return _Scaled(self.rates, scale, transposed, self.direct)

    @staticmethod
    def _together(*jobs: Callable[[], Any]) -> list[Any]:
        return [job() for job in jobs]  # threads would mix up the ranks' messages

    def _support(self, rhs: Floats, transposed: bool) -> Mask:
        return np.ones(len(rhs), bool)  # only π is found entry by entry


class _Scaled:
    """The system exits · x − moves · x = b, with x in units of `scale` and b in units of exits · scale."""

    def __init__(self, block: Block, scale: Floats, transposed: bool, direct: bool) -> None:
        def weigh(moves: Sparse) -> Floats:
            weights = scale[moves.indices]
            weights /= moves.per_entry(scale)
            weights *= moves.weights
            weights /= moves.per_entry(block.exits)
            return weights

        self.block, self.n, self.direct = block, block.n, direct
        self.matrix = block.matrix(np.ones(block.n), weigh, transposed)
        self.solver = petsc().KSP().create(world())
        self.solver.setOperators(self.matrix)
        if direct:
            use_mumps(self.solver, block)
            self.solver.setUp()
            if each(self.solver.getPC().getFailedReason()).any():
                raise Missed(NO_FACTORS)
        else:
            self.solver.getPC().setType("sor")

    def apply(self, y: Floats) -> Floats:
        return self.block.product(self.matrix, y)

    def solve(
        self, rhs: Floats, reduction: float, most_steps: int, most_growth: float, advance: Callable[[], None], seed: int
    ) -> tuple[Floats, float]:
        """Iterate until the largest residual has shrunk by `reduction`. Returns y, and the reduction reached."""
        size = np.abs(rhs).max()
        if size == 0:
            return np.zeros(self.n), 0.0
        if not self.direct:
            self.solver.setType("gmres" if seed else "bcgs")  # BiCGSTAB is quicker, but can break down
            self.solver.setPCSide(petsc().PC.Side.RIGHT)  # so that the tolerance is on the true residual
        self.solver.setTolerances(rtol=0, atol=reduction, divtol=most_growth, max_it=most_steps)
        self.solver.monitorCancel()
        self.solver.setMonitor(lambda *_: advance())
        with destroying(self.block.vector(rhs / size)) as given, destroying(given.duplicate()) as found:
            self.solver.solve(given, found)
            y = joined(found.array_r)
        reached = np.abs(rhs / size - self.apply(y)).max()
        return y * size, reached if np.abs(y).max() < most_growth else 1.0


def use_mumps(solver: Any, block: Block) -> None:
    """Make a KSP factorise its matrix across the ranks, or fail if the factors would dwarf it or not fit."""
    solver.setType("preonly")
    factors = solver.getPC()
    factors.setType("lu")
    factors.setFactorSolverType("mumps")
    factors.setFactorSetUpSolverType()
    allowed = _LEAST_FACTOR_BYTES + _FACTOR_BYTES_PER_MOVE * each(block.nnz).mean()
    allowed = min(allowed, each(available_memory() / ranks_here() / 2).min())
    factors.getFactorMatrix().setMumpsIcntl(23, int(allowed / 1e6) + 1)  # megabytes on each rank
