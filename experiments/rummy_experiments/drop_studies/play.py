"""Plays one block of a study.

Seat 0 never drops, and every decision in which it could is recorded. Nobody can react to a drop
before it is made, so a rule's result is the price at the first decision where it drops, or else
the way in which the deal ended.
"""

import functools
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import polars as pl

from rummy_agents import Seating
from rummy_agents.agent import never
from rummy_agents.drop import expert_drops, model_features
from rummy_agents.rollouts import BY_STANDING, Hidden, play_positions
from rummy_env import DROP, Status, Tables, Turn, layout
from rummy_env.cards import CARD_KINDS, HAND_SIZE
from rummy_env.lowlevel import Array, records_of
from rummy_experiments.drop_studies.plan import AGENT, OPPONENTS, Scenario, judges
from rummy_experiments.runner import Block, Entrant, guard, load_agents

BLOCK_DEALS = 2_500
TABLES = ("deals", "decisions")
# Each stage has deal ids of its own, far from those that a tournament uses.
_STAGE_IDS = 10**12


@dataclass(frozen=True)
class StudyJob:
    entrants: tuple[Entrant, ...]
    stage: int
    scenarios: tuple[Scenario, ...]
    model: Array | None = None  # by which opponents may drop
    tables: ClassVar[tuple[str, ...]] = TABLES

    @property
    def blocks(self) -> list[tuple[Scenario, int]]:
        """Each block's scenario and number of deals."""
        return [
            (scenario, min(BLOCK_DEALS, scenario.deals - start))
            for scenario in self.scenarios
            for start in range(0, scenario.deals, BLOCK_DEALS)
        ]

    def deals_of(self, block: Block) -> tuple[Scenario, Array]:
        scenario, count = self.blocks[block.number]
        first = (self.stage + 1) * _STAGE_IDS + block.number * BLOCK_DEALS
        return scenario, first + np.arange(count)

    def play(self, block: Block) -> dict[str, pl.DataFrame]:
        scenario, ids = self.deals_of(block)
        tables = Tables(len(ids), scenario.rules, block.seed, auto_deal=False)
        turn = tables.reset(ids)
        seating, asking = self._seat(tables, scenario, block)

        outcomes = turn.outcome.copy()
        found: list[dict[str, Array]] = []

        def record(rows: Array, turn: Turn, _: Array | None) -> Array:
            outcomes[rows[turn.deal_done]] = turn.outcome[turn.deal_done]
            asked = ~turn.deal_done & (turn.seat == 0) & (turn.action_mask[:, DROP] != 0)
            if asked.any() or not found:
                at, seen, masks = rows[asked], turn.observation[asked], turn.action_mask[asked]
                verdicts = {
                    column: judge.decide(at, at * 0, seen, masks) == DROP
                    for column, judge in asking.items()
                }
                found.append({"deal": ids[at], **described(seen), **verdicts})
            return turn.deal_done

        seating.play_until(record, turn)
        columns = {name: np.concatenate([part[name] for part in found]) for name in found[0]}
        decisions = pl.DataFrame(columns).sort("deal", "turn")
        return {"deals": _deals(scenario, ids, outcomes), "decisions": decisions}

    def _seat(
        self, tables: Tables, scenario: Scenario, block: Block
    ) -> tuple[Seating, dict[str, Seating]]:
        """Those who play, and by column, those who are only asked whether they would drop."""
        agents, players = load_agents(self.entrants, block), scenario.rules.players
        # Judges have their own generator, so that scoring a rule changes no deal.
        playing_rng, judging_rng = block.rng.spawn(2)
        watched = guard(self.entrants, agents, block)
        asking = {
            column: Seating(tables, agents, [at] * players, judging_rng, guard=watched)
            for column, (at, _) in judges(self.entrants).items()
            if scenario.judged and agents[at].strategy is None  # a strategy may remember
        }
        seated, player, others = list(agents), scenario.player, scenario.opponents
        seated[player] = replace(agents[player], drop_rule=never, drop_function=None)
        if scenario.opponents_drop != "own":
            by_model = functools.partial(expert_drops, model=self.model)
            rule = never if scenario.opponents_drop == "never" else by_model
            seated[others] = replace(agents[others], drop_rule=rule, drop_function=None)
        lineup, watched = [player] + [others] * (players - 1), guard(self.entrants, seated, block)
        return Seating(tables, seated, lineup, playing_rng, guard=watched), asking


