"""Who wins a deal or a match, what the others score, and the rewards for that episode.

A drop has its price from `Rules.drop_price`.
"""

from rummy_env.cards import PRINTED_JOKER
from rummy_env.engine import state
from rummy_env.engine.state import CHIP, OVER, PLAYING, Outcome, Public, Table, loser_pays
from rummy_env.jit import compiled
from rummy_env.rules import MAX_SEATS, TIE_BREAKS
from rummy_env.solver.bitboards import JOKER, JOKER_BIT, has_pure_sequence
from rummy_env.solver.melds import Solver, load_hand
from rummy_env.solver.points import solve_points

MORE_THAN_ANY_HAND = 131
REWARDS = ("settlement", "penalty", "win")
SETTLEMENT, PENALTY, WIN = range(len(REWARDS))


@compiled
def loser_score(public: Public, seat: int, points: int, has_pure: bool = True) -> int:
    """What a seat pays for losing with a hand of so many points."""
    return loser_pays(public.rules, points, public.turns[seat], has_pure)


@compiled
def score_deal(table: Table, declarer: int, solver: Solver) -> None:
    """Set `points` and `won` for a deal that has just ended."""
    public = table.public
    lowest, with_pure = MORE_THAN_ANY_HAND, 0
    for seat in range(public.rules.players):
        if public.status[seat] != PLAYING:
            table.points[seat] = public.penalties[seat]
        elif seat == declarer or public.ending == state.LAST_PLAYER:
            table.won[seat] = True
        else:
            load_hand(solver, table.hands[seat], PRINTED_JOKER, public.wild_rank)
            solve_points(solver, JOKER, public.rules.two_sequences)
            table.points[seat] = solver.points[JOKER_BIT]
            lowest = min(lowest, table.points[seat])
            with_pure |= int(has_pure_sequence(solver.once)) << seat
    for seat in range(public.rules.players):
        if public.status[seat] == PLAYING:
            table.won[seat] |= public.ending == state.SHOWDOWN and table.points[seat] == lowest
            has_pure = with_pure >> seat & 1 != 0
            points = loser_score(public, seat, table.points[seat], has_pure)
            table.points[seat] = 0 if table.won[seat] else points


@compiled
def payoff(table: Table, seat: int) -> float:
    """The settlement so far: a seat pays its points once it is out, and the winners share them."""
    if table.public.phase != OVER:
        return float(-table.public.penalties[seat])
    if not table.won[seat]:
        return float(-table.points[seat])
    pot = winners = 0
    for other in range(MAX_SEATS):
        pot += table.points[other]
        winners += table.won[other]
    return pot / winners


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
