"""A quick, seeded sample of the campaign: each answer is refused, or is within the error that was reported."""

import inspect
from collections import Counter

import pytest

import markovexact as mx
from tests.campaign import judging
from tests.campaign.families import FAMILIES, generate
from tests.campaign.judging import outcomes
from tests.campaign.questions import questions
from tests.campaign.routes import ROUTES


def assert_sound(found, most_refused):
    assert [one for one in found if one.verdict in ("wrong", "understated")] == []
    counts = Counter(one.verdict for one in found if one.route == "default")
    assert counts["right"] and counts["refused"] <= most_refused


@pytest.mark.parametrize("seed", [*range(24), 68, 223, 244, 348, 371, 670, 3557986])  # the last ones found faults
def test_small_chains_on_every_route(seed):
    found = list(outcomes("small", seed, 10, ["default", *ROUTES]))
    assert_sound(found, 1)
    refused = {one.question for one in found if one.route == "default" and one.verdict == "refused"}
    assert refused <= {"quasi_stationary", "average_moments"}


@pytest.mark.parametrize("family", [family for family in FAMILIES if family not in ("small", "thinned")])
@pytest.mark.parametrize(("seed", "n"), [(3, 100), (4, 700)])
def test_chains_of_middle_size(family, seed, n):
    assert_sound(list(outcomes(family, seed, n)), 2)


@pytest.mark.parametrize(
    ("family", "seed", "n"),
    [
        ("nearly bipartite", 0, 12_000),
        ("random graph", 0, 30_000),
        ("queueing network", 1, 30_000),
        ("thinned", 4, 100),
    ],
)
def test_large_chains(family, seed, n):
    assert_sound(list(outcomes(family, seed, n)), 0)


@pytest.mark.parametrize("route", ROUTES)
def test_each_route_answers_on_a_hundred_states(route):
    cases = [("nearly bipartite", 0), ("beside spins", 2), ("close slow modes", 4), ("beside a circulant", 4)]
    counts = Counter(one.verdict for family, seed in cases for one in outcomes(family, seed, 100, [route]))
    assert counts["right"] and not counts["wrong"] and not counts["understated"]


@pytest.mark.parametrize(("factor", "verdict"), [(1, "right"), (1 + 1e-11, "understated"), (1 + 1e-8, "wrong")])
def test_the_judge_notices_an_error(factor, verdict):
    case = generate("queueing network", 0, 100)
    asked = next(each for each in questions(case, 0) if each.name == "variance")
    spoiled = asked._replace(ask=lambda chain: factor * asked.ask(chain))
    assert judging.judged("default", judging.built(case), spoiled).verdict == verdict


#: Methods that give no float of their own to judge, or whose floats another test holds against brute force.
NOT_ASKED = {
    "structure and plumbing": """cyclic_classes index vector record cached explain table derivation probability rate
        to_scipy to_networkx to_pandas to_sympy with_observables as_float as_rational as_symbolic subs lump lazy
        jump_chain uniformized characteristic_polynomial to_latex""",
    "asked through the family of thinned chains": "power",
    "statistics of a random path": """simulate simulate_averages cross_check check_target check_path check_averages
        variance_estimates martingale_decomposition required_length""",
    "proved constants, in tests/analysis/ergodicity": "best_level_set forgetting clt_conditions",
}


def test_every_float_result_is_in_the_campaign():
    cases = [generate("small", seed, 10) for seed in range(12)] + [generate("random graph", 0, 100)]
    asked = {each.name.partition(",")[0] for case in cases for each in questions(case, 0)}
    methods = {
        name
        for kind in (mx.MarkovChain, mx.ContinuousChain)
        for name, _ in inspect.getmembers(kind, inspect.isfunction)
        if not name.startswith("_")
    }
    assert methods - asked == set(" ".join(NOT_ASKED.values()).split())


@pytest.mark.parametrize(("family", "seed", "n"), [("beside a circulant", 0, 844), ("close slow modes", 7, 122)])
def test_bisection_knows_when_a_repeated_eigenvalue_spoils_its_pivots(family, seed, n):
    assert [one.verdict for one in outcomes(family, seed, n, ["bisection"])] in (["right"], ["refused"])
