"""Eigenvalues and gaps. Drop one eigenvalue 1: the gap is 1 − max Re λ, and the absolute gap is 1 − max |λ|."""

from typing import Any

from markovexact.analysis.arguments import flag, require_whole, whole_number
from markovexact.arithmetic.protocol import Solved
from markovexact.core import Core
from markovexact.errors import InvalidChainError
from markovexact.results import Route


def spectral_gap(chain: Core, *, exact: bool = False) -> Any:
    """1 − max Re λ over all eigenvalues but one 1. In continuous time, −max Re λ over all but one 0.

    It is 0 with several closed classes, and 1 for a single state. The result is a float, also on a rational
    chain; `exact=True` gives a SymPy algebraic number.

    >>> mx.models.hard_core(2, 2).spectral_gap()
    0.073223304703
    """
    return _gap(chain, "spectral_gap", absolute=False, exact=exact)


def absolute_spectral_gap(chain: Core, *, exact: bool = False) -> Any:
    """1 − max |λ| over all eigenvalues but one 1. It is 0 for a periodic chain.

    >>> mx.models.reset_walk(0.25, 5).absolute_spectral_gap()
    0.250000000000
    """
    return _gap(chain, "absolute_spectral_gap", absolute=True, exact=exact)


def _gap(chain: Core, name: str, *, absolute: bool, exact: bool) -> Any:
    require_whole(chain, name)
    structure, exact = chain.structure, flag(exact, "exact")

    def known(value: int, reason: str) -> Solved:
        return Solved(chain.field.spectral_constant(value, exact), Route("the graph alone", reason))

    if chain.n_states == 1:
        solved = known(1, "there is one state")
    elif len(structure.closed_classes) > 1:
        solved = known(0, "there are several closed classes")
    elif absolute and structure.period > 1:
        solved = known(0, f"the period is {structure.period}")
    else:
        solved = chain.cached((name, exact), lambda: chain.kernel.gap(absolute=absolute, exact=exact))
    return chain.record(name, solved)


def eigenvalues(chain: Core, k: int | None = None, *, exact: bool = False) -> Any:
    """All eigenvalues, or the first `k`, with repeats: of P by falling modulus, of Q by falling real part.

    The array is complex only if some eigenvalue is. `exact=True` gives SymPy algebraic numbers.

    >>> mx.models.reset_walk(0.25, 2).eigenvalues()
    array([ 1.  , -0.75,  0.25,  0.  ,  0.  ])
    """
    require_whole(chain, "eigenvalues")
    exact = flag(exact, "exact")
    count = chain.n_states if k is None else whole_number(k, "k", 1)
    if count > chain.n_states:
        raise InvalidChainError(f"k is {count:,}, but the chain has only {chain.n_states:,} eigenvalues.")
    solved = chain.cached(("eigenvalues", count, exact), lambda: chain.kernel.eigenvalues(count, exact=exact))
    return chain.record("eigenvalues", solved).copy()
