"""The symbolic field's numbers."""

from collections.abc import Callable, Iterable
from functools import wraps
from numbers import Rational
from operator import index
from typing import Any, NoReturn

import flint
import numpy as np

from markovexact.arithmetic.roots import midpoint, precision
from markovexact.arithmetic.symbolic import values
from markovexact.arithmetic.symbolic.ring import CONSTANTS, Ring, joined
from markovexact.errors import InvalidChainError, ParameterError

#: The rough time of an operation on two formulas, for each pair of their terms.
TERM_SECONDS = 1e-8


class VanishingError(InvalidChainError, ZeroDivisionError):
    """A divisor is 0 for all values of the symbols."""


def _mixing(operation: Callable[["Formula", "Formula"], Any]) -> Callable[["Formula", Any], Any]:
    """An operator that takes integers, fractions and formulas in other variables, from one for a single ring."""

    @wraps(operation)
    def operator(self: "Formula", other: Any) -> Any:
        if type(other) is not Formula:
            if not isinstance(other, Rational | flint.fmpq | flint.fmpz | np.bool_):
                return NotImplemented
            other = Formula.constant(int(other) if isinstance(other, np.generic) else other, self.ring)
        elif other.ring is not self.ring:
            ring = joined(self.ring, other.ring)
            self, other = self.within(ring), other.within(ring)
        return operation(self, other)

    return operator


