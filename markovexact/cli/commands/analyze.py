"""Find π, the gaps, the Poisson solution and σ² of a model or a file, and confirm them by simulation."""

from argparse import ArgumentParser, Namespace
from typing import Any

from markovexact.cli import engines, functions, source
from markovexact.report.collect import Report, Request, collect
from markovexact.report.json import as_json
from markovexact.report.text import as_text
from markovexact.text import printable


def add_arguments(parser: ArgumentParser) -> None:
    source.add_arguments(parser)
    functions.add_arguments(parser)
    engines.add_arguments(parser)
    parser.add_argument(
        "--target", action="append", default=[], metavar="STATE",
        help="also give hitting times of a state or an observable's set; if repeated, of their union",
    )  # fmt: skip
    parser.add_argument("--start", metavar="STATE", help="start the cross-check here, not from π")
    parser.add_argument("--seed", type=int, help="seed of the cross-check")
    parser.add_argument("--no-check", action="store_true", help="skip the cross-check")
    parser.add_argument("--all-states", action="store_true", help="list every state, however many")
    parser.add_argument("--explain", action="store_true", help="show each result's method and error estimate")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--html", metavar="FILE", help="also write a report with figures, as one self-contained file")
    parser.add_argument("--force", action="store_true", help="let --html replace a file that is not an earlier report")


def run(options: Namespace) -> tuple[str, bool]:
    return engines.run(_analyze, options)


def _analyze(name: str, chain: Any, options: Namespace) -> tuple[str, bool]:
    start = None if options.start is None else functions.state_named(chain, options.start)
    target = functions.union(chain, options.target) if options.target else None
    chosen = functions.load(chain, options)
    request = Request(name, chosen, target, start, options.seed, not options.no_check, options.all_states)
    if options.html is None:
        report = collect(chain, request)
        return _printed(report, options), report.passed
    from markovexact.formats.atomic import refuse_existing, replacing
    from markovexact.report.html import as_html, is_report

    refuse_existing(options.html, options.force or is_report(options.html))
    with replacing(options.html) as scratch:  # entered first, so that a bad path fails before the work
        report = collect(chain, request)
        output = _printed(report, options)
        scratch.write_text(as_html(report), encoding="utf-8")
    return output if options.json else f"{output}\n\nWrote {printable(options.html)}", report.passed


def _printed(report: Report, options: Namespace) -> str:
    return as_json(report) if options.json else as_text(report, options.explain)
