"""A report as plain tables."""

from collections.abc import Iterator

from markovexact.report import sections
from markovexact.report.collect import Report
from markovexact.results import Verdict
from markovexact.tables import Table


def as_text(report: Report, explain: bool = False) -> str:
    return "\n\n".join(map(str, _tables(report, explain)))


def _tables(report: Report, explain: bool) -> Iterator[Table]:
    explanation, said = report.chain.explain(), set[str]()
    yield _terse(sections.values(report.request.name, report.results, said, explanation.notes))
    if vectors := sections.by_state(report):
        yield vectors
    for name, results in report.observables.items():
        yield _terse(sections.values(f"Observable: {name}", results, said))
        if isinstance(verdict := results.get("cross_check"), Verdict):
            yield sections.check(verdict, report.request.seed)
    if explain:
        yield Table("Methods", (), (), [f"{name}: {route}" for name, route in explanation.items()])


def _terse(table: Table) -> Table:
    """The values without their meanings."""
    return table._replace(rows=[(title, value) for title, value, _ in table.rows])
