"""A review as HTML: its page, with a replay at each bad move, and its tables in a notebook."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import polars as pl

from rummy_env import parse_cards
from rummy_env.cards import ACTION_NAMES, CARD_NAMES, wild_rank_of
from rummy_env.render.html import heading, held_cards, move_label, note, table
from rummy_experiments.replay import logged_page
from rummy_experiments.reporting.figures import INTERVALS
from rummy_experiments.reporting.notebooks import frame_html, table_parts
from rummy_experiments.reporting.pages import render_page
from rummy_experiments.reviews import tables
from rummy_experiments.reviews.summary import (
    BAD_MOVE,
    FEWEST_MOVES_EACH,
    Row,
    StoredReview,
    Summary,
)

MOST_PLAYERS, MOST_ROWS = 50, 100
NOTEBOOK_PLAYERS, NOTEBOOK_MOVES = 10, 10
_PIECES = re.compile(r"(<style>.*?</style>|<script>.*?</script>)", re.DOTALL)


def review_page(review: StoredReview, summary: Summary, source: str) -> str:
    players = [row for row in summary.players if row["costliest"] or row["habits"]][:MOST_PLAYERS]
    keys = [(move["game"], move["deal"]) for row in players for move in row["costliest"]]
    wanted = pl.DataFrame(keys, {"game": pl.String, "deal": pl.String}, orient="row").unique()
    shared: dict[str, int] = {}  # the style and the script, which all replays have alike
    pages: dict[str, Any] = {}

    def address(game: str, deal: str) -> str:
        named = {"game": game} | ({"deal": deal} if summary.deals != summary.games else {})
        return urlencode(named)

    for deal, moves in review.deals(wanted):
        pieces = _PIECES.split(logged_page([(deal, moves)]))
        pieces[1::2] = [shared.setdefault(piece, len(shared)) for piece in pieces[1::2]]
        pages[address(deal.game, deal.label)] = pieces
    return render_page(
        Path(__file__).with_name("templates") / "review.html",
        summary=summary,
        tables=tables,
        source=source,
        players=players,
        address=address,
        pages=pages,
        shared=list(shared),
        MOST_PLAYERS=MOST_PLAYERS,
        MOST_ROWS=MOST_ROWS,
        BAD_MOVE=BAD_MOVE,
    )


def review_html(summary: Summary, name: str, frame: pl.DataFrame) -> str:
    """`name` is that of the table in `frame`."""
    parts: list[str] = [heading(tables.verdict(summary))]
    if name in ("refused", "mismatches"):
        listing = tables.refused if name == "refused" else tables.mismatches
        return frame_html(frame, [*parts, *table_parts(listing(summary, MOST_ROWS))])
    parts += table_parts(
        tables.players(summary, MOST_ROWS if name == "players" else NOTEBOOK_PLAYERS)
    )
    parts += map(note, [INTERVALS, *tables.remarks(summary), tables.describe(summary)])
    if name == "decisions":
        players = summary.players[:NOTEBOOK_PLAYERS]
        each = max(FEWEST_MOVES_EACH, NOTEBOOK_MOVES // len(players))
        for row in filter(lambda row: row["costliest"], players):
            parts += [
                heading(f"The costliest moves of {row['player']}"),
                _moves(summary, row["costliest"][:each]),
            ]
        parts.append(note(tables.AVERAGE))
    return frame_html(frame, parts)


def _moves(summary: Summary, moves: Sequence[Row]) -> str:
    rows = []
    for move in moves:
        wild = wild_rank_of(CARD_NAMES.index(move["wild"]))
        top = move["open_card"] and CARD_NAMES.index(move["open_card"])
        made, best = (
            move_label(ACTION_NAMES.index(name), wild, top) if name in ACTION_NAMES else name
            for name in (move["move"], move["best"])
        )
        hand = held_cards(parse_cards(move["hand"]), wild, summary.rules)
        place = tables.where(summary, move), str(move["turn"])
        rows.append((*place, hand, made, best, f"{move['points_lost']:.1f}", move["why"] or ""))
    headings = "Game", "Turn", "Hand", "Played", "Better", "Cost", "Why"
    return table(headings, rows, words=(0, 2, 3, 4, 6))
