"""Random steps, each traced and also run under the three real generators.

For a long campaign: python -m tests.samplers.generated_steps FIRST_SEED LAST_SEED
"""

import random
import re
import sys
import warnings
from collections import Counter, defaultdict

import numpy as np
from scipy.stats import binom

import markovexact as mx
from markovexact.simulation.labels import label_of

REAL = {"numpy": np.random.default_rng, "legacy": np.random.RandomState, "random": random.Random}
FINE = {"right", "asked", "depends on types"}
LEVEL = 1e-9  # of each comparison of a count with its probability

# In a pattern, I is a whole number, B a truth value, U a uniform draw, A an array or list, and {a|b} either a or b.
PATTERNS = {
    "I": [
        "x", "{0|1|2|np.int8(2)|np.uint8(1)}",
        "rng.choice({[-1, 1]|(0, 1, 1)|range(3)|[0, 1.5]|[True, 2]|3|np.int8(2)})",
        "rng.choice(np.array([1, 100], {np.int8|np.uint8|float|object}))", "rng.choice({2|[3, 4]}, p=[0.25, 0.75])",
        "rng.choice({2|[5, 6]}, size=())", "rng.randint({0|-1|np.int8(1)}, {2|3|np.int64(3)})", "rng.randint({2|3})",
        "rng.{integers|randint}(0, 2, dtype={int|bool|np.uint8|np.int8|np.dtype(int)|'int16'})",
        "rng.integers({2|2.5|np.int8(3)|np.array(2)})", "rng.integers(1, 2, endpoint=True)", "rng.random_integers(2)",
        "rng.randrange({2|1, 3|4, 0, -2|np.int8(2)})", "rng.getrandbits(1)", "rng.choices([0, 1, 2], WEIGHTS)[0]",
        "rng.binomial({1|2|2.5|np.int8(2)|np.array(2)}, {0.25|np.float32(0.5)|1})", "rng.hypergeometric(2, 2, {0|1|2})",
        "{int|round|math.floor|math.ceil|np.floor|np.rint}(U * 2)", "U * 2 // {1|np.int64(1)|np.float32(1)}",
        "{round|np.round}(U, 0)", "np.searchsorted([0.25, 0.5], U)", "np.sign(U - 0.5)", "(I {+|-|*} I)", "(I * 100)",
        "(I % 2)", "(-I)", "(~I)", "(B + B)",
        "either(B, lambda: I, lambda: I)", "int(B)", "A[{0|-1}]", "{sum|np.sum|np.argmax|len}(A)",
        "(U * 0)", "(U ** 0)", "rng.choice([0, 1], p=np.array([0.25, 0.75], np.float32))",
    ],
    "B": [
        "(U {<|<=|>|>=} {0.25|0.5|np.float64(0.5)|np.float32(0.75)|Fraction(1, 2)|1|np.int8(1)|np.nan})",
        "({0.5|np.float64(0.25)|Fraction(1, 4)|np.array(0.5)} {<|>=} U)", "(U {==|!=} {0.5|np.float64(0.5)})",
        "(U < I / 2)", "(I {>|==} 0)", "bool(~B)", "(not B)", "(B {&|^} B)", "rng.choice([True, False])",
        "isinstance(I, int)", "isinstance(U, {float|np.floating})", "np.isscalar(U)", "(U + np.inf > 0)",
    ],
    "U": [
        "rng.random()", "rng.random()", "rng.{rand|random_sample}()", "rng.random({1|2})[0]", "rng.rand(1, 1)[0, 0]",
        "rng.uniform({0|-1|np.float64(0)|np.int8(0)|2}, {1|1.5|np.float32(1)})", "rng.uniform({|size=1|0, [1, 2]})",
        "rng.random(dtype=np.float32)", "rng.random(1, np.float32)[0]", "(rng.random(2) * np.float32(2))[1]",
        "rng.random(())", "(1 - U)", "(U {*|/|+|-} {2|0.5|np.float64(2)|np.int8(2)})",
        "({2|np.float64(1)|Fraction(1, 2)} {*|+|-} U)", "(U ** {2|np.int64(2)})", "abs(U - 0.5)", "np.{exp|square}(U)",
        "np.exp(np.log(rng.random()))", "(U * 2 % 1)", "{min|max|np.minimum}(U, 0.6)", "(2 ** U - 1)",
    ],
    "A": [
        "rng.permutation({2|3|np.int8(2)|[1, 2]|GRID|np.array([1, 100], np.int8)})", "shuffled(rng, A)", "[I, I]",
        "shuffled(rng, {[0, 1, 2]|np.arange(3)|GRID.copy()|list(GRID)|RECORDS.copy()|bytearray(b'ab')})",
        "rng.choice({[(0, 1), (1, 0)]|[[0, 1], [2, 3]]|GRID|RECORDS|['ab', 'c']})", "rng.choice(GRID, axis=1)",
        "rng.choice({3|[1, 2, 3]|GRID}, {1|2|(1, 2)}, replace={True|False})", "rng.sample({range(3)|GRID|'ab'}, 2)",
        "rng.choice(3, 2, replace=False, p=[0.5, 0.25, 0.25])", "rng.sample([0, 1], 2, counts=[2, 1])",
        "rng.choices({[0, 1]|GRID}, {k=2|cum_weights=[1, 4]|cum_weights=np.array([0.25, 1])})",
        "rng.{integers|randint}(0, {2|[1, 2]}, {2|(1, 2)}, {int|np.uint8|bool|GRID.dtype})",
        "rng.binomial([1, 2], 0.5)",
        "rng.multinomial({1|2}, {[0.25, 0.75]|[0.25, 0.25]})", "(rng.random(2) < {0.5|[0.25, 0.75]})",
        "(rng.{random(2)|uniform(0, 1, 2)|rand(2)} * 2).astype({int|np.uint8|bool})", "np.array([I, I])", "(A * 2)",
        "np.where(rng.random(2) < 0.5, 1, -1)", "(rng.uniform([0, 1], {2|[1, 1]}) {// 1|> 0.5})",
    ],
}  # fmt: skip
WEIGHTS = "{[1, 2, 1]|[0.5, 0, 0.5]|np.array([True, False, True])|np.array([100, 100, 100], np.uint8)|[2, -1, 2]}"
PRELUDE = """
import math
from fractions import Fraction
import numpy as np

GRID = np.array([[0, 1], [2, 3]], np.int8)
RECORDS = np.array([(0, 1), (2, 3)], "i8, i8")

def shuffled(rng, items):
    items = items.copy() if isinstance(items, np.ndarray) else items
    rng.shuffle(items)
    return items

def either(test, first, second):
    if EAGER:
        first(), second()
    return first() if test else second()

def described(value):
    shown = repr(np.asarray(value).tolist()).replace("-0.0", "0.0")
    return type(value).__name__, str(getattr(value, "dtype", "")), shown
"""


