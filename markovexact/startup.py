"""Imported before NumPy and SciPy. As each loads, its OpenBLAS starts a thread for each core, and under a ulimit that
leaves no room for them it can hang.
"""

import os
import sys
from pathlib import Path

from markovexact.errors import TooLargeError
from markovexact.memory import has_ulimit, spare_threads, ulimit_room

#: The address space that each takes with one thread, in bytes. SciPy's includes this package.
_ROOM_TO_LOAD = {"numpy": 90e6, "scipy.linalg": 120e6}
#: OpenBLAS obeys the first of these that is set.
_THREAD_SETTINGS = "OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS", "OMP_NUM_THREADS"


def _fit_libraries_under_ulimit() -> None:
    needed = sum(size for library, size in _ROOM_TO_LOAD.items() if library not in sys.modules)
    if needed and ulimit_room() < needed:
        raise TooLargeError(
            f"NumPy and SciPy need {needed / 1e6:.0f} MB to load, and ulimit leaves {ulimit_room() / 1e6:.0f} MB. "
            "Raise ulimit -v or -d."
        )
    settings = (os.environ.get(name, "") for name in _THREAD_SETTINGS)
    wanted = next((int(text) for text in settings if text.isdecimal() and int(text)), os.cpu_count() or 1)
    if needed and wanted > (allowed := 1 + int(spare_threads())):
        os.environ["OPENBLAS_NUM_THREADS"] = str(allowed)


def _is_command_line() -> bool:
    """Whether Python was started to run the script `markovexact`, or with `-m markovexact`."""
    program = sys.orig_argv[-len(sys.argv) :]
    return bool(program) and Path(program[0]).name == "markovexact"


if has_ulimit():
    try:
        _fit_libraries_under_ulimit()
    except TooLargeError as error:
        if not _is_command_line():
            raise
        print(f"markovexact: {error}", file=sys.stderr)  # the command line's own handler cannot load
        sys.exit(2)
