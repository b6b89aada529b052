"""Draws a whole history, hidden cards included, that fits what one seat saw.

A determinization gives only the hands as they are now. An OpenSpiel state is its history, so this
also says what was dealt and drawn. Cards come from *stocks*: the pack, and then each reshuffled
deck. Every card that an opponent got unseen is a blank in the history, to be filled from the
stock of its time. Discards fill some blanks, and the rest of each stock fills the others at random.

After a reshuffle the history is always possible, but with twin cards only roughly uniform.
"""

from collections import Counter, defaultdict
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, sparse

from rummy_env.cards import CARD_KINDS, HAND_SIZE, NO_CARD
from rummy_env.engine.events import ACTIONS
from rummy_env.errors import InputError
from rummy_env.jit import Array
from rummy_env.view import View


class _Discard(NamedTuple):
    """A card that an opponent threw and was not seen to take."""

    seat: int
    card: int
    blanks: tuple[int, ...]  # that the seat had got by then, by stock


def sample_history(view: View, rng: np.random.Generator) -> list[int]:
    """The actions of chance and of the players, from the toss to the view's position."""
    if view.to_move is None or any(event.kind == "forfeit" for event in view.events):
        raise InputError("Only a deal in play, and one with no forfeit, can be resampled.")
    history, stocks, blanks, discards = _what_was_seen(view)
    for (seat, card, had), stock in zip(discards, _sources(discards, stocks, rng), strict=True):
        free = [at for at in blanks[seat, stock][: had[stock]] if history[at] == NO_CARD]
        history[free[rng.integers(len(free))]] = card
        stocks[stock][card] -= 1
    rest = [rng.permutation(list(stock.elements())).tolist() for stock in stocks]
    for (_, stock), places in blanks.items():
        for at in places:
            if history[at] == NO_CARD:
                history[at] = rest[stock].pop()
    return history


def _what_was_seen(
    view: View,
) -> tuple[list[int], list[Counter[int]], dict[tuple[int, int], list[int]], list[_Discard]]:
    """The history with blanks, the stocks' unseen cards, the blanks' places, and the discards."""
    dealt = Counter(view.hand)
    for seat, kind, card in view.events:
        if seat == view.seat and card is not None:
            dealt[card] += 1 if kind == "discard" else -1
    pack = Counter({card: view.rules.copies(card) for card in range(CARD_KINDS)})
    stocks = [pack - dealt - Counter([view.cut_card, view.first_open])]
    history = [view.first_seat, view.cut_card, view.first_open]
    blanks: dict[tuple[int, int], list[int]] = defaultdict(list)  # by seat and stock
    for seat in range(view.rules.players):
        if seat != view.seat:
            blanks[seat, 0] += range(len(history), len(history) + HAND_SIZE)
        history += sorted(dealt.elements()) if seat == view.seat else [NO_CARD] * HAND_SIZE

    open_deck, discards = [view.first_open], []
    taken: Counter[tuple[int, int]] = Counter()
    for seat, kind, card in view.events:
        history += [ACTIONS[kind]] if kind in ACTIONS else []
        if kind == "reshuffle":
            stocks.append(Counter(open_deck[:-1]))
            del open_deck[:-1]
        elif kind == "take":
            taken[seat, open_deck.pop()] += 1
        elif kind == "draw" and card is None:
            blanks[seat, len(stocks) - 1].append(len(history))
            history.append(NO_CARD)
        elif kind == "draw" and card is not None:
            stocks[-1][card] -= 1
            history.append(card)
        elif card is not None:
            history.append(card)
            open_deck.append(card)
            if taken[seat, card]:
                taken[seat, card] -= 1
            elif seat != view.seat:
                had = tuple(len(blanks[seat, stock]) for stock in range(len(stocks)))
                discards.append(_Discard(seat, card, had))
    return history, stocks, blanks, discards


def _sources(
    discards: list[_Discard], stocks: list[Counter[int]], rng: np.random.Generator
) -> list[int]:
    """The stock that each discard came from.

    After a reshuffle, a card or its twin may have been in several. A choice that looks free can
    leave a later discard with no blank, so all are chosen at once, as an integer program with
    random costs.
    """
    if len(stocks) == 1 or not discards:
        return [0] * len(discards)
    choices = [
        (index, stock, seat, card, blanks)
        for index, (seat, card, had) in enumerate(discards)
        for stock, blanks in enumerate(had)
        if blanks and stocks[stock][card] > 0
    ]
    index, stock, seat, card, blanks = np.array(choices, int).reshape(-1, 5).T
    same_stock = stock[:, None] == stock
    same_card = same_stock & (card[:, None] == card)
    so_far = same_stock & (seat[:, None] == seat) & (index[:, None] >= index)
    copies = [stocks[at][thrown] for at, thrown in zip(stock, card, strict=True)]
    limits: list[tuple[Array, int, Any]] = [
        (np.arange(len(discards))[:, None] == index, 1, 1),
        (same_card, 0, copies),
        (so_far, 0, blanks),
    ]
    found = optimize.milp(
        -np.log(blanks) - rng.gumbel(size=len(choices)),
        integrality=np.ones(len(choices), int),
        constraints=[
            optimize.LinearConstraint(sparse.csr_array(rows, dtype=float), low, high)
            for rows, low, high in limits
        ],
    )
    if found.x is None:
        raise InputError("No deal gives these moves: the discards do not fit the reshuffles.")
    return [int(each) for each in stock[found.x > 0.5]]
