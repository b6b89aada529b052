"""`rummy train`."""

from pathlib import Path
from typing import Annotated

import typer

from rummy_experiments.cli.common import (
    SEED_OPTION,
    Json,
    Players,
    RulesName,
    Settings,
    build_rules,
    console,
    print_json,
)
from rummy_experiments.cli.errors import fail
from rummy_experiments.cli.training import Device, Minutes, Out, Steps, Threads, run_training


def command(
    out: Out,
    steps: Steps = None,
    minutes: Minutes = None,
    recipe: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="Settings; flags override them.")
    ] = None,
    opponent: Annotated[
        list[str] | None, typer.Option(help="An agent, 'self' or 'snapshots'. Repeatable.")
    ] = None,
    reward: Annotated[str | None, typer.Option(help="settlement, penalty or win.")] = None,
    imitate: Annotated[str | None, typer.Option(help="Start by copying this agent.")] = None,
    hints: Annotated[bool | None, typer.Option(help="Give the network the hints.")] = None,
    players: Players = None,
    rules: RulesName = None,
    settings: Settings = None,
    seed: Annotated[int | None, SEED_OPTION] = None,
    device: Device = "cpu",
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Train a PPO agent and write OUT/policy.onnx. The same command resumes a stopped run."""
    from rummy_agents.training.recipe import Recipe, read_recipe

    values = (read_recipe(recipe) if recipe else Recipe()).to_dict()
    if steps is not None or minutes is not None:
        values |= {"steps": steps, "minutes": minutes}
    flags = {
        "opponents": opponent,
        "reward": reward,
        "imitate": imitate,
        "hints": hints,
        "seed": seed,
    }
    values |= {name: value for name, value in flags.items() if value is not None}
    if players is not None or rules is not None or settings:
        if values["games"] != [{}]:
            fail(f"{recipe} lists its own games: leave out --players, --rules, --set.")
        values["games"] = [build_rules(players, rules, settings).to_dict()]
    summary = run_training(Recipe.from_dict(values), out, device, threads)
    if as_json:
        print_json(summary)
        return
    split = ", ".join(f"{part} {share:.0%}" for part, share in summary["time_split"].items())
    say = console().print
    unit = "of matches won" if values["games"][0].get("match") else "points per deal"
    say(f"{summary['steps']:,} steps at {summary['steps_per_second']:,.0f} a second ({split}).")
    for point in summary["curve"]:
        if point["steps"] == summary["steps"]:
            say(f"Against {point['against']}: {point['score']:.2f} ± {point['ci95']:.2f} {unit}")
    say(f"Wrote {summary['policy']}")
