"""The rules of a table as the networks read them, and those that they were trained for."""

import functools
from typing import Any

import numpy as np

from rummy_env import Rules, layout
from rummy_env.jit import compiled
from rummy_env.lowlevel import Array, RuleSet
from rummy_env.rules import MAX_HAND_POINTS

HOUSE_RULE_FEATURES = 12
CAP, FLAT_LOSS, FLAT_WITHOUT_PURE = range(3)  # their columns
# The limits of training. The recipe's rule_mixes.py draws rules within them.
LOWEST_CAP, HIGHEST_MIN_POINTS = 40, 10
POOL_LIMITS = (50, 300)
ENOUGH_TURNS, ENOUGH_DEALS = 30, 50  # from here on, `max_turns` and `max_deals` hardly ever bind


@compiled
def write_rules(rules: RuleSet, playing: int, out: Array) -> None:
    """The eight columns that both versions of the values read."""
    out[0], out[1], out[2] = playing == 2, playing == 3, (playing - 2) / 2
    out[3], out[4] = rules.decks - 1, rules.two_sequences != 0
    out[5] = 1 - rules.take_open_joker
    first = 40 if rules.first_drop < 0 else min(max(rules.first_drop, 15), 40)
    middle = 80 if rules.middle_drop < 0 else min(max(rules.middle_drop, 30), 80)
    out[6], out[7] = (first - 20) / 10, (middle - 40) / 20


@compiled
def cap_of(rules: RuleSet) -> int:
    return int(min(rules.max_points, MAX_HAND_POINTS))


@compiled
def capped_price(price: int, rules: RuleSet) -> int:
    """Nobody pays more to drop than a loss can cost, so such a drop is as good as forbidden."""
    return cap_of(rules) if price < 0 else min(price, cap_of(rules))


@compiled
def write_house_rules(rules: RuleSet, out: Array) -> None:
    """The columns that version 2 added. They are all 0 under the default rules."""
    cap = cap_of(rules)
    first, middle = capped_price(rules.first_drop, rules), capped_price(rules.middle_drop, rules)
    out[CAP], out[FLAT_LOSS] = cap / 40 - 2, rules.flat_loss
    out[FLAT_WITHOUT_PURE] = rules.flat_without_pure and not rules.flat_loss
    out[3], out[4], out[5] = rules.throw_back, rules.deal_show, rules.two_sequences == 2
    out[6], out[7] = rules.jokers_per_deck - 1, rules.min_points / 10
    out[8], out[9] = first / 20 - 1, (middle - 40) / 30
    out[10], out[11] = 3 * first / cap - 0.75, 2 * middle / cap - 1


@functools.lru_cache(maxsize=256)
def outside_training(rules: Rules) -> str | None:
    """A sentence that names the rules for which the values were not trained, if there are any."""
    return seen_outside_training(layout.shown_rules(rules))


def seen_outside_training(seen: Any) -> str | None:
    """`outside_training`, for any of a batch of observations, by field."""
    cap, pool, middle = seen["max_points"], seen["pool_limit"], seen["middle_drop"]
    is_flat = seen["deal_show"] & (layout.FLAT_LOSS | layout.FLAT_WITHOUT_PURE) != 0
    way_out = np.minimum(np.where(middle < 0, cap, middle), np.minimum(cap, MAX_HAND_POINTS))
    faults = {
        f"max_points below {LOWEST_CAP}": cap < LOWEST_CAP,
        f"a flat loss above {MAX_HAND_POINTS}": is_flat & (cap > MAX_HAND_POINTS),
        f"min_points above {HIGHEST_MIN_POINTS}": seen["min_points"] > HIGHEST_MIN_POINTS,
        "a wrong declaration that is the cheapest way out": (seen["mask_wrong_declarations"] == 0)
        & (seen["wrong_declaration"] < way_out),
        f"max_turns below {ENOUGH_TURNS}": seen["max_turns"] < ENOUGH_TURNS,
        f"max_deals below {ENOUGH_DEALS}": (pool > 0) & (seen["match_deals"] < ENOUGH_DEALS),
        "a pool limit outside {} to {}".format(*POOL_LIMITS): (pool > 0)
        & ((pool < POOL_LIMITS[0]) | (pool > POOL_LIMITS[1])),
    }
    named = [words for words, holds in faults.items() if np.any(holds)]
    return f"The values were not trained for {', or for '.join(named)}." if named else None
