"""Who meets whom, on which cards."""

from collections import Counter

import numpy as np
import polars as pl
import pytest

from rummy_env import Rules
from rummy_experiments import load_record, tournament
from rummy_experiments.tournaments.plan import round_robin, seatings
from support.tournaments import cli_json


@pytest.mark.parametrize("seats", range(2, 7))
@pytest.mark.parametrize("agents", range(1, 9))
def test_a_round_robin_treats_all_agents_and_all_pairs_alike(agents, seats):
    seated = seatings(round_robin(range(agents), seats), 3, np.random.default_rng(0))
    for tables in seated.reshape(3, -1, seats):
        hands_held = Counter((agent, seat) for table in tables for seat, agent in enumerate(table))
        assert len(hands_held) == agents * seats and len(set(hands_held.values())) == 1
        met = Counter((a, b) for table in tables for a in table for b in table if a < b)
        assert len(met) == agents * (agents - 1) // 2 and len(set(met.values())) <= 1


def test_no_agent_always_gets_the_same_neighbours_discards():
    rows = tournament("mindist", "minscore", "random", players=3, deals=200, table="rows")
    order = rows["agent"].to_numpy().reshape(-1, 3)
    before_mindist = np.roll(order, 1, axis=1)[order == "mindist"]
    assert np.mean(before_mindist == "random") == pytest.approx(0.5, abs=0.1)


def test_all_games_of_a_shuffle_have_the_same_cards_and_the_next_has_others(tmp_path):
    tournament("mindist", "minscore", "random", deals=2, out=tmp_path)
    openings = [load_record(tmp_path, game).replay()[0] for game in range(12)]
    cards = [(deal.hands, deal.closed_deck, deal.first_seat) for deal in openings]
    assert len(set(cards[:6])) == len(set(cards[6:])) == 1 and cards[0] != cards[6]


def test_a_challenger_sits_at_every_table_and_is_judged_head_to_head():
    result = cli_json("mindist", "random", "--challenger", "minscore", "--deals", 40)
    games = {row["agent"]: row["games"] for row in result["standings"]}
    assert games == {"minscore": 160, "mindist": 80, "random": 80}
    for pair in result["pairs"]:
        met = "minscore" in (pair["agent"], pair["opponent"])
        assert (pair["basis"] == "head_to_head") == (pair["head_to_head"] is not None) == met


def test_a_challenger_may_be_named_among_the_agents():
    rows = tournament(
        "mindist", "minscore:label=me", challenger="me", players=4, deals=3, table="rows"
    )
    assert Counter(rows["agent"]) == {"me": 12, "mindist": 36}


def test_a_stated_lineup_keeps_its_order_round_the_table(tmp_path):
    cli_json(
        "random", "mindist", "mindist", "minscore", "--lineup", "--deals", 5, "--out", tmp_path
    )
    tables = pl.read_parquet(tmp_path / "moves.parquet")["agents"].to_list()
    stated = ["random", "mindist", "mindist", "minscore"]
    assert tables == [stated[-turn:] + stated[:-turn] for turn in range(4)] * 5


def test_one_agent_alone_plays_itself_and_shows_the_seat_advantage():
    result = cli_json("mindist", "--players", 3, "--deals", 20)
    [standing] = result["standings"]
    assert (standing["points_per_deal"], standing["ci95"], result["pairs"]) == (0, 0, [])
    assert standing["win_rate"] == pytest.approx(1 / 3)
    assert sum(place["win_rate"] for place in result["places"]) == pytest.approx(1)


def test_the_seed_decides_the_deals_and_the_block_size_does_not():
    def rows(**settings):
        return tournament("mindist", "minscore", deals=30, table="rows", **settings)

    assert rows(seed=5, block_size=7).equals(rows(seed=5))
    assert not rows(seed=6).equals(rows(seed=5))


@pytest.mark.parametrize(
    "rules",
    [
        Rules(mask_wrong_declarations=False),
        Rules.preset("online", players=6, max_turns=3),
        Rules(players=4, match="pool101", max_turns=5),
        Rules(players=3, match="deals2", max_turns=1),
    ],
    ids=lambda rules: f"{rules.players}-{rules.match}",
)
def test_every_stored_game_replays_to_its_rows_without_its_agents(rules, tmp_path):
    rows = tournament(
        "random", "mindist:drop=thumb", rules=rules, deals=2, out=tmp_path, table="rows"
    )
    for (game,), stored in rows.group_by("game"):
        record = load_record(tmp_path, game)
        endings = [snapshot for snapshot in record.replay() if snapshot.result is not None]
        assert stored["deal"].max() == len(endings) - 1
        for row in stored.iter_rows(named=True):
            result, seat = endings[row["deal"]].result, row["seat"]
            assert (row["payoff"], row["points"]) == (result.payoffs[seat], result.points[seat])
            assert (row["won"], row["agent"]) == (seat in result.winners, record.names[seat])
            assert (row["place"] == 0) == (seat == endings[row["deal"]].first_seat)
    deals = rows.group_by("game", "deal").agg(
        pl.sum("payoff"), dense=pl.max("place") == pl.len() - 1
    )
    assert deals["payoff"].abs().max() < 1e-9 and deals["dense"].all()
