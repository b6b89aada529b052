"""The values of moves in a notebook."""

import pickle

from rummy_agents import move_values
from rummy_env import DRAW_CLOSED, TAKE_OPEN
from rummy_env.cards import ACTION_NAMES
from support.displays import Shown
from support.games import scripted


def test_values_are_listed_best_first_with_the_card_to_take():
    values = move_values(scripted().view("player_0"))
    best = values[TAKE_OPEN]
    headings, first, _, last = Shown(values).rows
    assert headings[1] == "Points" and first[:3] == ["take 9♣", f"{best:+.2f}", "best"]
    assert last[:3] == ["drop", "-20.00", f"{best + 20:.2f}"]


def test_discards_are_cards_with_the_jokers_marked_also_after_pickling():
    values = move_values(scripted(DRAW_CLOSED, match="pool101").view("player_0"))
    shown = Shown(pickle.loads(pickle.dumps(values)))
    assert [f"discard {name}" for name in shown.cards] == [ACTION_NAMES[each] for each in values]
    assert shown.jokers == ["7C"]
    assert [row[1] for row in shown.rows[:2]] == ["Match won", f"{max(values.values()):.1%}"]