def described(observations: Array) -> dict[str, Array]:
    """The columns of `decisions.parquet`. Distance, jokers and pure count the open card."""
    seen = layout.fields(observations)
    can_take = seen["can_take"] != 0
    open_joker = seen["jokers"][np.arange(len(seen)), seen["open_card"]] != 0
    nearest = np.minimum(seen["distance"], seen["take_distance"])
    cards = np.tile(np.arange(CARD_KINDS, dtype=np.int8), len(seen)).repeat(seen["hand"].ravel())
    small = {
        "turn": seen["turns"][:, 0] + 1,
        "place": -seen["first_seat"] % seen["players"],
        "opponents_in": (seen["status"] == Status.PLAYING).sum(axis=1) - 1,
        "cut_card": seen["cut_card"],
        "open_card": seen["open_card"],
        "distance": np.where(can_take, nearest, seen["distance"]),
        "jokers": seen["joker_count"] + (can_take & open_joker),
    }
    return {name: values.astype(np.int8) for name, values in small.items()} | {
        "pure": (seen["pure"] == 1) | (seen["take_pure"] == 1),
        "hand": cards.reshape(-1, HAND_SIZE),
        "hand_points": np.minimum(seen["points"], seen["max_points"]),
        "price": seen["drop_price"].copy(),
        "features": model_features(observations),
    }


def _deals(scenario: Scenario, ids: Array, outcomes: Array) -> pl.DataFrame:
    return pl.DataFrame({"deal": ids}).with_columns(
        scenario=pl.lit(scenario.name),
        players=pl.lit(scenario.rules.players, pl.Int8),
        max_points=pl.lit(scenario.rules.max_points, pl.Int16),
        payoff=outcomes["payoff"][:, 0].copy(),
        points=outcomes["points"][:, 0].copy(),
        won=outcomes["won"][:, 0].copy(),
    )


class StandingsJob(StudyJob):
    """Plays both branches of first drops in a pool, at a set standing.

    A drop at a larger table changes who wins the deal, so it cannot be read off the deal played
    on. Each branch ends with the deal, and `match_chances` values the standing that it leaves.
    """

    tables = ("standings",)

    def play(self, block: Block) -> dict[str, pl.DataFrame]:
        scenario, ids = self.deals_of(block)
        assert scenario.standing is not None
        rules, (own, other) = scenario.rules, scenario.standing
        tables = Tables(len(ids), rules, block.seed, auto_deal=False)
        turn = tables.reset(ids, standing=[own, *[other] * (rules.players - 1)])
        agents = load_agents(self.entrants, block)
        watched = guard(self.entrants, agents, block)
        lineup = np.array([AGENT, *[OPPONENTS] * (rules.players - 1)])
        asked = np.zeros(len(ids), bool)

        def at_first_turn(rows: Array, turn: Turn, _: Array | None) -> Array:
            asked[rows] = (turn.seat == 0) & ~turn.deal_done
            stops: Array = asked[rows] | turn.deal_done
            return stops

        Seating(tables, agents, lineup, block.rng, guard=watched).play_until(at_first_turn, turn)
        rows, chances = np.flatnonzero(asked), [np.zeros(0)] * 2
        if len(rows):
            seed = np.random.SeedSequence(block.rng.integers(2**63))
            how = agents, lineup, Hidden.TRUE, seed, 1, BY_STANDING, watched
            branches = play_positions(records_of(tables, rows), rules, (None, DROP), *how)
            chances = [branch.match_won for branch in branches]
        decisions = pl.DataFrame({"deal": ids[rows], **described(tables.observe(rows).observation)})
        standings = decisions.drop("features").with_columns(
            match=pl.lit(scenario.name),
            players=pl.lit(rules.players, pl.Int8),
            own_score=pl.lit(own, pl.Int16),
            opponent_score=pl.lit(other, pl.Int16),
            chance_playing=chances[0],
            chance_dropping=chances[1],
        )
        return {"standings": standings}
