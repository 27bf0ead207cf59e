"""Refuse work that cannot fit, before the memory is taken."""

from collections.abc import Callable
from functools import cache, wraps
from types import FunctionType
from typing import ParamSpec, TypeVar

from markovexact.errors import TooLargeError
from markovexact.memory import free_bytes, has_ulimit, ulimit_room

P = ParamSpec("P")
T = TypeVar("T")
Class = TypeVar("Class", bound=type)

_ALWAYS_FITS = 2**25  # bytes; asking the system costs more than a small job does
_FITS_UNDER_ULIMIT = 2**20
#: Kept back under a ulimit, for the small needs of libraries that end the process when they are refused.
_SPARE = 2**24
#: OpenBLAS maps one buffer at its first use. The builds in NumPy's and SciPy's wheels have a smaller one than others.
_WHEEL_BUFFER, _BLAS_BUFFER = 2**25, 2**27
_LARGEST_LIBRARY = 2**28
SMALLER_CHAIN = "Use a smaller chain, its orbits or a lumping of it, or share it among machines with --engine petsc."


def available_memory() -> int:
    """The bytes that this process can still take, within its container and its ulimit if it has them."""
    return max(free_bytes() - _SPARE * has_ulimit(), 0)


def fits(size: float) -> bool:
    """Whether `size` more bytes leave the system some room."""
    return _is_small(size) or size <= 0.85 * available_memory()


def _is_small(size: float) -> bool:
    return size <= _ALWAYS_FITS and (size <= _FITS_UNDER_ULIMIT or not has_ulimit())


class WorkspaceError(TooLargeError):
    """Even the plain arrays of an analysis do not fit, so no other method will."""


def require_memory(size: float, job: str, remedy: str, error: type[TooLargeError] = TooLargeError) -> None:
    """Raise `TooLargeError` unless `size` bytes are free for `job`."""
    if not fits(size):
        raise error(
            f"{job} needs at least {min(size, 1e300) / 1e9:.3g} GB of memory, "
            f"and {available_memory() / 1e9:.3g} GB is free. {remedy}"
        )


def require_workspace(size: float, states: int) -> None:
    """The same for the next few arrays of an analysis. Asked at each stage, it follows a job as it grows."""
    if not _is_small(size):
        require_memory(size, f"The next stage of this work on {states:,} states", SMALLER_CHAIN, WorkspaceError)


def refusing(function: Callable[P, T]) -> Callable[P, T]:
    """Make a public function raise `TooLargeError` when memory runs out in a way that no estimate foresaw."""

    @wraps(function)
    def guarded(*arguments: P.args, **options: P.kwargs) -> T:
        try:
            if has_ulimit():
                _claim_blas_buffers()
            return function(*arguments, **options)
        except MemoryError:
            pass  # leaving the handler frees the job's arrays
        except (ImportError, SystemError):  # how a library fails when it has no room to load
            if ulimit_room() > _LARGEST_LIBRARY:
                raise
        raise TooLargeError(f"The system refused more memory. Raise the limit on it, if there is one. {SMALLER_CHAIN}")

    return guarded


def refusing_methods(cls: Class) -> Class:
    """Apply `refusing` to a class's constructor, operators, and public methods and properties."""
    for name, member in list(vars(cls).items()):
        if name.startswith("_") and not name.endswith("__"):
            continue
        if isinstance(member, FunctionType):
            setattr(cls, name, refusing(member))
        elif isinstance(member, property) and member.fget is not None:
            setattr(cls, name, property(refusing(member.fget)))
    return cls


@cache
def _claim_blas_buffers() -> None:
    """OpenBLAS hangs or ends the process if it is refused its buffer, so it gets that while there is room."""
    import numpy as np
    from scipy.linalg import lapack
    from threadpoolctl import ThreadpoolController

    libraries = ThreadpoolController().select(internal_api="openblas").info()
    needed = _SPARE + sum(_WHEEL_BUFFER if "scipy" in found["prefix"] else _BLAS_BUFFER for found in libraries)
    if ulimit_room() < needed:
        raise TooLargeError(
            f"Linear algebra needs {needed / 1e6:.0f} MB to start, and ulimit leaves "
            f"{max(ulimit_room(), 0) / 1e6:.0f} MB. Raise ulimit -v or -d."
        )
    np.linalg.solve(np.eye(2), np.ones(2))
    lapack.dgesv(np.eye(2), np.ones(2))
