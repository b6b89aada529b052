"""What `rummy train` and `rummy exploit` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from rummy_agents.training.recipe import Recipe

Out = Annotated[Path, typer.Option("--out", help="The run's folder.")]
Steps = Annotated[int | None, typer.Option("--steps", help="Learner steps to train for.")]
Minutes = Annotated[float | None, typer.Option("--minutes", help="Or minutes to train for.")]
Device = Annotated[str, typer.Option("--device", help="For torch: cpu, cuda, mps or auto.")]
Threads = Annotated[
    int | None, typer.Option("--threads", min=1, max=256, help="Default: the cores, at most 4.")
]


def run_training(recipe: "Recipe", out: Path, device: str, threads: int | None) -> dict[str, Any]:
    """Train, and show the progress."""
    from rummy_env.checks import require_extra
    from rummy_experiments.cli.output import progress

    torch = require_extra("torch", "train")
    for module in ("sb3_contrib", "tensorboard", "onnx", "onnxscript"):
        require_extra(module, "train")
    from rummy_agents.training.trainer import train

    torch.set_num_threads(threads or min(torch.get_num_threads(), 4))
    # Far-apart logits give subnormal chances: a backward pass is 1.05 times as slow with them.
    torch.set_flush_denormal(True)
    try:
        with progress("Starting") as update:
            update(0, 1, "Starting")
            return train(recipe, out, device, lambda doing, done: update(done, 1, doing))
    finally:
        torch.set_flush_denormal(False)  # it changes all of this thread's arithmetic
