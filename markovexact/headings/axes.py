"""A matrix with labels: which state each row and each column stands for, and which way the steps go."""

from collections.abc import Callable, Collection, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple, NoReturn

import numpy as np

from markovexact.arithmetic.remedies import TABLE_ROUNDING, Stated
from markovexact.arrays import Floats
from markovexact.errors import InvalidChainError
from markovexact.headings.direction import Direction, between, moment, of_corner, of_title
from markovexact.headings.missing import doubt_about_missing, refuse_missing
from markovexact.headings.spellings import Match, Stripped, match, without_direction
from markovexact.headings.totals import all_add_up, are_laws, confirm_totals, is_total, mentions_total
from markovexact.headings.words import Role, role, says_rates, words
from markovexact.states import ListedStates
from markovexact.text import listing, quote

ADD_A_ROW = "If that state is absorbing, as default is, add its row: 1 on the diagonal, or all 0 among rates."


class Axis(NamedTuple):
    """The labels of the rows or of the columns, and the name that stands over them."""

    labels: Sequence[Any]
    name: Any = None
    #: Whether the table has no labels here, so that these are only positions.
    is_default: bool = False


class Grid(NamedTuple):
    """A table that should hold a matrix."""

    rows: Axis
    columns: Axis
    #: Gives the cells as floats, with 0 for what is not a number. It is called only if a label leaves a doubt.
    sizes: Callable[[], Floats]
    #: The different texts in each column that holds no numbers.
    texts: Mapping[int, Collection[Any]] = {}
    titles: Sequence[str] = ()
    #: Whether the rows or the columns have no labels at all.
    lacks_labels: bool = False


class Arrangement(NamedTuple):
    """The state of each row and of each column that has one. A state that is never entered may lack a column."""

    rows: dict[int, Any]
    columns: dict[int, Any]
    stated: Stated


def counts_up(labels: Sequence[Any]) -> bool:
    """Whether the labels are 0, 1, 2, … or 1, 2, 3, …"""
    first = str(labels[0]) if len(labels) else ""
    return first in ("0", "1") and all(str(label) == str(k) for k, label in enumerate(labels, int(first)))


def repeats_labels(names: Sequence[Any], labels: Sequence[Any]) -> bool:
    """Whether these names of columns are, in some spelling, most of these labels of rows."""
    return 2 * len(match(list(dict.fromkeys(labels)), names).row_of) > len(labels)


def arrange(grid: Grid) -> Arrangement:
    """Match rows to columns by their labels, and leave out totals and remarks."""
    if grid.lacks_labels and len(grid.rows.labels) > 2 * len(grid.columns.labels):
        raise InvalidChainError(not_square(grid.sizes()))
    for axis in grid.rows, grid.columns:
        ListedStates(axis.labels)  # refuses duplicates
        refuse_missing(axis.labels)
    matched = _by_label(grid)
    by_position = matched is None
    if matched is None:
        matched = Match(without_direction(grid.rows.labels), without_direction(grid.columns.labels), {})
    if by_position or matched.columns.affix:
        _refuse_subjects(grid)
    rows = dict(enumerate(matched.rows.labels))
    columns = {k: rows[matched.row_of[k]] if k in matched.row_of else x for k, x in enumerate(matched.columns.labels)}
    stated = _what_is_stated(grid, matched.rows, matched.columns)
    if len(columns) > len(rows) or not by_position:
        spare = [k for k in columns if k in grid.texts and k not in matched.row_of]
        stated = stated._replace(doubt=stated.doubt or _doubt_about_remarks(grid, spare))
        columns = {k: label for k, label in columns.items() if k not in spare}
    if totals := _totals(grid, rows, columns, by_position):
        rows, columns = ({k: x for k, x in axis.items() if x not in totals} for axis in (rows, columns))
        note = f"Left out as totals: {listing(sorted(totals, key=str), len(totals))}."
        stated = stated._replace(notes=(*stated.notes, note))
    if not (rows and columns):
        raise InvalidChainError("It holds only totals or words. Give one row and one column of numbers for each state.")
    if by_position:
        rows, columns = _by_position(grid, rows, columns)
    else:
        _require_every_state(grid, rows, columns, stated.transposed)
    if stated.kind != "rate" and (doubt := doubt_about_missing(list(rows.values()))) and grid.sizes().min() >= 0:
        stated = stated._replace(doubt=stated.doubt or doubt)
    return Arrangement(rows, columns, stated)


