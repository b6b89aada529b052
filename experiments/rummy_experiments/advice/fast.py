"""Values many positions at once with the fitted model, and plays nothing."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import bdtr

from rummy_agents.drop.study_rules import fitted_model
from rummy_agents.players.expert.heuristic import expert_drops
from rummy_agents.players.expert.value_network import (
    PAYOFF,
    PENALTY,
    WIN_CHANCE,
    estimates,
    read_model,
)
from rummy_agents.rollouts.missing_history import TAKE_SHARE, PartialPosition, TurnOrder
from rummy_agents.rollouts.playing import tables_of
from rummy_agents.rollouts.positions import Position
from rummy_env import Rules, Status, layout
from rummy_env.cards import CARD_KINDS, HAND_SIZE, NO_CARD, PRINTED_JOKER, wild_rank_of
from rummy_env.checks import one_of
from rummy_env.engine.standing import write_sheet
from rummy_env.engine.state import Table, rule_set
from rummy_env.lowlevel import Array
from rummy_env.rules import MAX_SEATS
from rummy_experiments.advice.adviser import OBJECTIVES, Advice, drop_price

# Without a history, the model is averaged over this many guesses at how many cards were taken.
_GUESSES = 8
_WILD_RANKS = np.array([wild_rank_of(card) for card in range(CARD_KINDS)])
_ANY_RULES = Rules(players=MAX_SEATS)  # each record has its own


class FastAdviser:
    def __init__(self, objective: str = "settlement", model: str | Path | None = None) -> None:
        self.objective = one_of("objective", objective, OBJECTIVES)
        self.model = fitted_model() if model is None else read_model(Path(model))
        self.label = "expert" if model is None else f"as in the study behind {model}"

    def values(self, positions: Sequence[Position]) -> list[Advice]:
        prices = [drop_price(position) for position in positions]
        observations = tables_of(_records(positions), _ANY_RULES).observe().observation
        seen = layout.fields(observations)
        guessed = np.array([isinstance(position, PartialPosition) for position in positions])
        guesses = _GUESSES if seen["turns"][guessed, 1:].any() else 1
        turns = seen["turns"][guessed, 1:] * (seen["status"][guessed, 1:] == Status.PLAYING)
        values, votes = np.zeros((len(seen), 3)), np.zeros(len(seen))
        for guess in range(guesses):
            # The model reads only how many cards a seat is known to hold, not which.
            columns = (guess + 3 * np.arange(MAX_SEATS - 1)) % _GUESSES
            taken = _taken()[turns, columns]
            seen["known"][guessed, 1:, :HAND_SIZE] = np.arange(HAND_SIZE) < taken[..., None]
            values += estimates(observations, self.model)["values"] / guesses
            if seen["match_deals"].any():
                votes += expert_drops(observations, self.model) / guesses
        evs = values[:, PAYOFF] if self.objective == "settlement" else -values[:, PENALTY]
        in_match = seen["match_deals"] > 0
        drops = np.where(in_match, votes > 0.5, evs < -seen["drop_price"])
        drops &= (seen["drop_price"] >= 0) & (seen["take_distance"] != 0)
        rows = (column.tolist() for column in (drops, evs, values[:, WIN_CHANCE], in_match))
        return [
            Advice("drop" if drop else "play", ev, None, price and -price, None, win, 0, match)
            for price, drop, ev, win, match in zip(prices, *rows, strict=True)
        ]


@functools.cache
def _taken() -> Array:
    """By a seat's turns: evenly spaced quantiles of the number of open cards that it took."""
    turns, counts = np.arange(101)[:, None, None], np.arange(HAND_SIZE)
    levels = (np.arange(_GUESSES)[:, None] + 0.5) / _GUESSES
    quantiles: Array = (bdtr(np.minimum(counts, turns), turns, TAKE_SHARE) < levels).sum(axis=2)
    return quantiles


@functools.lru_cache(maxsize=4096)
def _blank(order: TurnOrder) -> bytes:
    """A table at this point of the deal, without its cards."""
    record, rules = np.zeros(1, Table.dtype), order.rules
    public, seats = record["public"], slice(rules.players)
    public["rules"] = rule_set(rules)
    write_sheet(public["sheet"], order.standing)
    prices = {Status.FIRST_DROP: rules.first_drop, Status.MIDDLE_DROP: rules.middle_drop}
    public["penalties"][0, seats] = [prices.get(status, 0) for status in order.status]
    public["status"][0, seats], public["turns"][0, seats] = order.status, order.turns
    public["to_move"], public["first_seat"] = order.seat, order.first_seat
    public["open_size"], public["first_open_remains"] = 1, not any(order.turns)
    public["taken_card"] = NO_CARD
    public["unplaced"] = rules.decks
    public["unplaced"][0, PRINTED_JOKER] *= rules.jokers_per_deck
    return record.tobytes()


def _records(positions: Sequence[Position]) -> Array:
    parts = (
        _blank(p.order) if isinstance(p, PartialPosition) else p.record.tobytes() for p in positions
    )
    records = np.frombuffer(bytearray().join(parts), Table.dtype)
    sketches = {at: p for at, p in enumerate(positions) if isinstance(p, PartialPosition)}
    if sketches:
        rows, public = np.array(list(sketches)), records["public"]
        cards = np.array([(p.cut_card, p.open_deck[-1], *p.hand) for p in sketches.values()])
        public["cut_card"][rows], public["wild_rank"][rows] = cards[:, 0], _WILD_RANKS[cards[:, 0]]
        public["open_deck"][rows, 0] = cards[:, 1]
        seats = public["to_move"][rows]
        for shown in cards.T[:2]:
            public["unplaced"][rows, shown] -= 1
        for held in cards.T[2:]:
            records["hands"][rows, seats, held] += 1
    return records
