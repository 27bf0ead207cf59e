"""What cannot be enumerated is refused, at the user's line. Each step marks that line with "here"."""

import inspect
import itertools
import math
import random

import numpy as np
import pytest

import markovexact as mx

OWN = np.random.default_rng(3)
TICKS = itertools.count()


def normal(x, rng):
    return int(x + rng.normal() > 0)  # here


def math_log(x, rng):
    u = rng.random()
    return int(math.log(u) < -1)  # here


def swallowed(x, rng):
    try:
        return int(float(rng.random()) < 0.5)  # here
    except BaseException:
        return 0


def stored(x, rng):
    draws = np.zeros(1)
    draws[0] = rng.random()  # here
    return 0


def two_draws(x, rng):
    return int(rng.random() < rng.random())  # here


def sorted_draws(x, rng):
    return int(np.argsort(rng.random(3))[0])  # here


def wavy(x, rng):
    return int(np.sin(10 * rng.random()) > 0)  # here


def interpolated(x, rng):
    return int(np.interp(rng.random(), [0, 1], [0, 2]))  # here


def continuous_state(x, rng):
    u = rng.random()
    return x + u  # here


def continuous_array(x, rng):
    return rng.random(2)  # here


def numpy_global(x, rng):
    y = rng.integers(2)
    keep = np.random.rand() < 1e-9  # here
    return x if keep else y


def python_global(x, rng):
    y = random.randrange(2)  # here
    return y if rng.random() < 0.5 else x


def late_global(x, rng):
    if x == 37 and rng.integers(5) == 3:
        np.random.rand()  # here
    return (x + 1) % 50


def own_generator(x, rng):
    rare = OWN.random() < 1e-9  # here
    return int(rare)


def new_generator(x, rng):
    rare = np.random.default_rng().random() < 1e-9  # here
    return int(rare)


def new_generator_often(x, rng):
    y = random.Random().randrange(1000)  # here
    return y + rng.integers(2) * 0


class Sampler:
    def __init__(self):
        self.rng = random.Random(1)

    def step(self, x, rng):
        return int(self.rng.random() < 1e-9)  # here


def alternating(x, rng):
    if next(TICKS) % 2:  # here
        return 1
    return 0


def adaptive(x, rng):
    return int(rng.random() < 1 / (2 + next(TICKS)))  # here


def redrawing(x, rng):
    while (y := rng.integers(4)) == x:  # here
        pass
    return y


def huge_draw(x, rng):
    return rng.integers(2**40) % 2  # here


def many_draws(x, rng):
    total = sum(rng.random() < 0.5 for _ in range(60))  # here
    return total % 2


def unbounded(x, rng):
    return int(np.log(rng.random())) % 2  # here


def poisson(x, rng):
    return min(rng.poisson(1), 2)  # here


def forgetful(x, rng):
    x += rng.integers(2)  # here


CASES = {
    "continuous": [normal, continuous_state, continuous_array],
    r"np\.log\(u\)": [math_log, swallowed, stored, wavy],
    "value of a uniform": [interpolated],
    "two random numbers": [two_draws, sorted_draws],
    "global random generator": [
        numpy_global, python_global, late_global, own_generator, new_generator, new_generator_often, Sampler().step,
    ],
    "replayed": [alternating, adaptive],
    "too many branches": [redrawing, huge_draw, many_draws, unbounded, poisson],
    "returned None": [forgetful],
}  # fmt: skip


@pytest.mark.parametrize(("step", "cause"), [(step, cause) for cause, steps in CASES.items() for step in steps])
def test_the_error_names_the_line_and_the_cause(step, cause):
    lines, first = inspect.getsourcelines(step)
    marked = first + next(k for k, line in enumerate(lines) if "# here" in line)
    with pytest.raises(mx.MarkovError, match=cause) as caught:
        mx.from_sampler(step, 0)
    assert f"test_refusals.py, line {marked}," in str(caught.value)


@pytest.mark.parametrize("period", [2, 3, 7, 100])
def test_a_rare_dependence_on_a_counter_is_found(period):
    calls = itertools.count(1)
    with pytest.raises(mx.InvalidChainError, match="replayed"):
        mx.from_sampler(lambda x, rng: (x + rng.integers(2) + (next(calls) % period == 0)) % 3, 0)


def test_a_cached_weight_is_hidden_state():
    weights, current = [1, 2, 4], [1]

    def step(x, rng):
        y = rng.integers(3)
        if rng.random() < weights[y] / current[0]:
            x, current[0] = y, weights[y]
        return x

    with pytest.raises(mx.InvalidChainError, match="replayed"):
        mx.from_sampler(step, 0)


def test_limits_on_branches_and_states():
    with pytest.raises(mx.TooLargeError, match="max_branches=7"):
        mx.from_sampler(lambda x, rng: sum(rng.integers(2) for _ in range(3)), 0, max_branches=7)
    assert mx.from_sampler(lambda x, rng: sum(rng.integers(2) for _ in range(3)), 0, max_branches=8).n_states == 4
    with pytest.raises(mx.TooLargeError, match="max_states"):
        mx.from_sampler(lambda x, rng: x + rng.integers(2), 0, max_states=100)


def test_the_users_own_exception_comes_with_the_way_to_it():
    with pytest.raises(IndexError) as caught:
        mx.from_sampler(lambda x, rng: [0, 1][rng.randint(0, 2)], 0, generator="random")
    assert "probability 1/3 with the draws [2]" in caught.value.__notes__[0]
