"""A chain as the rows of a table, to be written."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from markovexact.arithmetic.rates import Sparse
from markovexact.arrays import objects
from markovexact.core import Core
from markovexact.errors import InvalidChainError
from markovexact.formats.tables.cells import tidy
from markovexact.formats.values import as_texts
from markovexact.headings.missing import MISSING_TEXTS
from markovexact.text import in_full, quote

#: A chain with more states than this is written as a list of transitions.
MOST_AS_MATRIX = 200
_BATCH = 2**16


def label_texts(chain: Core) -> list[str]:
    """The labels as text, which must still tell the states apart."""
    texts = [in_full(state) for state in chain.states]
    (text, times), *_ = Counter(map(str.strip, map(tidy, texts))).most_common(1)
    if times > 1 or not all(map(str.strip, texts)):
        problem = f"{times} states would be written as {quote(text)}" if times > 1 else "A state's label is blank"
        raise InvalidChainError(f"{problem}. Write a .json file, which keeps every label.")
    for text in set(MISSING_TEXTS).intersection(texts):
        raise InvalidChainError(f"In a table, the label {quote(text)} is a missing value. Write a .json file.")
    return texts


def is_matrix(chain: Core) -> bool:
    """Whether to write a matrix. One of zeros would not show that it is a generator."""
    return chain.n_states <= MOST_AS_MATRIX and (chain.kernel.rates.nnz > 0 or not chain.kernel.is_continuous)


def table_rows(chain: Core, labels: Sequence[str]) -> Iterator[Sequence[Any]]:
    """The header, then rows of labels and the text of values."""
    export = chain.field.export_array
    if is_matrix(chain):
        yield ["from/to", *labels]
        for label, row in zip(labels, export(chain.kernel.dense()), strict=True):
            yield [label, *as_texts(row)]
        return
    yield ["from", "to", "rate" if chain.kernel.is_continuous else "probability"]
    matrix, names = _listed(chain), objects(labels)
    sources = matrix.sources
    for start in range(0, matrix.nnz, _BATCH):
        batch = slice(start, start + _BATCH)
        values = as_texts(export(matrix.weights[batch]))
        yield from zip(names[sources[batch]], names[matrix.indices[batch]], values, strict=True)


def _listed(chain: Core) -> Sparse:
    """The entries to list. In continuous time, a state that is never left gets a self-loop of rate 0."""
    if not chain.kernel.is_continuous:
        return chain.kernel.matrix()
    rates = chain.kernel.rates
    still = np.flatnonzero(np.diff(rates.indptr) == 0)
    weights = np.append(rates.weights, chain.field.zeros(len(still)))
    return Sparse.from_triples(rates.n, np.append(rates.sources, still), np.append(rates.indices, still), weights)
