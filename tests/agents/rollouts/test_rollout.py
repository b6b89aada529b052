import threading
from collections import Counter
from dataclasses import astuple, replace

import numpy as np
import pytest

import rummy_env
from rummy_agents import Agent, Seating, Strategy, load
from rummy_agents.rollouts import rollout
from rummy_agents.rollouts.determinization import deal_worlds
from rummy_env import DRAW_CLOSED, DROP, TAKE_OPEN, Rules, Tables, layout
from rummy_env.lowlevel import records_of, tables_of
from support.drop_positions import HOPELESS, decisions


def same(one, other):
    pairs = zip(astuple(one), astuple(other), strict=True)
    return all(np.array_equal(a, b, equal_nan=True) for a, b in pairs)


def worlds(tables, hidden, agent="expert", each=2):
    records, rules = records_of(tables, np.arange(len(tables))), tables.rules()
    lineup = np.zeros((len(records), rules.players), int)
    dealt = deal_worlds(records, [load(agent)], lineup, hidden, each, np.random.default_rng(0))
    return tables_of(dealt, rules)


def opponent(tables):
    return layout.fields(tables.observe(seats=np.ones(len(tables), int)).observation)


@pytest.mark.parametrize("players", [2, 5])
def test_with_the_true_cards_a_rollout_is_what_then_happens(players):
    tables = decisions(Rules(players=players), turn=2, deals=12)
    foreseen = [rollout((tables, r), DRAW_CLOSED, n=1, hidden="true") for r in range(len(tables))]
    seating = Seating(tables, ["ppo"], [0] * players, np.random.default_rng(0))
    turn = tables.step(np.full(len(tables), DRAW_CLOSED))
    while (turn.seat >= 0).any():
        turn = seating.step(turn)
    assert len(set(turn.outcome["payoff"][:, 0])) > 1
    assert [each.payoff[0] for each in foreseen] == turn.outcome["payoff"][:, 0].tolist()
    assert [each.points[0] for each in foreseen] == turn.points[:, 0].tolist()


@pytest.mark.parametrize("hidden", ["uniform", "inferred", "weighted"])
@pytest.mark.parametrize("players", [2, 4])
def test_the_true_cards_cannot_leak_into_a_guess(hidden, players):
    tables = decisions(Rules(players=players), turn=3, deals=10)
    other = tables.fork([0], hidden_from=[0], seed=5)
    assert other.snapshot(0).hands != tables.snapshot(0).hands
    first, *rest = (
        rollout(position, "play", n=40, hidden=hidden)
        for position in ((tables, 0), (other, 0), tables.view(0))
    )
    assert all(same(first, each) for each in rest)
    assert not same(first, rollout((tables, 0), "play", n=40, hidden=hidden, seed=1))


@pytest.mark.parametrize("hidden", ["uniform", "inferred", "weighted", "true_hands"])
def test_each_action_meets_the_same_cards(hidden):
    tables, met = decisions(Rules(), turn=2, deals=6), {}
    for action in (DRAW_CLOSED, TAKE_OPEN):
        hands = met[action] = []

        class Spy(Strategy):
            def start_deal(self, view, rng, hands=hands):
                hands.append(view.hand)

            def choose(self, view):
                return DROP

        rollout((tables, 0), action, ["mindist", Spy], n=24, hidden=hidden)
    assert met[DRAW_CLOSED] == met[TAKE_OPEN]
    assert (len(set(met[TAKE_OPEN])) == 1) == (hidden == "true_hands")


def test_playing_on_keeps_the_right_to_drop_later():
    env = rummy_env.env()
    env.reset(seed=0, options={"deal": {"hands": [HOPELESS], "cut": "7D", "first": 0}})
    quitter = replace(load("mindist"), drop_rule=lambda rows: np.ones(len(rows), bool))
    later = rollout(env, "play", [quitter, "random"], n=20)
    assert later.payoff.tolist() == [-40] * 20 and later.dropped.all()
    now = rollout(env, "drop", n=3)
    assert now.payoff.tolist() == [-20] * 3 and now.mean() == (-20, np.inf)


