"""The labels, rewards and variables that come with explicit transitions, in PRISM's form or in Storm's."""

import re
from collections.abc import Iterable
from pathlib import Path

from markovexact.errors import InvalidChainError
from markovexact.formats.checkers.model import EXPECTED_REWARDS, Model
from markovexact.formats.checkers.rewards import add_listed_rewards
from markovexact.formats.source import Line, Source, require_count
from markovexact.formats.values import whole
from markovexact.states import ListedStates
from markovexact.text import quote

SUFFIXES = (".lab", ".sta", ".srew", ".trew", ".rew")
_REWARD_NAME = re.compile(r'#\s*Reward structure:?\s*"([^"]*)"', re.IGNORECASE)
_DECLARED = re.compile(r'(?<!\d)(\d+)="([^"]*)"')


def companions_of(path: Path) -> list[Path]:
    """The files beside a .tra file that belong to its model, as PRISM and Storm name them."""
    stem = stem_of(path)
    siblings = sorted(file for file in path.parent.iterdir() if file.name.startswith(stem.split(".")[0]))
    models = {stem_of(file) for file in siblings if ".tra" in map(str.lower, file.suffixes)}
    for base in dict.fromkeys([stem, (plain := re.sub(r"\.(exact|rows)$", "", stem)), re.sub(r"\.[ps]m$", "", plain)]):
        pattern = re.compile(
            rf"{re.escape(base)}(?i:\.lab|\.sta|\d*\.[st]rew|(\.\w+)?(\.state|\.trans)?\.rew)(\.gz|\.xz|\.bz2)?"
        )
        rivals = [other for other in models - {stem} if other.startswith(base) and other != base]
        found = [
            file for file in siblings
            if pattern.fullmatch(file.name) and not any(file.name.startswith(other) for other in rivals)
        ]  # fmt: skip
        if found:
            return found
    return []


def stem_of(path: Path) -> str:
    return re.sub(r"\.(tra|txt)(\.\w+)?$", "", path.name, flags=re.IGNORECASE)


def add_file(model: Model, source: Source, stem: str) -> None:
    suffix = next((s for s in reversed(source.path.suffixes) if s.lower() in SUFFIXES), "").lower()
    if suffix == ".lab":
        add_labels(model, list(source.lines()))
    elif suffix == ".sta":
        if source.valuations:
            add_valuations(model, list(source.lines()))
    elif suffix == ".rew":
        name = (
            re.sub(r"(\.state|\.trans)?\.rew\b.*", "", source.path.name, flags=re.IGNORECASE)
            .removeprefix(stem)
            .strip(".")
        )
        add_listed_rewards(model, name or "reward", _body(source.lines()))
    elif suffix:
        number = re.search(r"(\d*)\.[st]rew\b", source.path.name.removeprefix(stem), re.IGNORECASE)
        add_rewards(model, list(source.lines()), f"reward{number[1] if number else ''}")
    else:
        raise InvalidChainError(f"Its extension is none of {', '.join(SUFFIXES)}. Rename it.")


def _body(lines: Iterable[Line]) -> list[Line]:
    return [line for line in lines if not line.text.startswith("#")]


def _state(model: Model, text: str, line: Line) -> int:
    state = whole(text.strip(), f"Line {line.number:,}")
    if state >= model.n:
        raise InvalidChainError(
            f"Line {line.number:,} names state {state:,}, but there are only {model.n:,} states. "
            "Export all the model's files again."
        )
    return state


def add_labels(model: Model, lines: list[Line]) -> None:
    if lines and lines[0].text.upper().startswith("#DECLARATION"):
        end = next((k for k, line in enumerate(lines) if line.text.upper() == "#END"), None)
        if end is None:
            raise InvalidChainError("#DECLARATION has no #END. Add it after the labels' names.")
        names, body = {name: name for line in lines[1:end] for name in line.text.split()}, lines[end + 1 :]
    else:
        lines = _body(lines)
        names, body = dict(_DECLARED.findall(lines[0].text)) if lines else {}, lines[1:]
        if not names:
            raise InvalidChainError('It declares no labels. Start it with a line such as 0="init", or #DECLARATION.')
    members: dict[str, list[int]] = {key: [] for key in names}
    for line in body:
        first, *keys = line.text.replace(":", " ", 1).split() or [""]
        state = _state(model, first, line)
        for key in keys:
            if key not in members:
                raise InvalidChainError(f"Line {line.number:,} uses the undeclared label {quote(key)}. Declare it.")
            members[key].append(state)
    for key, states in members.items():
        model.add_label(names[key], states)


def add_valuations(model: Model, lines: list[Line]) -> None:
    """Label each state by the tuple of its variables' values."""
    labels = {}
    for line in _body(lines)[1:]:
        state, _, values = line.text.partition(":")
        labels[_state(model, state, line)] = tuple(
            _variable(text.strip(), line) for text in values.strip(" ()").split(",")
        )
    require_count(len(labels), model.n, "states")
    model.entries = model.entries._replace(states=ListedStates(labels[state] for state in range(model.n)))


def _variable(text: str, line: Line) -> int | bool:
    if text in ("true", "false"):
        return text == "true"
    size = whole(text.removeprefix("-"), f"Line {line.number:,}")
    return -size if text.startswith("-") else size


def add_rewards(model: Model, lines: list[Line], unnamed: str) -> None:
    """PRISM's state or transition rewards, which start with a line of sizes."""
    names = [found[1] for line in lines[:5] if (found := _REWARD_NAME.match(line.text))]
    body = _body(lines)
    sizes = [whole(word, f"Line {body[0].number:,}") for word in body[0].text.split()] if body else []
    if len(sizes) != 2 or sizes[0] != model.n:
        raise InvalidChainError(
            f"Its rewards should start with the number of states, {model.n:,}, and the number of lines. "
            "Export all the model's files again."
        )
    require_count(len(body) - 1, sizes[1], "rewards")
    name = names[0] if names and names[0] else unnamed
    add_listed_rewards(model, name, body[1:])
    if any(line.text.lstrip("# ") == EXPECTED_REWARDS for line in lines[:5]):
        model.mark_as_expected([name])
