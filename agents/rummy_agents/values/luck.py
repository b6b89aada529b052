"""The luck of the cards, as a control variate (GNU Backgammon; AIVAT, arXiv 1612.06915).

The luck of a chance event is the critic's value of what came, less its mean over all that could
have come. So its expectation is exactly 0, whoever plays and however wrong the critic is.
"""

import numpy as np

from rummy_agents.values.critic import (
    ANY_OPEN_CARD,
    NO_OPEN_CARD,
    after_turns,
    load_critic,
    world_values,
)
from rummy_agents.values.judge import queries_of
from rummy_agents.values.moves import ROWS_AT_ONCE, load_judge
from rummy_agents.values.options import DRAWING, PAYOFF
from rummy_agents.values.worlds import World, write_worlds
from rummy_env import DRAW_CLOSED
from rummy_env.cards import CARD_KINDS, NO_CARD, PRINTED_JOKER
from rummy_env.layout import BASE
from rummy_env.logs import Decisions
from rummy_env.lowlevel import Array
from rummy_env.rules import MAX_SEATS

SOFT = 1.0


def luck(decisions: Decisions) -> Array:
    """(deals, 6): each seat's, in points. NaN for a deal that does not give every card."""
    is_complete = np.array([deal.is_complete for deal in decisions.deals])
    found = np.where(is_complete[:, None], np.zeros(MAX_SEATS), np.nan)
    usable = is_complete[decisions.deal]
    openings = np.flatnonzero(usable & (np.diff(decisions.deal, prepend=-1) != 0))
    found[decisions.deal[openings]] += _of_hands(_worlds(decisions, openings))
    draws = np.flatnonzero(usable & (decisions.action == DRAW_CLOSED))
    for start in range(0, len(draws), ROWS_AT_ONCE):
        rows = draws[start : start + ROWS_AT_ONCE]
        np.add.at(found, decisions.deal[rows], _of_draws(decisions, rows))
    return found


def _worlds(decisions: Decisions, rows: Array) -> Array:
    worlds = np.zeros(len(rows), World.dtype)
    write_worlds(decisions.tables, rows, worlds)
    return worlds


def _payoffs(worlds: Array) -> Array:
    return world_values(load_critic(), worlds)[:, ANY_OPEN_CARD, :, PAYOFF].astype(np.float64)


def _of_hands(worlds: Array) -> Array:
    """The hands could as well have gone round the table by any number of places."""
    found = np.zeros((len(worlds), MAX_SEATS))
    for playing in np.unique(worlds["playing"], axis=0):
        rows, seats = (
            np.flatnonzero((worlds["playing"] == playing).all(axis=1)),
            playing.nonzero()[0],
        )
        turned, values = worlds.take(rows), []
        for _ in seats:
            values.append(_payoffs(turned))
            turned["holdings"][:, seats] = turned["holdings"][:, np.roll(seats, 1)]
        found[rows] = values[0] - np.mean(values, axis=0)
    return found


def _read(observations: Array) -> tuple[Array, Array]:
    judge = load_judge()
    beliefs = judge.beliefs(observations)
    readings = judge.read(observations, beliefs)
    return readings, judge.feeds(readings, beliefs, np.ones((len(readings), CARD_KINDS), bool))[0]


def _of_draws(decisions: Decisions, rows: Array) -> Array:
    """Each card of the closed deck is followed by the judge's discard, not by the player's."""
    worlds = _worlds(decisions, rows)
    which, cards = np.nonzero(worlds["closed"])
    queries = queries_of(which, cards, False, True)
    thrown, holdings, _ = load_judge().best(*_read(decisions.observe(rows)[0]), queries)
    played = after_turns(worlds, which, holdings, cards)
    values = np.zeros((len(rows), CARD_KINDS, MAX_SEATS))
    values[which, cards] = _with_open_card(decisions, rows, played, which, thrown)
    chances = worlds["closed"] / worlds["closed_size"][:, None]
    found: Array = values[np.arange(len(rows)), decisions.card[rows]]
    return found - np.einsum("nc,ncs->ns", chances, values)


def _with_open_card(
    decisions: Decisions, rows: Array, worlds: Array, which: Array, cards: Array
) -> Array:
    """The critic sees no open card. So the next player takes it first, if the judge would."""
    judge, critic = load_judge(), load_critic()
    values = world_values(critic, worlds)[:, NO_OPEN_CARD, :, PAYOFF].astype(np.float64)
    seats = worlds["to_move"][np.searchsorted(which, np.arange(len(rows)))]
    seen = decisions.observe(rows, seats=seats)[0]
    readings, feeds = _read(seen)
    pairs, pair_of = np.unique(which * CARD_KINDS + cards, return_inverse=True)
    _, holdings, taking = judge.best(
        readings, feeds, queries_of(*np.divmod(pairs, CARD_KINDS), True)
    )
    as_it_is = judge.options(readings, feeds, queries_of(np.arange(len(rows)), PRINTED_JOKER))
    drawing = as_it_is.judged[as_it_is.cards == PRINTED_JOKER, DRAWING, PAYOFF]
    price = BASE.fields(seen)["drop_price"]
    otherwise = np.where(price < 0, drawing, np.maximum(drawing, -price))
    is_barred = (worlds["wild"] >> cards & 1) > worlds["rules"]["take_open_joker"]
    gain = taking[pair_of, PAYOFF] - otherwise[which]
    share = (1 / (1 + np.exp(-(gain / SOFT).clip(-30, 30)))) * ~is_barred * (worlds["winner"] < 0)
    takes = np.flatnonzero(share > 0.1)
    taken = _payoffs(after_turns(worlds, takes, holdings.take(pair_of[takes]), NO_CARD))
    values[takes] += share[takes, None] * (taken - values[takes])
    return values
