import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rummy_env import DECLARE, DRAW_CLOSED, DROP, Rules
from rummy_env.record import Record
from support import SAMPLES
from support.games import played, scripted

MATCH = SAMPLES / "record-v1-match.json"
SCRIPTED = SAMPLES / "record-v1-scripted.json"
fuzz = settings(derandomize=True, database=None, deadline=None, max_examples=300)


@pytest.fixture
def saved():
    return json.loads(MATCH.read_text())


@pytest.mark.parametrize(
    "game",
    [
        {},
        {"players": 6, "drop_chance": 0.1},
        {"agent": "random", "max_turns": 30},  # long enough to reshuffle
        {"rules": Rules.preset("online", players=3, match="deals2"), "drop_chance": 0.1},
        {"players": 3, "match": "pool101", "options": {"standing": [70, 101, 50], "deal_id": 9}},
        {"options": {"deal": {"hands": [None, [0, 1]], "cut": 52, "closed": "K♠ Q♠"}}},
    ],
)
def test_a_saved_game_replays_through_every_position(game, tmp_path):
    seen = []
    env = played(5, watch=lambda env: seen.append(env.snapshot()), **game)
    env.record().save(tmp_path / "game.json")
    record = Record.load(tmp_path / "game.json")
    assert record == env.record()
    replayed = record.replay()
    assert [snapshot for snapshot in replayed if not snapshot.result] == seen
    assert [snapshot.result for snapshot in replayed if snapshot.result] == env.sheet


def test_forfeits_wrong_declarations_and_unfinished_games_are_kept():
    env = scripted(
        0, DRAW_CLOSED, DECLARE, players=4, on_illegal="forfeit", mask_wrong_declarations=False
    )
    values = env.record().to_dict()
    assert values["moves"] == ["0 forfeit", "1 draw KC", "1 declare"]
    assert Record.from_dict(values).replay()[-1] == env.snapshot()


def test_records_of_version_1_still_open():
    assert Record.load(MATCH).replay()[-1].result.scores == (-88, 160, -72)
    record = Record.load(SCRIPTED)
    assert (record.names, record.replay()[-1].result.points) == (("North", "South"), (0, 80))


def test_a_record_saved_again_on_windows_opens(saved, tmp_path):
    shouted = {key.upper(): value for key, value in saved.items()}
    shouted["MOVES"] = [move.swapcase() for move in saved["moves"]]
    text = json.dumps(shouted, indent=4).replace("\n", "\r\n")
    (tmp_path / "game.json").write_bytes(text.encode("utf-16"))
    assert Record.load(tmp_path / "game.json") == Record.load(MATCH)


def test_a_record_written_by_hand_needs_no_checks():
    values = {"format": "rummy-env record", "version": 1, "rules": {}, "seed": 0}
    values |= {"deal": {"first": 1, "open": "9C"}, "moves": ["1 take 9♣"]}
    assert Record.from_dict(values).replay()[-1].taken_card == 47


def test_any_move_that_is_lost_or_changed_is_named(saved):
    for place, move in enumerate(saved["moves"]):
        seat = move.split()[0]
        for others in ([], [f"{seat} forfeit"], ["nonsense"]):
            moves = [*saved["moves"][:place], *others, *saved["moves"][place + 1 :]]
            with pytest.raises(ValueError, match=rf"^Move {place + 1}\b"):
                Record.from_dict(saved | {"moves": moves})


def test_a_move_after_the_end_is_named(saved):
    with pytest.raises(ValueError, match=rf"Move {len(saved['moves']) + 1} .* already over"):
        Record.from_dict(saved | {"moves": [*saved["moves"], "0 drop"]})


def test_an_illegal_move_is_named_with_its_reason():
    with pytest.raises(ValueError, match=r"Move 2 fails.*must discard"):
        Record(Rules(), seed=0, moves=[DRAW_CLOSED, DROP]).replay()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 4}, "not those that the record was saved with"),
        ({"deal_id": 1}, "not those that the record was saved with"),
        ({"standing": [-5, 5, 0]}, "not those that the record was saved with"),
        ({"rules": {"players": 3, "match": "deals3", "max_turns": 49}}, "not those"),
        ({"seed": 4, "checks": None}, "Move 1 fails"),
        ({"points": [[0, 0, 0]]}, "its moves make them"),
        ({"version": 2}, "version 2.*upgrade rummy-env"),
        ({"format": "other"}, 'lacks "format": "rummy-env record"'),
        ({"sead": 3}, "Did you mean 'seed'"),
        ({"moves": None}, "has no 'moves'"),
        ({"moves": ["0 drop"] * 1_000_001}, "at most 1,000,000"),
    ],
)
def test_a_record_of_another_game_is_refused(saved, change, cause):
    with pytest.raises(ValueError, match=cause):
        Record.from_dict(saved | change)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=6), inner, max_size=3)
    ),
    max_leaves=5,
)


@fuzz
@given(st.data())
def test_a_record_with_any_value_replaced_is_refused_or_the_same_game(data):
    values = json.loads(SCRIPTED.read_text())
    original = Record.from_dict(copy.deepcopy(values))
    holder, key = values, data.draw(st.sampled_from(list(values)))
    while isinstance(holder[key], dict | list) and data.draw(st.booleans()):
        holder = holder[key]
        key = data.draw(
            st.sampled_from(list(holder if isinstance(holder, dict) else range(len(holder))))
        )
    holder[key] = data.draw(JSON)
    try:
        record = Record.from_dict(values)
    except ValueError as error:
        assert str(error).isprintable()
    else:
        assert record.replay() == original.replay()


@fuzz
@given(st.integers(0, SCRIPTED.stat().st_size), st.integers(0, 8), st.binary(max_size=4))
def test_a_file_with_any_bytes_damaged_is_refused_or_the_same_game(
    tmp_path_factory, place, lost, inserted
):
    content, path = SCRIPTED.read_bytes(), tmp_path_factory.getbasetemp() / "damaged.json"
    path.write_bytes(content[:place] + inserted + content[place + lost :])
    try:
        record = Record.load(path)
    except ValueError as error:
        assert "damaged.json" in str(error)
    else:
        assert record.replay() == Record.load(SCRIPTED).replay()
