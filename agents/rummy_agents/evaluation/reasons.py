"""`explain`: why one move is better than another, in a player's words.

Each fact that favours the better move has a rough worth in points. `explain` gives the one or two
that are worth most, but only if they account for half the gap. Their worth is too low where the
stakes are high, so 5 points is always enough.
"""

import math
import re
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from rummy_agents.evaluation.frame import MoveRow
from rummy_agents.values.card_sets import NEIGHBOURS
from rummy_agents.values.match_equity import usual_stakes
from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN, Status, format_cards
from rummy_env.analysis import Hand, analyze
from rummy_env.cards import (
    CARD_KINDS,
    CARD_NAMES,
    FORFEIT,
    NO_CARD,
    PRINTED_JOKER,
    RANKS,
    card_points,
)
from rummy_env.layout import FLAT_LOSS, FLAT_WITHOUT_PURE
from rummy_env.render import counted, fans_of, listed
from rummy_env.text import PURE_SEQUENCE


class Habit(StrEnum):
    """What it says of a player to have made the worse move."""

    DROPS_TOO_SELDOM = "drops too seldom"
    DROPS_TOO_OFTEN = "drops too often"
    TAKES_TOO_OFTEN = "takes the open card too often"
    TAKES_TOO_SELDOM = "passes up useful open cards"
    BREAKS_PURE_SEQUENCES = "breaks pure sequences"
    BREAKS_MELDS = "breaks up melds"
    THROWS_JOKERS = "throws jokers"
    THROWS_USEFUL_CARDS = "throws useful cards"
    KEEPS_HIGH_CARDS = "keeps high cards"
    FEEDS_NEXT_PLAYER = "feeds the next player"
    OVERLOOKS_DECLARATIONS = "overlooks declarations"
    DECLARES_WRONGLY = "declares wrongly"


class Reason(NamedTuple):
    text: str
    habit: Habit | None = None
    worth: float = math.inf  # roughly, in points


# What a fact is worth, as a share of the points that are still in doubt. These are least-squares
# fits to the networks' gaps between discards. Outs count by their logarithm.
_A_CARD_SHORT, _OUTS, _A_PURE_SEQUENCE, _A_JOKER, _A_RUN_OUT = 0.21, 0.2, 0.1, 0.12, 0.022
# Of a point in a hand that loses: one at risk now, and one beyond the cap.
_A_POINT, _A_CAPPED_POINT = 0.5, 0.1
_MOST_NAMED = 6
_MUCH_LOWER = 4  # points
_MUCH_LIKELIER = 1.25  # times
_RUNS = [{suit + (low + n) % 13 for n in range(3)} for suit in (0, 13, 26, 39) for low in range(12)]


class _Left:
    """The 13 cards that a move leaves. A draw from the closed deck leaves them as they are."""

    def __init__(self, seen: Any, move: MoveRow) -> None:
        self.move, self._seen, self.counts = move, seen, seen["hand"].copy()
        if move.action == TAKE_OPEN:
            self.counts[seen["open_card"]] += 1
        if move.discard != NO_CARD:
            self.counts[move.discard] -= 1
        self.thrown = CARD_NAMES[move.discard]
        self.distance, self.uncapped, self.pure, self.outs, self.run_outs = (
            int(seen[name] if move.discard == NO_CARD else seen[f"discard_{name}"][move.discard])
            for name in ("distance", "points", "pure", "live_outs", "run_outs")
        )
        self.points = min(self.uncapped, int(seen["max_points"]))
        self.jokers = int(self.counts @ seen["jokers"])

    def solved(self) -> Hand:
        cards = np.arange(CARD_KINDS).repeat(self.counts).tolist()
        return analyze(cards, RANKS[self._seen["wild_rank"]])

    def live_outs(self, of_runs: bool = False) -> set[int]:
        """The unseen cards that would lower the distance or, `of_runs`, make a run of three."""
        if of_runs:
            held = set(np.flatnonzero(self.counts).tolist())
            outs = [card for run in _RUNS if len(run - held) == 1 for card in run - held]
        else:
            outs = self.solved().outs
        return {card for card in outs if self._seen["unseen"][card]}


