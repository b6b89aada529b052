"""Agents that answer in text, and strategies that last for a match."""

import re
from collections import Counter

import numpy as np
import pytest

from rummy_agents import AgentError, Seating, Strategy, TextAgent, load
from rummy_agents.agent import uses_solver
from rummy_env import DRAW_CLOSED, InputError, Rules, Status, Tables, layout
from support import SAMPLES
from support.positions import rng

SHORT = Rules(max_turns=3)


class FirstOffer(TextAgent):
    batch_size = 4

    def __init__(self):
        self.batches = []

    def reply(self, prompts):
        self.batches.append(prompts)
        return [f"I will {re.search(r'Legal moves: ([^,]*)', each)[1]}." for each in prompts]


class First(Strategy):
    def choose(self, view):
        return view.legal_actions[0]


def play(agent, deal_ids=range(10), rules=SHORT, **options):
    tables = Tables(len(deal_ids), rules, auto_deal=False)
    turn = tables.reset(list(deal_ids))
    seating = Seating(tables, [agent], [0] * rules.players, rng(), **options)
    return seating.play_out(turn), seating


def test_text_plays_as_ids_do_and_comes_in_batches():
    class InWords(Strategy):
        def choose(self, view):
            return FirstOffer().choose(view)

    agent, expected = FirstOffer(), play(First)[0]
    outcome, seating = play(agent)
    assert np.array_equal(outcome, expected) and np.array_equal(play(InWords)[0], expected)
    assert [len(batch) for batch in agent.batches[:3]] == [4, 4, 2] and not seating.unusable
    assert "swaps" not in agent.batches[0][0]


def test_a_batch_never_holds_two_seatings_of_a_shuffle():
    agent = FirstOffer()
    play(agent, [0, 0, 1, 1])
    assert all(len(set(batch)) == len(batch) == 2 for batch in agent.batches)


def test_an_unusable_reply_is_counted_and_a_random_legal_move_is_made():
    class Mumbler(TextAgent):
        def reply(self, prompts):
            return ["Nice weather."] * (len(prompts) - 1) + [None]

    outcome, seating = play(Mumbler, range(30))
    assert len(seating.unusable) == seating.decisions[0] and not seating.failures
    assert Status.FIRST_DROP in outcome["status"] and Status.FORFEIT not in outcome["status"]
    assert "'Nice weather.' names no move" in seating.unusable[0].cause


def test_a_strategy_s_unusable_text_is_a_failure_unless_the_seating_says_otherwise():
    class Vague(Strategy):
        def choose(self, view):
            return "draw or drop"

    with pytest.raises(AgentError, match="could mean draw closed or drop"):
        play(Vague)
    assert play(Vague, on_error="random")[1].unusable


@pytest.mark.parametrize(
    ("replies", "cause"), [(["draw"], "1 texts for 4 prompts"), ("draw", "not a list of texts")]
)
def test_replies_that_do_not_match_the_prompts_are_a_failure(replies, cause):
    agent = FirstOffer()
    agent.reply = lambda prompts: replies
    with pytest.raises(AgentError, match=cause):
        play(agent)


def test_a_drop_rule_takes_the_drop_out_of_the_prompt(tmp_path):
    (tmp_path / "bot.py").write_text(
        "import rummy_agents\n"
        "class Timid(rummy_agents.TextAgent):\n"
        "    def reply(self, prompts):\n"
        "        assert not any('drop (' in each for each in prompts)\n"
        "        return ['drop'] * len(prompts)\n"
    )
    tables = Tables(3)
    turn = tables.reset()
    seating = Seating(tables, [f"{tmp_path}/bot.py:Timid:drop=never"], [0, 0], rng())
    assert seating.choose(turn).tolist() == [DRAW_CLOSED] * 3


@pytest.mark.parametrize("lifetime", ["deal", "match"])
def test_a_strategy_lasts_for_its_lifetime_and_no_longer(lifetime):
    made = []

    class Counting(First):
        def __init__(self):
            self.deals, self.ended = [], 0
            made.append(self)

        def start_deal(self, view, rng):
            assert self.ended == len(self.deals)
            self.deals.append((view.seat, view.standing.deals_played))

        def end_deal(self, result):
            self.ended += 1

    Counting.lifetime = lifetime
    tables, finished = Tables(2, Rules(players=3, match="pool201", max_turns=1)), Counter()
    turn = tables.reset()
    seating = Seating(tables, [Counting], [0, 0, 0], rng())
    while min(finished[0], finished[1]) < 2:  # the next match is dealt at once
        turn = seating.step(turn)
        finished.update(np.flatnonzero(turn.done).tolist())
    if lifetime == "deal":
        assert {len(each.deals) for each in made} == {1}
    else:
        assert all(
            each.deals == [(each.deals[0][0], n) for n in range(len(each.deals))] for each in made
        )
        assert 12 <= len(made) <= 3 * (finished.total() + 2) and len(made[0].deals) >= 3


def test_a_match_that_is_abandoned_takes_its_strategies_with_it():
    made = []

    class Lasting(First):
        lifetime = "match"

        def __init__(self):
            made.append(self)

    tables = Tables(1, Rules(match="pool101"))
    turn = tables.reset()
    seating = Seating(tables, [Lasting], [0, 0], rng())
    seating.step(turn)
    seating.step(tables.redeal([0]))
    assert len(made) == 4


def test_a_wrong_lifetime_or_a_missing_reply_is_refused():
    with pytest.raises(InputError, match="lifetime of Forever must be one of 'deal', 'match'"):
        load(type("Forever", (First,), {"lifetime": "run"}))
    with pytest.raises(InputError, match=r"needs a method `reply\(self, prompts\)`"):
        load(type("Mute", (TextAgent,), {}))
    with pytest.raises(InputError, match="one TextAgent serves all its seats"):
        load(type("Wise", (TextAgent,), {"lifetime": "match", "reply": list}))


def test_who_uses_the_solver():
    def batch(**attributes):
        return type("Batch", (), {"act": lambda *_: 0, **attributes})

    expected = {
        True: ["mindist", "expert", "ppo", "value", "random:drop=card"],
        False: ["random", "random:drop=never", FirstOffer, batch(observation_spec=layout.BASE)],
        None: [First, batch()],
    }
    expected[True] += [SAMPLES / "training-v1/policy.onnx", batch(observation_spec=layout.HINTED)]
    expected[True] += [type("Hinted", (kind,), {"hints": True}) for kind in (First, FirstOffer)]
    for answer, agents in expected.items():
        assert [uses_solver(load(agent)) for agent in agents] == [answer] * len(agents)
