"""Compiled steps that only training needs: a drop in a world, and the targets for beliefs."""

from rummy_agents.values.card_sets import SUITED, in_runs
from rummy_agents.values.critic import loss_of, new_card_probabilities, seat_beside
from rummy_agents.values.hand_features import write_spareness
from rummy_env.cards import CARD_KINDS
from rummy_env.jit import kernel
from rummy_env.lowlevel import Array


@kernel
def play_drops(worlds: Array, prices: Array) -> None:
    for index in range(len(worlds)):
        world = worlds[index]
        world.playing[world.to_move], world.penalties[world.to_move] = False, prices[index]
        seat = world.to_move = seat_beside(world, world.to_move, 1)
        if seat_beside(world, seat, 1) == seat:
            world.winner = seat


@kernel
def write_truths(
    tables: Array, rows: Array, worlds: Array, pairs: Array, by_hand: Array, by_card: Array
) -> None:
    """The targets of the belief network, in the order of its outputs."""
    probs = new_card_probabilities()
    for index in range(len(rows)):
        table, world = tables[rows[index]], worlds[index]
        public, viewer = table.public, world.to_move
        for place in range(1, public.rules.players):
            seat, row = (viewer + place) % public.rules.players, pairs[index, place]
            held, hand = world.hands_kept[seat], by_hand[row]
            hand[0], hand[1] = held.distance <= 1, held.distance <= 2
            hand[2], hand[3] = in_runs(held.once & SUITED) != 0, held.distance / 4
            hand[4] = loss_of(world, seat) / 40
            write_spareness(held, world.wild, probs.offer)
            for card in range(CARD_KINDS):
                hidden, out = table.hands[seat, card] - public.known[seat, card], by_card[row, card]
                unseen = public.unplaced[card] - table.hands[viewer, card]
                unseen += public.known[viewer, card]
                out[0], out[1] = hidden / max(unseen, 1), hidden > 0
                out[2], out[3], out[4] = probs.offer[card], held.outs >> card & 1, unseen > 0
