"""What a network learns before PPO: an agent's moves, a critic, or to drop seldom."""

from collections.abc import Callable

import numpy as np
import torch

from rummy_agents.training.ppo.actor_critic import ActorCritic, sample_positions
from rummy_agents.training.ppo.dropping import FIRST_DROP_LOGIT
from rummy_agents.training.ppo.league import League
from rummy_agents.training.ppo.network import CardNetwork
from rummy_agents.training.ppo.rollout_buffer import collect, masked_log_probs
from rummy_agents.training.ppo.update import (
    batches,
    critic_loss,
    gradient,
    gradient_step,
    trainable,
)
from rummy_agents.training.process_group import ProcessGroup
from rummy_agents.training.recipe import Recipe
from rummy_env import DRAW_CLOSED, DROP

LEARNING_RATE = 4e-3
BATCH = 256
STEPS_BETWEEN_UPDATES = 8
# A little of each target goes to the other legal moves, which leaves PPO something to try.
SMOOTHING = 0.01
CRITIC_ROLLOUTS = 4
MOST_STEPS_TO_LOWER_DROP = 500

OnProgress = Callable[[float], None]  # the share that is done


def imitate(
    league: League, recipe: Recipe, group: ProcessGroup, seed: int, on_progress: OnProgress
) -> None:
    """Let the league's teacher play in the learner's seat, and learn from each move once."""
    network, rng, done = league.network, np.random.default_rng(seed), 0
    parameters = trainable(network)
    optimizer = torch.optim.Adam(parameters, LEARNING_RATE)
    league.allow_drops(False)
    league.reset(seed)
    while done < recipe.imitation_steps:
        examples, answers = [], []
        for _ in range(STEPS_BETWEEN_UPDATES):
            examples.append(league.positions())
            answers.append(league.teachers_moves())
            league.step(answers[-1])
        rows, _, legal, _ = map(torch.cat, zip(*examples, strict=True))
        moves = torch.from_numpy(np.concatenate(answers)).to(network.device)
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / recipe.imitation_steps)
        network.train()
        for batch in batches(rng.permutation(len(rows)), BATCH, group, network.device):
            log_probs = masked_log_probs(network.logits_of(rows[batch]), legal[batch])
            spread = (log_probs.clamp(min=-12) * legal[batch]).sum(1) / legal[batch].sum(1)
            loss = torch.nn.functional.nll_loss(log_probs, moves[batch]) - SMOOTHING * spread.mean()
            gradient_step(gradient(loss, parameters), optimizer, parameters, group)
        network.eval()
        group.share_weights(network)
        done += STEPS_BETWEEN_UPDATES * recipe.tables
        on_progress(min(done / recipe.imitation_steps, 1))


def fit_critic(
    league: League, recipe: Recipe, group: ProcessGroup, seed: int, on_progress: OnProgress
) -> None:
    """A policy file holds no critic, and a random one would lead a good policy astray."""
    network, rng = league.network, np.random.default_rng(seed)
    assert isinstance(network, CardNetwork)
    parameters = list(network.critic.parameters())
    optimizer = torch.optim.Adam(parameters, LEARNING_RATE)
    league.reset(seed)
    for done in range(CRITIC_ROLLOUTS):
        steps = collect(league, recipe.rollout, gae_lambda=1.0)
        for batch in batches(rng.permutation(len(steps.rows)), BATCH, group, network.device):
            loss = critic_loss(network, steps.take(batch))
            gradient_step(gradient(loss, parameters), optimizer, parameters, group)
        on_progress((done + 1) / CRITIC_ROLLOUTS)


def lower_drop_logit(network: ActorCritic) -> None:
    """Make a user's network start as the built-in one does, with the drop far below a draw."""
    parameters, sample = trainable(network), sample_positions(network.spec).to(network.device)
    optimizer = torch.optim.Adam(parameters, LEARNING_RATE / 4)
    for _ in range(MOST_STEPS_TO_LOWER_DROP):
        logits = network(sample)
        best_draw = logits[:, DRAW_CLOSED:DROP].amax(dim=1).detach()
        excess = (logits[:, DROP] - best_draw - FIRST_DROP_LOGIT).relu().mean()
        if excess < 0.5:
            return
        gradient_step(gradient(excess, parameters), optimizer, parameters, ProcessGroup())
