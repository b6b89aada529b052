"""Runs ONNX models, ours and users'."""

import os
from pathlib import Path
from typing import Any

from rummy_env.lowlevel import Array


def open_session(model: bytes) -> Any:
    import onnxruntime  # slow to import

    if os.environ.get("ORT_DISABLE_TELEMETRY") == "1":
        onnxruntime.disable_telemetry_events()  # it may have started before the variable was set
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # workers supply the cores
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class Model:
    """One of our own files, as a function from its inputs to a list of its outputs."""

    def __init__(self, path: Path) -> None:
        self._session = open_session(path.read_bytes())
        self._inputs = [port.name for port in self._session.get_inputs()]
        self._outputs = [port.name for port in self._session.get_outputs()]

    def __call__(self, *arrays: Array) -> Any:
        return self._session.run(self._outputs, dict(zip(self._inputs, arrays, strict=True)))
