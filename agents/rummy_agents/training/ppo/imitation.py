"""A warm start: the network learns to predict another agent's moves."""

from collections.abc import Callable

import numpy as np
import torch

from rummy_agents.agent import Agent
from rummy_agents.training.ppo.league import League
from rummy_agents.training.ppo.loss import log_chances

LEARNING_RATE = 4e-3
BATCH = 256
STEPS_BETWEEN_LESSONS = 8
# A little of each target goes to the other legal moves, which leaves PPO something to try.
SMOOTHING = 0.01


def imitate(
    league: League, teacher: Agent, steps: int, seed: int, tell: Callable[[int], None]
) -> None:
    """Let the teacher play `steps` moves in the learner's seat, and learn from each once."""
    network, rng = league.network, np.random.default_rng(seed)
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    league.seed(seed)
    league.allow_drops(False)
    row, done = league.reset(), 0
    while done < steps:
        lesson = []
        for _ in range(STEPS_BETWEEN_LESSONS):
            mask = league.action_masks()
            actions = teacher.act(league.core.observation, mask, rng)
            lesson.append((row, mask, actions))
            row = league.step(actions)[0]  # type: ignore[assignment]
        rows, masks, moves = (
            torch.from_numpy(np.concatenate(part)).to(network.device)
            for part in zip(*lesson, strict=True)
        )
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / steps)
        for batch in torch.randperm(len(rows)).split(BATCH):  # type: ignore[no-untyped-call]
            chances = log_chances(network.think(rows[batch])[0], masks[batch])
            spread = (chances.clamp(min=-12) * masks[batch]).sum(1) / masks[batch].sum(1)
            loss = torch.nn.functional.nll_loss(chances, moves[batch]) - SMOOTHING * spread.mean()
            optimizer.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            optimizer.step()
        done += len(rows)
        tell(min(done, steps))
    league.tally.clear()
