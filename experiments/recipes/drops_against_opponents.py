"""Holds `review(opponents=)` to real results: who does better among weak players, and by how much.

python experiments/recipes/drops_against_opponents.py --players 6
"""

import argparse
import tempfile
from pathlib import Path

import polars as pl

from rummy_experiments import review, tournament, write_log

WEAK, PLAYERS = "mindist", ("ppo", "ppo:drop=never")


def play(agent, players, **settings):
    lineup = ["me", *[WEAK] * (players - 1)]
    standings = tournament(f"{agent}:label=me", WEAK, lineups=[lineup], players=players, **settings)
    return standings.row(by_predicate=pl.col("agent") == "me", named=True)


def cost_of_drops(agent, players, shuffles):
    """By a plain review, and by one that is told the opponents."""
    with tempfile.TemporaryDirectory() as out:
        play(agent, players, deals=shuffles, seed=7501, out=Path(out, "run"))
        write_log(Path(out, "run"), log := Path(out, "log.csv"))
        # Without their hands the others are not judged, which saves most of the roll-outs.
        is_hidden = (pl.col("player") != "me") & pl.col("event").is_in(["deal", "draw"])
        rows = pl.read_csv(log, infer_schema=False)
        rows.with_columns(cards=pl.when(~is_hidden).then("cards")).write_csv(log)
        for opponents in None, WEAK:
            me = review(log, opponents=opponents, table="players", workers=1).row(0, named=True)
            drops = (row for row in me["habits"] if "drops" in row["habit"])
            yield "; ".join(
                "{habit}, {cost_per_deal:.1f} ± {ci95:.1f}".format(**row) for row in drops
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--players", type=int, default=6)
    parser.add_argument("--shuffles", type=int, default=3000)
    parser.add_argument("--reviewed", type=int, default=70)
    given = parser.parse_args()
    for name in PLAYERS:
        result = play(name, given.players, deals=given.shuffles, seed=7500)
        cells = f"`{name}`", "{points_per_deal:+.1f} ± {ci95:.1f}".format(**result)
        print(f"| {' | '.join([*cells, *cost_of_drops(name, given.players, given.reviewed)])} |")
