"""`rummy advise`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rummy_experiments.cli.common import (
    Json,
    Players,
    RulesName,
    Seed,
    Settings,
    build_rules,
    note,
    print_json,
    progress,
)
from rummy_experiments.cli.errors import fail
from rummy_experiments.cli.output import stdout_for_data

if TYPE_CHECKING:
    from rummy_experiments.advice.adviser import Adviser
    from rummy_experiments.advice.fast import FastAdviser
    from rummy_experiments.advice.logs import Log

MOST_ROWS_IN_JSON = 100_000


def command(
    cards: Annotated[
        list[str] | None, typer.Argument(metavar="[CARDS]", help="Your 13 cards.")
    ] = None,
    wild: Annotated[
        str | None, typer.Option(metavar="CARD", help="The cut card, or only its rank.")
    ] = None,
    open_card: Annotated[
        str | None, typer.Option("--open", metavar="CARD", help="The top of the open deck.")
    ] = None,
    seat: Annotated[int | None, typer.Option(help="Your place in the turn order, 0 first.")] = None,
    turn: Annotated[
        int | None, typer.Option(help="Your turn, from 1. Later ones are middle drops.")
    ] = None,
    dropped: Annotated[int | None, typer.Option(help="How many opponents have dropped.")] = None,
    scores: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="A match's standing, in turn order.")
    ] = None,
    position: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A View as JSON, instead of cards.")
    ] = None,
    file: Annotated[
        Path | None,
        typer.Option("--file", metavar="FILE", help="Audit a CSV of hands, or JSON lines."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the audit here, not to stdout.")
    ] = None,
    fast: Annotated[
        bool, typer.Option("--fast", help="Ask the fitted model instead of playing on.")
    ] = False,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With --fast: a study's fitted.json.")
    ] = None,
    agent: Annotated[str, typer.Option(help="Who plays your hand on.")] = "expert",
    opponents: Annotated[str, typer.Option(help="Who plays the other seats.")] = "expert",
    objective: Annotated[
        str, typer.Option(metavar="settlement|penalty", help="Whether winnings count.")
    ] = "settlement",
    hidden: Annotated[
        str, typer.Option(metavar="inferred|uniform", help="How hidden cards are dealt.")
    ] = "inferred",
    precision: Annotated[float, typer.Option(help="Play until the interval is ± this.")] = 1.0,
    max_playouts: Annotated[int, typer.Option(help="Stop here at the latest.")] = 200_000,
    players: Players = None,
    rules: RulesName = None,
    settings: Settings = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Say whether to drop a hand, and what playing on is worth."""
    from rummy_env.files import read_json
    from rummy_env.files.reading import plain_values
    from rummy_experiments.advice import api
    from rummy_experiments.advice.logs import Log, parse_scores

    if sum(map(bool, (cards, position, file))) != 1:
        fail("Give one of: 13 cards with --wild and --open, --position, or --file.")
    if out is not None and file is None:
        fail("--out is for the audit of a --file.")
    game = build_rules(players, rules, settings)
    playing = agent, opponents, objective, hidden, precision, max_playouts, seed
    if file is not None:
        columns = ("wild", "open", "seat", "turn", "opponents_dropped", "scores")
        given = zip(columns, (wild, open_card, seat, turn, dropped, scores), strict=True)
        log = Log(file, game, {column: str(value) for column, value in given if value is not None})
        _audit(log, api.adviser_for(*playing, fast, model), out, as_json)
        return

    if position is None:
        if wild is None or open_card is None:
            fail("Give the cut card and the open card, as in --wild 7D --open 9C.")
        asked = " ".join(cards or ())
    elif not isinstance(asked := plain_values(read_json(position)), dict):
        fail("A position is one JSON object. For many, use --file.")
    elif "position" in asked:  # a line of a log
        asked = asked["position"]
    own_rules = game if players or rules or settings else None
    place = seat, turn, dropped, parse_scores(scores)
    source = api.position_of(asked, wild, open_card, own_rules, *place)
    advice = api.advice_on(source, api.adviser_for(*playing, fast, model))
    if as_json:
        print_json(advice.to_dict())
    else:
        from rummy_experiments.advice.text import advice_text

        print(advice_text(advice, api.hand_of(source)))
    if advice.ci95 is not None and advice.ci95 > precision:
        note(f"The interval is still wider than ±{precision:g}: raise --max-playouts.")


def _audit(log: "Log", adviser: "Adviser | FastAdviser", out: Path | None, as_json: bool) -> None:
    from collections.abc import Iterator
    from itertools import islice

    from rummy_env.files import atomic_path, printable
    from rummy_experiments.advice import audit

    totals, listed = audit.Totals(), None
    write = audit.write_json_lines if log.is_json else audit.write_csv

    def rows() -> Iterator[audit.Audited]:
        audited = audit.audit(log, adviser, totals)
        if out is None and not as_json:  # the rows themselves show the progress
            yield from audited
            return
        with progress("Decisions") as update:
            for row in audited:
                if totals.rows < 1000 or totals.rows % 1000 == 0:
                    update(totals.rows)
                yield row

    if out is not None:
        with atomic_path(out) as path, path.open("w", encoding="utf-8", newline="") as written:
            write(rows(), written)
    elif as_json:
        listed = list(islice(audit.as_objects(rows()), MOST_ROWS_IN_JSON + 1))
        if len(listed) > MOST_ROWS_IN_JSON:
            fail(f"--json holds {MOST_ROWS_IN_JSON:,} rows at most: add --out FILE.")
    else:
        write(rows(), stdout_for_data())

    if totals.errors == totals.rows:
        fail(f"No row of {printable(log.path)} can be used; {totals.first_errors[0]}")
    for error in totals.first_errors:
        note(printable(f"{log.path}, {error}"))
    summary = f"{totals.rows:,} rows, {totals.errors:,} with errors."
    if totals.judged:
        summary += (
            f" {totals.against_advice:,} of {totals.judged:,} decisions went against the advice, "
            f"and gave up {totals.points_given_up:,.1f} points in single deals."
        )
    else:
        summary += " No column `action` says what the players did."
    note(summary)
    if as_json:
        print_json(asdict(totals) | ({} if listed is None else {"decisions": listed}))
