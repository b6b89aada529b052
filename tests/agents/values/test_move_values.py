import subprocess
import sys
import warnings

import numpy as np
import pytest

from rummy_agents import card_beliefs, load, move_values, rollout
from rummy_env import (
    DECLARE,
    DRAW_CLOSED,
    DROP,
    TAKE_OPEN,
    InputError,
    Rules,
    Tables,
    is_joker,
    layout,
    parse_cards,
)
from rummy_env.errors import InputWarning
from rummy_env.lowlevel import records_of
from support.drop_positions import decisions
from support.positions import dealt, rng, turns

GAMES = [
    Rules(),
    Rules.preset("online", decks=1),
    Rules(players=4, mask_wrong_declarations=False),
    Rules.preset("online", players=6),
    Rules(players=3, match="pool201"),
    Rules(match="deals2"),
]
NEARLY_VALID = "4S 5S 6S 9H 10H JH KS KD KC 2H 2C 8C 8D"


@pytest.mark.parametrize("rules", GAMES)
def test_every_form_values_just_the_legal_actions_and_no_hidden_card_matters(rules):
    # Random players are slow to win, so the closed deck is reshuffled on the way.
    for step, (tables, turn) in enumerate(turns(rules, tables=3, steps=140, player="random")):
        if step % 7:
            continue
        values = move_values(turn.observation)
        assert np.array_equal(np.isfinite(values), turn.action_mask != 0)
        other = tables.fork(range(3), hidden_from=turn.seat, seed=step)
        assert not np.array_equal(records_of(other)["hands"], records_of(tables)["hands"])
        views = [other.view(row) for row in range(3)]
        for row, found in zip(values, move_values(views), strict=True):
            assert list(found.values()) == sorted(found.values(), reverse=True)
            assert found == pytest.approx({a: row[a] for a in np.flatnonzero(row == row)}, abs=1e-3)
            assert found.unit == ("match_chance" if rules.match else "points")
        held = card_beliefs(turn.observation)[0, : rules.players]
        assert np.allclose(card_beliefs(views[0]), np.roll(held, turn.seat[0], 0), atol=1e-5)


def test_the_player_makes_the_best_valued_move():
    for _, turn in turns(Rules(players=3), tables=20, steps=20):
        values = move_values(turn.observation)
        made = values[np.arange(20), load("value").act(turn.observation, turn.action_mask, rng())]
        assert np.allclose(made, np.nanmax(values, axis=1), atol=1e-3)


def test_sure_outcomes_are_exact_and_a_winning_card_is_worth_the_declaration():
    rules = Rules(mask_wrong_declarations=False, wrong_declaration=70)
    tables, _ = dealt(NEARLY_VALID.replace("8D", "3S"), rules, open="2D", closed="QC")
    before = move_values(tables.view(0))
    assert before[DROP] == -20 and next(iter(before)) == TAKE_OPEN
    drawn = tables.fork([0])
    drawn.step([DRAW_CLOSED])
    assert move_values(drawn.view(0))[DECLARE] == -70
    tables.step([TAKE_OPEN])
    after = move_values(tables.view(0))
    assert next(iter(after)) == DECLARE and after[DECLARE] == pytest.approx(
        before[TAKE_OPEN], abs=2
    )


@pytest.mark.parametrize(("taken", "fed", "safe"), [("JD", "QD", "QH"), ("JH", "QH", "QD")])
def test_a_card_near_one_that_was_taken_is_likelier_held_and_dearer_to_throw(taken, fed, safe):
    hands = ["AS 2S 3S 4S 5S 6S 4C 5C 6C 8C 9C QD QH", "AC"]
    tables, _ = dealt(None, Rules(decks=2), hands=hands, first=1, open=taken, closed="2H")
    for action in (TAKE_OPEN, *parse_cards("AC"), DRAW_CLOSED):
        tables.step([action])
    taken, fed, safe = parse_cards(f"{taken} {fed} {safe}")
    values, held = move_values(tables.view(0)), card_beliefs(tables.view(0))
    assert values[safe] > values[fed] + 0.3
    assert held[1, taken] == 1 and held[1, fed] > held[1, safe] + 0.05
    assert np.array_equal(np.flatnonzero(held[0]), sorted(set(tables.view(0).hand)))
    assert card_beliefs(tables.view(0, seat=1))[1, taken] == 1  # also while waiting


