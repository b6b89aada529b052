"""The review's page: the summary, and a replay that opens at each bad move."""

import re
from pathlib import Path
from typing import Any

import polars as pl

from rummy_experiments.replay import logged_page
from rummy_experiments.reporting.pages import render_page
from rummy_experiments.reviews import wording
from rummy_experiments.reviews.summary import BAD_MOVE, StoredReview, Summary

MOST_PLAYERS, MOST_ROWS = 50, 100
_PIECES = re.compile(r"(<style>.*?</style>|<script>.*?</script>)", re.DOTALL)


def review_page(review: StoredReview, summary: Summary, source: str) -> str:
    players = [row for row in summary.players if row["costliest"]][:MOST_PLAYERS]
    keys = [(move["game"], move["deal"]) for row in players for move in row["costliest"]]
    wanted = pl.DataFrame(keys, {"game": pl.String, "deal": pl.String}, orient="row").unique()
    shared: dict[str, int] = {}  # the style and the script, which all replays have alike
    pages: dict[str, Any] = {}
    numbers, titles = {}, {}
    for number, (deal, moves) in enumerate(review.deals(wanted), 1):
        pieces = _PIECES.split(logged_page([(deal, moves)]))
        pieces[1::2] = [shared.setdefault(piece, len(shared)) for piece in pieces[1::2]]
        pages[str(number)], numbers[deal.game, deal.label] = pieces, number
        titles[number] = f"Game {wording.where(summary, {'game': deal.game, 'deal': deal.label})}"
    return render_page(
        Path(__file__).with_name("templates") / "review.html",
        summary=summary,
        wording=wording,
        source=source,
        players=players,
        numbers=numbers,
        pages=pages | {"shared": list(shared), "titles": titles},
        MOST_PLAYERS=MOST_PLAYERS,
        MOST_ROWS=MOST_ROWS,
        BAD_MOVE=BAD_MOVE,
    )
