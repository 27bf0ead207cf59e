"""Test a path from another simulator, with one state on each line, against a model or a file."""

import codecs
import json
import sys
from argparse import ArgumentParser, Namespace
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import IO

from markovexact.cli import functions, source
from markovexact.cli.logs import Log
from markovexact.errors import InvalidChainError
from markovexact.report.json import plain
from markovexact.results import Verdict
from markovexact.simulation.check_path import MOST_OBSERVABLES
from markovexact.text import printable, quote


def add_arguments(parser: ArgumentParser) -> None:
    source.add_arguments(parser)
    parser.add_argument(
        "path",
        metavar="PATH",
        help="a file with one state on each line, or - for standard input; in continuous time, a line may begin or end "
        "with the time of entering its state",
    )
    functions.add_arguments(parser)
    parser.add_argument("--level", type=float, default=0.001, help="the false-alarm rate (default 0.001)")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(options: Namespace) -> tuple[str, bool]:
    _, chain = source.load(options)
    if chosen := functions.load(chain, options):
        if len(chosen) > MOST_OBSERVABLES:
            raise InvalidChainError(f"--f gives {len(chosen)} functions. Give at most {MOST_OBSERVABLES} at a time.")
        named = {name: chain.observables[f] if isinstance(f, str) else f for name, f in chosen.items()}
        chain = chain.from_kernel(chain.kernel, chain.states).with_observables(**named)
    with _opened(options.path, options.encoding) as file:
        try:
            log = Log(chain, file)
            states, times = log.read()
            verdict = _with_line(chain.check_path(states, level=options.level, times=times), log)
        except UnicodeError:
            raise InvalidChainError(
                f"{quote(options.path)} is not {options.encoding.upper()} text. Name its encoding with --encoding."
            ) from None
    if options.json:
        lines = [line._asdict() for line in verdict.comparisons]
        found = {**plain(verdict), "summary": verdict.summary, "comparisons": plain(lines)}
        return json.dumps(found, indent=2), verdict.passed
    return "\n".join(map(printable, repr(verdict).splitlines())), verdict.passed


def _opened(path: str, encoding: str) -> AbstractContextManager[IO[str]]:
    try:
        encoding = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        if path != "-":
            return open(path, encoding=encoding)
        if hasattr(sys.stdin, "reconfigure"):  # a pipe is read as a file is, whatever the locale
            sys.stdin.reconfigure(encoding=encoding, errors="strict")
    except LookupError:
        raise InvalidChainError(f"{quote(encoding)} is not an encoding of text. Try utf-8 or cp1252.") from None
    return nullcontext(sys.stdin)


def _with_line(verdict: Verdict, log: Log) -> Verdict:
    """The verdict, with the line of an impossible step."""
    line = log.line_of(verdict.details["position"]) if "position" in verdict.details else None
    if line is None:
        return verdict
    return replace(verdict, notes=(f"That is line {line}.", *verdict.notes), details={**verdict.details, "line": line})
