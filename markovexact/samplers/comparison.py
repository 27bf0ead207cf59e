"""Samplers side by side: σ², the gap, and what a unit of work buys."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from numbers import Real
from typing import Any

from markovexact.analysis.arguments import Function, flag, name_of, raw_values
from markovexact.analysis.composition import common_field
from markovexact.analysis.rounding import require_finite
from markovexact.arithmetic import field_for
from markovexact.chain import Chain
from markovexact.errors import InvalidChainError, MarkovError, ParameterError
from markovexact.limits import refusing
from markovexact.samplers.dominance import MOST_STATES, dominates, share_target
from markovexact.states import as_list, require_hashable
from markovexact.tables import Table, Tabular
from markovexact.text import listing, quote

_MOST_STATES_UNASKED = 500  # for dense work in a table; `dominates` goes further


@dataclass(frozen=True)
class Performance:
    """One sampler's figures. `efficiency` is 1 / (cost · σ²): the precision that one unit of cost buys."""

    chain: Chain
    mean: Any
    asymptotic_variance: Any
    cost: Any
    efficiency: Any

    @property
    def spectral_gap(self) -> Any:
        return self.chain.spectral_gap()


@dataclass(frozen=True, repr=False)
class SamplerComparison(Tabular):
    """`comparison[name]` is that sampler's `Performance`."""

    function: str
    samplers: Mapping[Any, Performance]

    def __getitem__(self, name: Any) -> Performance:
        if require_hashable(name) not in self.samplers:
            names = listing(self.samplers, len(self.samplers))
            raise InvalidChainError(f"There is no sampler {quote(name)}. Use one of {names}.")
        return self.samplers[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.samplers)

    @property
    def best(self) -> Any:
        """The name of the most efficient sampler for this f."""
        try:
            return max(self.samplers, key=lambda name: self.samplers[name].efficiency)
        except TypeError:  # SymPy could not decide a comparison
            raise ParameterError("Which sampler is best depends on a symbol. Give it a value with subs.") from None

    def dominates(self, a: Any, b: Any, *, per_cost: bool = False) -> bool:
        """Whether sampler `a` has no larger σ² than `b` for every f, step for step or `per_cost`."""
        return self._dominates(a, b, per_cost, MOST_STATES)

    def _dominates(self, a: Any, b: Any, per_cost: bool, most_states: int) -> bool:
        cost_a, cost_b = (self[a].cost, self[b].cost) if flag(per_cost, "per_cost") else (1, 1)
        return dominates(self[a].chain, self[b].chain, cost_a, cost_b, most_states)

    def table(self) -> Table:
        rows = [
            (str(name), row.mean, row.asymptotic_variance, _gap(row), row.cost, row.efficiency)
            for name, row in self.samplers.items()
        ]
        notes = [note for pair in combinations(self.samplers, 2) for note in self._pair_notes(*pair)]
        with suppress(ParameterError):
            notes.insert(0, f"Most efficient for {self.function}: {self.best}.")
        return Table(
            f"Samplers of {self.function}", ("sampler", "mean", "σ²", "gap", "cost", "efficiency"), rows, notes
        )

    def _pair_notes(self, a: Any, b: Any) -> Iterator[str]:
        if self[a].chain.states.orbits or self[b].chain.states.orbits:
            return  # orbits show neither the whole target nor every f
        if not share_target(self[a].chain, self[b].chain):
            yield f"{a} and {b} have different states or different targets."
            return
        for per_cost in (False, True)[: 1 + (self[a].cost != self[b].cost)]:
            terms = "At equal cost" if per_cost else "Step for step"
            with suppress(MarkovError):
                for one, other in ((a, b), (b, a)):
                    if self._dominates(one, other, per_cost, _MOST_STATES_UNASKED):
                        yield f"{terms}, {one} is at least as good as {other} for every f."


def _gap(row: Performance) -> Any:
    try:
        return row.spectral_gap
    except MarkovError:
        return "out of reach"


@refusing
def compare(chains: Mapping[Any, Chain], f: Function, cost: Any = None) -> SamplerComparison:
    """σ² of `f`, the gap and the efficiency of each named chain, and which dominate which for every f.

    `cost` gives the work in one step, by name or in order; it is 1 where it is not given.

    >>> scans = {scan: mx.models.hard_core(2, 2, scan=scan) for scan in ("random", "systematic")}
    >>> found = mx.compare(scans, "occupied", cost={"systematic": 4})
    >>> found["systematic"].asymptotic_variance, found.best
    (0.314868804665, 'systematic')
    """
    if not isinstance(chains, Mapping) or not chains or not all(isinstance(c, Chain) for c in chains.values()):
        raise InvalidChainError(f"chains is {quote(chains)}. Give a mapping from names to chains.")
    if len({chain.kernel.is_continuous for chain in chains.values()}) > 1:
        raise InvalidChainError("Some chains run in discrete time and some in continuous time. Use uniformized().")
    costs, rows = _costs(list(chains), cost), {}
    for name, chain in chains.items():
        own = _function_for(chain, list(chains.values()), f)
        variance, field = chain.asymptotic_variance(own), common_field([chain], field_for([costs[name]]))
        work = field.number(variance) * field.number(costs[name])
        efficiency = math.inf if work == field.zero else field.export(field.one / work)
        if work != field.zero:
            require_finite([field.export(work), efficiency], f"The efficiency of {quote(name)}, or its inverse,")
        rows[name] = Performance(chain, chain.mean(own), variance, costs[name], efficiency)
    return SamplerComparison(name_of(f), rows)


def _function_for(chain: Chain, chains: list[Chain], f: Function) -> Function:
    """A list follows the first chain's states, and an observable need be known to only one chain."""
    if callable(f) or hasattr(f, "items") or (isinstance(f, str) and f in chain.named_functions):
        return f
    source = next((c for c in chains if isinstance(f, str) and f in c.named_functions), chains[0])
    return dict(zip(source.states, raw_values(source, f), strict=True))


def _costs(names: list[Any], cost: Any) -> dict[Any, Any]:
    if cost is not None and not isinstance(cost, Mapping):
        cost = as_list(cost, "cost")
        if len(cost) != len(names):
            raise InvalidChainError(f"cost is {quote(cost)}. Give one for each of the {len(names)} samplers.")
        cost = dict(zip(names, cost, strict=True))
    for name, value in (cost or {}).items():
        if name not in names:
            raise InvalidChainError(f"cost names {quote(name)}, but the samplers are {listing(names, len(names))}.")
        if not _is_positive(value):
            raise InvalidChainError(f"The cost of {quote(name)} is {quote(value)}. Give a number above 0.")
    return dict.fromkeys(names, 1) | dict(cost or {})


def _is_positive(value: Any) -> bool:
    if isinstance(value, Real):
        return bool(not value <= 0 and value < math.inf)
    return getattr(value, "is_positive", False) is True
