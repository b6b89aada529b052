"""The study's findings, each from deals that nothing in it was fitted to."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from rummy_agents.drop import LATE_TURN, NEVER, Card, Shift, held_counts
from rummy_agents.evaluation import OBJECTIVES
from rummy_env import Rules
from rummy_env.lowlevel import Array
from rummy_experiments.drop_studies.estimates import Finding, best_limit, mean
from rummy_experiments.drop_studies.fitting import SAVES_POINTS, by_card, counted, hands_of
from rummy_experiments.drop_studies.forks import EARLY_TURN, Forks

_FIRST = pl.col("turn") == 1
_NO_PURE, _NO_JOKER = ~pl.col("pure"), pl.col("jokers") == 0
FOLKLORE = {
    "no pure sequence": _FIRST & _NO_PURE,
    "no pure sequence, no joker": _FIRST & _NO_PURE & _NO_JOKER,
    "no pure sequence, 1 joker": _FIRST & _NO_PURE & (pl.col("jokers") == 1),
    "no pure sequence, 2 jokers or more": _FIRST & _NO_PURE & (pl.col("jokers") > 1),
    "pure sequence, no joker": _FIRST & ~_NO_PURE & _NO_JOKER,
    "no pure sequence at turn 3": (pl.col("turn") == 3) & _NO_PURE,
    "no pure sequence, no joker at turn 3": (pl.col("turn") == 3) & _NO_PURE & _NO_JOKER,
}


def policy_scores(forks: Forks, policies: Mapping[str, Array]) -> Iterator[Finding]:
    """Each policy's points per deal, and what it gives up against the best on the same deals."""
    swing = forks.largest_swing
    for objective in OBJECTIVES:
        results = {name: forks.results(drops, objective) for name, drops in policies.items()}
        best = max(results, key=lambda name: results[name].mean())
        for name, result in results.items():
            yield {
                "objective": objective,
                "policy": name,
                "result": mean(result, swing),
                "best": name == best,
                "given_up": mean(results[best] - result, 0 if name == best else swing),
                "drop_rate": round(float(forks.any_by_deal(policies[name]).mean()), 4),
            }


def comparison(forks: Forks, new: Array, old: Array) -> Finding:
    """What one way of dropping gains over another, and the share of deals in which they part."""
    parted = (new != old) & forks.reached(new | old)
    return {
        "gain": mean(forks.results(new) - forks.results(old), forks.largest_swing),
        "differ_rate": round(float(parted.sum()) / len(forks.deals), 4),
    }


def folklore(forks: Forks, drops: Array, players: int) -> list[Finding]:
    """What playing on gains with the hands that the common advice speaks of.

    Each kind of hand is measured with the open card and without. `place` None pools the seats.
    """
    with_open_card = forks.decisions.with_columns(gain=forks.gains(drops)).filter(
        pl.col("turn") <= 3
    )
    found = []
    for open_card, decisions in ((False, _as_held(with_open_card)), (True, with_open_card)):
        for name, which in FOLKLORE.items():
            hands = decisions.filter(which)
            for place in (*range(players), None):
                seated = hands if place is None else hands.filter(place=place)
                margin = mean(seated["gain"].to_numpy(), forks.largest_swing)
                key = {"hands": name, "open_card": open_card, "place": place}
                found.append(key | {"decisions": len(seated), "margin": margin})
    return found


def _as_held(decisions: pl.DataFrame) -> pl.DataFrame:
    """With `pure` and `jokers` of the hand without the open card, as a player sees it."""
    cuts = decisions["cut_card"].to_numpy()
    held = held_counts(hands_of(decisions), cuts, np.zeros_like(cuts))
    return decisions.with_columns(pure=held.pure_sequences > 0, jokers=held.jokers)


