"""`expert`'s move at a table, all in compiled code, for searching and tuning."""

import numpy as np

from rummy_agents.players.expert.heuristic import Setting, Weights, play_on, wants_to_drop
from rummy_agents.players.expert.value_network import Estimate, ValueNetwork
from rummy_env import DROP
from rummy_env.actions import ACTION_COUNT
from rummy_env.engine.state import Table
from rummy_env.layout import HINTED_SIZE
from rummy_env.lowlevel import Array, Struct, compiled, local_record, slot
from rummy_env.observation.encode import Observation, as_observation
from rummy_env.observation.hidden_cards import observe
from rummy_env.solver.melds import Solver


class Workspace(Struct):
    """Working memory for one decision."""

    solver: Solver = slot(Solver)
    setting: Setting = slot(Setting)
    estimate: Estimate = slot(Estimate)
    row: Array = slot(np.int16, HINTED_SIZE)
    mask: Array = slot(np.int8, ACTION_COUNT)


new_workspace = local_record(Workspace.dtype)


@compiled
def look(table: Table, work: Workspace) -> Observation:
    """The observation of the seat to move."""
    observe(table, int(table.public.to_move), work.solver, work.row[:], work.mask[:])
    return as_observation(work.row[:], 0)


@compiled
def expert_move(table: Table, weights: Weights, model: ValueNetwork, work: Workspace) -> int:
    """Among experts, so the model is taken at its word."""
    seen = look(table, work)
    if work.mask[DROP] and wants_to_drop(seen, model, work.estimate, True, 0.0):
        return DROP
    return play_on(seen, weights, work.setting)
