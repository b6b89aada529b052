"""A scene's parts as the plain values that card_table.js draws, in a replay or at a live table."""

from typing import Any

from rummy_env.render import HeldHand, Scene, SeatScene

OPEN_CARDS_SHOWN = 9


def hand_data(hand: HeldHand) -> dict[str, Any]:
    fans = [(fan.cards, fan.label, fan.free) for fan in hand.fans]
    return {"fans": fans, "distance": hand.distance, "points": hand.points}


def seat_data(seat: SeatScene) -> dict[str, Any]:
    return {
        "hand": seat.hand and hand_data(seat.hand),
        "cardCount": seat.card_count,
        "known": seat.known,
        "laidDown": seat.laid_down,
        "state": seat.state,
        "lit": seat.to_move or seat.winner,
        "out": seat.out,
        "score": seat.score,
    }


def pile_data(scene: Scene) -> dict[str, Any]:
    return {
        "open": scene.open_deck[::-1][:OPEN_CARDS_SHOWN],
        "openSize": len(scene.open_deck),
        "closedSize": scene.closed_size,
        "finish": scene.finish_card,
    }
