"""Who wins a deal, and what the others score. A drop has its price from `Rules.drop_price`."""

from rummy_env.cards import PRINTED_JOKER
from rummy_env.engine.state import LAST_PLAYER, OVER, PLAYING, SHOWDOWN, Public, Table
from rummy_env.jit import compiled
from rummy_env.rules import MAX_SEATS
from rummy_env.solver.bitboards import JOKER, JOKER_BIT
from rummy_env.solver.melds import Solver, load_hand
from rummy_env.solver.points import solve_points

MORE_THAN_ANY_HAND = 131


@compiled
def loser_score(public: Public, seat: int, points: int) -> int:
    points = min(points, public.rules.max_points)
    if public.rules.deal_show and public.turns[seat] == 0:
        points //= 2
    return max(points, public.rules.min_points)


@compiled
def score_deal(table: Table, declarer: int, solver: Solver) -> None:
    """Set `points` and `won` for a deal that has just ended."""
    public = table.public
    lowest = MORE_THAN_ANY_HAND
    for seat in range(public.rules.players):
        if public.status[seat] != PLAYING:
            table.points[seat] = public.penalties[seat]
        elif seat == declarer or public.ending == LAST_PLAYER:
            table.won[seat] = True
        else:
            load_hand(solver, table.hands[seat], PRINTED_JOKER, public.wild_rank)
            solve_points(solver, JOKER, public.rules.two_sequences)
            table.points[seat] = solver.points[JOKER_BIT]
            lowest = min(lowest, table.points[seat])
    for seat in range(public.rules.players):
        if public.status[seat] == PLAYING:
            table.won[seat] |= public.ending == SHOWDOWN and table.points[seat] == lowest
            points = loser_score(public, seat, table.points[seat])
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