@pytest.mark.parametrize(
    ("players", "turn"), [(2, 1), (2, 4), (3, 2), (6, 3), (6, 7), (6, 9), (2, 22)]
)
@pytest.mark.parametrize("belief", ["inferred", "believed", "weighted"])
def test_believed_cards_fit_all_that_the_seat_knows(players, turn, belief):
    agent = "random" if turn > 6 else "expert"  # those deals use up the closed deck
    tables = decisions(Rules(players=players), turn, deals=16, agent=agent)
    inferred = worlds(tables, belief, each=1)
    assert len(tables) > 2
    for row in range(len(tables)):
        real, guess = tables.snapshot(row), inferred.snapshot(row)
        assert inferred.view(row) == tables.view(row)
        assert list(map(len, guess.hands)) == list(map(len, real.hands))
        cards = [Counter(sum(each.hands, each.closed_deck)) for each in (real, guess)]
        assert cards[0] == cards[1]
    seen = opponent(inferred)
    assert (seen["hand"] >= seen["known"][:, 0]).all()


def test_an_opponent_who_stays_only_with_jokers_is_dealt_jokers():
    def without_two_jokers(rows):
        seen = layout.fields(rows)
        return (seen["turns"][:, 0] == 0) & (seen["joker_count"] < 2)

    choosy = Agent("choosy", load("mindist").policy, None, without_two_jokers, uses_hints=True)
    tables = decisions(Rules(), turn=2, deals=600, agent=choosy)
    assert (opponent(tables)["joker_count"] >= 2).all()
    assert (opponent(worlds(tables, "inferred", choosy))["joker_count"] >= 2).mean() > 0.9
    assert (opponent(worlds(tables, "uniform", choosy))["joker_count"] >= 2).mean() < 0.5


@pytest.mark.slow
def test_inferred_hands_are_as_strong_as_real_ones_and_uniform_hands_are_not():
    tables = decisions(Rules(), turn=3, deals=1500)
    real, inferred, uniform = map(
        opponent, (tables, worlds(tables, "inferred"), worlds(tables, "uniform"))
    )
    for measure, slack in (("distance", 0.12), ("joker_count", 0.1), ("points", 3)):
        assert inferred[measure].mean() == pytest.approx(real[measure].mean(), abs=slack)
    assert uniform["distance"].mean() > real["distance"].mean() + 0.5


def test_a_drop_that_reaches_the_pool_limit_loses_the_match():
    tables = Tables(1, Rules(match="pool101"))
    tables.reset(deal={"first": 0}, standing=[90, 90])
    assert rollout(tables, "drop", n=8, whole_match=True).match_won.tolist() == [0] * 8
    assert 0 < rollout(tables, "play", n=200, whole_match=True).match_won.mean() < 1
    assert np.isnan(rollout(tables, "play", n=2).match_won).all()


def test_a_deal_s_result_is_the_same_whether_or_not_the_match_goes_on():
    tables = decisions(Rules(players=3, match="deals3"), turn=1, deals=2)
    deal, match = (rollout((tables, 0), "play", n=40, whole_match=flag) for flag in (False, True))
    assert deal.payoff.tolist() == match.payoff.tolist()


def test_threads_change_no_outcome(monkeypatch):
    position, found = decisions(Rules(), turn=2, deals=1), []
    for cores in (1, 2):
        monkeypatch.setattr(
            "rummy_agents.rollouts.outcomes.usable_cores", lambda cores=cores: cores
        )
        found.append(rollout(position, "play", ["expert", "mindist"], n=2400))
    assert same(*found)


