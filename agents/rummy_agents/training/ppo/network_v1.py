"""Version 1 of the built-in network: that of `ppo-v0`, and of runs that rummy-env 0.1 began."""

import numpy as np
import torch
from torch import Tensor, nn

from rummy_agents.players.value_player import ValuePlayer
from rummy_agents.training.ppo.actor_critic import Evaluation
from rummy_agents.training.ppo.features import DROP_COST
from rummy_agents.training.ppo.network import CardNetwork, zeroed
from rummy_agents.values.model import V1_FOLDER
from rummy_env.actions import ACTION_COUNT
from rummy_env.lowlevel import Array

# The drop's logit is the estimated gain from dropping, times this. Its bounds keep both choices
# in the data.
DROP_SHARPNESS = 60.0
DROP_LOGITS = (-7.0, 2.0)
# In training the base's logits are divided by this, or no move that it dislikes would be tried.
SOFTENING = 4.0


class DropHeadNetwork(CardNetwork):
    """It drops by a head that is fitted to the returns of playing on and of dropping."""

    version, sees_all_rules = 1, False

    def _add_heads(self, table_width: int) -> None:
        first = nn.Linear(self.features.table_size + table_width, 32)
        self.stakes = nn.Sequential(first, nn.ReLU(), zeroed(nn.Linear(32, 2)))
        with torch.no_grad():
            first.weight[:, self.features.setting_columns] = 0

    def _discard_logits(self, by_card: Tensor, cards: Tensor, summary: Tensor) -> Tensor:
        return self._card_logits(cards, summary)

    def _drop_logit(self, best_draw: Tensor, by_table: Tensor, summary: Tensor) -> Tensor:
        returns = self._drop_values(by_table, summary).detach()
        playing_on, dropping = returns.split_with_sizes([1, 1], dim=1)
        return best_draw + (DROP_SHARPNESS * (dropping - playing_on)).clamp(*DROP_LOGITS)

    def _drop_values(self, by_table: Tensor, summary: Tensor) -> Tensor:
        estimates: Tensor = self.stakes(torch.cat([by_table, summary.detach()], dim=1))
        return estimates - nn.functional.pad(by_table[:, DROP_COST, None], (1, 0))

    def evaluate(self, rows: Tensor, privileged: Tensor) -> Evaluation:
        by_card, ids, by_table = self.features.unpack(rows)
        logits, summary = self._logits_and_summary(by_card, ids, by_table)
        values = self._values(summary, privileged)
        return Evaluation(logits, values, self._drop_values(by_table, summary))


class CorrectionNetwork(DropHeadNetwork):
    """A correction to `value-v1`, whose own networks PPO cannot train.

    Its logits are added to those of that base. They start at 0, so it starts as the base.
    """

    def __init__(self, hints: bool, card_width: int, table_width: int) -> None:
        super().__init__(hints, card_width, table_width)
        self.drop = nn.Linear(table_width, 1)
        for layer in (self.discard, self.others, self.drop):
            zeroed(layer)

    def _drop_logit(self, best_draw: Tensor, by_table: Tensor, summary: Tensor) -> Tensor:
        logit: Tensor = self.drop(summary)
        return logit

    def forward(self, observation: Tensor) -> Tensor:
        return SOFTENING * super().forward(observation)

    def _rows(self, observation: Array) -> Array:
        base = ValuePlayer(V1_FOLDER).logits(observation)
        return np.hstack([super()._rows(observation), base], dtype=np.float32)

    def logits_of(self, rows: Tensor) -> Tensor:
        return super().logits_of(rows[:, :-ACTION_COUNT]) + rows[:, -ACTION_COUNT:] / SOFTENING

    def evaluate(self, rows: Tensor, privileged: Tensor) -> Evaluation:
        own = super().evaluate(rows[:, :-ACTION_COUNT], privileged)
        return Evaluation(own.logits + rows[:, -ACTION_COUNT:] / SOFTENING, own.values)
