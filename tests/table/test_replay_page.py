import json
import shutil

import pytest
from playwright.sync_api import sync_playwright

from rummy_env import DROP, Rules, analyze, format_cards
from rummy_env.record import Record
from rummy_experiments.replay import replay_page
from table.games import SAMPLES, played, rummy

MATCH = SAMPLES / "record-v1-match.json"
HANDS = """() => [...document.querySelectorAll('.seat')].map(seat =>
    [...seat.querySelectorAll('[data-card]')]
        .map(card => +card.dataset.card).sort((a, b) => a - b))"""


@pytest.fixture(scope="module")
def browser():
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    path = next(found, None)
    if path is None:
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page, and fails the test if it raises or asks for any other file."""
    page, faults, path = browser.new_page(), [], tmp_path / "page.html"
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda ask: ask.url.startswith(path.as_uri()) or faults.append(ask.url))

    def open_page(record, fragment="", **options):
        path.write_text(replay_page(record, **options), encoding="utf-8")
        page.goto("about:blank")
        page.goto(path.as_uri() + fragment)
        return page

    yield open_page
    page.close()
    assert faults == []


def test_the_arrow_key_steps_through_every_position(visit):
    record = played(2).record()
    page = visit(record)
    for snapshot in record.replay():
        assert page.evaluate(HANDS) == [list(hand) for hand in snapshot.hands]
        if len(snapshot.hands[0]) == 13:
            hand = analyze(snapshot.hands[0], format_cards([snapshot.cut_card]))
            figures = f"distance {hand.distance} · {hand.points} points"
            assert page.inner_text("[data-seat='0'] .figures") == figures
        page.keyboard.press("ArrowRight")
    assert "declared and won" in page.inner_text("#caption")


def test_one_seat_sees_only_its_own_cards_and_draws(visit):
    record = Record.load(MATCH)
    page = visit(record, "#seat=1")
    for snapshot in record.replay()[:40]:
        if snapshot.result is None:
            taken = {(event.seat, event.card) for event in snapshot.events if event.kind == "take"}
            hands = page.evaluate(HANDS)
            assert hands[1] == list(snapshot.hands[1])
            assert {(seat, card) for seat in (0, 2) for card in hands[seat]} <= taken
        page.keyboard.press("ArrowRight")
    draws = [line for line in page.inner_text("#log").split("\n") if " drew " in line]
    assert {line.startswith("player_1") for line in draws} == {True, False}
    assert all(("drew from" in line) != line.startswith("player_1") for line in draws)
    assert page.locator("#distance circle").count() <= 1
    page.keyboard.press("a")
    assert page.locator(".seat .back").count() == 0


def test_keys_buttons_and_the_address_move_through_a_match(visit):
    page = visit(Record.load(MATCH))
    page.keyboard.press("ArrowDown")
    assert page.inner_text("#title") == "Deals, deal 2 of 3"
    assert page.inner_text("#sheet tr:last-child").split() == ["Total", "-12", "+80", "-68"]
    page.keyboard.press("End")
    assert "player_1 won the match" in page.inner_text("#caption")
    assert page.inner_text("#sheet tr:last-child").split() == ["Total", "-88", "+160", "-72"]
    page.click("#first")
    page.click("#next")
    page.click("#views >> text=player_2")
    assert page.url.endswith("#step=1&seat=2")
    page.keyboard.press(" ")
    page.wait_for_url("**#step=2&seat=2")


@pytest.mark.parametrize("players", range(2, 7))
def test_seats_and_piles_do_not_overlap_and_hands_fit(visit, players):
    names = ["a very long name " * 5] * players
    page = visit(played(players, players=players).record(), "#step=15", names=names)
    boxes = page.evaluate("""() => [...document.querySelectorAll('.seat, .piles')].map(box =>
        ({...box.getBoundingClientRect().toJSON(), spills: box.scrollWidth > box.clientWidth}))""")
    assert len(boxes) == players + 1
    for place, one in enumerate(boxes):
        assert not one["spills"]
        for other in boxes[:place]:
            apart_across = one["left"] >= other["right"] or other["left"] >= one["right"]
            assert apart_across or one["top"] >= other["bottom"] or other["top"] >= one["bottom"]


def test_names_stay_text(visit):
    names = ["</script><b id=x>", "{{ 7 * 7 }} <!-- &amp;"]
    page = visit(Record(Rules(), seed=0, moves=[DROP]), "#step=999&seat=x", names=names)
    assert page.locator(".name").all_inner_texts() == names
    assert page.locator("#x").count() == 0


def test_one_deal_of_a_match_can_be_shown_alone(visit):
    page = visit(Record.load(MATCH), deal=2)
    page.keyboard.press("End")
    assert page.inner_text("#title") == "Deals, deal 2 of 3"
    assert page.inner_text("#sheet tr:last-child").split() == ["Total", "-52", "+200", "-148"]


def test_the_command_writes_a_page_beside_the_record(tmp_path):
    record = shutil.copy(MATCH, tmp_path / "match.json")
    assert rummy("replay", record).exit_code == 0
    assert (tmp_path / "match.html").read_text(encoding="utf-8") == replay_page(Record.load(MATCH))
    for options, cause in ((["--deal", 4], "no deal 4"), (["--out", record], "overwrite")):
        result = rummy("replay", record, *options)
        assert result.exit_code == 2 and cause in result.stderr


def test_any_game_of_a_tournament_can_be_replayed(tmp_path):
    folder, saved = tmp_path / "run", tmp_path / "game.json"
    assert rummy("tournament", "mindist", "minscore", "--deals", 4, "--out", folder).exit_code == 0
    result = rummy("replay", folder, "--game", 5, "--save", saved, "--json")
    assert json.loads(result.stdout)["page"] == str(folder / "game-5.html")
    assert "minscore" in (folder / "game-5.html").read_text(encoding="utf-8")
    assert Record.load(saved).replay()[-1].result is not None
    assert rummy("replay", folder, "--game", 8).exit_code == 2
    assert "--game" in rummy("replay", folder).stderr
