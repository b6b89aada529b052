"""The manual's training results and learning curves. Run again, it goes on where it stopped.

    python experiments/recipes/training_runs.py runs/training

Each run trains on one core. It writes training-runs.json, benchmark-curves.json and the curves'
picture. Then run benchmark_tables.py, which puts the curves in the manual.

With `--only ours-no-hints-500000 sb3-4`, it makes those runs alone, and keeps the stored results
of the others. A name may be a pattern.
"""

import argparse
import fnmatch
import json
import multiprocessing
import os
import runpy
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
import polars as pl
from sb3_contrib import MaskablePPO

import rummy_agents
from rummy_agents.sb3 import PPO_SETTINGS, CardPolicy
from rummy_agents.stats import mean_interval
from rummy_experiments import score, tournament
from rummy_experiments.scoring.suite import over_runs

ROOT = Path(__file__).parents[2]
SEEDS = (11, 12, 13)  # the settings were tuned on 0 to 5
CURVE_STEPS = (62_500, 125_000, 250_000, 500_000)
LONG_RUN = 2_000_000
BASELINES = ("minscore", "mindist")
SHUFFLES = {2: 5000, 4: 2500, 6: 1500}  # by the number of players
MAX_POINTS = 80


def ours(out: Path, seed: int, steps: int = 500_000, **settings) -> dict:
    rummy_agents.train(out, steps=steps, seed=seed, threads=1, evaluations=0, **settings)
    return {}


def sb3(
    out: Path, seed: int, steps: int = 500_000, stock: bool = False, policy=CardPolicy, **options
) -> dict:
    env = rummy_agents.make_vec_env(16 if stock else 256, **{"opponents": BASELINES} | options)
    settings = {"gamma": 1} if stock else PPO_SETTINGS
    model = MaskablePPO(policy, env, seed=seed, **settings).learn(steps)
    rummy_agents.export(model, out / "policy.onnx")
    return {"logged": [MAX_POINTS * episode["r"] for episode in model.ep_info_buffer]}


def one_file(out: Path, seed: int) -> dict:
    example = runpy.run_path(str(ROOT / "examples/ppo.py"))
    agent = example["train"](example["Args"](seed=seed))
    rummy_agents.export(agent, out / "policy.onnx", scaled=True, hints=True)
    return {}


DROP_HEAD = {"network_version": 1, "drop_from": 0.3}
# By name: the trainer, and its arguments. A run is scored against the opponents that it names, or
# else against the baselines.
RUNS = {
    "sb3-stock": (sb3, {"stock": True}),
    "one-file": (one_file, {}),
    "sb3-4": (sb3, {"players": 4, "opponents": "expert"}),
    "sb3-6": (sb3, {"players": 6, "opponents": "expert"}),
    "sb3-logged": (sb3, {"steps": 250_000, "opponents": "expert:drop=thumb"}),
    "sb3-no-hints": (sb3, {"hints": False}),
    "ours-2": (ours, {"opponents": "expert"}),
    "ours-2-head": (ours, {"opponents": "expert"} | DROP_HEAD),
    "ours-6": (ours, {"players": 6, "opponents": "expert"}),
    "ours-6-head": (ours, {"players": 6, "opponents": "expert"} | DROP_HEAD),
    "ours-init": (ours, {"init": "ppo-v0", "steps": 300_000}),
    "ours-my-net": (ours, {"network": f"{ROOT}/examples/my_net.py:Net"}),
}


class Curve(NamedTuple):
    method: str
    trainer: Callable[..., dict]
    settings: dict
    steps: tuple[int, ...]


NO_HINTS = {"hints": False}
CONVOLUTION = NO_HINTS | {"network": f"{ROOT}/examples/no_hints_net.py:Net"}
CURVES = {
    "ours": Curve("rummy train", ours, {}, CURVE_STEPS),
    "sb3": Curve("MaskablePPO", sb3, {}, CURVE_STEPS),
    "ours-no-hints": Curve("rummy train", ours, NO_HINTS, (*CURVE_STEPS, LONG_RUN)),
    "convolution": Curve("no_hints_net.py", ours, CONVOLUTION, (*CURVE_STEPS, LONG_RUN)),
    "mlp": Curve("MlpPolicy", sb3, NO_HINTS | {"policy": "MlpPolicy"}, (500_000,)),
}
# The learning rate follows a run's length, so each point of a curve is a run of its own.
POINTS = {f"{key}-{steps}": (key, steps) for key in CURVES for steps in CURVES[key].steps}
TRAININGS = RUNS | {
    name: (CURVES[key].trainer, CURVES[key].settings | {"steps": steps})
    for name, (key, steps) in POINTS.items()
}
SCORED = (*RUNS, "ours-500000", "sb3-500000", "ours-no-hints-500000", "convolution-500000")
# These points play all four tasks of the suite, and the others only `two-players`.
ON_ALL_TASKS = ("ours-500000", f"ours-no-hints-{LONG_RUN}", f"convolution-{LONG_RUN}")


def played(policy: str, rival: str, players: int) -> dict:
    """The policy in every seat of unseen shuffles, among copies of the rival."""
    settings = {"players": players, "deals": SHUFFLES[players], "table": "rows"}
    rows = tournament(rival, challenger=f"{policy}:label=ours", **settings).filter(agent="ours")
    by = {key: rows.group_by(key).agg(pl.mean("payoff")).sort(key) for key in ("shuffle", "place")}
    return {
        "by_shuffle": by["shuffle"]["payoff"].to_list(),
        "by_place": by["place"]["payoff"].to_list(),
        "drop_rate": rows["fate"].str.ends_with("drop").mean(),
    }


