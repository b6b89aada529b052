"""Luck has a mean of exactly 0, so taking it out leaves a margin unbiased."""

import dataclasses

import numpy as np
import pytest

from rummy_agents.stats import mean_interval
from rummy_agents.values.luck import luck
from rummy_env import DRAW_CLOSED, Rules
from rummy_env.logs import decisions_of
from rummy_env.logs.deals import Move
from rummy_experiments import tournament
from rummy_experiments.logs.sources import open_source


def played(folder, **settings):
    tournament("mindist", "random", deals=1, out=folder, **settings)
    with open_source(folder) as source:
        return source.check(next(source.games(0))).deals[0]


@pytest.mark.parametrize("rules", [Rules(), Rules.preset("online", players=4)], ids=["two", "four"])
def test_over_all_that_could_have_come_luck_sums_to_nothing(tmp_path, rules):
    deal = played(tmp_path, rules=rules)
    whole = decisions_of([deal])
    for at in np.flatnonzero(whole.action == DRAW_CLOSED)[[1, -1]]:
        table, before = whole.tables[at], deal.moves[: whole.move[at]]
        closed = table["closed_deck"][: table["public"]["closed_size"]].tolist()
        endings = [(), *[(Move(0, int(whole.seat[at]), "draw", card),) for card in closed]]
        found = luck(decisions_of([dataclasses.replace(deal, moves=before + e) for e in endings]))
        assert np.allclose(found[1:].mean(axis=0), found[0], atol=0.01)
        assert found[1:].std(axis=0).max() > 0.1
    hands, drop = deal.hands, (Move(0, deal.first_seat, "drop"),)
    turned = [hands[by:] + hands[:by] for by in range(rules.players)]
    found = luck(decisions_of([dataclasses.replace(deal, hands=h, moves=drop) for h in turned]))
    assert np.allclose(found.sum(axis=0), 0, atol=0.01) and abs(found).max() > 0.5


@pytest.mark.slow
def test_the_adjusted_margin_is_sharper_and_its_interval_covers():
    agents = "ppo-v0", "expert"
    truth = tournament(*agents, deals=4000, seed=1).filter(agent="ppo-v0")["points_per_deal"][0]
    rows = tournament(*agents, deals=600, seed=2, luck=True, table="rows").filter(agent="ppo-v0")
    plain, lucky = (
        rows[name].to_numpy().reshape(-1, 2).mean(axis=1) for name in ("payoff", "luck")
    )
    mean, width = mean_interval(lucky, 0)
    assert abs(mean) < width
    assert plain.var() > 2 * (plain - lucky).var()
    # Without the allowance for unseen outcomes, which would make such small runs cover anyway.
    runs = [mean_interval(part, 0) for part in (plain - lucky).reshape(20, -1)]
    assert sum(abs(mean - truth) <= width for mean, width in runs) >= 17


def test_a_tournament_gives_both_margins_and_keeps_them(tmp_path):
    pairs = tournament("expert", "random", deals=8, luck=True, out=tmp_path, table="pairs")
    standings = tournament(tmp_path)
    assert pairs["luck_adjusted"][0] == pytest.approx(standings["luck_adjusted"][0], abs=1e-3)
    assert pairs["luck_adjusted"][0] != pairs["head_to_head"][0]
    plain = tournament("expert", "random", deals=8)
    assert standings.select(plain.columns).equals(plain)
    with pytest.raises(ValueError, match="different run"):
        tournament("expert", "random", deals=8, out=tmp_path)
