"""Chains kept as orbits, against the same chains written out in full."""

import pickle
from collections import Counter
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import networkx as nx
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import markovexact as mx
from markovexact.build import symmetry


class Case(NamedTuple):
    """A chain in both forms, with a symmetric function, a symmetric set, and a representative to start from."""

    whole: mx.MarkovChain
    orbits: mx.MarkovChain
    f: object
    target: object
    start: object

    def totals(self, vector):
        """A vector on the whole chain, added up over each orbit."""
        totals = dict.fromkeys(self.orbits.states, 0)
        for state, value in vector.items():
            totals[self.orbits.states.orbits.representative(state)] += value
        return list(totals.values())

    def derived(self, derive):
        return self._replace(whole=derive(self.whole), orbits=derive(self.orbits))


def ruled(rule, start, canonical, f, target):
    return Case(mx.from_rule(rule, start), mx.from_rule(rule, start, canonical=canonical), f, target, start)


def lattice(p):
    whole, orbits = (mx.models.hard_core(2, 3, p, orbits=flag) for flag in (False, True))
    return Case(whole, orbits, lambda x: sum(x) + 3 * (x[1] + x[4]), lambda x: sum(x) >= 2, (0, 0, 0, 0, 0, 1))


def ring(size, moves):
    return lambda x: {(x + step) % size: chance for step, chance in moves.items()}


def folded(x):
    if abs(x) == 3:
        return {x: 1}
    return {x + 1: "1/2", x - 1: "1/2"}


# Each hides something from its orbits: slow modes, a current, a period, a closed class.
CASES = {
    "lattice": lambda: lattice(0.4),
    "jammed": lambda: lattice(Fraction(1)),
    "current": lambda: ruled(ring(6, {1: "3/5", -1: "1/5", 0: "1/5"}), 0, lambda x: x % 2, lambda x: x % 2, [1, 3, 5]),
    "period": lambda: ruled(ring(6, {1: "2/3", -1: "1/3"}), 0, lambda x: x % 3, lambda x: x % 3, lambda x: x % 3 == 2),
    "classes": lambda: ruled(folded, 0, abs, lambda x: x * x, lambda x: abs(x) >= 2),
}


@cache
def case_named(name):
    return CASES[name]()


def height(c):
    return lambda x: 1 + c.f(x)


def along(chain, c):
    """A path of the whole chain, in this chain's labels."""
    path = c.whole.simulate(40, c.start, seed=1)
    return [x if chain is c.whole else c.orbits.states.orbits.representative(x) for x in path]


