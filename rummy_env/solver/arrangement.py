"""Lays out the melds that `solve_points` found as groups of card ids.

Jokers fill gaps, then meld singles, then lengthen melds.
"""

import numpy as np

from rummy_env.cards import CARD_KINDS, HAND_SIZE, NO_CARD, PRINTED_JOKER
from rummy_env.jit import Array, Struct, compiled, local_record, slot
from rummy_env.solver.bitboards import BIT_OF, CARD_OF, HIGH_ACE, POINTS_OF, SUIT_BITS, fold, lowest
from rummy_env.solver.melds import MAX_DEPTH, Solver
from rummy_env.solver.shapes import Meld


class Group(Struct):
    is_set: int = slot(np.int64)
    size: int = slot(np.int64)
    cards: Array = slot(np.int64, HAND_SIZE)  # NO_CARD in a gap


class Arrangement(Struct):
    wild_rank: int = slot(np.int64)
    group_count: int = slot(np.int64)
    groups: Array = slot(Group, MAX_DEPTH)
    left: Array = slot(np.int8, CARD_KINDS)  # counts of the cards that are in no group


new_arrangement = local_record(Arrangement.dtype)


@compiled
def _new_group(laid: Arrangement, is_set: int) -> Group:
    group: Group = laid.groups[laid.group_count]
    group.is_set, group.size = is_set, 0
    laid.group_count += 1
    return group


@compiled
def _insert(group: Group, at: int, card: int) -> None:
    for place in range(group.size, at, -1):
        group.cards[place] = group.cards[place - 1]
    group.cards[at] = card
    group.size += 1


@compiled
def _take_joker(laid: Arrangement) -> int:
    """The highest by id, or NO_CARD if none is left."""
    card = PRINTED_JOKER
    while card >= 0 and not laid.left[card]:
        card = (PRINTED_JOKER + laid.wild_rank if card == PRINTED_JOKER else card) - 13
    if card < 0:
        return NO_CARD
    laid.left[card] -= 1
    return card


@compiled
def _dearest(laid: Arrangement) -> int:
    """The deadwood card with the most points, or NO_CARD."""
    found, most = NO_CARD, 0
    for card in range(PRINTED_JOKER):
        if laid.left[card] and card % 13 != laid.wild_rank and POINTS_OF[BIT_OF[card]] >= most:
            found, most = card, POINTS_OF[BIT_OF[card]]
    return found


@compiled
def _lay_meld(laid: Arrangement, meld: Meld) -> None:
    group, board = _new_group(laid, meld.is_set), meld.board
    start = min(meld.first, meld.first // SUIT_BITS * SUIT_BITS + HIGH_ACE + 1 - meld.length)
    for place in range(meld.length):
        held = board & (-board if meld.is_set else fold(1 << start + place))
        board ^= held
        _insert(group, place, CARD_OF[lowest(held)] if held else NO_CARD)
        if held:
            laid.left[group.cards[place]] -= 1


@compiled
def _lengthen(sequence: Group, first: int, second: int, wild_rank: int) -> None:
    """Add up to two jokers, at the low end where the high ace is in the way."""
    room, below = HIGH_ACE, 0
    for at in range(sequence.size):
        rank = sequence.cards[at] % 13
        if rank != wild_rank and sequence.cards[at] != PRINTED_JOKER:
            room = HIGH_ACE - (HIGH_ACE if rank == 0 and at else rank) - (sequence.size - 1 - at)
    for joker in (first, second):
        if joker != NO_CARD:
            _insert(sequence, sequence.size if room > 0 else below, joker)
            room, below = room - 1, below + (room <= 0)


@compiled
def _use_spare_jokers(laid: Arrangement, spare: int) -> None:
    while spare >= 2 and _dearest(laid) != NO_CARD:
        sequence = _new_group(laid, 0)
        _insert(sequence, 0, _dearest(laid))
        laid.left[sequence.cards[0]] -= 1
        _lengthen(sequence, _take_joker(laid), _take_joker(laid), laid.wild_rank)
        spare -= 2
    if spare >= 3:
        sequence = _new_group(laid, 0)
        for _ in range(spare):
            _insert(sequence, 0, _take_joker(laid))
        return
    last = laid.group_count - 1
    while laid.groups[last].is_set:
        last -= 1
    if last:  # the first is the pure sequence, and must stay so
        high = _take_joker(laid)
        _lengthen(laid.groups[last], _take_joker(laid), high, laid.wild_rank)
        return
    for index in range(1, laid.group_count):
        if spare and laid.groups[index].size == 3:
            _insert(laid.groups[index], 3, _take_joker(laid))
            spare -= 1


@compiled
def arrange(solver: Solver, laid: Arrangement) -> None:
    """Move cards from `left` into `groups`, for the 13 cards that the solver has just scored."""
    laid.group_count, spare = 0, solver.joker_count - 1  # less the joker that was discarded
    for step in range(solver.arranged):
        meld = solver.melds[solver.arrangement[step]]
        _lay_meld(laid, meld)
        spare -= meld.length - meld.naturals
    for index in range(laid.group_count):
        group = laid.groups[index]
        for place in range(group.size):
            if group.cards[place] == NO_CARD:
                group.cards[place] = _take_joker(laid)
    if laid.group_count and spare:
        _use_spare_jokers(laid, spare)
