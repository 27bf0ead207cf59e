"""The law of a chain that has not yet been absorbed, long after it started.

It is the positive left eigenvector of the killed chain. Noda's iteration finds it: inverse iteration, shifted by the
best lower bound on the eigenvalue. Rescaled by the current vector, each shifted matrix is again a killed chain, so
every solve is free of subtraction, and small entries keep their accuracy. Plain steps are tried first.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from markovexact import progress
from markovexact.analysis.arguments import StateSet, subset
from markovexact.analysis.rewards import solve_leaking
from markovexact.analysis.rounding import UNIT_ROUNDOFF
from markovexact.arithmetic.protocol import SMALLEST, TOLERANCE, Field, Solved
from markovexact.arithmetic.rates import Rates, Sparse
from markovexact.arrays import Floats, Indices, noise
from markovexact.core import Core
from markovexact.errors import AccuracyError, ReducibleChainError, UndefinedError
from markovexact.results import Route, StateVector
from markovexact.tables import Table, Tabular
from markovexact.text import in_brief, listing

_MOST_STEPS = 1000
_ROUND, _MOST_ROUNDS = 20, 15
_SHOWN = 12


@dataclass(frozen=True, repr=False)
class QuasiStationary(Tabular):
    """Started from `distribution`, the chain keeps it until it leaves, which it does at `exit_rate`.

    That is a probability per step, or a rate in continuous time. The mean lifetime is its inverse.
    """

    distribution: StateVector
    exit_rate: float

    def table(self) -> Table:
        law = np.asarray(self.distribution)
        likeliest = np.sort(np.argsort(-law, kind="stable")[: min(_SHOWN, np.count_nonzero(law))])
        rows = [[in_brief(self.distribution.states[k]), float(law[k])] for k in likeliest]
        notes = [f"The likeliest {_SHOWN} states."] if np.count_nonzero(law) > _SHOWN else []
        return Table(
            "Quasi-stationary law", ["state", "probability"], rows, [*notes, f"Exit rate {self.exit_rate:.10g}."]
        )


def quasi_stationary(chain: Core, within: StateSet = None) -> QuasiStationary:
    """The law that the chain settles into while it has not left `within`, by default the transient states.

    Those states must communicate. The result is in floats, also on a rational chain, since it is algebraic.

    >>> lasting = mx.MarkovChain([[0.5, 0.25, 0.25], [0.5, 0.25, 0.25], [0, 0, 1.0]]).quasi_stationary()
    >>> lasting.distribution[0], lasting.exit_rate
    (0.666666666667, 0.25)
    """
    kept = ~chain.structure.recurrent if within is None else subset(chain, within)
    kernel, members = chain.kernel.in_floats(), np.flatnonzero(kept)
    if not len(members):
        raise UndefinedError("There is no transient state to stay among. Name a set of states with within.")
    rates = kernel.rates.restrict(members)
    _require_one_leaking_class(chain, rates, members)
    law = np.zeros(chain.n_states)
    law[members] = chain.record("quasi_stationary", _confirmed(kernel.field, rates))
    return QuasiStationary(StateVector(chain.states, law, "probability"), float(law[members] @ rates.leak))


def _require_one_leaking_class(chain: Core, rates: Rates, members: Indices) -> None:
    classes = rates.structure(np.ones(rates.n, bool)).classes
    if len(classes) > 1:
        firsts = chain.states.take(members[[group[0] for group in classes[:6]]])
        raise ReducibleChainError(
            f"These states form {len(classes):,} communicating classes, those of {listing(firsts, len(classes))}, so "
            "the limit can depend on the start. Pass one of communicating_classes as within."
        )
    if not rates.leak.any():
        raise UndefinedError("The chain never leaves these states. Use stationary_distribution, or a smaller set.")


def _confirmed(field: Field, rates: Rates) -> Solved:
    """Two runs from different starts round differently, and stall differently, so their gap estimates the error."""
    if rates.n == 1:
        return Solved(np.ones(1), Route("none", "there is one state"))
    starts = np.ones(rates.n), 1.5 + noise(rates.n)
    if quick := _by_powers(rates, starts):
        return quick
    first, second = (_iterate(field, rates, start) for start in starts)
    rounding = UNIT_ROUNDOFF * (200 - 16 * np.log(max(first.min(), SMALLEST)))  # of the logarithms that it adds up
    error = 10 * _apart(first, second) + rounding
    if not error <= TOLERANCE or first @ rates.leak < SMALLEST:
        raise AccuracyError(
            "In floats, the quasi-stationary law cannot be found to a relative 1e-9: parts of the set barely "
            "communicate and are left at nearly the same rate, or it is almost never left. Choose a smaller within."
        )
    return Solved(first, Route("Noda's inverse iteration, from two starts", "it keeps small entries accurate", error))


def _apart(first: Floats, second: Floats) -> float:
    return float(np.max(np.abs(first - second) / np.maximum(first, SMALLEST)))


def _by_powers(rates: Rates, starts: tuple[Floats, Floats]) -> Solved | None:
    """Where the start is soon forgotten, plain steps cost less than one solve. A little laziness ends any period."""
    clock = 1.125 * rates.exits.max()
    step = rates.like(rates.stored / clock).with_diagonal(1 - rates.exits / clock, 0.0)
    laws = np.array(starts)
    for _ in progress.track(range(_MOST_ROUNDS), "Stepping"):
        before = laws[0].copy()
        for law in laws:
            law[:] = reduce(lambda measure, _: step.transposed_times(measure), range(_ROUND), law)
            law /= law.sum()
        if (error := max(_apart(*laws), _apart(laws[0], before))) < 1e-13 and laws[0] @ rates.leak > SMALLEST:
            return Solved(laws[0], Route("power iteration, from two starts", "it settles quickly", 10 * error + 1e-13))
    return None


def _iterate(field: Field, rates: Rates, start: Floats) -> Floats:
    scale = solve_leaking(field, rates, rates.leak, start, transposed=True).value
    moves, leak, logs = _rescaled(rates.transposed, scale), start / scale, np.log(scale / scale.max())
    for _ in progress.track(range(_MOST_STEPS), "Iterating"):
        excess = leak - leak.min()
        if excess.max() <= 1e-15 * leak.min():
            break
        scale, route = solve_leaking(field, moves, excess, np.full(rates.n, excess.max()))
        logs += np.log(scale / scale.max())
        if np.ptp(scale) <= 4 * route.error * scale.min():
            break
        moves, leak = _rescaled(moves, scale), excess.max() / scale
    law = np.exp(logs - logs.max())
    return law / law.sum()


def _rescaled(moves: Sparse, scale: Floats) -> Sparse:
    return Sparse(moves.indptr, moves.indices, moves.weights * (scale[moves.indices] / moves.per_entry(scale)))