def _named(cards: Iterable[int], last: str = "and") -> str:
    names = [CARD_NAMES[card] for card in sorted(cards)]
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED - 1 :] = ["others"]
    return listed(names).replace(" and ", f" {last} ")


class _Comparison:
    """`seen` is an observation's fields, with hints. Neither move leaves the deal."""

    def __init__(self, seen: Any, better: MoveRow, worse: MoveRow) -> None:
        self._seen = seen
        self._good, self._bad = good, bad = _Left(seen, better), _Left(seen, worse)
        wins = min(max((better.win_probability + worse.win_probability) / 2, 0), 1)
        doubt = float(np.sum(usual_stakes(np.array([seen])))) * math.sqrt(wins * (1 - wins) + 0.005)
        self._losing = 1 - wins
        # What each difference is worth to the better move. It is negative if it favours the worse.
        self._outs = doubt * _OUTS * math.log((good.outs + 4) / (bad.outs + 4))
        self._distance = doubt * _A_CARD_SHORT * (bad.distance - good.distance)
        self._pure = doubt * _A_PURE_SEQUENCE * (good.pure - bad.pure)
        self._joker = doubt * _A_JOKER * (good.jokers - bad.jokers)
        self._points = self._losing * _A_POINT * (bad.points - good.points)
        self._run_outs = doubt * _A_RUN_OUT * (good.run_outs - bad.run_outs)

    def reasons(self) -> Iterator[Reason]:
        if self._bad.move.action == TAKE_OPEN:
            return self._for_drawing()
        if self._bad.move.action == DRAW_CLOSED:
            return self._for_taking()
        return self._for_discarding()

    def _for_drawing(self) -> Iterator[Reason]:
        held, taken, seen = self._good, self._bad, self._seen
        taking = f"Taking {CARD_NAMES[seen['open_card']]}"
        unseen = counted(int(seen["unseen"].sum()), "unseen card")
        if taken.distance >= held.distance and held.outs:
            yield Reason(
                f"{taking} brings the hand no closer to a declaration. A draw from the closed "
                f"deck may: {held.outs} of the {unseen} would do so ({_named(held.live_outs())})."
            )
        elif not (held.pure or taken.pure) and held.run_outs:
            yield Reason(
                f"{taking} leaves the hand without a pure sequence. A draw from the closed deck "
                f"may make one: {held.run_outs} of the {unseen} would do so "
                f"({_named(held.live_outs(True))})."
            )

    def _for_taking(self) -> Iterator[Reason]:
        taken, held, card = self._good, self._bad, CARD_NAMES[self._seen["open_card"]]
        swap = f"Taking {card} and discarding {taken.thrown}"
        if not taken.distance:
            yield Reason(f"Taking {card} makes the hand valid, so it wins the deal.")
            return
        if self._pure > 0:
            text = f"Taking {card} makes a first pure sequence{self._counts()}."
            worth = self._pure + self._distance + max(self._points, 0) + self._level_outs
            yield Reason(text, None, worth)
            return
        if self._joker > 0:
            yield Reason(f"The open card, {card}, is a joker.", None, self._joker + self._distance)
        elif self._distance > 0:
            text = f"Taking {card} brings the hand from {held.distance} cards short of a"
            yield Reason(f"{text} declaration to {taken.distance}.", None, self._distance)
        elif self._outs > 0 == self._distance:
            text = f"{swap} raises the unseen cards that would improve the hand from {held.outs} to"
            new = _named(taken.live_outs() - held.live_outs())
            yield Reason(f"{text} {taken.outs}. It adds {new}.", None, self._outs)
        if self._run_outs > 0 and not (taken.pure or held.pure):
            new = _named(taken.live_outs(True) - held.live_outs(True), "or")
            text = f"With {card} in the hand, {new} would make the pure sequence that it lacks."
            yield Reason(text, None, self._run_outs)
        if self._points > 0:
            text = f"{swap} cuts the points at risk from {held.points} to {taken.points}."
            yield Reason(text, None, self._points)

    def _for_discarding(self) -> Iterator[Reason]:
        good, bad, card = self._good, self._bad, self._bad.move.discard
        this, other = f"Discarding {bad.thrown}", f"discarding {good.thrown}"
        is_last = self._seen["hand"][card] == 1
        melds = (fan for fan in fans_of(good.solved()) if fan.kind and card in fan.cards)
        meld = next(melds, None) if is_last and max(self._distance, self._points) > 0 else None
        counts = self._counts()
        lost = max(self._distance, 0) + max(self._points, 0)
        short = f"leaves the hand {counted(bad.distance, 'card')} short of a declaration"
        short = f"{short} instead of {good.distance}"
        if self._pure > 0:
            which = f" ({format_cards(meld.cards)})" if meld and meld.kind == PURE_SEQUENCE else ""
            text = f"{this} breaks the only pure sequence{which}{counts}."
            yield Reason(text, Habit.BREAKS_PURE_SEQUENCES, self._pure + lost)
        elif self._joker > 0:
            harm = f", which {short}" if self._distance > 0 else counts
            text = f"{this} throws away a joker{harm}."
            yield Reason(text, Habit.THROWS_JOKERS, self._joker + lost)
        elif meld:
            wild = [c for c in meld.cards if self._seen["jokers"][c] and c != PRINTED_JOKER]
            wilds = f" (with {_named(wild)} wild)" if wild and meld.kind != PURE_SEQUENCE else ""
            harm = counts or f", which {short}"
            text = f"{this} breaks up {format_cards(meld.cards)}{wilds}{harm}."
            yield Reason(text, Habit.BREAKS_MELDS, lost)
        else:
            if self._distance > 0:
                worth = self._distance + self._outs / 2  # a hand that is further off has more outs
                yield Reason(f"{this} {short}.", Habit.THROWS_USEFUL_CARDS, worth)
            yield from self._high_cards(this, other)
        if self._run_outs > 0 and not (good.pure or bad.pure):
            gone = _named(good.live_outs(True) - bad.live_outs(True), "or")
            text = f"{this} gives up the chance to make a first pure sequence with {gone}."
            yield Reason(text, Habit.THROWS_USEFUL_CARDS, self._run_outs + self._level_outs)
        elif self._level_outs:
            text = f"{this} leaves {counted(bad.outs, 'unseen card')} that would improve the hand"
            gone = _named(good.live_outs() - bad.live_outs())
            text = f"{text}, and {other} leaves {good.outs}. The hand can no longer use {gone}."
            yield Reason(text, Habit.THROWS_USEFUL_CARDS, self._outs)
        if (cost := bad.move.feed_cost - good.move.feed_cost) > 0:
            yield self._feeding()._replace(worth=cost)

    def _counts(self) -> str:
        """The end of a sentence about the take, or else about the worse discard."""
        own, other = self._bad.points, self._good.points
        if self._good.move.action == TAKE_OPEN:
            own, other = other, own
        text = f", so the hand counts {counted(own, 'point')} instead of {other}"
        return text if self._points > 0 else ""

    @property
    def _level_outs(self) -> float:
        """Outs can be compared only between hands at one distance."""
        return max(self._outs, 0) if self._distance == 0 else 0

    def _high_cards(self, this: str, other: str) -> Iterator[Reason]:
        good, bad, seen = self._good, self._bad, self._seen
        kept, thrown = self._card_points
        is_flat = seen["deal_show"] & (FLAT_LOSS if good.pure else FLAT_LOSS | FLAT_WITHOUT_PURE)
        if self._points > 0:
            habit = Habit.KEEPS_HIGH_CARDS if kept > thrown else Habit.THROWS_USEFUL_CARDS
            text = f"{this} leaves {counted(bad.points, 'point')} at risk, and {other} only"
            yield Reason(f"{text} {good.points}.", habit, self._points)
        elif kept > thrown and bad.uncapped > good.uncapped and not is_flat:
            text = f"{this} keeps {good.thrown}, which counts {kept} points where {bad.thrown}"
            worth = self._losing * _A_CAPPED_POINT * (kept - thrown)
            yield Reason(f"{text} counts {thrown}.", Habit.KEEPS_HIGH_CARDS, worth)

    def _feeding(self) -> Reason:
        seen, good, bad = self._seen, self._good, self._bad
        card, follower = bad.move.discard, 1 + int(np.argmax(seen["status"][1:] == Status.PLAYING))
        if seen["jokers"][card] and seen["take_open_joker"]:
            return Reason(f"The next player can take {bad.thrown}.", Habit.THROWS_JOKERS)
        odds = bad.move.feed_probability, good.move.feed_probability
        need = f"is likely to gain more from {bad.thrown} than from {good.thrown}"
        # Close odds explain nothing, and without the deal's earlier moves there are none.
        if odds[0] >= max(odds[1] + 0.01, _MUCH_LIKELIER * odds[1]):
            need = f"may need {bad.thrown}: the chance is {odds[0]:.0%}"
            need += f", against {odds[1]:.0%} for {good.thrown}"
        held = np.flatnonzero(seen["known"][follower] * (1 - seen["jokers"])).tolist()
        if near := [each for each in held if each in NEIGHBOURS[card]]:
            text = f"The next player took {_named(near)}, and {need}."
            return Reason(text, Habit.FEEDS_NEXT_PLAYER)
        kept, thrown = self._card_points
        # Everyone collects low cards, so with no sign of this player's needs, that is the lesson.
        if kept >= thrown + _MUCH_LOWER and bad.uncapped > good.uncapped:
            lower = f"{bad.thrown} is a much lower card than {good.thrown}"
            return Reason(f"{lower}, and the next player {need}.", Habit.KEEPS_HIGH_CARDS)
        return Reason(f"The next player {need}.", Habit.FEEDS_NEXT_PLAYER)

    @property
    def _card_points(self) -> list[int]:
        """Of the card that the worse discard keeps, and of the one that it throws."""
        cards = self._good.move.discard, self._bad.move.discard
        return [card_points(card, self._seen["wild_rank"]) for card in cards]


