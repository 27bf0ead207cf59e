"""Observed paths, in the forms in which users hold them, as one run of codes with gaps."""

import os
import re
from collections.abc import Iterable, Mapping
from io import IOBase
from typing import Any, NamedTuple

import numpy as np

from markovexact.arrays import Indices, objects
from markovexact.errors import InvalidChainError
from markovexact.headings.frames import as_integers
from markovexact.headings.missing import is_missing, may_be_missing
from markovexact.headings.observations import refuse_other_tables
from markovexact.headings.paths import paths_in_frame, require_one_path
from markovexact.matrices import is_instance
from markovexact.simulation.path import Path
from markovexact.states import States
from markovexact.text import listing, quote

GAP = -1
_SAMPLE = 1000  # states
_FILE_NAME = re.compile(r"[^\n]+\.(csv|tsv|tab|txt|dat|xlsx?|json|np[yz]|parquet|log|gz|xz|bz2|zip)", re.IGNORECASE)


class Observed(NamedTuple):
    """All the paths end to end, as positions among the labels that occur, or `GAP`."""

    codes: Indices
    labels: list[Any]
    lengths: list[int]
    notes: list[str]


def read_paths(paths: Any, states: States | None) -> Observed:
    """A label among `states` is a state, even if it reads as a missing value does."""
    sequences = _sequences(paths, states)
    codes, labels = _encoded(sequences)
    gaps = [label for label in labels if _is_gap(label, labels, states)]
    notes = []
    if gaps:
        kept = np.array([label not in gaps for label in labels])
        codes = np.append(np.where(kept, kept.cumsum() - 1, GAP), GAP)[codes]
        labels = [label for label in labels if label not in gaps]
        notes.append(f"Taken for missing values, across which no step is counted: {listing(gaps, len(gaps))}.")
    return Observed(codes, as_integers(labels), list(map(len, sequences)), notes)


def _is_gap(label: Any, labels: list[Any], states: States | None) -> bool:
    if not isinstance(label, str | bytes) or (states is not None and label in states):
        return False
    if not may_be_missing(label, labels):
        return is_missing(label)
    if states is None:
        raise InvalidChainError(
            f"It is ambiguous whether {quote(label)} is a state or a missing value. "
            "List the states with states=: if it is left out, it is missing."
        )
    return True


def _sequences(paths: Any, states: States | None) -> list[Any]:
    _refuse_file(paths)
    if isinstance(paths, np.ndarray) and paths.dtype.names and paths.ndim == 1:
        import pandas as pd

        paths = pd.DataFrame(paths)
    given, paths = paths, np.asarray(paths) if isinstance(paths, np.matrix) else paths
    paths = paths_in_frame(paths) if is_instance(paths, "pandas", "DataFrame") else paths
    if not isinstance(paths, Iterable) or isinstance(paths, Mapping | set | frozenset):
        raise InvalidChainError(f"{quote(paths)} is not a path. Give a list of states, or a list of such lists.")
    if isinstance(paths, np.ndarray) and paths.ndim not in (1, 2):
        raise InvalidChainError(f"The paths have shape {paths.shape}. Give one path in each row, with hashable states.")
    paths = paths if isinstance(paths, Path | np.ndarray | list) else list(paths)
    sequences = list(paths) if len(paths) and _is_path(paths[0]) else [paths]
    for sequence in sequences:
        if isinstance(sequence, str) or not hasattr(sequence, "__len__"):
            raise InvalidChainError(
                f"{quote(sequence)} is not a path, as the first item is. Give a list for each path."
            )
        if isinstance(sequence, Path) and sequence.times is not None:
            raise InvalidChainError("This path is in continuous time. To fit its jump chain, pass list(path).")
    if sequences[0] is paths and is_instance(given, "pandas", "Series"):
        require_one_path(given.index)
    elif states is None and not _has_waves(given):
        refuse_other_tables(_as_rows(sequences))
    return sequences


def _as_rows(sequences: list[Any]) -> list[Any]:
    """What may be the rows of a table: lists, arrays, or tuples that never repeat, as a database gives them."""
    path = sequences[0]
    if len(sequences) == 1 and isinstance(path, list) and all(isinstance(x, tuple) for x in path[:_SAMPLE]):
        return path[:_SAMPLE] if len(set(map(str, path[:_SAMPLE]))) == len(path[:_SAMPLE]) else []
    return sequences if all(isinstance(path, list | np.ndarray) for path in sequences) else []


def _has_waves(table: Any) -> bool:
    """Whether a table says itself that its rows are paths, as one from pivot or groupby does."""
    return is_instance(table, "pandas", "Series") or getattr(getattr(table, "columns", None), "name", None) is not None


def _is_path(item: Any) -> bool:
    is_sequence = isinstance(item, list | np.ndarray | Path | range) or is_instance(item, "pandas", "Series")
    return is_sequence and item is not np.ma.masked


def _refuse_file(paths: Any) -> None:
    """Text is a path of letters, but a file's name is not."""
    is_name = isinstance(paths, str) and (_FILE_NAME.fullmatch(paths) or (os.sep in paths and os.path.isfile(paths)))
    if is_name or isinstance(paths, os.PathLike | IOBase):
        raise InvalidChainError(
            f"{quote(paths)} is a file, and fit takes the observations themselves. Read them first, as with "
            "mx.fit(pandas.read_csv(file)), and with header=None if the file has no header."
        )


def _encoded(sequences: list[Any]) -> tuple[Indices, list[Any]]:
    import pandas as pd

    if all(isinstance(path, Path) and path.states is sequences[0].states for path in sequences):
        codes, seen = pd.factorize(np.concatenate([path.indices for path in sequences]))
        return codes, sequences[0].states.take(seen)
    if all(type(path) is np.ndarray and path.ndim == 1 and path.dtype.kind in "iuf" for path in sequences):
        joined = np.concatenate(sequences)
        if joined.dtype.kind == "i" and len(joined) and 0 <= joined.min() <= joined.max() < 4 * len(joined):
            present = np.bincount(joined) > 0
            return (present.cumsum() - 1)[joined], present.nonzero()[0].tolist()
    else:
        joined = np.concatenate([objects(path) for path in sequences])
    try:
        codes, seen = _factorized(joined)
    except TypeError as error:
        raise InvalidChainError(f"A state is not hashable: {error}. Use numbers, text or tuples of those.") from None
    return codes, [label.item() if isinstance(label, np.generic) else label for label in seen.tolist()]


def _factorized(labels: Any) -> tuple[Indices, Any]:
    """pandas knows every missing value but a masked cell, which cannot be hashed."""
    import pandas as pd

    try:
        return pd.factorize(labels)
    except TypeError:
        return pd.factorize(objects(None if label is np.ma.masked else label for label in labels))
