"""The benchmark's command line: `python -m benchmarks --help`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks import report
from benchmarks.parts import PARTS, Plan, machine
from benchmarks.peers import PEERS, installed_peers
from benchmarks.waits import Release
from rummy_env.checks import known_keys
from rummy_experiments.cli.common import (
    Json,
    Players,
    RulesName,
    Seed,
    Settings,
    build_rules,
    console,
    note,
    print_json,
)
from rummy_experiments.cli.errors import fail, with_plain_errors


def command(
    parts: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PART]...",
            help="Any of speed, threads, scaling, match, memory, growth, solver, startup, "
            "table and waits. By default all, which takes about ten minutes.",
        ),
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Short runs, for rough figures.")] = False,
    as_markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown tables.")] = False,
    players: Players = None,
    rules: RulesName = None,
    settings: Settings = None,
    seed: Seed = 0,
    as_json: Json = False,
    against: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="A clone of another release, to time its waits too."),
    ] = None,
) -> None:
    """Measure speed and memory, beside OpenSpiel's and RLCard's gin rummy."""

    if as_json and as_markdown:
        fail("Give either --json or --markdown, not both.")
    known_keys("part", parts or (), PARTS)
    chosen = [name for name in PARTS if not parts or name in parts]
    if against and "waits" not in chosen:
        fail("Only the part waits is measured --against another release.")
    other = Release(against.expanduser()) if against else None
    plan = Plan(build_rules(players, rules, settings), seed, quick, other)
    missing = [peer.name for peer in PEERS if peer not in installed_peers()]
    if missing and {"speed", "memory"} & set(chosen):
        note(
            f"Measuring without {' and '.join(missing)}. To compare, run this in your clone of "
            'rummy-env: pip install ".[bench]"'
        )
    result: dict[str, Any] = {"machine": machine(), "rules": plan.rules.to_dict()}
    result |= {"seed": seed, "quick": quick}
    for number, name in enumerate(chosen, 1):
        note(f"Measuring {name} ({number} of {len(chosen)}).")
        result[name] = PARTS[name](plan)
    if as_json:
        print_json(result)
    elif as_markdown:
        print(report.markdown(result))
    else:
        report.show(result, console())


app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(with_plain_errors(command))

if __name__ == "__main__":
    app(prog_name="python -m benchmarks")
