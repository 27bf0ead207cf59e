"""Merging two states with equal rows removes one eigenvalue 0 of P, and keeps the rest.

Streaks, resets and chains with memory collapse this way, and with them the large Jordan blocks at 0 that no
eigensolver can handle in floats.
"""

from collections import defaultdict
from itertools import pairwise

import numpy as np

from markovexact.arithmetic.floating.system import Irreducible
from markovexact.arithmetic.rates import Rates, Sparse
from markovexact.arrays import Floats, noise

_MOST_MOVES = 20_000_000


def amalgamated(part: Irreducible, holding: Floats | None) -> tuple[Irreducible, Floats | None, int]:
    """The class with equal rows merged until none are left, its diagonal, and how many states went."""
    rates = part.rates
    if holding is None or rates.nnz > _MOST_MOVES:
        return part, holding, 0
    probe = noise(rates.n) + 0.5
    if np.diff(np.sort(rates.times(probe) + holding * probe)).min() > 1e-15:
        return part, holding, 0
    starts, targets, weights = rates.indptr.tolist(), rates.indices.tolist(), rates.weights.tolist()
    rows = {i: dict(zip(targets[a:b], weights[a:b], strict=True)) for i, (a, b) in enumerate(pairwise(starts))}
    for i in np.flatnonzero(holding).tolist():
        rows[i][i] = float(holding[i])
    for i in np.flatnonzero(rates.leak).tolist():
        rows[i][-1] = float(rates.leak[i])
    _merge(rows)
    if len(rows) == rates.n:
        return part, holding, 0
    position = {state: k for k, state in enumerate(rows)}
    diagonal = np.array([row.pop(state, 0.0) for state, row in rows.items()])
    leak = np.array([row.pop(-1, 0.0) for row in rows.values()])
    sources = np.repeat(np.arange(len(rows)), [len(row) for row in rows.values()])
    columns = np.array([position[j] for row in rows.values() for j in row], np.intp)
    moves = Sparse.from_triples(
        len(rows), sources, columns, np.array([w for row in rows.values() for w in row.values()])
    )
    return Irreducible(Rates(moves.indptr, moves.indices, moves.weights, leak)), diagonal, rates.n - len(rows)


def _merge(rows: dict[int, dict[int, float]]) -> None:
    into = defaultdict(set)
    for state, row in rows.items():
        for target in row:
            into[target].add(state)
    by_hash: dict[int, int] = {}
    changed = list(rows)
    while changed:
        # Equal rows stay equal through other merges, so a round finds all its pairs first and hashes each row once.
        pairs = []
        for state in changed:
            key = hash(frozenset(rows[state].items()))
            twin = by_hash.get(key, state)
            if twin != state and rows.get(twin) == rows[state]:
                pairs.append((twin, state))
            else:
                by_hash[key] = state
        touched = set()
        for keep, gone in pairs:
            if keep not in rows:  # it was merged away in this round, so look again in the next
                touched.add(gone)
                continue
            for target in rows.pop(gone):
                into[target].discard(gone)
            for source in into.pop(gone):
                row = rows[source]
                row[keep] = row.get(keep, 0.0) + row.pop(gone)
                into[keep].add(source)
                touched.add(source)
        changed = sorted(state for state in touched if state in rows)
