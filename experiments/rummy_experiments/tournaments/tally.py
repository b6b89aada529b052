"""Sums a tournament's rows into observations: one for each shuffle, with all its games.

Games that share a shuffle share their luck, so only whole shuffles are independent.
"""

from functools import partial
from typing import Any

import numpy as np
import polars as pl
import scipy
from numpy.typing import NDArray

from rummy_agents.stats import Estimate, Floats, Ratios, unseen_effect
from rummy_experiments.tournaments.plan import Schedule

# How a deal can end for a seat. Each row is exactly one of these.
FATES = ("won", "lost", "first_drop", "middle_drop", "wrong_declaration", "forfeit")
_USUAL_TURNS = 20  # few deals between sensible players are longer
ELO_PER_LOGIT = 400 / np.log(10)

Columns = dict[str, NDArray[Any]]


class Tally:
    """Running statistics. A game's `merit` is its payoff or, in matches, its share of the win."""

    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule
        rules, agents = schedule.rules, len(schedule.labels)
        self.ranked_by = "win_rate" if rules.match else "points_per_deal"
        self.shuffles = self.deals = 0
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

    def widest_interval(self) -> float:
        """The half-width that a precision applies to."""
        ratios = self.by_agent["luck_adjusted" if self.adjusts_merit else self.ranked_by]
        return float(ratios.estimate().half_width.max())

    def add(self, rows: pl.DataFrame) -> None:
        """Take in the rows of some whole, consecutive shuffles, in their stored order."""
        column = _columns(rows, self.schedule)
        shuffles = int(column["shuffle"][-1]) + 1
        # Every seat plays a game's first deal, so those rows stand for the games.
        opening = {name: values[column["deal"] == 0] for name, values in column.items()}
        self.shuffles += shuffles
        self.deals += int((column["place"] == 0).sum())
        self._add_agents(column, opening, shuffles)
        self._add_places(column, opening, shuffles)
        if len(self.schedule.labels) > 1:
            self._add_pairs(opening, shuffles, rows["shuffle"][0])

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
    """The rows with agents and fates as numbers, and with what each takes from its whole deal."""
    match, one_deal = schedule.rules.match, ("game", "deal")

    def share(name: str) -> pl.Expr:
        return pl.col(name) / pl.sum(name).over(one_deal).clip(1)

    # A game's share is read only from its first deal, and every seat is in that.
    game_share = share("match_won" if match else "won")
    columns = rows.select(
        pl.col("deal", "place", "points", "payoff", "won"),
        shuffle=pl.col("shuffle") - pl.first("shuffle"),
        agent=pl.col("agent").cast(pl.Enum(schedule.labels)).to_physical().cast(pl.Int64),
        fate=pl.col("fate").cast(pl.Enum(FATES)).to_physical(),
        deal_turns=pl.sum("turns").over(one_deal),
        deal_share=share("won"),
        game_share=game_share,
        merit=game_share if match else "payoff",
        luck_adjusted=pl.col("payoff") - (pl.col("luck") if schedule.luck else 0),
    )
    return {series.name: series.to_numpy() for series in columns}


class Ratings:
    """Bradley-Terry ratings on the Elo scale, from who finished ahead of whom.

    Pairs are in the order of `np.triu_indices`, and wins are those of a pair's first agent.
    """

    def __init__(self, agents: int) -> None:
        first, second = np.triu_indices(agents, 1)
        self._design = np.eye(agents)[first] - np.eye(agents)[second]
        self._observations = 0
        self.wins = np.zeros(len(first))
        self.meetings = np.zeros(len(first))
        self._products = np.zeros((len(first), len(first)))

    def add(self, wins: Floats, meetings: Floats) -> None:
        """Take in shuffles, shaped (shuffles, pairs). Each has the same meetings."""
        self._observations += len(wins)
        self.wins += wins.sum(axis=0)
        self.meetings += meetings.sum(axis=0)
        self._products += wins.T @ wins

    def estimate(self) -> Estimate:
        """Ratings that average 0, or NaN if no chain of meetings links all the agents."""
        met = self.meetings > 0
        design, agents, n = self._design[met], self._design.shape[1], self._observations
        if not met.any() or np.linalg.matrix_rank(design) < agents - 1:
            return Estimate(np.full(agents, np.nan), np.full(agents, np.nan))
        # One imagined tie for each pair keeps the rating of an unbeaten agent finite.
        wins, meetings = self.wins[met] + 0.5, self.meetings[met] + 1
        strength = np.zeros(agents)
        for _ in range(200):
            chance = scipy.special.expit(design @ strength)
            information = design.T @ (design * (meetings * chance * (1 - chance))[:, None])
            sensitivity = np.linalg.pinv(information, rcond=1e-12, hermitian=True) @ design.T
            step = sensitivity @ (wins - meetings * chance)
            strength += step / max(1.0, np.abs(step).max())
            if np.abs(step).max() < 1e-10:
                break
        if n < 2:
            return Estimate(ELO_PER_LOGIT * strength, np.full(agents, np.inf))

        # The sandwich estimate: the model's own variance would take games to be independent.
        spread = (self._products - np.outer(self.wins, self.wins) / n)[np.ix_(met, met)]
        spread *= n / (n - 1)
        deviation = np.sqrt(np.maximum(spread.diagonal(), 0) / n)
        least = (
            n * unseen_effect(self.meetings[met] / n, deviation, n) / scipy.special.ndtri(0.975)
        ) ** 2
        np.fill_diagonal(spread, np.maximum(spread.diagonal(), least))
        error = np.sqrt(np.sum((sensitivity @ spread) * sensitivity, axis=1))
        return Estimate(
            ELO_PER_LOGIT * strength, ELO_PER_LOGIT * scipy.special.stdtrit(n - 1, 0.975) * error
        )
