"""Options that are given twice, and output that cannot hold every character."""

import io
import json
import sys

import pytest

import markovexact as mx
from markovexact.cli import main

RUIN = "analyze", "gamblers-ruin", "goal=4", "--no-check"


def test_a_repeated_target_is_the_union(cli, tmp_path):
    times = json.loads(cli(*RUIN, "--target", 0, "--target", 4, "--json")[1])["hitting_times"]
    assert list(times.values()) == pytest.approx([k * (4 - k) for k in range(5)])
    mx.write(mx.models.gamblers_ruin(4).with_observables(rich=lambda x: x >= 3), tmp_path / "ruin.json")
    times = json.loads(cli("analyze", tmp_path / "ruin.json", "--target", "rich", "--target", 0, "--json")[1])
    assert list(times["hitting_times"].values()) == pytest.approx([0, 2, 2, 0, 0])


@pytest.mark.parametrize("option", ["--start", "--seed", "--sheet", "--format", "--encoding", "--html"])
def test_a_second_value_never_replaces_the_first(cli, option):
    status, _, error = cli(*RUIN, option, 1, option, 2)
    assert status == 2 and f"{option} is given twice" in error


def test_the_same_value_may_be_given_twice(cli):
    assert cli(*RUIN, "--seed", 1, "--seed", 1)[0] == 0


def test_check_drops_no_function(cli):
    status, _, error = cli("check", "two-state", "p=0.5", "q=0.5", "-", *["--f", "0,1"] * 5)
    assert status == 2 and "at most 4" in error


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_every_command_prints_in_a_small_encoding(monkeypatch, tmp_path, encoding):
    monkeypatch.chdir(tmp_path)
    mx.write(mx.MarkovChain([[0.5, 0.5], [1, 0]], ["日本", "π"]), "chain.json")

    def run(line, piped=""):
        streams = [io.TextIOWrapper(io.BytesIO(content.encode()), encoding) for content in (piped, "", "")]
        for name, stream in zip(("stdin", "stdout", "stderr"), streams, strict=True):
            monkeypatch.setattr(sys, name, stream)
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        return status, "".join(stream.detach().getvalue().decode(encoding) for stream in streams[1:])

    for line in "", "--help", "analyze --help", "check --help", "convert --help", "models", "convert chain.json 日.csv":
        assert run(line)[0] == 0
    assert "Find pi, the gaps" in run("--help")[1] and "\\u65e5\\u672c" in run("analyze chain.json --explain")[1]
    assert list(json.loads(run("analyze chain.json --json")[1])["stationary_distribution"]) == ["日本", "π"]
    assert run("check chain.json -", "\ufeff日本\nπ\n日本\n")[0] == 0
    assert run("analyze chain.json --target 月")[0] == run("analyze chain.json --月")[0] == 2


def test_a_parameter_near_1_is_taken_from_1_before_it_is_rounded(cli):
    _, out, _ = cli("analyze", "reset-walk", "theta=0.999999999999", "size=1", "--target", 0, "--json", "--no-check")
    assert json.loads(out)["hitting_times"]["1"] == pytest.approx(1e12, rel=1e-12)
