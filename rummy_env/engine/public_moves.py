"""The side of each move that everyone sees. Nothing here reads a hidden card."""

from rummy_env.cards import CARD_KINDS, NO_CARD
from rummy_env.engine import state
from rummy_env.engine.legality import can_take_open, open_card
from rummy_env.engine.state import DISCARD, DRAW, NO_SEAT, OVER, PLAYING, Public, RuleSet
from rummy_env.jit import Array, compiled, inlined
from rummy_env.rules import MAX_SEATS


@compiled
def count_cards(rules: RuleSet, counts: Array) -> None:
    for card in range(CARD_KINDS):
        counts[card] = state.copies(rules, card)


@compiled
def take_seats(public: Public) -> None:
    for seat in range(MAX_SEATS):
        status = state.ELIMINATED if public.sheet.eliminated[seat] else PLAYING
        public.status[seat] = status if seat < public.rules.players else state.EMPTY
        public.turns[seat] = 0
        public.penalties[seat] = 0
        public.took[seat][:] = 0
        public.threw[seat][:] = 0
        public.passed[seat][:] = 0
        public.known[seat][:] = 0


@compiled
def players_in(public: Public) -> int:
    total = 0
    for seat in range(MAX_SEATS):
        total += public.status[seat] == PLAYING
    return total


@compiled
def next_seat(public: Public, seat: int) -> int:
    while True:
        seat = seat + 1 if seat + 1 < public.rules.players else 0
        if public.status[seat] == PLAYING:
            return seat


@compiled
def open_deal(public: Public, cut_card: int, first_open: int, first_seat: int) -> None:
    """Show the cut card and the first open card, once the seats are taken."""
    rules = public.rules
    public.phase = DRAW
    public.ending = state.UNFINISHED
    public.to_move = public.first_seat = first_seat
    public.cut_card = cut_card
    public.wild_rank = state.wild_rank_of(cut_card)
    public.open_deck[0] = public.first_open = first_open
    public.open_size = public.first_open_remains = 1
    public.taken_card = NO_CARD
    public.reshuffles = 0
    public.reshuffled[:] = 0
    count_cards(rules, public.unplaced)
    public.unplaced[cut_card] -= 1
    public.unplaced[first_open] -= 1
    public.closed_size = state.closed_deck_size(rules, players_in(public))


@compiled
def note_draw(public: Public) -> None:
    if can_take_open(public):
        public.passed[public.to_move, open_card(public)] += 1
    public.closed_size -= 1
    public.turns[public.to_move] += 1
    public.phase = DISCARD


@compiled
def note_take(public: Public) -> None:
    card = public.taken_card = open_card(public)
    public.open_size -= 1
    if public.open_size == 0:
        public.first_open_remains = 0
    public.took[public.to_move, card] += 1
    public.known[public.to_move, card] += 1
    public.turns[public.to_move] += 1
    public.phase = DISCARD


@compiled
def note_discard(public: Public, card: int) -> None:
    seat = public.to_move
    public.open_deck[public.open_size] = card
    public.open_size += 1
    public.threw[seat, card] += 1
    if public.known[seat, card]:
        public.known[seat, card] -= 1
    else:
        public.unplaced[card] -= 1
    end_turn(public)


@inlined
def note_move(public: Public, code: int) -> None:
    """The public side of a logged move, other than a reshuffle."""
    if code < state.DREW:
        note_discard(public, code)
    elif code < state.TOOK:
        note_draw(public)
    elif code < state.DROPPED:
        note_take(public)
    elif code == state.DECLARED_RIGHT:
        note_ending(public, state.DECLARED)
    else:
        note_exit(public, public.to_move, code)
        end_turn(public)


@compiled
def note_exit(public: Public, seat: int, code: int) -> None:
    """The seat leaves the deal by a drop, a wrong declaration or a forfeit."""
    rules, turns = public.rules, public.turns[seat]
    if code == state.DROPPED:
        status = state.MIDDLE_DROP if turns else state.FIRST_DROP
        penalty = state.drop_price(rules, turns)
    elif code == state.DECLARED_WRONG:
        status, penalty = state.WRONG_DECLARATION, rules.wrong_declaration
    else:
        status, penalty = state.FORFEITED, state.largest_penalty(rules)
    public.status[seat], public.penalties[seat] = status, penalty


@compiled
def note_ending(public: Public, ending: int) -> None:
    public.ending = ending
    public.phase = OVER
    public.to_move = NO_SEAT
    public.taken_card = NO_CARD


@compiled
def end_turn(public: Public) -> None:
    public.phase = DRAW
    public.taken_card = NO_CARD
    turns_remain = False
    for seat in range(public.rules.players):
        turns_remain |= (
            public.status[seat] == PLAYING and public.turns[seat] < public.rules.max_turns
        )
    if players_in(public) == 1:
        note_ending(public, state.LAST_PLAYER)
    elif not turns_remain:
        note_ending(public, state.SHOWDOWN)
    else:
        public.to_move = next_seat(public, public.to_move)


@compiled
def needs_reshuffle(public: Public) -> bool:
    return public.phase == DRAW and public.closed_size == 0


@compiled
def note_reshuffle(public: Public) -> None:
    """All of the open deck but its top card becomes the closed deck."""
    public.reshuffled[:] = 0
    public.closed_size = public.open_size - 1
    for position in range(public.closed_size):
        public.reshuffled[public.open_deck[position]] += 1
        public.unplaced[public.open_deck[position]] += 1
    public.open_deck[0] = open_card(public)
    public.open_size = 1
    public.first_open_remains = 0
    public.reshuffles += 1
