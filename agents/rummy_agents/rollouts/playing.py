"""Deals the hidden cards of many positions, and plays them to the end."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from rummy_agents.agent import Agent, never
from rummy_agents.processes import stop_if_asked
from rummy_agents.rollouts.determinization import Hidden, deal_worlds
from rummy_agents.seating import Seating
from rummy_agents.stats import mean_interval
from rummy_agents.values.match_equity import Match, match_equity
from rummy_env import DROP, Rules, Status, Tables, Turn, layout
from rummy_env.checks import one_of
from rummy_env.lowlevel import Array, tables_of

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
