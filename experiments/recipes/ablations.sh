#!/usr/bin/env bash
# The ablations of experiments/results/ablations/README.md.
#   bash experiments/recipes/ablations.sh [FOLDER]
set -euo pipefail
out=${1:-experiments/results/ablations}
recipes=$(dirname "$0")
mkdir -p "$out"

play() {
    rummy tournament "$recipes/ablations.py:$2:label=$1" ppo-v0 --deals 10000 --seed 2026 --json \
        > "$out/$1.json"
}

play no-history NoHistory
play no-feed NoFeed
play only-discards OnlyDiscards
for draws in 8 1; do
    PYTHONPATH="$recipes" python -m value_training "runs/draws-$draws" --rounds 14 --deals 192 --draws $draws --later-deals 0
    play "short-draws-$draws" "Trained:folder=runs/draws-$draws"
done
