"""`--engine petsc`. The tests marked `mpi` start their own two ranks."""

import json
import math
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from scipy import sparse

MANUAL = Path(__file__).parents[2] / "docs" / "distributed.md"

# The last rank fails alone, while the others wait for it in an exchange.
LONE_FAILURE = """
import sys
from markovexact.cli import functions, main
from markovexact.distributed.ranks import world
if world().rank == 1:
    functions.load = lambda *arguments: open("missing-here.txt")
sys.exit(main(sys.argv[1:]))
"""


def on_two_ranks(*arguments, program=("-m", "markovexact")):
    command = ["mpiexec", "-n", "2", sys.executable, *program, "analyze", *map(str, arguments), "--engine", "petsc"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, stdin=subprocess.DEVNULL)
    return done.returncode, done.stdout, done.stderr


def values(output):
    report = json.loads(output)
    found = {name: value for name, value in report.items() if name not in ("observables", "explain", "notes", "seed")}
    return found | {name: value for results in report["observables"].values() for name, value in results.items()}


@pytest.mark.mpi
@pytest.mark.parametrize("model", ["hard-core rows=5 cols=6", "reset-walk theta=1/3 size=20"])
def test_one_report_with_the_default_values(cli, model):
    arguments = *model.split(), "--json", "--no-check"
    status, output, errors = on_two_ranks(*arguments)
    assert (status, errors) == (0, "")
    got, want = values(output), values(cli("analyze", *arguments)[1])
    assert got.keys() == want.keys()
    assert got.pop("arithmetic") == want.pop("arithmetic")
    for name, value in want.items():
        floor = {"poisson": 1e-9, "mean": 1e-15}.get(name, 0)  # the walk's mean is 0, so it is all rounding
        assert got[name] == pytest.approx(value, rel=1e-9, abs=floor)


@pytest.mark.mpi
def test_the_text_is_the_default_one_up_to_the_cross_check(cli):
    arguments = "hard-core", "rows=2", "cols=3", "p=0.3"
    status, output, _ = on_two_ranks(*arguments)
    assert status == 0
    assert output.startswith(cli("analyze", *arguments, "--no-check")[1])
    assert output.count("does not support cross_check") == 1


@pytest.mark.mpi
def test_a_bad_row_on_the_last_rank_gives_one_message(tmp_path):
    sparse.save_npz(tmp_path / "P.npz", sparse.diags_array([1, 1, 1, 0.5], format="csr"))
    status, output, errors = on_two_ranks(tmp_path / "P.npz")
    assert (status, output, len(errors.splitlines())) == (2, "", 1)
    assert "Row 3 sums to 0.5" in errors


@pytest.mark.mpi
def test_a_lone_failure_ends_all_ranks_with_one_message():
    status, output, errors = on_two_ranks("hard-core", "rows=2", "cols=2", program=("-c", LONE_FAILURE))
    assert (status, output, len(errors.splitlines())) == (2, "", 1)
    assert "rank 1" in errors and "missing-here.txt" in errors


@pytest.mark.mpi
@pytest.mark.parametrize("words", ["hard-core rows=2 cols=2 --exact", "ehrenfest balls=4"])
def test_what_is_not_supported_is_refused(words):
    status, output, errors = on_two_ranks(*words.split())
    assert (status, output, len(errors.splitlines())) == (2, "", 1)
    assert "does not support" in errors


@pytest.mark.mpi
def test_the_script_in_the_manual():
    (script,) = re.findall(r"```py\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    status, output, _ = on_two_ranks(program=("-m", "mpi4py", "-c", script))
    assert status == 0
    assert float(output) == pytest.approx(1 / math.sin(math.pi / 1000) ** 2 - 0.5, rel=1e-9)


@pytest.mark.skipif(find_spec("petsc4py") is not None, reason="PETSc is installed")
def test_without_petsc_it_says_what_to_install(cli):
    status, output, errors = cli("analyze", "hard-core", "rows=2", "cols=2", "--engine", "petsc")
    assert (status, output) == (2, "")
    assert "petsc4py slepc4py" in errors
