"""Real games as rows of events: checking them, the positions in them, and our own in that form."""

from rummy_env.logs.deals import (
    EVENTS,
    OPENING,
    PLAYS,
    Entry,
    LoggedDeal,
    Move,
    Refusal,
    SeatResult,
    shuffles_of,
)
from rummy_env.logs.decisions import Decisions, decisions_of, snapshots_of
from rummy_env.logs.games import by_deal, check_game, seated_by_moves
from rummy_env.logs.played_games import own_games

__all__ = [
    "EVENTS",
    "OPENING",
    "PLAYS",
    "Decisions",
    "Entry",
    "LoggedDeal",
    "Move",
    "Refusal",
    "SeatResult",
    "by_deal",
    "check_game",
    "decisions_of",
    "own_games",
    "seated_by_moves",
    "shuffles_of",
    "snapshots_of",
]
