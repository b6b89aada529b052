"""The page of one logged game, from its log or, with its bad moves, from a review's folder."""

from pathlib import Path
from typing import Any

import polars as pl

from rummy_agents.runs import read_manifest
from rummy_env import InputError
from rummy_env.files import printable, quote
from rummy_env.logs import LoggedDeal
from rummy_experiments.logs.sources import Source
from rummy_experiments.replay import logged_page
from rummy_experiments.reviews.summary import FORMAT, StoredReview
from rummy_experiments.runner.entrants import stored_setting

Annotated = list[tuple[LoggedDeal, Any]]


def holds_a_review(folder: Path) -> bool:
    return bool(stored_setting(folder, "format") == FORMAT.name)


def reviewed_game(folder: Path, game: str | None) -> Annotated:
    if read_manifest(folder, FORMAT).get("complete") is not True:
        raise InputError(f"The review in {folder} is unfinished. Its command resumes it.")
    if game is None:
        raise InputError("Say which game to replay, with --game.")
    return StoredReview(folder).deals(pl.DataFrame({"game": [game]})) or _missing(folder, game)


def logged_game(log: Source, game: str | None, deal: int | None) -> Annotated:
    """A log of one game needs no name."""
    if game is None:
        names = list(dict.fromkeys(each.name for each in log.games(0)))
        if log.blocks > 1 or len(names) != 1:
            example = f", as in --game {quote(names[0])}" if names else ""
            raise InputError(f"Say which game of the log to replay{example}.")
        game = names[0]
    checked = [log.check(part) for part in log.games(game)]
    found: Annotated = [(each, ()) for game in checked for each in game.deals]
    refusals = [refusal for game in checked for refusal in game.refusals]
    if refusals and not any(deal is None or each.label == str(deal) for each, _ in found):
        raise InputError(f"The game {quote(game)} cannot have happened. {refusals[0]}")
    return found or _missing(log.path, game)


def _missing(source: Path, game: str) -> Annotated:
    raise InputError(f"{printable(source)} has no game {quote(game)}.")


def game_page(deals: Annotated, number: int | None) -> tuple[str, int]:
    """The page, and how many moves it has. `number` picks a deal by label, or else by place."""
    if number is not None:
        labelled = [each for each in deals if each[0].label == str(number)]
        if not (chosen := labelled or deals[number - 1 : number]):
            raise InputError(f"There is no deal {number}: the game has {len(deals)}.")
        deals = chosen
    if len({deal.names for deal, _ in deals}) > 1:
        raise InputError("The game's deals have other players or seats. Pick one with --deal.")
    return logged_page(deals), sum(len(deal.moves) for deal, _ in deals)
