"""Plays the engine and the slow model side by side, and compares them after every move."""

from collections import Counter

import numpy as np
import pytest

from reference.deal import DRAW_CLOSED, DROP, FORFEIT, TAKE_OPEN, Deal, full_pack
from reference.match import Match
from reference.observation import expected_observation
from rummy_env import Phase, Tables, layout
from support.play import choose


def names(members):
    return [member.name.lower() for member in members]


class Referee:
    """Follows one table through one episode. `met` counts the situations that came up."""

    def __init__(self, tables, row, reward, met, standing=None):
        self.tables, self.row, self.reward, self.met = tables, row, reward, met
        self.rules = tables.rules(row)
        self.match = Match(self.rules, **standing or {}) if self.rules.match else None
        self.take_deal(tables.snapshot(row).first_seat)

    def take_deal(self, first_seat):
        table = self.tables.snapshot(self.row)
        seats = self.match.still_in() if self.match else range(self.rules.players)
        hands = {seat: table.hands[seat] for seat in seats}
        (first_open,) = table.open_deck
        self.deal = Deal(
            self.rules, hands, table.closed_deck, first_open, table.cut_card, first_seat
        )
        if self.match:
            assert list(table.standing.scores) == [float(score) for score in self.match.scores]
            assert table.standing.deals_played == self.match.deals_played
            assert list(table.standing.eliminated) == self.flags(self.match.eliminated)

    def by_seat(self, values, absent=0):
        return [values.get(seat, absent) for seat in range(self.rules.players)]

    def flags(self, seats):
        return [seat in seats for seat in range(self.rules.players)]

    def check_table(self, table):
        deal = self.deal
        cards = [*sum(table.hands, ()), *table.closed_deck, *table.open_deck, table.cut_card]
        hands = {seat: list(hand) for seat, hand in deal.hands.items()}
        if deal.ending == "declared":
            assert table.finish_card in deal.finish_cards()
            hands[deal.to_move].remove(table.finish_card)
            cards.append(table.finish_card)
        else:
            assert table.finish_card is None
        assert Counter(cards) == full_pack(self.rules), "a card was lost or doubled"
        assert list(map(sorted, table.hands)) == list(map(sorted, self.by_seat(hands, [])))
        assert (list(table.closed_deck), list(table.open_deck)) == (deal.closed, deal.open)
        assert (table.wild_rank, table.first_seat) == (deal.wild, deal.first_seat)
        assert names(table.status) == self.by_seat(deal.status, "eliminated")
        assert list(table.turns) == self.by_seat(deal.turns)
        assert list(table.points) == self.by_seat(deal.points)
        assert list(table.events) == deal.events
        expected = (None, Phase.OVER, None)
        if not deal.ending:
            expected = (deal.to_move, Phase.DISCARD if deal.has_drawn else Phase.DRAW, deal.taken)
        assert (table.to_move, table.phase, table.taken_card) == expected

    def check_decision(self, turn):
        self.check_table(self.tables.snapshot(self.row))
        legal = self.deal.legal_actions()
        assert turn.seat[self.row] == self.deal.to_move
        assert set(np.flatnonzero(turn.action_mask[self.row])) == legal
        if DRAW_CLOSED in legal:
            self.met["empty open deck"] += not self.deal.open
            self.met["barred joker"] += bool(self.deal.open) and TAKE_OPEN not in legal
            self.met["forbidden drop"] += DROP not in legal
        self.met["barred twin"] += self.deal.hands[self.deal.to_move].count(self.deal.taken) > 1

    def check_observation(self, seat):
        turn = self.tables.observe([self.row], [seat])
        low, high = layout.HINTED.bounds([self.rules])
        assert np.all((turn.observation >= low) & (turn.observation <= high))
        assert turn.action_mask.any() == (seat == self.deal.to_move)
        seen = layout.fields(turn.observation[0])
        found = {field.name: seen[field.name].tolist() for field in layout.FIELDS}
        assert found == expected_observation(self.deal, self.match, seat)
        if seen["reshuffles"]:
            assert Counter(self.deal.closed) <= Counter(dict(enumerate(found["reshuffled"])))
        self.met["observations"] += 1

    def foresee(self, move):
        """Play a move in the model, before the engine does."""

        def table_after():
            return self.tables.snapshot(self.row, after=move)

        self.met["thrown back"] += move == self.deal.taken
        self.deal.play(move, lambda cards: table_after().closed_deck)
        self.met["moves"] += 1
        self.met[self.deal.events[-1][1]] += 1
        if self.deal.ending:
            self.check_table(table_after())

    def check_outcome(self, turn):
        """Compare what the move led to, and return whether the episode is over."""
        deal, match, row, seats = self.deal, self.match, self.row, slice(self.rules.players)
        result = turn.result(row)
        assert turn.deal_done[row] == bool(deal.ending)
        assert result.ending.name.lower() == (deal.ending or "none")
        assert list(result.winners) == deal.winners
        assert list(result.points) == turn.points[row, seats].tolist() == self.by_seat(deal.points)
        assert (~turn.out[row, seats]).tolist() == self.flags(deal.still_in())
        if deal.ending:
            assert list(result.payoffs) == [float(x) for x in self.by_seat(deal.payoffs())]
            self.count_deal()
        if match:
            self.check_sheet(result)
        done = bool(match.winners if match else deal.ending)
        assert turn.done[row] == done
        staying = [] if done else match.still_in() if match else deal.still_in()
        assert (~turn.outcome["finished"][row, seats]).tolist() == self.flags(staying)
        rewards = {} if not done else match.rewards() if match else deal.rewards(self.reward)
        paid = [float(rewards.get(seat, 0)) for seat in range(self.tables.players)]
        assert turn.rewards[row].tolist() == pytest.approx(paid, abs=1e-12)
        if deal.ending and not done:
            self.take_deal(match.first_seat_after(deal))
        return done

    def check_sheet(self, result):
        deal, match, met = self.deal, self.match, self.met
        if not deal.ending:
            before = len(match.eliminated)
            match.knock_out(deal)
            met["eliminated in mid-deal"] += len(match.eliminated) > before
            return
        match.enter(deal)
        assert list(result.scores) == [float(score) for score in match.scores]
        assert list(result.match_winners) == match.winners
        lost = len(match.eliminated & set(deal.seats))
        tie_break = not match.is_pool and match.deals_played >= match.number and not match.winners
        met["matches"] += bool(match.winners)
        met["shared match"] += len(match.winners) > 1
        met["several out of a pool"] += match.is_pool and lost > 1
        met["pool at max_deals"] += match.is_pool and bool(match.winners and match.still_in()[1:])
        met["tie-break"] += tie_break
        met["tie-break without some"] += tie_break and lost > 0
        met["fractional chips"] += any(score.denominator > 1 for score in match.scores)

    def count_deal(self):
        deal = self.deal
        losers = set(deal.still_in()) - set(deal.winners)
        self.met["deals"] += 1
        for seat in losers:
            self.met["flat"] += deal.points[seat] == self.rules.max_points > deal.hand_points(seat)
        self.met[deal.ending] += 1
        self.met["tied showdown"] += len(deal.winners) > 1
        self.met["deal show"] += self.rules.deal_show and any(not deal.turns[s] for s in losers)


def referee_episodes(rng, rules, reward="settlement", standing=None, deal=None, skills=(0, 0.9, 1)):
    """Play one episode at a table for each of `rules`, and count the situations met."""
    met = Counter()
    tables = Tables(len(rules), rules, rng.randrange(2**32), reward=reward, auto_deal=False)
    turn = tables.reset(standing=standing, deal=deal)
    referees = {row: Referee(tables, row, reward, met, standing) for row in range(len(rules))}
    manners = [(rng.choice(skills), rng.choice([0, 0.02, 0.1, 0.7])) for _ in rules]
    while referees:
        moves = np.zeros(len(rules), int)
        for row, referee in referees.items():
            referee.check_decision(turn)
            if rng.random() < 0.15:
                referee.check_observation(rng.randrange(referee.rules.players))
            move = choose(rng, turn.observation[row], turn.action_mask[row], *manners[row])
            moves[row] = FORFEIT if rng.random() < 0.004 else move
            referee.foresee(int(moves[row]))
        turn = tables.step(moves, forfeit=moves == FORFEIT)
        referees = {row: each for row, each in referees.items() if not each.check_outcome(turn)}
    return +met
