"""What the release pickled still loads, and plays on as it did there. See `samples.py`."""

import json
from pathlib import Path

import pytest

from released import samples

FOLDER = Path(__file__).parent / "pickles-f36b64b"


@pytest.mark.parametrize("name", samples.SAMPLES)
def test_a_released_pickle_plays_on_as_it_did(name):
    released = json.loads((FOLDER / f"{name}.json").read_text())
    assert samples.play_on(FOLDER / f"{name}.pickle.gz") == released
