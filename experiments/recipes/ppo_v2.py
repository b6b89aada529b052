"""Makes `ppo-v2`: fits the built-in network to the values, and then trains it by PPO in a league.

    make ppo OUT=runs/ppo-v2

The same command resumes. OUT/fitted/policy.onnx is the agent after the first stage, and
OUT/league/policy.onnx is the finished one.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import huber_loss, mse_loss

import rummy_agents
from rummy_agents.players.value_player import SHARPNESS, ValuePlayer
from rummy_agents.processes import map_on_threads
from rummy_agents.training import checkpoint
from rummy_agents.training.ppo.algorithm import masked_log_probs
from rummy_agents.training.ppo.network import CardNetwork
from rummy_agents.training.ppo.privileged_critic import PRIVILEGED
from rummy_agents.training.ppo.soap import Soap
from rummy_agents.training.pretrained import make_network
from rummy_agents.training.recipe import Recipe
from rummy_agents.values.model import FOLDER
from rummy_env import DRAW_CLOSED, DROP, Rules, layout
from rummy_env.lowlevel import Array
from value_training.matches import deal_at_standings
from value_training.rule_mixes import match_rules, training_rules

SHAPE = Recipe(card_width=96, table_width=160)
MATCH_SHARE = 0.14
DEALS, ROUNDS_KEPT, BATCH, STEPS = 1536, 40, 512, 200  # a round: its new deals, and its fitting
LEARNING_RATE = 3e-3
TEMPERATURE = 0.5  # points: a move that is so much worse is e times less likely
WORST = 30.0  # points: a worse move counts as no worse than this
CLEAR_MARGIN = 12.0  # points between dropping and playing on, beyond which only the sign matters
LEAGUE = {
    "opponents": ["self"] * 5 + ["snapshots"] * 2 + ["expert-v0"],
    "snapshots": 1,
    "hidden_critic": True,
    "tables": 4096,
    "batch": 8192,
    "learning_rate": 4e-5,
    "entropy": 0.0,
    "drop_bonus": 0.0,
    "max_drop_rate": 1.0,  # at some prices, nearly every hand should be dropped
    "gae_lambda": 0.6,
    "evaluations": 0,
}
LEAGUE_GAMES = 512


def mixed_games(count: int, rng: np.random.Generator) -> list[Rules]:
    return [
        (match_rules if rng.random() < MATCH_SHARE else training_rules)(rng) for _ in range(count)
    ]


def examples(network: CardNetwork, teacher: ValuePlayer, rng: np.random.Generator) -> list[Tensor]:
    """By position: its features, legal moves, their values in points, and the critic's scale."""
    tables = deal_at_standings(mixed_games(DEALS, rng), rng)
    rows, found = np.arange(DEALS), []
    while len(rows):
        turn = tables.observe(rows)
        seen, legal = layout.fields(turn.observation), turn.action_mask != 0
        points = teacher.logits(turn.observation) / SHARPNESS
        scale = (seen["match_deals"] == 0) / seen["max_points"] / np.sqrt(seen["players"] - 1)
        features = network.rows(turn.observation).astype(np.float16)
        found.append((features, legal, points.astype(np.float32), scale.astype(np.float32)))
        tried = np.where(legal, points + TEMPERATURE * rng.gumbel(size=points.shape), -np.inf)
        rows = rows[~tables.step(tried.argmax(axis=1), rows).deal_done]
    return [torch.from_numpy(np.concatenate(column)) for column in zip(*found, strict=True)]