# Questions whose answer is the whole chain's. A vector is compared at the representatives.
AS_WHOLE = {
    "mean": lambda chain, c: chain.mean(c.f),
    "variance": lambda chain, c: chain.variance(c.f),
    "poisson": lambda chain, c: chain.poisson(c.f),
    "asymptotic_variance": lambda chain, c: chain.asymptotic_variance(c.f),
    "asymptotic_covariance": lambda chain, c: chain.asymptotic_covariance([c.f, lambda x: c.f(x) ** 2]),
    "autocovariance": lambda chain, c: chain.autocovariance(c.f, [1, 2]),
    "autocorrelation_time": lambda chain, c: chain.autocorrelation_time(c.f),
    "average_moments": lambda chain, c: chain.average_moments(c.f, 4, c.start),
    "required_length": lambda chain, c: chain.required_length(c.f, 0.1),
    "sum_distribution": lambda chain, c: sorted(chain.sum_distribution(c.f, 3, c.start).items()),
    "conductance": lambda chain, c: chain.conductance(c.target),
    "hitting_times": lambda chain, c: chain.hitting_times(c.target),
    "hitting_probabilities": lambda chain, c: chain.hitting_probabilities(c.target, lambda x: c.f(x) == 0),
    "hitting_time_variances": lambda chain, c: chain.hitting_time_variances(c.target),
    "hitting_within": lambda chain, c: chain.hitting_within(c.target, 3),
    "hitting_time_distribution": lambda chain, c: chain.hitting_time_distribution(c.target, 3, c.start),
    "total_reward": lambda chain, c: chain.total_reward(c.f, c.target),
    "discounted_reward": lambda chain, c: chain.discounted_reward(c.f, "1/2"),
    "drift": lambda chain, c: [getattr(chain.drift(height(c), c.target), name) for name in ("d", "b")],
    "drift_function": lambda chain, c: chain.drift_function(c.target),
    "poisson_bound": lambda chain, c: chain.poisson_bound(height(c), c.f),
    "martingale_decomposition": lambda chain, c: (
        chain.martingale_decomposition(c.f, along(chain, c)).quadratic_variation
    ),
    "variance_estimates": lambda chain, c: chain.variance_estimates(c.f, along(chain, c)).batch_means,
    "cross_check": lambda chain, c: chain.cross_check(c.f, 5, 50, c.start, seed=1).details["exact_variance"],
    "check_averages": lambda chain, c: chain.check_averages(c.f, [c.f(c.start)], 3, c.start).details["exact_mean"],
    "simulate_averages": lambda chain, c: (
        c.whole.check_averages(c.f, chain.simulate_averages(c.f, 5, 300, c.start, seed=1), 5, c.start).passed
    ),
}
# Questions whose answer is the whole chain's, added up over each orbit.
AS_TOTALS = {
    "stationary_distribution": lambda chain, c: chain.stationary_distribution(),
    "distribution": lambda chain, c: chain.distribution(3, c.start),
    "expected_visits": lambda chain, c: chain.expected_visits(c.start, c.target),
    "quasi_stationary": lambda chain, c: chain.quasi_stationary(lambda x: c.f(x) < 5).distribution,
}
# Questions that orbits may refuse, and otherwise answer as the whole chain does.
PROPERTIES = ["is_irreducible", "is_reversible", "period", "is_aperiodic", "absorbing_states"]
CLASSES = ["communicating_classes", "recurrent_classes"]
MAY_REFUSE = {
    **{name: lambda chain, c, name=name: getattr(chain, name) for name in PROPERTIES},
    **{name: lambda chain, c, name=name: len(getattr(chain, name)) for name in CLASSES},
    "cyclic_classes": lambda chain, c: len(chain.cyclic_classes()),
    "stationary_distributions": lambda chain, c: len(chain.stationary_distributions()),
    "absorption_probabilities": lambda chain, c: chain.absorption_probabilities()[c.start],
    "entropy_production": lambda chain, c: chain.entropy_production(),
    "reversed": lambda chain, c: chain.reversed().hitting_times(c.target),
}
# Questions that orbits always refuse, with their arguments.
REFUSED = {
    **dict.fromkeys(
        ["spectral_gap", "absolute_spectral_gap", "eigenvalues", "characteristic_polynomial", "cheeger", "entropy_rate",
         "return_times", "passage_times", "visit_matrix", "deviation_matrix", "fundamental_matrix", "kemeny_constant",
         "mixing_time", "minorization", "dobrushin_coefficient", "drift_function"],
        lambda c: (),
    ),
    **dict.fromkeys(
        ["tv_distance", "alpha_mixing", "beta_mixing", "rho_mixing", "phi_mixing", "convergence_bounds"], lambda c: (2,)
    ),
    **dict.fromkeys(
        ["best_level_set", "forgetting", "clt_conditions", "poisson_bound", "check_target"], lambda c: (height(c),)
    ),
    **dict.fromkeys(["probability", "coupling_time"], lambda c: (c.start, c.start)),
    **dict.fromkeys(["path_probability", "check_path"], lambda c: ([c.start] * 3,)),
    "tv_between": lambda c: (1, c.start, c.start),
    "stationary_derivative": lambda c: (tuple(c.orbits.states[:2]),),
    "mean_derivative": lambda c: (c.f, tuple(c.orbits.states[:2])),
}  # fmt: skip
# Chains made from one, which hold orbits again.
DERIVED = {
    "as_float": lambda chain: chain.as_float(),
    "as_rational": lambda chain: chain.as_rational(),
    "as_symbolic": lambda chain: chain.as_symbolic(),
    "subs": lambda chain: chain.as_symbolic().lazy(sympy.Symbol("t")).subs(t="1/4"),
    "with_observables": lambda chain: chain.with_observables(one=lambda x: 1),
    "lazy": lambda chain: chain.lazy(),
    "power": lambda chain: chain.power(2),
    "__matmul__": lambda chain: chain @ chain.lazy(),
    "mixture": lambda chain: mx.mixture([chain, chain.power(3)]),
    "censor": lambda chain: chain.censor(lambda x: x != (0,) * 6 if isinstance(x, tuple) else True),
    "pickle": lambda chain: pickle.loads(pickle.dumps(chain)),
}
# These show the chain of orbits itself, or have a test of their own below.
OTHERS = {
    *["states", "n_states", "index", "arithmetic", "symbols", "observables", "explain", "table", "derivation"],
    *["to_scipy", "to_pandas", "to_sympy", "to_latex", "to_networkx", "simulate", "transient_states", "lump"],
    *[
        "kernel",
        "field",
        "structure",
        "named_functions",
        "notes",
        "routes",
        "from_kernel",
        "vector",
        "record",
        "cached",
    ],
}


