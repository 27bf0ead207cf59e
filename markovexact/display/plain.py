"""A chain as a table, which is its `repr`, its notebook display and its LaTeX."""

from itertools import islice
from typing import Any

import numpy as np

from markovexact.analysis.arguments import whole_number
from markovexact.core import Core
from markovexact.tables import Table
from markovexact.text import listing
from markovexact.typeset.inline import labels

_LARGEST_MATRIX = 12
_LONGEST_LABEL = 60
_MOST_MOVES_SEARCHED = 2_000_000  # showing a chain must take no time, so larger graphs are not classified


def describe(chain: Core) -> str:
    """The kind of chain, its size and its transitions."""
    return str(table(chain))


def table(chain: Core, most: int = _LARGEST_MATRIX) -> Table:
    """The labelled matrix of a chain of at most `most` states, and the first transitions of a larger one.

    >>> mx.MarkovChain([["9/10", "1/10"], ["1/2", "1/2"]], ["dry", "wet"])
    MarkovChain: 2 states, rational, irreducible, aperiodic
      P    dry   wet
      dry  9/10  1/10
      wet  1/2   1/2
    """
    most = whole_number(most, "most")
    size = f"{chain.n_states:,} state{'s' * (chain.n_states > 1)}"
    title = f"{type(chain).__name__}: {', '.join([size, chain.arithmetic, *_traits(chain)])}"
    names = chain.named_functions
    notes = [f"Observables: {listing(names, len(names))}."] if names else []
    if chain.n_states <= most:
        shown = labels(chain.states, _LONGEST_LABEL)
        matrix = chain.field.export_array(chain.kernel.dense()).tolist()
        rows = [(label, *row) for label, row in zip(shown, matrix, strict=True)]
        return Table(title, ["Q" if chain.kernel.is_continuous else "P", *shown], rows, notes)
    if factors := getattr(chain.kernel, "factors", ()):
        return Table(title, (), [], [f"A step applies {len(factors):,} factors in turn.", *notes])
    rows = _first_transitions(chain, most)
    notes.insert(0, f"The first {len(rows):,} of {_count(chain):,} transitions.")
    return Table(title, ("from", "to", "rate" if chain.kernel.is_continuous else "probability"), rows, notes)


def _traits(chain: Core) -> list[str]:
    if chain.states.orbits is not None:  # their classes and period need not be the whole chain's
        return ["orbits of a symmetry"]
    if chain.kernel.size > _MOST_MOVES_SEARCHED:
        return []
    structure = chain.structure
    traits = ["irreducible"]
    if structure.n_classes > 1:
        closed = len(np.unique(structure.class_of[structure.recurrent]))
        transient = chain.n_states - int(structure.recurrent.sum())
        traits = [f"{closed:,} closed class{'es' * (closed > 1)}"] + [f"{transient:,} transient"] * (transient > 0)
    if not chain.kernel.is_continuous:
        traits.append("aperiodic" if structure.period == 1 else f"period {structure.period:,}")
    return traits


def _count(chain: Core) -> int:
    holding = chain.kernel.holding
    return chain.kernel.rates.nnz + (0 if holding is None else int(np.count_nonzero(holding != chain.field.zero)))


def _first_transitions(chain: Core, most: int) -> list[Any]:
    kernel = chain.kernel
    sources = np.unique(kernel.rates.indptr.searchsorted(np.arange(min(most, kernel.rates.nnz)), "right") - 1)
    found = [(i, j, w) for i in sources for j, w in islice(zip(*kernel.rates.row(i), strict=True), most)]
    if kernel.holding is not None:
        found += [(i, i, w) for i, w in enumerate(kernel.holding[:most]) if w != chain.field.zero]
    found = sorted(found, key=lambda entry: entry[:2])[:most]
    positions = np.unique(np.array([entry[:2] for entry in found], int))
    shown = dict(zip(positions.tolist(), labels(chain.states.take(positions), _LONGEST_LABEL), strict=True))
    return [(shown[i], shown[j], chain.field.export(weight)) for i, j, weight in found]
