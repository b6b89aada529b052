"""Infers the hidden hands from the play so far, with a particle filter.

One opponent at a time, each particle deals that seat a hand and lets the seat's agent play it
through the real turns. A particle lives on if the agent does what the seat did: drop, take the
open card or draw, and at its latest turn throw a card of the same kind. Asking more of the
discards would leave too few survivors to explain what was taken later. So the card that the
agent throws goes back among the unseen ones, and stands for the one in the open deck.

Those real discards were once hidden cards too, so they belong in the pack that particles are dealt
from. Left out, they would make jokers, which nobody throws, turn up too often. A particle cannot
hold the card itself, so it gets a stand-in of the same kind: with 60 cards unseen and 5 tens yet
to be thrown, a draw is one of the 60, or 5 times in 65 an unseen ten.

A move that the agent would never make is tolerated. `expert` stands in for an agent that reads
views or a history. The filter cannot follow a reshuffle, or play a hand from fewer than 14 unseen
cards. It leaves such tables as they are, and the belief network deals them.
"""

from collections.abc import Sequence

import numpy as np

from rummy_agents.agent import Agent, runs_users_code, untraceable
from rummy_env import DRAW_CLOSED, DROP, TAKE_OPEN, Status, card_points, layout
from rummy_env.cards import ACTION_COUNT, CARD_KINDS, HAND_SIZE, RANKS
from rummy_env.jit import compiled, kernel
from rummy_env.lowlevel import (
    Array,
    Struct,
    Table,
    new_solver,
    next_action,
    observe,
    random_below,
    replay_move,
    rewind,
    shuffle_cards,
    slot,
    suppose_hand,
)
from rummy_env.rules import MAX_SEATS

PARTICLES = 96
# A particle's weight. None is 0, so that a move which the agent would never make is survived.
# Being wrong about whether the seat left the deal says most about its hand.
SAME_MOVE, OTHER_MOVE, OTHER_FATE = 250_000, 500, 1
KINDS, JOKERS = 4, 0
NO_SEAT = -1
# By wild rank and card: jokers, then the cards of 2 to 5, 6 to 9 and 10 points.
KIND_OF = np.digitize(
    [[card_points(card, wild) for card in range(CARD_KINDS)] for wild in range(len(RANKS))],
    [1, 6, 10],
)


class Particle(Struct):
    hands: Array = slot(np.int8, MAX_SEATS, CARD_KINDS)  # of the seats inferred so far
    pool: Array = slot(np.int8, CARD_KINDS)  # unseen cards in none of those hands


class Replay(Struct):
    """How far the filter has come at one table."""

    past: Table = slot(Table)  # the table, as far as it has been replayed
    seat: int = slot(np.int64)  # being inferred, or NO_SEAT at the end
    inferred: int = slot(np.int64)  # a bit for each seat begun
    stand_ins: Array = slot(np.int64, KINDS)  # hidden cards that are thrown later, by kind
    weights: Array = slot(np.int64, PARTICLES)


@compiled
def _draw(table: Table, replay: Replay, particle: Particle) -> None:
    kinds = KIND_OF[table.public.wild_rank]
    while True:  # again, if no card is left to stand in
        pick, stand_in = random_below(table, replay.stand_ins.sum() + particle.pool.sum()), -1
        for kind in range(KINDS):
            if stand_in < 0 and pick < replay.stand_ins[kind]:
                stand_in = kind
            pick -= replay.stand_ins[kind]
        if stand_in >= 0:
            alike = 0
            for card in range(CARD_KINDS):
                if kinds[card] == stand_in:
                    alike += particle.pool[card]
            pick = random_below(table, max(alike, 1))
        for card in range(CARD_KINDS):
            if stand_in < 0 or kinds[card] == stand_in:
                pick -= particle.pool[card]
            if pick < 0:
                particle.pool[card] -= 1
                particle.hands[replay.seat, card] += 1
                return


