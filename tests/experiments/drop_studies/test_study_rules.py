"""A study plays the rules that were typed, and its manifest stays that of released folders."""

import pytest

from rummy_env import InputError, Rules
from rummy_experiments.drop_studies import study
from rummy_experiments.drop_studies.plan import make_plan
from support.drop_positions import rummy

AGENTS = ["expert", "expert", "mindist", "expert"]
ALL = [2, 3, 4, 5, 6]


def plan_of(monkeypatch, tmp_path, words):
    plans = []

    def stop(*arguments):
        plans.append(make_plan(*arguments))
        raise InputError("Planned.")

    monkeypatch.setattr(study, "make_plan", stop)
    rummy("drop-study", "--out", tmp_path, "--stronger", "expert", *words.split())
    return plans[0]


@pytest.mark.parametrize(
    ("words", "sizes", "decks", "prices", "pool", "pool_decks"),
    [
        ("", ALL, [1, 2, 2, 2, 2], (20, 40), "pool101", 1),
        ("--set decks=1", [2], [1], (20, 40), "pool101", 1),
        ("--set decks=2", ALL, [2] * 5, (20, 40), "pool101", 2),
        ("--players 4", [4], [2], (20, 40), "pool101", 1),
        ("--players 4 --set decks=2", [4], [2], (20, 40), "pool101", 2),
        ("--rules online", ALL, [2] * 5, (20, 40), "pool101", 2),
        ("--rules online --players 6 --set min_points=0", [6], [2], (20, 40), "pool101", 2),
        ("--rules online --set decks=1", [2], [1], (20, 40), "pool101", 1),
        ("--set match=pool201", ALL, [1, 2, 2, 2, 2], (25, 50), "pool201", 1),
        (
            "--players 2 --set match=pool201 --set first_drop=20 --set middle_drop=40",
            *([2], [1], (20, 40), "pool201", 1),
        ),
        ("--players 3 --set match=deals3", [3], [2], (20, 40), "pool101", 1),
    ],
)
def test_a_command_plays_the_decks_and_prices_that_it_gave(
    monkeypatch, tmp_path, words, sizes, decks, prices, pool, pool_decks
):
    plan = plan_of(monkeypatch, tmp_path, words)
    identity = plan.identity()
    assert list(identity) == [
        *("rules", "decks", "pool_match", "table_sizes", "agents", "deals", "rounds", "seed"),
        "drop_prices",
    ]
    assert (list(identity["table_sizes"]), identity["decks"]) == (sizes, decks)
    stored = Rules.from_dict(identity["rules"])
    assert (stored.players, stored.decks, stored.match) == (sizes[0], decks[0], None)
    assert identity["pool_match"] == pool

    main = [each.rules for each in plan.to_test() if each.name == "main"]
    assert [rules.decks for rules in main] == decks
    in_pool = plan.at(2, match=plan.pool)
    assert (in_pool.decks, in_pool.match) == (pool_decks, pool)
    studied = [each.rules for each in plan.of_standings() if each.name == pool]
    assert {(r.first_drop, r.middle_drop) for r in (stored, *main, *studied)} == {prices}


def test_the_rules_may_be_an_object_a_preset_a_table_or_a_file(tmp_path):
    def decks(rules):
        plan = make_plan(rules, None, AGENTS, [], 100, 1, 0)
        return plan.identity()["decks"], plan.at(2).decks

    (tmp_path / "one.toml").write_text("decks = 1\n")
    assert decks({"decks": 1}) == decks(tmp_path / "one.toml") == ([1], 1)
    assert decks("online") == decks(Rules.preset("online")) == decks(Rules(decks=2)) == ([2] * 5, 2)
    assert decks(None) == decks(Rules()) == ([1, 2, 2, 2, 2], 1)
    assert decks(Rules(players=4)) == ([2], 1)
    with pytest.raises(InputError, match="one deck serves two"):
        make_plan({"decks": 1}, 4, AGENTS, [], 100, 1, 0)