class Formula:
    """A quotient of polynomials, in lowest terms. An order comparison that depends on a symbol raises an error."""

    __slots__ = ("_hash", "above", "below", "ring")

    def __init__(self, ring: Ring, above: Any, below: Any) -> None:
        """The parts must share no factor, and `below` must lead with a positive coefficient."""
        self.ring, self.above, self.below = ring, above, below
        self._hash: int | None = None

    @staticmethod
    def constant(value: Any, ring: Ring = CONSTANTS) -> "Formula":
        return Formula(ring, ring.one * int(value.numerator), ring.one * int(value.denominator))

    @staticmethod
    def quotient(ring: Ring, above: Any, below: Any) -> "Formula":
        """The formula above / below, for any two polynomials."""
        common = above.gcd(below)
        common = -common if below.leading_coefficient() < 0 else common
        return Formula(ring, above, below) if common.is_one() else Formula(ring, above / common, below / common)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self.ring, self.above.to_dict(), self.below.to_dict())

    def __repr__(self) -> str:
        above, below = self.ring.expression(self.above), self.ring.expression(self.below)
        return str(above / below)

    def within(self, ring: Ring) -> "Formula":
        """The same formula in a ring with more variables."""
        if ring is self.ring:
            return self
        return Formula(ring, ring.adopt(self.above, self.ring), ring.adopt(self.below, self.ring))

    @property
    def is_rational(self) -> bool:
        return bool(self.above.is_constant() and self.below.is_constant())

    @property
    def fraction(self) -> Any:
        """The value of a formula that `is_rational`."""
        return flint.fmpq(self.above.leading_coefficient(), self.below.leading_coefficient())

    @property
    def symbols(self) -> set[Any]:
        return values.symbols_in(self.ring, self.above, self.below)

    # Arithmetic.

    @_mixing
    def __add__(self, other: "Formula") -> "Formula":
        if self.below == other.below:
            return Formula.quotient(self.ring, self.above + other.above, self.below)
        common = self.below.gcd(other.below)
        mine, theirs = self.below / common, other.below / common
        part = Formula.quotient(self.ring, self.above * theirs + other.above * mine, common)
        return Formula(self.ring, part.above, part.below * mine * theirs)

    @_mixing
    def __mul__(self, other: "Formula") -> "Formula":
        left = Formula.quotient(self.ring, self.above, other.below)
        right = Formula.quotient(self.ring, other.above, self.below)
        return Formula(self.ring, left.above * right.above, left.below * right.below)

    def __neg__(self) -> "Formula":
        return Formula(self.ring, -self.above, self.below)

    def __pos__(self) -> "Formula":
        return self

    def __pow__(self, exponent: int) -> "Formula":
        base, count = self if index(exponent) >= 0 else self._inverse(), abs(index(exponent))
        return Formula(self.ring, base.above**count, base.below**count)

    def _inverse(self) -> "Formula":
        if self.above.is_zero():
            raise VanishingError(
                "A formula divides by zero, as when no values of the symbols make every transition positive. "
                "Look for entries of opposite signs, such as p and −p."
            )
        sign = -1 if self.above.leading_coefficient() < 0 else 1
        return Formula(self.ring, sign * self.below, sign * self.above)

    __radd__, __rmul__ = __add__, __mul__
    __sub__ = _mixing(lambda self, other: self + -other)
    __rsub__ = _mixing(lambda self, other: other + -self)
    __truediv__ = _mixing(lambda self, other: self * other._inverse())
    __rtruediv__ = _mixing(lambda self, other: other * self._inverse())

    # Equality.

    @_mixing
    def _equals(self, other: "Formula") -> bool:
        if self.above == other.above and self.below == other.below:
            return True
        return not self.ring.is_free and values.vanishes(self.ring, self.above * other.below - other.above * self.below)

    def __eq__(self, other: object) -> bool:
        return self is other or self._equals(other)

    def __bool__(self) -> bool:
        return not values.vanishes(self.ring, self.above)

    def __hash__(self) -> int:
        if self._hash is None:  # by value, since equal formulas can look different
            self._hash = hash(self._sample())
        return self._hash

    def _sample(self) -> float:
        above, below = values.sample(self.ring, self.above), values.sample(self.ring, self.below)
        with precision(128):
            return 0.0 if below.is_zero() else float((above / below).real)

    # Order.

    def __float__(self) -> float:
        if self.symbols:
            self._undecided("the number")
        return self._sample()

    def nearby_fraction(self, bits: int) -> Any:
        """A formula without symbols as a fraction: itself if it is rational, and otherwise right to so many bits."""
        if self.is_rational:
            return self.fraction
        above, below = (values.sample(self.ring, side, bits) for side in (self.above, self.below))
        with precision(bits):
            return midpoint((above / below).real)

    def possible_signs(self) -> frozenset[int]:
        """The signs that the user's assumptions leave open."""
        above, below = values.possible_signs(self.ring, self.above), values.possible_signs(self.ring, self.below)
        return frozenset(a * b for a in above for b in below if b)

    def sign(self) -> int:
        signs = self.possible_signs()
        if len(signs) != 1:
            self._undecided("the sign of")
        return min(signs)

    def _has_sign_in(self, *wanted: int) -> bool:
        answers = {sign in wanted for sign in self.possible_signs()}
        if len(answers) != 1:
            self._undecided("the sign of")
        return answers.pop()

    def _undecided(self, question: str) -> NoReturn:
        names = sorted(map(str, self.symbols))
        shown = repr(self) if len(self.above) + len(self.below) < 40 else "a formula"
        raise ParameterError(
            f"This question needs {question} {shown}, which depends on the value of {', '.join(names)}. "
            f"Put in numbers first, with subs({', '.join(f'{name}=…' for name in names)})."
        )

    def __abs__(self) -> "Formula":
        signs = self.possible_signs()
        if signs >= {-1, 1}:
            self._undecided("the sign of")
        return -self if -1 in signs else self

    __lt__ = _mixing(lambda self, other: (self - other)._has_sign_in(-1))
    __le__ = _mixing(lambda self, other: (self - other)._has_sign_in(-1, 0))
    __gt__ = _mixing(lambda self, other: (self - other)._has_sign_in(1))
    __ge__ = _mixing(lambda self, other: (self - other)._has_sign_in(0, 1))


def in_one_ring(numbers: Iterable[Any]) -> tuple[Ring, list[Formula]]:
    """The smallest ring that holds some formulas and integers, and all of them in it."""
    formulas = [x if isinstance(x, Formula) else Formula.constant(x) for x in numbers]
    ring = joined(*{x.ring for x in formulas})
    return ring, [x.within(ring) for x in formulas]


def _restored(ring: Ring, above: dict[Any, Any], below: dict[Any, Any]) -> Formula:
    return Formula(ring, ring.context.from_dict(above), ring.context.from_dict(below))
