"""What every reader is given, and what it returns."""

import bz2
import codecs
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from io import BytesIO, IncrementalNewlineDecoder
from pathlib import Path
from typing import Any, NamedTuple

from markovexact.arithmetic.remedies import Stated
from markovexact.arithmetic.validation import Entries
from markovexact.arrays import Array
from markovexact.errors import InvalidChainError, TooLargeError
from markovexact.limits import require_memory
from markovexact.text import quote

COMPRESSIONS: dict[str, Any] = {".gz": gzip, ".xz": lzma, ".bz2": bz2}
#: A compressed file may unpack to this many bytes, or to MOST_EXPANSION times its size if that is more.
ALWAYS_UNPACKED, MOST_EXPANSION = 2**28, 200
#: How many more states a file may claim than its transitions could touch.
MOST_UNTOUCHED = 100_000
_HEAD = 2**16  # bytes that are enough to tell a file's layout


class Line(NamedTuple):
    """A line that is not blank, and the offset at which it starts."""

    number: int
    text: str
    start: int


@dataclass(frozen=True)
class Source:
    """A file, with the options of `read`."""

    path: Path
    arithmetic: str | None = None
    normalize: bool = False
    continuous: bool | None = None
    transpose: bool = False
    sheet: str | None = None
    companions: Sequence[Path] | None = None
    valuations: bool = False
    encoding: str = "utf-8"

    @property
    def exact(self) -> bool:
        return self.arithmetic not in (None, "float")

    def beside(self, path: Path) -> "Source":
        return replace(self, path=path)

    @cached_property
    def raw(self) -> bytes:
        """The file's bytes, unpacked."""
        size, packer = self.path.stat().st_size, COMPRESSIONS.get(self.path.suffix.lower())
        require_memory(3 * size, "Reading it", "Use a machine with more.")
        data = self.path.read_bytes()
        if packer is None:
            return data
        try:
            with packer.open(BytesIO(data)) as packed:
                data = packed.read(_most_unpacked(size) + 1)
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            raise InvalidChainError(f"It cannot be unpacked: {error}. Fetch or save it again.") from None
        _require_modest(len(data), size)
        return data

    @cached_property
    def data(self) -> bytes:
        """The text in UTF-8, without a byte-order mark."""
        if self.encoding == "utf-8":
            return self.raw.removeprefix(codecs.BOM_UTF8)
        return decoded(self.raw, self.encoding).encode(errors="replace").removeprefix(codecs.BOM_UTF8)

    @cached_property
    def text(self) -> str:
        """The text, with Unix line ends."""
        return IncrementalNewlineDecoder(None, translate=True).decode(decoded(self.data), final=True)

    def reserve(self, times: int) -> None:
        """Raise `TooLargeError` unless this many times the text's size is free."""
        require_memory(times * len(self.data), "Reading it", "Save it as .npz, which takes far less, or use floats.")

    def head(self, size: int) -> "Source":
        """The file as if its text ended after this many bytes."""
        part = replace(self)
        part.__dict__["data"] = self.data[:size]
        return part

    def lines(self, start: int = 0) -> Iterator[Line]:
        """The lines from the offset `start`, stripped. Taking only a few of a large file costs next to nothing."""
        data = self.data
        number = data.count(b"\n", 0, start)
        while start < len(data):
            end = data.find(b"\n", start + _HEAD) + 1 or len(data)
            for line in data[start:end].splitlines(keepends=True):
                number += 1
                if text := decoded(line, first=number).strip():
                    yield Line(number, text, start)
                start += len(line)

    def archive(self) -> BytesIO:
        """The file, once it is known to be a zip archive that unpacks to a sane size."""
        try:
            members = zipfile.ZipFile(BytesIO(self.raw)).infolist()
        except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
            raise InvalidChainError(
                f"It is damaged, or not what its extension says: {error}. Save it again, or rename it."
            ) from None
        _require_modest(sum(member.file_size for member in members), len(self.raw))
        return BytesIO(self.raw)


class Contents(NamedTuple):
    """A file's chain, not yet checked."""

    entries: Entries
    continuous: bool
    observables: Mapping[str, Array] = {}
    notes: Sequence[str] = ()
    #: Whether the rows carry only a tool's own rounding, which is taken out unasked.
    rounded: bool = False
    stated: Stated = Stated()


def decoded(data: bytes, encoding: str = "utf-8", first: int = 1) -> str:
    """Bytes as text. `first` is the number of their first line."""
    try:
        return data.decode(encoding)
    except LookupError:
        raise InvalidChainError(f"There is no encoding {quote(encoding)}. Try 'utf-16' or 'cp1252'.") from None
    except UnicodeDecodeError as error:
        line = first + data.count(b"\n", 0, error.start)
        raise InvalidChainError(
            f"Line {line:,} is not {encoding.upper()} text. Save the file as UTF-8, "
            "or name its encoding, such as utf-16 or cp1252, with encoding= (--encoding)."
        ) from None


def _most_unpacked(size: int) -> int:
    return max(ALWAYS_UNPACKED, MOST_EXPANSION * size)


def _require_modest(unpacked: int, size: int) -> None:
    if unpacked > _most_unpacked(size):
        raise TooLargeError(
            f"It unpacks to more than {MOST_EXPANSION} times its size. If that is right, save it without compression."
        )
    require_memory(3 * unpacked, "Unpacking it", "Use a machine with more.")


def require_plausible(states: int, transitions: int) -> None:
    """Refuse a number of states that the file's transitions cannot account for, before any memory is taken."""
    if states < 1:
        raise InvalidChainError("It is empty: it has no states. A chain needs at least one.")
    if states > 2 * transitions + MOST_UNTOUCHED:
        raise TooLargeError(
            f"It claims {states:,} states, but holds only {transitions:,} transitions. "
            "Correct the size in its header, or the largest state number."
        )


def require_count(found: int, claimed: int, what: str) -> None:
    if found != claimed:
        raise InvalidChainError(
            f"The header promises {claimed:,} {what}, but there are {found:,}. "
            "The file is cut short or was edited: export it again, or correct the header."
        )


def recorded_time(source: Source, continuous: bool) -> bool:
    """The kind of time that a file records, which the options must not contradict."""
    if source.continuous not in (None, continuous):
        kind = "continuous" if continuous else "discrete"
        raise InvalidChainError(f"It says that its time is {kind}. Leave out continuous= (--continuous, --discrete).")
    if source.transpose:
        raise InvalidChainError("Its format fixes which way the transitions go. Leave out transpose= (--transpose).")
    return continuous
