import io
import json

import numpy as np
import pytest

import markovexact as mx
from markovexact.cli.logs import Log
from tests.simulation.gillespie import THREE, WRONG_WAITS, exponential, run

MODEL = "check", "hard-core", "rows=2", "cols=2"


@pytest.mark.parametrize("line", [str, lambda x: "".join(map(str, x)), lambda x: ",".join(map(str, x)), None])
def test_a_right_path_passes_however_it_is_written(cli, tmp_path, line):
    path, file = mx.models.hard_core(2, 2).simulate(3000, seed=1), tmp_path / "path.txt"
    if line is None:
        np.savetxt(file, path)
    else:
        file.write_text("\r\n".join(map(line, path)))
    status, out, _ = cli(*MODEL, file)
    assert status == 0 and "3,000 states" in out
    assert cli(*MODEL, "p=0.7", file, "--f", "0,1,1,1,2,1,2")[0] == 1


def test_an_impossible_step_is_given_its_line(cli, tmp_path):
    (tmp_path / "weather.csv").write_text("state,dry,wet\ndry,0.5,0.5\nwet,1,0\n")
    (tmp_path / "path.txt").write_text("dry\n\nwet\nwet\ndry\n")
    status, out, _ = cli("check", tmp_path / "weather.csv", tmp_path / "path.txt", "--json")
    report = json.loads(out)
    assert (status, report["passed"], report["position"], report["line"]) == (1, False, 2, 4)


@pytest.mark.parametrize(("content", "message"), [(b"", "empty"), (b"step\n0000\n", "'step'"), (b"\xff\xfe", "UTF-8")])
def test_bad_files(cli, tmp_path, content, message):
    (tmp_path / "path.txt").write_bytes(content)
    status, out, error = cli(*MODEL, tmp_path / "path.txt")
    assert (status, out) == (2, "") and message in error


@pytest.fixture
def rates(tmp_path):
    mx.write(THREE, tmp_path / "rates.json")
    return tmp_path / "rates.json"


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("", "{t},{x}"), ("", "{x}\t{t:.3f}"), ("", "{t:e} {x:e}"), ("Time;State\n", "{t:g};{x}"),
        ('"state","t"\n', '"{x}",{t}'), ("# time x\n\n", "{t}  {x}"),
    ],
)  # fmt: skip
def test_times_beside_the_states_are_tested(cli, tmp_path, rates, header, line):
    for law, status in (exponential, 0), (WRONG_WAITS["uniform"][1], 1):
        rows = zip(*run(THREE, 1200, law, seed=1), strict=True)
        (tmp_path / "log.txt").write_text(header + "\n".join(line.format(x=x, t=t) for x, t in rows))
        found, out, _ = cli("check", rates, tmp_path / "log.txt")
        assert found == status and "1,201 states" in out and "times their mean" in out


@pytest.mark.parametrize(
    ("content", "status", "words"),
    [
        ("0\n1\n2\n", 0, "has no times"), ("0,0\n1,1\n2,2\n", 2, "first number or the last"),
        ("t,x\n0,0\n2,1\n1,2\n", 2, "Line 4"), ("t,x\n0,0\n1,1\n2,1\n3,0\n", 1, "line 4"), ("t,x\n", 2, "empty"),
    ],
)  # fmt: skip
def test_odd_logs(cli, tmp_path, rates, content, status, words):
    (tmp_path / "log.txt").write_text(content)
    found, *printed = cli("check", rates, tmp_path / "log.txt")
    assert found == status and words in "".join(printed)


@pytest.mark.parametrize(
    "content",
    [
        "Run of 3 May,\n,\ntime,state\n0.5,0\n,\n1.25,2\n2.5,1\n,\n", "# seed 1\n# rates\n0.5 0\n1.25 2\n2.5 1\n",
        ",time,state\n0,0.5,0\n1,1.25,2\n2,2.5,1\n", '"","state","t"\n"1",0,0.5\n"2",2,1.25\n"3",1,2.5\n',
        "sep=;\ntime;state\n0,5;0\n1,25;2\n2,5;1\n", "state;time\n0;0,5\n2;1,25\n1;2,5\n",
        "Waiting time\n,time,state\n,0.5,0\n,1.25,2\n,2.5,1\n", ",0.5,0\n,1.25,2\n,2.5,1\n",
        "time,,state,\n0.5,,0,\n1.25,,2,\n2.5,,1,\n",
    ],
)  # fmt: skip
def test_a_log_with_times_as_people_save_it(content):
    states, times = Log(THREE, io.StringIO(content)).read()
    assert (states, list(times)) == ([0, 2, 1], [0.5, 1.25, 2.5])


@pytest.mark.parametrize(
    "content", ["State\n0\n2\n2\n", "# x\n0\n2\n2\n", ",0\n0,0\n1,2\n2,2\n", '"","x"\n"1",0\n"2",2\n"3",2\n']
)
def test_a_log_without_times_may_have_a_header(content):
    log = Log(THREE.jump_chain(), io.StringIO(content))
    assert list(log.read()[0]) == [0, 2, 2] and log.line_of(2) == 4


def test_states_that_look_like_headers_are_kept():
    labels = ["# a", "state", ",", ",b", "x t"]
    chain = mx.MarkovChain(np.full((5, 5), 0.2), labels)
    for first in labels:
        assert list(Log(chain, io.StringIO("\n".join([first, *labels]))).read()[0]) == [first, *labels]
