"""What a person is told about a move. It all follows from their own view."""

from dataclasses import dataclass
from functools import cached_property

from rummy_env import DECLARE, DROP, Phase, View, is_joker
from rummy_env.cards import ACTION_NAMES, CARD_NAMES
from rummy_env.render import Scene
from rummy_env.view import refusal
from rummy_experiments.advice.adviser import advise
from rummy_experiments.advice.answer import Advice, Move

HINT, STOPPED = "hint", "stopped"


@dataclass
class Decision:
    """One of the person's positions, and what they did there."""

    scene: Scene
    view: View
    played: int | None = None
    helped: str = ""  # HINT or STOPPED, whichever came first
    first_choice: int | None = None  # the first move that the tutor stopped

    @property
    def turn(self) -> int:
        """Which of the person's turns it is, from 1."""
        return self.view.turns[self.view.seat] + (self.view.phase == Phase.DRAW)

    @cached_property
    def advice(self) -> Advice:
        """By the values and reasons of a review."""
        return advise(self.view, fast=True)

    def verdict(self, action: int) -> Move:
        return next(move for move in self.advice.moves if move.action == action)

    def hint(self) -> Advice:
        self.helped = self.helped or HINT
        return self.advice

    def stop(self, action: int) -> None:
        self.helped = self.helped or STOPPED
        if self.first_choice is None:
            self.first_choice = action


def can_win(view: View) -> bool:
    return view.phase == Phase.DISCARD and any(hand.valid for hand in view.discards().values())


def why_not(action: int, view: View) -> str:
    reason = refusal(view, action).partition(": ")[2]
    for of_a_seat, to_a_person in (("it has", "you have"), ("it may", "you may"), ("its", "your")):
        reason = reason.replace(of_a_seat, to_a_person)
    return f"You cannot {ACTION_NAMES[action]}: {reason}"


def second_thought(action: int, view: View) -> str | None:
    """A question for a legal move that may be a slip."""
    if action == DROP:
        return f"Dropping takes you out of this deal, and costs {view.drop_price} points. Drop?"
    if action == DECLARE and not can_win(view):
        return f"Your hand is not valid, so this costs {view.rules.wrong_declaration}. Declare?"
    if view.phase == Phase.DISCARD and action != DECLARE:
        if can_win(view):
            return "You could declare and win. Discard instead?"
        if is_joker(action, view.wild_rank):
            return f"{CARD_NAMES[action]} is a joker. Discard it?"
    return None
