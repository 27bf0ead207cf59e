"""Chains of any size whose answers are known: from a small chain inside them, a closed form, or by planting."""

from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tests.campaign.cores import CORES
from tests.campaign.oracle import Oracle, rounded
from tests.chains import birth_death, independent, ring, with_diagonal

PI = np.arccos(np.longdouble(-1))
_MANY_WELLS = 10_000  # states


@dataclass
class Case:
    """A chain, and whatever is known of it. Known values are long doubles."""

    matrix: sparse.csr_array
    continuous: bool
    #: π.
    law: np.ndarray | None = None
    #: All the eigenvalues of I − P or −Q, and how far off they may be.
    rates: np.ndarray | None = None
    rates_error: float = 0
    #: The chain's `level` moves as the small chain `core` does. Within a level, the law `share` stays as it is.
    core: Oracle | None = None
    level: np.ndarray | None = None
    share: np.ndarray | None = None
    #: A function of the level.
    f: np.ndarray | None = None
    #: A function h for which (I − P)h or −Qh is exact in floats.
    planted: np.ndarray | None = None
    #: The chain to ask is this power of `matrix`.
    power: int = 1

    @property
    def n(self):
        return self.matrix.shape[0]

    def relabelled(self, order):
        by_state = {name: getattr(self, name) for name in ("law", "level", "share", "planted")}
        moved = {name: values[order] for name, values in by_state.items() if values is not None}
        return replace(self, matrix=self.matrix[order][:, order], **moved)


class Part(NamedTuple):
    """A chain that runs beside others: its moves, its π and the eigenvalues of minus its generator."""

    moves: sparse.csr_array
    law: np.ndarray
    rates: np.ndarray


def side_by_side(parts):
    """The Kronecker sum. Its π is the product of theirs, and its eigenvalues are the sums of theirs."""
    laws, rates = [part.law for part in parts], [part.rates for part in parts]
    return Part(
        independent(*(part.moves for part in parts)), reduce(np.kron, laws), reduce(np.add.outer, rates).ravel()
    )


def switch(on, off):
    weights = np.array([off, on], np.longdouble)
    return Part(sparse.csr_array([[0, on], [off, 0]]), weights / weights.sum(), np.array([0j, weights.sum()]))


def path(n, up, down):
    weights = (np.longdouble(up) / down) ** np.arange(n)
    left, right = np.sqrt(np.longdouble(up)), np.sqrt(np.longdouble(down))
    drift = ((np.longdouble(up) - down) / (left + right)) ** 2
    rates = drift + 4 * left * right * np.sin(PI * np.arange(1, n) / (2 * n)) ** 2
    return Part(birth_death(n, up, down), weights / weights.sum(), np.append(0j, rates))