@compiled
def _next_seat(table: Table, replay: Replay) -> int:
    """Those who dropped come first: the jokers that they lack are there for the others."""
    public, found = table.public, NO_SEAT
    for step in range(1, public.rules.players):
        seat = (public.to_move + step) % public.rules.players
        if not replay.inferred >> seat & 1:
            if Status.FIRST_DROP <= public.status[seat] <= Status.MIDDLE_DROP:
                return int(seat)
            if found == NO_SEAT and public.status[seat] == Status.PLAYING and public.turns[seat]:
                found = seat
    return found


@compiled
def _advance(table: Table, replay: Replay, particles: Array) -> None:
    """Replay up to the seat's next move, going on to the next seat when it has none left."""
    while replay.seat != NO_SEAT:
        while replay.past.move_count < table.move_count:
            if replay.past.public.to_move == replay.seat:
                return
            replay_move(replay.past)
        replay.seat = _next_seat(table, replay)
        if replay.seat != NO_SEAT:
            replay.inferred |= 1 << replay.seat
            rewind(replay.past)
            for index in range(PARTICLES):
                for _ in range(HAND_SIZE):
                    _draw(table, replay, particles[index])


@kernel
def _begin(tables: Array, wanted: Array, replays: Array, particles: Array) -> None:
    for row in range(len(tables)):
        table, replay = tables[row], replays[row]
        public, viewer = table.public, table.public.to_move
        if not wanted[row]:
            replay.seat = NO_SEAT
            continue
        rewind(replay.past)
        for _ in range(table.move_count):
            move, seat = next_action(replay.past), replay.past.public.to_move
            if move < CARD_KINDS and seat != viewer and not replay.past.public.known[seat, move]:
                replay.stand_ins[KIND_OF[public.wild_rank, move]] += 1
            replay_move(replay.past)
        for card in range(CARD_KINDS):
            own = table.hands[viewer, card] - public.known[viewer, card]
            for index in range(PARTICLES):
                particles[row, index].pool[card] = public.unplaced[card] - own
        _advance(table, replay, particles[row])


