"""Importing this registers the game with OpenSpiel, as "indian_rummy"."""

from rummy_env.checks import require_extra

pyspiel = require_extra("pyspiel", "openspiel")

from rummy_env.openspiel.game import GAME_TYPE, RummyGame, RummyState, load_game  # noqa: E402

__all__ = ["RummyGame", "RummyState", "load_game"]

pyspiel.register_game(GAME_TYPE, RummyGame)
