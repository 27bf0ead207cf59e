"""Rewards that explicit files list line by line, for states or for transitions."""

import numpy as np

from markovexact.arrays import Array, Indices
from markovexact.errors import InvalidChainError
from markovexact.formats.checkers.model import Model
from markovexact.formats.source import Line
from markovexact.formats.triples import Listed, parse_lines
from markovexact.limits import require_memory


def add_listed_rewards(model: Model, name: str, lines: list[Line]) -> None:
    """Lines of `state reward`, or of `state target reward`."""
    positions = 2 if lines and len(lines[0].text.split()) > 2 else 1
    rewards = parse_lines(lines, positions, model.entries.field.name)
    rewards.require_within(model.n)
    if positions == 1:
        model.add_reward(name, _per_state(model, rewards))
    else:
        model.add_transition_reward(name, _per_transition(model, rewards))


def _per_state(model: Model, rewards: Listed) -> Array:
    (states,), values = rewards.positions, rewards.field.zeros(model.n)
    repeated = np.flatnonzero(np.bincount(states) > 1)
    if len(repeated):
        raise InvalidChainError(
            f"It is ambiguous: it rewards state {repeated[0]:,} more than once, and the lines may add up or replace "
            "each other. Keep one line for each state."
        )
    values[states] = rewards.values
    return values


def _per_transition(model: Model, rewards: Listed) -> Array:
    """What each line of the model's transitions pays.

    Several actions may lead from one state to one target. A reward's line does not name its action, so their rewards
    must be as many as they are, and are taken in the same order.
    """
    require_memory(80 * len(model.transitions.values), "Its transition rewards", "Export fewer of them.")
    pairs, rewarded = _pairs(model.transitions, model.n), _pairs(rewards, model.n)
    by_pair, reward_order = pairs.argsort(kind="stable"), rewarded.argsort(kind="stable")
    pairs, rewarded, values = pairs[by_pair], rewarded[reward_order], rewards.values[reward_order]
    first_action, actions = _runs(pairs, rewarded)
    first_line, lines = _runs(rewarded, rewarded)
    pays = np.flatnonzero(values != rewards.field.zero)
    unmatched = pays[actions[pays] != lines[pays]]
    if len(unmatched):
        k = unmatched[0]
        raise _mismatch(*divmod(int(rewarded[k]), model.n), int(actions[k]), int(lines[k]))
    rank = pays - first_line[pays]  # among the rewards of one pair
    paid = rewards.field.zeros(len(pairs))
    paid[by_pair[first_action[pays] + rank]] = values[pays]
    return paid


def _pairs(listed: Listed, n: int) -> Indices:
    """One number for the state and the target of each line."""
    origins, targets = listed.positions
    return origins.astype(np.int64) * n + targets


def _runs(ascending: Indices, wanted: Indices) -> tuple[Indices, Indices]:
    """Where each wanted number first stands, and how often."""
    first = ascending.searchsorted(wanted)
    return first, ascending.searchsorted(wanted, "right") - first


def _mismatch(origin: int, target: int, actions: int, lines: int) -> InvalidChainError:
    if not actions:
        return InvalidChainError(
            f"It rewards the transition from {origin} to {target}, which does not exist. Export all the files again."
        )
    readings = "some of the actions or all of them may pay" if lines < actions else "they may add up or share the step"
    return InvalidChainError(
        f"It is ambiguous: the transition from {origin} to {target} has {actions} line{'s' * (actions > 1)}, and its "
        f"rewards have {lines}, so {readings}. Give one reward for each line of that transition, in the same order, "
        "with 0 where nothing is paid."
    )
