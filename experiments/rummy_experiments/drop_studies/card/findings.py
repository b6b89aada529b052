"""What the card costs, and how far its limits move, on deals that it was not fitted to."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from rummy_agents.drop.card import LATE_TURN, NEVER, Card, Shift
from rummy_env import Rules
from rummy_env.lowlevel import Array
from rummy_experiments.drop_studies.card.break_even import best_limit
from rummy_experiments.drop_studies.card.fitting import EARLY_TURN, by_card, counted
from rummy_experiments.drop_studies.estimates import Finding, mean
from rummy_experiments.drop_studies.findings import jump
from rummy_experiments.drop_studies.forks import Forks


def _lines(rows: pl.DataFrame, players: int) -> list[tuple[Finding, pl.DataFrame]]:
    """The decisions that test each limit, no two of one deal."""
    keys = [(1, place) for place in range(players)] + [(EARLY_TURN, None), (LATE_TURN, None)]
    lines = [
        (
            {"turn": turn, "place": place},
            rows.filter(turn=turn, **({} if place is None else {"place": place})),
        )
        for turn, place in keys
    ]
    return [(key, some) for key, some in lines if len(some)]


def limits(rows: pl.DataFrame, players: int) -> list[Finding]:
    """Each limit of the card, beside the one that these deals show."""
    return [
        key
        | {"limit": some["limit"][0], "hands": len(some)}
        | best_limit(some["count"].to_numpy(), some["gain"].to_numpy())
        for key, some in _lines(rows, players)
    ]


def gains(rows: pl.DataFrame, players: int, far: float) -> list[Finding]:
    return [
        key | {"count": count, "hands": len(cell), "gain": mean(cell["gain"].to_numpy(), far)}
        for key, some in _lines(rows, players)
        for (count,), cell in sorted(some.partition_by("count", as_dict=True).items())
    ]


def costs(forks: Forks, policies: Mapping[str, Array], players: int) -> list[Finding]:
    """The card beside the best policy and the common advice. `place` None is every deal."""
    results = {name: forks.results(drops, "settlement") for name, drops in policies.items()}
    best = max(results, key=lambda name: results[name].mean())
    drops, first, far = policies["card"], forks["turn"] == 1, jump(forks)
    own, at_once = results["card"], forks.results(drops & first, "settlement")
    taken = drops & forks.reached(drops)
    rates = {
        name: np.isin(np.arange(len(own)), forks.deal_of[taken & which])
        for name, which in (("first_drop_rate", first), ("middle_drop_rate", ~first))
    }
    gaps = {
        "behind_best": results[best] - own,
        "ahead_of_thumb": own - results["thumb"],
        "ahead_of_never": own - results["never"],
        "from_middle_drops": own - at_once,
    }
    seats: dict[int | None, Array] = {None: np.arange(len(own))}
    seats |= {place: np.unique(forks.deal_of[forks["place"] == place]) for place in range(players)}
    return [
        {"place": place, "best": best, "deals": len(deals)}
        | {name: mean(values[deals], far) for name, values in gaps.items()}
        | {name: mean(values[deals], 1) for name, values in rates.items()}
        for place, deals in seats.items()
        if len(deals)
    ]


def _shift(rows: pl.DataFrame) -> Finding:
    """How much higher than the card's the limits should be."""
    rows = rows.filter(pl.col("limit") != NEVER)
    return best_limit((rows["count"] - rows["limit"]).to_numpy(), rows["gain"].to_numpy())


def _shifts(forks: Forks, rows: pl.DataFrame) -> Finding:
    """The middle limits are moved first, since playing on is worth what follows it."""
    for _ in range(3):
        middle = _shift(rows.filter(turn=EARLY_TURN))
        drops = _moved(rows, {"first": middle, "middle": middle})
        rows = rows.with_columns(gain=forks.playing_on(drops, "settlement") + forks["price"])
    return {"first": _shift(rows.filter(turn=1)), "middle": middle}


def _moved(rows: pl.DataFrame, shifts: Finding) -> Array:
    first, middle = (round(shifts[drop]["best"] or 0) for drop in ("first", "middle"))
    limits = rows["limit"].to_numpy() + np.where(rows["turn"] == 1, first, middle)
    drops: Array = rows["count"].to_numpy() < limits
    return drops


def sensitivity(forks: Forks, card: Card) -> Finding:
    """How far the limits move, and what the card gains as it is and once they have."""

    def gain(some: Forks, drops: Array) -> Array:
        gains: Array = some.results(drops, "settlement") - some.endings("settlement")
        return gains

    rows, halves = by_card(forks, card), [(half, by_card(half, card)) for half in forks.halves()]
    # Each half is scored with the shifts that the other gave.
    moved = [
        gain(half, _moved(own, _shifts(*other)))
        for (half, own), other in zip(halves, halves[::-1], strict=True)
    ]
    return {
        "deals": len(forks.deals),
        **_shifts(forks, rows),
        "ahead_of_never": mean(gain(forks, rows["drops_card"].to_numpy()), jump(forks)),
        "moved_ahead_of_never": mean(np.concatenate(moved), jump(forks)),
    }


def standings(played: pl.DataFrame, card: Card) -> list[Finding]:
    """The shift of the first limits at each standing, by the chance of the match."""
    rows = counted(played, card).with_columns(
        gain=pl.col("chance_playing") - pl.col("chance_dropping")
    )
    names = ("match", "players", "own_score", "opponent_score")
    return [
        dict(zip(names, key, strict=True)) | {"hands": len(some), **_shift(some)}
        for key, some in rows.partition_by(names, as_dict=True).items()
    ]


def pool_shifts(found: list[Finding]) -> tuple[Shift, ...]:
    """Rounded for the card. A standing with too few hands is left to its neighbours."""
    return tuple(
        Shift(
            Rules(match=row["match"]).pool_limit or 0,
            row["players"],
            row["own_score"],
            row["opponent_score"],
            round(row["best"]),
        )
        for row in found
        if row["best"] is not None
    )
