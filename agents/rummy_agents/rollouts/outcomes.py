"""`rollout`: one decision, played on many times."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from rummy_agents.agent import Agent, runs_users_code
from rummy_agents.loading import AgentLike, load
from rummy_agents.processes import map_on_threads, usable_cores
from rummy_agents.rollouts.determinization import Hidden
from rummy_agents.rollouts.playing import (
    GROUP,
    GROUPS_AT_ONCE,
    TO_THE_END,
    Outcomes,
    play_positions,
)
from rummy_env import DROP, InputError, Tables, View
from rummy_env.actions import ACTION_COUNT, ACTION_NAMES
from rummy_env.aec import RummyEnv
from rummy_env.checks import flag, one_of, whole_number
from rummy_env.lowlevel import Array, records_of
from rummy_env.positions import FullPosition, Position, read_position

MAX_ROLLOUTS = 100_000_000
MOST_THREADS = 4  # a caller who stops early wastes the batches of all but one


def rollout(
    position: Any,
    action: int | str,
    agents: AgentLike | Sequence[AgentLike] = "ppo",
    n: int = 1000,
    hidden: str = "inferred",
    seed: int = 0,
    *,
    whole_match: bool = False,
) -> Outcomes:
    """Make one move, let agents finish the deal `n` times, and return the outcomes.

    With the same seed, roll-out `i` has the same hidden cards and closed deck whatever the
    action, so you can compare two actions pair by pair.

    Example:
        >>> env = rummy_env.env()
        >>> env.reset(seed=0)
        >>> rummy_agents.rollout(env, "drop", n=48).mean()[0]
        -20.0

    Args:
        position: The `View` of the seat to move, or its plain values, which may lack the events.
            An environment or `(tables, row)` gives the real table, hidden cards included.
        action: An action id, "drop" or "play". "play" is the move that the agent would make if it
            could not drop now. After any action, the agent may still drop later.
        agents: One agent for all seats, or a list by seat.
        n: How many roll-outs.
        hidden: How to deal the hidden cards. "replayed" uses a particle filter, which keeps the
            hands with which the opponents' agents would have made their real moves. "believed"
            samples from the network behind `card_beliefs`. "inferred" means "believed" if every
            agent is `ppo`, `value` or `search`, and otherwise "replayed". After a reshuffle, both
            use the network. "weighted" uses the rough odds of `search-v0`,
            and "uniform" makes all unseen cards equally likely. "true" keeps the real
            cards, and "true_hands" keeps the real hands but shuffles the closed deck.
        seed: Decides the hidden cards and the agents' random choices.
        whole_match: Play on to the end of the match, and fill in `match_won`.
    """
    n = whole_number("n", n, 1, MAX_ROLLOUTS)
    method = Hidden(one_of("hidden", hidden, [each.value for each in Hidden]))
    source = _source(position, method)
    if flag("whole_match", whole_match) and source.rules.match is None:
        raise InputError("whole_match needs a position in a match.")
    move = _move(action, source)
    groups = math.ceil(n / GROUP)
    size = min(groups, GROUPS_AT_ONCE)
    seated = seat_agents(agents, source.rules.players)
    match = TO_THE_END if whole_match else None
    parts = batches(source, [move], *seated, method, seed, math.ceil(groups / size), size, match)
    return Outcomes.joined([part[move] for part in parts], n)


def batches(
    position: Position,
    actions: Sequence[int | None],
    agents: Sequence[Agent],
    lineup: Array,
    hidden: Hidden,
    seed: int,
    count: int,
    groups: int,
    match: str | None,
) -> Iterator[dict[int | None, Outcomes]]:
    """Independent batches of roll-outs by action, on demand. Threads change none of them.

    The caller may strike out `actions` on the way, to spare the work.
    """
    seed = whole_number("The seed", seed, 0)

    def play(number: int) -> dict[int | None, Outcomes]:
        history_seed, play_seed = np.random.SeedSequence(seed, spawn_key=(number,)).spawn(2)
        records = position.records(groups, np.random.default_rng(history_seed))
        found = play_positions(
            records, position.rules, actions, agents, lineup, hidden, play_seed, GROUP, match
        )
        return dict(zip(actions, found, strict=True))

    threads = min(usable_cores(), MOST_THREADS, count) if all(map(_thread_safe, agents)) else 1
    for first in range(0, count, threads):
        if threads == 1:
            yield play(first)
        else:
            yield from map_on_threads(play, range(first, min(first + threads, count)))


def _thread_safe(agent: Agent) -> bool:
    """Users' own code is never called from two threads."""
    return not agent.needs_views and not runs_users_code(agent.policy)


def seat_agents(agents: Any, players: int) -> tuple[list[Agent], Array]:
    """Each distinct agent once, so that its seats share a batch, and the line-up."""
    by_seat = list(agents) if isinstance(agents, list | tuple) else [agents] * players
    if len(by_seat) != players:
        raise InputError(f"Give one agent, or one for each of {players} seats, not {len(by_seat)}.")
    keys = [agent if isinstance(agent, str) else id(agent) for agent in by_seat]
    distinct = dict(zip(keys, by_seat, strict=True))
    lineup = np.array([list(distinct).index(key) for key in keys])
    return [load(agent) for agent in distinct.values()], lineup


def _source(position: Any, hidden: Hidden) -> Position:
    if isinstance(env := getattr(position, "unwrapped", None), RummyEnv):
        position = (env.fork(), 0)
    elif isinstance(position, Tables) and len(position) == 1:
        position = (position, 0)
    if isinstance(position, tuple) and len(position) == 2 and isinstance(position[0], Tables):
        tables, row = position
        view = tables.view(row)
        return FullPosition(records_of(tables, [row]), view.rules, view.seat)
    if not isinstance(position, View | Mapping):
        raise InputError(
            f"A position is a View, an environment or (tables, row), not {position!r:.60}."
        )
    if hidden in (Hidden.TRUE, Hidden.TRUE_HANDS):
        raise InputError("A view does not hold the true cards. Give (tables, row), or the env.")
    return read_position(position)


def _move(action: int | str, position: Position) -> int | None:
    if not isinstance(action, str):
        move = whole_number("action", action, 0, ACTION_COUNT - 1)
    elif one_of("action", action, ("play", "drop")) == "drop":
        move = DROP
    else:
        return None
    legal = int(position.records(1, np.random.default_rng(0))["legal"][0])
    if not legal >> move & 1:
        raise InputError(f"The action {move} ({ACTION_NAMES[move]}) is not legal in this position.")
    return move
