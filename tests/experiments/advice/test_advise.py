import json

import numpy as np
import pytest

from rummy_agents import move_values
from rummy_env import DECLARE, DRAW_CLOSED, DROP, Rules, analyze, format_cards, parse_cards
from rummy_experiments.advice import advise
from support import SAMPLES
from support.drop_positions import HOPELESS, STRONG, decisions, rummy

CARDS = ("--wild", "7D", "--open", "QH")
EXPERTS = {"agent": "expert", "opponents": "expert"}  # for tests that need many roll-outs


@pytest.mark.parametrize("fast", [False, True])
def test_a_hopeless_hand_is_dropped_and_a_strong_one_played(fast, one_thread):
    how = {"fast": True} if fast else {"precision": 3, **EXPERTS}
    bad, good = (advise(hand, "7D", "QH", **how) for hand in (HOPELESS, STRONG))
    assert (bad.advice, bad.drop_ev, good.advice) == ("drop", -20, "play")
    assert bad.play_ev < -22 and good.play_ev > 20
    assert bad.win_chance < 0.25 and good.win_chance > 0.7
    in_sight = parse_cards(f"{STRONG} 7D QH")
    assert good.outs == [format_cards([c]) for c in analyze(STRONG, "7").outs if c not in in_sight]


def test_the_command_prints_what_the_function_returns():
    result = rummy("advise", HOPELESS, *CARDS, "--seat", 1, "--precision", 2, "--seed", 4, "--json")
    printed = json.loads(result.stdout)
    assert printed == advise(HOPELESS, "7D", "QH", seat=1, precision=2, seed=4).to_dict()
    assert 0 < printed["ci95"] <= 2


def test_the_text_names_the_advice_the_players_and_the_assumptions(one_thread):
    words = ("--turn", 3, "--opponents", "mindist", "--precision", 5)
    text = rummy("advise", *STRONG.split(), *CARDS, *words).stdout
    for part in ("Play on.", "Dropping    -40", "4S 5S 6S", "play as the agent mindist", "typical"):
        assert part in text


@pytest.mark.slow
def test_intervals_cover_the_long_run_value(one_thread):
    view = decisions(Rules(), turn=2, deals=5).view(0)
    runs = [advise(view, precision=99, seed=seed, **EXPERTS) for seed in range(40)]
    values = np.array([run.play_ev for run in runs])
    errors = (values - values.mean()) / [run.ci95 / 1.96 for run in runs]
    assert 0.65 < errors.std() < 1.3


def test_a_price_inside_the_interval_is_too_close_to_call(one_thread):
    players = {"agent": "mindist", "opponents": "mindist", "precision": 9}
    price = round(-advise(HOPELESS, "7D", "QH", **players).play_ev)
    assert advise(HOPELESS, "7D", "QH", first_drop=price, **players).too_close
    assert not advise(HOPELESS, "7D", "QH", first_drop=price + 20, **players).too_close


def test_the_opponents_and_the_objective_change_the_answer(one_thread):
    easy = advise(HOPELESS, "7D", "QH", agent="mindist", opponents="random", precision=9)
    assert (easy.advice, easy.opponents) == ("play", "random") and easy.play_ev > 30
    assert -10 < advise(STRONG, "7D", "QH", objective="penalty", precision=9).play_ev <= 0


@pytest.mark.parametrize("fast", [False, True])
def test_nobody_is_told_to_drop_out_of_a_pool_or_against_the_rules(fast, one_thread):
    last = advise(HOPELESS, "7D", "QH", match="pool101", scores=[90, 90], precision=9, fast=fast)
    assert last.advice == "play" and last.play_ev < last.drop_ev
    assert last.drop_match_chance == 0 and last.unit == "match_chance"
    forbidden = advise(HOPELESS, "7D", "QH", first_drop=None, precision=9, fast=fast)
    assert (forbidden.advice, forbidden.drop_ev) == ("play", None)


def test_fast_advice_on_a_typed_hand_is_close_to_that_on_its_view():
    tables, gaps = decisions(Rules(players=4), turn=1, deals=60), []
    for view in map(tables.view, range(len(tables))):
        place = {"seat": -view.first_seat % 4, "dropped": view.status.count(2), "players": 4}
        cut = format_cards([view.cut_card])
        typed = advise(view.hand, cut, view.open_card, fast=True, **place)
        gaps.append(typed.play_ev - advise(view, fast=True).play_ev)
    assert abs(np.mean(gaps)) < 1.5 and np.std(gaps) < 5  # the history does tell something


