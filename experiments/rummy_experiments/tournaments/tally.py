"""Sums a tournament's rows into observations: one for each shuffle, with all its games.

Games that share a shuffle share their luck, so only whole shuffles are independent.
"""

from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rummy_agents.stats import Floats, Ratios
from rummy_experiments.tournaments.plan import Schedule
from rummy_experiments.tournaments.ratings import Ratings

# How a deal can end for a seat. Each row is exactly one of these.
FATES = ("won", "lost", "first_drop", "middle_drop", "wrong_declaration", "forfeit")
_USUAL_TURNS = 20  # few deals between sensible players are longer

Columns = dict[str, NDArray[Any]]


class Tally:
    """Running statistics. A game's `merit` is its payoff or, in matches, its share of the win."""

    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule
        rules, agents = schedule.rules, len(schedule.labels)
        self.shuffles = 0
        self.deals = 0
        self.by_agent: dict[str, Ratios] = {}
        self.by_place: dict[str, Ratios] = {}
        self.fate_counts = np.zeros((agents, len(FATES)))
        self.fate_payoffs = np.zeros((agents, len(FATES)))
        self.first, self.second = np.triu_indices(agents, 1)
        pairs = len(self.first)
        self.pair_of = np.zeros((agents, agents), np.int64)  # two agents' index among the pairs
        self.pair_of[self.first, self.second] = self.pair_of[self.second, self.first] = range(pairs)
        # Luck is weighed in points, which do not decide between the agents of a match.
        self.adjusts_merit = schedule.luck and not rules.match
        compared = ("merit", "luck_adjusted") if self.adjusts_merit else ("merit",)
        points = rules.largest_penalty
        self.differences = {by: Ratios(pairs, 1 if rules.match else 2 * points) for by in compared}
        self.head_to_head = {by: Ratios(pairs, 1 if rules.match else points) for by in compared}
        self.ratings = Ratings(agents)
        # For each pair, the shuffle that went best for its first agent, and for its second.
        self.extreme_leads = np.zeros((2, pairs))
        self.extreme_shuffles = np.full((2, pairs), -1)

    @property
    def merit(self) -> Ratios:
        """What the agents are ranked by."""
        return self.by_agent["win_rate" if self.schedule.rules.match else "points_per_deal"]

    def widest_interval(self) -> float:
        """The half-width that a precision applies to."""
        ratios = self.by_agent["luck_adjusted"] if self.adjusts_merit else self.merit
        return float(ratios.estimate().half_width.max())

    def add(self, rows: pl.DataFrame) -> None:
        """Take in the rows of some whole, consecutive shuffles, in their stored order."""
        column = _columns(rows, self.schedule)
        first_shuffle = int(column["shuffle"][0])
        column["shuffle"] = column["shuffle"] - first_shuffle
        shuffles = int(column["shuffle"][-1]) + 1
        # Every seat plays a game's first deal, so those rows stand for the games.
        opening = {name: values[column["deal"] == 0] for name, values in column.items()}
        self.shuffles += shuffles
        self.deals += int(column["new_deal"].sum())
        self._add_agents(column, opening, shuffles)
        self._add_places(column, opening, shuffles)
        if len(self.schedule.labels) > 1:
            self._add_pairs(opening, shuffles, first_shuffle)

    def _add_agents(self, deal: Columns, game: Columns, shuffles: int) -> None:
        rules, agents = self.schedule.rules, len(self.schedule.labels)
        per_deal = partial(_sums, deal["shuffle"], deal["agent"], (shuffles, agents))
        per_game = partial(_sums, game["shuffle"], game["agent"], (shuffles, agents))
        deals, games, lost = per_deal(), per_game(), ~deal["won"]
        first_drops = per_deal(deal["fate"] == FATES.index("first_drop"))
        middle_drops = per_deal(deal["fate"] == FATES.index("middle_drop"))
        # A quantity's jump is how far one seating can move its shuffle's mean. That is 0 for the
        # results of an agent that plays only itself, since they cancel exactly.
        contested, points = agents > 1, rules.largest_penalty
        turns = min(rules.max_turns, _USUAL_TURNS)
        quantities = [
            ("points_per_deal", per_deal(deal["payoff"]), deals, points * contested),
            ("win_rate", per_game(game["game_share"]), games, contested),
            ("deal_win_rate", per_deal(deal["deal_share"]), deals, contested),
            ("drop_rate", first_drops + middle_drops, deals, 1),
            ("first_drop_rate", first_drops, deals, 1),
            ("middle_drop_rate", middle_drops, deals, 1),
            ("points_when_losing", per_deal(deal["points"] * lost), per_deal(lost), points),
            ("turns_per_deal", per_deal(deal["deal_turns"]), deals, turns),
        ]
        if self.schedule.luck:
            adjusted = per_deal(deal["luck_adjusted"])
            quantities.append(("luck_adjusted", adjusted, deals, points * contested))
        for name, totals, counts, jump in quantities:
            self.by_agent.setdefault(name, Ratios(agents, jump)).add(totals, counts)
        for by, differences in self.differences.items():
            means = per_game(game[by]) / games
            differences.add(means[:, self.first] - means[:, self.second])
        per_fate = partial(_sums, deal["agent"], deal["fate"], (agents, len(FATES)))
        self.fate_counts += per_fate()
        self.fate_payoffs += per_fate(deal["payoff"])

    def _add_places(self, deal: Columns, game: Columns, shuffles: int) -> None:
        seats, points = self.schedule.rules.players, self.schedule.rules.largest_penalty
        for name, rows, values, jump in (
            ("points_per_deal", deal, "payoff", points * (seats - 1)),
            ("win_rate", game, "game_share", 1),
        ):
            sums = partial(_sums, rows["shuffle"], rows["place"], (shuffles, seats))
            self.by_place.setdefault(name, Ratios(seats, jump)).add(sums(rows[values]), sums())

    def _add_pairs(self, game: Columns, shuffles: int, first_shuffle: int) -> None:
        """Compares each two seats of a table that different agents hold."""
        rules = self.schedule.rules
        table = {name: values.reshape(-1, rules.players) for name, values in game.items()}
        left, right = np.triu_indices(rules.players, 1)
        rivals = table["agent"][:, left] != table["agent"][:, right]
        one, other = table["agent"][:, left][rivals], table["agent"][:, right][rivals]
        shuffle, pair = table["shuffle"][:, left][rivals], self.pair_of[one, other]
        per_pair = partial(_sums, shuffle, pair, (shuffles, len(self.first)))

        def lead(name: str) -> Any:
            """That of the pair's first agent, at each meeting."""
            return (table[name][:, left] - table[name][:, right])[rivals] * np.sign(other - one)

        # At two seats, half the gap between the payoffs is the payoff itself.
        scale, meetings = 1 if rules.match else 0.5, per_pair()
        leads = {by: per_pair(scale * lead(by)) for by in self.head_to_head}
        for by, head_to_head in self.head_to_head.items():
            head_to_head.add(leads[by], meetings)
        # A winner is ahead even of a loser who pays nothing.
        won_more = lead("game_share")
        ahead = np.sign(np.where(won_more != 0, won_more, lead("merit")))
        self.ratings.add(per_pair((ahead + 1) / 2), meetings)
        for side, signed in enumerate((leads["merit"], -leads["merit"])):
            better = signed.max(axis=0) > self.extreme_leads[side]
            self.extreme_leads[side, better] = signed.max(axis=0)[better]
            self.extreme_shuffles[side, better] = first_shuffle + signed.argmax(axis=0)[better]


