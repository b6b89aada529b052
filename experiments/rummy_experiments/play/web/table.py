"""The table, the person's own groups and the debrief, as the plain values that the page draws."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from rummy_agents.evaluation import luck
from rummy_env import DECLARE, Phase, Rules, is_joker
from rummy_env.cards import card_points
from rummy_env.logs import decisions_of
from rummy_env.render import HeldHand, Scene, event_text
from rummy_env.text import judge_groups, sort_cards
from rummy_experiments.logs.sources import open_source
from rummy_experiments.play.game import Game
from rummy_experiments.play.tutor import Decision, can_win
from rummy_experiments.reporting.pages import pile_data, seat_data

MOST_MISTAKES = 5
LEAST_COST = 1.0  # in points: a move that lost less is not worth listing

Groups = list[list[int]]


def table_data(scene: Scene) -> dict[str, Any]:
    names = [seat.name for seat in scene.seats]
    return pile_data(scene) | {
        "title": scene.title,
        "caption": scene.caption,
        "cut": scene.cut_card,
        "wild": int(scene.wild_rank),
        "viewer": scene.viewer,
        "names": names,
        "seats": [seat_data(seat) for seat in scene.seats],
        "events": [event._asdict() | {"text": event_text(event, names)} for event in scene.events],
        "sheet": scene.sheet,
    }


def choice_data(decision: Decision) -> dict[str, Any]:
    view = decision.view
    draws = view.phase == Phase.DRAW
    left = {} if draws else view.discards()
    return {
        "draws": draws,
        "legal": view.legal_actions,
        "firstChoice": decision.first_choice,
        "dropPrice": view.drop_price,
        "canWin": DECLARE in view.legal_actions and can_win(view),
        "pointsLeft": {card: hand.points for card, hand in left.items()},
    }


def by_suit(cards: Sequence[int], wild_rank: int) -> Groups:
    """With the jokers in a group of their own."""
    suits: dict[int | None, list[int]] = {}
    for card in sort_cards(cards, wild_rank):
        suits.setdefault(None if is_joker(card, wild_rank) else card // 13, []).append(card)
    return list(suits.values())


def by_meld(hand: HeldHand, wild_rank: int) -> Groups:
    melds = [list(fan.cards) for fan in hand.fans if fan.kind]
    loose = [card for fan in hand.fans if not fan.kind for card in fan.cards]
    return melds + by_suit(loose, wild_rank)


def refitted(groups: Groups, hand: HeldHand) -> Groups:
    """The groups without the cards that the hand has lost, and with any new card on its own."""
    left = Counter(card for fan in hand.fans for card in fan.cards)
    kept: Groups = []
    for group in groups:
        kept.append([])
        for card in group:
            if left[card]:
                left[card] -= 1
                kept[-1].append(card)
    return [group for group in (*kept, list(left.elements())) if group]


def hand_data(groups: Groups, hand: HeldHand, wild_rank: int, rules: Rules) -> dict[str, Any]:
    """`points` are those that the engine would score, which are for the best grouping."""
    own = judge_groups(groups, wild_rank, rules)
    judged = [
        {
            "cards": group.cards,
            "kind": group.kind,
            "fault": group.fault,
            "free": group in own.free,
            "points": sum(card_points(card, wild_rank) for card in group.cards),
        }
        for group in own.groups
    ]
    return {
        "groups": judged,
        "asGrouped": own.points,
        "points": hand.points,
        "isCapped": hand.points == rules.max_points,
        "short": hand.distance,
    }


def debrief_data(game: Game, judges: bool) -> dict[str, Any]:
    """After a deal: the person's costliest moves, and their luck, both as a review has them.

    Of all that the page gets, only the luck turns on hidden cards. It is a single number.
    """
    assert game.result is not None
    with open_source(game.record()) as source:
        deal = source.check(*source.games(0)).deals[-1]
    moves: list[dict[str, Any]] = [
        {
            "place": place,  # among the game's moves
            "turn": decision.turn,
            "move": decision.verdict(action),
            "best": decision.advice.moves[0],
            "taken_back": action != decision.played,
        }
        for place, decision in game.decisions.items()
        for action in dict.fromkeys([decision.played, decision.first_choice])
        if judges and place >= game.first_move and action is not None
    ]
    worst = sorted(moves, key=lambda each: -each["move"].points_lost)[:MOST_MISTAKES]
    limit, scores = game.start.rules.pool_limit, game.result.scores
    return {
        "isOut": bool(limit and scores and scores[game.seat] >= limit),
        "luck": luck(decisions_of([deal]))[0, game.seat].item(),
        "pointsLost": sum(each["move"].points_lost for each in moves if not each["taken_back"]),
        "mistakes": [each for each in worst if each["move"].points_lost >= LEAST_COST],
        "isOver": game.is_over,
    }
