"""One deal, played with lists. Chance comes from outside: the cards as dealt, and reshuffles."""

from collections import Counter
from fractions import Fraction

from reference import solver
from reference.melds import ACE, PRINTED_JOKER, is_joker

DRAW_CLOSED, TAKE_OPEN, DROP, DECLARE, FORFEIT = 53, 54, 55, 56, 57


def full_pack(rules):
    return Counter((list(range(52)) + [PRINTED_JOKER] * rules.jokers_per_deck) * rules.decks)


def largest_penalty(rules):
    drops = [price for price in (rules.first_drop, rules.middle_drop) if price is not None]
    return max(rules.max_points, rules.wrong_declaration, *drops)


def win_rewards(entrants, winners):
    """Each loser pays 1/(entrants - 1), and the winners share that."""
    stake = Fraction(1, len(entrants) - 1)
    share = stake * (len(entrants) - len(winners)) / len(winners)
    return {seat: share if seat in winners else -stake for seat in entrants}


class Deal:
    """`hands` maps each seat dealt in to its cards; `closed` has the next card first."""

    def __init__(self, rules, hands, closed, first_open, cut_card, first_seat):
        self.rules = rules
        self.hands = {seat: list(hand) for seat, hand in hands.items()}
        self.seats = sorted(hands)
        self.closed = list(closed)
        self.open = [first_open]
        self.first_open_untouched = True  # It still lies at the bottom of the open deck.
        self.cut_card = cut_card
        self.wild = ACE if cut_card == PRINTED_JOKER else cut_card % 13
        self.first_seat = self.to_move = first_seat
        self.has_drawn = False
        self.taken = None
        self.status = dict.fromkeys(self.seats, "playing")
        self.turns = dict.fromkeys(self.seats, 0)
        self.points = dict.fromkeys(self.seats, 0)
        self.events = []
        self.passed = []  # (seat, card) each time an open card was on offer and left
        self.shuffled_in = []  # at the last reshuffle
        self.ending = None
        self.winners = []
        assert first_seat in self.seats
        assert all(len(hand) == 13 for hand in self.hands.values())
        assert self.all_cards() == full_pack(rules), "the deal is not the whole pack"

    def all_cards(self):
        held = [card for hand in self.hands.values() for card in hand]
        return Counter([*held, *self.closed, *self.open, self.cut_card])

    def still_in(self):
        return [seat for seat in self.seats if self.status[seat] == "playing"]

    def drop_price(self, seat):
        return self.rules.middle_drop if self.turns[seat] else self.rules.first_drop

    def may_take_open(self):
        if not self.open:
            return False
        is_first_open = len(self.open) == 1 and self.first_open_untouched
        return self.rules.take_open_joker or is_first_open or not is_joker(self.open[-1], self.wild)

    def discards(self):
        """A twin has the same id as the card taken, so it is barred with it."""
        barred = set() if self.rules.throw_back else {self.taken}
        return set(self.hands[self.to_move]) - barred

    def finish_cards(self):
        hand = self.hands[self.to_move]
        if not solver.pure_sequences(hand):
            return set()
        return {c for c in self.discards() if solver.is_valid(solver.remove(hand, [c]), self.wild)}

    def legal_actions(self):
        if self.ending:
            return set()
        if self.has_drawn:
            may_declare = not self.rules.mask_wrong_declarations or self.finish_cards()
            return self.discards() | ({DECLARE} if may_declare else set())
        legal = {DRAW_CLOSED}
        if self.may_take_open():
            legal.add(TAKE_OPEN)
        if self.drop_price(self.to_move) is not None:
            legal.add(DROP)
        return legal

    def play(self, action, shuffle):
        """`shuffle(cards)` gives the order of a new closed deck."""
        assert action == FORFEIT or action in self.legal_actions()
        seat, hand = self.to_move, self.hands[self.to_move]
        if action in (DRAW_CLOSED, TAKE_OPEN):
            self.draw(action)
        elif action == DECLARE and self.finish_cards():
            self.events.append((seat, "declare", None))
            self.end("declared", [seat])
        else:
            if action == DROP:
                status = "middle_drop" if self.turns[seat] else "first_drop"
                self.leave(status, "drop", self.drop_price(seat))
            elif action == DECLARE:
                self.leave("wrong_declaration", "wrong_declaration", self.rules.wrong_declaration)
            elif action == FORFEIT:
                self.leave("forfeit", "forfeit", largest_penalty(self.rules))
            else:
                hand.remove(action)
                self.open.append(action)
                self.events.append((seat, "discard", action))
            self.pass_turn(shuffle)

    def draw(self, action):
        seat = self.to_move
        if action == DRAW_CLOSED:
            if self.may_take_open():
                self.passed.append((seat, self.open[-1]))
            card = self.closed.pop(0)
        else:
            card = self.taken = self.open.pop()
            if not self.open:
                self.first_open_untouched = False
        self.hands[seat].append(card)
        self.events.append((seat, "draw" if action == DRAW_CLOSED else "take", card))
        self.turns[seat] += 1
        self.has_drawn = True

    def leave(self, status, event, penalty):
        self.status[self.to_move] = status
        self.points[self.to_move] = penalty
        self.events.append((self.to_move, event, None))

    def pass_turn(self, shuffle):
        self.has_drawn, self.taken = False, None
        left = self.still_in()
        if len(left) == 1:
            self.end("last_player", left)
        elif all(self.turns[seat] >= self.rules.max_turns for seat in left):
            shown = {seat: self.hand_points(seat) for seat in left}
            self.end("showdown", [seat for seat in left if shown[seat] == min(shown.values())])
        else:
            self.to_move = next_seat(self.to_move, left)
            if not self.closed:
                self.reshuffle(shuffle)

    def reshuffle(self, shuffle):
        under, self.open = self.open[:-1], self.open[-1:]
        self.closed = list(shuffle(under))
        assert under, "a turn must start with something to draw"
        assert Counter(self.closed) == Counter(under), "the reshuffle holds the wrong cards"
        self.first_open_untouched = False
        self.shuffled_in = under
        self.events.append((self.to_move, "reshuffle", None))

    def hand_points(self, seat):
        return solver.points(self.hands[seat], self.wild, self.rules.scoring)

    def end(self, ending, winners):
        self.ending, self.winners = ending, winners
        for seat in self.still_in():
            if seat not in winners:
                score = min(self.hand_points(seat), self.rules.max_points)
                has_pure = bool(solver.pure_sequences(self.hands[seat]))
                if self.rules.flat_loss or (self.rules.flat_without_pure and not has_pure):
                    score = self.rules.max_points
                if self.rules.deal_show and self.turns[seat] == 0:
                    score //= 2
                self.points[seat] = max(score, self.rules.min_points)

    def payoffs(self):
        """Losers pay their points, and the winners share them."""
        share = Fraction(sum(self.points.values()), len(self.winners))
        return {s: share if s in self.winners else Fraction(-self.points[s]) for s in self.seats}

    def rewards(self, kind):
        if kind == "win":
            return win_rewards(self.seats, self.winners)
        paid = {"settlement": self.payoffs(), "penalty": {s: -p for s, p in self.points.items()}}
        return {
            seat: Fraction(amount, self.rules.max_points) for seat, amount in paid[kind].items()
        }


def next_seat(seat, seats):
    """Play goes round by seat number."""
    return min((other for other in seats if other > seat), default=min(seats))
