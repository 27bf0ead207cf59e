"""Storm's DRN format, with doubles, rationals or rational functions."""

import re
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from markovexact.arithmetic import field_named
from markovexact.arrays import Array, Indices
from markovexact.core import Core, transition_rewards
from markovexact.errors import InvalidChainError
from markovexact.formats import bulk
from markovexact.formats.checkers.model import EXPECTED_REWARDS, Model, is_continuous, refuse_model, transitions_of
from markovexact.formats.checkers.names import annotations_of
from markovexact.formats.source import Contents, Source, recorded_time, require_count, require_plausible
from markovexact.formats.triples import Listed
from markovexact.formats.values import as_texts, parse_values, whole
from markovexact.text import quote

_COMMENT = re.compile(r"\n[ \t]*+//.*")
_KEYWORD = re.compile(r"^[ \t]*+@(\w+):?", re.MULTILINE)
# A state's number, what follows its exit rate, and what follows the name of its action.
_STATE = re.compile(r"\n[ \t]*+state[ \t]++(\S++)[ \t]*+(?:![^\s\[]*+)?(.*+)(?:\s++action[ \t]++\S++(.*+))?")
_LABEL = re.compile(r'"([^"]*)"|(\S+)')
_REWARDS = re.compile(r'"[^"]*"|\[([^\[\]]*)\]')
_EXPECTED = re.compile(rf"//[ \t]*+{EXPECTED_REWARDS}:(.*)")
_LEADING_MINUS = re.compile(r"(?<![^(])-(?!\d)")
_VALUE_TYPES = {"float": "double", "rational": "rational", "symbolic": "parametric"}


class _Numbers(NamedTuple):
    """How a file's values are read."""

    arithmetic: str | None
    parameters: list[str]
    placeholders: dict[str, str]

    def parse(self, texts: list[str], locate: Any) -> tuple[Any, Array]:
        texts = [self.placeholders.get(text, text) for text in texts] if self.placeholders else texts
        return parse_values(texts, self.arithmetic, locate, {} if self.arithmetic == "symbolic" else None)


def read(source: Source) -> Contents:
    source.reserve(30 if source.exact else 10)
    head, marker, body = source.text.partition("@model")
    header, body = _header(_COMMENT.sub("", f"\n{head}")), _COMMENT.sub("", body) if "//" in body else body
    if "type" not in header:
        raise InvalidChainError("It has no @type line. A DRN file starts with '@type: DTMC' or '@type: CTMC'.")
    continuous = recorded_time(source, is_continuous(header["type"]))
    if "interval" in header.get("value_type", "").lower() or re.search(r": *\[", body[:10_000]):
        refuse_model("interval")
    if not marker or "nr_states" not in header:
        raise InvalidChainError("It lacks @nr_states or @model. The file is cut short: export it again.")
    numbers, (stray, *parts) = _numbers(header, source), _STATE.split(body)
    if stray.strip():
        raise InvalidChainError(f"{quote(stray.strip())} comes before the first state. Remove it.")
    states, descriptions, actions, blocks = (parts[k::4] for k in range(4))
    _require_states(states, whole(header["nr_states"], "@nr_states"))
    transitions = _transitions(blocks, numbers)
    model = Model(transitions, transitions.entries(len(states)), continuous)
    _annotate(model, descriptions, actions, header.get("reward_models", ""), numbers)
    model.mark_as_expected(" ".join(_EXPECTED.findall(head)).split())
    _require_declared(model, numbers.parameters)
    return model.contents()


def _header(head: str) -> dict[str, str]:
    parts = _KEYWORD.split(head)
    values = {key.lower(): value for key, value in zip(parts[1::2], parts[2::2], strict=True)}
    header = {key: value.strip() for key, value in values.items()}
    beside, _, below = values.get("reward_models", "").partition("\n")
    if not beside.strip():  # the spaces among the rewards' names count, since they show where one has none
        header["reward_models"] = below.strip("\n")
    return header


