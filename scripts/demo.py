"""Installs what it needs, trains a PPO agent from nothing, and ranks it against the baselines."""

import argparse
import shutil
import subprocess
import sys

from install import PYTHON, ROOT, install


def rummy(doing: str, command: str) -> None:
    print(f"== {doing}: rummy {command}", flush=True)
    if status := subprocess.call([PYTHON, "-m", "rummy_experiments", *command.split()], cwd=ROOT):
        sys.exit(status)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="for training")
    seed = parser.parse_args().seed
    out = f"runs/demo-{seed}"
    install(["train", "web"], [])
    shutil.rmtree(ROOT / out, ignore_errors=True)  # or the finished run would be reused
    rummy("Training", f"train --out {out} --steps 500000 --seed {seed}")
    rummy(
        "Playing shuffles that the trainer never deals",
        f"tournament minscore mindist random --challenger {out}/policy.onnx:label=my-ppo "
        "--deals 5000 --workers 2",
    )
