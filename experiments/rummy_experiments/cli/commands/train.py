"""`rummy train`."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from rummy_experiments.cli import common

AS_LOG = ":moves.log"  # a recipe knows by the suffix alone that its `init` is games to imitate
RECIPE_KEYS = (
    *("steps", "minutes", "opponents", "reward", "network", "init", "log_columns", "log_players"),
    *("imitate", "hints", "history", "seed"),
)
Steps = Annotated[int | None, typer.Option("--steps", help="Learner steps to train for.")]
Minutes = Annotated[float | None, typer.Option("--minutes", help="Or minutes to train for.")]
Device = Annotated[str, typer.Option("--device", help="For torch: cpu, cuda, mps or auto.")]
Threads = Annotated[
    int | None,
    typer.Option("--threads", min=1, max=256, help="For each worker. Default: its cores, up to 4."),
]
Workers = Annotated[
    int, typer.Option("--workers", min=1, max=256, help="Processes that share the tables.")
]


def run_training(out: Path, recipe: Path | None = None, /, **options: Any) -> dict[str, Any] | None:
    """Train, and show the progress. Under `torchrun`, all but the first worker get None."""
    from rummy_agents import train
    from rummy_agents.training import is_launched

    if is_launched(options["workers"]) and os.environ["RANK"] != "0":
        train(out, recipe, **options)
        return None
    with common.progress("Starting") as update:
        update(0, 1, "Starting")
        options["report"] = lambda doing, done: update(done, 1, doing)
        return train(out, recipe, dataset=partial(_decisions, update), **options)


def _decisions(update: Callable[..., None], recipe: Any) -> Iterator[dict[str, Any]]:
    """Those that a recipe's `init` names. A run that resumes does not ask for them."""
    from rummy_env.files import user_path
    from rummy_experiments.datasets.files import read_dataset, stored_header
    from rummy_experiments.datasets.rows import Dataset
    from rummy_experiments.logs.sources import has_own_rules, open_source

    path, players = user_path(recipe.init.removesuffix(AS_LOG)), recipe.log_players
    if stored_header(path):
        yield read_dataset(path, players)
        return
    rules = None if has_own_rules(path) else recipe.rules_by_table()[0]
    with open_source(path, rules, None, recipe.log_columns) as games:
        seen = {"hints": recipe.hints, "history": recipe.history}
        yield from Dataset(games, player=players, progress=update, **seen).blocks()


def _as_init(name: str) -> str:
    """A folder or an .npz file is a training run, unless it holds games."""
    from rummy_env.files import user_path
    from rummy_experiments.datasets.files import stored_header

    path = user_path(name)
    holds_games = os.path.isfile(path / "moves.parquet") or stored_header(path)  # noqa: PTH113
    return name + AS_LOG if holds_games else name


def command(
    out: Annotated[Path, typer.Option(help="The run's folder.")],
    steps: Steps = None,
    minutes: Minutes = None,
    recipe: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="Settings; flags override them.")
    ] = None,
    opponents: Annotated[
        list[str] | None,
        typer.Option("--opponent", help="An agent, 'self' or 'snapshots'. Repeatable."),
    ] = None,
    reward: Annotated[str | None, typer.Option(help="settlement, penalty or win.")] = None,
    network: Annotated[
        str | None, typer.Option(metavar="FILE:CLASS", help="Train this torch module.")
    ] = None,
    init: Annotated[
        str | None,
        typer.Option(
            metavar="AGENT_OR_RUN",
            help="Start from its weights, or else its moves. Or games or a dataset, to imitate.",
        ),
    ] = None,
    log_columns: common.LogColumns = None,
    log_players: Annotated[
        list[str] | None,
        typer.Option("--player", help="Imitate only this player of the games. Repeatable."),
    ] = None,
    imitate: Annotated[str | None, typer.Option(help="Start by copying its moves.")] = None,
    hints: Annotated[bool | None, typer.Option(help="Give the network the hints.")] = None,
    history: Annotated[int | None, typer.Option(help="Give --network the last moves.")] = None,
    players: common.Players = None,
    rules: common.RulesName = None,
    settings: common.Settings = None,
    seed: Annotated[int | None, common.SEED_OPTION] = None,
    device: Device = "cpu",
    workers: Workers = 1,
    threads: Threads = None,
    as_json: common.Json = False,
) -> None:
    """Train a PPO agent and write OUT/policy.onnx.

    The same command resumes a stopped run. With more --steps, it goes on from a finished one.
    """
    options = locals()
    given = {name: options[name] for name in RECIPE_KEYS if options[name] is not None}
    if init:
        given["init"] = _as_init(init)
    if players is not None or rules is not None or settings:
        given["rules"] = common.build_rules(players, rules, settings)
    summary = run_training(out, recipe, workers=workers, device=device, threads=threads, **given)
    if summary is None:
        return
    if as_json:
        common.print_json(summary)
        return
    split = ", ".join(f"{part} {share:.0%}" for part, share in summary["time_split"].items())
    say = common.console().print
    unit = "of matches won" if summary["recipe"]["games"][0].get("match") else "points per deal"
    if learned := summary.get("imitation"):
        share, spared = learned["agreement"], learned["held_out"]
        tested = f" It makes {share:.0%} of {spared:,} others, held out." if spared else ""
        say(f"Imitated {learned['decisions']:,} moves.{tested}")
    if summary["steps"]:
        say(f"{summary['steps']:,} steps at {summary['steps_per_second']:,.0f} a second ({split}).")
    for point in summary["curve"]:
        if point["steps"] == summary["steps"]:
            say(f"Against {point['against']}: {point['score']:.2f} ± {point['ci95']:.2f} {unit}")
    say(f"Wrote {summary['policy']}")
