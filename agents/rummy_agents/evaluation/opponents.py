"""Judges drops against given opponents, by roll-outs, where they could change the call."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rummy_agents.agent import Agent, never
from rummy_agents.evaluation.frame import ranked
from rummy_agents.evaluation.intervals import add_gap_intervals
from rummy_agents.rollouts import BY_STANDING, GROUP, Hidden, play_positions
from rummy_agents.stats import Ratios
from rummy_env import DROP, Rules
from rummy_env.logs import Decisions
from rummy_env.lowlevel import Array

GROUPS_IN_A_ROUND, MOST_ROUNDS = 6, 3  # so 144 to 432 roll-outs of a decision
_AT_ONCE = 12  # decisions
_ESTIMATED = "points", "win_probability", "penalty"


class Opponents(NamedTuple):
    agents: Sequence[Agent]  # the one that plays the judged hand on, and the one in the other seats
    rng: np.random.Generator
    guard: Callable[..., Any] | None = None  # as for `Seating`


def with_opponents(
    frame: Array, observations: Array, decisions: Decisions, rows: Array, opponents: Opponents
) -> Array:
    """The networks' frame for these rows of `decisions`, with playing on valued afresh.

    The networks suppose strong opponents, and against others playing on is worth as much or more.
    So where they clearly play on, and the player did too, the call stands.
    """
    at, is_drop = frame["position"], frame["action"] == DROP
    has_dropped = decisions.action[rows][at] == DROP
    drops = np.flatnonzero(is_drop & (has_dropped | (frame["behind"] <= frame["behind_ci95"])))
    plays = np.flatnonzero(~is_drop)[np.searchsorted(at[~is_drop], at[drops])]
    records, is_orderly = decisions.records(rows[at[drops]]), decisions.is_orderly[rows[at[drops]]]
    records["move_count"][~is_orderly] = 0  # the engine could not replay those moves

    alike: dict[tuple[Rules, int, bool], list[int]] = {}
    for number, (play, deal) in enumerate(zip(plays, decisions.deal[rows[at[drops]]], strict=True)):
        key = decisions.deals[deal].rules, int(frame["action"][play]), is_orderly[number]
        alike.setdefault(key, []).append(number)
    for (rules, action, orderly), numbers in alike.items():
        hidden = Hidden.AUTOMATIC if orderly else Hidden.BELIEF_NETWORK
        means, widths = _playing_on(records.take(numbers), rules, action, hidden, opponents)
        for drop, play, (lead, *found), width in zip(
            drops[numbers], plays[numbers], means, widths, strict=True
        ):
            own = slice(*np.searchsorted(at, [at[drop], at[drop] + 1]))
            playing = own.start + np.flatnonzero(~is_drop[own])
            for column, mean in zip(
                ("value", *_ESTIMATED), (frame["value"][drop] + lead, *found), strict=True
            ):
                frame[column][playing] += mean - frame[column][play]
            frame["ci95"][playing] = width
    frame = ranked(frame, wins_first=True)
    add_gap_intervals(frame, observations)
    return frame


def _playing_on(
    records: Array, rules: Rules, action: int, hidden: Hidden, opponents: Opponents
) -> tuple[Array, Array]:
    """The better of playing to the end, and of dropping later as the agent would.

    Its later drops suit strong opponents, and against weak ones they throw away good hands.
    """
    own, others = opponents.agents
    to_the_end = opponents._replace(agents=[replace(own, drop_rule=never), others])
    means, widths = _roll_out(records, rules, action, hidden, to_the_end)
    if len(bad := np.flatnonzero(means[:, 0] < 0)):
        again, its_widths = _roll_out(records.take(bad), rules, action, hidden, opponents)
        is_better = again[:, 0] > means[bad, 0]
        means[bad[is_better]], widths[bad[is_better]] = again[is_better], its_widths[is_better]
    return means, widths


def _roll_out(
    records: Array, rules: Rules, action: int, hidden: Hidden, opponents: Opponents
) -> tuple[Array, Array]:
    """The mean lead of playing on over dropping beside those of _ESTIMATED, and its half-width."""
    size, match = len(records), rules.match and BY_STANDING
    leads = Ratios(size, (1 if match else rules.players * rules.largest_penalty) / GROUP)
    totals, running = np.zeros((size, len(_ESTIMATED))), np.arange(size)
    for _ in range(MOST_ROUNDS):
        for start in range(0, len(running), _AT_ONCE):
            some = running[start : start + _AT_ONCE].repeat(GROUPS_IN_A_ROUND)
            movers = records["public"]["to_move"][some]
            lineup = (np.arange(rules.players) != movers[:, None]).astype(np.int64)
            seed = np.random.SeedSequence(int(opponents.rng.integers(2**63)))
            how = opponents.agents, lineup, hidden, seed, GROUP, match, opponents.guard
            play, drop = play_positions(records.take(some), rules, [action, DROP], *how)
            lead = play.match_won - drop.match_won if match else play.payoff - drop.payoff
            leads.add_to(some, lead.reshape(-1, GROUP).sum(axis=1), np.full(len(some), GROUP))
            np.add.at(totals, some.repeat(GROUP), np.c_[play.payoff, play.won, play.points])
        found = leads.estimate()
        running = running[np.abs(found.value[running]) <= found.half_width[running]]
    return np.c_[found.value, totals / leads.counts[:, None]], found.half_width
