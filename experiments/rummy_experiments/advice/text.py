"""One piece of advice in plain text."""

from rummy_env import DRAW_CLOSED
from rummy_env.analysis import Hand
from rummy_env.files import printable
from rummy_env.render import cards_text, fans_of
from rummy_experiments.advice.answer import Advice, Move
from rummy_experiments.hand.report import outs_text
from rummy_experiments.reporting.wording import measured


def advice_text(advice: Advice, hand: Hand) -> str:
    unit = "points" if advice.objective == "settlement" else "points, counting no winnings"
    has_drawn = bool(advice.moves) and DRAW_CLOSED not in [move.action for move in advice.moves]
    lines = [
        _best_move(advice) if has_drawn else _headline(advice),
        "",
        f"Playing on  {measured(advice.play_ev, advice.ci95, '+.1f')} {unit}; "
        f"wins the deal {advice.win_chance:.0%} of the time",
    ]
    if not has_drawn:
        price = "not allowed" if advice.drop_ev is None else f"{advice.drop_ev:+.0f}"
        lines.append(f"Dropping    {price}")
    if advice.play_match_chance is not None and advice.drop_match_chance is not None:
        lead = advice.play_match_chance - advice.drop_match_chance
        gap = measured(lead, advice.match_ci95, "+.1%")
        lines.append(
            f"The match   won {advice.play_match_chance:.1%} of the time playing on, "
            f"{advice.drop_match_chance:.1%} dropping (difference {gap})"
        )
    which = "That leaves" if has_drawn else "Best arrangement"
    lines += [
        *_moves(advice),
        "",
        f"{which}: {hand.points} points, distance {hand.distance} (* is a joker)",
    ]
    lines += [
        f"  {fan.kind or 'loose':<16} {cards_text(fan.cards, hand.wild_rank)}"
        for fan in fans_of(hand)
    ]
    lines += [f"  {'outs':<16} {outs_text(hand)}", "", "Assumed"]
    players = f"Your play: {advice.agent}, which may drop later. Opponents: {advice.opponents}."
    lines += [f"  {printable(sentence)}" for sentence in (players, *advice.assumptions)]
    if advice.playouts:
        return "\n".join([*lines, "", f"From {advice.playouts:,} roll-outs; ± is a 95% interval."])
    source = "values of moves, which give" if advice.moves else "fitted model, which gives"
    return "\n".join([*lines, "", f"From the {source} no interval."])


def _moves(advice: Advice) -> list[str]:
    if not advice.moves:
        return []
    unit, value, gap = ("Match won", ".1%", ".1%") if advice.in_match else ("Points", "+.1f", ".1f")
    rows = [("Move", unit, "Behind", "Why")] + [
        (
            move.move,
            measured(move.value, move.ci95 or None, value),
            measured(move.behind, move.behind_ci95, gap) if place else "",
            move.reason,
        )
        for place, move in enumerate(advice.moves)
    ]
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
    verdict = "drop" if advice.advice == "drop" else "play on"
    if advice.too_close:
        return f"Too close to call. If you must choose, {verdict}."
    reason = ", for the better chance of the match" if advice.in_match and advice.drop_ev else ""
    return f"{verdict.capitalize()}{reason}."
