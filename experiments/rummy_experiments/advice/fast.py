"""Values many positions at once with the fitted model, and plays nothing."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rummy_agents.drop.study_rules import fitted_model
from rummy_agents.players.expert.heuristic import expert_drops
from rummy_agents.players.expert.value_network import (
    PAYOFF,
    PENALTY,
    WIN_CHANCE,
    estimates,
    read_model,
)
from rummy_env import layout
from rummy_env.checks import one_of
from rummy_env.lowlevel import Array
from rummy_env.positions import Position, typical_observations
from rummy_experiments.advice.adviser import OBJECTIVES, Advice, drop_price


class FastAdviser:
    def __init__(self, objective: str = "settlement", model: str | Path | None = None) -> None:
        self.objective = one_of("objective", objective, OBJECTIVES)
        self.model = fitted_model() if model is None else read_model(Path(model))
        self.label = "expert" if model is None else f"as in the study behind {model}"

    def values(self, positions: Sequence[Position]) -> list[Advice]:
        prices = [drop_price(position) for position in positions]
        by_history, votes = [], []
        for observations in typical_observations(positions):
            seen = layout.fields(observations)
            by_history.append(estimates(observations, self.model)["values"])
            if seen["match_deals"].any():
                votes.append(expert_drops(observations, self.model))
        values: Array = np.array(by_history).mean(axis=0, dtype=np.float64)
        evs = values[:, PAYOFF] if self.objective == "settlement" else -values[:, PENALTY]
        in_match = seen["match_deals"] > 0
        drops = np.where(in_match, 2 * sum(votes) > len(votes), evs < -seen["drop_price"])
        drops &= (seen["drop_price"] >= 0) & (seen["take_distance"] != 0)
        rows = (column.tolist() for column in (drops, evs, values[:, WIN_CHANCE], in_match))
        return [
            Advice("drop" if drop else "play", ev, None, price and -price, None, win, 0, match)
            for price, drop, ev, win, match in zip(prices, *rows, strict=True)
        ]
