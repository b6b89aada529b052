"""An episode is one deal or one match: its outcome, its rewards and its next deal."""

from rummy_env.engine.dealing import deal
from rummy_env.engine.end_of_deal import payoff
from rummy_env.engine.state import CHIP, MAX_DEAL_ID, OVER, PLAYING, Outcome, Table
from rummy_env.engine.status import NO_SEAT
from rummy_env.jit import compiled
from rummy_env.rules import MAX_SEATS, TIE_BREAKS

REWARDS = ("settlement", "penalty", "win")
SETTLEMENT, PENALTY, WIN = range(len(REWARDS))


@compiled
def _settle_deal(table: Table, outcome: Outcome) -> None:
    public = table.public
    over = public.phase == OVER
    outcome.ending = public.ending
    outcome.done = over
    outcome.first_seat = public.first_seat
    outcome.finish_card = table.finish_card
    for seat in range(MAX_SEATS):
        outcome.status[seat] = public.status[seat]
        outcome.turns[seat] = public.turns[seat]
        outcome.points[seat] = points = table.points[seat] if over else public.penalties[seat]
        outcome.payoff[seat] = -points
        outcome.won[seat] = table.won[seat]
        outcome.eliminated[seat] = outcome.match_won[seat] = outcome.finished[seat] = False
        outcome.reward[seat] = outcome.score[seat] = 0.0
    for seat in range(MAX_SEATS if over else 0):  # apart, to keep the usual case quick
        outcome.payoff[seat] = payoff(table, seat)


@compiled
def _settle_match(table: Table, outcome: Outcome) -> None:
    """Add the deal so far to the standing, and see who is out and whether the match is over."""
    rules, sheet = table.public.rules, table.public.sheet
    for seat in range(rules.players):
        change = outcome.points[seat] if rules.pool_limit else outcome.payoff[seat]
        outcome.score[seat] = (sheet.scores[seat] + round(change * CHIP)) / CHIP
        outcome.eliminated[seat] = sheet.eliminated[seat] | (
            0 < rules.pool_limit <= outcome.score[seat]
        )
    if not outcome.done:
        return
    extra_deals = sheet.deals_played + 1 - rules.match_deals
    sign = -1 if rules.pool_limit else 1
    best = -1e18
    for seat in range(rules.players):
        if not outcome.eliminated[seat]:
            best = max(best, sign * outcome.score[seat])
    remaining = 0
    for seat in range(rules.players):
        outcome.eliminated[seat] |= extra_deals >= 0 and sign * outcome.score[seat] < best
        remaining += not outcome.eliminated[seat]
    outcome.done = remaining == 1 or extra_deals >= (0 if rules.pool_limit else TIE_BREAKS)
    for seat in range(rules.players):
        outcome.match_won[seat] = outcome.done and not outcome.eliminated[seat]


@compiled
def _pay(table: Table, reward: int, outcome: Outcome) -> None:
    rules = table.public.rules
    won = outcome.match_won if rules.match_deals else outcome.won
    entrants = winners = 0
    for seat in range(rules.players):
        entrants += not table.opening.eliminated[seat]
        winners += won[seat]
    for seat in range(rules.players):
        left = outcome.eliminated[seat] if rules.match_deals else outcome.status[seat] != PLAYING
        outcome.finished[seat] = outcome.done or left != 0
        if not outcome.finished[seat] or table.opening.eliminated[seat]:
            continue
        if rules.match_deals or reward == WIN:
            share = (entrants - winners) / winners if won[seat] else -1.0
            outcome.reward[seat] = share / (entrants - 1)
        elif reward == PENALTY:
            outcome.reward[seat] = -outcome.points[seat] / rules.max_points
        else:
            outcome.reward[seat] = outcome.payoff[seat] / rules.max_points


@compiled
def settle(table: Table, reward: int, outcome: Outcome) -> None:
    """Write how the deal and the episode stand. This changes nothing at the table."""
    _settle_deal(table, outcome)
    public, left = table.public, False
    for seat in range(MAX_SEATS):
        left |= public.status[seat] > PLAYING
    if public.rules.match_deals:
        _settle_match(table, outcome)
    elif not left and public.phase != OVER:  # the usual case: there is nothing to pay
        return
    _pay(table, reward, outcome)


@compiled
def continue_match(table: Table, outcome: Outcome) -> None:
    """Enter a finished deal on the score sheet, and deal the next."""
    public = table.public
    public.sheet.deals_played += 1
    for seat in range(MAX_SEATS):
        public.sheet.scores[seat] = round(outcome.score[seat] * CHIP)
        public.sheet.eliminated[seat] = outcome.eliminated[seat]
    first_seat = (public.first_seat + 1) % public.rules.players
    while public.sheet.eliminated[first_seat]:
        first_seat = (first_seat + 1) % public.rules.players
    deal(table, table.closed_deck[:0], first_seat)


@compiled
def next_episode(table: Table, stride: int) -> None:
    table.deal_id = (table.deal_id + stride) & MAX_DEAL_ID
    table.public.sheet = table.opening
    deal(table, table.closed_deck[:0], NO_SEAT)
