"""Files on the command line: reading options, `convert`, and `--f`."""

import json

import numpy as np
import pytest

import markovexact as mx

WEATHER = ",dry,wet,snow\ndry,0.5,0.25,0.25\nwet,0.5,0.25,0.25\nsnow,0.5,0.25,0.25\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "weather.csv").write_text(WEATHER)
    return tmp_path


def analyzed(cli, *arguments):
    status, out, err = cli("analyze", *arguments, "--json", "--no-check")
    assert (status, err) == (0, "")
    return json.loads(out)


def test_convert_replaces_only_on_request(cli, folder):
    assert cli("convert", "weather.csv", "out.json", "--exact")[0] == 0
    status, _, err = cli("convert", "hard-core", "rows=1", "cols=2", "out.json")
    assert (status, "--force" in err, mx.read("out.json").arithmetic) == (2, True, "rational")
    assert cli("convert", "hard-core", "rows=1", "cols=2", "out.json", "--force")[0] == 0
    assert mx.read("out.json").states[1] == (0, 1)
    (folder / "out.lab").write_text("mine")
    assert cli("convert", "weather.csv", "out.tra")[0] == 2
    assert not (folder / "out.tra").exists()


def test_convert_says_what_is_lost(cli):
    assert "does not keep the chain's labels." in cli("convert", "weather.csv", "out.mtx")[1]


def test_the_report_says_what_normalize_changed(cli, folder):
    (folder / "rounded.csv").write_text("0.333,0.666\n0.5,0.5\n")
    status, _, err = cli("analyze", "rounded.csv")
    assert (status, "--normalize" in err) == (2, True)
    assert "0.999" in cli("analyze", "rounded.csv", "--normalize", "--no-check")[1]


def test_parameters_of_a_file(cli, folder):
    (folder / "open.csv").write_text("1-p,p\n1,0\n")
    assert analyzed(cli, "open.csv", "--exact")["stationary_distribution"]["1"] == "p/(p + 1)"
    assert analyzed(cli, "open.csv", "p=1/2", "--exact")["stationary_distribution"]["1"] == "1/3"
    assert analyzed(cli, "open.csv", "p=1/2")["stationary_distribution"]["1"] == pytest.approx(1 / 3)
    assert cli("analyze", "open.csv", "q=1")[0] == 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (None, "0.5,2,10"),
        (None, "[1/2, 2, 1e1]"),
        (None, "0,5; 2; 10"),
        (None, "snow=10,dry=50%,wet=2"),
        ("f.txt", "0.5\n2\n10\n"),
        ("f.txt", "0.5 2 10"),
        ("f.csv", "\ufeffCosts\r\n\r\ncost\r\n0.5\r\n2\r\n10\r\n"),
        ("f.csv", "cost\n0,5\n2\n10\n"),
        ("f.csv", "state;cost\nSnow;10\ndry;0,5\nwet;2\nTotal;12,5\n"),
        ("f.csv", "cost,state,remark\n10,snow,cold\n0.5,dry,\n2,wet,\n"),
        ("f.csv", ",0\nwet,2\ndry,0.5\nsnow,10\n"),
        ("f.csv", '"","x"\n"1",0.5\n"2",2\n"3",10\n'),
        ("f.csv", ",state,cost\n0,snow,10\n1,dry,0.5\n2,wet,2\n"),
        ("f.csv", "state,cost\nsnow,10\ndry,0.5\nwet,2\nAll,12.5\n"),
        ("f.txt", "# snow dry wet\n10 0.5 2\n"),
        ("f.csv", "snow,dry,wet\n10,0.5,2\n"),
        ("f.csv", ",snow,dry,wet\ncost,10,0.5,2\n"),
        ("f.json", "[0.5, 2, 10]"),
        ("f.json", '{"snow": 10, "wet": 2, "dry": "1/2"}'),
    ],
)
def test_functions_as_users_save_them(cli, folder, name, text):
    if name:
        (folder / name).write_text(text, encoding="utf-8", newline="")
    (results,) = analyzed(cli, "weather.csv", "--exact", "--f", name or text)["observables"].values()
    assert results["mean"] == "13/4"


def test_a_column_headed_state_outranks_the_row_numbers(cli, folder):
    (folder / "bare.csv").write_text("0.9,0.1\n0.6,0.4\n")
    (folder / "f.csv").write_text(",state,cost\n0,1,7\n1,0,0\n")
    found = analyzed(cli, "bare.csv", "--exact", "--f", "f.csv")["observables"]
    assert {name: results["mean"] for name, results in found.items()} == {"cost": "1"}


def test_several_functions_and_numbered_states(cli, folder):
    (folder / "f.csv").write_text("x,gain,loss\n1,5,0\n-1,0,3\n0,0,0\n")
    np.save("g.npy", [1, 0, 0])
    found = analyzed(cli, "reset-walk", "theta=1/2", "size=1", "--exact", "--f", "f.csv", "--f", "g.npy")["observables"]
    assert {name: results["mean"] for name, results in found.items()} == {"gain": "5/3", "loss": "1", "g": "1/3"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\n2\n", "2 values"),
        ("0,5\n1,5\n2,5\n", "ambiguous"),
        ("dry,1\nwet,2\n", "no value for 'snow'"),
        ("dry,1\nwet,2\nsleet,3\n", "'sleet' is not a state"),
        ("dry,1\nwet,2\nsnow,3\nwet,4\n", "duplicate"),
        ("dry,1\nwet,\nsnow,3\n", "Line 2 has no number"),
        ("state,f\ndry,n/a\nwet,2\nsnow,3\n", "Line 2: 'n/a'"),
        ("1\nn/a\n3\n", "Line 2"),
        ("5,1\n7,2\n6,3\n", "ambiguous"),
        ("n/a\n2\n3\n", "2 values"),
    ],
)
def test_faulty_functions(cli, folder, text, message):
    (folder / "f.csv").write_text(text)
    status, _, err = cli("analyze", "weather.csv", "--f", "f.csv")
    assert status == 2
    assert message in err
