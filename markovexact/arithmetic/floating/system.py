"""A linear system with its solvers, and an irreducible class with its systems. Each is made when first needed."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.linalg import blas

from markovexact.arithmetic.floating import balls, choice
from markovexact.arithmetic.floating.balance import Balance, find_balance
from markovexact.arithmetic.floating.brief import Brief
from markovexact.arithmetic.floating.choice import Choice
from markovexact.arithmetic.floating.dense import solve_at_once
from markovexact.arithmetic.floating.direct import Direct, Solver
from markovexact.arithmetic.floating.forest import Forest
from markovexact.arithmetic.floating.hubs import Censored, heavy_state
from markovexact.arithmetic.floating.ordering import Plan, plan_elimination
from markovexact.arithmetic.floating.promise import SMALLEST, TOLERANCE, UNIT, Bounded, Missed, Overfull, first_accurate
from markovexact.arithmetic.floating.symmetric import SymmetricMatrix
from markovexact.arithmetic.full import Full
from markovexact.arithmetic.protocol import Solved
from markovexact.arithmetic.rates import Rates
from markovexact.arrays import Array, Floats, inserted
from markovexact.errors import TooLargeError
from markovexact.results import Route

Attempt = Callable[[], Solved]


class System:
    """The matrix A of a killed chain. `shape` is what `choice.measure` says of its graph."""

    def __init__(self, rates: Rates, shape: tuple[int, float] | None = None) -> None:
        self.rates = rates
        self.choices = choice.choose(rates.n, rates.nnz, *(shape or choice.measure(rates, 0)))
        self._solvers: dict[Choice, Solver | Missed] = {}

    def solver(self, chosen: Choice) -> Solver:
        if chosen not in self._solvers:
            try:
                self._solvers[chosen] = self._build(chosen)
            except Missed as reason:
                self._solvers[chosen] = reason
        solver = self._solvers[chosen]
        if isinstance(solver, Missed):
            raise solver
        return solver

    def _build(self, chosen: Choice) -> Solver:
        if chosen.solver == "brief":
            return Brief(self.rates)
        if chosen.solver == "iterative":
            return Censored(self.rates, int(chosen.budget))
        return Direct(self.rates, plan_elimination(self.rates, chosen.budget) if chosen.solver == "sparse" else None)

    def attempts(
        self, use: Callable[[Any], tuple[Any, float]], prefix: str = "", *, only_direct: bool = False, few: bool = False
    ) -> Iterator[Attempt]:
        """One attempt for each solver worth trying. `use` takes the solver, and returns a value and its error.

        `prefix` names what `use` does with the solver, if it does more than solve, and `few` says that it makes only
        a few solves.
        """

        def attempt(chosen: Choice) -> Solved:
            solver = self.solver(chosen)
            value, error = use(solver)
            return Solved(value, Route(prefix + solver.method, chosen.reason, error))

        if few and self._solvers.keys() <= {choice.BRIEF} and choice.is_shallow(self.rates):
            yield partial(attempt, choice.BRIEF)
        eliminated = False  # what one elimination cannot reach in floats, a second cannot either
        for chosen in self.choices:
            if not (only_direct if chosen.solver == "iterative" else eliminated):
                yield partial(attempt, chosen)
                outcome = self._solvers.get(chosen)
                if isinstance(outcome, Direct):
                    return
                eliminated |= chosen.solver != "iterative" and not isinstance(outcome, Overfull)


class Irreducible:
    """A communicating class. If it is not closed, its `rates` leak."""

    def __init__(self, rates: Rates) -> None:
        self.rates, self.n, self.closed = rates, rates.n, not np.count_nonzero(rates.leak)
        self._pinned: tuple[int, System] | None = None
        #: What the dense eigensolver found, in the weighted norm or not. Both gaps and the eigenvalues share it.
        self.spectra: dict[bool, Array] = {}

    @cached_property
    def balance(self) -> Balance | None:
        with np.errstate(all="ignore"):
            return find_balance(self.rates)

    @property
    def symmetric(self) -> SymmetricMatrix:
        """The symmetric matrix that is similar to A, for a class in detailed balance."""
        assert self.balance
        return self.balance.symmetric

    @cached_property
    def eliminates(self) -> bool:
        """Whether elimination is expected to be cheap."""
        return choice.choose(self.n, self.rates.nnz, *self.shape)[0].solver != "iterative"

    @cached_property
    def killed(self) -> System:
        """The system of a class that is not closed."""
        return System(self.rates, self.shape)

    @cached_property
    def shape(self) -> tuple[int, float]:
        balance = self.__dict__.get("balance")  # its search has measured the graph already
        if balance:
            return balance.depth + 1, self.n / (balance.depth + 1)
        return choice.measure(self.rates, 0)

    def plan(self) -> Plan | Forest | None:
        """The order in which to eliminate the whole class, if that is cheap. None means densely."""
        first = choice.choose(self.n, self.rates.nnz, *self.shape)[0]
        return None if first.solver == "dense" else plan_elimination(self.rates, first.budget)

    def pinned(self, root: int) -> System:
        """The other states, killed at `root`."""
        pinned = self._pinned
        if pinned is None or pinned[0] != root:
            pinned = self._pinned = root, System(self.rates.without(root), self.shape)
        return pinned[1]

    def heavy_root(self, law: Floats) -> int:
        """A state of large π to pin the chain at: the one in use, if that will do."""
        pinned = self._pinned
        return pinned[0] if pinned and law[pinned[0]] >= law.max() / 30 else int(law.argmax())

    @cached_property
    def law(self) -> Solved:
        """π of a closed class."""
        return self._law_at_once() or first_accurate("the stationary law", self._law_attempts())

    @cached_property
    def log_law(self) -> Floats:
        """log π, right even where π underflows if ball arithmetic can afford it."""
        law = self.law.value
        if law.min() < SMALLEST:
            with suppress(Missed, TooLargeError):
                return balls.log_stationary(self.rates)
        return np.log(np.maximum(law, SMALLEST))

    def _law_attempts(self) -> Iterator[Attempt]:
        rates = self.rates
        small = choice.is_small(self.n, rates.nnz)
        # A π that only just keeps the promise would leave no room for what is computed from it.
        tree_first = (not small or self.n > 300) and self.balance and self.balance.error < TOLERANCE / 4
        if tree_first:
            yield self._law_by_tree
        root = int((rates.transposed_times(np.ones(self.n)) / rates.exits).argmax())
        walked, levels = not small, self.shape[0] if 1 < self.shape[0] < choice.MOST_LEVELS else self.n
        yield from self._law_by_solving((heavy_state(rates, root, levels) or 0) if walked else root)
        if not tree_first and self.balance:
            yield self._law_by_tree
        # Pinned at a very light state, π overflows. Look for a heavier one from elsewhere.
        for start in (root, 0, self.n - 1)[walked:]:
            heavier = heavy_state(rates, start, levels) or 0
            if self._pinned and heavier != self._pinned[0] and self.eliminates:
                yield from self._law_by_solving(heavier)
        yield partial(balls.stationary, rates)

    def _law_at_once(self) -> Solved | None:
        if not isinstance(self.rates, Full):
            return None
        table, law = self.rates.table, np.empty(self.n)
        if not (visits := solve_at_once(table[1:, 1:], table[1:, 0], table[0, 1:], True)):
            return None
        law[0], law[1:] = 1, visits.value
        return Solved(law / blas.dasum(law), visits.route)

    def _law_by_tree(self) -> Solved:
        assert self.balance
        return Solved(
            self.balance.law, Route("ratios along a spanning tree", "the chain is reversible", self.balance.error)
        )

    def _law_by_solving(self, root: int) -> Iterator[Attempt]:
        def use(solver: Solver) -> tuple[Floats, float]:
            exits = self.rates.exits[root]
            visits, error = solver.solve(self.rates.out_of(root) / exits, transposed=True)
            weights, error = inserted(visits, root, 1 / exits), inserted(error, root, 0)
            total = weights.sum()
            if not np.isfinite(total):
                raise Missed(f"{solver.method} left the range of floats")
            return weights / total, Bounded(weights / total, error / total).entrywise() + error.sum() / total + UNIT

        return self.pinned(root).attempts(use, few=True)