def _numbers(header: dict[str, str], source: Source) -> _Numbers:
    parameters = header.get("parameters", "").split()
    pairs = (line.partition(":") for line in header.get("placeholders", "").splitlines())
    placeholders = {name.strip(): value.strip() for name, _, value in pairs if name.strip()}
    if parameters and source.arithmetic == "float":
        raise InvalidChainError(
            f"It has the parameters {', '.join(parameters)}, so it cannot be read in floats. "
            "Leave arithmetic out, and put numbers in with subs."
        )
    parametric = bool(parameters) or header.get("value_type") == "parametric"
    return _Numbers("symbolic" if parametric else source.arithmetic, parameters, placeholders)


def _require_states(states: list[str], claimed: int) -> None:
    require_count(len(states), claimed, "states")
    require_plausible(claimed, claimed)
    if states != list(map(str, range(claimed))):
        k = next(k for k, state in enumerate(states) if state != str(k))
        raise InvalidChainError(
            f"State {quote(states[k])} stands where state {k:,} should. List them in order, from 0."
        )


def _transitions(blocks: list[str], numbers: _Numbers) -> Listed:
    counts = np.array([block.count(":") for block in blocks])
    origins, text = np.repeat(np.arange(len(blocks)), counts), "".join(blocks)
    if "action" in text:
        state = next((k for k, block in enumerate(blocks) if re.search(r"\baction\b", block)), None)
        if state is not None:
            refuse_model("mdp", f": state {state:,} has more than one action")
    if not counts.all():
        raise InvalidChainError(
            f"State {counts.argmin():,} has no transitions. The file is cut short: export it again."
        )
    if numbers.arithmetic in (None, "float") and bulk.suits(len(text)):
        columns = bulk.read_columns(text.encode(), 0, sep=":")
        if columns and len(columns) == 2 and columns[0].dtype.kind == "i" and len(columns[0]) == len(origins):
            return Listed([origins, columns[0]], field_named("float"), columns[1].astype(float, copy=False))
    return _parsed_moves(text, origins, numbers)


def _parsed_moves(text: str, origins: Indices, numbers: _Numbers) -> Listed:
    moves = [line.partition(":") for line in text.split("\n") if line.strip()]
    for k, (target, colon, value) in enumerate(moves):
        if not colon or ":" in value:
            state = origins[min(k, len(origins) - 1)]
            raise InvalidChainError(f"Near state {state:,}, {quote(target + colon + value)} is not 'target : value'.")
    targets = np.array([whole(move[0].strip(), f"State {origins[k]}") for k, move in enumerate(moves)], np.int64)
    return Listed(
        [origins, targets], *numbers.parse([move[2].strip() for move in moves], lambda k: f"State {origins[k]}")
    )


def _grouped(texts: list[str | None]) -> list[tuple[str, Indices]]:
    """Each distinct text, and the states that have it."""
    code = {text: k for k, text in enumerate(dict.fromkeys(texts))}
    codes = np.fromiter(map(code.__getitem__, texts), np.intp, len(texts))
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    return [(text or "", states) for text, states in zip(code, groups, strict=True)]


def _annotate(model: Model, descriptions: list[Any], actions: list[Any], declared: str, numbers: _Numbers) -> None:
    described = _grouped(descriptions)
    for text, states in described:
        for quoted, bare in _LABEL.findall(_REWARDS.sub(lambda found: found[0] if found[1] is None else " ", text)):
            model.add_label(quoted or bare, states)
    of_states, of_actions = (_rewards(model, groups, numbers) for groups in (described, _grouped(actions)))
    if of_states and of_actions and len(of_states) != len(of_actions):
        raise InvalidChainError(
            f"Its states have {len(of_states)} rewards, but its actions have {len(of_actions)}. Export it again."
        )
    for k, name in enumerate(_reward_names(declared, len(of_states or of_actions))):
        model.add_reward(name, of_states[k] if of_states else model.entries.field.zeros(model.n))
        if of_actions:  # paid at each step or jump, self-loops included
            model.add_transition_reward(name, of_actions[k][model.transitions.positions[0]])


