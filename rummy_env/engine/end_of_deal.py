"""Who wins a deal, and what the others score. A drop has its price from `Rules.drop_price`."""

from rummy_env.cards import PRINTED_JOKER
from rummy_env.engine.state import LAST_PLAYER, OVER, PLAYING, SHOWDOWN, Public, Table, loser_pays
from rummy_env.jit import compiled
from rummy_env.rules import MAX_SEATS
from rummy_env.solver.bitboards import JOKER, JOKER_BIT, has_pure_sequence
from rummy_env.solver.melds import Solver, load_hand
from rummy_env.solver.points import solve_points

MORE_THAN_ANY_HAND = 131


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
        elif seat == declarer or public.ending == LAST_PLAYER:
            table.won[seat] = True
        else:
            load_hand(solver, table.hands[seat], PRINTED_JOKER, public.wild_rank)
            solve_points(solver, JOKER, public.rules.two_sequences)
            table.points[seat] = solver.points[JOKER_BIT]
            lowest = min(lowest, table.points[seat])
            with_pure |= int(has_pure_sequence(solver.once)) << seat
    for seat in range(public.rules.players):
        if public.status[seat] == PLAYING:
            table.won[seat] |= public.ending == SHOWDOWN and table.points[seat] == lowest
            has_pure = with_pure >> seat & 1 != 0
            points = loser_pays(public.rules, table.points[seat], public.turns[seat], has_pure)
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
