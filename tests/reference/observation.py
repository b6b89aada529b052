"""What each field of an observation should say, worked out from the model's deal."""

from collections import Counter
from math import floor

from reference.deal import TAKE_OPEN, full_pack
from reference.melds import PRINTED_JOKER, is_joker

STATUSES = (
    "empty",
    "playing",
    "first_drop",
    "middle_drop",
    "wrong_declaration",
    "forfeit",
    "eliminated",
)
PLAIN_RULES = (
    "players",
    "decks",
    "jokers_per_deck",
    "first_drop",
    "middle_drop",
    "max_points",
    "wrong_declaration",
    "take_open_joker",
    "min_points",
    "mask_wrong_declarations",
    "max_turns",
)


def plane(cards):
    counts = Counter(cards)
    return [counts[card] for card in range(53)]


def number(value):
    return -1 if value is None else value


def cards_in(events, seat, kind):
    return [card for who, what, card in events if (who, what) == (seat, kind)]


def known_cards(deal, seat):
    """What everyone has seen go into a hand, and not come out again."""
    known = Counter()
    for who, kind, card in deal.events:
        if who == seat and kind == "take":
            known += Counter([card])
        if who == seat and kind == "discard":
            known -= Counter([card])
    return known


def card_fields(deal, seat):
    hand = deal.hands.get(seat, [])
    unseen = full_pack(deal.rules)
    unseen.subtract([*hand, *deal.open, deal.cut_card])
    for other in set(deal.seats) - {seat}:
        unseen.subtract(known_cards(deal, other))
    reshuffles = [at for at, event in enumerate(deal.events) if event[1] == "reshuffle"]
    drawn_since = cards_in(deal.events[max(reshuffles, default=0) :], seat, "draw")
    depths = [
        [depth for depth, lying in enumerate(reversed(deal.open), 1) if lying == card] + [0] * 4
        for card in range(53)
    ]
    return {
        "hand": plane(hand),
        "jokers": [is_joker(card, deal.wild) for card in range(53)],
        "open_deck": plane(deal.open),
        "open_depth": [places[0] for places in depths],
        "twin_depth": [places[1] for places in depths],
        "joker_depths": depths[PRINTED_JOKER][2:4],
        "unseen": plane(unseen),
        "reshuffled": plane((Counter(deal.shuffled_in) - Counter(drawn_since)) & unseen),
        "reshuffles": len(reshuffles),
    }


def seat_fields(deal, scores, seat):
    """`seat` is None for a chair that the table does not have."""
    status = "empty" if seat is None else deal.status.get(seat, "eliminated")
    score = 0 if seat is None else scores[seat]
    return {
        "took": plane(cards_in(deal.events, seat, "take")),
        "threw": plane(cards_in(deal.events, seat, "discard")),
        "passed": plane(card for who, card in deal.passed if who == seat),
        "known": plane(known_cards(deal, seat)),
        "status": STATUSES.index(status),
        "turns": deal.turns.get(seat, 0),
        "penalties": 0 if status == "playing" else deal.points.get(seat, 0),
        "scores": floor(score),
        "score_sixtieths": (score - floor(score)) * 60,
    }


def expected_observation(deal, match, seat):
    """Every field but the hints, in a deal that is still going on."""
    rules = deal.rules
    order = [(seat + place) % rules.players for place in range(rules.players)]
    scores = match.scores if match else [0] * rules.players
    chairs = [seat_fields(deal, scores, other) for other in (order + [None] * 4)[:6]]
    is_pool = bool(match) and match.is_pool
    return {
        **card_fields(deal, seat),
        **{name: [chair[name] for chair in chairs] for name in chairs[0]},
        **{name: number(getattr(rules, name)) for name in PLAIN_RULES},
        "deal_show": sum(
            2**bit * getattr(rules, name)
            for bit, name in enumerate(
                ("deal_show", "flat_loss", "flat_without_pure", "throw_back")
            )
        ),
        "wild_rank": deal.wild,
        "cut_card": deal.cut_card,
        "open_card": deal.open[-1] if deal.open else -1,
        "taken_card": number(None if rules.throw_back else deal.taken),
        "first_open_remains": deal.first_open_untouched,
        "open_size": len(deal.open),
        "closed_size": len(deal.closed),
        "phase": int(deal.has_drawn),
        "to_move": order.index(deal.to_move),
        "first_seat": order.index(deal.first_seat),
        "can_take": seat == deal.to_move and TAKE_OPEN in deal.legal_actions(),
        "drop_price": number(rules.middle_drop if deal.turns.get(seat) else rules.first_drop),
        "two_sequences": ["one_pure", "two_sequences", "two_or_nothing"].index(rules.scoring),
        "deals_played": match.deals_played if match else 0,
        "pool_limit": match.number if is_pool else 0,
        "match_deals": rules.max_deals if is_pool else match.number if match else 0,
    }
