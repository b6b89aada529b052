"""What a network learns before PPO: an agent's or a log's moves, a critic, or to drop seldom."""

import copy
import warnings
import zlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import mse_loss, nll_loss

from rummy_agents.training.ppo.actor_critic import ActorCritic, sample_positions
from rummy_agents.training.ppo.algorithm import batches, collect, descend, masked_log_probs
from rummy_agents.training.ppo.dropping import FIRST_DROP_LOGIT
from rummy_agents.training.ppo.league import League
from rummy_agents.training.ppo.network import CardNetwork
from rummy_agents.training.recipe import Recipe
from rummy_agents.training.workers import ProcessGroup
from rummy_env import DRAW_CLOSED, DROP, InputError
from rummy_env.cards import ACTION_COUNT
from rummy_env.checks import whole_numbers
from rummy_env.errors import InputWarning
from rummy_env.layout import ObservationSpec
from rummy_env.lowlevel import Array, checked_masks, checked_observations

LEARNING_RATE = 4e-3
BATCH = 256
STEPS_BETWEEN_UPDATES = 8
# A little of each target goes to the other legal moves, which leaves PPO something to try.
SMOOTHING = 0.01
CRITIC_ROLLOUTS = 4
MOST_STEPS_TO_LOWER_DROP = 500
# For datasets.
MOST_DECISIONS = 2_000_000  # more would not be reached within the usual `imitation_steps`
HELD_OUT, MOST_HELD_OUT = 10, 12_000  # one decision in so many, up to so many
MOST_EPOCHS, CHECKS = 40, 16
NEEDED_ARRAYS = "observation", "action_mask", "action", "shuffle"

Reporter = Callable[[str, float], None]  # what is going on, and the share of it that is done
Arrays = Mapping[str, Any]  # as `rummy_experiments.dataset` returns them
Blocks = Callable[[Recipe], Iterable[Arrays]]  # the decisions that a recipe's `init` names


def imitate(league: League, seed: int, on_progress: Callable[[float], None]) -> None:
    """Let the league's teacher play in the learner's seat, and learn from each move once."""
    network, recipe, group = league.network, league.recipe, league.group
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE)
    rng, done = np.random.default_rng(seed), 0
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
        for (batch,) in batches([rows], BATCH, group, rng):
            log_probs = masked_log_probs(network.logits_of(rows[batch]), legal[batch])
            spread = (log_probs.clamp(min=-12) * legal[batch]).sum(1) / legal[batch].sum(1)
            loss = nll_loss(log_probs, moves[batch]) - SMOOTHING * spread.mean()
            descend(loss, optimizer, group)
        network.eval()
        group.share_weights(network)
        done += STEPS_BETWEEN_UPDATES * recipe.tables
        on_progress(min(done / recipe.imitation_steps, 1))


def fit_critic(league: League, seed: int, report: Reporter) -> None:
    """A policy file holds no critic, and a random one would lead a good policy astray."""
    network, rng = league.network, np.random.default_rng(seed)
    assert isinstance(network, CardNetwork)
    optimizer = torch.optim.Adam(network.critic.parameters(), LEARNING_RATE)
    league.reset(seed)
    for done in range(CRITIC_ROLLOUTS):
        steps = collect(league, league.recipe.rollout, gae_lambda=1.0)
        for (batch,) in batches([steps.rows], BATCH, league.group, rng):
            values = network.evaluate(steps.rows[batch], steps.privileged[batch]).values
            descend(mse_loss(values, steps.returns[batch]), optimizer, league.group)
        report("Fitting a critic to the policy", (done + 1) / CRITIC_ROLLOUTS)


def lower_drop_logit(network: ActorCritic) -> None:
    """Make a user's network start as the built-in one does, with the drop far below a draw."""
    sample = sample_positions(network.spec).to(network.device)
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE / 4)
    for _ in range(MOST_STEPS_TO_LOWER_DROP):
        logits = network(sample)
        best_draw = logits[:, DRAW_CLOSED:DROP].amax(dim=1).detach()
        excess = (logits[:, DROP] - best_draw - FIRST_DROP_LOGIT).relu().mean()
        if excess < 0.5:
            return
        descend(excess, optimizer, ProcessGroup())


