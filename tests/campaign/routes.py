"""Ways to make one route answer, where the package would choose another."""

import re
from contextlib import ExitStack, contextmanager
from typing import NamedTuple
from unittest.mock import patch

from markovexact.arithmetic.floating import balls, choice, kernel, promise, spectrum, system
from markovexact.arithmetic.floating.reversible import Reversible
from markovexact.arithmetic.floating.spectrum import certified, general, real


class Forced(NamedTuple):
    """The questions to ask, the methods that may answer, the linear solver, and whether chains pass as large."""

    questions: frozenset
    methods: str
    solver: str | None = None
    large: bool = False
    #: Beyond this many states, the route would take too long.
    most_states: int = 2000


_AVERAGES = frozenset({"stationary_distribution", "mean", "variance", "poisson", "asymptotic_variance"})
_SOLVES = _AVERAGES | {"hitting_times", "hitting_probabilities"}
_GAP = frozenset({"spectral_gap"})
_GAPS = _GAP | {"absolute_spectral_gap"}
ROUTES = {
    "dense elimination": Forced(_SOLVES, "^dense sub", "dense"),
    "sparse elimination": Forced(_SOLVES, "^sparse sub", "sparse", most_states=5000),
    "iteration": Forced(_SOLVES, "^BiCGSTAB", "iterative", most_states=5000),
    "brief iteration": Forced(_SOLVES, "^BiCGSTAB", "brief", most_states=5000),
    "spanning tree, conjugate gradients": Forced(_AVERAGES, "tree|^conjugate", large=True, most_states=5000),
    "ball arithmetic": Forced(_SOLVES - {"mean", "variance"}, "ball", most_states=130),
    "dense eigensolvers": Forced(_GAPS, "^symmetric eig|^dense eigensolver,", most_states=500),
    "dense eigensolver on the inverse": Forced(_GAPS, "on the inverse", most_states=500),
    "Lanczos": Forced(_GAPS, "^Lanczos", large=True),
    "inverse Lanczos": Forced(_GAP, "^inverse Lanczos", "sparse"),
    "Arnoldi": Forced(_GAPS, "^Arnoldi", large=True, most_states=1000),
    "inverse Arnoldi": Forced(_GAPS, "^inverse Arnoldi", "sparse", large=True, most_states=1000),
    "bisection": Forced(_GAP, "^bisection", "sparse", most_states=1000),
    "certified roots": Forced(_GAPS, "^certified", most_states=110),
}


@contextmanager
def forcing(route):
    """Let only the route's methods answer. A gap may get π in any way, and σ² its gap."""
    spectral = route.questions >= _GAP

    def first_accurate(quantity, attempts):
        def filtered(attempt):
            solved = attempt()
            if ("gap" in quantity) == spectral and not re.search(route.methods, solved.route.method):
                raise promise.Missed("another route is forced")
            return solved

        return promise.first_accurate(quantity, (lambda a=a: filtered(a) for a in attempts))

    def skipped(*arguments):
        raise promise.Missed("another route is forced")

    def reversible(self):
        whole = self._whole
        return Reversible(self, whole.balance) if self.structure.n_classes == 1 and whole.balance else None

    changes = [(module, "first_accurate", first_accurate) for module in (kernel, system, spectrum)]
    if not spectral:
        changes += [(module, "solve_at_once", lambda *system: None) for module in (kernel, system)]
    if not re.search(
        route.methods, "certified roots, or ball arithmetic"
    ):  # or every refusal would wait for these last resorts
        changes += [
            (balls, name, skipped) for name in ("stationary", "killed", "poisson", "covariance") * (not spectral)
        ]
        changes.append((certified, "gap", skipped))
    if route.solver:
        budget = 200 if route.solver == "iterative" else 1e12
        changes.append((choice, "choose", lambda *shape: [choice.Choice(route.solver, "it is forced", budget)]))
    if route.large:
        changes += [
            (real, "_SMALL", 0),
            (general, "_DENSE_FIRST", 0),
            (kernel.FloatKernel, "reversible_route", reversible),
        ]
    with ExitStack() as stack:
        for change in changes:
            stack.enter_context(patch.object(*change))
        yield
