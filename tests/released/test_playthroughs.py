"""The game still is what its page and its stored playthroughs say. See support/playthroughs.py."""

import json

import numpy as np
import pytest

from rummy_env import Tables, layout
from support.playthroughs import GAMES, MOVES, PAGE, PLAYTHROUGHS, playthrough, with_current_tables


def test_the_documented_observation_is_the_layout():
    page = PAGE.read_text(encoding="utf-8")
    assert page == with_current_tables(page), (
        "run: PYTHONPATH=tests python -m support.playthroughs docs"
    )


def test_every_field_of_an_outcome_is_documented():
    page = PAGE.read_text(encoding="utf-8")
    assert [name for name in Tables(1).reset().outcome.dtype.names if f"`{name}`" not in page] == []


@pytest.mark.parametrize("hints", [False, True])
def test_fields_lie_in_their_listed_order_and_split_uses_each_item_once(hints):
    positions = np.arange(layout.size(hints), dtype=np.int16)
    listed = layout.FIELDS + layout.HINT_FIELDS * hints
    by_name = layout.fields(positions)
    assert np.array_equal(np.concatenate([by_name[f.name].ravel() for f in listed]), positions)
    planes, scalars = layout.split(positions[None, None])
    assert planes.shape[:2] + planes.shape[3:] == (1, 1, 4, 13)
    assert planes[0, 0, 0, 2, 5] == by_name["hand"][2 * 13 + 5]
    assert np.array_equal(scalars[0, 0, : planes.shape[2]], planes[0, 0, :, 3, 12] + 1)
    assert np.array_equal(np.sort(np.append(planes, scalars)), positions)


@pytest.mark.parametrize("index", range(len(GAMES)))
def test_a_seed_and_its_moves_give_the_stored_playthrough(index):
    stored = json.loads(PLAYTHROUGHS.read_text().splitlines()[index])
    moves = map(MOVES.index, stored["moves"].split())
    again = playthrough(stored["rules"], stored["reward"], stored["seed"], lambda _: next(moves))
    assert again == stored
