"""New chains from steps of others: one after another, or one chosen at random."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from markovexact import progress
from markovexact.analysis.arguments import total_of, whole_number
from markovexact.analysis.derived import Chain, for_other_steps
from markovexact.arithmetic import field_for, field_named
from markovexact.arithmetic.differences import complement
from markovexact.arithmetic.products import in_turn, kernel_from, product, weighted_sum
from markovexact.arithmetic.protocol import Field, Kernel
from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import Array, Indices
from markovexact.core import Core
from markovexact.errors import InvalidChainError, UndefinedError
from markovexact.limits import refusing
from markovexact.states import as_list
from markovexact.text import in_brief, quote

_MOST_FACTORS = 10_000
_PRECEDENCE = ["rational", "float", "symbolic"]


def then(chain: Chain, other: Any) -> Chain:
    """`a @ b` is a step of `a`, then one of `b`. They have the same states, in any order.

    >>> flip = mx.MarkovChain([[0, 1.0], [1.0, 0]])
    >>> (flip @ flip).probability(0, 0)
    1.0
    """
    if not isinstance(other, type(chain)):
        return NotImplemented
    _require_same_orbits([chain, other])
    field = common_field([chain, other])
    alike = chain.field is other.field and chain.states == other.states
    steps = [c.kernel if alike else kernel_from(field, aligned(c, chain, field)) for c in (chain, other)]
    return _combined([chain, other], in_turn(field, steps))


def power(chain: Chain, k: int) -> Chain:
    """The chain that takes `k` steps at a time, as thinning does.

    >>> mx.MarkovChain([[0.5, 0.5], [0, 1.0]]).power(3).probability(0, 0)
    0.125
    """
    count, field = whole_number(k, "k"), chain.field
    if 1 < count <= _MOST_FACTORS and (kept := field.factored([chain.kernel] * count)):
        return _combined([chain], kept)
    step = chain.kernel.matrix()
    result = step if count else _identity(field, chain.n_states)
    for bit in progress.track(f"{count:b}"[1:], "Squaring", count.bit_length()):
        result = product(field, result, result)
        if bit == "1":
            result = product(field, result, step)
    return _combined([chain], kernel_from(field, result))


@refusing
def mixture(chains: Iterable[Chain], weights: Iterable[Any] | None = None) -> Chain:
    """At each step, use one of `chains`, chosen with the probabilities `weights`. They are equal by default.

    Parameters
    ----------
    chains : list of chains
        They have the same states, in any order, and the same kind of time.
    weights : list of numbers, optional

    Returns
    -------
    MarkovChain or ContinuousChain
        It has the observables of all the chains, less any rewards on transitions.

    Raises
    ------
    InvalidChainError
        If the chains have different states, or the weights are not a distribution.
    UndefinedError
        If some chain holds orbits, and another does not hold the same.

    Examples
    --------
    >>> stay, flip = mx.MarkovChain([[1.0, 0], [0, 1.0]]), mx.MarkovChain([[0, 1.0], [1.0, 0]])
    >>> mx.mixture([stay, flip], [0.75, 0.25]).probability(0, 1)
    0.25
    """
    parts = as_list(chains, "chains") if np.iterable(chains) else []
    if not parts or not all(isinstance(part, Core) for part in parts):
        raise InvalidChainError(f"chains is {quote(chains)}. Give a list of at least one chain.")
    if len({part.kernel.is_continuous for part in parts}) > 1:
        raise InvalidChainError("Some chains run in discrete time and some in continuous time. Use uniformized().")
    _require_same_orbits(parts)
    if weights is None:
        weights = [Fraction(1, len(parts))] * len(parts)
    given = as_list(weights, "weights") if np.iterable(weights) else [weights]
    if len(given) != len(parts):
        raise InvalidChainError(f"There are {len(given)} weights for {len(parts)} chains. Give one for each.")
    field = common_field(parts, field_for(given))
    shares = field.array(given)
    total, is_one = total_of(field, shares)
    if len(field.negative(shares)) or not is_one:
        raise InvalidChainError(
            f"The weights are {in_brief(tuple(given))}, with sum {in_brief(field.export(total))}. "
            "Give probabilities: each at least 0, with sum 1."
        )
    matrix = weighted_sum([aligned(c, parts[0], field) for c in parts], list(shares / np.array([total], field.dtype)))
    return _combined(parts, kernel_from(field, matrix, continuous=parts[0].kernel.is_continuous))


def lazy(chain: Chain, stay: Any = Fraction(1, 2)) -> Chain:
    """The chain that stays put with probability `stay`, and otherwise steps. It has the same π, and no period.

    Parameters
    ----------
    stay : number
        Give a probability that is very near 1 as a fraction or as text, which is taken from 1 before it is rounded.

    Returns
    -------
    MarkovChain
        It has the same observables, less any rewards on transitions.

    Raises
    ------
    InvalidChainError
        If `stay` is not between 0 and 1.

    Examples
    --------
    >>> mx.MarkovChain([[0, 1.0], [1.0, 0]]).lazy().probability(0, 0)
    0.5
    """
    field = common_field([chain], field_for([stay]))
    share = field.number(stay)
    shares = np.array([share, complement(field, stay)], field.dtype)
    if len(field.negative(shares)):
        raise InvalidChainError(f"stay is {in_brief(stay)}. Give a probability, between 0 and 1.")
    step = aligned(chain, chain, field)
    moves, holding = step.like(step.stored * shares[1]).split_diagonal(field.zero)
    return _combined([chain], field.kernel(moves, holding + share))


def _require_same_orbits(parts: Sequence[Core]) -> None:
    first, *others = (part.states.orbits for part in parts)
    for other in others:
        if other is not first and (first is None or other is None or not first.agrees_with(other)):
            raise UndefinedError(
                "These chains do not hold the orbits of one symmetry, so their steps cannot be combined. "
                "Build them all with the same symmetry, or all as whole chains."
            )


def common_field(chains: Sequence[Core], *others: Field) -> Field:
    """The arithmetic that follows from some chains, and from other numbers in the fields `others`."""
    names = [field.name for field in (*others, *(chain.field for chain in chains))]
    return field_named(max(names, key=_PRECEDENCE.index))


def positions_in(chain: Core, model: Core) -> Indices:
    """The position in `model` of each state of `chain`. The two must have the same states."""
    if chain.states == model.states:
        return np.arange(chain.n_states)
    for one, other in ((chain, model), (model, chain)):
        for state in one.states:
            if state not in other.states:
                raise InvalidChainError(
                    f"The chains have different states: {quote(state)} is in only one of them. "
                    "Build them on the same states."
                )
    return model.states.positions(chain.states)


def converted(numbers: Array, source: Field, field: Field) -> Array:
    """Numbers of one field in another."""
    return numbers if source is field else field.array(source.export_array(numbers))


def aligned(chain: Core, model: Core, field: Field) -> Sparse:
    """P or Q of `chain`, in `field` and in the state order of `model`."""
    matrix = chain.kernel.matrix()
    if chain.field is field and chain.states == model.states:
        return matrix
    at, weights = positions_in(chain, model), converted(matrix.weights, chain.field, field)
    return Sparse.from_triples(matrix.n, at[matrix.sources], at[matrix.indices], weights)


def _identity(field: Field, n: int) -> Sparse:
    return Sparse.from_triples(n, np.arange(n), np.arange(n), field.indicator(np.ones(n, bool)))


def _combined(parts: Sequence[Chain], kernel: Kernel) -> Chain:
    """The chain with this kernel, and the observables of all the parts. The first to use a name keeps it."""
    first, observables = parts[0], dict(parts[0].named_functions)
    for part in parts[1:]:
        if names := [name for name in part.named_functions if name not in observables]:
            order = positions_in(first, part)
            observables |= {name: part.named_functions[name][order] for name in names}
    states = first.states if len(parts) == 1 else first.states.for_other_moves()
    return first.from_kernel(kernel, states, *for_other_steps(observables))
