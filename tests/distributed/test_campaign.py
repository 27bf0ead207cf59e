"""A sample of the accuracy campaign on the PETSc engine. Run it under `mpiexec -n 2`, as .ci/mpi does."""

from collections import Counter

import pytest

from tests.campaign.families import FAMILIES
from tests.campaign.judging import outcomes

pytestmark = pytest.mark.mpi


@pytest.mark.parametrize("family", [family for family in FAMILIES if family != "thinned"])
def test_each_answer_is_within_its_reported_error(family):
    counts = Counter(one.verdict for seed in (2, 3, 4) for one in outcomes(family, seed, 200, ["PETSc"]))
    assert counts["right"] and not counts["wrong"] and not counts["understated"]
