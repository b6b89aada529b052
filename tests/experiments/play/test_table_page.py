"""The table, played through the page with a mouse on a laptop and with a thumb at 360 pixels."""

import functools
import re
import threading
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

import rummy_agents
from rummy_env import DRAW_CLOSED, DROP, Ending, format_cards, parse_cards
from rummy_experiments import review
from support.sittings import served, sitting_of

LAPTOP, PHONE = (1280, 720), (360, 640)
on_both = pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
HAND = "4S 5S 6S 9H 10H JH KS KD KC 2H 2C 8D QC"
DEAL = {"hands": [HAND], "cut": "7D", "open": "3C", "closed": "7S", "first": 0}
IS_IDLE = "() => state && !unanswered.size && (!isWaiting() || state.hasFailed)"
GROUPS = """() => [...document.querySelectorAll('#hand .fan')].map(
    fan => [...fan.querySelectorAll('.card')].map(card => +card.dataset.card))"""
STICKS_OUT = """() => [...document.querySelectorAll('main *, header *, aside > *')].filter(each => {
    const box = each.getBoundingClientRect();
    return box.width && (box.left < 0 || box.right > document.documentElement.clientWidth);
}).map(each => each.outerHTML.slice(0, 80))"""


class Visitor:
    def __init__(self, page, sitting, has_touch):
        self.page, self.sitting, self.has_touch = page, sitting, has_touch

    @property
    def game(self):
        return self.sitting.games[-1]

    @property
    def groups(self):
        return [format_cards(group) for group in self.page.evaluate(GROUPS)]

    def wait(self):
        self.page.wait_for_function(IS_IDLE, polling=5)

    def has(self, selector):
        return self.page.is_visible(selector)

    def press(self, selector):
        """A card is pressed on its index, since the next one covers the rest."""
        point = {"x": 10, "y": 20} if ".card" in selector else None
        (self.page.tap if self.has_touch else self.page.click)(selector, position=point)
        self.wait()

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.wait()

    def drag(self, source, target):
        start, end = (self.page.locator(each).first.bounding_box() for each in (source, target))
        way = [{"x": box["x"] + 6, "y": box["y"] + 30} for box in (start, end)]
        if self.has_touch and self.page.context.browser.browser_type.name == "chromium":
            touch = self.page.context.new_cdp_session(self.page)
            for kind, points in (("Start", way[:1]), ("Move", way[1:]), ("End", [])):
                event = {"type": f"touch{kind}", "touchPoints": points}
                touch.send("Input.dispatchTouchEvent", event)
        else:
            self.page.mouse.move(**way[0])
            self.page.mouse.down()
            self.page.mouse.move(**way[1], steps=2)
            self.page.mouse.up()
        expect(self.page.locator(".flying")).to_have_count(0)
        self.wait()

    def make(self, selector):
        """Press a move's button, and stand by the move if the page asks."""
        self.press(selector)
        if self.has("#insist"):
            self.press("#insist")

    def play_deal(self):
        """By the hints, but with no drop."""
        while not self.has("#next"):
            assert self.page.evaluate(STICKS_OUT) == []
            if self.has("#take"):
                self.make("#take" if self.has(".pile.open .better") else "#draw")
            elif self.has("#declare.main"):
                self.make("#declare")
            else:
                self.press("#hand .card.better")
                self.make("#discard")
        assert self.page.evaluate(STICKS_OUT) == []


def card(name):
    return f'#hand .card[data-card="{parse_cards(name)[0]}"]'


@pytest.fixture(scope="module")
def page_of(browser):
    """One page for each size serves all the tests, since opening a page costs more than a deal."""

    @functools.cache
    def open_page(size):
        viewport = {"width": size[0], "height": size[1]}
        context = browser.new_context(viewport=viewport, has_touch=size == PHONE)
        context.set_default_timeout(15_000)
        return context.new_page()

    return open_page


@pytest.fixture
def sit(page_of):
    """Opens a table, and fails the test if the page raises or asks for anything else."""
    faults = []
    with ExitStack() as stack:

        def open_table(*agents, size=LAPTOP, pace="0", **options):
            sitting, page = sitting_of(*agents, **options), page_of(size)
            address = stack.enter_context(served(sitting))
            for event, listener in (
                ("weberror", lambda error: faults.append(error.error)),
                ("console", lambda message: faults.append(message.text)),
                ("request", lambda ask: ask.url == address or faults.append(ask.url)),
            ):
                page.context.on(event, listener)
                stack.callback(page.context.remove_listener, event, listener)
            stack.callback(page.goto, "about:blank")  # before the table closes
            page.goto(address)
            page.wait_for_selector("#hand .card")
            page.select_option("#pace", pace)
            visitor = Visitor(page, sitting, size == PHONE)
            visitor.wait()
            return visitor

        yield open_table
    assert faults == []


