"""How many times fewer shuffles a margin needs without luck, and whether it stays unbiased.

python experiments/recipes/luck_adjustment.py ppo-v1 expert --shuffles 3000
"""

import argparse

import numpy as np
import polars as pl

from rummy_agents.stats import mean_interval
from rummy_experiments import tournament

RUN = 100  # shuffles in each of the short runs whose intervals are checked

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent")
    parser.add_argument("opponent")
    parser.add_argument("--shuffles", type=int, default=3000)
    parser.add_argument("--players", type=int, default=2)
    parser.add_argument("--rules", default="default")
    given = parser.parse_args()
    lineup = [given.agent, *[given.opponent] * (given.players - 1)]
    settings = {"deals": given.shuffles, "rules": given.rules, "seed": 7200}
    rows = tournament(lineups=[lineup], luck=True, table="rows", **settings)
    rows = rows.filter(agent=given.agent)
    by_shuffle = rows.group_by("shuffle", maintain_order=True).agg(pl.mean("payoff", "luck"))
    plain, luck = by_shuffle["payoff"].to_numpy(), by_shuffle["luck"].to_numpy()
    adjusted = plain - luck
    picks = np.random.default_rng(0).integers(len(plain), size=(1000, len(plain)))
    low, high = np.quantile(plain[picks].var(1) / adjusted[picks].var(1), [0.025, 0.975])
    runs = [
        mean_interval(part, 80) for part in adjusted[: len(plain) // RUN * RUN].reshape(-1, RUN)
    ]
    covered = sum(abs(mean - adjusted.mean()) <= width for mean, width in runs)
    cells = ["{:+.2f} ± {:.2f}".format(*mean_interval(x, 0)) for x in (plain, adjusted, luck)]
    cells += [f"{plain.var() / adjusted.var():.2f} ({low:.2f} to {high:.2f})"]
    print(f"| {' v '.join(lineup[:2])} | {' | '.join(cells)} | {covered} of {len(runs)} |")
    for (place,), part in rows.sort("place").group_by("place", maintain_order=True):
        print(f"  place {place}: luck", "{:+.2f} ± {:.2f}".format(*mean_interval(part["luck"], 0)))