def circulant(n, speeds):
    """Moves by each shift around a circle, at its speed."""
    moves, rates, here = sparse.csr_array((n, n)), np.zeros(n, np.clongdouble), np.arange(n)
    for shift, speed in speeds.items():
        moves += sparse.csr_array((np.full(n, speed), (here, (here + shift) % n)), (n, n))
        angles = 2 * PI * ((here * shift + n // 2) % n - n // 2) / n
        rates += speed * (2 * np.sin(angles / 2) ** 2 - 1j * np.sin(angles))
    return Part(moves, np.ones(n, np.longdouble) / n, rates)


# Backgrounds of about n states, none of which is left at a rate above `budget`.


def _spins(rng, n, budget):
    count = max(round(np.log2(n)), 1)
    return side_by_side([switch(*rng.uniform(0.4, 1, 2) * budget / count) for _ in range(count)])


def _rotors(rng, n, budget):
    count = max(round(np.log(n) / np.log(3)), 1)
    return side_by_side([circulant(3, {1: rng.uniform(0.4, 1) * budget / count}) for _ in range(count)])


def _grid(rng, n, budget):
    """One to three walks between walls. One may have a drift that spreads π over 30 orders of magnitude."""
    count = int(rng.integers(1, 4))
    side, speeds = max(round(n ** (1 / count)), 2), rng.uniform(0.5, 1, count) * budget / (2 * count)
    drifts = [max(10.0 ** (-rng.choice([0, 3, 30]) / side), 0.1), *[1] * (count - 1)]
    return side_by_side([path(side, speed * drift, speed) for speed, drift in zip(speeds, drifts, strict=True)])


def _circle(rng, n, budget):
    """A walk around a circle, with or without a drift, and with or without long jumps."""
    n = max(n, 7)
    shifts = [1, *rng.choice(np.arange(2, (n + 1) // 2), rng.choice([0, 2]), replace=False).tolist()]
    speeds, back = rng.uniform(0.5, 1, len(shifts)) * budget / (2 * len(shifts)), rng.choice([1, 1, 0.3])
    return circulant(n, dict(zip([*shifts, *(-s for s in shifts)], [*speeds, *back * speeds], strict=True)))


def _finished(moves, continuous):
    return sparse.csr_array(moves) if continuous else with_diagonal(moves)


def _scaled(core, budget):
    return core.weights * 2.0 ** np.floor(np.log2(budget / core.weights.sum(axis=1).max()))


def _oracle(weights, continuous):
    """The oracle of a core, and its π."""
    oracle = Oracle.of(weights if continuous else weights + np.eye(len(weights)), continuous)
    with oracle.precision():
        return oracle, rounded(oracle.law)


def _beside(weights, f, background, continuous):
    oracle, law = _oracle(weights, continuous)
    whole, size = side_by_side([Part(sparse.csr_array(weights), law, oracle.rates), background]), len(background.law)
    level, share = np.repeat(np.arange(len(f)), size), np.tile(background.law, len(f))
    matrix = _finished(whole.moves, continuous)
    return Case(matrix, continuous, whole.law, whole.rates, core=oracle, level=level, share=share, f=f)


def _any_core(rng, n):
    """Each well of a wide chain costs several solves, so the largest chains get the cores that have one or two."""
    names = list(CORES) if n <= _MANY_WELLS else ["plain", "faint slow part", "slow spread", "rare tail"]
    return CORES[names[rng.integers(len(names))]](rng)


def small(rng, n, continuous):
    """A hard chain on its own, whatever n is. It may have no holding at all."""
    weights, f = core = _any_core(rng, n)
    matrix = weights
    if not continuous and rng.random() < 0.2 and weights.any(axis=1).all():
        matrix = weights / weights.sum(axis=1, keepdims=True)
    elif not continuous:
        matrix = with_diagonal(_scaled(core, rng.choice([0.999, 0.4]))).toarray()
    oracle = Oracle.of(matrix, continuous)
    with oracle.precision():
        law = rounded(oracle.law)
    levels = {"core": oracle, "level": np.arange(len(f)), "share": np.ones(len(f), np.longdouble), "f": f}
    return Case(sparse.csr_array(matrix), continuous, law, oracle.rates, **levels)


def _kronecker_sum(background):
    def family(rng, n, continuous):
        core = _any_core(rng, n)
        stiffness = 10.0 ** rng.choice([0, 0, 4, -4]) if continuous else 1
        return _beside(_scaled(core, 0.5), core.f, background(rng, n // len(core.f), 0.49 * stiffness), continuous)

    return family


def close_slow_modes(rng, n, continuous):
    """Two slowest modes, from 1e-10 to 1e-3 apart. One may rotate."""
    background = [_spins, _spins, _rotors, _grid][rng.integers(4)](rng, n // 5, 0.49)
    rate = float(np.sort(background.rates.real)[1]) * 10.0 ** -rng.choice([0.1, 1, 2, 8]) / 3
    rival = rate * (1 + rng.choice([-1, 1]) * 10.0 ** -rng.uniform(3, 10))
    second = ring(3, 4 * rival / 3) if rng.random() < 0.3 else [[0, rival], [rival, 0]]
    weights = independent([[0, rate], [rate, 0]], second).toarray()
    return _beside(weights, rng.normal(size=len(weights)), background, continuous)


def nearly_bipartite(rng, n, continuous):
    """Coins that flip at almost every step, so that an eigenvalue near −1 sets the absolute gap."""
    speeds = rng.uniform(0.7, 1, max(round(np.log2(n)), 3))
    speeds *= (1 - 10.0 ** -rng.uniform(1.5, 9)) / speeds.sum()
    weights = independent(*([[0, speed], [speed, 0]] for speed in speeds[:2])).toarray()
    f = np.array([1.0, -1, -1, 1]) + rng.normal(size=4) * rng.choice([0, 1])
    return _beside(weights, f, side_by_side([switch(speed, speed) for speed in speeds[2:]]), False)


def hidden_rotation(rng, n, continuous):
    """A one-way circle, whose slowest mode turns quickly, and rarely entered states that decay just after it."""
    size = max(min(n // 2, 5000), 50)
    circle, sides = circulant(size, {1: 0.5}), max(n - size, 50)
    gap = float(circle.rates[1].real)
    back = gap * np.append(rng.uniform(1.01, 2), np.sqrt(2 / gap) * 10 ** rng.uniform(0, 0.5, sides - 1))
    doors = sparse.csr_array((np.ones(sides), (np.arange(sides), rng.integers(size, size=sides))), (sides, size))
    moves = sparse.block_array([[circle.moves, 1e-40 * doors.T], [sparse.diags_array(back) @ doors, None]])
    return Case(_finished(moves, continuous), continuous, rates=np.append(circle.rates, back))


def random_lift(rng, n, continuous):
    """Each state of a hard chain becomes many. Each move permutes them at random, and so do moves within a level."""
    core = _any_core(rng, n)
    weights, k = _scaled(core, 0.5), len(core.f)
    size, blocks = max(n // k, 3), np.full((k, k), None)

    def permutation():
        return sparse.eye_array(size, format="csr")[rng.permutation(size)]

    for x, y in combinations_with_replacement(range(k), 2):
        if x == y:
            stirring = ring(size, 1.0) + permutation()
            stirring.setdiag(0)
            blocks[x, x] = (stirring + stirring.T) * rng.uniform(0.05, 0.12)
        else:
            shuffle = permutation()
            blocks[x, y], blocks[y, x] = weights[x, y] * shuffle, weights[y, x] * shuffle.T
    oracle, law = _oracle(weights, continuous)
    level, share = np.repeat(np.arange(k), size), np.ones(k * size, np.longdouble) / size
    matrix = _finished(sparse.block_array(blocks, format="csr"), continuous)
    matrix.eliminate_zeros()
    return Case(matrix, continuous, law[level] * share, core=oracle, level=level, share=share, f=core.f)


def thinned(rng, n, continuous):
    """A power of a wide chain, large enough to be kept as factors. Its entries are short, so no diagonal is rounded."""
    core, power = CORES[rng.choice(["plain", "reversible", "nearly decomposable", "slow spread"])](rng), 8
    count = int(np.ceil(np.log2(min(max(n, 2500), 5000) / len(core.f))))
    parts = [switch(*rng.integers(32, 64, 2) / 2**11) for _ in range(count)]
    if rng.random() < 0.5:
        parts[0] = circulant(3, {1: rng.integers(32, 64) / 2**11})
    case = _beside(np.ceil(_scaled(core, 0.5) * 2**48) / 2**48, core.f, side_by_side(parts), False)
    rates = case.rates * sum((1 - case.rates) ** k for k in range(power))
    return replace(case, core=case.core.thinned(power), rates=rates, power=power)


def _planted(rng, moves, weights, continuous):
    """Moves that are small multiples of a power of 2 in each row, slowed down unevenly, with an h of whole numbers."""
    n = moves.shape[0]
    slowness = 2.0 ** rng.integers(rng.choice([1, 10, 60]), size=n)
    moves = sparse.diags_array(2.0 ** -np.ceil(np.log2(1 + moves.sum(axis=1).max())) / slowness) @ moves
    law = weights * slowness / (weights * slowness).sum()
    return Case(_finished(moves, continuous), continuous, law, planted=rng.integers(-999, 1000, n).astype(float))


def queueing_network(rng, n, continuous):
    """Customers go round a circle of queues. π is proportional to the product of speed to the minus length."""
    stations, customers, count = int(rng.integers(3, 7)), 0, 1
    while count < n:
        customers += 1
        count = count * (customers + stations - 1) // customers
    cuts = np.array(list(combinations_with_replacement(range(customers + 1), stations - 1)))
    lengths = np.diff(cuts, prepend=0, append=customers)
    places = (customers + 1) ** np.arange(stations)[::-1]
    codes, speeds = lengths @ places, rng.integers(32 if customers > 60 else 4, 64, stations)
    moves = sparse.csr_array((count, count))
    for k in range(stations):
        (busy,) = lengths[:, k].nonzero()
        after = codes.searchsorted(codes[busy] - places[k] + places[(k + 1) % stations])
        moves += sparse.csr_array((np.full(len(busy), float(speeds[k])), (busy, after)), (count, count))
    return _planted(rng, moves, ((np.longdouble(speeds.min()) / speeds) ** lengths).prod(axis=1), continuous)


def random_graph(rng, n, continuous):
    """Random circuits through all the states, so that π is uniform. With their reverses, the chain is reversible."""
    circuits = [rng.permutation(n) for _ in range(rng.integers(2, 5))]
    moves = sum(
        sparse.csr_array((np.full(n, float(rng.integers(4, 9))), (order, np.roll(order, 1))), (n, n))
        for order in circuits
    )
    return _planted(rng, moves + moves.T if rng.random() < 0.5 else moves, np.ones(n, np.longdouble), continuous)


def disc_spectrum(rng, n, continuous):
    """A random sparse chain, whose eigenvalues crowd the edge of a disc. A dense eigensolver is the oracle."""
    n, count = min(n, 900), int(rng.choice([2, 3, 6, 15]))
    targets = (np.arange(n)[:, None] + np.column_stack([np.ones(n, int), rng.integers(1, n, (n, count - 1))])) % n
    weights = 0.99 * rng.dirichlet(np.full(count, 20.0), n)
    moves = sparse.csr_array((weights.ravel(), (np.arange(n).repeat(count), targets.ravel())), (n, n))
    rates = np.linalg.eigvals(np.diag(moves.sum(axis=1)) - moves.toarray()).astype(np.clongdouble)
    rates[np.abs(rates).argmin()] = 0
    return Case(_finished(moves, continuous), continuous, rates=rates, rates_error=1e-12)


FAMILIES = {
    "beside spins": _kronecker_sum(_spins),
    "beside rotors": _kronecker_sum(_rotors),
    "beside a grid": _kronecker_sum(_grid),
    "beside a circulant": _kronecker_sum(_circle),
    "close slow modes": close_slow_modes,
    "nearly bipartite": nearly_bipartite,
    "hidden rotation": hidden_rotation,
    "random lift": random_lift,
    "thinned": thinned,
    "queueing network": queueing_network,
    "random graph": random_graph,
    "disc spectrum": disc_spectrum,
    "small": small,
}


def generate(family, seed, n):
    """A chain of about n states, in a random order. A third run in continuous time."""
    rng = np.random.default_rng([seed, n, list(FAMILIES).index(family)])
    case = FAMILIES[family](rng, n, bool(rng.random() < 1 / 3))
    return case.relabelled(rng.permutation(case.n))
