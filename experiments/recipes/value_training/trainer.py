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
from rummy_agents.training.ppo.soap import Soap
from rummy_agents.values.model import NETWORKS, Network, ValueModel
from rummy_env import InputError, Rules
from rummy_env.files import write_atomic
from rummy_env.lowlevel import Array
from value_training import losses
from value_training.networks import BeliefNetwork, Critic, FeedNetwork, HandNetwork
from value_training.rule_mixes import training_rules
from value_training.self_play import Examples, SelfPlay

THREADS = 2  # batches of deals in a round. Each has its own seed, so threads change nothing.
# By network: its kinds of example with their losses and batch sizes, and how often a case is used.
LOSSES: dict[str, tuple[list[tuple[str, Callable[..., Tensor], int]], float]] = {
    "hand": ([("discards", losses.discard_loss, 192), ("draws", losses.draw_loss, 384)], 2.0),
    "critic": ([("critic", losses.critic_loss, 384)], 5.0),
    "feed": ([("feeds", losses.feed_loss, 1024)], 2.5),
    "belief": ([("beliefs", losses.belief_loss, 64)], 0.6),
}
HALVES = (("hand", "belief"), ("critic", "feed"))  # fitted side by side
WARM_UP = 6  # rounds in which only the critic and the beliefs learn
CHECKPOINT = "checkpoint.npz"
V1_CHECKPOINT = Path(__file__).parents[2] / "results" / "values-v1" / CHECKPOINT


@dataclass(frozen=True)
class ValueRecipe:
    seed: int = 0
    rounds: int = 480
    deals: int = 768  # in each thread of a round
    draws: int = 8  # closed cards that value a draw
    trace: float = 0.7
    learning_rate: float = 1.5e-3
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
            name: Soap(each.parameters(), betas=(0.9, 0.99)) for name, each in self.networks.items()
        }
        belief, feed, hand = (on_arrays(self.networks[name]) for name in NETWORKS)
        self.model = ValueModel(belief, feed, hand)
        self._start_from_v1()
        self.memory: list[Examples] = []

    def _start_from_v1(self) -> None:
        """New columns and new units start with no effect, so it first plays as value-v1 does."""
        with np.load(V1_CHECKPOINT) as stored:
            for name, tensor in self.networks.state_dict().items():
                old = torch.tensor(stored[name])
                tensor[: len(old)] = 0
                tensor[tuple(map(slice, old.shape))] = old

    def run(self, folder: Path) -> Iterator[dict[str, float]]:
        """Each round's mean losses. A run goes on from its checkpoint, with its memory empty."""
        if (folder / CHECKPOINT).exists():
            self.restore(folder / CHECKPOINT)
        while self.round < self.recipe.rounds:
            self.memory += map_on_threads(self._play, range(THREADS))
            del self.memory[: -THREADS * min(self.recipe.memory, 2 + self.round // 3)]
            found = map_on_threads(self._fit_half, range(len(HALVES)))
            self.round += 1
            self._save(folder / CHECKPOINT)
            turns = sum(len(examples["critic"][0]) for examples in self.memory[-THREADS:])
            yield {"turns": turns} | found[0] | found[1]

    def _rng(self, *key: int) -> np.random.Generator:
        return np.random.default_rng([self.recipe.seed, self.round, *key])

    def draw_games(self, count: int, rng: np.random.Generator) -> list[Rules]:
        return [training_rules(rng) for _ in range(count)]

    def _play(self, thread: int) -> Examples:
        rng, recipe = self._rng(0, thread), self.recipe
        games = self.draw_games(recipe.deals, rng)
        critic = on_arrays(self.networks["critic"])
        return SelfPlay(self.model, critic, games, rng, recipe.draws).play(recipe.trace)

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
        optimizer.param_groups[0]["lr"] = self.recipe.learning_rate * (0.005 + left**1.2)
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