def _lines(rows: pl.DataFrame, players: int) -> Iterator[tuple[Finding, pl.DataFrame]]:
    """The decisions that test each limit, no two of one deal."""
    keys = [(1, place) for place in range(players)] + [(EARLY_TURN, None), (LATE_TURN, None)]
    for turn, place in keys:
        some = rows.filter(SAVES_POINTS, turn=turn)
        if len(some := some if place is None else some.filter(place=place)):
            yield {"turn": turn, "place": place}, some


def limits(rows: pl.DataFrame, players: int) -> list[Finding]:
    """Each limit of the card, beside the one that these deals show."""
    return [
        key
        | {"limit": some["limit"][0], "hands": len(some)}
        | best_limit(some["count"].to_numpy(), some["gain"].to_numpy())
        for key, some in _lines(rows, players)
    ]


def gains(rows: pl.DataFrame, players: int, swing: float) -> list[Finding]:
    return [
        key | {"count": count, "hands": len(cell), "gain": mean(cell["gain"].to_numpy(), swing)}
        for key, some in _lines(rows, players)
        for (count,), cell in sorted(some.partition_by("count", as_dict=True).items())
    ]


def costs(forks: Forks, policies: Mapping[str, Array], players: int) -> list[Finding]:
    """The card beside the best policy and the common advice. `place` None is every deal."""
    results = {name: forks.results(drops) for name, drops in policies.items()}
    best = max(results, key=lambda name: results[name].mean())
    drops, first, swing = policies["card"], forks["turn"] == 1, forks.largest_swing
    own, at_once = results["card"], forks.results(drops & first)
    taken = drops & forks.reached(drops)
    rates = {"first_drop_rate": taken & first, "middle_drop_rate": taken & ~first}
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
        | {name: mean(values[deals], swing) for name, values in gaps.items()}
        | {name: mean(forks.any_by_deal(made)[deals], 1) for name, made in rates.items()}
        for place, deals in seats.items()
        if len(deals)
    ]


def _shift(rows: pl.DataFrame) -> Finding:
    """How much higher than the card's the limits should be."""
    rows = rows.filter(pl.col("limit") != NEVER, SAVES_POINTS)
    return best_limit((rows["count"] - rows["limit"]).to_numpy(), rows["gain"].to_numpy())


def _shifts(forks: Forks, rows: pl.DataFrame) -> Finding:
    """The middle limits are moved first, since playing on is worth what follows it."""
    for _ in range(3):
        middle = _shift(rows.filter(turn=EARLY_TURN))
        drops = _moved(rows, {"first": middle, "middle": middle})
        rows = rows.with_columns(gain=forks.gains(drops))
    return {"first": _shift(rows.filter(turn=1)), "middle": middle}


def _moved(rows: pl.DataFrame, shifts: Finding) -> Array:
    first, middle = (round(shifts[drop]["best"] or 0) for drop in ("first", "middle"))
    limits = rows["limit"].to_numpy() + np.where(rows["turn"] == 1, first, middle)
    return rows.select((pl.col("count") < limits) & SAVES_POINTS).to_series().to_numpy()


def sensitivity(forks: Forks, card: Card) -> Finding:
    """How far the limits move, and what the card gains as it is and once they have."""
    rows, halves = by_card(forks, card), [(half, by_card(half, card)) for half in forks.halves()]
    unmoved = forks.results(rows["drops_card"].to_numpy()) - forks.endings()
    # Each half is scored with the shifts that the other gave.
    moved = [
        half.results(_moved(own, _shifts(*other))) - half.endings()
        for (half, own), other in zip(halves, halves[::-1], strict=True)
    ]
    return {
        "deals": len(forks.deals),
        **_shifts(forks, rows),
        "ahead_of_never": mean(unmoved, forks.largest_swing),
        "moved_ahead_of_never": mean(np.concatenate(moved), forks.largest_swing),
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
    shifts = []
    for row in (row for row in found if row["best"] is not None):
        standing = row["players"], row["own_score"], row["opponent_score"]
        limit = Rules(match=row["match"]).pool_limit or 0
        shifts.append(Shift(limit, *standing, round(row["best"])))
    return tuple(shifts)
