"""Grow a truncation until a quantity settles. The result is an estimate: no finite part can vouch for the tail."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from numbers import Real
from typing import Any, NamedTuple

from markovexact.analysis.arguments import require_callable, whole_number
from markovexact.build.boundary import Truncation
from markovexact.build.rules import MAX_STATES, Rule, explore
from markovexact.chain import MarkovChain
from markovexact.errors import InvalidChainError, TooLargeError, UnknownStateError
from markovexact.limits import refusing
from markovexact.tables import Table, Tabular
from markovexact.text import in_brief, quote

_FIRST_SIZE = 16
_AGREEING = 3  # truncations in a row
_NOUGHT = 1e-13  # rounding, of which a mean that is 0 by symmetry consists
_FALLING = 0.9  # what tends to 0 must fall by this factor as the states double
#: Some findings can be overturned only by states further out: a value of 0, a missing label, two limits that differ.
#: They are accepted at this share of `max_states`. Exact arithmetic is slower, so it looks less far.
_PATIENCE = {"float": 1 / 128, "rational": 1 / 2048}
_LEAST_PATIENCE = 256
#: Fractions are slow even to list, so an exact chain that still fills its truncation is given up at this share of
#: `max_states`, and at no fewer than this many states.
_EXACT_REACH, _LEAST_EXACT_REACH = 1 / 32, 2**15
_FILLED = 0.25  # of the time, in the further half of the states


class Stage(NamedTuple):
    """One truncation. `flow` is the long-run probability that a step tries to leave it."""

    n_states: int
    value: Any
    flow: float


@dataclass(frozen=True, repr=False)
class TruncationEstimate(Tabular):
    """The `estimate` on the last and largest `chain`, and the `stages` that led to it."""

    estimate: Any
    stages: list[Stage]
    chain: MarkovChain
    #: Whether the rule turned out to have no more states, so that nothing was cut off.
    is_whole: bool

    def table(self) -> Table:
        note = (
            "The rule has no more states, so nothing was cut off."
            if self.is_whole
            else "This is an estimate: the states that were cut off could change it. See truncation_bounds."
        )
        return Table(f"Estimate: {in_brief(self.estimate)}", ["states", "value", "boundary flow"], self.stages, [note])


@refusing
def grow_truncation(
    rule: Rule,
    start: Any,
    quantity: Callable[[MarkovChain], Any],
    *,
    tolerance: float = 1e-9,
    max_states: int = MAX_STATES,
    arithmetic: str | None = None,
) -> TruncationEstimate:
    """Estimate `quantity(chain)` for a countable chain, from the 16, 32, 64, … states that are nearest to `start`.

    A move out is sent back in. Growth stops when three values in a row agree, and the boundary is seen not to matter:
    either the chain keeps away from it, or the value is the same if a move out never comes back.

    Parameters
    ----------
    rule : callable
        Takes a state, and returns `{next state: probability}`.
    start : hashable
        The first state.
    quantity : callable
        Takes a chain, and returns one number.
    tolerance : float
        The relative difference at which values agree.
    max_states : int
        The most states to try.
    arithmetic : {"float", "rational"}, optional
        By default it follows the probabilities.

    Returns
    -------
    TruncationEstimate
        Its `.estimate` is the value on its `.chain`, the last of its `.stages`.

    Raises
    ------
    TooLargeError
        If the values do not settle, or depend on whether paths that leave come back. The message gives them.
    InvalidChainError
        If `quantity` does not return one number, or keeps returning NaN.

    Examples
    --------
    >>> queue = lambda x: {x + 1: 0.25, max(x - 1, 0): 0.75}
    >>> mx.grow_truncation(queue, 0, lambda chain: chain.mean(lambda x: x)).estimate
    0.500000000000
    """
    if not isinstance(tolerance, Real) or not 1e-300 < tolerance < 1:
        raise InvalidChainError(f"tolerance is {quote(tolerance)}. Give a number between 0 and 1, such as 1e-9.")
    require_callable(quantity=quantity)
    most = whole_number(max_states, "max_states", 1)
    search, size = _Search(quantity, float(tolerance)), min(_FIRST_SIZE, most)
    while size <= most:
        truncation = Truncation(explore(rule, start, _first(size), most, arithmetic))
        patience = max(_LEAST_PATIENCE, most * _PATIENCE.get(truncation.reset.arithmetic, 0))
        if found := search.step(truncation, is_large=size >= patience or 2 * size > most):
            return found
        is_exact = truncation.reset.arithmetic != "float"
        if is_exact and size >= max(_LEAST_EXACT_REACH, most * _EXACT_REACH) and truncation.far_share > _FILLED:
            break
        size *= 2
    raise search.failure(most)


def _first(size: int) -> Callable[[Any], bool]:
    """A `keep` that accepts the first states that it is asked about. Exploring asks once about each, nearest first."""
    asked = count()
    return lambda _: next(asked) < size


class _Search:
    """What the truncations so far have shown."""

    def __init__(self, quantity: Callable[[MarkovChain], Any], tolerance: float) -> None:
        self.quantity, self.tolerance = quantity, tolerance
        self.stages: list[Stage] = []
        #: For each stage whose value had settled, the value if paths that leave never come back. NaN if it has none.
        self.lost: list[float] = []
        self.far_share = self.escape = 1.0

    def step(self, truncation: Truncation, is_large: bool) -> TruncationEstimate | None:
        """Take in the next truncation, and return the estimate if it is the last."""
        chain = truncation.reset
        if truncation.is_whole:
            self._add_stage(chain, flow=0.0, may_be_nan=False)
            return TruncationEstimate(self.stages[-1].value, self.stages, chain, True)
        if chain.symbols:
            raise InvalidChainError("Values that hold symbols cannot be seen to settle. Put numbers in the rule.")
        keeps_away = self._keeps_away(truncation)
        if keeps_away:
            chain = truncation.returning()
        elif is_large:  # fractions would take very long, for a stage that is seldom the last
            chain = truncation.floats
        try:
            self._add_stage(chain, truncation.flow, may_be_nan=not is_large)
        except UnknownStateError:
            if is_large:
                raise
            return None
        values = [_as_float(stage.value) for stage in self.stages[-_AGREEING:]]
        # A value of 0 may only mean that what is asked about lies further out.
        is_nought = len(values) == _AGREEING and max(map(abs, values)) <= _NOUGHT
        if not (self._settled(values) or (is_nought and (is_large or truncation.far_share == 0))):
            self.lost.clear()
            return None
        if keeps_away or self._is_bracketed(truncation, values[-1], is_nought):
            if chain.arithmetic != truncation.reset.arithmetic:
                chain = truncation.reset
                self.stages[-1] = self.stages[-1]._replace(value=self.quantity(chain))
            return TruncationEstimate(self.stages[-1].value, self.stages, chain, False)
        if is_large and self._settled(self.lost[-_AGREEING:]):
            raise self._two_limits()
        return None

    def _add_stage(self, chain: MarkovChain, flow: float, may_be_nan: bool) -> None:
        """A small truncation may give 0/0, if what is asked about lies further out."""
        value = self.quantity(chain)
        if isinstance(value, Real) and value != value and not may_be_nan:
            raise InvalidChainError(f"quantity returned NaN on {chain.n_states:,} states. Return one number.")
        self.stages.append(Stage(chain.n_states, value, flow))

    def _keeps_away(self, truncation: Truncation) -> bool:
        """Whether the chain keeps away from the boundary. A share that is tiny but not falling is a slow leak."""
        before = self.far_share, self.escape
        now = self.far_share, self.escape = truncation.far_share, truncation.escape
        return all(new <= min(self.tolerance, _FALLING * old) for new, old in zip(now, before, strict=True))

    def _settled(self, values: Sequence[float]) -> bool:
        """Whether three values agree, and so would all later ones if the steps between them shrank at this rate."""
        if len(values) < _AGREEING or not all(map(math.isfinite, values)) or values[-1] == 0:
            return False
        earlier, later = abs(values[1] / values[2] - values[0] / values[2]), abs(1 - values[1] / values[2])
        shrinks = later <= _NOUGHT or later**2 <= self.tolerance * (earlier - later)
        return max(earlier, later) <= self.tolerance and shrinks

    def _is_bracketed(self, truncation: Truncation, value: float, is_nought: bool) -> bool:
        """Whether the value is the same if the paths that leave never come back."""
        others = [self._value_if_any(chain) for chain in truncation.losing()]
        self.lost.append(math.nan if any(map(math.isnan, others)) else max(others, key=lambda x: abs(x - value)))
        allowed = _NOUGHT if is_nought and value == 0 else max(self.tolerance, _NOUGHT) * abs(value)
        return abs(self.lost[-1] - value) <= allowed

    def _value_if_any(self, chain: MarkovChain) -> float:
        try:
            return float(self.quantity(chain))
        except Exception:  # it needs a single π, or the user's function has no value at a remote state
            return math.nan

    def _two_limits(self) -> TooLargeError:
        last = self.stages[-1]
        return TooLargeError(
            f"The quantity has not settled on one value: on {last.n_states:,} states it is {in_brief(last.value)} if "
            f"the paths that leave them come back, and {in_brief(self.lost[-1])} if they never do. For a hitting "
            "probability or time, the second is right if the chain drifts away for good. If yours turns back further "
            "out, raise max_states; if the two are close enough, raise tolerance."
        )

    def failure(self, most: int) -> TooLargeError:
        """Why the largest truncation was not enough."""
        if self.lost and not math.isnan(self.lost[-1]):
            return self._two_limits()
        seen = "; ".join(f"{in_brief(stage.value)} on {stage.n_states:,} states" for stage in self.stages[-_AGREEING:])
        return TooLargeError(
            f"The quantity has not settled within max_states={most:,}: {seen}, with a share of {self.far_share:.2g} "
            "of the time in the further half of the states. It may be infinite, or the chain may have no single "
            "stationary law; if not, raise tolerance or max_states."
        )


def _as_float(value: Any) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf
    except (TypeError, ValueError):
        raise InvalidChainError(f"quantity returned {quote(value)}. Return one number.") from None
