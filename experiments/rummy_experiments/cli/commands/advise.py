"""`rummy advise`."""

from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rummy_experiments.cli.common import (
    ColumnChoices,
    Json,
    Players,
    RulesName,
    Seed,
    Settings,
    agent_files,
    note,
    print_json,
    progress,
    stdout_for_data,
    typed_rules,
)
from rummy_experiments.cli.errors import fail

if TYPE_CHECKING:
    from rummy_experiments.advice.audit import Audit

MOST_ROWS_IN_JSON = 100_000


def command(
    cards: Annotated[
        list[str] | None,
        typer.Argument(metavar="[CARDS]", help="Your 13 cards, or 14 after the draw."),
    ] = None,
    wild: Annotated[
        str | None, typer.Option(metavar="CARD", help="The cut card, or only its rank.")
    ] = None,
    open_card: Annotated[
        str | None, typer.Option("--open", metavar="CARD", help="The top of the open deck.")
    ] = None,
    taken: Annotated[
        str | None, typer.Option(metavar="CARD", help="Of 14 cards, the open card that you took.")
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
        Path | None,
        typer.Option(metavar="FILE", help="Write the audit here. The same command resumes."),
    ] = None,
    columns: ColumnChoices = None,
    words: Annotated[
        list[str] | None,
        typer.Option(
            "--word", metavar="WORD=play|drop", help="What a --file's action means. Repeatable."
        ),
    ] = None,
    fast: Annotated[
        bool, typer.Option("--fast", help="Answer at once, by the value networks.")
    ] = False,
    agent: Annotated[
        str | None, typer.Option(help="Who plays your hand on.", show_default="ppo")
    ] = None,
    opponents: Annotated[
        str | None, typer.Option(help="Who plays the other seats.", show_default="ppo")
    ] = None,
    objective: Annotated[
        str, typer.Option(metavar="settlement|penalty", help="Whether winnings count.")
    ] = "settlement",
    hidden: Annotated[
        str, typer.Option(metavar="inferred|believed|uniform", help="How hidden cards are dealt.")
    ] = "inferred",
    precision: Annotated[float, typer.Option(help="Play until the interval is ± this.")] = 1.0,
    max_playouts: Annotated[int, typer.Option(help="Stop here at the latest.")] = 200_000,
    players: Players = None,
    rules: RulesName = None,
    settings: Settings = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Rank the moves of a position, and say whether to drop."""
    from rummy_env.cards import HAND_SIZE
    from rummy_env.files import check_results, plain_values, read_json
    from rummy_env.text import as_cards, make_rules
    from rummy_experiments.advice import advice_text, advise
    from rummy_experiments.advice.adviser import AGENT, Adviser
    from rummy_experiments.advice.decision_log import Log, parse_scores

    if sum(map(bool, (cards, position, file))) != 1:
        fail("Give one of: your cards with --wild and --open, --position, or --file.")
    if file is None and (out or columns or words):
        fail("--out, --column and --word are for the audit of a --file.")
    if file is not None and taken is not None:
        fail("An audit is of drops, which come before the draw: leave out --taken.")
    fields = typed_rules(players, rules, settings)
    game = make_rules(fields)
    how: dict[str, Any] = {"objective": objective, "hidden": hidden, "precision": precision}
    how |= {"max_playouts": max_playouts, "seed": seed, "fast": fast}
    if file is not None:
        names = ("wild", "open", "seat", "turn", "opponents_dropped", "scores")
        given = zip(names, (wild, open_card, seat, turn, dropped, scores), strict=True)
        defaults = {column: str(value) for column, value in given if value is not None}
        log = Log(file, fields, defaults, columns or (), words or ())
        from rummy_agents.runs import file_hash
        from rummy_experiments.advice.audit import Audit, as_begun

        made_of = agent_files(*filter(None, (agent, opponents)))
        check_results([(out, "JSON lines" if log.is_json else "CSV")], [file, rules, *made_of])
        identity = {"agent": agent, "opponents": opponents, **how}
        identity |= {"rules": fields, "defaults": defaults, "columns": columns, "words": words}
        identity["files"] = [file_hash(path) for path in made_of]
        identity, (agent, opponents) = as_begun(out, identity)
        _report(Audit(log, Adviser(agent, opponents, **how)), out, identity, as_json)
        return

    if position is None:
        asked = " ".join(cards or ())
        if wild is None or (open_card is None and len(as_cards(asked)) == HAND_SIZE):
            fail("Give the cut card and the open card, as in --wild 7D --open 9C.")
    elif not isinstance(asked := plain_values(read_json(position)), dict):
        fail("A position is one JSON object. For many, use --file.")
    elif "position" in asked:  # a line of a log
        asked = asked["position"]
    how |= {"agent": agent or AGENT, "opponents": opponents or AGENT}
    how |= {"seat": seat, "turn": turn, "dropped": dropped, "scores": parse_scores(scores)}
    own_rules = game if players or rules or settings else None
    advice = advise(asked, wild, open_card, taken=taken, rules=own_rules, **how)
    if as_json:
        print_json(advice.to_dict())
    else:
        print(advice_text(advice))
    if advice.playouts and advice.ci95 > precision:
        note(f"The interval is still wider than ±{precision:g}: raise --max-playouts.")


def _report(audit: "Audit", out: Path | None, identity: dict[str, Any], as_json: bool) -> None:
    from rummy_env.files import printable
    from rummy_env.render import counted
    from rummy_experiments.reporting.figures import house_rules
    from rummy_experiments.sheets.writing import RowWriter, as_object

    log, listed = audit.log, {}
    if out is not None:
        with progress("Decisions") as update:
            audit.write(out, identity, update)
    elif as_json:
        with progress("Decisions") as update:
            rows = islice(audit.rows(log, update), MOST_ROWS_IN_JSON + 1)
            listed["decisions"] = [as_object(headings, values) for _, headings, values in rows]
        if audit.totals.rows > MOST_ROWS_IN_JSON:
            fail(f"--json holds {MOST_ROWS_IN_JSON:,} rows at most: add --out FILE.")
    else:  # the rows themselves show the progress
        file = stdout_for_data()
        writer = RowWriter(file, as_json=log.is_json)
        for _, headings, values in audit.rows(log):
            writer.write(headings, values)
            if not audit.adviser.fast:
                file.flush()

    totals = audit.totals
    rules = ", ".join(filter(None, (log.rules.match, house_rules(log.rules))))
    own = "A position's own rules count. Otherwise" if log.is_json else "Rules"
    note("\n".join([*log.report.sentences(), f"{own}: {rules}.", *log.doubts()]))
    if totals.errors == totals.rows:
        fail(f"No row of {printable(log.path)} can be used; {totals.first_errors[0]}")
    for error in totals.first_errors:
        note(printable(f"{log.path}, {error}"))
    summary = f"{counted(totals.rows, 'row')}, {totals.errors:,} with errors."
    if totals.judged:
        summary += (
            f" {totals.against_advice:,} of {totals.judged:,} decisions went against the advice, "
            f"and gave up {totals.points_given_up:,.1f} points in single deals."
        )
    else:
        summary += " No column `action` says what the players did."
    note(summary)
    if as_json:
        print_json(asdict(totals) | log.report.to_dict() | listed)