def _rewards(model: Model, groups: list[tuple[str, Indices]], numbers: _Numbers) -> list[Array]:
    """A column for each place in the brackets. A state without brackets has 0."""
    columns: list[Array] = []
    for text, states in groups:
        listed = next((found[1] for found in _REWARDS.finditer(text) if found[1]), None)
        if listed is None:
            continue
        values = numbers.parse([part.strip() for part in listed.split(",")], lambda _: f"State {states[0]}")[1]  # noqa: B023
        if not columns:
            model.require_room(len(values))
            columns = [model.entries.field.zeros(model.n) for _ in values]
        if len(values) != len(columns):
            raise InvalidChainError(
                f"State {states[0]} has {len(values)} rewards, but others have {len(columns)}. Export it again."
            )
        for column, value in zip(columns, values, strict=True):
            column[states] = value
    return columns


def _reward_names(declared: str, count: int) -> list[str]:
    """The names of `count` columns. Storm puts a space after each name, even after an empty one."""
    names = declared.split()
    if not names:
        names = [""] * count
    elif 0 < count != len(names):
        names = declared.split(" ")[:count]
        if len(names) < count or list(filter(None, names)) != declared.split():
            raise InvalidChainError(
                f"Its states have {count} rewards, but @reward_models names {len(declared.split())}, and its spaces "
                "do not show which is which. Name each reward there, in the order of the brackets."
            )
    for k in [k for k, name in enumerate(names) if not name]:
        unused = f"rew{k}"
        while unused in names:
            unused += "_"
        names[k] = unused
    if len(set(names)) < len(names):
        raise InvalidChainError("@reward_models names one reward twice. Give each its own name.")
    return names


def _parameters(values: Array) -> set[str]:
    return {symbol.name for value in set(values.tolist()) for symbol in getattr(value, "free_symbols", ())}


def _require_declared(model: Model, parameters: list[str]) -> None:
    entries = model.entries
    if entries.field.name == "symbolic":
        for name in sorted(_parameters(entries.field.export_array(entries.matrix.weights)) - set(parameters))[:1]:
            raise InvalidChainError(f"{quote(name)} is not among the parameters. Add it under @parameters.")


def write(chain: Core, out: BinaryIO) -> None:
    matrix, (labels, rewards), export = transitions_of(chain), annotations_of(chain), chain.field.export_array
    weights, continuous = export(matrix.weights), chain.kernel.is_continuous
    for name in [name for name, members in labels.items() if not members.any()]:
        rewards[name] = labels.pop(name).astype(np.int8)  # a label appears only beside its states, so it would be lost
    if expected := transition_rewards(rewards):
        out.write(f"// {EXPECTED_REWARDS}: {' '.join(expected)}\n".encode())
    symbolic = chain.arithmetic == "symbolic"
    parameters = sorted(set().union(*map(_parameters, [weights, *rewards.values()]))) if symbolic else []
    out.write(
        f"@type: {'CTMC' if continuous else 'DTMC'}\n@value_type: {_VALUE_TYPES[chain.arithmetic]}\n"
        f"@parameters\n{' '.join(parameters)}\n@reward_models\n{' '.join(rewards)}\n"
        f"@nr_states\n{matrix.n}\n@nr_choices\n{matrix.n}\n@model\n".encode()
    )
    values, targets, starts = _texts(weights), matrix.indices.tolist(), matrix.indptr.tolist()
    exits = _texts(export(matrix.row_sums(matrix.weights))) if continuous else []
    paid = [_texts(reward) for reward in rewards.values()]
    for state in range(matrix.n):
        words = [f"state {state}", *([f"!{exits[state]}"] if continuous else [])]
        words += [f"[{', '.join(reward[state] for reward in paid)}]"] if paid else []
        words += [name for name, members in labels.items() if members[state]]
        moves = "".join(f"\t\t{targets[k]} : {values[k]}\n" for k in range(starts[state], starts[state + 1]))
        out.write(f"{' '.join(words)}\n\taction 0\n{moves}".encode())


def _texts(values: Array) -> list[str]:
    texts = as_texts(values)
    if values.dtype != object:
        return texts
    # Storm reads -p^2 as (-p)^2.
    return [_LEADING_MINUS.sub("-1*", text.replace("**", "^").replace(" ", "")) for text in texts]
