"""Rules for when to drop, which any agent can take on with `:drop=NAME`."""

# ruff: noqa: F401
# mypy: implicit-reexport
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
