"""Tables and compressed rows, against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from markovexact.arithmetic import rates
from markovexact.arithmetic.full import Full
from markovexact.arithmetic.rates import Sparse

FORMS = [Full, Sparse.from_dense]


def random_table(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(2, 9)
    return rng, rng.integers(1, 9, (n, n)) * (rng.random((n, n)) < rng.random()) * 1.0


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=40, derandomize=True, deadline=None)
@given(seed=st.integers(0, 10**6))
def test_each_form_does_what_numpy_does(form, seed):
    rng, table = random_table(seed)
    n, off = len(table), table - np.diag(table.diagonal())
    moves, diagonal = form(table).split_diagonal(0.0)
    kept, x = rng.random(n) < 0.6, rng.integers(1, 9, n) * 1.0
    assert np.array_equal(moves.dense(), off) and np.array_equal(diagonal, table.diagonal())
    assert moves.nnz == np.count_nonzero(off) and np.array_equal(moves.weights, off[off > 0])
    assert np.array_equal(moves.with_diagonal(diagonal, 0.0).weights, table[table > 0])
    assert np.array_equal(moves.with_diagonal(diagonal, 0.0).indices, table.nonzero()[1])
    assert np.array_equal(moves.transposed_times(x), x @ off) and np.array_equal(moves.transposed.times(x), x @ off)
    assert np.array_equal(moves.only_rows(kept).dense(), off * kept[:, None])
    assert np.array_equal(moves.bordered(x * kept, 0.0).dense(), np.block([[off, np.c_[x * kept]], [np.zeros(n + 1)]]))
    assert np.array_equal(moves.at(np.arange(n), np.arange(n)[::-1], 0.0), off[:, ::-1].diagonal())
    root = rng.integers(n)
    others = np.arange(n) != root
    for part, inside in (moves.leaking(x).without(root), others), (moves.leaking(x).restrict(np.r_[root]), ~others):
        assert np.array_equal(part.dense(), off[inside][:, inside])
        assert np.array_equal(part.exits, (off.sum(axis=1) + x)[inside])
    if kept.any():
        part = moves.leaking(x).restrict(np.flatnonzero(kept))
        assert np.array_equal(part.leak, (off[:, ~kept].sum(axis=1) + x)[kept])


@pytest.mark.parametrize("compiled", [False, True])
def test_stored_zeros_and_the_diagonal_are_taken_out(monkeypatch, compiled):
    monkeypatch.setattr(rates._split, "pays", lambda work: compiled)
    stored = Sparse(np.int32([0, 3, 3, 5]), np.int32([0, 1, 2, 0, 2]), np.array([0.5, 0.0, 0.25, 2.0, 3.0]))
    moves, diagonal = stored.split_diagonal(0.0)
    assert (moves.indptr.tolist(), moves.indices.tolist(), moves.weights.tolist()) == ([0, 1, 1, 2], [2, 0], [0.25, 2])
    assert diagonal.tolist() == [0.5, 0, 3]
