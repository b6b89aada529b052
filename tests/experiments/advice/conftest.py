import pytest


@pytest.fixture
def one_thread(monkeypatch):
    """For roll-outs that stop after one batch: other threads would play batches that go unused."""
    monkeypatch.setattr("rummy_agents.rollouts.outcomes.usable_cores", lambda: 1)
