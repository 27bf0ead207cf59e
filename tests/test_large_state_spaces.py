"""Products kept as factors, against the same chains written out in full."""

import pickle
from itertools import product

import numpy as np
import pytest

import markovexact as mx
from markovexact.arithmetic.floating import factored
from tests.chains import independent, ring, with_diagonal


def walk(speed):
    return mx.MarkovChain(with_diagonal(independent(*(ring(3, speed * k, 0.01) for k in range(1, 6)))))


PRODUCTS = {
    "sweep": lambda: mx.models.hard_core(3, 4, 0.6, scan="systematic"),
    "power": lambda: walk(0.02).power(6),
    "product": lambda: walk(0.02).power(3) @ walk(0.05).reversed().power(3),
    "gibbs": lambda: mx.samplers.gibbs({x: 1.0 + sum(x[::2]) for x in product((0, 1), repeat=8)}, "reversible"),
}


@pytest.mark.parametrize("name", PRODUCTS)
def test_factors_give_the_answers_of_their_product(monkeypatch, name):
    whole = PRODUCTS[name]()
    monkeypatch.setattr(factored, "_ALWAYS_MULTIPLIED", 0)
    monkeypatch.setattr(factored, "_FILL", 0)
    kept, f = pickle.loads(pickle.dumps(PRODUCTS[name]())), np.sin(np.arange(whole.n_states))
    first, last = whole.states[0], whole.states[-1]
    questions = [
        ("stationary_distribution",), ("poisson", f), ("asymptotic_variance", f), ("spectral_gap",),
        ("absolute_spectral_gap",), ("hitting_times", [last]), ("distribution", 2, first), ("probability", first, last),
    ]  # fmt: skip
    for method, *arguments in questions:
        ours, theirs = (np.asarray(getattr(chain, method)(*arguments)) for chain in (kept, whole))
        assert ours == pytest.approx(theirs, rel=1e-9)
    assert (kept.is_reversible, kept.period) == (whole.is_reversible, 1)
    assert "factor by factor" in kept.explain()["stationary_distribution"].method and "factors" in repr(kept)
    assert "_multiplied" not in vars(kept.kernel)
    assert whole.check_path(kept.simulate(20_000, seed=1))
    assert whole.check_averages(f, kept.simulate_averages(f, 20, 2000, seed=1), 20)
    assert kept.to_scipy().toarray() == pytest.approx(whole.to_scipy().toarray())


def test_a_sweep_that_would_fill_in_keeps_the_lattices_law():
    sweep = mx.models.hard_core(4, 5, scan="systematic")
    assert np.asarray(sweep.stationary_distribution()) == pytest.approx(np.full(6743, 1 / 6743), rel=1e-10)
    assert "factors" in repr(sweep) and sweep.cross_check("occupied", seed=1)
