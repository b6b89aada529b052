"""Finds whether a log was played under other rules than those given, and names them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from rummy_env import Rules
from rummy_env.logs import LoggedDeal
from rummy_env.rules import MAX_DEALS, MAX_HAND_POINTS, MAX_PENALTY
from rummy_experiments.logs.sources import Source
from rummy_experiments.reviews.scores import CAP, as_settings, candidates, checks

SAMPLE_GAMES, SAMPLE_DEALS = 400, 2000
RARE = 0.01  # of the scores: a rule that changes fewer hardly changes the best moves
FEWEST_ALIKE = 5  # games of one length, before that is taken for a rule
POOLS = 101, 201, 151, 61


class Scores(NamedTuple):
    """So many logged scores that are alike. The other fields are those of a `Check`."""

    logged: float
    ours: float | None
    agreeing: int
    rule: str | None
    times: int


def better_rules(scores: Sequence[Scores], rules: Rules) -> tuple[dict[str, Any], int]:
    """The changes that fit most scores, and how many more they fit.

    One difference has several explanations, so all the scores choose among them.
    """
    ways = candidates(rules)
    fits = [sum(s.times for s in scores if s.agreeing >> at & 1) for at in range(len(ways))]
    changes, gain = dict(ways[fits.index(max(fits))][0]), max(fits) - fits[0]
    whole = [each for each in scores if each.logged.is_integer() and each.logged <= MAX_PENALTY]
    for rule in ("first_drop", "middle_drop", "wrong_declaration"):
        prices: Counter[int | None] = Counter({None: 0})  # None for ours, which varies by table
        for each in (each for each in whole if each.rule == rule):
            prices[None if each.logged == each.ours else int(each.logged)] += each.times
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
    if (count := sum(each.times for each in capped)) > 1:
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
    scores = Counter(
        (abs(deal.results[each.seat].logged or 0.0), each.ours, each.agreeing, each.rule)
        for deals in games
        for deal in deals
        for each in checks(deal)
    )
    changes, gain = better_rules([Scores(*key, n) for key, n in scores.items()], rules)
    changes, signs = changes if gain >= RARE * scores.total() else {}, []
    if changes := {name: value for name, value in changes.items() if name not in source.insisted}:
        signs.append("the logged scores fit other rules")
    if not rules.match and "match" not in source.insisted and (match := _match(games)):
        changes["match"] = match
        signs.append(f"the games look like matches ({match}), and not like single deals")
    if not changes:
        return None
    kept = {name: getattr(rules, name) for name in changes}
    return (
        f"{' and '.join(signs)}. Read the log again with {as_flags(changes)}. "
        f"If that is wrong, say so with {as_flags(kept)}."
    )


def as_flags(changes: dict[str, Any]) -> str:
    return " ".join(f"--set {setting}" for setting in as_settings(changes).split())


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
