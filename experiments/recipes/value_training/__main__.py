"""Makes the weights behind `move_values`, `value-v2` and `search-v2`. The same command resumes.

make values OUT=runs/values-v2
"""

import argparse
from dataclasses import asdict
from pathlib import Path

import torch

from value_training.export import write_critic, write_match_equity, write_model, write_typed_model
from value_training.trainer import ValueRecipe, ValueTrainer

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    for name, default in asdict(ValueRecipe()).items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=type(default), default=default)
    parser.add_argument("--typed-deals", type=int, default=12_000, help="for typed hands")
    parser.add_argument("--match-deals", type=int, default=300_000, help="for match equity")
    parser.add_argument("--match-agent", default="ppo-v2", help="who plays those deals")
    settings = vars(parser.parse_args())
    out, typed_deals, match_deals, agent = (
        settings.pop(name) for name in ("out", "typed_deals", "match_deals", "match_agent")
    )
    torch.set_num_threads(1)  # the trainer has two threads of its own
    trainer = ValueTrainer(ValueRecipe(**settings))
    for figures in trainer.run(out):
        print(trainer.round, *(f"{name} {n:.5g}" for name, n in figures.items()), flush=True)
    write_model(trainer, out)
    write_critic(trainer, out)
    if typed_deals:
        write_typed_model(trainer, out, typed_deals)
    if match_deals:
        write_match_equity(agent, out, match_deals, trainer.recipe.seed)
