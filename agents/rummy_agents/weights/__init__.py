"""The shipped networks. Those of a released version never change.

`expert`'s weights (experiments/recipes/tune_expert.py) and its network, outlook-v0.json, come from
play between experts alone. `git show f36b64b:experiments/recipes/fit_outlook.py` has what made that
network, and the drop study fits others of the same form.

ppo-v0.onnx was trained by experiments/recipes/ppo-v0.toml with the trainer of f36b64b, in about an
hour and a half on one core. experiments/results has the runs behind values-v2 and ppo-v2.
"""

import os
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent


def open_session(model: bytes) -> Any:
    import onnxruntime  # slow to import

    if os.environ.get("ORT_DISABLE_TELEMETRY") == "1":
        onnxruntime.disable_telemetry_events()  # it may have started before the variable was set
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # workers supply the cores
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
