"""Three upper bounds on the total variation distance to π, beside the distance itself."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from markovexact.analysis.arguments import Function, Start, require_one_law, require_whole, start_law
from markovexact.analysis.derived import in_floats
from markovexact.analysis.ergodicity import correlation, following, harris
from markovexact.analysis.ergodicity.distance import distances
from markovexact.analysis.ergodicity.drift import bulk, drift_floats, return_values
from markovexact.analysis.ergodicity.harris import Geometric, Powers
from markovexact.arithmetic.protocol import Kernel
from markovexact.arrays import Array, Floats
from markovexact.core import Core
from markovexact.errors import AccuracyError, TooLargeError, UndefinedError
from markovexact.tables import Table, Tabular
from markovexact.text import in_brief

_SHOWN = 20
_NOISE = 1e-14
_SAFE = 2e-9  # what π and the gap may be off by
#: A bound, and its constants in words.
Described = tuple[Geometric, str]


@dataclass(frozen=True, repr=False)
class ConvergenceBounds(Tabular):
    """For each `n`, the true `distance`, and the `bounds` by name. `notes` give their constants."""

    n: list[Any]
    distance: Array
    bounds: dict[str, Floats]
    notes: tuple[str, ...]

    def table(self) -> Table:
        shown = np.unique(np.linspace(0, len(self.n) - 1, min(len(self.n), _SHOWN)).round().astype(int))
        rows = [[self.n[k], self.distance[k], *(bound[k] for bound in self.bounds.values())] for k in shown]
        return Table("Total variation distance and its bounds", ["n", "distance", *self.bounds], rows, self.notes)


def convergence_bounds(
    chain: Core, n: Any, start: Start = None, V: Function | None = None, steps: Any = None
) -> ConvergenceBounds:
    """`tv_distance(n, start)` beside three bounds on it, as `.distance` and `.bounds[name]`. Bounds are floats.

    "doeblin" is (1 − ε)^⌊n/m⌋, from minorizing all states in m steps. "spectral" is the L² bound. "drift" is Hairer
    and Mattingly's, on the best level set of `V`, which is by default `drift_function()`. Each is the least over
    m = 1, 2, 4, …, unless `steps` is given. `.notes` gives the constants of the best m, or why a bound is left out.

    >>> found = mx.models.reset_walk(0.5, 10).convergence_bounds([2, 4], steps=2)
    >>> found.bounds["doeblin"].round(6)
    array([0.75  , 0.5625])
    >>> all(found.distance <= found.bounds["drift"])
    True
    """
    require_whole(chain, "convergence_bounds")
    require_one_law(chain, "convergence_bounds")
    harris.require_aperiodic(chain)
    lengths, m = following.lengths_of(chain, n), harris.read_steps(chain, steps)
    law = None if start is None else chain.field.floats(start_law(chain, start))
    values = None if V is None else drift_floats(chain, V)
    distance, floats = distances(chain, lengths, start), in_floats(chain)
    powers = cache(lambda: Powers(floats.kernel, m))
    recipes: dict[str, Callable[[], list[Described]]] = {
        "doeblin": lambda: _doeblin(powers()),
        "spectral": lambda: _spectral(floats.kernel, law, powers),
        "drift": lambda: _drift(powers(), return_values(floats, bulk(floats)) if values is None else values, law),
    }
    bounds, notes = {}, []
    for name, recipe in recipes.items():
        try:
            found = recipe()
            bounds[name] = np.min([bound.at(lengths) for bound, _ in found], axis=0)
            notes.append(f"{name}: {found[0][1]}")
        except (TooLargeError, AccuracyError, UndefinedError) as reason:
            notes.append(f"{name} is left out. {reason}")
    if distance.dtype != object:  # a distance this small is mostly rounding, and a bound may know it better
        distance = np.where(distance < _NOISE, np.minimum.reduce([distance, *bounds.values()]), distance)
    return ConvergenceBounds(lengths, distance, bounds, tuple(notes))


def _doeblin(powers: Powers) -> list[Described]:
    def attempt(laws: Floats, steps: Any) -> Described:
        epsilon = float(laws.min(axis=1).sum())
        return Geometric(1, harris.decay_of(epsilon), steps), f"ε = {epsilon:.6g} on all states, m = {in_brief(steps)}"

    return harris.ranked(powers, attempt, lambda found: found[0])


def _drift(powers: Powers, values: Floats, law: Floats | None) -> list[Described]:
    def described(found: harris.Contraction) -> Described:
        return found.bound, (
            f"ε = {found.epsilon:.6g} on the {found.size:,} of {len(values):,} states with least V, "
            f"λ = {1 - found.fall:.6g}, m = {in_brief(found.bound.steps)}, rate {math.exp(-found.bound.decay):.6g}"
        )

    return list(map(described, harris.contractions(powers, values, law)))


def _spectral(kernel: Kernel, law: Floats | None, powers: Callable[[], Powers]) -> list[Described]:
    """2 · distance ≤ √χ²(start, π) · ρ(n), and ρ(n) ≤ ρ(m)^⌊n/m⌋, with equality for a reversible chain."""
    recurrent, limit = kernel.structure.recurrent, kernel.law.value
    if not recurrent.all() and (law is None or law[~recurrent].any()):
        raise UndefinedError("It needs a start on the recurrent states.")
    if (limit[recurrent] if law is None else limit[law > 0]).min() < 1e-290:
        raise AccuracyError("The start has a π below the range of floats.")
    if law is None:
        spread = np.delete(limit, limit.argmin()).sum() / limit.min()
    else:
        spread = limit[law == 0].sum() + ((law - limit)[law > 0] ** 2 / limit[law > 0]).sum()
    constant, closed = (math.sqrt(spread) + _SAFE) * (1 + _SAFE) / 2, correlation.closed_kernel(kernel)
    if closed.n == 1:
        return [(Geometric(0, math.inf, 1), "the start is the one recurrent state")]
    if closed.is_balanced(np.arange(closed.n)):
        gap = closed.gap(absolute=not closed.is_continuous, exact=False)
        safe = gap.value * (1 - max(gap.route.error, 1e-14))
        # In continuous time the bound moves in ticks too fine to see.
        tick = 2.0 ** math.floor(math.log2(1e-12 / safe)) if closed.is_continuous else 1
        bound = Geometric(constant, safe * tick if closed.is_continuous else -math.log1p(-safe), tick)
        return [(bound, f"√χ²/2 = {constant:.6g}, {'' if closed.is_continuous else 'absolute '}gap {gap.value:.6g}")]
    if limit[recurrent].min() < 1e-290:
        raise AccuracyError("Some π is below the range of floats.")

    def attempt(laws: Floats, steps: Any) -> Described:
        rho = correlation.of_matrix(laws[np.ix_(recurrent, recurrent)].T, limit[recurrent])
        text = f"√χ²/2 = {constant:.6g}, ρ(m) = {rho:.6g}, m = {in_brief(steps)}"
        return Geometric(constant, harris.decay_of(1 - rho - 1e-13 - kernel.law.route.error), steps), text

    return harris.ranked(powers(), attempt, lambda found: found[0])
