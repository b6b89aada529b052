"""`Rules` as compiled code reads them: a record of numbers, and the same formulas compiled."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rummy_env import cards
from rummy_env.jit import compiled
from rummy_env.rules import SCORINGS, Rules

RuleSet = Any  # a record of RULE_SET
FORBIDDEN = -1  # for None: the price of a drop that the rules do not allow


def rule_numbers(rules: Rules) -> dict[str, int]:
    """Each rule under its own name, but for the three that are not numbers or flags as they are."""
    recast = {
        "scoring": ("two_sequences", SCORINGS.index(rules.scoring)),
        "match": ("pool_limit", rules.pool_limit or 0),
        "max_deals": (
            "match_deals",
            rules.max_deals if rules.pool_limit else rules.match_deals or 0,
        ),
    }
    pairs = (recast.get(name, (name, value)) for name, value in rules.to_dict().items())
    return {name: FORBIDDEN if value is None else int(value) for name, value in pairs}


def rule_set(rules: Rules) -> tuple[int, ...]:
    return tuple(rule_numbers(rules).values())


RULE_SET = np.dtype([(name, np.int16) for name in rule_numbers(Rules())], align=True)

drop_price: Callable[[RuleSet, int], Any] = compiled(Rules.drop_price)
loser_pays: Callable[[RuleSet, int, int, bool], int] = compiled(Rules.loser_score)
copies = compiled(Rules.copies)
closed_deck_size = compiled(Rules.closed_deck_size)
largest_penalty: Callable[[RuleSet], int] = compiled(vars(Rules)["largest_penalty"].fget)
is_joker, wild_rank_of = compiled(cards.is_joker), compiled(cards.wild_rank_of)
