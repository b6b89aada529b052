#!/usr/bin/env bash
# The figures of docs/agents.md and experiments/results/ladder/README.md.
# No weights were trained or tuned on these seeds.
#   bash experiments/recipes/ladder.sh [FOLDER]
set -euo pipefail
out=${1:-experiments/results/ladder}
mkdir -p "$out"

play() { rummy tournament "${@:2}" --seed 2026 --json > "$out/$1.json"; }

play value-v1 value-v2 value-v1 --deals 40000
play value-v1-six value-v1 --challenger value-v2 --players 6 --deals 4000
play value-v1-pool value-v2 value-v1 --set match=pool101 --deals 1500
play value-v1-flat value-v2 value-v1 --set flat_loss=true --deals 3000
play search-v2 search-v2 value-v2 --deals 6000
play ppo-v1 ppo-v2 value-v1 --deals 30000
play ppo-v1-six value-v1 --challenger ppo-v2 --players 6 --deals 4000
play ppo-expert-v2 ppo-v2 expert-v0 --deals 20000
play ppo-mindist-v2 ppo-v2 mindist-v0 --deals 20000

play v1-ppo ppo-v1 ppo-v0 --deals 50000
play v1-search-ppo search-v1 ppo-v0 --deals 5000
play v1-six-players ppo-v0 --challenger ppo-v1 --players 6 --deals 10000
play v1-six-online ppo-v0 --challenger ppo-v1 --players 6 --rules online --deals 10000
play v1-pool101 ppo-v1 expert-v0 --set match=pool101 --deals 2000
play v1-online ppo-v1 ppo-v0 --rules online --deals 15000
play v1-expert ppo-v1 expert-v0 --deals 20000
play v1-minscore ppo-v1 minscore-v0 --deals 20000
play v1-mindist ppo-v1 mindist-v0 --deals 20000
play v1-search-v1 search-v1 ppo-v1 --deals 66000

play ppo-expert ppo-v0 expert-v0 --deals 50000
play ppo-minscore ppo-v0 minscore-v0 --deals 20000
play ppo-mindist ppo-v0 mindist-v0 --deals 20000
play expert-minscore expert-v0 minscore-v0 --deals 100000
play expert-mindist expert-v0 mindist-v0 --deals 20000
play minscore-mindist minscore-v0 mindist-v0 --deals 20000
play mindist-random mindist-v0 random-v0 --deals 2000
play three-players expert-v0 --challenger ppo-v0 --players 3 --deals 20000
play six-players expert-v0 --challenger ppo-v0 --players 6 --deals 40000
play online ppo-v0 expert-v0 --rules online --deals 20000
play pool101 expert-v0 expert-v0:standing=blind --set match=pool101 --deals 5000
play search-expert search-v0 expert-v0 --deals 2000
play search-ppo search-v0 ppo-v0 --deals 2000
