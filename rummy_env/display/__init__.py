"""HTML for notebooks: inline styles only, with no scripts and nothing to load.

Import it inside `_repr_html_`, so that only a notebook pays for it.
"""

from rummy_env.display.cards import held_cards, move_label
from rummy_env.display.game import hand_html, solved_hand, standing_html, view_html
from rummy_env.display.markup import heading, note, panel, table, tag
from rummy_env.display.values import values_html

__all__ = [
    "hand_html",
    "heading",
    "held_cards",
    "move_label",
    "note",
    "panel",
    "solved_hand",
    "standing_html",
    "table",
    "tag",
    "values_html",
    "view_html",
]
