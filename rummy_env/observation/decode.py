"""From an observation back to a table, for agents that search."""

from rummy_env.cards import CARD_KINDS
from rummy_env.engine.state import CHIP, ELIMINATED, UNFINISHED, Table
from rummy_env.jit import compiled
from rummy_env.observation.encode import Observation, copy_rules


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
    copy_rules(seen, public.rules)
    _read_open_deck(seen, table)
    public.phase, public.ending, public.to_move = seen.phase, UNFINISHED, 0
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
        public.sheet.eliminated[seat] = seen.status[seat] == ELIMINATED
        for card in range(CARD_KINDS):
            public.took[seat, card] = seen.took[seat, card]
            public.threw[seat, card] = seen.threw[seat, card]
            public.passed[seat, card] = seen.passed[seat, card]
            public.known[seat, card] = seen.known[seat, card]
