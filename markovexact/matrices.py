"""Read the forms in which users hold a matrix: lists, arrays, SciPy, SymPy, pandas, mappings."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from markovexact.arithmetic import field_for, field_named
from markovexact.arithmetic.full import best_form
from markovexact.arithmetic.protocol import Field
from markovexact.arithmetic.rates import Sparse
from markovexact.arithmetic.remedies import AS_OBSERVATIONS, Stated
from markovexact.arithmetic.validation import ROUNDING, Entries, TableEntries, with_headings
from markovexact.arrays import Array, Indices, objects
from markovexact.errors import InvalidChainError
from markovexact.headings.missing import refuse_missing
from markovexact.headings.totals import named_as_totals
from markovexact.limits import require_memory
from markovexact.states import States, as_list, as_states
from markovexact.text import quote

_FORMS = "nested lists, a NumPy array, a SciPy sparse matrix, a SymPy matrix, a DataFrame or a mapping of mappings"
_ROUNDING_BY_DTYPE = {np.float32: 1e-6, np.float16: 2e-3}


def is_instance(value: Any, module: str, name: str) -> bool:
    """`isinstance` against a class of a library that need not be imported: if it is not, nothing is of its class."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def read_matrix(matrix: Any, states: Iterable[Any] | None, arithmetic: str | None) -> Entries:
    """The entries of a matrix in any accepted form. They may share memory with it."""
    if isinstance(matrix, Entries):
        return matrix
    if arithmetic is not None:
        field_named(arithmetic)  # which refuses a wrong name
    if isinstance(matrix, Mapping) and not sparse.issparse(matrix):
        return _from_mapping(matrix, states, arithmetic)
    if is_instance(matrix, "pandas", "DataFrame") or is_instance(matrix, "pandas", "Series"):
        return _from_frame(matrix, states, arithmetic)
    return TableEntries(*_from_array(matrix, states, arithmetic))


