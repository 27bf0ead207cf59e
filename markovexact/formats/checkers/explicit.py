"""Explicit transitions: PRISM's .tra and .pexp, and Storm's .tra, which shares only the extension."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain as joined
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np

from markovexact.arithmetic.validation import Entries
from markovexact.arrays import Array
from markovexact.core import Core, TransitionReward
from markovexact.errors import InvalidChainError
from markovexact.formats.bare import sums_to
from markovexact.formats.checkers import annotations
from markovexact.formats.checkers.model import (
    EXPECTED_REWARDS,
    Model,
    is_continuous,
    refuse_model,
    transitions_of,
    with_deadlocks_fixed,
)
from markovexact.formats.checkers.names import annotations_of
from markovexact.formats.source import Contents, Line, Source, recorded_time, require_count, require_plausible
from markovexact.formats.triples import Listed, parse_in_bulk, parse_lines, written_lines
from markovexact.formats.values import whole
from markovexact.text import listing, quote

_KIND = re.compile(r"#\s*Transitions\s*\((\w+)\)", re.IGNORECASE)
_SECTION = re.compile(r"#\s*(Transitions|States|Labels|Reward structure|State rewards|Transition rewards)\b", re.I)


def read(source: Source) -> Contents:
    """A .tra file, with the labels and rewards in the files beside it."""
    model = _transitions(source, source.lines(), whole_file=True)
    paths = annotations.companions_of(source.path) if source.companions is None else source.companions
    for path in paths:
        try:
            annotations.add_file(model, source.beside(path), annotations.stem_of(source.path))
        except InvalidChainError as error:
            raise InvalidChainError(f"Beside it, {path.name}: {error}") from None
    if paths:
        model.notes.append(f"Also read: {listing((path.name for path in paths), len(paths))}.")
    return _finished(model, source)


def read_combined(source: Source) -> Contents:
    """A .pexp file, which holds all the parts of a model under their headers."""
    cut = _end_of_transitions(source)
    sections, unnamed = _sections(source.lines(cut)), {"state": 0, "transition": 0}
    if cut:
        model = _transitions(head := source.head(cut), head.lines(), whole_file=True)
    else:
        model = _transitions(source, iter(sections.pop(0)[1]), whole_file=False)
    for title, lines in sections:
        if title == "labels":
            annotations.add_labels(model, lines)
        elif title == "states" and source.valuations:
            annotations.add_valuations(model, lines)
        elif title == "transitions" and lines:
            raise InvalidChainError(f"Line {lines[0].number:,} starts a second model. Keep one in a file.")
        elif title not in ("states", "transitions"):
            part = "transition" if title.startswith("transition") else "state"
            unnamed[part] += '"' not in lines[0].text
            annotations.add_rewards(model, lines, "reward" if unnamed[part] == 1 else f"reward{unnamed[part]}")
    return _finished(model, source)


def _end_of_transitions(source: Source) -> int:
    """Where the next section starts, if no other comment comes first, and otherwise 0."""
    first = next((line for line in source.lines() if not line.text.startswith("#")), None)
    mark = source.data.find(b"#", first.start) if first else 0
    if mark < 0:
        return len(source.data)
    cut = source.data.rfind(b"\n", 0, mark) + 1
    return cut if cut and _SECTION.match(next(source.lines(cut)).text) else 0


def _sections(lines: Iterable[Line]) -> list[tuple[str, list[Line]]]:
    sections: list[tuple[str, list[Line]]] = [("transitions", [])]
    filled = False
    for line in lines:
        if header := _SECTION.match(line.text):
            earlier = [] if filled else sections.pop()[1]  # a reward has two headers
            sections.append((header[1].lower(), earlier))
            filled = False
        filled |= not line.text.startswith("#")
        sections[-1][1].append(line)
    return sections


def _finished(model: Model, source: Source) -> Contents:
    if source.valuations and not isinstance(model.entries.states[0], tuple):
        raise InvalidChainError("valuations needs the states' variables. Export them too, as a .sta file.")
    return model.contents()


def _transitions(source: Source, lines: Iterator[Line], whole_file: bool) -> Model:
    kind, sizes, body = _header(lines)
    continuous = None if kind is None else is_continuous(kind)
    initial: list[int] = []
    first = next(body, None)
    while first is not None and first.text.startswith("- "):
        initial.append(whole(first.text.split()[1], f"Line {first.number:,}"))
        first = next(body, None)
    listed = _listed(source, first, body, whole_file, prism=sizes is not None)
    count = len(listed.values)
    n, claimed = sizes or (int(max(column.max(initial=-1) for column in listed.positions)) + 1, count)
    require_count(count, claimed, "transitions")
    require_plausible(n, count)
    entries = listed.entries(n)
    if sizes is None and entries.matrix.nnz < count:
        raise InvalidChainError(
            "It lists a pair of states twice, which Storm's format forbids. Keep one line for each."
        )
    model = Model(
        listed, entries, recorded_time(source, _unrecorded_time(entries, source) if continuous is None else continuous)
    )
    if continuous is None and source.continuous is None:
        model.notes.append("The file does not name its kind of time. It was read as discrete.")
    if initial:
        listed._replace(positions=[np.array(initial)]).require_within(n)
        model.add_label("init", initial)
    return model


def _header(lines: Iterator[Line]) -> tuple[str | None, tuple[int, int] | None, Iterator[Line]]:
    """The kind of model, PRISM's numbers of states and transitions, and the lines that follow."""
    kind = None
    for line in lines:
        if not line.text.startswith("#"):
            break
        kind = found[1] if (found := _KIND.match(line.text)) else kind
    else:
        raise InvalidChainError("It is empty. A .tra file starts with its sizes, or with dtmc or ctmc.")
    body, words = (line for line in lines if not line.text.startswith("#")), line.text.split()
    if "sparse(" in line.text:
        raise InvalidChainError("It is PRISM's export for Matlab. Export the transitions in plain text instead.")
    if len(words) == 1 and words[0].isalpha():
        return words[0], None, body
    if kind is not None:
        is_continuous(kind)
    if len(words) == 2:
        states, transitions = (whole(word, f"Line {line.number:,}") for word in words)
        return kind, (states, transitions), body
    ahead = list(islice(body, 1))
    if (
        len(words) in (3, 4)
        and all(map(str.isdecimal, words))
        and all(len(x.text.split()) > 3 for x in ahead)
        and ahead
    ):
        refuse_model("mdp" if len(words) == 3 else "pomdp", f": line {line.number} gives a number of choices")
    return kind, None, joined([line], ahead, body)


