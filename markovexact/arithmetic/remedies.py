"""Why the rows of a table miss their sum, and the remedy that leads to the chain that was meant."""

from typing import Literal, NamedTuple

import numpy as np

from markovexact.arrays import Floats

#: The most that a row of a printed table loses to rounding. A larger miss is missing mass.
TABLE_ROUNDING = 0.021
#: The same for a generator, as a share of the diagonal. Small rates are printed with few digits.
GENERATOR_ROUNDING = 0.1
#: Rounding spoils rows and columns alike, so columns that fit this many times better did not do so by chance.
_CLEARLY_BETTER = 3
#: Weights hardly ever come this close to a sum of 1 by chance.
_CLOSELY = 0.002

NORMALIZE = "normalize=True (--normalize)"
AS_RATES = "use ContinuousChain or, for a file, continuous=True (--continuous)"
AS_OBSERVATIONS = "If these are observed states, estimate a chain from them with mx.fit."


class Stated(NamedTuple):
    """What a table says about its numbers, in its headings and labels."""

    kind: Literal["probability", "rate", "count", "weight", "unknown"] = "unknown"
    #: The heading that gives the kind, in quotes.
    heading: str = ""
    #: What says which states are left and which are entered, if anything does.
    direction: str = ""
    #: Whether that made the columns of a matrix the states that are left.
    transposed: bool = False
    #: Refusals that stand unless the rows sum to 1, which shows that the table was read rightly.
    doubt: str = ""
    doubt_of_direction: str = ""
    notes: tuple[str, ...] = ()


