"""Roll-outs: deal the hidden cards of a position many times, and play each deal to its end."""

# ruff: noqa: F401
# mypy: implicit-reexport
from rummy_agents.rollouts.comparison import MAX_PLAYOUTS, Rollouts
from rummy_agents.rollouts.determinization import Hidden
from rummy_agents.rollouts.outcomes import BY_STANDING, GROUP, Outcomes, play_positions, rollout
