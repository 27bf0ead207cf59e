"""Each argument of each public method, replaced in turn by nonsense, gives a `MarkovError` or a sound result."""

import dataclasses
import inspect
import math
from contextlib import suppress
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy

import markovexact as mx

BAD = [
    *[None, math.nan, np.float64("inf"), 10**400, 1e308, -1e308, 1e-20, Fraction(1, 10**400), 1j, "x", object()],
    *[np.array(1), np.ones((3, 3)), np.array([]), [[1, 2], [3]], range(10**30), {(0, 1): 1e308}, {0: None}],
    *[[1e308, -1e308, 0], [1e308] * 3, [1e160, 2e160, 5e160], [10**400, 1, 2], [math.nan, 1, 2], [1j, 1, 2]],
    lambda *state: np.ones(2),
]
#: A sound value for each parameter that needs one, by its name.
GOOD = {
    "f": [0, 1, 3], "V": [1, 2, 4], "fs": [[0, 1, 3]], "n": 2, "k": 2, "lags": [1], "start": 0, "first": 0, "second": 1,
    "x": 0, "y": 1, "state": 0, "target": 2, "until": 2, "within": [0, 1], "states": [0, 1], "small_set": [0],
    "precision": 0.5, "discount": "1/2", "wrt": (0, 1), "path": [0, 1, 2, 1, 0, 0], "runs": 4, "seed": 1,
    "averages": [1.0, 1.5], "weights": [1, 2, 3], "partition": [[0, 1, 2]], "rows": 2, "cols": 2, "size": 2,
    "theta": 0.5, "p": 0.25, "q": 0.5, "birth": 0.25, "death": 0.5, "cards": 3, "balls": 2, "goal": 3, "graph": "path",
    "beta": 0.5, "cells": 2, "most": 2, "points": 2,
}  # fmt: skip
P = [["1/2", "1/4", "1/4"], ["1/4", "1/2", "1/4"], ["1/8", "1/2", "3/8"]]
Q = [[0, 1, 2], ["1/2", 0, 1], [3, 1, 0]]


def unsound(result):
    """Which of NaN and infinity a result holds."""
    if isinstance(result, float):
        return set() if math.isfinite(result) else {str(abs(result))}
    if isinstance(result, mx.MarkovChain | mx.ContinuousChain):
        return unsound([result.kernel.rates.weights, result.kernel.diagonal])
    if isinstance(result, np.ndarray | mx.StateVector | mx.StateMatrix):
        return unsound(np.asarray(result).tolist())
    if dataclasses.is_dataclass(result):
        return unsound(vars(result))
    parts = result.values() if isinstance(result, dict) else result if isinstance(result, list | tuple) else []
    return set().union(*map(unsound, parts))


def sweep(function, **good):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.kind != p.VAR_KEYWORD]
    sound = {p.name: (GOOD | good).get(p.name, p.default) for p in parameters}
    assert all(value is not inspect.Parameter.empty for value in sound.values()), "GOOD lacks a parameter"

    def call(arguments):
        return function(*(arguments.pop(p.name) for p in parameters if p.kind == p.POSITIONAL_ONLY), **arguments)

    usual = set()
    with suppress(mx.MarkovError):
        usual = unsound(call(dict(sound)))
    for name, default in ((p.name, p.default) for p in parameters):
        for value in (value for value in BAD if value is not default):
            with suppress(mx.MarkovError):
                assert unsound(call(sound | {name: value})) <= usual, (function.__name__, name, value)


def methods_of(kind):
    found = inspect.getmembers(kind, inspect.isfunction)
    return [
        name for name, method in found if name[0] != "_" and name not in ("from_kernel", "vector", "record", "cached")
    ]


@pytest.mark.parametrize(
    ("kind", "matrix", "numbers"),
    [
        (mx.MarkovChain, P, "float"),
        (mx.MarkovChain, P, "rational"),
        (mx.ContinuousChain, Q, "float"),
        (mx.ContinuousChain, Q, "symbolic"),
    ],
)
def test_methods(kind, matrix, numbers):
    chain = kind(matrix, arithmetic=numbers)
    for name in methods_of(kind):
        sweep(getattr(chain, name))


@pytest.mark.parametrize("name", mx.models.__all__)
def test_models(name):
    sweep(getattr(mx.models, name), target=0.5)


def walk(x):
    return {(x + 1) % 4 if isinstance(x, int) else 0: 0.5, 1 if x == 3 else 3: 0.5}


def test_functions():
    chain = mx.MarkovChain(P, arithmetic="float")
    sweep(mx.mixture, chains=[chain, chain], weights=[0.5, 0.5])
    sweep(mx.maximal_coupling, first=[0.5, 0.5], second=[0.25, 0.75])
    sweep(lambda chains, f, cost=None: mx.compare(chains, f, cost)["a"].mean, chains={"a": chain})
    sweep(mx.from_rule, rule=walk)
    sweep(mx.truncate, rule=walk, keep=lambda x: x == 0)
    sweep(lambda p: mx.from_rule(lambda x: {1 - x: p, x: 0.75}, 0))
    sweep(lambda p: mx.from_rule(lambda x: {(x + 1) % 4: p, x: 0.75}, 0, canonical=lambda x: x % 2))
    sweep(lambda p: mx.models.two_state(sympy.Symbol("p"), 1).subs(p=p))
    sweep(
        lambda acceptance="barker", log=False: mx.samplers.metropolis([1, 2, 3], chain, acceptance=acceptance, log=log)
    )
    sweep(lambda scan="random", log=False: mx.samplers.gibbs({(0,): 1, (1,): 2}, scan, log=log))
    orbits = mx.models.hard_core(1, 3, orbits=True)
    sweep(orbits.mean, f=sum)
    sweep(orbits.hitting_times, target=any)


def test_an_error_in_the_users_own_function_reaches_them():
    def broken(state):
        raise TypeError("mine")

    chain, orbits = mx.MarkovChain(P), mx.models.hard_core(1, 3, orbits=True)
    for call in (
        *(lambda: chain.mean(broken), lambda: chain.hitting_times(broken), lambda: chain.lump(broken)),
        *(lambda: chain.mean(map(broken, range(3))), lambda: orbits.mean(lambda x: x[0] > x[2] and broken(x))),
        *(lambda: mx.from_rule(broken, 0), lambda: mx.from_rule(walk, 0, canonical=broken)),
        lambda: mx.truncate(walk, 0, broken),
    ):
        with pytest.raises(TypeError, match="mine"):
            call()


def test_large_values_are_refused_only_if_the_result_overflows():
    chain = mx.MarkovChain([[1.0, 1e-200], [1.0, 0]])
    assert chain.autocovariance([0, 1e200], 0) == pytest.approx(1e200)
    with pytest.raises(mx.AccuracyError, match="too large for floats"):
        chain.autocovariance([0, 1e300], 0)


def test_masked_values_are_not_used():
    with pytest.raises(mx.InvalidChainError, match="masked"):
        mx.MarkovChain(P).mean(np.ma.array([1, 2, 3], mask=[0, 1, 0]))


def test_a_set_given_by_a_value_for_each_state_is_read_by_label():
    chain = mx.MarkovChain(P).with_observables(goal=[0, 0, 1])
    flags = {2: True, 0: False, 1: False}
    for target in chain.observables["goal"], flags, pd.Series(flags), {2: True}:
        assert chain.hitting_times(target) == chain.hitting_times(2)


def test_an_array_is_no_name_of_an_arithmetic():
    with pytest.raises(mx.InvalidChainError, match="arithmetic"):
        mx.MarkovChain([[1.0]], arithmetic=np.ones(2))
