"""One piece of advice in a notebook."""

from rummy_env.display import heading, move_label, note, panel, solved_hand, table, tag
from rummy_experiments.advice import text
from rummy_experiments.advice.answer import Advice


def advice_html(advice: Advice) -> str:
    hand = advice._hand
    parts: list[str] = [heading(text.verdict(advice))]
    parts += [tag("div", "", f"{name}: {figure}") for name, figure in text.prospects(advice)]
    if advice.moves:
        headings, *rows = text.move_rows(advice)
        wild_rank = None if hand is None else hand.wild_rank
        labels = (move_label(move.action, wild_rank) for move in advice.moves)
        shown = [(label, *row[1:]) for label, row in zip(labels, rows, strict=True)]
        parts.append(table(headings, shown, words=(0, 3)))
    if hand is not None:
        parts.append(solved_hand(text.hand_title(advice), hand))
    return panel(*parts, note(" ".join(text.assumed(advice))), note(text.source(advice)))