def test_a_users_agent_is_called_from_one_thread(monkeypatch):
    callers, inner = set(), load("mindist")

    class Mine:
        def act(self, observation, action_mask, rng):
            callers.add(threading.get_ident())
            return inner.act(observation, action_mask, rng)

    monkeypatch.setattr("rummy_agents.rollouts.outcomes.usable_cores", lambda: 2)
    rollout(decisions(Rules(), 1, 1), "play", [Mine(), "mindist"], n=1200, hidden="uniform")
    assert callers == {threading.get_ident()}


def test_groups_number_on_across_batches():
    outcomes = rollout(decisions(Rules(), 1, 1), "play", "mindist", n=1158, hidden="uniform")
    assert outcomes.group.tolist() == [at // 24 for at in range(1158)]
    assert outcomes.payoff[:6].tolist() != outcomes.payoff[1152:].tolist()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"hidden": "true"}, "does not hold the true cards"),
        ({"hidden": "infered"}, "Did you mean 'inferred'"),
        ({"action": 3}, "not legal"),
        ({"action": "fold"}, "action must be one of"),
        ({"n": 0}, "n must be"),
        ({"agents": ["expert"] * 3}, "each of 2 seats"),
        ({"whole_match": True}, "in a match"),
        ({"position": "AS 2S"}, "A position is"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_arguments_are_refused_by_name(changes, cause):
    given = {"position": decisions(Rules(), 1, 1).view(0), "action": "play", "n": 8} | changes
    with pytest.raises(ValueError, match=cause):
        rollout(**given)


def test_the_interval_of_a_rare_outcome_covers():
    position = {
        "rules": {"players": 6},
        "seat": 0,
        "hand": HOPELESS,
        "cut_card": "7D",
        "open_card": "QH",
    }
    truth, _ = rollout(position, "play", n=12_000, seed=1000).mean("won")
    found = [rollout(position, "play", n=96, seed=seed).mean("won") for seed in range(40)]
    assert 0 < truth < 0.03 and sum(mean == 0 for mean, _ in found) > 5
    assert all(abs(mean - truth) <= width for mean, width in found)
    assert rollout(position, "drop", n=96).mean() == (-20, 0)


@pytest.mark.parametrize("rules", [Rules(), Rules.preset("online", players=4)])
def test_believed_hands_fit_the_view_and_are_as_strong_as_real_ones(rules):
    tables = decisions(rules, turn=3, deals=500, agent="ppo")
    real, rows = records_of(tables, range(len(tables))), range(len(tables))
    other = records_of(tables.fork(rows, hidden_from=np.zeros(len(rows), int), seed=1))
    worlds, again = (
        deal_worlds(each, [], None, "believed", 1, np.random.default_rng(0))
        for each in (real, other)
    )
    assert np.array_equal(worlds["hands"], again["hands"])
    assert np.array_equal(worlds["hands"].sum(axis=2), real["hands"].sum(axis=2))
    assert (worlds["hands"] >= real["public"]["known"]).all()
    assert np.array_equal(
        tables_of(worlds, rules).observe().observation, tables.observe().observation
    )
    ours, true = (
        layout.fields(tables_of(each, rules).observe(None, np.ones(len(rows), int)).observation)
        for each in (worlds, real)
    )
    playing = true["status"][:, 0] == 1
    for name, slack in {"distance": 0.25, "pure": 0.12, "points": 8}.items():
        assert abs(ours[name][playing].mean() - true[name][playing].mean()) < slack


@pytest.mark.parametrize("agent", ["ppo", "expert"])
def test_after_a_reshuffle_the_hands_are_still_as_strong_as_real_ones(agent):
    tables = decisions(Rules(players=6, first_drop=None, middle_drop=80), 7, 2000, agent=agent)
    tables = tables.fork(np.flatnonzero(layout.fields(tables.observe().observation)["reshuffles"]))
    real, inferred, uniform = (
        opponent(each)["distance"].mean()
        for each in (tables, worlds(tables, "inferred", agent), worlds(tables, "uniform"))
    )
    assert abs(inferred - real) < 0.25 < 0.5 < uniform - real
