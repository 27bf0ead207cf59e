"""True bounds on a countable chain's π(f), from a finite part of it and a drift condition on the rest.

Cut the path wherever it enters the kept set. π(f) is then a ratio of mean sums of f and of 1 over one piece, mixed
over the unknown state of entry, so it lies between the least and the largest ratio for a single state. The sums
inside the set are solved for. Outside it, the drift holds the mean sum of V after an exit to y below V(y) / d.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from markovexact.analysis.arguments import function, require_one_law, whole_number
from markovexact.analysis.ergodicity.drift import likeliest
from markovexact.analysis.ergodicity.order import absolute, greatest, least
from markovexact.analysis.hitting import solve_on
from markovexact.arithmetic.protocol import Field
from markovexact.arrays import Array
from markovexact.build.rules import MAX_STATES, Explored, Rule, explore
from markovexact.build.tail import Claims
from markovexact.chain import MarkovChain
from markovexact.errors import InvalidChainError
from markovexact.limits import refusing
from markovexact.tables import Table, Tabular
from markovexact.text import decimal, quote


@dataclass(frozen=True, repr=False)
class TruncationBounds(Tabular):
    """`lower` ≤ π(f) ≤ `upper`, if the `assumptions` hold. They were found to hold on `checked` states."""

    lower: Any
    upper: Any
    d: Any
    checked: int
    assumptions: tuple[str, ...]

    def table(self) -> Table:
        rows = [["lower", self.lower], ["upper", self.upper], ["d", self.d], ["states checked outside", self.checked]]
        notes = [f"Your assumption: {claim}." for claim in self.assumptions] or ["Every state was checked."]
        return Table("Bounds on π(f)", ["quantity", "value"], rows, notes)


@refusing
def truncation_bounds(
    rule: Rule,
    start: Any,
    keep: Callable[[Any], bool],
    f: Callable[[Any], Any],
    V: Callable[[Any], Any],
    c: Any,
    *,
    d: Any = None,
    check_states: int = 1000,
    max_states: int = MAX_STATES,
    arithmetic: str | None = None,
) -> TruncationBounds:
    """`.lower` and `.upper` bounds on π(f) for the whole countable chain, of which `keep` accepts a finite part.

    Outside that part, V ≥ 1 must have the drift PV − V ≤ −dV, and |f| ≤ cV. Both are checked on the nearest
    `check_states` states, and beyond those they are the result's `.assumptions`. With no `d`, half the least value
    seen is assumed. A state counts as kept only if `start` leads to it through kept states.

    >>> queue = lambda x: {x + 1: 0.25, max(x - 1, 0): 0.75}
    >>> found = mx.truncation_bounds(queue, 0, lambda x: x <= 30, f=lambda x: x, V=lambda x: 1.5**x, c=1)
    >>> found.lower <= 0.5 <= found.upper < 0.5000001
    True
    """
    for role, given in {"f": f, "V": V}.items():
        if not callable(given):
            raise InvalidChainError(f"{role} is {quote(given)}. Give a function: it is needed beyond the kept states.")
    claims, found = Claims(rule, f, V, c, d), explore(rule, start, keep, max_states, arithmetic)
    field, states = found.entries.field, found.entries.states
    leaving = np.flatnonzero(found.outflow != field.zero)
    exits = [{y: p for y, p in claims.moves(x).items() if y not in states} for x in states.take(leaving)]

    frontier = list(dict.fromkeys(y for moves in exits for y in moves))
    tail = claims.check(frontier, states, whole_number(check_states, "check_states"))
    fall = min(claims.d, tail.least_fall) if claims.d else tail.least_fall / (1 if tail.is_whole else 2)
    beyond = field.zeros(len(states))
    beyond[leaving] = field.array([sum(p * claims.height(y) for y, p in moves.items()) / fall for moves in exits])
    lower, upper = _ratios(found, f, beyond, field.number(claims.c))
    further = f"beyond the {tail.checked:,} states that were checked"
    assumptions = f"V ≥ 1 and PV − V ≤ −{decimal(fall)}·V {further}", f"|f| ≤ {decimal(claims.c)}·V {further}"
    lower, upper, d = map(field.export, (lower, upper, field.number(fall)))
    return TruncationBounds(lower, upper, d, tail.checked, () if tail.is_whole else assumptions)


def _ratios(found: Explored, f: Callable[[Any], Any], beyond: Array, c: Any) -> tuple[Any, Any]:
    """The bounds. `beyond` bounds the mean sum of V outside that each kept state's next step sets off."""
    field, closed = found.entries.field, found.closed("reset")
    require_one_law(closed, "A bound on π(f)")
    values = function(closed, f)
    rewards = np.column_stack([values, absolute(field, values), field.zeros(len(values)) + field.one, beyond])
    (total, size, time, outside), error = _sums_until_exit(found, closed, rewards)
    # Rounding is relative to the sums of |f|; the time outside is between 0 and the sum of V there.
    doubt = c * outside + (size + c * outside) * field.number(error)
    lows, highs = (np.concatenate([top / time, top / (time + outside)]) for top in (total - doubt, total + doubt))
    return least(field, lows), greatest(field, highs)


def _sums_until_exit(found: Explored, closed: MarkovChain, rewards: Array) -> tuple[Array, float]:
    """For each state of entry, some multiple of the mean sums until the exit, and their relative error.

    The sums themselves are as large as exits are rare, so they come from cycles through a likely state.
    """
    field: Field = found.entries.field
    chain, n = found.absorbed(), len(rewards)
    root = likeliest(closed)
    at_root = field.indicator(np.arange(n + 1) == root)
    arrival, rates = chain.kernel.rates.times(at_root), chain.kernel.rates
    columns = np.vstack(
        [np.column_stack([rewards, found.outflow, arrival[:n]]), field.zeros((1, rewards.shape[1] + 2))]
    )
    until, route = solve_on(chain, ~np.isin(np.arange(n + 1), [root, n]), columns)
    cycle = columns[root] + rates.times(until)[root]
    sums, returns, escape = until[:n, :-2], until[:n, -1] + at_root[:n], cycle[-2]
    scale = np.where(returns == field.zero, field.one, escape)
    pieces = scale[:, None] * sums + returns[:, None] * cycle[:-2]
    return pieces.T, 8 * (route.error + 1e-15) if pieces.dtype != object else 0
