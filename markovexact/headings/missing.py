"""Missing values, which must not pass for states."""

import re
import sys
from collections.abc import Collection, Iterable
from datetime import datetime
from decimal import Decimal
from typing import Any

import numpy as np

from markovexact.errors import InvalidChainError
from markovexact.text import quote

#: What NumPy, pandas, spreadsheets and databases make of a missing value when they turn it into text.
MISSING_TEXTS = ("", "nan", "NaN", "NAN", "<NA>", "NaT", "#N/A", "(blank)", "\\N", "(null)", "<null>", "[NULL]")
#: These stand for a missing value in R, SQL or Stata, but may be names too.
DOUBTFUL_TEXTS = ("NA", "N/A", "n/a", "NULL", "null", "None", ".")
_NUMERAL = re.compile(r"-?\d+(\.\d*)?")
_REGION = re.compile(r"(?!(.)\1)[A-Z]{2}|EMEA|APAC|LATAM")


def is_missing(label: Any) -> bool:
    if isinstance(label, str | bytes):
        return label in MISSING_TEXTS or label == b"nan"
    if isinstance(label, float | np.floating | Decimal | datetime | np.datetime64 | np.timedelta64):
        return bool(label != label)
    return label is None or label is np.ma.masked or label is getattr(sys.modules.get("pandas"), "NA", None)


def may_be_missing(label: Any, labels: Iterable[Any]) -> bool:
    """Whether a label such as NA may be missing. Beside EU it is a region, and beside words, None and . are words."""
    if not isinstance(label, str) or label not in DOUBTFUL_TEXTS:
        return False
    others = (str(other) for other in labels if other != label)
    if label in ("None", "."):
        return all(map(_NUMERAL.fullmatch, others))
    return label != "NA" or not all(map(_REGION.fullmatch, others))


def refuse_missing(labels: Iterable[Any]) -> None:
    if missing := list(filter(is_missing, labels)):
        raise InvalidChainError(
            f"The label {quote(missing[0])} is a missing value, not a state. Leave out the steps from it and to it "
            "before working out probabilities. If it is a state, give it a name."
        )


def doubt_about_missing(labels: Collection[Any]) -> str:
    for label in DOUBTFUL_TEXTS:
        if label in labels and may_be_missing(label, labels):
            return (
                f"It is ambiguous whether {quote(label)} is a state or a missing value. "
                "Remove the steps from it and to it or, if it is a state, give it another name."
            )
    return ""
