import re
import sys

import pytest

import rummy_env
from rummy_env import DRAW_CLOSED, Status
from rummy_env.cards import CARD_NAMES
from rummy_env.record import Record
from support.games import rummy

# An opponent that never ends a deal, so that the person's moves decide it.
IDLE = """
import rummy_agents

class Idle(rummy_agents.Strategy):
    def choose(self, view):
        return 53 if 53 in view.legal_actions else view.events[-1].card
"""


@pytest.fixture
def play(tmp_path):
    (tmp_path / "idle.py").write_text(IDLE)

    def run(*lines, options=(), opponent=f"{tmp_path / 'idle.py'}:Idle:label=idle"):
        path = tmp_path / "game.json"
        typed = "".join(f"{line}\n" for line in lines)
        result = rummy("play", opponent, "--seed", 3, "--save", path, *options, typed=typed)
        assert result.exit_code == 0, result.output
        return result.stdout.translate(str.maketrans("♠♥♦♣", "SHDC")), Record.load(path)

    return run


def test_a_drop_ends_the_deal_and_is_saved(play):
    text, record = play("drop")
    assert "idle won 20 points as the last player left" in text
    assert record.names == ("You", "idle")
    assert record.replay()[-1].status[0] == Status.FIRST_DROP


def test_slips_cost_nothing(play):
    slips = ["", "drp", "KS", "declare", "q", "hint", "?", "table", "take zz", "\x1b[2J", "[/b]"]
    text, record = play(*slips, "d", "5X", "d", "drop", "declare", "AS 2S", "discard", "hint")
    assert record.moves == play("d")[1].moves
    assert record.moves[-1] == DRAW_CLOSED
    for complaint in ("Did you mean 'drop'", "'5X' is not a card", "you have drawn"):
        assert complaint in text
    assert "\x1b" not in text


def test_a_wrong_declaration_is_played_only_when_confirmed(play):
    options = ("--set", "mask_wrong_declarations=false")
    assert play("d", "declare", "", options=options)[1].replay()[-1].result is None
    _, record = play("d", "declare", "y", options=options)
    assert record.replay()[-1].result.points == (80, 0)


def test_the_opponents_cards_are_never_printed(play):
    text, record = play("d", "quit")
    snapshot = record.replay()[-1]
    printed = set(re.findall(r"\w+", text))
    assert {CARD_NAMES[card] for card in snapshot.hands[0]} <= printed
    hidden = (*snapshot.hands[1], *snapshot.closed_deck)
    assert not printed & {CARD_NAMES[card] for card in hidden}


def test_a_person_who_follows_the_hints_wins(play, monkeypatch):
    def follow_hints(prompt):
        sys.stdout.flush()
        shown = sys.stdout.buffer.getvalue().decode()
        if prompt.startswith("You can declare"):
            return "declare"
        if prompt.startswith("Discard"):
            return re.findall(r"  Discard (\S+)\.", shown)[-1]
        return "t" if "Take the open" in "".join(shown.splitlines()[-6:]) else "d"

    monkeypatch.setattr("builtins.input", follow_hints)
    text, record = play(options=["--hints"])
    assert "You declared and won" in text
    assert record.replay()[-1].result.ending == rummy_env.Ending.DECLARED


def test_a_match_at_a_full_table_is_played_to_its_end(play):
    options = ("--players", 6, "--seat", 4, "--set", "match=pool101")
    text, record = play(*["drop"] * 6, opponent="mindist", options=options)
    assert record.names[4] == "You"
    assert record.replay()[-1].result.match_winners
    assert "Score sheet" in text and "won the match" in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["mindsit"], "mindist"),
        (["--seat", 2], "--seat"),
        (["mindist", "mindist", "--players", 2], "no room"),
        (["mindist", "--save", "."], "folder"),
    ],
)
def test_bad_options_are_refused_before_the_deal(arguments, cause):
    result = rummy("play", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