SMALL = "The difference is small."
SUBTLE = "The difference is subtle, and we have no simple reason to give."
LARGE_GAP, SMALL_GAP, NO_GAP = 10.0, 1.0, 0.1  # in points
# Of two habits, the rarer says more about the player. Most bad discards show one of these.
_VAGUENESS: dict[Habit | None, int] = {Habit.KEEPS_HIGH_CARDS: 1, Habit.THROWS_USEFUL_CARDS: 2}
_SUBJECT = re.compile(r"(Discarding|Taking \w+ and discarding) \w+ ")  # not to be said twice
_DRAWING = {DRAW_CLOSED: Habit.TAKES_TOO_SELDOM, TAKE_OPEN: Habit.TAKES_TOO_OFTEN}


def explain(seen: Any, better: MoveRow, worse: MoveRow, gap: float) -> Reason:
    """`seen` is an observation's fields, with hints. The gap between the moves is in points."""
    valid = f"The hand is valid without {CARD_NAMES[better.discard]}"
    if worse.action == DECLARE and not worse.win_probability:
        is_valid = better.action == DECLARE
        cause = f"{valid}, but it was laid down wrongly" if is_valid else "The hand is not valid"
        text = f"{cause}, so declaring costs {counted(worse.penalty, 'point')}."
        return Reason(text, Habit.DECLARES_WRONGLY)
    leaves = worse.action in (DROP, FORFEIT)
    if better.action == DECLARE and better.win_probability:
        text = f"{valid}, so declaring wins the deal."
        return Reason(text, Habit.DROPS_TOO_OFTEN if leaves else Habit.OVERLOOKS_DECLARATIONS)
    if better.action in (DROP, DECLARE):  # a wrong declaration can be the cheapest way out
        return Reason(_of_leaving(seen, worse, better), Habit.DROPS_TOO_SELDOM)
    if leaves:
        return Reason(_of_leaving(seen, better, worse), Habit.DROPS_TOO_OFTEN)
    facts = _Comparison(seen, better, worse).reasons() if gap >= NO_GAP else ()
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
    is_paid = winnings >= 1 and not seen["pool_limit"]
    collects = f", for about {winnings:.0f} points" if is_paid else ""
    text = (
        f"With {hand} and {jokers}, playing on wins about {wins:.0%} of the time{collects}, and "
        f"otherwise loses about {loss:.0f} points."
    )
    if seen["match_deals"]:
        chances = f"{play.value:.1%} by playing on, and {leave.value:.1%} by leaving the deal"
        return f"At these scores, the chance of winning the match is {chances}. {text} {price}"
    outcome = "gain" if play.points >= 0 else "loss"
    return f"{text} That is an average {outcome} of {abs(play.points):.0f}. {price}"
