"""The built-in network: one small MLP shared by all cards, pooled into a summary.

Each card's row holds its hints and what lies around it: held, unseen, or taken, thrown and passed
over by the next player. The cards are pooled with the table's scalars into a summary, which decides
the draw and informs the discard.

The drop is not left to the policy gradient, which settles on never dropping and stops trying. A
small head is fitted to the returns of playing on and of dropping, and the drop's logit is their
difference.
"""

import torch
from torch import Tensor, nn

from rummy_agents.training.ppo.actor_critic import ActorCritic, Judgement
from rummy_agents.training.ppo.compiled_features import CompiledFeatures
from rummy_agents.training.ppo.features import Features
from rummy_agents.training.ppo.privileged_critic import PRIVILEGED
from rummy_env import layout
from rummy_env.cards import CARD_KINDS
from rummy_env.lowlevel import Array

# The drop's logit is the estimated gain from dropping, times this. Its bounds keep both choices
# in the data.
DROP_SHARPNESS = 60.0
DROP_LOGITS = (-7.0, 2.0)
# Settles a declaration whose verdict is known. Nothing anchors the discards' logits, and in a long
# run they drift by hundreds.
CERTAIN = 1e6


class CardNetwork(ActorCritic):
    """Called on observations as float32 counts, it gives the 57 logits."""

    shipped = True

    def __init__(self, hints: bool, card_width: int, table_width: int) -> None:
        super().__init__()
        self.spec = layout.spec(hints)
        self.features = features = Features(hints)
        self._compiled = CompiledFeatures(features)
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
        self.stakes = nn.Sequential(
            read_stakes := nn.Linear(features.table_size + table_width, 32),
            nn.ReLU(),
            nn.Linear(32, 2),
        )
        self.critic = nn.Sequential(
            nn.Linear(table_width + PRIVILEGED, table_width), nn.ReLU(), nn.Linear(table_width, 1)
        )
        with torch.no_grad():
            # So a rule that never varied in training has no effect when it does later.
            self.read_table.weight[:, features.setting_columns] = 0
            read_stakes.weight[:, features.setting_columns] = 0
            self.others.weight *= 0.01
            self.others.bias.zero_()
            for parameter in self.stakes[-1].parameters():
                parameter.zero_()

    def _think(
        self, by_card: Tensor, ids: Tensor, by_table: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The logits, the summary that the critic reads, and the estimates of `weigh_drop`."""
        table = self.read_table(by_table).relu_()
        cards = _card_layer(self.read_card, by_card, self.table_to_card(table))
        in_use, is_open = by_card[..., 0], by_card[..., 1]
        # Three weighted sums: of all cards, of the open card, and of the cards by their value.
        weights = torch.stack([in_use / 6, is_open, in_use * by_card[..., -3] / 4], dim=1)
        summary = self.summarise(torch.cat([table, (weights @ cards).flatten(1)], dim=1))
        judged = _card_layer(self.judge_card, cards, self.summary_to_card(summary))
        discards = in_use.new_zeros(ids.shape[0], CARD_KINDS)
        discards = discards.scatter(1, ids, 3 * self.discard(judged)[..., 0] * in_use)
        draws, declare = self.others(summary).split_with_sizes([2, 1], dim=1)
        drop_values = self.weigh_drop(by_table, summary)
        playing_on, dropping = drop_values.detach().split_with_sizes([1, 1], dim=1)
        drop = draws.amax(1, keepdim=True) + (DROP_SHARPNESS * (dropping - playing_on)).clamp(
            *DROP_LOGITS
        )
        declare = declare + CERTAIN * by_table[:, -1:]
        return torch.cat([discards, draws, drop, declare], dim=1), summary, drop_values

    def weigh_drop(self, by_table: Tensor, summary: Tensor) -> Tensor:
        """The returns to expect from playing on and from dropping.

        A policy gradient learns "always drop" from a beginner's play, or "never drop" from good
        play, and then stops trying the other. So these two are fitted to the returns instead.
        """
        seen = torch.cat([by_table, summary.detach()], dim=1)
        estimates: Tensor = self.stakes(seen) - nn.functional.pad(by_table[:, -2:-1], (1, 0))
        return estimates

    def forward(self, observation: Tensor) -> Tensor:
        return self._think(*self.features.parts(observation))[0]

    def rows(self, observation: Array) -> Array:
        return self._compiled(observation)

    def judge(self, rows: Tensor, privileged: Tensor) -> Judgement:
        logits, summary, drop_values = self._think(*self.features.unpack(rows))
        values = self.critic(torch.cat([summary, privileged], dim=1))[:, 0]
        return Judgement(logits, values, drop_values)


def _card_layer(layer: nn.Linear, cards: Tensor, shared: Tensor) -> Tensor:
    """`relu(layer(cards) + shared)` for each card, in the fewest passes over the large array."""
    if torch.compiler.is_exporting():  # `pretrained` finds a weight in the file by its bias
        return nn.functional.relu(layer(cards) + shared[:, None])
    return (cards @ layer.weight.T).add_((shared + layer.bias)[:, None]).relu_()
