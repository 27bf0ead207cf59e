"""A simulator's log: a state on each line and, in continuous time, perhaps the time of entering it."""

import math
import re
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain as joined
from itertools import compress, count, islice, pairwise
from typing import IO, Any

import numpy as np

from markovexact.arrays import Floats
from markovexact.cli.functions import state_named
from markovexact.core import Core
from markovexact.errors import InvalidChainError
from markovexact.limits import require_memory
from markovexact.text import quote

_LONGEST_LINE = 2**16
_REMEMBERED_LINES = 2**20
_SAMPLE = 1000  # lines that show where the times stand
_LOOK_EVERY = 2**20  # lines between looks at the memory
_TIME_FIRST = re.compile(r"(?P<time>[^\s,;]+)\s*[\s,;]\s*(?P<state>.+)")
_TIME_LAST = re.compile(r"(?P<state>.*[^\s,;])\s*[\s,;]\s*(?P<time>[^\s,;]+)")
_TIME_HEADING = re.compile(r"t|times?|timestamp", re.IGNORECASE)


class Log:
    """Blank lines are skipped. A log with times may have a header, with `time` or `t` at one end."""

    def __init__(self, chain: Core, file: IO[str]) -> None:
        self.chain, self.file, self.has_header = chain, file, False
        self.state = lru_cache(_REMEMBERED_LINES)(partial(_state, chain))

    def read(self) -> tuple[Iterable[Any], Floats | None]:
        """The states, and their times if the log has them. Without times, the states are read on demand."""
        lines = filter(None, self._lines())
        sample = list(islice(lines, _SAMPLE))
        layout = self._layout(sample) if self.chain.kernel.is_continuous and sample else None
        if layout is None:
            return map(self.state, joined(sample, lines)), None
        states, times = list[Any](), array("d")
        for position, line in enumerate(joined(sample[self.has_header :], lines)):
            time, state = _parts(layout, line)
            if not time >= (times[-1] if times else -math.inf):
                where = f"Line {number}, {quote(line)}," if (number := self.line_of(position)) else quote(line)
                raise InvalidChainError(f"{where} needs a state, and a time that is no earlier than the one before.")
            times.append(time)
            states.append(self.state(state))
            if position % _LOOK_EVERY == 0:
                require_memory(160 * position, "Holding this path", "Use a part of it.")
        return states, np.asarray(times)

    def line_of(self, position: int) -> int | None:
        """The line of a position in the path. Counting lines only now keeps the first reading quick."""
        if not self.file.seekable():
            return None
        self.file.seek(0)
        return next(islice(compress(count(1), self._lines()), position + self.has_header, None))

    def _lines(self) -> Iterator[str]:
        return map(str.strip, iter(partial(self.file.readline, _LONGEST_LINE), ""))

    def _layout(self, sample: list[str]) -> re.Pattern[str] | None:
        """Where the time stands in a line, if there is one."""
        if self.state(sample[0]) in self.chain.states:
            return None
        for layout in _TIME_FIRST, _TIME_LAST:
            header = layout.fullmatch(sample[0].lstrip("# "))
            if header and _TIME_HEADING.fullmatch(header["time"].strip("\"'")):
                self.has_header = True
                return layout
        fits = {layout: self._fit(layout, sample) for layout in (_TIME_FIRST, _TIME_LAST)}
        if not any(fits.values()):
            return None
        if fits[_TIME_FIRST] == fits[_TIME_LAST] and len(sample) > 1:
            raise InvalidChainError(
                f"In lines such as {quote(sample[-1])}, the time could be the first number or the last. "
                "Add the header time,state or state,time."
            )
        return max(fits, key=fits.__getitem__)

    def _fit(self, layout: re.Pattern[str], sample: list[str]) -> int:
        """How well the lines read this way: one point for each state, and one for each time that is in order."""
        times, states = zip(*(_parts(layout, line) for line in sample), strict=True)
        if math.isnan(times[0]) or self.state(states[0]) not in self.chain.states:
            return 0
        return sum(self.state(state) in self.chain.states for state in states) + sum(a <= b for a, b in pairwise(times))


def _parts(layout: re.Pattern[str], line: str) -> tuple[float, str]:
    """The time, or NaN if there is none, and the text of the state."""
    with suppress(ValueError):
        if parts := layout.fullmatch(line):
            return float(parts["time"].strip('"')), parts["state"].strip('"')
    return math.nan, line


def _state(chain: Core, text: str) -> Any:
    """The state that a text names, or else the text. NumPy's savetxt writes 1 0 as 1.0e+00 0.0e+00."""
    if text in chain.states:
        return text
    with suppress(ValueError):
        numbers = tuple(map(float, re.findall(r"[^\s,;()\[\]]+", text)))
        for candidate in (*numbers[: len(numbers) == 1], numbers):
            if candidate in chain.states and max(map(abs, numbers), default=0) < 2**53:
                return chain.states[chain.index(candidate)]
    with suppress(InvalidChainError):
        return state_named(chain, text)
    return text
