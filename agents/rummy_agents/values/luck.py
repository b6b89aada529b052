"""The luck of the cards, as a control variate (GNU Backgammon; AIVAT, arXiv 1612.06915).

The luck of a chance event is the critic's value of what came, less its mean over all that could
have come. So its expectation is exactly 0, whoever plays and however wrong the critic is.
"""

import numpy as np

from rummy_agents.values import critic
from rummy_agents.values.afterstates import (
    DRAWING,
    EXTRA_CARD,
    KEPT,
    LIKELIEST,
    PARTS,
    PAYOFF,
    Afterstates,
)
from rummy_agents.values.belief_features import by_counting
from rummy_agents.values.critic import ANY_OPEN_CARD, NO_OPEN_CARD, NOBODY
from rummy_agents.values.model import BATCH_SIZE, load_value_model, queries_of
from rummy_env import DRAW_CLOSED
from rummy_env.cards import CARD_KINDS, NO_CARD, PRINTED_JOKER
from rummy_env.layout import BASE
from rummy_env.logs import Decisions
from rummy_env.lowlevel import Array
from rummy_env.rules import MAX_SEATS

# Shares, tuned for the least variance over pairs of built-in agents. They cannot cause a bias.
BY_VALUE, BY_DISTANCE, BY_POINTS = 0.5, 0.2, 0.3  # of the players who discard in that way
MIN_SHARE = 0.05  # of a discard whose gift to the next player is worked out
FEED_TRUSTED, LUCK_TRUSTED = 0.9, 0.97


def luck(decisions: Decisions) -> Array:
    """(deals, 6): each seat's, in points. NaN for a deal that does not give every card."""
    is_complete = np.array([deal.is_complete for deal in decisions.deals])
    found = np.where(is_complete[:, None], np.zeros(MAX_SEATS), np.nan)
    usable = is_complete[decisions.deal]
    openings = np.flatnonzero(usable & (np.diff(decisions.deal, prepend=-1) != 0))
    found[decisions.deal[openings]] += _of_hands(critic.worlds_of(decisions.tables, openings))
    draws = np.flatnonzero(usable & (decisions.action == DRAW_CLOSED))
    for start in range(0, len(draws), BATCH_SIZE):
        rows = draws[start : start + BATCH_SIZE]
        np.add.at(found, decisions.deal[rows], _of_draws(decisions, rows))
    return found


def _payoffs(worlds: Array) -> Array:
    return critic.world_values(worlds)[:, ANY_OPEN_CARD, :, PAYOFF].astype(np.float64)


def _of_hands(worlds: Array) -> Array:
    """The hands could as well have gone round the table by any number of places."""
    found = np.zeros((len(worlds), MAX_SEATS))
    for playing in np.unique(worlds["playing"], axis=0):
        rows = np.flatnonzero((worlds["playing"] == playing).all(axis=1))
        seats = np.flatnonzero(playing)
        turned, values = worlds.take(rows), []
        for _ in seats:
            values.append(_payoffs(turned))
            turned["hands_kept"][:, seats] = turned["hands_kept"][:, np.roll(seats, 1)]
        found[rows] = values[0] - np.mean(values, axis=0)
    return found


