import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rummy_agents
from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN, Record, Rules, Status, parse_cards
from rummy_env.cards import ACTION_NAMES
from rummy_experiments import advise, review
from support import ROOT
from support.sittings import Person

HAND = "4S 5S 6S 9H 10H JH KS KD KC 2H 2C 8D QC"
DEAL = {"hands": [HAND], "cut": "7D", "open": "3C", "closed": "7S", "first": 0}
(FIVE, WILD, QUEEN), OFF = parse_cards("5S 7S QC"), {"tutor": "off"}


def at_random(seed):
    rng = np.random.default_rng(seed)
    return lambda person: int(rng.choice([a for a in person.legal if a != DROP]))


def cards_held(state):
    return [group["cards"] for group in state["hand"]["groups"]]


class Replays(rummy_agents.Strategy):
    """It makes the listed moves, whatever else it holds."""

    moves = iter(())

    def choose(self, view):
        return next(self.moves)


def with_other_hidden_cards(record, seat, rng):
    """The same deal for all that `seat` saw, with the cards that it never saw shuffled."""
    first, *later = record.replay()
    last = next(snapshot for snapshot in later if snapshot.result)
    seats = range(record.rules.players)
    places = [[(holder, at) for at in range(13)] for holder in seats]
    cards = {(holder, at): card for holder in seats for at, card in enumerate(first.hands[holder])}
    cards |= {("closed", at): card for at, card in enumerate(first.closed_deck)}
    seen, drawn = set(places[seat]), 0
    for mover, kind, card in last.events:
        if kind == "draw":
            places[mover].append(("closed", drawn))
            seen |= {("closed", drawn)} if mover == seat else set()
            drawn += 1
        elif kind == "discard":
            seen |= {place for place in places[mover] if cards[place] == card}
    hidden = sorted(cards.keys() - seen, key=str)
    cards |= zip(hidden, rng.permutation([cards[place] for place in hidden]).tolist(), strict=True)
    return {
        "hands": [[cards[holder, at] for at in range(13)] for holder in seats],
        "closed": [cards["closed", at] for at in range(len(first.closed_deck))],
        "cut": first.cut_card,
        "open": first.open_deck[0],
        "first": first.first_seat,
    }


class Stays(rummy_agents.Strategy):
    """It plays at random, and drops at its third turn. So nobody shows a hand."""

    def start_deal(self, view, rng):
        self.rng = rng

    def choose(self, view):
        if DROP in view.legal_actions and view.turns[view.seat] == 2:
            return DROP
        return int(self.rng.choice([a for a in view.legal_actions if a not in (DROP, DECLARE)]))


def ask_everything(person):
    """A whole deal, with every command that the page has for one."""
    choose = at_random(0)
    while not person.state["debrief"]:
        if not person.state["choice"]:
            assert not person.send("advance")["hasFailed"]
            continue
        person.send(
            "arrange", groups=[[card for each in cards_held(person.state) for card in each]]
        )
        for command in ("by_suit", "by_meld", "hint", "take_back"):
            person.send(command)
        for illegal in sorted(set(range(57)) - set(person.legal))[::9]:
            assert person.send("move", action=illegal)["notice"]
        action = choose(person)
        if person.send("move", action=action)["said"]:
            person.send("insist", action=action)
    for mistake in person.state["debrief"]["mistakes"]:
        person.send("retry", place=mistake["place"])
        person.send("move", action=person.hinted())
        person.send("game")
    states = list(map(json.loads, person.replies))
    return states, [state["debrief"].pop("luck") for state in states if state["debrief"]]


