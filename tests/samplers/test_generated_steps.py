"""Generated steps against the three real generators."""

from collections import Counter

from tests.samplers.generated_steps import FINE, agrees, source_of, verdicts


def test_each_traced_kernel_is_that_of_the_real_generator():
    totals = Counter()
    for seed in range(200):
        found = list(verdicts(seed, 300))
        assert set(found) <= FINE, source_of(seed)
        totals.update(found)
    assert totals["right"] > 400
    assert totals["asked"] > 10


def test_the_comparison_can_fail():
    assert agrees({0: 0.5, 1: 0.5}, Counter({0: 140, 1: 160}))
    assert not agrees({0: 0.5, 1: 0.5}, Counter({0: 75, 1: 225}))
    assert not agrees({0: 1}, Counter({0: 299, 1: 1}))
