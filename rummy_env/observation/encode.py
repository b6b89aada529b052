"""Writes the observation from what one seat knows, and reads one back into a table.

A plane holds 53 entries and not 4 × 13, so that compiled code can index it by card id.
"""

from typing import Any

from rummy_env import layout
from rummy_env.cards import CARD_KINDS, PRINTED_JOKER
from rummy_env.engine import state
from rummy_env.engine.legality import can_take_open, kept_card, open_card
from rummy_env.engine.state import CHIP, DRAW, NO_SEAT, Public, RuleSet, Table, drop_price
from rummy_env.jit import Array, compiled, field_copier, inlined, record_caster, unsigned
from rummy_env.jit.simd import write_capped, write_cards, write_copy, write_sum_less
from rummy_env.layout import HINTED, MAX_SCORE
from rummy_env.rules import Rules

Observation = Any  # a record with the fields of `layout`; hints only if its row has them
as_observation = record_caster(HINTED.dtype)
_copy_rules = field_copier(list(layout.shown_rules(Rules())))  # either side may be the observation
_rule_flags = compiled(layout.rule_flags)
OPEN_DEPTH = int(HINTED.places["open_depth"][0])
TWIN_SHIFT = int(HINTED.places["twin_depth"][0]) - OPEN_DEPTH
ACE_IDS = sum(1 << card for card in range(0, PRINTED_JOKER, 13))


@inlined
def _write_cards(public: Public, seat: int, hand: Array, drawn: Array, seen: Observation) -> None:
    write_copy(seen.hand, hand)
    unplaced, known = public.unplaced, public.known[seat]
    write_sum_less(seen.unseen, unplaced, known, hand)
    if public.reshuffles:
        write_capped(seen.reshuffled, public.reshuffled, drawn, unplaced, known, hand)
    write_cards(seen.jokers, ACE_IDS << public.wild_rank | 1 << PRINTED_JOKER)


@inlined
def _write_open_deck(public: Public, seen: Observation, row: Array) -> None:
    """Whether a card is a twin is as good as random, so that picks a place and not a branch."""
    met = jokers = 0  # one bit for each card id; printed jokers
    for depth in range(1, public.open_size + 1):
        card = public.open_deck[unsigned(public.open_size - depth)] & 63  # so not negative
        above = met >> card & 1
        met |= 1 << card
        jokers += card == PRINTED_JOKER
        if jokers > 2 and card == PRINTED_JOKER:
            seen.open_deck[card], seen.joker_depths[jokers - 3] = jokers, depth
            continue
        seen.open_deck[card] = above + 1
        row[unsigned(OPEN_DEPTH + card + above * TWIN_SHIFT)] = depth


@inlined
def _write_seat(public: Public, seat: int, place: int, seen: Observation) -> None:
    write_copy(seen.took[place], public.took[seat])
    write_copy(seen.threw[place], public.threw[seat])
    write_copy(seen.passed[place], public.passed[seat])
    write_copy(seen.known[place], public.known[seat])
    seen.status[place] = public.status[seat]
    seen.turns[place] = public.turns[seat]
    seen.penalties[place] = public.penalties[seat]
    seen.scores[place] = min(max(public.sheet.scores[seat] // CHIP, -MAX_SCORE), MAX_SCORE)
    seen.score_sixtieths[place] = public.sheet.scores[seat] % CHIP
    if seat == public.to_move:
        seen.to_move = place
    if seat == public.first_seat:
        seen.first_seat = place


@compiled
def encode(public: Public, seat: int, hand: Array, drawn: Array, row: Array) -> None:
    """Fill `row` with the observation of `seat`, and zeros where optional blocks go.

    It avoids reading `row` back, which would wait for the writes to reach the cache.
    """
    for index in range(len(row)):
        row[index] = 0
    seen = as_observation(row, 0)
    _write_cards(public, seat, hand, drawn, seen)
    _write_open_deck(public, seen, row)
    seen.to_move = NO_SEAT
    players = public.rules.players
    for place in range(players):
        other = seat + place
        _write_seat(public, other if other < players else other - players, place, seen)
    seen.wild_rank = public.wild_rank
    seen.cut_card = public.cut_card
    seen.open_card = open_card(public)
    seen.taken_card = kept_card(public)
    seen.first_open_remains = public.first_open_remains
    seen.open_size = public.open_size
    seen.closed_size = public.closed_size
    seen.reshuffles = public.reshuffles
    seen.phase = public.phase
    seen.can_take = seat == public.to_move and public.phase == DRAW and can_take_open(public)
    seen.drop_price = drop_price(public.rules, public.turns[seat])
    seen.deals_played = public.sheet.deals_played
    _copy_rules(public.rules, seen)
    seen.deal_show = _rule_flags(public.rules)


@compiled
def read_rules(seen: Observation, rules: RuleSet) -> None:
    """Fill `rules` with those that an observation shows, which are all of them."""
    _copy_rules(seen, rules)
    rules.deal_show = seen.deal_show & layout.DEAL_SHOW != 0
    rules.flat_loss = seen.deal_show & layout.FLAT_LOSS != 0
    rules.flat_without_pure = seen.deal_show & layout.FLAT_WITHOUT_PURE != 0
    rules.throw_back = seen.deal_show & layout.THROW_BACK != 0


@compiled
def _read_open_deck(seen: Observation, table: Table) -> None:
    deck, size = table.public.open_deck, seen.open_size
    deck[:] = CARD_KINDS - 1  # what no depth names is a third or fourth printed joker
    for card in range(CARD_KINDS):
        for depth in (seen.open_depth[card], seen.twin_depth[card]):
            if 0 < depth <= size:
                deck[size - depth] = card


@compiled
def decode(seen: Observation, table: Table) -> None:
    """Fill a zeroed table with what the observer knows. The observer becomes seat 0."""
    public = table.public
    read_rules(seen, public.rules)
    _read_open_deck(seen, table)
    public.phase, public.ending, public.to_move = seen.phase, state.UNFINISHED, 0
    public.first_seat, public.first_open_remains = seen.first_seat, seen.first_open_remains
    public.cut_card, public.wild_rank = seen.cut_card, seen.wild_rank
    public.taken_card, public.reshuffles = seen.taken_card, seen.reshuffles
    public.open_size, public.closed_size = seen.open_size, seen.closed_size
    public.sheet.deals_played = seen.deals_played
    for card in range(CARD_KINDS):
        table.hands[0, card] = seen.hand[card]
        public.unplaced[card] = seen.unseen[card] + seen.hand[card] - seen.known[0, card]
        public.reshuffled[card] = seen.reshuffled[card]
    for seat in range(seen.players):
        public.status[seat], public.turns[seat] = seen.status[seat], seen.turns[seat]
        public.penalties[seat] = seen.penalties[seat]
        public.sheet.scores[seat] = seen.scores[seat] * CHIP + seen.score_sixtieths[seat]
        public.sheet.eliminated[seat] = seen.status[seat] == state.ELIMINATED
        for card in range(CARD_KINDS):
            public.took[seat, card] = seen.took[seat, card]
            public.threw[seat, card] = seen.threw[seat, card]
            public.passed[seat, card] = seen.passed[seat, card]
            public.known[seat, card] = seen.known[seat, card]
