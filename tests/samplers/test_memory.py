"""What a step keeps between calls is refused if it can ever matter, and is left alone if it cannot.

Each case is a program that defines `step`. All of them flip a bit with probability 1/4, apart from what they keep.
"""

import cProfile
import dataclasses
import functools
import itertools
import logging
import operator
import random
import sys
import textwrap
import time

import numpy as np
import pandas as pd
import pytest

import markovexact as mx

PRELUDE = """
import array, collections, contextvars, csv, dataclasses, datetime, functools, io, itertools, logging, os, queue
import random, secrets, threading, time, types, uuid
import numpy as np

def flip(x, rng):
    return 1 - x if rng.random() < 0.25 else x

def block():
    return np.random.default_rng(5).uniform(0.5, 1, 50_000)
"""


def program(setup, body):
    """The variables of a program whose step runs `body`, which may set `odd` to stop the flip."""
    lines = textwrap.indent(f"odd = False\n{body}\nreturn x if odd else flip(x, rng)", "    ")
    variables = {"__name__": "a_program"}
    exec(f"{PRELUDE}\n{setup}\ndef step(x, rng):\n{lines}", variables)
    return variables


def redefined(setup, source):
    variables = program(setup, "")
    exec(source, variables)
    return variables["step"]


COUNT = "global n\nn += 1\n"
SLOTTED = "class Tally:\n    __slots__ = ('n',)\ntally = Tally()\ntally.n = 0"
CLOSURE = """
def make():
    n = 0
    def tick():
        nonlocal n
        n += 1
        return n
    return tick
"""

