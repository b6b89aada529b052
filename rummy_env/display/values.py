"""What each move is worth, with a bar for how far it lies behind the best."""

from collections.abc import Mapping

from rummy_env.display.cards import move_label
from rummy_env.display.markup import note, panel, table, tag

LONGEST_BAR = 120  # pixels


def values_html(
    values: Mapping[int, float], as_chances: bool, wild_rank: int | None, open_card: int | None
) -> str:
    best = max(values.values(), default=0.0)
    widest = best - min(values.values(), default=0.0)
    unit, style, gap = ("Match won", ".1%", ".1%") if as_chances else ("Points", "+z.2f", ".2f")
    rows = []
    for action, value in values.items():
        width = LONGEST_BAR * (best - value) / (widest or 1)
        bar = tag("div", f"width:{width:.0f}px;height:8px;background:#d9822b")
        behind = format(best - value, gap) if value < best else "best"
        rows.append((move_label(action, wild_rank, open_card), format(value, style), behind, bar))
    return panel(
        table(("Move", unit, "Behind", ""), rows, words=(0, 3)),
        note("If everyone then plays as ppo does. Higher is better."),
    )
