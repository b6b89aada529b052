"""A position whose history is missing, and likely histories for it."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rummy_env.cards import CARD_KINDS, HAND_SIZE, card_points, wild_rank_of
from rummy_env.engine.events import Event
from rummy_env.engine.replay import rebuild
from rummy_env.engine.standing import Standing
from rummy_env.engine.state import Status
from rummy_env.errors import InputError
from rummy_env.jit import Array
from rummy_env.rules import Rules
from rummy_env.text.typed_cards import check_copies

# Roughly as `expert` plays: how often it takes the open card, and how much likelier it is to
# throw a card for each point that the card counts.
TAKE_SHARE = 0.25
THROW_GROWTH = 1.15
# A made-up history has at most so many turns of each seat. It is also shortened if more than this
# share of its turns would have to take the open card, to keep the closed deck from running out.
LONGEST_HISTORY, MOST_TAKES = 12, 0.2
_THROWN = np.array(
    [
        [THROW_GROWTH**n if (n := card_points(card, wild)) else 0 for card in range(CARD_KINDS)]
        for wild in range(13)
    ]
)


class Assumption(NamedTuple):
    """Something that the user did not give, and that we had to suppose."""

    sentence: str
    kind: str = ""  # in words that many positions share, so that an audit can count them


_TYPICAL_MOVES = Assumption(
    "The deal's earlier moves were not given, so they are taken to be typical ones.",
    "the earlier moves, at random",
)


@dataclass(frozen=True, eq=False)
class TurnOrder:
    """Who has had how many turns, and who has left. Make one with `turn_order`."""

    rules: Rules
    standing: Standing | None
    seat: int
    first_seat: int
    status: tuple[Status, ...]
    turns: tuple[int, ...]
    steps: tuple[tuple[int, bool], ...]  # a seat, and whether it dropped; see `_shortened`
    fewest_takes: int  # that keep the closed deck from running out


@functools.lru_cache(maxsize=4096)
def turn_order(
    rules: Rules,
    standing: Standing | None,
    seat: int,
    first_seat: int,
    own_turns: int,
    status: tuple[Status, ...],
    turns: tuple[int, ...] | None = None,
    open_size: int = 0,
) -> TurnOrder:
    """Play round the table up to `seat`. Without `turns`, a middle drop came after one turn.

    `open_size` is that of the open deck, if it is known.
    """
    if status[seat] != Status.PLAYING or status.count(Status.PLAYING) < 2:
        raise InputError("The seat and at least one opponent must still be in the deal.")
    if status[first_seat] == Status.ELIMINATED:
        raise InputError(f"Seat {first_seat} is out of the match, and cannot be first.")
    if own_turns >= rules.max_turns:
        raise InputError(f"The deal ends after {rules.max_turns} turns.")
    leaves = {}
    for other, state in enumerate(status):
        if state in (Status.FIRST_DROP, Status.MIDDLE_DROP):
            leaves[other] = (
                0 if state == Status.FIRST_DROP else max(turns[other] if turns else 1, 1)
            )
            if rules.drop_price(leaves[other]) is None:
                raise InputError(f"Seat {other} cannot have dropped: the rules forbid it.")
        elif state not in (Status.PLAYING, Status.ELIMINATED):
            raise InputError(f"Seat {other} is {state.name.lower()}: give the deal's events.")
    had, steps, mover = [0] * rules.players, [], first_seat
    gone = {other for other, state in enumerate(status) if state == Status.ELIMINATED}
    closed = rules.closed_deck_size(rules.players - len(gone))
    while (mover, had[mover]) != (seat, own_turns):
        if mover not in gone:
            drops = leaves.get(mover) == had[mover]
            steps.append((mover, drops))
            if drops:
                gone.add(mover)
            else:
                had[mover] += 1
        mover = (mover + 1) % rules.players
    if early := leaves.keys() - gone:
        raise InputError(f"Seat {min(early)} cannot have dropped yet: its turn has not come.")
    if turns is not None and list(turns) != had:
        raise InputError(
            f"The turns {list(turns)} do not fit the order of play, which gives {had}."
        )
    most = min(closed / (1 - MOST_TAKES), LONGEST_HISTORY * (rules.players - len(gone)))
    steps = _shortened(steps, seat, max(most, open_size + rules.players))
    takes = max(sum(not drops for _, drops in steps) - closed + 1, 0)
    return TurnOrder(rules, standing, seat, first_seat, status, tuple(had), tuple(steps), takes)


def _shortened(steps: list[tuple[int, bool]], seat: int, most: float) -> list[tuple[int, bool]]:
    """Without the last rounds in which nobody dropped, until `most` turns are left.

    A made-up history has no reshuffle. It ends before one, with the hands about as strong.
    """
    end = len(steps)
    while end and sum(not drops for _, drops in steps) > most:
        movers = [mover for mover, _ in steps[:end]]
        following = steps[end][0] if end < len(steps) else seat
        start = end - 1 - movers[::-1].index(following) if following in movers else 0
        if following in movers[:start] and not any(drops for _, drops in steps[start:end]):
            steps, end = steps[:start] + steps[end:], start
        else:
            end -= 1
    return steps


class PartialPosition(NamedTuple):
    """A hand and the open cards as a turn begins, and perhaps the draw that followed."""

    order: TurnOrder
    before_draw: list[int]
    cut_card: int
    open_deck: list[int]  # bottom first; only the top card, unless `whole_open_deck`
    whole_open_deck: bool
    notes: tuple[Assumption, ...]
    drawn: list[int]  # the card, if it has drawn from the closed deck
    taken: list[int]  # or if it has taken the open card

    @property
    def has_drawn(self) -> bool:
        return bool(self.drawn or self.taken)

    @property
    def hand(self) -> list[int]:
        return [*self.before_draw, *self.drawn, *self.taken]

    @property
    def rules(self) -> Rules:
        return self.order.rules

    @property
    def seat(self) -> int:
        return self.order.seat

    @property
    def turns(self) -> int:
        return self.order.turns[self.seat]

    def checked(self) -> "PartialPosition":
        if len(self.before_draw) != HAND_SIZE:
            raise InputError(
                f"A hand has 14 cards after the draw, or else 13 cards, not {len(self.hand)}."
            )
        if not self.open_deck and (self.whole_open_deck or not self.drawn):
            raise InputError("The position has no open_card.")
        cards, rules = self._shown, self.rules
        try:
            if len(set(cards)) < len(cards) or not rules.jokers_per_deck:
                check_copies(cards, rules)
        except InputError as error:
            raise InputError(f"Among the hand, the cut card and the open cards, {error}") from None
        turns = sum(not drops for _, drops in self.order.steps)
        if len(self.open_deck) > turns + 1 - self.order.fewest_takes:
            lying = len(self.open_deck) - len(self.taken)
            raise InputError(f"{turns + len(self.taken)} turns cannot leave {lying} open cards.")
        is_barred = self.taken and turns and not rules.take_open_joker
        if is_barred and not card_points(self.open_deck[-1], wild_rank_of(self.cut_card)):
            raise InputError("Under these rules a discarded joker cannot be taken.")
        return self

    @property
    def _shown(self) -> list[int]:
        return [*self.before_draw, *self.drawn, self.cut_card, *self.open_deck]

    @property
    def assumptions(self) -> list[Assumption]:
        order, assumed = self.order, list(self.notes)
        if any(order.turns):
            assumed.append(_TYPICAL_MOVES)
        if order.rules.players > 2 and order.steps and not any(d for _, d in order.steps):
            assumed.append(Assumption("Nobody has dropped."))
        return assumed

    def records(self, count: int, rng: np.random.Generator) -> Array:
        """Tables with all that the seat knows, each after a history of its own."""
        order = self.order
        left = self.rules.copies(np.arange(CARD_KINDS))
        left -= np.bincount(self._shown, minlength=CARD_KINDS)
        unseen = np.arange(CARD_KINDS).repeat(left)
        distinct = count if sum(order.turns) or not self.open_deck else 1
        tables = []
        for _ in range(distinct):
            first_open, events = self._history(unseen, rng)
            events += [Event(self.seat, "draw", card) for card in self.drawn]
            events += [Event(self.seat, "take", card) for card in self.taken]
            opening = self.cut_card, first_open, order.first_seat
            tables.append(
                rebuild(self.rules, order.standing, self.seat, self.hand, opening, events)
            )
        # Joined as bytes, since NumPy is slow to compare nested record types.
        records = np.frombuffer(
            bytearray().join(table.tobytes() for table in tables), tables[0].dtype
        )
        turns = records["public"]["turns"]
        turns[:, : self.rules.players] = order.turns  # also those that the history left out
        turns[:, self.seat] += self.has_drawn
        return records.repeat(count // distinct)

    def _history(self, unseen: Array, rng: np.random.Generator) -> tuple[int, list[Event]]:
        movers = [seat for seat, drops in self.order.steps if not drops]
        thrown = _THROWN[wild_rank_of(self.cut_card)]
        takes = self._takes(movers, rng)
        # `tops[k]` is the open card as turn k begins.
        tops: list[int] = [-1] * (len(movers) + 1)
        lying = [k for k in range(len(tops)) if k not in takes]
        for k, card in zip(reversed(lying), reversed(self.open_deck), strict=False):
            tops[k] = card
        if tops[0] < 0 and not self.whole_open_deck:  # turned up at the deal, so it may be a joker
            at = rng.integers(len(unseen))
            if thrown[unseen[at]] or movers[:1] != [self.seat]:
                tops[0], unseen = int(unseen[at]), np.delete(unseen, at)
                takes |= set() if thrown[tops[0]] or not movers else {0}
        # Weighted sampling without replacement, by exponential races.
        races = rng.exponential(size=len(unseen)) / (thrown[unseen] + 1e-9)
        spare = unseen[np.argsort(races)].tolist()
        held = sorted(self.before_draw, key=lambda card: not thrown[card]) if takes else []
        for k in reversed(range(len(tops))):
            if tops[k] < 0:
                own = k in takes and movers[k] == self.seat
                cards = held if own else spare
                # A card that was just taken cannot be thrown, nor can its twin.
                banned = tops[k + 1] if k in takes else None
                fitting = [at for at, card in enumerate(cards[:3]) if card != banned]
                if not fitting:
                    raise InputError("No simple history fits this position: give its events.")
                tops[k] = cards.pop(fitting[0])
        if 0 in takes and tops[0] == tops[1]:
            return self._history(np.append(unseen, tops[0]), rng)
        return tops[0], self._events(tops, takes)

    def _takes(self, movers: list[int], rng: np.random.Generator) -> set[int]:
        """The turns that took the open card. The seat's own come last, if more are needed."""
        theirs = len(movers) - movers.count(self.seat)
        count = max(rng.binomial(theirs, TAKE_SHARE), self.order.fewest_takes)
        if self.whole_open_deck:
            count = len(movers) + 1 - len(self.open_deck)
        count = min(count, len(movers) + 1 - len(self.open_deck))
        shuffled = rng.permutation(len(movers)).tolist()
        return set(sorted(shuffled, key=lambda k: movers[k] == self.seat)[:count])

    def _events(self, tops: list[int], takes: set[int]) -> list[Event]:
        events, k = [], 0
        for seat, drops in self.order.steps:
            if drops:
                events.append(Event(seat, "drop"))
                continue
            events.append(Event(seat, "take", tops[k]) if k in takes else Event(seat, "draw"))
            events.append(Event(seat, "discard", tops[k + 1]))
            k += 1
        return events