def _listed(source: Source, first: Line | None, rest: Iterator[Line], whole_file: bool, prism: bool) -> Listed:
    if first is None:
        return parse_lines([], 2, source.arithmetic)
    lines = _without_intervals(joined([first], rest))
    if ":" in first.text or len(first.text.split()) == 1:
        return parse_lines(_from_rows(lines), 2, source.arithmetic, actions=True)
    quickly = parse_in_bulk(source, first, 2, actions=prism) if whole_file else None
    return quickly or parse_lines(lines, 2, source.arithmetic, actions=prism)


def _without_intervals(lines: Iterable[Line]) -> Iterator[Line]:
    for line in lines:
        if "[" in line.text and re.search(r"\s\[[^\[\],]*,", line.text):
            refuse_model("interval", f": line {line.number:,} is {quote(line.text)}")
        yield line


def _from_rows(lines: Iterable[Line]) -> Iterator[Line]:
    """PRISM's row form is `state value:target value:target …`."""
    for line in lines:
        origin, *moves = line.text.split()
        for move in moves:
            value, _, target = move.partition(":")
            yield line._replace(text=f"{origin} {target.partition(':')[0]} {value}")


def _unrecorded_time(entries: Entries, source: Source) -> bool:
    """Small rates look like probabilities, so only rows that sum to 1 settle it."""
    if source.continuous is not None:
        return source.continuous
    if source.normalize or sums_to(with_deadlocks_fixed(entries)[0], 1):
        return False
    raise InvalidChainError(
        "It is ambiguous: it does not name its kind of time, and its rows do not sum to 1. If the values are rates, "
        "pass continuous=True (--continuous); if they are weights, normalize=True (--normalize)."
    )


def write(chain: Core, out: BinaryIO) -> None:
    if chain.arithmetic == "symbolic":
        raise InvalidChainError("PRISM's explicit files hold only numbers. Write a .drn or a .json file.")
    matrix, kind = transitions_of(chain), "CTMC" if chain.kernel.is_continuous else "DTMC"
    out.write(f"# Transitions ({kind})\n{matrix.n} {matrix.nnz}\n".encode())
    lines = written_lines("{} {} {}\n", matrix.sources, matrix.indices, chain.field.export_array(matrix.weights))
    out.writelines(map(str.encode, lines))


def write_combined(chain: Core, out: BinaryIO) -> None:
    write(chain, out)
    out.writelines(f"\n{text}".encode() for text in _parts(chain).values())


def companion_texts(chain: Core, path: Path) -> dict[Path, str]:
    """The files of labels and rewards that go with the .tra file at `path`."""
    texts = {path.with_name(annotations.stem_of(path) + ending): text for ending, text in _parts(chain).items()}
    stale = [file.name for file in annotations.companions_of(path) if file not in texts] if path.parent.is_dir() else []
    if stale:
        raise InvalidChainError(
            f"{listing(stale, len(stale))} would be read as part of {path.name}. Remove that, or choose another name."
        )
    return texts


def _parts(chain: Core) -> dict[str, str]:
    labels, rewards = annotations_of(chain)
    parts = {".lab": _label_text(labels)}
    for k, (name, values) in enumerate(rewards.items(), 1):
        paid = np.flatnonzero(values != 0)
        remark = f"# {EXPECTED_REWARDS}\n" if isinstance(values, TransitionReward) else ""
        header = f'# Reward structure "{name}"\n# State rewards\n{remark}{chain.n_states} {len(paid)}\n'
        parts[f"{k if len(rewards) > 1 else ''}.srew"] = header + "".join(written_lines("{} {}\n", paid, values[paid]))
    return parts


def _label_text(labels: dict[str, Array]) -> str:
    table = np.column_stack(list(labels.values()))
    lines = ["# Labels", " ".join(f'{k}="{name}"' for k, name in enumerate(labels))]
    for state in np.flatnonzero(table.any(axis=1)):
        lines.append(f"{state}: {' '.join(map(str, np.flatnonzero(table[state])))}")
    return "\n".join([*lines, ""])
