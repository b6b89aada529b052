"""Plays both branches of first drops in a pool, at a set standing.

A drop at a larger table changes who wins the deal, so it cannot be read off the deal played on.
Each branch ends with the deal, and `match_chances` values the standing that it leaves.
"""

import numpy as np
import polars as pl

from rummy_agents import Seating
from rummy_agents.rollouts import Hidden
from rummy_agents.rollouts.playing import BY_STANDING, play_positions
from rummy_env import DROP, Tables, Turn
from rummy_env.lowlevel import Array, records_of
from rummy_experiments.drop_studies.plan import AGENT, OPPONENTS
from rummy_experiments.drop_studies.play import StudyJob, described
from rummy_experiments.runner import Block, guard, load_agents

TABLE = "standings"


class StandingsJob(StudyJob):
    tables = (TABLE,)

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
            records, seed = (
                records_of(tables, rows),
                np.random.SeedSequence(block.rng.integers(2**63)),
            )
            branches = play_positions(
                records,
                rules,
                (None, DROP),
                agents,
                lineup,
                Hidden.TRUE,
                seed,
                1,
                BY_STANDING,
                watched,
            )
            chances = [branch.match_won for branch in branches]
        decisions = pl.DataFrame({"deal": ids[rows], **described(tables.observe(rows).observation)})
        return {
            TABLE: decisions.drop("features").with_columns(
                match=pl.lit(scenario.name),
                players=pl.lit(rules.players, pl.Int8),
                own_score=pl.lit(own, pl.Int16),
                opponent_score=pl.lit(other, pl.Int16),
                chance_playing=chances[0],
                chance_dropping=chances[1],
            )
        }
