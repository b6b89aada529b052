"""The report, in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from rummy_experiments import tournament

HOSTILE = "</td></script>\"><img src=x onerror='window.hacked=1'> & {{ 7*7 }}"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def opened(browser, report, tmp_path, width=1100):
    """The report, moved away from its folder. It must ask for nothing else and raise no error."""
    alone = shutil.copy(report, tmp_path / "alone.html")
    page, troubles = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on(
        "request", lambda request: request.url == alone.as_uri() or troubles.append(request.url)
    )
    page.on("pageerror", troubles.append)
    page.goto(alone.as_uri())
    return page, troubles


def test_the_report_shows_the_table_the_matrix_the_plots_and_a_replay(browser, tmp_path):
    agents = (f"mindist:label={HOSTILE}", "minscore", "random")
    standings = tournament(agents, deals=40, out=tmp_path / "run")
    page, troubles = opened(browser, tmp_path / "run/report.html", tmp_path)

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

    page.locator("summary").first.click()
    expect(page.frame_locator("iframe").first.locator("body")).to_contain_text(HOSTILE[-30:])
    assert not any(frame.evaluate("window.hacked") for frame in page.frames)
    assert troubles == []


@pytest.mark.parametrize(
    "settings",
    [
        {"agents": ["mindist"], "deals": 1},
        {"agents": ["mindist", "random"], "challenger": "minscore", "deals": 1},
        {"agents": ["mindist", "minscore"], "players": 6, "match": "deals2", "deals": 3},
    ],
    ids=["alone", "one-shuffle", "matches"],
)
def test_unusual_reports_fit_a_phone_and_show_no_missing_number(browser, settings, tmp_path):
    keywords = dict(settings)
    tournament(keywords.pop("agents"), out=tmp_path / "run", **keywords)
    page, troubles = opened(browser, tmp_path / "run/report.html", tmp_path, width=390)
    assert not {"nan", "inf", "None"} & set(page.inner_text("body").split())
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert troubles == []