def run(folder: Path, name: str, seed: int) -> None:
    out, (trainer, settings) = folder / f"{name}-{seed}", TRAININGS[name]
    if (out / "result.json").exists():
        return
    started = time.process_time()
    result = trainer(out, seed, **settings)
    result |= {"seconds": time.process_time() - started, "against": {}}
    policy, players = str(out / "policy.onnx"), settings.get("players", 2)
    if name in SCORED:
        for rival in [settings["opponents"]] if "opponents" in settings else BASELINES:
            result["against"][rival] = played(policy, rival, players)
        if trainer is sb3 and "opponents" in settings:
            result["sampled"] = played(f"{policy}:choice=sample", settings["opponents"], players)
    (out / "result.json").write_text(json.dumps(result))


def over_seeds(results: list[dict]) -> dict:
    by_shuffle = np.array([each["by_shuffle"] for each in results])
    found = over_runs(by_shuffle, MAX_POINTS)
    return {
        "score": round(found["score"], 2),
        "ci95": round(found["ci95"], 2),
        "seeds": by_shuffle.mean(axis=1).round(2).tolist(),
        "by_place": np.mean([each["by_place"] for each in results], axis=0).round(1).tolist(),
        "drop_rate": round(np.mean([each["drop_rate"] for each in results]), 3),
        "shuffles": by_shuffle.shape[1],
    }


def summary(folder: Path, name: str) -> dict:
    runs = [json.loads((folder / f"{name}-{seed}/result.json").read_text()) for seed in SEEDS]
    found = {"run": name, "seconds": [round(each["seconds"]) for each in runs]}
    for rival in runs[0]["against"]:
        found[rival] = over_seeds([each["against"][rival] for each in runs])
    if "sampled" in runs[0]:
        logged = np.concatenate([each["logged"] for each in runs])
        sampled = np.mean([each["sampled"]["by_shuffle"] for each in runs], axis=0)
        for key, values in (("logged", logged), ("sampled", sampled)):
            found[key] = np.round(mean_interval(values, MAX_POINTS), 2).tolist()
    return found


def curve_points(folder: Path, name: str) -> list[dict]:
    """A row for each task that the point plays."""
    key, steps = POINTS[name]
    curve, runs = CURVES[key], [str(folder / f"{name}-{seed}/policy.onnx") for seed in SEEDS]
    tasks = None if name in ON_ALL_TASKS else ["two-players"]
    settings = {"quick": True, "tasks": tasks, "out": folder / f"scores-{name}"}
    by_seed = score(runs, **settings)
    about = {"run": name, "hints": curve.settings.get("hints", True), "steps": steps}
    return [
        about | row | {"seeds": by_seed.filter(task=row["task"])["score"].to_list()}
        for row in score(runs, methods={curve.method: "*"}, **settings).drop("agents").to_dicts()
    ]


def plot(points: list[dict], path: Path) -> None:
    from matplotlib.figure import Figure

    axes = Figure(figsize=(7, 4.2), layout="constrained").subplots()
    for key, curve in CURVES.items():
        runs = [name for name in POINTS if POINTS[name][0] == key]
        own = [p for p in points if p["run"] in runs and p["task"] == "two-players"]
        steps, mean, width = ([p[name] for p in own] for name in ("steps", "score", "ci95"))
        line, kind = ("-", "with hints") if own[0]["hints"] else ("--", "no hints")
        label = f"{curve.method}, {kind}"
        axes.errorbar(steps, mean, width, marker="o", linestyle=line, capsize=3, label=label)
    ticks = (*CURVE_STEPS, LONG_RUN)
    axes.set_xscale("log", base=2)
    axes.set_xticks(ticks, [f"{steps:,}" for steps in ticks])
    axes.set(xlabel="Training steps", ylabel="Points per deal (higher is better)")
    axes.set_title(f"Against expert-v0 and ppo-v1: mean of {len(SEEDS)} seeds, 95% interval")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    axes.figure.savefig(path, dpi=110, metadata={"Software": None})


def store(name: str, rows: list[dict], order: list[str]) -> list[dict]:
    """Write a file of results: these rows, and the stored ones of the other runs."""
    path, made = ROOT / "experiments/results" / name, {row["run"] for row in rows}
    rows = rows + [row for row in json.loads(path.read_text()) if row["run"] not in made]
    rows.sort(key=lambda row: order.index(row["run"]))
    path.write_text("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n")
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", default=["*"], metavar="RUN")
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    folder = given.folder
    names = [name for name in TRAININGS if any(fnmatch.fnmatch(name, each) for each in given.only)]
    with ProcessPoolExecutor(given.workers, multiprocessing.get_context("spawn")) as pool:
        for each in [pool.submit(run, folder, name, seed) for name in names for seed in SEEDS]:
            each.result()
        wanted = [pool.submit(curve_points, folder, name) for name in names if name in POINTS]
        points = [point for each in wanted for point in each.result()]
    summaries = [summary(folder, name) for name in names if name in SCORED]
    store("training-runs.json", summaries, list(TRAININGS))
    points = store("benchmark-curves.json", points, list(POINTS))
    plot(points, ROOT / "docs/images/learning-curves.png")
