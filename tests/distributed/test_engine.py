"""The PETSc engine against the default one and against closed forms. Run it under `mpiexec -n 2`, as .ci/mpi does."""

import pickle
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import markovexact as mx
from markovexact import distributed
from markovexact.distributed import linear
from markovexact.distributed.ranks import each, world
from tests.chains import birth_death, birth_death_gap, ising, queues, ring, with_diagonal
from tests.distributed.cases import HARD, PLAIN, scattered

pytestmark = pytest.mark.mpi

GRAPH = "is_irreducible", "is_reversible", "recurrent_classes", "transient_states"


def share(matrix, **options):
    own = distributed.own_rows(matrix.shape[0])
    return distributed.from_rows(sparse.csr_array(matrix)[own.start : own.stop], **options)


def assert_alike(chain, default, may_refuse=()):
    """Each result keeps the promise, with the default engine's as the truth."""
    f = np.random.default_rng(0).random(chain.n_states) + np.linspace(0, 1, chain.n_states)
    discrete = isinstance(default, mx.MarkovChain)
    assert all(getattr(chain, name) == getattr(default, name) for name in GRAPH + ("period",) * discrete)
    slack = {("spectral_gap",): 0} | ({("absolute_spectral_gap",): 1e-13} if discrete else {})
    slack["stationary_distributions",] = 1e-299
    if len(default.recurrent_classes) == 1:
        slack["mean", "f"] = slack["variance", "f"] = 0
        slack["poisson", "f"] = 1e-9 * np.abs(default.poisson(f)).max()
        slack["asymptotic_variance", "f"] = 1e-12 * default.variance(f)
    for (name, *takes), allowed in slack.items():
        with suppress(may_refuse):
            got, want = (np.asarray(getattr(engine, name)(*[f] * len(takes))) for engine in (chain, default))
            np.testing.assert_allclose(got, want, rtol=1e-9, atol=allowed, err_msg=name)


@pytest.fixture
def folder():
    """A folder that all ranks share."""
    with tempfile.TemporaryDirectory() as own:
        yield Path(world().bcast(own))
        world().Barrier()


def saved(path, save):
    if world().rank == 0:
        save(path)
    world().Barrier()
    return path


@pytest.mark.parametrize("name", PLAIN)
def test_it_agrees_with_the_default_engine(name):
    matrix = PLAIN[name]()
    assert_alike(share(matrix), mx.MarkovChain(matrix))


@pytest.mark.parametrize("name", HARD)
def test_it_is_right_or_refuses(name):
    matrix = HARD[name]()
    assert_alike(share(matrix), mx.MarkovChain(matrix), mx.AccuracyError)


def test_a_hidden_slow_mode_is_refused_with_a_remedy():
    with pytest.raises(mx.AccuracyError, match="default engine"):
        share(HARD["deep twisted wells"]()).stationary_distribution()


def test_factors_that_do_not_fit_are_a_refusal(monkeypatch):
    monkeypatch.setattr(linear, "available_memory", lambda: 0)
    chain = share(with_diagonal(ising(3, 4, 7.0)[0]))
    for question in chain.spectral_gap, lambda: chain.poisson(np.arange(chain.n_states)):
        with pytest.raises(mx.AccuracyError, match="LU factors"):
            question()


@pytest.mark.parametrize("rates", [1e6 * queues(2, 6, 0.8)[0], 1e-6 * birth_death(30, 1.0, 2.0)])
def test_continuous_time(rates):
    assert_alike(share(rates, continuous=True), mx.ContinuousChain(rates))


def test_closed_forms():
    drift = share(with_diagonal(birth_death(300, 0.1, 0.4)))
    assert drift.spectral_gap() == pytest.approx(birth_death_gap(300, 0.1, 0.4), rel=1e-9)
    np.testing.assert_allclose(drift.stationary_distribution(), 0.75 * 0.25 ** np.arange(300), rtol=1e-9)
    assert distributed.hard_core(2, 2).asymptotic_variance("occupied") == pytest.approx(692 / 343, rel=1e-9)
    assert distributed.reset_walk(0.5, 60).asymptotic_variance("position") == pytest.approx(52 / 3, rel=1e-9)
    assert 0 <= share(ring(12, 1.0)).asymptotic_variance(np.arange(12)) < 1e-12


def test_the_tail_of_a_chain_that_is_not_reversible():
    got, want = (engine.reset_walk(1 / 3, 700).stationary_distribution() for engine in (distributed, mx.models))
    np.testing.assert_allclose(got, want, rtol=1e-9, atol=1e-299)


@pytest.mark.parametrize(
    ("model", "arguments", "options"),
    [
        ("hard_core", (3, 4, 0.7), {"periodic": True}),
        ("hard_core", (1, 1), {}),
        ("hard_core", (2, 3, 1.0), {}),
        ("reset_walk", (1 / 3, 20), {}),
        ("reset_walk", (0.5, 1), {"boundary": "reset"}),
        ("reset_walk", (0.6, 9), {"boundary": "reset"}),
    ],
)
def test_each_rank_builds_only_its_rows_of_a_model(model, arguments, options):
    chain, default = (getattr(engine, model)(*arguments, **options) for engine in (distributed, mx.models))
    own, counts = distributed.own_rows(chain.n_states), np.diff(default.kernel.rates.indptr)
    assert chain.kernel.block.nnz == counts[own.start : own.stop].sum()
    assert chain.states == default.states
    assert dict(chain.observables) == dict(default.observables)
    assert_alike(chain, default)


