"""A review's page and a logged game's replay, in a browser."""

import json

import pytest
from playwright.sync_api import expect

from rummy_env import parse_cards
from rummy_env.cards import ACTION_NAMES
from rummy_experiments import review, tournament, write_log
from support.games import rummy
from support.server import EXAMPLE


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    tournament("value", "mindist", deals=20, seed=4, out=folder / "run")
    write_log(folder / "run", log := folder / "log.csv")
    log.write_text(log.read_text().replace("mindist", "</script><i>x"))
    review(log, out=folder / "out")
    return folder / "out"


@pytest.mark.parametrize("size", [(360, 740), (1280, 720)])
@pytest.mark.slow
def test_a_bad_move_opens_in_the_replay_with_the_better_one(browser, out, tmp_path, size):
    moves = json.loads((out / "summary.json").read_text())["players"][0]["costliest"]
    at, move = next((at, m) for at, m in enumerate(moves) if m["kind"] == "discard")
    page, faults = browser.new_page(viewport={"width": size[0], "height": size[1]}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda ask: ask.url.startswith("file:") or faults.append(ask.url))
    page.goto((out / "review.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= size[0]
    expect(page.locator(".answer")).to_contain_text("</script><i>x loses the most")
    expect(page.locator(".answer")).to_be_in_viewport()
    if browser.browser_type.name == "chromium":  # Firefox cannot be asked to lay out for print
        page.emulate_media(media="print")
        expect(page.locator(".moves a").last).to_be_visible()
        page.emulate_media(media="screen")
    page.locator("summary").first.click()
    page.locator(".moves a").nth(at).scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    page.locator(".moves a").nth(at).click()
    advice = page.frame_locator("iframe").locator("#advice")
    expect(advice).to_contain_text("</script><i>x chose to discard")
    expect(advice).to_contain_text(f"On average the mistake costs {move['points_lost']:.1f}")
    expect(advice).to_be_in_viewport(ratio=0.99)
    for hand, name in zip(advice.locator(".hand").all(), (move["move"], move["best"]), strict=True):
        cards = hand.locator(".card").evaluate_all("all => all.map(card => +card.dataset.card)")
        assert sorted([*cards, ACTION_NAMES.index(name)]) == parse_cards(move["hand"])
    better = page.frame_locator("iframe").locator(".card.better")
    assert ACTION_NAMES[int(better.get_attribute("data-card"))] == move["best"]
    assert page.frame_locator("iframe").locator(".seat .card.back").count() >= 8
    assert f"#game={move['game']}&step={move['step']}" in page.url
    can_save = browser.browser_type.name == "chromium"  # Playwright misses Firefox's downloads
    if can_save:
        with page.expect_download() as saving:
            page.click("#save")
        assert saving.value.suggested_filename == f"game-{move['game']}.html"
        saving.value.save_as(tmp_path / "saved.html")
    page.get_by_text("‹ Report").click()
    expect(page.locator("#viewer")).to_be_hidden()
    assert page.evaluate("scrollY") == place > 0
    if can_save:
        page.goto((tmp_path / "saved.html").as_uri())
        expect(page.locator("#advice")).to_contain_text("chose to discard")
    assert faults == [] and page.locator("i:not(.dot)").count() == 0
    assert rummy("replay", out, "--game", move["game"]).exit_code == 0
    assert '"advice"' in (out / f"game-{move['game']}.html").read_text()


def test_a_logged_game_replays_with_unknown_cards_face_down(browser, tmp_path):
    text = EXAMPLE.replace("south,deal,", "south,deal,2H 4S" + " ?" * 11)
    (tmp_path / "log.csv").write_text(text.replace("g1,south,score,64\n", ""))
    assert rummy("replay", tmp_path / "log.csv", "--game", "g1").exit_code == 0
    page = browser.new_page()
    page.goto((tmp_path / "game-g1.html").as_uri())
    assert page.locator('[data-seat="0"] [data-card]').count() == 13
    assert page.locator('[data-seat="1"] .back').count() == 11
    page.keyboard.press("0")
    assert page.locator('[data-seat="1"] .back').count() == 13
    page.keyboard.press("End")
    expect(page.locator("#caption")).to_have_text("north declared and won the deal.")
    expect(page.locator('[data-seat="1"] .state')).to_have_text("pays ?")
    assert "has no game 'g2'" in rummy("replay", tmp_path / "log.csv", "--game", "g2").stderr
