"""Run a step along every branch of its draws, and confirm that it does the same when it is run again."""

import math
import statistics
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import pairwise, takewhile
from typing import Any, NamedTuple, NoReturn

import numpy as np

from markovexact.errors import InvalidChainError, TooLargeError
from markovexact.samplers.tracing.authors import Line, located, package_of
from markovexact.samplers.tracing.chances import in_words, is_same_law, probability
from markovexact.samplers.tracing.copies import copier
from markovexact.samplers.tracing.draws import Draws
from markovexact.samplers.tracing.foreign import FOREIGN, Generators, Lookout
from markovexact.samplers.tracing.forms import Forms
from markovexact.samplers.tracing.generator import StandIn
from markovexact.samplers.tracing.tape import DIFFERS, FEWER_BRANCHES, Stop, Tape
from markovexact.samplers.tracing.uniform import PLACEHOLDER
from markovexact.simulation.labels import label_of, quick_label
from markovexact.text import abridge, in_brief, listing, quote

_ALL_REPLAYED = 2048  # branches; after these, two branches of each state are replayed
_LEAST_REPLAYS = 200
_SOME_BRANCHES = 200  # spread over the states, for the checks that are slow
_ESTIMATE_AFTER = 4096  # branches of one state
_PROBES = 15
_MOST_KNOWN_FORKS = 50_000
_LEAST_RUNS_ON_FORMS = 4096  # where there are too many forms to try them all
_UNCOMPILED = "markovexact.samplers.tracing", "array(pyobject"  # in Numba's complaint about the type of an argument

#: By next state and denominator, the numerator of the probability.
_Shares = dict[tuple[Hashable, int], Any]


class _Branch(NamedTuple):
    state: Hashable
    choices: tuple[int, ...]
    outcome: Hashable
    weight: tuple[Any, int]


