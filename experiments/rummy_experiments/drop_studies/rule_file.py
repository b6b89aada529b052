"""The plain rules in words, and as a Python file that any agent can drop by."""

from itertools import pairwise

from rummy_agents.drop.study_rules import NEVER, DistanceRule, ShortRule

_SOURCE = '''"""Drop rules from `rummy drop-study`. Use one as `expert:drop=rules.py:short`."""

from rummy_env import TAKE_OPEN, Status, analyze, format_cards, is_joker

# From this table size up: the thresholds for a first and a middle drop.
DISTANCE_LIMITS = {distance}
SHORT_LIMITS = {short}
NO_PURE, PER_JOKER = {no_pure}, {per_joker}


def distance(view):
    fewest, _, _ = _measure(view)
    return fewest > 0 and fewest >= _limit(view, DISTANCE_LIMITS)


def short(view):
    fewest, pure, jokers = _measure(view)
    count = fewest + NO_PURE * (not pure) - PER_JOKER * min(jokers, 2)
    return fewest > 0 and count >= _limit(view, SHORT_LIMITS)


def _measure(view):
    """Distance, pure sequence and jokers, counting the open card if it can be taken."""
    extra = [view.open_card] if TAKE_OPEN in view.legal_actions else []
    cards = [*view.hand, *extra]
    kept = [cards[:at] + cards[at + 1 :] for at in range(14)] if extra else [cards]
    hands = [analyze(hand, format_cards([view.cut_card])) for hand in kept]
    jokers = sum(is_joker(card, view.wild_rank) for card in cards)
    return min(hand.distance for hand in hands), any(hand.pure for hand in hands), jokers


def _limit(view, limits):
    players = sum(status != Status.ELIMINATED for status in view.status)
    first, middle = limits[max((n for n in limits if n <= players), default=min(limits))]
    return middle if view.turns[view.seat] else first
'''


def source(distance: DistanceRule, short: ShortRule) -> str:
    return _SOURCE.format(
        distance=dict(distance.limits),
        short=dict(short.limits),
        no_pure=short.no_pure,
        per_joker=short.per_joker,
    )


def in_words(rule: ShortRule) -> str:
    sentences = ["Count your distance, with the open card if it helps."]
    if rule.no_pure:
        sentences.append(f"Add {rule.no_pure} if you have no pure sequence.")
    if rule.per_joker:
        sentences.append(f"Take off {rule.per_joker} for each of up to two jokers.")
    sizes = sorted(rule.limits)
    firsts = [_from(rule.limits[size][0]) for size in sizes]
    if len(sizes) > 1:
        tables = [f"{a}" if b == a + 1 else f"{a} to {b - 1}" for a, b in pairwise(sizes)]
        tables.append(f"{sizes[-1]} or more")
        firsts = [f"{at} with {n} players" for at, n in zip(firsts, tables, strict=True)]
    first = ", ".join(firsts)
    # After "never drop", a bare "from 4" would read as never too.
    first = first if "never" in first else first.replace(", drop", ",")
    sentences.append(f"At your first turn, {first}.")
    return " ".join([*sentences, f"Later, {_from(rule.limits[sizes[0]][1])}."])


def _from(limit: int) -> str:
    return "never drop" if limit == NEVER else f"drop from {limit}"
