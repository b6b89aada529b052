import functools
import io
import json
import shutil
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from rummy_env import DROP, Rules, analyze, format_cards
from rummy_env.record import Record
from rummy_env.render import render_image
from rummy_env.render.geometry import SEAT_CENTRES
from rummy_experiments.replay import opening_page, replay_page
from support import SAMPLES
from support.games import played, rummy

MATCH = SAMPLES / "record-v1-match.json"
HANDS = """() => [...document.querySelectorAll('.seat')].map(seat =>
    [...seat.querySelectorAll('[data-card]')]
        .map(card => +card.dataset.card).sort((a, b) => a - b))"""

BOXES = "boxes => boxes.map(box => box.getBoundingClientRect().toJSON())"
PHONE = (390, 844)


def boxes_of(page, selector):
    return page.locator(selector).evaluate_all(BOXES)


def contrast(one, other):
    """The WCAG ratio of two colours, where 4.5 is enough for small text."""
    parts = np.array([one, other]) / 255
    linear = np.where(parts < 0.04045, parts / 12.92, ((parts + 0.055) / 1.055) ** 2.4)
    dark, light = sorted(linear @ [0.2126, 0.7152, 0.0722] + 0.05)
    return light / dark


def ink_contrast(pixels):
    """Between the darkest and the lightest of some pixels."""
    colours = sorted(np.reshape(pixels, (-1, 3)).tolist(), key=sum)
    return contrast(colours[0], colours[-1])


@functools.cache
def full_deal(players):
    return played(players, players=players).record()


@pytest.fixture(scope="module")
def tab(browser):
    """One serves all the tests, since opening it costs more than most of them."""
    return browser.new_page()


@pytest.fixture
def visit(tab, tmp_path):
    """Opens a page, and fails the test if it raises or asks for any other file."""
    faults, paths = [], []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: faults.append(message.text),
        "request": lambda ask: ask.url.startswith(paths[-1].as_uri()) or faults.append(ask.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_page(record, fragment="", size=(1280, 720), names=None, **options):
        paths.append(tmp_path / f"page-{len(paths)}.html")  # a new address always loads afresh
        paths[-1].write_text(
            replay_page(record.named(names) if names else record, **options), encoding="utf-8"
        )
        tab.set_viewport_size({"width": size[0], "height": size[1]})
        tab.goto(paths[-1].as_uri() + fragment)
        return tab

    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []


@pytest.mark.slow
def test_the_arrow_key_steps_through_every_position(visit):
    record = full_deal(2)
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
    page = visit(full_deal(players), "#step=15", names=names)
    boxes = page.evaluate("""() => [...document.querySelectorAll('.seat, .piles')].map(box =>
        ({...box.getBoundingClientRect().toJSON(), spills: box.scrollWidth > box.clientWidth}))""")
    assert len(boxes) == players + 1
    for place, one in enumerate(boxes):
        assert not one["spills"]
        for other in boxes[:place]:
            apart_across = one["left"] >= other["right"] or other["left"] >= one["right"]
            assert apart_across or one["top"] >= other["bottom"] or other["top"] >= one["bottom"]


@pytest.mark.parametrize("players", [2, 6])
def test_a_phone_has_one_seat_to_a_row_and_the_controls_in_sight(visit, players):
    record = full_deal(players)
    names = ["a very long name " * 5] * players
    # The last step but one has 14 cards in the most groups.
    page = visit(record, f"#step={len(record.moves) - 1}", PHONE, names=names)
    rows = boxes_of(page, ".piles, .seat")
    assert all(above["bottom"] <= below["top"] for above, below in pairwise(rows))
    assert all(row["width"] > 350 for row in rows)
    assert min(rank["height"] for rank in boxes_of(page, ".seat .rank")) >= 14
    assert all(card["left"] >= 0 and card["right"] <= 390 for card in boxes_of(page, ".card"))
    assert max(hand["height"] for hand in boxes_of(page, ".hand")) < 80
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    for control in boxes_of(page, "#controls button"):
        assert control["bottom"] <= 844 and min(control["width"], control["height"]) >= 36


def test_ranks_can_be_read_however_the_window_is_resized(visit):
    page = visit(full_deal(6))
    for width, height in (320, 568), (1400, 800), (844, 390), (768, 1024), (1000, 700), (1920, 980):
        page.set_viewport_size({"width": width, "height": height})
        expect(page.locator("body.listed")).to_have_count(int(width < 1400))
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        assert min(rank["height"] for rank in boxes_of(page, ".seat .rank")) >= 10
        assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize("size", [PHONE, (1280, 720)])
def test_buttons_and_the_sheet_go_to_a_deal(visit, size):
    page = visit(Record.load(MATCH), "#step=3", size)
    assert page.is_disabled("#previous-deal")
    for control, deal in (
        ("#next-deal", 2),
        ("#previous-deal", 1),
        ("#sheet tr:nth-child(4) td:last-child", 3),
        ("[aria-label='Go to deal 2']", 2),
        ("#next-deal", 3),
    ):
        page.click(control)
        assert page.inner_text("#title") == f"Deals, deal {deal} of 3"
        assert page.inner_text("#caption").startswith("The cards are dealt.")
        assert page.inner_text("#sheet .current button") == str(deal)
    assert page.is_disabled("#next-deal")


def test_the_sheet_hides_from_one_seat_what_is_still_to_come(visit):
    page = visit(Record.load(MATCH), "#seat=0")
    page.click("#next-deal")
    assert page.locator("#sheet td:first-child").all_inner_texts() == ["1", "Total"]


def test_a_single_deal_offers_no_other(visit):
    page = visit(Record.load(MATCH), deal=2)
    assert page.locator("#next-deal").count() == 0
    assert page.locator("#sheet button").all_inner_texts() == ["2"]


@pytest.mark.parametrize("size", [PHONE, (1280, 720)])
@pytest.mark.parametrize("players", [2, 3, 6])
def test_the_sheets_columns_show_whole_names(visit, players, size):
    names = [f"player_{seat}" for seat in range(players)]
    page = visit(Record(Rules(players=players, match="pool101"), 0, moves=[DROP]), size=size)
    heads = page.locator("#sheet th span")
    assert heads.all_inner_texts() == names
    assert heads.evaluate_all("""heads => heads.every(head =>
        head.scrollWidth <= head.clientWidth && head.scrollHeight <= head.clientHeight)""")


def test_a_dropped_hand_can_be_read(visit):
    page = visit(Record(Rules(), seed=0, moves=[DROP]), "#step=1", (1920, 1080))
    pixels = np.array(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))
    suits = boxes_of(page, ".out .suit")
    assert len(suits) >= 12
    for suit in suits:
        x, y = round(suit["x"] + suit["width"] / 2), round(suit["y"] + suit["height"] / 2)
        assert ink_contrast(pixels[y - 8 : y + 8, x - 9 : x + 9]) >= 4.5


