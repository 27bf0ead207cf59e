"""Where Generator, RandomState and random.Random differ, and where a step's code lives."""

import os
import random
import sysconfig
from fractions import Fraction as F
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import markovexact as mx

HALF, THIRD = F(1, 2), F(1, 3)


def first_row(step, start, **options):
    chain = mx.from_sampler(step, start, **options)
    return {y: chain.probability(chain.states[0], y) for y in chain.states if chain.probability(chain.states[0], y)}


def shuffled(x, rng):
    rng.shuffle(x)
    return x


def toggled(grid, rng):
    grid[rng.choice([(0, 0), (0, 1)])] ^= 1
    return grid


def marked_row(grid, rng):
    rng.choice(grid)[0] = 1
    return grid


DIFFERING = {
    "randint": (lambda x, rng: rng.randint(0, 2), 0, {
        "legacy": {0: HALF, 1: HALF}, "random": {0: THIRD, 1: THIRD, 2: THIRD},
    }),
    "not": (lambda x, rng: int(bool(~(rng.choice([-1, 1]) > 0))), 0, {
        "numpy": {0: HALF, 1: HALF}, "legacy": {0: HALF, 1: HALF}, "random": {1: 1},
    }),
    "sum of booleans": (lambda x, rng: int(rng.choice([True]) + rng.choice([True])), 0, {
        "numpy": {1: 1}, "random": {2: 1},
    }),
    "mixed items": (lambda x, rng: rng.choice([0, "a"]), 0, {
        "numpy": {"0": HALF, "a": HALF}, "random": {0: HALF, "a": HALF},
    }),
    "shuffled rows": (shuffled, np.array([[0], [1]]), {
        "numpy": {((0,), (1,)): HALF, ((1,), (0,)): HALF}, "random": {((0,), (1,)): HALF, ((0,), (0,)): HALF},
    }),
    "tuple as an index": (toggled, np.zeros((2, 2), int), {
        "numpy": {((1, 1), (0, 0)): HALF, ((1, 1), (1, 1)): HALF},
        "random": {((1, 0), (0, 0)): HALF, ((0, 1), (0, 0)): HALF},
    }),
    "view or copy": (marked_row, np.zeros((1, 1), int), {"numpy": {((0,),): 1}, "random": {((1,),): 1}}),
    "asks its kind": (lambda x, rng: int(rng.random() < (0 if isinstance(rng, random.Random) else 1)), 0, {
        "numpy": {1: 1}, "random": {0: 1},
    }),
}  # fmt: skip


@pytest.mark.parametrize("case", DIFFERING)
def test_where_libraries_differ_it_asks_and_each_answer_is_right(case):
    step, start, laws = DIFFERING[case]
    with pytest.raises(mx.InvalidChainError, match="does not show which") as caught:
        mx.from_sampler(step, start)
    for library, law in laws.items():
        assert f"generator={library!r}" in str(caught.value)
        assert first_row(step, start, generator=library) == law


def annotated(annotation):
    def step(x, rng: annotation):
        return rng.randint(0, 2)

    return step


@pytest.mark.parametrize(
    ("step", "values"),
    [
        (annotated(np.random.RandomState), 2),
        (annotated("np.random.RandomState | None"), 2),
        (annotated(random.Random | None), 3),
        (partial(annotated("Random")), 3),
        (lambda x, rng: rng.randint(0, high=2), 2),
        (lambda x, rng: rng.randint(a=0, b=2), 3),
        (lambda x, rng: rng.randint(0, 2, size=1)[0], 2),
        (lambda x, rng: [0, 1][rng.randint(0, 2)] * (rng.rand() < 1), 2),
        (lambda x, rng: rng.randint(0, 2) + rng.choice(1), 2),
        (lambda x, rng: rng.randint(0, 2) + rng.choice(["0"], p=[1]).astype(int), 2),
        (lambda x, rng: rng.sample([2], 1)[0] if (k := rng.randint(0, 2)) == 2 else k, 3),
        (lambda x, rng: rng.choice([0, 1, 2]), 3),
        (lambda x, rng: shuffled([0, 1, 2], rng)[0], 3),
        (lambda x, rng: int(rng.uniform(0, 3)), 3),
        (lambda x, rng: {(0, 1): 0, (1, 0): 1}[rng.choice([(0, 1), (1, 0)])], 2),
        (lambda x, rng: rng.integers(2) if hasattr(rng, "integers") else rng.choice([0, 1]), 2),
    ],
)
def test_where_the_code_shows_it_or_it_does_not_matter_it_does_not_ask(step, values):
    assert first_row(step, 0) == dict.fromkeys(range(values), F(1, values))


