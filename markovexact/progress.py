"""Long computations report their progress here. Nothing is drawn outside `show_progress`."""

import atexit
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from typing import Any, TypeVar

from markovexact.memory import spare_threads

T = TypeVar("T")

_QUIET_SECONDS = 0.5  # quick work draws nothing
_LONG_FLOPS = 1e10  # about a fifth of a second of dense products


@dataclass(eq=False)
class _Task:
    description: str
    total: float | None
    done: float = 0

    def advance(self, amount: float = 1) -> None:
        self.done += amount


_running: ContextVar[list[_Task] | None] = ContextVar("running", default=None)


@contextmanager
def task(description: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """Announce a piece of work. Call the yielded function with each amount done."""
    running, current = _running.get(), _Task(description, total)
    running = [] if running is None else running
    running.append(current)
    try:
        yield current.advance
    finally:
        running.remove(current)


def track(items: Iterable[T], description: str, total: float | None = None) -> Iterator[T]:
    """Yield the items, counting each as one unit of work."""
    with task(description, total) as advance:
        for item in items:
            yield item
            advance()


def aside(description: str, flops: float, call: Callable[..., T], *arguments: Any) -> T:
    """The result of a library call that cannot be stopped, but lets go of the GIL.

    A long one runs on a thread of its own, so that Ctrl-C is heard. It is then left to end unseen.
    """
    if flops < _LONG_FLOPS:
        return call(*arguments)
    outcome: Future[T] = Future()

    def work() -> None:
        try:
            outcome.set_result(call(*arguments))
        except BaseException as error:
            outcome.set_exception(error)

    worker = threading.Thread(target=copy_context().run, args=(work,), daemon=True)
    with task(description):
        try:
            if not _start(worker):
                return call(*arguments)
            while not outcome.done():
                wait([outcome], 0.1)
        finally:
            if worker.ident is not None and not outcome.done():
                atexit.register(_exit_without, outcome)
    return outcome.result()


def _start(thread: threading.Thread) -> bool:
    """Start a thread that the work can do without, if the system allows one."""
    if spare_threads() < 1:
        return False
    try:
        thread.start()
    except RuntimeError:
        return False
    return True


def _exit_without(outcome: Future[Any]) -> None:
    """If a call is still running at exit, end the process once Python has finished, and before the libraries clean up.

    OpenBLAS would wait for ever for the threads that the call is using, or free the memory that it works in.
    """
    if outcome.done() or sys.platform != "linux":
        return
    import ctypes

    libc = ctypes.CDLL(None)
    if hasattr(libc, "on_exit"):  # it calls the latest handler first, and gives it the exit status
        libc.on_exit(libc._exit, None)


@contextmanager
def show_progress() -> Iterator[None]:
    """Draw progress bars for long work inside this block, if standard error is a terminal.

    >>> with mx.show_progress():
    ...     gap = mx.models.hard_core(3, 3).spectral_gap()
    """
    if not sys.stderr.isatty():
        yield
        return
    running: list[_Task] = []
    finished = threading.Event()
    painter = threading.Thread(target=_paint, args=(_display(), running, finished), daemon=True)
    token = _running.set(running)
    painting = _start(painter)
    try:
        yield
    finally:
        finished.set()
        if painting:
            painter.join()
        _running.reset(token)


def _display() -> Any:
    """Made before the work starts: beside calls that hold the GIL, importing Rich would take many seconds."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    display = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    trial = display.add_task("…", total=None)
    display.console.render_lines(display.get_renderable())  # which loads the rest of Rich
    display.remove_task(trial)
    return display


def _paint(display: Any, running: list[_Task], finished: threading.Event) -> None:
    if finished.wait(_QUIET_SECONDS):
        return
    bars: dict[_Task, Any] = {}
    whole = _Task("Working", None)  # so that something moves between the steps that report
    with display:
        while not finished.wait(0.1):
            current = [whole, *running]
            for ended in bars.keys() - set(current):
                display.remove_task(bars.pop(ended))
            for work in current:
                if work not in bars:
                    bars[work] = display.add_task(work.description, total=work.total)
                display.update(bars[work], completed=work.done)
