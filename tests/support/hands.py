"""Hands that strain a solver: near-wins, many jokers, twins and aces."""

from collections import Counter

from hypothesis import strategies as st

from reference.melds import LADDER, PRINTED_JOKER


def meld(rng):
    if rng.random() < 0.35:
        rank = rng.choice(LADDER)
        return [suit * 13 + rank for suit in rng.sample(range(4), rng.choice([3, 3, 4]))]
    suit, length = rng.randrange(4), rng.choice([3, 3, 3, 4, 4, 5, 6, 7, 10, 13])
    ends = [0, len(LADDER) - length]
    start = rng.choice([*ends, *range(len(LADDER) - length + 1)])
    return [suit * 13 + rank for rank in LADDER[start : start + length]]


def awkward_card(rng, hand, wild):
    """A joker, a twin, an ace or its neighbour, a card close to one held, or any card."""
    suit, held = rng.randrange(4), rng.choice(hand) % 52
    return rng.choice(
        [
            PRINTED_JOKER,
            suit * 13 + wild,
            held,
            suit * 13 + rng.choice([0, 1, 12]),
            suit * 13 + held % 13,
            held // 13 * 13 + (held + rng.choice([-2, -1, 1, 2])) % 13,
            rng.randrange(52),
            rng.randrange(52),
        ]
    )


def awkward_hand(rng, wild, size=13, pack=None, changes=None):
    """Melds with some cards changed. `pack` counts the cards on offer, and loses those used."""
    pack = Counter([*range(52), *range(52)] + [PRINTED_JOKER] * 4) if pack is None else pack
    wanted = []
    while len(wanted) < size:
        wanted += meld(rng)
    wanted = wanted[:size]
    changes = rng.choice([0, 1, 1, 2, 2, 3, 4, 6, 9, 13]) if changes is None else changes
    only_jokers = rng.random() < 0.2
    for place in rng.sample(range(size), changes):
        joker = rng.choice([PRINTED_JOKER, *range(wild, 52, 13)])
        wanted[place] = joker if only_jokers else awkward_card(rng, wanted, wild)
    hand = []
    for card in wanted:
        hand.append(card if pack[card] else rng.choice(sorted(pack.elements())))
        pack[hand[-1]] -= 1
    return hand


@st.composite
def hands(draw, size=13):
    """(cards, wild rank)"""
    wild = draw(st.integers(0, 12))
    return awkward_hand(draw(st.randoms(use_true_random=True)), wild, size), wild
