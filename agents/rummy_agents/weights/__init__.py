"""The shipped networks. Those of a released version never change.

`expert`'s weights (experiments/recipes/tune_expert.py) and its network, outlook-v0.json, come from
play between experts alone. `git show f36b64b:experiments/recipes/fit_outlook.py` has what made that
network, and the drop study fits others of the same form.

ppo-v0.onnx was trained by experiments/recipes/ppo-v0.toml with the trainer of f36b64b, in about an
hour and a half on one core. experiments/results/values-v1 has the run behind values-v1.
"""

from pathlib import Path

FOLDER = Path(__file__).parent
