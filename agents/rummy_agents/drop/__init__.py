"""Rules for when to drop, which any agent can take on with `:drop=NAME`."""

from rummy_agents.drop.card import (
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
)
from rummy_agents.frozen.drop_network import (
    HIDDEN,
    PAYOFF,
    make_model,
    model_features,
    read_model,
    write_model,
)
from rummy_agents.frozen.expert import expert_drops

__all__ = [
    "HIDDEN",
    "JOKERS_BY_CUT",
    "LATE_TURN",
    "NEVER",
    "PAYOFF",
    "Card",
    "Counts",
    "Limits",
    "Priced",
    "Shift",
    "expert_drops",
    "held_counts",
    "make_model",
    "met_counts",
    "model_features",
    "read_model",
    "write_model",
]