@pytest.mark.parametrize(
    "rules", [{}, {"players": 4}, {"players": 6, "match": "pool101"}], ids=["two", "four", "pool"]
)
def test_the_replies_do_not_depend_on_the_hidden_cards(rules):
    """Only the luck does, which is one number that comes after the deal."""
    options = {"seat": 1, "settings": {"tutor": "stop", "limit": 1}, **rules}
    first = Person(Stays, seed=1, **options)
    replies, lucks = ask_everything(first)
    record, own = first.game.record(), first.game.decisions
    Replays.moves = (move for place, move in enumerate(record.moves) if place not in own)
    deal = with_other_hidden_cards(record, 1, np.random.default_rng(0))
    second = Person(rummy_agents.Agent("Stays", strategy=Replays), seed=2, deal=deal, **options)
    other_replies, other_lucks = ask_everything(second)

    assert other_replies == replies
    assert {"hint", "stopped", "tried"} <= {
        each["said"]["kind"] for each in replies if each["said"]
    }
    assert other_lucks != lucks
    one, other = (person.game.record().replay()[0] for person in (first, second))
    assert one.hands[0] != other.hands[0] and one.closed_deck != other.closed_deck


def test_the_debrief_shows_the_scored_hands_and_no_dropped_one():
    person = Person("expert", seed=8, players=6, settings=OFF)
    person.play_deal(at_random(0))
    playing = [status == Status.PLAYING for status in person.game.result.status]
    assert [bool(seat["hand"]) for seat in person.state["table"]["seats"]] == playing
    assert 1 < sum(playing) < 6


@pytest.mark.parametrize("rules", [{}, {"players": 4}, {"players": 3, "match": "deals2"}])
def test_the_debrief_has_the_costs_reasons_and_luck_of_the_review(rules):
    person, debriefs = Person(seed=3, settings=OFF, **rules), []
    while not (debriefs and debriefs[-1]["isOver"]):
        person.send("next")
        debriefs.append(person.play_deal(at_random(len(debriefs))))
    record, you = person.game.record(), pl.col("player") == "You"
    moves, deals = review(record).filter(you), review(record, table="deals").filter(you)
    for debrief, deal in zip(debriefs, deals.iter_rows(named=True), strict=True):
        own = moves.filter(deal=deal["deal"])
        worst = own.sort("points_lost", descending=True)[: len(debrief["mistakes"])]
        listed = [mistake["move"] for mistake in debrief["mistakes"]]
        assert listed and [move["reason"] for move in listed] == worst["why"].to_list()
        assert [mistake["turn"] for mistake in debrief["mistakes"]] == worst["turn"].to_list()
        costs = [move["points_lost"] for move in listed]
        assert costs == pytest.approx(worst["points_lost"].to_list(), abs=0.01)
        assert debrief["pointsLost"] == pytest.approx(own["points_lost"].sum(), abs=0.02)
        assert debrief["luck"] == pytest.approx(deal["luck"], abs=0.01)


@pytest.mark.parametrize("rules", [{}, {"players": 6}, {"players": 3, "match": "deals2"}])
def test_following_the_hints_earns_no_error_in_a_review(rules):
    person = Person("expert", seed=4, **rules)
    while not person.play_deal(Person.hinted)["isOver"]:
        person.send("next")
    lost = review(person.game.record()).filter(player="You")["points_lost"]
    assert len(lost) and lost.max() == 0
    assert person.state["debrief"]["mistakes"] == []


@pytest.mark.parametrize(
    ("settings", "is_stopped"),
    [({}, True), ({"limit": 100}, False), ({"tutor": "hints"}, False), (OFF, False)],
)
def test_a_move_is_stopped_only_if_it_costs_more_than_the_limit(settings, is_stopped):
    person = Person(deal=DEAL, settings=settings)
    person.send("move", action=DRAW_CLOSED)
    said = person.send("move", action=FIVE)["said"]
    assert (said is not None, len(person.game.moves)) == (is_stopped, 1 if is_stopped else 2)


def test_a_stopped_move_shows_no_new_card_and_can_be_taken_back_or_played():
    person = Person(deal=DEAL | {"open": "7H"})
    before = person.state
    stopped = person.send("move", action=DRAW_CLOSED)
    move = next(m for m in stopped["said"]["advice"]["moves"] if m["action"] == DRAW_CLOSED)
    assert move["points_lost"] > 5 and "7H" in move["reason"]
    assert [stopped[key] for key in ("table", "hand")] == [before["table"], before["hand"]]
    assert person.send("take_back") == stopped | {"said": None}
    person.send("insist", action=DRAW_CLOSED)
    assert person.game.moves == [DRAW_CLOSED]


