"""A birth–death chain: a queue or a population that changes by one at a time."""

from typing import Any

import numpy as np

from markovexact.analysis.arguments import whole_number
from markovexact.arithmetic import field_for
from markovexact.arithmetic.differences import Rounded, difference, is_float, unrounded
from markovexact.arithmetic.protocol import Field
from markovexact.chain import MarkovChain
from markovexact.errors import InvalidChainError
from markovexact.limits import refusing
from markovexact.models.parts import on_a_line, probability, require_room
from markovexact.states import as_list
from markovexact.text import in_brief

_SUM_ROUNDING = 1e-15
_CANCELLED = 1e-4  # a smaller remainder of a row has lost digits to rounding


@refusing
def birth_death(size: int, birth: Any, death: Any) -> MarkovChain:
    """On 0 … size, step up with probability `birth` and down with probability `death`, or else stay.

    Each is a number, a function of the state, a mapping, or a list: of the births from 0 … size − 1, and of the
    deaths from 1 … size. The observable "population" is the state.

    >>> mx.models.birth_death(60, 0.25, 0.5).mean("population")
    1.000000000000
    """
    size = whole_number(size, "size", 1)
    require_room(size + 1, 2, "A birth–death chain")
    given = {"birth": _listed(birth, range(size), "birth"), "death": _listed(death, range(1, size + 1), "death")}
    field = field_for([*given["birth"], *given["death"]])
    births, deaths = ([probability(field, value, name) for value in values] for name, values in given.items())
    up, down = field.zeros((2, size + 1))
    up[:-1], down[1:] = np.array(births, field.dtype), np.array(deaths, field.dtype)
    holding = field.one - up - down
    holding[~field.differ(up + down, field.zeros(size + 1) + field.one, _SUM_ROUNDING)] = field.zero
    if any(isinstance(chance, Rounded) for chance in (*births, *deaths)):
        rises, falls = np.empty((2, size + 1), object)
        rises[:-1], rises[-1], falls[0], falls[1:] = births, 0, 0, deaths
        for state in np.flatnonzero(holding < _CANCELLED):
            holding[state] = _remainder(field, rises[state], falls[state])
    for state in field.negative(holding)[:1]:
        raise InvalidChainError(
            f"At state {state}, the probabilities of a step up and down sum to "
            f"{in_brief(field.export(up[state] + down[state]))}. Keep their sum at most 1."
        )
    return on_a_line(field, up, down, holding, "population")


def _remainder(field: Field, rise: Any, fall: Any) -> Any:
    """1 − rise − fall in floats, where one of them may be exact. What is only a float's rounding becomes 0."""
    rest = difference(field, 1 - unrounded(rise), fall)
    return rest if abs(rest) > _SUM_ROUNDING * sum(filter(is_float, (rise, fall))) else field.zero


def _listed(given: Any, states: range, name: str) -> list[Any]:
    """A value for each state, or one for all."""
    if getattr(given, "free_symbols", None) or isinstance(given, str):  # SymPy's symbols can be called
        return [given]
    if callable(given):
        return list(map(given, states))
    if hasattr(given, "items"):
        for state in (state for state in states if state not in given):
            raise InvalidChainError(f"{name} has no value for state {state}. Give one for each state that can so move.")
        return [given[state] for state in states]
    values = as_list(given, name) if np.iterable(given) else [given]
    if np.iterable(given) and len(values) != len(states):
        raise InvalidChainError(
            f"{name} has {len(values):,} values. Give one for each of the states {states[0]} … {states[-1]}."
        )
    return values
