"""What `rummy train` and `rummy exploit` share."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

Out = Annotated[Path, typer.Option("--out", help="The run's folder.")]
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
    from rummy_agents.training.distributed import is_launched
    from rummy_experiments.cli.output import progress

    if is_launched(options["workers"]) and os.environ["RANK"] != "0":
        train(out, recipe, **options)
        return None
    with progress("Starting") as update:
        update(0, 1, "Starting")
        return train(out, recipe, report=lambda doing, done: update(done, 1, doing), **options)
