"""What training minimises: the PPO loss, and beside it the terms of `dropping`.

With r the ratio of an action's new probability to its old one, A its advantage and R its return:

    PPO loss = -min(r A, clip(r, 1 - clip, 1 + clip) A) + value_weight (value - R)² - entropy × H
"""

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from rummy_agents.training.ppo.actor_critic import ActorCritic
from rummy_agents.training.ppo.dropping import drop_loss
from rummy_agents.training.ppo.experience import Experience, log_chances
from rummy_agents.training.recipe import Recipe
from rummy_env import DRAW_CLOSED, DROP

TERMS = ("loss", "policy_gradient_loss", "value_loss", "entropy_loss", "approx_kl", "clip_fraction")


def ppo_loss(
    network: ActorCritic, steps: Experience, recipe: Recipe, left: float
) -> tuple[Tensor, Tensor]:
    """The loss with the share `left` of the run to come, and the `TERMS` for the log."""
    clip = recipe.clip
    logits, values, drop_values = network.judge(steps.rows, steps.privileged)
    chances = log_chances(logits, steps.legal)
    # softmax is exp here, which is slow on the huge negatives of illegal actions.
    entropy_loss = (chances.softmax(dim=1) * chances).sum(dim=1).mean()
    log_ratio = chances.gather(1, steps.actions[:, None])[:, 0] - steps.log_chances
    ratio, gains = log_ratio.exp(), steps.advantages
    if len(gains) > 1:
        gains = (gains - gains.mean()) / (gains.std() + 1e-8)
    policy_loss = -torch.min(gains * ratio, gains * ratio.clamp(1 - clip, 1 + clip)).mean()
    value_loss = mse_loss(steps.returns, values)
    loss = policy_loss + recipe.entropy * left * entropy_loss + recipe.value_weight * value_loss
    if drop_values is None:
        limits = recipe.drop_bonus * left, recipe.max_drop_rate
        loss = loss + drop_loss(chances, steps.legal, steps.first_turn, *limits)
    else:
        loss = loss + _drop_head_loss(drop_values, steps)
    with torch.no_grad():
        moved = (ratio - 1 - log_ratio).mean(), ((ratio - 1).abs() > clip).float().mean()
        return loss, torch.stack([loss, policy_loss, value_loss, entropy_loss, *moved])


def _drop_head_loss(drop_values: Tensor, steps: Experience) -> Tensor:
    """The squared error of the value of what was chosen, in the decisions before a draw."""
    chosen = drop_values.gather(1, (steps.actions[:, None] == DROP).long())[:, 0]
    before_draw = steps.legal[:, DRAW_CLOSED]
    return ((chosen - steps.returns).square() * before_draw).mean()


def critic_loss(network: ActorCritic, steps: Experience) -> Tensor:
    return mse_loss(network.judge(steps.rows, steps.privileged).values, steps.returns)