def _by_label(grid: Grid) -> Match | None:
    """The match of rows and columns, unless one of the two is only numbered."""
    rows, columns = grid.rows, grid.columns
    if grid.lacks_labels:
        return None
    matched = match(rows.labels, columns.labels)
    for axis, other, affix in (rows, columns, matched.columns.affix), (columns, rows, matched.rows.affix):
        if _only_numbers(axis, other, len(matched.row_of), affix):
            return None
    is_reordered = any(column != row for column, row in matched.row_of.items())
    if rows.is_default and is_reordered and all(isinstance(x, str) and x.isdecimal() for x in columns.labels):
        raise InvalidChainError(
            f"It is ambiguous whether the first row is that of state 0, as the index says, or of {columns.labels[0]}, "
            "as the first column is. Give the index a name if it holds the states, or else set it to the columns."
        )
    return matched


def _only_numbers(axis: Axis, other: Axis, shared: int, affix: str) -> bool:
    """Whether the labels of an axis are the positions that pandas or R adds, and not states."""
    labels = [label for label in axis.labels if not is_total(label)]
    if not counts_up(labels):
        return False
    is_unnamed = role(axis.name) is Role.ROW_NUMBER
    if shared == 0:
        return is_unnamed or not all(isinstance(x, Real) or str(x).isdecimal() for x in other.labels)
    if affix and moment(words(affix)) is None:
        return is_unnamed or shared < len(labels)  # S1, S2 beside 0, 1
    return axis.is_default and other.name is None and shared < len(labels)


def _what_is_stated(grid: Grid, rows: Stripped, columns: Stripped) -> Stated:
    left, above = grid.rows.name, grid.columns.name
    names = [name for name in (left, above) if words(name)]
    clues = {
        f"the {'headings' if len(names) > 1 else 'heading'} {' and '.join(map(quote, names))}": (
            between(left, above) if words(above) else of_corner(left)
        ),
        f"the labels {quote(grid.rows.labels[0])} and {quote(grid.columns.labels[0])}": (
            between(rows.affix, columns.affix)
        ),
        **{f"the title {quote(title)}": of_title(title) for title in grid.titles},
    }
    said = {direction: clue for clue, direction in clues.items()}
    stated = Stated()
    if Direction.FORWARD in said and Direction.BACKWARD in said:
        raise InvalidChainError(
            f"It is ambiguous: by {said[Direction.FORWARD]} the rows are the states that are left, but by "
            f"{said[Direction.BACKWARD]} the columns are. Correct one of them."
        )
    if Direction.FORWARD in said:
        stated = Stated(direction=said[Direction.FORWARD])
    elif Direction.BACKWARD in said:
        note = f"Going by {said[Direction.BACKWARD]}, the columns were read as the states that are left."
        stated = Stated(direction=said[Direction.BACKWARD], transposed=True, notes=(note,))
    elif Direction.PERHAPS_BACKWARD in said:
        stated = Stated(
            doubt_of_direction=f"It is ambiguous whether, by {said[Direction.PERHAPS_BACKWARD]}, the rows are the "
            "states that are left or those that are entered. Call them 'from' or 'to'."
        )
    for heading in (left, above, columns.affix, *grid.titles):
        if says_rates(heading) or (heading is columns.affix and role(heading) is Role.RATE):
            return stated._replace(kind="rate", heading=quote(heading))
    return stated


def _doubt_about_remarks(grid: Grid, spare: Sequence[int]) -> str:
    for column in spare:
        name = grid.columns.labels[column]
        if len(grid.texts[column]) > 1 and role(name) not in (Role.REMARK, Role.ROW_NUMBER):
            return not_understood(name)
    return ""


def not_understood(heading: Any) -> str:
    return (
        f"The column {quote(heading)} is not understood, and could change the chain. If it tells several models "
        "apart, keep the rows of one. Otherwise remove it."
    )


def _refuse_subjects(grid: Grid) -> None:
    if role(grid.rows.name) is Role.SUBJECT and not are_laws(grid.sizes().sum(axis=1)):
        raise InvalidChainError(
            f"The heading {quote(grid.rows.name)} says that each row is an observed path. Give the table to mx.fit, "
            "as a pandas DataFrame. If it is a matrix, label its rows as its columns are."
        )


def _totals(grid: Grid, rows: dict[int, Any], columns: dict[int, Any], by_position: bool) -> set[Any]:
    if by_position and len(rows) == len(columns):
        return set()
    in_rows, in_columns = ({x: k for k, x in axis.items() if mentions_total(x)} for axis in (rows, columns))
    mentioned = {*in_rows, *in_columns}
    if not all(map(is_total, mentioned)) and all_add_up(grid.sizes(), in_rows.values(), in_columns.values()):
        return mentioned
    in_rows, in_columns = ({x: k for k, x in axis.items() if is_total(x)} for axis in (rows, columns))
    if len(columns) - len(in_columns) > len(rows) - len(in_rows):  # the size of each row's sample may stand beside it
        labels = set(rows.values())
        counts = {x: k for k, x in columns.items() if x not in labels and role(x) is Role.COUNT}
        in_columns |= {label: k for label, k in counts.items() if grid.sizes()[:, k].max() > 1}
    return confirm_totals(grid.sizes(), in_rows, in_columns) if in_rows or in_columns else set()


