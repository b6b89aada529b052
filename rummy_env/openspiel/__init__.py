"""Importing this registers the game with OpenSpiel, as "indian_rummy"."""

from rummy_env.checks import require_extra

require_extra("pyspiel", "openspiel")

from rummy_env.openspiel.game import RummyGame, load_game, register  # noqa: E402
from rummy_env.openspiel.state import RummyState  # noqa: E402

__all__ = ["RummyGame", "RummyState", "load_game"]

register()
