"""Random play in the peers' gin rummy. Each call plays one whole game, dealing included."""

import functools
import importlib.util
import random
from typing import Any

from benchmarks import timing


class OpenSpiel:
    """By its fastest path from Python: one reused observation, and legal actions as a list."""

    name, module, distribution = "OpenSpiel gin rummy", "pyspiel", "open-spiel"

    def __init__(self, seed: int) -> None:
        import pyspiel
        from open_spiel.python.observation import make_observation

        self._game = pyspiel.load_game("gin_rummy")
        self._observation = make_observation(self._game)
        self._random = random.Random(seed).random

    def __call__(self) -> tuple[int, float]:
        observe, chance, decisions = self._observation.set_from, self._random, 0
        start = timing.clock()
        state = self._game.new_initial_state()
        while not state.is_terminal():
            player = state.current_player()
            if player >= 0:
                observe(state, player)
                decisions += 1
            # Its cards are equally likely, so dealing can skip the slower `chance_outcomes`.
            legal = state.legal_actions()
            state.apply_action(legal[int(chance() * len(legal))])
        return decisions, timing.clock() - start

    def dealt_game(self) -> Any:
        state = self._game.new_initial_state()
        while state.is_chance_node():
            state.apply_action(state.legal_actions()[0])
        return state


class RLCard:
    name, module, distribution = "RLCard gin rummy", "rlcard", "rlcard"

    def __init__(self, seed: int) -> None:
        import rlcard

        self._make = functools.partial(rlcard.make, "gin-rummy", config={"seed": seed})
        self._env = self._make()
        self._random = random.Random(seed).random

    def __call__(self) -> tuple[int, float]:
        env, chance, decisions = self._env, self._random, 0
        start = timing.clock()
        state, _ = env.reset()
        while not env.is_over():
            legal = state["raw_legal_actions"]
            state, _ = env.step(legal[int(chance() * len(legal))])
            decisions += 1
        return decisions, timing.clock() - start

    def dealt_game(self) -> Any:
        env = self._make()
        env.reset()
        return env


PEERS: tuple[type[OpenSpiel | RLCard], ...] = (OpenSpiel, RLCard)


def installed_peers() -> list[type[OpenSpiel | RLCard]]:
    return [peer for peer in PEERS if importlib.util.find_spec(peer.module)]
