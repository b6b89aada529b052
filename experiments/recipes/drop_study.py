"""Makes the published drop study again: its data, its picture and the tables of its page.

python experiments/recipes/drop_study.py runs/drop-study
"""

import argparse
import contextlib
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl

import rummy_agents
from rummy_experiments import dataset, drop_study, tournament, write_log

ROOT = Path(__file__).resolve().parents[2]
RESULTS = ROOT / "experiments/results/drop-study"
PLAYER = "ppo-v2"
LOGGED = "minscore-v0:drop=thumb"  # we have no log of people, so a simple program stands in


def imitate_a_log() -> str:
    logs = []
    for players, shuffles in ((2, 1000), (6, 100)):
        tournament(LOGGED, players=players, deals=shuffles, seed=7300, out=f"logged-{players}")
        write_log(f"logged-{players}", f"logged-{players}.csv")
        log = pl.read_csv(f"logged-{players}.csv", infer_schema=False)
        logs.append(log.with_columns(game=f"{players}-" + pl.col("game")))
    pl.concat(logs).write_csv("logged.csv")
    rummy_agents.train("imitated", dataset=dataset("logged.csv"), evaluations=0)
    return "imitated/policy.onnx:label=imitated"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--workers", type=int, default=2)
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(given.folder):
        settings = {"stronger": "value-v2", "rounds": 1, "seed": 7301, "workers": given.workers}
        drop_study("study", PLAYER, PLAYER, against=[imitate_a_log()], progress=print, **settings)
    study = given.folder / "study"
    shutil.copytree(study / "figures", RESULTS, dirs_exist_ok=True)
    shutil.copy(study / "findings.json", RESULTS)
    shutil.copy(study / "card.png", ROOT / "docs/images/drop-card.png")
    shutil.copy(study / "card.json", ROOT / "agents/rummy_agents/weights/drop-card.json")
    for script in ("drop_tournaments.py", "drop_study_tables.py"):
        subprocess.run([sys.executable, Path(__file__).with_name(script)], check=True)
