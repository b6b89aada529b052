"""The study's page in a real browser, and its count against the Python one."""

import json
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from rummy_agents import load
from rummy_agents.drop import met_counts, shipped_card
from rummy_env import DROP, Rules, Status, Tables, layout
from rummy_experiments.drop_studies.report import write_report
from support import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def page(browser, tmp_path_factory):
    folder, faults = tmp_path_factory.mktemp("study"), []
    shutil.copy(ROOT / "experiments/results/drop-study/findings.json", folder)
    manifest = {"format": "rummy-drop-study", "format_version": 1}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    write_report(folder)
    page = browser.new_page(viewport={"width": 360, "height": 740})
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda ask: ask.url.startswith(("file:", "data:")) or faults.append(ask.url))
    page.goto((folder / "report.html").as_uri())
    yield page
    assert faults == []


def decisions(rules):
    """Chances to drop, among players who hold on to what they can meld, and sometimes drop."""
    tables, rng = Tables(12, rules, seed=rules.players), np.random.default_rng(0)
    turn, agent = tables.reset(), load("mindist")
    for step in range(12 * rules.players):
        can_drop = turn.action_mask[:, DROP] > 0
        yield from turn.observation[can_drop & (rng.random(12) < 4 / (4 + step))].copy()
        actions = agent.act(turn.observation, turn.action_mask, rng)
        turn = tables.step(np.where(can_drop & (rng.random(12) < 0.05), DROP, actions))


@pytest.mark.parametrize(
    "rules",
    [
        Rules(),
        Rules.preset("online", players=6),
        Rules(players=3, scoring="two_or_nothing", jokers_per_deck=2),
        Rules(players=4, flat_without_pure=True),
    ],
)
def test_the_pages_count_points_and_call_are_the_python_ones(page, rules):
    rows, card = np.array(list(decisions(rules))[:150]), shipped_card()
    seen = layout.fields(rows)
    dropped = rules.players - (seen["status"] == Status.PLAYING).sum(axis=1)
    cases = [
        [
            np.arange(53).repeat(each["hand"]).tolist(),
            int(each["wild_rank"]),
            int(each["open_card"]),
            {"players": rules.players, "seat": -int(each["first_seat"]) % rules.players}
            | {"turn": int(each["turns"][0]) + 1, "dropped": int(out), "opponents": "usual"},
        ]
        for each, out in zip(seen, dropped, strict=True)
    ]
    script = "([rules, cases]) => cases.map(each => judge({...study, rules}, ...each))"
    found = page.evaluate(script, [rules.to_dict(), cases])
    open_cards = np.where(seen["can_take"], seen["open_card"], -1)
    counts = card.count(met_counts(seen["hand"], seen["cut_card"], open_cards, dropped))
    assert [each["count"] for each in found] == counts.tolist()
    points = seen["points"].clip(rules.min_points, rules.max_points)
    assert [each["points"] for each in found] == points.tolist()
    assert [each["drops"] for each in found] == card(rows).tolist()
    assert 0 < card(rows).sum() < len(rows) > 40


def test_a_player_enters_a_hand_and_a_table(page):
    call, because = page.locator("#call"), page.locator("#because")
    expect(page.locator(".answer")).to_be_in_viewport()
    expect(call).to_have_text("Play.")
    expect(page.locator("#items")).to_contain_text("3♠ 4♠, 4♠ 5♠, 8♦ 9♦")
    page.select_option("[name=seat]", "1")
    expect(call).to_have_text("Drop.")
    expect(because).to_have_text("Your count is 8, which is below the limit of 9. It is close.")
    page.select_option("[name=opponents]", "casual")
    expect(call).to_have_text("Play.")
    for typed, said in {
        "3s,4s,5s, k♠ ah 4h 9h 8d 9d qd 2c tc joker": "Your count is 14",
        "3S 4S": "Enter 13 cards. That is 2.",
        "3S <b>": "“<B>” is not a card",
        "3S 3S 5S KS AH 4H 9H 8D 9D QD 2C 10C KC": "3♠ is there too often",
    }.items():
        page.fill("[name=hand]", typed)
        expect(because).to_contain_text(said)


def test_no_table_is_cut_off_on_a_phone(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    is_cut = "all => all.filter(box => box.scrollWidth > box.clientWidth).map(box => box.innerText)"
    assert page.locator(".scroll:has(table)").evaluate_all(is_cut) == []
