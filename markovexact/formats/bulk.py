"""Large, regular tables, parsed by pandas in pieces on all threads.

Whatever is irregular is declined. The readers then go through it line by line, and can say what is wrong where.
"""

import re
import sys
from collections.abc import Collection
from functools import partial
from io import BytesIO
from itertools import pairwise, starmap
from typing import Any

import numpy as np

from markovexact.arrays import Array
from markovexact.compiled import in_parallel

#: Below this many bytes, reading line by line ends before pandas would have loaded.
LARGE = 2**19
_WORTH_PANDAS = 2**13  # once it has loaded
_PIECE = 2**22  # bytes
_LEAST_ROWS = 1000  # in a piece, since pandas spends time on each column of each
_TOO_SMALL = re.compile(rb"-\d{3}")  # an exponent that may have underflowed


class _Irregular(Exception):
    pass


def suits(size: int) -> bool:
    """Whether text of this many bytes is quicker to read in bulk."""
    return size >= LARGE or (size >= _WORTH_PANDAS and "pandas" in sys.modules)


def read_columns(data: bytes, start: int, labels: Collection[int] = (), **dialect: Any) -> list[Array] | None:
    """The columns from `start` on, as finite numbers. Those in `labels` are text, unless all are plain integers."""
    cuts, line = [start], data.find(b"\n", start) - start
    is_long = _LEAST_ROWS * line > _PIECE
    pairs = max((len(data) - start) // (2 * max(_PIECE, _LEAST_ROWS * line)), 1)  # an even number shares out well
    piece = max((len(data) - start) // (2 * pairs), _PIECE // 16)
    while cuts[-1] < len(data):
        cuts.append(data.find(b"\n", cuts[-1] + piece) + 1 or len(data))
    # Labels are much quicker to read as integers, which matters unless the rows are long and few.
    for as_text in ((), labels) if labels and not is_long else (labels,):
        try:
            pieces = in_parallel(partial(_piece, data, labels, as_text, dialect), list(starmap(slice, pairwise(cuts))))
            return [np.concatenate(column) for column in zip(*pieces, strict=True)] or None
        except (_Irregular, ValueError, OverflowError):
            continue
    return None


def _piece(
    whole: bytes, labels: Collection[int], as_text: Collection[int], dialect: dict[str, Any], part: slice
) -> list[Array]:
    import pandas as pd

    data = whole[part]
    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):  # their default parser drops digits
        dialect = {**dialect, "float_precision": "round_trip"}
    if b"\0" in data or (labels and not as_text and _has_padded_integer(data, dialect)):
        raise _Irregular
    types = dict.fromkeys(as_text, object) or None
    frame = pd.read_csv(BytesIO(data), header=None, dtype=types, na_filter=False, low_memory=False, **dialect)
    columns = [column.to_numpy() for _, column in frame.items()]
    for k, column in zip(frame.columns, columns, strict=True):
        if k not in as_text and column.dtype.kind not in ("i" if k in labels else "if"):
            raise _Irregular
    floats = [column for column in columns if column.dtype.kind == "f"]
    if not all(np.isfinite(column).all() for column in floats):
        raise _Irregular
    if not all(column.all() for column in floats) and (_TOO_SMALL.search(data) or b"0" * 300 in data):
        raise _Irregular
    return columns


def _has_padded_integer(data: bytes, dialect: dict[str, Any]) -> bool:
    """Whether a cell starts as 007 or +7 does. As a label, that is not the same as 7."""
    codes = np.frombuffer(data, np.uint8)
    before, first, second = codes[:-2], codes[1:-1], codes[2:]
    padded = ((first == ord("0")) | (first == ord("+"))) & (second - ord("0") < 10)
    padded &= (before <= ord('"')) | (before == ord(dialect["sep"]))  # after a blank, a quote or the separator
    return bool(padded.any()) or re.match(rb"[0+]\d", data) is not None
