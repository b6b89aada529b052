"""Plays deals with a `ValueModel` in every seat, and works out a target for every move.

Luck is kept out of the targets in four ways. A draw is valued by many cards of the closed deck,
not the one that came. Every discard is valued, by a critic that sees all hands. What each would
feed comes from solving the next player's real hand with it. And control variates take out the luck
of the hidden hands.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rummy_agents.values.afterstates import (
    DRAWING,
    KEPT,
    MAX_AFTERSTATES,
    PARTS,
    PAYOFF,
    Afterstates,
)
from rummy_agents.values.belief_features import TAKEABLE, Beliefs
from rummy_agents.values.card_sets import FACE
from rummy_agents.values.critic import (
    ANY_OPEN_CARD,
    NO_OPEN_CARD,
    NOBODY,
    after_turns,
    critic_inputs,
    world_values,
    worlds_of,
)
from rummy_agents.values.model import Network, ValueModel, queries_of
from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN, Rules, Tables, Turn, layout
from rummy_env.cards import CARD_KINDS, NO_CARD, PRINTED_JOKER
from rummy_env.lowlevel import Array, records_of
from rummy_env.rules import MAX_SEATS
from value_training.control_variates import SURPRISES, luck, regressors, surprises
from value_training.targets import play_drops, write_truths

Examples = dict[str, list[Array]]  # by kind: features, targets and weights, a row for each case
# How often a player discards at random, stays in with a hand to drop, or overlooks a declaration,
# so that the critic also knows what bad moves lead to.
EXPLORE_DISCARD, EXPLORE_STAY, EXPLORE_OVERLOOK = 0.02, 0.2, 0.05
# Taking a useless open card is a bluff, which can make an opponent drop. It is tried in half of the
# stays, and now and then in place of a draw in the first turn, shared out among the players.
EXPLORE_TAKE = 0.1
# Few deals last long. Those that reach these turns are copied, and played on twice.
FORK_TURNS, FORK_SHARE = (11, 14, 17, 21), 0.25


class CriticOutput(NamedTuple):
    values: Array  # (n, ANY_OPEN_CARD or NO_OPEN_CARD, seat, PARTS)
    seats: Array  # the critic's features
    tables: Array
    order: Array


class Thrown(NamedTuple):
    """Discards that the last turn could have made, waiting for the next player's answer."""

    table: Array
    cards: Array
    worlds: Array
    kept: Array  # the thrower's value, if the card is not taken
    seat: Array
    features: Array


