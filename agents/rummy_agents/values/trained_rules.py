"""The rules that the values were trained for, and a sentence about any others."""

import numpy as np

from rummy_env import Rules, layout
from rummy_env.lowlevel import Array

PRESETS = ("default", "online")
PRICES = ((20, 40), (25, 50), (None, None))
LONG_ENOUGH = {"max_turns": 30, "max_deals": 50}  # from here on, these limits hardly ever bind
POOL_LIMITS = (0, 101, 201)
_NOT_OBSERVED = ("flat_loss", "flat_without_pure")
_TOGETHER = {
    ("two_sequences", "take_open_joker", "deal_show", "min_points"): "this mix of scoring, "
    "take_open_joker, deal_show and min_points",
    ("first_drop", "middle_drop"): "these prices of the drops",
    ("jokers_per_deck",): "this jokers_per_deck",
    ("max_points",): "this max_points",
}
_TRAINED = [
    layout.shown_rules(Rules.preset(name, first_drop=first, middle_drop=middle))
    for name in PRESETS
    for first, middle in PRICES
]


def untrained_rules_warning(rules: Rules | Array) -> str | None:
    """What to tell the user about these rules, or those of these observations, if anything."""
    seen = layout.shown_rules(rules) if isinstance(rules, Rules) else rules
    faults = []
    for names, words in _TOGETHER.items():
        given = np.stack([np.ravel(seen[name]) for name in names], axis=1)
        trained = np.array([[each[name] for name in names] for each in _TRAINED])
        if not (given[:, None] == trained).all(axis=2).any(axis=1).all():
            faults.append(words)
    if np.any(seen["max_turns"] < LONG_ENOUGH["max_turns"]):
        faults.append("so low a max_turns")
    if np.any((seen["pool_limit"] > 0) & (seen["match_deals"] < LONG_ENOUGH["max_deals"])):
        faults.append("so low a max_deals")
    if not np.isin(seen["pool_limit"], POOL_LIMITS).all():
        faults.append("this pool limit")
    sentences = []
    if faults:
        sentences.append(
            f"The values were not trained for {', or '.join(faults)}: take them as a rough guide."
        )
    for name in (name for name in _NOT_OBSERVED if getattr(rules, name, False)):
        sentences.append(
            f"The values ignore {name}, so they misjudge drops and the points at risk."
        )
    if getattr(rules, "throw_back", False):
        sentences.append("The values ignore throw_back, so they suppose that a card taken is kept.")
    return " ".join(sentences) or None
