"""What each logged move cost, beside the best move, judged by what its player could see.

Against given opponents, drops are judged by roll-outs where those could change the call.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rummy_agents.agent import Agent, never
from rummy_agents.evaluation.frame import MoveRow, add_gap_intervals, evaluate, ranked
from rummy_agents.evaluation.reasons import Reason, explain
from rummy_agents.rollouts import BY_STANDING, GROUP, Hidden, play_positions
from rummy_agents.stats import Ratios
from rummy_agents.values.afterstates import AT_RISK, PAYOFF
from rummy_agents.values.match_equity import payoff_or_equity, points_per_unit
from rummy_agents.values.model import FOLDER, V1_FOLDER
from rummy_env import DECLARE, DROP, Phase, Rules, add_hints
from rummy_env.cards import FORFEIT
from rummy_env.layout import BASE, HINTED
from rummy_env.logs import Decisions
from rummy_env.lowlevel import Array, without_later_rules
from rummy_env.positions import Positions

ERROR_KINDS = ("drop", "draw", "discard", "declare")
_DROP, _DRAW, _DISCARD, _DECLARE = range(len(ERROR_KINDS))
JUDGES = {"values-v1": V1_FOLDER, "values-v2": FOLDER}  # the newest is last
GROUPS_IN_A_ROUND, MOST_ROUNDS = 6, 3  # so 144 to 432 roll-outs of a decision
_AT_ONCE = 12  # decisions
_ESTIMATED = "points", "win_probability", "penalty"


class Opponents(NamedTuple):
    agents: Sequence[Agent]  # the one that plays the judged hand on, and the one in the other seats
    rng: np.random.Generator
    guard: Callable[..., Any] | None = None  # as for `Seating`


class Errors(NamedTuple):
    """A row for each decision. `best` and `made` are rows of the frame that `evaluate` gives."""

    best: Array
    made: Array
    loss: Array  # in points
    too_close: Array  # the loss is within the error of the values
    kind: Array  # its place in ERROR_KINDS
    reasons: list[Reason | None]  # None where nothing was lost
    observations: Array


def judge_moves(
    decisions: Decisions, rows: Array, values: Path = FOLDER, opponents: Opponents | None = None
) -> Errors:
    """Judge these rows of `decisions`, in each of which the player's hand must be known."""
    observations = decisions.observe(rows)[0]
    positions = Positions.observed(
        without_later_rules(observations) if values == V1_FOLDER else observations
    )
    frame = evaluate(positions, values=values)
    if opponents is not None:
        frame = _with_opponents(frame, observations, decisions, rows, opponents)
    actions, prices = decisions.action[rows], decisions.price[rows]
    best = frame[np.searchsorted(frame["position"], np.arange(len(rows)))]

    made, is_made = np.zeros_like(best), frame["action"] == actions[frame["position"]]
    made["action"], made["behind_ci95"] = actions, best["ci95"]
    made[frame["position"][is_made]] = frame[is_made]
    leaves = prices >= 0  # perhaps in a way, or at a price, that the engine's rules do not offer
    made["value"][leaves] = _sure_losses(positions.observations[leaves], prices[leaves], values)
    made["penalty"][leaves], made["win_probability"][leaves] = prices[leaves], 0
    is_best = (made["value"] >= best["value"]) | ((best["action"] == actions) & ~leaves)
    best[is_best] = made[is_best]

    either = np.c_[actions, best["action"]]
    is_drop, is_declare = np.isin(either, (DROP, FORFEIT)), either == DECLARE
    kind = np.select(
        [is_drop.any(axis=1), positions.seen["phase"] == Phase.DRAW, is_declare.any(axis=1)],
        [_DROP, _DRAW, _DECLARE],
        _DISCARD,
    )
    gap = best["value"] - made["value"]
    loss = gap * points_per_unit(positions.observations, values)
    reasons: list[Reason | None] = [None] * len(rows)
    lost = np.flatnonzero(loss > 0)
    for at, seen in zip(lost, HINTED.fields(add_hints(observations[lost])), strict=True):
        reasons[at] = explain(seen, MoveRow(*best[at].item()), MoveRow(*made[at].item()), loss[at])
    too_close = ~is_best & (gap <= made["behind_ci95"])
    return Errors(best, made, loss, too_close, kind, reasons, positions.observations)


def _sure_losses(observations: Array, prices: Array, values: Path) -> Array:
    """The value of leaving the deal at each of these prices."""
    parts = np.full((len(prices), DROP + 1, AT_RISK + 1), np.nan, np.float32)
    BASE.fields(observations)["drop_price"], parts[:, DROP, PAYOFF] = prices, -prices
    return payoff_or_equity(observations, parts, values)[:, DROP]


def _with_opponents(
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
        for number, found, width in zip(numbers, means, widths, strict=True):
            drop, play = drops[number], plays[number]
            own = slice(*np.searchsorted(at, [at[drop], at[drop] + 1]))
            playing = own.start + np.flatnonzero(~is_drop[own])
            found[0] += frame["value"][drop]  # from the lead over dropping to a value
            for column, mean in zip(("value", *_ESTIMATED), found, strict=True):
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
