"""Names for the states of a deal, and the readable result of one."""

from dataclasses import dataclass
from enum import IntEnum

NO_SEAT = -1


class Phase(IntEnum):
    """What the player to move must do."""

    DRAW = 0
    DISCARD = 1
    OVER = 2


class Status(IntEnum):
    """Whether a seat is in the deal and, if not, why."""

    EMPTY = 0
    PLAYING = 1
    FIRST_DROP = 2
    MIDDLE_DROP = 3
    WRONG_DECLARATION = 4
    FORFEIT = 5
    ELIMINATED = 6  # left the match before this deal


class Ending(IntEnum):
    """How a deal ended."""

    NONE = 0
    DECLARED = 1
    LAST_PLAYER = 2
    SHOWDOWN = 3


@dataclass(frozen=True)
class DealResult:
    """How a deal came out. All tuples but `winners` are by seat."""

    ending: Ending
    winners: tuple[int, ...]
    points: tuple[int, ...]
    payoffs: tuple[float, ...]  # the settlement, in points
    status: tuple[Status, ...]
    turns: tuple[int, ...]
    finish_card: int | None
    scores: tuple[float, ...] | None  # the standing after the deal, in a match
    match_winners: tuple[int, ...] = ()  # if the deal ended a match
