import json
import shlex
import signal

import polars as pl
import pytest

from rummy_env import DRAW_CLOSED, DROP, TAKE_OPEN, InputError, Record, parse_cards
from rummy_experiments import review
from rummy_experiments.play.saving import Saver
from support.games import rummy
from support.sittings import Person

HAND = "4S 5S 6S 9H 10H JH KS KD KC 2H 2C 8D QC"
DEAL = {"hands": [HAND], "cut": "7D", "open": "3C", "closed": "QD", "first": 0}
FIVE, EIGHT = parse_cards("5S 8D")
READERS = {".csv": pl.read_csv, ".jsonl": pl.read_ndjson, ".parquet": pl.read_parquet}


def drops(person):
    return DROP


def finish(person):
    return person.sitting._saver.finish(person.sitting.games)


@pytest.mark.parametrize("suffix", READERS)
def test_a_log_keeps_every_game_and_marks_the_moves_with_help(tmp_path, suffix):
    path = tmp_path / f"games{suffix}"
    person = Person("mindist", players=3, deal=DEAL, save=path)
    person.send("move", action=DRAW_CLOSED)
    person.send("move", action=FIVE)
    person.send("move", action=EIGHT)
    person.send("skip")
    person.send("hint")
    person.play_deal(drops)
    person.send("next")
    person.play_deal(drops)
    Person(save=path).play_deal(drops)  # on another day, at another table size

    rows = READERS[suffix](path).fill_null("").filter(player="You")
    assert rows["game"].n_unique() == 3
    assert rows.select("event", "helped", "first_choice")[1:4].rows() == [
        ("draw", "", ""),
        ("discard", "stopped", "discard 5S"),
        ("drop", "hint", ""),
    ]
    moves = review(path)
    assert moves.filter(player="You")["helped"].to_list() == [False, True, True, False, False]
    assert set(moves["player"]) == {"You", "mindist"} and moves["helped"].sum() == 2


@pytest.mark.parametrize("draw", [DRAW_CLOSED, TAKE_OPEN])
def test_a_hint_on_the_draw_also_marks_the_discard_that_it_may_name(draw):
    person = Person(deal=DEAL | {"open": "2D"})
    person.send("hint")
    person.send("insist", action=draw)
    person.send("insist", action=EIGHT)
    assert [decision.helped for decision in person.game.decisions.values()] == ["hint", "hint"]


@pytest.mark.slow
def test_training_imitates_only_the_moves_that_the_person_made_alone(tmp_path, no_export):
    person = Person(save=tmp_path / "games.csv", settings={"tutor": "hints"})
    person.play_deal(lambda person: DRAW_CLOSED if DRAW_CLOSED in person.legal else person.hinted())
    alone = sum(not decision.helped for decision in person.game.decisions.values())
    options = "--player", "You", "--out", tmp_path / "run", "--workers", 1, "--json"
    result = rummy("train", "--init", tmp_path / "games.csv", *options)
    assert 0 < alone < len(person.game.decisions)
    assert json.loads(result.stdout)["imitation"]["decisions"] == alone


def test_the_printed_command_reviews_a_match_that_was_left_in_mid_deal(tmp_path):
    rules = {"match": "pool101", "first_drop": 15, "deal_show": True}
    person = Person(save=tmp_path / "my games.csv", **rules)
    for _ in range(2):
        person.play_deal(drops)
        person.send("next")
    person.send("skip")
    person.send("insist", action=DRAW_CLOSED)
    message, _, command = finish(person).partition(": rummy ")
    assert "unfinished" in message
    assert pl.read_csv(tmp_path / "my games.csv")["event"][-1] == "draw"
    summary = json.loads(rummy(*shlex.split(command), "--json").stdout)
    assert summary["deals"] == 2 and summary["rules"].items() >= rules.items()


def test_each_record_gets_a_file_and_no_other_file_is_replaced(tmp_path):
    (tmp_path / "game-2.json").write_text("mine")
    person = Person(save=tmp_path / "game.json")
    for _ in range(2):
        person.play_deal(drops)
        person.send("next")
    finish(person)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "game-2.json",
        "game-3.json",
        "game.json",
    ]
    assert (tmp_path / "game-2.json").read_text() == "mine"
    assert [Record.load(tmp_path / name).deal_id for name in ("game.json", "game-3.json")] == [0, 1]


def test_a_game_without_a_move_replaces_no_record(tmp_path):
    Person(save=tmp_path / "game.json").play_deal(drops)
    assert "nothing was saved" in finish(Person(save=tmp_path / "game.json"))
    assert DROP in Record.load(tmp_path / "game.json").moves


def test_a_second_ctrl_c_does_not_cut_the_last_save_short(tmp_path, monkeypatch):
    def interrupted(*arguments, save=Saver.save):
        signal.raise_signal(signal.SIGINT)
        save(*arguments)

    monkeypatch.setattr(Saver, "save", interrupted)
    rummy("play", "mindist", "--seed", 3, "--save", tmp_path / "game.json", typed="drop\n")
    assert DROP in Record.load(tmp_path / "game.json").moves


def test_two_tables_can_add_to_one_log(tmp_path):
    people = [Person(save=tmp_path / "games.csv") for _ in range(2)]
    for person in people * 2:
        person.play_deal(drops)
        person.send("next")
    assert pl.read_csv(tmp_path / "games.csv")["game"].n_unique() == 4


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: "name,age\nAsha,31\n", "not as rummy play wrote it"),
        (lambda text: text.replace("rules\n", "rules,notes\n", 1), "not as rummy play wrote it"),
        (lambda text: f"My games\n{text}", "not as rummy play wrote it"),
        (lambda text: text.replace("default", "online"), "other rules"),
    ],
)
def test_a_file_that_would_lose_something_is_refused_before_the_deal(tmp_path, change, cause):
    path = tmp_path / "games.csv"
    Person(save=path).play_deal(drops)
    path.write_text(text := change(path.read_text()))
    with pytest.raises(InputError, match=cause):
        Person(save=path)
    assert path.read_text() == text


def test_games_that_cannot_be_saved_in_their_file_are_saved_elsewhere(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    person = Person(save=tmp_path / "games.csv")
    (tmp_path / "games.csv").mkdir()
    person.play_deal(drops)
    assert "not saved" in person.send("look")["notice"]
    (saved,) = (finish(person), *tmp_path.glob("rummy-*/games.csv"))[1:]
    assert review(saved).filter(player="You")["move"].to_list() == ["drop"]


def test_the_terminal_adds_to_a_log_too(tmp_path):
    path = tmp_path / "games.jsonl"
    for typed in ("hint\ndrop\n", "drop\n"):
        assert rummy("play", "mindist", "--seed", 3, "--save", path, typed=typed).exit_code == 0
    assert review(path).filter(player="You")["helped"].to_list() == [True, False]