def test_every_public_method_is_accounted_for():
    public = {name for name in dir(case_named("lattice").orbits) if not name.startswith("_")}
    assert public - {*AS_WHOLE, *AS_TOTALS, *MAY_REFUSE, *REFUSED, *DERIVED, *OTHERS} == set()


def assert_same(got, want):
    assert np.asarray(got, float) == pytest.approx(np.asarray(want, float), rel=1e-9, abs=1e-13)


def assert_as_whole(c, name):
    """Returns whether there was anything to compare."""
    ask = (AS_WHOLE | AS_TOTALS | MAY_REFUSE)[name]
    try:
        want = ask(c.whole, c)
    except mx.MarkovError:
        return False
    try:
        got = ask(c.orbits, c)
    except mx.UndefinedError as error:
        assert name in MAY_REFUSE and "whole chain" in str(error)
        return False
    if isinstance(want, mx.StateVector):
        want = c.totals(want) if name in AS_TOTALS else [want[state] for state in c.orbits.states]
    assert_same(got, want)
    return True


@pytest.mark.parametrize("name", [*AS_WHOLE, *AS_TOTALS, *MAY_REFUSE])
def test_an_answer_is_the_whole_chains(name):
    compared = {case: assert_as_whole(case_named(case), name) for case in CASES}
    assert compared["lattice"]


@pytest.mark.parametrize("name", REFUSED)
def test_a_question_about_single_states_is_refused(name):
    for c in case_named("lattice"), case_named("current"):
        with pytest.raises(mx.UndefinedError, match="whole chain"):
            getattr(c.orbits, name)(*REFUSED[name](c))


@pytest.mark.parametrize("case", ["lattice", "current", "period"])
@pytest.mark.parametrize("name", DERIVED)
def test_a_derived_chain_still_holds_orbits(name, case):
    c = case_named(case).derived(DERIVED[name])
    with pytest.raises(mx.UndefinedError, match="whole chain"):
        c.orbits.spectral_gap()
    with pytest.raises(mx.InvalidChainError, match="symmetric function"):
        c.orbits.hitting_times(lambda x: x == c.start)
    assert assert_as_whole(c, "average_moments")
    for question in PROPERTIES:
        assert_as_whole(c, question)


def test_a_product_of_reversible_orbits_is_not_called_reversible():
    slow, fast = (mx.models.hard_core(1, 2, p, orbits=True) for p in (0.2, 0.7))  # two orbits always balance
    for chain in slow @ fast, mx.mixture([slow, fast]), mx.MarkovChain(slow.to_scipy(), slow.states):
        with pytest.raises(mx.UndefinedError, match="whole chain"):
            _ = chain.is_reversible


def test_orbits_combine_only_with_the_same_orbits():
    halves, rule = case_named("current").orbits, ring(6, {2: "1/2", 3: "1/2"})
    plain, wider = mx.MarkovChain([[0, 1], [1, 0]]), mx.from_rule(ring(8, {1: 1}), 0, canonical=lambda x: x % 2)
    for first, second in (plain, halves), (halves, plain), (halves, wider):
        with pytest.raises(mx.UndefinedError, match="one symmetry"):
            first @ second
        with pytest.raises(mx.UndefinedError, match="one symmetry"):
            mx.mixture([first, second])
    product = halves @ mx.from_rule(rule, 0, canonical=lambda x: x % 2)
    want = (case_named("current").whole @ mx.from_rule(rule, 0)).asymptotic_variance(lambda x: x % 2)
    assert product.asymptotic_variance(lambda x: x % 2) == want


