"""Rounds of self-play and fitting, with checkpoints."""

import io
import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rummy_agents.processes import map_on_threads
from rummy_agents.values.model import Network, ValueModel
from rummy_env import InputError, Rules
from rummy_env.files import write_atomic
from rummy_env.lowlevel import Array
from value_training import losses
from value_training.networks import BeliefNetwork, Critic, FeedNetwork, HandNetwork
from value_training.self_play import Examples, SelfPlay

# Shares of the deals, by preset, players and decks.
GAMES = {
    ("default", 2, 1): 44, ("default", 2, 2): 5, ("online", 2, 1): 3, ("online", 2, 2): 13,
    ("default", 3, 2): 4, ("online", 3, 2): 3, ("default", 4, 2): 3, ("online", 4, 2): 2,
    ("default", 5, 2): 2, ("online", 5, 2): 2, ("default", 6, 2): 10, ("online", 6, 2): 9,
}  # fmt: skip
PRICES = {(20, 40): 0.84, (25, 50): 0.09, (None, None): 0.07}
THREADS = 2  # batches of deals in a round. Each has its own seed, so threads change nothing.
# By network: its kinds of example with their losses and batch sizes, and how often a case is used.
LOSSES: dict[str, tuple[list[tuple[str, Callable[..., Tensor], int]], float]] = {
    "hand": ([("discards", losses.discard_loss, 192), ("draws", losses.draw_loss, 384)], 2.0),
    "critic": ([("critic", losses.critic_loss, 384)], 5.0),
    "feed": ([("feeds", losses.feed_loss, 1024)], 2.5),
    "belief": ([("beliefs", losses.belief_loss, 64)], 0.6),
}
HALVES = (("hand", "belief"), ("critic", "feed"))  # fitted side by side
WARM_UP = 4  # rounds in which the critic learns first; nobody drops for twice as many
CHECKPOINT = "checkpoint.npz"


@dataclass(frozen=True)
class ValueRecipe:
    seed: int = 0
    rounds: int = 300
    deals: int = 384  # in each thread of a round
    draws: int = 8  # closed cards that value a draw
    trace: float = 0.7
    learning_rate: float = 3e-3
    memory: int = 20  # rounds whose examples are kept


def on_arrays(module: nn.Module) -> Network:
    def run(*arrays: Array) -> list[Array]:
        with torch.inference_mode():
            outputs = module(*map(torch.from_numpy, arrays))
        return [each.numpy() for each in (outputs if isinstance(outputs, tuple) else [outputs])]

    return run


class ValueTrainer:
    def __init__(self, recipe: ValueRecipe) -> None:
        self.recipe, self.round = recipe, 0
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(recipe.seed)
            self.networks = nn.ModuleDict(
                {
                    "belief": BeliefNetwork(),
                    "feed": FeedNetwork(),
                    "hand": HandNetwork(),
                    "critic": Critic(),
                }
            )
        self.optimizers = {
            name: torch.optim.AdamW(each.parameters(), betas=(0.9, 0.99), fused=True)
            for name, each in self.networks.items()
        }
        self.model = ValueModel(*(on_arrays(self.networks[name]) for name in ValueModel._fields))
        self.games = [
            Rules.preset(preset, players=players, decks=decks, first_drop=first, middle_drop=middle)
            for preset, players, decks in GAMES
            for first, middle in PRICES
        ]
        shares = np.outer(list(GAMES.values()), list(PRICES.values())).ravel()
        self.shares = shares / shares.sum()
        self.memory: list[Examples] = []

    def run(self, folder: Path) -> Iterator[dict[str, float]]:
        """Each round's mean losses. A run goes on from its checkpoint, with its memory empty."""
        if (folder / CHECKPOINT).exists():
            self.restore(folder / CHECKPOINT)
        while self.round < self.recipe.rounds:
            self.memory += map_on_threads(self._play, range(THREADS))
            del self.memory[: -THREADS * min(self.recipe.memory, 1 + self.round // 6)]
            found = map_on_threads(self._fit_half, range(len(HALVES)))
            self.round += 1
            self._save(folder / CHECKPOINT)
            turns = sum(len(examples["critic"][0]) for examples in self.memory[-THREADS:])
            yield {"turns": turns} | found[0] | found[1]

    def _rng(self, *key: int) -> np.random.Generator:
        return np.random.default_rng([self.recipe.seed, self.round, *key])

    def draw_games(self, count: int, rng: np.random.Generator) -> list[Rules]:
        return [self.games[at] for at in rng.choice(len(self.games), count, p=self.shares)]

    def _play(self, thread: int) -> Examples:
        rng, recipe = self._rng(0, thread), self.recipe
        games = self.draw_games(recipe.deals, rng)
        critic, may_drop = on_arrays(self.networks["critic"]), self.round >= 2 * WARM_UP
        play = SelfPlay(self.model, critic, games, rng, recipe.draws, may_drop)
        return play.play(recipe.trace if may_drop else 0.95)

    def _batches(self, kind: str, size: int, rng: np.random.Generator) -> Iterator[list[Tensor]]:
        while True:
            parts = [examples[kind] for examples in self.memory]
            # Several batches at once, since a gather from each part costs a call.
            picks = [rng.integers(len(part[0]), size=8 * size // len(parts) + 1) for part in parts]
            order = torch.from_numpy(rng.permutation(sum(map(len, picks))))
            columns = [
                torch.from_numpy(np.concatenate([a[p] for a, p in zip(arrays, picks, strict=True)]))
                for arrays in zip(*parts, strict=True)
            ]
            for batch in order[: 8 * size].view(8, size):
                yield [column.index_select(0, batch) for column in columns]

    def _fit_half(self, half: int) -> dict[str, float]:
        return {kind: loss for name in HALVES[half] for kind, loss in self._fit(name).items()}

    def _fit(self, name: str) -> dict[str, float]:
        if self.round < WARM_UP and name in ("hand", "feed"):
            return {}
        (terms, reuse), optimizer = LOSSES[name], self.optimizers[name]
        network, rng = self.networks[name], self._rng(1, list(LOSSES).index(name))
        left = 1 - self.round / self.recipe.rounds
        optimizer.param_groups[0]["lr"] = self.recipe.learning_rate * (0.005 + left**1.5)
        fresh = sum(len(examples[terms[0][0]][0]) for examples in self.memory[-THREADS:])
        steps, totals = math.ceil(reuse * fresh / terms[0][2]), np.zeros(len(terms))
        sources = [(loss, self._batches(kind, size, rng)) for kind, loss, size in terms]
        for _ in range(steps):
            found = torch.stack([loss(network, *next(batches)) for loss, batches in sources])
            optimizer.zero_grad()
            torch.autograd.backward(found.sum())
            optimizer.step()
            totals += found.detach().numpy()
        return {kind: total / steps for (kind, _, _), total in zip(terms, totals, strict=True)}

    def _save(self, path: Path) -> None:
        arrays: dict[str, Any] = {name: t.numpy() for name, t in self.networks.state_dict().items()}
        buffer = io.BytesIO()
        np.savez(buffer, version=1, round=self.round, recipe=repr(asdict(self.recipe)), **arrays)
        write_atomic(path, buffer.getvalue())

    def restore(self, path: Path) -> None:
        with np.load(path) as stored:
            if stored["recipe"] != repr(asdict(self.recipe)):
                raise InputError(f"{path} is of another recipe: {stored['recipe']}.")
            names = self.networks.state_dict()
            self.networks.load_state_dict({name: torch.tensor(stored[name]) for name in names})
            self.round = int(stored["round"])
