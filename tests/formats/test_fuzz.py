"""Whatever a file holds, the outcome is a chain or a MarkovError."""

import os
import random
import re
from contextlib import suppress

import pytest

import markovexact as mx
from markovexact.formats import bulk

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 100))
PIECES = [
    *b"0 1 2 -1 0.5 1/2 1/0 1e308 1e999 1e-999 99999999999999999999 nan 50% p 1-p $0".split(),
    *b', ; : " [ ] { } ( ) # ! - @model'.split(),
    *b"null true [] {} state action from to rate Total mdp #END 0,5 \xc2\xb2 \xd9\xa3 \xff \x00".split(),
    *b"All NA next t+1 id time count model X1 to_a \xe2\x86\x93".split(),
    *(b"", b" ", b"\n", b"\r", b"\t"),
]
TEXTS = {
    "matrix.csv": "Title\n,a,b,Total\nb,0.5,50%,1\na,1,,1\n",
    "bare.csv": "0;0,5;0,5\n1;0;0\n0;0;1\n",
    "listed.csv": "from,to,rate\n0,1,2\n1,0,3\n1,2,1\n",
    "named.csv": ",,From,,\n,,Last a,Last b,N\nTo,Next a,1,2,3\n,Next b,4,5,9\n",
    "wide.csv": "# note\n# ,to,from,count,p,model\n0,a,b,2,1,x\n1,b,a,3,1,x\n",
    "split.json": '{"columns": ["from", "to", "p"], "index": [0, 1], "data": [["a", "b", 1], ["b", "a", 1]]}',
    "columns.json": '{"from": {"0": "a", "1": "b"}, "to": {"0": "b", "1": "a"}, "p": {"0": 1, "1": 1}}',
    "storm.tra": "dtmc\n0 1 1\n1 0 0.5\n1 1 0.5\n",
    "rows.tra": "2 3\n0 1:1\n1 0.5:0 0.5:1\n",
    "array.mtx": "%%MatrixMarket matrix array real symmetric\n2 2\n0\n1\n0\n",
    "mapping.json": '{"a": {"b": 1}, "b": {"a": 0.5, "b": 0.5}}',
}
WRITTEN = ["float.json", "symbolic.json", "symbolic.drn", "symbolic.csv", "float.drn", "float.pexp", "float.tra"]
WRITTEN += ["float.mtx", "float.npz", "float.xlsx", "float.csv.gz"]


def mutated(data, rng):
    parts = re.split(rb"([\w.]+|\W)", data)
    for _ in range(rng.randint(1, 3)):
        k, choice = rng.randrange(len(parts)), rng.random()
        if choice < 0.7:
            parts[k] = rng.choice(PIECES)
        elif choice < 0.85:
            parts[k:k] = parts[rng.randrange(len(parts)) :][: rng.randint(1, 24)]
        else:
            del parts[k + 1 : k + rng.choice([4, 12, 10**6])]
    return b"".join(parts)


@pytest.mark.parametrize("name", [*TEXTS, *WRITTEN])
def test_mutations(tmp_path, monkeypatch, name):
    path, rng = tmp_path / name, random.Random(name)
    if name in TEXTS:
        path.write_text(TEXTS[name])
    elif name.startswith("float"):
        mx.write(mx.models.hard_core(1, 3), path)
    else:
        chain = mx.MarkovChain([["1-p", "p"], [1, 0]], [(0, "a"), 0.5], arithmetic="symbolic")
        mx.write(chain.with_observables(f=["p", 2]), path)
    originals = {file: file.read_bytes() for file in sorted(tmp_path.iterdir())}
    for _ in range(ROUNDS):
        file = rng.choice(list(originals))
        file.write_bytes(mutated(originals[file], rng))
        monkeypatch.setattr(bulk, "LARGE", rng.choice([0, 2**20, 2**20]))
        options = {"arithmetic": rng.choice([None, "rational"]), "normalize": rng.random() < 0.3}
        with suppress(mx.MarkovError):
            assert mx.read(path, **options).n_states > 0
        file.write_bytes(originals[file])
