"""One piece of advice in plain text. A notebook's display uses the same words."""

from rummy_env import DRAW_CLOSED
from rummy_env.analysis import Hand
from rummy_env.files import printable
from rummy_env.render import cards_text, fans_of
from rummy_experiments.advice.answer import Advice, Move
from rummy_experiments.hand.report import outs_text
from rummy_experiments.reporting.wording import measured


def advice_text(advice: Advice, hand: Hand) -> str:
    lines = [
        verdict(advice),
        "",
        *(f"{name:<11} {figure}" for name, figure in prospects(advice)),
        *_moves(advice),
        "",
        f"{hand_title(advice)}: {hand.points} points, distance {hand.distance} (* is a joker)",
    ]
    lines += [
        f"  {fan.kind or 'loose':<16} {cards_text(fan.cards, hand.wild_rank)}"
        for fan in fans_of(hand)
    ]
    lines += [f"  {'outs':<16} {outs_text(hand)}", "", "Assumed"]
    lines += [f"  {printable(sentence)}" for sentence in assumed(advice)]
    return "\n".join([*lines, "", source(advice)])


def verdict(advice: Advice) -> str:
    return _best_move(advice) if _has_drawn(advice) else _headline(advice)


def prospects(advice: Advice) -> list[tuple[str, str]]:
    """What playing on and dropping are worth, each under its name."""
    unit = "points" if advice.objective == "settlement" else "points, counting no winnings"
    worth = measured(advice.play_ev, advice.ci95, "+.1f")
    found = [("Playing on", f"{worth} {unit}; wins the deal {advice.win_chance:.0%} of the time")]
    if not _has_drawn(advice):
        price = "not allowed" if advice.drop_ev is None else f"{advice.drop_ev:+.0f}"
        found.append(("Dropping", price))
    if advice.play_match_chance is not None and advice.drop_match_chance is not None:
        lead = advice.play_match_chance - advice.drop_match_chance
        gap = measured(lead, advice.match_ci95, "+.1%")
        chances = (
            f"won {advice.play_match_chance:.1%} of the time playing on, "
            f"{advice.drop_match_chance:.1%} dropping (difference {gap})"
        )
        found.append(("The match", chances))
    return found


def move_rows(advice: Advice) -> list[tuple[str, str, str, str]]:
    """The headings, and then a row for each move."""
    unit, value, gap = ("Match won", ".1%", ".1%") if advice.in_match else ("Points", "+.1f", ".1f")
    return [("Move", unit, "Behind", "Why")] + [
        (
            move.move,
            measured(move.value, move.ci95 or None, value),
            measured(move.behind, move.behind_ci95, gap) if place else "",
            move.reason,
        )
        for place, move in enumerate(advice.moves)
    ]


def hand_title(advice: Advice) -> str:
    return "That leaves" if _has_drawn(advice) else "Best arrangement"


def assumed(advice: Advice) -> list[str]:
    players = f"Your play: {advice.agent}, which may drop later. Opponents: {advice.opponents}."
    return [players, *advice.assumptions]


def source(advice: Advice) -> str:
    if advice.playouts:
        return f"From {advice.playouts:,} roll-outs; ± is a 95% interval."
    model = "values of moves, which give" if advice.moves else "fitted model, which gives"
    return f"From the {model} no interval."


def _has_drawn(advice: Advice) -> bool:
    return bool(advice.moves) and DRAW_CLOSED not in [move.action for move in advice.moves]


def _moves(advice: Advice) -> list[str]:
    if not advice.moves:
        return []
    rows = move_rows(advice)
    a, b, c = (max(len(row[column]) for row in rows) for column in range(3))
    return ["", *(f"{row[0]:<{a}}  {row[1]:>{b}}  {row[2]:>{c}}  {row[3]}" for row in rows)]


def _is_level(move: Move) -> bool:
    return move.behind_ci95 is not None and move.behind <= move.behind_ci95


def _best_move(advice: Advice) -> str:
    best, *others = advice.moves
    level = [move.move.removeprefix("discard ") for move in others if _is_level(move)]
    doubt = f" Too close to call against {', '.join(level)}." if level else ""
    return f"{best.move[0].upper()}{best.move[1:]}.{doubt}"


def _headline(advice: Advice) -> str:
    choice = "drop" if advice.advice == "drop" else "play on"
    if advice.too_close:
        return f"Too close to call. If you must choose, {choice}."
    reason = ", for the better chance of the match" if advice.in_match and advice.drop_ev else ""
    return f"{choice.capitalize()}{reason}."
