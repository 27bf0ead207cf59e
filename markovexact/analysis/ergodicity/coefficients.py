"""The α, β, ρ and φ mixing coefficients of the stationary chain, which say how far Xₙ is from independent of X₀.

Always 4α ≤ ρ ≤ 2√φ and 2α ≤ β ≤ φ. Transient states play no part.
"""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from markovexact.analysis.arguments import flag, require_one_law, require_whole
from markovexact.analysis.ergodicity import correlation, cut_norm, following
from markovexact.analysis.ergodicity.distance import over_starts
from markovexact.analysis.ergodicity.order import least
from markovexact.analysis.variance import timed
from markovexact.arithmetic.protocol import Kernel
from markovexact.arrays import objects
from markovexact.core import Core
from markovexact.errors import AccuracyError, TooLargeError
from markovexact.states import ListedStates
from markovexact.tables import Table, Tabular
from markovexact.text import listing

_QUICK_SECONDS = 10  # β only sharpens an upper bound on α, so it is not worth a long wait


@dataclass(frozen=True, repr=False)
class AlphaMixing(Tabular):
    """True bounds on α(n), equal when it is exact. The events X₀ ∈ `past` and Xₙ ∈ `future` attain `lower`."""

    lower: Any
    upper: Any
    past: list[Any]
    future: list[Any]

    def table(self) -> Table:
        rows = [["lower", self.lower], ["upper", self.upper]] if self.lower != self.upper else [["α", self.lower]]
        rows += [[name, listing(part, len(part))] for name, part in (("X₀ in", self.past), ("Xₙ in", self.future))]
        return Table("α-mixing coefficient", ["quantity", "value"], rows)


def _stationary(chain: Core, name: str, n: Any) -> tuple[Core, list[Any]]:
    """The closed class as a chain of its own, and the lengths."""
    require_one_law(chain, name)
    if chain.structure.n_classes > 1:
        states = ListedStates(chain.states.take(chain.structure.closed_classes[0]))
        chain = Core.from_kernel(correlation.closed_kernel(chain.kernel), states)
    return timed(chain)[0], following.lengths_of(chain, n)


def beta_mixing(chain: Core, n: Any) -> Any:
    """β(n), the π-mean over x of the total variation between Pⁿ(x, ·) and π. A sequence `n` gives an array.

    >>> mx.models.hard_core(2, 2, p="1/2").beta_mixing(1)
    Fraction(4, 7)
    """
    require_whole(chain, "beta_mixing")
    chain, lengths = _stationary(chain, "beta_mixing", n)
    return following.shaped(n, _beta(chain.kernel, lengths))


def _beta(kernel: Kernel, lengths: list[Any]) -> Any:
    return over_starts(kernel, lengths, "β", "rho_mixing needs no such pass.", kernel.law.value)


def phi_mixing(chain: Core, n: Any) -> Any:
    """φ(n), the largest total variation between Pⁿ(x, ·) and π over π(x) > 0. A sequence `n` gives an array.

    >>> mx.models.hard_core(2, 2, p="1/2").phi_mixing(1)
    Fraction(17, 28)
    """
    require_whole(chain, "phi_mixing")
    chain, lengths = _stationary(chain, "phi_mixing", n)
    return following.shaped(n, over_starts(chain.kernel, lengths, "φ", "tv_distance from one start is a lower bound."))


def rho_mixing(chain: Core, n: Any, *, exact: bool = False) -> Any:
    """ρ(n), the largest correlation between a function of X₀ and one of Xₙ. A sequence `n` gives an array.

    Like a gap, it is a float also on a rational chain; `exact=True` gives a SymPy algebraic number.

    >>> mx.MarkovChain([[0.9, 0.1], [0.4, 0.6]]).rho_mixing(2)
    0.250000000000
    """
    require_whole(chain, "rho_mixing")
    chain, lengths = _stationary(chain, "rho_mixing", n)
    if flag(exact, "exact"):
        return following.shaped(n, objects(correlation.exactly(chain.kernel, length) for length in lengths))
    return following.shaped(n, np.array([correlation.largest(chain.kernel, length) for length in lengths]))


def alpha_mixing(chain: Core, n: Any) -> Any:
    """α(n), the largest |Pr(X₀ ∈ A, Xₙ ∈ B) − π(A)π(B)|, as `.lower` and `.upper`. A sequence `n` gives a list.

    Up to 22 recurrent states every set is tried, and the two are equal. Beyond that, `lower` is the value of the
    best pair of sets that a search finds, and `upper` is the least of β/2, ρ/4 and 1/4.

    >>> mx.models.hard_core(2, 2, p="1/2").alpha_mixing(1).upper
    Fraction(41, 196)
    """
    require_whole(chain, "alpha_mixing")
    chain, lengths = _stationary(chain, "alpha_mixing", n)
    found = [_alpha(chain, length) for length in lengths]
    return found if following.is_sequence(n) else found[0]


def _alpha(chain: Core, length: Any) -> AlphaMixing:
    kernel, field = chain.kernel, chain.field
    small = kernel.n <= cut_norm.MOST_STATES
    past = cut_norm.best_of_all(kernel, length) if small else cut_norm.best_found(kernel.in_floats(), length)
    lower, future = cut_norm.value_of(kernel, past, length)
    upper = lower if small else field.largest(np.array([lower, _alpha_ceiling(kernel, length)], field.dtype))
    events = (chain.states.take(np.flatnonzero(event)) for event in (past, future))
    return AlphaMixing(field.export(lower), field.export(upper), *events)


def _alpha_ceiling(kernel: Kernel, length: Any) -> Any:
    floats, ceilings = kernel.in_floats(), [0.25]
    with suppress(AccuracyError, TooLargeError):
        ceilings.append(_rounded_up(correlation.largest(floats, length) / 4))
    if min(following.stepping_seconds(floats, length, kernel.n), kernel.n**3 * floats.dense_cost) < _QUICK_SECONDS:
        ceilings.append(_rounded_up(_beta(floats, [length])[0] / 2))
    return least(kernel.field, kernel.field.array(ceilings))


def _rounded_up(value: float) -> float:
    """A float that is at least the truth, of which `value` keeps the accuracy promise."""
    return math.nextafter(value * (1 + 2e-9) + 1e-13, math.inf)
