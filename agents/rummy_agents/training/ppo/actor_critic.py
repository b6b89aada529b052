"""What PPO needs of a network, the built-in one or a user's, and such a network as a player."""

import numpy as np
import torch
from torch import Tensor, nn

from rummy_agents.players.onnx_policy import BATCH_ROWS, pick
from rummy_env import DROP
from rummy_env.layout import ObservationSpec
from rummy_env.lowlevel import Array


class ActorCritic(nn.Module):
    """Called on observations as float32 counts, it gives the 57 logits. That alone is exported."""

    spec: ObservationSpec

    def rows(self, observation: Tensor) -> Tensor:
        """From int16 observations to what a roll-out stores of them. It has no weights to learn."""
        raise NotImplementedError

    def judge(self, rows: Tensor, privileged: Tensor) -> tuple[Tensor, Tensor]:
        """The logits (n, 57) and the values (n,). Only the values may read `privileged`."""
        raise NotImplementedError

    def policy_parameters(self) -> list[nn.Parameter]:
        """Those that PPO's loss trains."""
        return [each for each in self.parameters() if each.requires_grad]

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def logits(self, observation: Array) -> Array:
        """On the engine's observations, without gradients."""
        with torch.no_grad():
            batches = torch.from_numpy(observation).to(self.device).split(BATCH_ROWS)  # type: ignore[no-untyped-call]
            return torch.cat([self(batch.float()) for batch in batches]).cpu().numpy()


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
