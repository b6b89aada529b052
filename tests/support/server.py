"""A game server on the slow model: players miss turns and leave when they like, and it logs."""

import copy

from reference.deal import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN, Deal, full_pack
from reference.observation import expected_observation
from rummy_env.logs import Entry, check_game

# Seat 0 wins by taking the 9C, and the other's cards are unknown.
EXAMPLE = """game,player,event,cards
g1,north,deal,AS 2S 3S 4H 5H 7C JD JC JH 9H 9D 9S KD
g1,south,deal,
g1,,cut,7D
g1,,open,4C
g1,south,draw,
g1,south,discard,9C
g1,north,take,9C
g1,north,declare,KD
g1,south,score,64
"""


class Server:
    """One deal. `seen` has, by row, what the player to move saw; `hands` what each mover held."""

    def __init__(self, rng, rules, stays=0.97):
        self.rng, self.entries, self.seen, self.hands = rng, [], {}, {}
        pack = list(full_pack(rules).elements())
        rng.shuffle(pack)
        hands = {seat: [pack.pop() for _ in range(13)] for seat in range(rules.players)}
        self.deal = deal = Deal(rules, hands, pack[2:], *pack[:2], rng.randrange(rules.players))
        for seat, hand in hands.items():
            self.log(seat, "deal", *hand)
        self.log(None, "cut", deal.cut_card)
        self.log(None, "open", deal.open[0])
        while not deal.ending:
            self.step(stays)
        for seat in deal.still_in():
            if seat not in deal.winners:
                self.log(seat, "show", *deal.hands[seat])
        for seat in deal.seats:
            self.log(seat, "score", score=deal.points[seat])

    def log(self, seat, event, *cards, score=None):
        row, player = len(self.entries) + 1, "" if seat is None else f"p{seat}"
        self.entries.append(Entry(row, "", player, event, [cards] if cards else [], score))

    def shuffle(self, cards):
        return self.rng.sample(cards, len(cards))

    def step(self, stays):
        deal, rng, row = self.deal, self.rng, len(self.entries) + 1
        seat, reshuffled = deal.to_move, deal.shuffled_in
        is_long = max(deal.turns.values()) > 45
        leaver = rng.choice(deal.still_in()) if is_long or rng.random() > stays else None
        self.hands[row] = sorted(deal.hands[seat if leaver is None else leaver])
        if leaver in (None, seat):
            self.seen[row] = copy.deepcopy(expected_observation(deal, None, seat))
        if leaver is not None:
            self.leave(leaver, may_declare=any(deal.turns.values()))
        elif deal.has_drawn:
            card = rng.choice(sorted(deal.discards()))
            self.log(seat, "discard", card)
            deal.play(card, self.shuffle)
        elif rng.random() < 0.08:
            self.log(seat, "skip")
            deal.pass_turn(self.shuffle)
        else:
            takes = deal.may_take_open() and rng.random() < 0.25
            deal.play(TAKE_OPEN if takes else DRAW_CLOSED, self.shuffle)
            self.log(seat, "take" if takes else "draw", deal.hands[seat][-1])
        if deal.shuffled_in is not reshuffled and rng.random() < 0.5:
            self.log(None, "reshuffle")

    def leave(self, seat, may_declare):
        deal = self.deal
        if seat != deal.to_move and may_declare:
            deal.status[seat] = "middle_drop" if deal.turns[seat] else "first_drop"
            deal.points[seat] = deal.drop_price(seat)
            self.log(seat, "drop")
            if len(deal.still_in()) == 1:
                deal.end("last_player", deal.still_in())
        elif seat != deal.to_move:
            del self.hands[len(self.entries) + 1]
        elif not deal.has_drawn:
            self.log(seat, "drop")
            deal.play(DROP, self.shuffle)
        elif self.rng.random() < 0.5 and not deal.finish_cards():
            self.log(seat, "declare", min(deal.discards()))
            deal.play(DECLARE, self.shuffle)
        else:
            self.log(seat, "drop")
            deal.leave("middle_drop", "drop", deal.drop_price(seat))
            deal.pass_turn(self.shuffle)


def checked(entries, rules):
    return check_game("g", entries, lambda players: rules, rules.match is not None)


def censored(entries, hides):
    """Without the cards of the `deal`, `draw` and `show` rows for which `hides` is true."""
    private = ("deal", "draw", "show")
    return [e._replace(groups=[]) if e.event in private and hides(e) else e for e in entries]
