"""The luck of the cards in a tournament's games."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from rummy_agents.evaluation import luck
from rummy_env.logs import check_game, decisions_of, own_games
from rummy_env.lowlevel import Array
from rummy_experiments.tournaments.plan import Schedule

DEALS_AT_ONCE = 256


def luck_by_seat(schedule: Schedule, games: Array, moves: Sequence[Sequence[int]]) -> Array:
    """For each seat that was dealt in, in the order of game, deal and seat."""
    rules, found = schedule.rules, []
    names = [list(map(str, range(rules.players)))] * len(games)
    shuffles = (games // schedule.games_per_shuffle).tolist()
    deals = (
        deal
        for entries in own_games(rules, schedule.seed, shuffles, moves, names)
        for deal in check_game("", entries, lambda _: rules, rules.match is not None)[0]
    )
    while some := list(islice(deals, DEALS_AT_ONCE)):
        found += [row[deal.seats] for row, deal in zip(luck(decisions_of(some)), some, strict=True)]
    return np.concatenate(found).round(4)
