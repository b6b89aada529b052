"""Small runs of the trainer."""

import numpy as np
import torch
from typer.testing import CliRunner

from rummy_agents.training.recipe import Recipe
from rummy_agents.training.trainer import Run
from rummy_agents.training.workers import ProcessGroup
from rummy_experiments.cli import build_app
from support import ROOT

NETWORKS = ROOT / "tests" / "support" / "networks.py"
SMALL = {"tables": 16, "rollout": 4, "batch": 32, "evaluations": 0}
TINY = SMALL | {"card_width": 8, "table_width": 8}


class Killed(Exception):
    pass


def killed_at(share):
    def report(doing, done):
        if "steps" in doing and done > share:
            raise Killed

    return report


def start(out, group=None, **settings):
    return Run(
        Recipe(**settings), out, torch.device("cpu"), lambda *_: None, group or ProcessGroup()
    )


def rummy(*arguments):
    return CliRunner().invoke(build_app(), [str(argument) for argument in arguments])


def weights_in(run):
    with np.load(run / "checkpoint.npz") as stored:
        return {key: stored[key] for key in stored if key.startswith("network0/")}
