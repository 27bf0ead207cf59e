"""Long work hears Ctrl-C, and refuses before it takes more memory than there is."""

import signal
import threading
import tracemalloc

import numpy as np
import pytest

import markovexact as mx
from markovexact import limits, progress
from markovexact.arithmetic.floating import sweeps
from tests.benchmarks.sweep.analyses import ANALYSES
from tests.benchmarks.sweep.cases import Case, shaped

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs timers")


@pytest.fixture
def interrupt():
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    yield lambda seconds: signal.setitimer(signal.ITIMER_REAL, seconds)
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, before)


def test_a_long_library_call_is_left_behind(interrupt):
    released, threads = threading.Event(), []

    def call():
        threads.append(threading.current_thread())
        interrupt(0.01)
        released.wait()

    with pytest.raises(KeyboardInterrupt):
        progress.aside("Waiting", 1e12, call)
    assert threads != [threading.current_thread()]
    released.set()


def test_a_long_library_call_returns_or_raises_as_usual():
    assert progress.aside("Dividing", 1e12, divmod, 7, 2) == (3, 1)
    with pytest.raises(ZeroDivisionError):
        progress.aside("Dividing", 1e12, divmod, 7, 0)


def test_a_compiled_loop_that_returns_several_arrays_passes_ctrl_c_on(interrupt):
    rates = mx.models.hard_core(5, 5).kernel.rates
    split, graph = sweeps._split.sized(1e9), (rates.indptr, rates.indices.view(np.uint32), rates.weights)
    split(*graph, rates.exits, rates.exits)
    with pytest.raises(KeyboardInterrupt):
        interrupt(0.001)
        while True:
            split(*graph, rates.exits, rates.exits)


@pytest.mark.parametrize(
    "name",
    [
        "stationary_distribution", "poisson", "asymptotic_variance", "hitting_times", "hitting_probabilities",
        "expected_visits", "discounted_reward", "entropy_rate", "drift", "lazy", "mixture", "a @ b", "lump", "reversed",
    ],
)  # fmt: skip
@pytest.mark.parametrize("shape", ["path", "random", "dense"])
def test_work_stays_within_the_free_memory_or_is_refused(monkeypatch, name, shape):
    case, ask = Case(shape, "medium", shaped(shape, 24_000, 500, None)), ANALYSES[name][0]
    ask(mx.MarkovChain(case.P), case)

    def peak_within(budget):
        chain, refusal = mx.MarkovChain(case.P), ""
        with monkeypatch.context() as patch:
            patch.setattr(limits, "_ALWAYS_FITS", 0)
            patch.setattr(limits, "available_memory", lambda: budget - tracemalloc.get_traced_memory()[0])
            tracemalloc.start()
            try:
                ask(chain, case)
            except mx.TooLargeError as error:
                refusal = str(error)
            finally:
                peak = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
        return peak, refusal

    needed, refusal = peak_within(1e15)
    assert not refusal
    for budget in 0.8 * needed, 0.5 * needed:
        peak, refusal = peak_within(budget)
        assert peak <= budget and "GB is free" in refusal