def _spread_draws(
    worlds: Array, count: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """A systematic sample of each closed deck, in order of use: the world, card and its share."""
    index, ids = np.arange(len(worlds)), np.arange(CARD_KINDS)
    outs = worlds["hands_kept"]["outs"][index, worlds["to_move"]]
    use = 4 * (worlds["wild"][:, None] >> ids & 1) + 2 * (outs[:, None] >> ids & 1) - FACE
    order = np.argsort(use + 0.05 * rng.random(use.shape), axis=1)
    sizes = worlds["closed_size"][:, None].astype(np.float64)
    samples = np.where(sizes <= 1.4 * count, sizes, count)  # a short deck is taken whole
    ends = np.take_along_axis(worlds["closed"], order, 1).cumsum(axis=1) * samples / sizes
    hits = np.diff(np.floor(ends + rng.uniform(0.001, 0.999, sizes.shape)), axis=1, prepend=0)
    which, places = np.nonzero(hits)
    return which, order[which, places], (hits / samples)[which, places]


def _by_query(afterstates: Afterstates, values: Array) -> Array:
    """Rows of afterstates as (queries, 14, ...), padded with zeros."""
    used = np.arange(MAX_AFTERSTATES) < np.diff(afterstates.starts)[:, None]
    padded = np.zeros((*used.shape, *values.shape[1:]), values.dtype)
    padded[used] = values
    return padded


class SelfPlay:
    """One batch of deals. `draws` is how many closed cards value a draw."""

    def __init__(
        self,
        model: ValueModel,
        critic: Network,
        rules: Sequence[Rules],
        rng: np.random.Generator,
        draws: int,
    ) -> None:
        self.model, self.critic, self.rng = model, critic, rng
        self.draws, self.started = draws, len(rules)
        rules = [*rules, *rules[: int(FORK_SHARE * len(rules))]]  # room for the copies
        seed = int(rng.integers(2**62, 2**63))
        self.tables = Tables(len(rules), rules, seed, hints=False, auto_deal=False)
        self.explored = np.zeros((len(rules), MAX_SEATS), bool)  # made a move that misleads
        self.strayed = np.zeros_like(self.explored)  # or only discarded at random
        self.cut = np.zeros(len(rules), bool)  # the last turn was not the model's own
        self.examples: dict[str, list[Sequence[Array]]] = defaultdict(list)
        self.surprise = np.zeros((len(rules), SURPRISES), np.float32)  # as the turn began
        self.steps: list[tuple[Array, CriticOutput, Array, Array]] = []

    def play(self, trace: float) -> Examples:
        """`trace` is the λ of the critic's returns."""
        self.tables.reset()
        rows, thrown = np.arange(self.started), None
        while len(rows):
            rows = self._fork_long_deals(rows)
            worlds = worlds_of(records_of(self.tables), rows)
            actions = self._draw(rows, worlds, thrown)
            done = self.tables.step(actions, rows).done
            stays = np.flatnonzero(actions != DROP)
            thrown = None
            if len(stays):
                actions, thrown = self._discard(rows[stays], worlds.take(stays))
                done[stays] = self.tables.step(actions, rows[stays]).done
            rows = rows[~done]
        self._add_critic_targets(trace)
        examples = {
            kind: [np.concatenate(parts, dtype=np.float32) for parts in zip(*cases, strict=True)]
            for kind, cases in self.examples.items()
        }
        for kind in ("draws", "discards"):
            features, targets, weights, *explained = examples[kind]
            examples[kind] = [features, targets - luck(*explained)[:, None], weights]
        return examples

    def _fork_long_deals(self, rows: Array) -> Array:
        records = records_of(self.tables)
        public = records["public"][rows]
        is_ahead = public["turns"][np.arange(len(rows)), public["to_move"]] == public["turns"].max(
            1
        )
        long = rows[is_ahead & np.isin(public["turns"].max(1), FORK_TURNS)]
        long = long[: len(records) - self.started]
        copies = np.arange(self.started, self.started + len(long))
        for column in (records, self.explored, self.strayed):
            column[copies] = column[long]
        for copy in copies:
            self.rng.shuffle(records["closed_deck"][copy, : records["public"]["closed_size"][copy]])
        self.started += len(long)
        return np.concatenate([rows, copies])

    def _is_typical(self, rows: Array, seats: Array) -> Array:
        """Where the others' hands are what their moves suggest."""
        typical: Array = self.explored[rows].sum(axis=1) == self.explored[rows, seats]
        return typical

    def _draw(self, rows: Array, worlds: Array, thrown: Thrown | None) -> Array:
        model, turn, index = self.model, self.tables.observe(rows), np.arange(len(rows))
        seen, typical = layout.fields(turn.observation), self._is_typical(rows, turn.seat)
        beliefs = model.beliefs(turn.observation)
        truths = self._add_belief_targets(rows, worlds, beliefs, typical)
        outs = worlds["hands_kept"]["outs"][index, turn.seat]
        self.surprise[rows] = surprises(seen, beliefs, *truths, outs)
        states = model.belief_states(turn.observation, beliefs)
        feeds = model.feeds(states, beliefs, np.ones((len(rows), CARD_KINDS), bool))[0]
        can_take = turn.action_mask[:, TAKE_OPEN] != 0
        extra = np.where(can_take, seen["open_card"], PRINTED_JOKER)
        afterstates = model.afterstates(states, feeds, queries_of(index, extra, can_take))
        as_it_is = np.flatnonzero(afterstates.cards == extra.repeat(np.diff(afterstates.starts)))
        drawing = afterstates.estimates[as_it_is, DRAWING, PAYOFF]
        can_drop = turn.action_mask[:, DROP] != 0
        dropping = np.where(can_drop, -seen["drop_price"], -np.inf)
        taking = np.where(can_take, afterstates.values[:, PAYOFF], -np.inf)
        choice = np.argmax([drawing, taking, dropping], axis=0)

        by_draw, target = self._look_ahead(worlds, states, feeds)
        kept = afterstates.hands_kept.take(afterstates.best)
        by_take = world_values(after_turns(worlds, index, kept, NO_CARD), self.critic)
        dropped = worlds.copy()
        play_drops(dropped, seen["drop_price"].astype(np.int64))
        by_drop = world_values(dropped, self.critic)[:, ANY_OPEN_CARD]
        chosen = np.stack([by_draw, by_take[:, ANY_OPEN_CARD], by_drop])[choice, index]
        untaken = np.where((dropping > drawing)[:, None, None], by_drop, by_draw)
        output = CriticOutput(world_values(worlds, self.critic), *critic_inputs(worlds)[:3])
        self.steps.append((rows, output, np.stack([chosen, untaken], axis=1), self.cut[rows]))

        features = afterstates.features[np.c_[afterstates.best, as_it_is]]
        targets = np.stack([by_take[index, NO_OPEN_CARD, turn.seat], target], axis=1)
        closeness = 1 / (1 + abs(np.where(can_take, taking - drawing, 0)) / 8)
        weights = np.c_[closeness * can_take * (kept["distance"] > 0), np.ones(len(rows))]
        estimates = afterstates.estimates[as_it_is, DRAWING]
        example = features, targets, weights, *regressors(seen, self.surprise[rows], estimates)
        self.examples["draws"].append([each[typical] for each in (*example, target - estimates)])
        if thrown is not None:
            self._add_feed_targets(thrown, rows, states, feeds, np.maximum(drawing, dropping))

        stays = (choice == 2) & (self.rng.random(len(rows)) < EXPLORE_STAY)
        rate = np.where(stays, 0.5, EXPLORE_TAKE / seen["players"] * (seen["turns"][:, 0] == 0))
        bluffs = can_take & (choice != 1) & (self.rng.random(len(rows)) < rate)
        self.explored[rows, turn.seat] |= stays | bluffs
        self.cut[rows] = stays | bluffs
        made = np.where(stays | bluffs, bluffs | (taking > drawing), choice)
        actions: Array = np.array([DRAW_CLOSED, TAKE_OPEN, DROP])[made]
        return actions

    def _look_ahead(self, worlds: Array, states: Array, feeds: Array) -> tuple[Array, Array]:
        """A closed draw's value to all seats; and to the mover, with the feed as it judges it."""
        which, drawn, shares = _spread_draws(worlds, self.draws, self.rng)
        cards, hands_kept, _ = self.model.best(states, feeds, queries_of(which, drawn, False, True))
        values = world_values(after_turns(worlds, which, hands_kept, drawn), self.critic)
        own = values[np.arange(len(which)), NO_OPEN_CARD, worlds["to_move"][which]]
        own += feeds[which, cards] * (hands_kept["distance"] > 0)[:, None]
        starts = np.searchsorted(which, np.arange(len(worlds)))
        by_seat = np.add.reduceat(values[:, ANY_OPEN_CARD] * shares[:, None, None], starts)
        return by_seat, np.add.reduceat(own * shares[:, None], starts)

    def _discard(self, rows: Array, worlds: Array) -> tuple[Array, Thrown]:
        model, turn = self.model, self.tables.observe(rows)
        beliefs = model.beliefs(turn.observation)
        states = model.belief_states(turn.observation, beliefs)
        feeds, feed_rows = model.feeds(states, beliefs, states["hand"] > 0)
        afterstates = model.afterstates(states, feeds, queries_of(np.arange(len(rows)), NO_CARD))
        which = np.arange(len(rows)).repeat(np.diff(afterstates.starts))
        records = records_of(self.tables)
        drawn = records["closed_deck"][rows, records["public"]["closed_size"][rows]]
        drawn = np.where(records["public"]["taken_card"][rows] == NO_CARD, drawn, NO_CARD)
        played = after_turns(worlds, which, afterstates.hands_kept, drawn[which])
        played["winner"] = NOBODY  # a discard does not declare, even if it leaves a valid hand
        seats = turn.seat[which]
        kept = world_values(played, self.critic)[np.arange(len(which)), NO_OPEN_CARD, seats]

        # Close choices matter most. They are told by the model's values, since targets have noise.
        values = afterstates.estimates[:, KEPT, PAYOFF] + feeds[which, afterstates.cards, PAYOFF]
        weights = 1 / (1 + abs(values[afterstates.best][which] - values) / 2.5) ** 1.5
        typical = self._is_typical(rows, turn.seat)
        example = [_by_query(afterstates, each) for each in (afterstates.features, kept, weights)]
        estimates = afterstates.estimates[afterstates.best, KEPT]
        example += regressors(layout.fields(turn.observation), self.surprise[rows], estimates)
        example.append(kept[afterstates.best] - estimates)
        self.examples["discards"].append([each[typical] for each in example])

        actions = self._explore(rows, turn, afterstates)
        offered = ((actions != DECLARE) & typical)[which] & (feed_rows[:, TAKEABLE] > 0)
        goes_on = np.flatnonzero(offered & (self.rng.random(len(which)) ** 1.5 < weights))
        columns = rows[which], afterstates.cards, played, kept, seats, feed_rows
        return actions, Thrown(*(each.take(goes_on, axis=0) for each in columns))

    def _explore(self, rows: Array, turn: Turn, afterstates: Afterstates) -> Array:
        declares = afterstates.hands_kept["distance"][afterstates.best] == 0
        explores = self.rng.random(len(rows)) < np.where(
            declares, EXPLORE_OVERLOOK, EXPLORE_DISCARD
        )
        self.cut[rows] |= explores
        self.strayed[rows, turn.seat] |= explores
        self.explored[rows, turn.seat] |= explores & declares
        legal = turn.action_mask[:, :CARD_KINDS]
        any_card = (legal * (1 + self.rng.random(legal.shape))).argmax(axis=1)
        best = afterstates.cards[afterstates.best]
        return np.where(
            declares, np.where(explores, best, DECLARE), np.where(explores, any_card, best)
        )

    def _add_feed_targets(
        self, thrown: Thrown, rows: Array, states: Array, feeds: Array, otherwise: Array
    ) -> None:
        """The next player takes a card if it likes that more than `otherwise`, by its own view."""
        still_on = np.flatnonzero(np.isin(thrown.table, rows))
        which, cards = np.searchsorted(rows, thrown.table[still_on]), thrown.cards[still_on]
        _, hands_kept, values = self.model.best(states, feeds, queries_of(which, cards, True, True))
        takes = np.flatnonzero(values[:, PAYOFF] > otherwise[which])
        taken = still_on[takes]
        after = world_values(
            after_turns(thrown.worlds, taken, hands_kept.take(takes), NO_CARD), self.critic
        )
        targets = np.zeros_like(thrown.kept)
        targets[taken] = after[np.arange(len(taken)), ANY_OPEN_CARD, thrown.seat[taken]]
        targets[taken] -= thrown.kept[taken]
        self.examples["feeds"].append([thrown.features[still_on], targets[still_on]])

    def _add_belief_targets(
        self, rows: Array, worlds: Array, beliefs: Beliefs, typical: Array
    ) -> tuple[Array, Array]:
        by_hand = np.empty_like(beliefs.by_hand)
        by_card = np.empty((*beliefs.by_card.shape[:2], 5), np.float32)
        write_truths(records_of(self.tables), rows, worlds, beliefs.pairs, by_hand, by_card)
        # One opponent of each position is plenty, and mostly one who is still in.
        seats = (worlds["to_move"][:, None] + np.arange(MAX_SEATS)) % worlds["rules"]["players"][
            :, None
        ]
        playing = np.take_along_axis(worlds["playing"], seats, 1)
        probs = (beliefs.pairs >= 0) * (1 + 0.5 * playing) * (0.01 + self.rng.random(seats.shape))
        index, places = np.arange(len(rows)), probs.argmax(axis=1)
        picks = beliefs.pairs[index, places][typical & ~self.strayed[rows, seats[index, places]]]
        example = beliefs.seats, beliefs.cards, by_hand, by_card
        self.examples["beliefs"].append([each[picks] for each in example])
        return by_hand, by_card

    def _add_critic_targets(self, trace: float) -> None:
        """A turn's return is its look-ahead, plus `trace` times the next turn's td_error."""
        td_error = np.zeros((len(self.tables), MAX_SEATS, PARTS), np.float32)
        for rows, output, targets, was_cut in reversed(self.steps):
            targets[:, ANY_OPEN_CARD] += trace * td_error[rows]
            error = targets[:, ANY_OPEN_CARD] - output.values[:, ANY_OPEN_CARD]
            td_error[rows] = error * ~was_cut[:, None, None]
            places = output.order[:, None, :, None]
            by_place = np.take_along_axis(targets, np.maximum(places, 0), 2) * (places >= 0)
            self.examples["critic"].append([output.seats, output.tables, by_place])
