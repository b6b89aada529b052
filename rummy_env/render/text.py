"""A scene in plain text. Its hands can be pasted wherever cards are read."""

from collections.abc import Iterable, Sequence

from rummy_env.cards import CARD_NAMES, RANKS, is_joker
from rummy_env.observation.snapshot import DealResult, Snapshot
from rummy_env.render.scene import Scene, SeatScene, build_scene
from rummy_env.render.words import counted
from rummy_env.text.melds import Group

SHEET_ROWS = 12
DISCARDS_SHOWN = 12


def cards_text(cards: Iterable[int], wild_rank: int) -> str:
    """Cards, with a star on each joker."""
    return " ".join(CARD_NAMES[card] + ("*" if is_joker(card, wild_rank) else "") for card in cards)


def fans_text(fans: Iterable[Group], wild_rank: int) -> str:
    """A hand: free melds in square brackets, melds that still count in round ones."""
    return " ".join(
        ("[{}]" if fan.free else "({})" if fan.kind else "{}").format(
            cards_text(fan.cards, wild_rank)
        )
        for fan in fans
    )


def pile_lines(scene: Scene) -> list[str]:
    """The cut card, the two decks and the finish slot."""
    wild = scene.wild_rank
    top, *under = scene.open_deck[::-1][:DISCARDS_SHOWN] or (None,)
    open_deck = "empty" if top is None else cards_text([top], wild)
    if under:
        more = " ..." if len(scene.open_deck) > DISCARDS_SHOWN else ""
        open_deck += f", on top of {cards_text(under, wild)}{more}"
    lines = [
        f"Cut card:    {CARD_NAMES[scene.cut_card]}, so every {RANKS[wild]} is wild (* is a joker)",
        f"Closed deck: {counted(scene.closed_size, 'card')}",
        f"Open deck:   {open_deck}",
    ]
    if scene.finish_card is not None:
        lines.append(f"Finish card: {cards_text([scene.finish_card], wild)}")
    return lines


def seat_lines(seat: SeatScene, wild_rank: int) -> list[str]:
    """A heading for the seat and, below it, its hand."""
    notes = [seat.state]
    if seat.hand is not None:
        notes += [f"distance {seat.hand.distance}", counted(seat.hand.points, "point")]
    elif not seat.out:
        notes.append(counted(seat.card_count, "card"))
        if seat.known:
            notes.append(f"known to hold {cards_text(seat.known, wild_rank)}")
    lines = [f"{'>' if seat.to_move else ' '} {seat.name}: {', '.join(filter(None, notes))}"]
    if seat.hand is not None:
        lines.append(f"    {fans_text(seat.hand.fans, wild_rank)}")
    return lines


def latest_rows(rows: Sequence[tuple[str, ...]], count: int) -> list[tuple[str, ...]]:
    """The last rows of a score sheet, under a row of dots if some are left out."""
    if len(rows) <= count:
        return list(rows)
    return [("...", *[""] * (len(rows[0]) - 1)), *rows[1 - count :]]


def sheet_lines(scene: Scene) -> list[str]:
    """The score sheet of a match, in columns."""
    if scene.sheet is None:
        return []
    header = ("Deal", *(seat.name for seat in scene.seats))
    rows = [header, *latest_rows(scene.sheet.rows, SHEET_ROWS)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ("  ".join(map(str.rjust, row, widths)).rstrip() for row in rows)
    return [f"Score sheet ({scene.sheet.title.lower()})", *table]


def render_text(
    snapshot: Snapshot,
    sheet: Sequence[DealResult] = (),
    *,
    seat: int | None = None,
    names: Sequence[str] | None = None,
) -> str:
    """The table in plain text.

    `sheet` holds the results of a match's deals so far. With `seat`, only what that seat may
    see is shown. `names` are by seat.
    """
    scene = build_scene(snapshot, sheet, seat, names)
    blocks = (
        [scene.title, *pile_lines(scene)],
        [line for seat in scene.seats for line in seat_lines(seat, scene.wild_rank)],
        [scene.caption],
        sheet_lines(scene),
    )
    return "\n\n".join("\n".join(block) for block in blocks if block)
