import shutil

import pytest

from support import SAMPLES


@pytest.fixture
def samples(tmp_path, monkeypatch):
    """The working folder is a copy of `tests/samples`, so that no test can change a sample."""
    monkeypatch.chdir(shutil.copytree(SAMPLES, tmp_path / "samples"))
