"""Games and command lines for the tests of rendering, records, pages and play."""

import numpy as np
from typer.testing import CliRunner

import rummy_agents
import rummy_env
from rummy_env import DRAW_CLOSED, DROP
from rummy_experiments.cli import build_app

# With sevens wild, seat 0 wins by taking the open 9C and finishing with KD.
NEAR_WIN = {
    "hands": [
        "AS 2S 3S 4H 5H 7C JD JC JH 9H 9D 9S KD",
        "2H 4S 6S 8S 10S QS 8H 10H QH 2D 4D 6D 8D",
    ],
    "cut": "7D",
    "open": "9C",
    "closed": "KC 3C",
    "first": 0,
}


def scripted(*actions, deal=NEAR_WIN, **options):
    env = rummy_env.env(**options)
    env.reset(seed=0, options={"deal": deal})
    for action in actions:
        while env.terminations[env.agent_selection]:
            env.step(None)
        env.step(action)
    return env


def played(seed=0, agent="mindist", drop_chance=0.0, options=None, watch=None, **settings):
    """An environment at the end of its episode. `watch` is called before every move."""
    env, rng = rummy_env.env(**settings), np.random.default_rng(seed)
    player = rummy_agents.load(agent)
    env.reset(seed=seed, options=options)
    for _ in env.agent_iter():
        seen, _, terminated, _, _ = env.last()
        if terminated:
            env.step(None)
            continue
        if watch:
            watch(env)
        mask = seen["action_mask"]
        drops = mask[DROP] and mask[DRAW_CLOSED] and rng.random() < drop_chance
        env.step(DROP if drops else player.act(seen["observation"][None], mask[None], rng)[0])
    return env


def rummy(*arguments, typed=None):
    return CliRunner().invoke(build_app(), [str(each) for each in arguments], input=typed)
