"""from_sampler against laws worked out by hand, and against the real generators."""

import bisect
import itertools
import math
import random
from collections import Counter, deque
from dataclasses import dataclass
from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import markovexact as mx
from markovexact.simulation.labels import label_of


def law(draw, **options):
    """The law of what `draw(rng)` returns."""
    chain = mx.from_sampler(lambda x, rng: draw(rng) if isinstance(x, str) and x == "go" else x, "go", **options)
    return {state: chain.probability("go", state) for state in chain.states[1:]}


def twice(rng):
    u = rng.random()
    return "a" if u < F(1, 5) else "b" if F(1, 2) >= u else "c"


def subtracting(rng):
    u = rng.random() * 6
    for k, weight in enumerate([1, 2, 3]):
        u -= weight
        if u <= 0:
            return k
    raise AssertionError


def recycled(rng):
    site, rest = divmod(rng.random() * 2, 1)
    return int(site), rest < F(1, 3)


def shuffled(rng, items):
    rng.shuffle(items)
    return items


def in_place(rng):
    u = rng.random(2)
    u *= 2
    return u.astype(int)


THIRDS = dict.fromkeys(range(3), F(1, 3))
ORDERS = dict.fromkeys(itertools.permutations(range(3)), F(1, 6))
PAIRS = dict.fromkeys(itertools.product(range(2), repeat=2), F(1, 4))
EXACT = [
    (twice, {"a": F(1, 5), "b": F(3, 10), "c": F(1, 2)}),
    (subtracting, {0: F(1, 6), 1: F(1, 3), 2: F(1, 2)}),
    (recycled, {(0, True): F(1, 6), (0, False): F(1, 3), (1, True): F(1, 6), (1, False): F(1, 3)}),
    (in_place, PAIRS),
    (lambda rng: int(rng.random() * 3), THIRDS),
    (lambda rng: math.floor(3 * rng.random()), THIRDS),
    (lambda rng: math.ceil(rng.uniform(-1, 2)), THIRDS),
    (lambda rng: int(rng.uniform(-2, 2)), {-1: F(1, 4), 0: F(1, 2), 1: F(1, 4)}),
    (lambda rng: round(rng.random() * 2), {0: F(1, 4), 1: F(1, 2), 2: F(1, 4)}),
    (lambda rng: 1 / rng.random() > 3, {True: F(1, 3), False: F(2, 3)}),
    (lambda rng: abs(rng.uniform(-1, 3)) < F(1, 2), {True: F(1, 4), False: F(3, 4)}),
    (lambda rng: rng.random() < min(1.0, F(3, 2)), {True: 1}),
    (lambda rng: bisect.bisect([F(1, 3), F(2, 3)], rng.random()), THIRDS),
    (lambda rng: rng.integers(3), THIRDS),
    (lambda rng: rng.integers(0, 2, endpoint=True), THIRDS),
    (lambda rng: rng.integers(2, size=2), PAIRS),
    (lambda rng: rng.randint(0, 2) + rng.randrange(1), THIRDS),
    (lambda rng: rng.randint(3), THIRDS),
    (lambda rng: int(rng.rand() * 3), THIRDS),
    (lambda rng: rng.randrange(0, 6, 2) // 2, THIRDS),
    (lambda rng: np.random.default_rng(rng).choice(3), THIRDS),
    (lambda rng: rng.choice("aab"), {"a": F(2, 3), "b": F(1, 3)}),
    (lambda rng: rng.choices("abc", [1, 0, 3])[0], {"a": F(1, 4), "c": F(3, 4)}),
    (lambda rng: rng.choices("ab", cum_weights=[1, 4])[0], {"a": F(1, 4), "b": F(3, 4)}),
    (lambda rng: rng.binomial(2, F(1, 3)), {0: F(4, 9), 1: F(4, 9), 2: F(1, 9)}),
    (lambda rng: rng.permutation(3), ORDERS),
    (lambda rng: rng.sample(range(3), 3), ORDERS),
    (lambda rng: shuffled(rng, [0, 1, 2]), ORDERS),
    (lambda rng: shuffled(rng, np.arange(3)), ORDERS),
]


@pytest.mark.parametrize(("draw", "expected"), EXACT)
def test_exact_laws(draw, expected):
    found = law(draw)
    assert found == expected
    assert all(isinstance(chance, F) for chance in found.values())


CDF = np.cumsum([0.1] * 10)  # it ends at 0.9999999999999999
NUMPY = [
    lambda rng: np.log(rng.random()) < -0.7,
    lambda rng: -np.log(1 - rng.random()) / 2 > np.float64(0.3),
    lambda rng: np.log1p(-rng.random()) + 0.2 <= -np.inf,
    lambda rng: np.exp(rng.uniform(-1, 1)) > 1.5,
    lambda rng: np.sqrt(rng.random()) < 0.6,
    lambda rng: rng.uniform(-1, 2) ** 2 < 0.5,
    lambda rng: rng.uniform(-1, 2) ** 3 < -0.2,
    lambda rng: 2 ** rng.random() < 1.3,
    lambda rng: np.log2(rng.random()) > -2,
    lambda rng: rng.random() < np.nan,
    lambda rng: isinstance(rng.random(), float),
    lambda rng: rng.random() > np.array([0.7, np.nan, 0.2, 0.7]),
    lambda rng: np.array([0.7, np.nan, -1, 0.2]) >= 1 - rng.random(),
    lambda rng: CDF[4] < -2 * np.log(rng.random()),
    lambda rng: rng.random() >= np.nan,
    lambda rng: np.float32(0.25) > rng.random(),
    lambda rng: np.array(0.25) > rng.random(),
    lambda rng: np.searchsorted(CDF, rng.random()),
    lambda rng: np.searchsorted(CDF[3::3], rng.random(2), side="right"),
    lambda rng: np.digitize(rng.random(2), [0.2, 0.7]),
    lambda rng: CDF.searchsorted(rng.random() * CDF[-1]),
    lambda rng: np.digitize(rng.random(), [0.2, 0.7]),
    lambda rng: np.argmax(rng.random() < CDF),
    lambda rng: (rng.random() > CDF).sum(),
    lambda rng: np.where(rng.random(2) < [0.2, 0.7], 1, -1),
    lambda rng: np.log(rng.random((2, 1))) < np.array([-0.2, -1.0]),
    lambda rng: np.floor(rng.random(2) * 2).astype(int),
    lambda rng: np.floor(rng.random() * 3).astype(int),
    lambda rng: np.round(rng.random(2)),
    lambda rng: np.minimum(rng.random(), 0.5) < 0.4,
    lambda rng: int(np.clip(rng.uniform(-2, 5), 0, 2)),
    lambda rng: int(min(np.log(rng.random()) / np.log(0.5), 3)),
    lambda rng: rng.uniform([0, 1], [2, 3]).astype(int),
    lambda rng: rng.uniform(0, 2, size=2) // 1,
    lambda rng: rng.random() * 2.5 % 1 < 0.25,
    lambda rng: (rng.random() < 0.5) + (rng.random() < 0.5),
    lambda rng: (rng.random() < CDF[4]) + (rng.random() < CDF[4]),
    lambda rng: (rng.random(2)[0] < 0.5) + (rng.random(2)[1] < 0.5),
    lambda rng: (rng.random(2).tolist()[0] < 0.5) + (rng.random(1).item() < 0.5),
    lambda rng: (rng.integers(2) > 0) + (rng.integers(2) > 0),
    lambda rng: (rng.choice(2) > 0) + (rng.binomial(1, 0.5) > 0),
    lambda rng: rng.choice(3, size=2, replace=False, p=[0.6, 0.3, 0.1]),
    lambda rng: rng.choice([5, 6, 7], size=2, replace=False),
    lambda rng: rng.choice(np.array([[0, 1], [2, 3]]), axis=1),
    lambda rng: rng.choice(["a", "b"], p=np.array([0.2, 0.8])),
    lambda rng: 2 * rng.choice([(0, 1), (1, 0)]) + rng.integers(2),
    lambda rng: -rng.choice([(0, 1), (1, 0)]),
    lambda rng: rng.integers([1, 2], 4),
    lambda rng: rng.binomial([1, 2], 0.3),
    lambda rng: rng.binomial(3, 1.0),
    lambda rng: rng.multinomial(2, [0.2, 0.5, 0.3]),
    lambda rng: rng.hypergeometric(3, 2, 2),
    lambda rng: rng.permutation([[0, 1], [2, 3]]),
]
STANDARD = [
    lambda rng: rng.sample("ab", 2, counts=[2, 1]),
    lambda rng: rng.choices([1, 2], [0.2, 0.5], k=2),
    lambda rng: 2 * rng.choice([(0, 1), (1, 0)]) + (rng.getrandbits(1),),
    lambda rng: rng.uniform(3, 1) < 1.5,
]


@pytest.mark.parametrize(
    ("draw", "make"), [(draw, np.random.default_rng) for draw in NUMPY] + [(draw, random.Random) for draw in STANDARD]
)
def test_the_real_generator_has_the_traced_law(draw, make):
    runs, rng, found = 1500, make(1), law(draw)
    seen = Counter(label_of(draw(rng)) for _ in range(runs))
    assert set(seen) == set(found)
    for value, chance in found.items():
        assert abs(seen[value] - runs * chance) <= 4.5 * math.sqrt(runs * chance * (1 - chance))


def test_tiny_probabilities_keep_their_digits():
    assert law(lambda rng: rng.random() < 1e-200)[True] == 1e-200
    assert law(lambda rng: np.log(rng.random()) < -300)[True] == pytest.approx(math.exp(-300), rel=1e-13, abs=0)
    assert law(lambda rng: np.log(rng.random()) > -1e-12)[True] == pytest.approx(1e-12, rel=1e-11, abs=0)
    assert law(lambda rng: rng.binomial(2000, 0.5))[1000] == pytest.approx(math.comb(2000, 1000) / 2**2000, rel=1e-12)


def test_arithmetic_follows_the_code_or_the_request():
    assert law(lambda rng: rng.random() < 0.3) == {True: 0.3, False: 0.7}
    assert law(lambda rng: rng.random() < 0.3, arithmetic="rational") == {True: F(3, 10), False: F(7, 10)}
    assert isinstance(law(lambda rng: rng.integers(2), arithmetic="float")[0], float)


def test_symbols_give_closed_forms():
    import sympy

    p, t = sympy.Symbol("p"), sympy.Symbol("t", positive=True)
    assert law(lambda rng: rng.random() < p) == {True: p, False: 1 - p}
    assert sympy.simplify(law(lambda rng: t / (1 + t) > rng.random())[False] - 1 / (1 + t)) == 0
    with pytest.raises(mx.errors.ParameterError, match="depends on a symbol"):
        law(lambda rng: rng.random() < 1 / t)


@given(st.lists(st.fractions(0, 1, max_denominator=12), min_size=1, max_size=5), st.integers(-3, 3).filter(bool))
def test_one_draw_compared_many_times(cuts, scale):
    def draw(rng):
        value = scale * rng.random() + 1
        return tuple(value < scale * cut + 1 for cut in cuts)

    ends = sorted({0, 1, *cuts})
    middles = {(a + b) / 2: b - a for a, b in itertools.pairwise(ends)}
    assert law(draw) == {tuple(scale * u < scale * cut for cut in cuts): width for u, width in middles.items()}


def lattice_step(grid, rng, p=F(1, 3)):
    rows, cols = len(grid), len(grid[0])
    r, c = rng.integers(rows), rng.integers(cols)
    around = [(r + 1, c), (r - 1, c), (r, c + 1), (r, c - 1)]
    free = not any(grid[a][b] for a, b in around if 0 <= a < rows and 0 <= b < cols)
    grid[r][c] = int(rng.random() < p and free)
    return grid


@pytest.mark.parametrize("start", [np.zeros((2, 3), int), [[0] * 3, [0] * 3]], ids=["array", "lists"])
def test_a_lattice_changed_in_place_is_the_model(start):
    traced, model = mx.from_sampler(lattice_step, start), mx.models.hard_core(2, 3, F(1, 3))
    assert traced.n_states == model.n_states
    assert not np.any(start)
    for x, y in itertools.product(traced.states, repeat=2):
        assert traced.probability(x, y) == model.probability(sum(x, ()), sum(y, ()))


@dataclass
class Walker:
    place: int


def test_other_kinds_of_state():
    def walk(walker, rng):
        walker.place = rng.randrange(2)
        return walker

    def toggle(sites, rng):
        sites ^= {rng.randrange(2)}
        return sites

    def remember(last, rng):
        last.append(rng.randrange(2))
        return last

    assert mx.from_sampler(walk, Walker(0)).states == [(0,), (1,)]
    assert mx.from_sampler(toggle, set()).n_states == 4
    assert mx.from_sampler(remember, deque([0, 0], 2)).n_states == 4
    assert mx.from_sampler(lambda x, rng: {"x": rng.randrange(2)}, {"x": 0}).states == [(("x", 0),), (("x", 1),)]


def test_counters_and_logging_that_change_nothing_are_fine():
    log = []

    def step(x, rng):
        u = rng.random()
        log.append(f"{u:.3f}")
        return int(u < 0.25)

    assert mx.from_sampler(step, 0).probability(0, 1) == 0.25
