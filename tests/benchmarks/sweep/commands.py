"""The command line, as whole processes. The bare calls are a script that loads the same file and asks SciPy."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np

from tests.benchmarks.sweep.cases import SHAPES, SIZES, case
from tests.benchmarks.sweep.measure import Cell
from tests.benchmarks.sweep.readers import FOLDER, saved

SCRIPT = """
import sys, types, numpy as np
from scipy import sparse
from tests.benchmarks.sweep import bare
P = sparse.load_npz(sys.argv[1])
n, shape = P.shape[0], sys.argv[2]
c = types.SimpleNamespace(P=P.toarray() if n < 10 or shape == "dense" else P, n=n, shape=shape, f=np.arange(n) % 3.0)
print(bare.closed_classes(c) if shape == "classes" else (bare.asymptotic_variance(c), bare.gap(c), bare.moduli(c, 2)))
"""
CONVERT = """
import sys, pandas
from scipy import sparse
rows, columns, values = (column.to_numpy() for _, column in pandas.read_csv(sys.argv[1]).items())
sparse.save_npz(sys.argv[2], sparse.csr_array((values, (rows, columns))), compressed=False)
"""


def python(*arguments):
    return partial(subprocess.run, [sys.executable, *map(str, arguments)], check=True, capture_output=True)


def ours(*arguments):
    return python("-m", "markovexact", *arguments)


def column(c, name, values):
    np.savetxt(path := Path(FOLDER.name, f"{c.shape}-{c.size}-{name}.txt"), values, "%d")
    return path


def analyze_file(c):
    path = saved(c, "chain.npz")
    return Cell(
        ours("analyze", path, "--f", column(c, "f", c.f), "--no-check"), {}, python("-c", SCRIPT, path, c.shape)
    )


def analyze_model(c, *more):
    rows, cols = SIZES[c.size][2]
    return Cell(ours("analyze", "hard-core", f"rows={rows}", f"cols={cols}", "--seed", 1, *more))


def check(c):
    return Cell(ours("check", saved(c, "chain.npz"), column(c, "path", c.path)))


def convert(c):
    source, target = saved(c, "numbered.csv"), Path(FOLDER.name, "converted.npz")
    return Cell(ours("convert", source, target, "--force"), {}, python("-c", CONVERT, source, target))


def models(c):
    return Cell(ours("models"), {}, python("-c", "import scipy.sparse.linalg"))


def cells(size):
    jobs = [
        ("analyze a file", analyze_file, [s for s in SHAPES if (s, size) != ("random", "large")]),
        ("analyze a model", analyze_model, ["lattice"]),
        ("analyze --html", lambda c: analyze_model(c, "--html", Path(FOLDER.name, "report.html")), ["lattice"]),
        ("analyze --exact", lambda c: analyze_model(c, "--exact"), ["lattice"] * (size != "large")),
        ("check", check, ["lattice", "random"]),
        ("convert", convert, ["lattice", "random"]),
        ("models", models, ["lattice"] * (size == "tiny")),
    ]
    for name, make, shapes in jobs:
        for shape in shapes:
            yield name, shape, lambda make=make, shape=shape: make(case(shape, size))
