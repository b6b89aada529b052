"""Positions for the players' tests."""

import numpy as np

from rummy_agents import Seating
from rummy_env import DRAW_CLOSED, Rules, Tables


def rng(seed=0):
    return np.random.default_rng(seed)


def dealt(hand, rules=None, drawn=None, standing=None, **deal):
    """One table with seat 0 to move on this hand, after drawing `drawn` if that is given."""
    tables = Tables(1, rules or Rules(), auto_deal=False)
    deal = {"hands": [hand], "cut": "7D", "first": 0, "closed": drawn} | deal
    turn = tables.reset(deal=deal, standing=standing)
    return tables, tables.step([DRAW_CLOSED]) if drawn else turn


def turns(rules, tables=8, steps=40, player="mindist", seed=0):
    """The tables and each of their turns, as `player` plays every seat."""
    game = Tables(tables, rules, seed)
    turn = game.reset()
    seating = Seating(game, [player], [0] * rules.players, rng(seed))
    for _ in range(steps):
        yield game, turn
        turn = seating.step(turn)


def choice(agent, turn, seed=0):
    return int(agent.act(turn.observation, turn.action_mask, rng(seed))[0])