def test_orbits_are_no_whole_chain_to_other_functions(tmp_path):
    orbits, plain = case_named("current").orbits, mx.MarkovChain([["1/2", "1/2"]] * 2)
    found = mx.compare({"orbits": orbits, "plain": plain}, lambda x: x % 2)
    for refused in (
        lambda: mx.write(orbits, tmp_path / "orbits.json"),
        lambda: mx.samplers.metropolis([1, 2], orbits),
        lambda: found.dominates("plain", "orbits"),
        lambda: found.dominates("orbits", "plain"),
    ):
        with pytest.raises(mx.UndefinedError, match="whole chain"):
            refused()
    assert "every f" not in repr(found) and "different" not in repr(found)


def test_whole_and_orbits_compare_alike():
    c = case_named("lattice")
    found = mx.compare({"whole": c.whole, "orbits": c.orbits}, list(map(c.f, c.whole.states)))
    assert_same(found["orbits"].asymptotic_variance, found["whole"].asymptotic_variance)


def test_the_matrix_and_paths_are_those_of_the_orbits():
    c = case_named("lattice")
    assert_same(c.orbits.to_scipy().toarray(), [c.totals(c.whole.distribution(1, x)) for x in c.orbits.states])
    assert mx.MarkovChain(c.orbits.to_scipy(), list(c.orbits.states)).check_path(list(c.orbits.simulate(3000, seed=1)))
    assert sorted(case_named("classes").orbits.transient_states) == [0, 1, 2]


def test_a_derivative_in_a_symbol():
    c = lattice(sympy.Symbol("p"))
    assert sympy.cancel(c.orbits.mean_derivative(c.f, "p") - c.whole.mean_derivative(c.f, "p")) == 0
    slopes = zip(c.orbits.stationary_derivative("p"), c.totals(c.whole.stationary_derivative("p")), strict=True)
    assert all(sympy.cancel(got - want) == 0 for got, want in slopes)


def test_a_lumping_of_orbits_is_that_of_the_whole_chain():
    rule = ring(8, {1: "1/2", 2: "1/4", 0: "1/4"})
    orbits, want = mx.from_rule(rule, 0, canonical=lambda x: x % 4), mx.from_rule(rule, 0).lump(lambda x: x % 2)
    for partition in lambda x: x % 2, [[0, 2, 4, 6], [1, 3, 5, 7]]:
        assert orbits.lump(partition).spectral_gap() == want.spectral_gap()
    for lopsided in lambda x: x, [[0, 2], [1, 3]]:
        with pytest.raises(mx.InvalidChainError, match="orbit"):
            orbits.lump(lopsided)


@pytest.mark.parametrize(
    ("arguments", "count"),
    [({"rows": 2, "cols": 2}, 3), ({"rows": 3, "cols": 3}, 20), ({"rows": 1, "cols": 6, "periodic": True}, 5),
     ({"rows": nx.petersen_graph()}, 6)],
)  # fmt: skip
def test_orbits_keep_means_and_variances(arithmetic, arguments, count):
    orbits = mx.models.hard_core(**arguments, p=arithmetic.number("2/5"), orbits=True)
    whole = mx.models.hard_core(**arguments, p=Fraction(2, 5))
    assert orbits.n_states == count
    for name in "mean", "asymptotic_variance":
        assert float(getattr(orbits, name)(sum)) == pytest.approx(float(getattr(whole, name)("occupied")), rel=1e-12)
    met = Counter()
    orbits.mean(lambda x: met.update([x]) or 0)
    assert met == Counter(whole.states)


def test_the_orbits_of_a_large_lattice():
    chain = mx.models.hard_core(5, 6, orbits=True)
    assert chain.asymptotic_variance("occupied") == pytest.approx(140.2756195585, rel=1e-11)


@pytest.mark.parametrize("case", ["lattice", "period"])
def test_one_state_is_a_set_only_if_it_is_a_whole_orbit(case):
    c = case_named(case)
    sizes = Counter(map(c.orbits.states.orbits.representative, c.whole.states))
    for state in c.whole.states:
        for form in state, [state], lambda x: x == state:  # noqa: B023
            if sizes[state] == 1:
                assert_same(c.orbits.hitting_times(form)[c.start], c.whole.hitting_times(form)[c.start])
            else:
                with pytest.raises(mx.InvalidChainError, match="orbit"):
                    c.orbits.hitting_times(form)


