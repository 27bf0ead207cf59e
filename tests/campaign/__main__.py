"""Run the accuracy campaign, and print the tables of docs/accuracy.md.

    python -m tests.campaign                 the default engine, on chains of 100 to 300,000 states
    python -m tests.campaign small           the same on the small chains alone
    python -m tests.campaign forced          each route forced in turn
    mpiexec -n 2 python -m tests.campaign petsc

A number after the word is the first seed. Whatever is wrong, and each refusal of the default engine, goes to standard
error with what it takes to repeat it: `judging.outcomes(family, seed, n)`. The exit status is 1 if any is wrong.
"""

import multiprocessing
import sys
from collections import Counter, defaultdict
from contextlib import ExitStack

import numpy as np

from tests.campaign.families import FAMILIES
from tests.campaign.judging import allow_each_question, outcomes
from tests.campaign.routes import ROUTES

VERDICTS = "right", "refused", "out of time", "beyond floats", "understated", "wrong"
_SECONDS = 15  # for one question
LARGE = [family for family in FAMILIES if family != "small"]
#: For each campaign: the families, the routes, and how many chains of each family lie in each range of sizes.
PLANS = {
    "default": (LARGE, ["default"], {(100, 1000): 62, (1000, 10_000): 7, (10_000, 100_000): 2, (300_000, 300_000): 1}),
    "small": (["small"], ["default", *ROUTES], {(10, 10): 600}),
    "forced": (LARGE, list(ROUTES), {(100, 130): 6, (130, 1000): 6}),
    "petsc": (LARGE, ["PETSc"], {(100, 1000): 8, (1000, 10_000): 2}),
}


def jobs(plan, first_seed):
    """The largest chains come first, so that the workers end together."""
    families, routes, counts = plan
    sizes = [round(n) for (low, high), count in counts.items() for n in np.geomspace(low, high, 2 * count + 1)[1::2]]
    return [(family, first_seed + k, n, routes) for k, n in enumerate(sorted(sizes)[::-1]) for family in families]


def run(job):
    found = list(outcomes(*job))
    for one in found:
        if one.verdict in ("understated", "wrong") or (
            one.verdict in ("refused", "out of time") and one.route == "default"
        ):
            print(f"{one.verdict}: {one.question} by {one.route}, on {job[:3]}: {one.detail}", file=sys.stderr)
    return found


def print_table(heading, found, group):
    counts = defaultdict(Counter)
    for one in found:
        counts[group(one)][one.verdict] += 1
    counts["all"] = Counter(one.verdict for one in found)
    print(f"\n| {heading} | {' | '.join(VERDICTS)} |\n|---|{'---|' * len(VERDICTS)}")
    for name, count in counts.items():
        print(f"| {name} | {' | '.join(f'{count[verdict]:,}' for verdict in VERDICTS)} |")


def size_of(one):
    least = 10 ** (len(str(one.states)) - 1)
    return f"{least:,} to {10 * least - 1:,}"


def main(name="default", first_seed=0):
    with ExitStack() as stack:
        # The ranks of PETSc must all ask the same question at once.
        each = (
            map
            if name == "petsc"
            else stack.enter_context(multiprocessing.Pool(None, allow_each_question, [_SECONDS])).imap_unordered
        )
        found = [one for batch in each(run, jobs(PLANS[name], int(first_seed))) for one in batch]
    if name == "default":
        print_table("states", sorted(found, key=lambda one: one.states), size_of)
        print_table("question", sorted(found, key=lambda one: one.question), lambda one: one.question)
    else:
        print_table("route", found, lambda one: one.route)
    return any(one.verdict in ("understated", "wrong") for one in found)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
