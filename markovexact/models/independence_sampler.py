"""The independence sampler (Jones, section 5.4), for a geometric target and a geometric proposal.

With κ the largest ratio of target to proposal, one step minorizes all states with ε = 1/κ. If the proposal's tail is
the lighter one, κ grows with `size`, and on all the integers the sampler is not even geometrically ergodic.
"""

from typing import Any

import numpy as np

from markovexact.analysis.arguments import whole_number
from markovexact.chain import MarkovChain
from markovexact.limits import refusing
from markovexact.models.parts import Default, at_least, field_of, powers_of, require_room
from markovexact.samplers.hastings import independence

_TARGET, _PROPOSAL = Default(0.5), Default(0.75)


@refusing
def independence_sampler(size: int, target: Any = _TARGET, proposal: Any = _PROPOSAL) -> MarkovChain:
    """On 0 … size, sample π(x) ∝ targetˣ by proposing from p(x) ∝ proposalˣ. The observable "position" is the state.

    >>> mx.models.independence_sampler(1, "1/2", 1).minorization().epsilon
    Fraction(3, 4)
    """
    size = whole_number(size, "size", 1)
    require_room(size + 1, 3 * size, "An independence sampler")
    field, states = field_of(target, proposal), np.arange(size + 1)
    weights, offers = (
        powers_of(field, at_least(field, value, name, 0, strictly=True), states, name)
        for name, value in (("target", target), ("proposal", proposal))
    )
    sampler = independence(field.export_array(weights).tolist(), field.export_array(offers / offers.sum()).tolist())
    return MarkovChain.from_kernel(sampler.kernel, sampler.states, {"position": states})
