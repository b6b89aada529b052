"""`expert`'s move at a table, all in compiled code, for searching and tuning."""

import numpy as np

from rummy_agents.players.expert.heuristic import Context, Weights, play_on, wants_to_drop
from rummy_agents.players.expert.value_network import Estimate, ValueNetwork
from rummy_env import DROP
from rummy_env.actions import ACTION_COUNT
from rummy_env.layout import HINTED
from rummy_env.lowlevel import (
    Array,
    Observation,
    Solver,
    Struct,
    Table,
    as_observation,
    compiled,
    local_record,
    observe,
    slot,
)


class Workspace(Struct):
    """Working memory for one decision."""

    solver: Solver = slot(Solver)
    context: Context = slot(Context)
    estimate: Estimate = slot(Estimate)
    row: Array = slot(np.int16, HINTED.size)
    mask: Array = slot(np.int8, ACTION_COUNT)


new_workspace = local_record(Workspace.dtype)


@compiled
def look(table: Table, work: Workspace) -> Observation:
    """The observation of the seat to move."""
    observe(table, int(table.public.to_move), True, work.solver, work.row[:], work.mask[:])
    return as_observation(work.row[:], 0)


@compiled
def expert_move(table: Table, weights: Weights, model: ValueNetwork, work: Workspace) -> int:
    """Among experts, so the model is taken at its word."""
    seen = look(table, work)
    if work.mask[DROP] and wants_to_drop(seen, model, work.estimate, True, 0.0):
        return DROP
    return play_on(seen, weights, work.context)
