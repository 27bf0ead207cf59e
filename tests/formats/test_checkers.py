"""Matrix Market, PRISM's and Storm's explicit files, and DRN."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.io
import sympy

import markovexact as mx
from markovexact.formats import bulk

# From 0, toss until the second head: state 2 is final.
MOVES = "0 0 0.75\n0 1 0.25\n1 1 1/2\n1 2 .5 toss\n"
PRISM = {
    ".tra": "# Transitions (DTMC)\n3 4\n" + MOVES,
    ".sta": "# States\n(heads,done)\n0:(0,false)\n1:(1,false)\n2:(-2,true)\n",
    ".lab": '# Labels\n0="init" 1="done"\n0: 0\n2: 1\n',
    "1.srew": '# Reward structure "cost"\n# State rewards\n3 2\n0 1\n1 2.5\n',
    "1.trew": '# Reward structure "cost"\n# Transition rewards\n3 1\n1 2 10\n',
}
STORM = {
    ".tra": "DTMC\n0 0 0.75\n0 1 0.25\n1 1 0.5\n1 2 0.5\n",
    ".lab": "#DECLARATION\ninit done\n#END\n0 init\n2 done\n",
    ".cost.state.rew": "0 1\n1 2.5\n",
    ".cost.trans.rew": "1 2 10\n",
}
DRN = """// A comment
@type: {kind}
@parameters
{parameters}
@placeholders
$10 : {half}
$1 : 1/4
@reward_models
cost other\x20
@nr_states
3
@model
state 0 !1 [1, 0] init
// [heads=0]
	action toss [0, 0]
		0 : 0.75
		1 : $1
state 1 "one [head]" [2.5, 0]
	action 0 [5, 0]
		1 : {rest}
		2 : $10
state 2 [0, 7] done
	action 0
		2 : 1