def test_a_tutor_that_is_off_says_nothing_and_one_that_always_hints_needs_no_request():
    assert Person(deal=DEAL, settings=OFF).send("hint")["said"] is None
    assert Person(deal=DEAL, hints=True).state["said"]["kind"] == "hint"


def test_it_asks_before_a_drop_a_thrown_joker_and_a_wrong_declaration():
    person = Person(deal=DEAL, mask_wrong_declarations=False, settings=OFF)
    for action, words in ((DROP, "20 points"), (DRAW_CLOSED, ""), (WILD, "joker"), (DECLARE, "80")):
        said = person.send("move", action=action)["said"]
        assert words in said["text"] if words else said is None
    assert person.game.moves == [DRAW_CLOSED]
    assert person.send("insist", action=DECLARE)["debrief"]
    assert person.game.result.status[0] == Status.WRONG_DECLARATION


def test_trying_a_mistake_again_changes_no_game():
    person = Person(deal=DEAL, settings=OFF)
    debrief = person.play_deal(at_random(1))
    moves, mistake = list(person.game.moves), debrief["mistakes"][0]
    person.send("retry", place=mistake["place"])
    for side in ("move", "best"):
        said = person.send("move", action=mistake[side]["action"])["said"]
        assert (
            mistake[side] in said["advice"]["moves"] and said["action"] == mistake[side]["action"]
        )
    person.send("hint")
    assert person.send("game")["debrief"] == debrief and person.game.moves == moves
    assert not any(decision.helped for decision in person.game.decisions.values())


