"""A second, slow and literal model of the game, which the compiled one is checked against.

Nothing here imports `rummy_env`, so the two cannot share a mistake.
"""
