"""Plays deals with a `Judge` in every seat, and works out a target for every move.

Luck is kept out of the targets in three ways. A draw is valued by many cards of the closed deck,
not the one that came. Every discard is valued, by a critic that sees all hands. And what each
would feed comes from solving the next player's real hand with it.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rummy_agents.values.card_sets import FACE
from rummy_agents.values.critic import (
    ANY_OPEN_CARD,
    NO_OPEN_CARD,
    Verdict,
    after_turns,
    criticise,
    world_values,
)
from rummy_agents.values.judge import Beliefs, Judge, Network, Options, queries_of
from rummy_agents.values.options import DRAWING, KEPT, MOST_OPTIONS, PARTS, PAYOFF
from rummy_agents.values.reading import TAKEABLE
from rummy_agents.values.worlds import (
    World,
    play_drops,
    write_truths,
    write_worlds,
)
from rummy_env import DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN, Rules, Tables, Turn, layout
from rummy_env.cards import CARD_KINDS, NO_CARD, PRINTED_JOKER
from rummy_env.lowlevel import Array, records_of
from rummy_env.rules import MAX_SEATS

Lessons = dict[str, list[Array]]  # by kind: features, targets and weights, with a row for each case
STRAY_DISCARD, STRAY_STAY = 0.02, 0.12  # so that the critic also knows what bad moves lead to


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
    outs = worlds["holdings"]["outs"][index, worlds["to_move"]]
    use = 4 * (worlds["wild"][:, None] >> ids & 1) + 2 * (outs[:, None] >> ids & 1) - FACE
    order = np.argsort(use + 0.05 * rng.random(use.shape), axis=1)
    sizes = worlds["closed_size"][:, None].astype(np.float64)
    samples = np.where(sizes <= 1.4 * count, sizes, count)  # a short deck is taken whole
    ends = np.take_along_axis(worlds["closed"], order, 1).cumsum(axis=1) * samples / sizes
    hits = np.diff(np.floor(ends + rng.uniform(0.001, 0.999, sizes.shape)), axis=1, prepend=0)
    which, places = np.nonzero(hits)
    return which, order[which, places], (hits / samples)[which, places]


def _by_query(options: Options, values: Array) -> Array:
    """Rows of options as (queries, 14, ...), padded with zeros."""
    used = np.arange(MOST_OPTIONS) < np.diff(options.starts)[:, None]
    padded = np.zeros((*used.shape, *values.shape[1:]), values.dtype)
    padded[used] = values
    return padded


class SelfPlay:
    """One batch of deals. `draws` is how many closed cards value a draw."""

    def __init__(
        self,
        judge: Judge,
        critic: Network,
        rules: Sequence[Rules],
        rng: np.random.Generator,
        draws: int,
        may_drop: bool,
    ) -> None:
        self.judge, self.critic, self.rng = judge, critic, rng
        self.draws, self.may_drop = draws, may_drop
        seed = int(rng.integers(2**62, 2**63))
        self.tables = Tables(len(rules), rules, seed, hints=False, auto_deal=False)
        self.strayed = np.zeros((len(rules), MAX_SEATS), bool)  # stayed in with a hand to drop
        self.cut = np.zeros(len(rules), bool)  # the last turn was not the judge's own
        self.lessons: dict[str, list[Sequence[Array]]] = defaultdict(list)
        self.steps: list[tuple[Array, Verdict, Array, Array]] = []

    def play(self, trace: float) -> Lessons:
        """`trace` is the λ of the critic's returns."""
        self.tables.reset()
        rows, thrown = np.arange(len(self.tables)), None
        while len(rows):
            worlds = np.zeros(len(rows), World.dtype)
            write_worlds(records_of(self.tables), rows, worlds)
            actions = self._draw(rows, worlds, thrown)
            done = self.tables.step(actions, rows).done
            stays = np.flatnonzero(actions != DROP)
            thrown = None
            if len(stays):
                actions, thrown = self._discard(rows[stays], worlds.take(stays))
                done[stays] = self.tables.step(actions, rows[stays]).done
            rows = rows[~done]
        self._teach_critic(trace)
        return {
            kind: [np.concatenate(parts, dtype=np.float32) for parts in zip(*cases, strict=True)]
            for kind, cases in self.lessons.items()
        }

    def _is_typical(self, rows: Array, seats: Array) -> Array:
        """Where the others' hands are what their moves suggest."""
        typical: Array = self.strayed[rows].sum(axis=1) == self.strayed[rows, seats]
        return typical

    def _draw(self, rows: Array, worlds: Array, thrown: Thrown | None) -> Array:
        judge, turn, index = self.judge, self.tables.observe(rows), np.arange(len(rows))
        seen, typical = layout.fields(turn.observation), self._is_typical(rows, turn.seat)
        beliefs = judge.beliefs(turn.observation)
        self._teach_beliefs(rows, worlds, beliefs, typical)
        readings = judge.read(turn.observation, beliefs)
        feeds = judge.feeds(readings, beliefs, np.ones((len(rows), CARD_KINDS), bool))[0]
        can_take = turn.action_mask[:, TAKE_OPEN] != 0
        extra = np.where(can_take, seen["open_card"], PRINTED_JOKER)
        options = judge.options(readings, feeds, queries_of(index, extra, can_take))
        as_it_is = np.flatnonzero(options.cards == extra.repeat(np.diff(options.starts)))
        drawing = options.judged[as_it_is, DRAWING, PAYOFF]
        can_drop = (turn.action_mask[:, DROP] != 0) & self.may_drop
        dropping = np.where(can_drop, -seen["drop_price"], -np.inf)
        taking = np.where(can_take, options.values[:, PAYOFF], -np.inf)
        choice = np.argmax([drawing, taking, dropping], axis=0)

        by_draw, target = self._look_ahead(worlds, readings, feeds)
        kept = options.holdings.take(options.best)
        by_take = world_values(self.critic, after_turns(worlds, index, kept, NO_CARD))
        dropped = worlds.copy()
        play_drops(dropped, seen["drop_price"].astype(np.int64))
        by_drop = world_values(self.critic, dropped)[:, ANY_OPEN_CARD]
        chosen = np.stack([by_draw, by_take[:, ANY_OPEN_CARD], by_drop])[choice, index]
        untaken = np.where((dropping > drawing)[:, None, None], by_drop, by_draw)
        verdict = criticise(self.critic, worlds)
        self.steps.append((rows, verdict, np.stack([chosen, untaken], axis=1), self.cut[rows]))

        features = options.features[np.c_[options.best, as_it_is]]
        targets = np.stack([by_take[index, NO_OPEN_CARD, turn.seat], target], axis=1)
        closeness = 1 / (1 + abs(np.where(can_take, taking - drawing, 0)) / 8)
        weights = np.c_[closeness * can_take * (kept["distance"] > 0), np.ones(len(rows))]
        self.lessons["draws"].append([each[typical] for each in (features, targets, weights)])
        if thrown is not None:
            self._teach_feeds(thrown, rows, readings, feeds, np.maximum(drawing, dropping))

        strays = (choice == 2) & (self.rng.random(len(rows)) < STRAY_STAY)
        self.strayed[rows, turn.seat] |= strays
        self.cut[rows] = strays
        made = np.where(strays, taking > drawing, choice)
        actions: Array = np.array([DRAW_CLOSED, TAKE_OPEN, DROP])[made]
        return actions

    def _look_ahead(self, worlds: Array, readings: Array, feeds: Array) -> tuple[Array, Array]:
        """A closed draw's value to all seats; and to the mover, with the feed as it judges it."""
        which, drawn, shares = _spread_draws(worlds, self.draws, self.rng)
        cards, holdings, _ = self.judge.best(readings, feeds, queries_of(which, drawn, False, True))
        values = world_values(self.critic, after_turns(worlds, which, holdings, drawn))
        own = values[np.arange(len(which)), NO_OPEN_CARD, worlds["to_move"][which]]
        own += feeds[which, cards] * (holdings["distance"] > 0)[:, None]
        starts = np.searchsorted(which, np.arange(len(worlds)))
        by_seat = np.add.reduceat(values[:, ANY_OPEN_CARD] * shares[:, None, None], starts)
        return by_seat, np.add.reduceat(own * shares[:, None], starts)

    def _discard(self, rows: Array, worlds: Array) -> tuple[Array, Thrown]:
        judge, turn = self.judge, self.tables.observe(rows)
        beliefs = judge.beliefs(turn.observation)
        readings = judge.read(turn.observation, beliefs)
        feeds, feed_rows = judge.feeds(readings, beliefs, readings["hand"] > 0)
        options = judge.options(readings, feeds, queries_of(np.arange(len(rows)), NO_CARD))
        which = np.arange(len(rows)).repeat(np.diff(options.starts))
        records = records_of(self.tables)
        drawn = records["closed_deck"][rows, records["public"]["closed_size"][rows]]
        drawn = np.where(readings["taken_card"] == NO_CARD, drawn, NO_CARD)
        played = after_turns(worlds, which, options.holdings, drawn[which], may_declare=False)
        seats = turn.seat[which]
        kept = world_values(self.critic, played)[np.arange(len(which)), NO_OPEN_CARD, seats]

        # Close choices matter most. They are told by the judge's values, since targets have noise.
        values = options.judged[:, KEPT, PAYOFF] + feeds[which, options.cards, PAYOFF]
        weights = 1 / (1 + abs(values[options.best][which] - values) / 2.5) ** 1.5
        typical = self._is_typical(rows, turn.seat)
        lesson = [_by_query(options, each)[typical] for each in (options.features, kept, weights)]
        self.lessons["discards"].append(lesson)

        actions = self._stray(rows, turn, options)
        offered = ((actions != DECLARE) & typical)[which] & (feed_rows[:, TAKEABLE] > 0)
        goes_on = np.flatnonzero(offered & (self.rng.random(len(which)) ** 1.5 < weights))
        columns = rows[which], options.cards, played, kept, seats, feed_rows
        return actions, Thrown(*(each.take(goes_on, axis=0) for each in columns))

    def _stray(self, rows: Array, turn: Turn, options: Options) -> Array:
        declares = options.holdings["distance"][options.best] == 0
        strays = self.rng.random(len(rows)) < STRAY_DISCARD
        self.cut[rows] |= strays
        legal = turn.action_mask[:, :CARD_KINDS]
        any_card = (legal * (1 + self.rng.random(legal.shape))).argmax(axis=1)
        best = options.cards[options.best]
        return np.where(declares, np.where(strays, best, DECLARE), np.where(strays, any_card, best))

    def _teach_feeds(
        self, thrown: Thrown, rows: Array, readings: Array, feeds: Array, otherwise: Array
    ) -> None:
        """The next player takes a card if it likes that more than `otherwise`, by its own view."""
        still_on = np.flatnonzero(np.isin(thrown.table, rows))
        which, cards = np.searchsorted(rows, thrown.table[still_on]), thrown.cards[still_on]
        _, holdings, values = self.judge.best(readings, feeds, queries_of(which, cards, True, True))
        takes = np.flatnonzero(values[:, PAYOFF] > otherwise[which])
        taken = still_on[takes]
        after = world_values(
            self.critic, after_turns(thrown.worlds, taken, holdings.take(takes), NO_CARD)
        )
        targets = np.zeros_like(thrown.kept)
        targets[taken] = after[np.arange(len(taken)), ANY_OPEN_CARD, thrown.seat[taken]]
        targets[taken] -= thrown.kept[taken]
        self.lessons["feeds"].append([thrown.features[still_on], targets[still_on]])

    def _teach_beliefs(self, rows: Array, worlds: Array, beliefs: Beliefs, typical: Array) -> None:
        by_hand = np.empty_like(beliefs.by_hand)
        by_card = np.empty((*beliefs.by_card.shape[:2], 5), np.float32)
        write_truths(records_of(self.tables), rows, worlds, beliefs.pairs, by_hand, by_card)
        # One opponent of each position is plenty, and mostly one who is still in.
        seats = (worlds["to_move"][:, None] + np.arange(MAX_SEATS)) % worlds["rules"]["players"][
            :, None
        ]
        playing = np.take_along_axis(worlds["playing"], seats, 1)
        odds = (beliefs.pairs >= 0) * (1 + 0.5 * playing) * (0.01 + self.rng.random(seats.shape))
        picks = beliefs.pairs[np.arange(len(rows)), odds.argmax(axis=1)][typical]
        lesson = beliefs.seats, beliefs.cards, by_hand, by_card
        self.lessons["beliefs"].append([each[picks] for each in lesson])

    def _teach_critic(self, trace: float) -> None:
        """A turn's return is its look-ahead, plus `trace` times the next turn's surprise."""
        surprise = np.zeros((len(self.tables), MAX_SEATS, PARTS), np.float32)
        for rows, verdict, targets, was_cut in reversed(self.steps):
            targets[:, ANY_OPEN_CARD] += trace * surprise[rows]
            error = targets[:, ANY_OPEN_CARD] - verdict.values[:, ANY_OPEN_CARD]
            surprise[rows] = error * ~was_cut[:, None, None]
            places = verdict.order[:, None, :, None]
            by_place = np.take_along_axis(targets, np.maximum(places, 0), 2) * (places >= 0)
            self.lessons["critic"].append([verdict.seats, verdict.tables, by_place])