def _sums(row: Any, column: Any, shape: tuple[int, int], values: Any = None) -> Floats:
    sums = np.bincount(row * shape[1] + column, values, shape[0] * shape[1])
    return sums.reshape(shape).astype(np.float64)


def _columns(rows: pl.DataFrame, schedule: Schedule) -> Columns:
    def coded(name: str, texts: tuple[str, ...]) -> pl.Expr:
        return pl.col(name).cast(pl.Enum(texts)).to_physical().cast(pl.Int64)

    column = {
        series.name: series.to_numpy()
        for series in rows.select(
            pl.col("shuffle", "game", "deal", "place", "points", "turns").cast(pl.Int64),
            "payoff",
            "won",
            coded("agent", schedule.labels),
            coded("fate", FATES),
        )
    }
    if schedule.luck:
        column["luck_adjusted"] = column["payoff"] - rows["luck"].to_numpy()
    new_deal = (np.diff(column["game"], prepend=-1) != 0) | (
        np.diff(column["deal"], prepend=0) != 0
    )
    column["new_deal"] = new_deal
    deal = np.cumsum(new_deal) - 1
    column["deal_turns"] = np.bincount(deal, column["turns"])[deal]
    column["deal_share"] = column["won"] / np.bincount(deal, column["won"])[deal]
    if schedule.rules.match:
        won = rows["match_won"].to_numpy()
        # Only a match's first deal is read for this, and every seat is in it.
        share = won / np.maximum(np.bincount(deal, won)[deal], 1)
        return column | {"game_share": share, "merit": share}
    return column | {"game_share": column["deal_share"], "merit": column["payoff"]}