def _by_position(grid: Grid, rows: dict[int, Any], columns: dict[int, Any]) -> tuple[dict[int, Any], dict[int, Any]]:
    """The labels of the axis that has some, for both axes."""
    by_columns = grid.rows.is_default or (counts_up(list(rows.values())) and not grid.columns.is_default)
    labels = list((columns if by_columns else rows).values())
    if len(rows) != len(columns):
        raise InvalidChainError(not_square(grid.sizes()[np.ix_(list(rows), list(columns))], labels))
    return dict(zip(rows, labels, strict=True)), dict(zip(columns, labels, strict=True))


def not_square(sizes: Floats, labels: Sequence[Any] = ()) -> str:
    """What is wrong with a table of this shape, whose rows cannot be told by their labels."""
    height, width = sizes.shape
    shape = f"The matrix is not square: it has {height:,} rows of {width:,} values"
    observed = ""
    if (sizes == sizes.round()).all() and sizes.max(initial=0) > 1:
        observed = " If the values are observed states, estimate a chain from them with mx.fit."
    if height < width:
        which = f", perhaps that of {quote(labels[-1])}" if len(labels) == width and not counts_up(labels) else ""
        return f"{shape}, so a row is missing{which}. {ADD_A_ROW}{_missing_mass(sizes, labels[:height])}{observed}"
    if height >= 2 * width:
        return (
            f"{shape}, so it is not one matrix. If several tables are stacked, keep one. "
            f"A list of transitions needs the header from,to,probability.{observed}"
        )
    return (
        f"{shape}, so a column is missing, or a row is not a state's. "
        f"Give one row and one column for each state.{observed}"
    )


def _missing_mass(sizes: Floats, labels: Sequence[Any]) -> str:
    sums = sizes.sum(axis=1)
    whole, least = 100 if sums.max() > 2 else 1, int(sums.argmin())
    if not 0.5 * whole < sums[least] < (1 - TABLE_ROUNDING) * whole or sums.max() > (1 + TABLE_ROUNDING) * whole:
        return ""
    return (
        f" Also, row {quote(labels[least] if labels else least)} sums to only {sums[least] / whole:.1%}. "
        "That is missing mass, not rounding: add the state that it goes to."
    )


def _require_every_state(grid: Grid, rows: dict[int, Any], columns: dict[int, Any], transposed: bool) -> None:
    """Only a table that pandas has counted, which names both axes, may leave out a state that nothing leads to."""
    beside, above = set(rows.values()), set(columns.values())
    rowless, columnless = [x for x in columns.values() if x not in beside], [x for x in rows.values() if x not in above]
    never_left = columnless if transposed else rowless
    is_counted = grid.rows.name is not None and grid.columns.name is not None
    origins = list((columns if transposed else rows).values())
    unmatched = rowless + columnless
    may_be_margin = any(map(mentions_total, unmatched)) or (origins[-1] in unmatched and _is_out_of_order(origins))
    if never_left or may_be_margin or (unmatched and not is_counted):
        mass = _missing_mass(grid.sizes()[np.ix_(list(rows), list(columns))], list(rows.values()))
        _refuse_unmatched(rowless, columnless, transposed, mass)


def _is_out_of_order(labels: list[Any]) -> bool:
    """pandas sorts the states, and puts the margins after them under whatever name it is given."""
    return isinstance(labels[-1], str) and not all(isinstance(x, str) and x <= labels[-1] for x in labels)


def _refuse_unmatched(rowless: list[Any], columnless: list[Any], transposed: bool, mass: str) -> NoReturn:
    no_row, no_column = listing(rowless, len(rowless)), listing(columnless, len(columnless))
    absorbing = ADD_A_ROW.replace("its row", "its column") if transposed else ADD_A_ROW
    never_entered = "If no step leads to that state, fill its line with 0. If it is not a state, remove it."
    if not columnless:
        remedy = never_entered if transposed else absorbing + mass
        raise InvalidChainError(f"A row is missing: there is a column for {no_row}, but no row. {remedy}")
    if not rowless:
        raise InvalidChainError(f"There is no column for {no_column}. {absorbing if transposed else never_entered}")
    raise InvalidChainError(
        f"There is no column for {no_column}, and there is no row for {no_row}. Label the rows and the columns alike, "
        f"with 0 where no step was seen. {absorbing.replace('that state', 'a state')}"
    )
