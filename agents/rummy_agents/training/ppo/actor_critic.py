"""What PPO needs of a network, the built-in one or a user's, and such a network as a player."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from rummy_agents.agent import built_in, pick
from rummy_env import DROP, Rules, Tables
from rummy_env.layout import ObservationSpec
from rummy_env.lowlevel import Array, without_later_rules

BATCH_ROWS = 512  # larger batches fall out of a processor's cache


class Evaluation(NamedTuple):
    logits: Tensor  # (n, 57)
    values: Tensor  # (n,)
    drop_values: Tensor | None = None  # (n, 2): of playing on and of dropping, if it weighs them


class ActorCritic(nn.Module):
    """Called on observations as float32 counts, it gives the 57 logits. That alone is exported."""

    spec: ObservationSpec
    base: str | None = None  # the agent whose logits a player adds to these
    sees_all_rules = True  # false in a run that began before observations showed them all

    def rows(self, observation: Array) -> Array:
        """From the engine's observations to what training keeps of them. No weights go into it."""
        return self._rows(observation if self.sees_all_rules else without_later_rules(observation))

    def _rows(self, observation: Array) -> Array:
        return observation

    def evaluate(self, rows: Tensor, privileged: Tensor) -> Evaluation:
        """Only the values may read `privileged`."""
        raise NotImplementedError

    def logits_of(self, rows: Tensor) -> Tensor:
        """The logits of `evaluate`, without the critic's work, which an opponent does not need."""
        logits: Tensor = self.forward(rows)
        return logits

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @torch.no_grad()
    def logits(self, observation: Array) -> Array:
        """On the engine's observations."""
        rows = torch.from_numpy(self.rows(observation)).to(self.device)
        return torch.cat([self.logits_of(part) for part in _in_batches(rows)]).cpu().numpy()

    def evaluate_in_batches(self, rows: Tensor, privileged: Tensor) -> tuple[Tensor, Tensor]:
        """The logits and values, in batches that suit the device."""
        parts = list(map(self.evaluate, _in_batches(rows), _in_batches(privileged)))
        return torch.cat([p.logits for p in parts]), torch.cat([p.values for p in parts])


def _in_batches(rows: Tensor) -> Sequence[Tensor]:
    return rows.tensor_split(-(-len(rows) // BATCH_ROWS) if rows.is_cpu else 1)


@built_in
class NetworkPlayer:
    """A network in training, as a batch agent."""

    def __init__(self, network: ActorCritic, samples: bool) -> None:
        self.network, self.samples, self.may_drop = network, samples, True
        self.observation_spec = network.spec
        self.shipped = getattr(network, "shipped", False)  # see `Seating._batches`

    def act(self, observation: Array, action_mask: Array, rng: np.random.Generator) -> Array:
        logits = self.network.logits(observation)
        if not self.may_drop:
            logits[:, DROP] = -np.inf
        return pick(logits, action_mask, rng if self.samples else None)


def sample_positions(spec: ObservationSpec) -> Tensor:
    """Observations from a few turns of random play."""
    tables = Tables(8, Rules(players=3), hints=spec.hints, history=spec.history)
    rng = np.random.default_rng(0)
    turn, seen = tables.reset(), []
    for _ in range(12):
        seen.append(turn.observation)
        scores = rng.random(turn.action_mask.shape) * turn.action_mask
        turn = tables.step(scores[:, :DROP].argmax(axis=1))
    return torch.tensor(np.concatenate(seen), dtype=torch.float32)
