"""Rules for when to drop, which any agent can take on with `:drop=NAME`.

Each maps observations before the draw to drops.
"""

# ruff: noqa: F401
# mypy: implicit-reexport
import functools
from pathlib import Path

from rummy_agents.agent import DropRule, never
from rummy_agents.drop.card import (
    FORMAT,
    JOKERS_BY_CUT,
    LATE_TURN,
    NEVER,
    Card,
    Counts,
    Limits,
    Priced,
    Shift,
    held_counts,
    met_counts,
    shipped_card,
)
from rummy_agents.frozen.drop_network import (
    HIDDEN,
    PAYOFF,
    make_model,
    model_features,
    read_model,
    shipped_model,
    write_model,
)
from rummy_agents.frozen.expert import expert_drops
from rummy_env import InputError
from rummy_env.files import read_json, suggest
from rummy_env.layout import HINTED
from rummy_env.lowlevel import Array, checked_observations, without_later_rules


def thumb(observation: Array) -> Array:
    """The common advice: with no pure sequence, drop at once if there is no joker either, and
    from the third turn with over 40 points."""
    seen = HINTED.fields(without_later_rules(checked_observations(observation, HINTED)))
    turns = seen["turns"][:, 0]
    at_once = (turns == 0) & (seen["joker_count"] == 0)
    later = (turns >= 2) & (seen["points"].clip(max=seen["max_points"]) > 40)
    drops: Array = (seen["pure"] == 0) & (at_once | later)
    return drops


def fitted(observation: Array) -> Array:
    """Drop where a study among `expert-v0` players values playing on below the price."""
    return expert_drops(observation, shipped_model("drop-fitted-v0"))


def card_drops(observation: Array) -> Array:
    return shipped_card()(observation)


RULES: dict[str, DropRule] = {
    "never": never,
    "thumb": thumb,
    "expert": expert_drops,
    "fitted": fitted,
    "card": card_drops,
}


def drop_rule(name: str) -> DropRule:
    """A rule by name, or the card or the fitted model in a JSON file that the drop study wrote."""
    if name.lower().endswith(".json"):
        stored = read_json(Path(name))
        if isinstance(stored, dict) and str(stored.get("format")).lower() == FORMAT:
            return Card.from_dict(stored, name)
        return functools.partial(expert_drops, model=read_model(Path(name)))
    if name not in RULES:
        raise InputError(
            f"Unknown drop rule {name!r}.{suggest(name, RULES)} Use {', '.join(RULES)}, "
            "a card's or a model's JSON file, or a function as in my_rules.py:my_drop."
        )
    return RULES[name]
