"""Cards, melds and rules, as people write and read them."""

# ruff: noqa: F401
# mypy: implicit-reexport
from rummy_env.text.melds import PURE_SEQUENCE, OwnLayout, judge_groups, sort_cards
from rummy_env.text.rule_files import (
    RulesLike,
    as_rules,
    make_rules,
    parse_settings,
    rule_fields,
    stored_rules,
)
from rummy_env.text.typed_cards import as_card, as_cards, check_copies, parse_groups, parse_wild
