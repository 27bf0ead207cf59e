"""Time every analysis, builder, reader and command: `python -m tests.benchmarks.sweep [--growth] [WORD ...]`.

A line is printed for each job, shape and size, and then a summary. With words, only the lines that hold them all run.
`--growth` measures how our own time and memory grow from the large inputs to inputs ten times as large.
"""

import sys
import threading
import warnings
from collections import defaultdict
from functools import partial
from statistics import median

import markovexact as mx
from tests.benchmarks.sweep import analyses, builders, commands, exact, packages, readers
from tests.benchmarks.sweep.cases import case
from tests.benchmarks.sweep.measure import cost, measure, time_apart, time_here

GROUPS = {
    "float analyses": analyses.cells,
    "rational analyses": partial(exact.cells, arithmetic="rational"),
    "symbolic analyses": partial(exact.cells, arithmetic="symbolic"),
    "builders": builders.cells,
    "readers": readers.cells,
    "commands": commands.cells,
}
GROWING = (
    "stationary_distribution", "stationary_distributions", "asymptotic_variance", "spectral_gap", "hitting_times",
    "distribution", "simulate",
)  # fmt: skip


def row(*cells):
    print("|", " | ".join(f"{x:.3g}" if isinstance(x, float) else str(x or "") for x in cells), "|", flush=True)


def heading(*names):
    print()
    row(*names)
    print("|---" * len(names) + "|")


def is_chosen(*names):
    return all(word in " ".join(names) for word in sys.argv[1:] if word != "--growth")


def sweep():
    heading("group", "size", "job", "shape", "seconds", "fastest package", "its ratio", "bare ratio", "met")
    timings = defaultdict(list)
    for size in "tiny", "medium", "large":
        for group, cells in GROUPS.items():
            for job, shape, make in cells(size):
                if is_chosen(group, size, job, shape):
                    try:
                        t = measure(make(), time_here if size == "tiny" else time_apart)
                    except mx.MarkovError as error:
                        row(group, size, job, shape, f"refused: {type(error).__name__}")
                        continue
                    timings[group, size].append(t)
                    verdict = "yes" if t.met else "no" if t.package or t.bare else "no rival"
                    row(group, size, job, shape, t.seconds, t.peer, t.package, t.bare, verdict)
    heading("group", "size", "timed", "with a rival", "met", "median against packages", "median against bare calls")
    for (group, size), found in sorted(timings.items(), key=lambda item: list(GROUPS).index(item[0][0])):
        ratios = [[r for t in found if (r := getattr(t, side))] for side in ("package", "bare")]
        counts = len(found), sum(bool(t.package or t.bare) for t in found), sum(t.met for t in found)
        row(group, size, *map(str, counts), *(side and float(median(side)) for side in ratios))


def growth():
    heading("job", "shape", "entries", "time", "peak memory", "longest wait for Ctrl-C, in seconds")
    huge = {(job, shape): make for job, shape, make in analyses.cells("huge")}
    for job, shape, make in analyses.cells("large"):
        # Without detailed balance these gaps are dense or crowded problems, which take minutes at the larger size.
        if job in GROWING and is_chosen(job, shape) and (job != "spectral_gap" or shape in ("lattice", "path")):
            small, big = cost(make()), cost(huge[job, shape]())
            entries = case(shape, "huge").P.size / case(shape, "large").P.size
            row(job, shape, entries, big.seconds / small.seconds, big.peak_bytes / small.peak_bytes, big.deaf_seconds)


warnings.simplefilter("ignore")
packages.compile_loops()
if "--growth" in sys.argv:
    growth()
else:  # PyDTMC inspects the stack in each call, and the frames of `python -m` would cost it 7 ms every time
    worker = threading.Thread(target=sweep, daemon=True)
    worker.start()
    worker.join()
