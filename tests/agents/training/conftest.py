import pytest

from rummy_agents.training.trainer import Run


@pytest.fixture
def no_export(monkeypatch):
    """Exporting takes seconds, so most runs here write only the weights' sum."""

    def export(run, path):
        path.write_text(str(sum(each.sum().item() for each in run.network.parameters())))

    monkeypatch.setattr(Run, "_export", export)