class _Examples(NamedTuple):
    observations: Array  # each compressed by itself, from 4 kB to about 400 bytes
    legal: Array
    moves: Array
    shuffles: Array

    @classmethod
    def of(cls, block: Arrays, spec: ObservationSpec) -> "_Examples":
        """Only the moves that the players made without a tutor."""
        seen = checked_observations(block["observation"], spec, needs="rivals")
        legal = checked_masks(block["action_mask"], seen) != 0
        moves = whole_numbers("action", block["action"], len(seen), high=ACTION_COUNT - 1)
        if not legal[np.arange(len(moves)), moves].all():
            raise InputError("The dataset has an action that its mask does not allow.")
        shuffles = whole_numbers("shuffle", block["shuffle"], len(seen), high=2**63 - 1)
        packed = np.array([zlib.compress(row, 1) for row in seen], object)
        is_own = ~np.broadcast_to(block.get("helped", False), len(seen)).astype(bool)
        return cls(packed[is_own], legal[is_own], moves[is_own], shuffles[is_own])

    def predictions(self, network: ActorCritic, rows: Array) -> tuple[Tensor, Tensor]:
        """The network's log-probabilities at these rows, and the moves that were made."""
        counts = bytearray().join(map(zlib.decompress, self.observations[rows]))
        seen = np.frombuffer(counts, np.int16).reshape(len(rows), -1)
        parts = network.rows(seen), self.legal[rows], self.moves[rows]
        features, legal, moves = (torch.from_numpy(part).to(network.device) for part in parts)
        return masked_log_probs(network.logits_of(features), legal), moves


def _loss(log_probs: Tensor, moves: Tensor) -> Tensor:
    # Bounded, since the built-in network is sure to declare when it can, and a person is not.
    own = log_probs.clamp(min=-1000).gather(1, moves[:, None])
    return -(own * (own > -1000)).mean()


def _examples(blocks: Iterable[Arrays], spec: ObservationSpec) -> _Examples:
    parts, size = [], 0
    for block in blocks:
        if size <= MOST_DECISIONS:
            parts.append(_Examples.of(block, spec))
            size += len(parts[-1].moves)
    if not size:
        raise InputError("There is no move to imitate, other than those that a tutor helped with.")
    if size > MOST_DECISIONS:
        warnings.warn(f"Only the first {MOST_DECISIONS:,} decisions are used.", InputWarning, 2)
    return _Examples(*(np.concatenate(each)[:MOST_DECISIONS] for each in zip(*parts, strict=True)))


def _split(shuffles: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """The rows to learn from, and those to test on. No shuffle is in both.

    A tournament plays each shuffle from every seat, so its deals repeat each other's positions.
    """
    distinct, sizes = np.unique(shuffles, return_counts=True)
    order = rng.permutation(len(distinct))
    fits = sizes[order].cumsum() <= min(len(shuffles) // HELD_OUT, MOST_HELD_OUT)
    is_spared = np.isin(shuffles, distinct[order[fits]])
    return np.flatnonzero(~is_spared), np.flatnonzero(is_spared)


def imitate_dataset(
    network: ActorCritic, blocks: Iterable[Arrays], steps: int, seed: int, report: Reporter
) -> dict[str, Any]:
    """Keeps the weights that do best on held-out shuffles, and says how often they agree there."""
    examples, rng = _examples(blocks, network.spec), np.random.default_rng(seed)
    learned, held_out = _split(examples.shuffles, rng)
    optimizer = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=0.05)
    total = min(max(steps, len(learned)), MOST_EPOCHS * len(learned))
    order = np.concatenate([rng.permutation(learned) for _ in range(0, total, len(learned))])
    least, best, agreement, done = np.inf, None, None, 0
    for stretch in np.array_split(order[:total], min(CHECKS, -(-total // BATCH))):
        for batch in np.array_split(stretch, -(-len(stretch) // BATCH)):
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / total)
            descend(_loss(*examples.predictions(network.train(), batch)), optimizer, ProcessGroup())
            done += len(batch)
            report("Imitating the games", done / total)
        if len(held_out):
            with torch.no_grad():
                log_probs, moves = examples.predictions(network.eval(), held_out)
            if (loss := float(_loss(log_probs, moves))) < least:
                least, best = loss, copy.deepcopy(network.state_dict())
                agreement = float((log_probs.argmax(1) == moves).float().mean())
    network.eval().load_state_dict(best or network.state_dict())
    return {"decisions": len(learned), "held_out": len(held_out), "agreement": agreement}
