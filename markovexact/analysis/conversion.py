"""The same chain in exact arithmetic, or with values in the place of its symbols."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from markovexact.analysis.derived import Chain, with_other_numbers
from markovexact.arithmetic import field_for, field_named
from markovexact.arithmetic.exact.field import distinct, each
from markovexact.arithmetic.expressions import parse_expression
from markovexact.arithmetic.protocol import Field
from markovexact.arithmetic.rates import Sparse
from markovexact.arithmetic.validation import Entries, continuous_kernel, discrete_kernel
from markovexact.arrays import Array
from markovexact.core import Core
from markovexact.errors import InvalidChainError
from markovexact.text import in_brief, listing, quote


def as_rational(chain: Chain) -> Chain:
    """The same chain in fractions. A float is read as its shortest decimal, so 0.1 is 1/10.

    The diagonal is what remains of each row. Where it was 0, or nothing remains, the row is rescaled instead.

    >>> mx.MarkovChain([[0.9, 0.1], [0.5, 0.5]]).as_rational().stationary_distribution()
    StateVector({0: 5/6, 1: 1/6})
    """
    chain.field.floats(chain.kernel.rates.weights)  # raises the error that says so if they hold symbols
    return _in_exact_field(chain, field_named("rational"))


def as_symbolic(chain: Chain) -> Chain:
    """The same chain in formulas, so that `f` and `start` may hold symbols. Floats are read as in `as_rational`.

    >>> import sympy
    >>> a, b = sympy.symbols("a b")
    >>> mx.MarkovChain([[0.9, 0.1], [0.5, 0.5]]).as_symbolic().variance([a, b])
    5*(a - b)**2/36
    """
    return _in_exact_field(chain, field_named("symbolic"))


def _in_exact_field(chain: Chain, field: Field) -> Chain:
    if chain.field is field:
        return chain
    kernel = chain.kernel
    moves = Sparse(
        kernel.rates.indptr, kernel.rates.indices, field.array(chain.field.export_array(kernel.rates.weights))
    )
    holding = None
    if kernel.holding is not None:
        exits, given = moves.row_sums(moves.weights), field.array(chain.field.export_array(kernel.holding))
        holding = field.one - exits
        rescaled = given == field.zero
        wrong = np.flatnonzero(holding != given)
        rescaled[wrong] |= field.signs(holding[wrong]) <= 0
        holding[rescaled] = given[rescaled]
        if ((sums := exits + holding) != field.one).any():
            moves, holding = Sparse(moves.indptr, moves.indices, moves.weights / moves.per_entry(sums)), holding / sums
    observables = {name: _observable(field, values) for name, values in chain.named_functions.items()}
    return with_other_numbers(chain, field.kernel(moves, holding), observables)


def _observable(field: Field, values: Array) -> Array:
    return values if values.dtype.kind in "biu" else field.export_array(field.array(values))


def subs(chain: Chain, values: Mapping[Any, Any] | None = None, /, **named: Any) -> Chain:
    """The chain with values in the place of symbols, given by name or as a mapping from symbols or names.

    Its arithmetic follows the values: fractions give a rational chain, a float gives floats, and it stays symbolic
    while a symbol or an irrational number is left. The new chain is checked afresh, and loses moves that become 0.

    >>> import sympy
    >>> mx.models.hard_core(2, 2, p=sympy.Symbol("p")).subs(p="1/2").asymptotic_variance("occupied")
    Fraction(692, 343)
    """
    if values is not None and not hasattr(values, "items"):
        raise InvalidChainError(f"values is {quote(values)}. Give a mapping from symbols to values, or name them.")
    given = ({} if values is None else dict(values.items())) | named
    if not given:
        raise InvalidChainError("subs needs at least one value. For example: chain.subs(p=Fraction(1, 2)).")
    matrix = chain.kernel.matrix()
    arrays = [chain.field.export_array(matrix.weights), *chain.named_functions.values()]
    substitute, inexact = _substitution(_symbols_in(arrays), given)
    weights, *functions = (each(substitute, x) if x.dtype == object else x for x in arrays)
    field = field_for(np.concatenate([x for x in (weights, *functions) if x.dtype == object]))
    if inexact and not _symbols_in([weights, *functions]):
        field = field_named("float")
    try:
        entries = Entries(
            field, Sparse(matrix.indptr, matrix.indices, each(field.number, weights, field.dtype)), chain.states
        )
        kernel, _ = (continuous_kernel if chain.kernel.is_continuous else discrete_kernel)(entries)
        observables = {name: _observable(field, x) for name, x in zip(chain.named_functions, functions, strict=True)}
    except InvalidChainError as error:
        shown = ", ".join(f"{key} = {in_brief(value)}" for key, value in given.items())
        raise InvalidChainError(f"With {shown} this is no chain. {error}") from None
    return with_other_numbers(chain, kernel, observables)


def symbols(chain: Core) -> tuple[Any, ...]:
    """The SymPy symbols in the chain's transitions and observables, in the order of their names."""
    weights = chain.kernel.rates.weights
    return tuple(_symbols_in([chain.field.export_array(distinct(weights)[0]), *chain.named_functions.values()]))


def _symbols_in(arrays: list[Array]) -> list[Any]:
    values = (value for array in arrays if array.dtype == object for value in distinct(array)[0])
    return sorted({symbol for value in values for symbol in getattr(value, "free_symbols", ())}, key=str)


def _substitution(present: list[Any], given: Mapping[Any, Any]) -> tuple[Callable[[Any], Any], bool]:
    """The function that puts the values in, exactly, and whether one of them was a float."""
    import sympy

    formulas, replacements = field_named("symbolic"), {}
    for key, value in given.items():
        matches = [key] if key in present else [symbol for symbol in present if str(symbol) == str(key)]
        if not matches:
            has = f"Its symbols are {listing(present, len(present))}" if present else "It has none"
            raise InvalidChainError(f"The chain has no symbol {quote(key)}. {has}.")
        read = parse_expression(value, {str(x): x for x in present}) if isinstance(value, str) else value
        for symbol in matches:
            replacements[symbol] = formulas.export(formulas.number(read))
            _require_assumptions(symbol, replacements[symbol])
    inexact = any(isinstance(value, float | np.floating | sympy.Float) for value in given.values())
    return lambda x: x.xreplace(replacements) if isinstance(x, sympy.Basic) else x, inexact


def _require_assumptions(symbol: Any, value: Any) -> None:
    """Building the chain may have relied on them. Their boundary will do, since the entries are continuous."""
    for assumption in ("nonnegative", "nonpositive", "integer"):
        if getattr(symbol, f"is_{assumption}") and getattr(value, f"is_{assumption}") is False:
            raise InvalidChainError(
                f"{symbol} is assumed to be {assumption}, and {in_brief(value)} is not. "
                "Give a value that is, or build the chain without that assumption."
            )
