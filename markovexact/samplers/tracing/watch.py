"""Watch a step's reach for changes, at a small share of the cost of running the step."""

from collections import Counter, deque
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from markovexact.samplers.tracing.places import WHOLE, Place, Variables
from markovexact.samplers.tracing.reach import Reach

#: A place, and a key in it.
Slot = tuple[Place, Hashable]

_FREE_WORK = 50_000  # entries, about 2 ms; until then everything is looked at after every run
_WORK_PER_RUN = 10  # entries that are read on average afterwards
_SMALL = 8  # entries of a container that may be a flag
_MOST_CLOSE = 32  # places of each kind that are looked at after every run


class Watch:
    """`changes` counts how often each slot has been seen to change.

    A lasting change shows at any later look. One that the next call undoes, such as a flag, shows only at once. So
    the variables that the step assigns to, and the small containers that it names, are looked at after every run.
    """

    def __init__(self, reach: Reach) -> None:
        self.reach = reach
        self.changes: Counter[Slot] = Counter()
        variables = [place for place in reach.places if isinstance(place, Variables)]
        named = {id(value) for place in variables for value in place.first.values()}
        self._assigned = list(filter(self._may_surprise, variables))[:_MOST_CLOSE]
        self._small = [place for place in reach.places if id(place.holder) in named and _is_small(place)][:_MOST_CLOSE]
        self._views = [_view(place.holder) for place in self._small]
        self._copies = list(map(_copy, self._views))
        self._work = self._due = 0

    def look(self) -> int:
        """Note all that has changed. Returns the work that it took, in entries."""
        self._look_at(self.reach.places)
        return sum(30 + place.size() for place in self.reach.places)

    def begin(self) -> None:
        """Look at everything after the next run."""
        self._due = 0

    def after_run(self, runs: int) -> int:
        """Take the look that is due, and return the number of runs at which the next one is."""
        if runs >= self._due:
            work = self.look()
            self._work += work
            self._assigned = list(filter(self._may_surprise, self._assigned))
            self._due = runs + (1 if self._work < _FREE_WORK else max(work // _WORK_PER_RUN, runs // 2))
        elif self._assigned:
            self._look_at(self._assigned)
        try:
            is_same = self._views == self._copies
        except Exception:  # an entry is now something, such as an array, that `==` cannot settle
            is_same = False
        if not is_same:
            self._look_at(self._small)
            self._copies = list(map(_copy, self._views))
        return runs + 1 if self._assigned or self._small else self._due

    def restore(self) -> None:
        """Put back all that has changed."""
        self.look()
        for place, key in sorted(self.changes, key=lambda slot: slot[1] is not WHOLE):
            place.restore(key)

    @contextmanager
    def undoing(self) -> Iterator[None]:
        """Whatever happens in this block, the reach is afterwards as it was when the watch began."""
        for place in self.reach.places:
            place.back_up()
        try:
            yield
        finally:
            try:
                self.restore()
            except KeyboardInterrupt:
                self.restore()
                raise

    def _may_surprise(self, place: Variables) -> bool:
        """Whether the step assigns to a variable here that is not yet known to keep changing."""
        keys = place.names or place.last
        return any(place.name_of(key) in self.reach.assigned and self.changes[place, key] < 2 for key in keys)

    def _look_at(self, places: Iterable[Place]) -> None:
        for place in places:
            now = place.read()
            for key in place.changes(place.last, now):
                self.changes[place, key] += 1
            place.last = now


def _is_small(place: Place) -> bool:
    holder = place.holder
    if type(holder) is np.ndarray:
        return 0 < holder.size <= _SMALL and holder.flags.c_contiguous and holder.dtype.kind in "biuf"
    return type(holder) in (list, dict, set, deque) and len(holder) <= _SMALL


def _view(container: Any) -> Any:
    """Something that follows the container, and that `==` compares quickly."""
    return container.data.cast("B") if type(container) is np.ndarray else container


def _copy(view: Any) -> Any:
    """A container that has outgrown its place here is its own copy, and so never differs."""
    return bytes(view) if type(view) is memoryview else view.copy() if len(view) <= 4 * _SMALL else view
