"""The rules that `:drop=NAME` chooses from. Each maps observations before the draw to drops."""

import functools
import importlib
from pathlib import Path

from rummy_agents.agent import DropRule, never, with_hints
from rummy_env import layout
from rummy_env.errors import InputError
from rummy_env.files import suggest
from rummy_env.jit import Array

# Rules that need a fitted model are imported only when they are asked for.
_ELSEWHERE = {
    "expert": ("expert", "expert_drops"),
    "distance": ("drop_models", "distance"),
    "short": ("drop_models", "short"),
    "fitted": ("drop_models", "fitted"),
}
NAMES = ("never", "thumb", *_ELSEWHERE)


def thumb(observation: Array) -> Array:
    """The common advice: with no pure sequence, drop at once if there is no joker either, and
    from the third turn with over 40 points."""
    seen = layout.fields(with_hints(observation))
    turns = seen["turns"][:, 0]
    at_once = (turns == 0) & (seen["joker_count"] == 0)
    later = (turns >= 2) & (seen["points"].clip(max=seen["max_points"]) > 40)
    drops: Array = (seen["pure"] == 0) & (at_once | later)
    return drops


def drop_rule(name: str) -> DropRule:
    """A rule by name, or the fitted model in a JSON file that the drop study wrote."""
    if name.lower().endswith(".json"):
        from rummy_agents.expert import expert_drops
        from rummy_agents.outlook import read_model

        return functools.partial(expert_drops, model=read_model(Path(name)))
    if name in _ELSEWHERE:
        module, function = _ELSEWHERE[name]
        rule: DropRule = getattr(importlib.import_module(f"rummy_agents.{module}"), function)
        return rule
    if name not in NAMES:
        raise InputError(
            f"Unknown drop rule {name!r}.{suggest(name, NAMES)} Use {', '.join(NAMES)}, "
            "a model's JSON file, or a function as in my_rules.py:my_drop."
        )
    return never if name == "never" else thumb
