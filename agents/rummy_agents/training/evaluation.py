"""How the learner does on duplicate deals that training never sees, and the plot of that."""

from pathlib import Path
from typing import Any

import numpy as np

from rummy_agents.agent import Agent
from rummy_agents.seating import Seating
from rummy_agents.stats import mean_interval
from rummy_env import Rules, Status, Tables
from rummy_env.files import atomic_path

FIRST_DEAL_ID = 2**61  # between the tournaments' shuffles and those of training
BLOCK = 500


def evaluate(learner: Agent, field: Agent, rules: Rules, deals: int, seed: int) -> dict[str, Any]:
    """The learner in each seat of each shuffle: points per deal, or the share of matches won."""
    seats, blocks = rules.players, []
    for start in range(0, deals, BLOCK):
        ids = FIRST_DEAL_ID + np.arange(start, min(start + BLOCK, deals)).repeat(seats)
        tables = Tables(len(ids), rules, seed, learner.uses_hints, auto_deal=False)
        turn, rows = tables.reset(ids), np.arange(len(ids))
        lineup = (np.arange(seats) != rows[:, None] % seats).astype(int)
        seating = Seating(tables, [learner, field], lineup, np.random.default_rng([seed, start]))
        seating.spare_hints()
        final = seating.play_out(turn)
        own = rows, rows % seats
        share = final["match_won"][own] / final["match_won"].sum(axis=1).clip(1)
        dropped = np.isin(final["status"][own], (Status.FIRST_DROP, Status.MIDDLE_DROP))
        results = np.c_[share if rules.match else final["payoff"][own], dropped]
        blocks.append(results.reshape(-1, seats, 2).mean(axis=1))
    scores, drops = np.concatenate(blocks).T
    score, half_width = mean_interval(scores, 1 if rules.match else rules.largest_penalty)
    return {
        "against": field.label,
        "score": score,
        "ci95": half_width,
        "drop_rate": float(drops.mean()),
    }


def plot_curve(curve: list[dict[str, Any]], rules: Rules, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    names = list(dict.fromkeys(point["against"] for point in curve))
    lines = []
    for name in names:
        steps, score, margin = np.array(
            [(p["steps"] / 1e6, p["score"], p["ci95"]) for p in curve if p["against"] == name]
        ).T
        lines += axes.plot(steps, score, marker="o", markersize=3)
        axes.fill_between(steps, score - margin, score + margin, alpha=0.2)
    axes.axhline(1 / rules.players if rules.match else 0, color="grey", linewidth=0.8)
    measure = "Share of matches won" if rules.match else "Points per deal"
    axes.set(xlabel="Learner steps (millions)", ylabel=f"{measure}, with 95% interval")
    for text in axes.legend(lines, [f"against {name}" for name in names]).get_texts():
        text.set_parse_math(False)
    with atomic_path(path) as temporary:
        figure.savefig(temporary, dpi=110)
