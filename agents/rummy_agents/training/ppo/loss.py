"""What training minimises: the PPO loss, and beside it the error of the drop's values.

With r the ratio of an action's new chance to its old one, A its advantage and R its return:

    PPO loss = -min(r A, clip(r, 1 - clip, 1 + clip) A) + 0.5 (value - R)² - entropy × H

sb3-contrib's `MaskablePPO.train` adds these up, from the terms of `CardPolicy.evaluate_actions`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor

from rummy_agents.training.ppo.league import League
from rummy_agents.training.ppo.network import CardNetwork
from rummy_agents.training.recipe import Recipe
from rummy_env import DRAW_CLOSED, DROP
from rummy_env.lowlevel import Array

DROP_BATCH = 512


def log_chances(logits: Tensor, masks: Any) -> Tensor:
    legal = torch.as_tensor(masks, device=logits.device) != 0
    return logits.where(legal, -1e8).log_softmax(dim=1)


class CardPolicy(MaskableActorCriticPolicy):
    """A `CardNetwork` for MaskablePPO. Its observations are the league's rows of features."""

    def __init__(self, *arguments: Any, network: CardNetwork) -> None:
        super().__init__(*arguments)
        self.network = network
        self.optimizer = torch.optim.Adam(network.parameters(), eps=1e-5, fused=True)

    def _build(self, lr_schedule: Any) -> None:
        """The network comes ready made."""

    def forward(
        self, obs: Any, deterministic: bool = False, action_masks: Array | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        logits, summary = self.network.think(obs)
        chances = log_chances(logits, action_masks)
        noise = 0 if deterministic else -(-torch.rand_like(chances).clamp(min=1e-20).log()).log()
        actions = (chances + noise).argmax(dim=1)
        return actions, self.network.value(obs, summary), chances.gather(1, actions[:, None])[:, 0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        logits, summary = self.network.think(obs)
        chances = log_chances(logits, action_masks)
        entropy = -(chances.exp() * chances).sum(dim=1)
        return self.network.value(obs, summary), chances.gather(1, actions[:, None])[:, 0], entropy

    def predict_values(self, obs: Any) -> Tensor:
        return self.network.value(obs, self.network.think(obs)[1])


def make_ppo(
    recipe: Recipe, league: League, network: CardNetwork, left: Callable[[], float]
) -> MaskablePPO:
    """`left` gives the share of the run that is still to come."""
    return MaskablePPO(
        CardPolicy,
        league,
        learning_rate=lambda _: recipe.learning_rate * left(),
        n_steps=recipe.rollout,
        batch_size=min(recipe.batch, recipe.rollout * recipe.tables),
        n_epochs=recipe.epochs,
        gamma=1.0,  # any less makes a late loss look cheaper than a drop now
        gae_lambda=recipe.gae_lambda,
        clip_range=recipe.clip,
        policy_kwargs={"network": network},
        device=network.device,
    )


def fit_drop_values(model: MaskablePPO, network: CardNetwork, seed: int) -> None:
    """Regress `weigh_drop` on the returns of the last roll-out's decisions before the draw."""
    buffer, optimizer = model.rollout_buffer, model.policy.optimizer
    at = np.random.default_rng(seed).permutation(
        np.flatnonzero(buffer.action_masks[:, DRAW_CLOSED])
    )
    for start in range(0, len(at), DROP_BATCH):
        rows, actions, returns = (
            buffer.to_torch(part[at[start : start + DROP_BATCH]], copy=False)
            for part in (buffer.observations, buffer.actions, buffer.returns)
        )
        with torch.no_grad():
            summary = network.think(rows)[1]
        by_table = network.features.unpack(rows)[2]
        expected = network.weigh_drop(by_table, summary).gather(1, (actions == DROP).long())
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(expected, returns).backward()  # type: ignore[no-untyped-call]
        optimizer.step()
