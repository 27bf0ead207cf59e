"""Each rank's rows of a matrix in a .npz file."""

import os
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from markovexact.arithmetic import field_named
from markovexact.arithmetic.validation import ROUNDING
from markovexact.arrays import Array
from markovexact.distributed.chain import DistributedChain, from_rows
from markovexact.distributed.ranks import UnsupportedError, agreed, each, world
from markovexact.errors import InvalidChainError, MarkovError
from markovexact.formats import documents, native
from markovexact.formats.labels import decode_states
from markovexact.formats.source import Source, decoded
from markovexact.limits import require_memory
from markovexact.states import States
from markovexact.text import quote

_HEADERS = {(1, 0): np.lib.format.read_array_header_1_0, (2, 0): np.lib.format.read_array_header_2_0}


def read(path: str | os.PathLike[str], *, continuous: bool | None = None, normalize: bool = False) -> DistributedChain:
    """The chain in a .npz file that every rank can open. Each keeps a like number of its entries.

    The file comes from `mx.write`, or from `scipy.sparse.save_npz` in CSR form. The options are those of `mx.read`.

    >>> chain = mx.distributed.read("chain.npz")  # doctest: +SKIP
    """
    source = Source(Path(path), continuous=continuous)
    with agreed():
        rows, labels = _load(source)
    if labels.continuous is None:  # only a generator has negative entries
        labels = labels._replace(continuous=bool(each(rows.data.min(initial=0) < -ROUNDING).any()))
    chain = from_rows(rows, labels.states, continuous=bool(labels.continuous), normalize=normalize)
    return type(chain).from_kernel(chain.kernel, chain.states, labels.observables, [*labels.notes, *chain.notes])


class _Labels(NamedTuple):
    continuous: bool | None
    states: States | None = None
    observables: Mapping[str, Array] = {}
    notes: Sequence[str] = ()


def _load(source: Source) -> tuple[Any, _Labels]:
    name = quote(str(source.path))
    if not source.path.is_file():
        raise InvalidChainError(f"Rank {world().rank} finds no file {name}. Give a path that all ranks can open.")
    if source.path.suffix.lower() != ".npz":
        raise UnsupportedError(f"The PETSc engine reads only .npz files, not {name}. Use `markovexact convert` first.")
    try:
        with zipfile.ZipFile(source.path) as archive, np.load(source.path, allow_pickle=False) as saved:
            rows = _own_rows(archive)
            return rows, _labels(saved, rows.shape[1], source) if native.FORMAT in saved else _Labels(source.continuous)
    except MarkovError:
        raise
    except (KeyError, TypeError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InvalidChainError(
            f"{name} is not a sound CSR matrix: {quote(error)}. Write it with scipy.sparse.save_npz(path, P.tocsr())."
        ) from None


def _labels(saved: Any, n: int, source: Source) -> _Labels:
    """What `mx.write` keeps beside the matrix."""
    header = documents.parse(decoded(saved[native.FORMAT].tobytes()))
    observables = {}
    for k, name in enumerate(native.member(header, "observables", list)):
        observables[str(name)] = field_named("float").array(saved[f"observable_{k}"].reshape(n))
    states, notes = decode_states(header.get("states"), n), native.member(header, "notes", list, [])
    return _Labels(
        native.is_continuous(header, source), states, native.marked(observables, header), list(map(str, notes))
    )


def _own_rows(archive: zipfile.ZipFile) -> Any:
    if (form := _part(archive, "format", 0, 1).astype(str).item()) != "csr":
        raise ValueError(f"its form is {quote(form)}")
    height, width = _part(archive, "shape", 0, 2).tolist()
    starts = _part(archive, "indptr", 0, height + 1)
    if starts[0] != 0 or (starts[1:] < starts[:-1]).any():
        raise ValueError("its rows are out of order")
    cuts = [0, *starts.searchsorted(np.arange(1, world().size) * int(starts[-1]) // world().size), height]
    starts = starts[cuts[world().rank] : cuts[world().rank + 1] + 1]
    data, indices = (_part(archive, name, int(starts[0]), int(starts[-1])) for name in ("data", "indices"))
    if data.dtype.kind not in "biuf":
        raise ValueError(f"its values are of type {data.dtype}")
    return sparse.csr_array((data, indices, starts - starts[0]), shape=(len(starts) - 1, width))


def _part(archive: zipfile.ZipFile, name: str, start: int, stop: int) -> Array:
    """Some entries of a stored vector. Those before them are passed over, and not kept."""
    with archive.open(f"{name}.npy") as stream:
        dtype = _HEADERS[np.lib.format.read_magic(stream)](stream)[2]
        require_memory(2 * (stop - start) * dtype.itemsize, f"One rank's part of {name}", "Use more machines.")
        stream.seek(start * dtype.itemsize, os.SEEK_CUR)
        return np.frombuffer(stream.read((stop - start) * dtype.itemsize), dtype, stop - start)
