"""The rules of a table, as the networks read them."""

from rummy_env.jit import compiled
from rummy_env.lowlevel import Array, RuleSet
from rummy_env.rules import MAX_HAND_POINTS

HOUSE_RULE_FEATURES = 12
CAP, FLAT_LOSS, FLAT_WITHOUT_PURE = range(3)  # their columns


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
