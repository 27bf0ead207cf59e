"""Is the target the chain's one stationary law?"""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from markovexact.analysis.arguments import raw_values, require_whole
from markovexact.analysis.composition import common_field, converted
from markovexact.arithmetic.rates import Sparse
from markovexact.arithmetic.weights import NEGLIGIBLE, Target, field_of, listed
from markovexact.arrays import Array, Mask
from markovexact.core import Core
from markovexact.errors import AccuracyError, InvalidChainError, ParameterError
from markovexact.results import Comparison, Verdict
from markovexact.simulation.labels import label_of
from markovexact.states import ListedStates, States
from markovexact.text import in_brief, listing, quote

_ROUNDING = 2e-9  # the accuracy of π, and as much again for the weights


def check_target(chain: Core, weights: Any, *, log: bool = False, states: Iterable[Any] | None = None) -> Verdict:
    """Is the target the chain's one stationary law? Exact chains and weights are compared exactly, and floats to 2e-9.

    `weights` is a mapping, in which a state left out has weight 0, or a function of the state; with `log=True` they
    are logarithms. A function cannot show states that the chain lacks, so list all of them in `states`. A failure names
    the states that are never reached, or the state and the pair most out of balance.

    >>> mx.MarkovChain([["1/2", "1/2"], ["1/4", "3/4"]]).check_target({0: 1, 1: 2})
    passed: the target is the chain's one stationary law
      Detailed balance holds.
      The chain is aperiodic.
    """
    require_whole(chain, "check_target")
    target, n = _target(chain, weights, log, states), chain.n_states
    unreached = target.states.take(n + np.flatnonzero(target.support[n:]))
    flows = _Flows(chain, target)
    faults = [*_missed(unreached), *_stranded(chain, flows.wanted), *flows.imbalance()]
    notes = [f"{fault[0].upper()}{fault[1:]}." for fault in faults[1:]] + [flows.pair_note(bool(faults))]
    details = {"unreached": unreached, **flows.details}
    if not chain.kernel.is_continuous:
        period = details["period"] = chain.structure.period
        periodic = (
            f"The chain has period {period}: averages converge, but the law at step n does not. lazy() mends that."
        )
        notes.append("The chain is aperiodic." if period == 1 else periodic)
    if callable(weights) and states is None and not faults:
        notes.append(f"Only the chain's {n:,} states were weighed. To look for states that it misses, pass states=.")
    summary = faults[0] if faults else "the target is the chain's one stationary law"
    return Verdict(not faults, summary, None, tuple(flows.lines), tuple(notes), details)


def _target(chain: Core, weights: Any, log: bool, states: Iterable[Any] | None) -> Target:
    """The weights of the chain's states, followed by those of any other states."""
    others: dict[Any, Any] = {}
    if states is not None and not callable(weights):
        raise InvalidChainError("states goes with weights that are a function. A mapping lists its own states.")
    if hasattr(weights, "items"):
        given = dict(zip(*listed(weights), strict=True))
        values = [given.pop(state, None) for state in chain.states]
        if all(value is None for value in values):
            raise InvalidChainError(
                f"The weights are for {listing(given, len(given), 3)}, but the chain's states are "
                f"{listing(chain.states, chain.n_states, 3)}. Use the same labels: lists and arrays become tuples."
            )
        values, others = [(-math.inf if log else 0) if value is None else value for value in values], given
    else:
        values = list(raw_values(chain, weights, "weights"))
        others = {x: weights(x) for x in map(label_of, () if states is None else states) if x not in chain.states}
    values += others.values()
    labels: States = ListedStates([*chain.states, *others]) if others else chain.states
    return Target.read(labels, values, field_of(values, log), log)


def _missed(unreached: list[Any]) -> Iterator[str]:
    if unreached:
        yield f"the chain never reaches {len(unreached):,} of the target's states: {listing(unreached, len(unreached))}"


