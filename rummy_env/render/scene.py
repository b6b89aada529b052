"""What there is to see at a table. The text, the picture and the replay page all draw this.

For 14 cards, distance and points are each the lowest that a discard can leave. Points are capped,
but not halved by `deal_show` or raised to `min_points`; what a seat pays is shown beside its name.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from rummy_env.analysis import Hand, analyze_under, rank_discards
from rummy_env.cards import HAND_SIZE, NO_CARD, RANKS
from rummy_env.checks import whole_number
from rummy_env.engine.events import Event
from rummy_env.engine.state import Ending, Phase, Status
from rummy_env.errors import InputError
from rummy_env.observation.hidden_cards import is_laid_down, seen_by
from rummy_env.observation.snapshot import DealResult, Snapshot
from rummy_env.render import words
from rummy_env.rules import Rules
from rummy_env.text.melds import MELD_KINDS, Group, name_group, spot_melds
from rummy_env.view import View


class HeldHand(NamedTuple):
    """A hand in groups. With 14 cards, both figures are those that one discard would leave."""

    fans: tuple[Group, ...]
    distance: int
    points: int


def fans_of(hand: Hand, extra: tuple[int, ...] = ()) -> tuple[Group, ...]:
    """The free melds, then the melds that still count, then the loose cards and `extra`."""
    free = sorted(
        (name_group(group, hand.wild_rank) for group in hand.groups),
        key=lambda group: (MELD_KINDS.index(group.kind), group.cards),
    )
    counting, loose = spot_melds([*hand.ungrouped, *extra], hand.wild_rank)
    rest = [Group(loose, None)] if loose else []
    return (*(group._replace(free=True) for group in free), *counting, *rest)


@lru_cache(maxsize=1024)
def hold(cards: tuple[int, ...], wild_rank: int, rules: Rules, kept: int | None = None) -> HeldHand:
    """Group 13 or 14 cards. `kept` was just taken from the open deck, and cannot be discarded."""
    wild = RANKS[wild_rank]
    if len(cards) == HAND_SIZE:
        choices = [analyze_under(rules, cards, wild)]
    else:
        choices = [after for card, after in rank_discards(rules, cards, wild) if card != kept]
    # By points first, since the discard that is best for distance may break up a meld.
    hand = min(choices, key=lambda after: (not after.valid, not after.pure, after.points))
    extra = tuple((Counter(cards) - Counter(hand.cards)).elements())
    return HeldHand(fans_of(hand, extra), hand.distance, hand.points)


@dataclass(frozen=True)
class SeatScene:
    """One player's place at the table."""

    name: str
    state: str  # "to draw", "first drop, pays 20", "wins 64", or "" while waiting
    to_move: bool
    out: bool
    winner: bool
    hand: HeldHand | None  # None if it is hidden, or the seat holds no cards
    card_count: int
    known: tuple[int, ...]  # taken from the open deck in sight of all, and still held
    laid_down: bool  # shown to everyone at the end of the deal
    score: str  # the total in a match, or ""


@dataclass(frozen=True)
class ScoreSheet:
    """A match's deals and then its totals, as text: a label and a cell for each seat."""

    title: str
    rows: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Scene:
    """A table at one moment, holding nothing that its viewer may not see."""

    title: str
    viewer: int | None
    seats: tuple[SeatScene, ...]
    wild_rank: int
    cut_card: int
    open_deck: tuple[int, ...]  # bottom first
    closed_size: int
    finish_card: int | None
    events: tuple[Event, ...]
    caption: str  # the last move, or the result
    sheet: ScoreSheet | None


def known_cards(events: Sequence[Event], seat: int) -> tuple[int, ...]:
    """Those that a seat took from the open deck, and has not thrown since."""
    known: list[int] = []
    for event in events:
        if event.seat == seat and event.card is not None:
            if event.kind == "take":
                known.append(event.card)
            elif event.kind == "discard" and event.card in known:
                known.remove(event.card)
    return tuple(known)


def _state(snapshot: Snapshot, seat: int) -> str:
    if snapshot.result is not None and seat in snapshot.result.winners:
        return "winner" if snapshot.rules.pool_limit else ""
    if snapshot.result is None and seat == snapshot.to_move:
        return "to draw" if snapshot.phase == Phase.DRAW else "to discard"
    return words.OUT_WORDS.get(snapshot.status[seat], "")


def _outcome(snapshot: Snapshot, seat: int, is_you: bool) -> str:
    result, status = snapshot.result, snapshot.status[seat]
    pays, wins, adds = ("pay", "win", "score") if is_you else ("pays", "wins", "scores")
    if result is not None and seat in result.winners:
        # In a pool nothing changes hands: the winner only scores nothing.
        pool = snapshot.rules.pool_limit
        return f"{adds} 0" if pool else f"{wins} {words.number(result.payoffs[seat])}"
    if status == Status.ELIMINATED or (result is None and status == Status.PLAYING):
        return ""
    points = snapshot.points[seat] if result is None else result.points[seat]
    limit, scores = snapshot.rules.pool_limit, _scores(snapshot)
    if limit and scores:
        return f"{adds} {words.number(points)}{', out' if scores[seat] >= limit else ''}"
    return f"{pays} {words.number(points)}"


