"""From a name to an agent: built-in players, policy files and users' Python files."""

# ruff: noqa: F401
# mypy: implicit-reexport
from rummy_agents.loading.agents import BUILT_IN, NEWEST, AgentLike, load
from rummy_agents.loading.names import AgentName, parse_name, with_versions
from rummy_agents.loading.user_files import OUR_PACKAGES, files_in, forget, with_helpers
