"""Makes the weights behind `move_values`, `ppo-v1` and `search-v1`. The same command resumes.

make values OUT=runs/values-v1
"""

import argparse
from dataclasses import asdict
from pathlib import Path

import torch

from value_training.export import write_critic, write_model, write_the_rest
from value_training.trainer import ValueRecipe, ValueTrainer

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    for name, default in asdict(ValueRecipe()).items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=type(default), default=default)
    parser.add_argument("--later-deals", type=int, default=8000, help="for typed hands and matches")
    settings = vars(parser.parse_args())
    out, later_deals = settings.pop("out"), settings.pop("later_deals")
    torch.set_num_threads(1)  # the trainer has two threads of its own
    trainer = ValueTrainer(ValueRecipe(**settings))
    for figures in trainer.run(out):
        print(trainer.round, *(f"{name} {n:.5g}" for name, n in figures.items()), flush=True)
    write_model(trainer, out)
    write_critic(trainer, out)
    if later_deals:
        write_the_rest(trainer, out, later_deals)
