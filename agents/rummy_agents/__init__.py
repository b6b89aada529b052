"""Players for rummy-env, and single-seat environments to train more of them."""

from rummy_agents.agent import Agent, Strategy
from rummy_agents.loading import load
from rummy_agents.seating import AgentError, Seating

__all__ = ["Agent", "AgentError", "Seating", "Strategy", "load"]
