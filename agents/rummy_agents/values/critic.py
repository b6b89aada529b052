"""The privileged critic: what a world is worth to each seat. It teaches values, and weighs luck."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rummy_agents.values.hand_features import HAND_FEATURES
from rummy_agents.values.judge import Network
from rummy_agents.values.moves import FOLDER
from rummy_agents.values.options import PARTS
from rummy_agents.values.sessions import Model
from rummy_agents.values.worlds import SEAT_SIZE, WORLD_SIZE, play_turns, write_critic_rows
from rummy_env.lowlevel import Array
from rummy_env.rules import MAX_SEATS

# It values a world twice: with whatever open card may lie there, and with none to take.
ANY_OPEN_CARD, NO_OPEN_CARD = range(2)
WORLDS_AT_ONCE = 512


class Verdict(NamedTuple):
    values: Array  # (n, ANY_OPEN_CARD or NO_OPEN_CARD, seat, PARTS)
    seats: Array  # the critic's features
    tables: Array
    order: Array


@functools.cache
def load_critic(folder: Path = FOLDER) -> Network:
    code, weigh = Model(folder / "critic-seat.onnx"), Model(folder / "critic-table.onnx")

    def critic(seats: Array, tables: Array) -> list[Array]:
        playing = seats[..., HAND_FEATURES].copy()
        used = code(seats[playing != 0])[0]
        coded = np.zeros((*playing.shape, used.shape[1]), np.float32)
        coded[playing != 0] = used
        return list(weigh(coded.reshape(len(seats), -1), playing, tables))

    return critic


def criticise(critic: Network, worlds: Array) -> Verdict:
    size = len(worlds)
    seats = np.zeros((size, MAX_SEATS, SEAT_SIZE), np.float32)
    tables, order = np.empty((size, WORLD_SIZE), np.float32), np.empty((size, MAX_SEATS), np.int64)
    settled = np.empty((size, MAX_SEATS, PARTS), np.float32)
    write_critic_rows(worlds, seats, tables, order, settled)
    values = np.stack([settled, settled], axis=1)
    rows, places = np.nonzero(order >= 0)
    values[rows, :, order[rows, places]] = critic(seats, tables)[0][rows, :, places]
    return Verdict(values, seats, tables, order)


def world_values(critic: Network, worlds: Array) -> Array:
    parts = [np.empty((0, 2, MAX_SEATS, PARTS), np.float32)]
    for start in range(0, len(worlds), WORLDS_AT_ONCE):
        parts.append(criticise(critic, worlds[start : start + WORLDS_AT_ONCE]).values)
    return np.concatenate(parts)


def after_turns(
    worlds: Array, which: Array, holdings: Array, drawn: Array | int, may_declare: bool = True
) -> Array:
    played = worlds.take(which)
    play_turns(played, holdings, np.zeros(len(which), np.int64) + drawn, may_declare)
    return played
