"""Sums a tournament's rows into observations: one for each shuffle, with all its games.

Games that share a shuffle share their luck, so only whole shuffles are independent.
"""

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
        # The second argument of `Ratios` is how far one seating can move its shuffle's mean.
        # That is 0 for an agent that plays only itself, since its results cancel exactly.
        contested = agents > 1
        points = rules.largest_penalty
        self.shuffles = 0
        self.deals = 0
        self.by_agent = {
            "points_per_deal": Ratios(agents, points * contested),
            "win_rate": Ratios(agents, contested),
            "deal_win_rate": Ratios(agents, contested),
            "drop_rate": Ratios(agents, 1),
            "first_drop_rate": Ratios(agents, 1),
            "middle_drop_rate": Ratios(agents, 1),
            "points_when_losing": Ratios(agents, points),
            "turns_per_deal": Ratios(agents, min(rules.max_turns, _USUAL_TURNS)),
        }
        self.fate_counts = np.zeros((agents, len(FATES)))
        self.fate_payoffs = np.zeros((agents, len(FATES)))
        self.by_place = {
            "points_per_deal": Ratios(rules.players, points * (rules.players - 1)),
            "win_rate": Ratios(rules.players, 1),
        }
        self.first, self.second = np.triu_indices(agents, 1)
        pairs = len(self.first)
        self.pair_of = np.zeros((agents, agents), np.int64)  # two agents' index among the pairs
        self.pair_of[self.first, self.second] = self.pair_of[self.second, self.first] = range(pairs)
        self.differences = Ratios(pairs, 1 if rules.match else 2 * points)
        self.head_to_head = Ratios(pairs, 1 if rules.match else points)
        if schedule.luck:
            self.by_agent["luck_adjusted"] = Ratios(agents, points * contested)
        # Luck is weighed in points, which do not decide between the agents of a match.
        self.adjusts_merit = schedule.luck and not rules.match
        self.adjusted = {
            "difference": Ratios(pairs, 2 * points),
            "head_to_head": Ratios(pairs, points),
        }
        self.ratings = Ratings(agents)
        # For each pair, the shuffle that went best for its first agent, and for its second.
        self.extreme_leads = np.zeros((2, pairs))
        self.extreme_shuffles = np.full((2, pairs), -1)

    @property
    def merit(self) -> Ratios:
        """What the agents are ranked by."""
        return self.by_agent["win_rate" if self.schedule.rules.match else "points_per_deal"]

    @property
    def sharpest(self) -> Ratios:
        """The measure of merit that a precision applies to."""
        return self.by_agent["luck_adjusted"] if self.adjusts_merit else self.merit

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
        merits = self._add_agents(column, opening, shuffles)
        self.differences.add(merits[:, self.first] - merits[:, self.second])
        self._add_places(column, opening, shuffles)
        self._add_pairs(opening, shuffles, first_shuffle)

    def _add_agents(self, deal: Columns, game: Columns, shuffles: int) -> Floats:
        """Returns each agent's mean merit in each shuffle."""
        agents = len(self.schedule.labels)

        def per_deal(values: Any = None) -> Floats:
            return _sums(deal["shuffle"], deal["agent"], (shuffles, agents), values)

        def per_game(values: Any = None) -> Floats:
            return _sums(game["shuffle"], game["agent"], (shuffles, agents), values)

        deals, games = per_deal(), per_game()
        first_drops = per_deal(deal["fate"] == FATES.index("first_drop"))
        middle_drops = per_deal(deal["fate"] == FATES.index("middle_drop"))
        for name, totals, counts in (
            ("points_per_deal", per_deal(deal["payoff"]), deals),
            ("win_rate", per_game(game["game_share"]), games),
            ("deal_win_rate", per_deal(deal["deal_share"]), deals),
            ("drop_rate", first_drops + middle_drops, deals),
            ("first_drop_rate", first_drops, deals),
            ("middle_drop_rate", middle_drops, deals),
            ("points_when_losing", per_deal(deal["points"] * ~deal["won"]), per_deal(~deal["won"])),
            ("turns_per_deal", per_deal(deal["deal_turns"]), deals),
        ):
            self.by_agent[name].add(totals, counts)
        if self.schedule.luck:
            self.by_agent["luck_adjusted"].add(adjusted := per_deal(deal["adjusted"]), deals)
            means = adjusted / deals
            self.adjusted["difference"].add(means[:, self.first] - means[:, self.second])
        shape = (agents, len(FATES))
        self.fate_counts += _sums(deal["agent"], deal["fate"], shape)
        self.fate_payoffs += _sums(deal["agent"], deal["fate"], shape, deal["payoff"])
        return per_game(game["merit"]) / games

    def _add_places(self, deal: Columns, game: Columns, shuffles: int) -> None:
        shape = (shuffles, self.schedule.rules.players)
        for name, rows, values in (
            ("points_per_deal", deal, "payoff"),
            ("win_rate", game, "game_share"),
        ):
            keys = (rows["shuffle"], rows["place"], shape)
            self.by_place[name].add(_sums(*keys, rows[values]), _sums(*keys))

    def _add_pairs(self, game: Columns, shuffles: int, first_shuffle: int) -> None:
        """Compares each two seats of a table that different agents hold."""
        rules, agents = self.schedule.rules, len(self.schedule.labels)
        if agents == 1:
            return
        agent, merit, share, shuffle = (
            game[name].reshape(-1, rules.players)
            for name in ("agent", "merit", "game_share", "shuffle")
        )
        left, right = np.triu_indices(rules.players, 1)
        rivals = agent[:, left] != agent[:, right]
        one, other = agent[:, left][rivals], agent[:, right][rivals]
        lead = (merit[:, left] - merit[:, right])[rivals] * np.sign(other - one)
        # A winner is ahead even of a loser who pays nothing.
        won_more = (share[:, left] - share[:, right])[rivals] * np.sign(other - one)
        ahead = np.sign(np.where(won_more != 0, won_more, lead))
        keys = (shuffle[:, left][rivals], self.pair_of[one, other], (shuffles, len(self.first)))
        meetings = _sums(*keys)
        # At two seats, half the gap between the payoffs is the payoff itself.
        leads = _sums(*keys, lead if rules.match else lead / 2)
        self.head_to_head.add(leads, meetings)
        if self.adjusts_merit:
            adjusted = game["adjusted"].reshape(-1, rules.players)
            gaps = (adjusted[:, left] - adjusted[:, right])[rivals] * np.sign(other - one)
            self.adjusted["head_to_head"].add(_sums(*keys, gaps / 2), meetings)
        self.ratings.add(_sums(*keys, (ahead + 1) / 2), meetings)
        for side, signed in enumerate((leads, -leads)):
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
        column["adjusted"] = column["payoff"] - rows["luck"].to_numpy()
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
