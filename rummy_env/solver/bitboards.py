"""Bitboards (`board` in names): sets of cards as the bits of one int64.

    bit    0  1 ... 12 13  | 16 ... 29 | 32 ... 45 | 48 ... 61 | 62
    card   A  2 ...  K (A) |  hearts   | diamonds  |   clubs   | printed joker

An ace is held at the low end of its suit. `spread` copies it above the king while sequences
are looked for, and `fold` brings it back. A hand is two bitboards: the cards that it holds at
least `once`, and those that it holds `twice`.
"""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from rummy_env.cards import PRINTED_JOKER, RANK_POINTS
from rummy_env.jit import compiled, instruction

SUIT_BITS = 16
HIGH_ACE = 13
JOKER_BIT = 62
JOKER = 1 << JOKER_BIT
ACES = 0x0001_0001_0001_0001
SUITED = ACES * 0x1FFF  # multiplying by ACES repeats a pattern in all four suits
SPREAD = ACES * 0x3FFF

BIT_OF = np.array([*(card // 13 * SUIT_BITS + card % 13 for card in range(52)), JOKER_BIT])
CARD_OF = np.full(64, PRINTED_JOKER)
CARD_OF[BIT_OF] = np.arange(len(BIT_OF))
POINTS_OF = np.zeros(64, np.int64)
POINTS_OF[BIT_OF[:PRINTED_JOKER]] = RANK_POINTS * 4
# Bit planes: the cards whose points have binary digit 0, 1, 2 or 3. Four popcounts sum a hand.
POINT_DIGITS = tuple(
    sum(1 << bit for bit in range(64) if POINTS_OF[bit] >> digit & 1) for digit in range(4)
)


@instruction(types.int64)
def count(builder: Any, board: Any) -> Any:
    """How many cards a bitboard holds."""
    return builder.ctpop(board)


@instruction(types.int64)
def lowest(builder: Any, board: Any) -> Any:
    """The bit of a bitboard's first card. `board &= board - 1` removes that card."""
    return builder.cttz(board, cgutils.false_bit)


@compiled
def spread(board: int) -> int:
    return (board & SUITED) | (board & ACES) << HIGH_ACE


@compiled
def fold(board: int) -> int:
    return (board & SUITED) | (board >> HIGH_ACE) & ACES


@compiled
def jokers_of(wild_rank: int) -> int:
    return ACES << wild_rank | JOKER


@compiled
def has_pure_sequence(board: int) -> bool:
    cards = spread(board)
    return cards & cards >> 1 & cards >> 2 != 0


@compiled
def run_outs(board: int) -> int:
    """The cards not on the board that would make three in a row with two that are."""
    cards = spread(board)
    above, below = cards << 1, cards >> 1
    return fold((above & cards << 2 | above & below | below & cards >> 2) & SPREAD) & ~board


@compiled
def suit_neighbours(board: int, reach: int) -> int:
    """The cards at most `reach` ranks from one on the board, in its suit."""
    above = below = spread(board)
    found = 0
    for _ in range(reach):
        above = above << 1 & SPREAD
        below = below >> 1 & SPREAD
        found |= above | below
    return fold(found)


@compiled
def rank_neighbours(board: int) -> int:
    """The cards of the same rank as one on the board, in another suit."""
    cards = board & SUITED
    return (cards << 16 | cards << 32 | cards << 48 | cards >> 16 | cards >> 32 | cards >> 48) & (
        SUITED
    )


@compiled
def points_of(board: int) -> int:
    total = 0
    for digit in range(len(POINT_DIGITS)):
        total += count(board & POINT_DIGITS[digit]) << digit
    return total


@compiled
def by_card_id(board: int) -> int:
    """The same cards with one bit for each card id, as actions are numbered."""
    ids = (board >> JOKER_BIT & 1) << PRINTED_JOKER
    for suit in range(4):
        ids |= (board >> suit * SUIT_BITS & 0x1FFF) << suit * 13
    return ids


@compiled
def board_of(ids: int) -> int:
    """The suited cards among a set with one bit for each card id."""
    board = 0
    for suit in range(4):
        board |= (ids >> suit * 13 & 0x1FFF) << suit * SUIT_BITS
    return board


@compiled
def bitboard_of(ids: int) -> int:
    """As `board_of`, with the printed joker."""
    return board_of(ids) | (ids >> PRINTED_JOKER & 1) << JOKER_BIT
