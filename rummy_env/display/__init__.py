"""HTML for notebooks: inline styles only, with no scripts and nothing to load."""

from rummy_env.display.cards import held_cards, move_label
from rummy_env.display.game import solved_hand, values_html
from rummy_env.display.markup import displays, heading, note, panel, table, tag

__all__ = [
    "displays",
    "heading",
    "held_cards",
    "move_label",
    "note",
    "panel",
    "solved_hand",
    "table",
    "tag",
    "values_html",
]
