"""`search`: Monte Carlo over the hidden cards."""

from rummy_agents.expert import Expert


class Search(Expert):
    pass
