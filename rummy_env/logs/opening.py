"""Sorts one deal's rows into its opening, its moves, and what is said at its end."""

from collections.abc import Mapping, Sequence
from itertools import takewhile

from rummy_env.cards import HAND_SIZE, NO_CARD
from rummy_env.files import quote
from rummy_env.logs.deals import DECLARING, LEAVING, Entry, Refusal
from rummy_env.rules import MAX_PENALTY, MAX_SEATS


def one_card(entry: Entry) -> int:
    if len(cards := entry.cards) > 1:
        raise Refusal(entry.row, f"'{entry.event}' takes one card, not {len(cards)}.")
    return cards[0] if cards else NO_CARD


class SortedRows:
    """`seats` has each player's, by the name in lower case."""

    def __init__(self, entries: Sequence[Entry], seats: Mapping[str, int]) -> None:
        self.hands: dict[int, Entry] = {}
        self.shows: dict[int, Entry] = {}
        self.scores: dict[int, Entry] = {}
        self.moves: list[tuple[int, Entry]] = []
        self._seats = seats
        self._turned_up: dict[str, Entry] = {}
        self._declarer: int | None = None  # if the last move is a declaration
        for entry in entries:
            self._sort(entry)
        for entry in entries:  # a score beside a player's last move, where it has no row
            if entry.score is not None and self._seat(entry) not in self.scores:
                self._score(self._seat(entry), entry)
        self.cut = self._card("cut", entries[0].row)
        self.open = self._card("open", entries[0].row)

    def _seat(self, entry: Entry) -> int:
        return self._seats.get(entry.player.casefold(), -1)

    def _sort(self, entry: Entry) -> None:
        event = entry.event
        if event in ("cut", "open"):
            if self._turned_up.setdefault(event, entry) is not entry:
                raise Refusal(entry.row, f"the deal has a second '{event}' row.")
            return
        if event == "reshuffle":
            self.moves.append((0, entry))
            return
        seat = self._seat(entry)
        if seat < 0 or (event != "deal" and seat not in self.hands):
            if event == "score" and seat >= 0 and not entry.score:
                return  # a sheet may go on listing those who are out
            who = f"{quote(entry.player)} was not dealt in" if entry.player else "it has no player"
            raise Refusal(entry.row, f"{who}, and '{event}' needs one who was.")
        if event == "deal":
            self.hands[seat] = entry
        elif event == "score":
            self._score(seat, entry)
        elif event == "show":
            self.shows[seat] = entry
        elif event in DECLARING:
            self._declaration(seat, entry)
        else:
            self.moves.append((seat, entry))
            self._declarer = None

    def _score(self, seat: int, entry: Entry) -> None:
        if entry.score is None or seat not in self.hands:
            return
        if abs(entry.score) > MAX_SEATS * MAX_PENALTY:
            raise Refusal(entry.row, f"no deal scores {entry.score:g} points.")
        if self.scores.setdefault(seat, entry).score != entry.score:
            raise Refusal(entry.row, f"{quote(entry.player)} has another score in this deal.")

    def _declaration(self, seat: int, entry: Entry) -> None:
        if len(entry.cards) >= HAND_SIZE:  # the hand as laid down, in place of the finish card
            self.shows[seat] = entry
            if self._declarer is not None:  # a loser's, which servers call a declaration too
                return
            entry = entry._replace(groups=())
        mover, last = self.moves[-1] if self.moves else (None, entry)
        if mover == seat and last.event == "discard" and entry.cards in ([], last.cards):
            entry = entry._replace(groups=self.moves.pop()[1].groups)
        self.moves.append((seat, entry))
        self._declarer = seat

    def _card(self, event: str, first_row: int) -> Entry:
        entry = self._turned_up.get(event, Entry(first_row, "", "", event))
        if event == "open" and one_card(entry) == NO_CARD:
            entry = entry._replace(groups=[[self.taken_next(0)]])
        if one_card(entry) == NO_CARD:
            raise Refusal(entry.row, f"no '{event}' row gives the {event} card, which all saw.")
        return entry

    def taken_next(self, start: int) -> int:
        """The open card before the move with this number, if the next player to draw took it."""
        draws = (entry for _, entry in self.moves[start:] if entry.event in ("draw", "take"))
        entry = next(draws, None)
        return one_card(entry) if entry and entry.event == "take" else NO_CARD

    @property
    def first_seat(self) -> int:
        """Those who leave before anyone plays are taken to be in turn, where they can be."""
        plays = [(seat, entry.event) for seat, entry in self.moves if entry.event != "reshuffle"]
        left = [seat for seat, _ in takewhile(lambda play: play[1] in LEAVING, plays)]
        order = sorted(self.hands)
        if len(left) == len(plays):
            return (left or order)[0]
        first = plays[len(left)][0]
        for seat in reversed(left):
            first = seat if seat == order[order.index(first) - 1] else first
        return first
