"""Every quantity of a small chain, from its definition, in ball arithmetic. It shares no code with the package.

Vectors and matrices are NumPy arrays of FLINT's balls. Use an oracle inside `with oracle.precision()`.
"""

import math
from fractions import Fraction
from functools import cached_property

import flint
import numpy as np
from scipy.sparse import csgraph

balls = np.frompyfunc(flint.arb, 1, 1)
_RUN_BITS = 1300  # powers cancel nothing but the square of a mean


def _rounded(ball):
    if not isinstance(ball, flint.arb):
        return np.longdouble(ball)
    assert ball.rad() <= abs(ball.mid()) * 1e-22 + flint.arb(2) ** -min(flint.ctx.prec // 2, 1050), (
        "the oracle needs more bits"
    )
    high = float(ball.mid())
    return np.longdouble(high) + (float((ball - high).mid()) if math.isfinite(high) else 0)


def rounded(values):
    """Balls as long doubles."""
    return np.array(np.frompyfunc(_rounded, 1, 1)(values), np.longdouble)


def _matrix(table):
    return flint.arb_mat(np.reshape(table, (len(table), -1)).tolist())


def _table(matrix):
    return np.array(matrix.tolist(), object)


def solve(matrix, rhs):
    return _table(_matrix(matrix).solve(_matrix(rhs))).reshape(np.shape(rhs)) if len(rhs) else rhs


def largest(values):
    return max(np.ravel(values), key=lambda ball: ball.mid())


