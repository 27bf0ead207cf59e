"""Which code is the user's, and at which of its lines a run stands.

Code is told apart by the name of its module, never by its path, so a step traces alike wherever it is installed.
"""

import inspect
import linecache
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import takewhile
from types import FrameType
from typing import Any

#: A file and a line number.
Line = tuple[str, int]

#: Packages that write logs and progress bars. What they remember never comes back to a step.
REPORTERS = frozenset({"logging", "warnings", "tqdm", "rich", "ipykernel", "IPython", "_pytest"})
_LIBRARIES = (sys.stdlib_module_names - {"__main__"}) | REPORTERS | {
    "markovexact", "numpy", "scipy", "sympy", "mpmath", "numba", "llvmlite", "pandas", "networkx", "matplotlib",
}  # fmt: skip


class Authors:
    """All code is the user's but that of the standard library and a few well-known packages.

    The step's own module and subpackage are the user's under any name.
    """

    def __init__(self, step: Any) -> None:
        while isinstance(step, partial):
            step = step.func
        self._module = getattr(inspect.unwrap(step), "__module__", None) or ""
        parent = self._module.rpartition(".")[0]
        self._package = parent if "." in parent else self._module

    def is_users(self, module: Any) -> bool:
        if not isinstance(module, str) or module == self._module:
            return True
        is_beside_step = module.startswith(f"{self._package}.") and not module.startswith(f"{__package__}.")
        return is_beside_step or package_of(module) not in _LIBRARIES

    def line(self, innermost: FrameType | None) -> Line | None:
        """Where the step is now."""
        frames = traceback.walk_stack(innermost)
        return self.chosen_line(takewhile(lambda entry: entry[0].f_code is not call.__code__, frames))

    def line_of(self, error: BaseException) -> Line | None:
        """Where the step was when it raised."""
        return self.chosen_line(reversed(list(traceback.walk_tb(error.__traceback__))))

    def chosen_line(self, inner_first: Iterable[tuple[FrameType, int]]) -> Line | None:
        lines = [(frame.f_code.co_filename, number) for frame, number in inner_first if self.is_users(module_of(frame))]
        # Libraries generate code that has no source, so a line that can be shown comes first.
        return next((line for line in lines if linecache.getline(*line)), lines[0] if lines else None)

    @contextmanager
    def following(self, on_line: Callable[[Line | None], None]) -> Iterator[None]:
        """Call `on_line` whenever the user's code starts a line or returns from one."""

        def hook(frame: FrameType, event: str, argument: Any) -> Any:
            if event in ("line", "return"):
                on_line(self.line(frame))
            return hook if self.is_users(module_of(frame)) else None

        before = sys.gettrace()
        sys.settrace(hook)
        try:
            yield
        finally:
            sys.settrace(before)


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function that runs the step. The search for the user's line ends here, short of the user's own call."""
    return function(*arguments)


def module_of(frame: FrameType) -> str | None:
    return frame.f_globals.get("__name__")


def package_of(module: Any) -> str:
    return str(module).partition(".")[0]


def located(line: Line | None, cause: str) -> str:
    if line is None:
        return cause
    source = linecache.getline(*line).strip()
    return f"{line[0]}, line {line[1]}" + (f", `{source}`" if source else "") + f": {cause}"
