"""Which linear solver is tried first."""

import pytest

from markovexact.arithmetic.floating.choice import choose


@pytest.mark.parametrize(
    ("shape", "solver"),
    [
        ((7, 16, 1, 7), "dense"),
        ((3000, 9_000_000, 1, 3000), "dense"),
        ((200_000, 400_000, 200_000, 1), "sparse"),
        ((500_000, 2_000_000, 1500, 330), "sparse"),
        ((500_000, 4_000_000, 60, 8000), "iterative"),
    ],
)
def test_the_choice_follows_size_and_shape(shape, solver):
    assert choose(*shape)[0].solver == solver
