"""One piece of advice, as text for the terminal and as HTML for a notebook."""

from rummy_env import DRAW_CLOSED
from rummy_env.cards import ACTION_NAMES, RANKS
from rummy_env.files import printable
from rummy_env.render import cards_text, fans_of, listed, move_words
from rummy_env.render.html import (
    displays,
    heading,
    move_label,
    note,
    panel,
    solved_hand,
    table,
    tag,
)
from rummy_experiments.advice.answer import Advice
from rummy_experiments.reporting.figures import measured

EXPLAINED_MOVES = 3  # in the terminal, besides the best
_KEY = (
    "A higher value is better. The gap to the best move is known more exactly than the values are."
)
_HAND_KEY = (
    "Distance is how many cards you must swap to make the hand valid, and outs are the unseen "
    "cards that would lower it."
)


def advice_text(advice: Advice) -> str:
    hand = advice._hand
    assert hand is not None
    lines = [
        _verdict(advice),
        *_why_lines(advice),
        "",
        *(f"{name:<11} {figure}" for name, figure in _prospects(advice)),
        "",
        *_move_lines(advice),
        _KEY,
        "",
        f"{_hand_title(advice)}: {hand.points} points, distance {hand.distance} "
        f"(every {RANKS[hand.wild_rank]} is wild, and * is a joker)",
        *(
            f"  {fan.kind or 'loose':<16} {cards_text(fan.cards, hand.wild_rank)}"
            for fan in fans_of(hand)
        ),
        f"  {'outs':<16} {advice._outs_text}",
        _HAND_KEY,
        "",
        "Assumed",
        *(f"  {printable(sentence)}" for sentence in _assumed(advice)),
        "",
        _source(advice),
    ]
    return "\n".join(lines)


def hint_lines(advice: Advice) -> list[str]:
    """The advice in short, for a player at the table."""
    verdict, outs = _verdict(advice), f"Your outs are {advice._outs_text}."
    if _has_drawn(advice):
        outs = f"After that, your outs are {advice._outs_text}." if advice.distance else ""
    elif advice.advice == "play":
        is_draw = advice.moves[0].action == DRAW_CLOSED
        verdict += " Draw from the closed deck." if is_draw else " Take the open card."
    lines = verdict, *_why_lines(advice), *_move_lines(advice)[: 2 + EXPLAINED_MOVES], outs
    return [f"  {line}" for line in lines if line]


def _why_lines(advice: Advice) -> list[str]:
    others = advice.moves[1 : 1 + EXPLAINED_MOVES]
    return [f"  Why not {move_words(ACTION_NAMES[move.action])}? {move.reason}" for move in others]


def _move_lines(advice: Advice) -> list[str]:
    rows = _move_rows(advice)
    a, b, c = (max(len(row[column]) for row in rows) for column in range(3))
    return [f"{move:<{a}}  {value:>{b}}  {behind:>{c}}".rstrip() for move, value, behind, _ in rows]


@displays(Advice)
def advice_html(advice: Advice) -> str:
    hand, (headings, *rows) = advice._hand, _move_rows(advice)
    labels = (move_label(move.action, hand.wild_rank if hand else None) for move in advice.moves)
    moves = [(label, *row[1:]) for label, row in zip(labels, rows, strict=True)]
    return panel(
        heading(_verdict(advice)),
        *(tag("div", "", f"{name}: {figure}") for name, figure in _prospects(advice)),
        table(headings, moves, words=(0, 3)),
        note(_KEY),
        solved_hand(_hand_title(advice), hand) if hand else "",
        note(_HAND_KEY),
        note(" ".join(_assumed(advice))),
        note(_source(advice)),
    )


def _has_drawn(advice: Advice) -> bool:
    return all(move.action != DRAW_CLOSED for move in advice.moves)


def _verdict(advice: Advice) -> str:
    if _has_drawn(advice):
        best, *others = advice.moves
        level = [m.move.removeprefix("discard ") for m in others if m.behind <= m.behind_ci95]
        doubt = f" Too close to call: {listed(level)} may be as good." if level else ""
        return f"{best.move[0].upper()}{best.move[1:]}.{doubt}"
    choice = "drop" if advice.advice == "drop" else "play on"
    if advice.too_close:
        return f"Too close to call. If you must choose, {choice}."
    reason = ", for the better chance of the match" if advice.in_match and advice.drop_ev else ""
    return f"{choice.capitalize()}{reason}."


def _prospects(advice: Advice) -> list[tuple[str, str]]:
    """What playing on and dropping are worth, each under its name."""
    unit = "points" if advice.objective == "settlement" else "points, counting no winnings"
    worth = measured(advice.play_ev, advice.ci95, "+.1f")
    found = [("Playing on", f"{worth} {unit}; wins the deal {advice.win_chance:.0%} of the time")]
    if not _has_drawn(advice):
        price = "not allowed" if advice.drop_ev is None else f"{advice.drop_ev:+.0f} points"
        found.append(("Dropping", price))
    if advice.play_match_chance is not None and advice.drop_match_chance is not None:
        lead = advice.play_match_chance - advice.drop_match_chance
        wins = (
            f"won {advice.play_match_chance:.1%} of the time playing on, "
            f"{advice.drop_match_chance:.1%} dropping "
            f"(difference {measured(lead, advice.match_ci95, '+.1%')})"
        )
        found.append(("The match", wins))
    return found


def _move_rows(advice: Advice) -> list[tuple[str, str, str, str]]:
    """The headings, and then a row for each move."""
    unit, value, gap = ("Match won", ".1%", ".1%") if advice.in_match else ("Points", "+.1f", ".1f")
    return [("Move", unit, "Behind best", "Why not")] + [
        (
            move.move,
            measured(move.value, move.ci95 or None, value),
            measured(move.behind, move.behind_ci95, gap) if place else "",
            move.reason if place else "",
        )
        for place, move in enumerate(advice.moves)
    ]


def _hand_title(advice: Advice) -> str:
    return f"After '{advice.moves[0].move}'" if _has_drawn(advice) else "Best arrangement"


def _assumed(advice: Advice) -> list[str]:
    players = (
        f"You play on as the agent {advice.agent} does, and may drop later. "
        f"The opponents play as the agent {advice.opponents} does."
    )
    return [players, *advice.assumptions]


def _source(advice: Advice) -> str:
    if advice.playouts:
        return f"From {advice.playouts:,} roll-outs (simulated deals); ± is a 95% interval."
    return "From our neural networks' estimates; ± is a 95% interval, from their measured error."
