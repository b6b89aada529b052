"""The cards that can meld with a card, as the expert and the network look at them."""

import numpy as np

from rummy_env.cards import CARD_KINDS, NO_CARD, PRINTED_JOKER, RANK_POINTS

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
