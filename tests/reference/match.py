"""The score sheet of a Pool or Deals match, kept in exact fractions."""

from fractions import Fraction

from reference.deal import next_seat, win_rewards

TIE_BREAKS = 3


class Match:
    def __init__(self, rules, scores=None, deals_played=0):
        self.rules = rules
        self.is_pool = rules.match.startswith("pool")
        self.number = int(rules.match.removeprefix("pool").removeprefix("deals"))
        self.scores = [Fraction(score) for score in scores or [0] * rules.players]
        self.deals_played = deals_played
        self.eliminated = set()
        if self.is_pool:
            self.eliminated |= {s for s, score in enumerate(self.scores) if score >= self.number}
        elif deals_played >= self.number:
            self.keep_leaders()
        self.entrants = self.still_in()
        self.winners = []

    def still_in(self):
        return [seat for seat in range(self.rules.players) if seat not in self.eliminated]

    def knock_out(self, deal):
        """In a pool, a penalty that reaches the limit puts its player out there and then."""
        if self.is_pool:
            self.eliminated |= {
                seat for seat in deal.seats if self.scores[seat] + deal.points[seat] >= self.number
            }

    def enter(self, deal):
        """Write a finished deal on the sheet."""
        self.knock_out(deal)
        self.deals_played += 1
        for seat in deal.seats:
            self.scores[seat] += deal.points[seat] if self.is_pool else deal.payoffs()[seat]
        left = self.still_in()
        best = (min if self.is_pool else max)(self.scores[seat] for seat in left)
        leaders = [seat for seat in left if self.scores[seat] == best]
        if self.is_pool:
            if len(left) == 1 or self.deals_played >= self.rules.max_deals:
                self.winners = leaders
        elif self.deals_played >= self.number:
            if len(leaders) == 1 or self.deals_played >= self.number + TIE_BREAKS:
                self.winners = leaders
            else:
                self.keep_leaders()

    def keep_leaders(self):
        """A tie-break is among the leaders alone."""
        most = max(self.scores[seat] for seat in self.still_in())
        self.eliminated |= {seat for seat in self.still_in() if self.scores[seat] < most}

    def first_seat_after(self, deal):
        return next_seat(deal.first_seat, self.still_in())

    def rewards(self):
        return win_rewards(self.entrants, self.winners)