class Tracer:
    """`row` is the rule of a step: the law of the next state from each one that has been reached."""

    def __init__(
        self, step: Callable[[Any, Any], Any], start: Any, tape: Tape, kind: type[StandIn], generators: Iterable[Any]
    ) -> None:
        self.step, self.tape, self._draws = step, tape, Draws(tape)
        self.rng = kind(tape, self._draws)
        self.start = label_of(start)
        self.runs = 0
        self._labels, self._copiers = {self.start: self.start}, {self.start: copier(start)}
        self._generators = Generators([self.rng, *generators])
        #: The states that have been walked since the generators were last looked at.
        self._unwatched = [self.start]
        self._forms = Forms()
        self._forms.meet(self.start, start)
        #: By state, a hash of its row.
        self._digests: dict[Hashable, int] = {}
        self._branches: list[_Branch] = []
        self._dice = np.random.default_rng(0)
        self._work = 0  # runs since the known forks were last freed
        self._in_floats = False  # once a float is met, fractions would only cost time
        #: Gives copies of the state from which the step is being run.
        self.fresh = self._copiers[self.start]
        self._result: Any = None
        self.call_between_runs(lambda runs: sys.maxsize)

    def call_between_runs(self, look: Callable[[int], int]) -> None:
        """`look` gets the number of runs so far, and returns that at which it is due again."""
        self._look, self._due = look, 0

    def row(self, state: Hashable) -> dict[Hashable, Any]:
        """Each next state, with its probability."""
        shares = self._walk(state, self._copiers[state], record=True)
        self._digests[state] = _digest(shares)
        self._unwatched.append(state)
        rows = len(self._digests)
        if rows.bit_count() == 1:  # at each power of two, so that a refusal comes early
            self._require_own_draws()
            self._replay(self._branches[-1])
        return self._law(shares)

    def confirm(self, watch: bool) -> None:
        """Replay branches in a new order, and try each state in the other types in which the step returns it.

        With `watch`, some of the replays look out for the clock and for new generators.
        """
        self._require_own_draws()
        rounds = math.ceil(_LEAST_REPLAYS / len(self._branches))
        order = self._dice.permutation(len(self._branches) * rounds) % len(self._branches)
        for k in order.tolist():
            self._replay(self._branches[k])
        if watch:
            with self._using(self._watched_step()):
                for branch in self._some_branches():
                    self._replay(branch)
        self._require_one_law_in_all_forms()

    def repeats(self, step: Callable[[Any, Any], Any], generators: Generators, backwards: bool) -> bool:
        """Whether another version of the step has all the same rows. It must not move any of these generators."""
        states = list(self._digests)[:: -1 if backwards else 1]
        with self._using(step):
            same = all(_digest(self._walk(state, self._copiers[state])) == self._digests[state] for state in states)
            self._generators, self._unwatched = generators, states
            self._require_own_draws()
        return same

    def inspects(self, kind: type[StandIn]) -> bool:
        """Whether the step asks what its `rng` is, which shows only with one for which the answer is no."""
        other = kind(self.tape, self._draws)
        for branch in self._some_branches():
            self._follow(branch.choices)
            self.tape.failure = None
            _attempt(self.step, self._copiers[branch.state](), other)
        return other.inspected

    def fails_again(self) -> bool:
        """Whether the step raises on the branch of the last run."""
        self._follow(tuple(self.tape.choices))
        return not self._attempt(self.fresh)

    def _some_branches(self) -> list[_Branch]:
        return self._branches[:: len(self._branches) // _SOME_BRANCHES + 1]

    def _watched_step(self) -> Callable[[Any, Any], Any]:
        return partial(Lookout(self.tape).run, self.step)

    @contextmanager
    def _using(self, step: Callable[[Any, Any], Any]) -> Iterator[None]:
        plain, self.step, self.tape.failure = self.step, step, None
        try:
            yield
        finally:
            self.step = plain

    def _walk(self, state: Hashable, fresh: Callable[[], Any], record: bool = False) -> _Shares:
        """Run every branch from one state. With `record`, keep some of them for replays."""
        if self._work > _MOST_KNOWN_FORKS:
            self._draws.forget()
            self._work = 0
        tape, count = self.tape, 0
        shares: _Shares = {}
        tape.rewind()
        self.fresh = fresh
        recorded = max(_ALL_REPLAYED - len(self._branches), 1)  # the first branches
        sampled = 2 + len(self._digests) % 7  # and one more, which varies from state to state
        run, meet, totals, most = self._run, self._forms.meet, tape.totals, tape.max_branches  # the loop is hot
        while True:
            outcome = run(state, fresh)
            share, whole, _ = totals[-1]
            key = outcome, whole
            count += 1
            before = shares.get(key)
            shares[key] = share if before is None else before + share
            is_kept = count <= recorded or count == sampled
            if is_kept or before is None:
                meet(outcome, self._result)
            if is_kept and record:
                self._branches.append(_Branch(state, tuple(tape.choices), outcome, (share, whole)))
            if count == _ESTIMATE_AFTER or count > most:
                self._require_few(state, count)
            if not tape.turn():
                self._work += count
                return shares

    def _law(self, shares: _Shares) -> dict[Hashable, Any]:
        law: dict[Hashable, Any] = {}
        for (outcome, whole), share in shares.items():
            self._in_floats = self._in_floats or type(share) is float
            chance = share / whole if self._in_floats else probability(share, whole)
            law[outcome] = law[outcome] + chance if outcome in law else chance
        return law

    def _require_one_law_in_all_forms(self) -> None:
        last_run = self.runs + max(_LEAST_RUNS_ON_FORMS, self.runs // 8)
        for state, fresh in self._forms.others():
            if self.runs > last_run and not self._forms.are_few:
                return
            shares = self._walk(state, fresh)
            if _digest(shares) == self._digests[state]:
                continue
            first = self._copiers[state]
            law, first_law = self._law(shares), self._law(self._walk(state, first))
            if not is_same_law(law, first_law):
                raise InvalidChainError(
                    f"step acts differently on equal states: it goes from {_typed(first())} to {in_words(first_law)}, "
                    f"but from {_typed(fresh())} to {in_words(law)}. Give start the types that step returns, and "
                    "return the same types on every branch, as in int(x)."
                )

    def _run(self, state: Hashable, fresh: Callable[[], Any]) -> Hashable:
        """The label of what the step returns on the tape's branch."""
        tape = self.tape
        try:
            result = self._result = self.step(fresh(), self.rng)
        except (Stop, Exception) as error:
            self._fail(state, error)
        if tape.failure is not None:
            raise tape.failure
        if tape.at < len(tape.forks):
            self._refuse_outside(state, DIFFERS)
        self.runs += 1
        if self.runs >= self._due:
            self._due = self._look(self.runs)
        try:
            return self._labels[quick_label(result)]
        except (KeyError, TypeError, Stop):
            return self._admit(state, result)

    def _admit(self, state: Hashable, result: Any) -> Hashable:
        try:
            label = label_of(result)
            if result is None and self.start is not None:
                raise InvalidChainError("step returned None. Return the next state, even if it was changed in place.")
            if PLACEHOLDER in (label if isinstance(label, str) else ""):
                raise Stop
        except (Stop, InvalidChainError) as error:
            self.tape.failure = None
            continuous = "The state holds a uniform draw, so it is continuous. Round it, as in int(u * n)."
            self._refuse_outside(state, str(error) or continuous)
        if label not in self._labels:
            self._labels[label], self._copiers[label] = label, copier(result)
        return self._labels[label]

    def _fail(self, state: Hashable, error: BaseException) -> NoReturn:
        """Raise what ended a run: our refusal, or the user's own exception with the way to it."""
        if self.tape.failure is not None:
            self.tape.failure.add_note(f"The state was {quote(state)}.")
            raise self.tape.failure from None
        if isinstance(error, TypeError | AttributeError) and any(
            word in str(error) for word in ("UniformDraw", "dtype('O')", "'safe'")
        ):
            cause = f"This needs the value of a uniform draw ({error}). Only compare it, or round it as in int(u * n)."
            raise InvalidChainError(located(self.tape.authors.line_of(error), cause)) from error
        if package_of(type(error).__module__) == "numba" and any(word in str(error) for word in _UNCOMPILED):
            cause = (
                "A function compiled by Numba is given rng or a uniform draw, and cannot be followed. In place of each "
                "such function, call its py_func."
            )
            raise InvalidChainError(located(self.tape.authors.line_of(error), cause)) from error
        share, whole, _ = self.tape.totals[min(self.tape.at, len(self.tape.forks))]
        draws = [
            _described(fork.values[choice]) for fork, choice in zip(self.tape.forks, self.tape.choices, strict=True)
        ]
        error.add_note(
            f"step raised this from the state {quote(state)}, on a branch of probability "
            f"{in_brief(probability(share, whole))} with the draws [{listing(draws, len(draws), 12)}]."
        )
        raise error

    def _follow(self, choices: tuple[int, ...]) -> None:
        """Make the next run take this branch, as far as it still exists."""
        waiting = iter(choices)
        self.tape.rewind(lambda fork: min(next(waiting, 0), len(fork.values) - 1))

    def _replay(self, branch: _Branch) -> None:
        self._follow(branch.choices)
        self.fresh = self._copiers[branch.state]
        outcome = self._run(branch.state, self.fresh)
        if (tuple(self.tape.choices), outcome, self.tape.totals[-1][:2]) != branch[1:]:
            self._refuse_outside(branch.state, DIFFERS)

    def _require_few(self, state: Hashable, count: int) -> None:
        """Refuse a tree that is too large, early if Knuth's estimate of its size leaves no doubt."""
        tape = self.tape
        place, sizes = (tape.forks, tape.choices, tape.totals), []
        for _ in range(_PROBES):
            tape.rewind(lambda fork: int(self._dice.integers(len(fork.values))))
            self._run(state, self._copiers[state])
            sizes.append(math.prod(len(fork.values) for fork in tape.forks))
        # The estimate is unbiased, so each probe overshoots 30-fold with probability at most 1/30.
        size = statistics.median_low(sizes)
        if count > tape.max_branches or size > 30 * tape.max_branches:
            about = f"about {min(size, 1e300):.2g}" if size > count else f"more than {count - 1:,}"
            cause = f"One step has too many branches: {about}, and max_branches={tape.max_branches:,}. {FEWER_BRANCHES}"
            lines = self._lines(state, lambda: tape.at)
            raise TooLargeError(located(lines[-1][0] if lines else None, cause))
        tape.guide, (tape.forks, tape.choices, tape.totals) = None, place

    def _require_own_draws(self) -> None:
        """Refuse a step that has moved another generator. If no state does it again, another thread did it."""
        states, self._unwatched = self._unwatched, []
        if not states or not self._generators.moved():
            return
        for state in states:
            self._walk(state, self._copiers[state])
            if self._generators.moved():
                self.tape.rewind()
                self._refuse_other_generator(state)
                while self.tape.turn():
                    self._refuse_other_generator(state)
                self._walk(state, self._copiers[state])
                if cause := self._generators.moved():  # on no line of the user's
                    raise InvalidChainError(cause)
                return

    def _refuse_other_generator(self, state: Hashable) -> None:
        self._generators.moved()
        for line, cause in self._lines(state, self._generators.moved):
            if cause:
                raise InvalidChainError(located(line, cause))

    def _refuse_outside(self, state: Hashable, cause: str) -> NoReturn:
        """Refuse a run that has ended. The line is where its runs part ways or, failing that, where it returns."""
        choices, runs = tuple(self.tape.choices), []
        self._follow(choices)
        self._refuse_other_generator(state)
        for _ in range(8):
            self._follow(choices)
            runs.append([line for line, _ in self._lines(state, look=object)])  # a new object at each line
        self._follow(choices)
        with self._using(self._watched_step()):
            self._attempt(self._copiers[state])
        if self.tape.failure is not None and FOREIGN in str(self.tape.failure):
            raise self.tape.failure from None
        shared = [lines[0] for lines in takewhile(lambda lines: len(set(lines)) == 1, zip(*runs, strict=False))]
        raise InvalidChainError(
            located(shared[-1] if shared else None, f"{cause} The state was {quote(state)}.")
        ) from None

    def _lines(self, state: Hashable, look: Callable[[], Any]) -> list[tuple[Line | None, Any]]:
        """The user's lines on the tape's branch, each with what `look` gave after it, if that had changed."""
        visited: list[tuple[Line | None, Any]] = []
        with self.tape.authors.following(lambda line: visited.append((line, look()))):
            self._attempt(self._copiers[state])
        return [(line, after) for (line, before), (_, after) in pairwise(visited) if after != before]

    def _attempt(self, fresh: Callable[[], Any]) -> bool:
        self.tape.at, self.tape.failure = 0, None
        return _attempt(self.step, fresh(), self.rng)


def _attempt(step: Callable[[Any, Any], Any], state: Any, rng: Any) -> bool:
    """Run the step for what it shows. Returns whether it came to its end."""
    try:
        step(state, rng)
    except (Stop, Exception):
        return False
    return True


def _described(value: Any) -> Any:
    """A fork's value as the user thinks of it: for a uniform draw, the middle of its interval."""
    if not isinstance(value, tuple):
        return value
    with suppress(TypeError):  # the ends hold a symbol
        return float(value[1].low + value[1].high) / 2
    return value[0]


def _digest(shares: _Shares) -> int:
    """A hash of a row. Each label is one object, whose id tells -1 from -2 where `hash` does not."""
    outcomes, wholes = zip(*shares, strict=True)
    return hash((*map(id, outcomes), *wholes, *shares.values()))


def _typed(state: Any) -> str:
    return abridge(repr(state), 120)
