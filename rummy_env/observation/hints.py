"""Hints: what the solver derives from an observation, and from nothing else.

They also count the cards that would complete a run. Without a pure sequence every card counts, so
that is what a drop most depends on.
"""

from rummy_env.cards import HAND_SIZE, NO_CARD, PRINTED_JOKER
from rummy_env.engine.state import HintCache
from rummy_env.jit import Array, compiled, kernel, local_record, unsigned
from rummy_env.jit.simd import more_than, write_cards
from rummy_env.layout import FLAT_LOSS, FLAT_WITHOUT_PURE, THROW_BACK
from rummy_env.observation.encode import Observation, as_observation
from rummy_env.solver.bitboards import (
    CARD_OF,
    JOKER,
    JOKER_BIT,
    board_of,
    by_card_id,
    count,
    has_pure_sequence,
    lowest,
    run_outs,
)
from rummy_env.solver.distance import distance_after, solve_outs
from rummy_env.solver.melds import Solver, load_hand, new_solver
from rummy_env.solver.points import solve_points

new_hint_cache = local_record(HintCache.dtype)
NOT_POSSIBLE = -1


@compiled
def _solve(solver: Solver, wanted: int, two_sequences: int, memo: HintCache) -> None:
    """Solve the `wanted` discards into the cache, unless it already holds this hand.

    It does after taking the open card. That makes a step 1.22 times as fast (docs/performance.md).
    """
    setting = lowest(solver.jokers) | solver.joker_count << 8 | two_sequences << 16
    setting |= int(wanted == JOKER) << 24
    if memo.once == solver.once and memo.twice == solver.twice and memo.setting == setting:
        return
    memo.once, memo.twice, memo.setting = solver.once, solver.twice, setting
    solve_outs(solver, wanted)
    solve_points(solver, wanted, two_sequences)
    for index in range(count(wanted)):
        bit = lowest(wanted)
        wanted &= wanted - 1
        memo.distance[index] = distance_after(solver, bit)
        memo.points[index] = solver.points[bit]
        memo.outs[index] = solver.outs[bit]
        memo.pure[index] = has_pure_sequence(solver.once & ~(1 << bit & ~solver.twice))


@compiled
def _unseen_boards(seen: Observation) -> tuple[int, int, int]:
    once, twice = board_of(more_than(seen.unseen, 0)), board_of(more_than(seen.unseen, 1))
    return once, twice, int(seen.unseen[PRINTED_JOKER])


@compiled
def _live(outs: int, unseen: tuple[int, int, int]) -> int:
    """How many unseen cards are outs, counting each copy."""
    once, twice, printed = unseen
    return int(count(outs & once) + count(outs & twice) + (outs >> JOKER_BIT) * printed)


@compiled
def _points(seen: Observation, memo: HintCache, index: int) -> int:
    flat_rules = FLAT_LOSS if memo.pure[index] else FLAT_LOSS | FLAT_WITHOUT_PURE
    is_flat = seen.deal_show & flat_rules != 0 and memo.distance[index] > 0
    return int(seen.max_points) if is_flat else int(memo.points[index])


@compiled
def _write_hand(
    seen: Observation, memo: HintCache, index: int, unseen: tuple[int, int, int]
) -> None:
    seen.distance = memo.distance[index]
    seen.points = _points(seen, memo, index)
    seen.pure = memo.pure[index]
    seen.live_outs = _live(memo.outs[index], unseen)
    write_cards(seen.outs, by_card_id(memo.outs[index]))


@compiled
def _write_discards(seen: Observation, memo: HintCache, banned: int, has_drawn: bool) -> None:
    """Before the draw, `banned` is the open card, and its discard gives the hand as it is."""
    unseen = _unseen_boards(seen)
    cards = memo.once
    banned_index = pure = 0
    least, points = 1 << 32, 1000
    for index in range(count(cards)):
        card = CARD_OF[unsigned(lowest(cards))] & 63  # so it cannot be negative
        kept = memo.once & ~(cards & -cards & ~memo.twice)
        cards &= cards - 1
        live = _live(memo.outs[index], unseen)
        seen.discard_distance[card] = memo.distance[index]
        left = seen.discard_points[card] = _points(seen, memo, index)
        seen.discard_live_outs[card] = live
        seen.discard_pure[card] = memo.pure[index]
        seen.discard_run_outs[card] = _live(run_outs(kept), unseen)
        if card == banned:
            banned_index = index
            if not seen.deal_show & THROW_BACK:
                continue
        points = min(points, left)
        pure |= memo.pure[index]
        # A sort key packed in bytes: lowest distance, then most live outs, then lowest card.
        least = min(least, (memo.distance[index] << 8 | 0xFF - live) << 16 | index << 8 | card)
    best, best_card = least >> 8 & 0xFF, least & 0xFF
    _write_hand(seen, memo, best if has_drawn else banned_index, unseen)
    seen.run_outs = seen.discard_run_outs[best_card if has_drawn else banned]
    if has_drawn:
        seen.points, seen.pure = points, pure
    else:
        seen.take_distance, seen.take_points = memo.distance[best], points
        seen.take_live_outs, seen.take_pure = seen.discard_live_outs[best_card], pure
        seen.take_run_outs = seen.discard_run_outs[best_card]


@compiled
def write_hints(seen: Observation, solver: Solver, memo: HintCache) -> None:
    """Fill in the hints of an observation, where they are still zeros."""
    held = seen.joker_count = seen.hand[PRINTED_JOKER]
    jokers = board_of(more_than(seen.jokers, 0))
    for copies in range(2):
        cards = board_of(more_than(seen.hand, copies))
        held += count(cards)
        seen.joker_count += count(cards & jokers)
    seen.take_distance = seen.take_points = seen.take_pure = NOT_POSSIBLE
    seen.take_live_outs = seen.take_run_outs = NOT_POSSIBLE
    if held < HAND_SIZE:  # a seat that was not dealt in
        return
    has_drawn = held > HAND_SIZE
    has_choice = has_drawn or seen.can_take
    extra = NO_CARD if has_drawn else seen.open_card if has_choice else PRINTED_JOKER
    load_hand(solver, seen.hand, extra, seen.wild_rank)
    _solve(solver, solver.once if has_choice else JOKER, seen.two_sequences, memo)
    if not has_choice:
        unseen = _unseen_boards(seen)
        _write_hand(seen, memo, 0, unseen)
        seen.run_outs = _live(run_outs(solver.once), unseen)
    else:
        taken = seen.taken_card if seen.to_move == 0 else NO_CARD
        _write_discards(seen, memo, taken if has_drawn else seen.open_card, has_drawn)


@kernel
def fill_hints(rows: Array) -> None:
    """`write_hints`, for checked rows."""
    solver, memo = new_solver(), new_hint_cache()
    memo.once = 0  # no hand
    for index in range(len(rows)):
        write_hints(as_observation(rows[index], 0), solver, memo)
