"""The order in which states are shown. A rule finds them in any order, and a reader expects numbers to ascend."""

from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from markovexact.arrays import Indices
from markovexact.states import RangeStates, States
from markovexact.text import is_formula

_SAMPLE = 1000


def are_numbers(states: Sequence[Any]) -> bool:
    """Whether most states, to judge by a sample, are numbers."""
    sample = states[:: max(1, len(states) // _SAMPLE)]
    return 2 * sum(map(_is_number, sample)) > len(sample)


def shown_order(states: States) -> Indices:
    """The positions of the states, with numbers in ascending order. Other labels keep their places.

    >>> shown_order(mx.MarkovChain(np.eye(4), ["start", 10, -1, 2]).states)
    array([0, 2, 3, 1])
    """
    order = np.arange(len(states))
    if isinstance(states, RangeStates):
        return order if states.labels.step > 0 else order[::-1]
    if len(states) <= _SAMPLE or are_numbers(states):
        labels = list(states)
        places = [k for k, label in enumerate(labels) if _is_number(label)]
        order[places] = sorted(places, key=labels.__getitem__)
    return order


def _is_number(label: Any) -> bool:
    if is_formula(label):
        return bool(label.is_comparable)
    return isinstance(label, int | Real | Decimal) and label == label
