"""Metropolis–Hastings: propose y from x, and accept by the ratio r = w(y)q(y, x) / w(x)q(x, y)."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from markovexact.analysis.arguments import choice, flag, require_whole
from markovexact.analysis.composition import aligned, common_field, converted
from markovexact.arithmetic.products import kernel_from
from markovexact.arithmetic.protocol import Field
from markovexact.arithmetic.rates import Sparse
from markovexact.arithmetic.weights import Target, field_of, listed
from markovexact.arrays import Array, Indices, Mask
from markovexact.chain import ContinuousChain, MarkovChain
from markovexact.errors import InvalidChainError, ParameterError
from markovexact.limits import refusing, require_memory
from markovexact.matrices import from_triples
from markovexact.samplers.finish import chain_for
from markovexact.states import States
from markovexact.text import in_brief, quote

_RATIO_ROUNDING = 1e-15  # a float ratio this close to 1 is 1, or rounding would add self-loops


@refusing
def metropolis(weights: Any, proposal: Any, *, acceptance: str = "metropolis", log: bool = False) -> MarkovChain:
    """The Metropolis–Hastings chain for the target `weights`, which maps each state to its unnormalised weight.

    `proposal` is a chain, or a rule `proposal(state) -> {next_state: probability}`. A proposal outside `weights` is
    rejected. `acceptance` is "metropolis", for min(1, r), or "barker", for r / (1 + r). With `log=True` the weights
    are logarithms.

    >>> walk = mx.samplers.metropolis({1: 1.0, 2: 2.0, 3: 1.0}, lambda x: {x - 1: 0.5, x + 1: 0.5})
    >>> walk.probability(2, 3), walk.stationary_distribution()[2]
    (0.25, 0.5)
    """
    log = flag(log, "log")
    if isinstance(proposal, ContinuousChain):
        raise InvalidChainError("The proposal runs in continuous time. Use its jump_chain() or uniformized().")
    if isinstance(proposal, MarkovChain):
        require_whole(proposal, "A proposal")
    elif not callable(proposal):
        labelled = isinstance(proposal, Mapping) or hasattr(proposal, "columns") or callable(weights)
        proposal = MarkovChain(proposal, None if labelled else listed(weights)[0])
    if isinstance(proposal, MarkovChain) and not hasattr(weights, "items"):
        values = list(map(weights, proposal.states)) if callable(weights) else listed(weights)[1]
        if len(values) != proposal.n_states:
            raise InvalidChainError(
                f"There are {len(values):,} weights for {proposal.n_states:,} states. Give one each."
            )
        states = proposal.states
    else:
        states, values = listed(weights)
    if not isinstance(proposal, MarkovChain):
        proposal = _from_rule(proposal, states)
    field = common_field([proposal], field_of(values, log))
    return _corrected(Target.read(states, values, field, log), _on_states(proposal, states, field), acceptance)


@refusing
def independence(weights: Any, proposal: Any, *, acceptance: str = "metropolis", log: bool = False) -> MarkovChain:
    """The sampler that proposes from one distribution, whatever the state. The rest is as in `metropolis`.

    `proposal` maps states to probabilities, or lists them in the order of `weights`.

    >>> mx.samplers.independence({"a": 3.0, "b": 1.0}, {"a": 0.5, "b": 0.5}).probability("a", "b")
    0.166666666667
    """
    states, _ = listed(weights)
    offered, chances = listed(list(map(proposal, states)) if callable(proposal) else proposal, "proposal")
    if not hasattr(proposal, "items"):
        if len(offered) != len(states):
            raise InvalidChainError(f"proposal has {len(offered):,} values for {len(states):,} states. Give one each.")
        offered = states
    job = f"An independence sampler on {len(states):,} states"
    require_memory(200 * len(states) * len(offered), job, "Its matrix is dense, so use fewer states.")
    row = _from_rows(states, [dict(zip(offered, chances, strict=True))], repeat=True)
    return metropolis(dict(zip(*listed(weights), strict=True)), row, acceptance=acceptance, log=log)


def _from_rule(rule: Any, states: States) -> MarkovChain:
    rows = list(map(rule, states))
    for state, row in zip(states, rows, strict=True):
        if not hasattr(row, "items"):
            raise InvalidChainError(
                f"The proposal returned {quote(row)} for {quote(state)}. Return {{next state: probability}}."
            )
    return _from_rows(states, rows)


def _from_rows(states: States, rows: list[Any], repeat: bool = False) -> MarkovChain:
    """The proposal as a chain, in which a move out of `states` stays put. With `repeat`, one row serves for all."""
    n, found = len(states), [states.find(target) for row in rows for target, _ in row.items()]
    columns = np.array([-1 if position is None else position for position in found], np.intp)
    values, counts = [value for row in rows for _, value in row.items()], [len(row) for row in rows]
    if repeat:
        columns, values, counts = np.tile(columns, n), values * n, counts * n
    sources = np.repeat(np.arange(n), counts)
    try:
        with np.errstate(over="ignore"):  # a sum that overflows is refused as a sum
            return MarkovChain(from_triples(states, sources, np.where(columns < 0, sources, columns), values, None))
    except InvalidChainError as error:
        cause = str(error).partition(". ")[0]
        raise InvalidChainError(
            f"The proposal is not a distribution. {cause}. Give probabilities that sum to 1."
        ) from None


def _on_states(proposal: MarkovChain, states: States, field: Field) -> Sparse:
    """The proposal's matrix on the target's states, in their order. A move to any other state stays put."""
    if proposal.states == states:
        return aligned(proposal, proposal, field)
    at = np.full(proposal.n_states, -1)
    at[proposal.states.positions(states)] = np.arange(len(states))
    matrix = proposal.kernel.matrix()
    matrix = matrix.where(matrix.per_entry(at >= 0))
    rows, columns = at[matrix.sources], at[matrix.indices]
    weights = converted(matrix.weights, proposal.field, field)
    return Sparse.from_triples(len(states), rows, np.where(columns < 0, rows, columns), weights)


def _corrected(target: Target, proposal: Sparse, acceptance: str) -> MarkovChain:
    choice(acceptance, "acceptance", ["metropolis", "barker"])
    field, kernel = target.field, kernel_from(target.field, proposal)
    moves = kernel.rates
    x, y, returns = moves.sources, moves.indices, moves.at(moves.indices, moves.sources, field.zero)
    here, there = target.pairs(x, y)
    forth, back = here * moves.weights, there * returns
    # A state of weight 0 accepts every move, so that the chain finds its way to the target.
    free, possible = ~target.support[x], target.support[y] & (returns != field.zero)
    forth[free], back[free] = field.zero, field.one
    forth[~free & ~possible] = field.one
    if acceptance == "barker":
        accepted, rejected = back / (forth + back), forth / (forth + back)
    else:
        short = _falls_short(target, back, forth, x, y)
        forth, back = (np.where(short, side, field.indicator(np.ones(1, bool))) for side in (forth, back))
        accepted, rejected = back / forth, (forth - back) / forth
    taken, stays = moves.weights * accepted, kernel.diagonal + moves.row_sums(moves.weights * rejected)
    matrix = Sparse(moves.indptr, y, taken).with_diagonal(stays, field.zero)
    return chain_for(target, matrix, taken[possible])


def _falls_short(target: Target, back: Array, forth: Array, x: Indices, y: Indices) -> Mask:
    """Where the ratio back / forth is below 1."""
    field = target.field
    try:
        return (field.signs(back - forth) < 0) & field.differ(back, forth, _RATIO_ROUNDING)
    except ParameterError:
        for k in range(len(x)):
            try:
                field.signs(back[k : k + 1] - forth[k])
            except ParameterError:
                raise ParameterError(
                    f"The move from {quote(target.states[x[k]])} to {quote(target.states[y[k]])} is accepted with "
                    f"probability min(1, {in_brief(field.export(back[k] / forth[k]))}), and which is smaller depends "
                    "on a symbol. Write the weights so that assumptions settle it, such as 1 + t with "
                    "t = Symbol('t', positive=True), or use acceptance='barker', which needs no comparison."
                ) from None
        raise
