"""The built-in network as a correction to `ppo-v1`, whose own networks PPO cannot train."""

import numpy as np
import torch
from torch import Tensor, nn

from rummy_agents.players.value_player import ValuePlayer
from rummy_agents.training.ppo.actor_critic import Judgement
from rummy_agents.training.ppo.network import CardNetwork
from rummy_env import DROP
from rummy_env.actions import ACTION_COUNT
from rummy_env.lowlevel import Array

# In training the base's logits are divided by this, or no move that it dislikes would be tried.
SOFTENING = 4.0


class CorrectionNetwork(CardNetwork):
    """Its logits are added to those of the base. They start at 0, so it starts as the base."""

    def __init__(self, hints: bool, card_width: int, table_width: int) -> None:
        super().__init__(hints, card_width, table_width)
        self.drop = nn.Linear(table_width, 1)
        for layer in (self.discard, self.others, self.drop):
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)

    def _think(
        self, by_card: Tensor, ids: Tensor, by_table: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        logits, summary, drop_values = super()._think(by_card, ids, by_table)
        parts = logits[:, :DROP], self.drop(summary), logits[:, DROP + 1 :]
        return torch.cat(parts, dim=1), summary, drop_values

    def forward(self, observation: Tensor) -> Tensor:
        return SOFTENING * super().forward(observation)

    def rows(self, observation: Array) -> Array:
        base = ValuePlayer().logits(observation)
        return np.hstack([super().rows(observation), base], dtype=np.float32)

    def judge(self, rows: Tensor, privileged: Tensor) -> Judgement:
        own = super().judge(rows[:, :-ACTION_COUNT], privileged)
        return Judgement(own.logits + rows[:, -ACTION_COUNT:] / SOFTENING, own.values)
