"""The seam between the mathematics and the arithmetic.

A `Field` is a kind of number. A `Kernel` is a chain's transitions in one field, with the few solves that every
analysis is made of. Vectors are NumPy arrays of the field's numbers, so `+`, `*`, `/` and `@` work in all of them.
Comparisons do not: ask `Field.signs`.

`Kernel` states each solve once, in terms of `factor`. A subclass overrides one only to be faster or, in floats, to
control the error.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from markovexact.arithmetic import evolution
from markovexact.arithmetic.elimination import Elimination
from markovexact.arithmetic.rates import Rates, Sparse, by_row
from markovexact.arrays import Array, Floats, Indices, frozen, objects
from markovexact.results import Moments, Route
from markovexact.states import States
from markovexact.structure import Structure

#: The relative accuracy that float results promise, entry by entry down to SMALLEST.
TOLERANCE = 1e-9
SMALLEST = 1e-290


class Solved(NamedTuple):
    """A result in a field's own numbers, and how it was found."""

    value: Any
    route: Route


class Factor(Protocol):
    """Solves with the matrix A of some `Rates`, all of whose states can reach a leak."""

    def solve(self, rhs: Array) -> Array: ...

    def solve_transposed(self, rhs: Array) -> Array: ...


class Field(ABC):
    """A kind of number, and the way to and from the numbers that users see."""

    name: ClassVar[str]
    dtype: ClassVar[Any] = object

    @abstractmethod
    def number(self, value: Any) -> Any:
        """A user's number in this field. Raises `InvalidChainError` if it has no place here."""

    @abstractmethod
    def export(self, number: Any) -> Any:
        """A `float`, a `Fraction` or a SymPy expression."""

    @abstractmethod
    def floats(self, numbers: Array) -> Floats:
        """The nearest floats. Raises `ParameterError` if they depend on a symbol."""

    @abstractmethod
    def signs(self, numbers: Array) -> Indices:
        """−1, 0 or 1 for each number. Raises `ParameterError` if one depends on a symbol."""

    @abstractmethod
    def kernel(self, moves: Sparse, holding: Array | None) -> "Kernel":
        """The kernel with these non-zero off-diagonal weights and this diagonal, or none in continuous time."""

    def factored(self, factors: Sequence["Kernel"]) -> "Kernel | None":
        """A kernel for one step of each factor in turn, if keeping them apart beats multiplying them out."""
        return None

    def negative(self, numbers: Array) -> Indices:
        """The positions of the numbers that are certainly below 0."""
        return np.flatnonzero(self.signs(numbers) < 0)

    def array(self, values: Any) -> Array:
        """A new vector of a user's numbers."""
        if isinstance(values, np.ndarray) and values.dtype != object:
            distinct, which = np.unique(values, return_inverse=True)
            return objects(map(self.number, distinct))[which]
        return objects(map(self.number, values))

    def export_array(self, numbers: Array) -> Array:
        return objects(map(self.export, numbers.ravel())).reshape(numbers.shape)

    @cached_property
    def zero(self) -> Any:
        return self.number(0)

    @cached_property
    def one(self) -> Any:
        return self.number(1)

    def zeros(self, shape: int | tuple[int, ...]) -> Array:
        return np.full(shape, self.zero, self.dtype)

    def indicator(self, mask: Array) -> Array:
        """1 where the mask holds and 0 elsewhere."""
        values = self.zeros(mask.shape)
        values[mask] = self.one
        return values

    def largest(self, numbers: Array) -> Any:
        """The maximum. Raises `ParameterError` if which one it is depends on a symbol."""
        return numbers.max()

    def probabilities(self, numbers: Array) -> Array:
        """Numbers that should lie in [0, 1], with any rounding past the ends removed."""
        return numbers

    def spectral_constant(self, value: int, exact: bool) -> Any:
        """A gap that the graph settles, in the type that computed gaps have."""
        if not exact:
            return float(value)
        import sympy

        return sympy.Integer(value)

    def matmul(self, left: Array, right: Array) -> Array:
        """The product of dense matrices."""
        return left @ right

    def settle_rows(self, moves: Sparse, diagonal: Array, rounding: float) -> tuple[Sparse, Array, Indices]:
        """The moves and the diagonal with rounding taken up, and the rows that miss 1 by more than `rounding`.

        Exact numbers have no rounding.
        """
        return moves, diagonal, np.flatnonzero(moves.totals() + diagonal != self.one)

    def differ(self, left: Array, right: Array, rounding: float = 1e-9) -> Array:
        """Where two arrays differ, by more than a relative `rounding` if the field rounds."""
        return left != right