def test_a_dropped_hand_can_be_read_in_a_picture():
    record = Record(Rules(), seed=0, moves=[DROP])
    start, end = record.replay()
    x, y = SEAT_CENTRES[2][start.first_seat]
    before, after = (render_image(at)[y - 45 : y + 25, x - 150 : x + 150] for at in (start, end))
    paper, ink = (before == (253, 252, 247)).all(axis=2), (before == (194, 31, 48)).all(axis=2)
    assert 4 <= contrast(after[paper][0], after[ink][0]) < contrast((253, 252, 247), (194, 31, 48))


def test_an_opening_holds_whole_deals_if_it_can():
    record = Record.load(MATCH)
    ends = [at for at, snapshot in enumerate(record.replay()) if snapshot.result is not None]
    two_deals = ends[1] - 1  # the second deal's start is a step, but not a move
    assert opening_page(record, len(record.moves)) == (replay_page(record), None)
    for most, part, last_step in (
        (two_deals, "the first 2 deals", ends[1]),
        (two_deals - 1, "the first deal", ends[0]),
        (2, "the first 2 moves", 2),
    ):
        page, said = opening_page(record, most)
        assert said == part and f"only {part}" in page
        assert page.count('"publicCaption"') == last_step + 1


def test_names_stay_text(visit):
    names = ["</script><b id=x>", "{{ 7 * 7 }} <!-- &amp;"]
    page = visit(Record(Rules(), seed=0, moves=[DROP]), "#step=999&seat=x", names=names)
    assert page.locator(".name").all_inner_texts() == names
    assert page.locator("#x").count() == 0
    page = visit(Record(Rules(match="pool101"), seed=0, moves=[DROP]), names=names)
    assert page.locator("#sheet th span").all_inner_texts() == names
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


@pytest.mark.parametrize("size", [(360, 640), (844, 390)])
def test_on_a_phone_the_controls_stay_put_and_the_mover_is_in_sight(visit, size):
    record = full_deal(6)
    page, places = visit(record, size=size), set()
    for snapshot in record.replay()[1:16]:
        page.click("#next")
        places.add(json.dumps(boxes_of(page, "#next")))
        (hand,) = boxes_of(page, f"[data-seat='{snapshot.events[-1].seat}'] .hand")
        assert hand["top"] >= 0 and hand["bottom"] <= boxes_of(page, "#player")[0]["top"]
    assert len(places) == 1 and page.is_visible("#legend")


def test_the_mover_is_in_sight_when_the_window_gets_its_size_late(visit):
    record = full_deal(6)
    step = next(at for at, each in enumerate(record.replay()[1:], 1) if each.events[-1].seat == 5)
    page = visit(record, f"#step={step}", (200, 3000))
    page.set_viewport_size({"width": 360, "height": 640})
    expect(page.locator("[data-seat='5'] .hand")).to_be_in_viewport(ratio=0.99)


def test_a_sheet_shows_only_the_deals_in_its_total_beside_the_list_of_moves(visit):
    page = visit(Record.load(MATCH), size=(1366, 650))
    page.keyboard.press("ArrowDown")
    rows = [row.split() for row in page.locator("#sheet tr").all_inner_texts()[1:]]
    assert rows == [["1", "-12", "+80", "-68"], ["2"], ["3"], ["Total", "-12", "+80", "-68"]]
    expect(page.locator("#log .current")).to_be_in_viewport()


def test_the_down_key_leaves_a_single_deal_where_it_is(visit):
    page = visit(full_deal(6), "#step=2", (1366, 650))
    page.keyboard.press("ArrowDown")
    assert page.url.endswith("#step=2")
    assert min(rank["height"] for rank in boxes_of(page, ".seat .rank")) >= 11