@on_both
def test_a_whole_deal_is_played_won_and_saved(sit, size, tmp_path):
    you = sit("random:drop=never", size=size, seed=7, hints=True, save=tmp_path / "games.csv")
    you.play_deal()
    assert you.game.result.winners == (0,) and you.game.result.ending == Ending.DECLARED
    expect(you.page.locator("#tutor")).to_contain_text("You declared and won")
    expect(you.page.locator("#tutor")).to_contain_text("You played no mistake")
    expect(you.page.locator("#seats [data-card]")).to_have_count(26)
    expect(you.page.locator("#seat-0 .state")).to_have_text(re.compile(r"^win \d+$"))
    you.press("#next")
    assert len(you.sitting.games) == 2 and you.has("#draw")
    assert review(tmp_path / "games.csv").filter(player="You")["helped"].all()


@on_both
def test_a_six_seat_deal_is_played_and_the_opponents_moves_can_be_looked_up(sit, size):
    you = sit("mindist", size=size, seed=1, players=6, seat=3, hints=True)
    you.press("#draw")
    you.press("#hand .card.better")
    you.press("#discard")
    events = you.game.scene.events
    expect(you.page.locator("#log li")).to_have_count(len(events))
    seat = next(event.seat for event in events if event.kind == "take")
    you.press(f"#seat-{seat}")
    lists = you.page.locator("#history .hand")
    for place, kind in ((0, "take"), (2, "discard")):
        shown = (
            lists.nth(place).locator(".card").evaluate_all("all => all.map(c => +c.dataset.card)")
        )
        assert shown == [event.card for event in events if event[:2] == (seat, kind)][::-1]
    you.press("#history button")
    you.play_deal()
    expect(you.page.locator("#seats .seat")).to_have_count(6)
    expect(you.page.locator("#tutor")).to_contain_text("than an average shuffle")


@on_both
def test_a_pool_is_played_to_its_end_with_its_score_sheet(sit, size):
    you = sit("expert", size=size, seed=11, match="pool101", hints=True)
    you.play_deal()
    while not you.game.is_over:
        you.press("#next")
        if you.has("#drop"):
            you.make("#drop")
    results = [each.result for each in you.game.record().replay() if each.result]
    rows = [row.split() for row in you.page.locator("#sheet tr").all_inner_texts()[1:]]
    assert [row[1:] for row in rows[:-1]] == [list(map(str, each.points)) for each in results]
    assert rows[-1] == ["Total", *(f"{score:g}" for score in results[-1].scores)]
    expect(you.page.locator("#tutor")).to_contain_text("expert won the match")
    you.press("text=New match")
    expect(you.page.locator("#title")).to_have_text("Pool 101, deal 1")


@on_both
def test_cards_are_dragged_grouped_and_sorted_and_each_group_is_judged(sit, size):
    you = sit(size=size, deal=DEAL)
    labels, melds = you.page.locator("#hand .label"), you.groups
    assert melds == ["4S 5S 6S", "9H 10H JH", "KS KC KD", "2H", "2C QC", "8D"]
    expect(labels).to_have_text(["✓ pure seq.", "✓ pure seq.", "✓ set", "2 pts", "12 pts", "8 pts"])
    you.drag(card("5S"), card("10H"))
    assert you.groups[:2] == ["4S 6S", "9H 5S 10H JH"]
    expect(labels.nth(1)).to_have_text("no meld · 34")
    expect(labels.nth(2)).to_have_text("set · costs 30")
    expect(you.page.locator("#count")).to_contain_text(
        "22 penalty points with the best grouping (80 with"
    )
    for selector in (card("2H"), card("2C"), "#group"):
        you.press(selector)
    assert you.groups[-1] == "2H 2C"
    you.press("#bySuit")
    assert you.groups == ["4S 5S 6S KS", "2H 9H 10H JH", "2C QC KC", "8D KD"]
    you.press("#byMeld")
    assert you.groups == melds
    you.drag(".pile.closed .card", card("KS"))
    you.drag(card("KS"), ".pile.closed .card")
    you.drag(card("QC"), ".pile.open .card")
    assert you.game.moves[:2] == [DRAW_CLOSED, *parse_cards("QC")]


@on_both
def test_the_tutor_stops_a_blunder_and_the_debrief_lets_it_be_tried_again(sit, size):
    you = sit(size=size, deal=DEAL)
    tutor = you.page.locator("#tutor")
    for selector in ("#draw", card("5S"), "#discard"):
        you.press(selector)
    expect(tutor).to_contain_text("breaks up 4♠ 5♠ 6♠")
    expect(you.page.locator("#takeBack")).to_be_in_viewport()
    expect(you.page.locator(card("5S"))).to_be_in_viewport()
    you.press("#takeBack")
    assert you.game.moves == [DRAW_CLOSED] and not you.has("#tutor")
    for selector in (card("5S"), "#discard", "#insist"):
        you.press(selector)
    you.page.select_option("#mode", "off")
    expect(you.page.locator("#hint")).to_have_count(0)
    you.press("#drop")
    expect(tutor).to_contain_text("costs 40 points. Drop?")
    you.press("text=Yes, drop")
    expect(you.page.locator("#seat-0 .line").first).to_have_text("Youmiddle drop, pay 40")
    expect(you.page.locator("#seat-1 .state")).to_have_text("wins 40")
    expect(you.page.locator("#count")).to_contain_text("(middle drop, so you pay 40)")
    expect(tutor).to_contain_text("You lose 40 points.")
    mistake = tutor.locator("li", has_text="On turn 1 you chose to discard 5♠")
    you.press(f"#{mistake.locator('button').get_attribute('id')}")
    for name, verdict in (("KS", "Not yet"), ("QC", "Right|Good")):
        you.press(card(name))
        you.press("#discard")
        expect(tutor).to_contain_text(re.compile(verdict))
    you.press("text=Back to the debrief")
    expect(mistake).to_be_visible()


