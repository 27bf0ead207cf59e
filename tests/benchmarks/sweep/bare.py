"""Each job as the few NumPy or SciPy calls that bound it. Nothing here checks its input or its error."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg


def minus(P):
    return sparse.eye_array(P.shape[0], format="csr") - P if sparse.issparse(P) else np.eye(len(P)) - P


def solve(case, A, b):
    """LAPACK, SuperLU where little fills in, and otherwise BiCGSTAB."""
    if not sparse.issparse(A):
        return np.linalg.solve(A, b)
    if case.shape == "path" or b.ndim == 2:
        return linalg.splu(A.tocsc()).solve(b)
    size = np.abs(b).max()
    x, failed = linalg.bicgstab(A, b / size, x0=np.cos(np.arange(len(b))), rtol=1e-12)
    return linalg.spsolve(A.tocsc(), b) if failed else x * size


def part(P, rows, columns=None):
    return P[rows][:, rows if columns is None else columns]


def law(case):
    A = minus(case.P)
    first = A[[0], 1:].toarray()[0] if sparse.issparse(A) else A[0, 1:]
    weights = np.append(1, solve(case, A[1:, 1:].T, -first))
    return weights / weights.sum()


def poisson(case, pi=None):
    pi = law(case) if pi is None else pi
    h = np.append(0, solve(case, minus(case.P)[1:, 1:], (case.f - pi @ case.f)[1:]))
    return h - pi @ h


def variance(case):
    pi = law(case)
    return pi @ (case.f - pi @ case.f) ** 2


def asymptotic_variance(case):
    pi = law(case)
    centred = case.f - pi @ case.f
    return pi @ (centred * (2 * poisson(case, pi) - centred))


def autocovariance(case, lags):
    pi = law(case)
    ahead = case.f - pi @ case.f
    weighted, found = pi * ahead, []
    for _ in range(lags):
        found.append(weighted @ ahead)
        ahead = case.P @ ahead
    return np.array(found)


def average_variance(case, n):
    return (np.append(n, 2 * (n - np.arange(1, n))) @ autocovariance(case, n)) / n**2


def spectrum(case, k, which):
    if not sparse.issparse(case.P):
        return np.linalg.eigvals(case.P)
    if case.shape == "path":
        return linalg.eigs(case.P.tocsc(), k, sigma=1 + 1e-9, return_eigenvectors=False)
    return linalg.eigs(case.P, k + 1, which=which, tol=1e-12, return_eigenvectors=False)


def gap(case):
    return 1 - np.sort(spectrum(case, 2, "LR").real)[-2]


def moduli(case, k):
    return np.sort(np.abs(spectrum(case, k, "LM")))[::-1][:k]


def until(case, target, rhs):
    """The total of `rhs` until `target`."""
    rest, total = np.delete(np.arange(case.n), target), np.zeros(case.n)
    total[rest] = solve(case, minus(part(case.P, rest)), rhs[rest])
    return total


def hitting_times(case):
    return until(case, case.ends, np.ones(case.n))


def hitting_time_variances(case):
    mean = hitting_times(case)
    return until(case, case.ends, 2 * mean - 1) - mean**2


def unit(n, states):
    vector = np.zeros(n)
    vector[states] = 1
    return vector


def committor(case):
    goal = unit(case.n, case.n - 1)
    return until(case, [*case.ends, case.n - 1], case.P @ goal) + goal


def visits(case):
    rest, total = np.delete(np.arange(case.n), case.ends), np.zeros(case.n)
    total[rest] = solve(case, minus(part(case.P, rest)).T, unit(case.n, 1)[rest])
    return total


def pushed(case, vector, steps):
    backward = case.P.T
    for _ in range(steps):
        vector = backward @ vector
    return vector


def distance_curve(case, steps, other=None):
    vector, backward, curve = unit(case.n, 1) - (law(case) if other is None else unit(case.n, other)), case.P.T, []
    for _ in range(steps):
        curve.append(np.abs(vector).sum() / 2)
        vector = backward @ vector
    return np.array(curve)


def hitting_within(case, steps):
    chances, ends = unit(case.n, case.ends), np.array(case.ends)
    for _ in range(steps):
        chances = case.P @ chances
        chances[ends] = 1
    return chances


def hitting_time_law(case, steps):
    vector, backward, ends, found = unit(case.n, 1), case.P.T, np.array(case.ends), []
    for _ in range(steps + 1):
        found.append(vector[ends].sum())
        vector[ends] = 0
        vector = backward @ vector
    return np.array(found)


def sum_law(case, steps):
    joint, levels = unit(case.n, 1)[:, None], [np.flatnonzero(case.f == level) for level in range(3)]
    for t in range(steps):
        joint, moved = case.P.T @ joint if t else joint, np.zeros((case.n, joint.shape[1] + 2))
        for level, members in enumerate(levels):
            moved[members, level : level + joint.shape[1]] = joint[members]
        joint = moved
    return joint.sum(axis=0)


def components(case):
    return csgraph.connected_components(case.P, connection="strong")


def classes(case):
    labels = components(case)[1]
    return [part.tolist() for part in np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])]


def closed_classes(case):
    labels, (rows, columns) = components(case)[1], case.P.nonzero()
    leaky = labels[rows[labels[rows] != labels[columns]]]
    groups = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
    return sorted((groups[k] for k in np.setdiff1d(labels, leaky)), key=min)


def absorption(case):
    half, closed = case.n // 2, closed_classes(case)
    into = np.zeros((case.n, len(closed)))
    for column, members in enumerate(closed):
        into[members, column] = 1
    steps = case.P[:half] @ into
    if case.n > 5000:
        into[:half] = np.column_stack([solve(case, minus(case.P[:half, :half]), step) for step in steps.T])
    else:
        into[:half] = solve(case, minus(case.P[:half, :half]), steps)
    return into


def quasi_stationary(case):
    kept = case.P[: case.n // 2, : case.n // 2].T
    values, _ = linalg.eigs(kept, 1, which="LR") if sparse.issparse(kept) else np.linalg.eig(kept)
    return 1 - values.real.max()


def flows(case):
    return case.P * law(case)[:, None]


def is_reversible(case):
    flow = flows(case)
    return abs(flow - flow.T).max() < 1e-9 * flow.max()


def time_reversal(case):
    pi = law(case)
    return case.P.T * pi / pi[:, None]


def entropy_rate(case):
    P = sparse.csr_array(case.P)
    return -(np.repeat(law(case), np.diff(P.indptr)) * P.data) @ np.log(P.data)


def conductance(case):
    inside, pi = case.f == 0, law(case)
    return pi[inside] @ (case.P @ (1.0 - inside))[inside] / pi[inside].sum()


def fundamental(case):
    return np.linalg.inv(minus(case.array) + law(case))


def passage_times(case):
    Z = fundamental(case)
    return (Z.diagonal() - Z) / law(case)


def censored(case):
    P, k = case.P, min(case.n // 2, 20)
    door = P[k:, :k].toarray() if sparse.issparse(P) else P[k:, :k]
    if sparse.issparse(P) and case.shape != "path" and case.n > 5000:
        return P[:k, :k] + P[:k, k:] @ np.column_stack([solve(case, minus(P[k:, k:]), b) for b in door.T if b.any()])
    return P[:k, :k] + P[:k, k:] @ solve(case, minus(P[k:, k:]), door)


def after(case, steps):
    return np.linalg.matrix_power(case.array, steps)


def distances(case, steps):
    return np.abs(after(case, steps) - law(case)).sum(axis=1) / 2


def mixing_time(P, pi, eps=0.25):
    """Square until the worst row is within eps, then bisect with the powers found on the way."""
    powers = [P]

    def far(matrix):
        return np.abs(matrix - pi).sum(axis=1).max() / 2 > eps

    while far(powers[-1]):
        powers.append(powers[-1] @ powers[-1])
    if len(powers) == 1:
        return 1
    steps, current = 2 ** (len(powers) - 2), powers[-2]
    for rung in reversed(range(len(powers) - 2)):
        if far(ahead := current @ powers[rung]):
            steps, current = steps + 2**rung, ahead
    return steps + 1


def dobrushin(case):
    from scipy.spatial.distance import pdist

    return pdist(case.array, "cityblock").max() / 2


def rho(case, steps):
    root = np.sqrt(law(case))
    return np.linalg.svd(root[:, None] * after(case, steps) / root, compute_uv=False)[1]
