"""Rewards on transitions, and the names of labels and rewards, in PRISM's and Storm's files."""

import json
import pickle
import re
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import markovexact as mx

COIN = "0 0 0.5\n0 1 0.5\n1 0 0.5\n1 1 0.5"
HEADS = "0 1 2\n1 1 2"  # its expected amount is 1 from each state, which looks like a label
ACTIONS = "0 1 0.25 idle\n0 1 0.75 work\n1 0 1"
KEEPING = ["json", "npz", "tra", "pexp", "drn"]


def model(folder, moves, rewards, kind="DTMC", n=2, **options):
    for ending, title, lines in ("tra", f"Transitions ({kind})", moves), ("trew", 'Reward structure "pay"', rewards):
        (folder / f"m.{ending}").write_text(f"# {title}\n{n} {len(lines.splitlines())}\n{lines}\n")
    return mx.read(folder / "m.tra", **options)


def assert_only_means(chain, mean, f="pay"):
    assert chain.mean(f) == mean
    with pytest.raises(mx.UndefinedError, match="paid on transitions"):
        chain.asymptotic_variance(f)


def test_each_action_has_its_own_reward(tmp_path, arithmetic):
    chain = model(tmp_path, ACTIONS, "1 0 5\n0 1 8\n0 1 4", arithmetic=arithmetic.name)
    assert arithmetic.all_equal(chain.observables["pay"], [5, 5])
    assert_only_means(chain, 5)
    assert model(tmp_path, ACTIONS, "0 1 0").mean("pay") == 0


@pytest.mark.parametrize(
    ("moves", "rewards"), [(ACTIONS, "0 1 1"), (ACTIONS, "0 1 1\n" * 3), (COIN, "0 1 1\n0 1 2"), (COIN, "0 1\n0 2")]
)
def test_rewards_that_do_not_match_the_lines_are_refused(tmp_path, moves, rewards):
    with pytest.raises(mx.InvalidChainError, match="ambiguous"):
        model(tmp_path, moves, rewards)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2), st.integers(1, 5), st.integers(-2, 2)), min_size=1))
def test_expected_rewards_against_a_sum_over_the_lines(tmp_path_factory, lines):
    moves = "\n".join(f"{i} {j} {weight} a{k}" for k, (i, j, weight, _) in enumerate(lines))
    rewards = "\n".join(f"{i} {j} {paid}" for i, j, _, paid in sorted(lines, key=lambda line: line[1]))
    rates = [sum(weight * paid for i, _, weight, paid in lines if i == x) for x in range(3)]
    totals = [sum(weight for i, _, weight, _ in lines if i == x) or 1 for x in range(3)]
    folder = tmp_path_factory.mktemp("model")
    assert model(folder, moves, rewards, "CTMC", 3, arithmetic="rational").observables["pay"] == rates
    steps = model(folder, moves, rewards, "DTMC", 3, arithmetic="rational", normalize=True)
    assert steps.observables["pay"] == list(map(Fraction, rates, totals))


def test_a_reward_that_depends_only_on_the_state_left_has_a_variance(tmp_path, arithmetic):
    chain = model(tmp_path, COIN, "0 0 3\n0 1 3", arithmetic=arithmetic.name)
    assert arithmetic.equal(chain.asymptotic_variance("pay"), Fraction(9, 4))
    assert model(tmp_path, ACTIONS + "\n0 0 0", "0 1 0.1\n0 1 0.1").observables["pay"] == [0.1, 0]


def test_a_reward_on_jumps_is_never_a_function_of_the_state(tmp_path):
    assert_only_means(model(tmp_path, "0 1 2\n1 0 2", "0 1 1\n1 0 1", "CTMC"), 2)  # Poisson counts, so σ² is 2, not 0


def test_only_linear_questions_are_answered(tmp_path):
    chain = model(tmp_path, COIN, HEADS)
    assert chain.total_reward("pay", until=1)[0] == 2 and chain.poisson("pay") == [0, 0]
    assert chain.discounted_reward("pay", 0.75) == [4, 4]
    assert chain.average_moments(list(chain.observables["pay"]), 3).mean == 1
    questions = {
        "variance": (), "autocorrelation_time": (), "autocovariance": (1,), "average_moments": (3,),
        "required_length": (0.1,), "sum_distribution": (3,), "simulate_averages": (3, 3), "cross_check": (),
        "check_averages": ([1, 1], 3), "variance_estimates": ([0, 1] * 9,), "martingale_decomposition": ([0, 1],),
        "clt_conditions": (), "derivation": (), "mean_derivative": ((0, 1),),
    }  # fmt: skip
    for f in "pay", chain.observables["pay"]:
        for name, arguments in questions.items():
            with pytest.raises(mx.UndefinedError, match="paid on transitions"):
                getattr(chain, name)(f, *arguments)
        with pytest.raises(mx.UndefinedError, match="paid on transitions"):
            chain.asymptotic_covariance([[0, 1], f])
        with pytest.raises(mx.UndefinedError, match="paid on transitions"):
            mx.compare({"plain": mx.MarkovChain([[0, 1], [1, 0]]), "paid": chain}, f)


def test_the_same_steps_keep_the_reward(tmp_path):
    chain = model(tmp_path, COIN, HEADS)
    with_symbol = chain.as_symbolic().with_observables(other=["t", 0])
    for same in (
        *(chain.as_rational().as_float(), chain.as_rational(), with_symbol.subs(t=1), chain.lump([[0, 1]])),
        *(pickle.loads(pickle.dumps(chain)), chain.reversed()),
    ):
        assert_only_means(same, 1)
    assert_only_means(chain.with_observables(copy="pay"), 1, "copy")
    assert chain.with_observables(pay=[0, 1]).asymptotic_variance("pay") == 0.25


