"""`advise`: reads a position, has its moves valued, and explains them."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from rummy_agents.evaluation import OBJECTIVES, by_position, evaluate, outside_training
from rummy_agents.rollouts import MAX_PLAYOUTS, Rollouts
from rummy_env import InputError, Rules, View
from rummy_env.cards import HAND_SIZE
from rummy_env.checks import flag, one_of
from rummy_env.positions import (
    Assumption,
    Position,
    Positions,
    StandingLike,
    read_position,
    typed_position,
)
from rummy_env.text import RulesLike, as_cards, as_rules
from rummy_experiments.advice.answer import Advice, advice_from, explained
from rummy_experiments.reporting.figures import PLACES

AGENT = "ppo"  # in every seat, unless the user says otherwise


def advise(
    position: Any,
    wild: str | int | None = None,
    open_card: int | str | None = None,
    *,
    seat: int | None = None,
    turn: int | None = None,
    dropped: int | None = None,
    scores: StandingLike | None = None,
    taken: int | str | None = None,
    rules: RulesLike = None,
    agent: Any = AGENT,
    opponents: Any = AGENT,
    objective: str = "settlement",
    hidden: str = "inferred",
    precision: float = 1.0,
    max_playouts: int = MAX_PLAYOUTS,
    seed: int = 0,
    fast: bool = False,
    **rule_changes: Any,
) -> Advice:
    """Say what each move is worth, best first, and before the draw whether to drop.

    In a match, if `agent` and `opponents` are the same, each roll-out stops after this deal and
    `match_chances` estimates the rest. Otherwise it is played to the end of the match. A
    `Strategy` starts each roll-out with no memory of earlier turns. If a position has no events,
    and its turns would have emptied the closed deck, it is taken to be from just before that.

    Example:
        >>> hand = "2S 4S 8S KS AH 4H 3D 6D 9D JD 2C 5C QC"
        >>> rummy_experiments.advise(hand, "7D", "QH", players=4, fast=True).advice
        'drop'

    Args:
        position: 13 cards, or 14 after the draw, as text or ids. It can also be a `View` or its
            plain values, which bring their own seat, standing and rules.
        wild: The cut card, or only its rank, as text.
        open_card: The top card of the open deck. After the draw it may be left out.
        seat: Your place in the turn order, from 0. The default, 0, moves first.
        turn: Which of your turns this is, from 1. After the first, a drop is a middle drop.
        dropped: How many opponents have made a first drop.
        scores: In a match, each player's score, in turn order.
        taken: Which of 14 cards came from the open deck. Without it, the last card was drawn.
        rules: The rules, unless the position has its own.
        agent: The agent that plays your hand in the roll-outs. It may drop later.
        opponents: The agent that plays every other seat, and is assumed to have played it so far.
        objective: "settlement" counts both what you win and what you pay. "penalty" counts only
            what you pay.
        hidden: How hidden cards are dealt: "inferred", "believed" or "uniform". See `rollout`.
        precision: Roll-outs go on until each 95% interval is within ± this many points.
        max_playouts: The most roll-outs to play, even if the intervals are still wider than that.
        seed: The same seed gives the same answer.
        fast: Use the value networks in place of roll-outs. That is instant, and has a wider
            interval. Under rules that the networks were not trained for, it plays roll-outs anyway.
        rule_changes: Any field of `Rules`, such as `players=6`.
    """
    game = as_rules(rules, rule_changes) if rules is not None or rule_changes else None
    if isinstance(position, View | Mapping):
        if any(each is not None for each in (wild, open_card, seat, turn, dropped, scores, taken)):
            raise InputError(
                "A position brings its own cards, seat, turns and standing: give no others."
            )
        source = read_position(position, game)
        if game is not None and source.rules != game:
            raise InputError("The position has rules of its own, which differ from those given.")
    else:
        if wild is None or (open_card is None and len(as_cards(position)) == HAND_SIZE):
            raise InputError("A hand needs the cut card (wild) and the open card.")
        for name, value in {"seat": seat, "turn": turn, "dropped": dropped}.items():
            if value is not None and not hasattr(value, "__index__"):
                raise InputError(f"{name} must be a whole number, not {value!r:.60}.")
        place = 0 if seat is None else seat, 1 if turn is None else turn, dropped or 0
        sketch = typed_position(position, wild, open_card, game or Rules(), *place, scores, taken)
        order = f"the {PLACES[place[0]]} of {sketch.rules.players} players to play"
        table = Assumption(f"This is your turn {place[1]}, and you are {order}.")
        source = sketch._replace(notes=(table, *sketch.notes))
    others = {"precision": precision, "max_playouts": max_playouts, "seed": seed}
    return Adviser(agent, opponents, objective, hidden, fast, **others).in_full(source)


class Adviser:
    """The settings of `advise` that all positions of one question share."""

    def __init__(
        self, agent: Any, opponents: Any, objective: str, hidden: str, fast: bool, **others: Any
    ) -> None:
        self.objective, self.fast = one_of("objective", objective, OBJECTIVES), flag("fast", fast)
        self._rollouts = functools.cache(lambda: Rollouts(agent, opponents, hidden, **others))
        if not self.fast:
            self._rollouts()  # so that a bad setting is refused at once
        elif (agent, opponents, hidden) != (AGENT, AGENT, "inferred"):
            raise InputError(
                "Fast advice plays no roll-outs, so it takes no agent, opponents or hidden cards. "
                "Leave out those, or fast."
            )

    def rollouts_for(self, source: Position) -> Rollouts | None:
        """None where the networks answer: in fast advice, under rules that they know."""
        return None if self.fast and not outside_training(source.rules) else self._rollouts()

    def in_brief(self, sources: Sequence[Position]) -> list[Advice]:
        """Whether to drop, for positions that all need roll-outs or that all need none."""
        frame = evaluate(Positions.of(sources), self.rollouts_for(sources[0]), self.objective)
        pairs = zip(by_position(frame), sources, strict=True)
        return [advice_from(moves, source.rules) for moves, source in pairs]

    def in_full(self, source: Position) -> Advice:
        """The advice with every move, its reason, the hand's arrangement and what was assumed."""
        positions, rollouts = Positions.of([source]), self.rollouts_for(source)
        (moves,) = by_position(evaluate(positions, rollouts, self.objective))
        labels, assumed = ["value"], [each.sentence for each in source.assumptions]
        if rollouts is not None:
            labels = [agent.label for agent in rollouts.agents]
            assumed += rollouts.assumptions(source)
        if rollouts is not None and self.fast:
            assumed.append(f"{outside_training(source.rules)} So this answer is from roll-outs.")
        context = {"objective": self.objective, "agent": labels[0], "opponents": labels[-1]}
        return explained(moves, positions, assumptions=assumed, **context)
