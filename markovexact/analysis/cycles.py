"""The sets through which a periodic chain rotates."""

from typing import Any

import numpy as np

from markovexact.analysis.arguments import require_one_law
from markovexact.analysis.classes import require_known_structure
from markovexact.core import Core
from markovexact.structure import levels


def cyclic_classes(chain: Core) -> list[list[Any]]:
    """The `period` parts of the closed class, in order: each step leads from one to the next.

    >>> mx.MarkovChain([[0, 1.0, 0], [0.5, 0, 0.5], [0, 1.0, 0]]).cyclic_classes()
    [[0, 2], [1]]
    """
    require_known_structure(chain, "cyclic_classes")
    require_one_law(chain, "cyclic_classes", "Keep one with censor")
    (members,), period = chain.structure.closed_classes, chain.structure.period
    phases = levels(chain.structure.graph, members[0])[members] % period
    ends = np.cumsum(np.bincount(phases))[:-1]
    return [chain.states.take(part) for part in np.split(members[np.argsort(phases, kind="stable")], ends)]
