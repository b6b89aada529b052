"""Which rules the values were trained for. The recipe's rule_mixes.py draws them."""

import functools
from typing import Any

import numpy as np

from rummy_env import Rules, layout
from rummy_env.rules import MAX_HAND_POINTS

LOWEST_CAP, HIGHEST_MIN_POINTS = 40, 10
POOL_LIMITS = (50, 300)
ENOUGH_TURNS, ENOUGH_DEALS = 30, 50  # from here on, `max_turns` and `max_deals` hardly ever bind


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
