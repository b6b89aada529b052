"""PPO training. Everything here but `recipe` and `evaluation` needs the `train` extra."""

import os

_TORCHRUN = ("RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT")


def is_launched(workers: int) -> bool:
    """Whether a launcher started this process as a worker.

    Schedulers set these variables for other reasons too, so they alone do not open a connection.
    """
    asked = workers > 1 or "TORCHELASTIC_RUN_ID" in os.environ
    return asked and all(name in os.environ for name in _TORCHRUN)
