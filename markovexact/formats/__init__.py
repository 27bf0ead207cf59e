"""Chains in files. A file's extension names its format."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from markovexact.analysis.arguments import flag, require_whole
from markovexact.arithmetic import field_named
from markovexact.arithmetic.validation import ROUNDING, Entries, with_headings
from markovexact.chain import ContinuousChain, MarkovChain
from markovexact.core import Core
from markovexact.errors import InvalidChainError, ParameterError, TooLargeError
from markovexact.formats import delimited, documents, dot, matrix_market, native, npz, workbook
from markovexact.formats.atomic import refuse_existing, replacing
from markovexact.formats.checkers import annotations, drn, explicit
from markovexact.formats.source import COMPRESSIONS, Contents, Source
from markovexact.limits import refusing
from markovexact.states import as_list
from markovexact.text import quote


class Format(NamedTuple):
    read: Callable[[Source], Contents] | None
    write: Callable[[Core, BinaryIO], None] | None
    #: What a written file does not keep, of "labels", "observables" and "fractions".
    loses: tuple[str, ...] = ()


FORMATS = {
    ".csv": Format(delimited.read, delimited.write_csv, ("observables",)),
    ".tsv": Format(delimited.read, delimited.write_tsv, ("observables",)),
    ".tab": Format(delimited.read, None),
    ".txt": Format(delimited.read, None),
    ".dat": Format(delimited.read, None),
    ".xlsx": Format(workbook.read, workbook.write, ("observables",)),
    ".json": Format(documents.read, native.write),
    ".npz": Format(npz.read, npz.write),
    ".npy": Format(npz.read_array, None),
    ".mtx": Format(matrix_market.read, matrix_market.write, ("labels", "observables", "fractions")),
    ".tra": Format(explicit.read, explicit.write, ("labels",)),
    ".pexp": Format(explicit.read_combined, explicit.write_combined, ("labels",)),
    ".drn": Format(drn.read, drn.write, ("labels",)),
    ".dot": Format(None, dot.write, ("observables",)),
    ".gv": Format(None, dot.write, ("observables",)),
}


@refusing
def read(
    path: str | PathLike[str],
    *,
    arithmetic: str | None = None,
    normalize: bool = False,
    continuous: bool | None = None,
    transpose: bool = False,
    format: str | None = None,
    sheet: str | None = None,
    companions: Iterable[str | PathLike[str]] | None = None,
    valuations: bool = False,
    encoding: str = "utf-8",
) -> Any:
    """The `MarkovChain` or `ContinuousChain` in a file. Labels and rewards in it become `observables`.

    Parameters
    ----------
    path : str or path
    arithmetic : {"float", "rational", "symbolic"}, optional
        By default floats, unless the file holds symbols or is the package's own JSON.
    normalize : bool
        Divide each row by its sum, for counts, weights or rounded probabilities.
    continuous : bool, optional
        Whether the values are rates. By default the file's headings or its diagonal say so.
    transpose : bool
        Take the columns for the states that are left, in a file that does not say which are.
    format : str, optional
        Stands in for the extension.
    sheet : str, optional
        One sheet of a workbook.
    companions : iterable of paths, optional
        The files of labels and rewards for a .tra file. By default, those that share its name.
    valuations : bool
        Label the states of a .tra file by their variables.
    encoding : str
        Of a text file.

    Returns
    -------
    MarkovChain or ContinuousChain

    Raises
    ------
    InvalidChainError
        If the file holds no chain, or can be read in two ways that give different chains.
    TooLargeError
        If it would not fit in memory.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "weather.csv")
    ...     size = path.write_text("from;to;probability\\ndry;dry;0,9\\ndry;wet;0,1\\nwet;dry;50%\\nwet;wet;1/2\\n")
    ...     mx.read(path, arithmetic="rational").stationary_distribution()["wet"]
    Fraction(1, 6)
    """
    file, given = _as_path(path), None if companions is None else list(map(_as_path, as_list(companions, "companions")))
    if arithmetic is not None:
        field_named(arithmetic)
    normalize, transpose, valuations = (
        flag(normalize, "normalize"),
        flag(transpose, "transpose"),
        flag(valuations, "valuations"),
    )
    continuous = None if continuous is None else flag(continuous, "continuous")
    if not isinstance(encoding, str):
        raise InvalidChainError(f"encoding is {quote(encoding)}. Give a name such as 'utf-8'.")
    source = Source(file, arithmetic, normalize, continuous, transpose, sheet, given, valuations, encoding)
    try:
        with np.errstate(over="ignore", invalid="ignore"):  # sums that overflow are refused as sums
            return _chain(_reader(file, format)(source), normalize)
    except (InvalidChainError, TooLargeError) as error:
        raise type(error)(f"{file.name}: {error}") from None


def _as_path(path: Any) -> Path:
    if not isinstance(path, str | PathLike):
        raise InvalidChainError(f"{quote(path)} is not a path. Give a file's name, as text or a pathlib.Path.")
    return Path(path).expanduser() if str(path).startswith("~/") else Path(path)


def _extension(path: Path, format: str | None) -> str:
    if format is not None:
        return "." + str(format).lower().lstrip(".")
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def _reader(path: Path, format: str | None) -> Callable[[Source], Contents]:
    extension = _extension(path, format)
    if extension in FORMATS and (reader := FORMATS[extension].read):
        return reader
    path.stat()  # a missing file is the first thing to report
    if extension in annotations.SUFFIXES:
        raise InvalidChainError(
            "It holds labels, rewards or variables, but no transitions. Open the model's .tra file."
        )
    known = ", ".join(name for name, form in FORMATS.items() if form.read)
    raise InvalidChainError(
        f"The extension {quote(extension)} is not a format that can be read. "
        f"Save it as one of {known}, or name its format with format= (--format)."
    )


def _chain(contents: Contents, normalize: bool) -> Any:
    entries, kind = contents.entries, ContinuousChain if contents.continuous else MarkovChain
    notes = list(contents.notes)
    if contents.rounded and not normalize and _is_only_rounded(entries):
        normalize = True
        notes.append("The file's decimals are rounded, so its rows were rescaled to sum to exactly 1.")
    if entries.field.name == "float" and not np.isfinite(entries.matrix.weights.sum()):
        raise InvalidChainError("Its values are too large for floats. Scale them down, or use arithmetic='rational'.")
    chain = kind(with_headings(entries, contents.stated), normalize=normalize)
    return kind.from_kernel(chain.kernel, chain.states, contents.observables, [*notes, *chain.notes])


def _is_only_rounded(entries: Entries) -> bool:
    """Whether exact rows miss 1, but by no more than float rows may."""
    if entries.field.name == "float":
        return False
    try:
        misses = entries.field.floats(entries.matrix.row_sums(entries.matrix.weights) - entries.field.one)
    except (ParameterError, OverflowError):
        return False
    return bool(0 < np.abs(misses).max() <= ROUNDING)


def format_to_write(path: str | PathLike[str], format: str | None = None) -> Format:
    extension = _extension(_as_path(path), format)
    if extension not in FORMATS or FORMATS[extension].write is None:
        known = ", ".join(name for name, form in FORMATS.items() if form.write)
        raise InvalidChainError(
            f"Cannot write {path}: {quote(extension)} is not a format to write. Use one of {known}."
        )
    return FORMATS[extension]


@refusing
def write(chain: Core, path: str | PathLike[str], *, format: str | None = None, overwrite: bool = True) -> None:
    """Save a chain in the format of the path's extension. Only .json, and .npz for floats, keep everything.

    A failed write leaves an existing file whole, and `overwrite=False` refuses to replace one.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mx.write(mx.models.hard_core(2, 2), path := pathlib.Path(folder, "lattice.json"))
    ...     mx.read(path).mean("occupied")
    1.142857142857
    """
    if not isinstance(chain, Core):
        raise InvalidChainError(f"{quote(chain)} is not a chain. Call mx.write(chain, path).")
    require_whole(chain, "A file")  # read back, it would give the orbits' gap as the chain's
    file = _as_path(path)
    writer: Any = format_to_write(file, format).write
    beside = explicit.companion_texts(chain, file) if writer is explicit.write else {}
    for target in (file, *beside):
        refuse_existing(target, flag(overwrite, "overwrite"))
    with ExitStack() as staged:  # no file is replaced until all are written
        for target, text in beside.items():
            staged.enter_context(replacing(target)).write_text(text, encoding="utf-8")
        packer = COMPRESSIONS.get(file.suffix.lower())
        with (packer.open if packer else open)(staged.enter_context(replacing(file)), "wb") as out:
            writer(chain, out)
