"""Every statement in a reason is held to the slow solver."""

import random
import re
from collections import Counter

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from reference import melds, solver
from rummy_agents import load
from rummy_agents.evaluation import Habit, by_position, evaluate, explain
from rummy_agents.evaluation.reasons import SMALL, SUBTLE
from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN, Rules, Tables, layout, parse_cards
from rummy_env.positions import Positions

CARD = r"(?:(?:10|[2-9AJQK])[SHDC]|JK)"


def cards(text):
    return [parse_cards(name)[0] for name in re.findall(CARD, text)]


class Left:
    """What the slow solver says of the hand that a move leaves."""

    def __init__(self, view, unseen, move):
        self.view, self.unseen, self.wild, self.move = view, unseen, int(view.wild_rank), move
        self.cards = [*view.hand, *[view.open_card] * (move.action == TAKE_OPEN)]
        if move.discard >= 0:
            self.cards.remove(move.discard)
        self.pure = bool(solver.pure_sequences(self.cards))
        self.points = min(solver.points(self.cards, self.wild, view.rules.scoring), 80)

    def distance(self):
        return solver.distance(self.cards, self.wild)

    def outs(self):
        return {card for card in solver.outs(self.cards, self.wild) if self.unseen[card]}

    def run_outs(self):
        live = (card for card in range(52) if self.unseen[card])
        return {card for card in live if solver.pure_sequences([*self.cards, card])}

    def count(self, outs):
        return sum(self.unseen[card] for card in outs)


def statements(view, good, bad):
    """A pattern for each kind of statement, and the test of what it captures."""
    wild, top, unseen = good.wild, view.open_card, sum(good.unseen)
    takes = good.move.action == TAKE_OPEN
    own, other = (good, bad) if takes else (bad, good)
    seats = [(view.seat + n) % view.rules.players for n in range(1, view.rules.players)]
    follower = next(seat for seat in seats if view.status[seat].name == "PLAYING")
    took = {e.card for e in view.events if (e.seat, e.kind) == (follower, "take")}

    def is_meld(text):
        group = cards(text)
        is_held = not Counter(group) - Counter(good.cards)
        return is_held and melds.is_meld(group, wild) and Counter(group) - Counter(bad.cards)

    return {
        r"breaks the only pure sequence": lambda: good.pure and not bad.pure,
        r"pure sequence \(([^)]*)\)": lambda run: (
            is_meld(run) and melds.is_pure_sequence(cards(run))
        ),
        rf"breaks up ((?:{CARD} ?)+)": is_meld,
        r"makes a first pure sequence": lambda: good.pure and not bad.pure,
        r"the hand counts (\d+) points? instead of (\d+)": lambda a, b: (
            (own.points, other.points) == (a, b)
        ),
        r"throws away a joker": lambda: melds.is_joker(bad.move.action, wild),
        rf"The open card, ({CARD}), is a joker": lambda c: (
            cards(c) == [top] and melds.is_joker(top, wild)
        ),
        r"(\d+) cards? short of a declaration instead of (\d+)": lambda a, b: (
            (bad.distance(), good.distance()) == (a, b) and a > b
        ),
        r"from (\d+) cards short of a declaration to (\d+)": lambda a, b: (
            (bad.distance(), good.distance()) == (a, b) and a > b
        ),
        r"leaves (\d+) points? at risk, and discarding \w+ only (\d+)": lambda a, b: (
            (bad.points, good.points) == (a, b) and a > b
        ),
        r"cuts the points at risk from (\d+) to (\d+)": lambda a, b: (
            (bad.points, good.points) == (a, b) and a > b
        ),
        r"(\d+) unseen cards? that .* leaves (\d+)\..* longer use ([^.]+)": lambda a, b, named: (
            (bad.count(bad.outs()), good.count(good.outs())) == (a, b)
            and set(cards(named)) <= good.outs() - bad.outs() != set()
        ),
        r"improve the hand from (\d+) to (\d+)\. It adds ([^.]+)": lambda a, b, named: (
            (bad.count(bad.outs()), good.count(good.outs())) == (a, b)
            and set(cards(named)) <= good.outs() - bad.outs() != set()
        ),
        r"first pure sequence with ([^.]+)": lambda named: (
            not good.pure and set(cards(named)) <= good.run_outs() - bad.run_outs() != set()
        ),
        r"in the hand, (.+) would make the pure sequence": lambda named: (
            not good.pure and set(cards(named)) <= good.run_outs() - bad.run_outs() != set()
        ),
        r"no closer.*: (\d+) of the (\d+) unseen cards would do so \(([^)]+)": lambda a, b, named: (
            bad.distance() >= good.distance()
            and (good.count(good.outs()), unseen) == (a, b)
            and set(cards(named)) <= good.outs()
        ),
        r"make one: (\d+) of the (\d+) unseen cards would do so \(([^)]+)": lambda a, b, named: (
            not bad.pure
            and (good.count(good.run_outs()), unseen) == (a, b)
            and set(cards(named)) <= good.run_outs()
        ),
        rf"keeps ({CARD}), which counts (\d+) points where {CARD} counts (\d+)": lambda c, a, b: (
            cards(c) == [good.move.action]
            and [melds.value(e.move.action, wild) for e in (good, bad)] == [a, b]
        ),
        r"is a much lower card": lambda: (
            melds.value(bad.move.action, wild) + 4 <= melds.value(good.move.action, wild)
        ),
        r"next player took (.+?), and (?:may|is)": lambda named: set(cards(named)) <= took,
        r"the chance is (\d+)%, against (\d+)%": lambda a, b: (
            [round(100 * e.move.feed_probability) for e in (bad, good)] == [a, b] and a > b
        ),
        r"is likely to gain more": lambda: bad.move.feed_cost > good.move.feed_cost,
        r"next player can take": lambda: (
            view.rules.take_open_joker and melds.is_joker(bad.move.action, wild)
        ),
        r"makes the hand valid": lambda: solver.is_valid(good.cards, wild),
    }


