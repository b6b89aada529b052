"""Cards, melds and rules, as people write and read them."""

from rummy_env.text.melds import (
    PURE_SEQUENCE,
    SEQUENCES,
    OwnLayout,
    judge_groups,
    name_group,
    sort_cards,
)
from rummy_env.text.rule_files import (
    RulesLike,
    as_rules,
    make_rules,
    parse_settings,
    rule_fields,
    stored_rules,
)
from rummy_env.text.typed_cards import as_card, as_cards, check_copies, parse_groups, parse_wild

__all__ = [
    "PURE_SEQUENCE",
    "SEQUENCES",
    "OwnLayout",
    "RulesLike",
    "as_card",
    "as_cards",
    "as_rules",
    "check_copies",
    "judge_groups",
    "make_rules",
    "name_group",
    "parse_groups",
    "parse_settings",
    "parse_wild",
    "rule_fields",
    "sort_cards",
    "stored_rules",
]
