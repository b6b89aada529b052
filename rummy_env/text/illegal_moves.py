"""Says why an action is illegal."""

from typing import TYPE_CHECKING

from rummy_env.actions import ACTION_COUNT, ACTION_NAMES, DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN
from rummy_env.cards import CARD_NAMES
from rummy_env.engine.terms import Phase

if TYPE_CHECKING:
    from rummy_env.view import View


def refusal(view: "View", action: int) -> str:
    """A sentence for an action that is not among the view's legal ones."""
    if not 0 <= action < ACTION_COUNT:
        return f"There is no action {action}: actions run from 0 to {ACTION_COUNT - 1}."
    return f"Seat {view.seat} cannot {ACTION_NAMES[action]} ({action}): {_reason(view, action)}."


def _reason(view: "View", action: int) -> str:
    starts_a_turn = action in (DRAW_CLOSED, TAKE_OPEN, DROP)
    if view.phase == Phase.DRAW and not starts_a_turn:
        return "a turn starts with a draw or a drop"
    if view.phase == Phase.DISCARD and starts_a_turn:
        return "it has drawn, and must discard or declare"
    if action == DROP:
        return f"the rules forbid a {'middle' if view.turns[view.seat] else 'first'} drop"
    if action == TAKE_OPEN:
        empty = view.open_card is None
        return "the open deck is empty" if empty else "a discarded joker cannot be taken"
    if action == DECLARE:
        return "no finish card that it may use leaves a valid hand"
    if action == view.taken_card:
        return f"{CARD_NAMES[action]} was just taken from the open deck"
    return f"{CARD_NAMES[action]} is not in its hand"
