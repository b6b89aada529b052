"""What a network learns before PPO: an agent's moves, a critic, or to drop seldom."""

from collections.abc import Callable

import numpy as np
import torch

from rummy_agents.training.distributed.team import Team
from rummy_agents.training.export import sample_positions
from rummy_agents.training.ppo.actor_critic import ActorCritic
from rummy_agents.training.ppo.dropping import FIRST_DROP_LOGIT
from rummy_agents.training.ppo.experience import collect, log_chances
from rummy_agents.training.ppo.league import League
from rummy_agents.training.ppo.loss import critic_loss
from rummy_agents.training.ppo.network import CardNetwork
from rummy_agents.training.ppo.update import batches, descend, gradient, trainable
from rummy_agents.training.recipe import Recipe
from rummy_env import DRAW_CLOSED, DROP

LEARNING_RATE = 4e-3
BATCH = 256
STEPS_BETWEEN_LESSONS = 8
# A little of each target goes to the other legal moves, which leaves PPO something to try.
SMOOTHING = 0.01
CRITIC_ROLLOUTS = 4
MOST_STEPS_TO_LOWER_DROP = 500

Tell = Callable[[float], None]  # the share that is done


def imitate(league: League, recipe: Recipe, team: Team, seed: int, tell: Tell) -> None:
    """Let the league's teacher play in the learner's seat, and learn from each move once."""
    network, rng, done = league.network, np.random.default_rng(seed), 0
    parameters = trainable(network)
    optimizer = torch.optim.Adam(parameters, LEARNING_RATE)
    league.allow_drops(False)
    league.reset(seed)
    while done < recipe.imitation_steps:
        lesson, answers = [], []
        for _ in range(STEPS_BETWEEN_LESSONS):
            lesson.append(league.positions())
            answers.append(league.teachers_moves())
            league.step(answers[-1])
        rows, _, legal, _ = map(torch.cat, zip(*lesson, strict=True))
        moves = torch.from_numpy(np.concatenate(answers)).to(network.device)
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / recipe.imitation_steps)
        network.train()
        for batch in batches(rng.permutation(len(rows)), BATCH, team, network.device):
            chances = log_chances(network.logits_of(rows[batch]), legal[batch])
            spread = (chances.clamp(min=-12) * legal[batch]).sum(1) / legal[batch].sum(1)
            loss = torch.nn.functional.nll_loss(chances, moves[batch]) - SMOOTHING * spread.mean()
            descend(gradient(loss, parameters), optimizer, parameters, team)
        network.eval()
        team.share_weights(network)
        done += STEPS_BETWEEN_LESSONS * recipe.tables
        tell(min(done / recipe.imitation_steps, 1))


def fit_critic(league: League, recipe: Recipe, team: Team, seed: int, tell: Tell) -> None:
    """A policy file holds no critic, and a random one would lead a good policy astray."""
    network, rng = league.network, np.random.default_rng(seed)
    assert isinstance(network, CardNetwork)
    parameters = list(network.critic.parameters())
    optimizer = torch.optim.Adam(parameters, LEARNING_RATE)
    league.reset(seed)
    for done in range(CRITIC_ROLLOUTS):
        steps = collect(league, recipe.rollout, gae_lambda=1.0)
        for batch in batches(rng.permutation(len(steps.rows)), BATCH, team, network.device):
            loss = critic_loss(network, steps.take(batch))
            descend(gradient(loss, parameters), optimizer, parameters, team)
        tell((done + 1) / CRITIC_ROLLOUTS)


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
        descend(gradient(excess, parameters), optimizer, parameters, Team())
