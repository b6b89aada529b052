import dataclasses
import random
import subprocess
import sys

import numpy as np
import pytest
from pettingzoo.test import render_test

import rummy_env
from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN, analyze, parse_cards
from rummy_env.render import render_image, render_text
from rummy_env.render.scene import build_scene
from support.games import NEAR_WIN, played, scripted

KC, THREE_C = parse_cards("KC 3C")


@pytest.mark.parametrize("settings", [{"players": 2}, {"players": 6, "match": "pool101"}])
def test_pettingzoos_render_test_passes(settings):
    render_test(lambda **options: rummy_env.env(**settings, **options))


def test_the_text_shows_piles_melds_jokers_and_scores():
    assert scripted(TAKE_OPEN, DECLARE, render_mode="ansi").render() == (
        "Indian Rummy, 2 players\n"
        "Cut card:    7D, so every 7 is wild (* is a joker)\n"
        "Closed deck: 25 cards\n"
        "Open deck:   empty\n"
        "Finish card: KD\n"
        "\n"
        "  player_0: wins 80, distance 0, 0 points\n"
        "    [AS 2S 3S] [4H 5H 7C*] [9S 9H 9C 9D] [JH JC JD]\n"
        "  player_1: pays 80, distance 4, 80 points\n"
        "    (8S 8H 8D) 4S 6S 10S QS 2H 10H QH 2D 4D 6D\n"
        "\n"
        "player_0 declared and won 80 points."
    )


@pytest.mark.parametrize("players", range(2, 7))
def test_every_ending_renders_at_every_table_size(players):
    others = players - 1
    one_round = [move for card in parse_cards("KC 3C 4C 5C 6C 8C")[:players] for move in (53, card)]
    deal = NEAR_WIN | {"closed": "KC 3C 4C 5C 6C 8C"}
    endings = {
        "declared and won": ([TAKE_OPEN, DECLARE], {}),
        "first drop": ([DROP] * others, {}),
        "middle drop": ([*one_round, *[DROP] * others], {}),
        "Showdown": (one_round, {"max_turns": 1}),
        "wrong declaration": ([DRAW_CLOSED, DECLARE], {"mask_wrong_declarations": False}),
        "forfeit": ([DECLARE], {"on_illegal": "forfeit"}),
    }
    pictures = set()
    for words, (actions, settings) in endings.items():
        snapshot = scripted(*actions, deal=deal, players=players, **settings).snapshot()
        assert words in render_text(snapshot)
        picture = render_image(snapshot)
        assert (picture.shape, picture.dtype) == ((720, 1280, 3), np.uint8)
        pictures.add(picture.tobytes())
    assert len(pictures) == len(endings)


@pytest.mark.parametrize("players", [2, 4, 6])
def test_each_hand_is_shown_whole_with_the_solvers_figures(players):
    for snapshot in played(players, players=players, drop_chance=0.05).record().replay():
        for cards, seat in zip(snapshot.hands, build_scene(snapshot).seats, strict=True):
            assert sorted(card for fan in seat.hand.fans for card in fan.cards) == sorted(cards)
            if len(cards) == 13:
                hand = analyze(cards, rummy_env.format_cards([snapshot.cut_card]))
                assert (seat.hand.distance, seat.hand.points) == (hand.distance, hand.points)


def with_other_hidden_cards(snapshot, viewer, rng):
    def other(cards):
        return tuple(rng.sample(range(53), len(cards)))

    return dataclasses.replace(
        snapshot,
        hands=tuple(h if seat == viewer else other(h) for seat, h in enumerate(snapshot.hands)),
        closed_deck=tuple(rng.randrange(53) for _ in snapshot.closed_deck),
        events=tuple(
            event._replace(card=rng.randrange(53))
            if event.kind == "draw" and event.seat != viewer
            else event
            for event in snapshot.events
        ),
    )


def test_one_seats_view_does_not_depend_on_hidden_cards():
    rng = random.Random(0)
    for snapshot in played(1, players=4, drop_chance=0.05).record().replay()[:-1]:
        for viewer in range(4):
            changed = with_other_hidden_cards(snapshot, viewer, rng)
            assert build_scene(changed, viewer=viewer) == build_scene(snapshot, viewer=viewer)
        assert render_text(changed) != render_text(snapshot)
    assert np.array_equal(render_image(changed, seat=3), render_image(snapshot, seat=3))


def test_only_hands_that_are_scored_are_turned_up_at_the_end():
    def shown(*actions):
        scene = build_scene(scripted(*actions, players=3).snapshot(), viewer=2)
        return [seat.hand is not None for seat in scene.seats]

    assert shown(DRAW_CLOSED, KC, DROP, DROP) == [False, False, True]
    deal = NEAR_WIN | {"closed": "KC 3C 9C"}
    env = scripted(53, KC, DROP, 53, THREE_C, 53, DECLARE, deal=deal, players=3)
    seats = build_scene(env.snapshot(), viewer=2).seats
    assert [seat.hand is not None for seat in seats] == [True, False, True]


def test_the_score_sheet_lists_each_deal_and_who_is_out():
    env = rummy_env.env(players=3, match="pool101", render_mode="ansi")
    standing = {"scores": [90, 10, 0], "deals_played": 4}
    env.reset(seed=0, options={"standing": standing, "deal": {"first": 0}})
    for action in (DROP, DROP):
        env.step(action)
    text = env.render()
    assert "Pool 101, deal 6" in text
    assert "player_0: out of the match" in text
    assert [line.split() for line in text.split("\n")[-2:]] == [
        ["5", "20", "20", "0"],
        ["Total", "110", "30", "0"],
    ]
    assert render_image(env.snapshot(), env.sheet).shape == (720, 1600, 3)


def test_a_long_match_shows_its_last_deals_and_its_winner():
    env = played(match="deals30", max_turns=1)
    text = render_text(env.snapshot(), env.sheet)
    assert f"player_{env.sheet[-1].match_winners[0]} won the match" in text
    assert [line.split()[0] for line in text.split("\n")[-12:]] == [
        "...",
        *map(str, range(21, 31)),
        "Total",
    ]


def test_names_cannot_control_the_terminal():
    assert "\\x1b[2J" in render_text(scripted().snapshot(), names=["\x1b[2J", "b"])


@pytest.mark.parametrize("options", [{"seat": 2}, {"seat": -1}, {"names": ["a"]}])
def test_a_seat_that_is_not_at_the_table_is_refused(options):
    with pytest.raises(ValueError, match="seat"):
        render_text(scripted().snapshot(), **options)


def test_rendering_loads_pillow_only_for_a_picture():
    code = "import sys, rummy_env.render; sys.exit('PIL.ImageDraw' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_rendered_hand_can_be_pasted_back():
    snapshot = scripted().snapshot()
    line = next(line for line in render_text(snapshot).split("\n") if "7C*" in line)
    assert sorted(parse_cards(line)) == list(snapshot.hands[0])
