"""A file and a DataFrame with the same headings give the same chain, or the same refusal."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import markovexact as mx

COUNTS = "a,a,72\na,b,8\nb,a,30\nb,b,20\n"
BACKWARDS = "a,a,72\nb,a,8\na,b,30\nb,b,20\n"


def assert_is_the_chain(chain, a="a", b="b"):
    assert set(chain.states) == {a, b}
    assert (chain.probability(a, b), chain.probability(b, a)) == pytest.approx((0.1, 0.6))


PAIRS = [
    "from,to", "src,dst", "source,target", "current,next", "previous,current", "prev_state,state", "t,t+1",
    "state_t,state_t1", "state_t-1,state_t", "rating_2019,rating_2020", "oldGrade,newGrade", "before,after", "i,j",
    "s,s'", "X_n,X_{n+1}", "FromState,ToState", "start,end", "2019,2020", "wave1,wave2", "grade,grade_next",
    "last_year,this_year", "from_id,to_id", "Origin City,Destination City", "state_lag1,state",
    "L.state,state", "state,F.state", "StatusBOP,StatusEOP", "Q4 2019,Q1 2020", "Dec 2019,Jan 2020", "prev2,prev1",
    "2019-12-31,2020-06-30", "home_1_year_ago,home", "rating,rating_12m_ahead", "past,present", "from_Dec,to_Jan",
]  # fmt: skip


@pytest.mark.parametrize("pair", PAIRS)
def test_headings_give_a_lists_direction(build, pair):
    first, second = pair.split(",")
    assert_is_the_chain(build(f"{first},{second},count\n{COUNTS}", normalize=True))
    assert_is_the_chain(build(f"{second},{first},count\n{BACKWARDS}", normalize=True))


@pytest.mark.parametrize(
    "pair", ["Jan,Feb", "Q1,Q3", "Dec-19,Jan-20", "first,last", "now,then", "entry,exit", "12/31/2019,6/30/2020"]
)
def test_headings_that_only_suggest_a_direction_turn_nothing(build, pair):
    first, second = pair.split(",")
    assert_is_the_chain(build(f"{first},{second},count\n{COUNTS}", normalize=True))
    with pytest.raises(mx.InvalidChainError, match="ambiguous"):
        build(f"{second},{first},count\n{BACKWARDS}", normalize=True)


@pytest.mark.parametrize("names", [("Q1", "Q2"), ("Q4", "Q1"), ("Dec", "Jan"), ("Q4 2019", "Q1 2020")])
def test_quarters_are_no_rates_and_the_year_may_turn(names):
    table = pd.DataFrame([[72, 8], [30, 20]], list("ab"), list("ab")).rename_axis(index=names[0], columns=names[1])
    assert_is_the_chain(mx.MarkovChain(table, normalize=True))


@pytest.mark.parametrize(
    "text",
    [
        *(f"{corner},a,b\na,72,30\nb,8,20\n" for corner in ["to\\from", "To / From", "next", "t+1", "end_state"]),
        *(f"{corner},a,b\na,72,8\nb,30,20\n" for corner in ["from\\to", "state", "Lead status", "Interest rate"]),
        "loan to value,a,b\na,72,8\nb,30,20\n",
        "To ↓ From →,a,b\na,72,30\nb,8,20\n",
        "To →,a,b\na,72,8\nb,30,20\n",
        ",from_a,from_b\nto_a,72,30\nto_b,8,20\n",
        ",Previous b,Previous a\nCurrent a,30,72\nCurrent b,20,8\n",
        ",a (t),b (t)\na (t+1),72,30\nb (t+1),8,20\n",
        ",2020 a,2020 b\n2021 a,72,30\n2021 b,8,20\n",
        "from_a,from_b\n72,30\n8,20\n",
        "from,to_b,to_a\na,8,72\nb,20,30\n",
        ",p_a,p_b\na,0.9,0.1\nb,0.6,0.4\n",
        ",,a,,b\na,,72,,8\nb,,30,,20\n",
        ",state,a,b\n0,b,30,20\n1,a,72,8\n",
        ",N,a,b\na,80,0.9,0.1\nb,50,0.6,0.4\n",
        ",Total,a,b\nTotal,130,102,28\na,80,72,8\nb,50,30,20\n",
        ",a,b,Total\na,90,10,100\nb,60,40,100\nTotal,78,22,100\n",
        "from,,to,,count,probability\na,,a,,72,.9\na,,b,,8,.1\nb,,a,,30,.6\nb,,b,,20,.4\n",
        "from,to,p,colour\na,a,.9,red\na,b,.1,tan\nb,a,.6,red\nb,b,.4,red\n",
        '"","Var1","Var2","Freq"\n"1","a","a",72\n"2","a","b",8\n"3","b","a",30\n"4","b","b",20\n',
        "from,to,count,model\n" + COUNTS.replace("\n", ",first\n"),
        f"from,to,trips\n{COUNTS}",
        f"zone,previous,Anzahl\n{BACKWARDS}",
        f"von,nach,Anzahl\n{COUNTS}",
        f"from,to,count\n{COUNTS}Total,Total,130\n",
        f"from,to,count\n{COUNTS}a,Total,80\nb,Total,50\n",
        f"from,to,count\n{COUNTS}a,Total,80\nb,Total,50\nTotal,Total,130\n",
        ",a,b,Total 2001\na,72,8,80\nb,30,20,50\nTotal 2011,102,28,130\n",
        ",a,b,Check\na,0.9,0.1,1\nb,0.6,0.4,1\n",
        "edge_id,from,to,n\n11,a,a,72\n12,a,b,8\n13,b,a,30\n14,b,b,20\n",
        "from_code,from_name,to_code,to_name,n\na,x,a,x,72\na,x,b,y,8\nb,y,a,x,30\nb,y,b,y,20\n",
        f"from,to,Q1\n{COUNTS}",
        f"state_x,state_y,n\n{COUNTS}",
    ],
)
def test_ordinary_forms(build, text):
    assert_is_the_chain(build(text, normalize=True))


@pytest.mark.parametrize(
    ("text", "states"),
    [
        (",X0,X30\n0,0.9,0.1\n30,0.6,0.4\n", (0, 30)),
        (",X.1,X1\n-1,0.9,0.1\n1,0.6,0.4\n", (-1, 1)),
        (",to -1,to 1\nfrom -1,0.9,0.1\nfrom 1,0.6,0.4\n", (-1, 1)),
        (",High.risk,Low.risk\nLow risk,0.1,0.9\nHigh risk,0.4,0.6\n", ("Low risk", "High risk")),
        (",A.,A..1\nA+,0.9,0.1\nA-,0.6,0.4\n", ("A+", "A-")),
        ("state,State 2,State 1\n1,0.1,0.9\n2,0.4,0.6\n", (1, 2)),
        (",S1,S0\n0,0.9,0.1\n1,0.6,0.4\n", ("S1", "S0")),
        ("New York,New Jersey\n0.9,0.1\n0.6,0.4\n", ("New York", "New Jersey")),
        (",Partial,Total\nPartial,9,1\nTotal,6,4\n", ("Partial", "Total")),
        (",NA,EU\nNA,9,1\nEU,6,4\n", ("NA", "EU")),
        (",None,Mild\nNone,9,1\nMild,6,4\n", ("None", "Mild")),
    ],
)
def test_spellings_of_states(build, text, states):
    assert_is_the_chain(build(text, normalize=True), *states)


@pytest.mark.parametrize(
    "text",
    [
        "rate,a,b\na,0,8\nb,30,0\n",
        ",rate_a,rate_b\na,0,8\nb,30,0\n",
        "from,to,rate_per_min\na,b,8\nb,a,30\n",
        "from,to,events,person_years,rate\na,b,16,2,8\nb,a,90,3,30\n",
        "u,v,rate\na,b,8\nb,a,30\n",
        "to,from,Failure Rate (1/h)\nb,a,8\na,b,30\n",
        "from,to,rate_per_year,se,n,source\na,b,8,1,4,x\nb,a,30,2,5,y\n",
    ],
)
def test_rates(build, text):
    chain = build(text, continuous=True)
    assert (type(chain), chain.rate("a", "b"), chain.rate("b", "a")) == (mx.ContinuousChain, 8, 30)


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("from,to,{},model\na,b,1,x\nb,a,2,x\na,b,3,y\nb,a,4,y\n", "'model'"),
        ("year,from,to,{}\n2019,a,b,1\n2019,b,a,2\n2020,a,b,3\n2020,b,a,4\n", "'year'"),
        ("from,to,{},note\na,b,1,old\nb,a,2,old\na,b,3,new\nb,a,4,new\n", "'note'"),
        ("from,to,{},unit\na,b,3,day\nb,a,2,year\n", "'unit' is not understood"),
        ("from,to,mean_time\na,b,2.5\nb,a,3\n", "'mean_time'"),
        ("state_t,state_t_1,{}\na,b,1\nb,a,2\n", r"t\+1 or t-1"),
        ("from,to,{}\na,b,1\nb,a,2\na,nan,3\n", "'nan' is a missing value"),
        ("from,to,{}\na,b,1\nb,a,2\na,NA,3\n", "'NA' is a state or a missing value"),
        ("from,to,{}\na,b,1\nb,a,2\n\\N,a,3\n", "is a missing value"),
        ("from,to,{}\na,b,1\nb,a,2\n(blank),a,3\n", "is a missing value"),
        ("from,to,{},hazard_ratio\na,b,3,1\nb,a,2,0.7\n", "'hazard_ratio' is not understood"),
        ("from,to,p\na,b,1\nb,a,1\na,b,0.5\na,a,0.5\nb,a,1\n", "several models"),
        (",Gesamt,a,b\nGesamt,38.1,30,8\na,8,0,8\nb,30.1,30,0\n", "'Gesamt'.*totals"),
        (",a,b,Total loss\na,0.25,0.25,0.5\nb,0.1,0.4,0.5\n", "column for 'Total loss', but no row"),
        ("New rating,a,b\na,0,30\nb,8,0\n", "ambiguous.*'New rating'"),
        ("to,to_a,to_b\nfrom_a,0,30\nfrom_b,8,0\n", "ambiguous.*'to'"),
        (",a,b,Gesamt\na,0,8,8\nb,30,0,30\nGesamt,30,8,38\n", "'Gesamt'.*totals"),
        (",a,b,Total\na,0,8,100\nb,30,0,50\n", "'Total'.*totals"),
        (",a,b,D\na,0,8,1\nb,30,0,1\n", "column for 'D', but no row"),
        (",a1,a2\nb1,0,8\nb2,30,0\n", "no column for 'b1', 'b2'"),
        ("id,t1,t2,t3\n1,1,2,1\n2,2,2,1\n3,1,1,3\n", "observed path.*mx.fit"),
    ],
)
def test_what_could_change_the_chain_is_named(build, text, message, continuous):
    with pytest.raises(mx.InvalidChainError, match=message):
        build(text.format("rate" if continuous else "count"), continuous, normalize=True)


def counted_by_pandas(steps, rows, columns):
    one, other, ones = steps[rows], steps[columns], steps.assign(n=1)
    by = "index" if rows == "current" else "columns"
    return {
        "crosstab": lambda: pd.crosstab(one, other),
        "margins": lambda: pd.crosstab(one, other, margins=True),
        "normalized": lambda: pd.crosstab(one, other, margins=True, normalize=by),
        "joint": lambda: pd.crosstab(one, other, margins=True, margins_name="Total", normalize=True),
        "categories": lambda: pd.crosstab(one.astype("category"), other.astype("category")),
        "floats": lambda: pd.crosstab(one, other.astype(float)),
        "nullable": lambda: pd.crosstab(one, other).convert_dtypes(),
        "reset": lambda: pd.crosstab(one, other, margins=True).reset_index(),
        "stacked": lambda: pd.crosstab(one, other, margins=True).stack(),
        "pivot": lambda: ones.pivot_table(index=rows, columns=columns, values=["n"], aggfunc="sum"),
        "size": lambda: steps.groupby([rows, columns]).size(),
        "unstacked": lambda: steps.groupby([rows, columns]).size().unstack(),
        "value_counts": lambda: steps[[rows, columns]].value_counts().reset_index(),
    }


STEPS = pd.DataFrame([(1, 1)] * 72 + [(1, 2)] * 8 + [(2, 1)] * 30 + [(2, 2)] * 20, columns=["current", "next"])


@pytest.mark.parametrize("axes", [("current", "next"), ("next", "current")])
@pytest.mark.parametrize("name", counted_by_pandas(STEPS, "current", "next"))
def test_what_pandas_counts_and_saves(tmp_path, name, axes):
    table = counted_by_pandas(STEPS, *axes)[name]()
    assert_is_the_chain(mx.MarkovChain(table, normalize=True), 1, 2)
    table.to_csv(tmp_path / "table.csv")
    table.to_excel(tmp_path / "table.xlsx")
    for file in tmp_path.iterdir():
        assert_is_the_chain(mx.read(file, normalize=True), 1, 2)


@pytest.mark.parametrize("orient", ["columns", "index", "records", "split", "table"])
def test_json_from_pandas(tmp_path, orient):
    path = tmp_path / "table.json"
    STEPS[["next", "current"]].value_counts().reset_index().to_json(path, orient=orient)
    assert_is_the_chain(mx.read(path, normalize=True), 1, 2)
    pd.crosstab(STEPS.current, STEPS.next, normalize="index").to_json(path, orient=orient)
    assert_is_the_chain(mx.read(path, transpose=orient == "columns"), 1, 2)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 4), min_size=3, max_size=25), st.booleans(), st.booleans())
@example([0, 0, 1], False, False)
def test_a_crosstab_gives_the_frequencies_of_steps_or_names_the_state_never_left(path, margins, transposed):
    ends = pd.Series(path[:-1], name="now"), pd.Series(path[1:], name="next")
    table = pd.crosstab(*ends[:: -1 if transposed else 1], margins=margins)
    if path[-1] not in path[:-1]:
        with pytest.raises(mx.InvalidChainError, match=f"for {path[-1]}"):
            mx.MarkovChain(table, normalize=True)
        return
    chain, steps = mx.MarkovChain(table, normalize=True), list(zip(*ends, strict=True))
    assert set(chain.states) == set(path)
    for x, y in steps:
        assert chain.probability(x, y) == pytest.approx(steps.count((x, y)) / path[:-1].count(x))


def test_frames_with_one_labelled_axis_or_other_states():
    rows = [[0.9, 0.1], [0.6, 0.4]]
    assert_is_the_chain(mx.MarkovChain(pd.DataFrame(rows, columns=[1, 2])), 1, 2)
    assert_is_the_chain(mx.MarkovChain(pd.DataFrame(rows, index=[1, 2])), 1, 2)
    assert_is_the_chain(mx.MarkovChain(pd.DataFrame(rows)[[1, 0]], "ab"))
    reordered = mx.MarkovChain(pd.DataFrame(rows, list("ab"), list("ab")), "ba")
    assert_is_the_chain(reordered)
    assert reordered.states == ["b", "a"]
    assert_is_the_chain(mx.MarkovChain(mx.MarkovChain(rows, [(0, "a"), (1, "b")]).to_pandas()), (0, "a"), (1, "b"))


@pytest.mark.parametrize(
    ("text", "states"),
    [
        (",a,b\na,72,30\nb,8,20\n\nRows: to; columns: from\n", "ab"),
        ("# columns: 2019, rows: 2020\n,a,b\na,72,30\nb,8,20\n", "ab"),
        (",,2001,\n,,a,b\n2011,a,72,30\n,b,8,20\n", "ab"),
        ("# a, b\n0.9 0.1\n0.6 0.4\n", "ab"),
        ("#1,#2\n0.9,0.1\n0.6,0.4\n", ("#1", "#2")),
        (f" from | to | n\n------+----+---\n{COUNTS.replace(',', ' | ')}(4 rows)\n", "ab"),
    ],
)
def test_what_stands_around_a_table_in_a_file(tmp_path, text, states):
    (tmp_path / "table.txt").write_text(text)
    assert_is_the_chain(mx.read(tmp_path / "table.txt", normalize=True), *states)


def test_stacked_lists_of_rates_are_not_added_up(tmp_path):
    (tmp_path / "table.csv").write_text("from,to,rate\na,b,1\nb,a,2\n" * 2)
    with pytest.raises(mx.InvalidChainError, match="Line 4 repeats the header"):
        mx.read(tmp_path / "table.csv")


def test_mappings_with_totals():
    table = pd.crosstab(STEPS.current, STEPS.next, margins=True)
    assert_is_the_chain(mx.MarkovChain(table.to_dict("index"), normalize=True), 1, 2)
    failing = mx.ContinuousChain({"none": {"some": 1, "total": 1}, "some": {"none": 1, "total": 1}, "total": {}})
    assert failing.hitting_times("total")["none"] == 1


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.crosstab(pd.Series(["a", None, "a"]), pd.Series([None, "a", "a"]), dropna=False), "missing value"),
        (pd.DataFrame({"from": ["a", "a"], "to": ["a", pd.NA], "count": [1, 2]}), "missing value"),
        (pd.DataFrame([[1, None], [1, 1]], list("ab"), list("ab")), r"\('a', 'b'\) is missing"),
        (pd.crosstab(STEPS.current, STEPS.next, margins=True, margins_name="Gesamt", normalize="index"), "'Gesamt'"),
        ({"a": {"a": 1, np.nan: 1}, np.nan: {"a": 1}}, "missing value"),
        (
            pd.crosstab(
                STEPS.current.astype(str),
                STEPS.next.astype(str),
                margins=True,
                margins_name="overall %",
                normalize="index",
            ),
            "'overall %'",
        ),
        (STEPS.assign(user_id=STEPS.index).groupby(["current", "next"]).count(), "'user_id'.*call it count"),
        (pd.DataFrame([[1, pd.NA], [1, 1]]), r"\(0, 1\)"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 2), r"\(0, 1\)"),
        (pd.concat(dict.fromkeys("xy", pd.DataFrame(np.eye(2))), names=["model"]), "'model'"),
        (STEPS.value_counts().reset_index().pivot_table("count", "current", "next", margins=True), "'All'"),
        (pd.DataFrame(np.eye(2), index=[0, 1], columns=[1, 2]), "no row for 2"),
        (pd.DataFrame(np.eye(2), columns=["1", "0"]), "ambiguous"),
    ],
)
def test_frames_that_are_refused(table, message):
    with pytest.raises(mx.InvalidChainError, match=message):
        mx.MarkovChain(table, normalize=True)
