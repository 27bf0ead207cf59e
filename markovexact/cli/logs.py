"""A simulator's log: a state on each line and, in continuous time, perhaps the time of entering it."""

import math
import re
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain as joined
from itertools import compress, count, islice, pairwise, takewhile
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
_MOST_ABOVE_HEADER = 20  # lines
_SEPARATORS = " \t,;"
_TIME_FIRST = re.compile(r"[\s,;]*(?P<time>-?\d+,\d+(?=;)|[^\s,;]+)[\s,;]+(?P<state>.+)")
_TIME_LAST = re.compile(r"[\s,;]*+(?P<state>.*?[^\s,;])[\s,;]+(?P<time>(?<=;)-?\d+,\d+|[^\s,;]+)")
_LAYOUTS = _TIME_FIRST, _TIME_LAST
_TIME_HEADING = re.compile(r"t|times?|timestamp", re.IGNORECASE)
_STATE_HEADING = re.compile(r"states?", re.IGNORECASE)
#: A header whose first cell is empty, above a line that begins with a whole number.
_ROW_NUMBERS = re.compile(r'(?:"")?[,;].+\n"?\d+"?[,;]')
_FIRST_CELL = re.compile(r"^[^,;]*[,;]\s*")


class Log:
    """Blank lines are skipped, and so are comments at the top, a header with all above it, and row numbers."""

    def __init__(self, chain: Core, file: IO[str]) -> None:
        self.chain, self.file = chain, file
        self.state = lru_cache(_REMEMBERED_LINES)(partial(_state, chain))
        #: How many lines that are not blank come before the first state.
        self.skipped = 0

    def read(self) -> tuple[Iterable[Any], Floats | None]:
        """The states, and their times if the log has them. Without times, the states are read on demand."""
        lines: Iterator[str] = filter(None, self._lines())
        top = list(islice(lines, _MOST_ABOVE_HEADER))
        if _ROW_NUMBERS.match("\n".join(top)) and top[0] not in self.chain.states:
            drop_number = partial(_FIRST_CELL.sub, "")
            top, lines, self.skipped = list(map(drop_number, top)), map(drop_number, lines), 1
        else:
            self.skipped = self._count_preamble(top)
        header = top[self.skipped - 1] if self.skipped else ""
        lines = joined(top[self.skipped :], lines)
        sample = list(islice(lines, _SAMPLE))
        lines = joined(sample, lines)
        layout = None
        if self.chain.kernel.is_continuous and sample:
            layout = _headed_layout(header) or self._layout(sample)
        return (map(self.state, lines), None) if layout is None else self._with_times(layout, lines)

    def line_of(self, position: int) -> int | None:
        """The line of a position in the path. Counting lines only now keeps the first reading quick."""
        if not self.file.seekable():
            return None
        self.file.seek(0)
        return next(islice(compress(count(1), self._lines()), position + self.skipped, None))

    def _lines(self) -> Iterator[str]:
        lines = map(str.strip, iter(partial(self.file.readline, _LONGEST_LINE), ""))
        # A table with times may have empty cells. In discrete time a comma can be a state, as in a chain of letters.
        return (line.rstrip(_SEPARATORS) for line in lines) if self.chain.kernel.is_continuous else lines

    def _count_preamble(self, top: list[str]) -> int:
        """The lines down to the header or, without one, the comments."""
        above = list(takewhile(lambda line: not self._is_entry(line), top))
        if all(line.startswith("#") for line in above):
            return len(above)
        return max((k + 1 for k, line in enumerate(above) if _is_header(line)), default=0)

    def _is_entry(self, line: str) -> bool:
        return self.state(line) in self.chain.states or any(self._fit(layout, [line]) for layout in _LAYOUTS)

    def _with_times(self, layout: re.Pattern[str], lines: Iterator[str]) -> tuple[list[Any], Floats]:
        states, times = list[Any](), array("d")
        for position, line in enumerate(lines):
            time, state = _parts(layout, line)
            if not math.isfinite(time) or (times and time < times[-1]):
                where = f"Line {number}, {quote(line)}," if (number := self.line_of(position)) else quote(line)
                raise InvalidChainError(f"{where} needs a state, and a time that is no earlier than the one before.")
            times.append(time)
            states.append(self.state(state))
            if position % _LOOK_EVERY == 0:
                require_memory(160 * position, "Holding this path", "Use a part of it.")
        return states, np.asarray(times)

    def _layout(self, sample: list[str]) -> re.Pattern[str] | None:
        """Where the time stands in these lines, if they have one."""
        if self.state(sample[0]) in self.chain.states:
            return None
        fits = {layout: self._fit(layout, sample) for layout in _LAYOUTS}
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


def _is_header(line: str) -> bool:
    return bool(_STATE_HEADING.fullmatch(line.strip("#\"' ")) or _headed_layout(line))


def _headed_layout(header: str) -> re.Pattern[str] | None:
    """The layout of a header that has `time` or `t` at one end."""
    for layout in _LAYOUTS:
        headings = layout.fullmatch(header.lstrip("# "))
        if headings and _TIME_HEADING.fullmatch(headings["time"].strip("\"'")):
            return layout
    return None


def _parts(layout: re.Pattern[str], line: str) -> tuple[float, str]:
    """The time, or NaN if there is none, and the text of the state."""
    with suppress(ValueError):
        if parts := layout.fullmatch(line):
            return float(parts["time"].strip('"').replace(",", ".")), parts["state"].strip('"')
    return math.nan, line


def _state(chain: Core, text: str) -> Any:
    """The state that a text names, or else the text. NumPy's savetxt writes 1 0 as 1.0e+00 0.0e+00."""
    if text in chain.states:
        return text
    with suppress(ValueError):
        numbers = tuple(map(float, re.findall(r"[^\s,;()\[\]]+", text)))
        for candidate in (numbers[0], numbers) if len(numbers) == 1 else (numbers,):
            if candidate in chain.states and max(map(abs, numbers), default=0) < 2**53:
                return chain.states[chain.index(candidate)]
    with suppress(InvalidChainError):
        return state_named(chain, text)
    return text
