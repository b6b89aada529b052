"""Makes the positions of the exam, and checks that its intervals hold.

    python experiments/recipes/positions_v1.py make OUT.parquet
    python experiments/recipes/positions_v1.py coverage

The released file never changes, so `make` writes wherever it is told.
"""

import sys
from collections.abc import Container
from typing import NamedTuple

import numpy as np
import polars as pl

from rummy_agents import Seating, load, move_values, rollout
from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN, Rules, Tables, Turn, View
from rummy_env.lowlevel import Array
from rummy_experiments.scoring.exam import KINDS, SHARES, graded, losses_by_kind

SEED = int.from_bytes(b"positions-v1 deals")  # no tournament or training run takes one so large
PLAYERS = ("value-v2", "ppo-v2", "ppo-v0", "expert-v0", "minscore-v0", "mindist-v0")
OTHERS = ("value-v1", "value-v2:choice=sample", "expert-v0:drop=thumb", "random-v0")
DEALS = {2: 6000, 3: 1500, 4: 1200, 6: 900}
# How many drops, draws and discards are taken from the deals at each table size.
QUOTAS = {2: (150, 130, 330), 3: (45, 25, 60), 4: (45, 25, 60), 6: (45, 25, 60)}
CLOSE = 15  # points: a turn whose drop is no further behind than this counts as a drop decision
ROLLOUTS = 4608


class Pool(NamedTuple):
    """Every decision of the deals at one table size, in the order of play."""

    players: int
    deal: Array
    place: Array
    values: Array
    kind: Array
    answers: dict[str, Array]


def play(players: int, wanted: Container[int] = ()) -> tuple[list[Array], dict[int, View]]:
    """Each decision's deal, place, observation and mask, and the views of those `wanted`."""
    rng, count = np.random.default_rng([SEED, players]), DEALS[players]
    tables = Tables(count, Rules(players=players), SEED + players, auto_deal=False)
    seating = Seating(tables, PLAYERS, rng.integers(len(PLAYERS), size=(count, players)), rng)
    steps: list[tuple[Array, ...]] = []
    views = {}

    def note(rows: Array, turn: Turn, _: Array | None) -> bool:
        live, before = turn.seat >= 0, sum(len(step[0]) for step in steps)
        for number, row in enumerate(rows[live].tolist(), before):
            if number in wanted:
                views[number] = tables.view(row)
        places = (turn.seat - turn.outcome["first_seat"]) % players
        steps.append((rows[live], places[live], turn.observation[live], turn.action_mask[live]))
        return False

    seating.play_until(note, tables.reset())
    return [np.concatenate(column) for column in zip(*steps, strict=True)], views


def pool_of(players: int, agents: tuple[str, ...]) -> Pool:
    (deal, place, observations, masks), _ = play(players)
    values = move_values(observations, masks)
    wins = masks[:, DECLARE] != 0  # nothing beats a sure win, whatever the networks say
    values[wins] = np.minimum(values[wins], values[wins, DECLARE, None])
    playing_on = np.fmax(values[:, DRAW_CLOSED], values[:, TAKE_OPEN])
    kind = np.select([playing_on - values[:, DROP] < CLOSE, masks[:, DRAW_CLOSED] != 0], [0, 1], 2)
    rng = np.random.default_rng(SEED)
    answers = {name: load(name).act(observations, masks, rng) for name in agents}
    return Pool(players, deal, place, values, kind, answers)


def inclusion_probabilities(pool: Pool) -> Array:
    """Half of each quota goes evenly, and half by how much the players lose at a decision."""
    losses = [losses_by_kind(pool.values, pool.answers[name])["all"] for name in PLAYERS]
    stakes, found = np.sqrt(np.mean(np.square(losses), axis=0)), np.zeros(len(pool.kind))
    for kind, quota in enumerate(QUOTAS[pool.players]):
        among = pool.kind == kind
        found[among] = quota * (1 / among.sum() + stakes[among] / stakes[among].sum()) / 2
    return found


def sample(pool: Pool, probabilities: Array, rng: np.random.Generator) -> pl.DataFrame:
    """A systematic sample along shuffled deals, so that a deal seldom gives two positions."""
    order = np.argsort(rng.permutation(DEALS[pool.players])[pool.deal], kind="stable")
    marks = np.arange(sum(QUOTAS[pool.players])) + rng.random()
    chosen = order[np.searchsorted(np.cumsum(probabilities[order]), marks)]
    return pl.DataFrame(
        {
            "decision": chosen,
            "kind": np.array(KINDS[1:])[pool.kind[chosen]],
            "players": pool.players,
            "place": pool.place[chosen],
            "weight": 1 / (probabilities[chosen] * DEALS[pool.players] * pool.players),
        }
    )


def labelled(players: int) -> pl.DataFrame:
    pool = pool_of(players, PLAYERS)
    chosen = sample(pool, inclusion_probabilities(pool), np.random.default_rng([SEED, players, 1]))
    numbers = chosen["decision"].to_list()
    views, values = play(players, set(numbers))[1], pool.values[numbers]
    widths = np.full(len(numbers), np.nan)
    for at in np.flatnonzero(chosen["kind"] == "drop"):
        # The roll-outs value the better draw. The other keeps its distance from it.
        draws = values[at, DRAW_CLOSED:DROP]
        better = DRAW_CLOSED + int(np.nanargmax(draws))
        outcomes = rollout(views[numbers[at]], better, "ppo-v2", ROLLOUTS, seed=numbers[at])
        mean, widths[at] = outcomes.mean()
        draws += mean - values[at, better]
    print(f"{players} players: {pool.deal[numbers].size} positions", flush=True)
    return chosen.drop("decision").with_columns(
        view=pl.Series([views[number].to_json() for number in numbers]),
        values=values.round(3),
        rollout_ci95=pl.Series(widths.round(3)).fill_nan(None),
    )


def coverage(exams: int = 400) -> None:
    """How often an exam's interval holds the score over the whole pool, by the networks' values."""
    agents, rng = PLAYERS[1:] + OTHERS, np.random.default_rng(0)
    pools = [pool_of(players, PLAYERS + OTHERS) for players in SHARES]
    probabilities = [inclusion_probabilities(pool) for pool in pools]
    losses = {a: [losses_by_kind(pool.values, pool.answers[a]) for pool in pools] for a in agents}
    per_deal = [SHARES[n] / (DEALS[n] * n) for n in SHARES]
    hits = {(agent, kind): 0 for agent in agents for kind in KINDS}
    for _ in range(exams):
        parts = [sample(*each, rng) for each in zip(pools, probabilities, strict=True)]
        exam = pl.concat(parts)
        for agent, kind in hits:
            lost = [each[kind] for each in losses[agent]]
            truth = np.dot([each.sum() for each in lost], per_deal)
            own = [each[part["decision"]] for each, part in zip(lost, parts, strict=True)]
            row = graded(exam, np.concatenate(own)).row
            hits[agent, kind] += abs(row["score"] - truth) <= row["ci95"]
    for agent in agents:
        print(agent, {kind: f"{hits[agent, kind] / exams:.1%}" for kind in KINDS})


if __name__ == "__main__":
    if sys.argv[1] == "coverage":
        coverage()
    else:
        made = pl.concat([labelled(players) for players in SHARES])
        mixed = made[np.random.default_rng(SEED).permutation(len(made))]
        mixed.write_parquet(
            sys.argv[2], compression_level=19, metadata={"rummy-env": "positions-v1"}
        )