def fitting_losses(
    network: CardNetwork, rows: Tensor, legal: Tensor, points: Tensor, scale: Tensor
) -> Tensor:
    """Of the moves' probabilities, the points that they lose, the drop's margin and the critic."""
    logits, values, _ = network.evaluate(rows.float(), torch.zeros(len(rows), PRIVILEGED))
    plays = legal & (torch.arange(legal.shape[1]) != DROP)
    play_value = points.where(plays, -torch.inf).amax(dim=1)
    behind = (play_value[:, None] - points).clamp(0, WORST)
    log_probs = masked_log_probs(logits, plays)
    targets = masked_log_probs(-behind / TEMPERATURE, plays).softmax(dim=1)
    entropy = -(targets * log_probs.clamp(min=-1e3)).sum(dim=1).mean()
    regret = (log_probs.softmax(dim=1) * behind).sum(dim=1).mean()

    # The drop's logit is counted from the better draw, and is fitted to the margin in points.
    margin = (points[:, DROP] - play_value).clamp(-CLEAR_MARGIN, CLEAR_MARGIN)
    said = logits[:, DROP] - logits[:, DRAW_CLOSED:DROP].amax(dim=1).detach()
    is_beyond = (margin.abs() == CLEAR_MARGIN) & (said / margin > 1)
    drop = (huber_loss(said, margin, reduction="none") * (legal[:, DROP] & ~is_beyond)).mean()

    best = points.where(legal, -torch.inf).amax(dim=1)
    is_known = (scale > 0) & (best < 1000)  # a sure win has no value in points
    critic = mse_loss(values * is_known, best * scale * is_known)
    return torch.stack([entropy, 0.7 * regret, 0.3 * drop, 20 * critic])


def fit_to_values(out: Path, rounds: int, values: Path, init: str | None) -> None:
    """One thread plays the next round's deals while the other fits the network."""
    network, teacher, path = make_network(SHAPE), ValuePlayer(values), out / checkpoint.NAME
    if init:
        network.load_state_dict(rummy_agents.load_network(init).state_dict())
    optimizer, progress = Soap(network.parameters(), betas=(0.9, 0.99)), checkpoint.Progress()
    if path.exists():
        stored = checkpoint.Checkpoint(path)
        stored.restore([network], optimizer)
        progress = stored.progress
    memory: list[list[Tensor]] = []

    def play(*key: int) -> list[Tensor]:
        return examples(network, teacher, np.random.default_rng([SHAPE.seed, *key]))

    def fit(number: int) -> Array:
        rng, total = np.random.default_rng([number]), 0
        left = 1 - number / rounds
        share = min(left / 2, (number + 1) / 30) if init else min(1.5 * left, 1, (number + 1) / 3)
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * share
        picks = [rng.integers(len(part[0]), size=STEPS * BATCH // len(memory)) for part in memory]
        columns = [
            torch.cat([each[at] for each, at in zip(column, picks, strict=True)])
            for column in zip(*memory, strict=True)
        ]
        for batch in torch.from_numpy(rng.permutation(len(columns[0]))).tensor_split(STEPS):
            losses = fitting_losses(network, *(column[batch] for column in columns))
            optimizer.zero_grad()
            losses.sum().backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0)
            optimizer.step()
            total += losses.detach().numpy()
        return total / STEPS

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    for number in range(progress.evaluations, rounds):
        memory = memory or map_on_threads(lambda thread, at=number: play(at, thread), [1, 2])
        jobs = [lambda at=number: play(at, 0), lambda at=number: fit(at)]
        fresh, losses = map_on_threads(lambda job: job(), jobs)
        memory = [*memory, fresh][-ROUNDS_KEPT:]
        progress.evaluations, progress.steps = number + 1, progress.steps + len(fresh[0])
        checkpoint.save(path, SHAPE, progress, [network], optimizer)
        print(number + 1, progress.steps, *losses.round(4), flush=True)
    rummy_agents.export(network, out / "policy.onnx")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--values", type=Path, default=FOLDER, help="the teacher's networks")
    parser.add_argument("--rounds", type=int, default=150, help="of fitting")
    parser.add_argument("--steps", type=int, default=2_500_000, help="of PPO")
    parser.add_argument("--init", help="an earlier result of this recipe, to train further")
    given = parser.parse_args()
    fit_to_values(given.out / "fitted", given.rounds, given.values, given.init)
    if given.steps:
        games = mixed_games(LEAGUE_GAMES, np.random.default_rng(SHAPE.seed))
        start = {"init": given.out / "fitted", "games": games, "steps": given.steps}
        rummy_agents.train(given.out / "league", threads=1, report=print, **start, **LEAGUE)
