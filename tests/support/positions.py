"""Positions for the players' tests."""

import numpy as np

from rummy_agents import Seating
from rummy_env import DRAW_CLOSED, Rules, Status, Tables, layout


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


def with_and_without_seats(out):
    """Observations of a pool of six whose seats `out` are eliminated, and of the rest alone."""
    kept = [seat for seat in range(6) if seat not in out]
    rules = Rules(players=len(kept), decks=2, match="pool101")
    small = np.concatenate([turn.observation for _, turn in turns(rules, tables=4, steps=12)])
    large, seen = small.copy(), layout.fields(small)
    seen["scores"][:, : len(kept)] = 10 * np.arange(len(kept))
    wide = layout.fields(large)
    for field in layout.HINTED.all_fields:
        if field.shape[:1] == (6,):
            wide[field.name] = 0
            wide[field.name][:, kept] = seen[field.name][:, : len(kept)]
    wide["players"], wide["first_seat"] = 6, np.take(kept, seen["first_seat"])
    wide["status"][:, out], wide["scores"][:, out] = Status.ELIMINATED, 120
    return large, small
