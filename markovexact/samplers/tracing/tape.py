"""The record of one run of a step: the forks that it met, and the way that it took at each."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

from markovexact.errors import InvalidChainError, MarkovError, TooLargeError
from markovexact.samplers.tracing.authors import Authors, Line, located

MOST_DRAWS = 400  # that branch, in one step; a loop with no bound reaches this quickly

DIFFERS = (
    "step did something else when it was replayed from the same state with the same draws. It depends on something "
    "beside its two arguments, such as a counter, a cache, adaptation or the clock. Put it in the state, or fix it."
)
FEWER_BRANCHES = (
    "Trace one update at a time and join the chains with @ or power, use a smaller case, or raise max_branches."
)


class Fork(NamedTuple):
    """The outcomes of a draw. Outcome k has the probability `shares[k] / whole`, which is positive.

    Exact shares are integers, which multiply far faster than fractions. `depth` counts towards `MOST_DRAWS`.
    """

    values: Sequence[Any]
    shares: Sequence[Any]
    whole: int
    depth: float = 1


class Stop(BaseException):
    """Ends a run. An `except Exception` in the user's code does not catch it."""


class Tape:
    """Walks the tree of a step's draws depth first: each run repeats the last one, up to its last open fork."""

    def __init__(self, max_branches: int, exact: bool, authors: Authors) -> None:
        self.max_branches, self.exact, self.authors = max_branches, exact, authors
        self.notes: dict[str, None] = {}
        self.failure: MarkovError | None = None
        self.rewind()

    def rewind(self, guide: Callable[[Fork], int] | None = None) -> None:
        """Start a new tree. `guide` chooses the way at each new fork; by default it is the first."""
        self.guide, self.at = guide, 0
        self.forks: list[Fork] = []
        self.choices: list[int] = []
        #: After each fork: the probability so far, as a share and a whole, and the depth.
        self.totals: list[tuple[Any, int, float]] = [(1, 1, 0)]

    def pick(self, fork: Fork) -> Any:
        """The outcome of a draw on this run."""
        at = self.at
        self.at = at + 1
        if at < len(self.forks):
            if self.forks[at] is not fork:
                self.refuse(DIFFERS)
            return fork.values[self.choices[at]]
        values, shares, parts, deeper = fork
        share, whole, depth = self.totals[at]
        if depth > MOST_DRAWS:
            self.refuse(
                f"One step makes more than {MOST_DRAWS} draws, so it has too many branches. A loop that redraws until "
                "it succeeds has no last branch: draw once from the allowed values, as in rng.choice(allowed).",
                TooLargeError,
            )
        choice = self.guide(fork) if self.guide else 0
        self.forks.append(fork)
        self.choices.append(choice)
        self.totals.append((share * shares[choice], whole * parts, depth + deeper))
        return values[choice]

    def turn(self) -> bool:
        """Prepare the run of the next branch, if there is one."""
        forks, choices, totals = self.forks, self.choices, self.totals
        self.at = 0
        while forks:
            _, shares, parts, deeper = forks[-1]
            choice = choices[-1] + 1
            if choice < len(shares):
                share, whole, depth = totals[-2]
                choices[-1], totals[-1] = choice, (share * shares[choice], whole * parts, depth + deeper)
                return True
            del forks[-1], choices[-1], totals[-1]
        return False

    def close(self) -> None:
        """End the trace. A step that has kept its `rng` or a draw must not go on using this tape."""
        self.rewind(_closed)

    def require_few(self, outcomes: float) -> None:
        """Refuse a draw with more outcomes than a whole step may have."""
        if outcomes > self.max_branches:
            self.refuse(
                f"This draw has too many branches: {min(outcomes, 1e300):.3g} outcomes, and "
                f"max_branches={self.max_branches:,}. {FEWER_BRANCHES}",
                TooLargeError,
            )

    def refuse(self, cause: str, kind: type[MarkovError] = InvalidChainError, line: Line | None = None) -> NoReturn:
        """End the run with an error at the user's line. It stands even if the user's code swallows the exception."""
        if self.failure is None:
            self.failure = kind(located(line or self.authors.line(sys._getframe()), cause))
        raise Stop


def _closed(fork: Fork) -> NoReturn:
    raise InvalidChainError(
        "This uses the rng, or a draw, that the sampler kept from an earlier trace. Make a new sampler, and let each "
        "call of step draw from the rng that it is given."
    )
