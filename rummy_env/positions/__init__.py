"""What a seat knows, from a view, a view without its history, or a typed hand."""

# ruff: noqa: F401
# mypy: implicit-reexport
from rummy_env.batch.stepping import observations_of
from rummy_env.engine.standing import StandingLike, checked_standing
from rummy_env.positions.batch import Positions
from rummy_env.positions.from_input import FullPosition, Position, read_position, typed_position
from rummy_env.positions.missing_history import Assumption