def test_the_shared_skeleton_is_a_small_part_of_the_graph():
    kernel = distributed.hard_core(4, 5).kernel
    assert len(kernel.structure.indices) < each(kernel.block.nnz).sum() / 2


def test_any_split_of_the_rows_will_do():
    matrix = with_diagonal(scattered(25, 7))
    chain = distributed.from_rows(matrix if world().rank == world().size - 1 else matrix[:0], range(5, 30))
    default, fs = mx.MarkovChain(matrix, range(5, 30)), [lambda x: x, lambda x: x % 3]
    assert_alike(chain, default)
    np.testing.assert_allclose(chain.asymptotic_covariance(fs), default.asymptotic_covariance(fs), rtol=1e-9)


@pytest.mark.parametrize("compressed", [False, True])
def test_scipy_files_are_read_by_rows(folder, compressed):
    matrix = with_diagonal(scattered(60, 8))
    chain = distributed.read(saved(folder / "P.npz", lambda path: sparse.save_npz(path, matrix, compressed)))
    assert chain.kernel.block.nnz < matrix.nnz / world().size
    assert_alike(chain, mx.MarkovChain(matrix))


def test_a_file_keeps_its_labels_and_its_kind_of_time(folder):
    default = mx.ContinuousChain([[0, 0.5, 0.5], [1.0, 0, 0], [0.25, 0.75, 0]], "abc").with_observables(cost=[1, 2, 7])
    chain = distributed.read(saved(folder / "own.npz", lambda path: mx.write(default, path)))
    assert chain.states == default.states
    assert chain.asymptotic_variance("cost") == pytest.approx(default.asymptotic_variance("cost"), rel=1e-9)
    bare = distributed.read(saved(folder / "bare.npz", lambda path: sparse.save_npz(path, default.to_scipy())))
    assert bare.spectral_gap() == pytest.approx(default.spectral_gap(), rel=1e-9)


def csr_file(indices, indptr):
    return lambda path: np.savez(path, format=b"csr", shape=(2, 2), data=[1.0, 1.0], indices=indices, indptr=indptr)


@pytest.mark.parametrize(
    ("name", "save", "message"),
    [
        ("P.npz", lambda path: sparse.save_npz(path, sparse.eye_array(4, format="csc")), "its form is 'csc'"),
        ("P.npz", lambda path: path.write_text("1,0"), "not a sound CSR matrix"),
        ("P.npz", csr_file([1, 9], [0, 1, 2]), "not a matrix"),
        ("P.npz", csr_file([1, 0], [0, 1, 5]), "not a sound CSR matrix"),
        ("P.npz", lambda path: sparse.save_npz(path, sparse.eye_array(4, 3, format="csr")), "4 rows in all, with 3"),
        ("P.npz", lambda path: None, "finds no file"),
        ("P.csv", lambda path: path.write_text("1"), "only .npz"),
    ],
)
def test_bad_files_fail_on_all_ranks(folder, name, save, message):
    with pytest.raises(mx.MarkovError, match=message):
        distributed.read(saved(folder / name, save))


@pytest.mark.parametrize(
    ("row", "message"),
    [([0.5, 0, 0.1], r"Row 'c' sums to 0\.6"), ([1.5, -0.5, 0], r"\('c', 'b'\) is negative"), ([np.nan, 0, 1], "'c'")],
)
def test_a_bad_row_on_one_rank_fails_on_all(row, message):
    with pytest.raises(mx.InvalidChainError, match=message):
        share(np.array([[0, 1, 0], [0, 0, 1], row]), states="abc")


def test_normalize():
    chain = share(np.array([[1, 3], [2, 2]]), normalize=True)
    assert chain.mean([0, 1]) == pytest.approx(0.6, rel=1e-9)
    assert "rescaled" in chain.explain().notes[0]


@pytest.mark.parametrize("continuous", [False, True])
def test_normalize_does_not_hide_a_transposed_matrix(continuous):
    P = np.array([[0.7, 0.2, 0.1], [0.3, 0.5, 0.2], [0.2, 0.2, 0.6]])
    with pytest.raises(mx.InvalidChainError, match="transpose"):
        share(P.T - continuous * np.eye(3), continuous=continuous, normalize=True)


def test_what_is_not_supported_says_so():
    chain = distributed.hard_core(2, 2)
    for use in (
        lambda: chain.hitting_times((0, 0, 0, 0)),
        lambda: chain.communicating_classes,
        lambda: chain.spectral_gap(exact=True),
        chain.to_scipy,
        lambda: pickle.dumps(chain),
        lambda: distributed.hard_core(2, 2, scan="systematic"),
        lambda: distributed.hard_core(2, 2, orbits=True),
    ):
        with pytest.raises(distributed.UnsupportedError, match="default engine"):
            use()
    with pytest.raises(mx.ReducibleChainError):
        share(np.eye(3)).mean([1, 2, 3])
    with pytest.raises(mx.TooLargeError):
        distributed.hard_core(30, 30)
