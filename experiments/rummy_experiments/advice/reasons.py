"""Why a move is worth what it is, in things that a player can check at the table."""

from dataclasses import replace

import numpy as np

from rummy_agents.values.moves import load_judge, value_moves
from rummy_agents.values.options import PAYOFF
from rummy_agents.values.typed_hands import load_typed_judge, without_history
from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN, layout
from rummy_env.cards import CARD_NAMES
from rummy_env.positions import PartialPosition, Position, observations_of
from rummy_experiments.advice.answer import Move


class Reasons:
    def __init__(self, position: Position) -> None:
        rows, self.is_typed = (
            observations_of([position], hints=True),
            isinstance(position, PartialPosition),
        )
        self.seen, self.cap = layout.fields(rows)[0], position.rules.max_points
        judge = load_typed_judge() if self.is_typed else load_judge()
        self.found = value_moves(judge, without_history(rows) if self.is_typed else rows)

    @property
    def best_discard(self) -> int:
        """By the values: now, or after taking the open card. In a valid hand, a finish card."""
        return int(self.found.options.cards[self.found.options.best[0]])

    def explained(self, move: Move) -> Move:
        seen, action = self.seen, move.action
        name, is_valid = (
            CARD_NAMES[self.best_discard],
            not seen["discard_distance"][self.best_discard],
        )
        if action == DRAW_CLOSED:
            reason = "you are at " + self._hand(
                seen["distance"], seen["live_outs"], seen["points"], seen["pure"]
            )
        elif action == TAKE_OPEN and is_valid:
            reason = f"{CARD_NAMES[seen['open_card']]} makes the hand valid"
        elif action == TAKE_OPEN:
            reason = (
                f"with {CARD_NAMES[seen['open_card']]} for {name}: {self._left(self.best_discard)}"
            )
        elif action == DROP:
            reason = f"costs {seen['drop_price']} for sure"
        elif action == DECLARE:
            wrong = f"the hand is not valid, which costs {seen['wrong_declaration']}"
            reason = f"the hand is valid without {name}" if is_valid else wrong
        else:
            reason = f"{self._left(action)}; {self._feeds(action)}"
        return replace(move, reason=reason)

    def _left(self, card: int) -> str:
        names = "distance", "live_outs", "points", "pure"
        return self._hand(*(self.seen[f"discard_{name}"][card] for name in names))

    def _hand(self, distance: int, outs: int, points: int, is_pure: int) -> str:
        live = "1 out" if outs == 1 else f"{outs} outs"
        text = f"distance {distance}, {live}, {min(points, self.cap)} at risk"
        return text if is_pure else f"{text}, no pure sequence"

    def _feeds(self, card: int) -> str:
        reading = self.found.readings[0]
        if self.seen["jokers"][card] and not self.seen["take_open_joker"]:
            return "it cannot be taken"
        cost = np.maximum(-self.found.feeds[0, card, PAYOFF], 0)
        if self.is_typed:
            return f"feeds {cost:.1f}"
        return f"feeds {cost:.1f}, as {reading['odds']['danger'][card]:.0%} likely an out"