class Kernel(ABC):
    """A chain's transitions: off-diagonal `rates`, and the diagonal `holding`, which continuous time lacks."""

    #: Rough seconds for one entry of a sparse product and for one term of a dense one. They decide between stepping
    #: and squaring, and what is out of reach.
    sparse_cost: ClassVar[float] = 1e-6
    dense_cost: ClassVar[float] = 1e-6

    def __init__(self, field: Field, moves: Sparse, holding: Array | None) -> None:
        self.field, self.n = field, moves.n
        self.rates = moves.leaking(field.zeros(moves.n))
        self.holding = None if holding is None else frozen(holding)

    def __reduce__(self) -> tuple[Any, ...]:  # without the cached factors
        return type(self), (self.field, self.rates.like(self.rates.stored), self.holding)

    @property
    def is_continuous(self) -> bool:
        return self.holding is None

    @cached_property
    def size(self) -> int:
        """How many numbers one product reads."""
        return self.rates.nnz + self.n

    def unrolled(self) -> tuple["Kernel", int]:
        """A kernel with stored entries whose first states are these, and how many of its steps make one of these."""
        return self, 1

    @cached_property
    def diagonal(self) -> Array:
        """The diagonal of P, or of Q."""
        return -self.rates.exits if self.holding is None else self.holding

    @cached_property
    def structure(self) -> Structure:
        holds = np.ones(self.n, bool) if self.holding is None else self.holding != self.field.zero
        return self.rates.structure(holds, connected=self._known_connected())

    def _known_connected(self) -> bool:
        return False

    def notes(self, states: States) -> list[str]:
        """What `explain` should say about every result."""
        return []

    # Products. Each takes a vector, or a matrix whose columns are vectors.

    def apply(self, f: Array) -> Array:
        """Pf, or Qf."""
        image = self.rates.times(f)
        image += by_row(self.diagonal, f)
        return image

    def push(self, measure: Array) -> Array:
        """μP, or μQ."""
        image = self.rates.transposed_times(measure)
        image += by_row(self.diagonal, measure)
        return image

    def change(self, f: Array) -> Array:
        """Pf − f, or Qf, from differences of f, so that a constant in f cancels exactly."""
        rates = self.rates
        return rates.row_sums(by_row(rates.weights, f[rates.indices] - rates.per_entry(f)))

    def matrix(self) -> Sparse:
        """P or Q, with the diagonal."""
        return self.rates.with_diagonal(self.diagonal, self.field.zero)

    def dense(self) -> Array:
        """P or Q as a dense array."""
        matrix = self.rates.dense(self.field.zero)
        np.fill_diagonal(matrix, self.diagonal)
        return matrix

    def compose(self, first: Array, second: Array) -> Array:
        """The product of two dense transition matrices."""
        return self.field.matmul(first, second)

    def uniformised(self, rate: Any) -> "Kernel":
        """The discrete-time kernel I + Q / rate."""
        rates = self.rates
        return self.field.kernel(rates.like(rates.stored / rate), (rate - rates.exits) / rate)

    @abstractmethod
    def in_floats(self) -> "Kernel":
        """The same kernel in floats."""

    # Finite runs.

    def advance(self, vector: Array, length: Any, *, backward: bool = False) -> Array:
        """The law μPⁿ after `length`, or with `backward` the function Pⁿf."""
        return evolution.advance(self, vector, length, backward)

    def run_moments(self, f: Array, length: Any, start: Array | None) -> Solved:
        """The `Moments` of the average of f along a run from the law `start`, or from π."""
        total, second = evolution.sum_moments(self, f, length, self.law.value if start is None else start, order=2)
        moments = Moments(total / length, (second - total * total) / length / length)
        return Solved(moments, evolution.MOMENT_ROUTE)

    def maximal_correlation(self, length: Any) -> float:
        """The norm of Pⁿ on the functions of mean 0 in L²(π), by iteration. The chain is irreducible."""
        return self.in_floats().maximal_correlation(length)

    # Solves. Those that use `law` need a single closed class.

    def factor(self, rates: Rates) -> tuple[Factor, Route]:
        return Elimination(rates), Route("state elimination", "it works in any arithmetic")

    def killed(self, inside: Indices, rhs: Array, *, transposed: bool = False) -> Solved:
        """The x with Ax = rhs, or xA = rhs, for the chain killed outside `inside`, which it must be sure to leave.

        `inside` ascends, and `rhs` has a row for each of its states. A matrix is solved column by column.
        """
        factor, route = self.factor(self.rates.restrict(inside))
        return Solved(factor.solve_transposed(rhs) if transposed else factor.solve(rhs), route)

    def refined(self, inside: Indices, rhs: Array, x: Array) -> tuple[Array, Floats]:
        """The solution `x` of xA = rhs from `killed`, with every digit that the field has, and each entry's error."""
        return x, np.zeros(len(x))

    def stationary(self, members: Indices) -> Solved:
        """π on the closed class `members`."""
        if len(members) == 1:
            return Solved(np.full(1, self.field.one, self.field.dtype), Route("none", "the closed class is one state"))
        visits, route = self.killed(members[1:], self.rates.restrict(members).out_of(0), transposed=True)
        weights = np.insert(visits, 0, self.field.one)
        return Solved(weights / weights.sum(), route)

    @cached_property
    def law(self) -> Solved:
        """π, with 0 on the transient states."""
        (members,) = self.structure.closed_classes
        on_class, route = self.stationary(members)
        if len(members) == self.n:
            return Solved(frozen(on_class), route)
        law = self.field.zeros(self.n)
        law[members] = on_class
        return Solved(frozen(law), route)

    def is_balanced(self, members: Indices) -> bool:
        """Whether detailed balance holds on the closed class `members`."""
        rates = self.rates.restrict(members)
        back = rates.transposed
        if not (np.array_equal(rates.indptr, back.indptr) and np.array_equal(rates.indices, back.indices)):
            return False
        law = self.stationary(members).value
        return bool(np.all(rates.per_entry(law) * rates.weights == law[rates.indices] * back.weights))

    def mean(self, f: Array) -> Solved:
        """π(f)."""
        return Solved(self.law.value @ f, self.law.route)

    def centre(self, f: Array) -> Array:
        """f − π(f)."""
        return f - self.mean(f).value

    def variance(self, f: Array) -> Solved:
        centred = self.centre(f)
        return self.mean(centred * centred)

    def ratio(self, above: Any, below: Any) -> Any:
        """The quotient of two results, of which the second is not 0 in truth."""
        return above / below

    def poisson(self, f: Array) -> Solved:
        """The h with Ah = f − π(f) and π(h) = 0."""
        others = np.delete(np.arange(self.n), self.structure.closed_classes[0][0])
        pinned = self.field.zeros(self.n)
        pinned[others], route = self.killed(others, self.centre(f)[others])
        return Solved(self.centre(pinned), route)

    def asymptotic_covariance(self, fs: Sequence[Array]) -> Solved:
        """The matrix of limits of n · cov(average of f, average of g)."""
        solved = [self.poisson(f) for f in fs]
        centred, solutions = np.array([self.centre(f) for f in fs]), np.array([h for h, _ in solved])
        weighted = centred * self.law.value
        return Solved(self.covariance_from(weighted @ solutions.T, weighted @ centred.T), solved[0].route)

    def covariance_from(self, green: Array, plain: Array) -> Array:
        """The asymptotic covariances, from the matrices of π(f̄ ĥ) and of π(f̄ ḡ)."""
        return green + green.T if self.is_continuous else green + green.T - plain

    # The spectrum. Values are floats, or with `exact` SymPy expressions.

    @abstractmethod
    def gap(self, *, absolute: bool, exact: bool) -> Solved:
        """The spectral gap of a chain with one closed class and at least two states."""

    @abstractmethod
    def eigenvalues(self, count: int, *, exact: bool) -> Solved:
        """The `count` leading eigenvalues: of P by modulus, or of Q by real part."""