@pytest.mark.parametrize("rules", [Rules(), Rules.preset("online", players=5)])
def test_beliefs_are_calibrated_against_a_player_that_they_never_met(rules):
    said, held = [], []
    for tables, turn in turns(rules, tables=1500, steps=24):
        seen, rows = layout.fields(turn.observation), np.arange(1500)
        asked = (seen["unseen"] > 0) & (seen["known"][:, 1] == 0) & (seen["status"][:, 1:2] == 1)
        said.append(card_beliefs(turn.observation)[:, 1][asked])
        held.append(records_of(tables)["hands"][rows, (turn.seat + 1) % rules.players][asked] > 0)
    said, held = np.concatenate(said), np.concatenate(held)
    fifths = np.array_split(np.argsort(said), 5)
    assert max(abs(said[at].mean() - held[at].mean()) for at in fifths) < 0.035
    assert held[fifths[-1]].mean() > 2 * held[fifths[0]].mean()


def test_a_value_is_what_playing_on_pays():
    view = dealt(NEARLY_VALID, open="QS")[0].view(0)
    mean, width = rollout(view, DRAW_CLOSED, "ppo", n=960, hidden="believed").mean()
    assert abs(move_values(view)[DRAW_CLOSED] - mean) < width + 2 < 5


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"max_points": 39}, "max_points"),
        ({"max_points": 131, "flat_loss": True}, "flat loss"),
        ({"min_points": 11}, "min_points"),
        ({"wrong_declaration": 30, "mask_wrong_declarations": False}, "wrong declaration"),
        ({"match": "pool1001"}, "pool limit"),
        ({"max_turns": 5}, "max_turns"),
        ({"match": "pool101", "max_deals": 3}, "max_deals"),
    ],
)
def test_untrained_rules_are_named(changes, named):
    tables = Tables(2, [Rules(), Rules(**changes)])
    turn = tables.reset()
    for function in (move_values, card_beliefs):
        for given in (tables.view(1), turn.observation):
            with pytest.warns(InputWarning, match=f"not trained for.*{named}"):
                function(given)
    with warnings.catch_warnings(action="error"):
        move_values(tables.view(0))


def test_bad_input_names_its_cause():
    tables, turn = dealt(NEARLY_VALID)
    typed = {"seat": 0, "hand": NEARLY_VALID, "cut_card": "7D", "open_card": "QS"}
    for call, cause in (
        (lambda: move_values(tables.view(0, seat=1)), "seat 1"),
        (lambda: move_values(NEARLY_VALID), "Give a View"),
        (lambda: move_values(turn.observation[:, :99]), "items"),
        (lambda: move_values(tables.view(0), turn.action_mask), "its own legal actions"),
        (lambda: move_values(tables.view(0), unit="match_chance"), "in a match"),
        (lambda: card_beliefs(typed | {"turns": [2, 2]}), "events"),
    ):
        with pytest.raises(InputError, match=cause):
            call()
    assert move_values([]) == [] and move_values(turn.observation[:0]).shape == (0, 57)
    assert set(move_values(typed)) == {DRAW_CLOSED, TAKE_OPEN, DROP}


def test_values_and_players_need_no_torch():
    program = (
        "import sys, numpy, rummy_agents, rummy_env;"
        "turn = rummy_env.Tables(2, {'match': 'pool101'}).reset();"
        "rummy_agents.move_values(turn.observation); rng = numpy.random.default_rng();"
        "[rummy_agents.load(name).act(turn.observation, turn.action_mask, rng)"
        " for name in ('ppo', 'value', 'search', 'ppo-v0')];"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_the_cards_of_a_known_open_deck_are_dead():
    """On average, since one value can be off by as much as four outs are worth."""
    tables, gaps = decisions(Rules(), turn=3, deals=100), []
    for view in map(tables.view, range(len(tables))):
        top, shown = view.open_card, {*view.hand, view.cut_card, view.open_card}
        typed = {"seat": 0, "hand": view.hand, "cut_card": view.cut_card, "turns": [2, 2]}
        spare = [
            c
            for c in rng().permutation(52).tolist()
            if c not in shown and not is_joker(c, view.wild_rank)
        ]
        spare.sort(key=view.analyze().outs.__contains__)
        harmless, dead = (
            move_values(typed | {"open_deck": [*cards, top]})[DRAW_CLOSED]
            for cards in (spare[:4], spare[-4:])
        )
        gaps.append(harmless - dead)
    assert np.mean(gaps) > 1.5


def test_search_values_its_moves_while_the_closed_deck_is_empty():
    tables, search, empty = Tables(1, auto_deal=False), load("search").policy, 0
    turn = tables.reset()
    while empty < 2:
        if not layout.fields(turn.observation)["closed_size"][0]:
            empty += 1
            assert np.array_equal(
                search.logits(turn.observation), load("value").policy.logits(turn.observation)
            )
        turn = tables.step(turn.action_mask.argmax(axis=1))