# None of these acts within the first 10,000 calls, unless it acts only at first.
HARMFUL = {
    "iterator": ("u = iter(block())", "odd = next(u) < 1e-9"),
    "list iterator": ("u = iter(block().tolist())", "odd = next(u) < 1e-9"),
    "short iterator": ("u = iter(block()[:20])", "odd = next(u) < 1e-9"),
    "bound next": ("draw = iter(block()).__next__", "odd = draw() < 1e-9"),
    "partial next": ("draw = functools.partial(next, iter(block()))", "odd = draw() < 1e-9"),
    "iterator in a tuple": ("pair = (1, (iter(block()),))", "odd = next(pair[1][0]) < 1e-9"),
    "iterator as a default": ("def draw(u=iter(block())):\n    return next(u)", "odd = draw() < 1e-9"),
    "generator function": ("u = (v for v in block())", "odd = next(u) < 1e-9"),
    "cycle": ("u = itertools.cycle(range(10**5))", "odd = next(u) == 99_999"),
    "count": ("ticks = itertools.count(1)", "odd = next(ticks) % 10**6 == 0"),
    "file": ("u = io.BytesIO(bytes(10**5))", "odd = u.read(1) == b'x'"),
    "cursor": ("u, n = block(), 0", COUNT + "odd = u[n] < 1e-9"),
    "cursor past the end": ("u, n = block()[:20], 0", COUNT + "odd = u[n] < 1e-9"),
    "cursor that wraps": ("u, at = block(), [0]", "at[0] = (at[0] + 1) % 2\nodd = u[at[0]] < 1e-9"),
    "cursor in an array": ("u, at = block(), np.zeros(1, int)", "at[0] += 1\nodd = u[at[0]] < 1e-9"),
    "popped list": ("u = block().tolist()", "odd = u.pop() < 1e-9"),
    "bound pop": ("draw = block().tolist().pop", "odd = draw() < 1e-9"),
    "popped deque": ("u = collections.deque(block())", "odd = u.popleft() < 1e-9"),
    "popped set": ("u = set(block())", "odd = u.pop() < 1e-9"),
    "sliced array": ("u = block()", "global u\nodd, u = u[0] < 1e-9, u[1:]"),
    "queue": ("u = queue.Queue()\nu.queue.extend(block())", "odd = u.get() < 1e-9"),
    "ahead from rng": ("u = []", "if not u:\n    u.extend(rng.random(3))\nodd = u.pop() < 1e-9"),
    "global counter": ("n = 0", COUNT + "odd = n == 123_456"),
    "globals()": ("n = 0", "globals()['n'] += 1\nodd = globals()['n'] > 10**6"),
    "closure": (CLOSURE + "tick = make()", "odd = tick() % 10**6 == 0"),
    "attribute": ("own = types.SimpleNamespace(n=0)", "own.n += 1\nodd = own.n > 10**6"),
    "slot": (SLOTTED, "tally.n += 1\nodd = tally.n > 10**6"),
    "class attribute": ("class Tally:\n    n = 0", "Tally.n += 1\nodd = Tally.n > 10**6"),
    "function attribute": ("flip.n = 0", "flip.n += 1\nodd = flip.n > 10**6"),
    "new attribute": ("", "flip.n = getattr(flip, 'n', 0) + 1\nodd = flip.n > 10**6"),
    "deep": ("a = [0] * 500 + [{0: types.SimpleNamespace(n=0)}]", "a[-1][0].n += 1\nodd = a[-1][0].n > 1e6"),
    "thread's own": ("own = threading.local()\nown.n = 0", "own.n += 1\nodd = own.n > 10**6"),
    "context": ("n = contextvars.ContextVar('n', default=0)", "n.set(n.get() + 1)\nodd = n.get() > 10**6"),
    "typed array": ("n = array.array('q', [0])", "n[0] += 1\nodd = n[0] > 10**6"),
    "visits": ("visits = collections.Counter()", "visits[x] += 1\nodd = visits[x] > 10**6"),
    "histogram": ("visits = np.zeros(2)", "visits[x] += 1\nodd = visits.max() > 10**6"),
    "length of a log": ("log = []", "log.append(x)\nodd = len(log) == 54_321"),
    "in a cached list": ("get = functools.cache(lambda: [0])", "get()[0] += 1\nodd = get()[0] > 10**6"),
    "on a rare branch": ("n = 0", "global n\nif x and rng.random() < 1e-9:\n    n += 1\nodd = n > 1000"),
    "adaptation": ("n, p = 0, [0]", COUNT + "if n % 10**5 == 0:\n    p[0] += 0.1\nodd = rng.random() < p[0]"),
    "late adaptation": ("n, p = 0, [0]", COUNT + "if n % 10**5 == 0:\n    p[0] += 1\nodd = p[0] > 1000"),
    "adapting generator": (
        "p = [0]\ndef adapt():\n    for n in itertools.count():\n        p[0] = n // 10**5\n        yield\ng = adapt()",
        "next(g)\nodd = p[0] > 0",
    ),
    "first call": ("first = True", "global first\nodd, first = first, False"),
    "first visit": ("seen = set()", "odd = x not in seen\nseen.add(x)"),
    "cache with too short a key": ("known = {}", "odd = known.setdefault('key', x) != x"),
    "lru_cache with too short a key": (
        "own = types.SimpleNamespace(x=0)\nknown = functools.cache(lambda: own.x)", "own.x = x\nodd = known() > 0",
    ),
    "lru_cache of a counter": ("n = 0\nlate = functools.cache(lambda x: n > 10**6)", COUNT + "odd = late(x)"),
    "sum of a log": ("log = []", "log.append(x)\nodd = sum(log) > 10**6"),
    "root of a counter": ("import math\nn = 0", COUNT + "odd = math.sqrt(n) > 10**3"),
    "cache of draws": ("at, u = {}, iter(block())", "if x not in at:\n    at[x] = next(u)\nodd = at[x] < 0"),
    "partly overwritten": ("work = np.zeros(2)", "work[1] += 1\nwork[0] = x\nodd = work.sum() > 10**6"),
    "generator in a long list": ("own = [0] * 500 + [random.Random(1)]", "odd = own[-1].random() < 1e-9"),
    "generator in a slot": (SLOTTED + "\ntally.n = np.random.default_rng(1)", "odd = tally.n.random() < 1e-9"),
    "generator made late": ("own = []", "own or own.append(np.random.default_rng(1))\nodd = own[0].random() < 1e-9"),
    "bound draw": ("draw = np.random.RandomState(1).rand", "odd = draw() < 1e-9"),
    "spawned": ("seeds = np.random.SeedSequence(1)", "odd = np.random.default_rng(seeds.spawn(1)[0]).random() < 1e-9"),
    "generator used late": ("n = 0", COUNT + "if n > 10**6:\n    odd = random.random() < 1e-9"),
    "table of counts": ("import pandas\nn = pandas.Series([0, 0])", "n[x] += 1\nodd = n[x] > 10**6"),
    "urandom": ("", "odd = os.urandom(4) == b'abcd'"),
    "secrets": ("", "odd = secrets.randbelow(10**9) == 0"),
    "system": ("own = random.SystemRandom()", "odd = own.random() < 1e-9"),
    "uuid": ("", "odd = uuid.uuid4().int == 0"),
    "clock": ("", "odd = time.time() % 1 < 1e-9"),
    "renamed clock": ("from time import perf_counter_ns as read", "odd = read() == 0"),
    "imported clock": ("", "import time as t\nodd = t.time() == 0"),
    "date": ("", "odd = datetime.datetime.now().year == 1999"),
    "seeded by the clock": ("", "odd = random.Random(time.time_ns()).random() < 1e-9"),
}  # fmt: skip

