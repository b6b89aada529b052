"""Times single answers: each agent's move, and the adviser's first-drop advice.

python experiments/recipes/time_answers.py
"""

import time

import numpy as np

from rummy_agents import load, move_values
from rummy_env import DROP, Tables, format_cards
from rummy_experiments import advise

SEED = 7003
MOVES = {
    "minscore": 5000,
    "mindist": 5000,
    "expert": 5000,
    "ppo": 5000,
    "value": 5000,
    "search": 2000,
}
MOVES |= {"ppo-v0": 5000, "search-v0": 300}
DEALS = 30


def move_seconds(name: str, moves: int) -> list[float]:
    agent, tables, rng = load(name), Tables(1, seed=SEED), np.random.default_rng(SEED)
    turn, seconds = tables.reset(), []
    for _ in range(moves + 100):
        started = time.perf_counter()
        action = agent.act(turn.observation, turn.action_mask, rng)
        seconds.append(time.perf_counter() - started)
        turn = tables.step(action)
    return seconds[100:]  # the first moves load compiled code


def value_times(players: int) -> dict[str, float]:
    """For a batch of positions some turns into the deal."""
    tables, rng = Tables(1000, {"players": players}, SEED), np.random.default_rng(SEED)
    turn, expert, found = tables.reset(), load("expert"), {}
    for _ in range(15):
        turn = tables.step(expert.act(turn.observation, turn.action_mask, rng))
    views = [tables.view(row) for row in range(len(tables))]
    for name, given in {"observations": turn.observation, "views": views}.items():
        move_values(given[:9])
        started = time.perf_counter()
        move_values(given)
        found[name] = round(time.perf_counter() - started, 3)
    return found


def advice_seconds(place: int) -> list[float]:
    """For the hands that this place in the turn order gets behind an expert, as typed."""
    tables, rng = Tables(DEALS + 1, seed=SEED + place), np.random.default_rng(SEED)
    turn, expert, seconds = tables.reset(), load("expert"), []
    for _ in range(2 * place):
        mask = turn.action_mask.copy()
        mask[:, DROP] = 0
        turn = tables.step(expert.act(turn.observation, mask, rng))
    for row in range(len(tables)):
        view = tables.view(row)
        started = time.perf_counter()
        advise(view.hand, format_cards([view.cut_card]), view.open_card, seat=place)
        seconds.append(time.perf_counter() - started)
    return seconds[1:]


if __name__ == "__main__":
    for name, moves in MOVES.items():
        taken = 1000 * np.array(move_seconds(name, moves))
        print(f"{name}: median {np.median(taken):.3f} ms a move, mean {taken.mean():.3f}")
    for players in (2, 6):
        print(f"move_values at {players} players, in ms a position: {value_times(players)}")
    for place in (0, 1):
        taken = np.array(advice_seconds(place))
        print(
            f"advice at place {place}: median {np.median(taken):.2f} s, worst {taken.max():.2f}, "
            f"{(taken < 3).sum()} of {len(taken)} under 3 s"
        )
