"""Makes the positions of the exam, and checks its intervals and its order of agents.

    python experiments/recipes/positions_v1.py make OUT.parquet
    python experiments/recipes/positions_v1.py coverage
    python experiments/recipes/positions_v1.py agreement FOLDER [MORE AGENTS]

The released file never changes, so `make` writes wherever it is told.
"""

import sys
from collections.abc import Container
from typing import NamedTuple

import numpy as np
import polars as pl
import scipy

from rummy_agents import Seating, load, move_values, rollout
from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN, Rules, Tables, Turn, View, layout
from rummy_env.lowlevel import Array
from rummy_experiments import score
from rummy_experiments.scoring.exam import (
    KINDS,
    SHARES,
    UNUSABLE,
    graded,
    mistakes_in,
    shares_of_loss,
)
from rummy_experiments.scoring.report import shown

SEED = int.from_bytes(b"positions-v1 deals")  # no tournament or training run takes one so large
PLAYERS = ("value-v2", "ppo-v2", "ppo-v0", "expert-v0", "minscore-v0", "mindist-v0")
OVER_DROPPER = "expert-v0:drop=thumb"  # none of the players drops a good hand, but others will
OTHERS = ("value-v1", "value-v2:choice=sample", "random-v0")
VARIANTS = ("expert-v0:drop=never", "mindist-v0:drop=expert", "minscore-v0:drop=thumb")
DEALS = {2: 6000, 3: 1500, 4: 1200, 6: 900}
# How many drops, draws and discards are taken from the deals at each table size.
QUOTAS = {2: (130, 200, 280), 3: (40, 40, 50), 4: (40, 40, 50), 6: (45, 35, 50)}
CLOSE = 15  # points: a turn whose drop is no further behind than this counts as a drop decision
ROLLOUTS = 4608


class Pool(NamedTuple):
    """Every decision of the deals at one table size, in the order of play."""

    players: int
    deal: Array
    place: Array
    turns: Array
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
    turns = layout.fields(observations)["turns"][:, 0].astype(np.int64)
    return Pool(players, deal, place, turns, values, kind, answers)


def inclusion_probabilities(pool: Pool) -> Array:
    """Half of each quota goes evenly, and half by how much the players lose at a decision."""
    losses = [mistakes_in(pool.values, pool.answers[name])["all"] for name in PLAYERS]
    losses.append(mistakes_in(pool.values, pool.answers[OVER_DROPPER])["all"] / 2)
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
            "turns": pool.turns[chosen],
            "weight": 1 / (probabilities[chosen] * DEALS[pool.players] * pool.players),
        }
    )


def labelled(players: int) -> pl.DataFrame:
    pool = pool_of(players, (*PLAYERS, OVER_DROPPER))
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


def true_score(pool: Pool, mistakes: pl.DataFrame, kind: str) -> float:
    """The pool's part of the score, from every one of its decisions."""
    weights = np.full(len(mistakes), SHARES[pool.players] / (DEALS[pool.players] * pool.players))
    lost, wrong_drops = mistakes.select(kind, "wrong_drop").to_numpy().T
    return shares_of_loss(weights, pool.turns, lost, wrong_drops).sum()


def coverage(exams: int = 200) -> None:
    """How often an exam's interval holds the score over the whole pool, by the networks' values."""
    rng = np.random.default_rng(0)
    pools = [pool_of(players, (*PLAYERS, OVER_DROPPER, *OTHERS)) for players in SHARES]
    for pool in pools:  # a ppo that also drops at random, and an agent that never answers
        drops = ~np.isnan(pool.values[:, DROP]) & (rng.random(len(pool.kind)) < 0.2)
        pool.answers["erratic"] = np.where(drops, DROP, pool.answers["ppo-v2"])
        pool.answers["unusable"] = np.full(len(pool.kind), UNUSABLE)
    probabilities = [inclusion_probabilities(pool) for pool in pools]
    drawn = [
        [sample(*each, rng) for each in zip(pools, probabilities, strict=True)]
        for _ in range(exams)
    ]
    for agent in list(pools[0].answers)[1:]:
        mistakes = [mistakes_in(pool.values, pool.answers[agent]) for pool in pools]
        hits = dict.fromkeys(KINDS, 0)
        for kind in KINDS:
            truth = sum(true_score(*each, kind) for each in zip(pools, mistakes, strict=True))
            for parts in drawn:
                own = pl.concat(
                    each[part["decision"]] for each, part in zip(mistakes, parts, strict=True)
                )
                row = graded(pl.concat(parts), own[kind], own["wrong_drop"]).row
                hits[kind] += abs(row["score"] - truth) <= row["ci95"]
        print(agent, {kind: f"{hits[kind] / exams:.1%}" for kind in KINDS}, flush=True)


def agreement(folder: str, *more: str) -> None:
    """Each agent's score in the exam beside that in suite-v1's two-player task."""
    agents = [*PLAYERS, OVER_DROPPER, *OTHERS, *VARIANTS, *more]
    games = score(agents, tasks=["two-players"], out=folder)
    exam = score(agents, suite="positions-v1", tasks=["all"], out=folder)
    pairs = zip(games.to_dicts(), exam.to_dicts(), strict=True)
    for won, lost in sorted(pairs, key=lambda pair: -pair[0]["score"]):
        at_two = lost | lost["by_players"][0]
        print(f"| `{won['agent']}` | {shown(won)} | {shown(lost)} | {shown(at_two)} |")
    correlation = scipy.stats.spearmanr(games["score"], -exam["score"]).statistic
    print(f"Spearman's correlation over {len(agents)} agents: {correlation:.3f}")


if __name__ == "__main__":
    if sys.argv[1] == "coverage":
        coverage()
    elif sys.argv[1] == "agreement":
        agreement(*sys.argv[2:])
    else:
        made = pl.concat([labelled(players) for players in SHARES])
        mixed = made[np.random.default_rng(SEED).permutation(len(made))]
        mixed.write_parquet(
            sys.argv[2], compression_level=19, metadata={"rummy-env": "positions-v1"}
        )
