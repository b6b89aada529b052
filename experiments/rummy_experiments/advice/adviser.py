"""Values a position by playing it on, until the interval is narrow enough."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from rummy_agents import Agent, load
from rummy_agents.rollouts.api import batches
from rummy_agents.rollouts.playing import GROUP, Outcomes
from rummy_agents.stats import Ratios
from rummy_env import DROP, InputError
from rummy_env.checks import one_of, typed, whole_number
from rummy_env.lowlevel import Array
from rummy_env.positions import FullPosition, Position

OBJECTIVES = ("settlement", "penalty")
MOST_ROLLOUTS = 200_000
_GROUPS = 32  # in a batch. One batch is the least, so that its width can be trusted.


@dataclass(frozen=True)
class Advice:
    """Values are in points, and higher is better. `ci95` is a half-width.

    In a match the advice goes by the chances of the match, and the points are this deal's.
    """

    advice: str  # "play" or "drop"
    play_ev: float  # with the right to drop later
    ci95: float | None  # None from the fitted model
    drop_ev: float | None  # None if the rules forbid this drop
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
    # The hand as it is, with cards as text.
    points: int = 0
    distance: int = 0
    groups: list[list[str]] = field(default_factory=list)
    ungrouped: list[str] = field(default_factory=list)
    outs: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def turns_had(position: Position) -> int:
    """By the seat to move. Refuses a position in which the question of a drop does not arise."""
    if isinstance(position, FullPosition) and position.has_drawn:
        raise InputError("The seat has already drawn: a drop is decided before the draw.")
    return position.turns


def drop_price(position: Position) -> int | None:
    """The price of dropping now."""
    return position.rules.drop_price(turns_had(position))


class Adviser:
    """The assumptions that all positions of one question share."""

    def __init__(
        self,
        agent: Any = "expert",
        opponents: Any = "expert",
        objective: str = "settlement",
        hidden: str = "inferred",
        precision: float = 1.0,
        max_playouts: int = MOST_ROLLOUTS,
        seed: int = 0,
    ) -> None:
        self.objective = one_of("objective", objective, OBJECTIVES)
        self.hidden = one_of("hidden", hidden, ("inferred", "uniform"))
        self.precision = typed("The precision", precision, Annotated[float, Meta(gt=0)])
        self.seed = whole_number("The seed", seed, 0)
        self.max_playouts = whole_number("max_playouts", max_playouts, _GROUPS * GROUP)
        self.agents: list[Agent] = [load(agent)]
        self.agents += [] if opponents == agent else [load(opponents)]

    def value(self, position: Position) -> Advice:
        """Stops by the width alone, never by who leads, so that stopping favours no answer."""
        price, rules = drop_price(position), position.rules
        by_match = rules.match is not None and price is not None
        playing, dropping = (self._batches(position, move, by_match) for move in (None, DROP))
        # One freak roll-out moves its group's mean by only a part of the pot.
        ratios = Ratios(5, np.array([rules.players * rules.max_points, 1, 1, 1, 1]) / GROUP)
        width = math.inf
        while width > self.precision and ratios.counts[0] + _GROUPS * GROUP <= self.max_playouts:
            on = next(playing)
            values = [on.payoff if self.objective == "settlement" else -on.points, on.won]
            values += _chances(on, next(dropping)) if by_match else [np.zeros(len(on))] * 3
            ratios.add(np.column_stack(values).reshape(_GROUPS, GROUP, -1).sum(axis=1), GROUP)
            found = ratios.estimate()
            width = found.half_width[0]
        play_ev, win_chance, play_chance, drop_chance, lead = found.value.tolist()
        margin, doubt = play_ev + (price or 0), float(width)
        if by_match:
            margin, doubt = lead, float(found.half_width[-1])
        return Advice(
            advice="drop" if price is not None and margin < 0 else "play",
            play_ev=play_ev,
            ci95=float(width),
            drop_ev=None if price is None else -price,
            too_close=price is not None and abs(margin) <= doubt,
            win_chance=win_chance,
            playouts=int(ratios.counts[0]),
            in_match=rules.match is not None,
            play_match_chance=play_chance if by_match else None,
            drop_match_chance=drop_chance if by_match else None,
            match_ci95=doubt if by_match else None,
            objective=self.objective,
            agent=self.agents[0].label,
            opponents=self.agents[-1].label,
            assumptions=[*position.assumptions, *self._on_hidden_cards(position)],
        )

    def _batches(self, position: Position, action: int | None, match: bool) -> Iterator[Outcomes]:
        lineup = np.full(position.rules.players, len(self.agents) - 1)
        lineup[position.seat] = 0
        most = self.max_playouts // (_GROUPS * GROUP)
        return batches(
            position, action, self.agents, lineup, self.hidden, self.seed, most, _GROUPS, match
        )

    def _on_hidden_cards(self, position: Position) -> list[str]:
        if self.hidden == "uniform":
            return ["The hidden cards are uniform, which flatters playing on."]
        if isinstance(position, FullPosition) and position.was_reshuffled:
            return ["After a reshuffle, the hidden cards are uniform among those that fit."]
        if self.agents[-1].needs_views:
            return ["The opponents' past moves are read as if expert had made them."]
        return []


def _chances(playing: Outcomes, dropping: Outcomes) -> list[Array]:
    return [playing.match_won, dropping.match_won, playing.match_won - dropping.match_won]
