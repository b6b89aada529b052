"""The standing in a match, and which standings the rules can lead to."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from rummy_env.checks import by_seat, flag, known_keys, whole_number
from rummy_env.engine.state import CHIP
from rummy_env.errors import InputError
from rummy_env.rules import TIE_BREAKS, Rules


@dataclass(frozen=True)
class Standing:
    """The scores of a match between two deals, by seat.

    In a pool, `scores` are the penalty totals. In a Deals match they are net chips, which sum to
    zero. If you leave out `deals_played`, it is the fewest deals that can give those scores.
    `eliminated` follows from the rest: it marks the players at a pool's limit, or all but the
    leaders in a tie-break.
    """

    scores: Sequence[float]
    deals_played: int | None = None
    eliminated: Sequence[bool] | None = None

    def __post_init__(self) -> None:
        scores = by_seat("A standing's scores", self.scores)
        for score in scores:
            if isinstance(score, bool) or not isinstance(score, Real) or not abs(score) < 1e9:  # type: ignore[operator]
                raise InputError(f"A standing's scores must be numbers, not {score!r:.60}.")
        vars(self)["scores"] = tuple(int(s) if s == int(s) else float(s) for s in scores)
        if self.deals_played is not None:
            vars(self)["deals_played"] = whole_number("deals_played", self.deals_played, 0)
        if self.eliminated is not None:
            flags = by_seat("A standing's eliminated", self.eliminated)
            vars(self)["eliminated"] = tuple(flag("eliminated", out) for out in flags)

    def to_dict(self) -> dict[str, Any]:
        """The standing as plain values that JSON can hold."""
        return {key: list(v) if isinstance(v, tuple) else v for key, v in vars(self).items()}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Standing":
        """The reverse of `to_dict`. Only `scores` is required."""
        if not isinstance(values, Mapping) or "scores" not in values:
            raise InputError(f"A standing needs `scores`, one for each seat: got {values!r:.60}.")
        known_keys("key in a standing", values, ("scores", "deals_played", "eliminated"))
        return cls(**values)


StandingLike = Standing | Mapping[str, Any] | Sequence[float]


def checked_standing(given: StandingLike, rules: Rules) -> Standing:
    """The standing in full, if a match under `rules` can go on from it."""
    if isinstance(given, Mapping):
        given = Standing.from_dict(given)
    standing = given if isinstance(given, Standing) else Standing(given)
    scores = standing.scores
    if rules.match is None:
        raise InputError("A standing needs a match: set the rule `match`, such as 'pool101'.")
    if len(scores) != rules.players:
        raise InputError(f"The standing has {len(scores)} scores for {rules.players} players.")
    losses = _pool_losses(scores, rules) if rules.pool_limit else _chip_losses(scores)
    # Someone wins each deal, so the losses need a deal for every `players - 1` penalties.
    worst = max(*losses, sum(losses) / (rules.players - 1))
    fewest = math.ceil(round(worst / rules.largest_penalty, 9))
    played = fewest if standing.deals_played is None else standing.deals_played
    if played < fewest:
        raise InputError(
            f"The standing {list(scores)} takes at least {fewest} deals at "
            f"{rules.largest_penalty} points a deal, but deals_played is {played}."
        )
    left, is_over = still_in(range(rules.players), scores, played, rules)
    if is_over:
        raise InputError(
            f"With the standing {list(scores)} after {played} deals, {rules.match} is already over."
        )
    eliminated = tuple(seat not in left for seat in range(rules.players))
    if standing.eliminated not in (None, eliminated):
        raise InputError(f"With the standing {list(scores)}, eliminated is {list(eliminated)}.")
    return Standing(scores, played, eliminated)


def _pool_losses(scores: Sequence[float], rules: Rules) -> Sequence[float]:
    highest = (rules.pool_limit or 0) - 1 + rules.largest_penalty
    for seat, score in enumerate(scores):
        whole_number(f"In the standing, seat {seat}'s score", score, 0, highest)
    return scores


def _chip_losses(scores: Sequence[float]) -> Sequence[float]:
    if any(abs(score * CHIP - round(score * CHIP)) > 1e-4 for score in scores):
        raise InputError(f"No shared win splits chips as in the standing {list(scores)}.")
    if sum(round(score * CHIP) for score in scores):
        raise InputError(
            f"A standing in a Deals match holds net chips, which sum to 0; {list(scores)} does not."
        )
    return [max(-score, 0) for score in scores]


def still_in(
    seats: Iterable[int], scores: Sequence[float], played: int, rules: Rules
) -> tuple[list[int], bool]:
    """Those of `seats` that are in a match after so many deals, and whether it is over."""
    limit, extra_deals = rules.pool_limit, played - (rules.match_deals or rules.max_deals)
    left = [seat for seat in seats if not limit or scores[seat] < limit]
    if extra_deals >= 0:
        best = (min if limit else max)((scores[seat] for seat in left), default=0)
        left = [seat for seat in left if scores[seat] == best]
    return left, len(left) < 2 or extra_deals >= (0 if limit else TIE_BREAKS)


def write_sheet(sheet: Any, standing: Standing | None) -> None:
    """Set the engine's score sheets, an array of them, to a checked standing."""
    sheet[...] = 0
    if standing is not None:
        seats = len(standing.scores)
        sheet["deals_played"] = standing.deals_played
        sheet["scores"][:, :seats] = [round(score * CHIP) for score in standing.scores]
        sheet["eliminated"][:, :seats] = standing.eliminated


def read_sheet(sheet: Any, rules: Rules) -> Standing | None:
    """The standing that one of the engine's score sheets holds; None outside a match."""
    if rules.match is None:
        return None
    scores = [score / CHIP for score in sheet["scores"][: rules.players].tolist()]
    eliminated = sheet["eliminated"][: rules.players].astype(bool)
    return Standing(scores, int(sheet["deals_played"]), eliminated)
