"""What a table holds. `Public` is what everyone at it can see; the rest of `Table` is hidden."""

import functools
from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy as np

from rummy_env import cards
from rummy_env.cards import CARD_KINDS, HAND_SIZE
from rummy_env.jit import Array, Struct, compiled, slot
from rummy_env.rules import MAX_SEATS, MAX_TURNS, SCORINGS, Rules

RuleSet = Any  # a record of RULE_SET
FORBIDDEN = -1  # for None: the price of a drop that the rules do not allow


def rule_numbers(rules: Rules) -> dict[str, int]:
    """Each rule under its own name, but for the three that are not numbers or flags as they are."""
    recast = {
        "scoring": ("two_sequences", SCORINGS.index(rules.scoring)),
        "match": ("pool_limit", rules.pool_limit or 0),
        "max_deals": (
            "match_deals",
            rules.max_deals if rules.pool_limit else rules.match_deals or 0,
        ),
    }
    pairs = (recast.get(name, (name, value)) for name, value in rules.to_dict().items())
    return {name: FORBIDDEN if value is None else int(value) for name, value in pairs}


@functools.lru_cache(64)
def rule_set(rules: Rules) -> tuple[int, ...]:
    return tuple(rule_numbers(rules).values())


RULE_SET = np.dtype([(name, np.int16) for name in rule_numbers(Rules())], align=True)

drop_price: Callable[[RuleSet, int], Any] = compiled(Rules.drop_price)
loser_pays: Callable[[RuleSet, int, int, bool], int] = compiled(Rules.loser_score)
copies = compiled(Rules.copies)
closed_deck_size = compiled(Rules.closed_deck_size)
largest_penalty: Callable[[RuleSet], int] = compiled(vars(Rules)["largest_penalty"].fget)
is_joker, wild_rank_of = compiled(cards.is_joker), compiled(cards.wild_rank_of)


class Phase(IntEnum):
    """What the player to move must do."""

    DRAW = 0
    DISCARD = 1
    OVER = 2


class Status(IntEnum):
    """Whether a seat is in the deal and, if not, why."""

    EMPTY = 0
    PLAYING = 1
    FIRST_DROP = 2
    MIDDLE_DROP = 3
    WRONG_DECLARATION = 4
    FORFEIT = 5
    ELIMINATED = 6  # left the match before this deal


class Ending(IntEnum):
    """How a deal ended."""

    NONE = 0
    DECLARED = 1
    LAST_PLAYER = 2
    SHOWDOWN = 3


# Plain ints, which Numba compiles faster than enum members.
DRAW, DISCARD, OVER = map(int, Phase)
EMPTY, PLAYING, FIRST_DROP, MIDDLE_DROP, WRONG_DECLARATION, FORFEITED, ELIMINATED = map(int, Status)
UNFINISHED, DECLARED, LAST_PLAYER, SHOWDOWN = map(int, Ending)

NO_SEAT = -1
MAX_CARDS = 108
MAX_DEAL_ID = 2**63 - 1
CHIP = 60  # scores count in sixtieths, so that up to six winners share a pot exactly

# A move is logged in one byte: its kind plus, for the first three kinds, the card.
DISCARDED, DREW, TOOK = 0, 64, 128
UNKNOWN_CARD = CARD_KINDS
DROPPED, DECLARED_RIGHT, DECLARED_WRONG, WAS_FORFEITED, RESHUFFLED = range(192, 197)


def most_moves(players: int, turns: int) -> int:
    """Two moves a turn, an exit for each seat, and a reshuffle at most once in 15 turns."""
    return players * (2 * turns + 1) + players * turns // 15


MAX_MOVES = most_moves(MAX_SEATS, MAX_TURNS)


class Sheet(Struct):
    """The standing in a match."""

    deals_played: int = slot(np.int64)
    scores: Array = slot(np.int64, MAX_SEATS)  # in sixtieths
    eliminated: Array = slot(np.bool_, MAX_SEATS)


