"""The sweep's inputs: five shapes of chain at each size, as the bare matrices that a user would hold."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy import sparse

import markovexact as mx
from tests.chains import birth_death, with_diagonal

STEPS = 100  # of a finite run
SHAPES = "lattice", "path", "random", "dense", "classes"
#: Sparse states, dense states, and the lattice. "huge" has about ten times the entries of "large".
SIZES = {
    "tiny": (7, 7, (2, 2)),
    "medium": (1000, 200, (4, 4)),
    "large": (50_000, 1500, (5, 5)),
    "huge": (500_000, 4750, (5, 6)),
}


@dataclass(eq=False)
class Case:
    shape: str
    size: str
    #: An array if the chain is tiny or dense, and otherwise SciPy's compressed rows.
    P: object

    @property
    def n(self):
        return self.P.shape[0]

    @cached_property
    def f(self):
        return np.arange(self.n) % 3 * 1.0

    @cached_property
    def array(self):
        """For the peers that take nothing else. They are not charged for it."""
        if self.n > 3000:
            raise MemoryError
        return self.P.toarray() if sparse.issparse(self.P) else self.P

    @cached_property
    def matrix(self):
        """For the peers that want SciPy's older class."""
        return sparse.csr_matrix(self.P) if sparse.issparse(self.P) else self.P

    @cached_property
    def ends(self):
        """A target that every state reaches."""
        return list(range(self.n // 2, self.n)) if self.shape == "classes" else [0]

    @cached_property
    def path(self):
        return mx.MarkovChain(self.P).simulate(self.steps, 1, seed=0).indices

    @property
    def steps(self):
        return {"tiny": 1000, "medium": 100_000}.get(self.size, 20 * SIZES[self.size][0])

    @cached_property
    def law(self):
        return np.asarray(mx.MarkovChain(self.P).stationary_distribution())


def scattered(n, rng):
    """Each state has four random moves, and one more along a ring."""
    targets = np.column_stack([(np.arange(n) + 1) % n, rng.integers(n, size=(n, 4))])
    return sparse.csr_array((rng.dirichlet(np.ones(5), n).ravel(), (np.arange(n).repeat(5), targets.ravel())), (n, n))


def many_classes(n, rng):
    """The first half is one transient class. It leaks into as many as 100 closed ones."""
    half, size = n // 2, min(max(50, n // 200), n // 4 + 1)
    closed = [scattered(min(size, n - begin), rng) for begin in range(half, n, size)]
    doors = np.arange(half), rng.integers(n - half, size=half)
    leaks = sparse.csr_array((np.full(half, 0.1), doors), (half, n - half))
    return sparse.block_array([[0.9 * scattered(half, rng), leaks], [None, sparse.block_diag(closed)]], format="csr")


def shaped(shape, n, dense, lattice):
    rng = np.random.default_rng(1)
    if shape == "dense":
        return rng.dirichlet(np.ones(dense), dense)
    P = {
        "lattice": lambda: mx.models.hard_core(*lattice).to_scipy(),
        "path": lambda: with_diagonal(birth_death(n, *[rng.uniform(0.2, 0.4, n - 1)] * 2)),
        "random": lambda: scattered(n, rng),
        "classes": lambda: many_classes(n, rng),
    }[shape]()
    return sparse.csr_array((P.data, P.indices.astype(np.int32), P.indptr.astype(np.int32)), P.shape)


@cache
def case(shape, size):
    P = shaped(shape, *SIZES[size])
    return Case(shape, size, P.toarray() if size == "tiny" and sparse.issparse(P) else P)
