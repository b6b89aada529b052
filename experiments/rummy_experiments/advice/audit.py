"""Adds the advice, and the points given up, to each logged decision."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from rummy_agents import AgentError
from rummy_env import InputError
from rummy_experiments.advice.adviser import Adviser
from rummy_experiments.advice.answer import Advice
from rummy_experiments.advice.decision_log import Entry
from rummy_experiments.sheets.writing import as_object, beside

ADDED = (
    "advice",
    "play_ev",
    "ci95",
    "drop_ev",
    "too_close",
    "win_chance",
    "points_given_up",
    "match_chance_given_up",
    "error",
)
_ROWS_AT_ONCE = 1024
_ERRORS_KEPT = 10

Answered = tuple[Entry, Advice | None]
Audited = tuple[Entry, list[Any]]  # with a value for each of ADDED


@dataclass
class Totals:
    rows: int = 0
    errors: int = 0
    judged: int = 0  # rows that say what the player did
    against_advice: int = 0
    points_given_up: float = 0.0
    first_errors: list[str] = field(default_factory=list)


def audit(log: Iterable[Entry], adviser: Adviser, totals: Totals) -> Iterator[Audited]:
    """Each entry in order, with what is added to it. `totals` is kept up to date."""
    answered = _played(log, adviser) if adviser.rollouts else _in_batches(log, adviser)
    for entry, advice in answered:
        totals.rows += 1
        if advice is not None:
            yield entry, _added(advice, entry.action, totals)
            continue
        totals.errors += 1
        if totals.errors <= _ERRORS_KEPT:
            totals.first_errors.append(f"line {entry.line}: {entry.error:.500}")
        yield entry, [*[None] * (len(ADDED) - 1), entry.error]


def _in_batches(log: Iterable[Entry], adviser: Adviser) -> Iterator[Answered]:
    entries = iter(log)
    while chunk := list(islice(entries, _ROWS_AT_ONCE)):
        positions = [entry.position for entry in chunk if entry.position is not None]
        answers = iter(adviser.in_brief(positions) if positions else ())
        for entry in chunk:
            yield entry, None if entry.position is None else next(answers)


def _played(log: Iterable[Entry], adviser: Adviser) -> Iterator[Answered]:
    for entry in log:
        try:
            advice = None if entry.position is None else adviser.in_brief([entry.position])[0]
        except AgentError:  # the agent is at fault, not the row
            raise
        except InputError as error:
            yield entry._replace(error=str(error)), None
        else:
            yield entry, advice


def _added(advice: Advice, action: str | None, totals: Totals) -> list[Any]:
    points = chance = None
    if action is not None:
        wrong = action != advice.advice
        totals.judged += 1
        totals.against_advice += wrong
        if not advice.in_match:
            points = round(wrong * abs(advice.play_ev - (advice.drop_ev or 0)), 2)
            totals.points_given_up += points
        elif advice.play_match_chance is not None and advice.drop_match_chance is not None:
            chance = round(wrong * abs(advice.play_match_chance - advice.drop_match_chance), 4)
    width = None if advice.ci95 is None else round(advice.ci95, 2)
    values = round(advice.play_ev, 2), width, advice.drop_ev, advice.too_close
    return [advice.advice, *values, round(advice.win_chance, 3), points, chance, None]


def cells_of(row: Audited) -> tuple[tuple[str, ...], list[Any]]:
    """The headings and the values to write: the log's, and then ours."""
    entry, added = row
    return (*beside(tuple(entry.headings), ADDED), *ADDED), [*entry.values, *added]


def to_dict(row: Audited) -> dict[str, Any]:
    return as_object(*cells_of(row))
