"""Compares logged scores with ours, and finds the house rule that would explain a difference."""

import functools
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

from rummy_env import Rules, Status, analyze
from rummy_env.cards import CARD_NAMES, HAND_SIZE, wild_rank_of
from rummy_env.logs import LoggedDeal, SeatResult
from rummy_env.rules import MAX_PENALTY, SCORINGS
from rummy_env.text import PURE_SEQUENCE, judge_groups

_PRICES = {
    Status.FIRST_DROP: "first_drop",
    Status.MIDDLE_DROP: "middle_drop",
    Status.WRONG_DECLARATION: "wrong_declaration",
}
_UNCAPPED = [Rules(scoring=scoring, max_points=MAX_PENALTY) for scoring in SCORINGS]
_FLATS = ((False, False), (False, True), (True, False))
CAP = "max_points"
OWN_GROUPS = "the player's own groups"


class Check(NamedTuple):
    seat: int
    ours: float | None  # None if the hand is unknown, and no hand would score so
    explained_by: str | None
    agreeing: int = 0  # a bit for each of `candidates` that gives the logged score
    rule: str | None = None  # the price that it shows, or CAP for the score of a hand


@functools.lru_cache(64)
def candidates(rules: Rules) -> list[tuple[dict[str, Any], Rules]]:
    """Ways to score a hand, with the fewest changes first."""
    found, own = [], rules.to_dict()
    least = dict.fromkeys((rules.min_points, 0, min(2, rules.max_points)))
    names = "scoring", "flat_loss", "flat_without_pure", "deal_show", "min_points"
    for scoring, flat, show, points in product(SCORINGS, _FLATS, (False, True), least):
        fields = dict(zip(names, (scoring, *flat, show, points), strict=True))
        changes = {name: value for name, value in fields.items() if value != own[name]}
        found.append((changes, Rules.from_dict(own | changes)))
    return sorted(found, key=lambda each: (len(each[0]), each[1].flat_loss))


def as_settings(changes: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={str(value).lower()}" for name, value in changes.items())


def checks(deal: LoggedDeal) -> Iterator[Check]:
    """For each seat with a logged score and one of ours. A winner may log 0, or the winnings."""
    for seat, (end, payoff) in enumerate(zip(deal.results, deal.payoffs, strict=True)):
        if end.logged is None:
            continue
        if end.ours is None:
            if abs(end.logged) not in _possible(deal.rules, min(end.turns, 1)):
                yield Check(seat, None, _bound_rule(deal.rules, abs(end.logged)), 0, CAP)
        elif end.won:
            if end.logged and payoff is not None and abs(end.logged - payoff) > 0.01:
                is_raked = 0 < end.logged < payoff
                yield Check(seat, payoff, "a commission on the winnings" if is_raked else None)
        elif end.status != Status.PLAYING:
            # A server may charge an absent player otherwise than one who chose to drop.
            is_absent = [move.by_server for move in deal.moves if move.seat == seat][-1]
            rule = None if is_absent else _PRICES.get(end.status)
            yield Check(seat, end.ours, _price_rule(deal.rules, end), 0, rule)
        else:
            yield Check(seat, end.ours, *_hand_rule(deal, end, abs(end.logged)), CAP)


@functools.lru_cache(64)
def _possible(rules: Rules, turns: int) -> set[int]:
    counts = range(10 * HAND_SIZE + 1)
    return {rules.loser_score(count, turns, pure) for count in counts for pure in (False, True)}


def _bound_rule(rules: Rules, logged: float) -> str | None:
    if not logged.is_integer() or logged > 10 * HAND_SIZE:
        return None
    if logged > rules.max_points:
        return f"max_points of {logged:g} or more"
    return "flat_loss=false" if rules.flat_loss else f"min_points of {logged:g} or less"


def _price_rule(rules: Rules, end: SeatResult) -> str | None:
    if end.points == end.ours or end.status not in _PRICES or (end.points or 0) > MAX_PENALTY:
        return None
    rule = as_settings({_PRICES[end.status]: end.points})
    is_late = end.status == Status.FIRST_DROP and end.points == rules.middle_drop
    return f"{rule}, or the price of a middle drop for leaving" if is_late else rule


def _hand_rule(deal: LoggedDeal, end: SeatResult, logged: float) -> tuple[str | None, int]:
    rules, cut = deal.rules, CARD_NAMES[deal.cut_card]
    hands = [analyze(end.hand, cut, scoring, MAX_PENALTY) for scoring in SCORINGS]
    best, pure, turns = tuple(hand.points for hand in hands), hands[0].pure, min(end.turns, 1)
    agreeing = _agreeing(rules, best, pure, turns, logged)
    groups, by_own = [list(group) for group in end.groups], 0
    if sum(map(len, groups)) == HAND_SIZE:
        own = [judge_groups(groups, wild_rank_of(deal.cut_card), each) for each in _UNCAPPED]
        has_pure = any(group.kind == PURE_SEQUENCE for group in own[0].groups)
        by_own = _agreeing(rules, tuple(each.points for each in own), has_pure, turns, logged)
    if logged == end.ours:
        return None, agreeing | by_own
    if by_own & 1:
        return OWN_GROUPS, agreeing | by_own
    fitting = [each for at, (each, _) in enumerate(candidates(rules)) if agreeing >> at & 1]
    reasons = [as_settings(each) for each in fitting if len(each) == len(fitting[0])]
    uncapped = best[SCORINGS.index(rules.scoring)]
    if not reasons and logged.is_integer() and rules.max_points < logged <= uncapped:
        reasons = [f"max_points of {logged:g} or more"]
    if not reasons and not groups and (end.ours or 0) < logged <= rules.max_points:
        reasons = ["perhaps a worse grouping than the best"]
    return ", or ".join(reasons) or None, agreeing | by_own


@functools.lru_cache(2**14)
def _agreeing(rules: Rules, points: tuple[int, ...], pure: bool, turns: int, logged: float) -> int:
    return sum(
        (each.loser_score(points[SCORINGS.index(each.scoring)], turns, pure) == logged) << at
        for at, (_, each) in enumerate(candidates(rules))
    )
