"""Writes the observation from what one seat knows: the public state and its own cards."""

from typing import Any

from rummy_env.cards import CARD_KINDS, PRINTED_JOKER
from rummy_env.engine.public import can_take_open, drop_price, open_card
from rummy_env.engine.state import CHIP, DRAW, Public, RuleSet
from rummy_env.jit import Array, compiled, record_caster
from rummy_env.layout import DTYPES, MAX_SCORE
from rummy_env.terms import NO_SEAT

Observation = Any  # a record with the fields of `layout`; hints only if the row has room for them
as_observation = record_caster(DTYPES[True])


@compiled
def _write_cards(public: Public, seat: int, hand: Array, drawn: Array, seen: Observation) -> None:
    for card in range(CARD_KINDS):
        seen.hand[card] = hand[card]
    for card in range(CARD_KINDS):
        seen.unseen[card] = public.unplaced[card] + public.known[seat, card] - hand[card]
    if public.reshuffles:
        for card in range(CARD_KINDS):
            seen.reshuffled[card] = min(public.reshuffled[card] - drawn[card], seen.unseen[card])
    for card in range(public.wild_rank, PRINTED_JOKER, 13):
        seen.jokers[card] = 1
    seen.jokers[PRINTED_JOKER] = 1


@compiled
def _write_open_deck(public: Public, seen: Observation) -> None:
    for depth in range(1, public.open_size + 1):
        card = public.open_deck[public.open_size - depth]
        copies_above = seen.open_deck[card]
        seen.open_deck[card] = copies_above + 1
        if copies_above == 0:
            seen.open_depth[card] = depth
        elif copies_above == 1:
            seen.twin_depth[card] = depth
        else:
            seen.joker_depths[copies_above - 2] = depth


@compiled
def _widen(counts: Array, plane: Array) -> None:
    for card in range(CARD_KINDS):
        plane[card] = counts[card]


@compiled
def _write_seat(public: Public, seat: int, place: int, seen: Observation) -> None:
    _widen(public.took[seat], seen.took[place])
    _widen(public.threw[seat], seen.threw[place])
    _widen(public.passed[seat], seen.passed[place])
    _widen(public.known[seat], seen.known[place])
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
def copy_rules(source: RuleSet, target: RuleSet) -> None:
    """Either side may be an observation, which has the same fields."""
    target.players = source.players
    target.decks = source.decks
    target.jokers_per_deck = source.jokers_per_deck
    target.first_drop = source.first_drop
    target.middle_drop = source.middle_drop
    target.max_points = source.max_points
    target.wrong_declaration = source.wrong_declaration
    target.two_sequences = source.two_sequences
    target.take_open_joker = source.take_open_joker
    target.deal_show = source.deal_show
    target.min_points = source.min_points
    target.mask_wrong_declarations = source.mask_wrong_declarations
    target.max_turns = source.max_turns
    target.pool_limit = source.pool_limit
    target.match_deals = source.match_deals


@compiled
def encode(public: Public, seat: int, hand: Array, drawn: Array, row: Array) -> None:
    """Fill `row` with the observation of `seat`, and zeros where hints go."""
    for index in range(len(row)):
        row[index] = 0
    seen = as_observation(row, 0)
    _write_cards(public, seat, hand, drawn, seen)
    _write_open_deck(public, seen)
    seen.to_move = NO_SEAT
    players = public.rules.players
    for place in range(players):
        other = seat + place
        _write_seat(public, other if other < players else other - players, place, seen)
    seen.wild_rank = public.wild_rank
    seen.cut_card = public.cut_card
    seen.open_card = open_card(public)
    seen.taken_card = public.taken_card
    seen.first_open_remains = public.first_open_remains
    seen.open_size = public.open_size
    seen.closed_size = public.closed_size
    seen.reshuffles = public.reshuffles
    seen.phase = public.phase
    seen.can_take = seat == public.to_move and public.phase == DRAW and can_take_open(public)
    seen.drop_price = drop_price(public, seat)
    seen.deals_played = public.sheet.deals_played
    copy_rules(public.rules, seen)
