"""Plays `expert:drop=fitted` against the same player with other ways of dropping.

python experiments/recipes/drop_tournaments.py > experiments/results/drop-tournaments.json
"""

import json

from rummy_experiments import tournament

SEED = 7002
FITTED = "expert:drop=fitted"
RIVALS = ("expert:drop=never", "expert:drop=thumb", "expert")
SHUFFLES = {2: 12_000, 6: 1_500}

if __name__ == "__main__":
    results = []
    for players, deals in SHUFFLES.items():
        for rival in RIVALS:
            # One fitted seat against a table of rivals: what switching to it would gain.
            lineup = [FITTED, *[rival] * (players - 1)]
            standings = tournament(
                FITTED, rival, lineups=[lineup], players=players, deals=deals, seed=SEED
            )
            row = standings.filter(agent=FITTED).row(0, named=True)
            scores = {name: round(row[name], 3) for name in ("points_per_deal", "ci95")}
            results.append({"players": players, "rival": rival, "shuffles": deals} | scores)
    print(json.dumps({"agent": FITTED, "seed": SEED, "results": results}, indent=1))
