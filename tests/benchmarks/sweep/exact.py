"""The analyses in fractions and in one symbol, beside SymPy's DomainMatrix and FLINT's dense solver."""

from fractions import Fraction
from functools import cache, cached_property, partial

import flint
import numpy as np
import sympy
from scipy import sparse
from sympy.polys.matrices import DomainMatrix

from tests.benchmarks.sweep.analyses import ANALYSES, SQUARE, from_matrix
from tests.benchmarks.sweep.cases import Case, shaped
from tests.benchmarks.sweep.measure import Cell

SYMBOL = sympy.Symbol("p")
#: Sparse states, dense states and the lattice.
SIZES = {
    "rational": {"tiny": (7, 7, (2, 2)), "medium": (60, 30, (3, 3)), "large": (600, 150, (3, 5))},
    "symbolic": {"tiny": (7, 7, (2, 2)), "medium": (17, 10, (2, 3)), "large": (60, 25, (3, 3))},
}
SOLVES = (
    "stationary_distribution", "stationary_distributions", "mean", "poisson", "asymptotic_variance", "hitting_times",
    "hitting_probabilities", "absorption_probabilities", "hitting_time_variances", "total_reward", "expected_visits",
    "is_reversible", "communicating_classes",
)  # fmt: skip
#: Timed on tiny chains only: the others' results grow with the square of the size, or with the length of a run.
OTHERS = (
    "variance", "autocorrelation_time", "return_times", "passage_times", "fundamental_matrix", "kemeny_constant",
    "visit_matrix", "distribution", "hitting_within", "conductance", "lazy", "a @ b", "power", "reversed", "censor",
)  # fmt: skip
DERIVATIVES = {
    "stationary_derivative": (lambda m, c: m.stationary_derivative(SYMBOL), None, ("lattice", "random")),
    "mean_derivative": (lambda m, c: m.mean_derivative(c.f, SYMBOL), None, ("lattice", "random")),
    "characteristic_polynomial": (lambda m, c: m.characteristic_polynomial(), None, ("lattice", "random")),
    "subs": (lambda m, c: m.subs(p=Fraction(1, 3)), None, ("lattice", "random")),
}


class ExactCase(Case):
    """`P` is a mapping of mappings."""

    @property
    def n(self):
        return len(self.P)

    @cached_property
    def f(self):
        return (np.arange(self.n) % 3).astype(object)


@cache
def exact_case(arithmetic, shape, size):
    """The moves of the float case, with weights of 1 to 9. With a symbol, one move of each row is made p times."""
    moves, rows = sparse.csr_array(shaped(shape, *SIZES[arithmetic][size])), {}
    for i in range(moves.shape[0]):
        row = slice(*moves.indptr[i : i + 2])
        weights = [1 + int(9 * share) for share in moves.data[row] / moves.data[row].max() * 0.99]
        rows[i] = {j: Fraction(w, sum(weights)) for j, w in zip(moves.indices[row].tolist(), weights, strict=True)}
        if arithmetic == "symbolic" and (j := max(rows[i])) != i:
            rows[i][i], rows[i][j] = rows[i].get(i, 0) + rows[i][j] * (1 - SYMBOL), rows[i][j] * SYMBOL
    return ExactCase(shape, size, rows)


class Dense:
    """The textbook formulas, on a library's own numbers and dense solver."""

    def __init__(self, number, solve, c):
        self.number, self._solve, self.c = number, solve, c
        self.A = np.full((c.n, c.n), number(0), object)
        for i, row in c.P.items():
            self.A[i, i] = number(1)
            for j, chance in row.items():
                self.A[i, j] -= number(chance)
        self.f = np.array([number(x) for x in c.f], object)

    def until(self, ends, rhs, transposed=False):
        rest, x = np.delete(np.arange(self.c.n), ends), np.full(self.c.n, self.number(0), object)
        part = self.A[np.ix_(rest, rest)]
        x[rest] = self._solve((part.T if transposed else part).tolist(), rhs[rest].tolist())
        return x

    def stationary_distribution(self):
        weights = self.until([0], -self.A[0], transposed=True)
        weights[0] = self.number(1)
        return weights / weights.sum()

    def mean(self):
        return self.stationary_distribution() @ self.f

    def poisson(self):
        law = self.stationary_distribution()
        h = self.until([0], self.f - law @ self.f)
        return h - law @ h

    def asymptotic_variance(self):
        law = self.stationary_distribution()
        centred = self.f - law @ self.f
        return law @ (centred * (self.until([0], centred) * 2 - centred))

    def hitting_times(self):
        return self.until(self.c.ends, np.full(self.c.n, self.number(1), object))

    def hitting_time_variances(self):
        mean = self.hitting_times()
        return self.until(self.c.ends, mean * 2 - 1) - mean * mean

    def hitting_probabilities(self):
        return self.until([*self.c.ends, self.c.n - 1], -self.A[:, -1])

    def total_reward(self):
        return self.until(self.c.ends, self.f)

    def expected_visits(self):
        return self.until(self.c.ends, np.array([self.number(int(k == 1)) for k in range(self.c.n)], object), True)


def by_flint(name, c):
    def solve(matrix, rhs):
        return flint.fmpq_mat(matrix).solve(flint.fmpq_mat(len(rhs), 1, rhs)).entries()

    found = getattr(Dense(lambda x: flint.fmpq(x.numerator, x.denominator), solve, c), name)()
    return [Fraction(int(x.p), int(x.q)) for x in np.ravel(found)]


def by_sympy(domain, name, c):
    def solve(matrix, rhs):
        left = DomainMatrix(matrix, (len(rhs), len(rhs)), domain).to_sparse()
        return left.lu_solve(DomainMatrix([[x] for x in rhs], (len(rhs), 1), domain).to_sparse()).to_list_flat()

    found = getattr(Dense(lambda x: domain.convert(sympy.S.One * x), solve, c), name)()
    return list(map(domain.to_sympy, found if isinstance(found, np.ndarray) else [found]))


def cell(arithmetic, name, ask, shape, size):
    c, rational = exact_case(arithmetic, shape, size), arithmetic == "rational"
    if not hasattr(Dense, name):
        return Cell(partial(from_matrix, ask, c))
    packages = {"SymPy": partial(by_sympy, sympy.QQ if rational else sympy.QQ.frac_field(SYMBOL), name, c)}
    return Cell(partial(from_matrix, ask, c), packages, partial(by_flint, name, c) if rational else None)


def cells(size, arithmetic):
    table = ANALYSES | SQUARE | DERIVATIVES
    extra = (*OTHERS, *DERIVATIVES) if arithmetic == "symbolic" else (*OTHERS, "spectral_gap", "tv_distance")
    for name in (*SOLVES, *extra * (size == "tiny")):
        ask, _, shapes = table[name]
        for shape in shapes:
            yield name, shape, partial(cell, arithmetic, name, ask, shape, size)
