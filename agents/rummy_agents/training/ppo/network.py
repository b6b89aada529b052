"""The built-in network: one small MLP shared by all cards, pooled into a summary.

Each card's row holds its hints and what lies around it: held, unseen, or taken, thrown and passed
over by the next player. The cards are pooled with the table's scalars into a summary, which decides
the draw and the drop, and informs the discard. Our trainer and `CardPolicy` both train it.

`ppo-v2` has the widths 96 and 160. Version 1 is that of `ppo-v0`, and of rummy-env 0.1's runs.
"""

import numpy as np
import torch
from torch import Tensor, nn

from rummy_agents.players.onnx_policy import BASE
from rummy_agents.players.value_player import ValuePlayer
from rummy_agents.training.ppo.actor_critic import ActorCritic, Evaluation
from rummy_agents.training.ppo.compiled_features import CompiledFeatures
from rummy_agents.training.ppo.dropping import FIRST_DROP_LOGIT
from rummy_agents.training.ppo.features import (
    DECLARING_WINS,
    DROP_COST,
    FACE_VALUE,
    IN_USE,
    IS_OPEN,
    Features,
)
from rummy_agents.training.ppo.privileged_critic import PRIVILEGED
from rummy_agents.values.model import V1_FOLDER
from rummy_env import layout
from rummy_env.cards import ACTION_COUNT, CARD_KINDS
from rummy_env.lowlevel import Array

# Settles a declaration whose verdict is known. Nothing anchors the discards' logits, and in a long
# run they drift by hundreds.
CERTAIN = 1e6
# Lets a logit move further in a step than the layers before it. Without it, self-play at two seats
# often never finds the hands that are worth dropping.
LOGIT_GAIN = 3
# In version 1, the drop's logit is the estimated gain from dropping, times this. Its bounds keep
# both choices in the data.
DROP_SHARPNESS = 60.0
DROP_LOGITS = (-7.0, 2.0)
# In training a base's logits are divided by this, or no move that it dislikes would be tried.
SOFTENING = 4.0


class CardNetwork(ActorCritic):
    """Called on observations as float32 counts, it gives the 57 logits."""

    version = 2
    shipped = True

    def __init__(self, hints: bool, card_width: int, table_width: int) -> None:
        super().__init__()
        self.spec = layout.spec(hints)
        self.features = features = Features(hints, self.version)
        self._compiled = CompiledFeatures(features)
        # A checkpoint lists the optimiser's state in the order of these layers.
        self.read_table = nn.Linear(features.table_size, table_width)
        self.read_card = nn.Linear(features.card_size, card_width)
        self.table_to_card = nn.Linear(table_width, card_width, bias=False)
        self.summarise = nn.Sequential(
            nn.Linear(table_width + 3 * card_width, table_width),
            nn.ReLU(),
            nn.Linear(table_width, table_width),
            nn.ReLU(),
        )
        self.judge_card = nn.Linear(card_width, card_width // 2)
        self.summary_to_card = nn.Linear(table_width, card_width // 2, bias=False)
        self.discard = nn.Linear(card_width // 2, 1)
        self.others = nn.Linear(table_width, 3)  # draw closed, take open, declare
        self._add_heads(table_width)
        self.critic = nn.Sequential(
            nn.Linear(table_width + PRIVILEGED, table_width), nn.ReLU(), nn.Linear(table_width, 1)
        )
        with torch.no_grad():
            # So a rule that never varied in training has no effect when it does later.
            self.read_table.weight[:, features.setting_columns] = 0
            self.others.weight *= 0.01
            self.others.bias.zero_()

    def _add_heads(self, table_width: int) -> None:
        self.weigh_features = zeroed(nn.Linear(table_width, self.features.card_size))
        self.drop = zeroed(nn.Linear(table_width, 1))

    def _logits_and_summary(
        self, by_card: Tensor, ids: Tensor, by_table: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The logits, and the summary that the critic reads."""
        table = self.read_table(by_table).relu_()
        cards = _card_layer(self.read_card, by_card, self.table_to_card(table))
        in_use, is_open = by_card[..., IN_USE], by_card[..., IS_OPEN]
        # Three weighted sums: of all cards, of the open card, and of the cards by their points.
        weights = torch.stack([in_use / 6, is_open, in_use * by_card[..., FACE_VALUE] / 4], dim=1)
        summary = self.summarise(torch.cat([table, (weights @ cards).flatten(1)], dim=1))
        by_slot = self._discard_logits(by_card, cards, summary) * in_use
        discards = in_use.new_zeros(ids.shape[0], CARD_KINDS).scatter(1, ids, by_slot)
        draws, declare = self.others(summary).split_with_sizes([2, 1], dim=1)
        drop = self._drop_logit(draws.amax(1, keepdim=True), by_table, summary)
        declare = declare + CERTAIN * by_table[:, DECLARING_WINS, None]
        return torch.cat([discards, draws, drop, declare], dim=1), summary

    def _discard_logits(self, by_card: Tensor, cards: Tensor, summary: Tensor) -> Tensor:
        """The summary also weighs each card's own features, such as its points late in a deal."""
        weighed: Tensor = self.weigh_features(summary)[:, None] @ by_card.mT
        return self._card_logits(cards, summary) + weighed[:, 0]

    def _card_logits(self, cards: Tensor, summary: Tensor) -> Tensor:
        judged = _card_layer(self.judge_card, cards, self.summary_to_card(summary))
        logits: Tensor = LOGIT_GAIN * self.discard(judged)[..., 0]
        return logits

    def _drop_logit(self, best_draw: Tensor, by_table: Tensor, summary: Tensor) -> Tensor:
        """Counted from the better draw, so that `drop` alone says whether to play on."""
        logit: Tensor = best_draw.detach() + FIRST_DROP_LOGIT + LOGIT_GAIN * self.drop(summary)
        return logit

    def forward(self, observation: Tensor) -> Tensor:
        return self._logits_and_summary(*self.features(observation))[0]

    def _rows(self, observation: Array) -> Array:
        return self._compiled(observation)

    def logits_of(self, rows: Tensor) -> Tensor:
        return self._logits_and_summary(*self.features.unpack(rows))[0]

    def evaluate(self, rows: Tensor, privileged: Tensor) -> Evaluation:
        by_card, ids, by_table = self.features.unpack(rows)
        logits, summary = self._logits_and_summary(by_card, ids, by_table)
        values = self.critic(torch.cat([summary, privileged], dim=1))[:, 0]
        return Evaluation(logits, values, self._drop_values(by_table, summary))

    def _drop_values(self, by_table: Tensor, summary: Tensor) -> Tensor | None:
        """Only version 1 estimates what playing on and dropping are worth."""
        return None


class DropHeadNetwork(CardNetwork):
    """Version 1. It drops by a head that is fitted to the returns of playing on and of dropping."""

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


class CorrectionNetwork(DropHeadNetwork):
    """A correction to `value-v1`, whose own networks PPO cannot train.

    Its logits are added to those of that base. They start at 0, so it starts as the base.
    """

    base = BASE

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


def zeroed(layer: nn.Linear) -> nn.Linear:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def _card_layer(layer: nn.Linear, cards: Tensor, shared: Tensor) -> Tensor:
    """`relu(layer(cards) + shared)` for each card, in the fewest passes over the large array."""
    if torch.compiler.is_exporting():  # `pretrained` finds a weight in the file by its bias
        return nn.functional.relu(layer(cards) + shared[:, None])
    return (cards @ layer.weight.T).add_((shared + layer.bias)[:, None]).relu_()