class Oracle:
    """The chain with the generator `Q`, which in discrete time is P − I, and is given in fractions."""

    def __init__(self, Q, continuous, bits=None):
        self.exact, self.continuous, self.n = Q, continuous, Q.nrows()
        self.moves = np.array([[x != 0 for x in row] for row in Q.tolist()]) & ~np.eye(self.n, dtype=bool)
        sizes = [abs(int(x.p).bit_length() - int(x.q).bit_length()) for x in Q.entries() if x != 0]
        self.bits = bits or 1500 + 3 * min(self.n, 12) * max(sizes, default=0)
        with self.precision():
            self.Q = _table(flint.arb_mat(Q))
        self.identity = balls(np.eye(self.n))

    @classmethod
    def of(cls, matrix, continuous, bits=None):
        """A float chain is defined by its off-diagonal entries. A row of P with a zero diagonal is rescaled."""
        rows = []
        for i, given in enumerate(np.asarray(matrix).tolist()):
            row = [Fraction(0 if j == i else x) for j, x in enumerate(given)]
            scale = sum(row) if not continuous and given[i] == 0 else 1
            row[i] = -sum(row)
            rows.append([flint.fmpq(*(x / scale).as_integer_ratio()) for x in row])
        return cls(flint.fmpq_mat(rows), continuous, bits)

    def precision(self):
        return flint.ctx.workprec(self.bits)

    def thinned(self, steps):
        """The chain that takes several steps at once."""
        one = flint.fmpq_mat(np.eye(self.n, dtype=int).tolist())
        return Oracle((self.exact + one) ** steps - one, False)

    # The graph.

    @cached_property
    def reaches(self):
        return np.isfinite(csgraph.shortest_path(self.moves, unweighted=True))

    @cached_property
    def recurrent(self):
        return (self.reaches <= self.reaches.T).all(axis=1)

    def reaching(self, goal, barred):
        """Where the chain can get to `goal` from, without passing `barred`."""
        moves = self.moves & ~(goal | barred)[:, None]
        return np.isfinite(csgraph.shortest_path(moves, unweighted=True))[:, goal].any(axis=1)

    def sure_to_reach(self, goal):
        return ~self.reaching(~self.reaching(goal, goal), goal)

    # Solves.

    def total(self, inside, rewards, transposed=False):
        """The expected total of the rewards until the chain leaves `inside`."""
        totals, block = balls(np.zeros(np.shape(rewards))), -self.Q[np.ix_(inside, inside)]
        totals[inside] = solve(block.T if transposed else block, rewards[inside])
        return totals

    @cached_property
    def law(self):
        others = self.recurrent.copy()
        others[root := others.argmax()] = False
        visits = self.total(others, self.Q[root], transposed=True)
        visits[root] = flint.arb(1)
        return visits / visits.sum()

    @cached_property
    def deviation(self):
        """Σ (Pⁿ − 1π), which takes f to ĥ."""
        return solve(self.law - self.Q, self.identity) - self.law

    def centred(self, f):
        return balls(f) - self.law @ balls(f)

    def covariance(self, f, g):
        return self.law @ (self.centred(f) * self.centred(g))

    def asymptotic_covariance(self, f, g):
        f_bar, g_bar = self.centred(f), self.centred(g)
        green = self.law @ (f_bar * (self.deviation @ g_bar) + g_bar * (self.deviation @ f_bar))
        return green if self.continuous else green - self.covariance(f, g)

    def hitting_probabilities(self, goal, barred):
        return self.total(self.reaching(goal, barred) & ~goal, self.Q @ balls(1.0 * goal)) + 1.0 * goal

    # Finite runs.

    def after(self, length, generator=None):
        """Pⁿ or exp(tQ)."""
        generator = self.Q if generator is None else generator
        with flint.ctx.workprec(min(self.bits, _RUN_BITS)):
            if self.continuous:
                return _table((_matrix(generator) * flint.arb(length)).exp())
            return _table(_matrix(generator + np.eye(len(generator))) ** length)

    def stopped(self, goal):
        return self.Q * ~goal[:, None]

    def sum_moments(self, f, length, start):
        """E S and E S² for the sum S of f along a run: the first terms of E exp(sS), as blocks of one power."""
        n, zero, scale = self.n, 0 * self.identity, balls(f)[:, None]
        step = self.identity if self.continuous else self.Q + self.identity
        second = zero if self.continuous else scale * scale * step / 2
        blocks = np.block([[self.Q, scale * step, second], [zero, self.Q, scale * step], [zero, zero, self.Q]])
        terms = start @ self.after(length, blocks)[:n]
        return terms[n : 2 * n].sum(), 2 * terms[2 * n :].sum()

    def distance(self, length, start):
        """The total variation distance from π, for a law or for each row of a matrix."""
        return np.abs(start @ self.after(length) - self.law).sum(axis=-1) / 2

    def correlation(self, length):
        """ρ, the norm of Pⁿ on the functions of mean 0."""
        root = np.frompyfunc(flint.arb.sqrt, 1, 1)(self.law[self.recurrent])
        step = self.after(length)[np.ix_(self.recurrent, self.recurrent)]
        return np.linalg.norm(rounded(root[:, None] * step / root - np.outer(root, root)).astype(float), 2)

    # The spectrum.

    def _roots(self, members):
        block = flint.fmpq_mat([[-self.exact[int(i), int(j)] for j in members] for i in members])
        return [root for root, count in block.charpoly().complex_roots() for _ in range(count)]

    @cached_property
    def rates(self):
        """The eigenvalues of −Q."""
        with self.precision():
            roots = self._roots(range(self.n))
            return rounded([root.real for root in roots]) + 1j * rounded([root.imag for root in roots])

    def quasi_stationary(self, inside):
        """The left eigenvector of the lowest eigenvalue on `inside`, by one inverse iteration from just below it."""
        rate = -largest([-root.real for root in self._roots(np.flatnonzero(inside))])
        shift = (rate * (1 - flint.arb(2) ** (-self.bits // 3))).mid()
        law, block = balls(np.zeros(self.n)), -(self.Q + shift * self.identity)[np.ix_(inside, inside)]
        law[inside] = solve(block.T, balls(np.ones(inside.sum())))
        return law / law.sum(), rate
