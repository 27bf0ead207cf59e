"""Refuse work that cannot fit, before the memory is taken."""

from pathlib import Path

from markovexact.errors import TooLargeError

_ALWAYS_FITS = 2**27  # bytes; asking the system costs more than a small job does
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
SMALLER_CHAIN = "Use a smaller chain, its orbits or a lumping of it, or share it among machines with --engine petsc."


def available_memory() -> int:
    """The bytes that this process can still take, inside its container if it has one."""
    import psutil

    available = int(psutil.virtual_memory().available)
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else "max"
    if limit != "max":
        available = min(available, int(limit) - psutil.Process().memory_info().rss)
    return available


def fits(size: float) -> bool:
    """Whether `size` more bytes leave the system some room."""
    return size <= _ALWAYS_FITS or size <= 0.85 * available_memory()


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
    if size > _ALWAYS_FITS:
        require_memory(size, f"The next stage of this work on {states:,} states", SMALLER_CHAIN, WorkspaceError)
