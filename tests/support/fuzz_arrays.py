"""Edits real observations and masks, and hands them to every public call that takes arrays.

Run as a program with NUMBA_BOUNDSCHECK=1, so that a stray index raises. It prints how many calls
were answered and how many refused; any other outcome ends it with a traceback or a crash.
"""

import dataclasses
import json
import sys
from collections import Counter
from functools import partial

import numpy as np

from rummy_agents import Seating, card_beliefs, load, move_values, rollout
from rummy_env import DROP, InputError, Rules, Tables, add_hints, layout
from rummy_env.jit import kernel

GAMES = [
    Rules(),
    Rules(players=3, jokers_per_deck=2, mask_wrong_declarations=False),
    Rules.preset("online", players=6, match="pool101"),
    Rules(players=4, match="deals3", jokers_per_deck=0),
]
NAMES = ["random", "minscore", "mindist", "expert", "search-v0:rollouts=8", "search", "ppo"]
NAMES += [f"mindist:drop={rule}" for rule in ("thumb", "expert", "card", "fitted")]


@kernel
def read_past_the_end(values):
    return values[len(values)]


def positions(rng):
    """Single tables at all stages, reshuffles and drops included."""
    for rules in GAMES:
        for hints in (False, True):
            tables = Tables(4, rules, int(rng.integers(1000)), hints)
            turn = tables.reset()
            for step in range(130):
                if step % 13 < 2:
                    yield tables.fork([step % 4])
                scores = rng.random(turn.action_mask.shape) * turn.action_mask
                scores[:, DROP:] *= rng.random((4, 2)) < 0.05
                turn = tables.step(scores.argmax(axis=1))


def edit(observation, mask, rng):
    """As in an ablation or a slip: mostly within bounds, so that the gate's first test passes."""
    seen = layout.fields(observation)
    fields = layout.spec_of(observation).all_fields
    for _ in range(rng.integers(1, 4)):
        field = fields[rng.integers(len(fields))]
        values = seen[field.name].reshape(-1)
        at, way = rng.integers(len(values)), rng.integers(9)
        if way == 0:
            values[:] = 0
        elif way == 1:
            values[:] = rng.choice([field.low, field.high, 1])
        elif way == 2:
            values[:] = rng.permutation(values)
        elif way == 3:
            values[at] = rng.choice([-(2**15), field.low - 1, field.high + 1, 2**15 - 1])
        elif way == 4:
            mask[:] = rng.random(mask.shape) < rng.choice([0, 0.5, 1])
        elif way == 5:
            values[at] = rng.integers(field.low, field.high + 1)
        else:
            values[at] = np.clip(values[at] + rng.choice([-1, 1]), field.low, field.high)
        seen[field.name] = values.reshape(seen[field.name].shape)


def odd_arrays(rng):
    yield from (None, "AS", [[1], [1, 2]], np.zeros((0, 0)), np.array([None]), np.array(["1"]))
    for dtype in (np.int8, np.uint64, np.int64, np.float32, bool, ">i2"):
        for shape in ((), (1,), (2,), (1, 57), (1, layout.size())):
            yield rng.choice([-(2**63), -1, 0, 1, 5, 57, 2**62], shape).astype(dtype)


def with_edited_rows(tables, agents, rng):
    turn = tables.observe()
    observation, mask = turn.observation, turn.action_mask
    edit(observation, mask, rng)
    yield "add_hints", partial(add_hints, observation)
    yield "move_values", partial(move_values, observation, mask)
    yield "card_beliefs", partial(card_beliefs, observation)
    for agent in agents:
        yield agent.label, partial(agent.act, observation, mask, rng)
    agent = agents[rng.integers(len(agents))]
    yield "policy.act", partial(agent.policy.act, observation, mask, rng)
    yield "act_unchecked", partial(agent.act_unchecked, observation, mask, rng)
    yield "drops", partial(agent.drops, observation, mask)
    for name in ("choose", "step"):
        seating = Seating(tables.fork([0]), [agent], [0] * tables.players, rng)
        yield f"Seating.{name}", partial(getattr(seating, name), turn)


def with_odd_arrays(tables, agents, rng):
    turn = tables.observe()
    for odd in odd_arrays(rng):
        own, agent = tables.fork([0]), agents[rng.integers(len(agents))]
        seating = Seating(own, [agent], [0] * tables.players, rng)
        for call in (
            partial(add_hints, odd),
            partial(agent.act, odd, turn.action_mask, rng),
            partial(agent.act, turn.observation, odd, rng),
            partial(seating.choose, turn, odd),
            *(
                partial(seating.choose, dataclasses.replace(turn, **{name: odd}))
                for name in ("seat", "observation", "action_mask")
            ),
            partial(own.step, odd),
            partial(own.step, [53], odd),
            partial(own.step, [53], None, odd),
            partial(own.observe, None, odd),
            partial(own.fork, odd),
            partial(own.fork, [0], hidden_from=odd),
            partial(own.redeal, [0], odd),
            partial(own.reset, odd),
        ):
            yield "odd arrays", call


def with_edited_view(tables, rng):
    view = tables.view(0)
    name = rng.choice(["hand", "events", "cut_card", "first_open", "seat", "first_seat"])
    value = getattr(view, name)
    if isinstance(value, int):
        value = int(rng.integers(-2, 60 if "seat" not in name else 7))
    elif name == "hand":
        value = (*value[rng.integers(3) :], *rng.integers(-1, 55, rng.integers(3)).tolist())
    else:
        value = value[: rng.integers(len(value) + 1)] + value[rng.integers(len(value) + 1) :]
    view = dataclasses.replace(view, **{name: value})
    yield "from_view", lambda: Tables.from_view(view, 2).observe()
    yield "rollout", partial(rollout, view, "play", "mindist", n=2)


def main(seed, rounds):
    try:
        read_past_the_end(np.zeros(9)[:4])
    except IndexError:
        pass
    else:
        sys.exit("Bounds checks are off.")
    rng, agents = np.random.default_rng(seed), [load(name) for name in NAMES]
    outcomes = Counter()
    for number, tables in enumerate(positions(rng)):
        calls = [c for _ in range(rounds) for c in with_edited_rows(tables, agents, rng)]
        calls += with_edited_view(tables, rng)
        calls += with_odd_arrays(tables, agents, rng) if number % 40 == 0 else ()
        for name, call in calls:
            try:
                call()
            except InputError as error:
                # A Seating reports whatever an agent raises as that agent's failure.
                if not isinstance(error.__cause__, InputError | None):
                    raise
                outcomes[f"{name} refused"] += 1
            else:
                outcomes[f"{name} answered"] += 1
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