def _from_array(matrix: Any, states: Iterable[Any] | None, arithmetic: str | None) -> Entries:
    if sparse.issparse(matrix):
        return _from_scipy(matrix, states, arithmetic)
    if is_instance(matrix, "sympy", "MatrixBase"):
        matrix = matrix.tolist()
    array = _unmasked(matrix) if hasattr(matrix, "__array__") else _from_lists(matrix, arithmetic)
    _require_square(array.shape)
    if array.dtype.kind in "biuf":
        return _converted(best_form(array), as_states(states, len(array)), arithmetic)
    n, values = len(array), array.astype(object).ravel()
    field = field_for(values, arithmetic)
    # Zeros are most of a typical matrix, and need no converting.
    try:
        present = np.flatnonzero(values != 0)
    except TypeError:  # pd.NA is neither 0 nor not 0. Converting it names its entry.
        present = np.arange(n * n)
    return from_triples(as_states(states, n), present // n, present % n, values[present], field.name)


def _unmasked(matrix: Any) -> Array:
    """The array, with NaN in its masked cells. They are missing, whatever number the mask hides."""
    if type(matrix) is not np.ndarray and np.ma.is_masked(matrix):
        return np.where(matrix.mask, np.nan, matrix.data.astype(object))
    return np.asarray(matrix)


def from_triples(states: States, rows: Indices, columns: Indices, values: Any, arithmetic: str | None) -> Entries:
    """The entries with a user's `values` at these positions, in any order. Repeats add up."""
    field = field_for(values, arithmetic)
    numbers = _numbers(field, values, states, lambda k: (rows[k], columns[k]))
    return Entries(field, Sparse.from_triples(len(states), rows, columns, numbers), states)


def with_weights(entries: Entries, weights: Array) -> Entries:
    """The same positions, with other values."""
    return entries._replace(matrix=Sparse(entries.matrix.indptr, entries.matrix.indices, weights))


def without_diagonal(entries: Entries) -> Entries:
    """Rates without their self-loops, which have no effect in continuous time."""
    matrix = entries.matrix
    return entries._replace(matrix=matrix.where(matrix.indices != matrix.sources))


def _numbers(field: Field, values: Any, states: States, locate: Any) -> Array:
    try:
        return field.array(values)
    except InvalidChainError:
        suspects = range(len(values))
        if isinstance(values, np.ndarray) and values.dtype.kind == "f":
            suspects = np.flatnonzero(~np.isfinite(values))[:1].tolist() or suspects
        for k in suspects:
            try:
                field.number(values[k])
            except InvalidChainError as error:
                row, column = (quote(states[int(position)]) for position in locate(k))
                raise InvalidChainError(f"Entry ({row}, {column}): {error}") from None
        raise


def _converted(matrix: Sparse, states: States, arithmetic: str | None) -> Entries:
    field, rounding = field_for(matrix.stored, arithmetic), _ROUNDING_BY_DTYPE.get(matrix.stored.dtype.type, ROUNDING)
    if field.dtype is not object and matrix.stored.dtype.kind in "biuf":
        numbers = np.asarray(matrix.stored, np.float64)
        if np.count_nonzero(np.isfinite(numbers)) == numbers.size:
            return Entries(field, matrix.like(numbers), states, rounding)
    numbers = _numbers(field, matrix.weights, states, lambda k: (matrix.sources[k], matrix.indices[k]))
    return Entries(field, Sparse(matrix.indptr, matrix.indices, numbers), states, rounding)


def _require_square(shape: tuple[int, ...]) -> None:
    if 0 in shape:
        raise InvalidChainError(f"The matrix is empty: its shape is {shape}. A chain needs at least one state.")
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InvalidChainError(
            f"The matrix is not square: its shape is {shape}. Give one row and one column for each state. "
            f"{AS_OBSERVATIONS}"
        )


def _from_lists(rows: Any, arithmetic: str | None) -> Array:
    if not np.iterable(rows) or isinstance(rows, str | bytes | set):
        raise InvalidChainError(f"{quote(rows)} is not a matrix. Give {_FORMS}; mx.read opens a file.")
    rows = as_list(rows, "The matrix")
    for i, row in enumerate(rows):
        if not isinstance(row, (list, Sequence, np.ndarray)) or isinstance(row, str) or not np.iterable(row):
            raise InvalidChainError(
                f"Row {i} is {quote(row)}, not a list of numbers. Give a square matrix: {_FORMS}. {AS_OBSERVATIONS}"
            )
        if len(row) != len(rows):
            raise InvalidChainError(
                f"The matrix is not square: row {i} has {len(row):,} entries, and there are {len(rows):,} rows. "
                f"Give one row and one column for each state. {AS_OBSERVATIONS}"
            )
    if rows and all(isinstance(row, np.ndarray) for row in rows):
        return np.array(list(map(_unmasked, rows)))
    if arithmetic in (None, "float") and rows and float in map(type, rows[0]):
        with suppress(ValueError):
            if (array := np.array(rows)).dtype == np.float64 and array.ndim == 2:
                return array
    values = objects(chain.from_iterable(rows)).reshape(len(rows), len(rows))
    return values.astype(float) if set(map(type, values.flat)) == {float} else values


def _from_scipy(matrix: Any, states: Iterable[Any] | None, arithmetic: str | None) -> Entries:
    _require_square(matrix.shape)
    require_memory(60 * matrix.shape[0] + 16 * matrix.nnz, f"A chain of {matrix.shape[0]:,} states", "Use fewer.")
    rows = matrix.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
    compressed = Sparse.from_scipy(rows)
    return _converted(compressed, as_states(states, compressed.n), arithmetic)


def _from_frame(frame: Any, states: Iterable[Any] | None, arithmetic: str | None) -> Entries:
    """`states` put the frame's own labels in order or, if they are other labels, replace them."""
    from markovexact.headings.frames import Matrix, read_frame
    from markovexact.headings.steps import assemble

    table = read_frame(frame)
    if isinstance(table, Matrix):
        entries, stated = _from_array(table.values, table.states, arithmetic), table.stated
    else:
        ends, field = table.ends, field_for(table.values, arithmetic)
        numbers = _numbers(field, table.values, ends.states, lambda k: (ends.rows[k], ends.columns[k]))
        entries = listed = assemble(ends, field, numbers, table.stated, table.others)
        stated = listed.stated
    if states is None:
        return with_headings(entries, stated)
    given, matrix = as_states(states, len(entries.states)), entries.matrix
    if given != entries.states and set(given) == set(entries.states):
        order = given.positions(entries.states)
        matrix = Sparse.from_triples(matrix.n, order[matrix.sources], order[matrix.indices], matrix.weights)
    return with_headings(entries._replace(matrix=matrix, states=given), stated)


def _from_mapping(rows: Mapping[Any, Any], states: Iterable[Any] | None, arithmetic: str | None) -> Entries:
    _require_square((len(rows), len(rows)))
    labels = as_states(list(rows) if states is None else states, len(rows))
    if states is None:
        refuse_missing(label for label in rows if isinstance(label, float))
    columns: list[int | None] = []
    values: list[Any] = []
    for state, row in rows.items():
        if not hasattr(row, "items"):
            raise InvalidChainError(f"Row {quote(state)} is {quote(row)}. Give a mapping {{next state: probability}}.")
        targets = list(map(labels.find, row.keys()))
        if None in targets:
            raise InvalidChainError(
                f"Row {quote(state)} leads to the unknown state {quote(list(row.keys())[targets.index(None)])}, "
                "which has no row. Give it one, or correct the label."
            )
        columns += targets
        values += [value for _, value in row.items()]
    sources = np.repeat(labels.positions(rows), [len(row) for row in rows.values()])
    entries = from_triples(labels, sources, np.array(columns, np.intp), values, arithmetic)
    if states is not None or not any(len(rows[label]) for label in named_as_totals(labels)):
        return TableEntries(*entries)
    from markovexact.headings.steps import Ends, assemble

    matrix = entries.matrix
    return assemble(Ends(labels, matrix.sources, matrix.indices), entries.field, matrix.weights, Stated("weight"))
