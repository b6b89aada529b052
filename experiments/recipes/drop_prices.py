"""Makes the published price curve again: its data, its picture and the tables of its pages.

python experiments/recipes/drop_prices.py runs/drop-prices
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from rummy_experiments import drop_study

ROOT = Path(__file__).resolve().parents[2]
RESULTS = ROOT / "experiments/results/drop-study"
PLAYER = "ppo-v2"
PRICES = "0/0,5/10,10/20,20/40,30/60,40/80"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--workers", type=int, default=2)
    given = parser.parse_args()
    settings = {"deals": 20_000, "seed": 7303, "workers": given.workers}
    drop_study(given.folder, PLAYER, PLAYER, prices=PRICES, progress=print, **settings)
    shutil.copytree(given.folder / "figures", RESULTS, dirs_exist_ok=True)
    shutil.copy(given.folder / "findings.json", RESULTS / "prices.json")
    shutil.copy(given.folder / "prices.png", ROOT / "docs/images/drop-prices.png")
    subprocess.run([sys.executable, Path(__file__).with_name("drop_study_tables.py")], check=True)
