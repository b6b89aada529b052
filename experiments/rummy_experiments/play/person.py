"""Asking the person for a move. Nothing is played until a line names a legal one."""

from rummy_env import (
    DECLARE,
    DRAW_CLOSED,
    DROP,
    TAKE_OPEN,
    InputError,
    Phase,
    View,
    analyze,
    is_joker,
)
from rummy_env.actions import ACTION_NAMES
from rummy_env.analysis import Hand, rank_discards
from rummy_env.cards import CARD_NAMES, RANKS
from rummy_env.files import quote, suggest
from rummy_env.render import Scene, cards_text, counted, seat_lines
from rummy_env.text import as_card
from rummy_env.view import refusal
from rummy_experiments.hand.report import discard_lines, outs_text
from rummy_experiments.play.screen import Screen

HELP = """\
  d, draw     draw from the closed deck       hint    what the solver sees
  t, take     take the open card              table   show the table again
  drop        leave this deal, at a price     help    this list
  ks, 10h     discard that card               quit    stop playing
  declare     finish with a valid hand
[Square brackets] hold a meld that is free, (round ones) a meld that still counts."""

HINTED_DISCARDS = 4

# Moves that end the deal have no short form, so that no slip of a finger plays one.
_MOVES = {
    **dict.fromkeys(("d", "draw", "c", "closed", "draw closed"), DRAW_CLOSED),
    **dict.fromkeys(("t", "take", "o", "open", "take open", "draw open"), TAKE_OPEN),
    "drop": DROP,
    "declare": DECLARE,
}
_COMMANDS = ("draw", "take", "drop", "discard", "declare", "hint", "table", "help", "quit")


def _ranked_discards(
    view: View, cards: tuple[int, ...], kept: int | None
) -> list[tuple[int, Hand]]:
    ranked = rank_discards(cards, RANKS[view.wild_rank], view.rules.scoring, view.rules.max_points)
    return [(card, hand) for card, hand in ranked if card != kept or view.rules.throw_back]


def hint_lines(view: View) -> list[str]:
    """The solver's facts about this decision. They use nothing but the person's own view."""
    if view.phase == Phase.DISCARD:
        ranked = _ranked_discards(view, view.hand, view.taken_card)
        card, after = ranked[0]
        outs = [] if after.valid else [f"  Outs without {CARD_NAMES[card]}: {outs_text(after)}."]
        return discard_lines(ranked[:HINTED_DISCARDS]) + outs
    hand = analyze(view.hand, RANKS[view.wild_rank], view.rules.scoring, view.rules.max_points)
    lines = [f"  Outs: {outs_text(hand)}."]
    if hand.valid:
        lines = ["  Your hand is valid: draw, and then declare."]
    if TAKE_OPEN in view.legal_actions and view.open_card is not None:
        card, after = _ranked_discards(view, (*view.hand, view.open_card), view.open_card)[0]
        verdict = "is an out" if after.distance < hand.distance else "brings you no closer"
        lines.append(
            f"  {CARD_NAMES[view.open_card]} {verdict}: take it and discard {CARD_NAMES[card]} "
            f"for distance {after.distance} and {counted(after.points, 'point')}."
        )
    return lines


def _can_win(view: View) -> bool:
    return (
        view.phase == Phase.DISCARD
        and _ranked_discards(view, view.hand, view.taken_card)[0][1].valid
    )


def _prompt(view: View) -> str:
    if view.phase == Phase.DISCARD:
        return (
            "You can declare! Type declare, or a card> " if _can_win(view) else "Discard a card> "
        )
    choices = ["[d]raw"]
    if TAKE_OPEN in view.legal_actions and view.open_card is not None:
        choices.append(f"[t]ake {cards_text([view.open_card], view.wild_rank)}")
    if DROP in view.legal_actions:
        choices.append(f"drop for {view.drop_price}")
    return f"{', '.join(choices)}, hint> "


def _typed_action(line: str, view: View) -> int:
    command = " ".join(line.lower().split())
    if command in _MOVES:
        return _MOVES[command]
    verb, _, rest = command.partition(" ")
    if verb in ("t", "take") and as_card(rest) == view.open_card:
        return TAKE_OPEN
    if verb == "declare":
        raise InputError("Type only declare: it picks the finish card itself.")
    if command == "discard":
        raise InputError("Name the card, as in: discard KS")
    try:
        return as_card(rest if verb in ("d", "discard", "throw") else line.strip())
    except InputError:
        guess = suggest(verb, _COMMANDS) if verb not in _COMMANDS else ""
        if view.phase == Phase.DISCARD and not guess:
            raise
        raise InputError(f"{quote(line.strip())} is no move.{guess or ' Type help.'}") from None


def _why_not(action: int, view: View) -> str:
    reason = refusal(view, action).partition(": ")[2]
    for of_a_seat, to_a_person in (("it has", "you have"), ("it may", "you may"), ("its", "your")):
        reason = reason.replace(of_a_seat, to_a_person)
    return f"You cannot {ACTION_NAMES[action]}: {reason}"


def _second_thought(action: int, view: View) -> str | None:
    """A question for a legal move that is seldom meant."""
    if action == DECLARE and not _can_win(view):
        return f"Your hand is not valid, so this costs {view.rules.wrong_declaration}. Declare?"
    if view.phase == Phase.DISCARD and action != DECLARE:
        if _can_win(view):
            return "You could declare and win. Discard instead?"
        if is_joker(action, view.wild_rank):
            return f"{CARD_NAMES[action]} is a joker. Discard it?"
    return None


def ask_move(view: View, scene: Scene, screen: Screen, hints: bool) -> int | None:
    """A legal action, or None if the person has stopped playing."""
    if view.phase == Phase.DRAW:
        screen.table(scene)
    else:
        screen.say(seat_lines(scene.seats[view.seat], view.wild_rank))
    if hints:
        screen.say(hint_lines(view))
    prompt = _prompt(view)
    while True:
        line = input(prompt)
        match line.strip().lower():
            case "":
                pass
            case "quit" | "exit":
                return None
            case "q":
                screen.complain("To stop, type quit. A queen needs its suit, as in QS.")
            case "?" | "help":
                screen.say(HELP)
            case "h" | "hint" | "hints":
                screen.say(hint_lines(view))
            case "table" | "hand":
                screen.table(scene)
                screen.sheet(scene)
            case _:
                try:
                    action = _typed_action(line, view)
                    if action not in view.legal_actions:
                        raise InputError(_why_not(action, view))
                except InputError as error:
                    screen.complain(str(error))
                    continue
                question = _second_thought(action, view)
                if question is None or input(f"{question} [y/N] ").strip().lower() in ("y", "yes"):
                    return action
