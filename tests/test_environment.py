"""The package keeps working, or refuses clearly, where disk, memory or threads are short."""

import errno
import platform
import runpy
import subprocess
import sys
import threading

import numpy as np
import pytest

import markovexact as mx
from markovexact import compiled, limits, memory, progress

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")

GB = 10**9
LOOPS = """
from markovexact.compiled import loop

@loop
def twice(x):
    return 2 * x

@loop
def odd(x):
    return twice(x) + 1
"""


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=100, check=False)


@pytest.fixture
def odd(tmp_path, monkeypatch):
    monkeypatch.setattr(compiled.Loop, "_uses_disk", True)
    (tmp_path / "loops.py").write_text(LOOPS)
    return runpy.run_path(str(tmp_path / "loops.py"))["odd"]


def test_loops_compile_where_no_folder_can_be_written(odd, tmp_path, monkeypatch):
    (tmp_path / "__pycache__").write_text("A file in a folder's place stops even root.")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "__pycache__"))
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    assert odd.sized(1e9)(3) == 7 and odd.compiled.signatures and odd.compiled.stats.cache_path is None


def test_loops_compile_on_a_full_disk(odd, monkeypatch):
    def save(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile.save", save)
    assert odd.sized(1e9)(3) == 7 and odd.compiled.signatures


def test_without_room_for_the_compiler_short_loops_run_and_long_ones_are_refused(odd, monkeypatch):
    monkeypatch.setattr(compiled, "has_ulimit", lambda: True)
    monkeypatch.setattr(compiled, "ulimit_room", lambda: 1e7)
    assert odd.sized(1e6)(3) == 7
    with pytest.raises(mx.TooLargeError, match="too few for the compiler"):
        odd.sized(1e9)(3)


def test_work_goes_on_when_no_thread_will_start(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setenv("NUMBA_NUM_THREADS", "7")
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert compiled.in_parallel(abs, range(-9, 0)) == list(range(9, 0, -1))
    assert progress.aside("Dividing", 1e12, divmod, 7, 2) == (3, 1)


def fake_system(folder, monkeypatch, cgroup, mount, files):
    top = folder / "c groups"
    for name, content in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(f"{content}\n")
    (folder / "cgroup").write_text(cgroup)
    (folder / "mountinfo").write_text(
        "1 0 8:1 / / rw - ext4 /dev/a rw\n" + mount.format(str(top).replace(" ", r"\040"))
    )
    monkeypatch.setattr(memory, "_PROC", folder)


def test_cgroup_2_counts_parents_other_processes_and_cache(tmp_path, monkeypatch):
    files = {
        "jobs/memory.max": 10 * GB, "jobs/memory.current": 9 * GB,
        "jobs/memory.stat": f"anon {6 * GB}\nshmem {GB}\nactive_file {GB // 2}\ninactive_file {3 * GB // 2}",
        "jobs/mine/memory.max": 5 * GB, "jobs/mine/memory.current": GB, "jobs/mine/memory.stat": "anon 1",
        "jobs/mine/step/memory.max": "max", "jobs/mine/step/memory.current": GB,
    }  # fmt: skip
    fake_system(tmp_path, monkeypatch, "0::/jobs/mine/step\n", "2 1 0:2 / {} rw shared:4 - cgroup2 none rw", files)
    assert memory.cgroup_room() == 3 * GB
    with pytest.raises(mx.TooLargeError, match="GB is free"):
        limits.require_memory(3 * GB, "This", "")


@pytest.mark.parametrize(("own", "inherited"), [(4 * GB, 4 * GB), (2**63 - 4096, 4 * GB)])
def test_cgroup_1_in_a_container_that_sees_only_its_own_group(tmp_path, monkeypatch, own, inherited):
    files = {
        "memory.limit_in_bytes": own, "memory.usage_in_bytes": 3 * GB,
        "memory.stat": f"inactive_file 5\ntotal_inactive_file {GB}\nhierarchical_memory_limit {inherited}",
    }  # fmt: skip
    groups = "5:cpu,cpuacct:/other\n4:memory:/docker/a\n0::/\n"
    fake_system(tmp_path, monkeypatch, groups, "2 1 0:2 /docker/a {} ro - cgroup cgroup rw,memory", files)
    assert memory.cgroup_room() == 2 * GB


def test_a_system_without_cgroups_has_no_such_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_PROC", tmp_path)
    assert memory.cgroup_room() == np.inf


def test_memory_that_runs_out_unforeseen_is_a_refusal():
    with pytest.raises(mx.TooLargeError, match="refused more memory"):
        mx.grow_truncation(lambda x: {x: 1}, 0, lambda _: np.empty(2**58))


@pytest.mark.parametrize(("limit", "used"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_under_ulimit_small_jobs_run_and_large_ones_are_refused(limit, used):
    ran = python(f"""
import resource, psutil, markovexact as mx
from markovexact.cli import main
def leave(megabytes):
    taken = psutil.Process().memory_info().{used}
    resource.setrlimit(resource.{limit}, (taken + megabytes * 2**20, resource.getrlimit(resource.{limit})[1]))
leave(25)
print(main("analyze hard-core rows=2 cols=2".split()))
leave(350)
print(round(mx.models.hard_core(3, 3).asymptotic_variance("occupied"), 6))
try:
    mx.models.ehrenfest(6000).deviation_matrix()
except mx.TooLargeError as error:
    print(error)
""")
    assert ran.stdout.split()[:2] == ["2", "16.030089"] and "GB is free" in ran.stdout and "ulimit" in ran.stderr


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs on_exit")
def test_the_exit_does_not_wait_for_a_library_whose_call_was_abandoned():
    """OpenBLAS hangs only now and then, so a clean-up that aborts stands in for its own."""
    ran = python("""
import atexit, ctypes, os, signal, sys, numpy as np
from markovexact import progress
libc = ctypes.CDLL(None)
libc.on_exit(libc.abort, None)
atexit.register(print, "tidied")
signal.signal(signal.SIGINT, signal.default_int_handler)
def endless(matrix):
    os.kill(os.getpid(), signal.SIGINT)
    while True:
        matrix @ matrix
try:
    progress.aside("Multiplying", 1e12, endless, np.eye(500))
except KeyboardInterrupt:
    sys.exit(7)
""")
    assert (ran.returncode, ran.stdout) == (7, "tidied\n")


def test_a_method_that_runs_out_of_memory_refuses():
    with pytest.raises(mx.TooLargeError, match="refused more memory"):
        mx.MarkovChain([[1.0]]).mean(lambda _: np.empty(2**58))


@pytest.mark.parametrize("megabytes", [150, 250, 600])
def test_a_ulimit_from_the_start_gives_an_answer_or_a_refusal(megabytes):
    ran = python(f"""
import resource
resource.setrlimit(resource.RLIMIT_AS, ({megabytes} * 2**20, resource.getrlimit(resource.RLIMIT_AS)[1]))
import markovexact as mx
print(mx.MarkovChain([[0.5, 0.5], [0.5, 0.5]]).mean([0, 1]))
""")
    answered, refused = ran.stdout == "0.5\n", "TooLargeError" in ran.stderr
    assert {150: refused, 250: answered or refused, 600: answered}[megabytes]  # builds of NumPy differ in size


def test_the_command_line_refuses_in_one_line_where_numpy_cannot_load():
    command = ["sh", "-c", 'ulimit -v 100000; exec "$0" -m markovexact models', sys.executable]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=100, check=False)
    assert ran.returncode == 2 and ran.stderr.startswith("markovexact: NumPy") and ran.stderr.count("\n") == 1
