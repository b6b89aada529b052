"""A seat's position as users give it: whole, without its history, or as a typed hand."""

from rummy_env.engine.standing import StandingLike, checked_standing
from rummy_env.positions.missing_history import PartialPosition
from rummy_env.positions.reading import FullPosition, Position, read_position, typed_position
from rummy_env.positions.typical import observations_of, typical_observations

__all__ = [
    "FullPosition",
    "PartialPosition",
    "Position",
    "StandingLike",
    "checked_standing",
    "observations_of",
    "read_position",
    "typed_position",
    "typical_observations",
]
