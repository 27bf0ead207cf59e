"""Keep a run with unknowns from changing anything that cannot be put back.

Such a run takes branches that ordinary calls may never take, and has no true values to save. So the files that it
opens for writing are the null device, and any other way out of the process ends the trace before it is taken.
"""

import builtins
import io
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from types import FrameType, ModuleType
from typing import Any

from markovexact.samplers.tracing.authors import REPORTERS, module_of, package_of
from markovexact.samplers.tracing.foreign import Lookout
from markovexact.samplers.tracing.tape import Tape

#: Packages that act on databases, other programs and figures.
_OUTSIDE = frozenset({
    "sqlite3", "_sqlite3", "dbm", "shelve", "mmap", "h5py", "tables", "netCDF4", "pyarrow", "socket", "_socket", "ssl",
    "subprocess", "multiprocessing", "concurrent", "_posixsubprocess", "_winapi", "matplotlib",
})  # fmt: skip
#: What these do with files is their own affair.
_TRUSTED = REPORTERS | {"importlib", "linecache", "numba"}
_QUERIES_OF_OS = frozenset({
    "fspath", "stat", "lstat", "fstat", "access", "readlink", "listdir", "getcwd", "getpid", "cpu_count",
})  # fmt: skip
_OPEN = open


class Quarantine(Lookout):
    """`names` are those of the unknowns."""

    def __init__(self, tape: Tape, names: str) -> None:
        super().__init__(tape)
        self._cause = (
            f"This acts outside the program, in a step that keeps {names} between calls. To see whether that matters, "
            "the trace would have to do it at the wrong time and with false values. Turn it off while you trace."
        )

    def cause_of_refusal(self, frame: FrameType, function: Any) -> str | None:
        if cause := super().cause_of_refusal(frame, function):
            return cause
        return self._cause if _acts_outside(frame, function) and not _is_trusted(frame) else None


def _acts_outside(frame: FrameType, function: Any) -> bool:
    """Whether this call of a function written in C may have an effect outside the program's variables."""
    owner, name = function.__self__, function.__name__
    if package_of(module_of(frame)) in _OUTSIDE or package_of(type(owner).__module__) in _OUTSIDE:
        return True
    if type(owner) is ModuleType and owner.__name__ == os.name:  # "posix" or "nt"
        return name not in _QUERIES_OF_OS and not name.startswith("_path")
    if function is _OPEN:  # under a name that it was given earlier, as in np.loadtxt
        return not _only_reads(frame.f_locals.get("mode", "w"))
    if name in ("write", "writelines", "truncate") and isinstance(owner, io.IOBase):
        return owner not in (sys.stdout, sys.stderr) and getattr(owner, "name", os.devnull) != os.devnull
    if type(owner) is ModuleType and owner.__name__ == "_thread":
        return name.startswith("start_")  # a new thread would not be watched
    return function is input or function is breakpoint


def _only_reads(mode: Any) -> bool:
    return isinstance(mode, str) and set(mode) <= set("rbt")


def _is_trusted(innermost: FrameType) -> bool:
    frames = (frame for frame, _ in traceback.walk_stack(innermost))
    in_step = takewhile(lambda frame: frame.f_code is not Lookout.run.__code__, frames)
    return any(package_of(module_of(frame)) in _TRUSTED for frame in in_step)


@contextmanager
def discarding_files() -> Iterator[None]:
    """A run in quarantine writes to the null device. Other threads, and the time between runs, are as ever."""
    before = builtins.open, io.open
    try:
        builtins.open, io.open = map(_discarding, before)
        yield
    finally:
        builtins.open, io.open = before


def _discarding(real_open: Callable[..., Any]) -> Callable[..., Any]:
    def discarding_open(file: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        lookout = getattr(sys.getprofile(), "__self__", None)
        if isinstance(lookout, Quarantine) and not _only_reads(mode) and not _is_trusted(sys._getframe()):
            file, mode = os.devnull, mode.replace("x", "w")
        return real_open(file, mode, *arguments, **options)

    return discarding_open
