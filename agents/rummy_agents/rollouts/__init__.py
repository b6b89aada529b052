"""Plays a decision on many times, with the hidden cards true, uniform or inferred."""

from rummy_agents.rollouts.api import rollout
from rummy_agents.rollouts.playing import Outcomes

__all__ = ["Outcomes", "rollout"]
