"""`dataset`: its rows are what the environment showed, and what a log hides stays unknown."""

import numpy as np
import polars as pl
import pytest

from rummy_agents import move_values
from rummy_env import DECLARE, DROP, InputError, Record, Rules, Tables, layout
from rummy_env.cards import FORFEIT
from rummy_env.errors import InputWarning
from rummy_experiments import dataset, tournament, write_log
from rummy_experiments.datasets import rows
from support.server import EXAMPLE


@pytest.fixture(scope="module")
def cup(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset") / "cup"
    tournament("mindist:drop=thumb", "minscore", deals=30, seed=6, out=folder)
    write_log(folder, folder / "log.csv")
    return folder


@pytest.fixture(scope="module")
def data(cup):
    return dataset(cup)


def of_log(tmp_path, text, **options):
    (tmp_path / "log.csv").write_text(text)
    return dataset(tmp_path / "log.csv", **options)


def same(one, other):
    np.testing.assert_equal(dict(one), dict(other))


def played_at_random(rules, seed, **options):
    """A record with drops, wrong declarations and forfeits, and what the live table showed."""
    tables, rng = Tables(1, rules, seed, auto_deal=False, **options), np.random.default_rng(seed)
    turn, moves, shown, payoffs = tables.reset(), [], [], []
    while not turn.done[0]:
        weights = np.append(turn.action_mask[0], 1.0)
        weights[[DROP, DECLARE, FORFEIT]] *= 0.02, 0.1, 0.01
        moves.append(move := rng.choice(FORFEIT + 1, p=weights / weights.sum()))
        if move != FORFEIT:
            live = turn.observation[0], turn.action_mask[0], move, turn.seat[0], tables.hands()[0]
            shown.append((*live, len(payoffs)))
        turn = tables.step([move], forfeit=[move == FORFEIT])
        if turn.deal_done[0]:
            payoffs.append(turn.result(0).payoffs)
    names = "observation", "action_mask", "action", "seat", "hands", "deal"
    live = dict(zip(names, map(np.array, zip(*shown, strict=True)), strict=True))
    live["payoff"] = np.array(payoffs)[live["deal"], live["seat"]]
    live["game_payoff"] = np.sum(payoffs, axis=0)[live["seat"]]
    if rules.match:
        live["match_won"] = turn.outcome["match_won"][0, live["seat"]].astype(float)
    return Record(rules, seed, moves=moves), live


@pytest.mark.parametrize(
    ("rules", "options"),
    [
        (Rules(decks=1), {}),
        (Rules(players=6, mask_wrong_declarations=False), {"history": 20}),
        (Rules(players=4, match="pool101", mask_wrong_declarations=False), {"hints": False}),
        (Rules(players=3, match="deals2", max_turns=3, throw_back=True), {"history": 4}),
        (Rules(match="deals2", max_turns=1, flat_loss=True), {}),
        (Rules(players=3, match="pool201", max_deals=2, max_turns=2), {}),
    ],
)
def test_the_rows_are_what_the_environment_showed(rules, options):
    for seed in range(5):
        record, live = played_at_random(rules, seed, **options)
        found = dataset(record, **options)
        same({name: found[name] for name in live}, live)
        assert found["observation"].dtype == np.int16 and found["action_mask"].dtype == np.int8


def test_a_tournaments_rows_join_its_results(cup, data):
    ours = pl.DataFrame({name: data[name] for name in data if data[name].ndim == 1})
    both = ours.join(pl.read_parquet(cup / "rows.parquet"), ["game", "seat"], suffix="_stored")
    assert (
        len(both) == len(ours) == pl.read_parquet(cup / "moves.parquet")["moves"].list.len().sum()
    )
    assert (both["payoff"] == both["payoff_stored"]).all() and (
        both["player"] == both["agent"]
    ).all()
    assert both.n_unique(["shuffle", "shuffle_stored"]) == both["shuffle"].n_unique() == 30
    assert np.isnan(data["match_won"]).all() and "move_values" not in data


def test_a_log_gives_its_tournaments_rows_however_they_are_divided(cup, data, monkeypatch):
    monkeypatch.setattr(rows, "MOVES_IN_A_BLOCK", 100)
    logged = dataset(cup / "log.csv")
    events = pl.read_csv(cup / "log.csv")["event"].to_numpy()[logged["row"] - 2]
    assert ((events == "drop") == (logged["action"] == DROP)).all()
    same(logged | {"row": 0}, data | {"row": 0})


def test_a_hand_that_a_log_hides_is_marked_and_changes_nothing_else(cup, data, tmp_path):
    log = pl.read_csv(cup / "log.csv", infer_schema=False)
    hidden = (pl.col("player") == "minscore") & pl.col("event").is_in(["deal", "draw"])
    found = of_log(tmp_path, log.with_columns(cards=pl.when(~hidden).then("cards")).write_csv())
    own = data["player"] != "minscore"
    for name in "observation", "action_mask", "action", "payoff", "game", "is_test":
        assert np.array_equal(found[name], data[name][own])
    assert np.array_equal(found["hands"][:, 0], data["hands"][own, 0])
    assert (found["hands"][:, 1] == -1).all() and not found["hands"][:, 2:].any()


def test_thirteen_known_cards_of_fourteen_are_not_a_known_hand(tmp_path):
    opening = EXAMPLE.partition("g1,south,draw")[0].replace(
        "g1,south,deal,", "g1,south,deal,2H 4S 6S 8S 10S QS 8H 10H QH 2D 4D 6D 8D\ng1,west,deal,"
    )
    text = opening + "g1,north,draw,KC\ng1,north,discard,KC\ng1,south,draw,\ng1,south,drop,\n"
    text += "g1,west,draw,\ng1,west,discard,3C\ng1,north,drop,\n"
    found = of_log(tmp_path, text, player="north")
    assert found["hands"][:, 1].sum(axis=1).tolist() == [13, 13, -53]


def test_an_unknown_payoff_is_not_a_number(tmp_path):
    assert of_log(tmp_path, EXAMPLE)["payoff"].tolist() == [64, 64]
    assert np.isnan(of_log(tmp_path, EXAMPLE.replace("g1,south,score,64", ""))["payoff"]).all()


def test_a_match_that_is_cut_short_has_no_result():
    record, live = played_at_random(Rules(match="deals3", max_turns=2), 0)
    unfinished = Record(record.rules, 0, moves=record.moves[:-1])
    with pytest.warns(InputWarning, match="did not end"):
        found = dataset(unfinished)
    assert np.array_equal(found["payoff"], live["payoff"][live["deal"] < live["deal"].max()])
    assert np.isnan(found["match_won"]).all() and np.isnan(found["game_payoff"]).all()


def test_moves_that_no_agent_could_have_made_are_counted_and_left_out(tmp_path):
    ending = "skip,\ng1,south,draw,\ng1,south,discard,3C\ng1,north,auto_draw,KC\n"
    ending += "g1,north,auto_discard,KC\ng1,south,draw,\ng1,south,discard,5C\n"
    ending += "g1,north,draw,QC\ng1,north,drop,\n"
    text, out = EXAMPLE.partition("take")[0] + ending, tmp_path / "out.npz"
    summary = of_log(tmp_path, text, out=out)
    assert np.load(out)["row"].tolist() == [15] and summary["decisions"] == 1
    assert summary["left_out"] == {
        "hand_unknown": 6,
        "made_by_server": 2,
        "not_an_action": 1,
        "history_unknown": 0,
    }
    with pytest.raises(InputError, match="no decision"):
        of_log(tmp_path, text, history=8)


def test_a_log_may_mix_table_sizes(cup, data, tmp_path):
    record, live = played_at_random(Rules(players=5), 1)
    write_log(record, tmp_path / "five.csv")
    found = of_log(tmp_path, (cup / "log.csv").read_text() + (tmp_path / "five.csv").read_text())
    sizes = layout.fields(found["observation"])["players"]
    for name in "observation", "hands", "payoff":
        assert np.array_equal(found[name], np.concatenate([data[name], live[name]]))
    assert set(found["game"][sizes == 5]) == {60}


def test_one_players_rows_can_be_chosen(cup, data):
    own = data["player"] == "minscore"
    same(dataset(cup, player="minscore"), {name: column[own] for name, column in data.items()})


def test_the_parts_divide_the_shuffles_alike_in_every_source(cup, data, tmp_path):
    train, test = (dataset(cup, part=each, test_share=0.4, seed=3) for each in ("train", "test"))
    assert len(train["action"]) + len(test["action"]) == len(data["action"])
    assert len(set(test["shuffle"])) == 10  # a stored split must be the same in later releases
    assert not set(train["shuffle"]) & set(test["shuffle"])
    tournament("random", deals=30, seed=6, max_turns=1, out=tmp_path)
    others, reseeded = (dataset(tmp_path, part="test", test_share=0.4, seed=n) for n in (3, 4))
    assert set(others["shuffle"]) == set(test["shuffle"]) != set(reseeded["shuffle"])


def test_drop_decisions_are_labelled_with_values(cup, data):
    found, may_drop = dataset(cup, drops=True), data["action_mask"][:, DROP] == 1
    values = move_values(data["observation"][may_drop])
    assert np.array_equal(found["observation"], data["observation"][may_drop])
    assert np.array_equal(np.isnan(found["move_values"]), found["action_mask"] == 0)
    assert np.allclose(found["move_values"], values, atol=1e-3, equal_nan=True)
    assert set(found["drop_value"]) == {-20, -40}
    assert np.allclose(found["play_value"], np.nanmax(values[:, :DROP], axis=1), atol=1e-3)


def test_no_value_is_given_under_rules_that_the_networks_do_not_know():
    record, _ = played_at_random(Rules(max_turns=2), 0)
    with pytest.raises(InputError, match="not trained for max_turns below 30"):
        dataset(record, values=True)


def test_a_log_of_other_rules_gives_a_warning_and_no_values(tmp_path):
    tournament("mindist:drop=card", deals=12, first_drop=10, out=tmp_path / "cup")
    write_log(tmp_path / "cup", log := tmp_path / "log.csv")
    with pytest.warns(InputWarning, match="may be wrong.*--set first_drop=10"):
        dataset(log)
    with pytest.raises(InputError, match="--set first_drop=10"):
        dataset(log, values=True)
    assert -10 in dataset(log, drops=True, first_drop=10)["drop_value"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"player": "nort"}, "Did you mean 'north'"),
        ({"player": "south"}, "must give the player's hand"),
        ({"player": 3}, "player must be"),
        ({"part": "tset"}, "Did you mean 'test'"),
        ({"test_share": 10}, "test_share must be"),
        ({"values": "yes"}, "true or false"),
        ({"hint": False}, "hint"),
    ],
)
def test_a_mistake_is_named(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        of_log(tmp_path, EXAMPLE, **options)


def test_an_impossible_game_is_left_out_with_a_warning(tmp_path):
    impossible = EXAMPLE.replace("north,take,9C", "north,take,8C")
    with pytest.raises(InputError, match="Row 8"):
        of_log(tmp_path, impossible)
    with pytest.warns(InputWarning, match="1 game of .* Row 8") as caught:
        assert len(of_log(tmp_path, impossible + EXAMPLE.replace("g1", "g2"))["action"]) == 2
    assert caught[0].filename == __file__
