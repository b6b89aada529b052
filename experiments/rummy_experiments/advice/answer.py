"""`Advice`, and how it follows from the rows that `evaluate` gives for one position."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from rummy_agents.evaluation import MATCH_CHANCE, POINTS, MoveRow, explain, points_per_unit
from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN, Rules, add_hints, layout
from rummy_env.analysis import Hand, analyze_under
from rummy_env.cards import CARD_NAMES, card_names
from rummy_env.positions import Positions
from rummy_experiments.hand.verdict import outs_text

_WORDS = {DRAW_CLOSED: "draw", TAKE_OPEN: "take", DROP: "drop", DECLARE: "declare"}


@dataclass(frozen=True)
class Move:
    """`value` and `behind` are in the advice's `unit`."""

    action: int
    move: str  # such as "draw" or "discard KS"
    value: float
    ci95: float
    behind: float  # how far it is behind the best move
    behind_ci95: float  # narrower, since all moves meet the same cards
    reason: str = ""  # why the best move is better; for that one, why it beats the next
    points_lost: float = 0.0  # `behind` in points, as a review counts it, also in a match


@dataclass(frozen=True)
class Advice:
    """What `advise` returns.

    `advice` is "play" or "drop". `play_ev` is the expected payoff, in points, of the best move
    other than a drop, and `drop_ev` is minus the price of dropping. Higher is better. `ci95` is
    the half-width of the 95% interval of `play_ev`, and `too_close` says that the interval covers
    both answers or, after the draw, that another move may be as good. `moves` lists every legal
    move, best first, and `why` says why the best is better than the next. All moves meet the same
    hidden cards, so the gaps between them are usually known more exactly than their values.

    In a match the advice follows the probability of winning the match, which is in
    `play_match_chance` and `drop_match_chance`. The points are then those of this deal alone.
    """

    advice: str  # "play" or "drop"
    play_ev: float  # with the right to drop later
    ci95: float
    drop_ev: float | None  # None if the rules forbid this drop, or the seat has drawn
    too_close: bool  # the interval covers both answers
    win_chance: float  # of this deal, playing on
    playouts: int  # 0 if the value networks answered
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
    outs: list[str] = field(default_factory=list)  # those that can still come
    moves: list[Move] = field(default_factory=list)  # best first
    why: str = ""  # compares the best move with the next
    unit: str = POINTS  # of the moves' values, or "match_chance"
    _hand: Hand | None = field(default=None, repr=False, compare=False)  # these are to display
    _outs_text: str = field(default="", repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as `rummy advise --json` prints them."""
        return {name: value for name, value in asdict(self).items() if not name.startswith("_")}


def advice_from(moves: Sequence[MoveRow], rules: Rules) -> Advice:
    """Whether to drop, from one position's moves, which are best first."""
    play = next(move for move in moves if move.action != DROP)
    drop = next((move for move in moves if move.action == DROP), None)
    in_match, too_close, gap_ci95 = rules.match is not None, False, None
    if all(move.action != DRAW_CLOSED for move in moves):
        too_close = any(move.behind <= move.behind_ci95 for move in moves[1:])
    if drop is not None:
        second = play if drop is moves[0] else drop
        too_close, gap_ci95 = second.behind <= second.behind_ci95, second.behind_ci95
    return Advice(
        advice="drop" if drop is moves[0] else "play",
        play_ev=play.points,
        ci95=play.points_ci95,
        drop_ev=round(drop.points) if drop else None,
        too_close=too_close,
        win_chance=min(max(play.win_probability, 0.0), 1.0),
        playouts=play.rollouts,
        in_match=in_match,
        play_match_chance=play.value if in_match else None,
        drop_match_chance=drop.value if in_match and drop else None,
        match_ci95=gap_ci95 if in_match else None,
        unit=MATCH_CHANCE if in_match else POINTS,
    )


def explained(moves: Sequence[MoveRow], position: Positions, **fields: Any) -> Advice:
    """The advice with these fields, each move's reason, and the hand that the best one leaves."""
    (source,), (seen,) = position.sources, layout.fields(add_hints(position.observations))
    cards, rules = source.hand, source.rules
    if source.has_drawn:
        cards.remove(moves[0].discard)
    hand = analyze_under(rules, cards, CARD_NAMES[source.cut_card])
    live = [card for card in hand.outs if seen["unseen"][card]]
    (rate,) = points_per_unit(position.observations)
    reasons = [explain(seen, moves[0], move, move.behind * rate).text for move in moves[1:]]
    why = reasons[0] if reasons else "It is the only legal move."
    listed = []
    for move, reason in zip(moves, [why, *reasons], strict=True):
        words = _WORDS.get(move.action) or f"discard {CARD_NAMES[move.action]}"
        figures = move.value, move.ci95, move.behind, move.behind_ci95
        listed.append(Move(move.action, words, *figures, reason, float(move.behind * rate)))
    return replace(
        advice_from(moves, rules),
        **fields,
        moves=listed,
        why=why,
        points=hand.points,
        distance=hand.distance,
        groups=[card_names(group) for group in hand.groups],
        ungrouped=card_names(hand.ungrouped),
        outs=card_names(live),
        _hand=replace(hand, outs=live),
        _outs_text=outs_text(hand, seen["unseen"]),
    )
