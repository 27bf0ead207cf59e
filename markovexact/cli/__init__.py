"""The command line. Exit status: 0 success, 1 a check failed, 2 bad input."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from markovexact.cli import commands
from markovexact.cli.streams import spell_out_missing_signs
from markovexact.errors import MarkovError
from markovexact.limits import refusing
from markovexact.progress import show_progress
from markovexact.text import printable, quote


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. Each module of `commands` is one, with `add_arguments` and `run`."""
    spell_out_missing_signs()
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(prog="markovexact", description="Exact analysis of finite Markov chains.")
    choices = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    names = [module.name for module in iter_modules(commands.__path__)]
    for name in [name for name in names if name in arguments[:1]] or names:
        command = import_module(f"{commands.__name__}.{name}")
        options = choices.add_parser(name, help=command.__doc__, description=command.__doc__)
        options.register("action", None, _Once)
        command.add_arguments(options)
        if name in arguments[:1]:
            return _run(command.run, options.parse_intermixed_args(arguments[1:]))
    parser.parse_args(arguments or ["--help"])
    return 2


class _Once(argparse.Action):
    """Stores an option's value, as argparse does, but does not let a second value silently replace the first."""

    _given: Any = None

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, values: Any, option: str | None = None
    ) -> None:
        if option is not None and self._given not in (None, values):
            parser.error(f"{option} is given twice, as {quote(self._given)} and {quote(values)}. Give it once.")
        self._given = values
        setattr(namespace, self.dest, values)


def _run(run: "commands.Run", options: argparse.Namespace) -> int:
    try:
        with show_progress():
            output, passed = refusing(run)(options)
        print(output, flush=True)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (MarkovError, OSError) as error:
        print(f"markovexact: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("markovexact: stopped", file=sys.stderr)
        return 130
    return 0 if passed else 1
