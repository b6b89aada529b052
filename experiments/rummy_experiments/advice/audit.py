"""Adds the advice, and the points given up, to each logged decision."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TextIO

from rummy_agents import AgentError
from rummy_env.errors import InputError
from rummy_env.files import csv_text, field_name, printable
from rummy_experiments.advice.adviser import Advice, Adviser
from rummy_experiments.advice.fast import FastAdviser
from rummy_experiments.advice.logs import Entry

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
_NUMBER = re.compile(r"[+-][\d.,]+(e[+-]?\d+)?%?", re.IGNORECASE)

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


def audit(
    log: Iterable[Entry], adviser: Adviser | FastAdviser, totals: Totals
) -> Iterator[Audited]:
    """Each entry in order, with what is added to it. `totals` is kept up to date."""
    answered = (
        _in_batches(log, adviser) if isinstance(adviser, FastAdviser) else _played(log, adviser)
    )
    for entry, advice in answered:
        totals.rows += 1
        if advice is not None:
            yield entry, _added(advice, entry.action, totals)
            continue
        totals.errors += 1
        if totals.errors <= _ERRORS_KEPT:
            totals.first_errors.append(f"line {entry.line}: {entry.error}")
        yield entry, [*[None] * (len(ADDED) - 1), entry.error]


def _in_batches(log: Iterable[Entry], adviser: FastAdviser) -> Iterator[Answered]:
    entries = iter(log)
    while chunk := list(islice(entries, _ROWS_AT_ONCE)):
        positions = [entry.position for entry in chunk if entry.position is not None]
        answers = iter(adviser.values(positions) if positions else ())
        for entry in chunk:
            yield entry, None if entry.position is None else next(answers)


def _played(log: Iterable[Entry], adviser: Adviser) -> Iterator[Answered]:
    for entry in log:
        try:
            advice = None if entry.position is None else adviser.value(entry.position)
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


def _headings(entry: Entry) -> list[str]:
    """A column of the user's that has one of our names is kept under another."""
    given = (f"given_{name}" if field_name(name) in ADDED else name for name in entry.headings)
    return [*given, *ADDED]


def as_objects(rows: Iterable[Audited]) -> Iterator[dict[str, Any]]:
    given, headings = None, []
    for entry, added in rows:
        if entry.headings != given:
            given, headings = entry.headings, _headings(entry)
        yield dict(zip(headings, (*entry.values, *added), strict=True))


def write_json_lines(rows: Iterable[Audited], file: TextIO) -> None:
    for row in as_objects(rows):
        file.write(json.dumps(row, separators=(",", ":")) + "\n")


def write_csv(rows: Iterable[Audited], file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    for number, (entry, added) in enumerate(rows):
        if not number:
            writer.writerow(map(_safe, _headings(entry)))
        *values, error = (str(v).lower() if isinstance(v, bool) else v for v in added)
        writer.writerow([*map(_safe, entry.values), *values, error and _safe(error)])


def _safe(text: str) -> str:
    """Text that neither a terminal nor a spreadsheet acts on. A signed number stays a number."""
    if not text.isprintable():
        text = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: printable(found[0]), text)
    return text if _NUMBER.fullmatch(text) else csv_text(text)
