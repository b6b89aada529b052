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
from rummy_experiments.cli.errors import fail


def command(
    more_prices: Annotated[
        list[str] | None,
        typer.Argument(metavar="[MORE]", help="Further prices, as in --prices 10/20 20/40."),
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For the data and the report. A rerun resumes.")
    ] = Path("drop-study"),
    prices: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIRST/MIDDLE,...",
            help="Fit no card: plot how often to drop, and what that gains, at up to 20 pairs of "
            "prices, such as 10/20,20/40,30/60.",
        ),
    ] = None,
    agent: Annotated[
        str | None, typer.Option(help="The player whose drops are studied.", show_default="ppo")
    ] = None,
    opponents: Annotated[
        str | None, typer.Option(help="The agent in every other seat.", show_default="ppo")
    ] = None,
    deals: Annotated[
        int | None,
        typer.Option(
            help="For each table size, to fit and again to measure. Default 50000. With --prices, "
            "4000 to measure each price, and half as many to fit."
        ),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="3000 deals and two rounds, or 1000 with --prices.")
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
    """Measure when dropping pays, at every table size, and fit a card or plot the prices."""
    from rummy_env.files import printable, quote
    from rummy_env.text import parse_settings
    from rummy_experiments.drop_studies import price_tables, tables
    from rummy_experiments.drop_studies.report import REPORT
    from rummy_experiments.drop_studies.study import drop_study
    from rummy_experiments.reporting.tables import show_results

    if more_prices and not prices:
        fail(f"Unexpected argument {quote(more_prices[0])}. Prices go after --prices.")
    if prices and parse_settings(settings or ()).keys() & {"first_drop", "middle_drop"}:
        fail("--prices sets both drops: leave them out of --set. To forbid one, write 20/none.")
    if quick and deals is None:
        deals = 1_000 if prices else 3_000
    if quick and rounds is None and not prices:
        rounds = 2
    with progress("Blocks of this stage") as update:

        def advance(stage: str, done: int, total: int) -> None:
            if not done:
                note(f"Stage: {stage}")
            update(done, total)

        found = drop_study(
            out,
            agent,
            opponents,
            # As typed, since `decks=1` narrows the table sizes and a `Rules` cannot show it.
            rules=typed_rules(None, rules, settings),
            players=players,
            deals=deals,
            score=score or (),
            weaker=weaker,
            stronger=stronger,
            rounds=rounds,
            seed=seed,
            workers=workers,
            cluster=cluster,
            progress=advance,
            against=against or (),
            prices=prices and prices + (more_prices or []),
        )
    if as_json:
        print_json(found)
    else:
        show_results(console(), *(price_tables if prices else tables).for_terminal(found))
    note(f"Report: {printable(out / REPORT)}")