def test_other_steps_leave_the_reward_out(tmp_path):
    chain, jumps = model(tmp_path, COIN, HEADS), model(tmp_path, COIN, HEADS, "CTMC")
    plain = mx.MarkovChain([[0, 1], [1, 0]])
    cycle = model(tmp_path, "0 1 0.5\n0 0 0.5\n1 2 1\n2 0 1", "0 1 1", n=3)
    for other in (
        *(chain.lazy(), chain.power(2), plain @ chain, mx.mixture([chain, plain]), chain.censor([0])),
        *(cycle.reversed(), jumps.jump_chain(), jumps.uniformized()),
    ):
        assert "pay" not in other.observables and "'pay' were left out" in repr(other.explain())


@pytest.mark.parametrize("kind", ["DTMC", "CTMC"])
@pytest.mark.parametrize("extension", KEEPING)
def test_files_keep_the_reward(tmp_path, extension, kind):
    chain = model(tmp_path, COIN, HEADS, kind).with_observables(size=[0, 2])
    mx.write(chain, tmp_path / f"saved.{extension}")
    saved = mx.read(tmp_path / f"saved.{extension}")
    assert_only_means(saved, 1)
    assert saved.asymptotic_variance("size") == chain.asymptotic_variance("size")


def test_the_report_prints_the_rest(tmp_path, cli):
    model(tmp_path, COIN, HEADS)
    status, out, _ = cli("analyze", tmp_path / "m.tra", "--json")
    found = json.loads(out)
    assert status == 0 and found["spectral_gap"] == 1 and "paid on transitions" in out
    assert (found["observables"]["pay"]["mean"], found["observables"]["pay"]["asymptotic_variance"]) == (1, None)


def test_a_reward_that_is_asked_for_gets_its_mean(tmp_path, cli):
    model(tmp_path, COIN, HEADS)
    status, out, _ = cli("analyze", tmp_path / "m.tra", "--f", "pay")
    assert status == 0 and re.search(r"mean +1\n", out) and re.search("σ² +not available", out)


def test_a_reward_is_no_set_of_states(tmp_path):
    with pytest.raises(mx.UndefinedError, match="no set of states"):
        model(tmp_path, COIN, HEADS).hitting_times("pay")


DRN = "@type: DTMC\n@parameters\n\n@reward_models\n{}\n@nr_states\n1\n@model\nstate 0 {}\n\taction 0\n\t\t0 : 1\n"


@pytest.mark.parametrize(
    ("names", "brackets", "rewards"),
    [
        (" ", "[1]", {"rew0": 1}),
        ("a z  ", "[1, 2, 3]", {"a": 1, "z": 2, "rew2": 3}),
        (" a ", "[1, 2]", {"rew0": 1, "a": 2}),
        (" a", "[1, 2]", {"rew0": 1, "a": 2}),
        ("a ", "[1, 2]", {"a": 1, "rew1": 2}),
        ("rew1  z ", "[1, 2, 3]", {"rew1": 1, "rew1_": 2, "z": 3}),
        ("  a   z", "[1, 2]", {"a": 1, "z": 2}),
        ("a ", "", {"a": 0}),
        ("a a_reward ", "[2, 3] a", {"a": 1, "a_reward_reward": 2, "a_reward": 3}),
    ],
)
def test_the_names_of_rewards_in_drn(read, names, brackets, rewards):
    chain = read(DRN.format(names, brackets), "m.drn")
    assert {name: values[0] for name, values in chain.observables.items()} == rewards


@pytest.mark.parametrize("names", ["a", "a b c", "a a"])
def test_names_that_do_not_fit_the_rewards_are_refused(read, names):
    with pytest.raises(mx.InvalidChainError, match="@reward_models names"):
        read(DRN.format(names, "[1, 2]"), "m.drn")


@pytest.mark.parametrize("extension", ["tra", "pexp", "drn"])
def test_written_names_are_identifiers(tmp_path, extension):
    given_as = {
        "a b": "a_b_", "a_b": "a_b", "größe": "gr__e", "2nd": "_2nd", "": "_", "rate": "rate__", "rate_": "rate_",
        "X": "X_", "never": "never", "init": "init_", "deadlock": "deadlock_", 'say "hi"\n': "say__hi__",
    }  # fmt: skip
    values = {name: [k, 0] for k, name in enumerate(given_as, 2)}
    values |= {"X": [0, 1], "never": [0, 0], "init": [0, 0], "deadlock": [1, 0]}
    mx.write(mx.MarkovChain([[0, 1], [0, 1]]).with_observables(**values), tmp_path / f"m.{extension}")
    saved = {name: f.values() for name, f in mx.read(tmp_path / f"m.{extension}").observables.items()}
    assert saved == {"init": [1, 0]} | {given_as[name]: f for name, f in values.items()}
    assert all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) for name in saved)


def test_the_built_in_labels_keep_their_names(tmp_path):
    chain = mx.MarkovChain(np.eye(2)[[1, 1]]).with_observables(init=[0, 1], deadlock=[0, 1])
    mx.write(chain, tmp_path / "m.tra")
    assert dict(mx.read(tmp_path / "m.tra").observables) == dict(chain.observables)