def expression(dice, kind, depth):
    """Python source for a random value of this kind."""
    patterns = PATTERNS[kind]
    pattern = dice.choice(patterns if depth else [p for p in patterns if not re.search(r"\b[IBUA]\b", p)])
    pattern = re.sub(r"\{(.*?)\}", lambda m: dice.choice(m[1].split("|")), pattern.replace("WEIGHTS", WEIGHTS))
    return re.sub(r"\b[IBUA]\b", lambda m: expression(dice, m[0], depth - 1), pattern)


def source_of(seed):
    """Either a walk on a few numbers, or one step from 1 to a description of a random value and its type."""
    dice = random.Random(seed)
    if seed % 3 == 0:
        test, move, other = (expression(dice, kind, 1) for kind in "BII")
        test = dice.choice([test, test, f"{test} ^ ((x > 0) + (x > 0) > 1)"])
        result = f"either({test}, lambda: (x + {move}) % 3, lambda: {other} % 2)"
    else:
        result = f"described({expression(dice, dice.choice('IIBBA'), dice.choice([1, 2, 2, 3]))}) if x == 1 else x"
    return f"def step(x, rng):\n    return {result}"


def is_description(state):
    return isinstance(state, tuple) and isinstance(state[0], str)


def real_moves(step, library, runs):
    """How often short runs with the real generator make each move, or None if one fails."""
    rng, moves = REAL[library](0), defaultdict(Counter)
    try:
        for _ in range(runs):
            state = 1
            for _ in range(3):
                before, state = label_of(state), step(state, rng)
                moves[before][label_of(state)] += 1
                if is_description(state):
                    break
    except Exception:
        return None
    return moves


def traced_rows(step, library):
    """The chain's rows, or the error."""
    try:
        chain = mx.from_sampler(step, 1, generator=library, max_branches=2000)
    except Exception as error:
        return error
    sources = [x for x in chain.states if not is_description(x)]
    return {x: {y: round(float(chain.probability(x, y)), 12) for y in chain.states} for x in sources}


def agrees(law, counts):
    states, runs = [*{*law, *counts}], counts.total()
    seen, chances = np.array([counts[s] for s in states]), [law.get(s, 0) for s in states]
    return min(binom.cdf(seen, runs, chances).min(), binom.sf(seen - 1, runs, chances).min()) > LEVEL


def verdicts(seed, runs):
    """For each library that can run the step: how it was traced with the library's name given, and without."""
    variables = {"EAGER": True}
    with warnings.catch_warnings(action="ignore"):
        exec(PRELUDE + source_of(seed), variables)
        step = variables["step"]
        suited = [library for library in REAL if real_moves(step, library, 20)]  # even to calls that it never reaches
        variables["EAGER"] = False
        real = {library: moves for library in REAL if (moves := real_moves(step, library, runs))}
        traced = {library: traced_rows(step, library) for library in [*real, None]} if real else {}
    for library, moves in real.items():
        for rows in [traced[library], traced[None]] if library in suited else [traced[library]]:
            if isinstance(rows, dict):
                yield "right" if all(agrees(rows.get(x, {}), counts) for x, counts in moves.items()) else "wrong"
            elif "does not show which" in str(rows):
                is_needed = "it raises" in str(rows) or any(traced[other] != traced[library] for other in real)
                yield "asked" if is_needed else "asked needlessly"
            elif "equal states" in str(rows):
                yield "depends on types"
            else:
                yield "refused" if isinstance(rows, mx.MarkovError) else "crashed"


if __name__ == "__main__":
    totals = Counter()
    for seed in range(int(sys.argv[1]), int(sys.argv[2])):
        found = list(verdicts(seed, 400))
        totals.update(found)
        if set(found) - FINE:
            print(seed, *sorted(set(found)), source_of(seed).splitlines()[1])
    print(dict(totals))
