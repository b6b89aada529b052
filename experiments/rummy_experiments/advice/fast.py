"""Values many positions at once, by `move_values` or a drop study's model, and plays nothing."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rummy_agents.players.expert.heuristic import expert_drops
from rummy_agents.players.expert.value_network import (
    PAYOFF,
    PENALTY,
    WIN_CHANCE,
    estimates,
    read_model,
)
from rummy_agents.values import options
from rummy_agents.values.api import position_parts
from rummy_agents.values.match_values import own_units
from rummy_agents.values.trained_rules import untrained
from rummy_env import layout
from rummy_env.checks import one_of
from rummy_env.lowlevel import Array
from rummy_env.positions import Position, typical_observations
from rummy_experiments.advice.adviser import drop_price
from rummy_experiments.advice.answer import OBJECTIVES, Advice, Estimate, advice_from

_untrained = functools.lru_cache(untrained)


class FastAdviser:
    def __init__(self, objective: str = "settlement", model: str | Path | None = None) -> None:
        self.objective = one_of("objective", objective, OBJECTIVES)
        self.model = None if model is None else read_model(Path(model))
        self.doubts: set[str] = set()  # about the rules met so far
        self.label = "ppo" if model is None else f"as in the study behind {model}"

    def values(self, positions: Sequence[Position]) -> list[Advice]:
        return self._by_values(positions) if self.model is None else self._by_model(positions)

    def _by_values(self, positions: Sequence[Position]) -> list[Advice]:
        self.doubts |= set(filter(None, map(_untrained, {each.rules for each in positions})))
        rows, parts = position_parts(positions)
        by_settlement = self.objective == "settlement"
        points = (
            parts[..., options.PAYOFF] if by_settlement else -parts[..., options.PENALTY].clip(0)
        )
        columns = np.stack([points, parts[..., options.WIN], own_units(rows, parts)], axis=2)
        moves: list[dict[int, Estimate]] = [{} for _ in positions]
        places = np.nonzero(~np.isnan(points))
        for row, action, found in zip(
            *(a.tolist() for a in (*places, columns[places])), strict=True
        ):
            moves[row][action] = Estimate(*found)
        return [Advice(**advice_from(*each)) for each in zip(positions, moves, strict=True)]

    def _by_model(self, positions: Sequence[Position]) -> list[Advice]:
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