def _of_draws(decisions: Decisions, rows: Array) -> Array:
    """The discard that follows each card is a guess: the player's own is known for only one."""
    worlds = critic.worlds_of(decisions.tables, rows)
    which, cards = np.nonzero(worlds["closed"])
    model, observations = load_value_model(), decisions.observe(rows)[0]
    beliefs = model.beliefs(observations)
    states = model.belief_states(observations, beliefs)
    feeds = model.feeds(states, beliefs, np.ones((len(states), CARD_KINDS), bool))[0]
    queries = queries_of(which, cards, is_unseen=True)
    afterstates = model.afterstates(states, feeds, queries, LIKELIEST)
    played = critic.after_turns(worlds, which, afterstates.hands_kept.take(afterstates.best), cards)
    both = critic.world_values(played)[..., PAYOFF].astype(np.float64)
    usual, after = both[:, ANY_OPEN_CARD], both[:, NO_OPEN_CARD]

    # The critic sees no open card, so what each likely discard gives the next player is added.
    draw = np.arange(len(which)).repeat(np.diff(afterstates.starts))
    shares = _discard_shares(afterstates, draw, feeds[which[draw], afterstates.cards, PAYOFF])
    seats = played["to_move"][np.searchsorted(which, np.arange(len(rows)))]
    wanted = worlds["hands_kept"]["outs"][np.arange(len(rows)), seats] | worlds["wild"]
    is_wanted = wanted[which[draw]] >> afterstates.cards & 1 != 0
    likely = np.flatnonzero(is_wanted & (shares > MIN_SHARE) & (played["winner"][draw] == NOBODY))
    draw, thrown = draw[likely], afterstates.cards[likely]
    answers = decisions.observe(rows, seats=seats)[0]
    gifts = _gifts(answers, played, after, which, draw, thrown)
    np.add.at(after, draw, shares[likely, None] * gifts)

    values = np.zeros((len(rows), CARD_KINDS, MAX_SEATS))
    values[which, cards] = usual + FEED_TRUSTED * (after - usual)
    probs = worlds["closed"] / worlds["closed_size"][:, None]
    drawn = values[np.arange(len(rows)), decisions.card[rows]]
    luck: Array = LUCK_TRUSTED * (drawn - np.einsum("nc,ncs->ns", probs, values))
    return luck


def _discard_shares(afterstates: Afterstates, draw: Array, feeds: Array) -> Array:
    """How likely each discard is after its draw, from a player of whom nothing is known."""

    def softmax(costs: Array) -> Array:
        weights = np.exp(np.minimum.reduceat(costs, afterstates.starts[:-1])[draw] - costs)
        return np.asarray(weights / np.bincount(draw, weights)[draw])

    held, values = afterstates.hands_kept, afterstates.estimates[:, KEPT, PAYOFF] + feeds
    nearness = 30.0 * held["distance"] - np.bitwise_count(held["outs"]) / 3 + held["points"] / 30
    by_value, by_points = softmax(-values / 1.5), softmax(1.0 * held["points"])
    shares: Array = BY_VALUE * by_value + BY_DISTANCE * softmax(nearness) + BY_POINTS * by_points
    return shares


def _gifts(
    answers: Array, played: Array, untaken: Array, which: Array, draw: Array, thrown: Array
) -> Array:
    """What each `thrown` card adds to the values of the world after its `draw`.

    `answers` are the next players' observations, and `which` has each world's place among them.
    """
    # Beliefs and feeds hardly change whether a card is taken, so they are left out.
    model = load_value_model()._replace(belief=by_counting)
    states = model.belief_states(answers, model.beliefs(answers))
    feeds = np.zeros((len(states), CARD_KINDS, PARTS), np.float32)
    keys = which[draw] * CARD_KINDS + thrown
    offers, firsts, offer = np.unique(keys, return_index=True, return_inverse=True)
    place, cards = np.divmod(offers, CARD_KINDS)
    _, hands_kept, taking = model.best(states, feeds, queries_of(place, cards, True), LIKELIEST)
    as_it_is = queries_of(np.arange(len(answers)), PRINTED_JOKER)
    drawing = model.afterstates(states, feeds, as_it_is, EXTRA_CARD).estimates[:, DRAWING, PAYOFF]
    price = BASE.fields(answers)["drop_price"]
    otherwise = np.where(price < 0, drawing, np.maximum(drawing, -price))
    takes = (1 + np.tanh((taking[:, PAYOFF] - otherwise[place]) / 2)) / 2
    is_joker = played["wild"][draw[firsts]] >> cards & 1 != 0
    takes[is_joker & (states["rules"]["take_open_joker"][place] == 0)] = 0

    # One world stands for all that throw a card, unless it wins: then the points held matter.
    stand_ins = np.where(hands_kept["distance"][offer] == 0, np.arange(len(draw)), firsts[offer])
    taken = np.flatnonzero(takes[offer] > 0.1)
    solved, solution = np.unique(stand_ins[taken], return_inverse=True)
    worlds = critic.after_turns(played, draw[solved], hands_kept.take(offer[solved]), NO_CARD)
    gifts = np.zeros((len(draw), MAX_SEATS))
    gifts[taken] = (_payoffs(worlds) - untaken[draw[solved]])[solution] * takes[offer[taken], None]
    return gifts
