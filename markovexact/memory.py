"""The memory that this process can still get: the least of what the machine, its cgroups and ulimit leave."""

import math
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

if sys.platform == "linux":
    import resource

_PROC = Path("/proc/self")
#: A thread maps a stack, a heap and a BLAS buffer, about 100 MB in all. That should be a small part of what is left.
_THREAD_ROOM = 2**30


class _Files(NamedTuple):
    """What one version of cgroups calls a group's limit and its usage, and the prefix of its totals in memory.stat."""

    limit: str
    usage: str
    total: str


_VERSIONS = {
    "cgroup": _Files("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
    "cgroup2": _Files("memory.max", "memory.current", ""),
}


def free_bytes() -> int:
    """The bytes that this process can still take."""
    import psutil

    return int(max(0, min(psutil.virtual_memory().available, cgroup_room(), ulimit_room())))


def has_ulimit() -> bool:
    """Whether `ulimit -v` or `ulimit -d` is set. This is quick to ask."""
    return sys.platform == "linux" and (
        resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY
        or resource.getrlimit(resource.RLIMIT_DATA)[0] != resource.RLIM_INFINITY
    )


def ulimit_room() -> float:
    """The bytes left under those two limits. They count address space, so libraries and threads use them up too."""
    if not has_ulimit():
        return math.inf
    pages = (_PROC / "statm").read_bytes().split()
    used = {resource.RLIMIT_AS: int(pages[0]), resource.RLIMIT_DATA: int(pages[5])}
    limits = {kind: resource.getrlimit(kind)[0] for kind in used}
    return min(
        limit - used[kind] * resource.getpagesize() for kind, limit in limits.items() if limit != resource.RLIM_INFINITY
    )


def spare_threads() -> float:
    """How many more threads are safe to start. One that is refused memory can hang, or end the process."""
    return max(ulimit_room(), 0) // _THREAD_ROOM if has_ulimit() else math.inf


def cgroup_room() -> float:
    """The bytes left in this process's cgroup and in each one above it, which other processes may share."""
    return min((_room_in(folder, files) for folder, files in _groups(_PROC)), default=math.inf)


def _room_in(folder: Path, files: _Files) -> float:
    try:
        limit, usage = ((folder / name).read_text().strip() for name in (files.limit, files.usage))
    except OSError:  # the top group has no limit, nor has one whose memory is not controlled
        return math.inf
    if limit == "max":
        return math.inf
    stat = folder / "memory.stat"  # which some sandboxes leave out
    counts = {name: int(count) for name, count in map(str.split, _lines(stat))} if stat.exists() else {}
    # Usage includes cached files, which the kernel drops before it kills a process.
    cached = sum(counts.get(files.total + name, 0) for name in ("active_file", "inactive_file"))
    inherited = counts.get("hierarchical_memory_limit", math.inf)  # from groups that a container cannot see
    return min(int(limit), inherited) - max(int(usage) - cached, 0)


@cache
def _groups(proc: Path) -> list[tuple[Path, _Files]]:
    """The folders of the process's memory cgroup and of those above it. The formats are in proc(5) and cgroups(7)."""
    with suppress(OSError):
        own = {}
        for _, controllers, path in (line.split(":", 2) for line in _lines(proc / "cgroup")):
            if not controllers or "memory" in controllers.split(","):
                own["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
        found = []
        for kind, root, mount in _memory_mounts(proc):
            if kind in own:
                inner = own[kind].relative_to(root) if own[kind].is_relative_to(root) else PurePosixPath()
                found += [(Path(mount, part), _VERSIONS[kind]) for part in (inner, *inner.parents)]
        return found
    return []


def _memory_mounts(proc: Path) -> Iterator[tuple[str, str, str]]:
    """For each mount of cgroups that may limit memory: its version, the group at its top, and its folder."""
    for line in _lines(proc / "mountinfo"):
        mount, system = (half.split(" ") for half in line.split(" - ", 1))
        if system[0] == "cgroup2" or (system[0] == "cgroup" and "memory" in system[2].split(",")):
            root, folder = (re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), path) for path in mount[3:5])
            yield system[0], root, folder


def _lines(path: Path) -> list[str]:
    return path.read_text("utf-8", "surrogateescape").splitlines()
