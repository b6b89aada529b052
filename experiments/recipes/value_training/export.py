"""From the networks of a finished run to the folder of ONNX files that players load."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from torch import nn

from rummy_agents.processes import map_on_threads
from rummy_agents.training.export import traced
from rummy_agents.values.afterstates import AFTERSTATE_FEATURES
from rummy_agents.values.belief_features import CARD_FEATURES, FEED_FEATURES, SEAT_FEATURES
from rummy_agents.values.critic import SEAT_SIZE, WORLD_SIZE
from rummy_agents.values.match_equity import STANDING_FEATURES
from rummy_agents.values.model import NETWORKS, load_value_model
from rummy_env.cards import CARD_KINDS
from rummy_env.files import write_atomic
from rummy_env.lowlevel import Array
from rummy_env.rules import MAX_SEATS
from value_training.matches import (
    DEALS_OF_A_GAME,
    GAMES_AT_ONCE,
    Standings,
    fit_standings,
    play_deals,
)
from value_training.networks import Critic, CriticTable
from value_training.no_history import fit_no_history, no_history_examples
from value_training.trainer import THREADS, ValueTrainer

# By network: the shape of a row of each input, and the names of its outputs.
PORTS: dict[str, tuple[dict[str, tuple[int, ...]], list[str]]] = {
    "belief": ({"seats": (SEAT_FEATURES,), "cards": (CARD_KINDS, CARD_FEATURES)}, ["hand", "held"]),
    "feed": ({"rows": (FEED_FEATURES,)}, ["parts"]),
    "hand": ({"rows": (AFTERSTATE_FEATURES,)}, ["parts"]),
    "standing": ({"rows": (STANDING_FEATURES,)}, ["strength"]),
    "critic-seat": ({"rows": (SEAT_SIZE,)}, ["coded"]),
    "critic-table": (
        {"coded": (MAX_SEATS * Critic.WIDTH,), "playing": (MAX_SEATS,), "table": (WORLD_SIZE,)},
        ["parts"],
    ),
}


def _write(networks: Mapping[str, nn.Module], folder: Path) -> None:
    for name, network in networks.items():
        inputs, outputs = PORTS[name.removeprefix("typed-")]
        samples = {port: torch.zeros(5, *shape) for port, shape in inputs.items()}
        graph = traced(network.eval(), samples, outputs)
        write_atomic(folder / f"{name}.onnx", graph.SerializeToString())


def write_model(trainer: ValueTrainer, folder: Path) -> None:
    _write({name: trainer.networks[name] for name in NETWORKS}, folder)


def write_critic(trainer: ValueTrainer, folder: Path) -> None:
    critic = trainer.networks["critic"]
    assert isinstance(critic, Critic)
    _write({"critic-seat": critic.seat, "critic-table": CriticTable(critic)}, folder)


def _joined(parts: list[list[Array]]) -> list[Array]:
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def write_typed_model(trainer: ValueTrainer, folder: Path, deals: int) -> None:
    """The model of typed hands, from so many deals of the model that is in the folder."""
    model, seed = load_value_model(folder), trainer.recipe.seed

    def play(thread: int) -> list[Array]:
        rng = np.random.default_rng([seed, trainer.round, 2, thread])
        return no_history_examples(model, trainer.draw_games(deals // THREADS, rng), rng)

    examples = _joined(map_on_threads(play, range(THREADS)))
    _write(fit_no_history(trainer.networks, examples, seed), folder)


def write_match_equity(agent: str, folder: Path, deals: int, seed: int) -> None:
    def play(thread: int) -> list[Array]:
        rng = np.random.default_rng([seed, 3, thread])
        batches = -(-deals // (THREADS * GAMES_AT_ONCE * DEALS_OF_A_GAME))
        return _joined([play_deals(agent, rng) for _ in range(batches)])

    columns = _joined(map_on_threads(play, range(THREADS)))
    network = fit_standings(Standings(*columns[:3]), Standings(*columns[3:]), seed)
    _write({"standing": network}, folder)
