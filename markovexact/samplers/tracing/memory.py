"""Prove that a step's result does not depend on what it keeps from one call to the next, or refuse it.

All that the step can reach is watched while it is traced. If nothing changes, and it holds no iterator or clock, it
keeps nothing. Otherwise each change is of one of two kinds.

- It *settles*, as a cache does. Every branch must then do the same with the cache full and with it empty.
- It is *volatile*, as a counter, a log or a cursor is. Every branch must then do the same with an `Unknown` in its
  place. That holds for any value that it could ever take, so an effect is found however rarely it acts.
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NoReturn

import numpy as np

from markovexact.errors import InvalidChainError, MarkovError
from markovexact.samplers.tracing.authors import Line, located
from markovexact.samplers.tracing.effects import Quarantine, discarding_files
from markovexact.samplers.tracing.foreign import DEVICES, IN_NUMBA, Generators, Lookout
from markovexact.samplers.tracing.places import ABSENT, WHOLE, Entries, Opaque
from markovexact.samplers.tracing.reach import Reach, is_ours
from markovexact.samplers.tracing.substitution import Key, Substitution, key_of
from markovexact.samplers.tracing.tape import DIFFERS
from markovexact.samplers.tracing.tracer import Tracer
from markovexact.samplers.tracing.unknown import Guesses, depends_on
from markovexact.samplers.tracing.watch import Slot, Watch
from markovexact.simulation.labels import label_of, quick_label

_MOST_ROUNDS = 6  # in each of which guesses show something more to be volatile
_MOST_SLOTS = 64  # of one container, that get an unknown each before the container as a whole is tried
_MOST_REFILLS = 16  # of one entry of a cache, after which caches are emptied ever more rarely
_MOST_READ = 10**7  # entries of caches, likewise


class Memory:
    """The proof for one tracer. `origin` has watched since before the step was first called."""

    def __init__(self, tracer: Tracer, origin: Watch) -> None:
        self._tracer, self._tape, self._step, self._origin = tracer, tracer.tape, tracer.step, origin
        self._volatile: dict[Key, str] = {}

    def require_none(self) -> None:
        """Refuse the step unless the rows that were traced hold whatever it remembers."""
        origin = self._origin
        origin.look()
        self._require_no_unseen_draws()
        self._note([slot for slot, times in origin.changes.items() if times > 1 and slot[1] is not WHOLE])
        settled = [slot for slot in origin.changes if key_of(slot) not in self._volatile]
        is_new = bool(settled) or self._has_imported()  # what the step has made or imported was not watched
        if is_new:
            self._require_same_when_warm()
        if is_new or self._volatile or origin.reach.sources or origin.reach.is_suspect:
            self._require_same_when_unknown()
        cold = [slot for slot in origin.changes if key_of(slot) not in self._volatile or _was_unset(slot)]
        cold = [slot for slot in cold if not isinstance(slot[0], Opaque)]
        caches = self._impure_caches()
        if cold or caches:
            self._require_same_when_cold(cold, caches)

    def explain(self, error: Exception) -> None:
        """If the step only failed because of what earlier calls had left behind, refuse it for that."""
        origin = self._origin
        origin.look()
        if isinstance(error, MarkovError):
            if DIFFERS in str(error) and origin.changes:
                error.add_note(f"These change between calls: {_names(origin.changes)}.")
        elif isinstance(error, StopIteration) and origin.reach.sources:
            self._refuse(" or ".join(origin.reach.sources.values()), self._tape.authors.line_of(error))
        elif origin.changes:
            with self._new_watch().undoing():
                origin.restore()
                fails_anyway = self._tracer.fails_again()
            if not fails_anyway:
                self._refuse(_names(origin.changes), self._tape.authors.line_of(error))

    def release(self) -> None:
        """Take back the `rng` and the draws that the step has stored, which mean nothing outside this trace."""
        self._origin.look()
        for place, key in list(self._origin.changes):
            if isinstance(place, Entries) and is_ours(place.last.get(key)):
                place.restore(key)
                place.last = place.read()
                del self._origin.changes[place, key]
        self._tape.close()

    def attend(self, watch: Watch) -> None:
        """Let this watch look on at the runs to come."""
        watch.begin()
        self._tracer.call_between_runs(watch.after_run)

    def _has_imported(self) -> bool:
        before = self._origin.reach
        return len(sys.modules) != before.modules and len(self._new_watch().reach.globals) != len(before.globals)

    def _impure_caches(self) -> list[Any]:
        """The functions with an `lru_cache` that can reach something that changes, which its key may leave out."""
        origin = self._origin.reach
        changed = {*map(key_of, self._origin.changes), *self._volatile}
        holders = {holder for holder, _ in changed} - set(map(id, origin.caches))
        if not (holders or origin.sources):
            return []

        def is_impure(function: Any) -> bool:
            reach = Reach(function, self._tape.authors)
            named = {(id(place.holder), name) for place in reach.globals for name in place.names or ()}
            objects = {id(place.holder) for place in set(reach.places) - set(reach.globals)}
            return bool(reach.sources or named & changed or objects & holders)

        return list(filter(is_impure, origin.caches))

    def _new_watch(self) -> Watch:
        return Watch(Reach(self._step, self._tape.authors))

    def _note(self, slots: Iterable[Slot]) -> None:
        self._volatile.update((key_of(slot), slot[0].name_of(slot[1])) for slot in slots)

    def _walk(self, watch: Watch, step: Callable[[Any, Any], Any], names: str, backwards: bool = False) -> None:
        """Walk every branch again with another version of the step."""
        self.attend(watch)
        generators = Generators(watch.reach.generators)
        if not self._tracer.repeats(step, generators, backwards):
            self._refuse(names)
        watch.look()

    def _require_same_when_warm(self) -> None:
        """What changes in a second walk too is no cache."""
        watch = self._new_watch()
        self._walk(watch, self._step, _names(self._origin.changes))
        self._note(watch.changes)

    def _require_same_when_unknown(self) -> None:
        for _ in range(_MOST_ROUNDS):
            known = len(self._volatile)
            self._try_both_ways(self._walk_with_unknowns)
            if len(self._volatile) == known:
                return
        self._refuse(" or ".join(dict.fromkeys(self._volatile.values())))

    def _try_both_ways(self, walk: Callable[[int], None]) -> None:
        """A container may have an unknown in each volatile slot, or be unknown as a whole. Either is a proof."""
        slots = max(Counter(holder for holder, key in self._volatile if key is not WHOLE).values(), default=0)
        try:
            walk(_MOST_SLOTS)
        except InvalidChainError as error:
            if slots == 0:
                raise
            try:
                walk(slots if slots > _MOST_SLOTS else 0)
            except InvalidChainError:
                raise error from None

    def _walk_with_unknowns(self, most_slots: int) -> None:
        watch = self._new_watch()
        if not (self._volatile or watch.reach.sources or watch.reach.is_suspect):
            return
        substitution = Substitution(watch.reach, self._volatile, most_slots)
        with watch.undoing(), discarding_files():
            self._walk(watch, self._probing(substitution), substitution.names)
            changed = [slot for slot in watch.changes if key_of(slot) not in substitution.keys]
        for place, key in changed:
            if id(place.holder) in substitution.replaced:  # the step has a way to it that could not be cut
                self._refuse(place.name_of(key))
        self._note(changed)

    def _require_same_when_cold(self, slots: list[Slot], caches: list[Any]) -> None:
        names = _names(slots or self._origin.changes)

        def walk(most_slots: int) -> None:
            watch = self._new_watch()
            emptied = set(map(key_of, slots))
            volatile = {key: name for key, name in self._volatile.items() if key not in emptied}
            probing = self._probing(Substitution(watch.reach, volatile, most_slots), _Emptying(slots, caches))
            with watch.undoing(), discarding_files():
                self._walk(watch, probing, names, backwards=True)

        self._try_both_ways(walk)

    def _probing(self, substitution: Substitution, emptying: "_Emptying | None" = None) -> Callable[[Any, Any], Any]:
        """The step with unknowns in place, run once for each way in which it can branch on them."""
        tape = self._tape

        def current(state: Any, rng: Any) -> Any:
            return substitution.step(state, rng)

        step: Callable[[Any, Any], Any] = current
        if substitution.names:
            step = partial(Quarantine(tape, substitution.names).run, current)
        elif substitution.reach.is_suspect:
            step = partial(Lookout(tape).run, current)

        def run(state: Any, rng: Any, guesses: Guesses) -> tuple[Any, Any]:
            """The next state, and what must not depend on the guesses: its label, and the number of draws."""
            tape.at = 0
            if emptying is not None:
                emptying.before_run()
            substitution.install(guesses)
            try:
                result = step(state, rng)
                return result, (_comparable(result), tape.at)
            except (Exception, SystemExit) as error:
                name, line = guesses.latest or (substitution.names, tape.authors.line_of(error))
                tape.refuse(depends_on(name), line=line)

        def probing(state: Any, rng: Any) -> Any:
            guesses = Guesses(tape)
            result, outcome = run(state, rng, guesses)
            while guesses.turn():
                if run(self._tracer.fresh(), rng, guesses)[1] != outcome:
                    name, line = guesses.latest or (substitution.names, None)
                    tape.refuse(depends_on(name), line=line)
            return result

        return probing

    def _require_no_unseen_draws(self) -> None:
        """A random device leaves no trace, and nor do the generators of Numba's other threads. None may be named."""
        if devices := self._origin.reach.names & DEVICES:
            raise InvalidChainError(f"step reads {min(devices)}. Draw from the rng that it is given.")
        for function in self._origin.reach.compiled:
            is_parallel = getattr(function, "targetoptions", {}).get("parallel") and function.signatures
            if is_parallel and Reach(function, self._tape.authors).generators:
                code = function.py_func.__code__
                raise InvalidChainError(located((code.co_filename, code.co_firstlineno), IN_NUMBA))

    def _refuse(self, names: str, line: Line | None = None) -> NoReturn:
        raise InvalidChainError(located(line, depends_on(names))) from None


