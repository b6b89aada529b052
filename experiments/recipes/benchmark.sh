#!/usr/bin/env bash
# The scores of docs/benchmark.md. Run again, it goes on where it stopped.
set -euo pipefail
cd "$(dirname "$0")/../.."
out=${1:-runs/benchmark}

rummy score value-v2 ppo-v2 ppo-v1 search-v1 ppo-v0 expert-v0 minscore-v0 mindist-v0 random-v0 --out "$out"
cp "$out/suite-v1.json" experiments/results/benchmark.json
rummy score ppo-v1 search-v0 search-v2 --quick --out "$out"
cp "$out/suite-v1-quick.json" experiments/results/benchmark-quick.json
# The language model needs `pip install transformers`, and takes about 20 minutes of one core.
rummy score value-v2 ppo-v2 ppo-v1 ppo-v0 expert-v0 minscore-v0 mindist-v0 random-v0 \
    examples/language_model.py:HuggingFace:label=flan-t5-base --suite positions-v1 --move-timeout 0 --out "$out"
cp "$out/positions-v1.json" experiments/results/benchmark-exam.json
python experiments/recipes/benchmark_tables.py
