"""Every reader. The bare calls parse the same transitions and put them into a SciPy matrix."""

import json
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import stormpy
from scipy import io, sparse

import markovexact as mx
from tests.benchmarks.sweep.cases import case
from tests.benchmarks.sweep.measure import Cell

FOLDER = tempfile.TemporaryDirectory()


@cache
def saved(c, name):
    """The case in a file of this name, as we write it or, for a table, as pandas does."""
    path = Path(FOLDER.name, f"{c.shape}-{c.size}-{name}")
    P = sparse.coo_array(c.P)
    table = pd.DataFrame({"from": P.row, "to": P.col, "probability": P.data})
    match name:
        case "numbered.csv":
            table.to_csv(path, index=False)
        case "named.csv":
            table.assign(**{end: "s" + table[end].astype(str) for end in ("from", "to")}).to_csv(path, index=False)
        case "matrix.csv":
            pd.DataFrame(c.array).to_csv(path)
        case "chain.xlsx":
            table.to_excel(path, index=False)
        case "chain.npy":
            np.save(path, c.array)
        case _:
            mx.write(mx.MarkovChain(c.P), path)
    return path


def compressed(rows, columns, values):
    return sparse.csr_array((values, (rows, columns)))


def of_table(table):
    return compressed(*(column.to_numpy() for _, column in table.items()))


def of_named(path):
    table = pd.read_csv(path)
    codes, _ = pd.factorize(pd.concat([table["from"], table["to"]]))
    return compressed(codes[: len(table)], codes[len(table) :], table["probability"].to_numpy())


def of_json(path):
    document = json.loads(path.read_bytes())
    return compressed(*(np.array(document[key]) for key in ("from", "to", "values")))


def of_triples(path):
    return of_table(pd.read_csv(path, sep=" ", skiprows=1, header=None, comment="#"))


BARE = {
    "numbered.csv": lambda path: of_table(pd.read_csv(path)),
    "named.csv": of_named,
    "matrix.csv": lambda path: pd.read_csv(path, index_col=0),
    "chain.xlsx": lambda path: of_table(pd.read_excel(path)),
    "chain.json": of_json,
    "chain.npz": sparse.load_npz,
    "chain.npy": np.load,
    "chain.mtx": lambda path: io.mmread(path).tocsr(),
    "chain.tra": of_triples,
    "chain.pexp": None,
    "chain.drn": None,
}


def reading(name, shape, size):
    path = saved(case(shape, size), name)
    packages = {"Storm": partial(stormpy.build_model_from_drn, str(path))} if name == "chain.drn" else {}
    return Cell(partial(mx.read, path), packages, BARE[name] and partial(BARE[name], path))


def cells(size):
    for name in BARE:
        for shape in ["dense"] if name in ("matrix.csv", "chain.npy") else ["lattice", "random"]:
            if name != "chain.xlsx" or size in ("tiny", "medium"):
                yield f"read {name}", shape, partial(reading, name, shape, size)
