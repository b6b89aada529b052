"""`rummy drop-study`."""

from pathlib import Path
from typing import Annotated

import typer

from rummy_experiments.cli.common import (
    Cluster,
    Json,
    Players,
    RulesName,
    Seed,
    Settings,
    Workers,
    console,
    note,
    print_json,
    progress,
    typed_rules,
)


def command(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For the data and the report. A rerun resumes.")
    ] = Path("drop-study"),
    agent: Annotated[
        str | None, typer.Option(help="The player whose drops are studied.", show_default="ppo")
    ] = None,
    opponents: Annotated[
        str | None, typer.Option(help="The agent in every other seat.", show_default="ppo")
    ] = None,
    deals: Annotated[
        int | None,
        typer.Option(help="For each table size, to fit and again to measure. Default 50000."),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="3000 deals and two rounds: wide intervals, soon.")
    ] = False,
    score: Annotated[
        list[str] | None,
        typer.Option(metavar="RULE", help="Also score my_rules.py:my_drop. Repeatable."),
    ] = None,
    against: Annotated[
        list[str] | None,
        typer.Option(metavar="AGENT", help="Further opponents to try the card on. Repeatable."),
    ] = None,
    weaker: Annotated[
        str | None, typer.Option(help="A weaker player, and opponent.", show_default="mindist")
    ] = None,
    stronger: Annotated[
        str | None, typer.Option(help="A stronger player to compare.", show_default="value")
    ] = None,
    rounds: Annotated[
        int | None, typer.Option(help="The most times that opponents learn to drop. Default 4.")
    ] = None,
    players: Players = None,
    rules: RulesName = None,
    settings: Settings = None,
    seed: Seed = 0,
    workers: Workers = 1,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Measure when dropping pays, at every table size, and fit a card for the table."""
    from rummy_env.files import printable
    from rummy_experiments.drop_studies import plan, tables
    from rummy_experiments.drop_studies.report import REPORT
    from rummy_experiments.drop_studies.study import drop_study
    from rummy_experiments.reporting.tables import show_results

    # As typed, since `decks=1` narrows the table sizes and a `Rules` object cannot show it.
    game = typed_rules(None, rules, settings)
    if deals is None:
        deals = plan.QUICK_DEALS if quick else plan.DEALS
    with progress("Blocks of this stage") as update:

        def advance(stage: str, done: int, total: int) -> None:
            if not done:
                note(f"Stage: {stage}")
            update(done, total)

        found = drop_study(
            out,
            agent,
            opponents,
            rules=game,
            players=players,
            deals=deals,
            score=score or (),
            weaker=weaker,
            stronger=stronger,
            rounds=(2 if quick else 4) if rounds is None else rounds,
            seed=seed,
            workers=workers,
            cluster=cluster,
            progress=advance,
            against=against or (),
        )
    if as_json:
        print_json(found)
    else:
        said = *tables.verdicts(found), tables.describe(found), tables.rules_sentence(found)
        show_results(console(), [tables.answer(found)], tables.terminal_tables(found), said)
    note(f"Report: {printable(out / REPORT)}")
