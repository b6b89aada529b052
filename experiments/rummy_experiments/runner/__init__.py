"""Plays a long job in fixed blocks, here or on a cluster, and loses none of them.

A job is a small picklable object whose `play` turns one block into named data frames. It takes
all its randomness from `block.rng`, so the result depends on neither workers nor interruptions.

    @dataclass(frozen=True)
    class Study:
        entrants: tuple[Entrant, ...]

        def play(self, block: Block) -> dict[str, pl.DataFrame]:
            agents = load_agents(self.entrants, block)
            seating = Seating(tables, agents, lineup, block.rng,
                              guard=guard(self.entrants, agents, block))
            ...
            return {"rows": frame}

    entrants = enter(["expert", "my_bot.py:MyBot"])
    identity = {"seed": seed, "agents": [entrant.to_dict() for entrant in entrants]}
    with BlockFolder(out, Format("rummy-study", 1), identity, tables=["rows"]) as folder:
        run_blocks(Study(entrants), folder, blocks=100, seed=seed, workers=2, entrants=entrants)
        rows = pl.read_parquet(folder.table("rows"))
"""

# ruff: noqa: F401
# mypy: implicit-reexport
from rummy_experiments.runner.blocks import run_blocks
from rummy_experiments.runner.entrants import Entrant, enter, guard, load_agents
from rummy_experiments.runner.folder import BlockFolder
from rummy_experiments.runner.job import Block, Job, RunError
