"""Tables of observed states are fitted by their headings, or refused with a call that fits them."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import markovexact as mx

PATHS = {1: [1, 1, 2, 1], 2: [2, 2, 1, 1], 3: [1, 2, 2, 2], 4: [2, 2, 1, 2]}
ROWS = [(who, time, state) for who, path in PATHS.items() for time, state in enumerate(path, 1)]
PANEL = pd.DataFrame(ROWS, columns=["id", "time", "state"])
WIDE = pd.DataFrame(PATHS.values(), columns=["t1", "t2", "t3", "t4"])
STEPS = pd.DataFrame(
    [step for path in PATHS.values() for step in zip(path[1:], path, strict=False)], columns=["to", "from"]
)


def assert_counts(chain):
    assert chain.states == [1, 2]
    assert np.asarray(chain.counts).tolist() == [[2, 3], [3, 4]]


@pytest.mark.parametrize(
    "header",
    [
        "id,time,state", "PTNUM,years,state", "patient_id,visit,status", "CustomerID,Month,Segment", "i,t,x",
        "firm,year,rating", "id,t,value", "id,period,current_state", "user,n,state", "id,k,y",
    ],
)  # fmt: skip
def test_a_panel_is_refused_with_the_call_that_fits_it(build, follow, header):
    table = PANEL.set_axis(header.split(","), axis=1).sample(frac=1, random_state=0)
    for call in lambda: build(table.to_csv(index=False), normalize=True), lambda: mx.fit(table, never_left="absorb"):
        with pytest.raises(mx.InvalidChainError, match="long form") as refusal:
            call()
        assert_counts(follow(refusal, table))


@pytest.mark.parametrize(
    "table",
    [
        PANEL[["state", "time", "id"]].assign(age=30),
        PANEL.assign(time=PANEL.time + PANEL.id / 10),
        PANEL[["id", "state"]],
        PANEL[["id", "state"]].set_axis(["id", "mood"], axis=1),
        PANEL.set_index(["id", "time"]),
        PANEL.set_index(["time", "id"]).state,
        PANEL.set_index("id").state,
    ],
)
def test_other_long_forms(follow, table):
    with pytest.raises(mx.InvalidChainError, match="long form") as refusal:
        mx.fit(table)
    assert_counts(follow(refusal, table))


def test_a_missed_wave_is_no_step(follow):
    table = PANEL.drop(index=1)
    with pytest.raises(mx.InvalidChainError) as refusal:
        mx.fit(table)
    assert np.asarray(follow(refusal, table).counts).tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    "rows", [ROWS, list(map(list, ROWS)), np.array(ROWS), pd.DataFrame(ROWS, columns=["Kunde", "Jahr", "Zustand"])]
)
def test_a_panel_without_known_headings(follow, rows):
    with pytest.raises(mx.InvalidChainError, match="ambiguous") as refusal:
        mx.fit(rows, never_left="absorb")
    assert_counts(follow(refusal, PANEL))


@pytest.mark.parametrize("header", [False, ["Kunde", "Jahr", "Zustand"]])
def test_a_file_with_the_shape_of_a_panel(tmp_path, follow, header):
    PANEL.to_csv(tmp_path / "panel.csv", index=False, header=header)
    with pytest.raises(mx.InvalidChainError, match="ambiguous") as refusal:
        mx.read(tmp_path / "panel.csv", normalize=True)
    assert_counts(follow(refusal, PANEL))


def test_observed_steps_are_no_chain(build, follow):
    table = STEPS.assign(year=2020)
    with pytest.raises(mx.InvalidChainError, match="observed step") as refusal:
        build(table.to_csv(index=False), normalize=True)
    assert_counts(follow(refusal, table))


@pytest.mark.parametrize(
    "table",
    [
        WIDE,
        WIDE.assign(id=[7, 8, 9, 10]),
        WIDE.set_axis([1, 2, 3, 4]),
        WIDE.set_axis(["baseline", "month 6", "month 12", "month 18"], axis=1),
        WIDE.set_axis(["mon", "tue", "wed", "thu"], axis=1),
        pd.read_csv(io.StringIO(WIDE.to_csv())),
        pd.DataFrame(PATHS, index=pd.date_range("2020", periods=4)),
        pd.DataFrame(PATHS).add_prefix("chain_"),
        PANEL.pivot(index="time", columns="id", values="state"),
        PANEL.pivot(index="id", columns="time", values="state").reset_index(),
        STEPS.assign(id=range(12)),
        pd.DataFrame({"mood": [state for path in PATHS.values() for state in [*path, None]]}),
    ],
)
def test_paths_in_a_frame(table):
    assert_counts(mx.fit(table))


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        (WIDE.assign(sex=[1, 2, 2, 1]), "'sex'"),
        (WIDE.set_axis(["mon", "tue", "wed", "thu"], axis=1).assign(town=list("wxyz")), "'town'"),
        (WIDE.assign(income1=[5, 6, 7, 8], income2=[6, 7, 8, 9]), "'income1'"),
        (PANEL.set_axis(["id", "k", "y"], axis=1).assign(z=1), "long form"),
        (WIDE.iloc[:, ::-1], "order of time"),
        (WIDE.set_axis(pd.date_range("2020", periods=4)[::-1].astype(str), axis=1), "order of time"),
        (pd.Series([1, 2, 2], pd.date_range("2020", periods=3)[::-1]), "sort_index"),
        (STEPS.assign(arm=[1, 2] * 6), "'arm'"),
        (STEPS.value_counts().reset_index(), "'count'.*MarkovChain"),
        (pd.crosstab(STEPS["from"], STEPS["to"]), "MarkovChain"),
        (np.array([[0.9, 0.1], [0.6, 0.4]]), "MarkovChain"),
        (np.array([[k, k % 2, 1] for k in range(8)]), "first column"),
        ("visits.csv", "is a file"),
        (Path("visits"), "is a file"),
        (io.StringIO("a\nb\na"), "is a file"),
        (["a", "NA", "b", "a"], "'NA'.*states="),
        (["1", ".", "2", "1"], "'.'.*states="),
    ],
)
def test_what_is_not_a_path_is_named(paths, message):
    with pytest.raises(mx.InvalidChainError, match=message):
        mx.fit(paths, never_left="absorb")


@pytest.mark.parametrize(
    "times",
    [
        "Nov,Dec,Jan,Feb", "Tue,Wed,Thu,Fri", "Q3_2019,Q4_2019,Q1_2020,Q2_2020", "Nov-19,Dec-19,Jan-20,Feb-20",
        "11/30/2019,12/31/2019,1/31/2020,2/29/2020", "November 2019,December 2019,January 2020,February 2020",
    ],
)  # fmt: skip
def test_dates_must_be_in_the_order_of_time_and_not_of_the_alphabet(times):
    table = WIDE.set_axis(times.split(","), axis=1)
    assert_counts(mx.fit(table))
    for wrong in table.sort_index(axis=1), table.iloc[:, ::-1]:
        with pytest.raises(mx.InvalidChainError, match="order of time"):
            mx.fit(wrong)


@pytest.mark.parametrize(
    "gap", [None, np.nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT", "s"), np.ma.masked, "nan", "<NA>", ""]
)
def test_a_missing_value_is_a_gap(gap):
    assert_counts(mx.fit([state for path in PATHS.values() for state in [gap, *path]]))


def test_gaps_in_arrays():
    padded = np.array([[*path, 0] for path in PATHS.values()])
    assert_counts(mx.fit(np.ma.masked_equal(padded, 0)))
    assert_counts(mx.fit(np.ma.masked_equal(padded.ravel(), 0)))
    texts = mx.fit(np.array([["a", "b", "a", np.nan], ["b", "a", "a", "b"]]))
    assert (texts.states, texts.probability("a", "b")) == (["a", "b"], 2 / 3)


def test_states_settle_whether_na_is_one():
    path = ["a", "NA", "a", "a"]
    assert mx.fit(path, ["a"]).counts["a", "a"] == 1
    assert mx.fit(path, ["a", "NA"]).probability("a", "NA") == 0.5


def test_short_paths_are_not_taken_for_a_panel():
    rng = np.random.default_rng(0)
    for _ in range(200):
        paths = rng.integers(1, rng.integers(3, 6), (rng.integers(6, 30), 3))
        assert np.asarray(mx.fit(paths, never_left="absorb").counts).sum() == 2 * len(paths)