def test_the_cards_under_the_open_one_are_named_or_else_counted(sit):
    you = sit(size=PHONE, deal=DEAL)
    for size, more in ((6, []), (7, ["+1"]), (17, ["+11"])):
        while len(you.game.scene.open_deck) < size:  # each seat throws the card that it draws
            you.game.play(DRAW_CLOSED)
            you.game.play(you.game.record().replay()[-1].events[-1].card)
        you.page.evaluate("send({ do: 'look' }).then(() => clearTimeout(timers.agent))")
        assert you.page.locator(".discards .chip").count() == 5
        assert you.page.locator(".discards .more").all_inner_texts() == more
        assert you.page.evaluate(STICKS_OUT) == []


def test_a_turn_is_played_with_the_keyboard_alone(sit):
    you = sit(deal=DEAL)
    you.page.select_option("#mode", "hints")
    you.keys("ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight")
    assert you.groups[:2] == ["5S 6S", "4S 9H 10H JH"]
    you.keys(" ", "ArrowLeft", "Enter", "g")
    assert you.groups[-1] == "6S 4S"
    expect(you.page.locator(card("6S"))).to_be_focused()
    you.keys("m", "d", "h")
    expect(you.page.locator("#tutor")).to_contain_text("The best move is probably to discard Q♣")
    you.page.focus(card("7S"))
    you.keys("x")
    expect(you.page.locator("#tutor")).to_contain_text("7♠ is a joker")
    you.keys("Enter")
    you.page.focus(card("2C"))
    you.keys("ArrowRight", "x")
    assert you.game.moves[:2] == [DRAW_CLOSED, *parse_cards("QC")]


def test_a_reload_a_second_tab_and_a_double_click_lose_nothing(sit):
    you = sit(deal=DEAL)
    you.drag(card("QC"), card("4S"))
    groups = you.groups
    you.page.reload()
    you.wait()
    assert you.groups == groups and groups[0] == "QC 4S 5S 6S"
    other = Visitor(you.page.context.new_page(), you.sitting, False)
    other.page.goto(you.page.url)
    other.wait()
    you.page.dblclick("#draw", delay=80)
    you.wait()
    assert you.game.moves == [DRAW_CLOSED] and not you.has("#notice")
    other.press("#take")
    expect(other.page.locator("#notice")).to_contain_text("another tab")
    assert you.game.moves == [DRAW_CLOSED] and other.groups == you.groups
    other.page.close()


def test_cards_can_be_moved_while_a_slow_agent_thinks(sit):
    may_move = threading.Event()

    class Slow(rummy_agents.Strategy):
        def choose(self, view):
            may_move.wait(30)
            return view.legal_actions[0]

    you = sit(Slow, deal=DEAL)
    for selector in ("#draw", card("QC")):
        you.press(selector)
    you.page.click("#discard")
    you.page.wait_for_function("() => [...unanswered].some(body => body.includes('skip'))")
    you.page.focus(card("4S"))
    for _ in range(2):
        you.page.keyboard.press("Shift+ArrowRight")
    assert you.groups[0] == "5S 6S 4S"
    may_move.set()
    you.wait()
    assert you.groups[0] == "5S 6S 4S" and you.has("#draw")


def test_opponents_move_one_at_a_time_and_a_failure_waits_for_the_person(sit):
    class Fails(rummy_agents.Strategy):
        def choose(self, view):
            return DRAW_CLOSED  # which is illegal the second time

    name = "<img src=x> KS"
    you = sit(rummy_agents.Agent(name, strategy=Fails), deal=DEAL, pace="650")
    for selector in ("#draw", card("QC")):
        you.press(selector)
    you.page.click("#discard")
    expect(you.page.locator("#prompt")).to_have_text(f"{name} drew from the closed deck.")
    expect(you.page.locator("#tutor")).to_contain_text(f"{name} failed to move")
    you.press("#forfeit")
    expect(you.page.locator("#tutor")).to_contain_text("You won 80 points")


@on_both
def test_the_drill_explains_each_answer_and_keeps_the_score(sit, size):
    you = sit(size=size, players=4, seed=2)
    you.press("#to-drill")
    for _ in range(3):
        you.press("#wouldDrop")
        expect(you.page.locator("#tutor")).to_contain_text("Dropping costs 20 points")
        assert you.sitting._drill.decision.played == DROP and you.page.evaluate(STICKS_OUT) == []
        you.press("text=Next hand")
    right = you.sitting._drill.score.right
    expect(you.page.locator("#prompt")).to_contain_text(f"Score: {right} of 3")
