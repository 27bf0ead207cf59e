"""Put the questions to the package, and judge each answer by the promise and by the error that was reported."""

import re
import signal
import time
from typing import NamedTuple

import markovexact as mx
from tests.campaign.families import generate
from tests.campaign.questions import questions
from tests.campaign.routes import ROUTES, forcing

PROMISE = 1e-9
_ROUNDING = 4e-16  # of the answer itself, and of a start that the oracle holds exactly
PETSC_QUESTIONS = {
    "stationary_distribution", "stationary_distributions", "mean", "variance", "poisson", "asymptotic_variance",
    "asymptotic_covariance", "autocorrelation_time", "spectral_gap", "absolute_spectral_gap",
}  # fmt: skip


class Outcome(NamedTuple):
    """`verdict` is "right", "refused", "out of time", "beyond floats", "wrong", or "understated" for a right answer
    whose error is above the reported one."""

    route: str
    question: str
    verdict: str
    detail: str
    states: int
    seconds: float


class _OutOfTime(BaseException):
    """Like Ctrl-C, it passes through the package's handlers."""


_seconds_allowed = 0  # none is set, unless a whole campaign is being run


def allow_each_question(seconds):
    """From now on, give up on a question after this long."""
    global _seconds_allowed

    def give_up(*_):
        raise _OutOfTime

    _seconds_allowed = seconds
    signal.signal(signal.SIGALRM, give_up)


def _answer(chain, asked):
    signal.alarm(_seconds_allowed)
    try:
        return asked.ask(chain)
    finally:
        signal.alarm(0)


def judged(route, chain, asked):
    chain.routes.clear()
    began, method = time.process_time(), ""
    try:
        answer = _answer(chain, asked)
    except _OutOfTime:
        verdict, detail = "out of time", ""
    except (mx.AccuracyError, mx.TooLargeError) as refusal:
        verdict, detail = "refused" if asked.fits else "beyond floats", str(refusal)
    else:
        own = [found for name, found in chain.explain().items() if name.partition("(")[0] == asked.name]
        method, reported = (own[-1].method, own[-1].error) if own else ("", PROMISE)
        error = asked.error(answer)
        verdict = "wrong" if not error <= PROMISE else "understated" if error > reported + _ROUNDING else "right"
        detail = f"{method}: error {error:.1e}, reported {reported:.1e}"
    return Outcome(route, asked.name, verdict, detail, chain.n_states, time.process_time() - began)


def built(case):
    chain = (mx.ContinuousChain if case.continuous else mx.MarkovChain)(case.matrix)
    return chain.power(case.power) if case.power > 1 else chain


def _shared(case):
    own = mx.distributed.own_rows(case.n)
    return mx.distributed.from_rows(case.matrix[own.start : own.stop], continuous=case.continuous)


def outcomes(family, seed, n, routes=("default",)):
    """The outcome of each question on each route: "default", "PETSc", or one that is forced."""
    case = generate(family, seed, n)
    asked = questions(case, seed)
    for name in routes:
        if name == "default":
            chain = built(case)
            yield from (judged(name, chain, each) for each in asked)
        elif name == "PETSc" and case.power == 1:
            chain = _shared(case)
            yield from (judged(name, chain, each) for each in asked if each.name in PETSC_QUESTIONS)
        elif name in ROUTES and case.power == 1 and case.n <= ROUTES[name].most_states:
            with forcing(route := ROUTES[name]):
                chain = built(case)
                found = [judged(name, chain, each) for each in asked if each.name in route.questions]
            # A right answer from the graph alone is no test of the route.
            yield from (one for one in found if one.verdict != "right" or re.search(route.methods, one.detail))
