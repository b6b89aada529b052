"""The reference learning curves of docs/benchmark.md. Run again, it goes on where it stopped.

python experiments/recipes/learning_curves.py runs/curves
"""

import argparse
import json
from pathlib import Path

import rummy_agents

ROOT = Path(__file__).parents[2]
SEEDS = range(1, 6)
STEPS = (2**16, 2**17, 2**18, 2**19)
METHODS = {"ours": "rummy train", "sb3": "MaskablePPO"}


def train_ours(folder: Path, seed: int) -> None:
    """A run for each length, since its learning rate and the drop's start follow the length."""
    for steps in STEPS:
        out = folder / f"ours-{steps}-{seed}"
        rummy_agents.train(out, steps=steps, seed=seed, threads=1, evaluations=0)


def train_sb3(folder: Path, seed: int) -> None:
    """Stock settings but for the discount, which would bias it against dropping."""
    import torch
    from sb3_contrib import MaskablePPO

    files = [folder / f"sb3-{steps}-{seed}" / "policy.onnx" for steps in STEPS]
    if files[-1].exists():
        return
    torch.set_num_threads(1)
    env = rummy_agents.make_vec_env(16, opponents=["minscore", "mindist"], seed=seed)
    model = MaskablePPO("MlpPolicy", env, gamma=1, seed=seed)
    for steps, file in zip(STEPS, files, strict=True):
        model.learn(steps - model.num_timesteps, reset_num_timesteps=False)
        rummy_agents.export(model, file)


def plot(points: list[dict], path: Path) -> None:
    from matplotlib.figure import Figure

    axes = Figure(figsize=(7, 3.6), layout="constrained").subplots()
    for method in METHODS.values():
        own = [point for point in points if point["method"] == method]
        steps, mean, width = ([p[key] for p in own] for key in ("steps", "score", "ci95"))
        axes.errorbar(steps, mean, width, marker="o", capsize=3, label=method)
    axes.set_xscale("log", base=2)
    axes.set_xticks(STEPS, [f"{steps:,}" for steps in STEPS])
    axes.set(xlabel="Training steps", ylabel="Points per deal")
    axes.set_title(f"two-players of suite-v1-quick: mean of {len(SEEDS)} seeds, and 95% interval")
    axes.grid(alpha=0.3)
    axes.legend()
    axes.figure.savefig(path, dpi=110, metadata={"Software": None})


if __name__ == "__main__":
    from rummy_experiments import score

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for seed in SEEDS:
        train_ours(folder, seed)
        train_sb3(folder, seed)
    points = []
    for key, method in METHODS.items():
        for steps in STEPS:
            runs = [str(folder / f"{key}-{steps}-{seed}" / "policy.onnx") for seed in SEEDS]
            settings = {"quick": True, "tasks": ["two-players"], "out": folder / "scores"}
            point = score(runs, methods={method: "*"}, **settings).drop("agents").row(0, named=True)
            points.append(
                point | {"steps": steps, "seeds": score(runs, **settings)["score"].to_list()}
            )
    results = ROOT / "experiments/results/benchmark-curves.json"
    results.write_text("[\n" + ",\n".join(map(json.dumps, points)) + "\n]\n")
    plot(points, ROOT / "docs/images/learning-curves.png")
