"""Real games as rows of events: checking them, the positions in them, and our own in that form."""

# ruff: noqa: F401
# mypy: implicit-reexport
from rummy_env.logs.deals import EVENTS, OPENING, PLAYS, Entry, LoggedDeal, Refusal, SeatResult
from rummy_env.logs.decisions import Decisions, decisions_of, snapshots_of
from rummy_env.logs.games import by_deal, check_game, seated_by_moves
from rummy_env.logs.played_games import own_games