HARMLESS = {
    "global counter": ("n = 0", COUNT),
    "closure": (CLOSURE + "tick = make()", "tick()"),
    "count": ("ticks, log = itertools.count(), []", "log.append((next(ticks), x))"),
    "slot": (SLOTTED, "tally.n += 1"),
    "beside a parameter": ("own = {'n': 0, 'p': 0}", "own['n'] += 1\nodd = rng.random() < own['p']"),
    "running mean": ("own = types.SimpleNamespace(n=0, mean=0.0)", "own.n += 1\nown.mean += (x - own.mean) / own.n"),
    "rate": ("n, rate = 0, [0]", COUNT + "rate[0] = round(float(n) / 3, 2)\nodd = np.zeros(1, float).dtype != float"),
    "record": ("best = [-1]", "best[0] = max(best[0], x)"),
    "progress": ("n = 0", COUNT + "if n % 10**5 == 0:\n    print(f'{n:,}', 'at %d' % n)"),
    "log": ("log = []", "log.append([x])\nif len(log) % 10**5 == 0:\n    print(np.mean(log[-100:]))"),
    "summary": ("log = []", "log.append(x)\nif len(log) % 10**5 == 0:\n    print(sum(log) / len(log), max(log))"),
    "standard error": ("import math\nn, error = 0, [0]", COUNT + "error[0] = 1 / math.sqrt(n)"),
    "counting cache": ("n = [0]\n@functools.cache\ndef same(x):\n    n[0] += 1\n    return x", "odd = same(x) != x"),
    "bound append": ("log = []\nrecord = log.append", "record(x)"),
    "thinned log": ("log, n = [], 0", COUNT + "if n % 10**5 == 0:\n    log.append(x)"),
    "short log": ("log = collections.deque(maxlen=3)", "log.append(x)"),
    "numbered log": ("log, n = {}, 0", COUNT + "log[n] = x"),
    "log in an array": ("log, n = np.zeros(10**5), 0", COUNT + "log[n] = x"),
    "log in a list": ("log, n = [None] * 10**4, 0", COUNT + "log[n] = x"),
    "log in a file": ("log = io.StringIO()\nrows = csv.writer(log)", "log.write(str(x))\nrows.writerow([x])"),
    "logging": ("log, n = logging.getLogger('sampler'), 0", COUNT + "log.info('call %d from %s', n, x)"),
    "new logger": ("n = 0", COUNT + "logging.getLogger('sampler').log(logging.DEBUG, 'call %d', n)"),
    "visits": ("visits = collections.Counter()", "visits[x] += 1"),
    "visits in a dict": ("visits = {}", "visits[x] = visits.get(x, 0) + 1"),
    "histogram": ("visits = np.zeros(2)", "visits[x] += 1"),
    "sums": ("own = types.SimpleNamespace(total=np.zeros(2))", "own.total += [x, 1]"),
    "timing": ("spent = [0.0]", "before = time.perf_counter()\nspent[0] += time.perf_counter() - before"),
    "time stamps": ("log = []", "log.append(datetime.datetime.now().isoformat())"),
    "cache": ("known = {}", "if x not in known:\n    known[x] = [x]\nodd = known[x] != [x]"),
    "cache in an array": ("known = np.full(2, -1)", "if known[x] < 0:\n    known[x] = x\nodd = known[x] != x"),
    "cache in a list": ("known = [0]", "while len(known) < x + 3:\n    known.append(0)\nodd = known[x + 2]"),
    "cache with a count": ("known, n = {}, 0", COUNT + "odd = known.setdefault(x, x) != x"),
    "lru_cache": ("same = functools.lru_cache(1)(lambda x: x)", "odd = same(x) != x"),
    "made late": ("table = None", "global table\nif table is None:\n    table = np.arange(2)\nodd = table[x] != x"),
    "work variable": ("own = types.SimpleNamespace()", "own.x, own.rng = [x], rng\nodd = own.x != [x]"),
    "work list": ("work = []", "work.clear()\nwork.extend([1] * x)\nodd = sum(work) != x"),
    "work array": ("work = np.zeros(2)", "work[0] = x\nwork[1] = 1\nodd = work.sum() != x + 1"),
    "part of a work array": ("work = np.zeros(9)", "work[:2] = x\nodd = work[:2].sum() != 2 * x"),
    "output array": ("work = np.zeros(2)", "np.add([0, 1], x, out=work)\nodd = work[0] != x"),
    "table": ("import pandas\np = pandas.DataFrame({'a': [0, 0]})", "odd = p.loc[x].sum() + p['a'][x]"),
    "table with a missing label": ("import pandas\np = pandas.Series([0, 0], [1.5, np.nan])", "odd = p.iloc[x]"),
    "idle iterator": ("u = iter(block())", "odd = x == 2 and next(u)"),
    "idle generator": ("own = random.Random(1)", "odd = x == 2 and own.random()"),
    "seeded afresh": ("", "odd = random.Random(x).random() > 2 or np.random.default_rng(x).random() > 2"),
}  # fmt: skip


