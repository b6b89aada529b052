"""From a name to an agent: built-in players, policy files and users' Python files."""

from rummy_agents.loading.agents import AgentLike, load

__all__ = ["AgentLike", "load"]
