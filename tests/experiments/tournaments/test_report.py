"""The report, in a real browser."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from rummy_experiments import load_record, tournament
from rummy_experiments.replay import replay_page

pytestmark = pytest.mark.slow

HOSTILE = "</td></script>\"><img src=x onerror='window.hacked=1'> & {{ 7*7 }}"


@pytest.fixture(scope="module")
def tab(browser):
    """One serves all the tests, since opening it costs more than most of them."""
    return browser.new_page()


@pytest.fixture
def opened(tab, tmp_path):
    """Opens a report away from its folder. It must ask for nothing else and raise no error."""
    alone, troubles = tmp_path / "alone.html", []
    listeners = {
        "request": lambda request: request.url == alone.as_uri() or troubles.append(request.url),
        "pageerror": lambda error: troubles.append(error),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_report(folder, width=1100):
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(shutil.copy(folder / "report.html", alone).as_uri())
        return tab

    yield open_report
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert troubles == []


def test_the_report_shows_the_table_the_matrix_the_plots_and_a_replay(opened, tmp_path):
    agents = (f"mindist:label={HOSTILE}", "minscore", "random")
    standings = tournament(agents, deals=40, out=tmp_path / "run")
    page = opened(tmp_path / "run")

    for index, row in enumerate(standings.iter_rows(named=True)):
        cells = page.locator("#standings tbody tr").nth(index).locator("td").all_inner_texts()
        assert cells[1:3] == [row["agent"], f"{row['points_per_deal']:+.2f} ± {row['ci95']:.2f}"]
    assert page.locator("#matrix tbody tr").last.locator("td.behind").count() == 2

    bars = page.locator("#standings-plot .interval").evaluate_all(
        "lines => lines.map(line => [line.x1.baseVal.value, line.x2.baseVal.value])"
    )
    middles, points = [sum(bar) / 2 for bar in bars], standings["points_per_deal"]
    scale = (middles[0] - middles[2]) / (points[0] - points[2])
    assert scale > 1
    assert [(b - a) / 2 / scale for a, b in bars] == pytest.approx(
        list(standings["ci95"]), rel=0.01
    )

    page.locator(".replays a").first.click()
    expect(page.frame_locator("iframe").first.locator("body")).to_contain_text(HOSTILE[-30:])
    assert not any(frame.evaluate("window.hacked") for frame in page.frames)


@pytest.mark.parametrize(
    "settings",
    [
        {"agents": ["mindist"], "deals": 1},
        {"agents": ["mindist", "random"], "challenger": "minscore", "deals": 1},
        {"agents": ["mindist", "minscore"], "players": 6, "match": "deals2", "deals": 3},
    ],
    ids=["alone", "one-shuffle", "matches"],
)
def test_unusual_reports_fit_a_phone_and_show_no_missing_number(opened, settings, tmp_path):
    keywords = dict(settings)
    tournament(keywords.pop("agents"), out=tmp_path / "run", **keywords)
    page = opened(tmp_path / "run", width=390)
    assert not {"nan", "inf", "None"} & set(page.inner_text("body").split())
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.fixture(scope="module")
def challenge(tmp_path_factory):
    folder = tmp_path_factory.mktemp("challenge")
    tournament("mindist", "random", challenger="minscore", deals=30, out=folder)
    return folder


def first_replay(page):
    """Opens it, and gives its game and its frame once that is drawn and has the keys."""
    link = page.locator(".replays a").first
    game = int(link.get_attribute("href").removeprefix("#game="))
    link.click()
    return game, ready_frame(page)


def ready_frame(page):
    expect(page.frame_locator("iframe").locator(".seat").first).to_be_visible()
    frame = page.frames[-1]
    frame.wait_for_function("() => document.hasFocus()")
    return frame


@pytest.mark.parametrize("width", [390, 1400])
def test_a_replay_is_as_large_as_on_a_page_of_its_own(browser, opened, challenge, width):
    page = opened(challenge, width)
    game, frame = first_replay(page)
    box = page.locator("iframe").bounding_box()
    assert box["width"] == width and box["height"] > 760
    alone = browser.new_page(viewport={"width": width, "height": round(box["height"])})
    alone.set_content(replay_page(load_record(challenge, game)))
    wanted = alone.locator(".seat .card").first.bounding_box()["height"]
    frame.wait_for_function(
        """wanted => Math.abs(
            document.querySelector('.seat .card').getBoundingClientRect().height - wanted) < 1""",
        arg=wanted,
    )
    assert wanted >= 52


def test_a_replay_takes_keys_at_once_and_its_address_leads_back_to_it(opened, challenge):
    page = opened(challenge)
    game, frame = first_replay(page)
    for key in ("ArrowRight", "ArrowRight", "1"):
        page.keyboard.press(key)
    page.wait_for_url(f"**#game={game}&step=2&seat=1")
    address, caption = page.url, frame.inner_text("#caption")
    # Playwright waits for ever if the key's release goes to the frame that Escape is removing.
    page.keyboard.down("Escape")
    expect(page.locator("#viewer")).to_be_hidden()
    page.keyboard.up("Escape")
    page.go_back()
    assert ready_frame(page).inner_text("#caption") == caption

    page.goto("about:blank")
    page.goto(address)
    frame = ready_frame(page)
    assert frame.inner_text("#caption") == caption
    assert frame.inner_text("#views [aria-pressed=true]") == load_record(challenge, game).names[1]
    page.keyboard.press("ArrowLeft")
    page.wait_for_url(f"**#game={game}&step=1&seat=1")
    page.goto(address.partition("#")[0] + "#game=999")
    expect(page.locator("#viewer")).to_be_hidden()


def test_a_replay_can_be_saved_as_a_page(browser, opened, challenge):
    if browser.browser_type.name == "firefox":
        pytest.skip("Playwright is not told of Firefox's downloads")
    page = opened(challenge)
    game, _ = first_replay(page)
    with page.expect_download() as saved:
        page.click("#save")
    assert saved.value.suggested_filename == f"game-{game}.html"
    wanted = replay_page(load_record(challenge, game))
    assert saved.value.path().read_text("utf-8").replace(' data-start="step=0"', "") == wanted


def test_a_challengers_report_leads_with_head_to_head(opened, challenge):
    page = opened(challenge, width=390)
    pairs = tournament(challenge, table="pairs").filter(agent="minscore")
    figures = [f"{p['head_to_head']:+.2f} ± {p['head_to_head_ci95']:.2f}" for p in pairs.to_dicts()]
    assert len(figures) == 2
    assert page.locator("table").first.locator("td:nth-child(2)").all_inner_texts() == figures
    assert page.locator("#pairs-plot .figure").all_inner_texts() == figures
    assert page.locator("#pairs-plot svg").first.bounding_box()["width"] > 340
    assert page.locator("#pairs td.name").all_inner_texts() == ["mindist", "random"]


def test_a_pools_report_replays_whole_matches_and_nobody_pays(opened, tmp_path):
    tournament("mindist", "minscore", match="pool101", deals=6, out=tmp_path / "run")
    page = opened(tmp_path / "run")
    text = page.inner_text("body")
    assert "no points change hands" in text and re.search(r"lost, on 1\d\d points", text)
    assert not re.search(r"\bpays?\b|Points per deal|Only the first", text)
    _, frame = first_replay(page)
    page.keyboard.press("End")
    expect(frame.locator("#caption")).to_contain_text("won the match")


def test_a_long_matchs_report_stays_small_and_says_what_it_leaves_out(opened, tmp_path):
    tournament("mindist", "random", match="deals1000", max_turns=3, deals=1, out=tmp_path / "run")
    page = opened(tmp_path / "run")
    assert (tmp_path / "run/report.html").stat().st_size < 1_500_000
    assert page.locator(".replays a").count() == 2
    said = re.search(r"Only the first (\d+) deals of its 1,000 deals", page.inner_text(".replays"))
    _, frame = first_replay(page)
    page.keyboard.press("End")
    expect(frame.locator("#title")).to_have_text(f"Deals, deal {said[1]} of 1000")
    assert " won " in frame.inner_text("#caption")
