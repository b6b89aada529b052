"""The environment that `rummy train` steps: mixed games against a league of opponents."""

import copy
from collections import Counter
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from rummy_agents.agent import Agent
from rummy_agents.loading import load
from rummy_agents.single_seat.core import LEARNER, Ended
from rummy_agents.single_seat.sb3 import RummyVecEnv
from rummy_agents.training.ppo.network import CardNetwork, NetworkPlayer
from rummy_agents.training.ppo.privileged_critic import PRIVILEGED, privileged_features
from rummy_agents.training.recipe import SELF, SNAPSHOTS, Recipe
from rummy_env import DROP, Status
from rummy_env.lowlevel import Array


class League(RummyVecEnv):
    """Its observations are the network's features, followed by the critic's privileged ones."""

    def __init__(self, recipe: Recipe, network: CardNetwork) -> None:
        self.network, self._hidden_critic = network, recipe.hidden_critic
        opponents = recipe.opponents_by_table()
        names = dict.fromkeys(name for listed in opponents for name in listed)
        kept = recipe.snapshots if SNAPSHOTS in names else 0
        self.snapshots = [copy.deepcopy(network) for _ in range(kept)]
        agents, shares = [], []
        self._players: list[NetworkPlayer] = []
        for name in names:
            networks = {SELF: [network], SNAPSHOTS: self.snapshots}.get(name, [])
            players = [NetworkPlayer(each, samples=True) for each in networks]
            self._players += players
            named = [Agent(name, player) for player in players] or [load(name)]
            agents += named
            shares += [[listed.count(name) / len(named) for listed in opponents]] * len(named)
        rules = recipe.rules_by_table()
        threads = torch.get_num_threads()  # the engine and the network take turns on the same cores
        super().__init__(
            recipe.tables, agents, rules, recipe.hints, recipe.reward, "raise", threads=threads
        )
        self.core.weights = np.transpose(shares)
        self.observation_space = spaces.Box(-np.inf, np.inf, (network.features.size + PRIVILEGED,))
        self._may_drop = True
        self.tally: Counter[str] = Counter()
        # A large table's pot would otherwise drown the small tables' rewards.
        is_pot = np.array([recipe.reward == "settlement" and not each.match for each in rules])
        self._reward_scale = np.where(is_pot, [(each.players - 1) ** -0.5 for each in rules], 1)

    def allow_drops(self, allowed: bool) -> None:
        """For the learner and its copies. Other opponents drop as they like."""
        self._may_drop = allowed
        for player in self._players:
            player.may_drop = allowed

    def take_snapshot(self) -> None:
        """The oldest snapshot becomes the current policy, and the newest."""
        for older, newer in zip(self.snapshots, [*self.snapshots[1:], self.network], strict=False):
            older.load_state_dict(newer.state_dict())

    def action_masks(self) -> Array:
        masks = super().action_masks()
        masks[:, DROP] &= self._may_drop
        return masks

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        observation, rewards, dones, infos = super().step_wait()
        return observation, rewards * self._reward_scale, dones, infos

    def _observe(self) -> Array:
        core = self.core
        privileged = np.zeros((self.num_envs, PRIVILEGED), np.float32)
        if self._hidden_critic:
            with core.clock:
                privileged = privileged_features(
                    core.tables.state(), core.observation, core.tables.hints
                )
        return np.hstack([self.network.run(self.network.features, core.observation), privileged])

    def _restart(self, ended: Ended) -> list[dict[str, Any]]:
        core, status = self.core, ended.outcomes["status"][:, LEARNER]
        core.restart(ended.rows)
        self.tally["episodes"] += len(ended.rows) + int(core.walkovers[ended.rows].sum())
        self.tally["reward"] += ended.rewards.sum() + core.walkover_reward[ended.rows].sum()
        self.tally["drops"] += int(np.isin(status, (Status.FIRST_DROP, Status.MIDDLE_DROP)).sum())
        return [{}] * self.num_envs  # no episode is ever truncated, so PPO needs nothing here
