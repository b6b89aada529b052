"""The study's findings, each from deals that nothing in it was fitted to."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from rummy_env.lowlevel import Array
from rummy_experiments.drop_studies.estimates import Finding, break_even, cells, mean
from rummy_experiments.drop_studies.fitting import model_drops
from rummy_experiments.drop_studies.forks import Forks

LAST_TURN = 7  # stands for all later ones too
_FIRST = pl.col("turn") == 1
_JOKERS = pl.col("jokers").clip(0, 2).replace_strict({0: "0", 1: "1", 2: "2+"})
_PURE = pl.when("pure").then(pl.lit("pure sequence")).otherwise(pl.lit("no pure sequence"))
_TURN = pl.col("turn").clip(1, LAST_TURN).cast(pl.String).replace(str(LAST_TURN), f"{LAST_TURN}+")
_HAND = pl.format("{}, jokers: {}", _PURE, _JOKERS)

# By name: which decisions a heat map holds, and what its rows are. Its columns are distances.
MAPS = {
    "first": (_FIRST, pl.lit("all")),
    "first_by_hand": (_FIRST, _HAND),
    "first_by_seat": (_FIRST, pl.format("seat {}", "place")),
    "middle": (~_FIRST, pl.lit("all")),
    "middle_by_hand": (~_FIRST, _HAND),
    "middle_by_turn": (~_FIRST, pl.format("{}, turn {}", _PURE, _TURN)),
}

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


def jump(forks: Forks) -> float:
    """How far one deal can lie from the rest: a win in place of the worst loss."""
    return 2 * float(forks.deals["max_points"].to_numpy().max(initial=1))


def valued(forks: Forks, model: Array, objective: str) -> pl.DataFrame:
    """Every decision, with the `value` of playing on and of dropping later by the model."""
    drops = model_drops(model, forks)
    return forks.decisions.select(
        "deal", "turn", "place", "distance", "jokers", "pure", "price"
    ).with_columns(value=forks.playing_on(drops, objective), drops=drops & forks.reached(drops))


def heat_maps(forks: Forks, model: Array, objective: str) -> list[Finding]:
    decisions = valued(forks, model, objective)
    return [
        {"map": name, **cell}
        for name, (which, row) in MAPS.items()
        for cell in cells(decisions.filter(which), row, jump(forks))
    ]


def thresholds(forks: Forks, model: Array, objective: str) -> Finding:
    """Where dropping starts to pay, and how often the model drops."""
    decisions, far = valued(forks, model, objective), jump(forks)
    first, middle = decisions.filter(_FIRST), decisions.filter(~_FIRST)
    dropped_later = np.isin(forks.deals["deal"], middle.filter("drops")["deal"])
    return {
        "deals": len(forks.deals),
        "first": break_even(first, far),
        "first_no_pure": break_even(first.filter(_NO_PURE), far),
        "first_pure": break_even(first.filter("pure"), far),
        "middle_no_pure": break_even(middle.filter(_NO_PURE), far),
        "first_drop_rate": mean(first["drops"].to_numpy(), 1),
        "middle_drop_rate": mean(dropped_later, 1),
        "result": mean(forks.results(model_drops(model, forks), objective), far),
    }


def folklore(forks: Forks, model: Array) -> list[Finding]:
    """The hands that the common advice speaks of, in all seats and counting the open card."""
    decisions, far = valued(forks, model, "settlement"), jump(forks)
    return [
        {"hands": name} | gain(decisions.filter(which), far) for name, which in FOLKLORE.items()
    ]


def gain(hands: pl.DataFrame, far: float) -> Finding:
    """What playing on gains over dropping, from valued decisions, no two of one deal."""
    margin = mean((hands["value"] + hands["price"]).to_numpy(), far)
    return {"decisions": len(hands), "margin": margin}


def policy_scores(forks: Forks, policies: Mapping[str, Array], objective: str) -> list[Finding]:
    """Each policy's points per deal, and what it gives up against the best on the same deals."""
    results = {name: forks.results(drops, objective) for name, drops in policies.items()}
    best = max(results, key=lambda name: results[name].mean())
    return [
        {
            "policy": name,
            "result": mean(result, jump(forks)),
            "best": name == best,
            "given_up": mean(results[best] - result, jump(forks) * (name != best)),
            "drop_rate": round(len(np.unique(forks.deal_of[policies[name]])) / len(result), 4),
        }
        for name, result in results.items()
    ]


def comparison(forks: Forks, new: Array, old: Array) -> Finding:
    """What one model gains over another, and the share of deals in which they part."""
    drops = [model_drops(model, forks) for model in (new, old)]
    results = [forks.results(each, "settlement") for each in drops]
    parted = (drops[0] != drops[1]) & forks.reached(drops[0] | drops[1])
    return {
        "gain": mean(results[0] - results[1], jump(forks)),
        "differ_rate": round(float(parted.sum()) / len(forks.deals), 4),
    }
