"""The Python function behind `rummy advise`."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rummy_env import DECLARE, InputError, Rules, View, analyze
from rummy_env.analysis import Hand
from rummy_env.cards import CARD_NAMES, HAND_SIZE, card_names
from rummy_env.checks import flag
from rummy_env.positions import Position, StandingLike, read_position, typed_position
from rummy_env.text import RulesLike, as_cards, as_rules
from rummy_experiments.advice.adviser import MOST_ROLLOUTS, Adviser
from rummy_experiments.advice.answer import Advice
from rummy_experiments.advice.fast import FastAdviser
from rummy_experiments.advice.reasons import Reasons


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
    agent: Any = "expert",
    opponents: Any = "expert",
    objective: str = "settlement",
    hidden: str = "inferred",
    precision: float = 1.0,
    max_playouts: int = MOST_ROLLOUTS,
    seed: int = 0,
    fast: bool = False,
    model: str | os.PathLike[str] | None = None,
    **rule_changes: Any,
) -> Advice:
    """What each move is worth, best first, and before the draw whether to drop.

    Args:
        position: A `View`, 13 cards, or 14 after the draw. Cards are text or ids. A view brings
            its own cards, seat and standing. Its plain values do too, and may leave out the events.
        wild: The cut card, or only its rank, as text.
        open_card: The top of the open deck. After the draw it may be left out.
        seat: The place in the turn order, from 0. The default, 0, moves first.
        turn: The player's own turn, from 1. Any later one is a middle drop.
        dropped: How many opponents have made a first drop.
        scores: In a match, the standing, in turn order.
        taken: Which of 14 cards came from the open deck. Without it, the last was drawn.
        rules: The rules, unless the position has its own.
        agent: Who plays the hand on, and may drop it later.
        opponents: Who plays every other seat. It is supposed to have played it so far.
        objective: "settlement" counts what the winner collects, and "penalty" does not.
        hidden: "inferred" from the opponents' moves, "believed" or "uniform".
        precision: The 95% interval to reach, in ± points.
        max_playouts: The most roll-outs. It stops there, even if the interval is still wider.
        seed: The same seed gives the same answer.
        fast: Ask `move_values` instead of playing. It gives no interval.
        model: With `fast`, a drop study's `fitted.json` instead. It values only the drop.
        rule_changes: Any field of `Rules`, such as `players=6`.
    """
    game = as_rules(rules, rule_changes) if rules is not None or rule_changes else None
    source = position_of(position, wild, open_card, game, seat, turn, dropped, scores, taken)
    settings = agent, opponents, objective, hidden, precision, max_playouts, seed
    return advice_on(source, adviser_for(*settings, fast, model))


def position_of(
    given: Any,
    wild: str | int | None,
    open_card: int | str | None,
    rules: Rules | None,
    seat: int | None,
    turn: int | None,
    dropped: int | None,
    scores: StandingLike | None,
    taken: int | str | None = None,
) -> Position:
    if not isinstance(given, View | Mapping):
        if wild is None or (open_card is None and len(as_cards(given)) == HAND_SIZE):
            raise InputError("A hand needs the cut card (wild) and the open card.")
        for name, value in {"seat": seat, "turn": turn, "dropped": dropped}.items():
            if value is not None and not hasattr(value, "__index__"):
                raise InputError(f"{name} must be a whole number, not {value!r:.60}.")
        place = 0 if seat is None else seat, 1 if turn is None else turn, dropped or 0
        sketch = typed_position(given, wild, open_card, rules or Rules(), *place, scores, taken)
        table = f"This is turn {place[1]} of seat {place[0]}, of {sketch.rules.players} seats."
        return sketch._replace(notes=(table, *sketch.notes))
    if any(value is not None for value in (wild, open_card, seat, turn, dropped, scores, taken)):
        raise InputError(
            "A position brings its own cards, seat, turns and standing: give no others."
        )
    position = read_position(given, rules)
    if rules is not None and position.rules != rules:
        raise InputError("The position has rules of its own, which differ from those given.")
    return position


def adviser_for(
    agent: Any,
    opponents: Any,
    objective: str,
    hidden: str,
    precision: float,
    max_playouts: int,
    seed: int,
    fast: bool,
    model: str | os.PathLike[str] | None,
) -> Adviser | FastAdviser:
    if not flag("fast", fast):
        if model is not None:
            raise InputError("A model is read only by the fast adviser: ask for fast too.")
        return Adviser(agent, opponents, objective, hidden, precision, max_playouts, seed)
    if (agent, opponents, hidden) != ("expert", "expert", "inferred"):
        raise InputError(
            "The fast adviser plays nothing, so it takes no agent, opponents or hidden cards. "
            "Give it the model of a drop study with those players."
        )
    return FastAdviser(objective, None if model is None else os.fspath(model))


def advice_on(position: Position, adviser: Adviser | FastAdviser) -> Advice:
    """The advice in full, with the hand's arrangement."""
    if isinstance(adviser, Adviser):
        advice = adviser.value(position)
    else:
        advice = replace(
            adviser.values([position])[0],
            objective=adviser.objective,
            agent=adviser.label,
            opponents=adviser.label,
            assumptions=[*_typical(position), *sorted(adviser.doubts)],
        )
    hand, reasons = hand_of(position, advice), Reasons(position)
    return replace(
        advice,
        moves=[reasons.explained(move) for move in advice.moves],
        points=hand.points,
        distance=hand.distance,
        groups=[card_names(group) for group in hand.groups],
        ungrouped=card_names(hand.ungrouped),
        outs=card_names(hand.outs),
        _hand=hand,
    )


def _typical(position: Position) -> list[str]:
    return [
        each.replace("filled in at random", "taken as typical") for each in position.assumptions
    ]


def hand_of(position: Position, advice: Advice) -> Hand:
    """The 13 cards held or, after the draw, those that the best move leaves."""
    rules, cards = position.rules, position.hand
    if position.has_drawn:
        best = advice.moves[0].action
        cards.remove(Reasons(position).best_discard if best == DECLARE else best)
    return analyze(cards, CARD_NAMES[position.cut_card], rules.scoring, rules.max_points)
