"""What `rummy train` and `rummy exploit` share."""

import ctypes
import platform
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


_M_TOP_PAD, _M_MMAP_THRESHOLD = -2, -3  # from glibc's malloc.h


def _keep_freed_memory() -> None:
    """Or glibc hands each batch's tensors back to the system, and the next faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TOP_PAD, 256 << 20)
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)  # the most that it allows


def run_training(recipe: "Recipe", out: Path, device: str, threads: int | None) -> dict[str, Any]:
    """Train, and show the progress."""

    from rummy_env.checks import require_extra
    from rummy_experiments.cli.output import progress

    torch = require_extra("torch", "train")
    for module in ("sb3_contrib", "tensorboard", "onnx", "onnxscript"):
        require_extra(module, "train")
    from rummy_agents.training.trainer import train

    torch.set_num_threads(threads or min(torch.get_num_threads(), 4))
    torch.set_flush_denormal(True)  # masked logits underflow, which is slow otherwise
    _keep_freed_memory()
    try:
        with progress("Starting") as update:
            update(0, 1, "Starting")
            return train(recipe, out, device, lambda doing, done: update(done, 1, doing))
    finally:
        torch.set_flush_denormal(False)  # it changes all of this thread's arithmetic