def test_a_stored_position_without_its_history_is_advised_on(one_thread):
    result = rummy("advise", "--position", SAMPLES / "position-v1.json", "--precision", 9, "--json")
    printed = json.loads(result.stdout)
    assert printed["drop_ev"] == -40 and printed["play_match_chance"] > 0
    assert any("typical" in sentence for sentence in printed["assumptions"])


@pytest.mark.parametrize("rules", [Rules(), Rules(players=3, match="pool101")])
@pytest.mark.parametrize("has_drawn", [False, True])
@pytest.mark.slow
def test_every_legal_move_is_ranked_with_a_reason(rules, has_drawn):
    tables = decisions(rules, turn=2, deals=5).fork([0])
    if has_drawn:
        tables.step([DRAW_CLOSED])
    view = tables.view(0)
    fast, played = advise(view, fast=True), advise(view, precision=9, **EXPERTS)
    assert {move.action: move.value for move in fast.moves} == pytest.approx(move_values(view))
    for advice in (fast, played):
        values = [move.value for move in advice.moves]
        assert sorted(move.action for move in advice.moves) == list(view.legal_actions)
        assert values == sorted(values, reverse=True) and all(m.reason for m in advice.moves)
        assert (advice.advice == "drop") == (advice.moves[0].action == DROP)
    # Experts play on here, and `value` in the values, but both know a blunder.
    assert {move.move: move.behind for move in fast.moves}[played.moves[0].move] < (
        0.25 * fast.moves[-1].behind + 1e-9
    )


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.slow
def test_fourteen_typed_cards(fast, one_thread):
    cards = "4S 5S 6S 9H 10H JH KS KD KC 2H 2C 8C 3D QD"
    how = {"fast": True} if fast else {"precision": 9, **EXPERTS}
    drawn, taken = advise(cards, "7D", turn=3, **how), advise(cards, "7D", "QD", taken="QD", **how)
    assert drawn.moves[0].move in ("discard QD", "discard 8C") and drawn.drop_ev is None
    reasons = {move.move: move.reason for move in drawn.moves}
    assert reasons["discard KS"].startswith("Discarding KS breaks up KS")
    assert drawn.distance == 2 and drawn.why == drawn.moves[0].reason == drawn.moves[1].reason
    assert {m.action for m in drawn.moves} - {m.action for m in taken.moves} == {*parse_cards("QD")}
    valid = advise(cards.replace("8C 3D", "2D 3S"), "7D", "AC", seat=1, **how)
    assert (valid.moves[0].action, valid.points, valid.win_chance) == (DECLARE, 0, 1)
    assert valid.why == "The hand is valid without QD, so declaring wins the deal."


def test_the_text_after_the_draw_names_the_move_and_any_untrained_rule():
    words = (HOPELESS, "AC", "--wild", "7", "--fast", "--set", "max_turns=1", "--precision", 9)
    text = rummy("advise", *words).stdout
    assert text.startswith("Discard") and "Why not discard" in text and "Dropping" not in text
    assert "not trained for max_turns below 30. So this answer is from roll-outs" in text


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((), "Give one of"),
        ((HOPELESS, "--wild", "7D"), "--open 9C"),
        ((HOPELESS, "--wild", "7D", "--open", "2S"), "2S appears twice"),
        ((HOPELESS, *CARDS, "--taken", "2S"), "14 cards, not 13"),
        ((HOPELESS, "AC", "--wild", "7D", "--taken", "KD"), "not among the 14"),
        ((HOPELESS, "AC", *CARDS, "--taken", "AC"), "cannot leave 1 open"),
        (("AS 2S", *CARDS), "13 cards, not 2"),
        ((HOPELESS, *CARDS, "--seat", 2), "seat must be a whole number from 0 to 1"),
        ((HOPELESS, *CARDS, "--seat", 1, "--dropped", 1), "who have dropped"),
        ((HOPELESS, *CARDS, "--precision", "nan"), "above 0"),
        ((HOPELESS, *CARDS, "--scores", "10,20"), "needs a match"),
        ((HOPELESS, *CARDS, "--opponents", "exprt"), "Did you mean 'expert'"),
        ((HOPELESS, *CARDS, "--fast", "--agent", "mindist"), "plays no roll-outs"),
        (("--position", SAMPLES / "position-v1.json", "--players", 6), "rules of its own"),
        (("--position", SAMPLES / "position-v1.json", "--seat", 1), "brings its own"),
    ],
)
def test_bad_input_exits_with_2_and_its_cause(words, cause):
    result = rummy("advise", *words)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