class _Emptying:
    """Puts caches back as they were at first, before each run.

    To fill or to read one may be slow. Past a limit on either, they are emptied only each time that the number of
    runs has doubled. They are always emptied together, since one may index another.
    """

    def __init__(self, slots: list[Slot], caches: list[Any]) -> None:
        self._places = list(dict.fromkeys(place for place, _ in slots))
        self._slots, self._caches = set(slots), caches
        self._refills: Counter[Any] = Counter()
        self._runs = self._due = self._read = 0

    def before_run(self) -> None:
        self._runs += 1
        if self._runs < self._due:
            return
        changed = [(place, key) for place in self._places for key in place.changes(place.first, place.read())]
        filled = [slot for slot in changed if slot in self._slots]
        used = [function for function in self._caches if function.cache_info().currsize]
        for place, key in filled:
            place.restore(key)
        for function in used:
            function.cache_clear()
        self._refills.update([*filled, *used])
        self._read += sum(place.size() for place in self._places)
        if self._read > _MOST_READ or any(self._refills[entry] > _MOST_REFILLS for entry in [*filled, *used]):
            self._due = 2 * self._runs


def _comparable(state: Any) -> Any:
    """The label of a state. To hash it is to use any unknown in it."""
    try:
        label = quick_label(state)
        hash(label)
    except TypeError:
        return label_of(state)
    return label if type(state) in (int, list, np.ndarray) else label_of(state)


def _was_unset(slot: Slot) -> bool:
    """Whether this began as a flag, or with no value. Code tests those with `is`, which an unknown cannot see."""
    place, key = slot
    if not isinstance(place, Entries) or (place.is_container and key not in place.first):
        return False
    first = place.first.get(key, ABSENT)
    return first is None or first is ABSENT or type(first) is bool


def _names(slots: Iterable[Slot]) -> str:
    return " or ".join(list(dict.fromkeys(place.name_of(key) for place, key in slots))[:6]) or "something that it keeps"
