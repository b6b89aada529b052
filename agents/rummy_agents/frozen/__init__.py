"""`expert-v0` and `search-v0`, with the network and the sampler that only they use.

These agents must keep their moves for ever, so nothing new builds on this folder. pyproject.toml
lists the few modules that may import it.
"""
