"""The maximal coupling of two laws, which agrees as often as any coupling can."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from markovexact.analysis.arguments import start_law
from markovexact.analysis.ergodicity.coupling import overlap
from markovexact.arithmetic import field_for
from markovexact.arithmetic.rates import Sparse
from markovexact.core import Core
from markovexact.errors import InvalidChainError
from markovexact.limits import refusing, require_memory
from markovexact.states import ListedStates
from markovexact.tables import Table, Tabular
from markovexact.text import quote

_SHOWN = 20


@dataclass(frozen=True, repr=False)
class Coupling(Tabular):
    """The `joint` probability of each possible pair (x, y). `mismatch` is Pr(X ≠ Y), the total variation distance."""

    joint: dict[tuple[Any, Any], Any]
    mismatch: Any

    def table(self) -> Table:
        rows = [[quote(x), quote(y), p] for (x, y), p in list(self.joint.items())[:_SHOWN]]
        notes = [f"{len(self.joint):,} pairs in all."] if len(self.joint) > _SHOWN else []
        return Table("Maximal coupling", ["X", "Y", "probability"], [*rows, ["X ≠ Y", "", self.mismatch]], notes)


@refusing
def maximal_coupling(first: Any, second: Any) -> Coupling:
    """The joint law of X and Y, with these two marginals, under which they differ least often.

    A law is a mapping, a `StateVector`, or a list of the probabilities of 0, 1, 2, …

    >>> coupling = mx.maximal_coupling({"a": 0.75, "b": 0.25}, {"a": 0.5, "b": 0.5})
    >>> coupling.joint, coupling.mismatch
    ({('a', 'a'): 0.5, ('b', 'b'): 0.25, ('a', 'b'): 0.25}, 0.25)
    """
    laws = _as_mapping(first), _as_mapping(second)
    states, field = ListedStates(laws[0] | laws[1]), field_for(value for law in laws for value in law.values())
    # A chain that never moves lends its reading of a distribution, with all its checks.
    still = Sparse(np.zeros(len(states) + 1, np.int32), np.zeros(0, np.int32), field.zeros(0))
    reader = Core.from_kernel(field.kernel(still, field.zeros(len(states)) + field.one), states)
    shared, left, right = overlap(field, *(start_law(reader, law) for law in laws))
    same, xs, ys = (np.flatnonzero(part != field.zero) for part in (shared, left, right))
    job = f"A coupling with {len(xs) * len(ys):,} pairs"
    require_memory(200 * len(xs) * len(ys), job, "Its mismatch alone is half the sum of the absolute differences.")
    mismatch = left.sum()
    chances = np.concatenate([shared[same], (left[xs, None] * right[ys]).ravel() / (mismatch if len(xs) else 1)])
    pairs = zip(
        states.take(np.append(same, xs.repeat(len(ys)))),
        states.take(np.append(same, np.tile(ys, len(xs)))),
        strict=True,
    )
    return Coupling(dict(zip(pairs, field.export_array(chances).tolist(), strict=True)), field.export(mismatch))


def _as_mapping(law: Any) -> dict[Any, Any]:
    if hasattr(law, "items") and len(law):
        return dict(law.items())
    if isinstance(law, list | tuple | np.ndarray) and getattr(law, "ndim", 1) == 1 and len(law):
        return dict(enumerate(law))
    raise InvalidChainError(f"{quote(law)} is not a law. Give a mapping {{state: probability}}, or a list.")
