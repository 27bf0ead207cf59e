"""The exact kernel: every solve lumps the chain first, and keeps one common denominator for as long as it can."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from markovexact import progress
from markovexact.arithmetic import evolution, field_named, lumping
from markovexact.arithmetic.exact import budget
from markovexact.arithmetic.exact.balance import balanced_weights
from markovexact.arithmetic.exact.field import ExactField, distinct
from markovexact.arithmetic.exact.systems import Scaled, largest_class, solve_job
from markovexact.arithmetic.lumping import Apart, Partition
from markovexact.arithmetic.protocol import Kernel, Solved
from markovexact.arithmetic.rates import Rates, Sparse, by_row
from markovexact.arrays import Array, Floats, Indices, inserted, objects, omitted
from markovexact.errors import AccuracyError, TooLargeError
from markovexact.results import Route

_MOST_MOVES = 30_000_000
_MOST_TANGLED = 50_000  # blocks with several moves each, all in one class
_BY_TREE = Route("ratios along a spanning tree", "the chain is reversible")
_UNIFORM = Route("none", "as much flows into each state as out of it, so π is uniform")


class _Lumped(NamedTuple):
    """A chain lumped to suit some functions: their values on the blocks, and a multiple of π there."""

    blocks: Partition
    rates: Rates
    functions: Array
    weights: Array
    route: Route

    def mean(self, values: Array) -> Any:
        return self.weights @ values / self.weights.sum()


class ExactKernel(Kernel):
    field: ExactField
    #: Up to this many states, a solve is over before a search for symmetry would be.
    unlumped: ClassVar[int] = 0

    @abstractmethod
    def solve(self, rates: Rates, rhs: Array, transposed: bool) -> Solved:
        """The `Scaled` x with Ax = rhs, or xA = rhs, for a matrix `rhs`."""

    @abstractmethod
    def characteristic_polynomial(self, variable: Any) -> Solved:
        """det(variable · I − P), or the same of Q, as a SymPy expression."""

    def closed_law(self, start: Array, time: Any) -> Array:
        """The law at a time that may be a symbol, as SymPy expressions. Only the symbolic field can hold it."""
        raise NotImplementedError

    def heavy_state(self, rates: Rates, weights: Array | None = None) -> int:
        """A good state at which to pin a chain, given a multiple of π if that is known."""
        return 0 if weights is None else int(np.argmax(weights != self.field.zero))

    @cached_property
    def _floats(self) -> Kernel:
        moves = Sparse(self.rates.indptr, self.rates.indices, self._rounded(self.rates.weights))
        if self.holding is None:
            return field_named("float").kernel(moves, None)
        holding = self.field.floats(self.holding)
        faint = np.flatnonzero(holding < np.finfo(float).tiny)
        holding[faint] = np.finfo(float).tiny * (self.holding[faint] != self.field.zero)  # they still set the period
        return field_named("float").kernel(moves, holding)

    def _rounded(self, weights: Array) -> Floats:
        floats = self.field.floats(weights)
        if not ((floats >= np.finfo(float).tiny) & (floats < np.inf)).all():
            raise AccuracyError(
                "A transition of this chain lies outside the range of floats, which is 1e-308 to 1e308, "
                "and this question needs floats. Ask for exact results only, or leave that transition out."
            )
        return floats

    def in_floats(self) -> Kernel:
        return self._floats

    # Lumping.

    def _partition(self, rates: Rates, columns: Array) -> Partition:
        """The coarsest lumpable partition on whose blocks the leak and all columns are constant."""
        _require_few_moves(rates)
        if rates.n <= self.unlumped:
            return Apart(rates.n)
        field, labels = self.field, np.column_stack([rates.leak, columns])
        blocks = Partition.by(np.zeros(rates.n, np.intp))
        for column in labels.T:
            blocks = blocks if blocks.is_discrete else blocks.split(field.residues(column))
        if not blocks.is_discrete:
            blocks = lumping.coarsest(Sparse(rates.indptr, rates.indices, field.residues(rates.weights)), blocks)
        if len(blocks) > _MOST_TANGLED and rates.nnz > 5 * rates.n and 2 * len(largest_class(rates)) > rates.n:
            budget.refuse(solve_job(rates.n), f"even after lumping there are {len(blocks):,}")
        if blocks.is_discrete or (labels != labels[blocks.first[blocks.block]]).any() or blocks.mismatch(field, rates):
            return Apart(rates.n)
        return blocks

    def _partition_for_measures(self, rates: Rates, columns: Array) -> Partition:
        """The same for the transpose of A. Its solutions then come from the blocks' `merged` rates."""
        _require_few_moves(rates)
        if rates.n <= self.unlumped:
            return Apart(rates.n)
        back = rates.transposed
        return self._partition(back.leaking(rates.exits - back.totals()), columns)

    def _divided(self, above: Array, below: Any) -> Array:
        values, which = distinct(above)
        self.field.watch(f"A vector of {above.size:,} results")(below, len(values))
        return objects(x / below for x in progress.track(values, "Reducing to lowest terms", len(values)))[which]

    def killed(self, inside: Indices, rhs: Array, *, transposed: bool = False) -> Solved:
        _require_few_moves(self.rates, len(inside) / self.n)
        rates, columns = self.rates.restrict(inside), rhs.reshape(len(rhs), -1)
        if transposed:
            blocks = self._partition_for_measures(rates, columns)
            scaled, route = self.solve(blocks.merged(rates), blocks.totals(columns), True)
        else:
            blocks = self._partition(rates, columns)
            scaled, route = self.solve(blocks.quotient(rates), columns[blocks.first], False)
        return Solved(self._divided(*scaled)[blocks.block].reshape(rhs.shape), _after_lumping(route, blocks))

    # The stationary law. `weights` are a multiple of it.

    def _balanced(self, rates: Rates) -> Array | None:
        _require_few_moves(rates)
        return balanced_weights(self.field, rates)

    @cached_property
    def _closed_rates(self) -> Rates:
        return self.rates.restrict(self.structure.closed_classes[0])

    @cached_property
    def _closed_balanced(self) -> Array | None:
        return self._balanced(self._closed_rates)

    @cached_property
    def _closed_weights(self) -> Solved:
        return self._weights(self._closed_rates, self._closed_balanced)

    def _is_first_closed(self, members: Indices) -> bool:
        return bool(members[0] == self.structure.closed_classes[0][0])

    def is_balanced(self, members: Indices) -> bool:
        first = self._is_first_closed(members)
        return (self._closed_balanced if first else self._balanced(self.rates.restrict(members))) is not None

    def _weights(self, rates: Rates, balanced: Array | None = None) -> Solved:
        if balanced is not None:
            return Solved(balanced, _BY_TREE)
        blocks = self._partition_for_measures(rates, self.field.zeros((rates.n, 0)))
        if len(blocks) == 1:
            return Solved(np.full(rates.n, self.field.one), _UNIFORM)
        merged = blocks.merged(rates)
        root = self.heavy_state(merged)
        (above, below), route = self.solve(merged.without(root), self.field.array(merged.out_of(root))[:, None], True)
        return Solved(inserted(above[:, 0], root, below)[blocks.block], _after_lumping(route, blocks))

    def _class_weights(self, rates: Rates) -> Solved:
        return self._weights(rates, self._balanced(rates))

    def stationary(self, members: Indices) -> Solved:
        if len(members) == 1:
            return super().stationary(members)
        first = self._is_first_closed(members)
        weights, route = self._closed_weights if first else self._class_weights(self.rates.restrict(members))
        return Solved(self._divided(weights, weights.sum()), route)

    def _lumped(self, fs: Sequence[Array], *, with_transient: bool = False) -> _Lumped:
        (closed,) = self.structure.closed_classes
        rates, functions = self.rates, np.column_stack(fs)
        if not with_transient:
            rates, functions, closed = self._closed_rates, functions[closed], np.arange(len(closed))
        blocks = self._partition(rates, functions)
        small, reached = blocks.quotient(rates), np.unique(blocks.block[closed])
        if 3 * len(reached) > 2 * len(closed) or "_closed_weights" in self.__dict__:
            weights = self.field.zeros(rates.n)
            weights[closed], route = self._closed_weights
            weights = blocks.totals(weights)
        else:
            weights = self.field.zeros(small.n)
            weights[reached], route = self._class_weights(small.restrict(reached))
            route = _after_lumping(route, blocks)
        return _Lumped(blocks, small, functions[blocks.first], weights, route)

    # Expectations.

    def mean(self, f: Array) -> Solved:
        if self._closed_balanced is None and "_closed_weights" not in self.__dict__:
            lumped = self._lumped([f])
            return Solved(lumped.mean(lumped.functions[:, 0]), lumped.route)
        weights, route = self._closed_weights
        return Solved(weights @ f[self.structure.closed_classes[0]] / weights.sum(), route)

    def variance(self, f: Array) -> Solved:
        mean, route = self.mean(f)
        return Solved(self.mean(f * f).value - mean * mean, route)

    def _pinned(self, lumped: _Lumped) -> tuple[Array, Array, Scaled, Route]:
        """F and C such that FC holds the centred functions, and the solution of Ax = F that is 0 at a heavy state.

        Long means would make the solve long too. They then stay in C, and F gets a column of ones.
        """
        field, rates, columns = self.field, lumped.rates, lumped.functions
        means, mixing = lumped.mean(columns), field.indicator(np.eye(columns.shape[1], dtype=bool))
        if max(map(field.bits, means)) < rates.n * field.bits(field.one) / 4:
            columns = columns - means
        else:
            columns, mixing = np.column_stack([columns, np.full(rates.n, field.one)]), np.vstack([mixing, -means])
        if rates.n == 1:
            return columns, mixing, Scaled(field.zeros(columns.shape), field.one), Route("none", "f is constant")
        root = self.heavy_state(rates, lumped.weights)
        (above, below), route = self.solve(rates.without(root), omitted(columns, root), False)
        pinned = Scaled(np.insert(above, root, field.zero, axis=0), below)
        return columns, mixing, pinned, _after_lumping(route, lumped.blocks)

    def poisson(self, f: Array) -> Solved:
        lumped = self._lumped([f], with_transient=True)
        _, mixing, (above, below), route = self._pinned(lumped)
        solution = (above @ mixing - lumped.mean(above) @ mixing)[:, 0]
        return Solved(self._divided(solution, below)[lumped.blocks.block], route)

    def asymptotic_covariance(self, fs: Sequence[Array]) -> Solved:
        lumped = self._lumped(fs)
        columns, mixing, (above, below), route = self._pinned(lumped)
        weighted, total = by_row(lumped.weights, columns).T, lumped.weights.sum()
        green, plain = (mixing.T @ (weighted @ values) @ mixing / total for values in (above, columns))
        return Solved(self.covariance_from(green / below, plain), route)

    # Finite runs.

    def _require_run(self, length: int, *, vectors: int, reductions: int) -> None:
        """`reductions` is how many gcds each state needs at each step."""
        field, n, steps = self.field, self.n, float(min(length, 10**100))
        bits = field.bits_after(distinct(np.concatenate([self.rates.weights, self.diagonal]))[0], length)
        operation = budget.fraction_seconds(bits)
        stepping, doubling = evolution.seconds(self, length)
        if doubling < stepping:
            seconds, count = doubling + vectors * n * n * operation * (2 + n * field.product_share), 4 * n * n
        else:
            each_step = (self.rates.nnz + n) * bits * 2e-11 + reductions * n * operation / 2
            seconds, count = vectors * (stepping + steps * each_step + n * operation), 2 * (self.rates.nnz + n)
        budget.require_reach(f"A run of {steps:.3g} steps on {n:,} states", seconds, bits, vectors * count)

    def advance(self, vector: Array, length: Any, *, backward: bool = False) -> Array:
        try:
            self._require_run(length, vectors=vector.size // self.n, reductions=0)
        except TooLargeError:
            if (repeating := self._repeating(vector, length, backward)) is None:
                raise
            return repeating
        return self.advance_in_reach(vector, length, backward)

    def advance_in_reach(self, vector: Array, length: int, backward: bool) -> Array:
        return super().advance(vector, length, backward=backward)

    def _repeating(self, vector: Array, length: int, backward: bool) -> Array | None:
        """The result of a long run, if the vector soon starts to repeat itself, as π does at once."""
        step, period = self.apply if backward else self.push, self.structure.period
        affordable = 0.1 / (self.sparse_cost * (self.rates.nnz + self.n) * (vector.size // self.n))
        seen = [vector]
        for k in range(1, int(min(self.n + period, affordable, 200)) + 1):
            seen.append(step(seen[-1]))
            if k >= period and np.array_equal(seen[k], seen[k - period]):
                return seen[min(length, k - period + (length - k) % period)]
            if max(map(self.field.bits, seen[k].flat)) > 1e4 + max(map(self.field.bits, vector.flat)):
                break
        return None

    def run_moments(self, f: Array, length: Any, start: Array | None) -> Solved:
        blocks = self._partition(self.rates, f[:, None])
        if blocks.is_discrete:
            self._require_run(length, vectors=3, reductions=3)
            return super().run_moments(f, length, start)
        rates = blocks.quotient(self.rates)
        small = self.field.kernel(rates, self.field.one - rates.exits)
        moments, route = small.run_moments(f[blocks.first], length, None if start is None else blocks.totals(start))
        return Solved(moments, _after_lumping(route, blocks))


def exact_kernel(kernel: Kernel, question: str) -> ExactKernel:
    """The kernel itself, for a question that only exact arithmetic can answer."""
    if not isinstance(kernel, ExactKernel):
        raise AccuracyError(f"{question} needs exact arithmetic. Use chain.as_rational() first.")
    return kernel


def _require_few_moves(rates: Rates, share: float = 1) -> None:
    if rates.nnz * share > _MOST_MOVES:
        budget.refuse(solve_job(rates.n), f"they have {rates.nnz:,} transitions")


def _after_lumping(route: Route, blocks: Partition) -> Route:
    if blocks.is_discrete:
        return route
    return replace(route, method=f"lumping {len(blocks.block):,} states into {len(blocks):,}, then {route.method}")