@pytest.mark.parametrize(
    "f",
    [
        lambda x: x[0],
        lambda x: 1e-300 * x[0],
        lambda x: 1e6 + 1e-7 * x[0],
        lambda x: 1e30 * (sum(x) == 0) + x[0],
        lambda x: sum(x) + Fraction(x[0], 10**30),
        lambda x: np.float32(x[0]),
        Counter({(0, 0, 0, 0, 0, 1): 1}),
        {x: x[0] for x in mx.models.hard_core(2, 3).states},
    ],
)
def test_a_lopsided_function_is_refused_at_any_scale(f):
    with pytest.raises(mx.InvalidChainError, match="symmetric function"):
        case_named("lattice").orbits.mean(f)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-200, 0), (1e200, 0), (1, -0.6), (1, 1e9)])
def test_rounding_is_no_asymmetry(scale, shift):
    def f(x):
        return scale * sum((weight * site for weight, site in zip([0.1, 0.4, 0.1] * 2, x, strict=True)), shift)

    c = case_named("lattice")
    assert c.orbits.mean(f) == pytest.approx(c.whole.mean(f), rel=1e-12)


def test_the_command_line_reports_what_orbits_can_tell(cli):
    status, out, _ = cli("analyze", "hard-core", "rows=3", "cols=3", "orbits=true", "--seed", 1)
    assert status == 0 and "16.03008894" in out and "needs the whole chain" in out


def test_printing_claims_no_period_for_the_whole_chain():
    ring = mx.from_rule(lambda x: {(x + 1) % 6: 1}, 0, canonical=lambda x: x % 2)
    assert repr(ring).splitlines()[0] == "MarkovChain: 2 states, rational, orbits of a symmetry"


def coins(state, sticky=None):
    rate = 1 / (len(state) + (state == sticky))
    moves = {(*state[:k], 1 - state[k], *state[k + 1 :]): rate for k in range(len(state))}
    return moves | {state: max(1 - sum(moves.values()), 0)}


def in_order(state):
    return tuple(sorted(state))


@given(st.tuples(*[st.integers(0, 1)] * 7).filter(lambda x: 0 < sum(x) < 7))
def test_one_state_that_breaks_the_symmetry_is_found(sticky):
    with pytest.raises(mx.InvalidChainError, match="Use a symmetry of the rule"):
        mx.from_rule(lambda x: coins(x, sticky), (0,) * 7, canonical=in_order)


def test_the_start_is_checked_too():
    with pytest.raises(mx.InvalidChainError, match="Use a symmetry of the rule"):
        mx.from_rule(lambda x: {0: 1} if x == 3 else {1 - x: 0.5, x: 0.5}, 3, canonical=lambda x: x % 2)
    with pytest.raises(mx.InvalidChainError, match="its own canonical form"):
        mx.from_rule(ring(4, {2: 1}), 0, canonical=lambda x: (x + 1) % 4)


def test_a_symmetry_that_joins_nothing_leaves_a_whole_chain():
    assert mx.from_rule(ring(4, {1: 1}), 0, canonical=lambda x: x).period == 4


def test_a_whole_chain_that_is_too_large_to_visit(monkeypatch):
    assert "assumption" not in repr(mx.from_rule(coins, (0,) * 8, canonical=in_order).explain())
    monkeypatch.setattr(symmetry, "MOST_CHECKED", 10_000)
    urn = mx.from_rule(coins, (0,) * 20, canonical=in_order)
    assert (urn.n_states, urn.asymptotic_variance(sum)) == (21, pytest.approx(20 * 19 / 4))
    assert "assumption" in repr(urn.explain())
    for k in 0, 7:  # a small orbit is still checked in full
        with pytest.raises(mx.InvalidChainError, match="Use a symmetry of the rule"):
            mx.from_rule(lambda x: coins(x, (1,) * k + (0,) + (1,) * (19 - k)), (0,) * 20, canonical=in_order)  # noqa: B023
    endless = mx.from_rule(lambda x: {x + 1: "1/3", x - 1: "1/3", x: "1/3"}, 0, canonical=lambda x: x % 2)
    assert endless.hitting_times(lambda x: x % 2)[0] == Fraction(3, 2)
