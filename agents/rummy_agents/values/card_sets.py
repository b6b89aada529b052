"""Which cards can meld with a card, and runs and sets among sets of cards.

A set of cards is an int with a bit for each card id. A set of seats is one too.
"""

from typing import Any

import numpy as np
from numba.core import cgutils, imputils, types
from numba.core.types.common import SimpleIteratorType
from numba.extending import lower_builtin, models, register_model

from rummy_env import Status
from rummy_env.cards import CARD_KINDS, NO_CARD, PRINTED_JOKER, RANK_POINTS
from rummy_env.jit import compiled, instruction
from rummy_env.jit.simd import INT64
from rummy_env.lowlevel import Array, Observation, Solver, points_after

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


class _Members(SimpleIteratorType):
    """Numba's type for `members`. Its value points to the bits that are still to come."""


register_model(_Members)(lambda known, kind: models.PrimitiveModel(known, kind, INT64.as_pointer()))


@instruction(_Members("members", types.int64))
def members(builder: Any, bits: Any) -> Any:
    """For a loop in compiled code: the cards or the seats of a set, from the lowest."""
    return cgutils.alloca_once_value(builder, bits)


@lower_builtin("iternext", _Members)  # type: ignore[untyped-decorator]
@imputils.iternext_impl(imputils.RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _next_member(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    bits = builder.load(args[0])
    result.set_valid(cgutils.is_not_null(builder, bits))
    result.yield_(builder.cttz(bits, cgutils.false_bit))
    builder.store(builder.and_(bits, builder.sub(bits, INT64(1))), args[0])


@compiled
def rival_seats(seen: Observation) -> int:
    """The set of the opponents who are still in the deal."""
    seats = 0
    for seat in range(1, seen.players):
        seats |= int(seen.status[seat] == Status.PLAYING) << seat
    return seats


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
    two_away = one_up(one_up(cards & ~KINGS)) | one_down(one_down(cards)) & ~KINGS
    near = one_up(cards) | one_down(cards) | two_away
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
    for card in members(cards):
        total += weights[np.uint64(card)]
    return total


@compiled
def fewest_points(solver: Solver, discards: int, cap: int) -> tuple[int, int]:
    """The fewest points after any of `discards`, once solved, and the discards that leave them."""
    fewest, best = cap, 0
    for card in members(discards):
        points = min(points_after(solver, card), cap)
        if points < fewest:
            fewest, best = points, 0
        best |= int(points == fewest) << card
    return fewest, best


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
