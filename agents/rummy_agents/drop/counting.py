"""What a person can count in a hand at the table, with no solver."""

from typing import NamedTuple

import numpy as np

from rummy_env import is_joker
from rummy_env.cards import ACE, CARD_KINDS, PRINTED_JOKER, wild_rank_of
from rummy_env.lowlevel import Array

_CARDS = range(CARD_KINDS)
JOKERS_BY_CUT = np.array([[is_joker(card, wild_rank_of(cut)) for card in _CARDS] for cut in _CARDS])
_HIGH_RANKS = [ACE, 9, 10, 11, 12]


class Counts(NamedTuple):
    """Twins count once in a meld or a pair. A wild card is a joker, and only in a pure sequence
    also itself."""

    pure_sequences: Array  # of three cards, so a run of six is two
    jokers: Array
    sets: Array  # without a joker
    near_pairs: Array  # neighbours in a sorted suit that are one or two ranks apart
    high_triples: Array  # every three cards of 10 points
    dropped: Array  # opponents who have left the deal


def held_counts(hands: Array, cut_cards: Array, dropped: Array) -> Counts:
    """For hands as counts by card id."""
    jokers = JOKERS_BY_CUT[cut_cards]
    naturals = _by_suit(hands * ~jokers)
    held, natural = (_with_high_ace(each > 0) for each in (_by_suit(hands), naturals))
    runs, free_from = np.zeros(len(hands), np.int64), np.zeros((len(hands), 4), np.int8)
    for low in range(12):
        found = held[..., low : low + 3].all(axis=2) & (free_from <= low)
        runs += found.sum(axis=1)
        free_from[found] = low + 3
    touching = natural[..., :-1] & natural[..., 1:]
    one_apart = natural[..., :-2] & ~natural[..., 1:-1] & natural[..., 2:]
    return Counts(
        runs,
        (hands * jokers).sum(axis=1),
        ((naturals > 0).sum(axis=1) >= 3).sum(axis=1),
        touching.sum(axis=(1, 2)) + one_apart.sum(axis=(1, 2)),
        naturals[..., _HIGH_RANKS].sum(axis=(1, 2)) // 3,
        dropped,
    )


def met_counts(hands: Array, cut_cards: Array, open_cards: Array, dropped: Array) -> Counts:
    """With the open card, if it is a joker or makes a meld. It is -1 where it cannot be taken."""
    taken = hands + (np.arange(CARD_KINDS) == open_cards[:, None])
    held, more = (np.array(held_counts(each, cut_cards, dropped)) for each in (hands, taken))
    return Counts(*np.where((more[:3] > held[:3]).any(axis=0), more, held))


def _by_suit(hands: Array) -> Array:
    return hands[:, :PRINTED_JOKER].reshape(-1, 4, 13)


def _with_high_ace(suits: Array) -> Array:
    return suits[..., [*range(13), ACE]]
