"""Compares logged scores with ours, and finds the house rules that would explain a difference."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from rummy_env import Rules, Status, analyze
from rummy_env.cards import CARD_NAMES, HAND_SIZE, wild_rank_of
from rummy_env.logs import LoggedDeal, SeatResult
from rummy_env.rules import MAX_DEALS, MAX_HAND_POINTS, MAX_PENALTY, SCORINGS
from rummy_env.text import PURE_SEQUENCE, judge_groups
from rummy_experiments.logs.sources import Source

_PRICES = {
    Status.FIRST_DROP: "first_drop",
    Status.MIDDLE_DROP: "middle_drop",
    Status.WRONG_DECLARATION: "wrong_declaration",
}
_UNCAPPED = [Rules(scoring=scoring, max_points=MAX_PENALTY) for scoring in SCORINGS]
_FLATS = ((False, False), (False, True), (True, False))
CAP = "max_points"
OWN_GROUPS = "the player's own groups"
SAMPLE_GAMES, SAMPLE_DEALS = 400, 2000
RARE = 0.01  # of the scores: a rule that changes fewer hardly changes the best moves
FEWEST_ALIKE = 5  # games of one length, before that is taken for a rule
POOLS = 101, 201, 151, 61


class Check(NamedTuple):
    seat: int
    logged: float  # without its sign, but for a winner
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
        check = functools.partial(Check, seat, end.logged if end.won else abs(end.logged))
        if end.ours is None:
            if abs(end.logged) not in _possible(deal.rules, min(end.turns, 1)):
                yield check(None, _bound_rule(deal.rules, abs(end.logged)), 0, CAP)
        elif end.won:
            if end.logged and payoff is not None and abs(end.logged - payoff) > 0.01:
                is_raked = 0 < end.logged < payoff
                yield check(payoff, "a commission on the winnings" if is_raked else None)
        elif end.status != Status.PLAYING:
            # A server may charge an absent player otherwise than one who chose to drop.
            is_absent = [move.by_server for move in deal.moves if move.seat == seat][-1]
            rule = None if is_absent else _PRICES.get(end.status)
            yield check(end.ours, _price_rule(deal.rules, end), 0, rule)
        else:
            yield check(end.ours, *_hand_rule(deal, end, abs(end.logged)), CAP)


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


def better_rules(scores: Counter[Check], rules: Rules) -> tuple[dict[str, Any], int]:
    """The changes that fit most scores, and how many more they fit.

    One difference has several explanations, so all the scores choose among them.
    """
    ways = candidates(rules)
    fits = [sum(n for s, n in scores.items() if s.agreeing >> at & 1) for at in range(len(ways))]
    changes, gain = dict(ways[fits.index(max(fits))][0]), max(fits) - fits[0]
    whole = [each for each in scores if each.logged.is_integer() and each.logged <= MAX_PENALTY]
    for rule in _PRICES.values():
        prices: Counter[int | None] = Counter({None: 0})  # None for ours, which varies by table
        for each in (each for each in whole if each.rule == rule):
            prices[None if each.logged == each.ours else int(each.logged)] += scores[each]
        ((price, count),) = prices.most_common(1)
        if price is not None:
            changes[rule], gain = price, gain + count - prices[None]
    hands = [each for each in whole if each.rule == CAP and each.logged <= MAX_HAND_POINTS]
    top = int(max((each.logged for each in hands), default=0))
    if top > rules.max_points:
        capped = [
            s for s in hands if s.logged > rules.max_points and s.ours in (None, rules.max_points)
        ]
    else:
        capped = [s for s in hands if s.logged == top < (s.ours or 0) and not s.agreeing]
    if (count := sum(scores[each] for each in capped)) > 1:
        changes[CAP], gain = top, gain + count
    return changes, gain


def has_other_prices(deal: LoggedDeal) -> bool:
    """Whether a player chose to leave it, and paid what no way of leaving costs by our rules."""
    ours = deal.rules.middle_drop, deal.rules.largest_penalty
    return any(end.points != end.ours for end in deal.results) and any(
        each.rule not in (None, CAP) and deal.results[each.seat].points not in (each.ours, *ours)
        for each in checks(deal)
    )


def other_rules(source: Source) -> str | None:
    """If a sample of the log shows other rules: what follows "because", and then what to do."""
    games: list[list[LoggedDeal]] = []
    rules = source.usual_rules
    for game in source.sample(SAMPLE_GAMES):
        if deals := source.check(game).deals:
            games.append(deals[:SAMPLE_DEALS])
        if sum(map(len, games)) >= SAMPLE_DEALS:
            break
    if rules.match and len(games) >= FEWEST_ALIKE and not any(map(_goes_on, games)):
        return (
            "no match goes beyond its first deal, so the standings would be wrong. Name the "
            "column that ties a match's deals together, with --column match=HEADING."
        )
    scores = Counter(each for deals in games for deal in deals for each in checks(deal))
    changes, gain = better_rules(scores, rules)
    changes, signs = changes if gain >= RARE * scores.total() else {}, []
    if changes := {name: value for name, value in changes.items() if name not in source.insisted}:
        signs.append("the logged scores fit other rules")
    if not rules.match and "match" not in source.insisted and (match := _match(games)):
        changes["match"] = match
        signs.append(f"the games look like matches ({match}), and not like single deals")
    if not changes:
        return None
    kept = as_settings({name: getattr(rules, name) for name in changes})
    return (
        f"{' and '.join(signs)}. Read the log again with {as_flags(as_settings(changes))}. "
        f"If that is wrong, say so with {as_flags(kept)}."
    )


def as_flags(settings: str) -> str:
    return " ".join(f"--set {setting}" for setting in settings.split())


def _goes_on(deals: Sequence[LoggedDeal]) -> bool:
    """Whether it has a second deal, or is a match that needs none."""
    first = deals[0]
    totals = first.scores_after or ()
    limit = first.rules.pool_limit
    is_over = sum(total < limit for total in totals) < 2 if limit else first.rules.match_deals == 1
    return len(deals) > 1 or is_over


def _match(games: Sequence[Sequence[LoggedDeal]]) -> str | None:
    long = [deals for deals in games if len(deals) > 1]
    if not long or 2 * len(long) < len(games):
        return None
    pools = {limit: sum(_is_pool(deals, limit) for deals in long) for limit in POOLS}
    ((length, count),) = Counter(map(len, long)).most_common(1)
    if (
        count >= max(FEWEST_ALIKE, 0.9 * len(games), max(pools.values()) + 1)
        and length <= MAX_DEALS
    ):
        return f"deals{length}"
    limit = max(pools, key=pools.__getitem__)
    return f"pool{limit}" if 2 * pools[limit] > len(long) else None


def _is_pool(deals: Iterable[LoggedDeal], limit: int) -> bool:
    """Whether players stop at that total, and the game when only one is below it."""
    totals: Counter[str] = Counter()
    for deal in deals:
        for name, end in zip(deal.names, deal.results, strict=True):
            if totals[name] >= limit or end.points is None:
                return False
            totals[name] += end.points
    return sum(total < limit for total in totals.values()) < 2
