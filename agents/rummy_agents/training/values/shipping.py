"""From the networks of a finished run to the folder of ONNX files that players load."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from torch import nn

from rummy_agents.processes.threads import map_on_threads
from rummy_agents.training.export import traced
from rummy_agents.training.values.matches import bank_deals, fit_standings, make_bank
from rummy_agents.training.values.networks import Critic, CriticTable
from rummy_agents.training.values.trainer import LANES, ValueTrainer
from rummy_agents.training.values.typed_judge import fit_typed, typed_lessons
from rummy_agents.values.belief_features import CARD_FEATURES, SEAT_FEATURES
from rummy_agents.values.judge import Judge
from rummy_agents.values.moves import load_judge
from rummy_agents.values.options import OPTION_FEATURES
from rummy_agents.values.reading import FEED_FEATURES
from rummy_agents.values.standings import STANDING_FEATURES
from rummy_agents.values.worlds import SEAT_SIZE, WORLD_SIZE
from rummy_env.cards import CARD_KINDS
from rummy_env.files import write_atomic
from rummy_env.lowlevel import Array
from rummy_env.rules import MAX_SEATS

# By network: the shape of a row of each input, and the names of its outputs.
PORTS: dict[str, tuple[dict[str, tuple[int, ...]], list[str]]] = {
    "belief": ({"seats": (SEAT_FEATURES,), "cards": (CARD_KINDS, CARD_FEATURES)}, ["hand", "held"]),
    "feed": ({"rows": (FEED_FEATURES,)}, ["parts"]),
    "hand": ({"rows": (OPTION_FEATURES,)}, ["parts"]),
    "standing": ({"rows": (STANDING_FEATURES,)}, ["strength"]),
    "critic-seat": ({"rows": (SEAT_SIZE,)}, ["coded"]),
    "critic-table": (
        {"coded": (MAX_SEATS * Critic.WIDTH,), "playing": (MAX_SEATS,), "table": (WORLD_SIZE,)},
        ["parts"],
    ),
}
BANK_SHARES = ({2: 1.0, 3: 0.5, 5: 0.25}, {4: 0.35, 6: 0.3})  # of the deals, by lane and players


def _write(networks: Mapping[str, nn.Module], folder: Path) -> None:
    for name, network in networks.items():
        inputs, outputs = PORTS[name.removeprefix("typed-")]
        samples = {port: torch.zeros(5, *shape) for port, shape in inputs.items()}
        graph = traced(network.eval(), samples, outputs)
        write_atomic(folder / f"{name}.onnx", graph.SerializeToString())


def write_judge(trainer: ValueTrainer, folder: Path) -> None:
    _write({name: trainer.networks[name] for name in Judge._fields}, folder)


def write_critic(trainer: ValueTrainer, folder: Path) -> None:
    critic = trainer.networks["critic"]
    assert isinstance(critic, Critic)
    _write({"critic-seat": critic.seat, "critic-table": CriticTable(critic)}, folder)


def write_the_rest(trainer: ValueTrainer, folder: Path, deals: int) -> None:
    """The judge of typed hands and match equity, each from about so many deals of the judge."""
    judge, seed = load_judge(folder), trainer.recipe.seed

    def play(lane: int) -> tuple[list[Array], list[list[Array]]]:
        rng = np.random.default_rng([seed, trainer.round, 2, lane])
        shares = BANK_SHARES[lane].items()
        bank = [bank_deals(judge, players, int(share * deals), rng) for players, share in shares]
        return typed_lessons(judge, trainer.draw_games(deals // LANES, rng), rng), bank

    lessons, banks = zip(*map_on_threads(play, range(LANES)), strict=True)
    joined = [np.concatenate(column) for column in zip(*lessons, strict=True)]
    bank = make_bank([part for lane in banks for part in lane])
    _write({"standing": fit_standings(bank, 5 * deals, seed)}, folder)
    _write(fit_typed(trainer.networks, joined, seed), folder)
