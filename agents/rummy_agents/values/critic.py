"""The privileged critic, which values a deal with every hand in sight.

It gives the value networks their training targets, and measures the luck of the cards. It never
chooses or values a player's move, since it sees cards that the player cannot.
"""

import math

import numpy as np

from rummy_agents.values.afterstates import PARTS, PAYOFF, PENALTY, WIN, discard, load_held
from rummy_agents.values.card_sets import SUITED, in_runs
from rummy_agents.values.hand_features import (
    HAND_FEATURES,
    PAIR_FEATURES,
    CardProbabilities,
    SolvedHand,
    write_hand,
    write_pair_features,
    write_spareness,
)
from rummy_agents.values.model import FOLDER, Network, load_weights
from rummy_agents.values.rules import HOUSE_RULE_FEATURES, write_house_rules, write_rules
from rummy_env import Status
from rummy_env.cards import CARD_KINDS, NO_CARD, PRINTED_JOKER
from rummy_env.jit import compiled, kernel
from rummy_env.jit.simd import more_than
from rummy_env.lowlevel import (
    RULE_SET,
    Array,
    RuleSet,
    Struct,
    joker_cards,
    local_record,
    loser_pays,
    new_solver,
    slot,
    solve_outs,
    solve_points,
)
from rummy_env.rules import MAX_SEATS

WORLD_SIZE = 12 + HOUSE_RULE_FEATURES
SEAT_SIZE = HAND_FEATURES + WORLD_SIZE + PAIR_FEATURES
POT = 8  # the world's column with what those who left will pay, in hundreds
NOBODY = -1
# The critic values a world twice: with whatever open card may lie there, and with none to take.
ANY_OPEN_CARD, NO_OPEN_CARD = range(2)
WORLDS_AT_ONCE = 512

new_card_probabilities = local_record(CardProbabilities.dtype)


class World(Struct):
    """A deal with every hand in sight."""

    hands_kept: Array = slot(SolvedHand, MAX_SEATS)
    wild: int = slot(np.int64)
    rules: RuleSet = slot(RULE_SET)
    penalties: Array = slot(np.int16, MAX_SEATS)
    playing: Array = slot(np.bool_, MAX_SEATS)
    turns: Array = slot(np.int8, MAX_SEATS)
    closed: Array = slot(np.int8, CARD_KINDS)  # counts by card
    open: Array = slot(np.int8, CARD_KINDS)
    closed_size: int = slot(np.int8)
    open_size: int = slot(np.int8)
    dealt_in: int = slot(np.int8)  # a pool's table shrinks
    to_move: int = slot(np.int8)
    winner: int = slot(np.int8)


@kernel
def _write_worlds(tables: Array, rows: Array, worlds: Array) -> None:
    solver = new_solver()
    for index in range(len(rows)):
        table, world = tables[rows[index]], worlds[index]
        public = table.public
        world.rules, world.wild = public.rules, joker_cards(public.wild_rank)
        world.to_move, world.winner = public.to_move, NOBODY
        world.closed_size, world.open_size = public.closed_size, public.open_size
        for place in range(public.closed_size):
            world.closed[table.closed_deck[place]] += 1
        for place in range(public.open_size):
            world.open[public.open_deck[place]] += 1
        for seat in range(public.rules.players):
            world.dealt_in += public.status[seat] != Status.ELIMINATED
            world.playing[seat] = public.status[seat] == Status.PLAYING
            world.turns[seat], world.penalties[seat] = public.turns[seat], public.penalties[seat]
            held = world.hands_kept[seat]  # the solver takes 14 cards, so one is added and thrown
            load_held(solver, table.hands[seat], PRINTED_JOKER, public.wild_rank, held)
            solve_outs(solver, 1 << PRINTED_JOKER)
            solve_points(solver, 1 << PRINTED_JOKER, public.rules.two_sequences)
            discard(solver, PRINTED_JOKER, world.wild, held)
            held.known = more_than(public.known[seat], 0)
            held.refused = more_than(public.threw[seat], 0) | more_than(public.passed[seat], 0)


def worlds_of(tables: Array, rows: Array) -> Array:
    """From these rows of tables whose seat to move has not drawn."""
    worlds = np.zeros(len(rows), World.dtype)
    _write_worlds(tables, rows, worlds)
    return worlds


@compiled
def seat_beside(world: World, seat: int, step: int) -> int:
    seat = (seat + step) % MAX_SEATS
    while not world.playing[seat]:
        seat = (seat + step) % MAX_SEATS
    return seat


@kernel
def _play_turns(worlds: Array, hands_kept: Array, drawn: Array) -> None:
    """Give each mover its new hand, and take any card that it drew out of the closed deck."""
    for index in range(len(worlds)):
        world = worlds[index]
        seat = world.to_move
        world.hands_kept[seat] = hands_kept[index]
        world.turns[seat] += 1
        if drawn[index] != NO_CARD:
            world.closed[drawn[index]] -= 1
            world.closed_size -= 1
        if not world.closed_size:
            world.closed_size = world.open_size
            for card in range(CARD_KINDS):
                world.closed[card] = world.open[card]
        if hands_kept[index].distance == 0:
            world.winner = seat
        world.to_move = seat_beside(world, seat, 1)


