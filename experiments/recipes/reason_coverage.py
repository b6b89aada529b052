"""How many mistakes of weak agents get a specific reason.

python experiments/recipes/reason_coverage.py --players 2
"""

import argparse
import tempfile

import polars as pl

from rummy_agents.evaluation.reasons import SMALL, SUBTLE
from rummy_experiments import review, tournament

AGENTS = "mindist", "minscore", "random"


def coverage(shuffles, seed, **rules):
    """By agent: its mistakes of over 2 points, and the share of them with a specific reason."""
    with tempfile.TemporaryDirectory() as out:
        tournament(*AGENTS, deals=shuffles, seed=seed, out=out, **rules)
        moves = review(out, workers=1).filter(pl.col("points_lost") > 2)
    is_specific = ~pl.col("why").is_in([SMALL, SUBTLE])
    return moves.group_by("player").agg(
        mistakes=pl.len(),
        specific=is_specific.mean(),
        without_drops=is_specific.filter(pl.col("kind") != "drop").mean(),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shuffles", type=int, default=100)
    parser.add_argument("--seed", type=int, default=7400)
    parser.add_argument("--players", type=int, default=2)
    parser.add_argument("--rules", default="default")
    print(coverage(**vars(parser.parse_args())).sort("player"))