def assert_flips(chain):
    assert chain.states == [0, 1]
    assert chain.probability(0, 1) == chain.probability(1, 0) == 0.25


@pytest.mark.parametrize("case", HARMFUL)
def test_what_can_matter_is_refused(case):
    step = program(*HARMFUL[case])["step"]
    with pytest.raises(mx.InvalidChainError, match=r"between calls|replayed|random generator|clock"):
        mx.from_sampler(step, 0)


@pytest.mark.parametrize("case", HARMLESS)
def test_what_cannot_matter_is_traced_and_still_works(case, caplog, capsys):
    caplog.set_level(logging.INFO)
    variables = program(*HARMLESS[case])
    assert_flips(mx.from_sampler(variables["step"], 0))
    assert_flips(mx.from_sampler(variables["step"], 0))
    assert variables["step"](0, random.Random(0)) == 0
    assert not {"len", "float", "print", "sum", "max"} & set(variables)
    assert capsys.readouterr() == ("", "")


def test_the_refusal_names_the_variable_and_the_line_and_leaves_it_a_number():
    class Sampler:
        calls = 0

        def __call__(self, x, rng):
            self.calls += 1
            if self.calls % 10**6 == 0:
                return 0
            return rng.integers(2)

    sampler = Sampler()
    with pytest.raises(mx.InvalidChainError, match=r"`if self.calls % 10\*\*6 == 0:`: step depends on calls"):
        mx.from_sampler(sampler, 0)
    assert type(sampler.calls) is int


@pytest.mark.parametrize("entropy", ["np.random.default_rng().random()", "random.Random().random()", "time.time()"])
def test_entropy_on_one_branch_of_thousands(entropy):
    source = f"""
def step(x, rng):
    k = rng.integers(60)
    return 0 if (x, k) == (51, 37) and {entropy} < 0 else k
"""
    with pytest.raises(mx.InvalidChainError, match=r"random generator|clock"):
        mx.from_sampler(redefined("", source), 0)


@pytest.mark.parametrize(
    ("setup", "flag"),
    [
        ("up = False", "up"),
        ("own = [False]", "own[0]"),
        ("own = np.zeros(1)", "own[0]"),
        ("flip.up = False", "flip.up"),
    ],
)
def test_a_flag_that_one_branch_of_thousands_raises_for_one_call(setup, flag):
    body = f"""
def step(x, rng):
    global up
    k = rng.integers(60)
    was_up, {flag} = {flag}, (x, k) == (51, 37)
    return 0 if was_up and k == 5 else k
"""
    with pytest.raises(mx.InvalidChainError, match="between calls"):
        mx.from_sampler(redefined(setup, body), 0)


def test_a_counter_in_a_module_that_the_step_imports(tmp_path, monkeypatch):
    (tmp_path / "late_tally.py").write_text("n = 0\ndef tick():\n    global n\n    n += 1\n    return n\n")
    monkeypatch.syspath_prepend(tmp_path)
    step = program("", "from late_tally import tick\nodd = tick() > 10**6")["step"]
    with pytest.raises(mx.InvalidChainError, match="depends on n"):
        mx.from_sampler(step, 0)
    del sys.modules["late_tally"]


def test_a_draw_on_no_line_of_the_users():
    library = {"__name__": "scipy.walks", "np": np}
    step = functools.partial(operator.call, eval("lambda x, rng: int(np.random.rand() < 1e-9)", library))
    with pytest.raises(mx.InvalidChainError, match="global random generator"):
        mx.from_sampler(step, 0)


