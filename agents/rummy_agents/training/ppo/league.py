"""The tables that one worker trains at: mixed games against a league of opponents."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rummy_agents.agent import Agent, never
from rummy_agents.loading import load
from rummy_agents.seating import NOBODY
from rummy_agents.single_seat import LEARNER, LearnerTables
from rummy_agents.training.ppo.actor_critic import ActorCritic, NetworkPlayer
from rummy_agents.training.ppo.dropping import is_first_turn
from rummy_agents.training.ppo.privileged_critic import PRIVILEGED, privileged_features
from rummy_agents.training.recipe import SELF, SNAPSHOTS, Recipe
from rummy_agents.training.workers import ProcessGroup
from rummy_env import DRAW_CLOSED, DROP, Status
from rummy_env.lowlevel import Array


class Positions(NamedTuple):
    """The learner's, on the network's device."""

    rows: Tensor  # as `ActorCritic.rows` makes them
    privileged: Tensor
    legal: Tensor
    first_turn: Tensor


class League:
    """`snapshots` are the network's past selves. A `teacher` is asked for the learner's moves.

    Of the worker's tables, it has those in `shard`.
    """

    def __init__(
        self,
        recipe: Recipe,
        network: ActorCritic,
        snapshots: Sequence[ActorCritic],
        group: ProcessGroup,
        teacher: Agent | None = None,
        shard: slice = slice(None),
    ) -> None:
        self.recipe, self.network, self.group = recipe, network, group
        # Tables are dealt round like cards, so that every worker has the same mix of games.
        own = slice(group.rank, None, group.world_size)
        rules = recipe.rules_by_table()[own][shard]
        opponents = recipe.opponents_by_table()[own][shard]
        agents, shares = [], []
        self._players: list[NetworkPlayer] = []
        for name in recipe.opponent_names:
            networks = {SELF: [network], SNAPSHOTS: snapshots}.get(name, [])
            players = [NetworkPlayer(each, samples=True) for each in networks]
            self._players += players
            named = [Agent(name, player) for player in players] or [load(name)]
            agents += named
            shares += [[listed.count(name) / len(named) for listed in opponents]] * len(named)
        if teacher:
            agents.append(replace(teacher, drop_rule=never, drop_function=None))
            shares.append([0.0] * len(rules))
        threads = torch.get_num_threads()  # the engine and the network take turns on the same cores
        settings = len(rules), agents, rules, recipe.hints, recipe.reward, "raise"
        self.core = LearnerTables(*settings, history=recipe.history, threads=threads)
        self.core.weights = np.transpose(shares)
        if teacher:
            self.core.seating.lineup[:, LEARNER] = len(agents) - 1
            self.core.seating.spare_hints(False)  # the network reads what its teacher is shown
        self._may_drop = True
        self.generator = torch.Generator(network.device)  # for the learner's choices
        self._seen: Positions | None = None
        self._privileged: Array | None = None  # of this decision or, after a step, the last
        self.tally: Counter[str] = Counter()
        self.table_seconds = 0.0  # in the engine, and in the opponents
        # A large table's pot would drown the small tables' rewards. The log's are not scaled.
        is_pot = np.array([recipe.reward == "settlement" and not each.match for each in rules])
        self._reward_scale = np.where(is_pot, [(each.players - 1) ** -0.5 for each in rules], 1)

    def allow_drops(self, allowed: bool) -> None:
        """For the learner and its copies. Other opponents drop as they like."""
        self._may_drop = allowed
        for player in self._players:
            player.may_drop = allowed

    def reset(self, seed: int) -> None:
        self.core.reset(seed)
        self.generator.manual_seed(seed)
        self._seen = self._privileged = None

    def positions(self) -> Positions:
        seen = self._seen = self._seen or self._upload()
        legal = seen.legal.clone()
        legal[:, DROP] &= self._may_drop
        return seen._replace(legal=legal)

    def _upload(self) -> Positions:
        core = self.core
        privileged = np.zeros((len(core.rows), PRIVILEGED), np.float32)
        if self.recipe.hidden_critic:
            started = time.perf_counter()
            privileged = privileged_features(core.tables, core.observation, self._privileged)
            self._privileged = privileged
            self.table_seconds += time.perf_counter() - started
        seen = core.observation
        parts = privileged, self.network.rows(seen), core.mask != 0, is_first_turn(seen)
        hidden, rows, legal, first_turn = _to_device(parts, self.network.device)
        return Positions(rows, hidden, legal, first_turn)

    def teachers_moves(self) -> Array:
        core = self.core
        seats = np.where(core.is_forced, NOBODY, LEARNER)
        moves = core.seating.decide(None, seats, core.observation, core.mask)
        return np.where(core.is_forced, DRAW_CLOSED, moves)

    def step(self, actions: Array) -> tuple[Array, Array]:
        """Play, and deal again where an episode ends. Returns the rewards, and where it did."""
        if self._seen is None:
            self._privileged = None
        core, self._seen = self.core, None
        started = time.perf_counter()
        ended = core.step(actions)
        core.restart(ended.rows)
        self.table_seconds += time.perf_counter() - started
        status = ended.outcomes["status"][:, LEARNER]
        self.tally["episodes"] += len(ended.rows)
        self.tally["reward"] += ended.rewards.sum()
        self.tally["drops"] += int(np.isin(status, (Status.FIRST_DROP, Status.MIDDLE_DROP)).sum())
        rewards, dones = ended.by_table(len(actions), np.float32)
        return rewards * self._reward_scale, dones


def _to_device(parts: Sequence[Array], device: torch.device) -> list[Tensor]:
    """In one transfer. The parts with the largest items must come first, to be aligned."""
    packed = np.concatenate([part.ravel().view(np.uint8) for part in parts])
    pieces = torch.from_numpy(packed).to(device).split_with_sizes([part.nbytes for part in parts])
    kinds = (getattr(torch, part.dtype.name) for part in parts)
    return [
        piece.view(kind).view(part.shape)
        for piece, kind, part in zip(pieces, kinds, parts, strict=True)
    ]
