"""The shortcuts between tiny and large: LAPACK on blocks, and a brief iteration."""

import numpy as np
import pytest
from scipy import sparse

import markovexact as mx
from markovexact.arithmetic.floating import dense
from tests.chains import birth_death, independent, ring, with_diagonal
from tests.oracle import Oracle


@pytest.mark.parametrize("n", [7, 20, 64, 70])
@pytest.mark.parametrize("bridge", [1.0, 1e-3, 1e-9, 1e-17])
def test_lapack_is_trusted_only_where_it_loses_nothing(n, bridge):
    rates = np.random.default_rng(n).integers(1, 2**20, (n, n)) / 2**20
    rates[n // 2 :, : n // 2] *= bridge
    np.fill_diagonal(rates, 0)
    chain, oracle = mx.ContinuousChain(rates), Oracle(rates, continuous=True)
    for found, exact in (chain.stationary_distribution(), oracle.pi), (chain.hitting_times(0), oracle.hitting_times(0)):
        assert np.asarray(found) == pytest.approx(np.array(exact, float), rel=3e-14, abs=0)


def test_lapack_takes_a_block_whose_states_have_one_move_each():
    weights, leak = np.diag(np.linspace(0.1, 0.9, 29), 1), np.r_[np.zeros(29), 0.3]
    inverse = dense._factored(weights, leak).inverse(np.empty(30))
    assert inverse == pytest.approx(np.triu(np.ones((30, 30))) / (weights.sum(axis=1) + leak), rel=1e-14, abs=0)


@pytest.mark.parametrize("rare", [0.5, 1e-3, 1e-40])
def test_a_shallow_chain_keeps_its_smallest_entries(rare):
    rings = [ring(3, 1 + k / 7).toarray() * [[1], [1], [1 / rare if k < 2 else 1]] for k in range(7)]
    chain = mx.ContinuousChain(independent(*rings))
    laws = [1 / moves.sum(axis=1) / (1 / moves.sum(axis=1)).sum() for moves in rings]
    exact = np.einsum("a,b,c,d,e,f,g->abcdefg", *laws).ravel()
    assert np.asarray(chain.stationary_distribution()) == pytest.approx(exact, rel=1e-10, abs=0)
    if rare == 0.5:
        assert chain.explain()["stationary_distribution"].method == "BiCGSTAB with a proved error bound"


def test_hitting_times_and_variance_of_a_shallow_chain():
    cube = mx.MarkovChain(with_diagonal(independent(*[birth_death(2, 0.1, 0.1)] * 10)))
    urn = Oracle(with_diagonal(birth_death(11, np.arange(10, 0, -1) / 10, np.arange(1, 11) / 10)).toarray())
    exact = np.array(urn.hitting_times(0), float)[np.bitwise_count(np.arange(1024))]
    assert np.asarray(cube.hitting_times(0)) == pytest.approx(exact, rel=1e-11)
    assert "BiCGSTAB" in cube.explain()["hitting_times"].method
    first = ring(3, 0.05, 0.01)
    rings = mx.MarkovChain(with_diagonal(independent(first, *[ring(3, 0.1)] * 5)))
    exact = Oracle(with_diagonal(first).toarray()).asymptotic_variance([0, 1, 2])
    assert rings.asymptotic_variance(np.arange(729) // 243) == pytest.approx(float(exact), rel=1e-10)


def test_a_shallow_chain_with_two_wells_is_not_left_to_iteration():
    chain = mx.ContinuousChain(independent(birth_death(2, 1e-14, 3e-14), *[ring(3, 1.0)] * 6))
    assert np.asarray(chain.stationary_distribution()) == pytest.approx(np.repeat([0.75, 0.25], 729) / 729, rel=1e-10)


def test_weights_that_are_all_alike_but_one():
    """The symmetric form stores a single weight only if the very last pair of moves agrees too."""
    cube = sparse.lil_array(independent(*[birth_death(2, 1.0, 1.0)] * 15))
    assert mx.ContinuousChain(cube).spectral_gap() == pytest.approx(2, rel=1e-9)
    last = cube.shape[0] - 1
    for neighbour in last ^ 1 << np.arange(15):
        cube[last, neighbour] = cube[neighbour, last] = 1e-3
    assert mx.ContinuousChain(cube).spectral_gap() == pytest.approx(0.015, rel=1e-3)