def position(seed, players, preset):
    rng, agent = random.Random(seed), load("mindist")
    tables = Tables(1, Rules.preset(preset, players=players), seed)
    turn = tables.reset()
    for _ in range(rng.randrange(8 * players)):
        turn = tables.step(agent.act(turn.observation, turn.action_mask, np.random.default_rng(0)))
    (moves,) = by_position(evaluate(Positions.observed(turn.observation)))
    return tables.view(0), layout.fields(turn.observation)[0], moves


def checked(view, seen, better, worse):
    """The kinds of statement in the reason, each of which must be true."""
    text = explain(seen, better, worse, worse.behind - better.behind).text
    if text in (SMALL, SUBTLE):
        return []
    good, bad = (Left(view, seen["unseen"].tolist(), move) for move in (better, worse))
    found = {}
    for pattern, holds in statements(view, good, bad).items():
        if match := re.search(pattern, text):
            assert holds(*(int(e) if e.isdigit() else e for e in match.groups())), (pattern, text)
            found[pattern] = match.span()
    for sentence in re.finditer(r"[^.]+\.", text):
        starts, ends = sentence.span()
        is_covered = any(start < ends and starts < end for start, end in found.values())
        assert is_covered or "without a pure sequence" in sentence[0], text
    for name in re.findall(rf"Discarding ({CARD})", text):
        assert cards(name) == [worse.action]
    return list(found)


def plays(moves):
    return [move for move in moves if move.action not in (DROP, DECLARE)]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.integers(0, 10**6),
    st.sampled_from([2, 4]),
    st.sampled_from(["default", "online"]),
    st.data(),
)
def test_a_reason_states_only_what_the_slow_solver_finds(seed, players, preset, data):
    view, seen, moves = position(seed, players, preset)
    best, *others = plays(moves)
    if others:
        checked(view, seen, best, data.draw(st.sampled_from(others)))


def test_that_holds_for_nearly_every_kind_of_statement():
    met = Counter()
    for seed in range(90):
        view, seen, moves = position(seed, 2, "default")
        best, *others = plays(moves)
        for worse in others:
            text = explain(seen, best, worse, worse.behind).text
            kind = re.sub(rf"{CARD}|\d+|others|\W|and|or", "", text)
            if not met[kind]:
                met.update([kind, *checked(view, seen, best, worse)])
    kinds = statements(view, *[Left(view, seen["unseen"], best)] * 2)
    assert len([kind for kind in kinds if not met[kind]]) <= 2


def test_a_drop_is_explained_by_the_chance_of_winning_and_the_likely_loss():
    for seed in range(20):
        _, seen, moves = position(seed, 4, "default")
        if drop := next((move for move in moves if move.action == DROP), None):
            play = plays(moves)[0]
            better, worse = sorted([play, drop], key=lambda move: move.behind)
            reason = explain(seen, better, worse, worse.behind)
            wins, winnings, loss, average, price = map(int, re.findall(r"\d+", reason.text)[-5:])
            assert abs(winnings * play.win_probability - play.penalty - play.points) <= 0.5
            assert (wins, price) == (round(100 * play.win_probability), seen["drop_price"])
            assert abs(loss * (1 - play.win_probability) - play.penalty) <= 0.5
            assert average == round(abs(play.points)) and ("gain" in reason.text) == (
                play.points > 0
            )
            assert reason.habit == (
                Habit.DROPS_TOO_SELDOM if better is drop else Habit.DROPS_TOO_OFTEN
            )


def test_nothing_is_invented_for_a_gap_that_no_fact_accounts_for():
    found = (position(seed, 2, "default") for seed in range(20))
    _, seen, moves = next(each for each in found if each[2][0].action < DRAW_CLOSED)
    best, second = moves[0], moves[1]._replace(behind_ci95=0.0)
    assert explain(seen, best, second, 500).text == SUBTLE
    assert explain(seen, best, second, 0.01).text == SMALL