class Public(Struct):
    rules: RuleSet = slot(RULE_SET)
    sheet: Sheet = slot(Sheet)  # as the deal began
    phase: int = slot(np.int8)
    ending: int = slot(np.int8)
    to_move: int = slot(np.int8)
    first_seat: int = slot(np.int8)
    cut_card: int = slot(np.int8)
    wild_rank: int = slot(np.int8)
    first_open: int = slot(np.int8)
    first_open_remains: int = slot(np.int8)  # still at the bottom of the open deck
    taken_card: int = slot(np.int8)  # in this turn, so it cannot be discarded
    open_size: int = slot(np.int8)
    closed_size: int = slot(np.int8)
    reshuffles: int = slot(np.int8)
    status: Array = slot(np.int8, MAX_SEATS)
    turns: Array = slot(np.int8, MAX_SEATS)
    penalties: Array = slot(np.int16, MAX_SEATS)  # of the seats that have left the deal
    open_deck: Array = slot(np.int8, MAX_CARDS)  # bottom first
    # The rest are counts by card id.
    unplaced: Array = slot(np.int8, CARD_KINDS)  # not cut, open or known to be held
    reshuffled: Array = slot(np.int8, CARD_KINDS)  # the closed deck at the last reshuffle
    took: Array = slot(np.int8, MAX_SEATS, CARD_KINDS)
    threw: Array = slot(np.int8, MAX_SEATS, CARD_KINDS)
    passed: Array = slot(np.int8, MAX_SEATS, CARD_KINDS)
    known: Array = slot(np.int8, MAX_SEATS, CARD_KINDS)


class HintCache(Struct):
    """The last 14 cards solved for hints. Whoever takes the open card needs them again."""

    once: int = slot(np.int64)
    twice: int = slot(np.int64)
    setting: int = slot(np.int64)
    outs: Array = slot(np.int64, HAND_SIZE + 1)  # by discard, in the order of their ids
    distance: Array = slot(np.int8, HAND_SIZE + 1)
    points: Array = slot(np.uint8, HAND_SIZE + 1)
    pure: Array = slot(np.int8, HAND_SIZE + 1)


class Table(Struct):
    legal: int = slot(np.int64)  # one bit for each action open to the seat to move
    public: Public = slot(Public)
    hands: Array = slot(np.int8, MAX_SEATS, CARD_KINDS)
    drawn: Array = slot(np.int8, MAX_SEATS, CARD_KINDS)  # since the last reshuffle
    closed_deck: Array = slot(np.int8, MAX_CARDS)  # the next card is the last
    finish_card: int = slot(np.int8)
    points: Array = slot(np.int16, MAX_SEATS)  # once the deal is over
    won: Array = slot(np.bool_, MAX_SEATS)
    seed: int = slot(np.uint64)
    deal_id: int = slot(np.int64)
    random: int = slot(np.uint64)  # the generator's state
    opening: Sheet = slot(Sheet)  # the standing that each match starts from
    hint_cache: HintCache = slot(HintCache)
    move_count: int = slot(np.int16)
    moves: Array = slot(np.uint8, MAX_MOVES)


class Outcome(Struct):
    """How a deal stands after a move, or how it ended. Arrays are by seat."""

    ending: int = slot(np.int8)
    done: bool = slot(np.bool_)  # the episode is over: the deal, or the whole match
    first_seat: int = slot(np.int8)
    finish_card: int = slot(np.int8)
    status: Array = slot(np.int8, MAX_SEATS)
    turns: Array = slot(np.int8, MAX_SEATS)
    points: Array = slot(np.int16, MAX_SEATS)
    won: Array = slot(np.bool_, MAX_SEATS)
    eliminated: Array = slot(np.bool_, MAX_SEATS)
    match_won: Array = slot(np.bool_, MAX_SEATS)
    finished: Array = slot(np.bool_, MAX_SEATS)  # this seat's episode is over
    reward: Array = slot(np.float64, MAX_SEATS)  # for the episode, once `finished`
    payoff: Array = slot(np.float64, MAX_SEATS)  # the settlement, in points
    score: Array = slot(np.float64, MAX_SEATS)  # the standing in a match
