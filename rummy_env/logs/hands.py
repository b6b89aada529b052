"""Follows the hands through a deal in which some cards are unknown."""

from collections import Counter
from collections.abc import Sequence

from rummy_env.cards import CARD_KINDS, CARD_NAMES, HAND_SIZE, NO_CARD, format_cards
from rummy_env.errors import InputError
from rummy_env.rules import Rules
from rummy_env.text.typed_cards import larger_pack

DEALT = -1  # where an unknown card came from, if not from the draw with some number


class Hands:
    """Raises `InputError` for a card that cannot be where the log has it.

    A card that comes to light is traced back if it can have come from only one place.
    """

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._hidden = [rules.copies(card) for card in range(CARD_KINDS)]  # in no known place
        self._unseen = self._hidden.copy()  # never seen in this deal
        self._closed: list[int] | None = None  # counts at most, after a reshuffle
        self._origins: list[list[int]] = [[] for _ in range(rules.players)]
        self._untraceable: set[int] = set()
        self._drew_reshuffled: set[int] = set()
        self.held: list[list[int]] = [[] for _ in range(rules.players)]
        self.dealt: list[list[int]] = [[] for _ in range(rules.players)]
        self.drawn: dict[int, int] = {}  # by the number of the move

    def is_known(self, seat: int) -> bool:
        return not self._origins[seat]

    def size(self, seat: int) -> int:
        return len(self.held[seat]) + len(self._origins[seat])

    def turn_up(self, card: int, may_be_reshuffled: bool = False) -> None:
        """One more copy of the card has come to light."""
        self._hidden[card] -= 1
        if not may_be_reshuffled:
            self._unseen[card] -= 1
        if min(self._hidden[card], self._unseen[card]) < 0:
            copies = self._rules.copies(card)
            raise InputError(
                f"{CARD_NAMES[card]} is elsewhere already, and the pack holds {copies or 'none'}."
                + larger_pack(card, copies + 1, self._rules)
            )

    def deal(self, seat: int, cards: Sequence[int]) -> None:
        if len(cards) not in (0, HAND_SIZE):
            raise InputError(f"a hand has 13 cards, not {len(cards)}. Write ? for an unknown one.")
        for card in cards or [NO_CARD] * HAND_SIZE:
            self.draw(seat, card, DEALT)
        self.dealt[seat] = self.held[seat].copy()

    def draw(self, seat: int, card: int, number: int) -> None:
        if card == NO_CARD:
            self._origins[seat].append(number)
            if self._closed is not None:
                self._drew_reshuffled.add(seat)
            return
        if self._closed is not None:
            if not self._closed[card]:
                raise InputError(f"{CARD_NAMES[card]} is not in the reshuffled closed deck.")
            self._closed[card] -= 1
        self.turn_up(card, self._closed is not None)
        self.held[seat].append(card)

    def reshuffle(self, counts: list[int]) -> None:
        self._closed = counts
        for card, count in enumerate(counts):
            self._hidden[card] += count

    def give_up(self, seat: int, card: int) -> None:
        if card not in self.held[seat]:
            self._reveal(seat, card)
        self.held[seat].remove(card)

    def show(self, seat: int, cards: Sequence[int]) -> list[int]:
        """The hand holds all of these. Returns the known cards that it holds beside them."""
        shown, held = Counter(card for card in cards if card != NO_CARD), Counter(self.held[seat])
        for card in (shown - held).elements():
            self._reveal(seat, card)
        return list((held - shown).elements())

    def lay_down(self, seat: int, cards: Sequence[int]) -> None:
        """These 13 are the whole hand, whatever the finish card was."""
        self.show(seat, cards)
        self.held[seat], self._origins[seat] = list(cards), []

    def _reveal(self, seat: int, card: int) -> None:
        origins, held = self._origins[seat], self.held[seat]
        if not origins:
            which = f"no further {CARD_NAMES[card]}" if card in held else f"no {CARD_NAMES[card]}"
            raise InputError(f"the player holds {which}, but {format_cards(sorted(held))}.")
        self.turn_up(card, seat in self._drew_reshuffled)
        held.append(card)
        if origins[0] != origins[-1]:
            self._untraceable.add(seat)
        origin = origins.pop()
        if seat in self._untraceable:
            return
        if origin == DEALT:
            self.dealt[seat].append(card)
        else:
            self.drawn[origin] = card