def _stranded(chain: Core, wanted: Mask) -> Iterator[str]:
    closed = chain.structure.closed_classes
    if len(closed) > 1:
        one, other = chain.states.take(np.array([closed[0][0], closed[1][0]]))
        yield (
            f"the chain has {len(closed):,} closed classes, so its stationary law is not unique: "
            f"from {quote(one)} it never reaches {quote(other)}"
        )
    if len(left := np.flatnonzero(wanted & ~chain.structure.recurrent)):
        names = listing(chain.states.take(left[:6]), len(left))
        yield f"once the chain has left these states of the target, it never reaches them again: {names}"


class _Flows:
    """What one step would move between states, if the chain were at its target."""

    def __init__(self, chain: Core, target: Target) -> None:
        self.chain, self.field = chain, common_field([chain], target.field)
        field, law = self.field, target.law()
        self.rounds = field.name == "float"
        law = (target.field.floats(law) if self.rounds else converted(law, target.field, field))[: chain.n_states]
        self.wanted = law > NEGLIGIBLE if self.rounds else law != field.zero
        self.law = law / law.sum() if self.wanted.any() else law
        rates = chain.kernel.in_floats().rates if self.rounds else chain.kernel.rates
        weights = rates.weights if self.rounds else converted(rates.weights, chain.field, field)
        self.flows = Sparse(rates.indptr, rates.indices, rates.per_entry(self.law) * weights)
        self.lines: list[Comparison] = []
        self.details: dict[str, Any] = {}

    def imbalance(self) -> Iterator[str]:
        """The fault, if the target is not stationary."""
        flows, field, states = self.flows, self.field, self.chain.states
        out, into = flows.row_sums(flows.weights), flows.transposed_times(field.indicator(np.ones(flows.n, bool)))
        worst, actual = self._worst(out, into, 2 * _ROUNDING), None
        # Floats hide a wrong share between two parts that rarely meet in the rounding of larger flows, but π shows it.
        if self.rounds and len(self.chain.structure.closed_classes) == 1:
            with suppress(*([] if worst is None else [AccuracyError])):
                actual = self.chain.kernel.in_floats().law.value
        furthest = None if actual is None else self._worst(self.law, actual, _ROUNDING)
        if actual is not None and furthest is not None:
            name = f"probability of {quote(states[furthest])}, in the target and in the chain's π"
            self.lines.append(Comparison(name, float(self.law[furthest]), float(actual[furthest])))
        if worst is not None:
            state = self.details["worst_state"] = states[worst]
            yield (
                f"the target is not stationary, and state {quote(state)} is most out of balance: "
                f"{self._show(into[worst])} flows in and {self._show(out[worst])} flows out"
            )
        elif furthest is not None:
            state = self.details["worst_state"] = states[furthest]
            yield f"the target is not the stationary law, and is furthest from it at state {quote(state)}"

    def pair_note(self, failed: bool) -> str:
        flows = self.flows
        back = flows.at(flows.indices, flows.sources, self.field.zero)
        worst = self._worst(flows.weights, back, _ROUNDING)
        self.details["detailed_balance"] = worst is None
        if worst is None:
            return "Detailed balance holds."
        x, y = self.details["worst_pair"] = tuple(
            self.chain.states.take(np.array([flows.sources[worst], flows.indices[worst]]))
        )
        return (
            f"Detailed balance {'fails' if failed else 'does not hold, and need not'}. The pair most out of balance is "
            f"{quote(x)} and {quote(y)}: {self._show(flows.weights[worst])} flows from the first to the second, "
            f"and {self._show(back[worst])} back."
        )

    def _worst(self, left: Array, right: Array, rounding: float) -> int | None:
        """Where two arrays differ most, if they differ. With symbols, the first such place."""
        differs = self.field.differ(left, right, rounding)
        places = np.flatnonzero(differs & (np.maximum(left, right) > NEGLIGIBLE) if self.rounds else differs)
        if not len(places):
            return None
        with suppress(ParameterError):
            return int(places[np.argmax(np.abs(self.field.floats(left[places] - right[places])))])
        return int(places[0])

    def _show(self, number: Any) -> str:
        return in_brief(self.field.export(number))
