"""Plays the stages of a study, block by block.

Seat 0 never drops, and every decision in which it could is recorded. Nobody can react to a drop
before it is made, so a rule's result is the price at the first decision where it drops, or else
the way in which the deal ended.
"""

import functools
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

import numpy as np
import polars as pl

from rummy_agents import Seating
from rummy_agents.agent import never
from rummy_agents.drop import expert_drops, model_features
from rummy_agents.rollouts import BY_STANDING, Hidden, play_positions
from rummy_env import DROP, Rules, Status, Tables, Turn, layout
from rummy_env.cards import CARD_KINDS, HAND_SIZE
from rummy_env.files import atomic_path
from rummy_env.lowlevel import Array, records_of
from rummy_experiments.drop_studies.forks import Forks
from rummy_experiments.drop_studies.plan import AGENT, FORMAT, OPPONENTS, Plan, Scenario
from rummy_experiments.runner import Block, BlockFolder, Entrant, guard, load_agents, run_blocks

Progress = Callable[[str, int, int], None]  # the stage, its blocks played, and all its blocks
WORK = ".stages"  # a folder that lasts until the study is complete
BLOCK_DEALS = 2_500
TABLES = ("deals", "decisions")
# Each stage has deal ids of its own, far from those that a tournament uses.
_STAGE_IDS = 10**12
_MOVE_TIMEOUT = 30.0


@dataclass(frozen=True)
class StudyJob:
    entrants: tuple[Entrant, ...]
    stage: int
    scenarios: Sequence[Scenario]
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
                found.append({"deal": ids[at], **self.describe_decisions(seen), **verdicts})
            return turn.deal_done

        seating.play_until(record, turn)
        columns = {name: np.concatenate([part[name] for part in found]) for name in found[0]}
        decisions = pl.DataFrame(columns).sort("deal", "turn")
        deals = pl.DataFrame({"deal": ids}).with_columns(
            scenario=pl.lit(scenario.name), **self.describe_deals(scenario.rules, outcomes)
        )
        return {"deals": deals, "decisions": decisions}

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
            for column, at in scenario.judges.items()
            if agents[at].strategy is None  # a strategy may remember
        }
        seated, player, others = list(agents), scenario.player, scenario.opponents
        seated[player] = replace(agents[player], drop_rule=never, drop_function=None)
        if scenario.opponents_drop != "own":
            by_model = functools.partial(expert_drops, model=self.model)
            rule = never if scenario.opponents_drop == "never" else by_model
            seated[others] = replace(agents[others], drop_rule=rule, drop_function=None)
        lineup, watched = [player] + [others] * (players - 1), guard(self.entrants, seated, block)
        return Seating(tables, seated, lineup, playing_rng, guard=watched), asking

    def describe_decisions(self, observations: Array) -> dict[str, Array]:
        """The columns of `decisions.parquet`. Distance, jokers and pure count the open card."""
        seen = layout.fields(observations)
        can_take = seen["can_take"] != 0
        open_joker = seen["jokers"][np.arange(len(seen)), seen["open_card"]] != 0
        nearest = np.minimum(seen["distance"], seen["take_distance"])
        cards = np.tile(np.arange(CARD_KINDS, dtype=np.int8), len(seen)).repeat(
            seen["hand"].ravel()
        )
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

    def describe_deals(self, rules: Rules, outcomes: Array) -> dict[str, Array]:
        """The columns of `deals.parquet`."""
        return {
            "players": np.full(len(outcomes), rules.players, np.int8),
            "max_points": np.full(len(outcomes), rules.max_points, np.int16),
            **{name: outcomes[name][:, 0].copy() for name in ("payoff", "points", "won")},
        }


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
        described = self.describe_decisions(tables.observe(rows).observation)
        standings = pl.DataFrame({"deal": ids[rows], **described}).with_columns(
            match=pl.lit(scenario.name),
            players=pl.lit(rules.players, pl.Int8),
            own_score=pl.lit(own, pl.Int16),
            opponent_score=pl.lit(other, pl.Int16),
            chance_playing=chances[0],
            chance_dropping=chances[1],
        )
        return {"standings": standings.drop("features")}


@dataclass
class Stages:
    """Plays a study's stages on the runner, and gathers them into its data set."""

    plan: Plan
    home: BlockFolder
    workers: int = 1
    cluster: str | None = None
    progress: Progress | None = None
    kept: list[str] = field(default_factory=list)

    def run(self, name: str, job: StudyJob) -> list[pl.DataFrame]:
        """Play or resume a stage, and return the job's tables."""
        model, weights = job.model, None
        if model is not None:
            weights = {array: model[array][0].tolist() for array in model.dtype.names or ()}
        digest = hashlib.sha256(repr(weights).encode()).hexdigest()
        identity = self.plan.identity() | {"stage": name, "model": digest}
        blocks, progress = len(job.blocks), self.progress or (lambda *_: None)

        def stored(done: int) -> None:
            self.home.claim({str(folder.path / name): each for name, each in folder.inputs.items()})
            progress(name, done, blocks)

        with BlockFolder(self.home.path / WORK / name, FORMAT, identity, job.tables) as folder:
            progress(name, 0, blocks)
            run_blocks(
                job,
                folder,
                blocks=blocks,
                seed=self.plan.seed,
                entrants=job.entrants,
                workers=self.workers,
                cluster=self.cluster,
                timeout=_MOVE_TIMEOUT,
                progress=stored,
            )
            return [pl.read_parquet(folder.table(table), glob=False) for table in job.tables]

    def keep(self, name: str, forks: Forks, **columns: Array) -> None:
        """Add a stage to the data set, with these further columns of its decisions."""
        deals = forks.deals.select(pl.lit(name).alias("stage"), pl.all())
        labels = deals.select("stage", "scenario", "players")[forks.deal_of]
        decisions = labels.hstack(forks.decisions.select(pl.exclude("features")))
        for table, frame in zip(TABLES, (deals, decisions.with_columns(**columns)), strict=True):
            frame.write_parquet(self._kept(name, table), compression="lz4")
        self.kept.append(name)

    def write_data_set(self) -> None:
        for table in TABLES:
            parts = [pl.scan_parquet(self._kept(name, table), glob=False) for name in self.kept]
            with atomic_path(self.home.table(table)) as temporary:
                pl.concat(parts, how="diagonal").sink_parquet(temporary)

    def _kept(self, name: str, table: str) -> Path:
        return (self.home.path / WORK / f"{name}.{table}.parquet").absolute()