class Sums(NamedTuple):
    """A matrix in outline. A number that depends on a symbol is infinite."""

    rows: Floats
    columns: Floats
    diagonal: Floats

    def columns_fit_better(self, total: int) -> bool:
        """Whether the columns have this sum, rather than the rows."""
        row_miss, column_miss = largest_miss(self.rows, total), largest_miss(self.columns, total)
        return column_miss <= TABLE_ROUNDING and _CLEARLY_BETTER * column_miss < row_miss

    def most_columns_fit(self) -> bool:
        """Whether most columns, and few rows, sum to 1. The other columns may be empty or mistyped."""
        rows = np.count_nonzero(np.abs(self.rows - 1) <= TABLE_ROUNDING)
        columns = np.count_nonzero(np.abs(self.columns - 1) <= _CLOSELY)
        return bool(3 * columns >= 2 * len(self.columns) and 2 * rows <= columns)

    def generator_miss(self, sums: Floats) -> float:
        """The largest of these sums, as a share of the diagonal that should cancel it."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(np.nan_to_num(np.abs(sums[sums != 0] / self.diagonal[sums != 0]), nan=np.inf).max(initial=0))


def largest_miss(sums: Floats, total: int) -> float:
    return float(np.abs(sums / total - 1).max())


def for_transposed(sums: Sums, whole_numbers: bool, stated: Stated) -> str | None:
    """The remedy, if the columns are distributions. Dividing the rows by their sums would give another chain."""
    for total in (1,) if stated.kind == "count" else (1, 100):
        if sums.columns_fit_better(total):
            weights = "" if stated.direction else " If the rows really are weights, divide them by their sums yourself."
            return _transpose(total, "P[i, j] is the probability of a step", stated) + weights
    # Most columns of a tree's adjacency matrix sum to 1 too.
    if (
        not whole_numbers
        and not stated.direction
        and largest_miss(sums.rows, 1) > TABLE_ROUNDING
        and sums.most_columns_fit()
    ):
        return (
            "Most columns sum to 1, so the matrix seems to be transposed. Transpose it, for a file with transpose=True "
            "(--transpose), and mend the other sums. If the rows are weights, divide them by their sums yourself."
        )
    return None


def for_transposed_generator(sums: Sums, stated: Stated) -> str | None:
    """The remedy, if the diagonal cancels the columns. Working it out from the rows would give another chain."""
    row_miss, column_miss = sums.generator_miss(sums.rows), sums.generator_miss(sums.columns)
    if column_miss <= GENERATOR_ROUNDING and _CLEARLY_BETTER * column_miss < row_miss:
        return _transpose(0, "Q[i, j] is the rate", stated)
    return None


def _transpose(total: int, entry: str, stated: Stated) -> str:
    if not stated.direction:
        return (
            f"Every column sums to {total}, so transpose the matrix: {entry} from i to j. "
            "For a file, pass transpose=True (--transpose). For a mapping, the outer keys are the states that are left."
        )
    counts = " If it is right, counts were divided by the wrong totals: give the counts themselves." if total else ""
    return (
        f"Going by {stated.direction}, it is the values into each state that sum to {total}, not those out of it. "
        f"If that direction is wrong, correct it.{counts}"
    )


def for_rule(sums: Floats) -> str:
    """The remedy where a function gave the probabilities, so that no rescaling can be right."""
    if sums.max() > 1 + TABLE_ROUNDING:
        return (
            "The probabilities of a state's moves must add up to 1. If they are weights, divide them by their sum; "
            "if they are rates, give them to ContinuousChain as {state: {next state: rate}}."
        )
    return (
        "The probabilities of a state's moves must add up to 1, staying put included. Look for a move that is left "
        "out or rounded, and for two moves to one state: a dict keeps only the last, so add those up."
    )


def for_table(sums: Sums, whole_numbers: bool, stated: Stated) -> str:
    """The remedy for rows that miss 1. It names `normalize` only where that gives the chain that was meant."""
    if largest_miss(sums.rows, 1) <= TABLE_ROUNDING:
        return f"That looks like rounding: {NORMALIZE} divides each row by its sum."
    if largest_miss(sums.rows, 100) <= TABLE_ROUNDING:
        return f"Those look like percentages: {NORMALIZE} divides each row by its sum."
    may_be_rates = stated.kind != "probability" and not sums.diagonal.any()
    if stated.kind == "count":
        return f"The heading {stated.heading} says that these are counts: {NORMALIZE} divides each row by its sum."
    values = f"the values under {stated.heading}" if stated.heading else "the values"
    if may_be_rates and whole_numbers:
        return f"If {values} are rates, {AS_RATES}. If they count steps, {NORMALIZE} divides each row by its sum."
    if may_be_rates:
        return (
            f"No state leads to itself. If {values} are rates, {AS_RATES}. If they are probabilities, give the "
            "probability of staying put too. If they are weights, divide each row by its sum."
        )
    lost = ""
    if sums.rows.min() > 50 and sums.rows.max() <= 100 * (1 + TABLE_ROUNDING):
        lost = f"If {values} are percentages, look for an entry that is mistyped, or a state that is left out. "
    if whole_numbers and stated.kind != "probability":
        return f"{lost}If {values} count steps, {NORMALIZE} divides each row by its sum. {AS_OBSERVATIONS}"
    if min(abs(sums.rows.sum() / total - 1) for total in (1, 100)) <= TABLE_ROUNDING / 10 and _all_miss(sums.rows):
        return f"The whole table is one distribution. If it gives each step's share of all steps, use {NORMALIZE}."
    if stated.kind != "probability" and _all_miss(sums.rows) and sums.rows.max() > 1 and not lost:
        return f"That is more than rounding. If {values} are weights, {NORMALIZE} divides each row by its sum."
    return "That is more than rounding, so look for an entry that is mistyped or repeated, or a state that is left out."


def _all_miss(sums: Floats) -> bool:
    return bool((np.abs(sums - 1) > TABLE_ROUNDING).all())


def for_generator(sums: Sums) -> str:
    """The remedy for a diagonal that does not cancel the rest of its row."""
    if largest_miss(sums.rows, 1) <= TABLE_ROUNDING:
        return "Every row sums to 1, as in a transition matrix: use MarkovChain."
    if sums.generator_miss(sums.rows) <= GENERATOR_ROUNDING:
        return f"If that is rounding, {NORMALIZE} works the diagonal out from the rates."
    return (
        "That is more than rounding, so look for a rate that is mistyped or left out. "
        "If the rates are right, leave the whole diagonal empty."
    )


def are_totals(sums: Sums, row: Floats, column: Floats) -> bool:
    """Whether this row and this column each hold the sums of the others, up to rounding."""
    with np.errstate(invalid="ignore"):
        halves = np.concatenate([sums.columns, sums.rows]) / 2
        doubled = np.allclose(np.concatenate([row, column]), halves, rtol=TABLE_ROUNDING, atol=0)
    return len(row) > 2 and doubled and bool(np.isfinite(sums.rows).all())