def test_an_index_one_too_large_is_not_put_down_to_the_library():
    with pytest.raises(mx.InvalidChainError, match=r"random\.Random, it raises IndexError"):
        mx.from_sampler(lambda x, rng: [0, 1][rng.randint(0, 2)], 0)


def test_a_reading_without_end_is_not_followed_to_the_limit():
    calls = []

    def step(x, rng):
        calls.append(x)
        return 0 if x == 3 else x + 1 + 9 * rng.randint(0, 1)

    with pytest.raises(mx.InvalidChainError, match="generator='legacy'"):
        mx.from_sampler(step, 0)
    assert len(calls) < 20_000


def test_libraries_are_compared_beyond_the_first_states():
    def step(x, rng):
        up = rng.choice([0, 1]) > 0
        return int(x + (bool(~up) if x == 2400 else up)) % 2500

    with pytest.raises(mx.InvalidChainError, match="does not show which"):
        mx.from_sampler(step, 0)
    assert mx.from_sampler(lambda x, rng: (x + rng.choice([0, 1])) % 2500, 0).n_states == 2500


@pytest.mark.parametrize(
    ("step", "options", "cause"),
    [
        (lambda x, rng: rng.integers(2) + rng.randrange(2), {}, "no attribute 'randrange'"),
        (lambda x, rng: rng.integers(2), {"generator": "legacy"}, "RandomState has no attribute 'integers'"),
        (lambda x, rng: rng.randint(2), {"generator": "random"}, "does not have"),
        (lambda x, rng: 0, {"generator": np.random.default_rng(0)}, "Use 'numpy'"),
        (lambda x: 0, {}, r"step\(state, rng\)"),
        (3, {}, r"step\(state, rng\)"),
    ],
)
def test_a_step_that_suits_no_library(step, options, cause):
    with pytest.raises(mx.InvalidChainError, match=cause):
        mx.from_sampler(step, 0, **options)


def test_a_state_that_comes_back_in_another_type():
    def step(x, rng):
        return rng.integers(2) if ~(x == 0) else x * 0 + 1

    with pytest.raises(mx.InvalidChainError, match=r"equal states.*np\.int64\(0\)"):
        mx.from_sampler(step, 0)
    assert first_row(step, np.int64(0)) == {1: 1}


def test_an_array_keeps_its_order_in_memory():
    def step(grid, rng):
        grid.ravel()[0] = 1  # only in a copy, if the array is stored by columns
        return grid

    assert mx.from_sampler(step, np.zeros((2, 2), int, order="F")).n_states == 1


SOURCE = """
import numpy as np

BLOCK, OWN = iter(np.ones(10**4)), np.random.default_rng(0)

def typed(x, rng):
    return int(isinstance(rng.random(), float))

def ahead(x, rng):
    return int(next(BLOCK) < 0)

def own(x, rng):
    return int(OWN.random() < 0)
"""


@pytest.mark.parametrize(
    ("path", "module"),
    [
        (Path(sysconfig.get_path("purelib"), "walks", "steps.py"), "walks.steps"),
        (Path(os.__file__).with_name("steps.py"), "steps"),
        (Path(np.__file__).parent / "mine" / "steps.py", "numpy.mine.steps"),
        (Path(f"{Path(mx.__file__).parent}_work", "steps.py"), "markovexact_work.steps"),
        (Path(mx.__file__).parent / "mine" / "steps.py", "markovexact.mine.steps"),
        ("numpy/steps.py", "__main__"),
        ("queue.py", "queue"),
        ("<ipython-input-3-9a1b>", "__main__"),
        ("<string>", None),
    ],
)
def test_a_step_traces_alike_wherever_it_lives(path, module):
    variables = {"__name__": module} if module else {}
    exec(compile(SOURCE, path, "exec"), variables)
    assert first_row(variables["typed"], 0) == {1: 1}
    with pytest.raises(mx.InvalidChainError, match=r"line 10.*: step depends on BLOCK"):
        mx.from_sampler(variables["ahead"], 0)
    with pytest.raises(mx.InvalidChainError, match=r"line 13.*: This draws from"):
        mx.from_sampler(variables["own"], 0)