@compiled
def loss_of(world: World, seat: int) -> int:
    held = world.hands_kept[seat]
    return loser_pays(world.rules, held.points, world.turns[seat], in_runs(held.once & SUITED) != 0)


@compiled
def _write_settled(world: World, values: Array) -> None:
    """The values that need no critic: of those who left, and of all once there is a winner."""
    pot = 0
    for seat in range(MAX_SEATS):
        points = world.penalties[seat]
        if world.playing[seat] and world.winner != NOBODY and seat != world.winner:
            points = loss_of(world, seat)
        values[seat, PAYOFF], values[seat, WIN], values[seat, PENALTY] = -points, 0, points
        pot += points
    if world.winner != NOBODY:
        values[world.winner, PAYOFF], values[world.winner, WIN] = pot, 1


@kernel
def _write_rows(worlds: Array, seats: Array, tables: Array, order: Array, settled: Array) -> None:
    """Into zeroed `seats`, those still playing from the mover on. `order` names them, or is -1."""
    probs = new_card_probabilities()
    probs.draw[CARD_KINDS] = probs.danger[CARD_KINDS] = 0
    for index in range(len(worlds)):
        world, table = worlds[index], tables[index]
        _write_settled(world, settled[index])
        order[index], table[:] = NOBODY, 0
        playing, pot = world.playing.sum(), world.penalties.sum()
        write_rules(world.rules, playing, table)
        write_house_rules(world.rules, table[-HOUSE_RULE_FEATURES:])
        table[POT], table[9] = pot / 100, world.closed_size / 20 - 1
        table[10], table[11] = 3 / max(world.closed_size, 3), (world.dealt_in - 2) / 2
        probs.wild, seat = world.wild, int(world.to_move)
        for card in range(CARD_KINDS):
            probs.draw[card] = world.closed[card] / max(world.closed_size, 1)
        for place in range(playing if world.winner == NOBODY else 0):
            after, out = seat_beside(world, seat, 1), seats[index, place]
            write_spareness(world.hands_kept[seat_beside(world, seat, -1)], world.wild, probs.offer)
            for card in range(CARD_KINDS):
                probs.danger[card] = world.hands_kept[after].outs >> card & 1
            write_hand(world.hands_kept[seat], probs, out)
            turns, rest = world.turns[seat], out[HAND_FEATURES:]
            rest[0], rest[1], rest[2] = 1, turns == 0, math.sqrt(min(turns, 30)) - 1.5
            rest[3] = table[9]
            for column in range(8):
                rest[4 + column] = table[column]
            for column in range(WORLD_SIZE - HOUSE_RULE_FEATURES, WORLD_SIZE):
                rest[column] = table[column]
            write_pair_features(world.hands_kept[seat], probs, world.rules, rest[WORLD_SIZE:])
            order[index, place], seat = seat, after


def _shipped_critic(seats: Array, tables: Array) -> list[Array]:
    """It is in two files, so that empty seats need not be coded."""
    playing = seats[..., HAND_FEATURES].copy()
    used = load_weights(FOLDER, "critic-seat")(seats[playing != 0])[0]
    coded = np.zeros((*playing.shape, used.shape[1]), np.float32)
    coded[playing != 0] = used
    weigh = load_weights(FOLDER, "critic-table")
    return list(weigh(coded.reshape(len(seats), -1), playing, tables))


def critic_inputs(worlds: Array) -> tuple[Array, Array, Array, Array]:
    """The features of the seats and of the tables, the seats' order, and the settled values."""
    size = len(worlds)
    seats = np.zeros((size, MAX_SEATS, SEAT_SIZE), np.float32)
    tables, order = np.empty((size, WORLD_SIZE), np.float32), np.empty((size, MAX_SEATS), np.int64)
    settled = np.empty((size, MAX_SEATS, PARTS), np.float32)
    _write_rows(worlds, seats, tables, order, settled)
    return seats, tables, order, settled


def world_values(worlds: Array, critic: Network = _shipped_critic) -> Array:
    """By world, ANY_OPEN_CARD or NO_OPEN_CARD, seat and part."""
    values = np.empty((len(worlds), 2, MAX_SEATS, PARTS), np.float32)
    for start in range(0, len(worlds), WORLDS_AT_ONCE):
        seats, tables, order, settled = critic_inputs(worlds[start : start + WORLDS_AT_ONCE])
        values[start : start + WORLDS_AT_ONCE] = settled[:, None]
        rows, places = np.nonzero(order >= 0)
        values[start + rows, :, order[rows, places]] = critic(seats, tables)[0][rows, :, places]
    return values


def after_turns(worlds: Array, which: Array, hands_kept: Array, drawn: Array | int) -> Array:
    played = worlds.take(which)
    _play_turns(played, hands_kept, np.zeros(len(which), np.int64) + drawn)
    return played