"""
PLAIN_DRN = DRN.format(kind="DTMC", parameters="", half="1/2", rest="0.5")


def model(folder, files, stem="coin", **options):
    for ending, text in files.items():
        (folder / f"{stem}{ending}").write_text(text)
    return mx.read(folder / f"{stem}{next(iter(files))}", **options)


@pytest.mark.parametrize(
    "files",
    [
        PRISM,
        STORM,
        PRISM | {".tra": "3 4\n0 0.75:0 0.25:1\n1 0.5:1:toss 0.5:2\n"},
        PRISM | {".tra": "3 5\n- 0\n0 0 0.5 a\n0 0 0.25 b\n0 1 0.25\n1 2 0.5\n1 1 0.5\n"},
        STORM | {".tra": STORM[".tra"].partition("\n")[2]},
        {".pexp": "\n".join(PRISM.values())},
        {".drn": PLAIN_DRN},
    ],
)
def test_every_form_of_one_model(tmp_path, arithmetic, files):
    chain = model(tmp_path, files, arithmetic=arithmetic.name)
    assert chain.absorbing_states == [2]
    assert chain.observables["init"] == [1, 0, 0]
    assert arithmetic.equal(chain.hitting_times("done")[0], 6)
    assert arithmetic.equal(chain.total_reward("cost", "done")[0], 4 + 5 + 10)


def test_companions(tmp_path):
    model(tmp_path, STORM | {".tra": "dtmc\n0 1 1\n1 2 1\n"}, "coin.v2")
    model(tmp_path, PRISM, "coin1")
    assert list(model(tmp_path, {".tra": PRISM[".tra"]}).observables) == []
    chain = mx.read(tmp_path / "coin.tra", companions=[tmp_path / "coin1.sta"], valuations=True)
    assert chain.states == [(0, False), (1, False), (-2, True)]


def test_rates(read):
    for text, name in [
        ("cTmC\n0 0 7\n0 1 0.25\n1 0 1e3\n", "a.tra"),
        ("# Transitions (CTMC)\n2 2\n0 1 1/4\n1 0 1000", "b.tra"),
    ]:
        assert read(text, name).to_scipy().toarray().tolist() == [[-0.25, 0.25], [1000, -1000]]
    slow = "2 2\n0 1 0.25\n1 0 0.5\n"
    with pytest.raises(mx.InvalidChainError, match="--continuous"):
        read(slow, "c.tra")
    assert read(slow, "c.tra", continuous=True).rate(0, 1) == 0.25
    chain = read(DRN.format(kind="CTMC", parameters="", half="3", rest="1"), "d.drn")
    assert chain.observables["cost"] == [1, 2.5 + 5 * 4, 0]
    assert chain.observables["one [head]"] == [0, 1, 0]


def test_parametric(read):
    chain = read(DRN.format(kind="DTMC", parameters="E ", half="(E)/(1)", rest="(-1 * (E+(-1)))/(1)"), "p.drn")
    assert sympy.simplify(chain.hitting_times("done")[0] - 4 - 1 / sympy.Symbol("E")) == 0


def test_ten_digits_are_accepted_in_fractions_too(read):
    text = "dtmc\n" + "".join(f"{i} {j} 0.3333333333\n" for i in range(3) for j in range(3))
    assert read(text, "a.tra").stationary_distribution()[0] == pytest.approx(1 / 3)
    assert read(text, "a.tra", arithmetic="rational").probability(0, 1) == Fraction(1, 3)
    with pytest.raises(mx.InvalidChainError, match="--normalize"):
        read(text.replace("0.3333333333", "0.333"), "a.tra", arithmetic="rational")


MTX = "%%MatrixMarket matrix {} \n% note\n\n{}"


@pytest.mark.parametrize(
    ("kind", "body", "rows"),
    [
        ("Coordinate REAL general", "2 2 4\n2 1 1\n1 1 1/3\n1 2 1/3\n1 2 1/3", [[1, 2], [3, 0]]),
        ("array real general", "2 2\n1\n3\n2\n0", [[1, 2], [3, 0]]),
        ("array integer symmetric", "3 3\n1\n2\n3\n4\n5\n6", [[1, 2, 3], [2, 4, 5], [3, 5, 6]]),
        ("coordinate pattern symmetric", "2 2 2\n2 1\n2 2", [[0, 1], [1, 1]]),
    ],
)
def test_matrix_market(read, kind, body, rows):
    chain = read(MTX.format(kind, body), "m.mtx", arithmetic="rational", normalize=True)
    assert chain.to_sympy().tolist() == [[Fraction(x, sum(row)) for x in row] for row in rows]


def test_matrix_market_with_scipy(tmp_path):
    chain, path = mx.models.hard_core(2, 3, p=0.3), tmp_path / "m.mtx"
    mx.write(chain, path)
    assert np.array_equal(scipy.io.mmread(path, spmatrix=False).toarray(), chain.to_scipy().toarray())
    scipy.io.mmwrite(path, chain.to_scipy().toarray())
    assert np.array_equal(mx.read(path).to_scipy().toarray(), chain.to_scipy().toarray())


@pytest.mark.parametrize(
    ("extension", "parser"),
    [
        ("tra", "checkers.explicit.parse_lines"),
        ("pexp", "checkers.explicit.parse_lines"),
        ("mtx", "matrix_market.parse_lines"),
        ("drn", "checkers.drn._parsed_moves"),
    ],
)
def test_large_files_read_in_bulk(tmp_path, monkeypatch, extension, parser):
    chain = mx.models.hard_core(3, 3, p=0.3)
    mx.write(chain, tmp_path / f"m.{extension}")
    monkeypatch.setattr(bulk, "LARGE", 0)
    monkeypatch.setattr(bulk, "_PIECE", 2000)
    monkeypatch.setattr(bulk, "_LEAST_ROWS", 1)
    monkeypatch.setattr(f"markovexact.formats.{parser}", None)
    assert (mx.read(tmp_path / f"m.{extension}", companions=[]).to_scipy() != chain.to_scipy()).nnz == 0


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({".tra": "mdp\n0 0 1 1\n"}, "decision process"),
        ({".tra": "# Transitions (MDP)\n1 1 1\n0 0 0 1\n"}, "decision process"),
        ({".tra": "2 3 3\n0 0 1 1\n0 1 0 1\n1 0 1 1\n"}, "decision process"),
        ({".tra": "2 2\n0 1 [0.5,1]\n1 0 [1,1]\n"}, "interval"),
        ({".tra": "P = sparse(2,2);\n"}, "Matlab"),
        ({".tra": "3 5\n" + MOVES}, "promises 5 transitions"),
        ({".tra": "2 4\n" + MOVES}, "state 2"),
        ({".tra": "dtmc\n0 0 0.5\n0 0 0.5\n"}, "twice"),
        ({".tra": f"{10**15} 1\n0 0 1\n"}, "claims"),
        ({".tra": f"dtmc\n0 {10**9} 1\n"}, "claims"),
        ({".lab": PRISM[".lab"]}, r"\.tra"),
        (PRISM | {".lab": '0="init"\n0: 1\n'}, r"coin\.lab.*undeclared"),
        (PRISM | {"1.srew": "4 0\n"}, "number of states"),
        (STORM | {".cost.trans.rew": "0 2 1\n"}, "does not exist"),
        ({".drn": PLAIN_DRN.replace("DTMC", "MDP")}, "decision process"),
        ({".drn": PLAIN_DRN + "\taction 1\n\t\t0 : 1\n"}, "more than one action"),
        ({".drn": PLAIN_DRN.replace("0.75", "[0.5, 1]")}, "interval"),
        ({".drn": PLAIN_DRN.replace("\n3\n", f"\n{10**15}\n")}, "promises"),
        ({".drn": PLAIN_DRN.replace("\t\t2 : 1\n", "")}, "cut short"),
        ({".drn": PLAIN_DRN.replace("state 1", "state 5")}, "in order"),
        ({".drn": DRN.format(kind="DTMC", parameters="p", half="q", rest="1-q")}, "not among the parameters"),
        ({".drn": DRN.format(kind="DTMC", parameters="p", half="(p+9)^9^9^9", rest="p")}, "limit"),
        ({".drn": DRN.format(kind="DTMC", parameters="p", half="(" * 9999 + "p", rest="p")}, "nested"),
        ({".mtx": MTX.format("coordinate complex general", "1 1 1\n1 1 1 0")}, "complex"),
        ({".mtx": MTX.format("coordinate real general", "2 3 0")}, "not square"),
        ({".mtx": MTX.format("coordinate real general", "1 1 1\n0 0 1")}, "numbered 1 to 1"),
        ({".mtx": MTX.format("coordinate real general", f"{10**12} {10**12} 1\n1 1 1")}, "claims"),
        ({".mtx": MTX.format("array real general", f"{10**9} {10**9}\n1")}, "promises"),
    ],
)
def test_refusals(tmp_path, files, message):
    with pytest.raises(mx.MarkovError, match=message):
        model(tmp_path, files)


def test_a_written_minus_does_not_bind_to_a_power_in_storm(tmp_path):
    p = sympy.Symbol("p")
    mx.write(mx.ContinuousChain([[0, -(p**2) * (p - 2)], [1, 0]]), tmp_path / "m.drn")
    assert "1 : -1*p^2*(p-2)" in (tmp_path / "m.drn").read_text()
    assert mx.read(tmp_path / "m.drn").subs(p=1).rate(0, 1) == 1