def test_groups_are_judged_as_they_lie_and_kept_from_move_to_move():
    person = Person(deal=DEAL, settings=OFF)
    groups = [parse_cards(text) for text in ("KS KD KC", "4S 5S 9H", "6S 10H JH 2H 2C 8D QC")]
    hand = person.send("arrange", groups=groups)["hand"]
    judged = [(group["kind"], group["free"], group["points"]) for group in hand["groups"]]
    assert judged == [("set", False, 30), (None, False, 18), (None, False, 48)]
    assert (hand["asGrouped"], hand["points"]) == (80, 22)
    assert cards_held(person.send("move", action=DRAW_CLOSED)) == [*groups, [WILD]]
    assert cards_held(person.send("move", action=QUEEN)) == [*groups[:2], groups[2][:-1], [WILD]]
    assert all(
        len({card // 13 for card in group}) == 1 for group in cards_held(person.send("by_suit"))
    )
    assert person.send("by_meld")["hand"]["asGrouped"] == person.state["hand"]["points"] == 8


def test_a_command_for_an_earlier_position_is_not_played():
    person = Person(seed=0, settings=OFF, match="pool101")
    stale = person.send("skip")["version"]
    person.send("insist", action=DROP)
    person.send("next")
    person.send("skip")
    moves = list(person.game.moves)
    assert "another tab" in person.send("move", action=DROP, version=stale)["notice"]
    assert person.game.moves == moves


def test_an_agent_that_fails_loses_no_game_and_its_error_stays_off_the_page(capsys):
    class Flaky(rummy_agents.Strategy):
        fails = True

        def choose(self, view):
            if Flaky.fails:
                raise ValueError(f"secret {view.hand}")
            return view.legal_actions[0]

    person = Person(Flaky, deal=DEAL, settings=OFF)
    person.send("move", action=DRAW_CLOSED)
    person.send("move", action=QUEEN)
    assert person.send("skip")["hasFailed"] and len(person.game.moves) == 2
    assert "secret" in capsys.readouterr().err and b"secret" not in b"".join(person.replies)
    Flaky.fails = False
    assert not person.send("advance")["hasFailed"] and len(person.game.moves) == 3
    person.send("forfeit")  # it is only for an agent that has failed
    assert len(person.game.moves) == 3
    Flaky.fails = True
    person.send("advance")
    assert person.send("forfeit")["debrief"]
    assert person.game.result.status[1] == Status.FORFEIT


def test_the_drill_asks_first_turns_and_scores_them_as_advice_does():
    person, right, lost = Person("expert", players=4, seed=2), 0, 0.0
    game, answers = person.state, set()
    for hands in range(1, 21):
        assert person.send("drill")["said"] is None and person.send("hint")["said"] is None
        view = person.sitting._drill.decision.view
        advice = advise(view, fast=True)
        assert view.turns[view.seat] == 0 and view.drop_price == 20
        answers.add(advice.advice)
        right += advice.too_close or advice.advice == "drop"
        lost += max(advice.play_ev + 20, 0)
        person.send("answer", action=DROP)
        score = person.send("answer", action=DRAW_CLOSED)["drill"]  # a second answer is too late
        assert (score["hands"], score["right"]) == (hands, right)
        assert score["points_lost"] == pytest.approx(lost, abs=1e-3)
    assert answers == {"drop", "play"} and 0 < right < 20
    assert person.send("game")["table"] == game["table"]


def test_there_is_no_drill_where_nobody_may_drop():
    assert Person(match="deals2").send("drill")["screen"] == "game"


def test_under_rules_that_the_values_do_not_know_no_move_is_judged():
    person = Person(deal=DEAL, max_turns=2, settings={"tutor": "stop", "limit": 0})
    person.send("move", action=TAKE_OPEN)
    person.send("move", action=FIVE)
    assert len(person.game.moves) == 2 and "max_turns" in person.state["untrained"]
    assert person.play_deal(at_random(0))["mistakes"] == []


COMMANDS = "move insist insist insist skip skip advance next hint take_back retry game drill answer"


@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    st.sampled_from(
        [
            {"match": "pool50", "players": 3},
            {"match": "deals1", "players": 4, "throw_back": True},
            {"mask_wrong_declarations": False, "take_open_joker": False, "players": 3},
            {"flat_loss": True, "scoring": "two_or_nothing", "middle_drop": None},
        ]
    ),
    st.integers(0, 10**6),
)
def test_no_run_of_commands_breaks_a_game(rules, seed):
    person, rng = Person("expert", "mindist", seed=seed, **rules), np.random.default_rng(seed)
    for _ in range(70):
        actions = [*person.legal, DROP, DECLARE] if person.state["choice"] else [DROP]
        groups = rng.integers(-2, 60, (3, 5)).tolist()
        more = {"action": int(rng.choice(actions)), "place": int(rng.integers(6)), "groups": groups}
        state = person.send(str(rng.choice([*COMMANDS.split(), "arrange", "nonsense"])), **more)
        if state["hand"]:
            fans = state["table"]["seats"][0]["hand"]["fans"]
            held = sorted(card for group in cards_held(state) for card in group)
            assert held == sorted(card for cards, _, _ in fans for card in cards)
    for game in person.sitting.games:
        record = Record.from_dict(game.record().to_dict())
        assert record.rules == Rules(**rules) and list(record.moves) == game.moves
        assert all(
            ACTION_NAMES[each.played] for at, each in game.decisions.items() if at < len(game.moves)
        )


NOTHING_NEW = """
from rummy_env.jit import _KERNELS
from support.sittings import Person, sitting_of
def loaded():
    return {(kernel.__name__, types) for kernel in _KERNELS for types in kernel.signatures}
options = {"players": 4, "match": "pool101", "seed": 5}
sitting_of("expert", "ppo", "value", **options).rehearse()
before, person = loaded(), Person("expert", "ppo", "value", **options)
for _ in range(2):
    person.play_deal(lambda person: 53 if 53 in person.legal else person.hinted())
    person.send("next")
person.send("drill")
person.send("answer")
print(len(before) > 10, loaded() - before)
"""


@pytest.mark.slow
def test_nothing_is_left_to_compile_once_the_table_is_open():
    printed = subprocess.check_output([sys.executable, "-c", NOTHING_NEW], cwd=ROOT / "tests")
    assert printed.split() == [b"True", b"set()"]