@kernel
def _observe(
    replays: Array, particles: Array, rows: Array, hints: bool, seen: Array, masks: Array
) -> None:
    solver = new_solver()
    for at in range(len(seen)):
        row = rows[at // PARTICLES]
        replay = replays[row]
        suppose_hand(replay.past, particles[row, at % PARTICLES].hands[replay.seat], solver)
        observe(replay.past, replay.seat, hints, solver, seen[at], masks[at])


@compiled
def _throw(table: Table, replay: Replay, particle: Particle, thrown: int, choice: int) -> bool:
    """Take a card from the hand. Returns whether the agent's choice fits the real discard."""
    hand, known = particle.hands[replay.seat], replay.past.public.known[replay.seat]
    if known[thrown]:
        hand[thrown] -= 1
        return choice == thrown
    hidden = 0 <= choice < CARD_KINDS and hand[choice] > known[choice]
    card = choice
    while not (0 <= card < CARD_KINDS and hand[card] > known[card]):
        card = random_below(table, CARD_KINDS)
    hand[card] -= 1
    particle.pool[card] += 1
    kinds = KIND_OF[table.public.wild_rank]
    if replay.past.public.turns[replay.seat] < table.public.turns[replay.seat]:
        return bool(hidden and (kinds[card] == JOKERS) == (kinds[thrown] == JOKERS))
    return bool(hidden and kinds[card] == kinds[thrown])


@compiled
def _resample(table: Table, replay: Replay, particles: Array, spare: Array) -> None:
    """Systematic resampling, which leaves the copies of a particle side by side."""
    total = replay.weights.sum()
    mark, edge, parent = random_below(table, total), 0, -1
    for index in range(PARTICLES):
        spare[index] = particles[index]
    for index in range(PARTICLES):
        while edge <= mark:
            parent += 1
            edge += replay.weights[parent] * PARTICLES
        particles[index] = spare[parent]
        mark += total


@kernel
def _update(tables: Array, replays: Array, particles: Array, rows: Array, choices: Array) -> None:
    spare = particles[0].copy()
    for at, row in enumerate(rows):
        table, replay, own = tables[row], replays[row], particles[row]
        move = next_action(replay.past)
        is_discard = move < CARD_KINDS
        for index in range(PARTICLES):
            choice = choices[at * PARTICLES + index]
            fits = _throw(table, replay, own[index], move, choice) if is_discard else choice == move
            leaves = choice >= DROP  # a drop or a declaration
            wrong = OTHER_MOVE if leaves == (move == DROP) else OTHER_FATE
            replay.weights[index] = SAME_MOVE if fits else wrong
        _resample(table, replay, own, spare)
        if is_discard and not replay.past.public.known[replay.seat, move]:
            replay.stand_ins[KIND_OF[table.public.wild_rank, move]] -= 1
        replay_move(replay.past)
        for index in range(PARTICLES):
            if move == DRAW_CLOSED:
                _draw(table, replay, own[index])
            elif move == TAKE_OPEN:
                own[index].hands[replay.seat, replay.past.public.taken_card] += 1
        _advance(table, replay, own)


@compiled
def _copy(source: Array, target: Array, size: int) -> None:
    for index in range(size):
        target[index] = source[index]


@kernel
def _deal_out(tables: Array, replays: Array, particles: Array, worlds: Array) -> None:
    """Give each world a particle's hands, and deal the rest of its cards at random."""
    each, cards = len(worlds) // len(tables), tables[0].closed_deck.copy()
    for row in range(len(tables)):
        offset = random_below(tables[row], PARTICLES)
        for index in range(each if replays[row].inferred else 0):
            world = worlds[row * each + index]
            particle = particles[row, (offset + index * PARTICLES // each) % PARTICLES]
            left = shuffle_cards(world, particle.pool, cards)
            for seat in range(world.public.rules.players):
                hand, known = world.hands[seat], world.public.known[seat]
                if replays[row].inferred >> seat & 1:
                    _copy(particle.hands[seat], hand, CARD_KINDS)
                elif seat != world.public.to_move:
                    missing = hand.sum() - known.sum()
                    _copy(known, hand, CARD_KINDS)
                    for _ in range(missing):
                        left -= 1
                        hand[cards[left]] += 1
            _copy(cards, world.closed_deck, left)


def can_filter(tables: Array) -> Array:
    """Where no reshuffle has come, and enough cards are unseen to play every hand with."""
    public, rows = tables["public"], np.arange(len(tables))
    hidden = (tables["hands"] - public["known"]).sum(axis=2)
    hidden[rows, public["to_move"]] = 0
    last_pool = public["closed_size"] + np.where(hidden > 0, hidden, HAND_SIZE).min(axis=1)
    return np.asarray((public["reshuffles"] == 0) & (last_pool > HAND_SIZE))


def infer_hands(
    tables: Array, worlds: Array, agents: Sequence[Agent], lineup: Array, rng: np.random.Generator
) -> None:
    """Rewrite the hidden cards of `worlds`, which holds equally many copies of each table.

    Both must have been dealt anew from the seat to move, so that no true card is left to leak.
    `lineup` has an index into `agents`, all batch agents, for each table and seat.
    """
    replays = np.zeros(len(tables), Replay.dtype)
    replays["past"] = tables
    particles = np.zeros((len(tables), PARTICLES), Particle.dtype)
    users_rng = untraceable(rng)
    _begin(tables, can_filter(tables), replays, particles)
    while len(waiting := np.flatnonzero(replays["seat"] != NO_SEAT)):
        movers = lineup[waiting, replays["seat"][waiting]]
        for index in np.unique(movers):
            rows, agent = waiting[movers == index], agents[index]
            spec = layout.spec(agent.uses_hints)
            seen = np.empty((len(rows) * PARTICLES, spec.size), np.int16)
            masks = np.empty((len(seen), ACTION_COUNT), np.int8)
            _observe(replays, particles, rows, spec.hints, seen, masks)
            agent_rng = users_rng if runs_users_code(agent.policy) else rng
            choices = agent.act_unchecked(seen, masks, agent_rng, spec).astype(np.int64)
            _update(tables, replays, particles, rows, choices)
    _deal_out(tables, replays, particles, worlds)
