"""Plays one deal's rows on the engine, and refuses the first that cannot have happened."""

from collections.abc import Sequence

import numpy as np

from rummy_env.analysis import analyze, rank_discards
from rummy_env.cards import (
    CARD_NAMES,
    DROP,
    HAND_SIZE,
    NO_CARD,
    RANK_OBJECTS,
    TAKE_OPEN,
    format_cards,
    wild_rank_of,
)
from rummy_env.engine import replay
from rummy_env.engine.events import action_of
from rummy_env.engine.standing import Standing
from rummy_env.engine.state import Ending, Phase, Status
from rummy_env.errors import InputError
from rummy_env.files import quote
from rummy_env.logs.deals import DECLARING, LEAVING, Entry, LoggedDeal, Move, Refusal, SeatResult
from rummy_env.logs.decisions import code_of
from rummy_env.logs.hands import Hands
from rummy_env.logs.opening import SortedRows, one_card
from rummy_env.rules import MAX_PENALTY, Rules
from rummy_env.text.melds import judge_groups

_THROW_BACK = "If that is allowed, as on a timeout, set throw_back=true."


class Referee:
    def __init__(
        self, rows: SortedRows, rules: Rules, standing: Standing | None, names: Sequence[str]
    ) -> None:
        self.rows, self.rules, self.standing, self.names = rows, rules, standing, tuple(names)
        self.cut_card, self.first_open = one_card(rows.cut), one_card(rows.open)
        self.wild = RANK_OBJECTS[wild_rank_of(self.cut_card)]
        self.first_seat = rows.first_seat
        opening = rules, standing, self.cut_card, self.first_open, self.first_seat
        self.tables = replay.opened([opening])
        self.public, self.hands = self.tables[0]["public"], Hands(rules)
        self.moves: list[Move] = []
        self.turns = [0] * rules.players
        self.reshuffles, self.just_reshuffled = 0, False
        self.declarers: set[int] = set()
        self.timed_out: int | None = None  # the seat whose turn the server is playing
        self.missed = [0] * rules.players  # turns in a row
        self.drops: dict[int, Entry] = {}
        self.row = 0
        self._try(0, replay.END)

    def check(self, game: str, label: str) -> LoggedDeal:
        try:
            self._play_rows()
        except Refusal:
            raise
        except InputError as error:
            raise Refusal(self.row, str(error)) from None
        rows, hands, seats = self.rows, self.hands, range(self.rules.players)
        given = {s: bool(e.groups) and NO_CARD not in e.cards for s, e in rows.hands.items()}
        ending = Ending(self.public["ending"])
        return LoggedDeal(
            game=game,
            label=label,
            rules=self.rules,
            standing=self.standing,
            names=self.names,
            hands=tuple(tuple(sorted(hand)) for hand in hands.dealt),
            cut_card=self.cut_card,
            first_open=self.first_open,
            first_seat=self.first_seat,
            moves=tuple(
                move._replace(card=hands.drawn[at]) if at in hands.drawn else move
                for at, move in enumerate(self.moves)
            ),
            ending=ending,
            results=self._results(ending),
            hand_given=tuple(given.get(seat, False) for seat in seats),
            is_complete=all(given.values())
            and all(move.card != NO_CARD for move in self.moves if move.kind == "draw"),
        )

    def _play_rows(self) -> None:
        rows = self.rows
        opening = [*rows.hands.items(), (None, rows.cut), (None, rows.open)]
        for seat, entry in sorted(opening, key=lambda each: each[1].row):
            self.row = entry.row
            if seat is None:
                self.hands.turn_up(one_card(entry))
            else:
                self.hands.deal(seat, entry.cards)
        for number, (seat, entry) in enumerate(rows.moves):
            self.row = entry.row
            self._move(number, seat, entry)
        if self.phase != Phase.OVER:
            waiting = quote(self.names[self.mover])
            raise Refusal(self.row, f"the deal stops here, with {waiting} to move.", True)
        for seat in rows.shows.keys() - self.declarers:
            self._show(seat)

    def _move(self, number: int, seat: int, entry: Entry) -> None:
        kind, hands = entry.event, self.hands
        if kind == "reshuffle":
            if self.just_reshuffled or self.phase == Phase.OVER:
                return
            if self.closed_size:
                raise InputError(
                    f"the closed deck still holds {self.closed_size}. Are decks and "
                    "jokers_per_deck those of this game?"
                )
        is_after_draw = seat == self.mover and self.phase == Phase.DISCARD
        if self.phase == Phase.OVER and kind in (*LEAVING, *DECLARING, "skip") and not entry.groups:
            return  # people get up from the table, or lay down their cards
        if kind == "skip" and (is_after_draw or self._server_plays(number, seat)):
            self.timed_out = seat
            return
        is_servers = entry.by_server or self.timed_out == seat
        if kind == "discard" and is_servers and seat == self.mover and not is_after_draw:
            self._move(number, seat, entry._replace(event="draw", groups=()))  # it was not logged
            is_after_draw = True
        if kind in LEAVING:
            is_servers, self.drops[seat] = is_servers or self._is_absent(seat), entry
        if kind == "drop" and (is_after_draw or seat != self.mover):
            kind = "forfeit" if self.rules.drop_price(self.turns[seat]) is None else kind
        card = NO_CARD if kind in (*LEAVING, "skip", "reshuffle") else one_card(entry)
        if card == NO_CARD and kind == "take":
            card = max(self.open_card, 0)
        if card == NO_CARD and kind == "discard":
            card = self.rows.taken_next(number + 1)
            if card == NO_CARD:
                raise InputError("the discard is not given, though all saw it.")
        if kind in DECLARING and is_after_draw:
            kind, card = self._declaration(number, seat, kind, card)
        if kind == "discard" and is_after_draw:
            hands.give_up(seat, card)
        is_servers &= kind not in (*DECLARING, "reshuffle")
        move = Move(entry.row, seat, kind, card, is_servers, entry.helped)
        self._try(seat, code_of(move))
        if kind in ("draw", "take"):
            self._gain(move)
        elif kind == "discard":
            self.timed_out = None
        if kind in ("skip", "discard"):
            self.missed[seat] = self.missed[seat] + 1 if kind == "skip" or is_servers else 0
        elif kind in ("draw", "take") and not is_servers:
            self.missed[seat] = 0
        self.moves.append(move)
        if self.reshuffled:
            hands.reshuffle(self.public["reshuffled"].tolist())
            self.just_reshuffled = True

    def _server_plays(self, number: int, seat: int) -> bool:
        """Whether the seat whose clock ran out draws, or discards, all the same."""
        return seat == self.mover and any(
            mover == seat and entry.event in ("draw", "take", "discard")
            for mover, entry in self.rows.moves[number + 1 : number + 2]
        )

    def _is_absent(self, seat: int) -> bool:
        """Whether a drop now is the server's. After one missed turn, a player may be back."""
        return self.missed[seat] > (1 if seat == self.mover else 0)

    def _gain(self, move: Move) -> None:
        self.turns[move.seat] += 1
        if self.turns[move.seat] > self.rules.max_turns:
            raise InputError(f"the player has had max_turns ({self.rules.max_turns}) turns.")
        if move.kind == "take":
            self.hands.held[move.seat].append(move.card)
        else:
            self.hands.draw(move.seat, move.card, len(self.moves))
            self.just_reshuffled = False

    def _try(self, seat: int, code: int) -> None:
        seen = replay.try_move(self.tables, seat, code)
        fault, self.mover, self.phase, self.open_card, self.closed_size, count = seen
        self.reshuffled, self.reshuffles = count > self.reshuffles, count
        if not fault:
            return
        public, name = self.public, quote(self.names[seat])
        cause = replay.FAULTS[fault] or replay.why_not(public, code)
        if fault == replay.OUT_OF_TURN and public["status"][seat] != Status.PLAYING:
            cause = "the player has left the deal"
        elif fault == replay.OUT_OF_TURN:
            task = "draw" if self.phase == Phase.DRAW else "discard"
            cause = f"{quote(self.names[self.mover])} is to {task}"
        elif fault == replay.NOT_OPEN:
            cause = f"the open card is {CARD_NAMES[self.open_card]}"
        elif public["ending"] == Ending.SHOWDOWN:
            cause += f", since all have had max_turns ({self.rules.max_turns}) turns"
        fix = self._rule_to_change(seat, action_of(code)) if fault == replay.ILLEGAL else ""
        raise InputError(f"{name} cannot make this move: {cause}. {fix}".strip())

    def _rule_to_change(self, seat: int, action: int) -> str:
        """A sentence on the house rule that would allow an illegal action, if there is one."""
        if action == DROP:
            return f"Set {'middle' if self.turns[seat] else 'first'}_drop to its price."
        if self.phase == Phase.DRAW and action == TAKE_OPEN and self.open_card != NO_CARD:
            return "If it can, set take_open_joker=true."
        return _THROW_BACK if action == self.public["taken_card"] else ""

    def _show(self, seat: int) -> list[int]:
        """Returns the known cards that the seat holds and does not show."""
        entry, row = self.rows.shows[seat], self.row
        if not entry.groups:
            return []
        self.row, cards = entry.row, entry.cards
        if not HAND_SIZE <= len(cards) <= self.hands.size(seat):
            raise InputError(f"it shows {len(cards)} cards of {self.hands.size(seat)}.")
        rest, self.row = self.hands.show(seat, cards), row
        return rest

    def _declaration(self, number: int, seat: int, kind: str, card: int) -> tuple[str, int]:
        """Whether it was right, and its finish card."""
        hands = self.hands
        kept = NO_CARD if self.rules.throw_back else int(self.public["taken_card"])
        if card != NO_CARD:
            hands.show(seat, [card])
        if seat in self.rows.shows:
            rest = self._show(seat)
            if card == NO_CARD and len(rest) == 1 and hands.is_known(seat):
                card = rest[0]
        if card == NO_CARD and hands.is_known(seat):
            ranked = rank_discards(self.rules, hands.held[seat], self.wild)
            card = next(card for card, _ in ranked if card != kept)
        if card == kept != NO_CARD:
            raise InputError(f"{CARD_NAMES[card]} was just taken. {_THROW_BACK}")
        if card != NO_CARD:
            hands.give_up(seat, card)
        shown = self.rows.shows[seat].cards if seat in self.rows.shows else []
        if len(shown) == HAND_SIZE and NO_CARD not in shown:
            row, self.row = self.row, self.rows.shows[seat].row
            hands.lay_down(seat, shown)
            self.row = row
        self.declarers.add(seat)
        is_wrong = kind == "wrong_declaration" or self._is_wrong(number, seat)
        return "wrong_declaration" if is_wrong else "declare", card

    def _is_wrong(self, number: int, seat: int) -> bool:
        """By the hand, if it is known and invalid. A valid one may yet be laid down badly."""
        later = self.rows.moves[number + 1 :]
        goes_on = any(entry.event in ("draw", "take") for _, entry in later)
        in_play = np.flatnonzero(self.public["status"] == Status.PLAYING).tolist()
        scores = {s: entry.score or 0 for s, entry in self.rows.scores.items() if s in in_play}
        own, held = scores.pop(seat, 0), self.hands.held[seat]
        # An unsigned 80 may be the penalty or the winnings. It is the first if another scores 0.
        may_pay = 0 < own == self.rules.wrong_declaration
        pays = own < 0 or (may_pay and (goes_on or 0 in scores.values()))
        can_end = len(set(in_play) - {s for s, e in later if e.event in LEAVING}) <= 2
        pays &= goes_on or can_end
        if not self.hands.is_known(seat):
            if may_pay and can_end and not (goes_on or scores):
                raise InputError(f"its score of {own:g} may be a win or a wrong declaration.")
            return goes_on or pays
        if analyze(held, self.wild).valid:
            groups = [list(group) for group in self._groups(seat)]
            is_muddled = bool(groups and judge_groups(groups, self.wild, self.rules).fault)
            return pays or (is_muddled and (goes_on or (may_pay and can_end and not scores)))
        others_pay = any(scores.values()) and not (pays or may_pay)
        if not goes_on and (others_pay or not can_end):
            raise InputError(f"the log has this as a win, but {format_cards(held)} is not valid.")
        return True

    def _groups(self, seat: int) -> tuple[tuple[int, ...], ...]:
        entry = self.rows.shows.get(seat)
        if entry is None or NO_CARD in entry.cards or not 1 < len(entry.groups) < HAND_SIZE:
            return ()
        return tuple(map(tuple, entry.groups))

    def _results(self, ending: Ending) -> tuple[SeatResult, ...]:
        rules, public, scores = self.rules, self.public, self.rows.scores
        status = list(map(Status, public["status"][: rules.players].tolist()))
        winners = playing = [seat for seat, each in enumerate(status) if each == Status.PLAYING]
        if ending == Ending.DECLARED:
            winners = [self.moves[-1].seat]
        solved = {
            seat: analyze(self.hands.held[seat], self.wild, rules.scoring, MAX_PENALTY)
            for seat in playing
            if self.hands.is_known(seat) and (ending == Ending.SHOWDOWN or seat not in winners)
        }
        if ending == Ending.SHOWDOWN and len(solved) == len(playing):
            lowest = min(hand.points for hand in solved.values())
            winners = [seat for seat, hand in solved.items() if hand.points == lowest]
        elif ending == Ending.SHOWDOWN:
            given = {seat: scores[seat].score or 0 for seat in playing if seat in scores}
            is_signed = min(given.values(), default=0) < 0
            winners = [seat for seat, n in given.items() if (n >= 0 if is_signed else n == 0)]
            if not winners:
                raise Refusal(self.row, "it ends in a showdown, and no row says who won.")
        results = []
        for seat in range(rules.players):
            ours = (
                None if seat in playing and seat not in winners else int(public["penalties"][seat])
            )
            if seat in solved and seat not in winners:
                ours = rules.loser_score(solved[seat].points, self.turns[seat], solved[seat].pure)
            if status[seat] in (Status.FIRST_DROP, Status.MIDDLE_DROP):
                # Servers differ on which drop follows a missed turn, so the log's word counts.
                said = self.drops[seat].drop
                if said and (price := getattr(rules, said)) is not None:
                    status[seat], ours = Status[said.upper()], price
            score = scores.get(seat, Entry(self.row, "", "", "score"))
            known = tuple(sorted(self.hands.held[seat])), self._groups(seat)
            played = status[seat], self.turns[seat], seat in winners
            results.append(SeatResult(*played, *known, ours, score.score, score.row))
        return tuple(results)
