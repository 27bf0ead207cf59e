"""Chains that take the large routes, against closed forms. Independent parts multiply π and pool their spectra."""

import numpy as np
import pytest
from scipy import sparse

import markovexact as mx
from markovexact.arithmetic.floating.spectrum import arnoldi, general
from tests.chains import birth_death, birth_death_gap, independent, ising, queues, ring, with_diagonal


def chain_of(*parts):
    return mx.MarkovChain(with_diagonal(independent(*parts)))


def switch(on, off):
    return [[0, on], [off, 0]]


def exactly(want):
    return pytest.approx(want, rel=1e-9, abs=1e-299)


def method(chain):
    return list(chain.explain().values())[-1].method


WIDE = {
    "reversible": [switch(0.02 + 0.001 * k, 0.03) for k in range(12)],
    "not reversible": [ring(3, 0.03 + 0.005 * k) for k in range(8)],
}


@pytest.mark.parametrize("background", WIDE)
@pytest.mark.parametrize(("on", "off"), [(0.004, 0.006), (1e-40, 0.01), (1e-8, 3e-8), (1e-13, 3e-13), (1e-60, 1e-14)])
def test_a_slow_or_rare_switch_inside_a_wide_chain(background, on, off):
    chain = chain_of(*WIDE[background], switch(on, off))
    f, rate = np.tile([0.0, 1.0], chain.n_states // 2), on + off
    law = np.asarray(chain.stationary_distribution())
    assert law[1::2] == exactly(law[::2] * on / off)
    assert chain.asymptotic_variance(f) == exactly(on * off / rate**2 * (2 / rate - 1))
    assert np.asarray(chain.poisson(f)) == pytest.approx((f - on / rate) / rate, abs=1e-9 / rate, rel=0)
    assert np.asarray(chain.hitting_times(f == 1)) == exactly((1 - f) / on)
    assert "BiCGSTAB" in method(chain)
    assert chain.spectral_gap() == exactly(rate)


@pytest.mark.parametrize("scale", [1e-2, 1e-13])
def test_close_eigenvalues_are_told_apart(scale):
    chain = chain_of(*WIDE["reversible"], switch(scale, scale), switch(scale, scale * (1 + 1e-7)))
    assert chain.spectral_gap() == exactly(2 * scale)


@pytest.mark.parametrize(("up", "down"), [(0.2, 0.2), (0.05, 0.3)])
@pytest.mark.parametrize(
    ("n", "beside"), [(50_000, [[0]]), (5000, switch(0.2, 0.3)), (160, birth_death(150, 0.02, 0.4))]
)
def test_long_and_flat_chains_in_any_order(n, beside, up, down):
    matrix = with_diagonal(independent(birth_death(n, up, down), beside))
    order = np.random.default_rng(0).permutation(matrix.shape[0])
    chain = mx.MarkovChain(matrix[order][:, order], order)
    assert chain.spectral_gap() == exactly(birth_death_gap(n, up, down))
    if up == down:
        position = order // (chain.n_states // n)
        assert np.asarray(chain.hitting_times(position == 0)) == exactly(position * (2 * n - 1 - position) / (2 * up))
        assert "sparse" in method(chain)


@pytest.mark.parametrize("n", [600, 20_000])
def test_a_long_cycle_turns_faster_than_it_decays(n):
    assert chain_of(ring(n, 0.5, 0.1)).spectral_gap() == exactly(1.2 * np.sin(np.pi / n) ** 2)


@pytest.mark.parametrize("parts", [[ring(3000, 0.499, 0.499)], [switch(0.0999, 0.0999)] * 10])
def test_a_nearly_bipartite_chain_has_its_absolute_gap_at_minus_one(parts):
    if len(parts) == 1:
        parts = [ring(300, 0.5 - 1e-7, 0.5 - 1e-7) / 2, ring(4, 0.25, 0.25)]
    holding = 1 - independent(*parts).sum(axis=1)[0]
    assert chain_of(*parts).absolute_spectral_gap() == pytest.approx(2 * holding, rel=1e-9, abs=1e-13)


@pytest.mark.parametrize("beside", [[[0]], ring(3, 0.3)])
def test_a_long_transient_class_sets_the_gap(beside):
    n, up, down = 1500, 0.05, 0.3
    moves = sparse.lil_array(independent(birth_death(n + 2, up, down), beside))
    width = moves.shape[0] // (n + 2)
    moves[:width], moves[-width:] = 0, 0
    for state in [*range(1, width), *range(-width, 0)]:
        moves[state, 0] = 1
    assert mx.MarkovChain(with_diagonal(moves)).spectral_gap() == exactly(birth_death_gap(n + 1, up, down))


def jackson_cycle(stations, customers, speeds):
    """Customers go round a circle of queues. π is proportional to the product of speed to the minus length."""

    def rule(x):
        moves = {x: 1.0}
        for k in np.flatnonzero(x).tolist():
            y = list(x)
            y[k], y[(k + 1) % stations] = y[k] - 1, y[(k + 1) % stations] + 1
            moves[tuple(y)] = speeds[k]
            moves[x] -= speeds[k]
        return moves

    return mx.from_rule(rule, (customers,) + (0,) * (stations - 1))


@pytest.mark.parametrize(
    ("stations", "customers", "spread", "expected"),
    [(3, 220, 40, "sparse"), (7, 13, 1.3, "BiCGSTAB"), (7, 13, 1e4, "BiCGSTAB")],
)
def test_a_queueing_network_has_its_product_form_down_to_underflow(stations, customers, spread, expected):
    speeds = 0.1 / spread ** np.linspace(0, 1, stations)
    chain = jackson_cycle(stations, customers, speeds.tolist())
    logs = -np.array(list(chain.states)) @ np.log(speeds)
    weights = np.exp(logs - logs.max())
    assert np.asarray(chain.stationary_distribution()) == exactly(weights / weights.sum())
    assert expected in method(chain)


def test_a_dense_chain_of_several_blocks():
    rng = np.random.default_rng(0)
    mixing = sum(weight * np.eye(700)[rng.permutation(700)] for weight in rng.random(300))
    slowness = 10.0 ** (-100 * rng.random(700))  # slowing a state down multiplies its time by the same factor
    np.fill_diagonal(mixing, 0)
    chain = mx.ContinuousChain(mixing * slowness[:, None])
    assert np.asarray(chain.stationary_distribution()) == exactly(1 / slowness / (1 / slowness).sum())
    assert "dense" in method(chain)


def test_lanczos_and_arnoldi_agree_with_dense_eigensolvers():
    moves, magnetisation = ising(2, 5, 0.4)
    matrix = with_diagonal(moves)
    chain, dense = mx.MarkovChain(matrix), matrix.toarray()
    assert chain.spectral_gap() == exactly(1 - np.sort(np.linalg.eigvals(dense).real)[-2])
    law = np.asarray(chain.stationary_distribution())
    h = np.linalg.solve(np.eye(len(law)) - dense + law, magnetisation)
    assert chain.asymptotic_variance(magnetisation) == exactly(law @ (magnetisation * (2 * h - magnetisation)))
    assert method(chain) == "conjugate gradients"
    network = mx.ContinuousChain(queues(3, 12, 0.9)[0])
    assert network.spectral_gap() == exactly(-np.sort(np.linalg.eigvals(network.to_scipy().toarray()).real)[-2])
    assert "Arnoldi" in method(network)


@pytest.mark.parametrize("seed", [1, 2, 3, 8])
def test_arnoldi_finds_the_outermost_of_a_ring_of_eigenvalues(monkeypatch, seed):
    """The eigenvalues of a random sparse chain fill a disc, and long restarted runs settle on the wrong one."""
    n, rng = 900, np.random.default_rng(seed)
    moves = [2, 3, 6, 15][seed % 4]
    targets = rng.integers(n, size=(n, moves))
    targets[:, 0] = (np.arange(n) + 1) % n
    weights = rng.dirichlet(np.full(moves, 20.0), n)
    P = sparse.csr_array((weights.ravel(), (np.arange(n).repeat(moves), targets.ravel())), (n, n))
    values = np.linalg.eigvals(P.toarray())
    monkeypatch.setattr(general, "_DENSE_FIRST", 0)
    chain = mx.MarkovChain(P)
    assert chain.absolute_spectral_gap() == pytest.approx(1 - np.sort(np.abs(values))[-2], rel=1e-9)
    assert chain.spectral_gap() == pytest.approx(1 - np.sort(values.real)[-2], rel=1e-9)
    assert all(route.method.startswith("Arnoldi") for route in chain.explain().values())


@pytest.mark.parametrize("kind", [mx.MarkovChain, mx.ContinuousChain])
@pytest.mark.parametrize("count", [2, 6, 9])
def test_a_large_chain_lists_an_eigenvalue_as_often_as_it_occurs(kind, count):
    speeds = [0.02] * 3 + [0.09, 0.1, 0.11, 0.12, 0.13]
    moves = independent(*(ring(3, speed) for speed in speeds))
    chain = kind(with_diagonal(moves) if kind is mx.MarkovChain else moves)
    slow, found = 0.02 * (np.exp(2j * np.pi / 3) - 1), chain.eigenvalues(count) - (kind is mx.MarkovChain)
    exact = np.array([0, *[slow] * 6, 2 * slow, 2 * slow])[:count]  # up to conjugates, which are not all listed
    assert found.real == pytest.approx(exact.real, abs=1e-10)
    assert np.abs(found.imag[:7]) == pytest.approx(np.abs(exact.imag[:7]), abs=1e-10)


def test_an_isolated_eigenvalue_does_not_hide_a_crowded_one_just_beyond_it():
    values = np.append(-0.8999, np.linspace(-0.1, 0.9, 400))
    rates, _ = arnoldi.leading_rates(*[lambda x: values * x] * 2, np.zeros(401), 1, 1, True, 401)
    assert np.abs(1 - rates).max() == pytest.approx(0.9, rel=1e-12)
