"""The manual's training results and learning curves. Run again, it goes on where it stopped.

    python experiments/recipes/training_runs.py runs/training

Each run trains on one core. It writes training-runs.json, benchmark-curves.json and the curves'
picture. Then run benchmark_tables.py, which puts the curves in the manual.
"""

import argparse
import json
import multiprocessing
import os
import runpy
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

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
BASELINES = ("minscore", "mindist")
SHUFFLES = {2: 5000, 4: 2500, 6: 1500}  # by the number of players
MAX_POINTS = 80


def ours(out: Path, seed: int, steps: int = 500_000, **settings) -> dict:
    rummy_agents.train(out, steps=steps, seed=seed, threads=1, evaluations=0, **settings)
    return {}


def sb3(out: Path, seed: int, steps: int = 500_000, stock: bool = False, **options) -> dict:
    env = rummy_agents.make_vec_env(16 if stock else 256, **{"opponents": BASELINES} | options)
    settings = {"gamma": 1} if stock else PPO_SETTINGS
    model = MaskablePPO(CardPolicy, env, seed=seed, **settings).learn(steps)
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
    "ours-no-hints": (ours, {"hints": False}),
    "ours-init": (ours, {"init": "ppo-v0", "steps": 300_000}),
    "ours-my-net": (ours, {"network": f"{ROOT}/examples/my_net.py:Net"}),
}
CURVES = {"ours": (ours, "rummy train"), "sb3": (sb3, "MaskablePPO")}
# The learning rate follows a run's length, so each point of a curve is a run of its own.
POINTS = {
    f"{key}-{steps}": (trainer, {"steps": steps})
    for steps in reversed(CURVE_STEPS)
    for key, (trainer, _) in CURVES.items()
}
SCORED = (*RUNS, *(f"{key}-{CURVE_STEPS[-1]}" for key in CURVES))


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
    out, (trainer, settings) = folder / f"{name}-{seed}", (RUNS | POINTS)[name]
    if (out / "result.json").exists():
        return
    started = time.monotonic()
    result = trainer(out, seed, **settings) | {"seconds": time.monotonic() - started, "against": {}}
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


def curve_point(folder: Path, key: str, steps: int) -> dict:
    runs = [str(folder / f"{key}-{steps}-{seed}" / "policy.onnx") for seed in SEEDS]
    settings = {"quick": True, "tasks": ["two-players"], "out": folder / f"scores-{key}-{steps}"}
    point = score(runs, methods={CURVES[key][1]: "*"}, **settings).drop("agents").row(0, named=True)
    return point | {"steps": steps, "seeds": score(runs, **settings)["score"].to_list()}


def plot(points: list[dict], path: Path) -> None:
    from matplotlib.figure import Figure

    axes = Figure(figsize=(7, 3.6), layout="constrained").subplots()
    for _, method in CURVES.values():
        own = [point for point in points if point["method"] == method]
        steps, mean, width = ([p[key] for p in own] for key in ("steps", "score", "ci95"))
        axes.errorbar(steps, mean, width, marker="o", capsize=3, label=method)
    axes.set_xscale("log", base=2)
    axes.set_xticks(CURVE_STEPS, [f"{steps:,}" for steps in CURVE_STEPS])
    axes.set(xlabel="Training steps", ylabel="Points per deal (higher is better)")
    axes.set_title(f"Against expert-v0 and ppo-v1: mean of {len(SEEDS)} seeds, 95% interval")
    axes.grid(alpha=0.3)
    axes.legend()
    axes.figure.savefig(path, dpi=110, metadata={"Software": None})


def write_lines(name: str, rows: list[dict]) -> None:
    text = "[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n"
    (ROOT / "experiments/results" / name).write_text(text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    jobs = [(name, seed) for name in RUNS | POINTS for seed in SEEDS]
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        for each in [pool.submit(run, folder, *job) for job in jobs]:
            each.result()
        wanted = [pool.submit(curve_point, folder, key, n) for key in CURVES for n in CURVE_STEPS]
        points = [each.result() for each in wanted]
    write_lines("training-runs.json", [summary(folder, name) for name in SCORED])
    write_lines("benchmark-curves.json", points)
    plot(points, ROOT / "docs/images/learning-curves.png")
