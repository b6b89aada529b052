"""A deal between two turns, with every hand in sight. Only the critic reads one."""

import math
from typing import Any

import numpy as np

from rummy_agents.values.belief_features import write_rules
from rummy_agents.values.card_sets import SUITED, cards_in, in_runs
from rummy_agents.values.hand_features import (
    HAND_FEATURES,
    Holding,
    Odds,
    hold,
    write_hand,
    write_spareness,
)
from rummy_agents.values.options import PAYOFF, PENALTY, WIN, new_holding, solve_hand
from rummy_env import Status
from rummy_env.cards import CARD_KINDS, NO_CARD, PRINTED_JOKER
from rummy_env.lowlevel import (
    Array,
    Struct,
    Table,
    compiled,
    joker_cards,
    kernel,
    local_record,
    loser_score,
    new_solver,
    slot,
    solve_outs,
    solve_points,
)
from rummy_env.rules import MAX_SEATS

SEAT_SIZE = HAND_FEATURES + 12
WORLD_SIZE = 12
POT = 8  # the world's column with what those who left will pay, in hundreds
NOBODY = -1

new_odds = local_record(Odds.dtype)


class World(Struct):
    """The names that `loser_score` reads are those of a table's public side."""

    holdings: Array = slot(Holding, MAX_SEATS)
    wild: int = slot(np.int64)
    rules: Array = slot(Table.dtype["public"]["rules"])
    penalties: Array = slot(np.int16, MAX_SEATS)
    playing: Array = slot(np.bool_, MAX_SEATS)
    turns: Array = slot(np.int8, MAX_SEATS)
    closed: Array = slot(np.int8, CARD_KINDS)  # counts by card
    open: Array = slot(np.int8, CARD_KINDS)
    closed_size: int = slot(np.int8)
    open_size: int = slot(np.int8)
    to_move: int = slot(np.int8)
    winner: int = slot(np.int8)


@kernel
def write_worlds(tables: Array, rows: Array, worlds: Array) -> None:
    """Into zeroed `worlds`, from tables whose seat to move has not drawn."""
    solver, of_14 = new_solver(), new_holding()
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
            world.playing[seat] = public.status[seat] == Status.PLAYING
            world.turns[seat], world.penalties[seat] = public.turns[seat], public.penalties[seat]
            solve_hand(
                solver, table.hands[seat], PRINTED_JOKER, public.wild_rank, world.wild, of_14
            )
            of_14.known = cards_in(public.known[seat], 0)
            solve_outs(solver, 1 << PRINTED_JOKER)
            solve_points(solver, 1 << PRINTED_JOKER, public.rules.two_sequences)
            hold(solver, PRINTED_JOKER, of_14, world.wild, world.holdings[seat])
            world.holdings[seat].known = of_14.known


@compiled
def _neighbour(world: World, seat: int, step: int) -> int:
    seat = (seat + step) % MAX_SEATS
    while not world.playing[seat]:
        seat = (seat + step) % MAX_SEATS
    return seat


@kernel
def play_turns(worlds: Array, holdings: Array, drawn: Array, may_declare: bool) -> None:
    """Each mover is left with its holding, having drawn a closed card unless that is -1."""
    for index in range(len(worlds)):
        world = worlds[index]
        seat = world.to_move
        world.holdings[seat] = holdings[index]
        world.turns[seat] += 1
        if drawn[index] != NO_CARD:
            world.closed[drawn[index]] -= 1
            world.closed_size -= 1
        if not world.closed_size:
            world.closed_size = world.open_size
            for card in range(CARD_KINDS):
                world.closed[card] = world.open[card]
        if may_declare and holdings[index].distance == 0:
            world.winner = seat
        world.to_move = _neighbour(world, seat, 1)


@kernel
def play_drops(worlds: Array, prices: Array) -> None:
    for index in range(len(worlds)):
        world = worlds[index]
        world.playing[world.to_move], world.penalties[world.to_move] = False, prices[index]
        seat = world.to_move = _neighbour(world, world.to_move, 1)
        if _neighbour(world, seat, 1) == seat:
            world.winner = seat


@compiled
def _write_settled(world: Any, values: Array) -> None:
    """The values that need no critic: of those who left, and of all once there is a winner."""
    pot = 0
    for seat in range(MAX_SEATS):
        points = world.penalties[seat]
        if world.playing[seat] and world.winner != NOBODY and seat != world.winner:
            points = loser_score(world, seat, world.holdings[seat].points)
        values[seat, PAYOFF], values[seat, WIN], values[seat, PENALTY] = -points, 0, points
        pot += points
    if world.winner != NOBODY:
        values[world.winner, PAYOFF], values[world.winner, WIN] = pot, 1


@kernel
def write_critic_rows(
    worlds: Array, seats: Array, tables: Array, order: Array, settled: Array
) -> None:
    """Into zeroed `seats`, those still playing from the mover on. `order` names them, or is -1."""
    odds = new_odds()
    odds.draw[CARD_KINDS] = odds.danger[CARD_KINDS] = 0
    for index in range(len(worlds)):
        world, table = worlds[index], tables[index]
        _write_settled(world, settled[index])
        order[index], table[:] = NOBODY, 0
        playing = pot = 0
        for seat in range(MAX_SEATS):
            playing += world.playing[seat]
            pot += world.penalties[seat]
        write_rules(world.rules, playing, table)
        table[POT], table[9] = pot / 100, world.closed_size / 20 - 1
        table[10], table[11] = 3 / max(world.closed_size, 3), (world.rules.players - 2) / 2
        odds.wild, seat = world.wild, int(world.to_move)
        for card in range(CARD_KINDS):
            odds.draw[card] = world.closed[card] / max(world.closed_size, 1)
        for place in range(playing if world.winner == NOBODY else 0):
            after, out = _neighbour(world, seat, 1), seats[index, place]
            write_spareness(world.holdings[_neighbour(world, seat, -1)], world.wild, odds.offer)
            for card in range(CARD_KINDS):
                odds.danger[card] = world.holdings[after].outs >> card & 1
            write_hand(world.holdings[seat], odds, out)
            turns, rest = world.turns[seat], out[HAND_FEATURES:]
            rest[0], rest[1], rest[2] = 1, turns == 0, math.sqrt(min(turns, 30)) - 1.5
            rest[3] = table[9]
            for column in range(8):
                rest[4 + column] = table[column]
            order[index, place], seat = seat, after


@kernel
def write_truths(
    tables: Array, rows: Array, worlds: Array, pairs: Array, by_hand: Array, by_card: Array
) -> None:
    """The targets of the belief network, in the order of its outputs."""
    odds = new_odds()
    for index in range(len(rows)):
        table, world = tables[rows[index]], worlds[index]
        public, viewer = table.public, world.to_move
        for place in range(1, public.rules.players):
            seat, row = (viewer + place) % public.rules.players, pairs[index, place]
            held, hand = world.holdings[seat], by_hand[row]
            hand[0], hand[1] = held.distance <= 1, held.distance <= 2
            hand[2], hand[3] = in_runs(held.once & SUITED) != 0, held.distance / 4
            hand[4] = loser_score(world, seat, held.points) / 40
            write_spareness(held, world.wild, odds.offer)
            for card in range(CARD_KINDS):
                hidden, out = table.hands[seat, card] - public.known[seat, card], by_card[row, card]
                unseen = public.unplaced[card] - table.hands[viewer, card]
                unseen += public.known[viewer, card]
                out[0], out[1] = hidden / max(unseen, 1), hidden > 0
                out[2], out[3], out[4] = odds.offer[card], held.outs >> card & 1, unseen > 0
