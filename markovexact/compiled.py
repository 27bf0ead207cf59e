"""Loops written once: plain Python on small input, compiled by Numba on large input, shared among threads."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from contextvars import copy_context
from functools import cache, update_wrapper
from types import FunctionType
from typing import Any, TypeVar

import numpy as np

from markovexact.errors import TooLargeError
from markovexact.memory import has_ulimit, spare_threads, ulimit_room

T = TypeVar("T")
R = TypeVar("R")

# Python does about this many steps of an inner loop in the time that Numba takes to load.
_WORTH_LOADING = 400_000
# Once it is loaded, each further loop costs about this many.
_WORTH_COMPILING = 5000
# Address space to load Numba, and to compile a loop. Its compiler ends the process if it is refused memory.
_ROOM_TO_LOAD, _ROOM_TO_COMPILE = 200e6, 100e6
# Without that room, a loop of up to this many steps runs as plain Python.
_BEARABLE = 2e7


class Loop:
    """A function that Numba can compile. `loop.sized(work)` picks the form that suits that many inner steps.

    Work adds up over calls and loops, so a program that asks many small questions gets the compiled forms in the end.
    """

    _all_work = 0.0
    _uses_disk = True

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self.plain: Any = function
        self._options = options
        self._work = 0.0
        self._forms: dict[bool, Any] = {}
        update_wrapper(self, function)

    def __call__(self, *arguments: Any) -> Any:
        with np.errstate(all="ignore"):  # as in compiled code
            return self.plain(*arguments)

    def sized(self, work: float) -> Callable[..., Any]:
        return self._run_compiled if self.pays(work) else self

    def pays(self, work: float) -> bool:
        """Whether it is time to compile, now that doing without would cost as much as `work` more plain steps."""
        self._work += work
        Loop._all_work += work
        is_worth_it = self._work > _WORTH_COMPILING and Loop._all_work > _WORTH_LOADING
        return is_worth_it and (self._work > _BEARABLE or self._has_room())

    def _has_room(self) -> bool:
        if self._forms or not has_ulimit():
            return True
        return ulimit_room() > _ROOM_TO_COMPILE + _ROOM_TO_LOAD * ("numba" not in sys.modules)

    def _run_compiled(self, *arguments: Any) -> Any:
        try:
            return self.compiled(*arguments)
        except OSError:  # from Numba's cache, as on a full disk; the loop itself has not begun
            if not Loop._uses_disk:
                raise
            Loop._uses_disk = False
            return self._run_compiled(*arguments)
        except SystemError as error:  # how Numba reports a Ctrl-C that it meets while returning several arrays
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None

    @property
    def compiled(self) -> Any:
        uses_disk = Loop._uses_disk
        if uses_disk not in self._forms:
            self._forms[uses_disk] = self._compile(uses_disk)
        return self._forms[uses_disk]

    def _compile(self, uses_disk: bool) -> Any:
        if not self._has_room():
            raise TooLargeError(
                f"Work of this size needs compiled code, and the {max(ulimit_room(), 0) / 1e6:.0f} MB that ulimit "
                "leaves are too few for the compiler. Raise ulimit -v or -d, or use a smaller chain."
            )
        import numba

        scope = dict(self.plain.__globals__)
        for name in self.plain.__code__.co_names:
            if isinstance(scope.get(name), Loop):
                scope[name] = scope[name].compiled
        function = FunctionType(self.plain.__code__, scope, self.plain.__name__)
        compiled = numba.njit(function, nogil=True, error_model="numpy", **self._options)
        if uses_disk and compiled is not function:  # NUMBA_DISABLE_JIT leaves it as it is
            with suppress(RuntimeError):  # no folder can be written, so each process compiles for itself
                compiled.enable_caching()
        return compiled


def loop(function: Callable[..., Any]) -> Loop:
    """Mark a function as a `Loop` whose float operations happen exactly as written."""
    return Loop(function)


def inlined(function: Callable[..., Any]) -> Loop:
    """Mark a small helper of other loops."""
    return Loop(function, forceinline=True)


def summing_loop(function: Callable[..., Any]) -> Loop:
    """Mark a function as a `Loop` whose sums the compiler may reorder, to use vector instructions."""
    return Loop(function, fastmath={"reassoc", "contract"})


def thread_count() -> int:
    """The threads to use: `NUMBA_NUM_THREADS` if it is set, else one for each core that this process may run on."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(os.environ.get("NUMBA_NUM_THREADS", cores))


@cache
def _helpers(count: int, process: int) -> ThreadPoolExecutor:  # threads do not survive a fork, hence `process`
    return ThreadPoolExecutor(count, thread_name_prefix="markovexact")


def in_parallel(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`[function(item) for item in items]`, with the calling thread and its helpers each taking the next item."""
    threads = thread_count()
    wanted = min(threads, len(items)) - 1
    wanted = int(min(wanted, spare_threads())) if wanted > 0 else 0
    if not wanted:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting = list(reversed(range(len(items))))

    def work() -> None:
        while True:
            try:
                k = waiting.pop()
            except IndexError:
                return
            results[k] = function(items[k])

    def help_out(helper: Future[None]) -> None:
        if helper.set_running_or_notify_cancel():
            try:
                work()
            except BaseException as error:
                helper.set_exception(error)
            else:
                helper.set_result(None)

    # The futures are made here because a pool that is refused a thread keeps the job, and does not return its future.
    pool, helpers = _helpers(threads - 1, os.getpid()), [Future[None]() for _ in range(wanted)]
    try:
        with suppress(RuntimeError):
            for helper in helpers:  # the context holds NumPy's error state, and the progress bars
                pool.submit(copy_context().run, help_out, helper)
        work()
    finally:
        waiting.clear()  # after Ctrl-C or an error, the helpers stop at the end of their item
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return results


def together(*jobs: Callable[[], Any]) -> list[Any]:
    """The results of some independent jobs, run in parallel."""
    return in_parallel(lambda job: job(), jobs)


def stretches(rows: range) -> list[slice]:
    """The rows in pieces that are long enough for NumPy to run at full speed, and short enough to stay in cache."""
    return [slice(first, min(first + 2**16, rows.stop)) for first in rows[:: 2**16]]


def row_ranges(indptr: Any) -> list[tuple[int, int]]:
    """Ranges of rows with similar numbers of entries. They ignore the thread count, so sums always round alike."""
    rows, entries = len(indptr) - 1, int(indptr[-1])
    pieces = 1 if entries < 400_000 else 2 * min(1 + entries // 2_000_000, 32)
    cuts = [0, *np.searchsorted(indptr, np.arange(1, pieces) * (entries // pieces)).tolist(), rows]
    return [(cuts[k], cuts[k + 1]) for k in range(pieces)]


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_blas_thread(size: float) -> AbstractContextManager[Any]:
    """Hold BLAS to one thread around large work: its idle threads spin, and would take cores from ours."""
    return _thread_pools().limit(limits=1, user_api="blas") if size > 10_000 else nullcontext()
