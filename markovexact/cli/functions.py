"""Functions of the state, and states, as the command line names them."""

import os
import re
import unicodedata
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from markovexact.analysis.arguments import expected_values, subset
from markovexact.core import Core
from markovexact.errors import InvalidChainError
from markovexact.text import abridge

_MOST_COMPARED = 100_000  # labels whose printed forms are searched


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--f", action="append", default=[], metavar="F",
        help="an observable's name, values in state order (0,1,4) or by state (dry=0,wet=1), or a file of them; "
        "may be repeated",
    )  # fmt: skip


def load(chain: Core, options: Namespace) -> dict[str, Any]:
    """Each `--f` under its name, as the chain's methods take it."""
    functions: dict[str, Any] = {}
    for text in options.f:
        for name, f in _given(chain, text, getattr(options, "encoding", "utf-8")).items():
            expected_values(chain, f)
            numbered = (f"{name}{k}" for k in count(len(functions) + 1))
            functions[name if name not in functions else next(key for key in numbered if key not in functions)] = f
    return functions


def _given(chain: Core, text: str, encoding: str) -> dict[str, Any]:
    is_file = os.path.isfile(text)
    if text in chain.named_functions or (not is_file and re.fullmatch(r"[^\W\d]\w*", text)):
        return {text: text}
    if not is_file and re.search(r"\.[a-zA-Z]{3,4}$", text):
        raise InvalidChainError(f"--f {text}: there is no such file. Check its name and its folder.")
    from markovexact.formats.functions import read_functions, typed_function
    from markovexact.formats.source import Source

    source = Source(Path(text if is_file else "f"), chain.arithmetic, encoding=encoding)
    try:
        if is_file:
            return read_functions(chain, source, _finder(chain))
        return {"f": typed_function(chain, text, source, _finder(chain))}
    except InvalidChainError as error:
        raise InvalidChainError(f"--f {abridge(text)}: {error}") from None


def _finder(chain: Core) -> Callable[[str], int | None]:
    """Finds the position of the state that a text names."""

    @cache
    def printed(fold: Callable[[str], str]) -> dict[str, int | None]:
        positions: dict[str, int | None] = {}
        for position, state in enumerate(chain.states[:_MOST_COMPARED]):
            key = fold(str(state))
            positions[key] = None if key in positions else position
        return positions

    def find(text: str) -> int | None:
        for candidate in _readings(text):
            if (position := chain.states.find(candidate)) is not None:
                return position
        return printed(str).get(text, printed(_folded).get(_folded(text)))

    return find


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _readings(text: str) -> list[Any]:
    parts = [part.strip() for part in text.strip("()[] ").rstrip(",").split(",")]
    typed = tuple(int(part) if re.fullmatch(r"[+-]?\d{1,18}", part) else part.strip("'\"") for part in parts)
    digits = tuple(map(int, text)) if text.isascii() and text.isdigit() else text
    return [text, *typed[: len(typed) == 1], typed, digits]


def union(chain: Core, texts: list[str]) -> Any:
    """The states that any of these texts names, as a state or as an observable's set."""
    if len(texts) == 1 and texts[0] in chain.named_functions:
        return texts[0]  # so that a large set is never listed
    states = [state_named(chain, text) for text in texts if text not in chain.named_functions]
    for name in texts:
        if name in chain.named_functions:
            states += chain.states.take(np.flatnonzero(subset(chain, name)))
    return states


def state_named(chain: Core, text: str) -> Any:
    """The state that prints as `text`. A tuple may be typed without its brackets, and digits without commas."""
    position = _finder(chain)(text)
    if position is None:
        raise InvalidChainError(f"{text!r} is not a state. The states are {chain.states!r}.")
    return chain.states[position]
