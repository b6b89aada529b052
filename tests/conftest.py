import os

import pytest

# Before any test imports onnxruntime, which would report to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
# As `train` does. Beside a second test process, torch's spinning threads stall each other.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


@pytest.fixture
def no_export(monkeypatch):
    """Exporting takes seconds, so most training runs write only the weights' sum."""

    def export(run, path):
        path.write_text(str(sum(each.sum().item() for each in run.network.parameters())))

    monkeypatch.setattr("rummy_agents.training.trainer.Run._export", export)
