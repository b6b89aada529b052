"""Checks the built-in drop card in real tournaments, single deals and whole pools.

python experiments/recipes/drop_tournaments.py
"""

from dataclasses import replace
from pathlib import Path

import polars as pl

from rummy_agents import load
from rummy_agents.drop import shipped_card
from rummy_agents.stats import mean_interval
from rummy_experiments import tournament

SEED = 7302
PLAYER = "ppo-v2"
SHUFFLES = {(None, 2): 10_000, (None, 6): 1_500, ("pool101", 2): 1_500, ("pool201", 2): 600}
SHUFFLES |= {("pool101", 6): 300, ("pool201", 6): 120}
RESULT = Path(__file__).parents[1] / "results/drop-study/tournaments.parquet"

if __name__ == "__main__":
    card = shipped_card()
    unmoved = replace(card, pools=tuple(replace(each, shift=0) for each in card.pools))
    rules = {"card": card, "card, unmoved": unmoved, "thumb": load("random:drop=thumb").drop_rule}
    found = []
    for (match, players), shuffles in SHUFFLES.items():
        for name, rule in rules.items():
            if match is None and rule is unmoved:
                continue
            # One seat with this rule, at a table of the same player with its own.
            agent = replace(load(PLAYER), label=name, drop_rule=rule)
            settings = {"players": players, "match": match, "deals": shuffles, "seed": SEED}
            rows = tournament(PLAYER, challenger=agent, table="rows", **settings).filter(deal=0)
            share = pl.col("match_won") / pl.col("match_won").sum().over("game")
            rows = rows.with_columns(result=share if match else "payoff").filter(agent=name)
            by_shuffle = rows.group_by("shuffle", maintain_order=True).agg(pl.mean("result"))
            mean, ci95 = mean_interval(by_shuffle["result"], 1 if match else 80)
            key = {"match": match, "players": players, "rule": name, "shuffles": shuffles}
            found.append(key | {"mean": mean, "ci95": ci95})
            print(found[-1], flush=True)
    pl.DataFrame(found).write_parquet(RESULT)
