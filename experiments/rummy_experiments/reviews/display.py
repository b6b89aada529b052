"""A review's tables in a notebook."""

from collections.abc import Sequence

import polars as pl

from rummy_env import parse_cards
from rummy_env.actions import ACTION_NAMES
from rummy_env.cards import CARD_NAMES, wild_rank_of
from rummy_env.display import heading, held_cards, move_label, note, table
from rummy_experiments.reporting.notebooks import frame_html, table_parts
from rummy_experiments.reporting.wording import INTERVALS
from rummy_experiments.reviews import wording
from rummy_experiments.reviews.players import Row
from rummy_experiments.reviews.summary import BAD_MOVE, FEWEST_MOVES_EACH, Summary

MOST_ROWS = 100
MOST_PLAYERS = 10  # whose moves are shown
MOVES_IN_ALL = 10


def review_html(summary: Summary, name: str, frame: pl.DataFrame) -> str:
    """`name` is that of the table in `frame`."""
    parts: list[str] = [note(wording.describe(summary))]
    if name in ("refused", "mismatches"):
        listing = wording.refused if name == "refused" else wording.mismatches
        return frame_html(frame, [*parts, *table_parts(listing(summary, MOST_ROWS))])
    parts += table_parts(wording.players(summary, MOST_ROWS if name == "players" else MOST_PLAYERS))
    parts += map(note, [INTERVALS, *wording.remarks(summary)])
    if name == "decisions":
        players = summary.players[:MOST_PLAYERS]
        each = max(FEWEST_MOVES_EACH, MOVES_IN_ALL // len(players))
        for row in filter(lambda row: row["costliest"], players):
            parts += [
                heading(f"The costliest moves of {row['player']}"),
                _moves(summary, row["costliest"][:each]),
            ]
        parts.append(note(f"Moves that lost under {BAD_MOVE:g} point are not listed."))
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
        place = wording.where(summary, move), str(move["turn"])
        rows.append((*place, hand, made, best, f"{move['points_lost']:.1f}"))
    return table(("Game", "Turn", "Hand", "Played", "Better", "Lost"), rows, words=(0, 2, 3, 4))
