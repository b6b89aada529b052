"""Says why an action is illegal. The engine has decided that it is: this only finds the words."""

from typing import TYPE_CHECKING

from rummy_env.actions import ACTION_COUNT, ACTION_NAMES, DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN
from rummy_env.cards import CARD_NAMES
from rummy_env.engine.status import Phase

if TYPE_CHECKING:
    from rummy_env.view import View


def refusal(view: "View", action: int) -> str:
    """A sentence for an action that is not among the view's legal ones."""
    if not 0 <= action < ACTION_COUNT:
        return f"There is no action {action}: actions run from 0 to {ACTION_COUNT - 1}."
    reason = why_illegal(action, view.phase, view.turns[view.seat], view.open_card, view.taken_card)
    return f"Seat {view.seat} cannot {ACTION_NAMES[action]} ({action}): {reason}."


def why_illegal(action: int, phase: int, turns: int, top: int | None, taken: int | None) -> str:
    starts_a_turn = action in (DRAW_CLOSED, TAKE_OPEN, DROP)
    if phase == Phase.DRAW and not starts_a_turn:
        return "a turn starts with a draw or a drop"
    if phase == Phase.DISCARD and starts_a_turn:
        return "it has drawn, and must discard or declare"
    if action == DROP:
        return f"the rules forbid a {'middle' if turns else 'first'} drop"
    if action == TAKE_OPEN:
        return "the open deck is empty" if top is None else "a discarded joker cannot be taken"
    if action == DECLARE:
        return "no finish card that it may use leaves a valid hand"
    if action == taken:
        return f"{CARD_NAMES[action]} was just taken from the open deck"
    return f"{CARD_NAMES[action]} is not in its hand"
