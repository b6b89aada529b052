"""Which cards can meld with a card, and runs and sets among sets of cards.

A set of cards is an int with a bit for each card id.
"""

import numpy as np

from rummy_env.cards import CARD_KINDS, NO_CARD, PRINTED_JOKER, RANK_POINTS
from rummy_env.jit import compiled
from rummy_env.lowlevel import Array, lowest_card

SAME_RANK = (13, 26, 39)  # steps to the other suits; smaller steps stay in the suit
FACE_VALUES = np.array([*RANK_POINTS * 4, 0])


def neighbour(card: int, step: int) -> int:
    """The card `step` away, or -1. The ace lies both below the two and above the king."""
    if step == 0:
        return card
    if card == PRINTED_JOKER:
        return NO_CARD
    if step in SAME_RANK:
        return (card + step) % PRINTED_JOKER
    suit, rank = divmod(card, 13)
    place = (rank or 13 * (step < 0)) + step
    return suit * 13 + place % 13 if 0 <= place <= 13 else NO_CARD


NEIGHBOURS = np.array(
    [[neighbour(card, step) for step in (-2, -1, 1, 2, *SAME_RANK)] for card in range(CARD_KINDS)]
)


ANY_CARD = (1 << CARD_KINDS) - 1
SUITED = (1 << PRINTED_JOKER) - 1
ACES = sum(1 << 13 * suit for suit in range(4))
KINGS = ACES << 12
PADDED = CARD_KINDS + 1  # a plane of this length ends in a zero, for a neighbour that is no card
# By card: two below, one below, one above, two above, and the other three of its rank.
AROUND = (NEIGHBOURS % PADDED).astype(np.uint8)
FACE = (FACE_VALUES / 10).astype(np.float32)


@compiled
def one_up(cards: int) -> int:
    return (cards & ~KINGS) << 1 | (cards & KINGS) >> 12


@compiled
def one_down(cards: int) -> int:
    return (cards & ~ACES) >> 1 | (cards & ACES) << 12


@compiled
def in_runs(cards: int) -> int:
    """Those of the suited `cards` that are among three in a row. No run starts at a king."""
    starts = cards & one_down(cards) & one_down(one_down(cards)) & ~KINGS
    return starts | one_up(starts) | one_up(one_up(starts))


@compiled
def run_outs(cards: int) -> int:
    """The other cards that would make three in a row with two of these."""
    first, second = cards & ~KINGS, one_down(cards) & ~KINGS
    third = one_down(one_down(cards))
    return (second & third | one_up(first & third) | one_up(one_up(first & second))) & ~cards


@compiled
def in_pairs(cards: int) -> int:
    """Those of the suited `cards` that have another of their rank, or one near in their suit."""
    near = (
        one_up(cards)
        | one_down(cards)
        | one_up(one_up(cards & ~KINGS))
        | one_down(one_down(cards)) & ~KINGS
    )
    return cards & (near | ranks_held(cards)[0])


@compiled
def ranks_held(cards: int) -> tuple[int, int]:
    """All cards of the ranks that these hold in two suits or more, and in three or more."""
    a, b, c, d = cards, cards >> 13, cards >> 26, cards >> 39
    two = a & b | c & d | (a | b) & (c | d)
    three = a & b & (c | d) | (a | b) & c & d
    return (two & 0x1FFF) * ACES, (three & 0x1FFF) * ACES


@compiled
def weight_of(cards: int, weights: Array) -> np.float32:
    total = np.float32(0)
    while cards:
        total += weights[np.uint64(lowest_card(cards))]
        cards &= cards - 1
    return total


@compiled
def run_ways(card: int, probs: Array) -> float:
    """The sum, over the runs of three through `card`, of the product for its other two cards."""
    around = AROUND[card]
    below, above = probs[around[1]], probs[around[2]]
    between = 0.0 if card % 13 == 0 else below * above
    return float(probs[around[0]] * below + between + above * probs[around[3]])


@compiled
def set_ways(card: int, probs: Array) -> float:
    """The same over its sets of three."""
    around = AROUND[card]
    a, b, c = probs[around[4]], probs[around[5]], probs[around[6]]
    return float(a * b + (a + b) * c)