def test_a_table_is_not_made_again_for_each_of_1600_branches(capsys):
    step = redefined(
        "table = None",
        """
def step(x, rng):
    global table
    if table is None:
        table = np.arange(40)
        print("made")
    return table[rng.integers(40)]
""",
    )
    assert mx.from_sampler(step, 0).n_states == 40
    assert 1 < capsys.readouterr().out.count("made") < 30


def test_the_verdict_on_a_cache_does_not_depend_on_the_speed_of_the_machine(monkeypatch):
    hours = itertools.count(step=3600)
    for clock in ("perf_counter", "monotonic"):
        monkeypatch.setattr(time, clock, lambda: next(hours))
    source = """
def step(x, rng):
    y = rng.integers(3)
    return known.setdefault((x, y % 2), y)
"""
    with pytest.raises(mx.InvalidChainError, match="depends on known"):
        mx.from_sampler(redefined("known = {}", source), 0)


@pytest.mark.parametrize("state", [pd.NA, (0, pd.NA)])
def test_a_missing_value_is_no_state(state):
    with pytest.raises(mx.InvalidChainError, match="cannot be compared by value"):
        mx.from_sampler(lambda x, rng: 0, state)
    with pytest.raises(mx.InvalidChainError, match="cannot be compared by value"):
        mx.from_sampler(lambda x, rng: state, 0)


def test_a_generator_inside_the_state():
    @dataclasses.dataclass(frozen=True)
    class Walker:
        place: int
        own: random.Random = dataclasses.field(compare=False)

    with pytest.raises(mx.InvalidChainError, match="state holds a random generator"):
        mx.from_sampler(lambda x, rng: Walker(int(x.own.random() < 1e-9), x.own), Walker(0, random.Random(1)))


def test_a_profiler_hides_nothing_and_goes_on():
    step = program(*HARMFUL["uuid"])["step"]
    with cProfile.Profile():
        before = sys.getprofile()
        with pytest.raises(mx.InvalidChainError, match="random generator"):
            mx.from_sampler(step, 0)
        assert sys.getprofile() is before


def test_an_rng_that_the_step_has_kept_is_taken_back():
    class Sampler:
        rng = None

        def step(self, x, rng):
            self.rng = self.rng or rng
            return self.rng.choice([0, 1])

    sampler = Sampler()
    for _ in range(2):
        assert mx.from_sampler(sampler.step, 0).probability(0, 1) == 0.5
    assert sampler.rng is None


@pytest.fixture(scope="module")
def compiled():
    return program(
        textwrap.dedent("""
        import numba
        from numba.experimental import jitclass

        rare = numba.njit(lambda: np.random.random() < 1e-9)
        nested = numba.njit(lambda: rare())
        standard = numba.njit(lambda: random.random() < 1e-9)
        given = numba.njit(lambda generator: generator.random() < 1e-9)
        below = numba.njit(lambda u, p: u < p)
        pure = numba.njit(lambda x: x > 5)
        own = np.random.default_rng(1)
        work, counts = np.zeros(2), np.zeros(1)

        @numba.njit
        def fill(x, array):
            array[0], array[1] = x, 1
            return array.sum()

        @numba.njit
        def count(array):
            array[0] += 1
            return array[0]

        @jitclass([("n", numba.int64)])
        class Tally:
            def __init__(self):
                self.n = 0

            def tick(self):
                self.n += 1
                return self.n

        tally = Tally()
        """),
        "",
    )


def compiled_step(variables, odd):
    return eval(f"lambda x, rng: x if {odd} else flip(x, rng)", variables)


@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        ("nested()", "Numba's own"),
        ("x == 1 and rng.random() < 1e-9 and standard()", "Numba's own"),
        ("given(own)", "random generator"),
        ("given(rng)", "py_func"),
        ("below(rng.random(), 0)", "py_func"),
        ("tally.tick() > 10**6", "depends on tally"),
        ("count(counts) > 10**6", "depends on counts"),
    ],
)
def test_draws_and_memory_in_numba_are_refused(compiled, odd, cause):
    with pytest.raises(mx.InvalidChainError, match=cause):
        mx.from_sampler(compiled_step(compiled, odd), 0)


@pytest.mark.parametrize(
    "odd",
    ["pure(x)", "below.py_func(rng.random(), 0)", "pure(rng.random() < 0.5)", "tally.n < 0", "fill(x, work) != x + 1"],
)
def test_pure_compiled_code_and_the_remedies_trace(compiled, odd):
    assert_flips(mx.from_sampler(compiled_step(compiled, odd), 0))
