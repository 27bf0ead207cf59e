"""The tables of a report, which its text and its HTML share."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from markovexact.display.order import are_numbers, shown_order
from markovexact.report.collect import Report, Unavailable, likeliest
from markovexact.results import StateVector, Verdict
from markovexact.tables import Table
from markovexact.typeset.inline import labels

_MOST_ROWS = 12
_MOST_CLASSES = 4


class Quantity(NamedTuple):
    title: str
    meaning: str


QUANTITIES = {
    "n_states": Quantity("states", "The size of the state space."),
    "arithmetic": Quantity("arithmetic", "Fractions and formulas are exact. Floats are right to about nine digits."),
    "is_irreducible": Quantity("irreducible", "Whether every state can reach every other."),
    "is_reversible": Quantity("reversible", "Whether, under π, each move is as frequent as its opposite."),
    "period": Quantity("period", "Above 1, the chain cycles through groups of states, and its law need not settle."),
    "spectral_gap": Quantity("spectral gap", "The larger it is, the sooner long-run averages settle."),
    "absolute_spectral_gap": Quantity(
        "absolute spectral gap", "In the long run, each step removes this share of the distance to π."
    ),
    "stationary_distribution": Quantity("stationary distribution", "The long-run share of time in each state."),
    "hitting_probabilities": Quantity("hitting probability", "The chance of ever reaching the target."),
    "hitting_times": Quantity("hitting time", "The mean time taken to reach the target."),
    "mean": Quantity("mean", "The long-run average."),
    "variance": Quantity("variance", "The spread of a single draw from π."),
    "asymptotic_variance": Quantity(
        "asymptotic variance σ²", "The average over a long run of length n has a variance of about σ²/n."
    ),
    "autocorrelation_time": Quantity("autocorrelation time", "A run this long is worth one independent draw."),
    "poisson": Quantity("Poisson solution", "The expected total excess over the mean, from each start."),
    "cross_check": Quantity("cross-check", "Simulated runs, tested against the exact values."),
}


def values(title: str, results: Mapping[str, Any], said: set[str], notes: tuple[str, ...] = ()) -> Table:
    """Each single value with its meaning, and why any is missing. `said` gathers the causes given so far."""
    rows, reasons = [], []
    for name, value in results.items():
        if name in QUANTITIES and not isinstance(value, StateVector | Verdict):
            rows.append((QUANTITIES[name].title, _cell(value), QUANTITIES[name].meaning))
        cause = value.reason.partition(", but ")[2] or value.reason if isinstance(value, Unavailable) else ""
        if cause and cause not in said:  # one cause often stops many quantities
            said.add(cause)
            reasons.append(value.reason)
    return Table(title, (), rows, [*notes, *reasons])


def _cell(value: Any) -> Any:
    if isinstance(value, Unavailable):
        return "not available"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,}" if isinstance(value, int) else value


def by_state(report: Report) -> Table | None:
    """Every vector, side by side, if there is one."""
    chain, results, columns = report.chain, report.results, _columns(report)
    if not columns:
        return None
    title = "By state"
    order = shown_order(chain.states)
    positions = order[: None if report.request.all_states else _MOST_ROWS].tolist()
    if len(positions) < chain.n_states:
        heaviest = (
            [] if chain.arithmetic == "symbolic" else likeliest(chain, results["stationary_distribution"], _MOST_ROWS)
        )
        if heaviest:
            positions = order[np.isin(order, heaviest)].tolist() if are_numbers(chain.states) else heaviest
        which = "likeliest" if heaviest else "first"
        title += f": the {which} {len(positions)} of {chain.n_states:,} (--all-states lists all)"
    states = [chain.states[k] for k in positions]
    named = zip(labels(states), states, strict=True)
    rows = [[label, *(vector[state] for vector in columns.values())] for label, state in named]
    return Table(title, ["state", *columns], rows)


def _columns(report: Report) -> dict[str, StateVector]:
    results = report.results
    columns = {"π": results["stationary_distribution"]}
    if isinstance(laws := results.get("stationary_distributions"), list):
        columns |= {f"π of class {k + 1}": law for k, law in enumerate(laws[:_MOST_CLASSES])}
        columns["ends in each class"] = results["absorption_probabilities"] if len(laws) <= _MOST_CLASSES else None
    columns |= {QUANTITIES[name].title: results.get(name) for name in ("hitting_probabilities", "hitting_times")}
    columns |= {f"ĥ({name})": found.get("poisson") for name, found in report.observables.items()}
    return {name: vector for name, vector in columns.items() if isinstance(vector, StateVector)}


def check(verdict: Verdict, seed: int | None) -> Table:
    outcome, runs, length = "passed" if verdict.passed else "FAILED", verdict.details["runs"], verdict.details["n"]
    title = f"Cross-check {outcome}: {runs:,} simulated runs of length n = {length:,}, seed {seed}"
    return verdict.table()._replace(title=title, headers=("", "exact", "simulated", "p-value"))
