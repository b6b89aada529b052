"""`ppo-v1` with one part taken away. ablations.sh enters these in tournaments."""

from pathlib import Path

import numpy as np

from rummy_agents import load
from rummy_agents.players.value_player import ValuePlayer
from rummy_agents.values.model import load_no_history_model, load_value_model, without_history
from rummy_agents.values.moves import all_parts
from rummy_env import DRAW_CLOSED


class NoHistory(ValuePlayer):
    """The networks for typed hands, which see no earlier move and so have no beliefs."""

    def _parts(self, rows):
        return all_parts(load_no_history_model(), without_history(rows))


class NoFeed(ValuePlayer):
    """It discards as if no card could help the next player."""

    def act(self, observation, action_mask, rng):
        self.discards = action_mask[:, DRAW_CLOSED] == 0
        return super().act(observation, action_mask, rng)

    def _parts(self, rows):
        blind = load_value_model()._replace(
            feed=lambda cards: [np.zeros((len(cards), 3), np.float32)]
        )
        parts = all_parts(blind, rows[self.discards]), super()._parts(rows[~self.discards])
        return np.concatenate(parts)[np.argsort(np.argsort(~self.discards, kind="stable"))]


class OnlyDiscards:
    """`ppo-v0` draws and drops."""

    def __init__(self):
        self.agents = load("ppo-v1"), load("ppo-v0")

    def act(self, observation, action_mask, rng):
        actions = np.empty(len(observation), int)
        for draws, agent in enumerate(self.agents):
            if (rows := action_mask[:, DRAW_CLOSED] == draws).any():
                actions[rows] = agent.act(observation[rows], action_mask[rows], rng)
        return actions


class Trained(ValuePlayer):
    """The weights of another run of `make values`."""

    def __init__(self, folder):
        super().__init__()
        self.folder = Path(folder)
