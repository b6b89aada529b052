"""`rollout`: deals the hidden cards of a position many times, and plays each deal to its end."""

import copy
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from rummy_agents.agent import Agent, never, runs_users_code
from rummy_agents.loading import AgentLike, load
from rummy_agents.processes import map_on_threads, stop_if_asked, usable_cores
from rummy_agents.rollouts.determinization import Hidden, deal_worlds
from rummy_agents.seating import Seating
from rummy_agents.stats import mean_interval
from rummy_agents.values.match_equity import Match, match_equity
from rummy_env import DROP, InputError, Rules, Status, Tables, Turn, View, layout
from rummy_env.aec import RummyEnv
from rummy_env.cards import ACTION_COUNT, ACTION_NAMES
from rummy_env.checks import flag, one_of, whole_number
from rummy_env.lowlevel import Array, records_of, tables_of
from rummy_env.positions import FullPosition, Position, read_position

GROUP = 24  # roll-outs that share one run of the inference
GROUPS_AT_ONCE = 48
TO_THE_END, BY_STANDING = "to the end", "by standing"


@dataclass(frozen=True)
class Outcomes:
    """The results of roll-outs. Each array has one item for each, from the mover's side.

    `payoff` is the deal's settlement and `points` its penalty, both in points. `dropped` says
    whether the seat dropped, now or later. `match_won` is its share of the match's win, or NaN if
    the match was not played out. Roll-outs with the same `group` may share hidden hands, so use
    `mean` for an interval.
    """

    payoff: Array  # the deal's settlement, in points
    points: Array  # its penalty points
    won: Array
    dropped: Array  # now or later
    match_won: Array  # this seat's share of the win; NaN if the match was not followed
    group: Array  # roll-outs of one group may share hidden hands; groups are independent
    _pot: float = field(default=0.0, repr=False)  # how far a payoff can lie from the others

    def __len__(self) -> int:
        return len(self.payoff)

    def mean(self, name: str = "payoff") -> tuple[float, float]:
        """A field's mean, and the half-width of its 95% interval."""
        name = one_of("name", name, _NAMES[:-1])
        values = getattr(self, name).astype(np.float64)
        jump = self._pot if name in ("payoff", "points") else 1.0
        # Only groups are independent, but an outcome too rare to be seen is one of a roll-out.
        totals, sizes = np.bincount(self.group, values), np.bincount(self.group)
        by_group = mean_interval(totals, 0, sizes)[1]
        return float(values.mean()), max(by_group, mean_interval(values, jump)[1])

    @classmethod
    def joined(cls, parts: Sequence[Self], size: int | None = None) -> Self:
        """The first `size` roll-outs of several results, as one."""
        starts = np.cumsum([0, *(part.group[-1] + 1 for part in parts)])
        parts = [replace(p, group=p.group + at) for p, at in zip(parts, starts, strict=False)]
        columns: Any = {n: np.concatenate([getattr(p, n) for p in parts])[:size] for n in _NAMES}
        return replace(parts[0], **columns)


_NAMES = tuple(each.name for each in fields(Outcomes) if each.repr)


def play_positions(
    records: Array,
    rules: Rules,
    actions: Sequence[int | None],
    agents: Sequence[Agent],
    lineup: Array,
    hidden: Hidden,
    seed: np.random.SeedSequence,
    each: int = GROUP,
    match: str | None = None,
    guard: Callable[..., Any] | None = None,
) -> list[Outcomes]:
    """Play each record on `each` times, as one group, after each action. None is any but a drop.

    `lineup` holds an index into `agents` for each seat, or for each record and seat. A match is
    followed TO_THE_END, or BY_STANDING with `match_chances` after this deal, or not at all.
    """
    # The cards are dealt before any agent draws from `rng`, so they cannot depend on the action.
    rng = np.random.default_rng(seed)
    lineup = np.broadcast_to(lineup, (len(records), rules.players))
    worlds, found = deal_worlds(records, agents, lineup, hidden, each, rng), []
    for action in actions:
        copies = worlds.view(np.uint8).copy().view(worlds.dtype)  # NumPy is slow on nested records
        tables = tables_of(copies, rules, any(agent.uses_hints for agent in agents))
        seated = lineup.repeat(each, axis=0)
        seating = Seating(tables, agents, seated, copy.deepcopy(rng), guard=guard)
        seating.duplicate = False  # copies of one table are not the seatings of a shuffle
        seating.spare_hints()
        results = _play_out(tables, seating, action, match)
        pot = 0 if action == DROP else rules.players * rules.largest_penalty  # a drop's is sure
        found.append(Outcomes(*results, np.arange(len(worlds)) // each, pot))
    return found


def _play_out(
    tables: Tables, seating: Seating, action: int | None, match: str | None
) -> tuple[Array, Array, Array, Array, Array]:
    rows, turn = np.arange(len(tables)), tables.observe()
    seats, agents = turn.seat, seating.agents
    if action is None:
        seating.agents = [replace(agent, drop_rule=never, drop_function=None) for agent in agents]
        actions = seating.choose(turn)
        seating.agents = agents
    else:
        seating.begin(rows)
        actions = np.full(len(rows), action)

    deals, settled = turn.outcome.copy(), np.zeros(len(rows), bool)
    match_won, rules = np.full(len(rows), np.nan), tables.rules()
    played = layout.fields(turn.observation)["deals_played"] + 1

    def stop(rows: Array, turn: Turn, _: Array | None) -> Array:
        stop_if_asked()
        own = np.arange(len(rows)), seats[rows]
        ended = (turn.deal_done | turn.out[own]) & ~settled[rows]
        deals[rows[ended]], settled[rows[ended]] = turn.outcome[ended], True
        over: Array = ended
        if match == TO_THE_END:
            over, winners = turn.outcome["finished"][own], turn.outcome["match_won"]
            shares = winners[own] / np.maximum(winners.sum(axis=1), 1)
            match_won[rows[over]] = shares[over]
        elif match == BY_STANDING:
            over, by_seat = turn.deal_done, slice(rules.players)
            scores, out = (turn.outcome[name][over, by_seat] for name in ("score", "eliminated"))
            shares = match_equity(Match.of(rules), scores, ~out, played[rows[over]])
            match_won[rows[over]] = shares[np.arange(len(shares)), seats[rows[over]]]
        seating.abandon(rows[over])
        return over

    turn = tables.step(actions)
    seating.notice(turn)
    seating.play_until(stop, turn)

    own = np.arange(len(seats)), seats
    dropped = np.isin(deals["status"][own], (Status.FIRST_DROP, Status.MIDDLE_DROP))
    return deals["payoff"][own], deals["points"][own], deals["won"][own], dropped, match_won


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
    seated = _seat_agents(agents, source.rules.players)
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

    # Users' own code is never called from two threads.
    is_users = any(agent.needs_views or runs_users_code(agent.policy) for agent in agents)
    threads = 1 if is_users else min(usable_cores(), MOST_THREADS, count)
    for first in range(0, count, threads):
        if threads == 1:
            yield play(first)
        else:
            yield from map_on_threads(play, range(first, min(first + threads, count)))


def _seat_agents(agents: Any, players: int) -> tuple[list[Agent], Array]:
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
