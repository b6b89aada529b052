"""`explain`: why one move is better than another, in a player's words.

It gives the one or two facts that are worth most, but only if they account for half the gap.
Their worth is a rough figure, too low where the stakes are high, so 5 points is always enough.
"""

import re
from typing import Any

from rummy_agents.evaluation.facts import Comparison, Habit, Reason
from rummy_agents.evaluation.frame import MoveRow
from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN
from rummy_env.actions import FORFEIT
from rummy_env.cards import CARD_NAMES
from rummy_env.render import counted

SMALL = "The difference is small."
SUBTLE = "The difference is subtle, and we have no simple reason to give."
LARGE_GAP, SMALL_GAP, NO_GAP = 10.0, 1.0, 0.1  # in points
# Of two habits, the rarer says more about the player. Most bad discards show one of these.
_VAGUENESS: dict[Habit | None, int] = {Habit.KEEPS_HIGH_CARDS: 1, Habit.THROWS_USEFUL_CARDS: 2}
_SUBJECT = re.compile(r"(Discarding|Taking \w+ and discarding) \w+ ")  # not to be said twice
_DRAWING = {DRAW_CLOSED: Habit.TAKES_TOO_SELDOM, TAKE_OPEN: Habit.TAKES_TOO_OFTEN}


def explain(seen: Any, better: MoveRow, worse: MoveRow, gap: float) -> Reason:
    """`seen` is an observation's fields, with hints. The gap between the moves is in points."""
    if worse.action == DECLARE and not worse.win_probability:
        valid = (
            f"The hand is valid without {CARD_NAMES[better.discard]}, but it was laid down wrongly"
        )
        cause = valid if better.action == DECLARE else "The hand is not valid"
        text = f"{cause}, so declaring costs {counted(worse.penalty, 'point')}."
        return Reason(text, Habit.DECLARES_WRONGLY)
    leaves = worse.action in (DROP, FORFEIT)
    if better.action == DECLARE and better.win_probability:
        text = (
            f"The hand is valid without {CARD_NAMES[better.discard]}, so declaring wins the deal."
        )
        return Reason(text, Habit.DROPS_TOO_OFTEN if leaves else Habit.OVERLOOKS_DECLARATIONS)
    if better.action in (DROP, DECLARE):  # a wrong declaration can be the cheapest way out
        return Reason(_of_leaving(seen, worse, better), Habit.DROPS_TOO_SELDOM)
    if leaves:
        return Reason(_of_leaving(seen, better, worse), Habit.DROPS_TOO_OFTEN)
    facts = Comparison(seen, better, worse).reasons() if gap >= NO_GAP else ()
    found = sorted(facts, key=lambda fact: -fact.worth)[:2]
    gap = min(gap, LARGE_GAP)
    given = [fact for fact in found if fact.worth >= max(found[0].worth, gap) / 5]
    if not given or sum(fact.worth for fact in given) < gap / 2:
        is_small = gap < SMALL_GAP or worse.behind <= worse.behind_ci95
        return Reason(SMALL if is_small else SUBTLE, _DRAWING.get(worse.action))
    first, *others = (fact.text for fact in given)
    if subject := _SUBJECT.match(first):
        others = [text.replace(subject[0], "It also ") for text in others]
    habit = min((fact.habit for fact in given), key=lambda each: _VAGUENESS.get(each, 0))
    return Reason(" ".join([first, *others]), _DRAWING.get(worse.action, habit))


def _of_leaving(seen: Any, play: MoveRow, leave: MoveRow) -> str:
    price = f"{'Dropping' if leave.action == DROP else 'Leaving'} costs {leave.penalty:.0f} points."
    if play.action in (DROP, FORFEIT):
        return f"{price} The player paid {play.penalty:.0f} to leave."
    wins = min(max(play.win_probability, 0), 1)
    most = max(seen["max_points"], seen["middle_drop"])
    loss = min(max(play.penalty, -play.points) / max(1 - wins, 0.01), most)
    hand = "a pure sequence" if seen["pure"] else "no pure sequence"
    jokers = counted(int(seen["joker_count"]), "joker") if seen["joker_count"] else "no joker"
    winnings = (play.points + play.penalty) / max(wins, 0.01)
    collects = (
        f", for about {winnings:.0f} points" if winnings >= 1 and not seen["pool_limit"] else ""
    )
    text = (
        f"With {hand} and {jokers}, playing on wins about {wins:.0%} of the time{collects}, and "
        f"otherwise loses about {loss:.0f} points."
    )
    if seen["match_deals"]:
        chances = f"{play.value:.1%} by playing on, and {leave.value:.1%} by leaving the deal"
        return f"At these scores, the chance of winning the match is {chances}. {text} {price}"
    outcome = "gain" if play.points >= 0 else "loss"
    return f"{text} That is an average {outcome} of {abs(play.points):.0f}. {price}"
