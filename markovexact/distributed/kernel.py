"""The float kernel, with its matrix shared among ranks. The formulas and error bounds are the default engine's."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from markovexact.arithmetic.floating.kernel import FloatKernel
from markovexact.arithmetic.floating.poisson import sum_of_squares
from markovexact.arithmetic.floating.promise import SMALLEST, UNIT, Bounded, finite, first_accurate
from markovexact.arithmetic.floating.system import Attempt
from markovexact.arithmetic.protocol import Field, Solved
from markovexact.arrays import Floats, Indices
from markovexact.distributed import gaps
from markovexact.distributed.block import Block, SharedResiduals
from markovexact.distributed.linear import PetscSystem
from markovexact.distributed.ranks import UnsupportedError, each
from markovexact.distributed.skeleton import Balance, Skeleton, find_balance
from markovexact.errors import TooLargeError
from markovexact.results import Route

_REMEDY = "The default engine has more methods, if the chain fits on one machine."


class _ExitsAlone:
    """Stands in for `Kernel.rates`, so that no inherited method mistakes one rank's rows for the whole matrix."""

    def __init__(self, exits: Floats) -> None:
        self.exits = exits

    def __getattr__(self, name: str) -> Any:
        raise TooLargeError("higher precision needs the whole matrix, which only the default engine holds")


class _Class:
    """A closed class of at least two states."""

    def __init__(self, block: Block, skeleton: Skeleton | None = None) -> None:
        self.block, self._skeleton = block, skeleton

    @cached_property
    def balance(self) -> Balance | None:
        return find_balance(self.block, self._skeleton or Skeleton(self.block, np.ones(self.block.n, bool)))

    @cached_property
    def law(self) -> Solved:
        return first_accurate("the stationary law", self._law_attempts(), _REMEDY)

    def _law_attempts(self) -> Iterator[Attempt]:
        if balance := self.balance:
            route = Route("detailed balance along a spanning tree", "the chain is reversible", balance.error)
            yield lambda: Solved(balance.law, route)
        for root in dict.fromkeys(self._likely_states()):
            yield from PetscSystem(self.block.without(root)).attempts(partial(self._visits, root))

    def _likely_states(self) -> Iterator[int]:
        """Where a lazy run of jumps gathers. The chain must soon return to the state that it is pinned at."""
        block, mass = self.block, np.ones(self.block.n)
        for _ in range(100):
            mass = (mass + block.shared(block.transposed.times(mass / block.exits))) / 2
        yield int(mass.argmax())
        yield int((mass / block.exits).argmax())

    def _visits(self, root: int, solver: Any) -> tuple[Floats, float]:
        visits = solver.solve(self.block.out_of(root), transposed=True)
        weights, errors = np.insert(visits.value, root, 1), np.insert(visits.error, root, 0)
        total = weights.sum()
        return weights / total, Bounded(weights / total, errors / total).entrywise() + finite(errors.sum() / total)

    def gap(self, absolute: bool, lowest: Callable[[], Solved]) -> Solved:
        if self.balance and absolute:
            attempts: Any = [partial(gaps.reversible_absolute, self.block, lowest())]
        elif self.balance:
            attempts = gaps.reversible_attempts(self.block, self.balance)
        else:
            attempts = gaps.general_attempts(self.block, self.law.value, absolute)
        return first_accurate("the absolute gap" if absolute else "the gap", attempts, _REMEDY)


class PetscKernel(FloatKernel):
    """Has π, means, variances, the Poisson solution, σ² and the gaps. `holding` is whole on every rank."""

    def __init__(self, field: Field, block: Block, holding: Floats | None) -> None:
        self.field, self.n, self.block, self.holding = field, block.n, block, holding
        self.rates: Any = _ExitsAlone(block.exits)
        self._classes: dict[int, _Class] = {}
        self._closed_gaps: dict[bool, Solved] = {}

    def __reduce__(self) -> Any:
        raise UnsupportedError.of("pickling")

    @cached_property
    def structure(self) -> Skeleton:
        return Skeleton(self.block, np.ones(self.n, bool) if self.holding is None else self.holding != 0)

    def part(self, members: Indices) -> Any:
        if len(members) == self.n:
            return self._classes.setdefault(0, _Class(self.block, self.structure))
        if members[0] not in self._classes:
            self._classes = {members[0]: _Class(self.block.restrict(members))}
        return self._classes[members[0]]

    def pinned(self) -> Any:
        """The state that is entered most often, and the system of the others. To save memory it is not kept."""
        root = int((self.law.value * np.maximum(self.block.exits, SMALLEST)).argmax())
        return root, PetscSystem(self.block.without(root))

    @cached_property
    def residuals(self) -> SharedResiduals:
        return SharedResiduals(self.block)

    def reversible_route(self) -> None:
        return None

    def sum_of_squares(self, solutions: Floats) -> Floats:
        return each(sum_of_squares(self, self.block, solutions)).sum(axis=0)

    @cached_property
    def _closed_kernel(self) -> "PetscKernel":
        (members,) = self.structure.closed_classes
        holding = None if self.holding is None else self.holding[members]
        return PetscKernel(self.field, self.block.restrict(members), holding)

    def gap(self, *, absolute: bool, exact: bool) -> Solved:
        if exact:
            raise UnsupportedError.of("exact spectra")
        best, transient = self._closed_gap(absolute), np.flatnonzero(~self.structure.recurrent)
        if len(transient) == 0:
            return best
        block = self.block.restrict(transient)
        least, most = float(block.leak.min()), float(block.exits.min())  # the decay lies between
        if least >= best.value:
            return best
        decay = Solved(least, Route("the diagonal", "the slowest class is a single transient state", UNIT))
        if least < most:
            decay = first_accurate("the gap", gaps.general_attempts(block, None, False), _REMEDY)
        return decay if decay.value < best.value else best

    def _closed_gap(self, absolute: bool) -> Solved:
        (members,) = self.structure.closed_classes
        if len(members) == 1:
            return Solved(np.inf, Route("none", "the closed class is one state"))
        if absolute not in self._closed_gaps:
            self._closed_gaps[absolute] = self.part(members).gap(absolute, partial(self._closed_gap, False))
        return self._closed_gaps[absolute]
