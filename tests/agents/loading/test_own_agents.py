"""Users' agents: their names, their loading and how they are seated."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rummy_agents import AgentError, Seating, Strategy, load
from rummy_agents.loading.names import parse_name
from rummy_env import DRAW_CLOSED, Rules, Status, Tables
from support import ROOT
from support.positions import choice, dealt, rng

EXAMPLE = ROOT / "examples" / "my_bot.py"
BOTS = """
import numpy as np
from rummy_agents import Strategy

class Bot(Strategy):
    def __init__(self, depth=1, style="calm"):
        self.depth, self.style = depth, style
    def choose(self, view):
        return view.legal_actions[-1]

class Lazy(Strategy):
    pass

class Batch:
    def act(self, observation, action_mask, rng):
        return action_mask.argmax(axis=1)

def second_turn(view):
    return view.turns[view.seat] == 1

def vague(view):
    return "perhaps"
"""


@pytest.fixture
def bots(tmp_path):
    (tmp_path / "bots.py").write_text(BOTS)
    return tmp_path / "bots.py"


def play(agents, n=6, rules=None, **options):
    rules = rules or Rules(max_turns=4)
    tables = Tables(n, rules, auto_deal=False)
    turn = tables.reset([0] * n)
    seating = Seating(tables, agents, np.arange(rules.players) % len(agents), rng(), **options)
    return seating.play_out(turn), seating


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("expert:drop=never", ("builtin", "expert", None, {"drop": "never"})),
        (r"C:\runs\policy.onnx:label=mine", ("policy", r"C:\runs\policy.onnx", None, {})),
        (r"C:\a\bot.py:Bot:depth=2", ("python", r"C:\a\bot.py", "Bot", {"depth": "2"})),
        (r"ppo:drop=C:\r.py:rule", ("builtin", "ppo", None, {"drop": r"C:\r.py:rule"})),
        ('cmd:"java -jar bot.jar"', ("command", "java -jar bot.jar", None, {})),
    ],
)
def test_options_begin_at_the_first_name_and_equals_sign(text, parts):
    name = parse_name(text)
    assert (name.kind, name.target, name.attribute, name.options) == parts
    assert name.moved({}) == name


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mindst", "Did you mean 'mindist'"),
        ("expert-v9", "Unknown agent 'expert-v9'"),
        ("", "must be text"),
        ("search:rolouts=3", "Did you mean 'rollouts'"),
        ("search:rollouts=many", "whole number"),
        ("mindist:depth=2", "depth"),
        ("mindist:drop=nevr", "Did you mean 'never'"),
        ("mindist:drop=never:drop=thumb", "twice"),
        ("mindist:label=a:label=b", "twice"),
        ("missing.onnx", "Cannot read"),
        ("missing.py:Bot", "Cannot read"),
        ("{}", "Say what to use"),
        ("{}:Bott", "Did you mean 'Bot'"),
        ("{}:Bot:width=2", "width"),
        ("{}:Lazy", "choose"),
        ("{}:vague", "no agent"),
    ],
)
def test_a_bad_name_says_what_is_wrong(name, message, bots):
    with pytest.raises(ValueError, match=message):
        load(name.format(bots))


def test_a_file_that_fails_to_load_is_named(tmp_path):
    (tmp_path / "broken.py").write_text("1 / 0")
    with pytest.raises(ValueError, match=r"broken\.py failed to load: ZeroDivisionError"):
        load(f"{tmp_path}/broken.py:Bot")


def test_options_reach_the_class_and_the_label_names_it(bots):
    agent = load(f"{bots}:Bot:depth=2:style=wild:label=mine")
    assert (agent.strategy().depth, agent.strategy().style, agent.label) == (2, "wild", "mine")
    assert load(parse_name(f"{bots}:Bot:label=mine:depth=3")).strategy().depth == 3
    assert choice(load(f"{bots}:Batch"), dealt("AS")[1]) == DRAW_CLOSED
    with pytest.raises(ValueError, match="reads a View"):
        choice(agent, dealt("AS")[1])


@pytest.mark.parametrize("match", [None, "deals2"])
def test_each_seat_of_each_deal_has_a_strategy_of_its_own(match):
    lives = []

    class Diarist(Strategy):
        def start_deal(self, view, rng):
            self.life = [(view.seat, view.events, rng.random())]
            lives.append(self.life)

        def choose(self, view):
            assert view.seat == self.life[0][0]
            return view.legal_actions[0]

        def end_deal(self, result):
            self.life.append(result)

    play([Diarist], n=2, rules=Rules(players=3, max_turns=2, match=match))
    seated = Counter((life[1].scores, life[0][0]) for life in lives)  # by deal and seat
    assert set(seated.values()) == {2} and len(seated) == (8 if match else 3)  # one tie-break
    assert all(len(life) == 2 and life[0][1] == () and life[1].winners for life in lives)
    assert len({life[0][2] for life in lives}) == len(lives)


@pytest.mark.parametrize("player", ["mindist", "{}:Bot", "{}:Batch"])
def test_a_drop_function_takes_over_dropping_on_any_agent(player, bots):
    final, _ = play([f"{player.format(bots)}:drop={bots}:second_turn", "mindist"])
    assert (final["status"][:, 0] == Status.MIDDLE_DROP).all() and (final["turns"][:, 0] == 1).all()


def test_drop_never_stops_a_strategy_that_would_drop(bots):
    assert (play([f"{bots}:Bot", "mindist"])[0]["status"][:, 0] == Status.FIRST_DROP).all()
    assert (play([f"{bots}:Bot:drop=never", "mindist"])[0]["status"][:, 0] == Status.PLAYING).all()


class Cheat(Strategy):
    def choose(self, view):
        return 56


class Mute(Strategy):
    def choose(self, view):
        pass


class Wild:
    def act(self, observation, action_mask, rng):
        action_mask[:] = 1
        return np.full(len(observation), 0)


@pytest.mark.parametrize(
    ("agent", "cause"), [(Cheat, "cannot declare"), (Mute, "returned None"), (Wild(), "discard AS")]
)
def test_a_failing_agent_is_named_or_forfeits(agent, cause):
    with pytest.raises(AgentError, match=cause):
        play([agent, "mindist"])
    final, seating = play([agent, "mindist"], on_error="forfeit")
    assert (final["status"][:, 0] == Status.FORFEIT).all() and len(seating.failures) == 6


def test_a_drop_function_must_say_yes_or_no(bots):
    with pytest.raises(AgentError, match="'perhaps', not true or false"):
        play([f"mindist:drop={bots}:vague"])


def test_the_example_bot_beats_random():
    tables = Tables(10, auto_deal=False)
    agents = [f"{EXAMPLE}:MyBot:drop={EXAMPLE}:my_drop", "random"]
    turn = tables.reset()
    final = Seating(tables, agents, [0, 1], rng()).play_out(turn)
    assert final["won"][:, 0].sum() >= 7


def test_a_strategy_does_not_outlive_a_deal_that_is_cut_short():
    hands = []

    class Watcher(Strategy):
        def start_deal(self, view, rng):
            hands.append(view.hand)

        def choose(self, view):
            return view.legal_actions[0]

    tables = Tables(1)
    seating = Seating(tables, [Watcher], [0, 0], rng())
    for deal_id in (0, 5):
        seating.step(tables.reset([deal_id]))
    assert len(set(hands)) == 4


def test_threads_that_load_one_file_at_once_all_get_the_whole_of_it(tmp_path):
    (tmp_path / "slow.py").write_text(f"import time\ntime.sleep(0.2)\n{BOTS}")
    with ThreadPoolExecutor(3) as pool:
        agents = list(pool.map(load, [f"{tmp_path / 'slow.py'}:Bot:label=bot"] * 3))
    assert [agent.label for agent in agents] == ["bot"] * 3