def _scores(snapshot: Snapshot) -> Sequence[float] | None:
    if snapshot.standing is None:
        return None
    return (snapshot.result and snapshot.result.scores) or snapshot.standing.scores


def _seat_scene(snapshot: Snapshot, seat: int, name: str, is_you: bool) -> SeatScene:
    rules, result, cards = snapshot.rules, snapshot.result, tuple(snapshot.hands[seat])
    playing = snapshot.status[seat] == Status.PLAYING
    hand = None
    if len(cards) >= HAND_SIZE and NO_CARD not in cards:
        kept = snapshot.taken_card if seat == snapshot.to_move and not rules.throw_back else None
        hand = hold(cards, snapshot.wild_rank, rules, kept)
    scores = _scores(snapshot)
    return SeatScene(
        name=name,
        state=", ".join(filter(None, [_state(snapshot, seat), _outcome(snapshot, seat, is_you)])),
        to_move=result is None and seat == snapshot.to_move,
        out=not playing,
        winner=result is not None and seat in result.winners,
        hand=hand,
        card_count=len(cards),
        known=known_cards(snapshot.events, seat) if playing else (),
        laid_down=is_laid_down(snapshot, seat),
        score="" if scores is None else f"total {words.number(scores[seat], not rules.pool_limit)}",
    )


def deal_number(snapshot: Snapshot | View) -> int:
    """Which deal of its match a snapshot or a view shows, from 1."""
    return 1 if snapshot.standing is None else (snapshot.standing.deals_played or 0) + 1


def score_sheet(snapshot: Snapshot, sheet: Sequence[DealResult]) -> ScoreSheet | None:
    """A row for each deal in `sheet`, and the totals. None outside a match."""
    scores = _scores(snapshot)
    if scores is None:
        return None
    limit = snapshot.rules.pool_limit
    results = list(sheet)
    if snapshot.result is not None and results[-1:] != [snapshot.result]:
        results.append(snapshot.result)
    last = deal_number(snapshot) if snapshot.result else deal_number(snapshot) - 1
    first = last + 1 - len(results)
    rows = []
    for deal, result in enumerate(results, first):
        changes = result.points if limit else result.payoffs
        cells = (
            "-" if status == Status.ELIMINATED else words.number(change, signed=not limit)
            for change, status in zip(changes, result.status, strict=True)
        )
        rows.append((str(deal), *cells))
    rows.append(("Total", *(words.number(score, signed=not limit) for score in scores)))
    return ScoreSheet(f"Penalty points, out at {limit}" if limit else "Chips", tuple(rows))


def caption(snapshot: Snapshot, names: Sequence[str], viewer: int | None) -> str:
    """The last move, and what came of it."""
    if not snapshot.events:
        return f"The cards are dealt. {names[snapshot.first_seat]} will start."
    events = seen_by(snapshot, viewer).events
    latest = events[-2 if events[-1].kind == "reshuffle" else -1 :]
    sentences = [words.event_text(event, names) for event in latest]
    if snapshot.result is not None:
        if snapshot.result.ending == Ending.DECLARED:
            sentences.clear()
        sentences.append(words.result_text(snapshot.result, names, snapshot.rules))
    return " ".join(sentences)


def build_scene(
    snapshot: Snapshot,
    sheet: Sequence[DealResult] = (),
    viewer: int | None = None,
    names: Sequence[str] | None = None,
    you: int | None = None,
) -> Scene:
    """With all cards up, or as `viewer` sees it. The seat `you` has "pay 12" for "pays 12"."""
    if not isinstance(snapshot, Snapshot):
        raise InputError(
            f"Rendering needs a snapshot, not a {type(snapshot).__name__}. "
            "To show what one seat sees, pass env.snapshot() and seat=."
        )
    rules = snapshot.rules
    if viewer is not None:
        viewer = whole_number("seat", viewer, 0, rules.players - 1)
    snapshot, names = seen_by(snapshot, viewer), words.seat_names(names, rules.players)
    return Scene(
        title=words.game_title(rules, deal_number(snapshot)),
        viewer=viewer,
        seats=tuple(_seat_scene(snapshot, at, name, at == you) for at, name in enumerate(names)),
        wild_rank=snapshot.wild_rank,
        cut_card=snapshot.cut_card,
        open_deck=tuple(snapshot.open_deck),
        closed_size=len(snapshot.closed_deck),
        finish_card=snapshot.finish_card,
        events=snapshot.events,
        caption=caption(snapshot, names, viewer),
        sheet=score_sheet(snapshot, sheet),
    )
