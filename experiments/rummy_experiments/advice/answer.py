"""What an adviser answers, and how that follows from the values of the moves."""

from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from rummy_agents.values.api import MATCH_CHANCE, POINTS
from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN
from rummy_env.analysis import Hand
from rummy_env.cards import CARD_NAMES
from rummy_env.positions import Position

OBJECTIVES = ("settlement", "penalty")
_WORDS = {DRAW_CLOSED: "draw", TAKE_OPEN: "take", DROP: "drop", DECLARE: "declare"}


@dataclass(frozen=True)
class Move:
    """`value` and `behind` are in the advice's `unit`. Each `ci95` is a half-width, if played."""

    action: int
    move: str  # such as "draw" or "discard KS"
    value: float
    ci95: float | None
    behind: float  # the best move
    behind_ci95: float | None  # narrower, since all moves meet the same cards
    reason: str = ""


@dataclass(frozen=True)
class Advice:
    """What `advise` returns.

    Values are in points, and higher is better. `ci95` is a half-width.
    In a match the advice goes by the chances of the match, and the points are this deal's.
    """

    advice: str  # "play" or "drop"
    play_ev: float  # with the right to drop later
    ci95: float | None  # None from the fast adviser
    drop_ev: float | None  # None if the rules forbid this drop, or the seat has drawn
    too_close: bool | None  # the interval covers both answers
    win_chance: float  # of this deal, playing on
    playouts: int
    in_match: bool = False
    play_match_chance: float | None = None
    drop_match_chance: float | None = None
    match_ci95: float | None = None  # of the difference between the two
    objective: str = "settlement"
    agent: str = ""
    opponents: str = ""
    assumptions: list[str] = field(default_factory=list)
    # The hand as it is, or after the draw as the best move leaves it, with cards as text.
    points: int = 0
    distance: int = 0
    groups: list[list[str]] = field(default_factory=list)
    ungrouped: list[str] = field(default_factory=list)
    outs: list[str] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)  # best first
    unit: str = POINTS  # of the moves' values, or "match_chance"
    _hand: Hand | None = field(default=None, repr=False, compare=False)  # to display

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as `rummy advise --json` prints them."""
        return {name: value for name, value in asdict(self).items() if name != "_hand"}

    def _repr_html_(self) -> str:
        from rummy_experiments.advice.display import advice_html

        return advice_html(self)


class Estimate(NamedTuple):
    """Of one move. `gap_ci95` is of its difference from the move that all were paired with."""

    points: float
    win_chance: float
    match_chance: float
    points_ci95: float | None = None
    match_ci95: float | None = None
    gap_ci95: float | None = None


def advice_from(
    position: Position, moves: dict[int, Estimate], paired: int | None = None
) -> dict[str, Any]:
    """The fields of `Advice` that follow from the moves, which were `paired` with one if played."""
    in_match, drop = position.rules.match is not None, moves.get(DROP)

    def worth(action: int) -> tuple[float, bool, float]:
        found = moves[action]
        return found.match_chance if in_match else found.points, action != DROP, found.points

    def doubt(one: int, other: int) -> float | None:
        if paired is None or one == other:
            return None if paired is None else 0.0
        if DROP in (one, other) and not in_match:  # its price is sure
            return moves[one + other - DROP].points_ci95
        return sum(moves[each].gap_ci95 or 0.0 for each in (one, other) if each != paired)

    ranked = sorted(moves, key=worth, reverse=True)
    best, on = ranked[0], next(action for action in ranked if action != DROP)
    listed = [
        Move(
            action,
            _WORDS.get(action) or f"discard {CARD_NAMES[action]}",
            worth(action)[0],
            moves[action].match_ci95 if in_match else moves[action].points_ci95,
            worth(best)[0] - worth(action)[0],
            doubt(best, action),
        )
        for action in ranked
    ]
    width = doubt(on, DROP) if drop else None
    is_close = width is not None and abs(worth(on)[0] - worth(DROP)[0]) <= width
    return {
        "advice": "drop" if best == DROP else "play",
        "play_ev": moves[on].points,
        "ci95": moves[on].points_ci95,
        "drop_ev": drop and round(drop.points),
        "too_close": None if paired is None else is_close,
        "win_chance": min(max(moves[on].win_chance, 0.0), 1.0),
        "playouts": 0,
        "in_match": in_match,
        "play_match_chance": moves[on].match_chance if in_match else None,
        "drop_match_chance": drop.match_chance if in_match and drop else None,
        "match_ci95": width if in_match else None,
        "moves": listed,
        "unit": MATCH_CHANCE if in_match else POINTS,
    }
