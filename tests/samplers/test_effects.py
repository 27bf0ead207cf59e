"""A trace runs both sides of a test on a counter. The side that no ordinary call takes must leave nothing behind."""

import builtins
import contextlib
import io
import logging
import os
import sys
import textwrap

import pytest

import markovexact as mx

PROGRAM = """
import array, logging, os, pickle, shutil, sqlite3, subprocess, sys, threading, time
import numpy as np
import pandas as pd

calls, log = 0, []
{setup}

def step(x, rng):
    global calls
    calls += 1
    log.append(x)
    if calls % 10**6 == 0:
{rare}
    return 1 - x if rng.random() < 0.25 else x
"""

DISCARDED = {
    "open": ("", "with open(path, 'w') as file:\n    file.write(str(calls))"),
    "pathlib": ("", "path.write_text('new')"),
    "pickle": ("", "with path.open('wb') as file:\n    pickle.dump(log, file)"),
    "numpy": ("", "np.save(path, x)"),
    "pandas": ("", "pd.DataFrame([x]).to_csv(path)"),
    "open already": ("file = open(path, 'a', buffering=1)", "file.truncate(0)\nfile.write(f'{calls}\\n')"),
    "logger": ("logger = logging.getLogger('sampler')", "logger.error('diverged')\nlogging.error('diverged')"),
    "reading": ("", "path.read_text()\nnp.loadtxt(path)"),
}

REFUSED = {
    "delete": ("", "path.unlink()"),
    "rename": ("", "os.replace(path, path.with_suffix('.old'))"),
    "folder": ("", "shutil.rmtree(path.parent)"),
    "table": ("", "np.savetxt(path, [x])"),
    "after a bare except": ("", "try:\n    os.mkdir(path)\nexcept:\n    pass\nopen(path, 'w').close()\npath.unlink()"),
    "in a finally": ("", "try:\n    os.mkdir(path)\nfinally:\n    path.unlink()"),
    "program": ("", "subprocess.run([sys.executable, '-c', f'open({str(path)!r}, \"w\")'])"),
    "thread": ("", "thread = threading.Thread(target=path.unlink)\nthread.start()\nthread.join()"),
}

TALLY = """
import numba
@numba.experimental.jitclass([("counts", numba.float64[:])])
class Tally:
    def __init__(self):
        self.counts = np.ones(2)
data = Tally()
"""
#: The setup, what destroys `data`, and what holds if it is whole.
IN_MEMORY = {
    "list": ("data = [1, 2]", "data.clear()", "data == [1, 2]"),
    "large array": ("data = np.ones(2**21 + 1)", "data[:] = 0", "data.all()"),
    "table": ("data = pd.DataFrame({'a': [1, 2]})", "del data['a']", "list(data.a) == [1, 2]"),
    "bytes": ("data = bytearray(b'ab')", "data.clear()", "data == b'ab'"),
    "compiled class": (TALLY, "data.counts[:] = 0", "data.counts.all()"),
    "database": (
        "data = sqlite3.connect(':memory:')\ndata.execute('create table t as select 1')",
        "data.execute('delete from t')",
        "data.execute('select * from t').fetchall() and not data.close()",
    ),
    "environment": ("", "os.environ['SAMPLER_IS_DONE'] = '1'", "'SAMPLER_IS_DONE' not in os.environ"),
}


def program(setup, rare, path=None):
    variables = {"__name__": "a_program", "path": path}
    exec(PROGRAM.format(setup=setup, rare=textwrap.indent(rare, " " * 8)), variables)
    return variables


@pytest.fixture
def path(tmp_path):
    """A file that must come through whole, as must the hooks of the process."""
    path = tmp_path / "results.npy"
    path.write_text("42")
    hooks = builtins.open, io.open, sys.getprofile(), sys.gettrace()
    yield path
    assert os.listdir(tmp_path) == [path.name]
    assert path.read_text() == "42"
    assert (builtins.open, io.open, sys.getprofile(), sys.gettrace()) == hooks


@pytest.mark.parametrize("case", DISCARDED)
def test_what_is_written_is_discarded(case, path, caplog):
    caplog.set_level(logging.INFO)
    variables = program(*DISCARDED[case], path)
    assert mx.from_sampler(variables["step"], 0).probability(0, 1) == 0.25
    assert not caplog.records
    if "file" in variables:
        variables["file"].close()


@pytest.mark.parametrize("case", REFUSED)
def test_other_effects_are_refused_before_they_happen(case, path):
    with pytest.raises(mx.InvalidChainError, match="acts outside the program"):
        mx.from_sampler(program(*REFUSED[case], path)["step"], 0)


@pytest.mark.parametrize("case", IN_MEMORY)
def test_data_in_memory_stays_whole(case):
    setup, destroy, is_whole = IN_MEMORY[case]
    variables = program(setup, destroy)
    with contextlib.suppress(mx.InvalidChainError):
        mx.from_sampler(variables["step"], 0)
    assert eval(is_whole, variables)


def test_ctrl_c_leaves_no_unknown_behind(path):
    variables = program("data = [1, 2]", "data.clear()\nraise KeyboardInterrupt", path)
    with pytest.raises(KeyboardInterrupt):
        mx.from_sampler(variables["step"], 0)
    assert variables["data"] == [1, 2]
    assert variables["calls"] == len(variables["log"]) > 0
    assert type(variables["calls"]) is int
